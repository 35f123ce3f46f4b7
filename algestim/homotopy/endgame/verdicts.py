"""Decide how paths end that did not simply arrive at a simple root.

They are followed in log t, through common checkpoints and up a ladder of precisions. Near the end every
coordinate behaves like a power of t, which tells diverging paths from settling ones. A settling path is
taken round t = 0 until it closes; the mean of its points is then its end (Cauchy's integral).
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from algestim.certification.certifier import PRECISE_BITS, Certifier
from algestim.certification.enclosures import Enclosures, first_overlap, shared
from algestim.homotopy.endgame.depths import MOST_WINDING, Depths
from algestim.homotopy.endgame.endings import (
    DIVERGING,
    OPEN,
    SINGULAR,
    Endings,
    Limit,
    Paths,
    first_of_same_end,
)
from algestim.homotopy.endgame.near_zero import DECADE, Checkpoint, logarithmic_program
from algestim.homotopy.endgame.planes import lies_on_curve
from algestim.homotopy.start.systems import Start
from algestim.kernels.pieces import STEPS_PER_PATH, path_seconds
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, Precision, Table, leading
from algestim.runtime.precision import DIGITS_PER_BIT
from algestim.runtime.work import Work

FIRST_DEPTH = 6  # a depth d means t = 10**-d
_SLOWEST_POWER = 0.01
_ENDLESS_DEPTH = 20  # a path that winds too often to close, even this deep, is given up
_STEPS = 1000  # on one leg, at first
_CRAWLING_SECONDS = 2.0  # on one leg, later
_FEW_STEPS = 200  # on one leg in flint's numbers, or of a path that is believed already
_ROUGHEST = 1e-8  # error of a singular end; with more, a multiple root looks like a point on a curve
_SHORTFALL = 4  # by which a path whose steps have become tiny may miss the least depth
_LAST_STEPS = 64  # for the last leg of a path that has been diverging all along
_CONFIRMING_SECONDS = 3.0  # spent in flint's numbers on paths whose verdict is only in doubt
_RESCUING_SECONDS = 300.0  # and on paths that have none

_OVERHEAD_SECONDS = (0.02, 0.1, 1.0)  # of each precision, however few the paths

Rows = NDArray[np.int64]
# Given a number of simple roots found and the seconds about to be spent: how many more would end the search.
Wanted = Callable[[int, float], float]


class Endgame:
    def __init__(self, certifier: Certifier, start: Start, depths: Depths, work: Work) -> None:
        self._certifier, self._depths, self._work = certifier, depths, work
        self._program = logarithmic_program(certifier.system, start)
        self._endings, self._wanted = Endings(), 0.0
        self._most_steps = _STEPS
        self._precise_seconds = 0.0  # by the cost model, so that no result depends on a clock

    def finish(self, paths: Paths, level: int, lowest: Precision, wanted: Wanted) -> Endings:
        """Stops early once as many paths as `wanted` have reached simple roots."""
        self._endings, self._wanted = Endings(), math.inf
        # Near a solution set steps are tiny, and only more of them help.
        lanes_seconds = (
            max(len(paths), DOUBLE.lanes) * path_seconds(self._program, DOUBLE_DOUBLE) / STEPS_PER_PATH
        )
        self._most_steps = max(_STEPS, min(_STEPS * 10**level, int(_CRAWLING_SECONDS / lanes_seconds)))
        level = min(level, 1)
        deepest = min(max(self._depths.deepest + 20, 60), 200)
        ladder = [DOUBLE, DOUBLE_DOUBLE, Precision(int((deepest + 40) / DIGITS_PER_BIT))]
        for precision, overhead in zip(ladder, _OVERHEAD_SECONDS, strict=True):
            if precision.bits < min(lowest.bits, ladder[-1].bits):
                continue
            each = 2 * path_seconds(self._program, precision)
            if not precision.compiled:
                paths = self._unsettled(paths, lowest)
            if len(paths) and self._wanted > 0:
                arrived = sum(len(numbers) for numbers, _ in self._endings.regular)
                self._wanted = wanted(arrived, overhead + len(paths) * each)
            if self._wanted > 0 and not precision.compiled:
                paths = self._affordable(paths, each)
            if len(paths) and self._wanted > 0:
                paths.points, paths.parked[:] = precision.adopt(paths.points), False
                paths = self._descend(paths, precision, level)
        self._retire(paths, paths.verdicts != OPEN)
        return self._endings

    def _unsettled(self, paths: Paths, lowest: Precision) -> Paths:
        """The paths that flint's numbers could tell more of."""
        if lowest == DOUBLE:  # a path that got nowhere went astray before the endgame, and is tracked again
            paths = paths[paths.s <= -FIRST_DEPTH * DECADE]
        deep = paths.s <= -self._depths.least * DECADE
        return self._retire(paths, (paths.verdicts == DIVERGING) & deep & self._depths.short)

    def _affordable(self, paths: Paths, each: float) -> Paths:
        """The paths that are worth following in flint's numbers, which take `each` seconds for one."""
        if np.count_nonzero(paths.verdicts != OPEN) * each > _CONFIRMING_SECONDS:
            paths = self._without_doubtful(paths)
        return paths if len(paths) * each <= _RESCUING_SECONDS else paths[:0]

    def _without_doubtful(self, paths: Paths) -> Paths:
        self._reopen_false_curves(paths)
        return self._retire(paths, paths.verdicts != OPEN)

    def _reopen_false_curves(self, paths: Paths) -> None:
        """A singular end that no other path shares must lie on a curve, which is quick to check."""
        limits = self._endings.singular
        if not limits:
            return
        alone = ~shared(first_of_same_end(limits.values()))
        numbers = np.array(list(limits))
        for number in numbers[alone & np.isin(numbers, paths.numbers)].tolist():
            end = limits[number].rounded
            if not lies_on_curve(self._certifier, end, self._depths.singular + 8, self._work):
                paths.verdicts[paths.numbers == number] = OPEN
                del limits[number]

    def _retire(self, paths: Paths, rows: NDArray[np.bool_]) -> Paths:
        """Let these paths' verdicts stand, and return the other paths."""
        if self._wanted > 0:
            self._endings.diverged.append(paths.numbers[rows & (paths.verdicts == DIVERGING)])
        else:  # cut short, the verdicts count for nothing
            self._endings.forget_singular(paths.numbers[rows])
        return paths[~rows]

    def _descend(self, paths: Paths, precision: Precision, level: int) -> Paths:
        """Go as deep as this precision allows. Returns the paths that need a higher one."""
        depth, floor = FIRST_DEPTH, precision.digits - (3.5 if precision.compiled else 30)
        while depth <= floor and not paths.parked.all() and self._wanted > 0:
            checkpoint = Checkpoint(self._program, depth, precision, level, self._work)
            behind = ~paths.parked & (paths.s > checkpoint.s)
            leaving = (paths.verdicts == DIVERGING) & (depth >= paths.needed)
            usual = self._most_steps if precision.compiled else _FEW_STEPS
            allowances = np.select([leaving, paths.believed], [_LAST_STEPS, _FEW_STEPS], usual)
            for most_steps in np.unique(allowances[behind]).tolist():
                self._advance(
                    paths, np.flatnonzero(behind & (allowances == most_steps)), checkpoint, most_steps
                )
            self._endings.diverged.append(paths.numbers[paths.done & (paths.verdicts == DIVERGING)])
            paths = paths[~paths.done]
            if self._precise_seconds > _CONFIRMING_SECONDS and not precision.compiled:
                paths = self._without_doubtful(paths)
            depth += 2 + depth // 24 * 2
        return paths

    def _advance(self, paths: Paths, rows: Rows, checkpoint: Checkpoint, most_steps: int) -> None:
        """Move `rows` to the checkpoint, and mark those that are done or that this precision fails."""
        depth, precision = checkpoint.depth, checkpoint.precision
        last = most_steps == _LAST_STEPS
        tracked = checkpoint.reach(
            paths.points[rows], paths.s[rows], paths.paces[rows], most_steps=most_steps
        )
        if not precision.compiled:
            self._precise_seconds += (
                tracked.steps.sum() * path_seconds(self._program, precision) / STEPS_PER_PATH
            )
        crawling = rows[~tracked.arrived & (tracked.steps > most_steps)]
        stuck, rows = rows[~tracked.arrived], rows[tracked.arrived]
        # Rounding error often stops a diverging path just short of its depth.
        paths.parked[stuck], paths.done[stuck] = True, last
        paths.verdicts[stuck[paths.believed[stuck]]] = DIVERGING
        if precision != DOUBLE and not last:  # more digits would not lengthen these paths' steps
            paths.done[crawling] = True
            paths.verdicts[crawling[~paths.believed[crawling]]] = OPEN
        x, velocity = leading(tracked.points[tracked.arrived]), leading(tracked.tangents[tracked.arrived])
        with np.errstate(all="ignore"):
            growth = np.log(np.abs(velocity) / paths.speeds[rows]) / (paths.s[rows] - checkpoint.s)[:, None]
            power = -(velocity / x).real
            still = np.abs(velocity) <= np.abs(x) * 10.0 ** (depth + 2 - precision.digits)
            slowest = np.where(still, -np.inf, growth).max(axis=1, initial=-np.inf)
            diverging = ((power > _SLOWEST_POWER) & (np.abs(growth - power) < 0.25 * power)).any(axis=1)
        paths.points[rows], paths.s[rows] = tracked.points[tracked.arrived], checkpoint.s
        paths.speeds[rows], paths.paces[rows] = np.abs(velocity), _paces(np.where(still, 0, [power, growth]))
        if depth == FIRST_DEPTH:
            polished = checkpoint.reach(paths.points[rows], checkpoint.s, paths.paces[rows])
            self._endings.passing.append((paths.numbers[rows], leading(polished.points)))
        # A singular end found earlier stands only while its path goes on settling.
        settling = slowest < -_SLOWEST_POWER
        self._endings.forget_singular(paths.numbers[rows[~settling]])
        keeps = settling & (paths.verdicts[rows] == SINGULAR)
        paths.verdicts[rows] = np.where(diverging, DIVERGING, np.where(keeps, SINGULAR, OPEN))
        leaving = rows[diverging]
        paths.believed[rows[settling]] = False
        paths.believed[leaving] |= depth >= self._depths.least - _SHORTFALL
        paths.needed[leaving] = self._depths.diverging(
            depth, x[diverging], power[diverging], paths.paces[leaving]
        )
        paths.done[leaving] = depth >= paths.needed[leaving]
        if (quick := slowest < -0.8).any():
            self._land(paths, rows[quick], x[quick], velocity[quick])
        if precision == DOUBLE:
            paths.parked[rows[settling]] = depth >= 10
            return
        ripe = depth >= (12 if precision.compiled else min(self._depths.singular, precision.digits - 60))
        if ripe and len(circling := rows[settling & ~paths.done[rows]]):
            self._circle(paths, circling, checkpoint)

    def _land(
        self, paths: Paths, rows: Rows, x: NDArray[np.complex128], velocity: NDArray[np.complex128]
    ) -> None:
        """Try the simple root that each path heads for."""
        roots = self._certifier.enclose(x - velocity, self._work)
        scale = np.abs(x) + np.abs(velocity)
        with np.errstate(all="ignore"):
            miss = (np.abs(roots.points - (x - velocity)) / scale).max(axis=1)
            landed = roots.proved & (miss < 0.3 * (np.abs(velocity) / scale).max(axis=1) + 1e-12)
        self._arrive(paths, rows[landed], roots[landed])

    def _arrive(self, paths: Paths, rows: Rows, roots: Enclosures) -> None:
        self._endings.forget_singular(paths.numbers[rows])
        self._endings.regular.append((paths.numbers[rows], roots))
        paths.done[rows], paths.verdicts[rows] = True, OPEN
        self._wanted -= len(rows)

    def _circle(self, paths: Paths, rows: Rows, checkpoint: Checkpoint) -> None:
        """Find the ends of settling paths, and keep those that solve the system to the depth needed."""
        precision, depth = checkpoint.precision, checkpoint.depth
        final = self._depths.singular <= 18 or not precision.compiled
        ends, turns, noise = checkpoint.mean_round_zero(paths[rows])
        closed = turns > 0
        paths.done[rows[turns < 0]] = depth >= _ENDLESS_DEPTH
        rows, ends, turns, noise = rows[closed], ends[closed], turns[closed], noise[closed]
        self._endings.forget_singular(paths.numbers[rows])
        paths.verdicts[rows] = OPEN
        sizes, needed = np.abs(leading(ends)), min(self._depths.singular + 4, precision.digits - 6)
        errors = np.maximum(
            (noise / np.maximum(sizes, 1)).max(axis=1), 10 ** max(depth + 2 - precision.digits, -3 * depth)
        )
        slack = 1e-3 * paths.speeds[rows] + sizes * np.maximum(errors, 1e-15)[:, None]
        first = first_overlap(leading(ends), slack)
        jacobians, values = self._certifier.sample(ends, precision)
        path_jacobians, path_values = self._certifier.sample(paths.points[rows], precision)
        rounding = (np.abs(jacobians) @ sizes[..., None])[..., 0] * 10 ** (4 - precision.digits)
        solves = (np.abs(values) <= np.abs(path_values) * 10.0 ** (depth - needed) + rounding).all(axis=1)
        # Far from a root of high multiplicity the values are tiny already, but so are their slopes.
        slopes = (np.abs(jacobians) @ np.maximum(sizes, 1)[..., None])[..., 0]
        solves &= (np.abs(values) <= 1e-2 * np.abs(path_values) + 1e-12 * slopes).all(axis=1)
        # A path to a simple root closes at once, and its Jacobian settles too, where doubles can tell.
        maybe_simple = turns == 1
        if final and precision.compiled:
            maybe_simple &= _same_determinant(jacobians, path_jacobians)
            solves &= errors < _ROUGHEST
        for head in np.unique(first[maybe_simple]):
            tried = maybe_simple & (first == head)
            solves[first == head] &= not self._arrive_precisely(paths, rows[tried], ends[tried], precision)
        singular = solves[first]
        for k in np.flatnonzero(singular):
            self._endings.singular[int(paths.numbers[rows[k]])] = Limit(
                ends[k], slack[k], -math.log10(errors[k]), turns=int(turns[k])
            )
        rows = rows[singular]
        paths.verdicts[rows], paths.parked[rows], paths.done[rows] = SINGULAR, True, final

    def _arrive_precisely(self, paths: Paths, rows: Rows, ends: Table, precision: Precision) -> bool:
        """Whether the first of these close ends is a simple root. If so, the others are tried too."""
        wide = Precision(max(precision.bits + 64, PRECISE_BITS))
        for place, end in enumerate(wide.adopt(ends)[..., 0]):
            self._work.remaining()
            if (balls := self._certifier.enclose_precisely(end, wide.bits)) is not None:
                self._arrive(paths, rows[[place]], Enclosures.from_balls([balls], len(balls)))
            elif place == 0:
                return False
        return True


def _paces(exponents: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each path, along the middle axis, the largest 1/c of which its exponents are nearly multiples."""
    windings = np.arange(1.0, MOST_WINDING + 1)
    scaled = np.nan_to_num(exponents, posinf=0, neginf=0)[..., None] * windings
    fits = (np.abs(scaled - np.rint(scaled)) < 0.1).all(axis=(0, 2))
    return np.where(fits.any(axis=1), 1 / windings[fits.argmax(axis=1)], 0.0)


def _same_determinant(these: NDArray[np.complex128], those: NDArray[np.complex128]) -> NDArray[np.bool_]:
    with np.errstate(all="ignore"):
        (turn, size), (other_turn, other_size) = np.linalg.slogdet(these), np.linalg.slogdet(those)
        return np.asarray(np.abs(turn / other_turn * np.exp(size - other_size) - 1) < 0.5)
