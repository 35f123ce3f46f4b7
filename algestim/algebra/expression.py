"""Exact expressions, each a polynomial with rational coefficients in atoms.

A bracketed sum is an atom, so products of sums keep the factored form that the user wrote.
"""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from hashlib import blake2b
from typing import Any, TypeVar

from flint import acb, arb, fmpq, fmpz

from algestim.algebra.atoms import UNIT, Function, Monomial
from algestim.algebra.numbers.rationals import check_size, rational, to_float
from algestim.runtime.deadline import check, checked
from algestim_bridges.errors import InputError

Value = TypeVar("Value")

ONE = fmpq(1)


class Call(str):
    """A function of an expression. As a string it is a digest of both, so it hashes and sorts like a name."""

    function: Function
    argument: Expression
    exponent: Expression | None  # of a power, whose base is `argument`

    def __new__(cls, function: Function, argument: Expression, exponent: Expression | None = None) -> Call:
        operands = [argument] if exponent is None else [argument, exponent]
        spelled = (sorted((m, _digits(c)) for m, c in operand.terms.items()) for operand in operands)
        content = repr((function.value, *spelled))
        call = super().__new__(cls, "\0" + blake2b(content.encode(), digest_size=16).hexdigest())
        call.function, call.argument, call.exponent = function, argument, exponent
        return call

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (self.function, self.argument, self.exponent)


def _digits(number: fmpq) -> str:
    """Spelling is slow, and most coefficients are one."""
    return "" if number == 1 else str(number)


def atoms(expressions: Iterable[Expression]) -> list[str]:
    """Every atom, nested ones too, each after the atoms inside it."""
    found: dict[str, None] = {}

    def visit(expression: Expression) -> None:
        for monomial in expression.terms:
            for atom, _ in monomial:
                if atom not in found:
                    if isinstance(atom, Call):
                        visit(atom.argument)
                        if atom.exponent is not None:
                            visit(atom.exponent)
                    found[atom] = None

    for expression in expressions:
        visit(expression)
    return list(found)


class Expression:
    """An immutable sum of terms. Arithmetic with numbers and other expressions is exact."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, fmpq]) -> None:
        self.terms = terms

    def __add__(self, other: Any) -> Expression:
        return total((self, other)) if _is_operand(other) else NotImplemented

    __radd__ = __add__

    def __neg__(self) -> Expression:
        return Expression({m: -c for m, c in self.terms.items()})

    def __sub__(self, other: Any) -> Expression:
        return self + -constant(other) if _is_operand(other) else NotImplemented

    def __rsub__(self, other: Any) -> Expression:
        return total((-self, other))

    def __mul__(self, other: Any) -> Expression:
        if not _is_operand(other):
            return NotImplemented
        other = constant(other)
        if len(other.terms) == 1 and (factor := other.terms.get(())):
            return Expression({m: c * factor for m, c in checked(self.terms.items())})
        if self._is_number() or other._is_number():
            return distribute(self, other)
        return distribute(self._as_one_term(), other._as_one_term())

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Expression:
        return self * reciprocal(constant(other)) if _is_operand(other) else NotImplemented

    def __rtruediv__(self, other: Any) -> Expression:
        return reciprocal(self) * constant(other)

    def __pow__(self, exponent: int) -> Expression:
        power = int(exponent)
        if power != exponent:
            raise InputError(f"Exponents must be whole numbers, not {exponent}.")
        if power <= 0:
            return reciprocal(self) ** -power if power else constant(1)
        if power == 1 or not self.terms:
            return self
        if len(self.terms) > 1 and self._is_number():
            check_size(power * max(c.height_bits() for c in self.terms.values()))
            half = self ** (power // 2)
            return half * half * self ** (power % 2)
        ((monomial, coefficient),) = self._as_one_term().terms.items()
        check_size(power * (coefficient.height_bits() - 1))
        scale = coefficient ** (power if abs(coefficient) != 1 else power % 2)
        return Expression(dict([_reduced({atom: p * power for atom, p in monomial}, scale)]))

    def __eq__(self, other: object) -> bool:
        return self.terms == constant(other).terms if _is_operand(other) else NotImplemented

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __repr__(self) -> str:
        return _spell(self)

    def _is_number(self) -> bool:
        return len(self.terms) < 3 and all(not m or m == ((UNIT, 1),) for m in self.terms)

    def _as_one_term(self) -> Expression:
        return symbol(Call(Function.GROUP, self)) if len(self.terms) > 1 else self

    def as_number(self) -> tuple[fmpq, fmpq] | None:
        """The real and imaginary parts, if this is a plain number."""
        if not self._is_number():
            return None
        return self.terms.get((), fmpq(0)), self.terms.get(((UNIT, 1),), fmpq(0))

    @property
    def names(self) -> frozenset[str]:
        return frozenset(atom for atom in atoms([self]) if atom[0] != "\0")

    def substitute(self, values: Mapping[str, Any]) -> Expression:
        """Replace names by numbers or expressions, all at once."""
        return substitute([self], values)[0]

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The value in the arithmetic of `values`: floats, arrays, rationals or flint's balls.

        In floats, 0**0 is 1, and a term 0*log(0) is 0.
        """
        import numpy as np

        from algestim.algebra.numbers.values import in_balls, in_floats, times_logarithm

        kinds = {type(value) for value in values.values()}
        balls = bool(kinds & {arb, acb})
        exact = balls or bool(kinds & {fmpq, fmpz})

        def leaf(name: str) -> Any:
            return (acb(0, 1) if exact else 1j) if name == UNIT else values[name]

        def raised(value: Any, exponent: int) -> Any:
            """A real ball that holds zero has no powers in flint."""
            return (acb(value) ** exponent).real if isinstance(value, arb) else value**exponent

        if exact:
            return fold([self], leaf, arb if balls else fmpq, in_balls, raised=raised, real_power=pow)[0]
        return fold([self], leaf, to_float, in_floats, real_power=np.float_power, times_log=times_logarithm)[
            0
        ]


_OPERANDS = (Expression, int, fmpq, fmpz, numbers.Number)


def _is_operand(value: object) -> bool:
    return isinstance(value, _OPERANDS)


def constant(number: Any) -> Expression:
    if isinstance(number, Expression):
        return number
    parts: list[tuple[Monomial, fmpq]]
    if isinstance(number, numbers.Complex) and not isinstance(number, numbers.Real):
        parts = [((), rational(number.real)), (((UNIT, 1),), rational(number.imag))]
    else:
        parts = [((), rational(number))]
    return Expression({monomial: part for monomial, part in parts if part})


def symbol(name: str) -> Expression:
    return Expression({((name, 1),): ONE})


def symbols(names: str | Iterable[str]) -> list[Expression]:
    return [symbol(name) for name in (names.split() if isinstance(names, str) else names)]


def total(parts: Iterable[Any], *, limited: bool = False) -> Expression:
    """The sum of many expressions or numbers, in linear time. `limited` holds its numbers to `MAX_DIGITS`."""
    terms: dict[Monomial, fmpq] = {}
    for part in parts:
        check()
        for monomial, coefficient in constant(part).terms.items():
            if limited and monomial in terms:
                check_size(terms[monomial].height_bits())
            _accumulate(terms, monomial, coefficient)
    return Expression(terms)


def product(factors: Iterable[Expression]) -> Expression:
    """The product, with its numbers held to `MAX_DIGITS`."""

    def times(left: Expression, right: Expression) -> Expression:
        result = left * right
        check_size(max((c.height_bits() for c in result.terms.values()), default=0))
        return result

    return reduce(times, factors)


def _accumulate(terms: dict[Monomial, fmpq], monomial: Monomial, coefficient: fmpq) -> None:
    if (earlier := terms.get(monomial)) is None:
        terms[monomial] = coefficient
    elif summed := earlier + coefficient:
        terms[monomial] = summed
    else:
        del terms[monomial]


def _reduced(powers: dict[str, int], coefficient: fmpq) -> tuple[Monomial, fmpq]:
    if UNIT in powers:
        turns = powers.pop(UNIT)
        coefficient = -coefficient if turns & 2 else coefficient
        if turns & 1:
            powers[UNIT] = 1
    return tuple(sorted(powers.items())), coefficient


def term(coefficient: fmpq, powers: dict[str, int]) -> Expression:
    return Expression(dict([_reduced(powers, coefficient)]) if coefficient else {})


def distribute(left: Expression, right: Expression) -> Expression:
    """The product, multiplied out term by term."""
    terms: dict[Monomial, fmpq] = {}
    for first, a in left.terms.items():
        check()
        for second, b in right.terms.items():
            if not first or not second:
                _accumulate(terms, first or second, a * b)
                continue
            powers = dict(first)
            for atom, power in second:
                powers[atom] = powers.get(atom, 0) + power
            _accumulate(terms, *_reduced(powers, a * b))
    return Expression(terms)


def reciprocal(expression: Expression) -> Expression:
    if not expression:
        raise InputError("Division by zero.")
    if number := expression.as_number():
        re, im = number
        return constant(1 / re) if not im else (constant(re) - symbol(UNIT) * im) * (1 / (re * re + im * im))
    if len(expression.terms) > 1:
        # A fixed leading coefficient lets 1/(1 - x) and 1/(x - 1) share one atom.
        scale = 1 / expression.terms[min(expression.terms)]
        return term(scale, {Call(Function.INVERSE, expression * scale): 1})
    ((monomial, coefficient),) = expression.terms.items()
    result = constant(1 / coefficient)
    for atom, power in monomial:
        if isinstance(atom, Call) and atom.function is Function.GROUP:
            result *= reciprocal(atom.argument) ** power
        else:
            result *= (
                -symbol(UNIT) if atom == UNIT else term(ONE, {Call(Function.INVERSE, symbol(atom)): power})
            )
    return result


def call(function: Function, argument: Any) -> Expression:
    """Any function of one argument."""
    argument = constant(argument)
    return reciprocal(argument) if function is Function.INVERSE else symbol(Call(function, argument))


log = partial(call, Function.LOG)
exp = partial(call, Function.EXP)
PI = call(Function.PI, 1)


def power(base: Any, exponent: Any) -> Expression:
    """`base` to any exponent. As a real number it needs a base of at least zero, or a whole exponent."""
    return _power(constant(base), constant(exponent))


def _power(base: Expression, exponent: Expression) -> Expression:
    number = exponent.as_number()
    if number and not number[1]:
        if number[0].q == 1:
            return base ** int(number[0].p)
        if not base:
            return base if number[0] > 0 else reciprocal(base)
    return base if base == 1 else symbol(Call(Function.POWER, base, exponent))


def fold(
    expressions: Iterable[Expression],
    leaf: Callable[[str], Value],
    number: Callable[[fmpq], Value],
    apply: Callable[[Function, Value], Value],
    add: Callable[[list[Value]], Value] | None = None,
    raised: Callable[[Any, int], Value] = pow,
    *,
    real_power: Callable[[Any, Any], Value] | None = None,
    times_log: Callable[[Any, Any], Value] | None = None,
    given: Mapping[str, Value] | None = None,
) -> list[Value]:
    """Rebuild expressions in another arithmetic, computing each atom once.

    `raised` takes whole powers. Other powers go to `real_power(base, exponent)`; without it, they are
    exp(exponent*log(base)). `times_log(rest, logarithm)` multiplies the rest of a term by a logarithm.
    `given` holds the values of some calls.
    """
    expressions = list(expressions)
    known: dict[str, Any] = dict(given or {})
    logarithms: set[str] = set()

    def rebuild(expression: Expression) -> Any:
        products: list[Any] = []
        for monomial, coefficient in checked(expression.terms.items()):
            # The coefficient comes last, so that it is not multiplied into a sum that other terms share.
            factors = [known[atom] if power == 1 else raised(known[atom], power) for atom, power in monomial]
            factors.append(number(coefficient))
            if times_log and logarithms:
                places = [place for place, (atom, _) in enumerate(monomial) if atom in logarithms]
                last = [factors.pop(place) for place in reversed(places)]
                products.append(reduce(times_log, last, reduce(operator.mul, factors)))
            else:
                products.append(reduce(operator.mul, factors))
        if not products:
            return number(fmpq(0))
        return add(products) if add else sum(products[1:], products[0])

    for atom in atoms(expressions):
        if atom in known:
            continue
        if not isinstance(atom, Call):
            known[atom] = leaf(atom)
            continue
        inside = rebuild(atom.argument)
        if atom.exponent is None:
            known[atom] = inside if atom.function is Function.GROUP else apply(atom.function, inside)
        elif real_power:
            known[atom] = real_power(inside, rebuild(atom.exponent))
        else:
            known[atom] = apply(Function.EXP, rebuild(atom.exponent) * apply(Function.LOG, inside))
        if atom.function is Function.LOG:
            logarithms.add(atom)
    return [rebuild(expression) for expression in expressions]


def substitute(
    expressions: Iterable[Expression],
    values: Mapping[str, Any],
    invert: Callable[[Expression], Expression] = reciprocal,
) -> list[Expression]:
    """Replace names or calls in several expressions; `invert` says what becomes of each denominator."""
    return fold(
        expressions,
        lambda name: constant(values[name]) if name in values else symbol(name),
        constant,
        lambda function, inside: invert(inside) if function is Function.INVERSE else call(function, inside),
        total,
        real_power=power,
        given={atom: constant(value) for atom, value in values.items() if isinstance(atom, Call)},
    )


def _spell(expression: Expression) -> str:
    text = ""
    for monomial, coefficient in expression.terms.items():
        above, below = list[str](), list[str]()
        for atom, power in monomial:
            inverse = isinstance(atom, Call) and atom.function is Function.INVERSE
            (below if inverse else above).append(_spell_power(atom, power))
        if abs(coefficient) != 1 or not above:
            above.insert(0, str(abs(coefficient)))
        text += (" - " if coefficient < 0 else " + ") + "/".join(["*".join(above), *below])
    return (text[3:] if text[1] == "+" else "-" + text[3:]) if text else "0"


def _spell_power(atom: str, power: int) -> str:
    text = _spell_atom(atom)
    if power == 1:
        return text
    is_power = isinstance(atom, Call) and atom.function is Function.POWER
    return f"({text})**{power}" if is_power else f"{text}**{power}"


def _spell_atom(atom: str) -> str:
    if not isinstance(atom, Call):
        return "1j" if atom == UNIT else atom if atom.isprintable() else repr(atom)[1:-1]
    inside = _spell(atom.argument)
    if atom.exponent is not None:
        exponent = _spell(atom.exponent)
        return f"sqrt({inside})" if exponent == "1/2" else f"{_bracketed(inside)}**{_bracketed(exponent)}"
    if atom.function in (Function.GROUP, Function.INVERSE):
        return _bracketed(inside)
    return "pi" if atom.function is Function.PI else f"{atom.function.value}({inside})"


def _bracketed(text: str) -> str:
    return text if text.isidentifier() or text.isdigit() else f"({text})"
