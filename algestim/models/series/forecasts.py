"""Forecasts of an ARMA series from its whole past, with the parameters taken as known."""

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.series.angles import Filters
from algestim.models.series.innovations import innovations


def forecast(series: Floats, filters: Filters, steps: int) -> tuple[Floats, Floats]:
    """The means and variances of the next values, for a mean of 0 and an innovation variance of 1."""
    n, p, q = len(series), filters.ar.shape[1], filters.ma.shape[1]
    found = innovations(np.r_[series, np.zeros(steps)], filters)
    # The state is the latest p + 1 values, then the latest q + 1 prediction errors.
    state = np.r_[series[::-1][: p + 1], found.series[:n][::-1][: q + 1]]
    covariance, move = np.zeros((p + q + 2, p + q + 2)), np.eye(p + q + 2, k=-1)
    move[0, :p], move[p + 1] = filters.ar[0], 0
    shock = np.zeros_like(move)
    shock[np.ix_([0, p + 1], [0, p + 1])] = 1
    means, variances = np.empty((2, steps))
    for step in range(steps):
        move[0, p + 1 : -1] = found.weights[n + step]
        state, covariance = move @ state, move @ covariance @ move.T + found.variances[n + step] * shock
        means[step], variances[step] = state[0], covariance[0, 0]
    return means, variances
