"""Linear algebra modulo a prime p. Residues are unsigned 32-bit numbers; sums stay between 0 and p²."""

from typing import Any

import numpy as np

from algestim.runtime.compiled import inner, lean_kernel


@inner
def _residue(value: int, prime: int) -> int:
    """`value % prime` of a sum, without dividing integers. The quotient in doubles is off by at most one."""
    rest = value - int(value * (1 / prime)) * prime
    return rest + prime if rest < 0 else rest - prime if rest >= prime else rest


@inner
def _subtract(sums: Any, i: int, factor: int, rows: Any, j: int, prime: int) -> None:
    """Take a multiple of row j from row i."""
    square, narrow = prime * prime, np.uint32(factor)
    for k in range(sums.shape[1]):
        value = sums[i, k] - np.int64(np.uint64(narrow) * np.uint64(rows[j, k]))
        sums[i, k] = value + square if value < 0 else value


@lean_kernel
def reduce_rows(
    sources: Any,
    offsets: Any,
    entries: Any,
    order: Any,
    free: Any,
    starts: Any,
    coefficients: Any,
    weights: Any,
    first: int,
    prime: int,
    sums: Any,
    factors: Any,
    forms: Any,
) -> None:
    """Fill rows of `forms`, from `first` on, with the normal forms of combinations of the seed rows.

    Each combination has a column in `weights`, and one of zeros in `sums`. `order` has the seed rows, then
    the reducers from the largest lead down.
    """
    for row in order:
        largest = 0
        for lane in range(sums.shape[1]):
            factors[0, lane] = (
                weights[row, first + lane] if row < len(weights) else _residue(sums[row, lane], prime)
            )
            largest |= factors[0, lane]
        if not largest:
            continue
        shift = starts[sources[row]] - offsets[row]
        for entry in range(offsets[row], offsets[row + 1]):
            _subtract(sums, entries[entry], coefficients[entry + shift], factors, 0, prime)
    for lane in range(sums.shape[1]):
        for k in range(len(free)):
            forms[first + lane, k] = _residue(prime * prime - sums[free[k], lane], prime)


@inner
def _settle(rows: Any, i: int, sums: Any, factor: int, prime: int) -> None:
    for k in range(rows.shape[1]):
        rows[i, k] = _residue(_residue(sums[0, k], prime) * factor, prime)


@inner
def _inverse(number: int, prime: int) -> int:
    a, b, u, v = number, prime, 1, 0
    while b:
        a, b, u, v = b, a % b, v, u - a // b * v
    return u % prime


@inner
def _clear(rows: Any, i: int, first: int, last: int, pivots: Any, sums: Any, prime: int) -> None:
    """Leave row i in `sums`, less what the rows from `first` to `last` take out of their pivots' columns."""
    for k in range(rows.shape[1]):
        sums[0, k] = rows[i, k]
    for other in range(first, last):
        factor = _residue(sums[0, pivots[other]], prime)
        if factor != 0:
            _subtract(sums, 0, factor, rows, other, prime)


@inner
def _add_pivot(rows: Any, i: int, width: int, pivots: Any, sums: Any, prime: int) -> int:
    """Make row i of `sums`, led by a one, and return 1. Return 0 if its first `width` entries are zero."""
    for lead in range(width):
        if sums[0, lead] % prime:
            _settle(rows, i, sums, _inverse(sums[0, lead] % prime, prime), prime)
            pivots[i] = lead
            return 1
    return 0


@lean_kernel
def echelon(rows: Any, known: int, pivots: Any, sums: Any, prime: int) -> int:
    """Extend the reduced echelon form of the first `known` rows to all, in order. Returns the rank."""
    rank = known
    for i in range(known, len(rows)):
        _clear(rows, i, 0, rank, pivots, sums, prime)
        rank += _add_pivot(rows, rank, rows.shape[1], pivots, sums, prime)
    for i in range(rank - 1 if rank > known else 0):
        _clear(rows, i, max(i + 1, known), rank, pivots, sums, prime)
        _settle(rows, i, sums, 1, prime)
    return rank


@lean_kernel
def subtract_product(sums: Any, left: Any, right: Any, prime: int) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            if left[i, j]:
                _subtract(sums, i, left[i, j], right, j, prime)


@lean_kernel
def krylov(
    matrix: Any, powers: Any, rows: Any, pivots: Any, sums: Any, image: Any, first: int, last: int, prime: int
) -> int:
    """Go on multiplying row `first` of `powers` by the matrix, until a row depends on those before it.

    Returns that row's number, or `last`. `rows` is the echelon form of `powers` beside an identity matrix. So
    for a dependent row, the right half of `sums` is left with the relation.
    """
    size = len(matrix)
    for i in range(first, last):
        for k in range(size):
            rows[i, k], image[0, k] = powers[i, k], 0
        rows[i, size + i] = 1
        _clear(rows, i, 0, i, pivots, sums, prime)
        if not _add_pivot(rows, i, size, pivots, sums, prime):
            return i
        for k in range(size):
            _subtract(image, 0, prime - powers[i, k], matrix, k, prime)
        for k in range(size):
            powers[i + 1, k] = _residue(image[0, k], prime)
    return last
