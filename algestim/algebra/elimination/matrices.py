"""Dense matrices modulo a prime."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import nmod_poly
from numpy.typing import NDArray

from algestim.algebra.elimination.kernels import residues
from algestim.runtime.schedule import Paced, price

Residues = NDArray[np.uint32]

SMALLEST_PRIME = 2**30  # and the largest is below twice this
_PIECE = 10**8  # products between two pauses


class TooLargeError(Exception):
    """The next matrix would not fit in a fair share of memory."""


def random_residues(shape: Any, prime: int, rng: np.random.Generator) -> Residues:
    return np.asarray(rng.random(shape) * (prime - 1) + 1, np.uint32)  # `integers` is slow to call


def product(left: Residues, right: Residues, prime: int) -> Residues:
    sums = np.zeros((len(left), right.shape[1]), np.int64)
    residues.subtract_product(sums, np.ascontiguousarray(left), np.ascontiguousarray(right), prime)
    return (-sums % prime).astype(np.uint32)


def make_echelon(
    rows: Residues, prime: int, known: Sequence[int] | NDArray[np.int64] = ()
) -> tuple[Residues, NDArray[np.int64]]:
    """The reduced echelon form, made in place, and its pivots. The first rows have the `known` pivots."""
    pivots = np.empty(len(rows), np.int64)
    if len(known):
        pivots[: len(known)] = known
    rank = residues.echelon(rows, len(known), pivots, np.empty((1, rows.shape[1]), np.int64), prime)
    return rows[:rank], pivots[:rank]


class RowSpace:
    """`rows` are in reduced echelon form, in the order they came; `pivots` are their leading columns."""

    def __init__(self, width: int, prime: int) -> None:
        self.rows, self.pivots = np.zeros((0, width), np.uint32), np.zeros(0, np.int64)
        self._prime = prime

    def __len__(self) -> int:
        return len(self.rows)

    def add(self, more: Residues) -> Residues:
        """Returns the rows by which the space has grown."""
        known, rows = len(self), np.ascontiguousarray(np.concatenate([self.rows, more]))
        self.rows, self.pivots = make_echelon(rows, self._prime, self.pivots)
        return self.rows[known:]

    def in_order(self) -> Residues:
        """The rows, by their leading columns."""
        return self.rows.take(self.pivots.argsort(), axis=0)


def krylov_blocks(
    matrix: Residues, prime: int, rng: np.random.Generator
) -> Paced[tuple[list[nmod_poly], Residues]]:
    """Factors of the characteristic polynomial, and the products of a random row λ with the matrix's powers.

    The first factor is the minimal polynomial of λ, and almost surely of the matrix. Each other one is that
    of a new random row, modulo all the rows so far.
    """
    size, factors, matrix = len(matrix), list[nmod_poly](), np.ascontiguousarray(matrix)
    powers, rows = np.zeros((size + 1, size), np.uint32), np.zeros((size + 1, 2 * size + 1), np.uint32)
    pivots, relation = np.zeros(size + 1, np.int64), np.zeros((1, 2 * size + 1), np.int64)
    image, first, rank, last = np.zeros((1, size), np.int64), 0, 0, 0
    while first < size:
        if rank == last:
            last = min(rank + 1 + _PIECE // size**2, size + 1)
            yield price(products=2 * size**2 * (last - rank), calls=20)
        if rank == first:
            powers[first] = random_residues(size, prime, rng)
        rank = residues.krylov(matrix, powers, rows, pivots, relation, image, rank, last, prime)
        if rank < last:
            factors.append(nmod_poly((relation[0, size + first : size + rank + 1] % prime).tolist(), prime))
            first = rank
    return factors, powers[: factors[0].degree()]
