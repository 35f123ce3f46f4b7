"""Least squares with the linear parameters projected out (Golub and Pereyra, 1973)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.objective import Derivatives
from algestim.search.programs import formula as f
from algestim.search.programs.calculus import Derivative
from algestim.search.programs.formula import Formula
from algestim.search.programs.objective import FormulaObjective, RegionObjective
from algestim.search.programs.region import Region

_RIDGE = 1e-14  # on the balanced normal equations, so that collinear terms still get coefficients
_UNSEEN = 10  # what the ridge holds back, over the gain that one more pass predicts


def linear_parameters(square: Formula, region: Region) -> list[int]:
    """Free parameters in which a squared residual is jointly quadratic. Earlier ones are preferred."""
    held = [*region.arguments, *(wall.formula for wall in region.walls)]
    chosen: list[int] = []
    bends: list[Formula] = []
    for index, variable in enumerate(region.variables):
        if np.isfinite(region.box.nearest[index]).any() or any(
            variable.inputs & part.inputs for part in held
        ):
            continue
        slope, together = Derivative(variable)(square), [*chosen, index]
        more = [Derivative(region.variables[other])(slope) for other in together]
        if not any(region.names[other] in bend.inputs for bend in bends + more for other in together):
            chosen, bends = together, bends + more
    return chosen


class ProjectedObjective(RegionObjective):
    """`formula` falls as the total of `square` rises. The `linear` coordinates of a point stay at zero, and
    stand for their best values given the others."""

    start_count, is_projected = 200, True

    def __init__(
        self,
        formula: Formula,
        region: Region,
        reported: Sequence[Formula],
        square: Formula,
        *,
        barrier: bool = True,
    ) -> None:
        self._square = square
        super().__init__(formula, region, reported, barrier=barrier)
        self._linear = np.array(linear_parameters(square, region), int)
        self._squares = FormulaObjective(-f.total(square), region)
        self.lower[self._linear] = self.upper[self._linear] = 0
        self.cost *= 3 if len(self._linear) else 1

    def _like(
        self, formula: Formula, region: Region, reported: Sequence[Formula], barrier: bool
    ) -> RegionObjective:
        return ProjectedObjective(formula, region, reported, self._square, barrier=barrier)

    def _solve(self, curvatures: Floats, right: Floats) -> Floats:
        """With the block of the linear parameters."""
        gram = curvatures[:, self._linear[:, None], self._linear]
        sizes = np.sqrt(np.abs(gram.diagonal(axis1=1, axis2=2)))[..., None] + 1e-150
        identity = np.eye(len(self._linear))
        gram = gram / sizes / sizes.transpose(0, 2, 1) + _RIDGE * identity
        # It may have overflowed, or rounding may have cancelled the ridge.
        gram[~np.isfinite(np.linalg.slogdet(gram).logabsdet)] = identity
        return np.asarray(np.linalg.solve(gram, right / sizes) / sizes)

    def completed(self, points: Floats) -> Floats:
        """With the best linear parameters. The second pass wins back digits that normal equations lose."""
        points = points.copy()
        points[:, self._linear] = 0
        with np.errstate(all="ignore"):
            for _ in range(2 if len(self._linear) else 0):
                _, gradients, curvatures = self._squares.derivatives(points)
                points[:, self._linear] += self._solve(curvatures, gradients[:, self._linear, None])[..., 0]
        return points

    def values(self, points: Floats) -> Floats:
        return super().values(self.completed(points))

    def derivatives(self, points: Floats) -> Derivatives:
        values, gradients, curvatures = super().derivatives(self.completed(points))
        if len(self._linear):
            cross = curvatures[:, self._linear]
            with np.errstate(all="ignore"):
                following = self._solve(curvatures, cross).transpose(0, 2, 1)
                gradients = gradients - (following @ gradients[:, self._linear, None])[..., 0]
                whole, curvatures = curvatures, curvatures - following @ cross
                # What is left of a coordinate that the linear ones make up for is rounding.
                left, before = (np.abs(part.diagonal(axis1=1, axis2=2)) for part in (curvatures, whole))
                counts = ~(left <= 10 * _RIDGE * before) | (before == 0)
                gradients, curvatures = gradients * counts, curvatures * counts[:, None] * counts[..., None]
        return Derivatives(values, gradients, curvatures)

    def rounding(self, points: Floats, *, between_floats: bool = False) -> Floats:
        """Where terms are nearly collinear, the ridge costs more than rounding does."""
        points = self.completed(points)
        _, gradients, curvatures = super().derivatives(points)
        slopes = gradients[:, self._linear, None]
        with np.errstate(all="ignore"):
            gains = np.nan_to_num(np.abs((slopes * self._solve(curvatures, slopes)).sum(axis=(1, 2))))
        return np.asarray(super().rounding(points, between_floats=between_floats) + _UNSEEN * gains)

    def params(self, points: Floats) -> Floats:
        return super().params(self.completed(points))
