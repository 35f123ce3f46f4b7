"""The precisions that kernels run in, and the tables of numbers that go in and out of them.

A table is an array whose last axis holds the limbs of one complex number: doubles that add up to it, the
largest first; or a midpoint and a radius; or one flint number.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import acb, fmpq
from numpy.typing import NDArray

from algestim.algebra.numbers.rationals import to_float
from algestim.kernels.lanes import register_dtype
from algestim.kernels.numbers.complex import ROUNDOFF, TINY, Ball, Double, DoubleDouble, two_sum
from algestim.kernels.numbers.multi_double import OctoDouble, QuadDouble
from algestim.kernels.numbers.vectors import WIDTH
from algestim.runtime.memory import aligned_zeros
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits

Exact = tuple[fmpq, fmpq]  # real and imaginary part
Table = NDArray[Any]

_GRID_BITS = 38  # of each digit in `mean`; the other bits of a double leave room for the sum
_BALL_DTYPE = register_dtype(Ball)
_DTYPES = {
    len(kind.fields) // 2: register_dtype(kind) for kind in (Double, DoubleDouble, QuadDouble, OctoDouble)
}


class _Midpoints(list[Any]):
    """Registers of flint numbers that forget their radii, which would only grow along a path."""

    def __setitem__(self, row: Any, value: Any) -> None:
        list.__setitem__(self, row, value.mid())


@dataclass(frozen=True)
class Precision:
    """Sums of doubles run compiled, in the lanes. Flint's numbers run as plain Python, a path at a time.

    Over 106 bits are held in flint's numbers, unless `in_doubles` is set.
    """

    bits: int
    balls: bool = False
    in_doubles: bool = False

    @property
    def compiled(self) -> bool:
        return self.bits <= 106 or self.in_doubles

    @property
    def limbs(self) -> int:
        return math.ceil(self.bits / 53) if self.compiled else 1

    @property
    def digits(self) -> float:
        return self.bits * DIGITS_PER_BIT

    @property
    def lanes(self) -> int:
        return WIDTH if self.compiled else 1

    def active(self) -> AbstractContextManager[None]:
        return nullcontext() if self.compiled else working_bits(self.bits)

    def registers(self, count: int) -> Any:
        if not self.compiled:
            return (list if self.balls else _Midpoints)([acb(0)] * count)
        return aligned_zeros(count, _BALL_DTYPE if self.balls else _DTYPES[self.limbs])

    def reals(self, rows: int) -> NDArray[np.float64]:
        return aligned_zeros(rows * self.lanes).reshape(rows, self.lanes)

    def exact(self, values: Sequence[Exact]) -> Table:
        """Rational numbers as a table; balls hold them for certain."""
        if self.bits > 106:
            with working_bits(self.bits):
                return self.adopt(_boxed([acb(re, im) for re, im in values]))
        high = [complex(to_float(re), to_float(im) if im else 0.0) for re, im in values]
        table = np.array(high, complex).reshape(-1, 1)
        if self.bits == 106:
            low = [
                complex(_remainder(re, h.real), _remainder(im, h.imag) if im else 0.0)
                for (re, im), h in zip(values, high, strict=True)
            ]
            return np.column_stack([table, np.array(low, complex)])
        return self.adopt(table)

    def adopt(self, table: Table) -> Table:
        """A copy of any table, in this precision. Balls hold whatever the doubles were rounded from."""
        if table.dtype == object and self.compiled:
            rest, limbs = table[..., 0], [leading(table)]
            with working_bits(self.bits + 64):
                while len(limbs) < self.limbs:
                    rest = rest - limbs[-1]
                    limbs.append(rest.astype(complex))
            table = np.stack(limbs, axis=-1)
        if not self.compiled:
            if table.dtype == object:
                return table.copy()
            with self.active():
                rows = table.reshape(-1, table.shape[-1]).tolist()
                return _boxed([sum(map(acb, limbs), acb(0)).mid() for limbs in rows]).reshape(
                    *table.shape[:-1], 1
                )
        if self.balls:
            return np.stack([table[..., 0], np.abs(table[..., 0]) * (2 * ROUNDOFF) + TINY], axis=-1)
        result = np.zeros((*table.shape[:-1], self.limbs), complex)
        result[..., : table.shape[-1]] = table[..., : self.limbs]
        return result


DOUBLE, DOUBLE_DOUBLE, BALL = Precision(53), Precision(106), Precision(53, balls=True)
QUAD_DOUBLE, OCTO_DOUBLE = Precision(206, in_doubles=True), Precision(400, in_doubles=True)


def leading(table: Table) -> NDArray[np.complex128]:
    """The nearest doubles, without the axis of limbs."""
    return table[..., 0].astype(complex)


def distance(a: Table, b: Table) -> NDArray[np.float64]:
    """|a - b|, without the axis of limbs. It is accurate also where their leading doubles agree."""
    if a.dtype == object:
        return np.asarray(np.abs(leading(a - b)))
    terms = np.stack([a, -b], axis=-1).reshape(*a.shape[:-1], 2 * a.shape[-1])
    return np.abs(_as_limbs(list(np.moveaxis(terms, -1, 0)), 1)[..., 0])


def shifted(table: Table, change: NDArray[np.complex128]) -> Table:
    """A table of several limbs, plus plain doubles."""
    return _as_limbs([*np.moveaxis(table, -1, 0), change], table.shape[-1])


def mean(tables: Table) -> Table:
    """The mean along the first axis, of at most 256 tables."""
    count, limbs = len(tables), tables.shape[-1]
    if tables.dtype == object:
        return np.asarray(tables.sum(axis=0) / count)
    # Long division, on ever finer grids. Terms that are rounded to a grid add up exactly.
    terms, remainder, digits = np.concatenate(np.moveaxis(tables, -1, 0)), 0.0, []
    grid = np.ldexp(1.5, np.frexp(np.abs(terms).max(axis=0))[1] + 12) * (1 + 1j)
    for _ in range(53 * limbs // _GRID_BITS + 1):
        coarse = (terms + grid) - grid
        terms, remainder = terms - coarse, remainder + coarse.sum(axis=0)
        digits.append((remainder / count + grid) - grid)
        remainder, grid = remainder - count * digits[-1], grid * 2.0**-_GRID_BITS
    return _as_limbs(digits, limbs)


def _as_limbs(terms: list[NDArray[np.complex128]], count: int) -> Table:
    """The sum of the terms. Each pass rounds it to one double, and keeps the exact errors."""
    for first in range(count):
        for k in range(first + 1, len(terms)):
            terms[first], terms[k] = two_sum(terms[first], terms[k])
    return np.stack(terms[:count], axis=-1)


def _boxed(values: list[Any]) -> Table:
    table = np.empty((len(values), 1), object)
    table[:, 0] = values
    return table


def _remainder(number: fmpq, nearest: float) -> float:
    if not math.isfinite(nearest):
        return 0.0
    above, below = nearest.as_integer_ratio()
    p, q = int(number.p), int(number.q)
    return (p * below - above * q) / (q * below)
