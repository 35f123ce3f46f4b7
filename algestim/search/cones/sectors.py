"""Cells for one 2×2 covariance matrix G: boxes that are bent to fit the round cone of such matrices.

The parameters are θ₀ = 1 and g₁₁, g₂₂, g₁₂, and the blocks are I + R·G·R' with |R|² at most twice
`LARGEST_EFFECT`. If g₁₁ ≥ g₂₂, then G = a·uu' + b·ee' with u = (1, t), e = (0, 1), |t| ≤ 1 and 0 ≤ b ≤ a. A
mirror image covers the rest. With u taken at the middle of a box in (a, b, t), and t = middle + δ,

    G = a·uu' + (b + a·δ²)·ee' + a·δ·(ue' + eu').

These three coefficients are the cell's linear coordinates. Its vertices lie outside the cone by only a·δ².
Far away even that is too much, and a coarser bound takes over.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.cones.boxes import BASIN_MARGIN, FARTHEST, LARGEST_EFFECT, Boxes, Flags, cube, grid
from algestim.search.cones.deviance import Deviance
from algestim.search.cones.elimination import COPIES, EPSILON
from algestim.search.objective import Peak

_UNIT = 1 / (2 * LARGEST_EFFECT)  # no block sees this much of G as more than the identity
_FIRST, _REST, _SLOPE = range(3)
_INNER = 7  # the centre and the probes


class Sectors(Boxes):
    """A cell's last entry says whether it is a mirror image."""

    is_round = True  # a semidefinite G has g₁₂² ≤ g₁₁·g₂₂

    def __init__(
        self,
        deviance: Deviance,
        span: float,
        theta: Callable[[Floats], Floats],
        points: Callable[[Floats], Floats],
    ) -> None:
        super().__init__(deviance, 3, span, theta, points)
        self.fewest_cells = 1200
        # W = R'R is in the traces of the matrices, and since R is triangular, det W is in their corners.
        blocks, matrices = deviance.blocks, deviance.blocks.matrices[:, 1:]
        self._errors = (4 * blocks.accuracy + 16 * EPSILON) * blocks.reach[:, 1]
        self._products, self._copies = (matrices[..., 0] + matrices[..., 2]).T, blocks.layout[:-1, COPIES]
        self._determinants = np.maximum(np.sqrt(matrices[:, 0, 0] * matrices[:, 1, 2]) - self._errors, 0) ** 2

    def cover(self, floor: float) -> Floats:
        edges = [*np.expm1(np.linspace(0, self.span, 6)).tolist(), np.inf]
        columns = grid([edges, edges, np.linspace(-1, 1, 7).tolist()])
        both = [np.vstack([columns, np.full(columns.shape[1], mirror)]) for mirror in (0, 1)]
        return self._trimmed(np.hstack(both)).T

    def peak(self, point: Floats) -> Peak:
        """Steps are taken in the eigenvectors of G."""
        theta = self.theta(point[None])[:, 0]
        theta[1:3] *= 1 + 4 * EPSILON  # so that rounding cannot have left the cone
        (small, large), ((_, x), (_, y)) = np.linalg.eigh(theta[[[1, 3], [3, 2]]])
        centre = np.array([large, small * (small > 1e-13 * large), 0])
        lengths = centre + _UNIT
        lengths[2] = np.sqrt(lengths[0] * lengths[1])
        peak = self._peak(
            point, theta, centre, partial(_turned, x, y), lengths, (centre == 0) & [True, True, False]
        )
        # The frame mixes the large entries into the small ones, whose rounding must fit the basin's margin.
        rounding = 0 if peak.basin is None else 64 * EPSILON * lengths[0] * np.abs(peak.basin[:, 1:]).max()
        return peak if rounding < BASIN_MARGIN else peak._replace(basin=None)

    def _radii(self, steps: Floats) -> Floats:
        """The largest eigenvalue in size."""
        spread = np.sqrt((steps[0] - steps[1]) ** 2 + 4 * steps[2] ** 2)
        return np.asarray((np.abs(steps[0] + steps[1]) + spread) / 2)

    def _place(self, columns: Floats, middle: Floats, half: Floats) -> tuple[Floats, Floats]:
        pattern, slope = cube(3), middle[_SLOPE]
        points = pattern * half[:, None]
        offsets = points[:, _INNER:]
        first = middle[_FIRST] + offsets[_FIRST]
        offsets[_REST] += (pattern[_REST, _INNER:] > 0) * half[_SLOPE] ** 2 * first
        offsets[_SLOPE] *= first
        steps = offsets[:, -1:]  # to the vertex that is ahead on every axis
        points[:, :_INNER] = pattern[:, :_INNER] * steps
        shares = offsets / np.maximum(steps, 1e-300)
        points[:_SLOPE] += middle[:_SLOPE, None]
        return _theta(points, slope, columns[-1] > 0), shares

    def _take_limits(self, theta: Floats, is_open: Flags) -> None:
        theta[1] += np.where(is_open.any(axis=0), np.inf, 0.0)

    def _amend(self, columns: Floats, upper: Floats, floor: float) -> None:
        low, high, needs = columns[:3], columns[3:6], columns[6:9]
        is_open = high[_FIRST] == np.inf
        bend = np.where(is_open, low[_FIRST], high[_FIRST]) * (high[_SLOPE] - low[_SLOPE]) ** 2 / 4
        # The elimination's errors hold only for vertices that are this near to the cone.
        upper[bend > 0.99 * (low[_REST] + _UNIT)] = np.inf
        far = np.flatnonzero(upper == np.inf)
        if len(far):
            upper[far] = self._coarse(columns[:, far])
        bend /= low[_REST] + _UNIT
        is_wide = 1 + high[:2, far] > 3 * (
            1 + low[:2, far] + [[0], [1]] * bend[far] * (low[_REST, far] + _UNIT)
        )
        needs[_SLOPE] = np.maximum(needs[_SLOPE], (bend > 0.5) & ~is_open)
        needs[_FIRST, far], needs[_REST, far] = (
            is_wide[0] & (low[_FIRST, far] < FARTHEST),
            is_wide[1] & ~is_open[far],
        )
        # At infinity the angle matters only if some blocks see nothing of u, so it is cut late and slowly.
        turns = (
            (high[_SLOPE, far] - low[_SLOPE, far]) ** 4 * low[_FIRST, far] > np.exp(self.span + 2)
        ) | ~is_open[far]
        needs[_SLOPE, far] = turns & (bend[far] > 0.1)

    def _coarse(self, columns: Floats) -> Floats:
        """A bound from the order of matrices alone.

        A block's determinant is 1 + a·u'Wu + b·e'We + ab·det W, whose terms are bounded one by one. Q and
        X'V⁻¹X are at least their values at a matrix that lies above G.
        """
        (first, rest, slope), high, is_mirror = columns[:3], columns[3:6], columns[-1] > 0
        main, other = np.where(is_mirror[:, None], self._products[1::-1, None], self._products[:2, None])
        cross = self._products[2]
        nearest = np.clip(-cross / np.maximum(2 * other, 1e-300), slope[:, None], high[_SLOPE, :, None])
        along = np.maximum(main + nearest * (cross + nearest * other) - 4 * self._errors, 0)
        across = np.maximum(other - self._errors, 0) + first[:, None] * self._determinants
        log_det = np.log1p(first[:, None] * along + rest[:, None] * across) @ self._copies
        log_det *= 1 - EPSILON * (len(self._copies) + 16)
        # L is bounded at the least a and b, and Q at the greatest.
        is_open = high[_FIRST] == np.inf
        ends = np.array([columns[:2], np.where(is_open, columns[:2], high[:2])]).swapaxes(0, 1)
        theta = _above(ends[0], ends[1], slope, high[_SLOPE], is_mirror)
        theta[1, 1, is_open] = np.inf
        parts = self.deviance.evaluate(theta)
        if self.deviance.restricted:
            plain = self.deviance.blocks.evaluate(theta[:, 0], restricted=False)
            log_det += parts[0, 0] - plain[0] - 2 * (parts[1, 0] + plain[1])
        return self.deviance.highest_given(np.array([log_det, 0 * slope, *parts[2:, 1]]))

    def _between(self, low: Floats, high: Floats, shares: Floats, counts: NDArray[np.int64]) -> Floats:
        sides = super()._between(low, high, shares, counts)
        sides[:, _SLOPE] = low[_SLOPE] + shares[:, _SLOPE] * (high[_SLOPE] - low[_SLOPE])
        return sides

    def _trimmed(self, columns: Floats) -> Floats:
        """Without what the mirror image covers: g₂₂ > g₁₁, which is b > a·(1 − t²)."""
        low, high = columns[:3], columns[3:6]
        least_slope = np.maximum(np.maximum(low[_SLOPE], -high[_SLOPE]), 0)
        high[_REST] = np.minimum(high[_REST], high[_FIRST] * (1 + 1e-9 - least_slope**2))
        return columns[:, low[_REST] <= high[_REST]]


def _turned(cosine: float, sine: float, number: Any) -> Floats:
    """The entries of uu', vv' and uv' + vu' as columns, for u = (cosine, sine) and v at a right angle."""
    x, y = number(cosine), number(sine)
    return np.array([[x * x, y * y, -2 * x * y], [y * y, x * x, 2 * x * y], [x * y, -x * y, x * x - y * y]])


def _above(first: Floats, rest: Floats, least: Floats, most: Floats, is_mirror: Flags) -> Floats:
    """A matrix above G for every t between the two: (u + δe)(u + δe)' is at most 2·uu' + 2δ²·ee'."""
    half = (most - least) / 2
    return _theta(np.array([2.01 * first, rest + 2.01 * half**2 * first, 0 * first]), least + half, is_mirror)


def _theta(points: Floats, slope: Floats, is_mirror: Flags) -> Floats:
    """From the coefficients of uu', ee' and ue' + eu'."""
    theta, (first, rest, turn) = np.ones((4, *points.shape[1:])), points
    theta[3] = first * slope + turn
    second = (theta[3] + turn) * slope + rest
    theta[1], theta[2] = np.where(is_mirror, second, first), np.where(is_mirror, first, second)
    return theta
