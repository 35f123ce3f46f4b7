"""Data whose paths end at singular points still get an estimate, and claim no more than was shown."""

import numpy as np
import pytest

import algestim as ae
from algestim.models import SUR, Correlation, FactorModel, Fit, LinearCovariance
from algestim.search.candidates import Candidate, Search
from algestim.search.evidence import Rigour, Step

pytestmark = pytest.mark.filterwarnings("ignore::algestim.IncompleteWarning")

ROWS = np.random.default_rng(3).standard_normal((30, 6))


def exact(loadings):
    sigma = np.array(loadings) @ np.array(loadings).T
    np.fill_diagonal(sigma, 1)
    return ae.Covariance(sigma.round(10), 100)


def test_tiny_data_give_the_mode_that_small_data_give():
    data = ROWS[:, :3] + ROWS[:, 3:4] * [1, -1, 1]
    small, tiny = (Correlation(ae.Covariance.of(scale * data)).fit() for scale in (1e-3, 1e-6))
    assert np.sign(tiny.params).tolist() == np.sign(small.params).tolist() == [-1, 1, -1]
    assert tiny.llf - small.llf == pytest.approx(2 * 30 * np.log(1e3), abs=0.05)


@pytest.mark.parametrize("size", [2, 3])
def test_correlations_that_would_round_to_one_are_refused(size):
    with pytest.raises(ae.InputError, match="Standardise"):
        Correlation(ae.Covariance.of(1e-12 * ROWS[:, :size])).fit()


def test_a_best_point_that_is_no_mode_is_not_called_global():
    model = Correlation(ae.Covariance(0.1 * np.eye(2), 10))
    valley = Candidate(np.zeros(1), model.loglik([0]))
    assert (
        Fit(model, Search([valley], [Step(Rigour.FLOATING_POINT, "")]), {}).optimality
        is ae.Optimality.UNKNOWN
    )


def test_one_factor_with_a_zero_loading():
    fit = FactorModel(exact([[0.8], [0.7], [0.6], [0]])).fit()
    assert fit.params[:4].tolist() == pytest.approx([0.8, 0.7, 0.6, 0], abs=1e-9)
    assert fit.optimality is not ae.Optimality.UNKNOWN


def test_one_factor_on_a_markov_chain_agrees_with_nearby_data():
    chain = 0.5 ** np.abs(np.subtract.outer(range(5), range(5)))
    fit = FactorModel(ae.Covariance(chain, 20)).fit()
    nearby = FactorModel(ae.Covariance(chain + 1e-3 * np.cov(ROWS[:, :5].T), 20)).fit()
    assert (fit.optimality, nearby.optimality) == (ae.Optimality.PROVED, ae.Optimality.PROVED)
    assert fit.params.tolist() == pytest.approx(nearby.params.tolist(), abs=5e-3)


def test_one_factor_on_columns_that_are_nearly_equal():
    fit = FactorModel(ROWS[:, :1] + 1e-6 * ROWS[:, 1:5]).fit()
    milder = FactorModel(ROWS[:, :1] + 1e-3 * ROWS[:, 1:5]).fit()
    assert (1e6 * fit.params[4:]).tolist() == pytest.approx(milder.params[4:].tolist(), rel=0.02)


def test_two_factors_with_zero_loadings():
    loadings = np.array([[0.8, 0], [0.7, 0], [0.6, 0.3], [0, 0.7], [0, 0.8]])
    fit = FactorModel(exact(loadings), 2).fit()
    assert fit.params[:9].tolist() == pytest.approx(loadings[np.tril_indices(5, 0, 2)], abs=1e-9)
    assert fit.optimality is ae.Optimality.NUMERICAL


def test_a_rounded_copy_of_a_design_gives_least_squares():
    design, responses = ROWS[:, 2:4], ROWS[:, :2] @ [[1, 0.5], [0, 1]]
    fit = SUR(responses, [design, design.astype(np.float32)]).fit()
    assert fit.params[:4].tolist() == pytest.approx(np.linalg.lstsq(design, responses)[0].T.ravel(), abs=1e-6)


def test_a_basis_of_rounded_decimals_agrees_with_one_of_integers():
    def fit(times):
        basis = [np.eye(4), np.ones((4, 4)), np.outer(times, times)]
        return LinearCovariance(ROWS[:, :4] + ROWS[:, 4:5], basis).fit()

    whole, tenths = fit([0, 1, 2, 7]), fit([0, 0.1, 0.2, 0.7])
    assert tenths.params.tolist() == pytest.approx((whole.params * [1, 1, 100]).tolist())
