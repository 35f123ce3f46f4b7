"""Covariance matrices in a linear space, Toeplitz matrices among them."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.matrices import power_of_two
from algestim.data.arrays import Floats, numbers, parts
from algestim.data.covariance import Covariance
from algestim.data.labels import square
from algestim.models.gaussian.affine.model import AffineModel
from algestim.models.gaussian.affine.roots import LinearRoots
from algestim.models.gaussian.affine.span import Span
from algestim.roots.options import is_native
from algestim.search.candidates import Search, not_identified
from algestim.search.evidence import Rigour, Step
from algestim.search.information import flat_direction, named_direction, nullity
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions


class LinearCovariance(AffineModel):
    """Normal data whose covariance is Σ = Σᵢ θᵢ·basis[i].

    Args:
        data: rows of observations or a `Covariance`, of at most 1,000 variables.
        basis: a list of symmetric matrices, or a dict whose keys name the θᵢ. Otherwise they are `theta1`, …

    The fit is proved for up to four matrices, a deviance below n(log 2 − ½), or a span that is closed under
    squaring. A dependent basis gives NOT_IDENTIFIED. If the sample covariance S is singular and Σ can follow
    it, the outcome is NO_MAXIMUM. Otherwise the modes of S + εI are followed to ε = 0, and the fit is
    UNKNOWN.

    `solve` takes 10⁸ paths by Bézout's bound, and 15 variables. It takes more variables if the basis
    generates a small Jordan algebra, as compound symmetry or one band does.

    >>> from algestim import Covariance
    >>> basis = {"variance": [[1, 0], [0, 1]], "covariance": [[0, 1], [1, 0]]}
    >>> LinearCovariance(Covariance([[3, 1], [1, 5]], 20), basis).fit().params.round(6).to_dict()
    {'variance': 4.0, 'covariance': 1.0}
    """

    title = "Linear covariance model"
    roots_class = LinearRoots
    _flat: Floats | None = None  # a combination of the basis that is zero

    def __init__(self, data: Any, basis: Any) -> None:
        moments = Covariance.of(data)
        size = len(moments.S)
        members, labels = parts(basis, "basis")
        matrices = numbers([square(member, "basis", moments.labels) for member in members], "basis")
        if matrices.shape[1:] != (size, size):
            raise InputError(
                f"basis must be a list of {size}×{size} matrices, but its shape is {matrices.shape}."
            )
        for place, matrix in enumerate(matrices):
            if np.abs(matrix - matrix.T).max() > 1e-12 * np.abs(matrix).max():
                raise InputError(f"Matrix {place} (from 0) of basis is not symmetric.")
        matrices = (matrices + matrices.transpose(0, 2, 1)) / 2
        self.span, self.inside, self._flat, self._nullity = _prepare(matrices.tobytes(), size)
        self.names = labels or self.span.unknowns
        self.take(moments)

    def unit_of(self, moments: Covariance) -> float:
        return float(power_of_two(moments.S.trace() / len(moments.S)))

    @property
    def needs_search(self) -> bool:
        return self._flat is None and self.span.dimension > len(self.names)

    def search_special(self, options: SolverOptions) -> Search | None:
        if self._flat is not None:
            return not_identified(
                "The matrices of the basis are linearly dependent. Leave one out.",
                direction=named_direction(self.names, self._flat),
                dimension=self._nullity,
            )
        if self.needs_search or self.is_singular or not is_native(options):
            return super().search_special(options)
        basis = np.column_stack([self.span.coordinates(matrix) for matrix in self.span.basis])
        point = np.asarray(np.linalg.solve(basis, self.statistics), float)
        best = replace(self.candidate_at(point), kind=Kind.MAXIMUM)
        reason = "The span is closed under squaring, so the estimate is the projection of S onto it."
        return Search([best], [Step(Rigour.PROOF, reason)], unrivalled=True, degree=1)


class Toeplitz(LinearCovariance):
    """A stationary covariance: Σᵢⱼ depends only on |i − j|. It is a case of `LinearCovariance`.

    Args:
        data: rows of observations or a `Covariance`, of at most 271 variables.

    The parameters `g0`, `g1`, … are the covariances at each lag. There are 3, 5, 13, 25, 63 and 129 complex
    roots for 3 to 8 variables. That they are all is NUMERICAL, for 8 too.

    >>> from algestim import Covariance
    >>> Toeplitz(Covariance([[3, 1], [1, 5]], 20)).fit().params.round(6).to_dict()
    {'g0': 4.0, 'g1': 1.0}
    """

    title = "Toeplitz covariance"

    def __init__(self, data: Any) -> None:
        moments = Covariance.of(data)
        self.span = _toeplitz(len(moments.S))
        self.names = self.span.unknowns
        self.inside = np.eye(len(self.names))[0]
        self.take(moments)

    def ranges(self) -> Floats:
        ranges = super().ranges()
        ranges[0, 0] = 0
        return ranges


def _bands(size: int) -> Floats:
    lags = np.arange(size)
    return np.asarray(np.abs(lags - lags[:, None]) == lags[:, None, None], float)


@lru_cache(16)
def _toeplitz(size: int) -> Span:
    return Span(np.zeros((size, size)), partial(_bands, size), tuple(f"g{lag}" for lag in range(size)))


@lru_cache(16)
def _prepare(content: bytes, size: int) -> tuple[Span, Floats, Floats | None, int]:
    basis = np.frombuffer(content).reshape(-1, size, size)
    unknowns = tuple(f"theta{k + 1}" for k in range(len(basis)))
    span = Span(np.zeros((size, size)), partial(np.asarray, basis), unknowns)
    # Tests of rank must not depend on the units of the variables.
    reach = np.sqrt(np.abs(basis.diagonal(0, 1, 2)).max(axis=0))
    reach[reach == 0] = 1
    balanced = basis / reach / reach[:, None]
    inside = _positive_member(balanced)
    inside *= size / np.tensordot(inside, basis, 1).trace()
    columns = balanced.reshape(len(basis), -1).T
    return span, inside, flat_direction(columns), nullity(columns)


def _positive_member(basis: Floats) -> Floats:
    """Coefficients of a positive definite matrix. Σ ≽ I is a convex problem, and solvable if Σ ≻ 0 is."""
    solver = np.linalg.pinv(basis.reshape(len(basis), -1).T)
    # Douglas-Rachford steps between the span and the matrices above the identity.
    target = np.eye(basis.shape[1])
    for _ in range(2000):
        coefficients = solver @ target.ravel()
        member = np.tensordot(coefficients, basis, 1)
        spectrum = np.linalg.eigvalsh(member)
        if spectrum[0] > 1e-9 * max(spectrum[-1], 1):
            return np.asarray(coefficients)
        values, vectors = np.linalg.eigh(2 * member - target)
        target += vectors * np.maximum(values, 1) @ vectors.T - member
    raise InputError("No positive definite matrix was found in the span of basis. Add the identity to it.")
