"""A quick reader for sums that are multiplied out, such as `3*x^2*y - x/2 + (-0.25)`.

Most long input has this form. Each term takes one match. Any other text, and any mistake, is left to the
full grammar in `parser.py`.
"""

import re
from decimal import Decimal
from operator import itemgetter

from flint import fmpq

from algestim.algebra.atoms import Monomial
from algestim.algebra.expression import ONE, Expression
from algestim.algebra.numbers.rationals import check_size
from algestim.runtime.deadline import check

Spellings = dict[str | None, tuple[Monomial, list[str]]]  # with the names, even those to the power zero

_NUMBER = r"[0-9]{1,999}+(?:\.[0-9]{0,999}+)?+(?:[eE][+-]?[0-9]{1,3}+)?+"
_DIVISOR = r"(?:/([1-9][0-9]{0,999}+))?"
_NAME, _RAISED_TO = r"[A-Za-z]\w*+", r"(?:\^|\*\*)"
_FACTOR = rf"{_NAME}(?:{_RAISED_TO}[0-9]{{1,9}}+)?+"
_TERM = re.compile(
    rf"""\s*+ ([+-]|^) \s*+
    (?: (\()? (-?{_NUMBER}) {_DIVISOR} (?(2)\)) (?: \*(?=[A-Za-z]) | (?![A-Za-z]) ) )?
    ({_FACTOR} (?:\*{_FACTOR})*+)? {_DIVISOR} \s*+""",
    re.ASCII | re.VERBOSE,
)
_POWERS = re.compile(rf"({_NAME})(?:{_RAISED_TO}([0-9]+))?", re.ASCII)


def read_plain_sum(text: str, found: set[str], known: Spellings) -> Expression | None:
    """The sum, or None if the text is not one. Every name in it is added to `found`.

    `known` has the monomials read so far, which the equations of a system tend to share.
    """
    terms: dict[Monomial, fmpq] = {}
    position = 0
    while match := _TERM.match(text, position):
        check()
        sign, _, number, divisor, powers, last_divisor = match.groups()
        if not (number or powers):
            return None
        monomial, names = known.get(powers) or known.setdefault(powers, _monomial(powers or ""))
        found.update(names)
        coefficient = fmpq(*Decimal(number).as_integer_ratio()) if number else ONE
        if divisor or last_divisor:
            coefficient /= int(divisor or 1) * int(last_divisor or 1)
        coefficient = -coefficient if sign == "-" else coefficient
        if monomial in terms:
            coefficient += terms[monomial]
            check_size(coefficient.height_bits())
        if coefficient:
            terms[monomial] = coefficient
        else:
            terms.pop(monomial, None)
        position = match.end()
    return Expression(terms) if position == len(text) > 0 else None


def _monomial(text: str) -> tuple[Monomial, list[str]]:
    powers: dict[str, int] = {}
    for name, power in _POWERS.findall(text):
        powers[name] = powers.get(name, 0) + int(power or 1)
    return tuple(sorted(filter(itemgetter(1), powers.items()))), list(powers)
