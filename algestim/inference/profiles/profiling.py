"""The profile log-likelihood of a parameter: the highest likelihood at each value of it.

Maximising ℓ - (θ - target)²/(2·width²) ends at a point that is the highest for its own value of θ, which is
near the target. One climb thus gives an exact point of the profile and the slope there, in any coordinates.
"""

from __future__ import annotations

import copy
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.schedule import BRIEF_BUDGET, PIECE, price
from algestim.runtime.work import Work
from algestim.search.local.ascent import climb
from algestim.search.objective import Derivatives, Objective

Indices = NDArray[np.intp]

_TOLERANCE = 1e-9  # in the log-likelihood
_COARSE_STEPS = 16
_REPAIRS = 12
_STEP_PRICE = 2e-4  # for one step of a batch of climbs, however small
_NUMBERS_AT_ONCE = 2**22
_MOST_CROSS_TERMS = 6  # a parameter that depends on more coordinates gets only its pure second derivatives


class ProfilePoints(NamedTuple):
    points: Floats  # in the chart
    places: Floats  # the parameter there
    heights: Floats  # minus infinity where the climb began outside the region
    slopes: Floats
    penalties: Floats  # what missing the target cost the climb


class Profiler(Objective):
    """Profiles round one mode, in a model's chart.

    As an objective it is the penalised log-likelihood. Its last three coordinates stay fixed in a climb, and
    say which parameter is held, at what target and with what width.
    """

    def __init__(self, chart: Objective, mode: Floats) -> None:
        self.chart, self.mode, self.size = chart, mode, len(mode)
        self.lower, self.upper = np.r_[chart.lower, [-np.inf] * 3], np.r_[chart.upper, [np.inf] * 3]
        self.noise, self.spent = chart.noise, 0.0
        self.cost = chart.cost + self.size**3 / 10 + 20 * self.size**2 + 2000
        self.price = price(nanoseconds=self.cost)
        with np.errstate(all="ignore"):
            self.height, gradient, curvature = (part[0] for part in chart.derivatives(mode[None]))
            # About a standard error of each coordinate, were the others known.
            units = 1 / np.fmax(np.sqrt(np.abs(curvature.diagonal())), np.abs(gradient))
            self.units = np.fmin(units, np.fmin(1 + np.abs(mode), (chart.upper - chart.lower) / 2))
            # A product of two coordinates that are both zero at the mode shows only off their axes.
            inside = self.inward(mode[None], 0.1)[0]
            aside = self.inward((mode + 0.1 * self.units * np.sin(1 + np.arange(self.size)))[None], 0.1)[0]
            self.origin = aside if chart.derivatives(aside[None]).values[0] > self.height - 1 else mode
            changes = np.fmax(self._changes(inside), self._changes(aside))
        self.supports = changes > 1e-9 * changes.max(axis=1, initial=0)[:, None]
        self.params_at_mode = chart.params(mode[None])[0]
        self.scales = 100 * np.sqrt((changes**2).sum(axis=1))  # the same for each parameter

    def _changes(self, point: Floats) -> Floats:
        """Of each parameter, for a hundredth of a unit along each coordinate."""
        moved = self.chart.params(np.vstack([point, point + np.diag(self._steps(point, 0.01))]))
        return np.asarray(np.abs(moved[1:] - moved[0]).T)

    def inward(self, points: Floats, share: float) -> Floats:
        """Off the sides, on which a parameter that is the square of a coordinate could not start to move."""
        return np.clip(points, self.chart.lower + share * self.units, self.chart.upper - share * self.units)

    def hold(
        self, index: Indices, targets: Floats, widths: Floats, starts: Floats, work: Work
    ) -> ProfilePoints:
        """The profile of parameter `index[k]` near `targets[k]`, by a climb from `starts[k]`."""
        starts = np.where(
            (starts <= self.chart.lower) | (starts >= self.chart.upper), self.inward(starts, 0.01), starts
        )
        rows = np.column_stack([starts, index, targets, widths])
        size = max(1, int(min(_NUMBERS_AT_ONCE / rows.shape[1] ** 2, PIECE / 10 / self.price)))
        pieces = [(rows[first : first + size],) for first in range(0, len(rows), size)]
        parts = list(work.map(self._climb, pieces, total=len(pieces), label="Profiling", brief=True))
        points, values, evaluations = map(np.concatenate, zip(*parts, strict=True))
        self.spent += evaluations.sum() * self.price + evaluations.max() * _STEP_PRICE
        with np.errstate(all="ignore"):
            places = self.chart.params(points)[np.arange(len(rows)), index]
            misses = (places - targets) / widths
            heights = np.where(values > -np.inf, values + misses**2 / 2, -np.inf)
        return ProfilePoints(points, places, heights, misses / widths, misses**2 / 2)

    def _climb(self, rows: Floats) -> tuple[Floats, Floats, NDArray[np.int64]]:
        is_fixed = np.arange(rows.shape[1]) >= self.size
        lower, upper = np.where(is_fixed, rows, self.lower), np.where(is_fixed, rows, self.upper)
        ends = climb(self, rows, tolerance=_TOLERANCE, lower=lower, upper=upper)
        if self.chart.softer and len(slow := np.flatnonzero(~ends.settled & (ends.values > -np.inf))):
            stage, points = copy.copy(self), ends.points[slow]
            for stage.chart in (*self.chart.softer, self.chart):
                again = climb(stage, points, tolerance=_TOLERANCE, lower=lower[slow], upper=upper[slow])
                points = again.points
                ends.evaluations[slow] += again.evaluations
            better = again.values > ends.values[slow]
            ends.points[slow[better]], ends.values[slow[better]] = points[better], again.values[better]
        return ends.points[:, : self.size], ends.values, ends.evaluations

    def derivatives(self, points: Floats) -> Derivatives:
        count, size = len(points), self.size
        inner = np.ascontiguousarray(points[:, :size])
        index, targets, widths = points[:, size].astype(np.intp), points[:, size + 1], points[:, size + 2]
        gradients, curvatures = np.zeros((count, size + 3)), np.zeros((count, size + 3, size + 3))
        values, gradients[:, :size], curvatures[:, :size, :size] = self.chart.derivatives(inner)
        axes, places, slopes, bends = self._parameter(inner, index)
        pull, rows = (places - targets) / widths**2, np.arange(count)[:, None]
        gradients[rows, axes] -= pull[:, None] * slopes
        slopes = slopes / widths[:, None]
        penalty = slopes[:, :, None] * slopes[:, None] + pull[:, None, None] * bends
        curvatures[rows[:, :, None], axes[:, :, None], axes[:, None]] += penalty
        return Derivatives(values - pull * (places - targets) / 2, gradients, curvatures)

    def _parameter(self, points: Floats, index: Indices) -> tuple[Indices, Floats, Floats, Floats]:
        """The coordinates that each held parameter depends on, its value, and its derivatives in them."""
        count, supports = len(points), self.supports[index]
        most = max(1, int(self.supports.sum(axis=1).max()))
        axes = np.argsort(~supports, axis=1, kind="stable")[:, :most]
        steps = np.take_along_axis(self._steps(points, 1e-3), axes, axis=1)
        moves = np.zeros((count, most, self.size))
        moves[np.arange(count)[:, None], np.arange(most), axes] = steps
        first, second = np.triu_indices(most) if most <= _MOST_CROSS_TERMS else np.diag_indices(most)
        stencil = np.concatenate([0 * moves[:, :1], moves, moves[:, first] + moves[:, second]], axis=1)
        values = self.chart.params((points[:, None] + stencil).reshape(-1, self.size))
        values = values.reshape(count, stencil.shape[1], -1)[np.arange(count), :, index]
        places, once, twice = values[:, 0], values[:, 1 : most + 1] - values[:, :1], values[:, most + 1 :]
        bends = np.zeros((count, most, most))
        bends[:, first, second] = bends[:, second, first] = (
            twice - places[:, None] - once[:, first] - once[:, second]
        ) / (steps[:, first] * steps[:, second])
        return axes, places, once / steps - bends.diagonal(axis1=1, axis2=2) * steps / 2, bends

    def _steps(self, points: Floats, share: float) -> Floats:
        """For differences that stay in the box."""
        steps = share * np.maximum(self.units, np.abs(points - self.mode) / 10)
        return np.asarray(np.where(points + 2 * steps < self.chart.upper, steps, -steps))

    def params(self, points: Floats) -> Floats:
        return self.chart.params(points[:, : self.size])

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Random points of the chart: in turn, a few standard errors from the mode, and anywhere."""
        points = self.mode + 3 * self.units * rng.standard_normal((count, self.size))
        if count > 1:
            with np.errstate(all="ignore"):
                anywhere = self.chart.starts(count // 2, rng)
            given = points[1::2][
                : len(anywhere), : anywhere.shape[1]
            ]  # a chart may draw its first coordinates only
            np.copyto(given, anywhere, where=np.isfinite(anywhere))
        return self.inward(points, 0.1)

    def reflections(self, index: Indices, rng: np.random.Generator) -> Floats:
        """The mode, each time with the other sign for one coordinate that the parameter depends on."""
        axes = (self.supports[index] * rng.random((len(index), self.size))).argmax(axis=1)
        return self.inward(np.where(np.arange(self.size) == axes[:, None], -self.mode, self.mode), 0.1)

    def curve(self, index: int, values: Floats, work: Work) -> Floats:
        """The profile at ascending `values`; NaN where it does not reach.

        It is followed outwards from the mode in coarse steps, and all values then start from those.
        """
        centre, width = self.params_at_mode[index], np.ptp(values) / 200
        points, track = np.array([self.origin] * 2), [(centre, self.origin)]
        for targets in np.linspace([centre] * 2, values[[0, -1]], _COARSE_STEPS)[1:]:
            found = self.hold(np.full(2, index), targets, np.full(2, width), points, work)
            points = np.where((found.heights > -math.inf)[:, None], found.points, points)
            track += zip(targets, points, strict=True)
        nearest = np.abs(values[:, None] - [place for place, _ in track]).argmin(axis=1)
        starts = np.array([point for _, point in track])[nearest]
        # A costly curve gets fewer points.
        chosen = slice(None, None, math.ceil(len(values) * self.price / (BRIEF_BUDGET / 2.5)))
        count = len(values[chosen])
        found = self.hold(np.full(count, index), values[chosen], np.full(count, width), starts[chosen], work)
        self._mend(found, index, values[chosen], width, work)
        places, heights = np.r_[found.places, centre], np.r_[found.heights, self.height]
        order = np.argsort(places)
        order = order[np.isfinite(heights[order])]
        reaches = (values >= places[order[0]] - width) & (values <= places[order[-1]] + width)
        return np.where(reaches, np.interp(values, places[order], heights[order]), np.nan)

    def _mend(self, found: ProfilePoints, index: int, targets: Floats, width: float, work: Work) -> None:
        """A point far below its neighbour may be on a lower branch, so it climbs again from there."""
        for _ in range(_REPAIRS):
            scores = found.heights - found.penalties
            before, after = np.r_[-np.inf, scores[:-1]], np.r_[scores[1:], -np.inf]
            expected = 0.02 + np.abs(found.slopes) * np.ptp(targets) / len(targets)
            dips = np.flatnonzero(scores < np.maximum(before, after) - expected)
            if not len(dips):
                return
            starts = found.points[dips + np.where(before > after, -1, 1)[dips]]
            again = self.hold(
                np.full(len(dips), index), targets[dips], np.full(len(dips), width), starts, work
            )
            if not (better := again.heights - again.penalties > scores[dips] + 1e-3).any():
                return
            for old, new in zip(found, again, strict=True):
                old[dips[better]] = new[better]
