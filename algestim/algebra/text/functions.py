"""The functions that a formula may name, each built from atoms."""

import re
from collections.abc import Callable, Collection
from functools import partial

from flint import fmpq

from algestim.algebra.atoms import Function
from algestim.algebra.expression import Call, Expression, call, exp, log, power, symbol

_lgamma, _sin, _cos = (partial(call, f) for f in (Function.LGAMMA, Function.SIN, Function.COS))


def _log(argument: Expression) -> Expression:
    """Cancels a lone exp, so that log(gamma(x)) does not overflow."""
    for atom, _ in next(iter(argument.terms), ()):
        if isinstance(atom, Call) and atom.function is Function.EXP and argument == symbol(atom):
            return atom.argument
    return log(argument)


FUNCTIONS: dict[str, Callable[[Expression], Expression]] = {
    "log": _log,
    "exp": exp,
    "sqrt": lambda x: power(x, fmpq(1, 2)),
    "log1p": lambda x: _log(1 + x),
    "expm1": lambda x: exp(x) - 1,
    "log2": lambda x: _log(x) / log(2),
    "log10": lambda x: _log(x) / log(10),
    "lgamma": _lgamma,
    "gamma": lambda x: exp(_lgamma(x)),
    "lfactorial": lambda x: _lgamma(x + 1),
    "factorial": lambda x: exp(_lgamma(x + 1)),
    "digamma": partial(call, Function.DIGAMMA),
    "trigamma": partial(call, Function.TRIGAMMA),
    "sin": _sin,
    "cos": _cos,
    "tan": lambda x: _sin(x) / _cos(x),
    "atan": partial(call, Function.ATAN),
    "sinh": lambda x: (exp(x) - exp(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "tanh": lambda x: 1 - 2 / (exp(2 * x) + 1),
}
SYNONYMS = {"ln": "log", "gammaln": "lgamma", "loggamma": "lgamma", "arctan": "atan"}

# As `functions` of a reader, this admits them all. "pi" admits that constant, and "sqrt" any exponent.
ANALYTIC = (*FUNCTIONS, "pi")
# As `functions`, this admits them all, but only of numbers: sqrt(2) and not sqrt(x).
OF_NUMBERS = "of numbers"
CONSTANTS = (OF_NUMBERS, "pi")


def admits(functions: Collection[str], name: str, *operands: Expression) -> bool:
    """Whether a reader with these `functions` takes this one."""
    is_constant = OF_NUMBERS in functions and not any(operand.names for operand in operands)
    return name in FUNCTIONS and (name in functions or is_constant)


def substitution(name: str, argument: object, exponent: object = "1/2") -> str:
    """How to make an equation polynomial that holds this function of an unknown; empty if no way is known."""
    if name in ("sin", "cos", "tan"):
        return (
            f"Put new unknowns s for sin({argument}) and c for cos({argument}), and add the equation "
            "s^2 + c^2 = 1. The angle is then atan2(s, c), and must appear in no other way."
        )
    if name == "sqrt" and (ratio := re.fullmatch(r"(-?\d+)/(\d{1,3})", str(exponent))):
        above, below = ratio.groups()
        return (
            f"Put {'r' if above == '1' else f'r^{above}'} for it, with a new unknown r, add the equation "
            f"r^{below} = {argument}, and keep the roots where r >= 0."
        )
    if name in ("conjugate", "conj", "re", "im", "real", "imag", "abs", "Abs"):
        return (
            f"Put u + I*v for {argument} and u - I*v for its conjugate, with new unknowns u and v, solve the "
            "real and imaginary parts of each equation, and keep the real roots."
            + " Its absolute value is r >= 0 with r^2 = u^2 + v^2."
            * (name in ("abs", "Abs"))
        )
    if name in ("exp", "log"):
        return f"If its unknowns appear in no other way, put a new unknown for {name}({argument})."
    return ""
