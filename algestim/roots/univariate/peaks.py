"""Every real critical point of a sum of peaks, -Σ w·log(1 + ((x - μ)/s)²), by interval bisection.

The sum is never expanded, so a thousand peaks cost little more than evaluating them. Bounds on rounding
errors make each verdict on an interval a proof. Many data sets are bisected in the same arrays.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.deadline import checked

Indices = NDArray[np.intp]

_EPS = float(np.finfo(float).eps)
_BLOCK = 1 << 14  # terms at a time, to stay in the cache
_CUT = 0.4876543210987  # off centre, since symmetric data have a root in the middle
_SAMPLED = 12  # peaks
_ROOT3 = 3**0.5


class Located(NamedTuple):
    """Critical points, sorted by data set and place."""

    owner: Indices
    place: Floats
    radius: Floats  # infinite where floating point could not separate the roots
    is_maximum: NDArray[np.bool_]


@dataclass(frozen=True)
class Peaks:
    """Arrays of shape (data sets, peaks)."""

    centers: Floats
    widths: Floats
    weights: Floats

    @property
    def _rounding(self) -> float:
        """Bounds the error of a sum, relative to the sum of its terms' sizes."""
        return float(self.centers.shape[1] + 32) * _EPS

    def _blocks(self, function: Callable[..., Any], owner: Indices, *places: Floats) -> Any:
        """Call `function(widths, weights, standardised distances...)` on a few rows at a time."""
        step = max(_BLOCK // self.centers.shape[1], 1)
        results = []
        for first in checked(range(0, max(len(owner), 1), step)):
            part = slice(first, first + step)
            rows = owner[part] if len(self.centers) > 1 else slice(None)
            centers, widths = self.centers[rows], self.widths[rows]
            distances = [(centers - place[part, None]) / widths for place in places]
            results.append(function(widths, self.weights[rows], *distances))
        return np.concatenate(results, axis=-1)

    def height(self, owner: Indices, place: Floats) -> Floats:
        return np.asarray(self._blocks(lambda _, weights, u: -_sum(weights, np.log1p(u * u)), owner, place))

    def height_error(self, owner: Indices, height: Floats, radius: Floats) -> Floats:
        """How far the height at a critical point can be from `height`, computed within `radius` of it."""
        bend = (self.weights / self.widths**2).sum(axis=1)[owner]
        return np.asarray(self._rounding * np.abs(height) + 2 * bend * radius**2)

    def estimate_modes(self, row: int) -> float:
        """About how many peaks make a mode of their own, judged from a few."""
        step = max(self.centers.shape[1] // _SAMPLED, 1)
        centers, widths = self.centers[row, step // 2 :: step], self.widths[row, step // 2 :: step]
        owner = np.full(len(centers), row)
        left, right = (self._blocks(_newton_terms, owner, centers + side * widths)[0] for side in (-1, 1))
        return float(step * np.sum((left > 0) & (right < 0)))

    def locate(self, *, best_only: bool) -> Located:
        """With `best_only`, stretches that are provably lower than another point are skipped."""
        low, high = self.centers.min(axis=1), self.centers.max(axis=1)
        pad = 0.0123 * (high - low + self.widths.min(axis=1)) + 8 * _EPS * np.maximum(abs(low), abs(high))
        owner, low, high = np.arange(len(low)), low - pad, high + pad
        record = np.full(len(owner), -np.inf)
        isolated, stuck = [], []
        while len(owner):
            if best_only:
                reached, ceiling = self._blocks(_heights, owner, low, high)
                np.maximum.at(record, owner, reached)
                keep = ceiling >= record[owner] * (1 + 1e-9 + 4 * self._rounding) - 1e-6
                owner, low, high = owner[keep], low[keep], high[keep]
            empty, single, blurred, bend = self._judge(owner, low, high)
            cut = low + _CUT * (high - low)
            blurred = (blurred | (cut <= low) | (cut >= high)) & ~empty & ~single
            isolated.append((owner[single], low[single], high[single], bend[single]))
            stuck.append((owner[blurred], low[blurred], high[blurred]))
            split = ~(empty | single | blurred)
            owner = np.concatenate([owner[split], owner[split]])
            low, high = np.concatenate([low[split], cut[split]]), np.concatenate([cut[split], high[split]])
        found = self._polish(*map(np.concatenate, zip(*isolated, strict=True)))
        clusters = self._clusters(*map(np.concatenate, zip(*stuck, strict=True)))
        columns = [np.concatenate(pair) for pair in zip(found, clusters, strict=True)]
        order = np.lexsort((columns[1], columns[0]))
        return Located(*(column[order] for column in columns))

    def _judge(self, owner: Indices, low: Floats, high: Floats) -> tuple[Any, ...]:
        """Which intervals hold no root, one root, or a score lost in rounding; and their least curvature."""
        left, right, least, most, size, flattest, steepest, bend_size = self._blocks(
            _ranges, owner, low, high
        )
        error = self._rounding * size
        flattest, steepest = flattest - self._rounding * bend_size, steepest + self._rounding * bend_size
        monotone = (flattest > 0) | (steepest < 0)
        signed = (abs(left) > error) & (abs(right) > error)
        crossing = (left > 0) != (right > 0)
        reach = np.maximum(abs(flattest), abs(steepest)) * (high - low) * (1 + 8 * _EPS)
        too_far = abs(left) + abs(right) - 2 * error > reach
        empty = (least > error) | (most < -error) | (signed & ~crossing & (monotone | too_far))
        blurred = (abs(left) <= 4 * error) & (abs(right) <= 4 * error)
        return empty, signed & crossing & monotone, blurred, np.where(flattest > 0, flattest, steepest)

    def _polish(self, owner: Indices, low: Floats, high: Floats, bend: Floats) -> Located:
        """Newton's method, kept inside each bracket."""
        place, radius = (low + high) / 2, high - low
        moving = np.arange(len(owner))
        for _ in range(200):
            if not len(moving):
                break
            here = place[moving]
            score, size, curvature = self._blocks(_newton_terms, owner[moving], here)
            radius[moving] = (abs(score) + self._rounding * size) / abs(bend[moving])
            beyond = (score > 0) == (bend[moving] > 0)
            low[moving[beyond]], high[moving[~beyond]] = here[beyond], here[~beyond]
            newton = here + score / curvature
            inside = (low[moving] <= newton) & (newton <= high[moving])
            ahead = np.where(inside, newton, (low[moving] + high[moving]) / 2)
            going = (abs(score) > 2 * _EPS * size) & (ahead != low[moving]) & (ahead != high[moving])
            moving = moving[going]
            place[moving], radius[moving] = ahead[going], np.inf
        return Located(owner, place, radius, bend > 0)

    def _clusters(self, owner: Indices, low: Floats, high: Floats) -> Located:
        """One point for each run of unresolved intervals: its middle, or a needle-thin peak inside it."""
        owners, places = [], []
        for row in np.unique(owner) if len(owner) else ():
            starts, ends = np.sort(low[owner == row]), np.sort(high[owner == row])
            breaks = np.flatnonzero(starts[1:] - ends[:-1] > 1e-3 * self.widths[row].min())
            for start, end in zip(starts[np.r_[0, breaks + 1]], ends[np.r_[breaks, -1]], strict=True):
                centers = self.centers[row]
                trials = np.r_[(start + end) / 2, centers[(start <= centers) & (centers <= end)]]
                owners.append(row)
                places.append(trials[self.height(np.full(len(trials), row), trials).argmax()])
        count = len(owners)
        return Located(
            np.array(owners, np.intp), np.array(places), np.full(count, np.inf), np.zeros(count, bool)
        )


def _sum(weights: Floats, terms: Floats) -> Floats:
    return np.asarray((weights * terms).sum(axis=1))


def _shape(u: Floats) -> tuple[Floats, Floats, Floats]:
    """u/(1 + u²), its derivative, and 1/(1 + u²), which bounds the derivative's size."""
    damping = 1 / (1 + u * u)
    return u * damping, damping * (2 * damping - 1), damping


def _heights(_: Floats, weights: Floats, upper: Floats, lower: Floats) -> Any:
    nearest = np.maximum(lower, 0) + np.minimum(upper, 0)
    return -_sum(weights, np.log1p(upper * upper)), -_sum(weights, np.log1p(nearest * nearest))


def _newton_terms(widths: Floats, weights: Floats, u: Floats) -> Any:
    pull, bend, _ = _shape(u)
    return _sum(weights / widths, pull), _sum(weights / widths, abs(pull)), _sum(weights / widths**2, bend)


def _ranges(widths: Floats, weights: Floats, upper: Floats, lower: Floats) -> Any:
    """Half the score at both ends and its range, then the range of minus its slope, with error scales.

    Each term's range is exact: its extremes lie at the ends, or at u = ±1 (slope: at 0 and ±√3).
    """
    pull_left, bend_left, damping_left = _shape(upper)
    pull_right, bend_right, damping_right = _shape(lower)

    def holds(value: float) -> Any:
        return (lower <= value) & (value <= upper)

    least, most = np.minimum(pull_left, pull_right), np.maximum(pull_left, pull_right)
    least[holds(-1)], most[holds(1)] = -0.5, 0.5
    flattest, steepest = np.minimum(bend_left, bend_right), np.maximum(bend_left, bend_right)
    damping = np.maximum(damping_left, damping_right)
    flattest[holds(_ROOT3) | holds(-_ROOT3)] = -0.125
    summit = holds(0)
    steepest[summit] = damping[summit] = 1
    first = weights / widths
    second = first / widths
    scores = [_sum(first, terms) for terms in (pull_left, pull_right, least, most, np.maximum(most, -least))]
    return *scores, *(_sum(second, terms) for terms in (flattest, steepest, damping))
