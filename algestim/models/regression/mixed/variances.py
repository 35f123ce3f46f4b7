"""Coordinates for the covariance matrices of random terms, relative to the residual variance.

A term of q effects has G = Σᵣ λᵣλᵣ' + b·ee', where λᵣ is column r < q of a lower triangular matrix and e is
the last axis. Only b has a bound, b ≥ 0, so a singular G lies on a side of the box or at a regular point.
The coordinates are asinh λ and log(1 + b), in which the likelihood changes about evenly. An entry of λ below
the diagonal is first divided by the standard deviation of its row's effect, where that is known to be large.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations

import numpy as np

from algestim.algebra.cholesky import semidefinite_cholesky
from algestim.data.arrays import Floats

_ZERO = 1e-6  # a column of λ that ends below this has converged to zero


@dataclass(frozen=True, eq=False)
class Term:
    """The effects are `basis` times those that G describes."""

    group: str
    effects: tuple[str, ...]
    basis: Floats
    name: str = ""  # of a single variance, if the model has its own
    spreads: Floats | None = None  # about √(1 + G's diagonal)

    @cached_property
    def size(self) -> int:
        return len(self.effects)

    @cached_property
    def entries(self) -> tuple[list[int], list[int]]:
        """The rows and columns of G's entries in lme4's order: variances, then covariances."""
        pairs = [*((i, i) for i in range(self.size)), *combinations(range(self.size), 2)]
        return [j for _, j in pairs], [i for i, _ in pairs]

    @property
    def count(self) -> int:
        return self.size * (self.size + 1) // 2

    @cached_property
    def units(self) -> Floats:
        """Of each entry of λ."""
        rows, columns = self.entries
        return np.where(np.equal(rows, columns), 1.0, 1.0 if self.spreads is None else self.spreads[rows])

    def names(self) -> list[str]:
        if self.name or self.effects == ("(Intercept)",):
            return [self.name or f"var({self.group})"]
        return [
            f"var({self.effects[i]}|{self.group})"
            if i == j
            else f"cov({self.effects[j]},{self.effects[i]}|{self.group})"
            for i, j in zip(*self.entries, strict=True)
        ]

    def matrix(self, entries: Floats) -> Floats:
        """The symmetric matrices with the entries along the last axis."""
        matrix = np.empty((*entries.shape[:-1], self.size, self.size))
        matrix[..., *self.entries] = matrix[..., *self.entries[::-1]] = entries
        return matrix

    def coordinates(self, factors: Floats) -> Floats:
        """Those of the matrices G that have these Cholesky factors, which are lost."""
        factors[..., -1, -1] **= 2
        values = factors[..., *self.entries] / self.units
        return np.where(np.arange(self.count) == self.size - 1, np.log1p(np.abs(values)), np.arcsinh(values))


class Variances:
    """The first `leaves` terms enter the blocks through G's entries; the others through λ and b."""

    def __init__(self, terms: Sequence[Term], leaves: int) -> None:
        self.terms, self.leaves = tuple(terms), leaves
        self.starts = [0, *accumulate(term.count for term in terms)]
        self.count = self.starts[-1]
        # A term's coordinates are in the order of its entries, with b in the place of the last variance.
        self.is_variance = np.zeros(self.count, bool)
        for start, term in self.placed():
            self.is_variance[start + term.size - 1] = True
        self.units = np.concatenate([term.units for term in terms])
        self._loadings = [row for row in range(self.count) if not self.is_variance[row]]
        self._matrices = [(start, term) for start, term in self.placed() if term.size > 1]
        self.are_scalar = not self._matrices

    def placed(self) -> list[tuple[int, Term]]:
        return list(zip(self.starts, self.terms, strict=False))

    def _values(self, points: Floats) -> Floats:
        """λ and b, with the coordinates along the first axis."""
        values = np.expm1(points)
        for row in self._loadings:
            values[row] = np.sinh(points[row]) * self.units[row]
        return values

    def theta(self, points: Floats) -> Floats:
        """The blocks' parameters along the first axis, for points along the last."""
        theta = np.empty((self.count + 1, *points.shape[:-1]))
        theta[0], theta[1:] = 1, self._values(points.transpose(-1, *range(points.ndim - 1)))
        for start, term in self._matrices:
            if start < self.starts[self.leaves]:
                _multiply_out(term, theta[1 + start : 1 + start + term.count])
        return theta

    def points(self, theta: Floats) -> Floats:
        """The inverse of `theta`, for scalar terms or a single one of two effects."""
        if self.are_scalar:
            return np.log1p(theta[1:].T)
        first = np.sqrt(theta[1])
        second = theta[3] / np.maximum(first, 1e-300)
        rest = np.maximum(theta[2] - second**2, 0)
        return np.array([np.arcsinh(first), np.log1p(rest), np.arcsinh(second / self.units[2])]).T

    def factors(self, point: Floats) -> list[Floats]:
        """For each term, a matrix Λ with G = ΛΛ' in the user's effects, and no column of zeros."""
        pairs = zip(self.terms, self._roots(self._snapped(point[None])[:, 0]), strict=True)
        return [term.basis @ factor[:, factor.any(axis=0)] for term, factor in pairs]

    def matrices(self, points: Floats) -> list[Floats]:
        """Each term's G, for points along the last axis."""
        return [root @ root.mT for root in self._roots(self._values(points.T).T)]

    def _roots(self, values: Floats) -> Iterator[Floats]:
        for start, term in self.placed():
            root = np.tril(term.matrix(values[..., start : start + term.count]))
            root[..., -1, -1] **= 0.5
            yield root

    def _snapped(self, points: Floats) -> Floats:
        values = self._values(points.T)
        for start, term in self._matrices:
            for column in range(term.size - 1):
                rows = [start + k for k, j in enumerate(term.entries[1]) if j == column]
                values[rows] *= np.abs(values[rows]).max(axis=0) > _ZERO
        return values

    def ratios(self, points: Floats) -> Floats:
        """The entries of each G in the user's effects, a row for each point."""
        values = self._snapped(points)
        for start, term in self._matrices:
            _multiply_out(term, values[start : start + term.count])
        return np.asarray(values.T @ self.change.T)

    @cached_property
    def change(self) -> Floats:
        """The matrix that takes the entries of each G to those in the user's effects."""
        change = np.diag([term.basis.item(0) ** 2 for term in self.terms for _ in range(term.count)])
        for start, term in self._matrices:
            images = [
                (term.basis @ term.matrix(unit) @ term.basis.T)[term.entries] for unit in np.eye(term.count)
            ]
            change[start : start + term.count, start : start + term.count] = np.transpose(images)
        return change

    def point(self, ratios: Floats) -> Floats | None:
        """The inverse of `ratios`; None unless each G is positive semidefinite to within rounding."""
        parts = []
        for start, term in self.placed():
            given = term.matrix(ratios[start : start + term.count])
            inverse = np.linalg.inv(term.basis)
            matrix = inverse @ given @ inverse.T
            noise = 1e-13 * (np.abs(inverse) @ np.abs(given) @ np.abs(inverse).T).trace()
            factor = semidefinite_cholesky(matrix, noise)
            if not (np.abs(matrix - factor @ factor.T).max() <= 1e4 * noise and given.diagonal().min() >= 0):
                return None
            parts.append(term.coordinates(factor))
        return np.concatenate(parts)

    def face(self, point: Floats) -> str:
        if np.abs(point).min() > _ZERO:
            return ""
        faces = []
        for term, factor in zip(self.terms, self.factors(point), strict=True):
            rank = factor.shape[1]
            if not rank:
                faces += [f"{name} = 0" for name in term.names()[: term.size]]
            elif (rank, term.size) == (1, 2):
                sign = "-" if factor.prod() < 0 else ""
                faces.append(f"corr({term.effects[0]},{term.effects[1]}|{term.group}) = {sign}1")
            elif rank < term.size:
                faces.append(f"the covariance matrix of {term.group} has rank {rank}")
        return ", ".join(faces)


def _multiply_out(term: Term, values: Floats) -> None:
    """Turn λ and b into the entries of G."""
    loadings, last = dict(zip(zip(*term.entries, strict=True), values.copy(), strict=True)), term.size - 1
    for place, (i, j) in enumerate(loadings):
        values[place] = loadings[i, j] if j == last else loadings[i, j] * loadings[j, j]
        for column in range(j):
            values[place] += loadings[i, column] * loadings[j, column]
