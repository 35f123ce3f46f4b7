"""Exact algebra checks the paths, and supplies the roots that they leave in doubt."""

import pickle

import numpy as np
import pytest
from flint import arb

import algestim as ae
from algestim.algebra.elimination.groebner import Basis
from algestim.algebra.elimination.lifting import Lift
from algestim.homotopy.endgame.endings import Endings
from algestim.homotopy.endgame.verdicts import Endgame
from algestim.homotopy.start.systems import TotalDegree
from algestim.runtime.precision import working_bits
from benchmarks.check_degenerate import exact_counts, nearly_degenerate, random_system
from benchmarks.systems import katsura
from tests.bridges.engines import need

pytestmark = pytest.mark.usefixtures("no_resultant")


def summary(roots):
    assert roots.completeness is not ae.Completeness.INCOMPLETE
    assert roots.certified[roots.multiplicities == 1].all() and min(roots.paths.values(), default=1) > 0
    return len(roots), roots.multiplicities.sum(), roots.positive_dimensional


@pytest.mark.parametrize("draw", [random_system, nearly_degenerate])
def test_degenerate_systems_against_macaulay2(draw):
    need("macaulay2")
    seeds = [*range(40), 43, 62, 79, 80, 134, 176, 194, 203, 206, 238, 2025]
    systems = list(map(draw, seeds))
    found = [summary(ae.solve(*system, seed=seed)) for seed, system in zip(seeds, systems, strict=True)]
    assert found == exact_counts(systems)


@pytest.mark.parametrize(
    ("equations", "point", "times"),
    [
        (["(x - 1)^30", "y - x"], [1, 1], 30),
        (["(x*y)^14", "x + y - 1"], [0, 1], 14),
        (["x^70", "y = 1"], [0, 1], 70),
        (["((x - 1)^2 + 1e-40)^2", "y = x"], [1 - 1e-20j, 1 - 1e-20j], 2),
        (["x^20", "y^20"], [0, 0], 400),
        ([f"x{i}^2" for i in range(8)], [0] * 8, 256),
        (["(x - 2j)^5", "(y - x)^3"], [2j, 2j], 15),
        (["(x - 1)^6*(y - 5)", "(y - 2)^6*(y - 5)", "(x - 1)^2*(y - 2)^2*(y - 5)"], [1, 2], 20),
    ],
)
def test_high_multiplicities(equations, point, times):
    roots = ae.solve(equations)
    assert roots.completeness is ae.Completeness.NUMERICAL
    assert roots.multiplicities[roots.points.tolist().index(point)] == times


@pytest.mark.parametrize("equation", ["((x - 1)^2 + 1e-700)^2", "(x - 1 - 1e-400j)^2"])
def test_a_double_root_just_off_the_real_line(equation):
    roots = ae.solve([equation, "y = x"])
    assert set(roots.multiplicities) == {2} and len(roots.real()) == 0


@pytest.mark.parametrize(
    "equations",
    [
        ["(x^2 - 2)^3", "y = x"],
        ["29/16*(x^2 - 2)^3 - 2*(x^2 - 2)*(y^2 - 3)", "y^2 - 3 - (x^2 - 2)^2"],
    ],
)
def test_a_multiple_root_can_be_refined(equations):
    roots = pickle.loads(pickle.dumps(ae.solve(equations).positive()))
    for digits in (50, 600):
        (x, _) = roots.enclosure(0, digits)
        with working_bits(3000):
            assert x.real > 0 and abs(x * x - 2) < arb(10) ** (1 - digits)


def test_signs_at_a_multiple_root_are_decided():
    roots = ae.solve(["(x - 1 - 1e-45)^2*(x - 1)^3", "y = x"])
    assert roots.where("x > 1").multiplicities.tolist() == [2]
    assert (roots.where("x = 1").multiplicities.tolist(), roots.where("x = 1").undecided) == ([3], 0)


def test_close_double_roots_stay_apart_when_refined():
    (a, _), (b, _) = ae.solve(["((x - 1)^2 - 1e-400)^2", "y = x"]).refine(600)
    with working_bits(3000):
        assert abs(a - b).overlaps(2 * arb(10) ** -200)


@pytest.mark.parametrize(("last", "curves"), [(1, True), (2, False)])
def test_a_mixed_volume_of_zero_needs_no_path(last, curves):
    roots = ae.solve([f"x{i}*x{i + 1} = 1" for i in range(39)] + [f"x39*x0 = {last}"])
    assert (len(roots), roots.positive_dimensional, roots.paths) == (0, curves, {})


@pytest.fixture
def one_path_left(monkeypatch):
    def lost(self, paths, *rest):
        return np.where(paths[:, None] == 0, start_roots(self, paths, *rest), np.nan)

    start_roots = TotalDegree.roots
    monkeypatch.setattr(TotalDegree, "roots", lost)


def test_algebra_supplies_the_roots_of_lost_paths(request):
    expected = ae.solve(katsura(4))
    request.getfixturevalue("one_path_left")
    roots = ae.solve(katsura(4), start="total-degree")
    assert roots.completeness is ae.Completeness.PROVED and roots.paths == {"regular": 1, "failed": 15}
    assert "the same algebra gave" in roots.summary()
    np.testing.assert_allclose(roots.points, expected.points, rtol=1e-14)


def test_a_count_that_paths_contradict_leaves_the_result_incomplete(monkeypatch):
    """The paths take a double root for infinity, and algebra is denied the time to write it down."""

    def all_diverge(self, paths, *_):
        self.endings = Endings(diverged=[paths.numbers])
        yield 0

    monkeypatch.setattr(Lift, "price", 1e9)
    monkeypatch.setattr(Endgame, "finish", all_diverge)
    with pytest.warns(ae.IncompleteWarning, match="counts 3 isolated roots.*does not agree"):
        assert len(ae.solve(["(x - 1)^2*(x - 2)", "y = x"])) == 1


def test_a_system_made_from_the_prime_of_another(monkeypatch):
    def system(number):
        return ["x*y - 1", f"x*y*(x + {number}) - x - {number}*y^2"]

    primes, compute = [], Basis.compute
    monkeypatch.setattr(Basis, "compute", lambda self, prime: primes.append(prime) or compute(self, prime))
    assert summary(ae.solve(system(7))) == summary(ae.solve(system(primes[0]))) == (2, 2, False)


def test_the_tally_adds_up_to_the_paths():
    roots = ae.solve(["(x^2 + y^2 - 1)*(x - 3)^2", "(x^2 + y^2 - 1)*(y - 2)"], start="total-degree")
    assert roots.paths == {"unfinished": 12}
