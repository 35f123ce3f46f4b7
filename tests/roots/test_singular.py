"""The parts that sort out multiple roots, each against a plain computation."""

import math

import numpy as np
import pytest
from flint import acb

import algestim as ae
from algestim.algebra.polynomial import expand
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import first_overlap
from algestim.homotopy.least_squares import damped_steps
from algestim.kernels.monomials import Monomials
from algestim.roots.evidence import PathTally
from algestim.roots.singular import endpoints
from algestim.roots.singular.taylor import Expansion
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work


@pytest.mark.parametrize("seed", range(20))
def test_overlapping_discs_against_comparing_all_pairs(seed):
    rng = np.random.default_rng(seed)
    points = (rng.integers(-2, 3, (60, 2, 2)) @ [1, 1j]) * 10.0 ** rng.integers(-3, 4)
    radii = rng.random((60, 2)) * np.abs(points).max() * 0.3
    expected = []
    for row in range(60):
        meets = (np.abs(points[:row] - points[row]) <= radii[:row] + radii[row]).all(axis=1)
        expected.append(next((k for k in np.flatnonzero(meets) if expected[k] == k), row))
    assert first_overlap(points, radii).tolist() == expected != list(range(60))


def test_monomials_at_many_points():
    exponents, points = np.array([[0, 0, 0], [3, 0, 1], [1, 0, 2]]), np.array([[2, 5, 3], [1j, 7, -1]])
    assert Monomials(exponents).at(points.T).tolist() == [[1, 1], [24, 1j], [18, 1j]]


@pytest.mark.parametrize("kind", [complex, acb])
def test_taylor_coefficients_against_a_shifted_polynomial(kind):
    text = "{x}^3*{y} - 5*{x}*{y}^2 + 7"
    given, shifted = (
        expand(ae.System.read([text.format(x=x, y=y)], ["x", "y"])[0], ["x", "y"])
        for x, y in (("x", "y"), ("(2 + 2*x)", "(1/2 + y)"))
    )
    expansion = Expansion([given], 2)
    with working_bits(200):
        (row,) = expansion.at(np.array([kind(2), kind(0.5)])).astype(complex)
    expected = np.array([float(shifted[tuple(key)][0]) for key in expansion.monomials.tolist()])
    assert len(row) == math.comb(4, 2)
    np.testing.assert_allclose(row, expected / np.abs(expected).max(), rtol=1e-14)


@pytest.mark.parametrize("shape", [(2, 5), (5, 2)])
def test_a_damped_step_against_least_squares(shape):
    rng = np.random.default_rng(0)
    jacobian, values = rng.normal(size=(*shape, 2)) @ [1, 1j], rng.normal(size=shape[0]) + 0j
    stacked = np.vstack([jacobian, 0.5 * np.eye(shape[1])])
    expected = np.linalg.lstsq(stacked, np.append(values, np.zeros(shape[1])))[0]
    np.testing.assert_allclose(damped_steps(jacobian[None], values[None], np.array([0.25]))[0], expected)


@pytest.mark.parametrize(
    ("equation", "multiple", "examined"),
    [
        ("(x^2 + 1)^2*(x - 2)^3", {1j: 2, -1j: 2, 2: 3}, 2),
        ("(x^2 + 1)^2*(x - I)", {1j: 3, -1j: 2}, 2),
        ("(x^2 + 1)^2*(x - 3*I)", {1j: 2, -1j: 2, 3j: 1}, 2),
    ],
)
def test_only_a_real_system_has_its_multiple_roots_mirrored(
    equation, multiple, examined, paths_alone, monkeypatch
):
    calls, sharpen = [], endpoints.sharpen
    monkeypatch.setattr(endpoints, "sharpen", lambda *given: calls.append(1) or sharpen(*given))
    roots = ae.solve([equation, "y - x"], ["x", "y"])
    assert (
        dict(zip(roots.points[:, 0].round(12).tolist(), roots.multiplicities.tolist(), strict=True))
        == multiple
    )
    assert len(calls) == examined


@pytest.mark.parametrize(("equation", "multiplicity"), [("x*y - 3*x^3", 3), ("x*y - x^3 + x^5", 5)])
def test_a_root_where_newton_is_erratic_is_sharpened_in_few_steps(equation, multiplicity, monkeypatch):
    calls, linearise = [], Certifier.linearise
    monkeypatch.setattr(Certifier, "linearise", lambda *given: calls.append(1) or linearise(*given))
    certifier, start = Certifier(ae.System.read(["y - x^2", equation])), (acb(1e-6, 2e-6), acb(-1e-6, 1e-6))
    point = endpoints.sharpen(certifier, start, multiplicity, 200, Work())
    assert max(map(abs, map(complex, point))) < 2.0**-195 and len(calls) < 60


@pytest.mark.usefixtures("no_resultant")
def test_far_below_the_bound_the_count_spares_a_second_run():
    roots = ae.solve(["(x*y - 1)^2*(x - 3)", "x*y^2 + x - 5"])
    assert sorted(roots.multiplicities) == [1, 1, 2, 2]
    assert sum(isinstance(finding, PathTally) for finding in roots.evidence) == 1


@pytest.mark.parametrize(
    ("equations", "multiplicity"),
    [
        (["x^2 - y^2", "x*y"], 4),
        (["x*y", "x^3 + y^3"], 6),
        (["x^3", "y^3 - x^2*y"], 9),
        (["x^2 - z^2", "y^2 - z^2", "x*y*z + z^3/2"], 12),
    ],
)
@pytest.mark.usefixtures("paths_alone")
def test_a_multiplicity_may_be_just_the_product_of_the_orders(equations, multiplicity):
    assert ae.solve(equations).multiplicities.tolist() == [multiplicity]
