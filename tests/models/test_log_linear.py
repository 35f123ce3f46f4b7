from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import log_softmax
from scipy.stats import multinomial

import algestim as ae
from algestim.certification.matrices import least_eigenvalue_bound
from algestim.models import LogLinear, Optimality, Outcome
from algestim.models.discrete.log_linear import faces
from algestim.models.discrete.log_linear.likelihood import Coefficients

PAIRS = [(0, 1), (0, 2), (1, 2)]
CORNERS = np.array([[[0, 5], [6, 9]], [[7, 4], [8, 0]]])
TABLE = np.random.default_rng(0).integers(3, 40, (2, 3, 4))


def proportional_fit(counts, margins):
    fitted = np.ones(counts.shape)
    for margin in margins * 100:
        others = tuple(set(range(counts.ndim)) - set(margin))
        fitted *= counts.sum(others, keepdims=True) / fitted.sum(others, keepdims=True)
    return fitted


@pytest.mark.parametrize(
    ("margins", "df"), [(PAIRS, 6), ([(0, 1), (2,)], 15), ([(1,)], 21), ([], 23), ([(2, 0, 1)], 0)]
)
def test_the_fit_is_that_of_proportional_fitting(margins, df):
    fit = LogLinear(TABLE, margins).fit()
    assert fit.fittedvalues == pytest.approx(proportional_fit(TABLE, [(), *margins]))
    assert (fit.df, fit.outcome, fit.optimality) == (df, Outcome.INTERIOR, Optimality.PROVED)


def test_a_design_with_scores_agrees_with_poisson_regression():
    sm = pytest.importorskip("statsmodels.api")
    counts, (i, j) = TABLE[0], np.indices((3, 4)).reshape(2, -1)
    design = np.column_stack([np.eye(3)[i], np.eye(4)[j, 1:], i * np.array([0.1, 0.2, 0.35, 0.7])[j]])
    fit, peer = (
        LogLinear(counts, design=design).fit(),
        sm.GLM(counts.ravel(), design, sm.families.Poisson()).fit(),
    )
    assert fit.fittedvalues.ravel() == pytest.approx(peer.fittedvalues)
    assert (fit.deviance, fit.chi2, fit.df) == pytest.approx(
        (peer.deviance, peer.pearson_chi2, peer.df_resid)
    )
    assert fit.optimality is Optimality.PROVED


def test_the_likelihood_keeps_its_digits_for_huge_counts():
    """In the limit the two rare cells are Poisson counts of 1, each with the mean 1."""
    assert LogLinear([[10**12, 1], [1, 0]], [0, 1]).fit().llf == pytest.approx(-2, abs=1e-9)
    fit = LogLinear(10 * TABLE, PAIRS).fit()
    assert fit.llf == pytest.approx(multinomial.logpmf(10 * TABLE.ravel(), fit.nobs, fit.values), abs=1e-9)


def test_standard_errors_under_independence():
    counts = TABLE[0]
    row, column = counts[0].sum() / counts.sum(), counts[:, 0].sum() / counts.sum()
    variance = row * column * (column * (1 - row) + row * (1 - column)) / counts.sum()
    assert LogLinear(counts, [0, 1]).fit().bse.p11 ** 2 == pytest.approx(variance)


def test_two_opposite_zeros_lead_to_a_face_though_every_margin_is_positive():
    fit = LogLinear(CORNERS, PAIRS).fit()
    assert (fit.outcome, fit.optimality, fit.df) == (Outcome.BOUNDARY, Optimality.PROVED, 0)
    assert fit.fittedvalues == pytest.approx(CORNERS)
    assert fit.model.loglik(fit.params) == pytest.approx(fit.llf)
    lone_zero = np.r_[0, np.ones(7)].reshape(2, 2, 2)
    assert LogLinear(lone_zero, PAIRS).loglik(lone_zero.ravel() / 7) == -np.inf


@pytest.mark.parametrize("seed", range(6))
def test_the_face_holds_the_cells_that_some_table_with_these_margins_fills(seed):
    shape = [(3, 3, 3), (2, 2, 2, 3)][seed % 2]
    counts = np.random.default_rng(seed).poisson(0.7, shape)
    margins = list(combinations(range(len(shape)), 2))
    units = np.eye(counts.size).reshape(*shape, -1)
    sums = np.vstack(
        [units.sum(tuple(set(range(len(shape))) - set(m))).reshape(-1, counts.size) for m in margins]
    )
    fillable = np.array(
        [
            count > 0 or linprog(-unit, A_eq=sums, b_eq=sums @ counts.ravel()).fun < -1e-7
            for unit, count in zip(np.eye(counts.size), counts.flat, strict=True)
        ]
    )
    fit = LogLinear(counts, margins).fit()
    assert ((fit.values > 0) == fillable).all()
    assert sums @ fit.fittedvalues.ravel() == pytest.approx(sums @ counts.ravel())
    assert (fit.df, fit.optimality) == (
        fillable.sum() - np.linalg.matrix_rank(sums[:, fillable]),
        Optimality.PROVED,
    )


def test_a_face_that_is_too_large_is_not_proved(monkeypatch):
    monkeypatch.setattr("scipy.optimize.linprog", lambda cost, *_, **__: linprog(0 * cost))
    assert LogLinear(CORNERS, PAIRS).fit().optimality is not Optimality.PROVED


def test_a_separation_within_rounding_is_refused():
    rows, weights = np.array([[1.0, -1.0]]), np.ones(1)
    assert faces.separates(rows, np.array([[1 + 1e-9], [1]]), weights)
    assert not faces.separates(rows, np.array([[1 + 2e-16], [1]]), weights)


def test_the_shortfall_bounds_the_distance_to_the_maximum():
    model = LogLinear(TABLE, PAIRS)
    fit, rng = model.fit(), np.random.default_rng(0)
    objective, point = model.chart(fit.values)
    for size in (1e-5, 1e-4, 1e-3):
        moved = point + size * rng.standard_normal(len(point))
        assert (
            0 < fit.llf - objective.derivatives(moved[None]).values[0] <= objective.shortfall(moved) < np.inf
        )
    one = Coefficients(np.ones((2, 1)), np.array([100.0, 100.0]), np.ones(2, bool))
    assert 1 <= one.shortfall(np.log([99.0])) / (200 * np.log(100 / 99) - 2) < 2 * 2.2
    assert least_eigenvalue_bound(np.array([[1, 1 - 1e-15], [1 - 1e-15, 1]]), 0) <= 0
    half = np.array([[1, 0.5], [0.5, 1]])
    assert 0 < least_eigenvalue_bound(half, 0) <= 0.5
    assert least_eigenvalue_bound(half, 0.25) <= 0  # which allows a singular matrix


def test_ml_degrees_and_roots():
    cycle = LogLinear(np.random.default_rng(0).integers(1, 30, (2,) * 4), [(0, 1), (1, 2), (2, 3), (0, 3)])
    model = LogLinear(CORNERS + 2, PAIRS)
    assert (model.ml_degree(), cycle.ml_degree(), LogLinear(TABLE, [(0, 1), (1, 2)]).ml_degree()) == (
        3,
        13,
        1,
    )
    roots = model.solve(workers=1)
    positive = roots.points[roots.is_real & (roots.points.real > 0).all(axis=1)].real
    assert (len(roots), len(positive)) == (3, 1)
    assert positive[0] == pytest.approx(model.fit().values)


def test_labelled_tables_give_one_fit():
    index = pd.MultiIndex.from_product(
        [["f", "m"], ["a", "b", "c"], [1, 2, 3, 10]], names=["sex", "kind", "age"]
    )
    series = pd.Series(TABLE.ravel(), index, name="Freq")
    rows = index.repeat(series).to_frame(index=False)
    margins, expected = [("sex", "age"), ("kind", "age")], LogLinear(TABLE, [(0, 2), (1, 2)]).fit()
    for counts in (
        series[::-1],
        series.reset_index(),
        rows,
        series.unstack(),
        pd.crosstab(rows.sex, [rows.kind, rows.age]),
    ):
        fit = LogLinear(counts, margins).fit()
        assert fit.values == pytest.approx(expected.values)
        assert fit.names[3] == "p_f_a_10"
    assert fit.fittedvalues["m", "b", "2"] == pytest.approx(expected.fittedvalues[1, 1, 1])
    design = pd.get_dummies(index.to_frame().astype(str)).astype(float)
    assert LogLinear(series, design=design[::-1]).fit().llf == pytest.approx(
        LogLinear(TABLE, [0, 1, 2]).fit().llf
    )
    test = fit.lr_test(smaller := LogLinear(rows, ["sex", "kind", "age"]).fit())
    assert (test.statistic, test.df) == pytest.approx((smaller.deviance - fit.deviance, smaller.df - fit.df))


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        (TABLE, {}, "either margins"),
        (TABLE, {"margins": [(0, 3)]}, "axes are 0 to 2"),
        (TABLE, {"margins": [("a",)]}, "holds 'a'"),
        (-TABLE, {"margins": PAIRS}, "whole numbers"),
        (TABLE, {"design": np.ones((5, 2))}, "each of the 24 cells"),
        (np.ones((60, 60)), {"margins": [(0, 1)]}, "limits"),
        (
            pd.DataFrame({"a": list("xyxy"), "b": list("uuvv"), "n": [4, 1, 2, 7]}),
            {"margins": ["a", "b"]},
            "weights='n'",
        ),
    ],
)
def test_bad_input_names_its_cause(counts, options, message):
    with pytest.raises(ae.InputError, match=message):
        LogLinear(counts, **options)


@pytest.mark.parametrize("counts", [CORNERS, np.array([[[0, 0], [6, 9]], [[7, 0], [8, 3]]])])
def test_profile_intervals_on_a_face_agree_with_a_constrained_search(counts):
    fit = LogLinear(counts, PAIRS).fit()
    design, limits = fit.model.design.values[:, 1:], fit.conf_int().to_numpy()
    assert (limits[fit.values == 0, 0] == 0).all() and (limits[:, 1] > fit.values).all()

    def profile(cell, value):
        held = {"type": "eq", "fun": lambda theta: log_softmax(design @ theta)[cell] - np.log(value)}
        found = minimize(
            lambda theta: -counts.ravel() @ log_softmax(design @ theta),
            np.zeros(design.shape[1]),
            method="SLSQP",
            constraints=held,
            options={"ftol": 1e-11, "maxiter": 500},
        )
        return multinomial.logpmf(counts.ravel(), counts.sum(), np.exp(log_softmax(design @ found.x)))

    falls = [fit.llf - profile(cell, end) for cell, ends in enumerate(limits) for end in ends if end > 0]
    assert falls == pytest.approx([1.920729] * len(falls), abs=1e-3)
    assert fit.conf_set(0) == [tuple(limits[0])]


def test_a_face_that_is_one_point_claims_no_profile():
    fit = LogLinear([0, 0, 4, 5], design=[[0], [1], [2.5], [2.5]]).fit()
    assert fit.conf_int().isna().all(axis=None)
