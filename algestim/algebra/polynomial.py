"""Expressions multiplied out: polynomials as tables of terms, and flint's rational functions."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from algestim.algebra.atoms import UNIT, Function
from algestim.algebra.expression import Call, Expression, fold, symbol, term, total
from algestim.algebra.numbers.constants import functions_in
from algestim.runtime.child import stoppable
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

Polynomial = dict[tuple[int, ...], tuple[fmpq, fmpq]]  # exponents -> real and imaginary part

MAX_DEGREE = 10_000
MAX_TERMS = 1_000_000
_TERM_BITS = 3322  # a longer coefficient counts as one term for every 1,000 digits
_HEAVY_STEPS = 10**8  # products of words, which take flint up to half a second
_ZERO = fmpq(0)


def degree_bound(expression: Expression, variables: Sequence[str]) -> int:
    """At least the total degree, found without multiplying out. A denominator counts like a factor."""
    degrees = dict.fromkeys(variables, 1)

    def degree(part: Expression) -> int:
        largest = 0
        for monomial in part.terms:
            own = 0
            for atom, power in monomial:
                if atom not in degrees:
                    degrees[atom] = degree(atom.argument) if isinstance(atom, Call) else 0
                own += degrees[atom] * power
            if own > largest:
                largest = own
        return largest

    return degree(expression)


def expand(expression: Expression, variables: Sequence[str], max_terms: int = MAX_TERMS) -> Polynomial:
    """The terms of a polynomial expression."""
    place, rows = {name: column for column, name in enumerate((*variables, UNIT))}, []
    try:
        for monomial, coefficient in checked(expression.terms.items()):
            exponents = [0] * len(place)
            for atom, power in monomial:
                exponents[place[atom]] = power
            rows.append((exponents, coefficient))
    except KeyError:  # it is not multiplied out yet
        rows = []
    if len(rows) < len(expression.terms):
        numerator, denominator = to_flint(expression, [*variables, UNIT], max_terms)
        if not denominator.is_constant():
            raise InputError(f"{expression} is not a polynomial: it divides by an unknown.")
        rows = list(terms_of(numerator))
    polynomial: Polynomial = {}
    for exponents, coefficient in checked(rows):
        turns, key = exponents.pop(), tuple(exponents)
        if not turns and key not in polynomial:
            polynomial[key] = coefficient, _ZERO
            continue
        signed = -coefficient if turns & 2 else coefficient
        re, im = polynomial.get(key, (_ZERO, _ZERO))
        polynomial[key] = (re, im + signed) if turns & 1 else (re + signed, im)
        if not any(polynomial[key]):
            del polynomial[key]
    return polynomial


def terms_of(polynomial: fmpq_mpoly) -> Iterator[tuple[list[int], fmpq]]:
    """One at a time, since flint reduces each coefficient on the way, which can take seconds in all."""
    for place in checked(range(len(polynomial))):
        yield list(map(int, polynomial.monomial(place))), polynomial.coefficient(place)


def from_polynomial(polynomial: Polynomial, variables: Sequence[str]) -> Expression:
    return total(
        term(
            part,
            {name: power for name, power in zip((*variables, UNIT), (*key, turns), strict=True) if power},
        )
        for key, parts in polynomial.items()
        for turns, part in enumerate(parts)
    )


@cache
def ring(size: int) -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(("v", max(size, 1)))


def to_flint(
    expression: Expression, variables: Sequence[str], max_terms: int = MAX_TERMS
) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """A coprime numerator and monic denominator, in generators that stand for `variables` in order."""
    context = ring(len(variables))
    generators = dict(zip(variables, context.gens(), strict=False))
    one = context.constant(1)

    def leaf(name: str) -> _Ratio:
        if name not in generators:
            stranger = "a complex coefficient" if name == UNIT else f"the undeclared name {name!r}"
            raise InputError(f"This expression cannot hold {stranger}.")
        return _Ratio(generators[name], one, max_terms)

    def apply(function: Function, inside: _Ratio) -> _Ratio:
        if function is not Function.INVERSE:
            culprit = symbol(functions_in([expression])[0])
            advice = (
                "" if culprit.names else " Coefficients must be rational here, so write a fraction for it."
            )
            raise InputError(f"{culprit} is not polynomial or rational.{advice}")
        if inside.above.is_zero():
            raise InputError("Division by an expression that is zero everywhere.")
        return _Ratio(inside.below, inside.above, max_terms, inside.bits)

    def number(value: fmpq) -> _Ratio:
        return _Ratio(context.constant(value), one, max_terms, value.height_bits() - 1)

    (ratio,) = fold([expression], leaf, number, apply, _pairwise_sum)
    above, below = _coprime(ratio.above, ratio.below)
    return above / below.leading_coefficient(), below / below.leading_coefficient()


def _coprime(left: fmpq_mpoly, right: fmpq_mpoly) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    return (left, right) if right.is_constant() else stoppable(cancelled, left, right)


def cancelled(left: fmpq_mpoly, right: fmpq_mpoly) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """Both, divided by their greatest common divisor, which is monic."""
    common = left.gcd(right)
    return left / common, right / common


def from_flint(polynomial: fmpq_mpoly, variables: Sequence[str]) -> Expression:
    return total(
        term(fmpq(coefficient), {name: power for name, power in zip(variables, key, strict=False) if power})
        for key, coefficient in terms_of(polynomial)
    )


def dense(polynomial: fmpq_mpoly, unknown: int = 0) -> fmpq_poly:
    """A polynomial that holds this unknown alone."""
    coefficients = {int(powers[unknown]): c for powers, c in polynomial.terms()}
    return fmpq_poly([coefficients.get(power, 0) for power in range(max(coefficients, default=0) + 1)])


def _pairwise_sum(parts: list[_Ratio]) -> _Ratio:
    """Balanced sums keep long ones near linear time."""
    half = len(parts) // 2
    return _pairwise_sum(parts[:half]) + _pairwise_sum(parts[half:]) if half else parts[0]


@dataclass(frozen=True, slots=True)
class _Ratio:
    """A rational function that refuses to grow past `limit` terms."""

    above: fmpq_mpoly
    below: fmpq_mpoly
    limit: int
    bits: int = 0  # about those of the longest coefficient

    def __add__(self, other: _Ratio) -> _Ratio:
        if self.below == other.below:
            return _Ratio(self.above + other.above, self.below, self.limit, max(self.bits, other.bits) + 1)
        mine, theirs = _coprime(self.below, other.below)
        bits = self.bits + other.bits if mine == self.below else max(self.bits, other.bits)
        above = self._times(self.above, theirs, bits) + self._times(other.above, mine, bits)
        return _Ratio(above, self._times(self.below, theirs, bits), self.limit, bits + 1)

    def __mul__(self, other: _Ratio) -> _Ratio:
        bits = self.bits + other.bits
        above, below = self._times(self.above, other.above, bits), self._times(self.below, other.below, bits)
        return _Ratio(above, below, self.limit, bits)

    def __pow__(self, power: int) -> _Ratio:
        bits = self.bits * power
        return _Ratio(self._raised(self.above, power), self._raised(self.below, power), self.limit, bits)

    def _raised(self, part: fmpq_mpoly, power: int) -> fmpq_mpoly:
        bits = self.bits * power
        count = self._admit(math.comb(max(len(part), 1) + power - 1, power), [part], power, bits)
        return stoppable(pow, part, power, heavy=count * len(part) * (1 + bits // 64) > _HEAVY_STEPS)

    def _times(self, left: fmpq_mpoly, right: fmpq_mpoly, bits: int) -> fmpq_mpoly:
        self._admit(len(left) * len(right), [left, right], 1, bits)
        steps = len(left) * len(right) * (1 + bits // 64)
        return stoppable(operator.mul, left, right, heavy=True) if steps > _HEAVY_STEPS else left * right

    def _admit(self, products: int, factors: list[Any], power: int, bits: int) -> int:
        """At least the number of terms of a product, if that is within the limit."""
        weight = max(1, bits // _TERM_BITS)
        if products * weight <= self.limit:
            return products
        degrees = [power * int(sum(column)) for column in zip(*(f.degrees() for f in factors), strict=True)]
        used = sum(degree > 0 for degree in degrees)
        simplex = math.comb(max(0, power * int(sum(f.total_degree() for f in factors))) + used, used)
        count = min(products, simplex, math.prod(degree + 1 for degree in degrees)) * weight
        if count > self.limit:
            counted = ", counting one for every 1,000 digits" if weight > 1 else ""
            raise InputError(
                f"Multiplied out, an equation could have {spell_count(count)} terms{counted}; "
                f"the limit is {self.limit:,}. Raise it with the option max_terms."
            )
        return count // weight


def spell_count(count: int) -> str:
    return f"{count:,}" if count < 10**24 else f"10^{math.floor(math.log10(count))}"
