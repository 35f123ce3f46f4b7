"""Random problems for robust and nonlinear regression, and for a likelihood that is not algebraic."""

import numpy as np
from scipy import stats

from algestim import models
from tests.models.catalogue import Problem, scattered


def student_regression(rng):
    """Two lines that cross."""
    x = rng.uniform(-3, 3, 12)
    y, df = np.where(np.arange(12) % 2, x, 2 - x) + rng.normal(0, 0.3, 12), rng.choice([0.6, 1, 4])

    def loglik(free):
        return stats.t.logpdf(y, df, free[:, :1] + free[:, 1:2] * x, np.exp(free[:, 2:])).sum(axis=1)

    settings = {"data": {"x": x, "y": y}, "df": df}
    return Problem(models.StudentRegression, "y ~ x", loglik, scattered(2, 3), settings)


def nonlinear_regression(rng):
    """A bump, fitted to two."""
    x = np.linspace(-4, 4, 15)
    y = sum(rng.uniform(1, 2) / (1 + (x - centre) ** 2) for centre in (-2, 2.5)) + rng.normal(0, 0.2, 15)

    def loglik(free):
        squares = ((y - free[:, :1] / (1 + (x - free[:, 1:]) ** 2)) ** 2).mean(axis=1)
        return -15 / 2 * (np.log(2 * np.pi * squares) + 1)

    settings = {"parameters": "a m", "data": {"x": x, "y": y}}
    return Problem(models.NonlinearRegression, "y ~ a/(1 + (x - m)^2)", loglik, scattered(3, 2), settings)


def normal_mixture(rng):
    x = np.r_[rng.normal(-2, 1, 7), rng.normal(2, 1, 5), 6]

    def loglik(free):
        return np.log(np.exp(-((x - free[:, :1]) ** 2) / 2) + 2 * np.exp(-((x - free[:, 1:]) ** 2) / 2)).sum(
            1
        )

    text = "log(exp(-(x - a)^2/2) + 2*exp(-(x - b)^2/2))"
    return Problem(models.Likelihood, text, loglik, scattered(3, 2), {"parameters": "a b", "data": {"x": x}})


PROBLEMS = {make.__name__: make for make in (student_regression, nonlinear_regression, normal_mixture)}
