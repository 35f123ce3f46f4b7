"""Exploratory factor analysis."""

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim.models import FactorModel
from algestim.models.gaussian.factor import boxes
from algestim.models.gaussian.factor.bounder import OneFactor
from algestim.models.gaussian.factor.loadings import Triangle
from algestim.models.gaussian.factor.rotation import varimax
from algestim.search.information import chart_information
from algestim.search.local.ascent import climb
from benchmarks.check_one_factor import lost_points
from tests.models.derivatives import check_derivatives, check_scores
from tests.shared import shared_path


def rows(size, n=40, seed=0, factors=1):
    rng = np.random.default_rng(seed)
    own, common = rng.standard_normal((n, size)), rng.standard_normal((n, factors))
    return own + common @ (rng.standard_normal((factors, size)) if factors > 1 else np.ones((1, size)))


def test_a_heywood_case():
    fit = FactorModel(ae.Covariance([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]], 50)).fit()
    assert fit.outcome is ae.Outcome.BOUNDARY
    assert fit.params.tolist() == pytest.approx([1, 0.8, 0.7, 0, 0.36, 0.51])
    assert fit.bse.isna().tolist() == [name == "psi1" for name in fit.names]
    assert fit.boundary_points["mode"].tolist() == [True, False, False]


@pytest.mark.filterwarnings("ignore::algestim.IncompleteWarning")
def test_factor_models_that_are_not_identified():
    pair = np.eye(3)
    pair[0, 1] = pair[1, 0] = 0.5
    for model in (FactorModel(rows(2)), FactorModel(rows(4), 2), FactorModel(ae.Covariance(pair, 20))):
        fit = model.fit()
        assert fit.outcome is ae.Outcome.NOT_IDENTIFIED
        assert any(fit.direction.values())


@pytest.mark.filterwarnings("ignore::algestim.IncompleteWarning")
def test_a_ridge_that_reproduces_the_data_cannot_be_beaten():
    fit = FactorModel(ae.Covariance(np.eye(4), 100)).fit()
    assert (fit.outcome, fit.optimality) == (ae.Outcome.NOT_IDENTIFIED, ae.Optimality.NUMERICAL)


def test_factor_agrees_with_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    data = sm.datasets.statecrime.load_pandas().data[["violent", "hs_grad", "poverty", "white"]]
    theirs = sm.multivariate.Factor(data, 1, method="ml").fit()
    ours = FactorModel(data).fit().params[4:] / data.var(ddof=0).to_numpy()
    assert ours.tolist() == pytest.approx(theirs.uniqueness, abs=1e-4)


def test_two_factors_agree_with_statsmodels_and_claim_no_completeness():
    sm = pytest.importorskip("statsmodels.api")
    rng = np.random.default_rng(0)
    data = rng.standard_normal((500, 2)) @ [[1, 1, 0.7, 0, 0.2], [0, 0.2, 0.7, 1, 1]] + rng.normal(
        0, 0.7, (500, 5)
    )
    fit = FactorModel(data, 2).fit()
    theirs = sm.multivariate.Factor(data, 2, method="ml").fit().uniqueness
    assert (fit.params[9:] / data.var(axis=0)).tolist() == pytest.approx(theirs, abs=1e-4)
    assert fit.optimality is ae.Optimality.UNKNOWN


def test_far_more_factors_than_the_covariance_determines():
    assert FactorModel(rows(200, n=300), 190).fit().outcome is ae.Outcome.NOT_IDENTIFIED


@pytest.mark.parametrize("n", [6, 30])
def test_derivatives_with_more_and_with_fewer_rows_than_columns(n):
    model = FactorModel(rows(9, n, factors=2), 2)
    objective = model.objective()
    point = objective.starts(1, np.random.default_rng(0))[0]
    check_derivatives(model, objective, point)
    check_derivatives(model, *model.chart(objective.params(point[None])[0]))


@pytest.mark.parametrize("seed", range(4))
def test_the_sweeps_end_beside_modes_and_ignore_one_another(seed):
    objective = FactorModel(rows(8, 30, seed, 2), 3).objective()
    starts = objective.starts(20, np.random.default_rng(0))
    ends = objective.approach(starts)
    np.testing.assert_allclose(ends[11], objective.approach(starts[11:12])[0], rtol=1e-9)
    climbed = climb(objective, ends)
    assert np.median(climbed.values - objective.derivatives(ends).values) < 0.01
    assert np.median(np.abs(climbed.points - ends).max(axis=1)) < 0.02


def test_scores_are_the_gradients_of_the_rows():
    data = rows(6, factors=2)
    fit = FactorModel(data, 2).fit()
    check_scores(fit.model, fit.values + 0.1, data)


def test_both_forms_of_the_information_agree():
    for size in (8, 22):
        fit = FactorModel(rows(size, 300, factors=2), 2).fit()
        variances = chart_information(*fit.model.chart(fit.values)).variances()
        assert fit.bse.tolist() == pytest.approx(np.sqrt(variances), rel=1e-6)


def test_the_test_of_fit_and_the_rotation_are_those_of_factanal():
    fit = FactorModel(pd.read_csv(shared_path("data/holzinger.csv")), 3).fit()
    assert (fit.chi2, fit.df, fit.pvalue) == pytest.approx((22.377, 12, 0.0335), rel=1e-3)
    assert fit.varimax().loc["x1"].tolist() == pytest.approx([0.277, 0.623, 0.151], abs=1e-3)
    assert fit.uniquenesses["x5"] == pytest.approx(0.243, abs=1e-3)
    assert fit.to_dict()["varimax"]["x1"] == fit.varimax().loc["x1"].tolist()


def test_varimax_recovers_a_simple_structure_from_any_rotation():
    rng = np.random.default_rng(0)
    simple = np.kron(np.diag([0.9, 0.8, 0.7, 0.6]), [[1], [0.9], [0.5]])
    assert varimax(simple @ np.linalg.qr(rng.standard_normal((4, 4))).Q) == pytest.approx(simple, abs=1e-6)


@pytest.mark.parametrize("zeros", [np.s_[4:, 2], np.s_[0], np.s_[:, 2], np.s_[2:, 1]])
def test_the_flat_direction_leaves_the_covariance_alone(zeros):
    layout, rng = Triangle(8, 3), np.random.default_rng(0)
    loadings = np.tril(rng.uniform(0.3, 1, (8, 3)))
    assert layout.flat_direction(np.append(loadings[layout.cells], np.ones(8))) is None
    loadings[zeros] = 0
    params = np.append(loadings[layout.cells], np.ones(8))
    direction = layout.flat_direction(params)
    assert np.abs(np.tensordot(direction, layout.tangents(params), 1)).max() < 1e-9 * np.abs(direction).max()


def test_no_degrees_of_freedom_and_no_exact_fit_is_still_identified():
    """The map to Σ is singular at such a maximum, though nothing is flat."""
    fit = FactorModel(rows(6, 60, 40, 3), 3).fit()
    assert fit.outcome is ae.Outcome.INTERIOR
    assert fit.chi2 > 1e-3 and fit.model.flat_direction(fit.values) is not None


def test_more_columns_than_rows():
    data = rows(30, 20, factors=3)
    fit = FactorModel(data, 3).fit()
    assert fit.llf == pytest.approx(fit.model.loglik(fit.params))
    assert np.isnan(fit.chi2) and "no test of fit" in fit.model.describe_fit(fit)[0]
    data[:, 29] = data[:, 3] - 2 * data[:, 17]
    fit = FactorModel(data, 3).fit()
    assert fit.outcome is ae.Outcome.NO_MAXIMUM
    assert all(fit.direction[name] for name in ("psi4", "psi18", "psi30"))


def test_one_factor_on_many_variables_is_proved_and_solve_refuses():
    model = FactorModel(rows(14, 200))
    fit = model.fit()
    assert fit.optimality is ae.Optimality.PROVED and fit.llf <= fit.llf_bound < fit.llf + 2e-6
    with pytest.raises(ae.InputError, match=r"too large.* [\d,^]+ paths"):
        model.solve()


def test_roots_prove_what_the_boxes_leave_open(monkeypatch):
    model = FactorModel(rows(7, factors=2))
    expected = model.fit().llf
    monkeypatch.setattr(OneFactor, "split", lambda *_: None)
    fit = model.fit(workers=1)
    assert (fit.llf, fit.optimality) == (pytest.approx(expected), ae.Optimality.PROVED)
    assert "Every critical point" in fit.reason


@pytest.mark.parametrize("seed", range(6))
def test_no_box_loses_a_critical_point_that_the_roots_know(seed):
    assert lost_points(FactorModel(rows(5, 25, seed, 2 + seed % 2)), np.random.default_rng(seed)) == 0


def test_the_lines_enclose_every_point_of_a_box():
    rng = np.random.default_rng(0)
    ends = np.sort(rng.uniform([0, -0.95, -0.95, 0], [1, 0.95, 0.95, 0.1], (2, 500, 4)), axis=0)
    box, among = boxes.Range(*ends), np.array([[[1, 0.5], [0.5, 1]]])
    lines = boxes.Lines(box, among)
    for _ in range(20):
        points = box.low + rng.beta(0.2, 0.2, box.low.shape) * (box.high - box.low)
        s, x, total = np.split(points, [1, 3], axis=1)
        g = x / (1 - x**2)
        for exact, (low, high) in (g, lines.g_range), (g @ among[0] - total * x, lines.a_range):
            assert ((low <= exact) & (exact <= high)).all()
        assert (np.abs(1 - s**2 - lines.psi) <= lines.dpsi + 1e-15).all()


def test_the_ceiling_stays_above_a_mode_that_no_start_has_found():
    blocks = np.kron([[0.5, 0.05], [0.05, 0.52]], np.ones((4, 4)))
    model = FactorModel(ae.Covariance(np.where(np.eye(8), 1, blocks), 300))
    best, lower = model.fit().mode_list
    bounder = model.bounder()
    cells, highest = bounder.cover(lower.loglik), []
    for _ in range(19):
        cells, upper, centres, heights = bounder.bound(cells, lower.loglik, [])
        highest.append(upper.max())
        cells = bounder.split(cells[upper >= lower.loglik])
    assert best.loglik <= min(highest) < best.loglik + 1e-3
    found = np.nanargmax(heights)
    assert model.objective().derivatives(centres[[found]]).values[0] == pytest.approx(heights[found])


@pytest.mark.parametrize("factors", [1, 2])
def test_bootstrap_draws_share_the_signs_of_the_estimate(factors):
    loadings = np.array([[0.8, 0.02, 0.8, 0.7, 0.8, 0, 0, 0], [0, 0, 0, 0, 0, 0.8, 0.7, 0.8]])
    loadings = loadings if factors == 2 else np.array([[0.01, 0.8, 0.7, 0.8]])
    sigma = loadings.T @ loadings + 0.4 * np.eye(loadings.shape[1])
    fit = FactorModel(ae.Covariance(sigma + 0.01, 200), factors).fit()
    strong = np.abs(fit.values) > 0.6
    assert (fit.bootstrap(12).estimates * fit.values)[:, strong].min() > 0


def test_a_correlation_matrix_is_not_taken_for_rows():
    with pytest.raises(ae.InputError, match="Covariance"):
        FactorModel(pd.DataFrame(rows(6)).corr())


def test_a_large_heywood_case_keeps_its_other_standard_errors():
    loadings = np.random.default_rng(0).standard_normal((40, 8))
    sigma = loadings @ loadings.T + np.diag([-0.05] + [1] * 39)
    fit = FactorModel(ae.Covariance(sigma, 500), 8).fit(effort=0.1)
    assert fit.best.face == "psi1 = 0"
    assert fit.bse.index[fit.bse.isna()].tolist() == ["psi1"]


def test_a_loading_of_zero_makes_no_ties():
    matrix = np.full((4, 4), 0.5) + np.eye(4) / 2
    matrix[1, [0, 2, 3]] = matrix[[0, 2, 3], 1] = 0
    fit = FactorModel(ae.Covariance(matrix, 100)).fit()
    assert (fit.params["lambda2"], fit.tie_count, fit.modes) == (0, 0, 1)


@pytest.mark.parametrize(("second", "link"), [(0.9, -0.9), (0.5, 0.9)])
def test_the_angle_bound_keeps_a_critical_point_that_nearly_attains_it(second, link):
    """Residual correlations that are orthogonal to Ψ^(-1/2)·λ leave λ critical."""
    loadings = np.r_[0.95, second, np.full(58, 0.94)]
    spreads = np.sqrt(1 - loadings**2)
    u, residual = loadings / spreads, np.eye(60)
    residual[0, 1] = residual[1, 0] = link
    residual[2:, :2] = -link * u[1::-1] / u[2:].sum()
    residual[:2, 2:] = residual[2:, :2].T
    residual[2:, 2:] -= (1 - np.eye(58)) * (residual[2, :2] @ u[:2]) / u[3:].sum()
    matrix = np.outer(loadings, loadings) + residual * np.outer(spreads, spreads)
    assert residual @ u == pytest.approx(u) and np.linalg.eigvalsh(matrix)[0] > 0
    assert abs(second - 0.95 * matrix[0, 1]) > 0.8 * spreads[0] * np.sqrt(1 - matrix[0, 1] ** 2)
    point = np.append(loadings, u[1:] @ u[1:])[None]
    box = boxes.Range(point - 1e-9, point + 1e-9)
    boxes.substitute(box, matrix[None])
    assert ((box.low <= point) & (point <= box.high)).all()
