"""The log-likelihood of seemingly unrelated regressions, with Σ profiled out and with Σ free."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from algestim.algebra.matrices import LOG_2PI, block_diagonal, triangle
from algestim.data.arrays import Floats
from algestim.models.gaussian.likelihood import ProfiledInformation, pair_curvature, wishart_roots
from algestim.models.regression.sur.regression import Regression, span_of
from algestim.runtime.schedule import BRIEF_BUDGET
from algestim.search.local.modes import affordable_starts
from algestim.search.objective import Derivatives, Objective


class Steps(Objective):
    """The coordinates are steps from least squares along each equation's orthonormal regressors.

    Each equation is scaled so that its least squares residual has length one. The residuals E have two parts:
    `inside`, in the span of all the regressors, and `outside`, which no coefficient changes.
    """

    def __init__(self, regressions: list[Regression], n: int) -> None:
        self.n, self.size = n, len(regressions)
        self.lengths = np.array([np.linalg.norm(own.residual) for own in regressions])
        residuals = np.column_stack([own.residual for own in regressions]) / self.lengths
        span = span_of(regressions)
        self.regressors = span.T @ np.hstack([own.basis for own in regressions])
        self.inside = span.T @ residuals
        self.outside = np.asarray(np.linalg.qr(residuals - span @ self.inside, "r"))
        self.equations = np.repeat(range(self.size), [own.basis.shape[1] for own in regressions])
        self.start = np.concatenate([own.least_squares for own in regressions])
        self.directions = (
            block_diagonal([own.directions for own in regressions]) * self.lengths[self.equations]
        )
        self.constant = -n * (self.size * (LOG_2PI + 1 - np.log(n)) / 2 + np.log(self.lengths).sum())
        count = len(self.equations)
        self.lower, self.upper = np.full(count, -np.inf), np.full(count, np.inf)
        self.cost = 4000 + count**2 * (20 + self.size / 3 + count / 15)
        self.start_count = int(np.clip(affordable_starts(self, 2 * BRIEF_BUDGET), 8, self.start_count))

    @cached_property
    def gram(self) -> Floats:
        return self.regressors.T @ self.regressors

    def residuals(self, points: Floats) -> Floats:
        steps = points[..., None] * (self.equations[:, None] == np.arange(self.size))
        outside = np.broadcast_to(self.outside, (len(points), *self.outside.shape))
        return np.concatenate([self.inside - self.regressors @ steps, outside], axis=1)

    def _terms(self, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """With E = QR: log det R, W = (EᵀE)⁻¹, XᵀQ and XᵀEW."""
        basis, factor = np.linalg.qr(self.residuals(points))
        pivots = np.abs(factor.diagonal(0, 1, 2))
        inverse = np.linalg.inv(np.where((pivots > 0).all(axis=1)[:, None, None], factor, np.nan))
        crossed = self.regressors.T @ basis[:, : len(self.inside)]
        return np.log(pivots).sum(axis=1), inverse @ inverse.mT, crossed, crossed @ inverse.mT

    def derivatives(self, points: Floats) -> Derivatives:
        log_volume, precision, crossed, pulls = self._terms(points)
        pulls = pulls[:, :, self.equations]
        curvatures = precision[:, self.equations[:, None], self.equations] * (
            self.gram - crossed @ crossed.mT
        )
        curvatures -= pulls * pulls.mT
        return Derivatives(
            self.constant - self.n * log_volume, self.n * pulls.diagonal(0, 1, 2), self.n * curvatures
        )

    @property
    def units(self) -> Floats:
        """Those of Σ's upper triangle."""
        return np.asarray(np.outer(self.lengths, self.lengths)[triangle(self.size)] / self.n)

    def params(self, points: Floats) -> Floats:
        residuals = self.residuals(points)
        entries = (residuals.mT @ residuals)[:, *triangle(self.size)]
        return np.hstack([self.start + points @ self.directions.T, entries * self.units])

    def locate(self, params: Floats) -> Floats:
        return np.linalg.solve(self.directions, params[: len(self.start)] - self.start)

    def guesses(self) -> Floats:
        return np.zeros((1, len(self.start)))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """A rival mode makes some combination of the residuals small; half of the starts aim at one."""
        weights = rng.standard_normal((count, self.size)) * 10 ** rng.uniform(-1, 1, (count, self.size))
        aimed = (
            np.linalg.lstsq(self.regressors, self.inside @ weights.T, 1e-3)[0].T / weights[:, self.equations]
        )
        noise = rng.standard_normal(aimed.shape) / np.sqrt(np.bincount(self.equations))[self.equations]
        noise *= 10 ** rng.uniform(-1, 1, (count, 1))
        return np.asarray(np.where(rng.random((count, 1)) < 0.5, aimed.clip(-1e3, 1e3) + noise / 30, noise))

    def information(self, params: Floats) -> ProfiledInformation:
        """That of all the parameters, at a point where Σ is at its best."""
        point, (rows, columns) = self.locate(params)[None], triangle(self.size)
        residuals, own = self.residuals(point)[0], self.equations[:, None]
        crossed = self.regressors.T @ residuals[: len(self.inside)]
        drift = -(crossed[:, rows] * (own == columns) + crossed[:, columns] * (own == rows)) * self.units
        factor = np.linalg.qr(residuals).R.T * self.lengths[:, None] / self.n**0.5
        return ProfiledInformation(
            self.derivatives(point).curvatures[0],
            np.vstack([self.directions, drift.T]),
            known=self.n * self._terms(point)[1][0].diagonal()[self.equations],
            blocks=wishart_roots(factor[None], np.array([self.n])),
        )


class Joint(Objective):
    """The steps, and then the upper triangle of nΣ for the scaled equations."""

    def __init__(self, steps: Steps) -> None:
        self._steps, self._count = steps, len(steps.lower)
        rows, columns = triangle(steps.size)
        self.lower = np.concatenate([steps.lower, np.where(rows == columns, 0, -np.inf)])
        self.upper = np.full(len(self.lower), np.inf)
        self.cost = 4000 + 40 * len(self.lower) ** 2

    def locate(self, params: Floats) -> Floats:
        return np.concatenate([self._steps.locate(params), params[self._count :] / self._steps.units])

    def derivatives(self, points: Floats) -> Derivatives:
        steps, count, (rows, columns) = self._steps, self._count, triangle(self._steps.size)
        sigma = np.empty((len(points), steps.size, steps.size))
        sigma[:, rows, columns] = sigma[:, columns, rows] = np.nan_to_num(points[:, count:])
        values, vectors = np.linalg.eigh(sigma)
        precision, residuals = vectors / values[:, None] @ vectors.mT, steps.residuals(points[:, :count])
        weighted = residuals @ precision
        misfits = precision - weighted.mT @ weighted
        pulls, halves = (
            steps.regressors.T @ weighted[:, : len(steps.inside)],
            np.where(rows == columns, 0.5, 1),
        )
        own = precision[:, steps.equations]
        border = (pulls[..., rows] * own[..., columns] + pulls[..., columns] * own[..., rows]) * halves
        corner = pair_curvature(precision, misfits, rows, columns) / 2
        curvatures = np.block([[own[..., steps.equations] * steps.gram, border], [border.mT, corner]])
        gradients = np.hstack([pulls[:, range(count), steps.equations], -misfits[:, rows, columns] * halves])
        misfit = np.log(values).sum(axis=1) + (weighted * residuals).sum(axis=(1, 2)) - steps.size
        return Derivatives(steps.constant - steps.n / 2 * misfit, steps.n * gradients, steps.n * curvatures)

    def params(self, points: Floats) -> Floats:
        steps, count = self._steps, self._count
        return np.hstack(
            [steps.start + points[:, :count] @ steps.directions.T, points[:, count:] * steps.units]
        )

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return np.array(
            [self.locate(params) for params in self._steps.params(self._steps.starts(count, rng))]
        )
