"""The concave likelihood of a log-linear model, and a proof that a point is at its maximum."""

from __future__ import annotations

import math

import numpy as np

from algestim.certification.matrices import least_eigenvalue_bound
from algestim.data.arrays import Floats
from algestim.models.discrete.log_linear.design import Cells
from algestim.search.information import Information
from algestim.search.objective import Derivatives, Objective

_EPSILON = 2.0**-52


def table_loglik(counts: Floats, probabilities: Floats) -> float:
    """With the multinomial coefficient, in terms that stay small however large the counts are."""
    fitted, seen = counts.sum() * probabilities, counts > 0
    if not fitted[seen].all():
        return -math.inf
    ratios = fitted[seen] / counts[seen]
    return _saturated_loglik(counts) - float(
        counts[seen] @ (ratios - 1 - np.log(ratios)) + fitted[~seen].sum()
    )


def _saturated_loglik(counts: Floats) -> float:
    values, repeats = np.unique(counts[counts > 0], return_counts=True)
    return _stirling_rest(counts.sum()) - float(
        repeats @ np.array(list(map(_stirling_rest, values.tolist())))
    )


def _stirling_rest(k: float) -> float:
    """log k! - k·log k + k."""
    if k < 100:
        return math.lgamma(k + 1) - k * math.log(k) + k
    return math.log(2 * math.pi * k) / 2 + (1 / 12 - (1 / 360 - 1 / (1260 * k * k)) / (k * k)) / k


class Coefficients(Objective):
    """The logarithms of the expected counts in `cells` are `columns @ point`; the other cells get nothing.

    This is Poisson's likelihood, which equals the multinomial one where the constant term is at its best.
    """

    def __init__(self, columns: Floats, counts: Floats, cells: Cells) -> None:
        self.columns, self.counts, self.cells = columns, counts[cells], cells
        self.lower, self.upper = np.full(columns.shape[1], -math.inf), np.full(columns.shape[1], math.inf)
        self.cost = len(columns) * (30 + columns.shape[1] * (2 + columns.shape[1] / 10))
        self.noise = 1e-11 + 1e-14 * counts.sum()
        self._saturated = _saturated_loglik(counts)
        self._logs = np.log(np.maximum(self.counts, 1))

    def derivatives(self, points: Floats) -> Derivatives:
        logs = points @ self.columns.T
        fitted = np.exp(logs)
        values = (self.counts * (logs - self._logs) + (self.counts - fitted)).sum(axis=1) + self._saturated
        curvatures = np.array([(self.columns.T * row) @ self.columns for row in fitted])
        return Derivatives(values, (self.counts - fitted) @ self.columns, curvatures)

    def params(self, points: Floats) -> Floats:
        fitted = np.zeros((len(points), len(self.cells)))
        fitted[:, self.cells] = np.exp(points @ self.columns.T)
        return np.asarray(fitted / fitted.sum(axis=1, keepdims=True))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        changes: Floats = rng.standard_normal((count, len(self.lower))) / np.abs(self.columns).max(axis=0)
        return self.guesses() + changes

    def guesses(self) -> Floats:
        """The uniform table, from which no fitted count is far too large."""
        return np.eye(1, len(self.lower)) * math.log(self.counts.mean())

    def information(self, params: Floats) -> Information:
        chances = params[self.cells]
        centred = self.columns[:, 1:] - chances @ self.columns[:, 1:]
        directions = np.zeros((len(params), centred.shape[1]))
        directions[self.cells] = chances[:, None] * centred
        return Information(self.counts.sum() * directions[self.cells].T @ centred, directions)

    def shortfall(self, point: Floats) -> float:
        """A proven bound on how far the maximum is above this point; infinity unless one provably exists.

        Let m be the fitted counts, r what their margins lack, and H the curvature. The table
        x = m·(1 + columns·H⁻¹r) has the observed margins, and Σ (x - m)²/m = r'H⁻¹r. If that is below every
        m, then x is positive, so the maximum exists (Haberman, 1974). By duality it bounds the shortfall.
        """
        (cells, size), sizes = self.columns.shape, np.abs(self.columns)
        fitted = np.exp(self.columns @ point)
        drift = (size + 4) * _EPSILON * (float((sizes @ np.abs(point)).max()) + 1)  # of `fitted`, relatively
        curvature = (self.columns.T * fitted) @ self.columns
        scales = curvature.diagonal() ** -0.5
        residuals = self.counts - fitted
        lacking = np.abs(residuals @ self.columns) + (cells + 4) * _EPSILON * (np.abs(residuals) @ sizes)
        least = least_eigenvalue_bound(curvature * scales * scales[:, None], (cells + 8) * _EPSILON)
        if not (least > 0 and drift < 1e-6):
            return math.inf
        step = 1.01 * float(np.linalg.norm(lacking * scales)) / math.sqrt(least)
        if not step**2 < fitted.min():
            return math.inf
        return float(1.01 * (step + drift * math.sqrt(fitted.sum())) ** 2)
