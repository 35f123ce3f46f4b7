"""Correlation, linear, graphical and factor models."""

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim.models import Correlation, FactorModel, GaussianGraph, LinearCovariance, Toeplitz
from tests.shared import shared_path

CYCLE = [(0, 1), (1, 2), (2, 3), (0, 3)]


def insisting(data):
    return Correlation(ae.Covariance.of(data))


def rows(size, n=40, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, size)) + rng.standard_normal((n, 1))


@pytest.mark.parametrize(("size", "degree"), [(2, 3), (3, 15), (4, 109)])
def test_ml_degrees_of_correlation(size, degree):
    assert Correlation(rows(size)).ml_degree() == degree


def test_standardised_scores_give_their_correlations_with_proof():
    scores = pd.read_csv(shared_path("data/holzinger.csv"))[["x1", "x2", "x3"]]
    fit = Correlation((scores - scores.mean()) / scores.std()).fit()
    assert fit.params["r_x1_x3"] == pytest.approx(scores.x1.corr(scores.x3), abs=5e-3)
    assert fit.optimality is ae.Optimality.PROVED


def test_a_count_without_a_bound_is_no_proof():
    assert insisting(0.3 * rows(4)).fit().optimality is ae.Optimality.NUMERICAL


def test_symmetric_data_tie():
    fit = Correlation(ae.Covariance(0.2 * np.eye(3), 10)).fit()
    assert fit.tie_count == 3


def test_fit_many_keeps_order_across_shapes():
    datasets = [0.7 * rows(size, 8, seed) for seed, size in enumerate([3, 2, 3, 2, 3])]
    fits = Correlation.fit_many(datasets)
    for fit, data in zip(fits, datasets, strict=True):
        assert fit.params.tolist() == pytest.approx(Correlation(data).fit().params.tolist())
        assert len(fit.roots) == {2: 3, 3: 15}[data.shape[1]]


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 0), (1e-6, 0), (1, 1e9)])
def test_units_do_not_matter(factor, shift):
    data = np.round(rows(4) * 64) / 64
    for make, powers in (
        (Toeplitz, 2),
        (lambda x: GaussianGraph(x, CYCLE), -2),
        (FactorModel, np.repeat([1, 2], 4)),
    ):
        plain, moved = make(data).fit(), make(factor * data + shift).fit()
        assert (moved.params / factor**powers).tolist() == pytest.approx(plain.params.tolist(), rel=1e-8)
        assert (moved.bse / factor**powers).tolist() == pytest.approx(plain.bse.tolist(), rel=1e-8)
        assert moved.optimality is plain.optimality
        assert np.abs(moved.roots.points[:, 0] / moved.params.iloc[0] - 1).min() < 1e-8


def test_compound_symmetry_of_any_size_has_its_closed_form():
    data = rows(25, n=6)
    fit = LinearCovariance(data, {"own": np.eye(25), "common": np.ones((25, 25))}).fit()
    scatter = np.cov(data.T, bias=True)
    common = scatter[np.triu_indices(25, 1)].mean()
    assert fit.params.to_dict() == pytest.approx({"own": scatter.trace() / 25 - common, "common": common})
    assert fit.optimality is ae.Optimality.PROVED
    assert fit.roots.points[0].real == pytest.approx(fit.params.to_numpy())


@pytest.mark.filterwarnings("ignore::algestim.IncompleteWarning")
def test_a_basis_may_carry_the_units_of_its_variables():
    basis, units = np.array([np.eye(3), np.ones((3, 3)), np.diag([1, 2, 3])]), np.array([1e6, 1, 1e-3])
    plain = LinearCovariance(rows(3), basis).fit()
    moved = LinearCovariance(rows(3) * units, basis * np.outer(units, units)).fit()
    assert moved.params.tolist() == pytest.approx(plain.params.tolist())
    assert moved.bse.tolist() == pytest.approx(plain.bse.tolist())


def test_a_dependent_basis_is_not_identified():
    fit = LinearCovariance(rows(2), [np.eye(2), np.ones((2, 2)), 2 * np.eye(2)]).fit()
    assert fit.outcome is ae.Outcome.NOT_IDENTIFIED
    assert list(fit.direction.values()) == pytest.approx([1, 0, -0.5])


def test_singular_data_with_no_maximum():
    x, y = rows(2).T
    for model in (
        insisting(np.column_stack([x, -x])),
        insisting(np.column_stack([x, y, x + y])),
        Toeplitz(np.column_stack([x, y, x])),
        GaussianGraph(np.column_stack([x, y, x + y]), [(0, 1), (1, 2), (0, 2)]),
        FactorModel(np.column_stack([x, y, 2 * x, x * y])),
    ):
        fit = model.fit()
        assert (fit.outcome, fit.llf) == (ae.Outcome.NO_MAXIMUM, np.inf)


def test_singular_data_with_a_maximum():
    x, y = rows(2).T
    for model, optimality in (
        (insisting(np.column_stack([x, 2 * x])), "PROVED"),
        (insisting(np.column_stack([x, y, (x + y) / 5])), "UNKNOWN"),
        (Toeplitz(rows(4, n=4)), "NUMERICAL PROVED"),
        (GaussianGraph(rows(4, n=4), CYCLE), "PROVED"),
    ):
        fit = model.fit()
        assert fit.outcome is ae.Outcome.INTERIOR
        assert fit.optimality.name in optimality
        assert (fit.bse > 0).all()


def test_a_large_graph_matches_its_margins():
    data = rows(60, n=30)
    edges = [(k, (k + step) % 60) for k in range(60) for step in (1, 7)]
    fit = GaussianGraph(data, edges).fit()
    i, j = np.array(edges).T
    assert fit.model.sigma(fit.best.params)[i, j] == pytest.approx(np.cov(data.T, bias=True)[i, j])
    assert fit.optimality is ae.Optimality.PROVED
    assert "1 admissible" in fit.summary()


def test_edges_by_label():
    frame = pd.DataFrame(rows(3), columns=["a", "b", "c"])
    assert GaussianGraph(frame, [("c", "a"), (1, 2)]).names[3:] == ("k_a_c", "k_b_c")
    frame.columns = [1, 2, 3]
    assert GaussianGraph(frame, [(1, 2), (2, 3)]).names[3:] == ("k_1_2", "k_2_3")
    assert GaussianGraph(frame, [(0, 2), (1, 2)]).names[3:] == ("k_1_3", "k_2_3")


@pytest.mark.parametrize("make", [Correlation, Toeplitz])
def test_a_model_that_is_too_large_gives_its_paths(make):
    with pytest.raises(ae.InputError, match=r"too large.* [\d,^]+ paths"):
        make(rows(14)).solve()


@pytest.mark.parametrize(("center", "share"), [(True, 0.75), (False, 1)])
def test_the_bootstrap_spends_a_degree_of_freedom_only_on_an_unknown_mean(center, share):
    fit = Toeplitz(ae.Covariance.of(rows(1, n=4), center=center)).fit()
    assert fit.bootstrap(1500).estimates.mean() == pytest.approx(share * fit.params["g0"], rel=0.07)
