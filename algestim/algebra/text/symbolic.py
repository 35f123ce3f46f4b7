"""Expressions from and to sympy. Importing this module imports sympy, which is slow."""

import sys
from collections.abc import Callable, Collection
from typing import Any

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from algestim.algebra.atoms import UNIT, Function, spelling_of
from algestim.algebra.expression import PI, Expression, constant, fold, power, product, symbol, total
from algestim.algebra.numbers.rounding import read_float, unmarked
from algestim.algebra.text.functions import FUNCTIONS, OF_NUMBERS, SYNONYMS, admits, substitution
from algestim.algebra.text.parser import MAX_NESTING
from algestim.runtime.deadline import check
from algestim_bridges.errors import InputError


def from_sympy(
    source: Any, functions: Collection[str], denominators: list[Expression], *, marked: bool = False
) -> Expression:
    """Convert a sympy expression, adding everything that it divides by to `denominators`.

    If `marked`, the floats that stand for no exact number become `Rounded` atoms.
    """
    known: dict[Any, Expression] = {}

    def convert(node: Any, depth: int) -> Expression:
        if depth > 2 * MAX_NESTING:
            raise InputError(f"An expression is nested more than {MAX_NESTING} deep, which is the limit.")
        if node not in known:
            check()
            known[node] = build(node, depth + 1)
        return known[node]

    def build(node: Any, depth: int) -> Expression:
        if isinstance(node, sympy.Symbol | sympy.Indexed | MatrixElement):
            # Dummies that print alike are different unknowns, and would be merged.
            if isinstance(node, sympy.Dummy):
                raise InputError(f"{node} is a sympy Dummy, which has no name of its own. Use a Symbol.")
            return symbol(spelling_of(node))
        if isinstance(node, sympy.Rational):
            return constant(fmpq(int(node.p), int(node.q)))
        if isinstance(node, sympy.Float):
            is_double = node._prec == 53 and sys.float_info.min <= abs(float(node)) <= sys.float_info.max
            negative, mantissa, exponent, _ = map(int, node._mpf_)
            spelling = str(float(node) if is_double else node)
            return read_float(
                spelling, -mantissa if negative else mantissa, exponent, node._prec, marked=marked
            )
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
        if node is sympy.pi and "pi" in functions:
            return PI
        if isinstance(node, sympy.NumberSymbol) and node.is_algebraic:  # the golden ratio
            return convert(node.rewrite(sympy.sqrt), depth)
        name, operands = _as_call(node)
        if name in FUNCTIONS and (name in functions or OF_NUMBERS in functions):
            inside = [unmarked(convert(operand, depth)) for operand in operands]
            if admits(functions, name, *inside):
                return power(*inside) if name == "sqrt" else FUNCTIONS[name](*inside)
        remedy = ""
        if OF_NUMBERS in functions and operands:
            remedy = substitution(name, operands[0], *map(sympy.nsimplify, operands[1:]))
        if getattr(node, "is_number", False):
            remedy = "Round it, or add an unknown and its equation."
        raise InputError(f"{node} is not polynomial or rational with exact coefficients. {remedy}".strip())

    if isinstance(source, sympy.Poly) and source.domain.is_FiniteField:
        raise InputError(f"{source} has coefficients modulo a number; roots here are complex.")
    return convert(source.as_expr() if isinstance(source, sympy.Poly) else source, 0)


def _as_call(node: Any) -> tuple[str, tuple[Any, ...]]:
    """The name and the operands of a function of one argument, or of a power, whose name is sqrt."""
    if isinstance(node, sympy.Pow):
        return "sqrt", (node.base, node.exp)
    if node is sympy.E:
        return "exp", (sympy.S.One,)
    if isinstance(node, sympy.polygamma) and node.args[0] in (0, 1):
        return ("digamma", "trigamma")[int(node.args[0])], node.args[1:]
    if isinstance(node, sympy.Function) and len(node.args) == 1 and not isinstance(node, AppliedUndef):
        return SYNONYMS.get(type(node).__name__, type(node).__name__), node.args
    return "", ()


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
