"""Constraints and inequalities that are redundant, tangent, reducible or singular."""

import itertools
import math
import pickle
from dataclasses import replace

import flint
import numpy as np
import pandas as pd
import pytest
import sympy

from algestim.inference.fit import Fit
from algestim.models import Likelihood, Multinomial, Optimality, Outcome
from algestim.roots.exact.zeros import zeros_by_paths
from algestim.runtime import deadline
from algestim.search.algebraic import critical
from algestim.search.algebraic.coercivity import falls_everywhere
from algestim_bridges.errors import InputError, SolverTimeout
from tests.models.curves import NAMES, mode_heights, random_case, with_redundancy

BINOMIAL = ["b^2 = 3*a*c", "c^2 = 3*b*d", "b*c = 9*a*d", "a + b + c + d = 1"]
COUNTS = "10*log(a) + 20*log(b) + 60*log(c) + 10*log(d)"
SQUARE = ["-2 <= x <= 2", "-2 <= y <= 2"]


def fit_exactly(loglik, parameters, where=(), subject_to=(), **options):
    model = Likelihood(loglik, parameters, None, where, subject_to)
    return Fit(model, model.root_search().search({"workers": 1, **options}), {})


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_modes_agree_with_a_grid_whatever_the_redundancy_or_seed(seed):
    case = random_case(seed)
    fits = [
        fit_exactly(form.loglik, NAMES, form.walls, form.equations, seed=own)
        for form, own in ((case, 0), (with_redundancy(case, seed), seed))
    ]
    plain, redundant = fits
    assert mode_heights(plain) == pytest.approx(case.heights, rel=0.01, abs=0.05)
    assert mode_heights(redundant) == pytest.approx(mode_heights(plain), rel=1e-12)
    assert (redundant.outcome, redundant.optimality) == (plain.outcome, Optimality.PROVED)
    assert redundant.to_dict()["counts"] == plain.to_dict()["counts"]
    assert redundant.bse.to_numpy() == pytest.approx(plain.bse.to_numpy(), nan_ok=True, abs=1e-9)


@pytest.mark.parametrize(
    ("loglik", "where", "subject_to", "heights"),
    [
        ("x + 2*y + z", ["x^2 + y^2 + z^2 <= 1", "x^2 + y^2 >= 1", "x >= 0"], [], [5**0.5]),
        ("x + 2*y + 3*z", [], ["x^2 + y^2 + z^2 = 1", "x^2 + y^2 + (z - 2)^2 = 1"], [3]),
        ("-(x - 2)^2 - (y - 3)^2 - (z - 1)^2", [], ["x*z = 0", "y*z = 0"], [-1, -13]),
        ("-(x - 1)^2 - (y - 1)^2 - z^2", ["-x^2 >= 0"], [], [-1]),
        ("-(x + 1)^2 - y^2 - z^2", ["0 <= y <= x^2", "x >= 0"], [], [-1]),
        ("-(x - 1)^2 - (y - 2)^2 - z^2", [], ["x^2 + y^2 = 0"], [-5]),
        ("x + y - z^2", [*SQUARE, "x + y <= 4", "x + y <= 7", "x + 2*y <= 6"], [], [4]),
        ("x^2 + y^2 - z^2", ["0 <= x <= 1", "0 <= y <= 2", "x^2 + y^2 <= 10"], ["z = 0"], [5]),
        *((name, [], ["x^2 + y^2 + z^2 = 2", "x^2 + y^2 = 1"], [1, 1]) for name in "xy"),
        ("x^3 - y^2 - z^2", SQUARE, [], [8]),
        ("(x^2 - 1)^2 - y^2 - z^2", ["-1 <= x <= 1"], [], [1]),
        ("x^5 - x^4 - y^2 - z^4", SQUARE, [], [16, 0]),
        ("x^2 - y - z^2", ["y >= 2*x^2 - x^3", "-1 <= x <= 3/2", "y <= 2"], [], [9 / 8, 0]),
    ],
)
def test_every_mode_is_listed_once(loglik, where, subject_to, heights):
    assert mode_heights(fit_exactly(loglik, "x y z", where, subject_to)) == pytest.approx(heights)


def test_a_maximum_on_a_singular_locus_has_no_standard_errors():
    fit = Likelihood("-(x - 0.1)^2 - (y - 0.2)^2 - (z + 2)^2", "x y z", subject_to="x^2 = y^2*z").fit()
    assert (fit.params.tolist(), fit.optimality) == ([0, 0, -2], Optimality.PROVED)
    assert fit.outcome is Outcome.BOUNDARY
    assert "singular" in fit.best.face
    assert fit.bse.isna().all()
    assert pickle.loads(pickle.dumps(fit)).modes == fit.modes == 2


def test_walls_that_only_touch_leave_the_maximum_inside():
    fit = fit_exactly("x", "x y", ["x <= 1", "x^2 + y^2 <= 1"], "x^2 + y^2 = 1")
    assert (fit.outcome, fit.bse.tolist()) == (Outcome.INTERIOR, pytest.approx([0, 1]))


def test_a_ridge_that_touches_the_walls_is_no_list_of_ties():
    fit = fit_exactly("x^2 + y^2", "x y", [*SQUARE, "x^2 + y^2 <= 4"])
    assert (fit.outcome, fit.llf) == (Outcome.NOT_IDENTIFIED, pytest.approx(4))


def test_both_conjugate_lines_of_critical_points_are_weighed():
    """They are x = ±√2, with heights ±4√2. Only the one in the region is found by local searches."""
    for side in (1, -1):
        fit = fit_exactly(f"({side})*(6*x - x^3) + y*(x^2 - 2)^2/100", "x y", SQUARE)
        assert (fit.outcome, fit.llf) == (Outcome.NOT_IDENTIFIED, pytest.approx(4 * 2**0.5))


@pytest.mark.parametrize(
    ("where", "outcome"), [([], Outcome.NOT_IDENTIFIED), (["x > 0"], Outcome.NO_MAXIMUM)]
)
def test_lines_of_critical_points_that_are_not_real_are_no_rivals(where, outcome):
    fit = Likelihood("-log(1 + x^2/49) - 4*x^2", "x y", where=["x^2 + 2*y^2 < 9", *where]).fit()
    assert (fit.outcome, fit.optimality) == (outcome, Optimality.NUMERICAL)


def test_the_binomial_model_by_its_ideal():
    model = Likelihood(COUNTS, "a b c d", subject_to=BINOMIAL)
    fit, p = model.fit(), 17 / 30
    assert fit.params.tolist() == pytest.approx(
        [math.comb(3, k) * p**k * (1 - p) ** (3 - k) for k in range(4)]
    )
    assert fit.bse["d"] == pytest.approx(3 * p**2 * math.sqrt(p * (1 - p) / 300))
    assert (model.ml_degree(), fit.modes, len(fit.roots), fit.optimality) == (1, 1, 1, Optimality.PROVED)


def test_the_nearest_matrix_of_rank_one():
    target, names = np.array([[4, -1, 3], [2, 8, -5], [-7, 1, 6]]), sympy.symbols("p0:9")
    pairs, matrix = list(map(list, itertools.combinations(range(3), 2))), sympy.Matrix(3, 3, names)
    minors = [matrix[rows, columns].det() for rows in pairs for columns in pairs]
    fit = fit_exactly(-sum((p - u) ** 2 for p, u in zip(names, target.flat, strict=True)), names, (), minors)
    squares = np.linalg.svd(target)[1] ** 2
    assert fit.critical_points["loglik"].tolist() == pytest.approx(squares - squares.sum())
    assert (fit.modes, fit.optimality) == (1, Optimality.PROVED)


def test_roots_under_reducible_constraints_leave_out_singular_points():
    cusp_and_line = ["(y^2 - x^3)*x", "(y^2 - x^3)*(y - 5)", "z*x", "z*(y - 5)"]
    model = Likelihood("-(x - 2)^2 - (y - 3)^2 - (z - 1)^2", "x y z", subject_to=cusp_and_line)
    assert len(model.solve(workers=1)) == model.fit().to_dict()["counts"]["complex"] == 4 + 1


def test_paths_on_surplus_equations_give_no_proof(monkeypatch):
    monkeypatch.setattr(critical, "exact_critical_points", lambda *_: None)
    monkeypatch.setattr(
        critical, "zeros_by_paths", lambda *job: replace(zeros_by_paths(*job), is_unproved=False)
    )
    fit = fit_exactly(COUNTS, "a b c d", (), BINOMIAL)
    assert (fit.params["d"], fit.optimality) == (pytest.approx((17 / 30) ** 3), Optimality.NUMERICAL)


def test_constraints_that_algebra_did_not_split_are_not_trusted(monkeypatch):
    monkeypatch.setattr("algestim.search.algebraic.faces.GEOMETRY_BUDGET", 0)
    umbrella = fit_exactly("-(x - 0.1)^2 - (y - 0.2)^2 - (z + 2)^2", "x y z", (), "x^2 = y^2*z")
    cone = fit_exactly("-x^2 - 2*y^2 - (z + 1)^2", "x y z", (), "x^2 + y^2 = z^3")
    assert umbrella.optimality is Optimality.UNKNOWN
    assert cone.params.tolist() == pytest.approx([0, 0, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("loglik", "llf"),
    [("7*b - 3*a - 3*c", 2), ("-exp(a) - exp(c) - 9*exp(-b)", -2 * math.exp(0.25) - 9 * math.exp(-0.5))],
)
def test_local_searches_stay_on_tangent_equations(loglik, llf):
    hidden = ["a + b + c - 1 + (b + 2)*(b^2 - 4*a*c)", "(b^2 - 4*a*c)^2"]
    fit = Likelihood(loglik, "a b c", subject_to=hidden).fit(workers=1)
    assert (fit.llf, fit.params["b"], fit.model.df_model) == pytest.approx((llf, 0.5, 1))


def test_constraints_with_no_real_point_are_refused():
    with pytest.raises(InputError, match="No parameters satisfy"):
        fit_exactly("x", "x y", (), ["x^2 + y^2 = -1", "x^3 + x*y^2 = -x"])


@pytest.mark.parametrize(
    ("loglik", "where", "falls"),
    [
        ("log(x + 3) - log(5 + x + y)", SQUARE, True),
        ("-log(x + 2)", SQUARE, False),
        ("log(x^3 + y^3 - x*y) + 1/(5 + x + y)", SQUARE, True),
        ("log(x + y) + 1/(x + y)", SQUARE, False),
        ("-x^2 - y^2", [], True),
        ("-(x - y)^2", [], False),
        ("-(x*y - 1)^2 - x^2", [], False),
        ("log(x) + log(y) - 2.001*log(1 + x + y)", [], True),
        ("log(x) + log(y) - 1.999999999999*log(1 + x + y)", [], False),
    ],
)
def test_falling_at_infinity_is_never_claimed_wrongly(loglik, where, falls):
    assert falls_everywhere(Likelihood(loglik, "x y", None, where).root_search().setting.problem) is falls


def test_multinomial_matches_labels():
    counts = pd.Series({"Aa": 60, "aa": 30, "AA": 10})
    cells = pd.Series({"AA": "t^2", "Aa": "2*t*(1 - t)", "aa": "(1 - t)^2"})
    assert Multinomial(counts, cells, "t").fit().params["t"] == pytest.approx(0.4)


def test_multinomial_sums_to_one_on_its_ideal():
    where = ["a + b + c = a*c*4 - b^2 + 1", "b^2 = 4*a*c"]
    fit = Multinomial([30, 50, 20], ["a", "b", "c"], "a b c", where).fit()
    assert (fit.params["a"], fit.optimality) == (pytest.approx(0.55**2), Optimality.PROVED)


def test_flints_global_precision_changes_nothing(monkeypatch):
    def results():
        models = [
            Likelihood("-log(3*v*w)/2 - (x - m)^2/(2*v*w)", "m v", {"x": [1001.1, 1002.7, 1007.3], "w": 7}),
            Likelihood("x + 2*y/3", "x y", where=["x^2 + y^2 <= 1001/7", "x <= 10.01"]),
            Likelihood("-(t^3 - 2)^2/7", "t", where="t^2 < 1.1"),
            Likelihood("-log(1 + (x - m)^2)", "m", {"x": np.arange(60) ** 1.5}),
        ]
        return [model.fit().to_dict() for model in models]

    expected = results()
    monkeypatch.setattr(flint.ctx, "prec", 5)
    assert results() == expected


@pytest.mark.parametrize("looks", [3, 30, 300])
def test_the_time_limit_is_looked_at_throughout(monkeypatch, looks):
    clock = itertools.count()
    monkeypatch.setattr(deadline.time, "monotonic", lambda: next(clock))
    with pytest.raises(SolverTimeout):
        fit_exactly(COUNTS, "a b c d", (), BINOMIAL, timeout=looks, progress=False)


def test_the_apex_of_a_cone_is_no_ridge():
    fit = Likelihood("-x^2 - y^2 - (z + 1)^2", "x y z", where="z >= 0", subject_to="x^2 + y^2 = z^2").fit()
    assert (fit.llf, fit.modes, fit.outcome) == (-1, 1, Outcome.BOUNDARY)


@pytest.mark.parametrize(
    ("loglik", "parameters", "subject_to", "expected"),
    [
        ("-log(s) - (x - m)^2/(2*s^2)", "m s", (), 1),
        ("-log(v)/2 - (x - m)^2/(2*v)", "m v s", "v = s^2", 1),
        ("-(x - a)^2 - (y - b)^2", "a b", "a^2 + 2*b^2 = 1", 4),
        ("-(x - a^2)^2 - (y - b)^2", "a b", "a^4 + b^2 = 1", 2),  # a circle, covered twice
    ],
)
def test_ml_degree_with_data_counts_distributions(loglik, parameters, subject_to, expected):
    data = {"x": [1.2, 3.4, 0.5, 7], "y": [2, 1, 5, 3]}
    assert Likelihood(loglik, parameters, data, subject_to=subject_to).ml_degree() == expected


@pytest.mark.parametrize(
    ("loglik", "where"),
    [
        ("-(2*y - x + 1)^2", ["(2*x + y - 1)*(2*x + 2*y) > 1", "2*x - y >= 1"]),
        ("-(x - y - 2)^2", ["2*y > 1", "2*x + y >= -3"]),
        ("-(2*x + 2*y + 1)^2", ["2*x != y"]),
    ],
)
def test_a_ridge_that_ends_on_an_open_edge_holds_maxima(loglik, where):
    fit = fit_exactly(loglik, "x y", where)
    assert (fit.outcome, fit.llf) == (Outcome.NOT_IDENTIFIED, pytest.approx(0))


@pytest.mark.parametrize("where", ["3*x + 7*y > 1", "3*x + 7*y < 1", "3*x + 7*y != 1"])
def test_a_ridge_that_is_an_open_edge_holds_none(where):
    fit = fit_exactly("x*(3*x + 7*y - 1)^2/9 - (3*x + 7*y - 1)^2", "x y", [where, *SQUARE])
    assert fit.outcome is Outcome.NO_MAXIMUM


def test_a_corner_that_a_third_wall_leaves_out_holds_the_supremum():
    fit = fit_exactly("x + y - 4*(y - x)^2", "x y", ["(y + 2 - 2*x)*(1 - x) != 0", *SQUARE])
    assert (fit.outcome, fit.optimality, fit.llf) == (Outcome.NO_MAXIMUM, Optimality.NUMERICAL, 4)


@pytest.mark.parametrize(("more", "names"), [("", "x y"), ("- z^2", "x y z")])
def test_a_pole_is_found_in_a_region_without_interior(more, names):
    fit = fit_exactly(f"-4*(x + y + 1)^2 + (2*x + 1)/(2*x + 3) {more}", names, "(2*x - y + 1)^2 <= 0")
    assert (fit.outcome, fit.optimality, fit.llf) == (Outcome.NO_MAXIMUM, Optimality.PROVED, math.inf)


def test_a_pole_that_is_an_isolated_point_is_found():
    fit = fit_exactly("(3 - 2*x - y)/((2*x - y + 3)^2 + (3 - x - y)^2) + x/9 - x^2 - (1 - y)^2", "x y")
    assert (fit.outcome, fit.optimality, fit.llf) == (Outcome.NO_MAXIMUM, Optimality.PROVED, math.inf)
