"""No result claims more than its evidence shows, and the evidence says what was assumed."""

import json
import pickle
from collections import Counter
from dataclasses import replace

import flint
import numpy as np
import pytest

import algestim as ae
from algestim.algebra.polynomial import expand
from algestim.certification.enclosures import Enclosures
from algestim.homotopy.run import RunResult
from algestim.roots.checking.pool import Pool
from algestim.roots.checking.surplus import may_vanish
from algestim.roots.evidence import (
    Confirmation,
    Contradiction,
    Curves,
    Listed,
    ModularCount,
    PathTally,
    Remark,
    RootBound,
    completeness,
)
from algestim.roots.preparation import prepare
from algestim.roots.singular import curves
from algestim.roots.singular.endpoints import Singular
from benchmarks.systems import cyclic, katsura

PROVED, NUMERICAL, INCOMPLETE = ae.Completeness
FOUR, THEOREM, WORD = Listed(4), RootBound.proved(4, "a theorem"), RootBound.assumed(4)
CLEAN, LOSSY = PathTally("", {"regular": 4}, True), PathTally("", {"regular": 4, "failed": 1})
ELLIPSES = ["x^2 + 2*y^2 = 1", "x^2 + 2*y^2 + x = 1"]


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ([FOUR, THEOREM], PROVED),
        ([FOUR, THEOREM, LOSSY, ModularCount(5, False)], PROVED),
        ([Listed(3), THEOREM], INCOMPLETE),
        ([Listed(3, 1), THEOREM], NUMERICAL),
        ([Listed(0), RootBound.proved(0, "a theorem"), Curves(None, "")], INCOMPLETE),
        ([FOUR, RootBound.expected(4, "a table")], NUMERICAL),
        ([FOUR, RootBound.expected(4, "a table"), CLEAN], NUMERICAL),
        ([FOUR, WORD, CLEAN], PROVED),
        ([FOUR, WORD, LOSSY], NUMERICAL),
        ([Listed(3, 1), WORD, CLEAN], NUMERICAL),
        ([FOUR, WORD, CLEAN, ModularCount(5, False)], INCOMPLETE),
        ([FOUR, CLEAN, ModularCount(4, True), Confirmation("")], NUMERICAL),
        ([FOUR, LOSSY, ModularCount(4, True)], NUMERICAL),
        ([FOUR, CLEAN, Contradiction("")], INCOMPLETE),
        ([FOUR, LOSSY, Remark("")], INCOMPLETE),
    ],
)
def test_the_decision(evidence, expected):
    assert completeness(evidence) is expected


@pytest.mark.parametrize(
    ("equations", "phrase", "expected"),
    [
        (katsura(3), "By Bézout's theorem, the number of isolated roots is at most 8.", PROVED),
        (cyclic(5), "By the mixed volume, the number of isolated roots is at most 70.", PROVED),
        (ELLIPSES, "By the resultant", PROVED),
        ([*ELLIPSES, "z = 1"], "By a Gröbner basis over the rationals", PROVED),
        (["x^3 = 2"], "exact factoring", PROVED),
        (["x^2", "y^2"], "modulo a random prime counts 4 isolated roots", NUMERICAL),
        (["x^2 + y^2 = 1"], "Curves or surfaces solve the system", PROVED),
        (["x^2 = 1", "y^2 = 1", "x*y = 1"], "less 2 for the roots that fail a surplus equation", PROVED),
    ],
)
def test_results_show_their_evidence(equations, phrase, expected):
    roots = pickle.loads(pickle.dumps(ae.solve(equations).real()))
    sentences = json.loads(json.dumps(roots.to_dict()))["evidence"]
    assert roots.completeness is expected and phrase in roots.summary()
    assert sentences == list(map(str, roots.evidence)) and all(each.endswith(".") for each in sentences)
    assert sum(isinstance(finding, Curves) for finding in roots.evidence) == 1


@pytest.mark.usefixtures("paths_alone")
def test_each_kind_of_bound_gives_its_own_guarantee():
    assumed = ae.solve(ELLIPSES, bound=2)
    assert assumed.completeness is PROVED and "It is assumed, from the argument `bound`" in assumed.summary()
    assert assumed.paths == {"regular": 2, "diverged": 2}
    for bound, expected in (
        (RootBound.proved(2, "hand"), PROVED),
        (RootBound.expected(2, "hand"), NUMERICAL),
    ):
        roots = ae.solve(ELLIPSES, bound=bound)
        assert (roots.completeness, roots.paths) == (expected, {"regular": 2, "unfinished": 2})


@pytest.mark.parametrize(
    "equations",
    [
        ["x*y^2 = 1", "y = z - 1", "(z - 1 - 1e-10)*(z - 3)"],  # the second root takes the endgame
        ["(x - 1)^2*(x - 2)", "y = x"],
        ["x^2 = 2j"],
    ],
)
@pytest.mark.usefixtures("both_ways")
def test_a_bound_that_the_first_roots_meet_is_still_refuted(equations):
    with pytest.raises(ae.InputError, match="bound is 1, but there are at least 2"):
        ae.solve(equations, bound=1)


@pytest.mark.parametrize(
    ("equations", "variables", "bound"),
    [
        (["x^3 = a"], "x", 1),
        (["x^300 = a"], "x", 299),
        (["(x^2 - a)*(x - 7*a - 100)", "y = x"], "x y", 2),  # monodromy stays on one component
        (["(x^15 - a)*(x - 1000)", "y^15 = x + a"], "x y", 225),
    ],
)
def test_a_familys_bound_that_is_too_low_is_refuted(equations, variables, bound, tmp_path, monkeypatch):
    monkeypatch.setattr("algestim.roots.family.cache.cache_folder", lambda: tmp_path)
    for call in (lambda family: family.solve([2]), lambda family: family.solve_many([[2], [3]])):
        with pytest.raises(ae.InputError, match=f"bound is {bound}"):
            call(ae.Family(equations, variables, "a", bound=bound))


@pytest.mark.parametrize("bound", [1, 30, 55, 56])
def test_a_large_family_looks_for_a_further_root(bound, tmp_path, monkeypatch):
    """With so little effort, neither a count nor a solve from scratch checks the bound."""
    monkeypatch.setattr("algestim.roots.family.cache.cache_folder", lambda: tmp_path)
    system = ae.System.read(
        ["x^8 + y = a", "y^7 + z = b", "z + w = c", "w*(1 + x^9) - w*x^9 = 1"], "x y z w", "a b c"
    )
    family = ae.Family(system, bound=bound, effort=1e-4)
    if bound < 56:
        with pytest.raises(ae.InputError, match=f"bound is {bound}"):
            family.prepare()
    else:
        assert family.completeness is NUMERICAL and "went on past the bound" in str(family.evidence[-1])


@pytest.mark.usefixtures("paths_alone")
def test_a_low_effort_gives_a_weaker_claim_and_says_why():
    with pytest.warns(ae.IncompleteWarning, match="2 unfinished.*higher effort"):
        assert len(ae.solve(ELLIPSES, effort=1e-5)) == 2


@pytest.mark.parametrize("effort", [0, -1, float("nan"), float("inf"), "high", True])
def test_effort_is_a_positive_number(effort):
    with pytest.raises(ae.InputError, match="effort"):
        ae.solve(ELLIPSES, effort=effort)


def test_runs_that_disagree_on_what_diverges_account_for_nothing():
    pool = Pool(prepare(ae.System.read(ELLIPSES)))
    for regular, accounted in ((2, True), (1, False)):
        outcomes = Counter(regular=regular, diverged=4 - regular)
        pool.add_run(RunResult("", pool.simple, [], outcomes, pool.simple.points), Singular())
        assert pool.accounted is accounted


@pytest.mark.usefixtures("paths_alone")
def test_the_search_for_curves_starts_from_every_diverging_path(monkeypatch):
    starts, descend = [], curves._descend
    monkeypatch.setattr(
        curves, "_descend", lambda c, points, *r: starts.extend(points) or descend(c, points, *r)
    )
    roots = ae.solve([f"x^{k + 1} + y^{k + 1} - z^{k + 1} - w^{k + 1} = 1/2" for k in range(1, 5)])
    diverged = roots.paths["diverged"]
    assert len(starts) == diverged + 64 > 100 and f"{diverged} diverging paths found none" in roots.summary()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("paths_alone")
def test_curves_that_polyhedral_paths_only_approach(seed):
    assert ae.solve(cyclic(4), start="polyhedral", seed=seed).positive_dimensional


def test_a_surplus_equation_rules_out_no_disc_that_holds_its_root():
    prepared = prepare(ae.System.read(["x^2 = 2", "y = x", "x*y = 2"]))
    root = np.full((1, 2), 2**0.5) * 2.0 ** -np.array(prepared.exponents) + 0j
    for offset, radius, expected in ((0, 0, True), (1e-3, 1.01e-3, True), (1e-3, 1e-4, False)):
        discs = Enclosures.of(root * [1 + offset, 1], np.abs(root) * radius)
        assert may_vanish(prepared, discs).tolist() == [expected]


def test_rounding_alone_rules_out_no_root():
    prepared, root = (
        prepare(ae.System.read(ELLIPSES)),
        Enclosures.of(np.array([[3, 7 + 0j]]), np.zeros((1, 2))),
    )
    for k in range(1, 30):
        (equation,) = ae.System.read([f"x*y/{k} + x^2/10 = 21/{k} + 9/10"])
        assert may_vanish(replace(prepared, surplus=[expand(equation, ["x", "y"])]), root).all()


@pytest.mark.parametrize(
    "equations",
    [
        ["(x - 1000.1)*(x^2 - 3)"],
        ["x^160 - 3*x + 1"],
        ["x^2 = 1j + 1/3"],
        ["x^2 + y^2 = 5.1", "x*y = 2"],
        ["(x - 1)*(x - 1 - 1e-25)", "y = x/3"],
        ["(x^2 - 2)^2", "y = x/3"],
        ["x^2 = 2", "y = x", "x*y = 2"],
        ["x*(y - 1)", "x*(x - 2.1)"],
    ],
)
@pytest.mark.usefixtures("both_ways")
def test_flints_global_precision_changes_nothing(equations, monkeypatch):
    def results(bits):
        monkeypatch.setattr(flint.ctx, "prec", bits)
        roots = ae.solve(equations)
        balls, kept = roots.enclosure(0, 40), len(roots.where("3*x > 1"))
        assert flint.ctx.prec == bits
        exact = [(part.mid().man_exp(), part.rad().man_exp()) for x in balls for part in (x.real, x.imag)]
        return roots.to_dict(), roots.radii.tolist(), exact, kept

    assert results(2) == results(53) == results(1000)


def test_a_surplus_equation_that_only_seems_to_hold_leaves_no_certificate(monkeypatch):
    monkeypatch.setattr("algestim.roots.checking.surplus.zero_bits", lambda *_: np.inf)
    roots = ae.solve(["x^2 = 2", "y = x", "x*y = 2"])
    assert roots.certified.tolist() == [False, False] and roots.completeness is NUMERICAL
