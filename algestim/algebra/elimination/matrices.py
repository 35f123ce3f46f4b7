"""Dense matrices modulo a prime, and the cost model of all the elimination."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.kernels import residues

Residues = NDArray[np.uint32]

SMALLEST_PRIME = 2**30  # and the largest is below twice this
SECONDS_PER_PRODUCT = 4e-10


class TooLargeError(Exception):
    """The next matrix would not fit in a fair share of memory."""


def random_residues(shape: Any, prime: int, rng: np.random.Generator) -> Residues:
    return np.asarray(rng.integers(1, prime, shape, np.uint32))


def product(left: Residues, right: Residues, prime: int) -> Residues:
    sums = np.zeros((len(left), right.shape[1]), np.int64)
    residues.subtract_product(sums, np.ascontiguousarray(left), np.ascontiguousarray(right), prime)
    return (-sums % prime).astype(np.uint32)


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
        pivots = np.concatenate([self.pivots, np.zeros(len(more), np.int64)])
        rank = residues.echelon(rows, known, pivots, np.empty((1, rows.shape[1]), np.int64), self._prime)
        self.rows, self.pivots = rows[:rank], pivots[:rank]
        return self.rows[known:]
