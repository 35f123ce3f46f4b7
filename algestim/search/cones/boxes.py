"""Cells for variances: boxes that may reach to infinity.

The parameters are θ₀ = 1 and the variances. Units are such that a variance of 1 is about where it starts to
matter: its matrix is at most `LARGEST_EFFECT` times that of θ₀.

Both L and −Q rise with each variance. So a box with an infinite side is bounded by L on its finite face and
by Q at the limit, and no part of the region is cut off.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.precision import working_bits
from algestim.search.cones.basin import peak_at
from algestim.search.cones.deviance import PROBE, Deviance
from algestim.search.evidence import proof_gap
from algestim.search.objective import Bounder, CellBounds, Peak

MOST_AXES = 3
LARGEST_EFFECT = 2.01
FARTHEST = 1e30
BASIN_MARGIN = 1e-4  # the share of its radius that is left for the rounding of a step
_GROWTH = np.log(6)  # of 1 + variance, in each piece that is cut from an infinite side
_FINEST_CUT = 32
_BITS = 256

Flags = NDArray[np.bool_]


class Boxes(Bounder):
    """A cell is its lower corner, its upper corner, and for each axis how much it needs cutting, from 0 to 1.

    `theta` takes an objective's points (rows) to parameters (columns), and `points` takes them back. `span`
    is about how far the modes can lie, as log(1 + variance). The methods hold cells as columns.
    """

    cell_name = "regions"
    round_cost = 2e5
    is_round = False  # as `peak_at` means it

    def __init__(
        self,
        deviance: Deviance,
        axes: int,
        span: float,
        theta: Callable[[Floats], Floats],
        points: Callable[[Floats], Floats],
    ) -> None:
        self.deviance, self.axes, self.span, self.theta, self.points = deviance, axes, span, theta, points
        self.cost = (1 + 2 * axes + 2**axes) * (deviance.blocks.cost + 30)
        self.fewest_cells = (10, 100, 500)[axes - 1]
        self._unit = 1 / (LARGEST_EFFECT * axes)
        # The highest peak's height, centre and radius, for `cover`.
        self._best = -math.inf, np.ones(axes), 0.5

    def _cut(self, cells: int) -> int:
        """How many pieces an axis is worth. Cheap cells are cut into many, to save rounds."""
        return int(min(max((1.5 * self.round_cost / self.cost / cells) ** (1 / self.axes), 2), _FINEST_CUT))

    def cover(self, floor: float) -> Floats:
        """A grid with the best basin as one cell, and cells that grow with their distance from it."""
        _, centre, radius = self._best
        count, edges = min(max(2 * self._cut(1) // 3, 2), 14), []
        for value in centre.tolist():
            place, rim = math.log1p(value), 0.99 * radius * (value + self._unit)
            ends = [(max(value - rim, 0), 0.0), (value + rim, max(self.span, place + 1) + 1)]
            sides = {0.0, math.inf}
            for near, far in ends:
                if (first := math.log1p(near) - place) and near:
                    growth = ((far - place) / first) ** (1 / count)
                    sides |= {math.expm1(place + first * growth**k) for k in range(count + (far > 0))}
            edges.append(sorted(sides))
        return grid(edges).T

    def peak(self, point: Floats) -> Peak:
        """`basin` takes θ to the step from the mode, in units of the basin's radius."""
        theta = self.theta(point[None])[:, 0]
        # V is at least Σₖ lengthₖ·Vₖ, so steps of these lengths together change it by at most V.
        lengths = theta[1:] + self._unit
        return self._peak(point, theta, theta[1:], self._frame, lengths, theta[1:] == 0)

    def _frame(self, number: Any) -> Floats:
        return np.diag([number(1)] * self.axes)

    def _peak(
        self,
        point: Floats,
        theta: Floats,
        centre: Floats,
        frame: Callable[[Any], Floats],
        lengths: Floats,
        on_edge: Flags,
    ) -> Peak:
        """`centre` and `lengths` are along the columns of `frame`, which is given the type of its numbers."""

        def attempt(number: Any) -> tuple[Peak, float]:
            axes = np.concatenate([np.zeros((1, self.axes)), frame(number) * lengths])
            return peak_at(
                self.deviance,
                point,
                theta,
                np.append(1, frame(number) @ centre),
                axes,
                on_edge,
                self.is_round,
            )

        peak, radius = attempt(float)
        if not radius and self.deviance.in_balls and self._is_blurred(theta):
            from flint import arb

            with working_bits(_BITS):
                peak, radius = max((peak, radius), attempt(arb), key=lambda found: found[0].lowest)
        if peak.lowest > self._best[0]:
            self._best = peak.lowest, centre, radius or 0.1
        if not radius:
            return peak
        steps = np.concatenate([-centre[:, None], np.linalg.inv(frame(float))], axis=1)
        return peak._replace(basin=steps / ((1 - BASIN_MARGIN) * radius * lengths[:, None]))

    def _is_blurred(self, theta: Floats) -> bool:
        parts = self.deviance.evaluate(theta[:, None])[:, 0]
        highest = float(self.deviance.highest_given(parts))
        return highest - self.deviance.lowest(parts) > proof_gap(highest) / 100

    def _radii(self, steps: Floats) -> Floats:
        return np.asarray(np.abs(steps).max(axis=0))

    def _place(self, columns: Floats, middle: Floats, half: Floats) -> tuple[Floats, Floats]:
        """θ at the centre, the probes and the vertices; and each vertex as multiples of the steps."""
        pattern = cube(self.axes)
        theta = np.ones((self.axes + 1, pattern.shape[1], columns.shape[1]))
        theta[1:] = middle[:, None] + pattern * half[:, None]
        return theta, pattern[:, 1 + 2 * self.axes :]

    def _take_limits(self, theta: Floats, is_open: Flags) -> None:
        theta[1:] += np.where(is_open, np.inf, 0.0)[:, None]

    def bound(self, cells: Floats, floor: float, peaks: Sequence[Peak]) -> CellBounds:
        axes, inner, columns = self.axes, 1 + 2 * self.axes, np.array(cells.T, order="C")
        low, high = columns[:axes], columns[axes : 2 * axes]
        is_open = high == np.inf
        half = np.where(is_open, 0.0, (high - low) / 2)
        theta, shares = self._place(columns, low + half, half)
        centres, is_closed = self.points(theta[:, 0]), ~is_open.any(axis=0)
        self._take_limits(theta[:, :inner], is_open)

        parts = self.deviance.evaluate(theta)
        tangent = self.deviance.tangent(parts[:, :inner])
        ahead, behind = tangent.gains[:axes], tangent.gains[axes:]
        rise = (shares * np.where(shares > 0, ahead[:, None], -behind[:, None])).sum(axis=0)
        upper = self.deviance.highest(parts[:, inner:], tangent.start + rise)
        losses = np.fmax(-(ahead + behind) * tangent.unit - 2.5 * tangent.rounding, 0)
        # Across an infinite side, the loss is usually in L.
        losses *= is_closed | (losses > 0.1 * (upper - floor))
        needs = np.sqrt(losses / np.maximum(losses.max(axis=0), 1e-300))
        needs[1 + high > 10 * (1 + np.abs(low))] = 1  # the probes see too little of such a wide cell
        columns[2 * axes : 3 * axes] = np.where(upper == np.inf, 1 + high > 2 * (1 + low), needs)
        columns[2 * axes : 3 * axes][is_open] = low[is_open] < FARTHEST
        # Where the tangent loses nothing, either the cell holds a better point or rounding keeps it open.
        is_flat = ~columns[2 * axes : 3 * axes].any(axis=0) & (upper < np.inf)
        is_rounding = 3 * axes * tangent.rounding > np.maximum(upper - floor - proof_gap(floor), 0)
        columns[2 * axes : 3 * axes] += is_flat & ~is_rounding & (half > 1e-9 * np.abs(low))
        self._amend(columns, upper, floor)

        for basin in (peak.basin for peak in peaks if peak.basin is not None):
            steps = basin @ theta[:, inner:].reshape(axes + 1, -1)
            upper[is_closed & (self._radii(steps).reshape(2**axes, -1).max(axis=0) < 1)] = -np.inf
        return CellBounds(columns.T, upper, centres, np.where(is_closed, tangent.heights, np.nan))

    def _amend(self, columns: Floats, upper: Floats, floor: float) -> None:
        """Change bounds and needs in place."""

    def split(self, cells: Floats) -> Floats | None:
        axes, columns = self.axes, cells.T
        needs, is_open = columns[2 * axes : 3 * axes], columns[axes : 2 * axes] == np.inf
        counts = np.maximum(np.rint(needs * self._cut(len(cells))), 1).astype(np.int64)
        counts[is_open] = np.minimum(counts[is_open], 4)
        children = counts.prod(axis=0)
        if children.min() == 1:
            return None
        columns, counts = np.repeat(columns, children, axis=1), np.repeat(counts, children, axis=1)
        rank = np.arange(columns.shape[1]) - np.repeat(np.cumsum(children) - children, children)
        place = rank // (np.cumprod(counts, axis=0) // counts) % counts
        # Neighbours compute their common side by one formula from the same numbers, so no gap opens.
        shares = np.array([place, place + 1]) / counts
        low, high = columns[:axes], columns[axes : 2 * axes]
        sides = np.minimum(self._between(low, high, shares, counts), high)
        columns[: 2 * axes] = np.where(shares == 1, high, sides).reshape(2 * axes, -1)
        return self._trimmed(columns).T

    def _between(self, low: Floats, high: Floats, shares: Floats, counts: NDArray[np.int64]) -> Floats:
        """Even steps in log(1 + variance)."""
        growth = np.where(high == np.inf, counts * _GROWTH, np.log1p((high - low) / (1 + np.abs(low))))
        return np.asarray(low + (1 + low) * np.expm1(shares * growth))

    def _trimmed(self, columns: Floats) -> Floats:
        return columns


def grid(edges: list[list[float]]) -> Floats:
    """The cells between these edges along each axis, as columns."""
    places = np.indices([len(each) - 1 for each in edges]).reshape(len(edges), -1)
    columns = np.zeros((3, *places.shape))
    for axis, each in enumerate(map(np.array, edges)):
        columns[0, axis], columns[1, axis] = each[places[axis]], each[places[axis] + 1]
    return columns.reshape(-1, places.shape[1])


@cache
def cube(axes: int) -> Floats:
    """The centre, the probes for the steps ahead and for those behind, and the vertices."""
    vertices = np.array(list(product((-1.0, 1.0), repeat=axes))).T
    return np.hstack([np.zeros((axes, 1)), -PROBE * np.eye(axes), PROBE * np.eye(axes), vertices])[..., None]
