"""Derivatives of expressions, in factored form."""

from collections.abc import Iterable, Sequence
from functools import cache

from flint import fmpq

from algestim.algebra.atoms import Function, Monomial, with_power
from algestim.algebra.expression import (
    ONE,
    Call,
    Expression,
    call,
    constant,
    log,
    power,
    reciprocal,
    symbol,
    term,
    total,
)
from algestim.runtime.deadline import check
from algestim_bridges.errors import InputError

_SLOPES = {
    Function.SIN: Function.COS,
    Function.LGAMMA: Function.DIGAMMA,
    Function.DIGAMMA: Function.TRIGAMMA,
    Function.TRIGAMMA: Function.TETRAGAMMA,
}


def derivative(expression: Expression, name: str) -> Expression:
    return Derivatives([name]).gradient(expression).get(name, constant(0))


class Derivatives:
    """Sparse derivatives in chosen names, sharing the work on atoms between expressions."""

    def __init__(self, names: Iterable[str]) -> None:
        self._of_atom: dict[str, dict[str, Expression]] = {name: {name: constant(1)} for name in names}

    def gradient(self, expression: Expression) -> dict[str, Expression]:
        """The derivatives that are not plainly zero, by name."""
        partials: dict[str, dict[Monomial, fmpq]] = {}
        for monomial, coefficient in expression.terms.items():
            check()
            for place, (atom, times) in enumerate(monomial):
                if self._atom_gradient(atom):
                    rest = with_power(monomial, place, times - 1)
                    partials.setdefault(atom, {})[rest] = coefficient * times if times > 1 else coefficient
        parts: dict[str, list[Expression]] = {}
        for atom, terms in partials.items():
            partial = Expression(terms)
            if not isinstance(atom, Call):
                parts.setdefault(atom, []).append(partial)
                continue
            for name, slope in self._of_atom[atom].items():
                parts.setdefault(name, []).append(partial * slope)
        return {
            name: summands[0] if len(summands) == 1 else total(summands) for name, summands in parts.items()
        }

    def _atom_gradient(self, atom: str) -> dict[str, Expression]:
        if atom not in self._of_atom:
            self._of_atom[atom] = self._chain_rule(atom) if isinstance(atom, Call) else {}
        return self._of_atom[atom]

    def _chain_rule(self, atom: Call) -> dict[str, Expression]:
        slopes = self.gradient(atom.argument)
        if slopes and atom.function is not Function.GROUP:
            outer = _outer_derivative(atom)
            slopes = {name: outer * slope for name, slope in slopes.items()}
        if atom.exponent is not None and atom.argument:  # 0**k is 0 for every positive k
            for name, slope in self.gradient(atom.exponent).items():
                slopes[name] = slopes.get(name, 0) + symbol(atom) * log(atom.argument) * slope
        return slopes


def _outer_derivative(atom: Call) -> Expression:
    """The derivative of a call in its argument."""
    if atom.exponent is not None:
        return atom.exponent * power(atom.argument, atom.exponent - 1)
    if atom.function in _SLOPES:
        return call(_SLOPES[atom.function], atom.argument)
    match atom.function:
        case Function.INVERSE:
            return term(-ONE, {atom: 2})
        case Function.LOG:
            return reciprocal(atom.argument)
        case Function.EXP:
            return symbol(atom)
        case Function.COS:
            return -call(Function.SIN, atom.argument)
        case Function.ATAN:
            return reciprocal(1 + atom.argument**2)
    raise InputError(f"The derivative of {symbol(atom)} is not supported.")


def jacobian(expressions: Sequence[Expression], names: Sequence[str]) -> list[list[Expression]]:
    gradients, zero = map(cache(Derivatives(names).gradient), expressions), constant(0)
    return [[gradient.get(name, zero) for name in names] for gradient in gradients]
