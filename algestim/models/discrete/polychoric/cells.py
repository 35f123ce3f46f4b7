"""The likelihood of a table cut from a bivariate normal, with its first two derivatives."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, logsumexp, ndtr, owens_t

from algestim.data.arrays import Floats

_FAR = 40.0  # stands for an infinite threshold: the normal tail beyond it underflows
_SMALL_CELL = 1e-6  # below this, differences of the distribution function lose too many digits
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_PANELS = 3.0 ** np.arange(-18, 4)


def log_cells(rho: float, row_cuts: Floats, column_cuts: Floats, wanted: NDArray[np.bool_]) -> Floats:
    """The log-probabilities of the wanted cells, by rows, accurate far into the tails."""
    a, b = _padded(row_cuts), _padded(column_cuts)
    cells = np.diff(np.diff(_distribution(a[:, None], b[None, :], rho), axis=0), axis=1)[wanted]
    small = cells < _SMALL_CELL
    logs = np.log(np.where(small, 1, cells))
    if small.any():
        i, j = (index[small, None] for index in np.nonzero(wanted))
        logs[small] = _log_small_cells(rho, a[i], a[i + 1], b[j], b[j + 1])
    return logs


def derivatives(counts: Floats, point: Floats) -> tuple[float, Floats, Floats]:
    """Σ count·log(probability), its gradient and its Hessian, at (ρ, row cuts, column cuts)."""
    height, width = counts.shape
    rho, row_cuts, column_cuts = point[0], point[1:height], point[height:]
    logs = log_cells(rho, row_cuts, column_cuts, counts > 0)
    i, j = np.nonzero(counts)
    a, b = _padded(row_cuts), _padded(column_cuts)
    spare = (1 - rho) * (1 + rho)
    spread = np.sqrt(spare)
    # Each cell depends on ρ, two row cuts and two column cuts; all terms are divided by its probability.
    first, second = np.zeros((len(i), 5)), np.zeros((len(i), 5, 5))
    sides = [(1, -1, a[i]), (2, 1, a[i + 1]), (3, -1, b[j]), (4, 1, b[j + 1])]
    for place, sign, cut in sides:
        low, high = (b[j], b[j + 1]) if place < 3 else (a[i], a[i + 1])
        first[:, place] = sign * np.exp(_log_edge(cut, rho, low, high) - logs)
        second[:, place, place] = -cut * first[:, place]
    for p, row_sign, x in sides[:2]:
        for q, column_sign, y in sides[2:]:
            form = (x - rho * y) ** 2 / spare + y**2
            corner = row_sign * column_sign * np.exp(-form / 2 - 2 * _LOG_ROOT_TWO_PI - logs) / spread
            first[:, 0] += corner
            second[:, 0, 0] += corner * (rho + x * y - rho * form) / spare
            for place, own, other in ((p, x, y), (q, y, x)):
                second[:, 0, place] -= corner * (own - rho * other) / spare
                second[:, place, 0] = second[:, 0, place]
                second[:, place, place] -= rho * corner
            second[:, p, q] = second[:, q, p] = corner
    places = np.stack([0 * i, 1 + i, 2 + i, height + 2 + j, height + 3 + j], axis=1)
    size, weights = height + width + 3, counts[i, j]
    gradient, hessian = np.zeros(size), np.zeros((size, size))
    np.add.at(gradient, places, weights[:, None] * first)
    second -= first[:, :, None] * first[:, None, :]
    np.add.at(hessian, (places[:, :, None], places[:, None, :]), weights[:, None, None] * second)
    free = np.delete(np.arange(size), [1, height + 1, height + 2, size - 1])
    return float(weights @ logs), gradient[free], hessian[np.ix_(free, free)]


def _padded(cuts: Floats) -> Floats:
    return np.concatenate([[-_FAR], cuts, [_FAR]])


def _distribution(h: Floats, k: Floats, rho: float) -> Floats:
    """Owen's (1956) formula for the bivariate normal distribution function."""
    h, k = np.where(h == 0, 1e-100, h), np.where(k == 0, 1e-100, k)
    spread = np.sqrt((1 - rho) * (1 + rho))
    wedges = owens_t(h, (k - rho * h) / (h * spread)) + owens_t(k, (h - rho * k) / (k * spread))
    return np.asarray((ndtr(h) + ndtr(k) - (h * k < 0)) / 2 - wedges)


def _log_edge(x: Floats, rho: float, low: Floats, high: Floats) -> Floats:
    """The log of the density integrated over y from `low` to `high`, at x."""
    spread = np.sqrt((1 - rho) * (1 + rho))
    low, high = (low - rho * x) / spread, (high - rho * x) / spread
    mirrored = low + high > 0
    upper, lower = log_ndtr(np.where(mirrored, -low, high)), log_ndtr(np.where(mirrored, -high, low))
    with np.errstate(divide="ignore"):
        return np.asarray(upper + np.log(-np.expm1(lower - upper)) - x**2 / 2 - _LOG_ROOT_TWO_PI)


def _log_small_cells(rho: float, left: Floats, right: Floats, low: Floats, high: Floats) -> Floats:
    """Quadrature in logarithms, on panels that shrink towards the peak of the log-concave integrand."""
    guesses = np.clip(np.hstack([left, right, rho * low, rho * high, 0 * low]), left, right)
    peak = np.take_along_axis(guesses, _log_edge(guesses, rho, low, high).argmax(axis=1)[:, None], axis=1)
    ends = np.clip(peak + np.concatenate([-_PANELS[::-1], _PANELS]), left, right)
    halves = np.diff(ends)[:, :, None] / 2
    nodes = (ends[:, :-1, None] + halves * (1 + _NODES)).reshape(len(ends), -1)
    weights = (halves * _WEIGHTS).reshape(len(ends), -1)
    return np.asarray(logsumexp(_log_edge(nodes, rho, low, high), b=weights, axis=1))
