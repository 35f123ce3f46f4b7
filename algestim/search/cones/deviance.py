"""The log-likelihood of a linear covariance model, and the cone bound on it.

Write L(θ) for log det V, or for REML log det K'VK with K spanning the contrasts, and Q(θ) for the least
(y − Xβ)'V⁻¹(y − Xβ). Minus twice the log-likelihood is a constant plus

- L + Q, if the scale of V is known. L is concave and Q is convex.
- L + m·log Q = m·log(D/H), if the scale is profiled out. D = exp(L/m) and H = 1/Q are both concave.

Let T be the convex one of Q and −H, and replace it by a linear function below it. What is left is concave, or
concave over linear, so on a polytope it is least at a vertex. The error falls with the square of its size.

No derivative is needed. By convexity, T(c + e) ≥ T(c) + (T(c) − T(c − τ·e))/τ for a centre c and any step e,
and these gains add over nonnegative combinations of steps.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.cones.blocks import Blocks
from algestim.search.cones.elimination import EPSILON, LOG_DET, SQUARES

PROBE = 0.25  # τ. A shorter probe is nearer to the tangent, and magnifies the rounding more.


class Tangent(NamedTuple):
    """A lower bound on T over each cell: `start` at the centre, plus `gains` for each step."""

    start: Floats
    gains: Floats  # (steps, cells)
    heights: Floats  # the log-likelihood at the centre, in floats
    unit: Floats  # how much the log-likelihood changes with T there
    rounding: Floats  # about how much of the log-likelihood each step's gain loses to rounding


@dataclass(frozen=True, eq=False)
class Deviance:
    """`freedom` is m, or zero for a known scale. The terms of `constants` add up to the constant above."""

    blocks: Blocks
    freedom: int
    restricted: bool
    constants: Sequence[float]
    looseness: float = 0.0  # a further relative error of Q
    # `Blocks.evaluate` for points that are balls: slow, and with no rounding to speak of.
    in_balls: Callable[[Any, bool], Floats] | None = None

    def evaluate(self, points: Floats, products: bool = False) -> Floats:
        if self.in_balls and points.dtype == object:
            return self.in_balls(points, self.restricted)
        return self.blocks.evaluate(points, self.restricted, products)

    def loglik(self, parts: Floats) -> Floats:
        """From the result of `evaluate`, in floats."""
        misfit = self.freedom * np.log(parts[SQUARES]) if self.freedom else parts[SQUARES]
        return np.asarray(-0.5 * (parts[LOG_DET] + misfit + math.fsum(self.constants)))

    def lowest(self, parts: Floats) -> float:
        """The log-likelihood at one point is at least this."""
        value, rounding = self._rounded(parts[0] + parts[1], self._convex(*parts[SQUARES:])[1])
        return float(np.fmax(value - rounding, -math.inf))

    def highest_given(self, parts: Floats) -> Floats:
        """The log-likelihood is at most this wherever L and Q are at least what `parts` encloses."""
        value, rounding = self._rounded(parts[0] - parts[1], self._convex(*parts[SQUARES:])[0])
        return np.asarray(np.fmin(value + rounding, math.inf))

    def tangent(self, parts: Floats) -> Tangent:
        """`parts` is evaluated at the centre of each cell, and then at the probe of each step."""
        low, high = self._convex(*parts[SQUARES:])
        unit = parts[SQUARES, 0] * (self.freedom / 2) if self.freedom else np.full(parts.shape[2], 0.5)
        rounding = (high[0] - low[0]) * unit / PROBE
        return Tangent(low[0], (low[0] - high[1:]) / PROBE, self.loglik(parts[:, 0]), unit, rounding)

    def highest(self, parts: Floats, convex: Floats) -> Floats:
        """The bound on each cell, from `parts` and the tangent's values at its vertices."""
        value, rounding = self._rounded(parts[0] - parts[1], convex)
        # Where H's tangent is not positive, no point has that much likelihood to lend.
        upper = (
            np.where((convex >= 0) & (parts[1] < np.inf), -np.inf, value + rounding)
            if self.freedom
            else value + rounding
        )
        return np.asarray(np.fmin(upper.max(axis=0), np.inf))

    def _convex(self, squares: Floats, error: Floats) -> tuple[Floats, Floats]:
        """Bounds on T. They are wider than the rounding of the few sums that a tangent makes of them."""
        error = error + np.abs(squares) * (self.looseness + 16 * EPSILON)
        low, high = np.maximum(squares - error, 0.0), squares + error
        return (-1 / low, -1 / high) if self.freedom else (low, high)

    def _rounded(self, log_det: Floats, convex: Floats) -> tuple[Floats, Floats]:
        """The log-likelihood for given L and T, and a bound on the rounding of that formula."""
        misfit = -self.freedom * np.log(-convex) if self.freedom else convex
        size = np.abs(log_det) + np.abs(misfit) + (self.freedom + sum(map(abs, self.constants)))
        return -0.5 * (log_det + misfit + math.fsum(self.constants)), 8 * EPSILON * size
