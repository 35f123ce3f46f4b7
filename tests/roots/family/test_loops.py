"""Monodromy without a count. A tiny effort leaves no time for a Gröbner basis or a solve from scratch."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim.algebra.derivatives import jacobian
from algestim.algebra.expression import symbols
from algestim.homotopy.parameter import stopping
from algestim.homotopy.parameter.catalogue import Catalogue, Discs
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Routes, random_values
from algestim.roots.family import cache, form
from algestim.runtime.work import Work
from benchmarks import counts
from tests.roots.family.cases import CIRCLE, family

_, NUMERICAL, INCOMPLETE = ae.Completeness
LOOPS_ALONE = {"effort": 1e-6, "workers": 1}
IDLE = "z = x^2*y^2*(x + y)^2/(x - y)^6"  # adds no root, but many paths to a solve from scratch


def points_on_a_line(**options):
    return counts.scattering(2, 8, **LOOPS_ALONE | options)


def sentences(model):
    return " ".join(map(str, model.evidence))


def settled(equations, seed=0):
    rng, system = np.random.default_rng(seed), ae.System.read(equations, "x y", "a b")
    monodromy = Monodromy(Routes(system), random_values(rng, 2), rng, Work(workers=1))
    return stopping.settle(monodromy, np.inf), monodromy


def test_the_evidence_has_the_lower_bound_and_names_the_rule():
    model = points_on_a_line()
    assert (model.lower_bound, model.degree, model.lower_bound) == (0, 120, 120)
    assert (model.completeness, model.method) == (NUMERICAL, "monodromy")
    for phrase in ("at least 120", "no failed path", "far loops", "weaker than a trace test"):
        assert phrase in sentences(model)
    assert points_on_a_line().evidence[3:] == model.evidence[3:]


@pytest.mark.parametrize(
    ("equations", "irreducible"),
    [
        (["a/x + b/(x - y)", "a/y = 1"], True),
        (["(a + b)/x = y", "(a - b)/x = y^2"], True),
        (["x^2 + y = 1", "x^3 = a*b + b"], False),  # it is, but that is not shown
        (["x^2 + y = 1", "x^3 = a + b^2"], True),
        (["x*(x - a)", "y = b"], False),
        (["y^2 = 1", "x^2 = a + b"], False),
        (["x^2 = a^2", "y^2 = b"], False),
        (["x^2 = a + b", "y^2 = a + b"], False),
        (["x^2 = a + b*x", "y^2 = a*y + b"], False),  # at x*y = 1 the rank falls
    ],
)
def test_which_families_are_shown_to_be_in_reach_of_loops(equations, irreducible):
    assert form.is_irreducible(ae.System.read(equations, "x y", "a b")) is irreducible


@pytest.mark.parametrize(
    ("equations", "degree"),
    [
        (["y - y^2/10^5 = a", "x^3 + y = b"], 6),
        (["5*x - x*y - 2*x^3 + 1/(x + 5*y + 1) = a", "6*x^2 - x^2*y = b"], 7),  # one lies beside the pole
        (["x*y/100 - x^3 + x/100 = a", "1000*x*y + x^2*y/100 + 1000*x = b"], 4),  # one has y near 10^12
        # Doubles cannot tell one of these from the pole, unless the denominator has an unknown of its own.
        (["300*y^2 + y^3 = a", "y^2/7 - 2*x*y + 1000*x*y^2 + 1/(x + 5*y + 1) = b"], 6),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_far_loops_find_what_nearby_loops_miss(equations, degree, seed):
    stopped, monodromy = settled(equations, seed)
    assert (stopped, monodromy.counts.max()) == (True, degree)


@pytest.mark.parametrize("seed", range(3))
def test_far_loops_reach_other_components_from_one_root(seed):
    rng, system = np.random.default_rng(seed), ae.System.read(["x*(x^2 + y - a)", "y^2 = b"], "x y", "a b")
    monodromy = Monodromy(Routes(system), np.array([5, 1], complex), rng, Work(workers=1))
    monodromy.offer(np.array([[0, 1]], complex))
    for _ in range(2):
        monodromy.go_far(200, 10)
    assert monodromy.count == 6


@pytest.mark.parametrize(("size", "digits"), [(1, {25, 3}), (10**4, {100})])
def test_far_loops_suit_the_roots_that_came_late(size, digits, monkeypatch):
    """The roots are ±√a and ±√b. Only half of them are known until the fourth node is."""
    rng, asked, go_far = np.random.default_rng(0), set(), Monodromy.go_far
    routes = Routes(ae.System.read(["(x^2 - a)*(x^2 - b)"], "x", "a b"))
    values = np.array([1 + 1j, size**2 * (2 - 1j)])
    monodromy = Monodromy(routes, values * random_values(rng, 3, 2), rng, Work(workers=1))
    for k in range(2):
        if k:
            monodromy.widen(values)
        monodromy.offer(np.sqrt(monodromy.values[k]) * np.array([[1], [-1]]))
        monodromy.close()
    monkeypatch.setattr(Monodromy, "go_far", lambda *given: (asked.add(given[2]), go_far(*given)))
    monkeypatch.setattr(stopping, "_USUAL", stopping._USUAL._replace(share=0, least=1e-9))
    assert stopping.settle(monodromy, np.inf) and stopping.came_late(monodromy)
    assert (monodromy.count, asked) == (4, digits) and not stopping.is_doubtful(monodromy)


def test_the_evidence_credits_no_loops_that_missed_a_root():
    equations = ["y - y^2/10^5 = a", "x^3 + y = b", IDLE]
    model = family(equations, "x y z", "a b", from_scratch=False, **LOOPS_ALONE)
    assert model.degree == 6 and "far loops" in sentences(model) and "fresh loops" not in sentences(model)


def test_the_rule_is_not_met_while_paths_fail(monkeypatch):
    track = Routes.track

    def faulty(routes, points, starts, ends, owner, *rest, **named):
        arrived = track(routes, points, starts, ends, owner, *rest, **named)
        if "bends" in named:  # on the edges of the graph, of which one in three fails
            arrived[owner % 3 == 1] = np.nan
        return arrived

    assert settled(CIRCLE[0])[0]
    monkeypatch.setattr(Routes, "track", faulty)
    stopped, monodromy = settled(CIRCLE[0])
    assert not stopped and monodromy.counts.all()


def test_a_root_on_a_component_of_its_own_is_counted():
    model = family(["(x - 3)*(x^5 + y - a)", "y^5 + x = b", IDLE], "x y z", "a b", **LOOPS_ALONE)
    assert model.degree == 30 and "not with a rank that is known to be constant" in sentences(model)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_component_of_a_model_is_counted(seed):
    """Two minors vanish on 3×4 tables of rank 2 (ML degree 26), and where two columns have rank 1 (1)."""
    cells, counted = counts.names("p", 12), counts.names("u", 12)
    p = np.reshape(np.array(symbols(cells), object), (3, 4))
    normals = [*(counts.determinant(p[:, [0, 1, k]].tolist()) for k in (2, 3)), p.sum() - 1]
    pulls = np.array(symbols("l m n"), object) @ np.array(jacobian(normals, cells), object)
    equations = [*normals, *(p.ravel() * pulls - np.array(symbols(counted), object))]
    assert ae.Family(equations, [*"lmn", *cells], counted, seed=seed, **LOOPS_ALONE).degree == 27


@pytest.mark.parametrize("name", ["G(2,5)", "two coins", "Jukes–Cantor claw", "symmetric 4×4", "cycle of 5"])
def test_published_counts(name):
    make, count = counts.FAMILIES[name]
    assert make(workers=1).degree == count


def test_a_bound_that_monodromy_cannot_refute_proves_nothing():
    """Half of the 10 roots have w near 10^120."""
    equations = ["w - w^2/10^120 = a", "x^5 + y = b", "y = c", IDLE]
    model = family(equations, "w x y z", "a b c", bound=5, **LOOPS_ALONE)
    assert (model.degree, model.completeness) == (5, NUMERICAL) and "too low" in sentences(model)
    with pytest.raises(ae.InputError, match="bound is 5"):
        family(equations, "w x y z", "a b c", bound=5).prepare()


def test_the_stopping_rule_does_not_confirm_a_bound(monkeypatch):
    monkeypatch.setattr(Monodromy, "reaches", lambda *_: False)
    assert points_on_a_line(bound=120).completeness is NUMERICAL


def test_workers_and_executors_change_nothing(stored):
    def roots(**options):
        start = points_on_a_line(**options)._solved().start
        (path,) = stored.iterdir()
        path.unlink()
        return start.points

    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(roots(), roots(workers=3)) and np.array_equal(roots(), roots(executor=pool))


class Killed(BaseException):
    """As with a kill, nothing is saved on the way out."""


@pytest.mark.parametrize("stop", [ae.SolverTimeout, KeyboardInterrupt, Killed])
def test_an_unfinished_run_goes_on_to_the_same_result(stop, stored, monkeypatch):
    track, tracked, limit = Routes.track, [], [np.inf]

    def counting(routes, points, *rest, **named):
        if sum(tracked) > limit[0]:
            raise stop("Stopped.")
        tracked.append(len(points))
        return track(routes, points, *rest, **named)

    monkeypatch.setattr(Routes, "track", counting)
    monkeypatch.setattr(cache, "_SAVING_SECONDS", 0 if stop is Killed else 1e9)
    monkeypatch.setattr(cache, "_SAVING_SHARE", np.inf)
    expected, paths = points_on_a_line()._solved().start.points, sum(tracked)
    next(stored.iterdir()).unlink()
    tracked[:], limit[0] = [], 100
    with pytest.raises(stop) as stopped:
        points_on_a_line().prepare()
    limit[0], again = np.inf, points_on_a_line()
    assert 0 < again.lower_bound < 120
    assert stop is not ae.SolverTimeout or f"at least {again.lower_bound} roots" in str(stopped.value)
    assert np.array_equal(again._solved().start.points, expected) and sum(tracked) == paths
    assert len(list(stored.iterdir())) == 1


def test_stored_progress_is_certified_again():
    model, monodromy = family(*CIRCLE), settled(["x^3 + y^2 = a", "x*y = b"])[1]
    checkpoint = cache.Checkpoint(model._path)
    checkpoint.keep(monodromy.progress)
    assert (checkpoint.count, model.lower_bound, model.degree) == (5, 0, 4)


def test_the_catalogue_merges_what_overlaps_at_one_node():
    rng = np.random.default_rng(0)
    points = random_values(rng, 60, 3) * 10 ** rng.uniform(-6, 9, (60, 3))
    catalogue, seen = Catalogue(Discs(points[:0], np.zeros((0, 3)), np.zeros(0, int))), {}
    for _ in range(5):
        picks, nodes = rng.integers(60, size=80), rng.integers(2, size=80)
        shaken = points[picks] * (1 + 6e-7 * random_values(rng, 80, 3))
        rows = catalogue.add(Discs(shaken, 1e-6 * np.abs(shaken), nodes))
        assert rows.tolist() == [seen.setdefault(key, len(seen)) for key in zip(picks, nodes, strict=True)]


SQUARED = ["x^5 + y = a^2", "y^5 + x = b^2", IDLE], "x y z", "a b"


def test_one_solution_starts_a_family_that_loops_are_not_known_to_exhaust():
    model = family(*SQUARED, solutions=([1, 1], [[1, 0, 0]]), **LOOPS_ALONE)
    with pytest.warns(ae.IncompleteWarning):
        assert (model.lower_bound, model.degree, model.method) == (1, 25, "monodromy")
    assert family(*SQUARED, solutions=([1, 1], [[1, 0, 0]])).completeness is not INCOMPLETE


def test_a_family_that_may_not_start_from_scratch_keeps_what_loops_reach(monkeypatch):
    assert family(*CIRCLE, from_scratch=False).method == "monodromy"
    options = {"from_scratch": False, "effort": 1e-6}
    assert family(*SQUARED, **options).completeness is INCOMPLETE
    with pytest.raises(ae.InputError, match="max_paths"):  # a part of the roots must not be cached
        points_on_a_line(from_scratch=False, max_paths=100).prepare()
    monkeypatch.delattr(Monodromy, "close")
    with pytest.warns(ae.IncompleteWarning):
        assert family(*SQUARED, **options).degree == 25  # from the cache


def test_the_solutions_of_a_family_start_another():
    values, points = family(*CIRCLE).solutions
    assert family(*CIRCLE, solutions=(values, points)).lower_bound == len(points) == 4


def test_solutions_reach_a_component_that_no_guess_does():
    equations = ["(w^2 - a^2)*(w - 10^12)", "x^5 = b^2", "y = 0", IDLE]
    model = family(equations, "w x y z", "a b", solutions=([1, 1], [[1e12, 1, 0, 0]]), **LOOPS_ALONE)
    assert np.count_nonzero(abs(model._solved().start.points[:, 0]) > 1e11) == 5


@pytest.mark.parametrize(
    "table", [[[1.001, 2]], pd.DataFrame({"y": [2, 2], "x": [1, 1]}), [{"y": 2, "x": 1}], "roots"]
)
def test_solutions_in_any_form(table):
    if isinstance(table, str):
        table = ae.solve(["x = 1", "y = 2"], "y x")
    model = family(["x^2 + y = a", "y^2 + x = b"], "x y", "a b", solutions=({"b": 5, "a": 3}, table))
    assert (model.lower_bound, model.degree) == (1, 4)


@pytest.mark.parametrize(
    ("solutions", "message"),
    [
        ([[1, 2]], "must be a pair"),
        (([5, 2], [[1, 2], [1, 3]]), "Row 1 of solutions"),
        (([2, 1], [[1, 1]]), "simple root"),
        (([5, 2], [[1, 2, 3]]), "each row needs one of"),
        (([5, 2], []), "no root"),
    ],
)
def test_false_solutions_are_refused(solutions, message):
    with pytest.raises(ae.InputError, match=message):
        family(*CIRCLE, solutions=solutions)
