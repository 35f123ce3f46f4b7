"""Cells for the covariance matrix Σ = Σₖ θₖ·Aₖ of a sample, with any θ that makes it positive definite.

If the scale is free, cells are cones over simplices, and start as the orthants. Otherwise θ₀ = 1, and they
start as the parts of an octahedron round the cube |θₖ| ≤ 1. Each is halved along the edge that is longest in
the Fisher metric, so cells grow flat beside the singular matrices, as the likelihood's contours do.

Vertices stay on a grid, on which midpoints and probes are exact.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.data.covariance import least_correlation
from algestim.search.cones.basin import peak_at
from algestim.search.cones.blocks import Blocks
from algestim.search.cones.deviance import PROBE, Deviance
from algestim.search.cones.elimination import EPSILON, SQUARES_ERROR
from algestim.search.objective import Bounder, CellBounds, Peak

MOST_MATRICES = 4
WORST_CONDITION = 1e9  # of the sample's correlation matrix, and of the Fisher information at a mode
_GRID = 2.0**-46


class _White(NamedTuple):
    """The model in a basis in which the moments are the identity, to within `drift` in norm."""

    matrices: Floats
    errors: Floats  # their norms
    saturated: float  # at least the log-likelihood at Σ = S
    drift: float


class Spectra(NamedTuple):
    """For each cell: bounds on its ascending eigenvalues, its longest edge, and its centre's best scale."""

    low: Floats
    high: Floats
    edges: Floats
    scales: Floats


class Simplices(Bounder):
    """A cell is its vertices, and then the edge to halve; -1 if it cannot be halved.

    The log-likelihood is that of `n` observations with the moments `scatter`, plus `constant`. `inside` is a
    θ with a positive definite Σ. `theta` takes an objective's points to θ, and `points` back; both are rows.
    """

    cell_name = "regions"
    round_cost = 4e5

    def __init__(
        self,
        matrices: Floats,
        scatter: Floats,
        n: int,
        constant: float,
        inside: Floats,
        is_scaled: bool,
        theta: Callable[[Floats], Floats],
        points: Callable[[Floats], Floats],
    ) -> None:
        self.n, self.is_scaled, self.theta, self.points = n, is_scaled, theta, points
        self.count, size = len(matrices), len(scatter)
        # Powers of two bring the variables, and the matrices if they have a free scale, to a common size.
        units = 2.0 ** np.rint(np.log2(np.tensordot(inside, matrices, 1).diagonal()) / 2)
        self._matrices, self._scatter = matrices / units / units[:, None], scatter / units / units[:, None]
        self._lengths = 2.0 ** np.rint(np.log2(np.abs(self._matrices).max(axis=(1, 2))) * is_scaled)
        self._matrices /= self._lengths[:, None, None]
        self._constants = [
            -2 * constant,
            n * size * math.log(2 * math.pi),
            2 * n * float(np.log(units).sum()),
        ]
        self._edges = np.array(list(combinations(range(self.count), 2))).T
        self.cost = 3000 + 150 * size**2 + 2 * size**3

    @cached_property
    def _factor(self) -> Floats:
        return np.asarray(np.linalg.cholesky(self._scatter), float)

    @cached_property
    def deviance(self) -> Deviance:
        size, data = len(self._scatter), math.sqrt(self.n) * self._factor.T
        freedom = self.n * size * self.is_scaled
        constants = self._constants + ([freedom, -freedom * math.log(freedom)] if freedom else [])
        # The factor is exact for moments that differ by this share in every direction.
        looseness = EPSILON * size * (size + 4) / least_correlation(self._scatter)
        blocks = Blocks.plain(self._matrices[None], data[None, :, None], self.n)
        return Deviance(blocks, freedom, False, constants, looseness)

    @cached_property
    def _white(self) -> _White:
        whitener, size = np.linalg.inv(self._factor), len(self._scatter)
        sizes = np.abs(whitener) @ np.abs([*self._matrices, self._scatter]) @ np.abs(whitener).T
        errors = EPSILON * size * (4 * size + 16) * np.linalg.norm(sizes, axis=(1, 2))
        drift = np.linalg.norm(whitener @ self._scatter @ whitener.T - np.eye(size)) + errors[-1]
        # An error in the whitening moves the logarithm of every eigenvalue, and of det S, by about `drift`.
        slack = size * (4 * (drift + self.deviance.looseness) + 1e-9) if drift < 0.01 else math.inf
        misfit = 2 * np.log(self._factor.diagonal()).sum() + size - slack
        saturated = -(self.n * misfit + sum(self._constants)) / 2
        return _White(whitener @ self._matrices @ whitener.T, errors[:-1], saturated, float(drift))

    def cover(self, floor: float) -> Floats:
        signs = np.array(list(product((1.0, -1.0), repeat=self.count)))
        vertices = signs[:, :, None] * np.eye(self.count)
        if not self.is_scaled:
            vertices = 4 * vertices[signs[:, 0] > 0]
            vertices[:, :, 0] = 1
        return np.column_stack([vertices.reshape(len(vertices), -1), np.zeros(len(vertices))])

    def peak(self, point: Floats) -> Peak:
        """`basin` takes θ to its scale s, and to s times its step from the mode, in units of the radius."""
        theta = self.theta(point[None])[0] * self._lengths
        with np.errstate(all="ignore"):
            values, vectors = np.linalg.eigh(np.tensordot(theta, self._matrices, 1))
            white = (vectors.T @ self._matrices @ vectors / np.sqrt(values * values[:, None])).reshape(
                self.count, -1
            )
        lowest = self.deviance.lowest(self.deviance.evaluate(theta[:, None])[:, 0])
        if not (values[0] > values[-1] / WORST_CONDITION and np.linalg.cond(white) < WORST_CONDITION**0.5):
            return Peak(point, lowest)
        # The steps are orthonormal in the Fisher metric, whose norm is at least ρ.
        others = np.delete(np.eye(self.count), np.abs(theta).argmax() if self.is_scaled else 0, axis=1)
        frame = np.column_stack([theta, others]) if self.is_scaled else others
        axes = (frame @ np.linalg.inv(np.linalg.qr(white.T @ frame, mode="r")))[
            :, int(self.is_scaled) :
        ] * 0.999
        peak, radius = peak_at(self.deviance, point, theta, theta, axes, np.zeros(self.count - 1, bool))
        basin = np.linalg.inv(np.column_stack([theta, 0.999 * radius * axes])) if radius else None
        return peak._replace(basin=basin)

    def bound(self, cells: Floats, floor: float, peaks: Sequence[Peak]) -> CellBounds:
        vertices = cells[:, :-1].reshape(-1, self.count, self.count)
        centres = np.rint(vertices.mean(axis=1) / _GRID) * _GRID
        # The bound from the eigenvalues holds across the singular matrices too.
        low, high, edges, scales = self.eigenvalues(vertices, centres, floor)
        loss = least_loss(np.maximum(low, 1e-300), high, self.is_scaled)
        upper = np.where(high[:, 0] <= 0, -np.inf, self._white.saturated - self.n / 2 * loss)
        for basin in (peak.basin for peak in peaks if peak.basin is not None):
            steps = vertices @ basin.T
            upper[(np.linalg.norm(steps[..., 1:], axis=2) < steps[..., 0]).all(axis=1)] = -np.inf

        left, heights = np.flatnonzero(upper > floor), np.full(len(cells), np.nan)
        corners, middle = vertices[left].T, centres[left].T[:, None]
        parts = self.deviance.evaluate(np.hstack([middle, middle - PROBE * (corners - middle), corners]))
        parts[:, parts[SQUARES_ERROR] == np.inf] = np.nan  # such a probe may lie where H is not concave
        tangent = self.deviance.tangent(parts[:, : self.count + 1])
        by_cones = self.deviance.highest(parts[:, self.count + 1 :], tangent.start + tangent.gains)
        upper[left], heights[left] = np.minimum(upper[left], by_cones), tangent.heights
        # Halving is of no use once rounding is all that the tangent loses.
        edges[left[-tangent.gains.mean(axis=0) * tangent.unit < 1.1 * tangent.rounding]] = -1
        points = self.points(centres * scales[:, None] / self._lengths)
        return CellBounds(np.column_stack([cells[:, :-1], edges]), upper, points, heights)

    def eigenvalues(self, vertices: Floats, centres: Floats, floor: float) -> Spectra:
        """Enclose those of S⁻¹Σ by Gershgorin's discs at the vertices, in the centre's eigenvectors."""
        white, errors, saturated, drift = self._white
        size = white.shape[1]
        values, vectors = np.linalg.eigh(np.tensordot(centres, white, 1))
        across = vectors.swapaxes(1, 2)
        turned = (across[:, None] @ white @ vectors[:, None]).reshape(len(values), self.count, -1)
        corners = (vertices @ turned).reshape(-1, self.count, size, size)
        skew = np.abs(across @ vectors - np.eye(size)).max() / (EPSILON * (4 * size + 16))
        noise = (np.abs(vertices) @ errors).max(axis=1, keepdims=True) * (2 + 2 * skew)
        diagonals = corners.diagonal(0, 2, 3).copy()
        extents = np.abs(diagonals).max(axis=1)
        # At a point above the floor, eigenvalues are neither far below the moments' nor very far apart.
        least = np.full((len(values), 1), 0.1)
        if self.is_scaled:
            spread = 0.01 * math.exp(max(2 * (floor - saturated) / self.n, -40))
            least = np.maximum(
                least / (1 / extents).mean(axis=1)[:, None], spread * extents.max(axis=1)[:, None]
            )
        weights = np.sqrt(np.maximum(extents, least))
        radii = (np.abs(corners) @ (1 / weights)[:, None, :, None])[..., 0] * weights[:, None] - np.abs(
            diagonals
        )
        low = np.sort((diagonals - radii).min(axis=1), axis=1) - noise
        high = np.sort((diagonals + radii).max(axis=1), axis=1)
        high[:, 0] = np.minimum(high[:, 0], diagonals.max(axis=1).min(axis=1))
        low, high = low * (1 - 2 * drift), (high + noise) * (1 + 2 * drift)

        first, second = self._edges
        widths = np.sqrt(np.maximum(np.abs(values), least))
        changes = (corners[:, first] - corners[:, second]) / (widths[:, None] * widths[:, :, None])[:, None]
        lengths = np.einsum("neij,neij->ne", changes, changes)
        if self.is_scaled:  # a change of scale costs nothing, where the centre is plainly positive definite
            lengths -= (values[:, :1] > least) * changes.trace(0, 2, 3) ** 2 / size
        scales = (1 / values).mean(axis=1) if self.is_scaled else np.ones(len(values))
        return Spectra(low, high, lengths.argmax(axis=1).astype(float), scales)

    def split(self, cells: Floats) -> Floats | None:
        vertices, rows = cells[:, :-1].reshape(-1, self.count, self.count), np.arange(len(cells))
        first, second = self._edges[:, cells[:, -1].astype(int)]
        middles = (vertices[rows, first] + vertices[rows, second]) / 2
        if cells[:, -1].min() < 0 or (middles % _GRID).any():
            return None
        halves = np.array([vertices, vertices])
        halves[0, rows, first] = halves[1, rows, second] = middles
        return np.column_stack([halves.reshape(2 * len(cells), -1), np.zeros(2 * len(cells))])


def least_loss(low: Floats, high: Floats, is_scaled: bool) -> Floats:
    """A lower bound on Σ(log x + 1/x − 1) for x between `low` and `high`, at any common scale if `is_scaled`.

    With x the eigenvalues of S⁻¹Σ, the log-likelihood is n/2 times this below that of Σ = S. Each term is at
    least (1 − w)·log x + w − 1 − w·log w, for any w > 0. If the w have the mean 1, the scale drops out.
    """
    scale = np.ones((len(low), 1))
    if is_scaled:
        # The best scale is where scale/x has the mean 1. It lies between two neighbours among the ends.
        ends = np.sort(np.hstack([low, high]), axis=1)
        means = (ends[..., None] / np.clip(ends[..., None], low[:, None], high[:, None])).mean(axis=2)
        above = np.clip((means <= 1).sum(axis=1, keepdims=True), 1, ends.shape[1] - 1)
        scale = np.take_along_axis(ends, above + np.array([-1, 0]), axis=1).mean(axis=1, keepdims=True)
    nearest = np.clip(scale, low, high)
    is_held = nearest != scale
    if is_scaled:
        scale = is_held.sum(axis=1, keepdims=True) / (is_held / nearest).sum(axis=1, keepdims=True)
    weights = np.where(is_held, scale / nearest, 1)
    terms = (1 - weights) * np.log(np.where(weights < 1, low, high)) + weights - 1 - weights * np.log(weights)
    return np.asarray(np.fmax(terms.sum(axis=1) - 1e-12 * np.abs(terms).sum(axis=1), 0))
