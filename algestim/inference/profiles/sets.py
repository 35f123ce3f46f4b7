"""Profile confidence sets: the values of a parameter whose profile log-likelihood is above a cut-off.

Each bounded part of the region above the cut-off holds a mode. So the set is a union of intervals, one from
each such mode, whose ends are found by following the profile down from it. A set that runs to infinity can
also come back from the other side, as Fieller's does for a ratio.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.profiles.profiling import Indices, ProfilePoints, Profiler
from algestim.runtime.schedule import BRIEF_BUDGET, OverBudgetError
from algestim.runtime.work import Work

Pieces = list[tuple[float, float]]

EVALUATIONS_PER_END = 40  # typical; it only prices the work
_MOST_ROUNDS = 80
_STEPS_BETWEEN_MODES = 12  # at least, so that the dip between two modes is not stepped over
_UNBOUNDED = 1e9  # standard errors: a profile that is still above the cut-off there has no end
# A descent that stalls has met rounding, and no wall, if the profile had levelled out: beyond `_FAR` standard
# errors, it changed by less than `_LEVEL` for each unit of the distance's logarithm.
_FAR, _LEVEL = 30, 0.05
_RESTARTS = 8
_FAR_SIDE = np.array([3.0, 30.0, 300.0])  # where to look for a returning set, in lengths of its finite side


@dataclass(frozen=True)
class Tracing:
    """What all profiles of one fit share. `aligned` is the model's, and undoes its symmetries."""

    cut: float
    ranges: Floats
    aligned: Callable[[Floats, Floats], Floats]
    rng: np.random.Generator
    effort: float
    work: Work
    budget: float


def profile_sets(
    profilers: Sequence[tuple[Profiler, float]], indices: Indices, tracing: Tracing
) -> list[Pieces]:
    """The set of each parameter in `indices`. `profilers` are the modes above the cut-off, with heights."""
    centres = np.array([profiler.params_at_mode[indices] for profiler, _ in profilers])
    index, way = np.repeat(indices, 2), np.tile([-1.0, 1.0], len(indices))
    intervals: dict[int, list[list[float]]] = {int(each): [] for each in indices}
    finest = np.min([profiler.scales[index] for profiler, _ in profilers], axis=0)
    for (profiler, height), centre in zip(profilers, centres, strict=True):
        profiler.spent = max(other.spent for other, _ in profilers)  # the modes share one budget
        ahead = np.repeat(centres - centre, 2, axis=1) * way
        next_mode = np.where(ahead > 0.5 * finest, ahead, np.inf).min(axis=0)
        origins = np.tile(profiler.origin, (len(index), 1))
        descent = _Descent(profiler, height, tracing, index, origins, np.repeat(centre, 2), next_mode)
        descent.finest = finest
        descent.run()
        cost = len(index) * EVALUATIONS_PER_END * profiler.price * len(profilers)
        restarts = int(tracing.effort * min(_RESTARTS, 2 * BRIEF_BUDGET / cost))
        if restarts and descent.restart(restarts):
            descent.run()
        for each in filter(None, [descent, descent.far_side(max(restarts, _RESTARTS // 2))]):
            for parameter, ends in zip(each.index[::2].tolist(), each.ends().reshape(-1, 2), strict=True):
                intervals[parameter].append(np.clip(ends, *tracing.ranges[parameter]).tolist())
    return list(map(_union, intervals.values()))


class _Descent:
    """From points above the cut-off down to it. Each parameter has two rows: downwards, then upwards.

    A distance runs from the row's centre, the parameter at its origin. Each end is bracketed between
    `inside`, the farthest distance that is known to be above the cut-off, and `outside`. Another descent
    takes over at the distance `next_mode`.
    """

    def __init__(
        self,
        profiler: Profiler,
        height: float,
        tracing: Tracing,
        index: Indices,
        origins: Floats,
        centres: Floats,
        next_mode: Floats,
    ) -> None:
        self.profiler, self.height, self.tracing, self.index = profiler, height, tracing, index
        self.way = np.tile([-1.0, 1.0], len(index) // 2)
        self.depth = np.sqrt(2 * max(height - tracing.cut, 1e-12))  # of the cut-off, as a signed root
        self.centres, self.scales, self.next_mode = centres, profiler.scales[index], next_mode
        self.finest = self.scales  # the least standard error at any mode
        self.points = origins  # at `inside`
        self.inside, self.outside = np.zeros(len(index)), np.full(len(index), np.inf)
        self.aims = np.minimum(self.depth * self.scales, next_mode / _STEPS_BETWEEN_MODES)
        self.falls = np.zeros(len(index))  # how steeply the profile fell at the last point
        self.open = self.scales > 0
        self.arrived, self.is_level = np.zeros((2, len(index)), bool)

    def ends(self) -> Floats:
        """An end that was not reached is the outer side of its bracket, so that no set is too short."""
        is_endless = ~self.arrived & self.is_level & (self.next_mode == np.inf)
        distances = np.where(self.open, np.minimum(self.outside, self.next_mode), self.inside)
        ends = self.centres + self.way * np.where(is_endless, np.inf, distances)
        # A parameter that is the square of a coordinate only creeps up to the end of its range.
        edges = self._edges()
        with np.errstate(invalid="ignore"):
            return np.where(~self.arrived & (self.way * (edges - ends) < 1e-3 * distances), edges, ends)

    def _edges(self) -> Floats:
        return np.asarray(self.tracing.ranges[self.index, (self.way > 0).astype(int)])

    def run(self) -> None:
        for _ in range(_MOST_ROUNDS):
            if not len(rows := np.flatnonzero(self.open)):
                return
            if self.profiler.spent > self.tracing.budget:
                raise OverBudgetError
            self._record(rows, self._hold(rows, self.points[rows]))

    def restart(self, count: int) -> bool:
        """Climb at each end from random starts, and reopen those at which one of them does better."""
        ends = np.flatnonzero((self.inside > 0) & np.isfinite(self.ends()) & (self.inside < self.next_mode))
        if not len(ends):
            return False
        self.aims[ends] = self.inside[ends]
        rows = np.repeat(ends, count)
        found = self._hold(rows, self.profiler.starts(len(rows), self.tracing.rng))
        beyond = self.way[rows] * (found.places - self.centres[rows]) - self.inside[rows]
        near = 1e-2 * self.inside[rows]
        with np.errstate(invalid="ignore"):
            excess = (
                found.heights - found.penalties - self.tracing.cut + np.minimum(beyond, 0) * self.falls[rows]
            )
        best = self._best(found, np.where(beyond > -near, excess, 0), count)
        self.outside[rows[best]], self.open[rows[best]] = np.inf, True
        self.points[rows[best]] = found.points[best]
        self.aims[rows[best]] *= 1.01
        return bool(len(best))

    def far_side(self, count: int) -> _Descent | None:
        """For sets with one infinite end, a descent from points above the cut-off beyond the other end."""
        ends = self.ends()
        opposite = ends[np.arange(len(ends)) ^ 1]
        finite = np.flatnonzero(np.isfinite(ends) & np.isinf(opposite) & np.isinf(self._edges()))
        if not len(finite):
            return None
        rows = np.repeat(finite, count * len(_FAR_SIDE))
        lengths = self.inside[rows] + np.abs(ends[rows]) + self.scales[rows]
        distances = lengths * np.resize(_FAR_SIDE, len(rows))
        starts = self.profiler.starts(len(rows), self.tracing.rng)
        starts[::4] = self.profiler.reflections(self.index[rows[::4]], self.tracing.rng)
        targets = ends[rows] + self.way[rows] * distances
        found = self.profiler.hold(self.index[rows], targets, distances / 10, starts, self.tracing.work)
        gaps = self.way[rows] * (found.places - ends[rows])
        excess = np.where(gaps > distances / 2, found.heights - self.tracing.cut, 0)
        best = np.repeat(self._best(found, excess, count * len(_FAR_SIDE)), 2)
        if not len(best):
            return None
        back = np.where(self.way[rows[best]] == self.way[: len(best)], np.inf, gaps[best])
        index, origins = self.index[rows[best]], found.points[best]
        descent = _Descent(self.profiler, self.height, self.tracing, index, origins, found.places[best], back)
        descent.run()
        return descent

    def _best(self, found: ProfilePoints, excess: Floats, count: int) -> Indices:
        """In each run of `count` climbs, the one with the most excess. Symmetric images do not count."""
        excess, reference = np.where(excess > 1e-3, excess, 0), self.profiler.params_at_mode
        for row in np.flatnonzero(excess):
            params = self.profiler.params(found.points[row, None])[0]
            moved = np.abs(self.tracing.aligned(params, reference) - params)
            excess[row] *= (moved <= 1e-6 * (np.abs(params) + self.profiler.scales)).all()
        best = excess.reshape(-1, count).argmax(axis=1) + np.arange(0, len(excess), count)
        return np.asarray(best[excess[best] > 0])

    def _room(self, rows: Indices, distances: Floats) -> Floats:
        """What is left of the way to the next mode, whose own descent covers the last standard error."""
        return np.asarray(
            np.maximum(
                self.next_mode[rows] - distances, np.maximum(self.finest[rows], 1e-6 * self.scales[rows])
            )
        )

    def _hold(self, rows: Indices, starts: Floats) -> ProfilePoints:
        aims, falls = self.aims[rows], self.falls[rows]
        widths = 0.1 / np.maximum(1 / np.minimum(aims, self._room(rows, aims)), falls)
        # The slope of the profile holds a climb back from its target, so aim past by as much.
        targets = self.centres[rows] + self.way[rows] * (aims + falls * widths**2)
        return self.profiler.hold(self.index[rows], targets, widths, starts, self.tracing.work)

    def _record(self, rows: Indices, found: ProfilePoints) -> None:
        """Narrow the brackets, and aim by Newton's method on the signed root, which is nearly straight."""
        aims, before, scales = self.aims[rows], self.inside[rows], self.scales[rows]
        is_defined = found.heights > -np.inf
        reached = np.where(is_defined, self.way[rows] * (found.places - self.centres[rows]), aims)
        roots, falls = np.sqrt(2 * np.maximum(self.height - found.heights, 0)), -self.way[rows] * found.slopes
        is_inside = roots <= self.depth
        inside = np.where(is_inside, np.maximum(before, reached), before)
        # A climb that slid out of the bracket found nothing better at its aim.
        outside = np.where(
            is_inside, self.outside[rows], np.where(reached < self.outside[rows], reached, aims)
        )
        longest = np.minimum(self.next_mode[rows] / _STEPS_BETWEEN_MODES, self._room(rows, inside) / 2)
        farthest = inside + np.minimum(2 * np.maximum(inside, scales), longest)
        with np.errstate(all="ignore"):
            newton = reached + (self.depth - roots) * roots / falls
        fits = (falls > 0) & (newton > inside) & (newton < outside)
        aim = np.minimum(np.where(fits, newton, (inside + outside) / 2), farthest)
        self.arrived[rows] = arrived = fits & (np.abs(roots - self.depth) < 1e-4)
        is_level = is_inside & (reached > _FAR * scales) & (np.abs(falls) * reached < _LEVEL)
        self.is_level[rows] |= is_level | (inside > _UNBOUNDED * scales)
        # The parameter can go no further, since the region ends.
        stuck = is_inside & (reached - before < 1e-3 * (aims - before)) & (aims - reached > 1e-3 * aims)
        done = arrived | stuck | (outside - inside < 1e-7 * aims) | (inside > _UNBOUNDED * scales)
        self.points[rows[is_inside]] = found.points[is_inside]
        self.inside[rows], self.outside[rows] = np.where(arrived, newton, inside), outside
        self.aims[rows] = aim
        self.falls[rows] = np.where(is_defined & (falls > 0) & (roots < 2 * self.depth), falls, 0)
        self.open[rows] = ~done & (inside < self.next_mode[rows])


def _union(intervals: list[list[float]]) -> Pieces:
    pieces: Pieces = []
    for low, high in sorted(intervals):
        if pieces and low <= pieces[-1][1]:
            pieces[-1] = pieces[-1][0], max(pieces[-1][1], high)
        else:
            pieces.append((low, high))
    return pieces
