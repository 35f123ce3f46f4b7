"""Random short time series, with the likelihood from the whole covariance matrix."""

from functools import partial

import numpy as np

from algestim import models
from tests.models.catalogue import Problem


def dense_loglik(x, partials, ma, mean=True):
    """Profiled, for rows of two partial autocorrelations and of two MA terms."""
    (r1, r2), (m1, m2), n = partials.T, ma.T, len(x)
    pure = [1 / ((1 - r1**2) * (1 - r2**2))]
    pure.append(r1 * pure[0])
    for _ in range(n):
        pure.append(r1 * (1 - r2) * pure[-1] + r2 * pure[-2])
    pure, lags = np.array(pure), np.arange(n)
    terms = {0: 1 + m1**2 + m2**2, 1: m1 * (1 + m2), 2: m2}
    gamma = sum(terms[abs(k)] * pure[abs(lags + k)] for k in range(-2, 3))
    covariance = gamma.T[:, abs(lags - lags[:, None])]
    covariance[~(pure[0] < 1e7)] = np.eye(n)
    columns = np.column_stack([x - x.mean() * mean, np.ones(n)])
    (xx, x1), (_, ones) = (columns.T @ np.linalg.solve(covariance, columns[None])).transpose(1, 2, 0)
    squares = xx - mean * x1**2 / ones
    values = -(np.linalg.slogdet(covariance)[1] + n * (np.log(2 * np.pi * squares / n) + 1)) / 2
    return np.where(pure[0] < 1e7, values, np.nan)


def arma(rng, order):
    x = np.convolve(rng.standard_normal(rng.integers(14, 24)), [1, *rng.normal(0, 0.4, 2)], "valid")
    p, q = order

    def loglik(points):
        partials, steps = np.zeros((2, len(points), 2))
        partials[:, :p], steps[:, :q] = np.sin(points[:, :p]), np.sin(points[:, p:])
        return dense_loglik(x, partials, np.column_stack([steps[:, 0] * (1 + steps[:, 1]), steps[:, 1]]))

    return Problem(
        models.ARMA, x, loglik, lambda rng, count: rng.uniform(-1.5, 1.5, (count, p + q)), {"order": order}
    )


PROBLEMS = {f"arma-{p}{q}": partial(arma, order=(p, q)) for p, q in [(1, 1), (2, 1)]}
