"""Cells for variance components: boxes that may reach to infinity, bent to fit a 2×2 covariance matrix.

The parameters are θ₀ = 1 and variances, or θ₀ and the entries g₁₁, g₂₂, g₁₂ of one positive semidefinite
matrix G. Units are such that a variance of 1 is about where it starts to matter.

Both L and −Q rise with each variance. So a box with an infinite side is bounded by L on its finite face and
by Q at the limit, and no part of the region is cut off.

If g₁₁ ≥ g₂₂, then G = a·uu' + b·ee' with u = (1, t), e = (0, 1), |t| ≤ 1 and 0 ≤ b ≤ a; a mirror image covers
the rest. With u taken at the middle of a box in (a, b, t), and t = middle + δ,

    G = a·uu' + (b + a·δ²)·ee' + a·δ·(ue' + eu').

These coefficients are the cell's linear coordinates. Its vertices lie outside the cone only to second order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.cones.deviance import PROBE, Deviance
from algestim.search.evidence import proof_gap
from algestim.search.objective import Bounder, CellBounds, Peak

MOST_AXES = 3
_FARTHEST = 1e30
_ROUND_NANOSECONDS = 2e5
# A cell is a row of its lower corner, its upper corner, the pieces to cut each axis into, and its mirror.


@dataclass(frozen=True, eq=False)
class Boxes(Bounder):
    """`theta` takes an objective's points (rows) to parameters (columns), and `points` takes them back."""

    deviance: Deviance
    axes: int
    is_matrix: bool
    span: float  # about how far the modes can lie, as log(1 + variance)
    theta: Callable[[Floats], Floats]
    points: Callable[[Floats], Floats]

    cell_name = "cones"
    round_cost = _ROUND_NANOSECONDS

    @property
    def cost(self) -> float:  # type: ignore[override]
        return (1 + 2 * self.axes + 2**self.axes) * (self.deviance.blocks.cost + 30)

    @property
    def _finest_cut(self) -> int:
        """Cheap cells are cut into many, to save rounds."""
        pieces = (_ROUND_NANOSECONDS / 8 / self.cost) ** (1 / self.axes)
        return int(2 ** np.clip(np.floor(np.log2(pieces)), 1, 5))

    def peak(self, point: Floats) -> Peak:
        return Peak(point, self.deviance.lowest(self.theta(point[None])[:, 0]))

    def cover(self, floor: float) -> Floats:
        edges = [*np.expm1(np.linspace(0, self.span, 2 * self._finest_cut + 1)).tolist(), np.inf]
        sides = [np.array([edges[:-1], edges[1:]])] * self.axes
        if self.is_matrix:
            sides[2] = np.array([[-1, -0.5, 0, 0.5], [-0.5, 0, 0.5, 1]])
        places = np.indices([side.shape[1] for side in sides] + [1 + self.is_matrix]).reshape(
            self.axes + 1, -1
        )
        corners = np.array([side[:, place] for side, place in zip(sides, places, strict=False)])
        return _trimmed(self._cells(corners[:, 0], corners[:, 1], places[-1]), self.is_matrix)

    def _cells(self, low: Floats, high: Floats, mirror: Floats) -> Floats:
        return np.concatenate([low, high, np.ones_like(low), mirror[None]]).T

    def bound(self, cells: Floats, floor: float, peaks: Sequence[Peak]) -> CellBounds:
        axes, columns = self.axes, np.ascontiguousarray(cells.T)
        low, high, mirror = columns[:axes], columns[axes : 2 * axes], columns[-1] > 0
        is_open = high == np.inf
        top = np.where(is_open, low, high)
        middle, half = (low + top) / 2, (top - low) / 2
        signs, probes = _pattern(axes)
        offsets, centre = signs * half[:, None], middle.copy()
        if self.is_matrix:
            first = middle[0] + offsets[0]
            offsets[1] += (signs[1] > 0) * first * half[2] ** 2
            offsets[2] *= first
            centre[2] = 0
        steps = np.abs(offsets).max(axis=1)
        points = centre[:, None] + np.concatenate([probes * steps[:, None], offsets], axis=1)
        theta = self._theta(points, middle[-1], mirror)
        centres, inner = self.points(theta[:, 0]), probes.shape[1]
        if self.is_matrix:
            theta[1, :inner, is_open.any(axis=0)] = np.inf
        else:
            theta[1:, :inner] += np.where(is_open, np.inf, 0.0)[:, None]

        parts = self.deviance.evaluate(theta)
        tangent = self.deviance.tangent(parts[:, :inner])
        ahead, behind = tangent.gains[:axes], tangent.gains[axes:]
        shares = offsets / np.maximum(steps, 1e-300)[:, None]
        rise = (shares * np.where(shares > 0, ahead[:, None], -behind[:, None])).sum(axis=0)
        upper = self.deviance.highest(parts[:, inner:], tangent.start + rise)

        heights = np.where(is_open.any(axis=0), np.nan, tangent.heights)
        losses = np.where(is_open, 0.0, -(ahead + behind) * tangent.unit)
        pieces = self._pieces(low, high, losses, upper == np.inf)
        # Cutting is of no use once rounding, which it cannot lessen, is all that keeps a cell open.
        rounding = axes * tangent.rounding
        is_stuck = (losses.sum(axis=0) < 2.2 * rounding) & (heights + rounding > floor + proof_gap(floor))
        columns[2 * axes : 3 * axes] = np.where(is_stuck & (heights < floor + rounding), 1, pieces)
        return CellBounds(columns.T, upper, centres, heights)

    def _theta(self, points: Floats, slope: Floats, mirror: Floats) -> Floats:
        theta = np.ones((self.axes + 1, *points.shape[1:]))
        theta[1:] = points
        if self.is_matrix:
            first, rest, turn = points
            theta[3] = first * slope + turn
            second = (theta[3] + turn) * slope + rest
            theta[1], theta[2] = np.where(mirror, second, first), np.where(mirror, first, second)
        return theta

    def _pieces(self, low: Floats, high: Floats, losses: Floats, failed: Floats) -> Floats:
        """Cut each axis by how much the tangent loses along it, which falls with the square of the width."""
        finest = self._finest_cut
        wanted = finest * np.sqrt(np.fmax(losses, 0) / np.fmax(losses.max(axis=0), 1e-300))
        is_wide = 1 + high > 2 * (1 + low)
        pieces = np.where(failed, 1 + is_wide, 2 ** np.rint(np.log2(np.fmax(wanted, 1))))
        pieces = np.where(high == np.inf, 1 + (low < _FARTHEST), pieces)
        if self.is_matrix:
            # The vertices stick out of the cone by a·δ², which must stay small beside 1 + b.
            excess = np.where(high[0] == np.inf, low[0], high[0]) * (high[2] - low[2]) ** 2 / (4 + 4 * low[1])
            pieces[2] = np.maximum(np.where(failed, 1, pieces[2]), 1 + (excess > 0.2))
            pieces[0] = np.where((high[0] == np.inf) & (excess > 0.5), 1, pieces[0])
        # Where the tangent loses nothing the cell has a better point, which smaller cells will find.
        return np.where((pieces == 1).all(axis=0) & ~failed & (high - low > 1e-9 * high), 2, pieces)

    def split(self, cells: Floats) -> Floats | None:
        axes = self.axes
        counts = cells[:, 2 * axes : 3 * axes].astype(np.int64)
        children = counts.prod(axis=1)
        if children.min() == 1:
            return None
        parents = np.repeat(np.arange(len(cells)), children)
        columns, counts = np.ascontiguousarray(cells.T)[:, parents], counts.T[:, parents]
        rank = np.arange(len(parents)) - (np.cumsum(children) - children)[parents]
        place = rank // (np.cumprod(counts, axis=0) // counts) % counts
        low, high = columns[:axes], columns[axes : 2 * axes]
        # Neighbours compute their common side by one formula from the same numbers, so no gap opens.
        shares = np.array([place, place + 1]) / counts
        with np.errstate(all="ignore"):
            growth = np.where(high == np.inf, 2 * np.log(4), np.log1p((high - low) / (1 + low)))
            sides = np.minimum(low + (1 + low) * np.expm1(shares * growth), high)
        if self.is_matrix:
            sides[:, 2] = low[2] + shares[:, 2] * (high[2] - low[2])
        columns[: 2 * axes] = np.where(shares == 1, high, sides).reshape(2 * axes, -1)
        return _trimmed(columns.T, self.is_matrix)


def _trimmed(cells: Floats, is_matrix: bool) -> Floats:
    """Without what the mirror image covers: g₂₂ > g₁₁, which is b > a·(1 − t²)."""
    if not is_matrix:
        return cells
    least_slope = np.minimum(np.abs(cells[:, 2]), np.abs(cells[:, 5]))  # no cell has t of both signs
    cells[:, 4] = np.minimum(cells[:, 4], cells[:, 3] * (1 + 1e-9 - least_slope**2))
    return cells[cells[:, 1] <= cells[:, 4]]


@cache
def _pattern(axes: int) -> tuple[Floats, Floats]:
    """The vertices of a cube, and its centre with the probes of each axis: first ahead, then behind."""
    signs = np.array(list(product((-1.0, 1.0), repeat=axes))).T
    probes = np.hstack([np.zeros((axes, 1)), -PROBE * np.eye(axes), PROBE * np.eye(axes)])
    return signs[..., None], probes[..., None]
