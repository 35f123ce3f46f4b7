"""Small matrices whose entries are arrays of floats, flint balls or expressions.

A matrix has shape (p, p, ...): trailing axes run over many points at once.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim_bridges.errors import InputError

LOG_2PI = math.log(2 * math.pi)
_MOST_MINORS = 2000  # a full matrix of ten rows has 1,024
_MOST_ROWS = 200  # each is a level of recursion


@cache
def triangle(size: int, offset: int = 0) -> tuple[Any, Any]:
    """Indices of the upper triangle, by rows."""
    rows, columns = np.triu_indices(size, offset)
    return rows, columns


def symmetric(entries: Any, size: int) -> Any:
    """The matrix with this upper triangle."""
    entries = np.asarray(entries)
    matrix = np.empty((size, size, *entries.shape[1:]), entries.dtype)
    rows, columns = triangle(size)
    matrix[rows, columns] = matrix[columns, rows] = entries
    return matrix


def invert(matrix: Any) -> tuple[Any, Any]:
    """The inverse and the pivots, which are all positive just when the matrix is positive definite."""
    inverse = matrix.copy()
    pivots = np.empty_like(matrix[0])
    for k in range(len(matrix)):
        pivots[k] = inverse[k, k]
        row, column = inverse[k] / pivots[k], inverse[:, k].copy()
        inverse -= column[:, None] * row[None]
        inverse[k], inverse[:, k], inverse[k, k] = row, -column / pivots[k], 1 / pivots[k]
    return inverse, pivots


def determinant(matrix: Any) -> Any:
    """Of expressions, by Laplace's expansion with shared minors, which never divides."""
    from algestim.algebra.expression import constant, total

    # A chain has about a minor for every two entries, and each is short.
    is_sparse = sum(bool(entry) for row in matrix for entry in row) <= 3 * len(matrix)
    most = _MOST_MINORS + is_sparse * len(matrix) ** 2

    @cache
    def minor(columns: tuple[int, ...]) -> Any:
        if not columns:
            return constant(1)
        if minor.cache_info().misses > most or len(matrix) > _MOST_ROWS:
            raise InputError(
                f"These equations are too long to write out: they hold a determinant of {len(matrix):,} "
                "rows. Use a smaller model."
            )
        row = matrix[len(matrix) - len(columns)]
        return total(
            (-1) ** place * row[column] * minor(columns[:place] + columns[place + 1 :])
            for place, column in enumerate(columns)
            if row[column]
        )

    return minor(tuple(range(len(matrix))))


def cramer(matrix: Any, side: Any) -> Any:
    """The solution of a small linear system of expressions, with one denominator."""
    places = np.arange(len(side))
    numerators = [determinant(np.where(places == k, side[:, None], matrix)) for k in places]
    return np.array(numerators) * (1 / determinant(matrix))


def power_of_two(sizes: Any) -> Any:
    """The nearest powers of two: dividing by them changes no digit."""
    return 2.0 ** np.rint(np.log2(sizes))


def block_diagonal(blocks: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """As in scipy.linalg, whose import would take longer than a small fit."""
    corners = np.cumsum([(0, 0), *(block.shape for block in blocks)], axis=0)
    matrix = np.zeros(corners[-1])
    for block, (top, left), (bottom, right) in zip(blocks, corners, corners[1:], strict=False):
        matrix[top:bottom, left:right] = block
    return matrix
