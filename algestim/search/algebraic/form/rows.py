"""Exact sums over the rows of data. Rows are held as decimals, which add far faster than fractions."""

import decimal
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mpoly
from numpy.typing import NDArray

from algestim.algebra.expression import Expression
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.polynomial import ring, to_flint
from algestim.data.arrays import Floats
from algestim.runtime.deadline import checked, in_thread
from algestim.runtime.precision import working_bits
from algestim_bridges.errors import InputError

MAX_DISTINCT_TERMS = 20_000  # logarithms, denominators or conditions that differ from row to row
_EXACT_DIVISORS = 500  # each adds its digits to an exact sum, so more have their reciprocals rounded
_CHUNK = 200_000  # rows between two looks at the time limit
_EXACT = decimal.Context(decimal.MAX_PREC)
_ROUNDED = decimal.Context(50)

Factored = list[tuple[fmpq_mpoly, int]]
Decimals = NDArray[Any]  # one for each row, or one for all


class Groups:
    """The sets of rows that agree in every key. A key has a value for each row, or one for all."""

    def __init__(self, keys: Iterable[NDArray[Any]], rows: int) -> None:
        self.keys = [key for key in keys if (key != key[0]).any()]
        sort = partial(in_thread, np.lexsort) if rows > _CHUNK else np.lexsort
        self._order = sort(self.keys) if self.keys else np.arange(rows)
        begins = np.arange(rows) == 0
        for key in self.keys:
            begins[1:] |= np.diff(key[self._order]) != 0
        self._starts = np.flatnonzero(begins)
        self.firsts = self._order[self._starts]
        self.of_row = np.empty(rows, np.intp)
        self.of_row[self._order] = np.cumsum(begins) - 1

    def __len__(self) -> int:
        return len(self._starts)

    def sums(self, values: Decimals) -> list[fmpq]:
        if len(values) == 1:
            return [_fraction(values[0]) * size for size in np.bincount(self.of_row).tolist()]
        totals = np.zeros(len(self), object)
        with decimal.localcontext(_EXACT):
            for chunk in _chunks(len(values)):
                rows = self._order[chunk]
                owners, starts = np.unique(self.of_row[rows], return_index=True)
                totals[owners] += np.add.reduceat(values[rows], starts)
        return list(map(_fraction, checked(totals)))


@dataclass
class Rows:
    """The data, for polynomials in the parameters followed by the columns."""

    parameters: list[str]
    columns: dict[str, Floats]
    count: int
    _decimals: dict[str, Decimals] = field(default_factory=dict)

    def ratio(self, expression: Expression) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        return to_flint(expression, [*self.parameters, *self.columns])

    def split(self, polynomial: fmpq_mpoly) -> tuple[fmpq_mpoly, Factored]:
        """The product of the factors that hold no parameter, and the other factors."""
        scale, factors = polynomial.factor()
        fixed, moving = polynomial.context().constant(scale), []
        for factor, power in factors:
            if any(degree > 0 for degree in factor.degrees()[: len(self.parameters)]):
                moving.append((factor, int(power)))
            else:
                fixed *= factor**power
        return fixed, moving

    def signs(self, polynomial: fmpq_mpoly) -> NDArray[np.int64]:
        """Each row's sign of a polynomial in the data alone."""
        values = self._values(polynomial)[0]
        return np.broadcast_to(_by_chunks(lambda v: (v > 0).astype(int) - (v < 0), values), self.count)

    def floats(self, polynomial: fmpq_mpoly) -> Floats:
        """Its value in each row, or one for all."""
        values, unit = self._values(polynomial)
        return np.asarray(_by_chunks(lambda part: part.astype(float), values) * to_float(unit))

    def log_sizes(self, polynomial: fmpq_mpoly) -> Floats:
        """The logarithm of its size, taken factor by factor so that no product overflows."""
        scale, factors = polynomial.factor()
        with working_bits():
            logs = np.array([float(arb(abs(scale) or 1).log())])
        with np.errstate(divide="ignore"):
            return sum((int(power) * np.log(np.abs(self.floats(factor))) for factor, power in factors), logs)

    def group(self, factored: Factored, *more: NDArray[Any]) -> tuple[Groups, list[Factored]]:
        """The rows that give the factors (and `more`) the same data, and the factors with that data."""
        used = self._used(factor for factor, _ in factored)
        groups = Groups([*(self.columns[name] for name in used), *more], self.count)
        if len(groups) > MAX_DISTINCT_TERMS:
            raise InputError(
                f"The data give {len(groups):,} different logarithms, denominators or conditions; the "
                f"limit is {MAX_DISTINCT_TERMS:,}. Round or bin the data in {', '.join(used)}."
            )
        small, filled = ring(len(self.parameters)), []
        for row in checked(groups.firsts):
            data = (_fraction(self._column(name)[row]) if name in used else 0 for name in self.columns)
            images = *small.gens(), *map(small.constant, data)
            filled.append([(factor.compose(*images, ctx=small), power) for factor, power in factored])
        return groups, filled

    def sums(self, numerators: Iterable[fmpq_mpoly], divisor: fmpq_mpoly, groups: Groups) -> list[list[fmpq]]:
        """For each numerator, each group's sum of its quotient by the divisor. All hold data alone."""
        below, below_unit = self._values(divisor)
        keys = [self.columns[name] for name in self._used([divisor])]
        rounded = len(Groups(keys, self.count)) > _EXACT_DIVISORS
        if rounded:
            # A row's numerators share one reciprocal, so a sum of squares stays one.
            with decimal.localcontext(_ROUNDED):
                reciprocals = _by_chunks(np.divide, np.ones(1, object), below)
        else:
            parts = Groups([*groups.keys, *keys], self.count) if keys else groups
            divisors = list(map(_fraction, np.broadcast_to(below, self.count)[parts.firsts]))
        results = []
        for numerator in numerators:
            above, unit = self._values(numerator)
            if rounded:
                with decimal.localcontext(_EXACT):
                    sums = groups.sums(_by_chunks(np.multiply, above, reciprocals))
            else:
                sums = [fmpq(0)] * len(groups)
                for owner, top, bottom in zip(
                    groups.of_row[parts.firsts].tolist(), parts.sums(above), divisors, strict=True
                ):
                    sums[owner] += top / bottom
            results.append([value * unit / below_unit for value in sums])
        return results

    def _used(self, polynomials: Iterable[fmpq_mpoly]) -> list[str]:
        degrees = [polynomial.degrees()[len(self.parameters) :] for polynomial in polynomials]
        return [name for j, name in enumerate(self.columns) if any(own[j] > 0 for own in degrees)]

    def _column(self, name: str) -> Decimals:
        if name not in self._decimals:
            self._decimals[name] = _by_chunks(_decimals, self.columns[name])
        return self._decimals[name]

    def _values(self, polynomial: fmpq_mpoly) -> tuple[Decimals, fmpq]:
        """A polynomial in the data alone is these decimals times this positive number."""
        coefficients = polynomial.coeffs()
        unit = fmpq(
            math.gcd(*(int(c.p) for c in coefficients)) or 1, math.lcm(*(int(c.q) for c in coefficients))
        )
        terms = []
        with decimal.localcontext(_EXACT):
            for powers, whole in (polynomial / unit).terms():
                pairs = zip(self.columns, powers[len(self.parameters) :], strict=True)
                factors = [self._column(name) for name, power in pairs for _ in range(power)]
                if whole != 1 or not factors:
                    factors.append(np.array([Decimal(int(whole.p))]))
                terms.append(_by_chunks(lambda first, *rest: math.prod(rest, start=first), *factors))
            return _by_chunks(lambda first, *rest: sum(rest, first), *terms or [np.array([Decimal(0)])]), unit


def _chunks(rows: int) -> Iterator[slice]:
    return checked(slice(first, first + _CHUNK) for first in range(0, rows, _CHUNK))


def _by_chunks(function: Callable[..., NDArray[Any]], *arrays: NDArray[Any]) -> NDArray[Any]:
    """An operation on each row, under the time limit. An array may hold one value for all rows."""
    if (rows := max(map(len, arrays))) <= _CHUNK:
        return function(*arrays)
    chunks = _chunks(rows)
    return np.concatenate([function(*(a[chunk] if len(a) > 1 else a for a in arrays)) for chunk in chunks])


def _decimals(values: Floats) -> Decimals:
    distinct, places = np.unique(values, return_inverse=True)
    return np.fromiter(map(Decimal, map(repr, distinct.tolist())), object)[places]


def _fraction(number: Decimal) -> fmpq:
    return fmpq(*number.as_integer_ratio())
