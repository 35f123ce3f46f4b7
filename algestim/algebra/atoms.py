"""What expressions are made of, and how they are written.

An atom is a name, the imaginary unit, or a call: a bracketed sum, a reciprocal, or another `Function`.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from flint import fmpq

if TYPE_CHECKING:
    from algestim.algebra.expression import Expression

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


def spell(expression: Expression) -> str:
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
    inside = spell(atom.argument)
    if atom.exponent is not None:
        exponent = spell(atom.exponent)
        return f"sqrt({inside})" if exponent == "1/2" else f"{_bracketed(inside)}**{_bracketed(exponent)}"
    if atom.function in (Function.GROUP, Function.INVERSE):
        return _bracketed(inside)
    return "pi" if atom.function is Function.PI else f"{atom.function.value}({inside})"


def _bracketed(text: str) -> str:
    return text if text.isidentifier() or text.isdigit() else f"({text})"


def spelling_of(name: Any) -> str:
    """A name as text. An entry of a sympy matrix of symbols is spelled as in text, without spaces."""
    return str(name).replace(" ", "") if type(name).__name__ == "MatrixElement" else str(name)


def with_power(monomial: Monomial, place: int, power: int) -> Monomial:
    return monomial[:place] + (((monomial[place][0], power),) if power else ()) + monomial[place + 1 :]
