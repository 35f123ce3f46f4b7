"""The first and second derivatives of ℓ and of some constraints at one point, and what they show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, fmpq_mpoly

from algestim.data.arrays import Floats
from algestim.roots.exact.values import BITS, sign_of
from algestim.runtime.precision import working_bits
from algestim.search.algebraic.form.derivatives import derivatives_at, jet_at
from algestim.search.algebraic.form.problem import Problem
from algestim.search.information import Information
from algestim.search.statuses import Kind

_DEPENDENT = 1e-9  # a singular value of unit normals, or a share of the gradient, that counts as zero
_CANCELLED = 1e-12  # the same for a second derivative, as a share of its terms


@working_bits(BITS)
def midpoints(values: Any) -> Floats:
    """Floats for an array of rationals and balls. A ball that holds zero gives zero."""
    table = np.array(values, object)
    return np.reshape([float(arb(v)) if sign_of(v) else 0.0 for v in table.flat], table.shape)


@dataclass(frozen=True)
class Jets:
    """Some functions at a point: a gradient and a Hessian for each."""

    slopes: Floats
    bends: Floats

    @classmethod
    def of(cls, polynomials: Sequence[fmpq_mpoly], point: Sequence[Any]) -> Jets:
        """Each polynomial is scaled so that its gradient has length one, unless that is negligible."""
        size = len(point)
        slopes, bends = np.zeros((len(polynomials), size)), np.zeros((len(polynomials), size, size))
        with working_bits(BITS):
            for k, polynomial in enumerate(polynomials):
                jet = jet_at(polynomial, point)
                for table, entries in ((slopes[k], jet.slopes), (bends[k], jet.bends)):
                    for place, value in zip(entries, midpoints(list(entries.values())), strict=True):
                        table[place] = value
        lengths = np.linalg.norm(slopes, axis=1)
        lengths = np.maximum(lengths, 1e-6 * np.linalg.norm(bends * midpoints(point), axis=(1, 2)))
        lengths[lengths == 0] = 1
        return cls(slopes / lengths[:, None], bends / lengths[:, None, None])

    @classmethod
    def of_loglik(cls, problem: Problem, point: Sequence[Any]) -> Jets:
        with working_bits(BITS):
            gradient, hessian = derivatives_at(problem, list(map(arb, point)))
        return cls(midpoints(gradient)[None], midpoints(hessian)[None])

    def __len__(self) -> int:
        return len(self.slopes)

    def __getitem__(self, rows: Any) -> Jets:
        return Jets(self.slopes[rows], self.bends[rows])

    def __add__(self, other: Jets) -> Jets:
        return Jets(np.concatenate([self.slopes, other.slopes]), np.concatenate([self.bends, other.bends]))

    def times(self, factors: Any) -> Jets:
        factors = np.reshape(factors, (-1, 1))
        return Jets(self.slopes * factors, self.bends * factors[:, None])

    def tangents(self) -> Floats:
        """Orthonormal columns that span the directions along which no function changes to first order."""
        if not self.slopes.size:
            return np.eye(self.slopes.shape[1])
        _, values, axes = np.linalg.svd(self.slopes)
        return np.asarray(axes[(values > _DEPENDENT).sum() :].T)

    @property
    def rank(self) -> int:
        return int(self.slopes.shape[1] - self.tangents().shape[1])


def information_along(function: Jets, held: Jets) -> Information:
    """Minus the Hessian of the Lagrangian, along the set on which the functions `held` are zero."""
    if not len(held):
        return Information(-function.bends[0], np.eye(function.slopes.shape[1]))
    multipliers = np.linalg.lstsq(held.slopes.T, function.slopes[0], rcond=_DEPENDENT)[0]
    terms = np.concatenate([function.bends, -multipliers[:, None, None] * held.bends])
    # Tangents that are orthogonal in the units of the curvature keep the matrix well conditioned.
    tangents, sizes = held.tangents(), np.sqrt(np.abs(terms).sum(axis=0).diagonal())
    sizes = np.where(sizes > 0, sizes, sizes.max(initial=0) or 1)[:, None]
    tangents = np.linalg.qr(tangents * sizes)[0] / sizes if tangents.size else tangents
    matrix = -tangents.T @ terms.sum(axis=0) @ tangents
    noise = _CANCELLED * (np.abs(tangents).T @ np.abs(terms).sum(axis=0) @ np.abs(tangents))
    return Information(np.where(np.abs(matrix) > noise, matrix, 0), tangents)


def kind_on_cone(function: Jets, held: Jets, walls: Jets, *, is_regular: bool) -> Kind:
    """The shape where `held` are zero and `walls` not negative; DEGENERATE if two derivatives cannot tell.

    These are the conditions of Karush, Kuhn and Tucker. They suffice for a maximum in any case. They are
    necessary if the normals are independent, given that `held` define a manifold, which `is_regular` says.
    """
    gradient, tangents = function.slopes[0], held.tangents()
    pushes, misfit = np.zeros(len(walls)), float(np.linalg.norm(gradient @ tangents))
    if len(walls) and misfit:
        from scipy.optimize import nnls

        normals = walls.slopes @ tangents
        pushes, misfit = nnls(np.where(np.abs(normals) > _DEPENDENT, normals, 0).T, -gradient @ tangents)
    least = _DEPENDENT * np.linalg.norm(gradient)
    is_regular = is_regular and (held + walls).rank == held.rank + len(walls)
    if misfit > least:
        return Kind.SADDLE if is_regular else Kind.DEGENERATE
    pushing = walls[pushes > least]
    is_unique = (held + pushing).rank == held.rank + len(pushing)
    if is_unique and information_along(function, held + pushing).kind() is Kind.MAXIMUM:
        return Kind.MAXIMUM
    kind = information_along(function, held + walls).kind()
    return kind if is_regular and kind is not Kind.MAXIMUM else Kind.DEGENERATE
