"""Decide how paths end that did not simply arrive at a simple root.

They are followed in log t, through common checkpoints and up a ladder of precisions. Near the end every
coordinate behaves like a power of t, which tells diverging paths from settling ones. A settling path is
taken round t = 0 until it closes; the mean of its points is then its end (Cauchy's integral).
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from algestim.certification.certifier import PRECISE_BITS, Certifier
from algestim.certification.enclosures import Enclosures, first_overlap, shared
from algestim.homotopy.endgame.depths import Depths
from algestim.homotopy.endgame.endings import (
    DIVERGING,
    OPEN,
    SINGULAR,
    Endings,
    Paths,
    SingularEndpoint,
    first_of_same_end,
)
from algestim.homotopy.endgame.near_zero import DECADE, Checkpoint, logarithmic_program
from algestim.homotopy.endgame.planes import lies_on_curve, plainly_on_curves
from algestim.homotopy.endgame.tolerances import TOLERANCES
from algestim.homotopy.start.systems import Start
from algestim.kernels.pieces import STEPS_PER_PATH, tracking_price
from algestim.kernels.precision import (
    DOUBLE,
    DOUBLE_DOUBLE,
    OCTO_DOUBLE,
    QUAD_DOUBLE,
    Precision,
    Table,
    leading,
)
from algestim.kernels.program import Program
from algestim.runtime.precision import DIGITS_PER_BIT
from algestim.runtime.schedule import FIRST_BUDGET, Paced
from algestim.runtime.work import Work

Rows = NDArray[np.int64]

_COMPILED = DOUBLE, DOUBLE_DOUBLE, QUAD_DOUBLE, OCTO_DOUBLE


class Endgame:
    """`endings` fills up while `finish` runs. A precision too costly for `last_budget` is left out."""

    def __init__(
        self, certifier: Certifier, start: Start, depths: Depths, last_budget: float, work: Work
    ) -> None:
        self._certifier, self._start, self._depths, self._work = certifier, start, depths, work
        self._last_budget, self.endings = last_budget, Endings()
        self._most_steps = TOLERANCES.steps
        self._left_to_confirm = TOLERANCES.confirming_share * last_budget

    @cached_property
    def _program(self) -> Program:
        return logarithmic_program(self._certifier.system, self._start)

    def finish(self, paths: Paths, level: int, lowest: Precision) -> Paced[None]:
        """Follow the paths from precision `lowest` upwards. `level` counts the attempts before this one."""
        self.endings, self._most_steps = Endings(), TOLERANCES.steps
        if level:  # near a solution set steps are tiny, and only more of them help
            each = tracking_price(self._program, DOUBLE_DOUBLE) / STEPS_PER_PATH
            step = max(len(paths), DOUBLE.lanes) * each
            affordable = int(TOLERANCES.crawling_share * self._last_budget / step)
            self._most_steps = max(TOLERANCES.steps, min(TOLERANCES.steps * 10**level, affordable))
        for precision in self._ladder(lowest):
            paths = self._unsettled(paths, level, lowest) if _is_high(precision) else paths
            if not len(paths):
                break
            # This is for the first leg. Each later one is priced by the steps of the leg before.
            yield FIRST_BUDGET / (4 if precision == DOUBLE else 1)
            price = 2 * tracking_price(self._program, precision)
            if _is_high(precision) and (paths.verdicts != OPEN).sum() * price > self._left_to_confirm:
                paths = self._without_doubtful(paths)
            if len(paths) * price > self._last_budget / 2:
                return
            if _is_high(precision):  # a single checkpoint can then take long, so it is paid in advance
                yield len(paths) * price
            paths.points, paths.parked[:] = precision.adopt(paths.points), False
            paths.stalled[:] = precision != lowest
            paths = yield from self._descend(paths, precision, min(level, 1))
        self._retire(paths, paths.verdicts != OPEN)

    def _ladder(self, lowest: Precision) -> list[Precision]:
        """Flint's numbers come last, for the depths that very long coefficients ask for."""
        compiled = [each for each in _COMPILED if each.bits >= lowest.bits]
        digits = min(self._depths.deepest, TOLERANCES.deepest_singular) + TOLERANCES.sharp_digits
        return (
            [*compiled, Precision(int(digits / DIGITS_PER_BIT))] if digits > compiled[-1].digits else compiled
        )

    def _unsettled(self, paths: Paths, level: int, lowest: Precision) -> Paths:
        """The paths that more than double-doubles could tell more of."""
        # A path that got stuck early has probably gone astray, and to track it again costs far less.
        if lowest == DOUBLE:
            depth = TOLERANCES.first_depth if level else TOLERANCES.diverging_depth
            paths = paths[paths.s <= -depth * DECADE]
        # Where twice the digits did not help at all, still more will not.
        paths = self._retire(paths, paths.stalled & (paths.verdicts != SINGULAR))
        deep = paths.s <= -self._depths.least * DECADE
        return self._retire(paths, (paths.verdicts == DIVERGING) & deep & self._depths.short)

    def _without_doubtful(self, paths: Paths) -> Paths:
        self._reopen_false_curves(paths)
        return self._retire(paths, paths.verdicts != OPEN)

    def _reopen_false_curves(self, paths: Paths) -> None:
        """A singular end that no other path shares must lie on a curve, which is quick to check."""
        endpoints = self.endings.singular
        if not endpoints:
            return
        alone = ~shared(first_of_same_end(endpoints.values()))
        numbers = np.array(list(endpoints))
        numbers, digits = numbers[alone & np.isin(numbers, paths.numbers)], self._depths.singular + 8
        ends = np.array([endpoints[number].rounded for number in numbers])
        for row in np.flatnonzero(~plainly_on_curves(self._certifier, ends, digits, self._work)):
            if not lies_on_curve(self._certifier, ends[row], digits, self._work):
                paths.verdicts[paths.numbers == numbers[row]] = OPEN
                del endpoints[numbers[row]]

    def _retire(self, paths: Paths, rows: NDArray[np.bool_]) -> Paths:
        """Let these paths' verdicts stand, and return the other paths."""
        self.endings.diverged.append(paths.numbers[rows & (paths.verdicts == DIVERGING)])
        return paths[~rows]

    def _descend(self, paths: Paths, precision: Precision, level: int) -> Paced[Paths]:
        """Go as deep as this precision allows. Returns the paths that need a higher one."""
        depth, floor = TOLERANCES.first_depth, precision.digits - TOLERANCES.spare_digits
        while depth <= floor and not paths.parked.all():
            checkpoint = Checkpoint(self._program, depth, precision, level, self._work)
            behind = ~paths.parked & (paths.s > checkpoint.s)
            leaving = (paths.verdicts == DIVERGING) & (depth >= paths.needed)
            usual = TOLERANCES.few_steps if _is_high(precision) else self._most_steps
            allowances = np.select(
                [leaving, paths.believed], [TOLERANCES.last_steps, TOLERANCES.few_steps], usual
            )
            for most_steps in np.unique(allowances[behind]).tolist():
                self._advance(
                    paths, np.flatnonzero(behind & (allowances == most_steps)), checkpoint, most_steps
                )
            self.endings.diverged.append(paths.numbers[paths.done & (paths.verdicts == DIVERGING)])
            paths = paths[~paths.done]
            if self._left_to_confirm < 0 and _is_high(precision):
                paths = self._without_doubtful(paths)
            depth += 2 + depth // 24 * 2
            yield checkpoint.price
        return paths

    def _advance(self, paths: Paths, rows: Rows, checkpoint: Checkpoint, most_steps: int) -> None:
        """Move `rows` to the checkpoint, and mark those that are done or that this precision fails."""
        depth, precision = checkpoint.depth, checkpoint.precision
        last = most_steps == TOLERANCES.last_steps
        tracked = checkpoint.reach(
            paths.points[rows], paths.s[rows], paths.paces[rows], most_steps=most_steps
        )
        if _is_high(precision):
            self._left_to_confirm -= tracked.steps.sum() * checkpoint.step_price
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
            # Each coordinate grows like t**-power, and its speed like t**-growth.
            growth = np.log(np.abs(velocity) / paths.speeds[rows]) / (paths.s[rows] - checkpoint.s)[:, None]
            power = -(velocity / x).real
            still = np.abs(velocity) <= np.abs(x) * 10.0 ** (depth + 2 - precision.digits)
            slowest = np.where(still, -np.inf, growth).max(axis=1, initial=-np.inf)
            diverging = (
                (power > TOLERANCES.slowest_power)
                & (np.abs(growth - power) < TOLERANCES.power_mismatch * power)
            ).any(axis=1)
        paths.points[rows], paths.s[rows] = tracked.points[tracked.arrived], checkpoint.s
        paths.speeds[rows], paths.paces[rows] = np.abs(velocity), _paces(np.where(still, 0, [power, growth]))
        paths.pivots[rows], paths.stalled[rows] = np.abs(leading(tracked.pivots[tracked.arrived])), False
        if depth == TOLERANCES.first_depth:
            polished = checkpoint.reach(paths.points[rows], checkpoint.s, paths.paces[rows])
            self.endings.passing.append((paths.numbers[rows], leading(polished.points)))
        # A singular end found earlier stands only while its path goes on settling.
        settling = slowest < -TOLERANCES.slowest_power
        self.endings.forget_singular(paths.numbers[rows[~settling]])
        keeps = settling & (paths.verdicts[rows] == SINGULAR)
        paths.verdicts[rows] = np.where(diverging, DIVERGING, np.where(keeps, SINGULAR, OPEN))
        leaving = rows[diverging]
        paths.believed[rows[settling]] = False
        paths.believed[leaving] |= depth >= self._depths.least - TOLERANCES.shortfall
        paths.needed[leaving] = self._depths.diverging(
            depth, x[diverging], power[diverging], paths.paces[leaving]
        )
        paths.done[leaving] = depth >= paths.needed[leaving]
        if (quick := slowest < -TOLERANCES.simple_power).any():
            self._land(paths, rows[quick], tracked.tangents[tracked.arrived][quick], precision)
        if precision == DOUBLE:
            paths.parked[rows[settling]] = depth >= TOLERANCES.diverging_depth
            return
        ripe = self._depths.singular if _is_high(precision) else TOLERANCES.singular_depth
        if not precision.compiled:  # no precision is left to go deeper in
            ripe = min(ripe, precision.digits - TOLERANCES.sharp_digits)
        if depth >= ripe and len(circling := rows[settling & ~paths.done[rows]]):
            self._circle(paths, circling, checkpoint)

    def _land(self, paths: Paths, rows: Rows, tangents: Table, precision: Precision) -> None:
        """Try the simple root that each path heads for."""
        x, velocity = leading(paths.points[rows]), leading(tangents)
        scale = np.abs(x) + np.abs(velocity) + 1e-300
        allowed = scale * TOLERANCES.landing_miss * (np.abs(velocity) / scale).max(axis=1, keepdims=True)
        roots = self._certifier.enclose(x - velocity, self._work)
        landed = roots.proved & (np.abs(roots.points - (x - velocity)) < allowed + 1e-12 * scale).all(axis=1)
        self._arrive(paths, rows[landed], roots[landed])
        # Only in flint's numbers does the precise test cost less than the way to the next checkpoint.
        for k in [] if precision.compiled else np.flatnonzero(~landed):
            self._work.remaining()
            with precision.active():
                aim = (paths.points[rows[k]] - tangents[k])[:, 0]
                balls = self._certifier.enclose_precisely(aim, precision.bits)
                if balls and (np.abs((np.array(balls) - aim).astype(complex)) < allowed[k]).all():
                    self._arrive(paths, rows[[k]], Enclosures.from_balls([balls], len(balls)))

    def _arrive(self, paths: Paths, rows: Rows, roots: Enclosures) -> None:
        self.endings.forget_singular(paths.numbers[rows])
        self.endings.regular.append((paths.numbers[rows], roots))
        paths.done[rows], paths.verdicts[rows] = True, OPEN

    def _circle(self, paths: Paths, rows: Rows, checkpoint: Checkpoint) -> None:
        """Find the ends of settling paths, and keep those that solve the system to the depth needed."""
        precision, depth = checkpoint.precision, checkpoint.depth
        ends, turns, noise = checkpoint.mean_round_zero(paths[rows])
        closed = turns > 0
        paths.done[rows[turns < 0]] = depth >= TOLERANCES.endless_depth
        rows, ends, turns, noise = rows[closed], ends[closed], turns[closed], noise[closed]
        self.endings.forget_singular(paths.numbers[rows])
        paths.verdicts[rows] = OPEN
        sizes, needed = np.abs(leading(ends)), min(self._depths.singular + 4, precision.digits - 6)
        errors = np.maximum(
            (noise / np.maximum(sizes, 1)).max(axis=1), 10 ** max(depth + 2 - precision.digits, -3 * depth)
        )
        slack = TOLERANCES.end_slack * paths.speeds[rows] + sizes * np.maximum(errors, 1e-15)[:, None]
        first = first_overlap(leading(ends), slack)
        jacobians, values = self._certifier.sample(ends, precision)
        path_values = self._certifier.sample(paths.points[rows], precision)[1]
        rounding = (np.abs(jacobians) @ sizes[..., None])[..., 0] * 10 ** (4 - precision.digits)
        solves = (np.abs(values) <= np.abs(path_values) * 10.0 ** (depth - needed) + rounding).all(axis=1)
        # Far from a root of high multiplicity the values are tiny already, but so are their slopes.
        slopes = (np.abs(jacobians) @ np.maximum(sizes, 1)[..., None])[..., 0]
        solves &= (np.abs(values) <= 1e-2 * np.abs(path_values) + 1e-12 * slopes).all(axis=1)
        # An end is final where the precision has digits to spare. Else a higher one looks at it again.
        spare = precision.digits - self._depths.singular
        final = np.full(len(rows), spare >= TOLERANCES.end_digits or not precision.compiled)
        if _is_high(precision) and precision.compiled and spare < TOLERANCES.sharp_digits:
            final &= ~shared(first)  # a multiple root that lay so deep takes many digits to tell from a curve
        solves &= (errors < TOLERANCES.roughest_end) | ~final
        # A path to a simple root closes at once, and its Jacobian settles too.
        if (maybe_simple := turns == 1).any():
            maybe_simple[turns == 1] = checkpoint.keeps_rank(paths[rows[turns == 1]], ends[turns == 1])
        for head in np.unique(first[maybe_simple]):
            tried = maybe_simple & (first == head)
            solves[first == head] &= not self._arrive_precisely(paths, rows[tried], ends[tried], precision)
        singular = solves[first]
        for k in np.flatnonzero(singular):
            self.endings.singular[int(paths.numbers[rows[k]])] = SingularEndpoint(
                ends[k], slack[k], -math.log10(errors[k]), turns=int(turns[k])
            )
        rows = rows[singular]
        paths.verdicts[rows], paths.parked[rows], paths.done[rows] = SINGULAR, True, final[singular]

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


def _is_high(precision: Precision) -> bool:
    return precision.bits > DOUBLE_DOUBLE.bits


def _paces(exponents: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each path, along the middle axis, the largest 1/c of which its exponents are nearly multiples."""
    exponents, paces = np.where(np.isfinite(exponents), exponents, 0), np.zeros(exponents.shape[1])
    rows = np.arange(len(paces))
    for winding in range(1, TOLERANCES.most_winding + 1):
        scaled = exponents[:, rows] * winding
        fits = (np.abs(scaled - np.rint(scaled)) < 0.1).all(axis=(0, 2))
        paces[rows[fits]] = 1 / winding
        if not len(rows := rows[~fits]):
            break
    return paces
