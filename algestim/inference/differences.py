"""The default for `Model.chart`: `loglik` in the model's own parameters, with derivatives by differences."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from algestim.data.arrays import Floats
from algestim.kernels.differences import CENTRAL, differentiate, offsets
from algestim.runtime.deadline import checked
from algestim.search.objective import Derivatives, Objective

_BEND = 1e-4  # the second difference over one step, which makes a step a hundredth of a standard error
_MOST_TRIES = 100


class Differences(Objective):
    """`loglik` on the box of `ranges`, with steps that suit the neighbourhood of `centre`."""

    def __init__(self, loglik: Callable[[Floats], float], ranges: Floats, centre: Floats, nobs: int) -> None:
        self._loglik, self._centre = loglik, centre
        self.lower, self.upper = np.asarray(ranges, float).T
        self.cost = (1 + len(centre) * (len(centre) + 1)) * (2e4 + 20 * nobs)
        with np.errstate(all="ignore"):
            self._steps = np.array([self._step(axis) for axis in np.eye(len(centre))])

    @property
    def is_sound(self) -> bool:
        """False at a flat point or a kink, and where the region is too narrow for a step."""
        return bool(np.isfinite(self._steps).all())

    def _inside(self, point: Floats, steps: Floats) -> Floats:
        """The nearest point with room for these steps."""
        return np.clip(point, self.lower + 2 * steps, self.upper - 2 * steps)

    def _step(self, axis: Floats) -> float:
        """A step over which the likelihood bends by about `_BEND`; NaN if it is no parabola there."""

        def bend(step: float) -> float:
            move = step * axis
            middle = self._inside(self._centre, move)
            return abs(self._loglik(middle + move) + self._loglik(middle - move) - 2 * self._loglik(middle))

        longest = float((self.upper - self.lower)[axis.argmax()]) / 100
        step = min(1e-3 * abs(float(self._centre @ axis)) or 1e-3, longest)
        for _ in range(_MOST_TRIES):
            if not (found := bend(step)) <= 10 * _BEND:
                step /= 2
            elif found < _BEND / 10 and step < longest:
                step = min(3 * step, longest)
            else:  # a parabola bends a quarter as much over half the step
                return step if abs(4 * bend(step / 2) - found) < 0.1 * found else np.nan
        return np.nan

    def derivatives(self, points: Floats) -> Derivatives:
        with np.errstate(all="ignore"):
            return Derivatives(*map(np.array, zip(*map(self._at, points), strict=True)))

    def _at(self, point: Floats) -> tuple[float, Floats, Floats]:
        """Near a side the differences are taken further in, and the gradient is extrapolated from there."""
        steps, size = self._steps, len(point)
        middle = self._inside(point, steps)
        values = [self._loglik(middle + steps * offset) for offset in checked(offsets(size, CENTRAL))]
        gradient, curvature = differentiate(np.array(values, float), steps, size, CENTRAL)
        return self._loglik(point), gradient - curvature @ (point - middle), curvature

    def params(self, points: Floats) -> Floats:
        return points.copy()

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        moves = 100 * self._steps * rng.standard_normal((count, len(self._steps)))
        return self._inside(self._centre + moves, self._steps)
