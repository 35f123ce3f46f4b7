"""Profile confidence sets: the values of a parameter whose profile log-likelihood is above a cut-off.

Each connected part of the region above the cut-off holds a mode. So the set is a union of intervals, one
from each such mode, whose ends are found by following the profile down from it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.profiling import Indices, ProfilePoints, Profiler
from algestim.runtime.work import Work

Pieces = list[tuple[float, float]]

EVALUATIONS_PER_END = 40  # typical; it only prices the work
_MOST_ROUNDS = 80
_STEPS_BETWEEN_MODES = 12  # at least, so that the dip between two modes is not stepped over
_UNBOUNDED = 1e9  # standard errors: a profile that is still above the cut-off there has no end
_RESTARTS = 8
_RESTART_NANOSECONDS = 1e8  # for each unit of effort


def profile_sets(
    profilers: Sequence[tuple[Profiler, float]],
    indices: Indices,
    cut: float,
    ranges: Floats,
    rng: np.random.Generator,
    effort: float,
    work: Work,
) -> list[Pieces]:
    """The set of each parameter in `indices`. `profilers` are the modes above `cut`, with their heights."""
    centres = np.array([profiler.params_at_mode[indices] for profiler, _ in profilers])
    index, way = np.repeat(indices, 2), np.tile([-1.0, 1.0], len(indices))
    ends = []
    for (profiler, height), centre in zip(profilers, centres, strict=True):
        ahead = np.repeat(centres - centre, 2, axis=1) * way
        far = ahead > 0.5 * profiler.scales[index]
        descent = _Descent(profiler, height, cut, index, way, np.where(far, ahead, np.inf).min(axis=0))
        descent.run(work)
        cost = len(index) * EVALUATIONS_PER_END * profiler.cost * len(profilers)
        restarts = int(min(effort * _RESTARTS, effort * _RESTART_NANOSECONDS / cost))
        if restarts and descent.restart(restarts, rng, work):
            descent.run(work)
        ends.append(descent.ends().reshape(-1, 2))
    clipped = np.clip(ends, ranges[indices, :1], ranges[indices, 1:])
    return [_union(intervals) for intervals in clipped.swapaxes(0, 1).tolist()]


class _Descent:
    """From one mode down to the cut-off, for several parameters and directions at once.

    A distance runs from the mode in the direction `way`. Each end is bracketed between `inside`, the farthest
    distance that is known to be above the cut-off, and `outside`.
    """

    def __init__(
        self, profiler: Profiler, height: float, cut: float, index: Indices, way: Floats, next_mode: Floats
    ) -> None:
        self.profiler, self.height, self.index, self.way = profiler, height, index, way
        self.depth = np.sqrt(2 * max(height - cut, 1e-12))  # of the cut-off, as a signed root
        self.centres, self.scales, self.next_mode = (
            profiler.params_at_mode[index],
            profiler.scales[index],
            next_mode,
        )
        self.points = np.tile(profiler.mode, (len(index), 1))  # at `inside`
        self.inside, self.outside = np.zeros(len(index)), np.full(len(index), np.inf)
        self.aims = np.minimum(self.depth * self.scales, next_mode / _STEPS_BETWEEN_MODES)
        self.falls = np.zeros(len(index))  # how steeply the profile fell at the last point
        self.open = self.scales > 0

    def ends(self) -> Floats:
        return np.asarray(
            self.centres + self.way * np.where(self.inside > _UNBOUNDED * self.scales, np.inf, self.inside)
        )

    def run(self, work: Work) -> None:
        for _ in range(_MOST_ROUNDS):
            if not len(rows := np.flatnonzero(self.open)):
                return
            self._record(rows, self._hold(rows, self.points[rows], work))

    def restart(self, count: int, rng: np.random.Generator, work: Work) -> bool:
        """Climb at each end from random starts, and reopen those at which one of them does better."""
        ends = np.flatnonzero((self.inside > 0) & np.isfinite(self.ends()) & (self.inside < self.next_mode))
        if not len(ends):
            return False
        self.aims[ends] = self.inside[ends]
        rows = np.repeat(ends, count)
        found = self._hold(rows, self.profiler.starts(len(rows), rng), work)
        beyond = self.way[rows] * (found.places - self.centres[rows]) - self.inside[rows]
        cut = self.height - self.depth**2 / 2
        excess = np.where(
            beyond > -1e-2 * self.inside[rows], found.heights - cut + beyond * self.falls[rows], 0
        )
        best = np.nan_to_num(excess, nan=0).reshape(-1, count).argmax(axis=1) + count * np.arange(len(ends))
        best = best[excess[best] > 1e-3]
        self.outside[rows[best]], self.points[rows[best]], self.open[rows[best]] = (
            np.inf,
            found.points[best],
            True,
        )
        self.aims[rows[best]] *= 1.01
        return bool(len(best))

    def _hold(self, rows: Indices, starts: Floats, work: Work) -> ProfilePoints:
        aims, falls = self.aims[rows], self.falls[rows]
        widths = 0.1 / np.maximum(1 / aims, falls)
        # The slope of the profile holds a climb back from its target, so aim past by as much.
        targets = self.centres[rows] + self.way[rows] * (aims + falls * widths**2)
        return self.profiler.hold(self.index[rows], targets, widths, starts, work)

    def _record(self, rows: Indices, found: ProfilePoints) -> None:
        """Narrow the brackets, and aim by Newton's method on the signed root, which is nearly straight."""
        aims, before, scales = self.aims[rows], self.inside[rows], self.scales[rows]
        is_defined = found.heights > -np.inf
        reached = np.where(is_defined, self.way[rows] * (found.places - self.centres[rows]), aims)
        roots, falls = np.sqrt(2 * np.maximum(self.height - found.heights, 0)), -self.way[rows] * found.slopes
        is_inside = roots <= self.depth
        inside = np.where(is_inside, np.maximum(before, reached), before)
        outside = np.where(is_inside, self.outside[rows], np.minimum(self.outside[rows], reached))
        with np.errstate(all="ignore"):
            newton = reached + (self.depth - roots) * roots / falls
            farthest = inside + np.minimum(
                2 * np.maximum(inside, scales), self.next_mode[rows] / _STEPS_BETWEEN_MODES
            )
        fits = (falls > 0) & (newton > inside) & (newton < outside)
        aim = np.minimum(np.where(fits, newton, (inside + outside) / 2), farthest)
        arrived = fits & (np.abs(roots - self.depth) < 1e-4)
        # The parameter can go no further, since the region ends.
        stuck = is_inside & (reached - before < 1e-3 * (aims - before)) & (aims - reached > 1e-3 * aims)
        done = arrived | stuck | (outside - inside < 1e-7 * aims) | (inside > _UNBOUNDED * scales)
        self.points[rows[is_inside]] = found.points[is_inside]
        self.inside[rows], self.outside[rows], self.aims[rows] = (
            np.where(arrived, newton, inside),
            outside,
            aim,
        )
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
