"""Expressions from and to sympy. Importing this module imports sympy, which is slow."""

import sys
from collections.abc import Callable, Collection
from typing import Any

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef

from algestim.algebra.atoms import UNIT, Function
from algestim.algebra.expression import PI, Expression, constant, exp, fold, power, product, symbol, total
from algestim.algebra.functions import FUNCTIONS, SYNONYMS
from algestim.algebra.parser import MAX_NESTING
from algestim.runtime.deadline import check
from algestim_bridges.errors import InputError


def from_sympy(source: Any, functions: Collection[str], denominators: list[Expression]) -> Expression:
    """Convert a sympy expression, adding everything that it divides by to `denominators`."""
    known: dict[Any, Expression] = {}

    def convert(node: Any, depth: int) -> Expression:
        if depth > 2 * MAX_NESTING:
            raise InputError(f"An expression is nested more than {MAX_NESTING} deep, which is the limit.")
        if node not in known:
            check()
            known[node] = build(node, depth + 1)
        return known[node]

    def build(node: Any, depth: int) -> Expression:
        if isinstance(node, sympy.Symbol | sympy.Indexed):
            # Dummies that print alike are different unknowns, and would be merged.
            if isinstance(node, sympy.Dummy):
                raise InputError(f"{node} is a sympy Dummy, which has no name of its own. Use a Symbol.")
            return symbol(str(node))
        if isinstance(node, sympy.Rational):
            return constant(fmpq(int(node.p), int(node.q)))
        if isinstance(node, sympy.Float):
            is_double = node._prec == 53 and sys.float_info.min <= abs(float(node)) <= sys.float_info.max
            return constant(float(node) if is_double else node)
        if node is sympy.I:
            return symbol(UNIT)
        if isinstance(node, sympy.Add):
            return total([convert(part, depth) for part in node.args], limited=True)
        if isinstance(node, sympy.Mul):
            return product([convert(part, depth) for part in node.args])
        if isinstance(node, sympy.Pow) and node.exp.is_Number and node.exp.is_finite and not node.exp % 1:
            base = convert(node.base, depth)
            if node.exp < 0 and not base.as_number():
                denominators.append(base)
            return base ** int(node.exp)
        if isinstance(node, sympy.Pow) and "sqrt" in functions:
            return power(convert(node.base, depth), convert(node.exp, depth))
        if node is sympy.pi and "pi" in functions:
            return PI
        if node is sympy.E and "exp" in functions:
            return exp(1)
        if isinstance(node, sympy.Function) and (name := _function_name(node)) in functions:
            return FUNCTIONS[name](convert(node.args[-1], depth))
        remedy = "Round it, or add an unknown and its equation." if getattr(node, "is_number", False) else ""
        raise InputError(f"{node} is not polynomial or rational with exact coefficients. {remedy}".strip())

    if isinstance(source, sympy.Poly) and source.domain.is_FiniteField:
        raise InputError(f"{source} has coefficients modulo a number; roots here are complex.")
    return convert(source.as_expr() if isinstance(source, sympy.Poly) else source, 0)


def _function_name(node: Any) -> str:
    """The key in `FUNCTIONS` of a sympy function of one argument; otherwise empty."""
    if isinstance(node, sympy.polygamma):
        return {0: "digamma", 1: "trigamma"}.get(node.args[0], "")
    name = SYNONYMS.get(type(node).__name__, type(node).__name__)
    return name if name in FUNCTIONS and len(node.args) == 1 and not isinstance(node, AppliedUndef) else ""


_IN_SYMPY: dict[Function, Callable[[Any], Any]] = {
    Function.INVERSE: lambda value: 1 / value,
    Function.PI: lambda value: sympy.pi * value,
    Function.LGAMMA: sympy.loggamma,
    Function.TETRAGAMMA: lambda value: sympy.polygamma(2, value),
}


def to_sympy(expression: Expression) -> Any:
    return fold(
        [expression],
        lambda name: sympy.I if name == UNIT else sympy.Symbol(name),
        lambda number: sympy.Rational(int(number.p), int(number.q)),
        lambda function, inside: (_IN_SYMPY.get(function) or getattr(sympy, function.value))(inside),
        lambda parts: sympy.Add(*parts),
        real_power=pow,
    )[0]
