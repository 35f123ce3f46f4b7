"""One run of paths and its endgame, with no exact algebra and no second run to fall back on."""

from collections import Counter

import numpy as np
import pytest

import algestim as ae
from algestim.certification.certifier import Certifier
from algestim.homotopy import tracker
from algestim.homotopy.endgame.depths import Depths
from algestim.homotopy.endgame.near_zero import Checkpoint
from algestim.homotopy.endgame.planes import lies_on_curve, plainly_on_curves
from algestim.homotopy.monomial_bound import MonomialBound
from algestim.homotopy.run import Run
from algestim.homotopy.start.systems import TotalDegree
from algestim.roots.preparation import prepare
from algestim.runtime.schedule import LAST_BUDGET, Method
from algestim.runtime.work import Work


def run(equations, allowance=np.inf, last_budget=LAST_BUDGET):
    prepared, rng, work = prepare(ae.System.read(equations)), np.random.default_rng(0), Work(workers=1)
    bound, depths = MonomialBound(prepared.polynomials, rng), Depths(prepared.polynomials, prepared.digits, 0)
    start = TotalDegree(bound.degrees, prepared.square.variables, rng, mixing=True)
    paths = Run(Certifier(prepared.square), start, bound, depths, last_budget, work)
    Method(paths.pieces()).advance(allowance, work)
    result = paths.result()
    assert result.outcomes.total() + len(result.endpoints) == start.count
    return result, prepared


def test_paths_to_a_triple_root_wind_three_times():
    result, prepared = run(["(x - 3)^3*(x + 1)", "y - x"])
    ends = prepared.in_users_unknowns(np.array([end.rounded for end in result.endpoints]))
    assert result.outcomes == Counter(regular=1) and [end.turns for end in result.endpoints] == [3, 3, 3]
    np.testing.assert_allclose(ends, 3, rtol=1e-12)


def test_the_paths_of_a_loop_share_one_turn_and_lose_no_accuracy(monkeypatch):
    equations, turned, turn = ["(x - 3)^5*(x + 1)^2", "y - x^2 - 1/3"], [], Checkpoint._turn
    monkeypatch.setattr(
        Checkpoint,
        "_turn",
        lambda self, points, *rest: turned.append(len(points)) or turn(self, points, *rest),
    )
    shared, work = run(equations)[0].endpoints, sum(turned)
    monkeypatch.setattr(Checkpoint, "_matching", lambda self, points, *_: np.full(len(points), -1))
    alone = run(equations)[0].endpoints
    assert sum(turned) - work > 3 * work
    assert sorted(end.turns for end in shared) == [2] * 2 + [5] * 5
    for one, other in zip(shared, alone, strict=True):
        assert one.turns == other.turns and one.digits > other.digits - 1
        assert np.abs((one.limbs - other.limbs).sum(axis=1)).max() < 100 * 10**-other.digits


def test_paths_to_infinity_diverge():
    assert run(["x*y = 1", "x*y + x = 3"])[0].outcomes == Counter(regular=1, diverged=3)


def test_a_huge_root_is_not_infinity():
    result, prepared = run(["x*y = 1", "y*(y - 1e-12) = 0"])
    assert result.outcomes == Counter(regular=1, diverged=3)
    np.testing.assert_allclose(prepared.in_users_unknowns(result.roots.points), [[1e12, 1e-12]], rtol=1e-13)


def test_a_cluster_is_not_a_double_root():
    assert run(["(x - 1)*(x - 1 - 1e-12)*(x + 2)", "y - x"])[0].outcomes == Counter(regular=3)


@pytest.mark.parametrize("budgets", [{"allowance": 0}, {"last_budget": 1e-9}])
def test_paths_that_get_no_endgame_get_no_verdict(budgets):
    outcomes = run(["x*y = 1", "x*y + x = 3"], **budgets)[0].outcomes
    assert outcomes["regular"] == 1 and outcomes["unfinished"] + outcomes["failed"] == 3


def test_double_roots_that_agree_to_twelve_digits_need_no_flint(monkeypatch):
    monkeypatch.setattr(tracker, "track", None)
    result, prepared = run(["((x - 1)*(x - 1 - 1e-12))^2", "y - x"])
    ends = prepared.in_users_unknowns(np.array([end.rounded for end in result.endpoints]))
    np.testing.assert_allclose(np.sort(ends[:, 0].real - 1), [0, 0, 1e-12, 1e-12], atol=1e-15)


@pytest.mark.parametrize(("tiny", "digits"), [("0", 40), ("0", 100), ("1e-30", 40), ("1e-90", 100)])
def test_a_curve_is_told_from_what_nearly_is_one(tiny, digits):
    system = ae.System.read(["(x^2 + y^2 - 1)*(x - 3)", f"(x^2 + y^2 - 1)*(y - 5) + {tiny}*x"])
    certifier, work, angles = Certifier(system), Work(workers=1), np.array([0.3, 1 + 0.5j, 2.5])
    ends = np.column_stack([np.cos(angles), np.sin(angles)])
    slowly = [lies_on_curve(certifier, end, digits, work) for end in ends]
    assert plainly_on_curves(certifier, ends, digits, work).tolist() == slowly == [tiny == "0"] * 3
