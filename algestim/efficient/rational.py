"""Exact rational functions on flint's polynomials, and the linear algebra of arrays of them.

`algebra.polynomial` only turns an expression into a numerator and a denominator. Deriving a model's geometry
also needs a field: division, derivatives and elimination, always in lowest terms.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mpoly

from algestim.algebra.evaluation import Array, Formulas, inverses
from algestim.algebra.expression import Expression, constant
from algestim.algebra.numbers.rationals import rational
from algestim.algebra.polynomial import cancelled, from_flint, ring, to_flint
from algestim.runtime.child import stoppable
from algestim.runtime.deadline import check

Pair = tuple[fmpq_mpoly, fmpq_mpoly]  # a numerator and a denominator

_LONG = 5000  # terms


def _lowest_terms(above: fmpq_mpoly, below: fmpq_mpoly) -> Pair:
    if below.is_one():
        return above, below
    common = above.gcd(below) * below.leading_coefficient()
    return above / common, below / common


def _sum(a: fmpq_mpoly, b: fmpq_mpoly, c: fmpq_mpoly, d: fmpq_mpoly) -> Pair:
    """a/b + c/d."""
    left, right = cancelled(b, d)
    return _lowest_terms(a * right + c * left, b * right)


def _product(a: fmpq_mpoly, b: fmpq_mpoly, c: fmpq_mpoly, d: fmpq_mpoly) -> Pair:
    """a/b · c/d."""
    (a, d), (c, b) = cancelled(a, d), cancelled(c, b)
    return a * c, b * d


class Field:
    """The rational functions of some names."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self.place = {name: place for place, name in enumerate(names)}

    @property
    def ring(self) -> Any:
        return ring(len(self.names))

    def read(self, expression: Expression) -> Rational:
        return Rational(self, *to_flint(expression, self.names))

    def polynomial(self, polynomial: fmpq_mpoly) -> Rational:
        return Rational(self, polynomial, self.ring.constant(1))

    def number(self, value: Any) -> Rational:
        return value if isinstance(value, Rational) else self.polynomial(self.ring.constant(rational(value)))

    def array(self, values: Any) -> Array:
        """An object array in which plain numbers have become functions too."""
        return np.asarray(np.frompyfunc(self.number, 1, 1)(np.asarray(values, object)), object)

    def symbols(self, names: Iterable[str]) -> Array:
        return self.array([self.polynomial(self.ring.gen(self.place[name])) for name in names])


class Rational:
    """A quotient of coprime polynomials with a monic denominator."""

    __slots__ = ("above", "below", "field")

    def __init__(self, field: Field, above: fmpq_mpoly, below: fmpq_mpoly) -> None:
        self.field, self.above, self.below = field, above, below

    def __reduce__(self) -> tuple[Any, ...]:
        return Field.read, (self.field, self.expression())  # flint's polynomials cannot be pickled

    def _cancelled(self, above: fmpq_mpoly, below: fmpq_mpoly) -> Rational:
        return self._made_by(_lowest_terms, above, below)

    def _made_by(self, step: Callable[..., Pair], *parts: fmpq_mpoly) -> Rational:
        """Long polynomials go to a process that a time limit can stop."""
        check()
        is_long = sum(map(len, parts)) > _LONG
        return Rational(self.field, *(stoppable(step, *parts, heavy=True) if is_long else step(*parts)))

    def __add__(self, other: Any) -> Rational:
        if isinstance(other, np.ndarray):
            return NotImplemented
        addend = self.field.number(other)
        if not addend or not self:
            return self or addend
        return self._made_by(_sum, self.above, self.below, addend.above, addend.below)

    def __mul__(self, other: Any) -> Rational:
        if isinstance(other, np.ndarray):
            return NotImplemented
        factor = self.field.number(other)
        if not factor or not self:
            return factor if self else self
        return self._made_by(_product, self.above, self.below, factor.above, factor.below)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Rational:
        return Rational(self.field, -self.above, self.below)

    def __sub__(self, other: Any) -> Rational:
        return self + -other  # type: ignore[no-any-return]

    def __rsub__(self, other: Any) -> Rational:
        return -self + other  # type: ignore[no-any-return]

    def __truediv__(self, other: Any) -> Rational:
        return self * (1 / self.field.number(other))

    def __rtruediv__(self, other: Any) -> Rational:
        lead = self.above.leading_coefficient()
        return Rational(self.field, self.below / lead, self.above / lead) * other  # type: ignore[no-any-return]

    def __pow__(self, power: int) -> Rational:
        return Rational(self.field, self.above**power, self.below**power)

    def __bool__(self) -> bool:
        return not self.above.is_zero()

    def __repr__(self) -> str:
        return str(self.expression())

    @property
    def names(self) -> set[str]:
        degrees = zip(self.field.names, self.above.degrees(), self.below.degrees(), strict=True)
        return {name for name, above, below in degrees if above > 0 or below > 0}

    @property
    def size(self) -> int:
        return int(sum(len(part) + part.total_degree() for part in (self.above, self.below)))

    def diff(self, name: str) -> Rational:
        place = self.field.place[name]
        above, below = self.above.derivative(place), self.below.derivative(place)
        if below.is_zero():
            return self._cancelled(above, self.below)
        return self._cancelled(above * self.below - self.above * below, self.below**2)

    def by_monomial(self, names: Sequence[str]) -> dict[tuple[int, ...], Rational]:
        """The coefficient of each monomial in `names`, which the denominator must not hold."""
        places = [self.field.place[name] for name in names]
        groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
        for exponents, coefficient in self.above.terms():
            rest = tuple(0 if place in places else power for place, power in enumerate(exponents))
            groups.setdefault(tuple(int(exponents[place]) for place in places), {})[rest] = coefficient
        ring = self.field.ring
        return {key: self._cancelled(ring.from_dict(terms), self.below) for key, terms in groups.items()}

    def substitute(self, values: Mapping[str, Rational]) -> Rational:
        """Replace names, all at once. Raises `ZeroDivisionError` if the denominator then vanishes."""
        used = {name: values[name] for name in self.names.intersection(values)}
        if not used:
            return self
        return _composed(self.field, self.above, used) / _composed(self.field, self.below, used)

    def expression(self) -> Expression:
        """The same function in factored form, which is short to print and accurate to evaluate."""
        scale, factors = self.factors()
        return math.prod((base**power for base, power in factors), start=scale)

    def factors(self) -> tuple[Expression, list[tuple[Expression, int]]]:
        """A number, and irreducible integer polynomials with their powers."""
        (top, above), (bottom, below) = self.above.factor(), self.below.factor()
        powers = [*above, *((base, -power) for base, power in below)]
        return constant(top / bottom), [
            (from_flint(base, self.field.names), int(power)) for base, power in powers
        ]


def _composed(field: Field, polynomial: fmpq_mpoly, values: Mapping[str, Rational]) -> Rational:
    if all(value.below.is_one() for value in values.values()):
        images = zip(field.names, field.ring.gens(), strict=True)
        return field.polynomial(
            polynomial.compose(*(values[n].above if n in values else g for n, g in images))
        )
    result = field.number(0)
    for powers, product in field.polynomial(polynomial).by_monomial(list(values)).items():
        for value, power in zip(values.values(), powers, strict=True):
            product *= value**power
        result += product
    return result


def numeric(functions: Array, names: Sequence[str]) -> Formulas:
    return Formulas(np.frompyfunc(lambda f: f and f.expression(), 1, 1)(functions), names)


def symbolic(functions: Any) -> Any:
    """A sympy expression, column, matrix or array, by the number of axes."""
    import sympy

    from algestim.algebra.text.symbolic import to_sympy

    def product(function: Rational) -> Any:
        scale, factors = function.factors()
        return sympy.Mul(to_sympy(scale), *(to_sympy(base) ** power for base, power in factors))

    table = np.asarray(functions, object)
    entries = np.array([product(f) for f in table.flat], object).reshape(table.shape).tolist()
    if table.ndim == 0:
        return entries
    return sympy.ImmutableMatrix(entries) if table.ndim <= 2 else sympy.Array(entries)


def derivative(functions: Array, names: Sequence[str]) -> Array:
    """Every partial derivative, along a new last axis."""
    slopes = [[function.diff(name) for name in names] for function in functions.flat]
    return np.array(slopes, object).reshape(*functions.shape, len(names))


def composed(functions: Array, names: Sequence[str], images: Iterable[Rational]) -> Array:
    values = dict(zip(names, images, strict=True))
    return np.array([f.substitute(values) for f in functions.flat], object).reshape(functions.shape)


def row_reduce(matrix: Array, columns: Iterable[int] | None = None) -> tuple[Array, list[int]]:
    """The reduced echelon form and its pivots, sought among `columns` in order; by default, the simplest."""
    rows = matrix.copy()
    pivots: list[int] = []

    def simplest_first() -> Iterator[int]:
        while sizes := [(f.size, j) for (_, j), f in np.ndenumerate(rows[len(pivots) :]) if f]:
            yield min(sizes)[1]

    for column in simplest_first() if columns is None else columns:
        done = len(pivots)
        usable = [row for row in range(done, len(rows)) if rows[row, column]]
        if usable:
            best = min(usable, key=lambda row: rows[row, column].size)
            rows[[done, best]] = rows[[best, done]]
            rows[done] = rows[done] * (1 / rows[done, column])
            for row in range(len(rows)):
                if row != done and rows[row, column]:
                    rows[row] = rows[row] - rows[done] * rows[row, column]
            pivots.append(column)
    return rows, pivots


def rank(matrix: Array) -> int:
    return len(row_reduce(matrix)[1])


def inverse(matrix: Array) -> Array:
    """The inverse of an exact matrix, or of each matrix of floats; there, NaN where none exists."""
    if matrix.dtype != object:
        return inverses(matrix)
    size = len(matrix)
    identity = matrix[0, 0].field.array(np.eye(size, dtype=int))
    rows, pivots = row_reduce(np.hstack([matrix, identity]), range(size))
    if len(pivots) < size:
        raise ZeroDivisionError("singular matrix")
    return rows[:, size:]


def kernel(matrix: Array, columns: Iterable[int] | None = None) -> Array:
    """Primitive columns that span the kernel, one for each column that `row_reduce` finds no pivot in."""
    rows, pivots = row_reduce(matrix, columns)
    basis = matrix[0, 0].field.array(np.eye(matrix.shape[1], dtype=int))
    basis[pivots] -= rows[: len(pivots)]
    return primitive_columns(np.delete(basis, pivots, axis=1))


def primitive_columns(matrix: Array) -> Array:
    return np.array([primitive(column) for column in matrix.T], object).reshape(matrix.T.shape).T


def primitive(vector: Iterable[Rational], keeping: Sequence[Collection[str]] = ()) -> list[Rational]:
    """A multiple of a vector whose entries are integer polynomials with no common factor.

    A common factor stays if it holds a name from each group in `keeping`. The first term is positive.
    """
    entries = list(vector)
    field = entries[0].field
    below = reduce(lambda left, right: left * (right / left.gcd(right)), (f.below for f in entries))
    tops = [f.above * (below / f.below) for f in entries]
    common = reduce(fmpq_mpoly.gcd, tops)
    for factor, power in common.factor()[1] if keeping else ():
        if all(field.polynomial(factor).names.intersection(group) for group in keeping):
            common /= factor**power
    tops = [top / common for top in tops]
    coefficients = [coefficient for top in tops for coefficient in top.coeffs()]
    scale = fmpq(math.lcm(*(int(c.q) for c in coefficients)), math.gcd(*(int(c.p) for c in coefficients)))
    return [field.polynomial(top * (scale if coefficients[0] > 0 else -scale)) for top in tops]
