"""A proof for regressions that fit nearly as well as those on all the regressors.

With R the triangular factor of the residuals' part outside all regressors, and Z the part inside times R⁻¹,
the log-likelihood is a constant less n/2·Σ log(1 + σᵢ²) over the singular values of Z. That sum is convex
where no σᵢ exceeds 1, since log(1 + σ²) is (Lewis, 1995), and Z is affine in the coefficients. Elsewhere the
sum exceeds log 2. So a point where it is less, and where the gradient vanishes, is the global maximum.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb, arb_mat

from algestim.algebra.numbers.balls import precise
from algestim.data.arrays import Floats
from algestim.models.regression.sur.objective import Steps
from algestim.search.candidates import enclose
from algestim.search.objective import Bounder, CellBounds, Peak

# Two points of the region have values of Z within 2 of each other. An equation's residual has length 1 and
# its regressors are orthonormal, both up to rounding, so each of its steps differs by less than this.
_WIDEST = 3


class Concavity(Bounder):
    """The only cell is the region in which the sum is at most log 2."""

    cell_name = "concave region"

    def __init__(self, steps: Steps) -> None:
        self._steps, self.cost = steps, 1000.0 * steps.regressors.size
        with precise():
            self.level = enclose(
                self._loglik(2 * math.prod(arb(pivot) ** 2 for pivot in steps.outside.diagonal()))
            )[1]

    def _loglik(self, volume: Any) -> Any:
        """From det EᵀE."""
        n, size = self._steps.n, self._steps.size
        scale = math.prod(map(arb, self._steps.lengths.tolist())) ** 2
        return -n * ((volume * scale).log() + size * ((2 * arb.pi() / n).log() + 1)) / 2

    def peak(self, point: Floats) -> Peak:
        """Within the region, the likelihood lies below its tangent plane at the point."""
        steps = self._steps
        with precise():
            regressors, outside = arb_mat(steps.regressors.tolist()), arb_mat(steps.outside.tolist())
            moves = arb_mat((point[:, None] * (steps.equations[:, None] == np.arange(steps.size))).tolist())
            inside = arb_mat(steps.inside.tolist()) - regressors * moves
            products = inside.transpose() * inside + outside.transpose() * outside
            loglik = self._loglik(products.det())
            if not (lowest := enclose(loglik)[0]) > self.level:
                return Peak(point, lowest)
            pulls = regressors.transpose() * (inside * products.inv(nonstop=True))
            slope = sum(abs(pulls[place, own]) for place, own in enumerate(steps.equations.tolist()))
            return Peak(point, lowest, highest=enclose(loglik + steps.n * slope * _WIDEST)[1])

    def cover(self, floor: float) -> Floats | None:
        return np.zeros((1, 0)) if floor > self.level else None

    def bound(self, cells: Floats, floor: float, peaks: Sequence[Peak]) -> CellBounds:
        best = min(peaks, key=lambda peak: peak.highest)
        return CellBounds(cells, np.array([best.highest]), best.point[None], np.array([best.lowest]))

    def split(self, cells: Floats) -> None:
        return None
