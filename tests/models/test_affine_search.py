"""Affine covariance models by a search of their real region."""

from itertools import product

import numpy as np
import pytest

import algestim as ae
from algestim.algebra.numbers.balls import ball_column, precise
from algestim.models import Correlation, LinearCovariance, Toeplitz
from algestim.models.gaussian.affine.close_fit import shortfall
from algestim.models.gaussian.affine.roots import AffineRoots
from algestim.search.cones import simplices
from algestim.search.cones.deviance import Deviance
from algestim.search.cones.simplices import least_loss

TIMES = np.arange(5.0)


def ill_fitting(kind, seed):
    rng = np.random.default_rng(seed)
    rows = (rng.standard_normal((30, 5)) + rng.standard_normal((30, 1)) * [1, -2, 1, 0, 1]) * [
        1,
        4,
        0.5,
        2,
        1,
    ]
    if kind is Correlation:
        return Correlation(ae.Covariance.of(0.5 * rows[:, :3] / rows[:, :3].std(axis=0)))
    if kind is Toeplitz:
        return Toeplitz(rows[:, :4] @ rng.standard_normal((4, 4)))
    return LinearCovariance(rows, [np.eye(5), np.ones((5, 5)), np.outer(TIMES, TIMES), np.diag(TIMES)])


each_kind = pytest.mark.parametrize("kind", [Correlation, Toeplitz, LinearCovariance])


@each_kind
def test_bad_fits_are_proved(kind):
    fit = ill_fitting(kind, 0).fit(workers=1)
    assert fit.optimality is ae.Optimality.PROVED
    assert "Branch and bound" in fit.reason
    assert 0 <= fit.llf_bound - fit.llf < 1.1e-6


@each_kind
def test_no_point_of_a_cell_exceeds_its_bound(kind):
    """Cells are followed down at random, and towards the mode, where the basin takes over."""
    model, rng = ill_fitting(kind, 1), np.random.default_rng(0)
    objective, bounder = model.objective(), model.bounder()
    peak = bounder.peak(model.search_real({"effort": 0.01}).candidates[0].params / objective.unit)
    cells, closest = bounder.cover(0), np.inf
    for _ in range(60):
        with np.errstate(all="ignore"):
            found, with_basin = (bounder.bound(cells, peak.lowest, peaks) for peaks in ([], [peak]))
            vertices = cells[:, :-1].reshape(-1, 4, 4)
            theta = (rng.dirichlet([0.3] * 4, (len(cells), 8)) @ vertices).reshape(-1, 4)
            points = objective._rescaled(bounder.points(theta / bounder._lengths))
            values = np.fmax.reduce(objective.derivatives(points).values.reshape(-1, 8), axis=1)
        gaps = found.upper - values
        assert not (gaps < 0).any()
        assert not (values[with_basin.upper == -np.inf] > peak.highest).any()
        closest = min(closest, np.nanmin(gaps, initial=np.inf))
        order = np.argsort(-values)
        cells = bounder.split(found.cells[np.union1d(order[:30], rng.choice(order, 15))])
    assert closest < 1e-2


@each_kind
def test_the_eigenvalues_of_a_cell_are_enclosed(kind):
    bounder, rng = ill_fitting(kind, 1).bounder(), np.random.default_rng(0)
    vertices = rng.standard_normal((200, 1, 4)) + 0.3 * rng.standard_normal((200, 4, 4))
    low, high, *_ = bounder.eigenvalues(vertices, vertices.mean(axis=1), -1e3)
    sigmas = np.tensordot(rng.dirichlet([0.2] * 4, (200, 8)) @ vertices, bounder._matrices, 1)
    exact = np.sort(np.linalg.eigvals(np.linalg.solve(bounder._scatter, sigmas)).real)
    assert ((low[:, None] <= exact) & (exact <= high[:, None])).all()


@pytest.mark.parametrize("error", [1e-4, -1e-4])
def test_the_eigenvalues_allow_for_an_error_in_the_whitening(error):
    bounder, theta = ill_fitting(Correlation, 1).bounder(), np.array([1, 0.1, 0.2, 0.3])
    bounder._factor = np.linalg.cholesky(bounder._scatter) * (1 + error)
    low, high, *_ = bounder.eigenvalues(np.tile(theta, (1, 4, 1)), theta[None], -1e3)
    sigma = np.tensordot(theta, bounder._matrices, 1)
    exact = np.sort(np.linalg.eigvals(np.linalg.solve(bounder._scatter, sigma)).real)
    assert ((0.99 * exact < low) & (low <= exact) & (exact <= high) & (high < 1.01 * exact)).all()


def test_a_probe_that_cannot_be_trusted_gives_no_tangent(monkeypatch):
    model, evaluate = ill_fitting(Toeplitz, 1), Deviance.evaluate
    bounder, centre = model.bounder(), np.array([1, 0.125, 0, 0])
    cell = np.append(centre + 2.0**-6 * np.eye(4), 0)[None]

    def bound_with(error):
        def blurred(deviance, points):
            parts = evaluate(deviance, points)
            parts[1::2, 1] += error
            return parts

        monkeypatch.setattr(Deviance, "evaluate", blurred)
        with np.errstate(all="ignore"):
            found = bounder.bound(cell, -1e3, [])
        return found.upper[0]

    # With the eigenvalues out of the way, the tangent alone bounds the cell.
    monkeypatch.setattr(simplices, "least_loss", lambda low, *_: np.full(len(low), -1e9))
    assert bound_with(0) < 0 < 1e9 < bound_with(np.inf)


@pytest.mark.parametrize("is_scaled", [False, True])
def test_the_least_loss_holds_at_every_scale(is_scaled):
    rng = np.random.default_rng(0)
    low, x, high = np.sort(np.exp(rng.normal(0, 2, (500, 3)) + rng.normal(0, 0.1, (3, 500, 3))), axis=0)
    x = x * (1 / x).mean(axis=1, keepdims=True) ** is_scaled
    shares = least_loss(low, high, is_scaled) / (np.log(x) + 1 / x - 1).sum(axis=1)
    assert 0.99 < shares.max() <= 1


def test_the_cells_cover_every_correlation():
    vertices = ill_fitting(Correlation, 1).bounder().cover(0)[:, :-1].reshape(-1, 4, 4)
    corners = np.array([(1, *signs) for signs in product((-1, 1), repeat=3)])
    assert (corners @ np.linalg.inv(vertices) >= 0).all(axis=2).any(axis=0).all()


def test_a_basin_changes_the_covariance_by_less_than_its_radius():
    model = ill_fitting(Correlation, 1)
    mode = model.fit().values
    rim = np.linalg.inv(model.bounder().peak(mode).basin) @ np.vstack([np.ones(3), np.eye(3)])
    for theta in rim.T:
        change = np.linalg.eigvals(np.linalg.solve(model.sigma(mode), model.sigma(theta[1:])))
        assert 0.01 < np.abs(change - 1).max() < 0.45


def test_roots_serve_where_no_bound_does():
    rows = np.random.default_rng(0).standard_normal((30, 5)) * [1, 4, 0.5, 2, 1]
    assert Toeplitz(rows).root_search().is_affordable({})
    assert Correlation(ae.Covariance.of(rows)).root_search().is_affordable({})
    assert not ill_fitting(LinearCovariance, 0).root_search().is_cheap({}, 1)


@pytest.mark.parametrize("kind", [Correlation, Toeplitz])
def test_twenty_variables(kind):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((3000, 21))
    rows = (rows[:, 1:] + 0.5 * rows[:, :-1]) / 1.25**0.5
    fit = kind(rows).fit(workers=1)
    assert fit.optimality is ae.Optimality.PROVED
    assert fit.model.sigma(fit.values)[3, 2:6] == pytest.approx([0.4, 1, 0.4, 0], abs=0.06)
    rough = kind(ae.Covariance.of(rows[:40] * np.linspace(0.7, 1.5, 20))).fit(workers=1, effort=0.1)
    assert (rough.outcome, rough.optimality) == (ae.Outcome.INTERIOR, ae.Optimality.UNKNOWN)
    assert (rough.bse > 0).all()


def test_a_close_fit_needs_no_roots_until_they_are_asked_for(monkeypatch):
    model = Toeplitz(np.random.default_rng(0).standard_normal((200, 4)))
    with monkeypatch.context() as patch:
        patch.setattr(AffineRoots, "family", None)
        fit = model.fit()
        assert (fit.optimality, fit.modes) == (ae.Optimality.PROVED, 1)
    assert len(fit.roots) == 5
    assert fit.critical_points.iloc[0, :4].tolist() == pytest.approx(fit.values)


@pytest.mark.parametrize("step", [0, 1e-5, 1e-2, 3])
def test_the_shortfall_covers_the_distance_to_the_mode(step):
    model = Toeplitz(np.random.default_rng(0).standard_normal((200, 4)))
    fit, unit = model.fit(), model.unit
    params = fit.values + step * np.array([1, 0.2, 0, 0])
    with precise():
        scatter = model.span.member(ball_column(model.statistics))[..., 0]
    bound = shortfall(model.span, scatter, model.nobs, params / unit)
    assert fit.llf - model.loglik(params) <= bound
    assert (bound < 1e-15, bound == np.inf) == (step == 0, step == 3)


def test_columns_in_their_own_units_are_refused():
    rows = 10 * np.random.default_rng(0).standard_normal((30, 3))
    for attempt in (lambda: Correlation(rows), lambda: Correlation.fit_many([rows / 10, rows])):
        with pytest.raises(ae.InputError, match="Standardise with"):
            attempt()
    assert Correlation(ae.Covariance.of(rows)).fit().has_estimate
