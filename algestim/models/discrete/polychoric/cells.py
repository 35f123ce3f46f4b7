"""The likelihood of a table cut from a bivariate normal, with its first two derivatives."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtr, owens_t

from algestim.data.arrays import Floats

_FAR = 40.0  # stands for an infinite threshold: the normal tail beyond it underflows
_SMALL_CELL = 1e-6  # below this, differences of the distribution function lose too many digits
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_PANELS = 3.0 ** np.arange(-18, 4)


def log_cells(points: Floats, wanted: NDArray[np.bool_]) -> Floats:
    """The log-probabilities of the wanted cells, accurate far into the tails.

    Each row of `points` holds ρ, the row cuts and the column cuts, and gives a row of the result.
    """
    rho, a, b = _parts(points, len(wanted))
    corners = _distribution(a[:, :, None], b[:, None], rho[:, None])
    cells = np.diff(np.diff(corners, axis=1), axis=2)[:, wanted]
    small = cells < _SMALL_CELL
    logs = np.log(np.where(small, 1, cells))
    if small.any():
        point, cell = np.nonzero(small)
        k, (i, j) = point[:, None], (index[cell, None] for index in np.nonzero(wanted))
        logs[small] = _log_small_cells(rho[point], a[k, i], a[k, i + 1], b[k, j], b[k, j + 1])
    return logs


def derivatives(counts: Floats, points: Floats) -> tuple[Floats, Floats, Floats]:
    """Σ count·log(probability), its gradient and its Hessian, at each point."""
    height, width = counts.shape
    logs = log_cells(points, counts > 0)
    i, j = np.nonzero(counts)
    rho, a, b = _parts(points, height)
    spare = (1 - rho) * (1 + rho)
    spread = np.sqrt(spare)
    # Each cell depends on ρ, two row cuts and two column cuts; all terms are divided by its probability.
    first, second = np.zeros((5, *logs.shape)), np.zeros((5, 5, *logs.shape))
    sides = [(1, -1, a[:, i]), (2, 1, a[:, i + 1]), (3, -1, b[:, j]), (4, 1, b[:, j + 1])]
    for place, sign, cut in sides:
        (*_, low), (*_, high) = sides[2:] if place < 3 else sides[:2]
        first[place] = sign * np.exp(_log_edge(cut, rho, low, high) - logs)
        second[place, place] = -cut * first[place]
    for p, row_sign, x in sides[:2]:
        for q, column_sign, y in sides[2:]:
            form = (x - rho * y) ** 2 / spare + y**2
            corner = row_sign * column_sign * np.exp(-form / 2 - 2 * _LOG_ROOT_TWO_PI - logs) / spread
            first[0] += corner
            second[0, 0] += corner * (rho + x * y - rho * form) / spare
            for place, own, other in ((p, x, y), (q, y, x)):
                second[0, place] -= corner * (own - rho * other) / spare
                second[place, 0] = second[0, place]
                second[place, place] -= rho * corner
            second[p, q] = second[q, p] = corner
    second -= first[:, None] * first
    count, size, weights = len(points), height + width + 3, counts[i, j]
    places = np.stack([0 * i, 1 + i, 2 + i, height + 2 + j, height + 3 + j])[:, None]
    rows = places + size * np.arange(count)[:, None]
    gradients = np.bincount(rows.ravel(), (weights * first).ravel(), count * size).astype(float)
    pairs = size * rows[:, None] + places
    hessians = np.bincount(pairs.ravel(), (weights * second).ravel(), count * size**2).astype(float)
    free = np.delete(np.arange(size), [1, height + 1, height + 2, size - 1])
    return (
        logs @ weights,
        gradients.reshape(count, size)[:, free],
        hessians.reshape(count, size, size)[:, free[:, None], free],
    )


def _parts(points: Floats, height: int) -> tuple[Floats, Floats, Floats]:
    """A column of ρ, and the row cuts and the column cuts with their two infinite ends."""
    far = np.full((len(points), 1), _FAR)
    return (
        points[:, :1],
        np.hstack([-far, points[:, 1:height], far]),
        np.hstack([-far, points[:, height:], far]),
    )


def _distribution(h: Floats, k: Floats, rho: Floats) -> Floats:
    """Owen's (1956) formula for the bivariate normal distribution function."""
    h, k = np.where(h == 0, 1e-100, h), np.where(k == 0, 1e-100, k)
    spread = np.sqrt((1 - rho) * (1 + rho))
    wedges = owens_t(h, (k - rho * h) / (h * spread)) + owens_t(k, (h - rho * k) / (k * spread))
    return np.asarray((ndtr(h) + ndtr(k) - (h * k < 0)) / 2 - wedges)


def _log_edge(x: Floats, rho: Floats, low: Floats, high: Floats) -> Floats:
    """The log of the density integrated over y from `low` to `high`, at x."""
    spread = np.sqrt((1 - rho) * (1 + rho))
    low, high = (low - rho * x) / spread, (high - rho * x) / spread
    mirrored = low + high > 0
    upper, lower = log_ndtr(np.where(mirrored, -low, high)), log_ndtr(np.where(mirrored, -high, low))
    with np.errstate(divide="ignore"):
        return np.asarray(upper + np.log(-np.expm1(lower - upper)) - x**2 / 2 - _LOG_ROOT_TWO_PI)


def _log_small_cells(rho: Floats, left: Floats, right: Floats, low: Floats, high: Floats) -> Floats:
    """Quadrature in logarithms, on panels that shrink towards the peak of the log-concave integrand."""
    guesses = np.clip(np.hstack([left, right, rho * low, rho * high, 0 * low]), left, right)
    heights = _log_edge(guesses, rho, low, high)
    peak, top = np.take_along_axis(guesses, heights.argmax(axis=1)[:, None], axis=1), heights.max(axis=1)
    # The integrand changes by no more than a factor of e over a width of (1 − ρ²)/80.
    offsets = np.concatenate([-_PANELS[::-1], _PANELS])
    ends = np.clip(peak + offsets * (np.abs(offsets) > (1 - rho) * (1 + rho) / (2 * _FAR)), left, right)
    cell, panel = np.nonzero(np.diff(ends))
    halves = (ends[cell, panel + 1] - ends[cell, panel]) / 2
    logs = _log_edge(
        ends[cell, panel, None] + halves[:, None] * (1 + _NODES), rho[cell], low[cell], high[cell]
    )
    np.maximum.at(top, cell, logs.max(axis=1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(
            top + np.log(np.bincount(cell, np.exp(logs - top[cell, None]) @ _WEIGHTS * halves, len(top)))
        )
