"""Profile likelihoods, from a few of their heights. They draw pictures and decide nothing."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from algestim.data.arrays import Floats

if TYPE_CHECKING:
    from algestim.inference.model import Model

_SEARCHED_VALUES = 48
_MOST_STARTS = 6
_HEIGHTS = 40


def numerical_profile(model: Model, index: int, values: Floats, starts: Sequence[Floats]) -> Floats:
    """`values` ascend. Each mode's ridge is followed to both sides by local search; the highest is kept."""
    count = model.mean_count if index < model.mean_count else len(model.names)
    loglik = model.loglik_of_mean if index < model.mean_count else model.loglik
    if count == 1:
        return np.array([loglik(value) for value in values[:, None]])
    grid = np.linspace(values[0], values[-1], _SEARCHED_VALUES)
    highest = np.full(len(values), -np.inf)
    for start in starts[:_MOST_STARTS]:
        ridge, axes = {start[index]: model.loglik(start)}, _axes(model, index, start, count)
        for side in (grid[grid > start[index]], grid[grid < start[index]][::-1]):
            ridge |= _follow(loglik, index, side, start[:count], axes)
        places, heights = np.array(sorted(ridge.items())).T
        highest = np.fmax(highest, interpolate(places, heights, values))
    return highest


def _follow(
    loglik: Callable[[Floats], float], index: int, values: Floats, start: Floats, axes: Floats
) -> dict[float, float]:
    from scipy.optimize import minimize

    ridge = {}
    point, slope = start, np.eye(len(start))[index]

    def loss(step: Floats, guess: Floats) -> float:
        return min(-loglik(guess + axes @ step), 1e100)

    for value in values:
        guesses = [point + way * (value - point[index]) for way in (slope, np.eye(len(start))[index])]
        guess = max(guesses, key=loglik)
        if loglik(guess) == -np.inf:
            break
        with np.errstate(all="ignore"):
            found = minimize(loss, np.zeros(axes.shape[1]), (guess,), "SLSQP", options={"ftol": 1e-4})
        moved = max(guess, guess + axes @ found.x, key=loglik)
        point, slope = moved, (moved - point) / (value - point[index])
        ridge[value] = loglik(point)
    return ridge


def _axes(model: Model, index: int, start: Floats, count: int) -> Floats:
    """Directions for the others of the first `count` parameters, each about a standard error long."""
    others = np.arange(count) != index
    axes = np.zeros((count, count - 1))
    try:
        with np.errstate(all="ignore"):
            covariance = model.information(start).covariance()[:count, :count]
            given = covariance - np.outer(covariance[index], covariance[index]) / covariance[index, index]
            axes[others] = np.linalg.cholesky(given[np.ix_(others, others)])
    except np.linalg.LinAlgError:
        axes[others] = np.nan
    if not np.isfinite(axes).all():
        axes[others] = np.diag(0.1 * np.abs(np.where(start == 0, np.abs(start).max(), start))[:count][others])
    return axes


def trace_profile(height: Callable[[float], float], values: Floats, peaks: Floats) -> Floats:
    """The curve at ascending `values`, through the `peaks` and right up to the edges of the region."""
    grid = np.union1d(values[:: len(values) // _HEIGHTS + 1], [values[-1], *peaks]).tolist()
    known = {value: height(value) for value in grid}

    def inside(value: float) -> bool:
        if value not in known:
            known[value] = height(value)
        return math.isfinite(known[value])

    for low, high in pairwise(grid):
        if inside(low) != inside(high):
            between = values[(values > low) & (values < high)].tolist()
            bisect.bisect(between, False, key=lambda value, low=low: inside(value) != inside(low))  # type: ignore[misc]
    places, heights = np.array(sorted(known.items())).T
    return interpolate(places, heights, values)


def interpolate(grid: Floats, heights: Floats, values: Floats) -> Floats:
    """A smooth curve through a profile's heights; minus infinity where they are."""
    from scipy.interpolate import PchipInterpolator

    known = np.isfinite(heights)
    if known.sum() < 2:
        return np.full(len(values), -np.inf)
    curve = PchipInterpolator(grid[known], heights[known], extrapolate=False)(values)
    return np.where(np.interp(values, grid, known * 1.0) == 1, curve, -np.inf)
