"""The ARMA likelihood on the cube of angles: profiled for the search, and in full for inference."""

from __future__ import annotations

import copy
import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.kernels.differences import FINE, ROUGH, differentiate, stencil
from algestim.models.series import starts
from algestim.models.series.angles import RIGHT_ANGLE, ar_margin, filters_at
from algestim.models.series.innovations import Sums, sums
from algestim.models.series.mirrors import tilt_at_mirrors
from algestim.runtime.schedule import BRIEF_BUDGET
from algestim.search.local.ascent import climb
from algestim.search.local.modes import affordable_starts
from algestim.search.objective import Derivatives, Objective

_STEP = 1e-3  # for differences, as a share of a standard error
_ROUGH_STEPS, _ROUGH_GAIN = 60, 1e-5
_MEETING = 0.03  # this over n is `Objective.meeting`, since a mode can be as narrow as 1/n


class Problem(NamedTuple):
    """A series, as `centre + scale·values`, and the model for it. The scale is a power of two."""

    values: Floats
    centre: float
    scale: float
    p: int
    q: int
    has_mean: bool

    @property
    def profiled_constant(self) -> float:
        """The profiled log-likelihood is this, less half of log det Γ + n·log(sum of squares)."""
        n = len(self.values)
        return -n / 2 * (math.log(2 * math.pi / n) + 1) - n * math.log(self.scale)

    def loglik(self, found: Sums, mean: Floats | float, variance: Floats | float) -> Floats:
        """`mean` and `variance` are in the units of `values`."""
        squares = found.series - mean * (2 * found.cross - mean * found.constant)
        spread = np.log(2 * math.pi * variance) + 2 * math.log(self.scale)
        return np.asarray(-(found.log_det + squares / variance + len(self.values) * spread) / 2)


class _OnAngles(Objective):
    """The first p + q coordinates are the angles."""

    noise = 1e-9  # a trend cancels most digits of the filtered series

    def __init__(self, problem: Problem, others: int) -> None:
        self.problem, (n, p, q) = problem, (len(problem.values), problem.p, problem.q)
        self.lower = np.array([ar_margin(p)] * p + [0.0] * q + [-math.inf] * others)
        self.upper = np.array([RIGHT_ANGLE - ar_margin(p)] * p + [RIGHT_ANGLE] * q + [math.inf] * others)
        self._roughness = min(1.0, n * float(np.abs(np.diff(problem.values, 2)).mean())) if n > 2 else 1.0
        self._accuracy, values = FINE, len(stencil(len(self.lower), FINE))
        self.cost = values * (n * (2 + p / 2 + q + q * q / 4) + 40 * (p + q) + (p + q) ** 3)

    @abstractmethod
    def values(self, points: Floats) -> Floats: ...

    def _steps(self, points: Floats) -> Floats:
        """The step along each axis: a small share of the length over which the likelihood changes.

        That length is a standard error, about 1/√n. Near a side it is the distance to the side, down to 1/n.
        """
        n, p = len(self.problem.values), self.problem.p
        distances = np.minimum(points - self.lower, self.upper - points)
        least = np.full(points.shape, 0.3 / n)
        if p and self.problem.q:  # the coupled angles change faster towards two of their corners
            least[:, : p + 1 : p] *= np.cos(points[:, :1] - points[:, p : p + 1])
        if p:  # for a smooth series, the likelihood still changes much closer to an AR side
            least[:, :p] *= self._roughness
        return np.asarray(np.minimum(2 * np.maximum(distances, least), n**-0.5) * _STEP)

    def derivatives(self, points: Floats) -> Derivatives:
        (count, size), steps = points.shape, self._steps(points)
        around = points[:, None] + steps[:, None] * stencil(size, self._accuracy)
        values = self.values(around.reshape(count * around.shape[1], size)).reshape(count, -1)
        return Derivatives(values[:, 0], *differentiate(values, steps, size, self._accuracy))

    def _params(self, ar: Floats, ma: Floats, mean: Floats, variance: Floats) -> Floats:
        _, centre, scale, _, _, has_mean = self.problem
        columns = [(centre + scale * mean)[:, None], ar, ma, (scale**2 * variance)[:, None]]
        return np.concatenate(columns[not has_mean :], axis=1)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        values, _, _, p, q, _ = self.problem
        return starts.random_angles(values, p, q, count, rng)

    def face(self, point: Floats) -> str:
        on_side, p = ((point <= self.lower) | (point >= self.upper)).tolist(), self.problem.p
        parts = [name for name, sides in (("an AR", on_side[:p]), ("an MA", on_side[p:])) if any(sides)]
        return " and ".join(parts) + " root on the unit circle" if parts else ""


class Profiled(_OnAngles):
    """The mean and the variance have their best values."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, 0)
        wanted = 64 * max(problem.p + problem.q - 1, 1) * (2 if min(problem.p, problem.q) >= 2 else 1)
        self.start_count = max(min(wanted, affordable_starts(self, 1.2 * BRIEF_BUDGET)), 16)
        if problem.p + problem.q > 2:
            self.approach_cost, self.meeting = _ROUGH_STEPS * self.cost / 8, _MEETING / len(problem.values)

    def approach(self, points: Floats) -> Floats:
        """Newton's method on rough differences, which take half the values."""
        if not self.approach_cost:
            return points
        rough = copy.copy(self)
        rough._accuracy = ROUGH
        return climb(rough, points, tolerance=_ROUGH_GAIN, most_steps=_ROUGH_STEPS).points

    def _squares(self, found: Sums) -> Floats:
        return found.series - found.cross**2 / found.constant if self.problem.has_mean else found.series

    def values(self, points: Floats) -> Floats:
        series = self.problem.values
        found = sums(series, filters_at(points, self.problem.p))
        deviance = found.log_det + len(series) * np.log(self._squares(found))
        return np.asarray(self.problem.profiled_constant - deviance / 2)

    def derivatives(self, points: Floats) -> Derivatives:
        found, size = super().derivatives(points), points.shape[1]
        scratch = np.empty((size + 2, size + 1))
        tilt_at_mirrors(np.ascontiguousarray(points), self.lower, self.upper, *found[1:], scratch)
        return found

    def params(self, points: Floats) -> Floats:
        filters = filters_at(points, self.problem.p)
        found = sums(self.problem.values, filters)
        variance = self._squares(found) / len(self.problem.values)
        return self._params(filters.ar, filters.ma, found.cross / found.constant, variance)

    def guesses(self) -> Floats:
        values, _, _, p, q, _ = self.problem
        return starts.guessed_angles(values, p, q) if p + q > 2 else super().guesses()


class Full(_OnAngles):
    """After the angles come the logarithm of the variance, and the mean if the model has one."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, 1 + problem.has_mean)
        self._angles = problem.p + problem.q

    def _moments(self, points: Floats) -> tuple[Floats, Floats]:
        mean = points[:, -1] if self.problem.has_mean else np.zeros(len(points))
        return mean, np.exp(points[:, self._angles])

    def _steps(self, points: Floats) -> Floats:
        steps = super()._steps(points)
        steps[:, self._angles] = _STEP
        steps[:, self._angles + 1 :] = 1e-2  # the likelihood is quadratic in the mean
        return steps

    def values(self, points: Floats) -> Floats:
        found = sums(self.problem.values, filters_at(points[:, : self._angles], self.problem.p))
        return self.problem.loglik(found, *self._moments(points))

    def params(self, points: Floats) -> Floats:
        filters = filters_at(points[:, : self._angles], self.problem.p)
        return self._params(filters.ar, filters.ma, *self._moments(points))
