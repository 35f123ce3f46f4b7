"""Profiles at an edge of a formula's domain, where zero counts put the estimate, and at a kink."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import xlogy
from scipy.stats import chi2

from algestim.models import Likelihood

DROP = chi2.ppf(0.95, 1) / 2


def limits(profile, low, top, high):
    return [brentq(lambda x: profile(x) - profile(top) + DROP, top, end) for end in (low, high)]


def test_an_empty_cell_leaves_the_binomial_interval():
    model = Likelihood("i*log(p) + j*log(q) + k*log(1 - p - q)", "p q", {"i": [3], "j": [7], "k": [0]})
    expected = limits(lambda p: 3 * np.log(p) + 7 * np.log(1 - p), 0.01, 0.3, 0.99)
    assert model.fit().conf_int().loc["p"].tolist() == pytest.approx(expected, rel=1e-4)
    assert model.loglik([0.3, 0.7001]) == model.loglik([0, 1]) == -np.inf


@pytest.mark.parametrize("exposure", [1, 1e5])
@pytest.mark.parametrize("first", [0, -5, 2010])
def test_a_rate_that_starts_from_zero(first, exposure):
    steps, y = np.arange(12.0), np.array([0, 0, 0, 1, 0, 2, 3, 2, 5, 4, 7, 6])
    data = {"t": first + steps, "y": y, "n": np.full(12, exposure)}
    fit = Likelihood("y*log(n*(a + b*t)) - n*(a + b*t)", "a b", data).fit()

    def profile(b):
        rates = np.linspace(0, 1, 10_001)[:, None] + b * steps
        return (xlogy(y, rates) - rates).sum(axis=1).max()

    expected = limits(profile, 0.01, y.sum() / steps.sum(), 9)
    assert (fit.conf_int().loc["b"] * exposure).tolist() == pytest.approx(expected, rel=1e-4)
    assert fit.model.loglik(fit.params) == pytest.approx(fit.llf)


def test_a_profile_follows_a_curved_edge():
    data = {"i": [3], "j": [7], "k": [0]}
    fit = Likelihood("i*log(p) + j*log(q) + k*log(1 - p^2 - q^2)", "p q", data).fit()
    expected = limits(lambda p: 3 * np.log(p) + 3.5 * np.log(1 - p**2), 0.01, 0.3**0.5, 0.99)
    assert fit.conf_int().loc["p"].tolist() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("first", [-5, 2010])
@pytest.mark.parametrize("seed", [1, 2])
def test_a_kink_has_profiles_and_no_standard_errors(seed, first):
    steps = np.arange(61) // 5
    y = np.random.default_rng(seed).normal(steps / 2).round(2)
    fit = Likelihood("-sqrt((y - a - b*t)^2)", "a b", {"t": first + steps, "y": y}).fit()
    assert fit.bse.isna().all()
    expected = limits(lambda b: -np.abs(y - b * steps - np.median(y - b * steps)).sum(), 0, fit.params.b, 1)
    assert fit.conf_int().loc["b"].tolist() == pytest.approx(expected, rel=1e-3)
