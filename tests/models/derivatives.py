"""Checks of a model's derivatives against differences."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal


def check_derivatives(model, objective, point):
    """The value is the model's log-likelihood, and the gradient and the curvature are its derivatives."""
    values, gradients, curvatures = objective.derivatives(point[None])
    steps = 1e-6 * np.eye(len(point))
    ahead, behind = objective.derivatives(point + steps), objective.derivatives(point - steps)
    assert values[0] == pytest.approx(model.loglik(objective.params(point[None])[0]), abs=1e-6)
    slopes, bends = (ahead.values - behind.values) / 2e-6, (behind.gradients - ahead.gradients) / 2e-6
    assert gradients[0] == pytest.approx(slopes, abs=1e-6 * np.abs(slopes).max())
    assert curvatures[0] == pytest.approx(bends, abs=1e-6 * np.abs(bends).max())


def check_scores(model, params, rows):
    """For a model of the covariance of normal rows."""

    def logliks(params):
        return multivariate_normal(rows.mean(axis=0), model.sigma(params)).logpdf(rows)

    slopes = [(logliks(params + step) - logliks(params - step)) / 2e-6 for step in 1e-6 * np.eye(len(params))]
    assert model.scores(params) == pytest.approx(np.transpose(slopes), abs=1e-6)
