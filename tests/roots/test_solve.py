"""What `solve` finds and claims, for systems of every shape."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sympy

import algestim as ae
from algestim.homotopy import run
from algestim.homotopy.start.systems import TotalDegree
from algestim.roots import search
from algestim.roots.singular import multiplicity
from benchmarks.systems import cyclic, dense, katsura, multilinear

PROVED, NUMERICAL, INCOMPLETE = ae.Completeness
REGRESSIONS = json.loads((Path(__file__).parent / "regressions.json").read_text())


@pytest.mark.parametrize(
    ("equations", "count"),
    [
        (katsura(6), 64),
        (cyclic(5), 70),
        (dense(3, 4), 64),
        (multilinear(5), 44),
        (["x*y = 1", "x*y + x = 3"], 1),
    ],
)
@pytest.mark.parametrize("start", ["auto", "total-degree", "polyhedral"])
def test_counts_that_meet_a_bound_are_proved(equations, count, start):
    roots = ae.solve(equations, start=start)
    assert (len(roots), roots.completeness) == (count, PROVED)
    assert roots.certified.all() and roots.residuals.max() < 1e-8
    bounds = ae.root_bounds(equations)
    paths = {"total-degree": [bounds.bezout], "polyhedral": [bounds.mixed_volume]}
    assert sum(roots.paths.values()) in paths.get(start, [0, bounds.bezout, bounds.mixed_volume])


@pytest.mark.usefixtures("paths_alone")
def test_a_count_below_every_bound_is_only_numerical():
    roots = ae.solve(["x^2 + 2*y^2 = 1", "x^2 + 2*y^2 + x = 2"])
    assert (roots.completeness, roots.paths) == (NUMERICAL, {"diverged": 2, "singular": 2})
    ellipses = ["x^2 + 2*y^2 = 1", "x^2 + 2*y^2 + x = 1"]
    assert ae.solve(ellipses).completeness is NUMERICAL
    assert ae.solve(ellipses, bound=2).completeness is PROVED


@pytest.mark.usefixtures("paths_alone")
def test_a_lost_path_makes_the_result_incomplete(monkeypatch):
    def all_lost_but_one(self, paths, *rest):
        return np.where(paths[:, None] == 0, start_roots(self, paths, *rest), np.nan)

    start_roots = TotalDegree.roots
    monkeypatch.setattr(TotalDegree, "roots", all_lost_but_one)
    with pytest.warns(ae.IncompleteWarning):
        roots = ae.solve(katsura(4), start="total-degree")
    assert roots.completeness is INCOMPLETE
    assert roots.paths == {"regular": 1, "failed": 15}


@pytest.mark.usefixtures("paths_alone")
def test_paths_that_jump_are_tracked_again(monkeypatch):
    def reckless_at_first(level, *rest, **changes):
        control = usual(level, *rest, **changes)
        return control._replace(contraction=0.5, miss=5.0, longest=1.0) if level == 0 else control

    def counted(self):
        retracked.append(len(paths := suspects(self)))
        return paths

    usual, suspects, retracked = run.step_control, run.Run._suspects, []
    monkeypatch.setattr(run, "step_control", reckless_at_first)
    monkeypatch.setattr(run.Run, "_suspects", counted)
    assert len(ae.solve(katsura(7))) == 128
    assert retracked[0] > 0


@pytest.mark.usefixtures("paths_alone")
def test_paths_stream_through_in_batches(monkeypatch):
    whole = ae.solve(cyclic(5), start="total-degree")
    monkeypatch.setattr(run, "_BATCH", 16)
    np.testing.assert_allclose(ae.solve(cyclic(5), start="total-degree").points, whole.points, rtol=1e-14)


def test_a_seed_gives_one_result_on_any_workers():
    alone = ae.solve(cyclic(6), seed=3, workers=1)
    with ThreadPoolExecutor(3) as executor:
        for options in ({"workers": 2}, {"workers": 5}, {"executor": executor}):
            roots = ae.solve(cyclic(6), seed=3, **options)
            assert np.array_equal(roots.points, alone.points) and roots.paths == alone.paths


@pytest.mark.parametrize(
    ("equations", "points", "curves"),
    [
        (["x + y = 1", "x + y = 2"], [], False),
        (["x*y = 1", "x"], [], False),
        (["x^2 + y^2 = 1"], [], True),
        (["x*y - 1", "x*y*z", "x*y*(z - 1)", "0"], [], False),
        (["x*(y - 1)", "x*(x - 2)"], [[2, 1]], True),
        (["(x*y - 1)*(x - 2)", "(x*y - 1)*(y - 3)"], [[2, 3]], True),
        (["(x*y - 1)^2*(x - 2)", "(x*y - 1)^2*(y - 3)"], [[2, 3]], True),
        (["x^2 = 1", "y^2 = 1", "x*y = 1", "x + y = 2"], [[1, 1]], False),
        (["x^2 = 2", "y = x", "x*y = 2 + 1e-40"], [], False),
        (["(x^2 - 1)/(x - 1)", "y - x"], [[-1, -1]], False),
        (["(x^2 - 1)/(x - 1)"], [[-1]], False),
        (["x/x - 1 + x*(x - 1)", "y"], [[1, 0]], False),
        (["(x - 1)/x^-1"], [[1]], False),
        (["(x - 1 - 1e-45)*(x - 3)", "y = x - 1"], [[1, 1e-45], [3, 2]], False),
        (
            ["x^2 + y^2 = 1e30", "x*y = 1"],
            [[-1e15, -1e-15], [-1e-15, -1e15], [1e-15, 1e15], [1e15, 1e-15]],
            False,
        ),
        (["x*y/(x - y)", "x + y - 1"], [[0, 1], [1, 0]], False),
        (["x = 1j*y", "y^2 = 4"], [[-2j, -2], [2j, 2]], False),
        (["x^2 = -2j"], [[-1 + 1j], [1 - 1j]], False),
        (["x*y = 1", "y = 1e-30"], [[1e30, 1e-30]], False),
        (["x + y = 1", "x + (1 + 1e-20)*y = 2"], [[1 - 1e20, 1e20]], False),
    ],
)
@pytest.mark.parametrize("start", ["total-degree", "polyhedral"])
@pytest.mark.usefixtures("both_ways")
def test_shapes(equations, points, curves, start):
    roots = ae.solve(equations, start=start)
    assert roots.positive_dimensional == curves
    assert roots.completeness is not INCOMPLETE
    np.testing.assert_allclose(roots.points, np.reshape(points, (-1, len(roots.variables))), rtol=1e-14)


@pytest.mark.parametrize(
    ("equations", "times"),
    [
        (["x^2", "y^2"], 4),
        (["y - x^2", "y"], 2),
        (["x^2 - y^3", "x^3 - y^2 * x"], 7),
        (["x^2", "x*y", "y^2"], 3),
    ],
)
@pytest.mark.usefixtures("both_ways")
def test_multiplicity_at_the_origin(equations, times):
    roots = ae.solve(equations)
    origin = roots.select(~roots.points.any(axis=1))
    assert origin.multiplicities.tolist() == [times]
    assert not origin.certified.any()


@pytest.mark.parametrize(
    ("polynomial", "multiplicities"),
    [
        ("x^20 - 2*(10*x - 1)^2", [1] * 20),
        ("x^40 - 2*(10*x - 1)^2", [1] * 40),
        ("x^30 + 2*(30*x - 1)^3", [1] * 30),
        ("(x^30 - 2*(10*x - 1)^2)*(x^2 - 3)^2", [1] * 30 + [2, 2]),
    ],
)
@pytest.mark.usefixtures("both_ways")
def test_a_tight_cluster_with_small_coefficients_is_no_multiple_root(polynomial, multiplicities):
    roots = ae.solve([polynomial, "y = 2*x + 1"])
    assert sorted(roots.multiplicities) == multiplicities
    assert len(roots.real()) == len(ae.solve([polynomial]).real())


@pytest.mark.usefixtures("both_ways")
def test_huge_roots_of_small_coefficients_are_not_infinite():
    roots = ae.solve(["x*y = 1", "2*(10*z - 1)^2 = z^20", "y = 10*z - 1"])
    assert len(roots) == 20 and (np.abs(roots.points[:, 0]) > 1e10).sum() == 2


@pytest.mark.parametrize("digits", [6, 10, 14, 20])
@pytest.mark.usefixtures("both_ways")
def test_a_huge_root_beside_an_ordinary_one(digits):
    roots = ae.solve(["x*y^2 = 1", "y = z - 1", f"(z - 1 - 1e-{digits})*(z - 3)"])
    np.testing.assert_allclose(roots.points[:, 0], [0.25, 100.0**digits], rtol=1e-14)


@pytest.mark.usefixtures("both_ways")
def test_paths_that_diverge_along_a_surface():
    roots = ae.solve(["(x + z)*(y + 3)*(2*x*z - y)", "(x + z)*(z - 1)", "(2*x*z - y)*(y + 3)"])
    assert (len(roots), roots.positive_dimensional, roots.completeness) == (0, True, NUMERICAL)


@pytest.mark.parametrize("case", REGRESSIONS, ids=lambda case: case["id"])
@pytest.mark.usefixtures("both_ways")
def test_systems_that_once_went_wrong(case):
    """The counts are Macaulay2's."""
    roots = ae.solve(case["equations"], case["variables"], seed=case["seed"])
    assert (len(roots), roots.positive_dimensional) == (case["roots"], case["curves"])


@pytest.mark.usefixtures("paths_alone")
def test_high_powers_hide_no_root():
    roots = ae.solve(["x^300*y^300 = 1", "x = 2*y"])
    assert (len(roots), roots.completeness) == (600, PROVED)


def test_one_unknown_far_from_zero():
    def score(shift):
        return " + ".join(f"(x - {shift + k * k})/(1 + (x - {shift + k * k})^2)" for k in range(30))

    near, far = ae.solve([score(0)]), ae.solve([score(10**9)])
    assert (len(far), far.is_real.sum()) == (59, near.is_real.sum())
    np.testing.assert_allclose(far.real().points, near.real().points + 1e9, rtol=1e-15)
    assert far.enclosure(0, 40)[0].rad() < 1e-31


@pytest.mark.parametrize(
    "equations", [["1e-400*x^2 + x = 1", "y = x"], ["x*y = 1", "x*y + 1e-250*(x - 2) = 1"]]
)
@pytest.mark.filterwarnings("ignore::algestim.IncompleteWarning")
@pytest.mark.usefixtures("both_ways")
def test_a_root_beyond_the_range_of_doubles_is_not_denied(equations):
    roots = ae.solve(equations, start="total-degree")
    assert not roots.positive_dimensional
    assert roots.completeness is INCOMPLETE or len(roots) == (2 if equations[1] == "y = x" else 1)


def test_one_unknown_of_high_degree():
    roots = ae.solve(["(x^2000 - 1)/(x - 1)"])
    assert (len(roots), roots.completeness, roots.real().points.tolist()) == (1999, PROVED, [[-1]])


def test_sympy_text_and_floats_mean_the_same():
    x, y = sympy.symbols("x y")
    text = ae.solve("x² + y² = 0.1  # a circle\n\nx − y/3;")
    assert np.array_equal(ae.solve([sympy.Eq(x**2 + y**2, 0.1), x - y / 3], [x, y]).points, text.points)


@pytest.mark.parametrize("equations", [["x^2 = 2"], ["x^2 = 2", "y = x"], ["(x^2 - 2)^2", "y = x"]])
def test_roots_survive_pickling(equations):
    roots = pickle.loads(pickle.dumps(ae.solve(equations)))
    assert (
        str(roots.positive().enclosure(0, 30)[0].real.mid().str(25, radius=False))
        == "1.414213562373095048801689"
    )


@pytest.mark.parametrize(
    "equations", [katsura(18), ["(x^9000 - 3*x + 1)^2"], ["(x + 1.2345)^5000 - 1"], ["x^60", "y^60", "z^6"]]
)
def test_timeout(equations):
    with pytest.raises(ae.SolverTimeout):
        ae.solve(equations, timeout=0.5, max_degree=20_000)


def test_one_unknown_gives_the_same_roots_in_a_child_process():
    here, there = (ae.solve(["(x^90 - 3*x + 1)^2"], timeout=timeout) for timeout in (None, 600))
    assert np.array_equal(here.points, there.points) and np.array_equal(here.is_real, there.is_real)
    assert np.allclose(here.radii, there.radii, atol=0) and len(there.where("3*x > 1")) == 2


def test_the_radius_of_a_root_too_small_for_doubles():
    roots = ae.solve(["x = 1e-400"])
    assert roots.radii[0, 0] > 0 and len(roots.positive()) == 1


@pytest.mark.filterwarnings("ignore::algestim.IncompleteWarning")
@pytest.mark.parametrize("equations", [["(x - 1)^40", "y = x"], ["x^70", "y = 1"]])
@pytest.mark.usefixtures("paths_alone")
def test_a_root_of_high_multiplicity_is_no_curve(equations, monkeypatch):
    monkeypatch.setattr(run, "_ROUNDS", run._ROUNDS[:1])
    monkeypatch.setattr(search, "_RUNS", 1)
    roots = ae.solve(equations, effort=0.01)
    assert not roots.positive_dimensional
    assert roots.completeness is INCOMPLETE or len(roots) == 1


@pytest.mark.usefixtures("paths_alone")
def test_a_dual_space_too_large_for_memory_leaves_the_result_incomplete(monkeypatch):
    monkeypatch.setattr(multiplicity, "_MOST_ENTRIES", 100)
    with pytest.warns(ae.IncompleteWarning):
        roots = ae.solve(["x^2", "y^2", "z^2"])
    assert (roots.paths, roots.positive_dimensional) == ({"failed": 8}, False)


@pytest.mark.parametrize(
    ("equations", "options", "message"),
    [
        (["x**1000000000 - 1"], {}, "1,000,000,000.*max_degree"),
        (["x**1000000000 - y", "y - 1"], {}, "1,000,000,000.*max_degree"),
        ([f"x{i}^10 + x{(i + 1) % 12} - 1" for i in range(12)], {}, "1,000,000,000,000 paths.*max_paths"),
        (katsura(40), {}, "paths.*max_paths"),
        (katsura(5), {"max_paths": 31}, "32 paths"),
        (["(a + b + c + d + e + f + 1)^100", *"bcdef"], {}, "terms.*max_terms"),
        (["(" * 200 + "x" + ")" * 200], {}, "nested"),
        (["x - 10^10^10"], {}, "digits"),
        (["1e99999*" * 3000 + "x - 1"], {}, "digits"),
        (["(1e99999 + 1j)*" * 3000 + "x - 1"], {}, "digits"),
        ([" + ".join(f"x/(1e60000 + {k})" for k in range(50))], {}, "digits"),
        (["(1e99999*x + 1)^10000"], {}, "digits.*max_terms"),
        (cyclic(17), {}, "an estimated.*max_paths"),
        (cyclic(30), {}, "at least.*max_paths"),
        ([f"x{i} - 1" for i in range(501)], {}, "501 unknowns"),
        (["x"], {"seed": -1}, "seed"),
        (["x"], {"workers": 0}, "workers"),
        (["x"], {"start": "other"}, "start"),
        (["x"], {"sead": 1}, "sead"),
        (["x"], {"backend": "other"}, "other"),
        (["x*y - 1", "x - y"], {"bound": 1}, "bound"),
        (["x^2 - 1"], {"bound": 1}, "bound"),
        (["(x^2 - 1)^2", "y"], {"bound": 1}, "bound"),
        (["x*y - 1", "x - y"], {"bound": "two"}, "bound"),
        ([], {}, "no equations"),
    ],
)
def test_refusals_name_the_cause(equations, options, message):
    with pytest.raises(ae.InputError, match=message):
        ae.solve(equations, **options)
