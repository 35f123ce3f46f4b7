"""The functions that a formula may name, each built from atoms."""

from collections.abc import Callable
from functools import partial

from flint import fmpq

from algestim.algebra.atoms import Call, Function
from algestim.algebra.expression import Expression, call, exp, log, power, symbol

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
