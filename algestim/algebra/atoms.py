"""The plain parts of expressions: names, monomials and the list of functions.

An atom is a name, the imaginary unit, or an `expression.Call` of a `Function`.
"""

from enum import Enum
from typing import Any

Monomial = tuple[tuple[str, int], ...]  # (atom, positive power), sorted by atom

UNIT = "\0i"  # the imaginary unit; no user's name starts with this byte


class Function(Enum):
    GROUP = "group"
    INVERSE = "inverse"
    LOG = "log"
    EXP = "exp"
    POWER = "power"  # to an exponent that is not a whole number; a square root is one
    LGAMMA = "lgamma"  # of positive numbers, like its three derivatives
    DIGAMMA = "digamma"
    TRIGAMMA = "trigamma"
    TETRAGAMMA = "tetragamma"
    SIN = "sin"
    COS = "cos"
    ATAN = "atan"
    PI = "pi"  # π times the argument, which is one: so π is a call that holds no name, like sqrt(2)


def spelling_of(name: Any) -> str:
    """A name as text. An entry of a sympy matrix of symbols is spelled as in text, without spaces."""
    return str(name).replace(" ", "") if type(name).__name__ == "MatrixElement" else str(name)


def with_power(monomial: Monomial, place: int, power: int) -> Monomial:
    return monomial[:place] + (((monomial[place][0], power),) if power else ()) + monomial[place + 1 :]
