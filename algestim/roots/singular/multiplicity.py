"""Tell a multiple root from a point on a curve, by the dimension of the dual space there.

The dual space holds the differential functionals that vanish on the ideal at a point. At an isolated root
its dimension is the multiplicity; on a curve it grows without end (Bates, Hauenstein, Peterson and Sommese
2009). It is built order by order with Mourrain's integration method, whose matrices stay small.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from flint import acb, acb_mat
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.homotopy.endgame.endings import SingularEndpoint
from algestim.roots.singular.taylor import Expansion
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

_DOUBLE_TOLERANCE = 1e-9  # singular values below this, with rows of size one, count as zero
_DOUBLE_NOISE = 1e-16
_MOST_ENTRIES = 2e7  # in the matrices of one order, which then take about 1 GB with their copies
_MOST_PRECISE_COLUMNS = 120
_MOST_CONFIRMING_COLUMNS = 24
Matrix = NDArray[Any]
Moves = list[tuple[NDArray[np.int64], NDArray[np.int64]]]


class DualSpaces:
    def __init__(self, polynomials: Sequence[Polynomial], work: Work) -> None:
        self._work = work

        @cache
        def up_to(order: int) -> tuple[Expansion, Moves]:
            expansion = Expansion(polynomials, order)
            return expansion, _integrations(expansion.monomials)

        self._up_to = up_to

    def dimension(self, endpoint: SingularEndpoint, most: int, expected: int) -> int:
        """The multiplicity, or a number above `most` if it is larger or infinite; zero if out of reach.

        Doubles are believed when they give the `expected` value, or more while all that they take for zero is
        below what the point's accuracy could show. Otherwise flint's numbers decide.
        """
        expansion, moves = self._up_to(most)
        largest_zero = _DOUBLE_NOISE

        def null_space(matrix: Matrix) -> Matrix:
            nonlocal largest_zero
            _, values, rows = np.linalg.svd(np.linalg.qr(matrix, mode="r"))
            rank = np.count_nonzero(values > _DOUBLE_TOLERANCE)
            largest_zero = values[rank:].max(initial=largest_zero)
            return np.asarray(rows[rank:].conj().T)

        found = _grow(moves, expansion.at(endpoint.rounded), most, null_space, self._work)
        plainly_more = found > most and largest_zero < _tolerance(endpoint)
        if found in (0, expected) or plainly_more or len(moves) * most > _MOST_PRECISE_COLUMNS:
            return found
        return self._precisely(endpoint, most)

    def second_opinion(self, endpoint: SingularEndpoint, multiplicity: int) -> int:
        """The dimension at a very accurate point. Doubles can show that it is larger, only flint smaller."""
        orders = min(multiplicity - 1, max(1, _MOST_CONFIRMING_COLUMNS // len(endpoint.slack)))
        for order in sorted({1, orders}):  # the first order is cheap, and is often enough
            if (found := self._precisely(endpoint, order)) <= order:
                return found
            if found > orders:
                break
        found = self.dimension(endpoint, multiplicity, multiplicity)
        return found and max(multiplicity, found)

    def _precisely(self, endpoint: SingularEndpoint, most: int) -> int:
        expansion, moves = self._up_to(most)
        with working_bits(int(8 * endpoint.digits) + 64):
            taylor = _midpoints(expansion.at(np.array(endpoint.point, object)))
            null_space = partial(_precise_null_space, tolerance=_tolerance(endpoint))
            return _grow(moves, taylor, most, null_space, self._work)


def _tolerance(endpoint: SingularEndpoint) -> float:
    return float(10 ** (-0.65 * endpoint.digits))


def _integrations(monomials: NDArray[np.int64]) -> Moves:
    """Integrating in unknown k moves a coefficient up by one in k, after setting later unknowns to zero."""
    place = {tuple(key): row for row, key in enumerate(monomials.tolist())}
    moves = []
    for k, step in enumerate(np.eye(monomials.shape[1], dtype=int)):
        targets = np.flatnonzero((monomials[:, k] > 0) & ~monomials[:, k + 1 :].any(axis=1))
        sources = [place[tuple(key)] for key in (monomials[targets] - step).tolist()]
        moves.append((np.array(sources, np.int64), targets))
    return moves


def _grow(moves: Moves, taylor: Matrix, most: int, null_space: Callable[[Matrix], Matrix], work: Work) -> int:
    n, monomials = len(moves), taylor.shape[1]
    left, right = np.triu_indices(n, 1)
    pairs = np.arange(len(left))
    basis = np.eye(monomials, 1, dtype=taylor.dtype)
    # lowering[k][:, i] writes the derivative in unknown k of functional i in terms of the basis.
    lowering: Matrix = np.zeros((n, 1, 1), taylor.dtype)
    counts: list[int] = []  # of the new functionals of each order
    while (size := basis.shape[1]) <= most:
        work.remaining()
        if (monomials + len(pairs) * size) * n * size > _MOST_ENTRIES:
            return 0
        integrals: Matrix = np.zeros((monomials, n, size), taylor.dtype)
        for k, (sources, rows) in enumerate(moves):
            integrals[rows, k] = basis[sources]
        integrals = integrals.reshape(monomials, n * size)
        commuting = np.zeros((len(pairs), size, n, size), taylor.dtype)
        commuting[pairs, :, left], commuting[pairs, :, right] = lowering[right], -lowering[left]
        known = np.conjugate(lowering.reshape(n * size, size).T[1:])
        new = null_space(np.vstack([taylor @ integrals, known, commuting.reshape(-1, n * size)]))
        if not new.shape[1]:
            break
        counts.append(new.shape[1])
        if len(taylor) == n and (least := _least_multiplicity(counts)) > most:
            return least
        basis = np.hstack([basis, integrals @ new])
        wider = np.concatenate([lowering, new.reshape(n, size, -1)], axis=2)
        lowering = np.concatenate([wider, np.zeros((n, new.shape[1], wider.shape[2]), taylor.dtype)], axis=1)
    return int(size)


def _least_multiplicity(counts: list[int]) -> int:
    """In a square system it is at least the product of the orders to which the equations vanish.

    With k functionals of order one, k equations are left that vanish to order two or more. Each that does so
    to exactly two takes away one of the k(k + 1)/2 functionals of order two.
    """
    k = counts[0]
    quadrics = min(k, k * (k + 1) // 2 - counts[1]) if len(counts) > 1 else k
    return int(2**quadrics * 3 ** (k - quadrics))


def _midpoints(matrix: Matrix) -> Matrix:
    return np.array([acb(x).mid() for x in matrix.flat], object).reshape(matrix.shape)


def _precise_null_space(matrix: Matrix, tolerance: float) -> Matrix:
    """By pivoted elimination on the Gram matrix, which flint forms quickly."""
    tall, columns = acb_mat(matrix.tolist()).mid(), matrix.shape[1]
    gram: Any = np.array((tall.conjugate().transpose() * tall).mid().tolist(), object)
    vectors, free = np.eye(columns, dtype=int).astype(object) * acb(1), list(range(columns))
    while free:
        pivot = max(free, key=lambda j: gram[j, j].real.mid())
        if not gram[pivot, pivot].real.mid() > tolerance**2:
            break
        free.remove(pivot)
        factors = gram[pivot, free] / gram[pivot, pivot].mid()
        gram[np.ix_(free, free)] -= np.outer(gram[free, pivot], factors)
        vectors[:, free] -= np.outer(vectors[:, pivot], factors)
    return _midpoints(vectors[:, free])
