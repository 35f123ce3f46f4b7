"""Propose the walls that bind at the maximum of a concave function on a polyhedron: a barrier method."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.deadline import checked
from algestim.search.objective import Derivatives, Objective

_DECADES = 12  # by which the walls' weight falls below the least of a logarithm


@dataclass(frozen=True)
class LogQuadratic:
    """Σ weight·log(logs·p) + pᵀ·quadratic·p, where p is a point with a 1 appended."""

    logs: Floats
    weights: Floats
    quadratic: Floats

    def gradient(self, point: Floats) -> Floats:
        whole = np.r_[point, 1]
        return np.asarray(self.weights / (self.logs @ whole) @ self.logs + 2 * self.quadratic @ whole)[:-1]

    def maximum(self, start: Floats, tolerance: float) -> Floats | None:
        """None if the climb does not settle. `tolerance` is relative to the least weight."""
        from algestim.search.local.ascent import climb

        if not len(start):
            return start
        try:
            gain = _Gain(self, start)
        except np.linalg.LinAlgError:
            return None
        ends = climb(gain, np.zeros((1, len(start))), tolerance=tolerance)
        return gain.params(ends.points)[0] if ends.settled[0] else None


class _Gain(Objective):
    """The rise from a point, in coordinates in which the curvature there is the identity.

    A wall's weight may be 10⁻¹⁶ of a count, so the function's own values would hide the last steps.
    """

    def __init__(self, function: LogQuadratic, origin: Floats) -> None:
        whole, least = np.r_[origin, 1], function.weights.min(initial=1)
        if not ((arguments := function.logs @ whole) > 0).all():
            raise np.linalg.LinAlgError
        rates, bends = function.logs[:, :-1] / arguments[:, None], -2 * function.quadratic[:-1, :-1] / least
        self._origin, self._weights = origin, function.weights / least
        self._axes = np.linalg.inv(np.linalg.cholesky(rates.T * self._weights @ rates + bends)).T
        self._rates, self._bends = rates @ self._axes, self._axes.T @ bends @ self._axes
        self._slopes = 2 * (function.quadratic @ whole)[:-1] @ self._axes / least
        self.upper = np.full(len(origin), np.inf)
        self.lower, self.cost = -self.upper, rates.size * len(origin)

    def derivatives(self, points: Floats) -> Derivatives:
        growth, slopes = points @ self._rates.T, self._slopes - points @ self._bends
        scaled = self._rates * (np.sqrt(self._weights) / (1 + growth))[:, :, None]
        return Derivatives(
            np.log1p(growth) @ self._weights + ((self._slopes + slopes) * points).sum(axis=1) / 2,
            self._weights / (1 + growth) @ self._rates + slopes,
            scaled.transpose(0, 2, 1) @ scaled + self._bends,
        )

    def params(self, points: Floats) -> Floats:
        return np.asarray(self._origin + points @ self._axes.T)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return np.zeros((count, len(self._origin)))


def binding_walls(objective: LogQuadratic, walls: Floats) -> tuple[Floats, list[int]] | None:
    """A point near the maximum where walls·p ≥ 0, and the walls that seem to hold it back."""
    from scipy.optimize import nnls

    forms = np.vstack([objective.logs, walls])
    if (point := _interior(forms)) is None:
        return None
    # The climbs follow the central path, on which no logarithm is lighter than the barrier.
    before, least = point, objective.weights.min(initial=1)
    barriers = least * 10.0 ** np.arange(
        math.ceil(math.log10(objective.weights.max(initial=1) / least)), -_DECADES, -1
    )
    for barrier in checked(barriers if len(walls) else barriers[barriers >= least]):
        weights = np.r_[np.maximum(objective.weights, barrier), np.full(len(walls), barrier)]
        if (nearer := LogQuadratic(forms, weights, objective.quadratic).maximum(point, 1e-3)) is None:
            break  # rounding may hide the slack of a wall
        before, point = point, nearer
    # The slack of a wall that binds shrinks with the barrier's weight, or with its square root.
    close = np.flatnonzero(walls @ np.r_[point, 1] < 0.5 * (walls @ np.r_[before, 1]))
    if len(close):  # where more walls meet than need to, this picks some that all push
        close = close[nnls(walls[close, :-1].T, -objective.gradient(point))[0] > 0]
    return point, close.tolist()


def _interior(forms: Floats) -> Floats | None:
    """A point at which every form is positive, found as a ray so that its distance does not matter."""
    from scipy.optimize import linprog

    width = forms.shape[1]
    rows = np.vstack([forms, np.eye(width)[-1]])
    scales = np.abs(forms).max(axis=0, initial=0) + (np.abs(forms).max(axis=0, initial=0) == 0)
    rows = rows / scales
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    answer = linprog(
        -np.eye(width + 1)[-1], np.c_[-rows, np.ones(len(rows))], np.zeros(len(rows)), bounds=(-1, 1)
    )
    if not answer.success or answer.x[-1] < 1e-9:
        return None
    ray = answer.x[:-1] / scales
    return np.asarray(ray[:-1] / ray[-1])
