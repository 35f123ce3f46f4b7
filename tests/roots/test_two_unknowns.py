"""Two equations in two unknowns, by their resultant."""

import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpz_mpoly_ctx, fmpz_poly

import algestim as ae
from algestim.algebra.elimination.resultant import sheared, subresultants
from algestim.roots.exact.two_unknowns import solve_by_resultant
from algestim.roots.options import Settings


def by_resultant(equations):
    roots = ae.solve(equations, "x y")
    assert "resultant" in roots.summary() and not roots.paths
    return roots


def random_curve(rng):
    """Small coefficients make tangents, zeros and points above one another common."""
    monomials = ["1", "x", "y", "x*y", "x^2", "y^2"]
    sums = (" + ".join(f"({rng.integers(-2, 3)})*{m}" for m in monomials[: rng.choice([3, 6])]) for _ in "ab")
    return "({})*({})".format(*sums) if rng.random() < 0.5 else f"({next(sums)})^{rng.integers(1, 3)}"


def test_the_roots_are_those_that_paths_find():
    rng, compared = np.random.default_rng(1), 0
    for _ in range(60):
        equations = [random_curve(rng), random_curve(rng)]
        if "resultant" not in (exact := ae.solve(equations, "x y")).summary():
            continue
        tracked, compared = ae.solve(equations, "x y", start="total-degree", workers=1), compared + 1
        assert not tracked.positive_dimensional, equations
        np.testing.assert_allclose(exact.points, tracked.points, rtol=1e-13, err_msg=str(equations))
        for name in ("multiplicities", "is_real", "certified"):
            assert getattr(exact, name).tolist() == getattr(tracked, name).tolist(), equations
    assert compared > 30


def test_subresultants_end_in_flints_resultant():
    rng, ring = np.random.default_rng(0), fmpz_mpoly_ctx.get(("x", "y"))
    for _ in range(200):
        pair = [{(0, 3): 1} | {tuple(rng.integers(0, 5, 2).tolist()): k for k in (2, -3, 1)} for _ in "fg"]
        rows = [sheared({key: (fmpq(c), fmpq(0)) for key, c in curve.items()}, 0) for curve in pair]
        terms = ring.from_dict(pair[0]).resultant(ring.from_dict(pair[1]), "y").to_dict()
        expected = fmpz_poly([terms.get((power, 0), 0) for power in range(33)])
        chain = subresultants(*sorted(rows, key=len, reverse=True))
        assert (chain[-1][0] if chain else 0) in (expected, -expected)


def test_points_above_one_another_are_not_taken_for_a_double_root():
    roots = by_resultant(["x^2 + y^2 - 5", "x^2 - y^2 + 3"])
    assert roots.points.tolist() == [[-1, -2], [-1, 2], [1, -2], [1, 2]]
    assert roots.completeness is ae.Completeness.PROVED


def test_a_common_asymptote_is_no_root():
    assert by_resultant(["x*y - 1", "x*y + x - 2"]).points.tolist() == [[1, 1]]


def test_tiny_parts_are_told_from_zero():
    roots = by_resultant(["y*(y - 1e-70)", "x - y^2 - 3*y - 1"])
    assert sorted(roots.points[:, 1].real) == [0, 1e-70] and len(roots.where("y = 0")) == 1
    assert [1 - 1e-20j] * 2 in by_resultant(["((x - 1)^2 + 1e-40)^2", "y = x"]).points.tolist()
    pair = by_resultant(["(x - 1)^2 + 1e-200", "y - x"])
    assert not pair.is_real.any() and sorted(pair.points[:, 0].imag) == [-1e-100, 1e-100]


def test_a_root_beyond_the_range_of_doubles():
    roots = by_resultant(["1e-400*x^2 + x = 1", "y = x"])
    assert sorted(roots.points[:, 0].real) == [-np.inf, 1] and len(roots.where("x < -1e399")) == 1


def test_a_double_root_has_exact_digits_and_signs():
    roots = by_resultant(["x^2 + y^2 - 1", "y - x^2 + 1"])
    assert roots.multiplicities.tolist() == [1, 2, 1]
    assert roots.where("x = 0", "y + 1 = 0").points.tolist() == [[0, -1]]
    assert all(x.rad() < 1e-200 for x in by_resultant(["(x^2 - 2)^2", "y - x^3"]).enclosure(0, 200))


@pytest.mark.parametrize(("equations", "curves"), [(["x*(x - 1)", "x*y"], True), (["x^2", "y^2"], False)])
def test_shared_factors_and_singular_points_are_left_to_paths(equations, curves):
    roots = ae.solve(equations, workers=1)
    assert len(roots) == 1 and roots.paths and roots.positive_dimensional == curves


def test_numba_is_not_loaded():
    code = "import algestim, sys; algestim.solve(['x*y = 2', 'x + y = 3']).positive()\n"
    code += "algestim.solve('x^149 - 2*(10*x - 1)^2')\n"
    subprocess.run([sys.executable, "-c", code + "sys.exit('numba' in sys.modules)"], check=True)


def test_radii_cover_the_rounding_to_doubles():
    roots = by_resultant(["3*x = 1", "y = x"])
    assert 0 < abs(Fraction(roots.points[0, 0].real) - Fraction(1, 3)) <= roots.radii[0, 0]


def test_the_resultant_ignores_no_pole_and_no_imaginary_part():
    assert len(ae.solve(["(x^2 - 1)/(x - 1) = 2*y", "y = x"], workers=1)) == 0
    system = ae.System.read(["x^2 = 1", "y = x"])
    assert len(ae.solve(replace(system, nonzero=ae.System.read(["x - 1"]).equations), workers=1)) == 1
    np.testing.assert_allclose(ae.solve(["x + y = 2 + 2j", "y = x"], workers=1).points, [[1 + 1j] * 2])


def test_a_multiple_root_has_exact_signs_even_if_paths_reach_it_first():
    roots = ae.solve(["2*x^4 - 3*x^2 - y^4 - y^2", "3*x^4 + x^2*y^2 + 3*x^2 - 3*y^2"], workers=1)
    origin = roots.where("x = 0", "y = 0")
    assert origin.multiplicities.tolist() == [4] and not origin.undecided


@pytest.mark.filterwarnings("error")
def test_a_root_beyond_the_range_of_doubles_gives_no_warning():
    roots = by_resultant(["(x - 1e400)^2 + 1e600", "y - 1"])
    assert len(roots) == 2 and np.isinf(roots.points[:, 0].real).all()


def test_larger_systems_go_to_the_resultant_only_if_paths_leave_a_doubt():
    other = "y^5 - x^5 + x*y + 3"
    assert ae.solve(["x^5 + 2*y^5 - x - 1", other], workers=1).paths == {"regular": 25}
    double = by_resultant(["(x + 2*y - 1)^2*(x^3 + y^3 - 2)", other])
    assert np.bincount(double.multiplicities).tolist() == [0, 15, 5]
    close = by_resultant(["(x + 2*y - 1)^2*(x^3 + y^3 - 2) + 1e-40", other])
    assert len(close) == 25 and close.completeness is ae.Completeness.PROVED


def test_many_long_denominators_are_left_to_paths():
    terms = " + ".join(f"x^{i}*y^{j}*(1 + 1/(10^900 + {5 * i + j}))" for i in range(5) for j in range(5 - i))
    system = ae.System.read([terms, "x^4 + 2*y^4 - x - 3"])
    assert solve_by_resultant(system, Settings.read({})) is None
