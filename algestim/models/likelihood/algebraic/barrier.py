"""A barrier method in floats, which proposes where a concave function is highest on a polyhedron."""

import math
from dataclasses import dataclass

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.work import Work

_NEWTON_STEPS = 200
_BARRIERS = 0.1 ** np.arange(1, 12)  # the walls' weights in turn, relative to the least of a logarithm


@dataclass(frozen=True)
class Objective:
    """Σ weight·log(logs·p) + pᵀ·quadratic·p, for points p that end in 1."""

    logs: Floats
    weights: Floats
    quadratic: Floats

    def slopes(self, point: Floats) -> Floats:
        return (self.weights / (self.logs @ point) @ self.logs + 2 * self.quadratic @ point)[:-1]

    def maximise(self, point: Floats, tolerance: float = 1e-6) -> Floats | None:
        """Damped Newton steps, until the decrement is below `tolerance`; None if they do not get there."""
        for _ in range(_NEWTON_STEPS):
            if not ((values := self.logs @ point) > 0).all():
                return None
            scaled = self.logs[:, :-1] * (np.sqrt(self.weights) / values)[:, None]
            gradient, curvature = self.slopes(point), scaled.T @ scaled - 2 * self.quadratic[:-1, :-1]
            sizes = np.sqrt(np.diag(curvature))
            if not (sizes.all() and np.isfinite(curvature).all()):
                return None
            balanced = curvature / sizes / sizes[:, None]
            if len(sizes) and np.linalg.eigvalsh(balanced)[0] < 1e-15:
                return None
            step = np.r_[np.linalg.solve(balanced, gradient / sizes) / sizes, 0]
            decrement = math.sqrt(max(gradient @ step[:-1], 0) / self.weights.min(initial=1))
            if decrement < tolerance:
                return np.asarray(point + step)
            point = point + step * self._length(point, step, self.logs @ step / values, decrement)
        return None

    def _length(self, point: Floats, step: Floats, growth: Floats, decrement: float) -> float:
        """The best of a few multiples of a step that keep every logarithm's argument positive."""
        longest = 1 / max(-float(growth.min(initial=0)), 0.9)
        if decrement < 0.25:
            return min(1, 0.9 * longest)

        def gain(length: float) -> float:
            rise = length * step @ self.quadratic @ (2 * point + length * step)
            return float(self.weights @ np.log1p(length * growth) + rise)

        return max([0.9 * longest, 0.5 * longest, min(1 / (1 + decrement), 0.9 * longest)], key=gain)


def binding_walls(objective: Objective, walls: Floats, work: Work) -> tuple[Floats, list[int]] | None:
    """A point near the maximum where walls·p ≥ 0, and the walls that seem to hold it back."""
    from scipy.optimize import nnls

    forms = np.vstack([objective.logs, walls])
    if (point := _interior(forms)) is None:
        return None
    before = point
    for barrier in _BARRIERS * objective.weights.min(initial=1) if len(walls) else ():
        work.remaining()
        weights = np.r_[objective.weights, np.full(len(walls), barrier)]
        if (nearer := Objective(forms, weights, objective.quadratic).maximise(point, 0.1)) is None:
            break  # rounding may hide the slack of a wall
        before, point = point, nearer
    # The slack of a wall that binds shrinks with the barrier's weight, or with its square root.
    close = np.flatnonzero(walls @ point < 0.5 * (walls @ before))
    if len(close):  # where more walls meet than need to, this picks some that all push
        close = close[nnls(walls[close, :-1].T, -objective.slopes(point))[0] > 0]
    return point[:-1], close.tolist()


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
    return np.asarray(ray / ray[-1])
