"""An affine space of symmetric matrices, with the Jordan algebra that it generates.

Σ⁻¹ lies in that algebra, so the likelihood sees only the projection of S onto it, and the equations need
only its coordinates: half of them for Toeplitz matrices, and two for compound symmetry of any size.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpz_mat

from algestim.algebra.expression import constant, symbols, total
from algestim.algebra.matrices import symmetric, triangle
from algestim.algebra.numbers.rationals import independent_columns, rational, to_float
from algestim.algebra.system import System
from algestim.data.arrays import Floats

_LARGEST_ALGEBRA = 40  # past it nothing is saved, and all symmetric matrices are used
_LONGEST_ENTRY = 1500  # bits; the same, for products of a basis with long decimals


@dataclass(frozen=True, eq=False)
class Span:
    """Σ = offset + Σᵢ θᵢ·basis[i]. Compared by identity: build each one through a cache."""

    offset: Floats
    make_basis: Callable[[], Floats]  # put off, since a model that is too large never needs it
    unknowns: tuple[str, ...]

    @cached_property
    def basis(self) -> Floats:
        return self.make_basis()

    def sigma(self, params: Any) -> Any:
        """For one vector of parameters, or for a column of them for each point."""
        linear = np.tensordot(self.basis, params, (0, 0))
        return linear + self.offset.reshape(*self.offset.shape, *[1] * (linear.ndim - 2))

    @cached_property
    def _normalised(self) -> tuple[Floats, Floats]:
        """The matrices of the basis at length one, flattened; and their lengths."""
        flat = self.basis.reshape(len(self.unknowns), -1)
        lengths = np.linalg.norm(flat, axis=1)
        return flat / lengths[:, None], lengths

    @cached_property
    def _dual(self) -> Floats:
        flat, lengths = self._normalised
        return np.asarray(np.linalg.pinv(flat @ flat.T, 1e-14, hermitian=True) @ flat / lengths[:, None])

    @cached_property
    def independence(self) -> float:
        """The least eigenvalue of the products of the basis, with each matrix at length one."""
        return float(np.linalg.eigvalsh(self._normalised[0] @ self._normalised[0].T)[0])

    def project(self, matrices: Floats) -> Floats:
        """The parameters of the nearest members, by least squares."""
        return np.asarray((matrices - self.offset).reshape(*matrices.shape[:-2], -1) @ self._dual.T)

    def _rows(self, matrices: Any) -> Any:
        """Their upper triangles, exactly."""
        rows, columns = triangle(len(self.offset))
        entries = np.asarray(matrices)[:, rows, columns]
        distinct, places = np.unique(entries, return_inverse=True)
        return np.array(list(map(rational, distinct.tolist())), object)[places].reshape(entries.shape)

    @cached_property
    def _algebra(self) -> list[list[Any]]:
        """The upper triangles of a basis, in reduced echelon form; empty if all matrices are to be used."""
        size = len(self.offset)
        most = min(_LARGEST_ALGEBRA, size * (size + 1) // 2 - 1)
        # The powers of any member lie in the algebra, and span as much as it has distinct eigenvalues.
        spectrum = np.linalg.eigvalsh(self.sigma(np.cos(np.arange(len(self.unknowns)))))
        if np.sum(np.diff(spectrum) > 1e-9 * np.abs(spectrum).max()) >= most:
            return []
        given = self._rows([np.eye(size), self.offset, *self.basis])
        members = _independent([fmpq_mat(symmetric(row, size).tolist()).numer_denom()[0] for row in given])
        done = 1  # members whose products with all before them are in the span; the first is the identity
        while done < len(members) <= most:
            products = (members[done] * other for other in members[1 : done + 1])
            members, done = _independent(members + [part + part.transpose() for part in products]), done + 1
            if max(entry.bit_length() for entry in members[-1].entries()) > _LONGEST_ENTRY:
                return []
        return _echelon(list(map(_upper, members))) if len(members) <= most else []

    @cached_property
    def dimension(self) -> int:
        """That of the algebra, and so the number of equations."""
        small = len(self.unknowns) <= _LARGEST_ALGEBRA
        return (small and len(self._algebra)) or len(triangle(len(self.offset))[0])

    @cached_property
    def _is_everything(self) -> bool:
        return self.dimension == len(triangle(len(self.offset))[0])

    @cached_property
    def _members(self) -> Any:
        """The algebra's basis as exact upper triangles, one in each column."""
        rows = np.eye(self.dimension, dtype=int).tolist() if self._is_everything else self._algebra
        return np.array([[rational(entry) for entry in row] for row in rows], object).T

    @cached_property
    def _weights(self) -> Any:
        """How often each entry of the upper triangle occurs in a trace."""
        rows, columns = triangle(len(self.offset))
        return np.where(rows == columns, 1, 2)

    @cached_property
    def _projector(self) -> tuple[Floats, Floats]:
        members = np.vectorize(to_float)(self._members)
        dual = members.T * self._weights
        return np.linalg.solve(dual @ members, dual), members

    def coordinates(self, matrix: Floats) -> Floats:
        """Those of the projection of `matrix` onto the algebra."""
        entries = matrix[triangle(len(matrix))]
        return np.asarray(entries if self._is_everything else self._projector[0] @ entries)

    def member(self, coordinates: Any) -> Any:
        """The matrix with these coordinates: floats, or balls."""
        if not self._is_everything:
            coordinates = (self._members if coordinates.dtype == object else self._projector[1]) @ coordinates
        return symmetric(coordinates, len(self.offset))

    @cached_property
    def system(self) -> System:
        """Σ - S = ΣWΣ, where W, the gradient of the misfit, is orthogonal to the basis."""
        size = len(self.offset)
        traces = fmpq_mat((self._rows(self.basis) * self._weights).tolist())
        normals = _kernel(traces * fmpq_mat(self._members.tolist()))
        multipliers = tuple(f"w{k + 1}" for k in range(len(normals)))
        gradient = _combine(
            [self._members @ np.array(normal, object) for normal in normals], multipliers, size
        )
        sigma = _combine(self._rows(self.basis), self.unknowns, size) + self.offset
        rows, columns = triangle(size)
        pivots = [next(k for k, entry in enumerate(member) if entry) for member in self._members.T]
        places = [(rows[pivot], columns[pivot]) for pivot in pivots]
        statistics = tuple(f"s{i + 1}_{j + 1}" for i, j in places)
        halves = {j: [total(gradient[k] * sigma[:, j]) for k in range(size)] for j in {j for _, j in places}}
        equations = tuple(
            sigma[i, j] - moment - total(sigma[i] * halves[j])
            for (i, j), moment in zip(places, symbols(statistics), strict=True)
        )
        return System(equations, self.unknowns + multipliers, statistics)


def _combine(rows: Any, names: tuple[str, ...], size: int) -> Any:
    entries = np.full(len(triangle(size)[0]), constant(0), object)
    for row, unknown in zip(rows, symbols(names), strict=True):
        for place, coefficient in enumerate(row):
            if coefficient:
                entries[place] += unknown * coefficient
    return symmetric(entries, size)


def _upper(matrix: Any) -> list[Any]:
    return [entry for i, row in enumerate(matrix.tolist()) for entry in row[i:]]


def _independent(matrices: list[Any]) -> list[Any]:
    """They are not reduced, which would make their entries far longer."""
    return [matrices[k] for k in independent_columns(fmpz_mat(list(map(_upper, matrices))).transpose())]


def _echelon(rows: list[list[Any]]) -> list[list[Any]]:
    reduced, rank = fmpq_mat(rows).rref()
    return [[reduced[i, j] for j in range(reduced.ncols())] for i in range(rank)]


def _kernel(matrix: Any) -> list[list[Any]]:
    rows = {next(k for k, entry in enumerate(row) if entry): row for row in _echelon(matrix.tolist())}
    columns = range(matrix.ncols())
    return [
        [-rows[k][free] if k in rows else int(k == free) for k in columns]
        for free in columns
        if free not in rows
    ]
