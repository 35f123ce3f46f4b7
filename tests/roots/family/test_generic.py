import itertools

import numpy as np
import pytest

import algestim as ae
from algestim.homotopy.parameter import trace
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Routes, random_values
from algestim.roots.evidence import RootBound
from algestim.roots.family import generic
from algestim.roots.family.form import is_graph
from algestim.runtime.work import Work
from tests.roots.family.cases import CIRCLE, assert_like_solve, correlation, family


@pytest.mark.parametrize(("size", "degree", "seeds"), [(2, 3, 20), (3, 15, 20), (4, 109, 3)])
def test_ml_degrees_of_the_correlation_model(size, degree, seeds):
    families = [correlation(size, seed=seed) for seed in range(seeds)]
    assert [each.degree for each in families] == [degree] * seeds
    assert size == 2 or {each.method for each in families} == {"monodromy"}


def test_only_a_proven_bound_proves():
    assert correlation(3).completeness is ae.Completeness.NUMERICAL
    assert correlation(3, bound=15).completeness is ae.Completeness.PROVED
    loose = correlation(3, bound=16)
    assert (loose.degree, loose.completeness) == (15, ae.Completeness.NUMERICAL)
    assert family(*CIRCLE).completeness is ae.Completeness.PROVED  # Bézout
    assert family(["x*y = a", "x*y + x = b"], "x y", "a b").completeness is ae.Completeness.PROVED


def test_a_bound_that_is_seen_to_be_false_is_refused():
    with pytest.raises(ae.InputError, match="bound is 1"):
        family(*CIRCLE, bound=1).prepare()


def test_trace_test_fails_without_any_one_root():
    rng, work = np.random.default_rng(0), Work(workers=1)
    monodromy = Monodromy(Routes(correlation(3).system), random_values(rng, 6), rng, work)
    assert trace.complete(monodromy, 1e5, rng, work)
    roots, cut = monodromy.roots, trace._Cut(monodromy, rng, work)
    assert cut.close(1e5)
    bends = [cut.bend(roots[np.arange(15) != k], 0) for k in range(16)]
    assert [bend.vanishes(work) for bend in bends] == [False] * 15 + [True]
    assert [bend.vanishes_finely(work) for bend in bends[-2:]] == [False, True]


def test_trace_test_misses_no_root_that_bends_it_by_less_than_32_digits():
    equations = ["z*w*x/100 - 300*y*x = a", "3*w**2*x + 1000*w**2*y**2 = b", "w/7 + z**2*y = c"]
    model = family([*equations, "3*w**2*z*x - w + 2*x**2*w = d"], "w x y z", "a b c d")
    rng, work = np.random.default_rng(0), Work(workers=1)
    monodromy = Monodromy(Routes(model.system), random_values(rng, 4), rng, work)
    assert not trace.complete(monodromy, 1e4, rng, work) or len(monodromy.roots) == 28
    assert model.degree == 28  # three have x near -6,075,000


def test_trace_test_misses_no_twin_of_a_root():
    """Each root has a twin that differs in y alone, far out, although y has a say in every other unknown."""
    base, bent = correlation(4), "y - y**2/10**5"
    first, *rest = repr(base.system).splitlines()
    twins = family(
        [f"{bent} + {first}", *rest, f"{bent} = b"], [*base.variables, "y"], [*base.parameters, "b"]
    )
    rng, work = np.random.default_rng(0), Work(workers=1)
    monodromy = Monodromy(Routes(twins.system), random_values(rng, 11), rng, work)
    assert not trace.complete(monodromy, 6000, rng, work) or len(monodromy.roots) == 218


def test_trace_test_passes_with_ill_conditioned_points_on_the_cut():
    system = ae.models.Toeplitz(ae.Covariance(np.eye(7), 20)).root_search().family_system()
    toeplitz = family(system, seed=1, max_paths=20_000)
    assert (toeplitz.degree, toeplitz.method) == (63, "monodromy")


@pytest.mark.parametrize("seed", range(3))
def test_trace_test_misses_no_root_that_is_huge_for_all_data(seed):
    equations = ["3*w**3 - 2*x**2 = a", "w + 3*z + 1/(w + x + 1) = b", "w*y - 2*x**2 - x*y*z = c"]
    model = family([*equations, "2*y**2*z + x*z**2 + 3*x*y*z = d"], "w x y z", "a b c d")
    rng, work = np.random.default_rng(seed), Work(workers=1)
    monodromy = Monodromy(Routes(model.system), random_values(rng, 4), rng, work)
    assert not trace.complete(monodromy, 1e5, rng, work) or len(monodromy.roots) == 29
    assert model.degree == 29  # one has x near 355,000


@pytest.mark.parametrize(
    ("size", "extra"),
    [(3, "y**2 = b"), (3, "y - y**2/1000 = b"), (3, "y - y**2/10**20 = b"), (4, "y**2 = b")],
)
def test_an_unknown_that_the_others_do_not_see_is_counted(size, extra):
    base = correlation(size)
    equations = [*repr(base.system).splitlines(), extra]
    product = family(equations, [*base.variables, "y"], [*base.parameters, "b"])
    assert product.degree == 2 * {3: 15, 4: 109}[size]


@pytest.mark.parametrize(
    ("equations", "degree"),
    [
        (["(x**2 - a)*(x - b)", "y = x + 1"], 3),
        (["x*(x**9 + y - a)", "y*(y**9 + x - b)*(y**12 - 2)"], 220),
        (["x*(x - a)*y", "x*(y - b) + y**2"], 3),  # with a multiple root for all data
        (["a*x*y - 1", "b*x*y - 1"], 0),
    ],
)
def test_every_component_is_reached(equations, degree):
    reducible = family(equations, "x y", "a b", bound=degree or None)
    assert not is_graph(reducible.system)
    assert reducible.degree == family(equations, "x y", "a b").degree == degree
    assert_like_solve(reducible, [[0.37, 2.5], [2, 2]])


def test_monodromy_starts_where_the_equations_vanish_at_infinity():
    poles = range(1, 8)
    scores = [" + ".join(f"u{k}*{k**power}/(x + {k}*y + {k * k})" for k in poles) for power in (0, 1)]
    lines = family(scores, "x y", [f"u{k}" for k in poles], bound=RootBound.proved(15, "Varchenko"))
    assert (lines.degree, lines.method) == (15, "monodromy")  # the bounded regions of seven lines


def test_a_root_that_long_coefficients_put_far_out_is_counted():
    base = correlation(3)
    nearly_singular = ["y**2 + z = b", "1.00000000000000001*y**2 + z + y = c"]
    equations = [*repr(base.system).splitlines(), *nearly_singular]
    assert family(equations, [*base.variables, "y", "z"], [*base.parameters, "b", "c"]).degree == 30


@pytest.mark.parametrize(("faulty_solves", "claim"), [(1, "NUMERICAL"), (9, "INCOMPLETE")])
def test_a_solve_from_scratch_that_misses_a_root_is_not_believed(monkeypatch, faulty_solves, claim):
    solve, calls = generic.solve_system, itertools.count()

    def faulty(*arguments):
        return solve(*arguments).select(slice(int(next(calls) < faulty_solves), None))

    monkeypatch.setattr(generic, "solve_system", faulty)
    model = correlation(3, start="total-degree")
    assert (model.completeness.name, model._solved().degree) == (claim, 15)


def test_a_curve_for_all_data_is_seen_after_monodromy():
    lined = family(
        ["(x + y - 1)*(x**2 + y - a)", "(x + y - 1)*(y**2 + x - b)"],
        "x y",
        "a b",
        bound=RootBound.proved(4, "hand"),
    )
    assert lined.method == "monodromy"
    assert assert_like_solve(lined, [[np.pi, np.e]]).positive_dimensional.all()


def swap_and_negate(points):
    return [points[:, ::-1], -points]


def test_symmetries_save_paths_and_change_nothing(monkeypatch):
    plain, symmetric = family(*CIRCLE), family(*CIRCLE, symmetries=swap_and_negate).prepare()
    rows = np.random.default_rng(0).normal(size=(10, 2))
    expected, tracked, track = plain.solve_many(rows), [], Routes.track

    def counting(routes, points, *rest, **named):
        tracked.append(len(points))
        return track(routes, points, *rest, **named)

    monkeypatch.setattr(Routes, "track", counting)
    np.testing.assert_allclose(symmetric.solve_many(rows).points, expected.points, rtol=1e-14)
    assert tracked == [10]
    assert_like_solve(symmetric, [[2, 1], [0, 0], [1, 0]])


def test_monodromy_carries_one_root_of_each_orbit(monkeypatch):
    """The power sums of six unknowns have 720 roots, which are the orders of one."""
    names = [f"x{k}" for k in range(6)]
    equations = [" + ".join(f"{x}^{power}" for x in names) + f" = p{power}" for power in range(1, 7)]
    tracked, track = [], Routes.track

    def counting(routes, points, *rest, **named):
        tracked.append(len(points))
        return track(routes, points, *rest, **named)

    monkeypatch.setattr(Routes, "track", counting)
    sums = ae.Family(
        equations,
        names,
        "p1 p2 p3 p4 p5 p6",
        symmetries=lambda p: [np.roll(p, 1, axis=1), p[:, [1, 0, 2, 3, 4, 5]]],
    )
    assert (sums.degree, sums.method, sums.completeness.name) == (720, "monodromy", "PROVED")
    assert sum(tracked) < 720
    assert len(np.unique(sums.solutions[1].round(6), axis=0)) == 720


@pytest.mark.parametrize("symmetries", [lambda p: [2 * p], lambda p: [p[:, :1]], lambda p: None, "swap"])
def test_false_symmetries_are_refused(symmetries):
    with pytest.raises(ae.InputError, match="symmetries"):
        family(*CIRCLE, symmetries=symmetries).solve([5, 2])


def test_a_named_start_system_is_used():
    scratch = correlation(3, start="total-degree")
    assert (scratch.degree, scratch.method) == (15, "from scratch")


def test_a_family_past_the_limit_is_refused():
    with pytest.raises(ae.InputError, match="max_paths"):
        correlation(4, max_paths=100).prepare()
