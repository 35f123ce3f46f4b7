"""The log-likelihood of an affine covariance model, for a search of the positive definite matrices."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from algestim.algebra.matrices import LOG_2PI
from algestim.data.arrays import Floats
from algestim.data.covariance import least_correlation
from algestim.models.gaussian.affine.span import Span
from algestim.search.cones.simplices import MOST_MATRICES, WORST_CONDITION, Simplices
from algestim.search.local.modes import affordable_starts
from algestim.search.objective import Derivatives, Objective

_NUMBERS_AT_ONCE = 2**21


class AffineObjective(Objective):
    """The coordinates are the parameters over `unit`, and `scatter` is the moments over `unit`.

    `inside` is a point whose Σ is positive definite. With `frame`, the coordinates are those of a step from
    `inside` along its columns.
    """

    def __init__(
        self, span: Span, scatter: Floats, n: int, unit: float, inside: Floats, frame: Floats | None = None
    ) -> None:
        self.span, self.scatter, self.n, self.unit, self.inside, self.frame = (
            span,
            scatter,
            n,
            unit,
            inside,
            frame,
        )
        count, size = len(inside), len(scatter)
        self.upper = np.full(count, np.inf)
        self.lower, self.is_scaled = -self.upper, not span.offset.any()
        self.cost = 5000 + 150 * size**2 + 0.4 * count * size**2 * (count / 3 + 3 * size)
        self.start_count = int(np.clip(affordable_starts(self), 8, 100))
        self.noise = 1e-11 + 1e-13 * n

    def sigmas(self, points: Floats) -> Floats:
        basis = self.span.basis
        return np.asarray(
            (points @ basis.reshape(len(basis), -1)).reshape(-1, *basis.shape[1:]) + self.span.offset
        )

    def _whiteners(self, points: Floats) -> tuple[Floats, Floats]:
        """W with WΣW' = I, and log det Σ; NaN unless Σ is positive definite."""
        sigmas = np.nan_to_num(self.sigmas(points), posinf=0, neginf=0)
        units = np.sqrt(np.abs(sigmas.diagonal(0, 1, 2))) + 1e-150
        values, vectors = np.linalg.eigh(sigmas / units[:, None] / units[..., None])
        whiteners = vectors.swapaxes(1, 2) / np.sqrt(values)[..., None] / units[:, None]
        return whiteners, np.log(values * units**2).sum(axis=1)

    def _placed(self, points: Floats) -> Floats:
        return points if self.frame is None else self.inside + points @ self.frame.T

    def derivatives(self, points: Floats) -> Derivatives:
        basis, size = self.span.basis, len(self.scatter)
        if len(points) > 1 and len(points) * basis.size > _NUMBERS_AT_ONCE:
            halves = map(self.derivatives, np.array_split(points, 2))
            return Derivatives(*map(np.concatenate, zip(*halves, strict=True)))
        with np.errstate(all="ignore"):
            whiteners, log_dets = self._whiteners(self._placed(points))
            across = whiteners.swapaxes(1, 2)
            moments = whiteners @ self.scatter @ across
            steps = (whiteners[:, None] @ basis @ across[:, None]).reshape(len(points), len(basis), -1)
            steps = steps if self.frame is None else self.frame.T @ steps
            misfit = moments - np.eye(size)
            bent = steps.reshape(len(points), -1, size) @ (moments + misfit)
            curvatures = steps @ bent.reshape(steps.shape).swapaxes(1, 2)
            values = log_dets + moments.trace(0, 1, 2) + size * (LOG_2PI + np.log(self.unit))
            gradients = (steps @ misfit.reshape(len(points), -1, 1))[..., 0]
        return Derivatives(-self.n / 2 * values, self.n / 2 * gradients, self.n / 2 * curvatures)

    def params(self, points: Floats) -> Floats:
        return self._placed(points) * self.unit

    @cached_property
    def projection(self) -> Floats:
        """The point whose Σ is nearest to the moments. It need not be positive definite."""
        return self.span.project(self.scatter)

    def _towards(self, targets: Floats, shares: Floats) -> Floats:
        """From `inside` to each target, but at most these shares of the way to a singular matrix."""
        start = self._rescaled(self.inside[None])
        whitener = self._whiteners(start)[0][0]
        least = np.linalg.eigvalsh(whitener @ self.sigmas(targets) @ whitener.T)[:, 0]
        return self._rescaled(start + (targets - start) * (shares / np.maximum(1 - least, shares))[:, None])

    def _rescaled(self, points: Floats) -> Floats:
        if not self.is_scaled:
            return points
        whiteners = self._whiteners(points)[0]
        return np.asarray(points * (whiteners @ self.scatter * whiteners).sum(axis=2).mean(axis=1)[:, None])

    def guesses(self) -> Floats:
        return self._towards(self.projection[None], np.array([0.99]))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Lower modes lie near matrices of low rank, so each start heads for a random one."""
        size = len(self.scatter)
        roots = rng.standard_normal((count, size, size)) * (
            np.arange(size) < rng.geometric(0.4, (count, 1, 1))
        )
        roots /= np.linalg.norm(roots, axis=2, keepdims=True)
        roots *= np.sqrt(self.sigmas(self._rescaled(self.inside[None]))[0].diagonal())[:, None]
        return self._towards(
            self.span.project(roots @ roots.swapaxes(1, 2)), 1 - 10 ** rng.uniform(-2, 0, count)
        )

    def bounder(self) -> Simplices | None:
        span = self.span
        matrices = len(span.unknowns) + (not self.is_scaled)
        if not 1 < matrices <= MOST_MATRICES or least_correlation(self.scatter) < 1 / WORST_CONDITION:
            return None
        basis = span.basis if self.is_scaled else np.array([span.offset, *span.basis])
        constant = -self.n * len(self.scatter) * float(np.log(self.unit)) / 2
        inside = self._theta(self.inside[None])[0]
        return Simplices(
            basis, self.scatter, self.n, constant, inside, self.is_scaled, self._theta, self._points
        )

    def _theta(self, points: Floats) -> Floats:
        return points if self.is_scaled else np.column_stack([np.ones(len(points)), points])

    def _points(self, theta: Floats) -> Floats:
        return theta if self.is_scaled else theta[:, 1:]
