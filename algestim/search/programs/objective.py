"""A formula as an objective. Walls inside the box get a barrier, and equations a penalty."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property
from typing import Self

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from algestim.algebra.numbers.rationals import rational
from algestim.data.arrays import Floats
from algestim.search.local.ascent import climb
from algestim.search.local.modes import STEPS_PER_CLIMB
from algestim.search.objective import Derivatives, Objective
from algestim.search.programs import formula as f
from algestim.search.programs.calculus import expansion
from algestim.search.programs.formula import Formula, Kind, Sign
from algestim.search.programs.periods import periods_of, wrapped
from algestim.search.programs.region import Region, Wall
from algestim.search.programs.starts import Sampler

SOFTNESS = 1e-7  # about how much log-likelihood a barrier costs; `walls.py` then moves the end onto the wall
LEEWAY = 1e-100  # keeps a barrier finite in a row whose condition reads 0 ≥ 0
_LEAST_GAIN = 1e-12  # in the log-likelihood, of a step that is more than noise
_SOFTNESS = "\0softness"
SOFT = f.leaf(Kind.INPUT, _SOFTNESS, Sign.POSITIVE)


@cache
def hessian_places(size: int) -> NDArray[np.intp]:
    """Where each entry of the Hessian stands in an `expansion`."""
    rows, columns = np.indices((size, size))
    first, second = np.maximum(rows, columns), np.minimum(rows, columns)
    return np.asarray(1 + size + first * (first + 1) // 2 + second)


class FormulaObjective(Objective):
    """A formula that is the same in every row, such as a total, on the box of a region. It heeds no wall.

    `reported` gives the model's parameters, if they are not the coordinates.
    """

    softness = SOFTNESS

    def __init__(self, formula: Formula, region: Region, reported: Sequence[Formula] = ()) -> None:
        self.written, self.region, self.reported = formula, region, reported
        self._names, self._box = region.names, region.box.nearest
        self.lower, self.upper = region.box.nearest.T.copy()
        compiler = region.compiler(_SOFTNESS)
        value, margin = compiler.value(formula), compiler.least(region.arguments)
        self._value = compiler.program([value, margin], intervals=False)
        slopes = expansion(formula, region.variables, 2)[1:]
        self._expansion = compiler.program([value, *slopes, margin], intervals=False)
        self._reported = compiler.program(reported, intervals=False) if reported else None
        self.sampler = Sampler(region.box.nearest, region.columns.values())
        self.cost = self._expansion.cost + 1000  # the step and the calls round it

    def _inputs(self, points: Floats) -> Floats:
        return np.column_stack([points, np.full(len(points), self.softness)])

    def values(self, points: Floats) -> Floats:
        value, margin = self._value(self._inputs(points)).T
        return np.where((margin >= 0) & (value < np.inf), value, -np.inf)

    def derivatives(self, points: Floats) -> Derivatives:
        size, found = len(self.lower), self._expansion(self._inputs(points))
        values = np.where(found[:, -1] >= 0, found[:, 0], -np.inf)
        if not np.isfinite(found).all():
            # On a side, a root or x log x has a value but no derivatives: take them just inside.
            rough = np.isfinite(values) & ~np.isfinite(found).all(axis=1)
            with np.errstate(invalid="ignore"):
                steps = 1e-10 * np.minimum(1 + np.abs(self._box.T), np.ptp(self._box, axis=1))
                inside = np.fmin(
                    np.fmax(points[rough], self._box[:, 0] + steps[0]), self._box[:, 1] - steps[1]
                )
            found[rough] = self._expansion(self._inputs(inside))
        return Derivatives(values, found[:, 1 : 1 + size], -found[:, hessian_places(size)])

    def params(self, points: Floats) -> Floats:
        return self._reported(self._inputs(points)) if self._reported else points

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return self.sampler.screened(count, rng, self.values)

    def face(self, point: Floats) -> str:
        held = np.flatnonzero((point[:, None] == self._box).any(axis=1))
        return ", ".join(f"{self._names[index]} = {point[index]:.10g}" for index in held)

    def softened(self, softness: float) -> Self:
        softer = copy.copy(self)
        softer.softness = softness
        return softer


class RegionObjective(FormulaObjective):
    """The formula with its barriers and penalties, and the ways to get near their maxima.

    Its value is the lower end of an interval. Otherwise climbs would seek out the places where terms cancel,
    as in lgamma(r + k) − lgamma(r) for a huge r, and take the rounding there for peaks.
    """

    is_projected = False  # whether some coordinates only stand for their best values

    def __init__(
        self, formula: Formula, region: Region, reported: Sequence[Formula] = (), *, barrier: bool = True
    ) -> None:
        self.formula = formula
        penalised = formula + f.add(map(log_barrier if barrier else penalty, region.walls))
        super().__init__(penalised, region, reported)
        self._enclosure = region.compiler(_SOFTNESS).program([penalised], intervals=True)
        self.cost += self._enclosure.cost
        self.periods = periods_of(formula, region)
        thinned = region.thinned()  # with many rows, climbs begin on a sample of them
        self.sample = None if thinned is region else self._like(formula, thinned, (), barrier)
        # A start outside the region first climbs `_entry`, which is highest where every condition holds.
        needs = [wall for wall in region.walls if wall.relation != "="]
        needs += [Wall(part, ">=", "") for part in region.arguments if not part.sign]
        needs = [wall for wall in needs if all(atom.kind is not Kind.LEAST for atom in wall.formula.atoms)]
        self._entry = None
        if needs and not self.sample:
            anywhere = replace(region, arguments=[])
            self._entry = FormulaObjective(f.add(map(penalty, needs)), anywhere)
        # A stiff barrier lets a climb slide along a curved wall only in tiny steps, so it hardens in stages.
        walls = sum(region.rows if wall.formula.by_row else 1 for wall in region.walls)
        first = math.sqrt(region.rows) / (10 * walls) if walls else 0
        self.stages = [softness for softness in first * 0.05 ** np.arange(12) if softness > SOFTNESS]
        self.approach_cost = STEPS_PER_CLIMB * self.cost * len(self.stages) / 2

    def _lowered(self, values: Floats, points: Floats) -> Floats:
        lowest = self._enclosure(self._inputs(points)[..., None].repeat(2, axis=2))[:, 0, 0]
        # On a side, an interval round 0·log 0 has no lower end. Inside, that means that no digit is left.
        is_known = np.isfinite(lowest) | (points[..., None] != self._box).all(axis=(1, 2))
        return np.where(np.isfinite(values) & is_known, np.fmax(lowest, -np.inf), values)

    def values(self, points: Floats) -> Floats:
        return self._lowered(super().values(points), points)

    def derivatives(self, points: Floats) -> Derivatives:
        found = super().derivatives(points)
        return found._replace(values=self._lowered(found.values, points))

    def params(self, points: Floats) -> Floats:
        return super().params(wrapped(points, self.periods))

    def completed(self, points: Floats) -> Floats:
        """With the values that the coordinates stand for."""
        return points

    def penalty_cost(self, point: Floats) -> float:
        """Where walls give way, a maximum gains twice the cost of their penalties, so is too high by it."""
        if not self.region.walls:
            return 0.0
        penalties = f.add(map(penalty, self.region.walls))
        return -float(FormulaObjective(penalties, self.region).values(point[None])[0])

    def rounding(self, points: Floats, *, between_floats: bool = False) -> Floats:
        """The width of each value's interval: at the point, or as far as the floats next to it."""
        steps = np.spacing(points) * (points[..., None] != self._box).all(axis=2) if between_floats else 0
        return np.asarray(np.ptp(self._intervals(points - steps, points + steps), axis=1))

    def is_unbounded(self, corners: Floats, opposite: Floats) -> NDArray[np.bool_]:
        """Whether the interval on the box between each two corners has no upper end."""
        return np.asarray(self._intervals(corners, opposite)[:, 1] == np.inf)

    def _intervals(self, corners: Floats, opposite: Floats) -> Floats:
        boxes = np.sort(np.stack([self._inputs(corners), self._inputs(opposite)], axis=2))
        return np.asarray(self._enclosure(boxes)[:, 0])

    def escape(self, end: Floats) -> Floats | None:
        """The change that the parameters still ask for, if only rounding has stopped them from growing."""
        free = np.flatnonzero((self.lower < end) & (end < self.upper))
        _, (gradient,), (curvature,) = self.derivatives(end[None])
        step = np.zeros(len(end))
        step[free] = solve_balanced(curvature[np.ix_(free, free)], gradient[free])
        before, after = self.params(np.clip([end, end + step], self.lower, self.upper))
        is_lost = _LEAST_GAIN < gradient @ step < 1e3 * self.rounding(end[None])[0]
        return after - before if is_lost and (np.abs(after) > 1.1 * np.abs(before)).any() else None

    def _like(
        self, formula: Formula, region: Region, reported: Sequence[Formula], barrier: bool
    ) -> RegionObjective:
        return RegionObjective(formula, region, reported, barrier=barrier)

    @cached_property
    def without_barrier(self) -> RegionObjective:
        """Every wall has a penalty, which leaves the inside as it is and lets a climb begin outside."""
        if not self.region.walls:
            return self
        return self._like(self.formula, self.region, self.reported, barrier=False)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        if self.sample:
            return self.sample.starts(count, rng)
        points = wrapped(super().starts(count, rng), self.periods)
        if self._entry and (outside := self.values(points) == -np.inf).any():
            points[outside] = climb(self._entry.softened(1e-30), points[outside], tolerance=1e-3).points
        return points

    def approach(self, points: Floats) -> Floats:
        """The best of each point and the ends of the easier climbs from it."""
        found = [points]
        if self.sample:
            found.append(climb(self.sample, self.sample.approach(points), tolerance=1e-3).points)
        if self.stages:
            found.append(climb(self, points, tolerance=SOFTNESS, most_steps=20).points)
            ends = found[-2]
            for softness in self.stages:
                ends = climb(self.softened(softness), ends, tolerance=softness / 100, most_steps=50).points
            found.append(climb(self, ends, tolerance=SOFTNESS / 100, most_steps=20).points)
        if len(found) == 1:
            return points
        best = np.argmax([self.values(ends) for ends in found], axis=0)
        return np.asarray(np.array(found)[best, np.arange(len(points))])


def _over_rows(formula: Formula) -> Formula:
    return f.total(formula) if formula.by_row else formula


def log_barrier(wall: Wall) -> Formula:
    """log(g/(g + 1)) for a wall g ≥ 0. Unlike log g it is bounded, so it cannot outweigh the likelihood."""
    if wall.relation == "=":
        return penalty(wall)
    return (
        _over_rows(
            f.apply(Kind.LOG, wall.formula + f.number(rational(LEEWAY))) - f.apply(Kind.LOG, wall.formula + 1)
        )
        * SOFT
    )


def penalty(wall: Wall) -> Formula:
    """Minus the square of the amount by which a point breaks the condition, over twice the softness."""
    excess = f.apply(Kind.GROUP, wall.formula)
    if wall.relation != "=":
        smooth_size = (excess**2 + f.number(fmpq(1, 10**24))) ** Fraction(1, 2)
        excess = (smooth_size - excess) * f.number(fmpq(1, 2))
    return _over_rows(excess**2) * SOFT**-1 * f.number(fmpq(-1, 2))


def solve_balanced(matrix: Floats, right: Floats) -> Floats:
    """The shortest solution, after balancing; zero if a number is not finite."""
    if not (np.isfinite(matrix).all() and np.isfinite(right).all()):
        return np.zeros(len(right))
    scales = np.sqrt(np.abs(matrix.diagonal()))
    scales[scales == 0] = 1
    return np.asarray(np.linalg.lstsq(matrix / scales / scales[:, None], right / scales, 1e-15)[0] / scales)
