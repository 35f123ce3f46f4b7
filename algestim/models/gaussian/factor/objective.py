"""The log-likelihood of a factor model: in ψ alone for the search, and in all parameters for inference."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from algestim.algebra.matrices import LOG_2PI
from algestim.data.arrays import Floats
from algestim.data.covariance import SINGULAR, Covariance
from algestim.models.gaussian.factor.loadings import Triangle
from algestim.models.gaussian.likelihood import pair_curvature
from algestim.search.objective import Derivatives, Objective

_LEAST_GAP = 1e-12  # between the last eigenvalue that makes a factor and the next
_TYPICAL_SWEEPS = 50
_MEETING = 0.02


class _Standardised(Objective):
    """The coordinates are for variables of variance one."""

    def __init__(self, triangle: Triangle, moments: Covariance) -> None:
        deviations = np.sqrt(moments.S.diagonal())
        self._triangle, self._n, self.units = triangle, moments.n, triangle.units(deviations)
        self.correlation = moments.S / deviations / deviations[:, None]
        self._constant = -moments.n * (triangle.size * LOG_2PI / 2 + np.log(deviations).sum())


class Uniquenesses(_Standardised):
    """Given ψ, the best loadings come from a basis in which Ψ and S are both diagonal.

    In the directions where Ψ is smallest against S, one for each factor, the model matches S; in the others
    it is Ψ. No step divides by ψ, so a Heywood case is an ordinary point on a side of the box.
    """

    def __init__(self, triangle: Triangle, moments: Covariance, names: Sequence[str]) -> None:
        super().__init__(triangle, moments)
        size, self._names = triangle.size, names
        self.lower, self.upper = np.zeros(size), np.full(size, np.inf)
        self.cost = 3000 + 130 * size**2 + (0.2 + triangle.factors / 10) * size**3
        self._is_singular = moments.singular
        factor = np.linalg.cholesky(self.correlation + moments.singular * np.eye(size))
        self._whitener = np.linalg.inv(factor)
        if not moments.singular:
            self.approach_cost = _TYPICAL_SWEEPS * size * triangle.factors * (size + 8 * triangle.factors) / 8
            self.meeting = _MEETING * self._unexplained.min()

    def _basis(self, psi: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Columns W, the diagonals of WᵀΨW (ascending) and of WᵀSW, and log det W."""
        whitener = self._whitener
        if (
            self._is_singular
        ):  # S + Ψ then stands in for S, and a ridge below the data's rounding keeps it definite
            ridge = np.eye(psi.shape[1]) * (psi[:, None] + 2 * SINGULAR * psi.shape[1])
            whitener = np.linalg.inv(np.linalg.cholesky(self.correlation + ridge))
        own, vectors = np.linalg.eigh(whitener * psi[:, None] @ whitener.mT)
        total = 1 - own if self._is_singular else np.ones_like(own)
        return whitener.mT @ vectors, own, total, np.log(whitener.diagonal(0, -2, -1)).sum(axis=-1)

    def derivatives(self, points: Floats) -> Derivatives:
        factors = self._triangle.factors
        is_defined = np.isfinite(points).all(axis=1) & ((points == 0).sum(axis=1) <= factors)
        basis, own, total, log_volume = self._basis(np.where(is_defined[:, None], points, 1))
        is_common = (own < total) & (np.arange(own.shape[1]) < factors)
        fitted = np.where(is_common, total, own)
        misfit = (np.log(fitted) + total / fitted).sum(axis=1) - 2 * log_volume
        basis /= np.sqrt(fitted)[:, None]
        unique, ratios = basis * ~is_common[:, None], (total / fitted)[:, None]
        precision, squared = unique @ unique.mT, unique * ratios @ unique.mT
        hessian = precision * (2 * squared - precision)
        for k in range(factors):  # the basis turns as ψ changes
            gaps = np.maximum(1 - ratios * (own / fitted)[:, k, None, None], _LEAST_GAP)
            common = basis[:, :, k] * is_common[:, k, None]
            hessian += (
                unique * (2 * ratios * (1 - ratios) / gaps) @ unique.mT * common[:, None] * common[..., None]
            )
        half = self._n / 2
        values = np.where(is_defined, self._constant - half * misfit, -np.inf)
        return Derivatives(values, half * (squared - precision).diagonal(0, 1, 2), half * hessian)

    def params(self, points: Floats) -> Floats:
        factors = self._triangle.factors
        basis, own, total, _ = self._basis(points)
        lengths = np.sqrt(np.maximum(total - own, 0)) / total
        loadings = self.correlation @ basis[..., :factors] * lengths[:, None, :factors]
        return self._triangle.packed(loadings, points) * self.units

    @property
    def _unexplained(self) -> Floats:
        """Each variable's variance given the others, which no true uniqueness exceeds."""
        return np.asarray(1 / (self._whitener**2).sum(axis=0) / (1 + self._is_singular))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Modes differ in the variables that the factors follow, so a random few begin close to them."""
        size, factors = self._triangle.size, self._triangle.factors
        shares = rng.uniform(0.05, 1, (count, size)) * self._unexplained ** rng.uniform(0, 1, (count, 1))
        is_followed = rng.random((count, size)).argsort(axis=1) < rng.integers(0, factors + 1, (count, 1))
        return np.asarray(np.where(is_followed, self._unexplained / 30, shares))

    def approach(self, points: Floats) -> Floats:
        from algestim.models.gaussian.factor.sweeps import swept

        if self._is_singular:
            return points
        with np.errstate(all="ignore"):
            return swept(self.correlation, self._unexplained, points, self._triangle.factors)

    def guesses(self) -> Floats:
        return self._unexplained[None] * (1 - self._triangle.factors / self._triangle.size / 2)

    def face(self, point: Floats) -> str:
        return ", ".join(f"{self._names[row]} = 0" for row in np.flatnonzero(point == 0).tolist())


class Loadings(_Standardised):
    """Each parameter changes Σ by abᵀ + baᵀ, where a and b are columns of (I, Λ)."""

    def __init__(self, triangle: Triangle, moments: Covariance) -> None:
        super().__init__(triangle, moments)
        self.lower = np.repeat([-np.inf, 0], [triangle.count, triangle.size])
        self.upper = np.full(len(self.lower), np.inf)
        self.cost = 3000 + 40 * len(self.lower) ** 2

    def derivatives(self, points: Floats) -> Derivatives:
        size, (rows, columns) = self._triangle.size, self._triangle.cells
        loadings, identity = np.moveaxis(self._triangle.loadings(points.T), 2, 0), np.eye(size)
        sigma = loadings @ loadings.mT + points[:, None, -size:] * identity
        signs, log_volumes = np.linalg.slogdet(sigma)
        is_defined = (signs > 0) & ((points[:, -size:] == 0).sum(axis=1) <= self._triangle.factors)
        spanning = np.concatenate([np.broadcast_to(identity, sigma.shape), loadings], axis=2)
        solved = np.linalg.solve(np.where(is_defined[:, None, None], sigma, identity), spanning)
        products = spanning.mT @ solved
        misfits = products - solved.mT @ self.correlation @ solved
        a, b = np.r_[rows, :size], np.r_[size + columns, :size]
        hessian = pair_curvature(products, misfits, a, b) + self._triangle.bends(misfits)
        misfit = log_volumes + (solved[..., :size] * self.correlation).sum(axis=(1, 2))
        values = np.where(is_defined, self._constant - self._n / 2 * misfit, -np.inf)
        return Derivatives(
            values, -self._n * np.where(a == b, 0.5, 1) * misfits[:, a, b], self._n / 2 * hessian
        )

    def params(self, points: Floats) -> Floats:
        return points * self.units

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return np.maximum(rng.uniform(-1, 1, (count, len(self.lower))), self.lower + 0.1)
