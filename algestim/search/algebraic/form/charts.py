"""Flint's polynomials in numbered unknowns, and affine changes of those unknowns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly

from algestim.algebra.numbers.rationals import rational, to_float
from algestim.algebra.polynomial import ring
from algestim.data.arrays import Floats
from algestim.roots.exact.values import BITS, value_at
from algestim.runtime.precision import working_bits


def linear_coefficients(polynomial: fmpq_mpoly, size: int) -> list[fmpq]:
    """The coefficient of each unknown, then the constant."""
    return [polynomial[powers] for powers in _linear_powers(polynomial.context().nvars(), size)]


@cache
def _linear_powers(width: int, size: int) -> list[tuple[int, ...]]:
    return [tuple(int(i == j) for i in range(width)) for j in (*range(size), -1)]


def complete_squares(quadratic: fmpq_mpoly) -> tuple[list[tuple[fmpq, fmpq_mpoly]], fmpq_mpoly]:
    """Write a quadratic as Σ multiple·linear² plus a rest in which no unknown is squared."""
    squares = []
    width = quadratic.context().nvars()
    while squared := [j for j in range(width) if quadratic.degrees()[j] == 2]:
        slope = quadratic.derivative(squared[0])
        multiple = slope.derivative(squared[0]).leading_coefficient() / 2
        squares.append((multiple, slope / (2 * multiple)))
        quadratic = quadratic - multiple * squares[-1][1] ** 2
    return squares, quadratic


def exact(values: Floats) -> list[fmpq]:
    return [rational(value) for value in values.tolist()]


@dataclass(frozen=True)
class Chart:
    """An affine map from `size` new unknowns to the old ones."""

    size: int
    images: tuple[fmpq_mpoly, ...]

    @classmethod
    def identity(cls, size: int) -> Chart:
        return cls(size, tuple(ring(size).gens())[:size])

    @classmethod
    def solving(cls, linear: Sequence[fmpq_mpoly], size: int) -> Chart | None:
        """The common zeros of linear polynomials; None if there are none."""
        rows = [linear_coefficients(polynomial, size) for polynomial in linear]
        echelon, rank = fmpq_mat(len(rows), size + 1, [entry for row in rows for entry in row]).rref()
        pivots = {next(j for j, entry in enumerate(row) if entry): row for row in echelon.tolist()[:rank]}
        if size in pivots:
            return None
        small = ring(size - rank)
        free = dict(zip([j for j in range(size) if j not in pivots], small.gens(), strict=False))
        solved = {
            j: small.constant(-row[size]) - sum(row[k] * unknown for k, unknown in free.items())
            for j, row in pivots.items()
        }
        return cls(size - rank, tuple((free | solved)[j] for j in range(size)))

    @cached_property
    def affine(self) -> tuple[Floats, Floats]:
        """The matrix and the constant of the map, as floats."""
        rows = [list(map(to_float, linear_coefficients(image, self.size))) for image in self.images]
        table = np.reshape(rows, (len(rows), self.size + 1))
        return table[:, :-1], table[:, -1]

    def locate(self, points: Floats) -> Floats:
        """The coordinates whose images are nearest to the points, one in each row."""
        matrix, origin = self.affine
        lengths = np.linalg.norm(matrix, axis=0)
        return np.asarray(np.linalg.lstsq(matrix / lengths, (points - origin).T)[0].T / lengths)

    def pull(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        if not self.images:  # no unknowns: it is a number already
            return polynomial
        return polynomial.compose(*self.images, ctx=ring(self.size))

    def then(self, inner: Chart) -> Chart:
        return Chart(inner.size, tuple(inner.pull(image) for image in self.images))

    def carry(self, point: Sequence[Any]) -> tuple[Any, ...]:
        with working_bits(BITS):
            return tuple(value_at(image, point) for image in self.images)
