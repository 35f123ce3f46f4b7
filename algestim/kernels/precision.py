"""The precisions that kernels run in, and the tables of numbers that go in and out of them.

A table is an array whose last axis holds the limbs of one complex number: one double, a leading and a
trailing double, a midpoint and a radius, or one flint number.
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
from algestim.kernels.arithmetic import ROUNDOFF, TINY, Ball, Double, DoubleDouble
from algestim.kernels.lanes import register_dtype
from algestim.kernels.vectors import WIDTH
from algestim.runtime.memory import aligned_zeros
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits

Exact = tuple[fmpq, fmpq]  # real and imaginary part
Table = NDArray[Any]

_DTYPES = {kind: register_dtype(kind) for kind in (Double, DoubleDouble, Ball)}


class _Midpoints(list[Any]):
    """Registers of flint numbers that forget their radii, which would only grow along a path."""

    def __setitem__(self, row: Any, value: Any) -> None:
        list.__setitem__(self, row, value.mid())


@dataclass(frozen=True)
class Precision:
    """53 and 106 bits run compiled on the vector path; more runs as plain Python, a path at a time."""

    bits: int
    balls: bool = False

    @property
    def compiled(self) -> bool:
        return self.bits <= 106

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
        dtype = _DTYPES[Ball if self.balls else Double if self.bits == 53 else DoubleDouble]
        return aligned_zeros(count, dtype)

    def reals(self, rows: int) -> NDArray[np.float64]:
        return aligned_zeros(rows * self.lanes).reshape(rows, self.lanes)

    def exact(self, values: Sequence[Exact]) -> Table:
        """Rational numbers as a table; balls hold them for certain."""
        if not self.compiled:
            with self.active():
                return _boxed([acb(re, im) for re, im in values])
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
            high = leading(table)
            with working_bits(128):
                low = (table[..., 0] - high).astype(complex)
            table = np.stack([high, low], axis=-1)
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
        result = np.zeros((*table.shape[:-1], self.bits // 53), complex)
        limbs = min(table.shape[-1], result.shape[-1])
        result[..., :limbs] = table[..., :limbs]
        return result


DOUBLE, DOUBLE_DOUBLE, BALL = Precision(53), Precision(106), Precision(53, balls=True)


def leading(table: Table) -> NDArray[np.complex128]:
    """The nearest doubles, without the axis of limbs."""
    return table[..., 0].astype(complex)


def mean(tables: Table) -> Table:
    """The mean along the first axis, of at most 256 tables of double-doubles or of flint's numbers."""
    count = len(tables)
    if tables.dtype == object:
        return np.asarray(tables.sum(axis=0) / count)
    # Parts rounded to a coarse grid add up exactly, and what they leave is small enough for doubles.
    limbs = np.concatenate([tables[..., 0], tables[..., 1]])
    grid = np.ldexp(1.5, np.frexp(np.abs(limbs).max(axis=0))[1] + 9) * (1 + 1j)
    coarse = (limbs + grid) - grid
    centre = (coarse.sum(axis=0) / count + grid) - grid
    rest = (coarse.sum(axis=0) - count * centre + (limbs - coarse).sum(axis=0)) / count
    return np.stack([centre + rest, rest - ((centre + rest) - centre)], axis=-1)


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
