"""The number that a float stands for.

A float that was typed, such as 0.1, stands for that decimal. One that was computed, such as 0.1 + 0.2 or 5/3,
stands for a number within its rounding. Where a decimal or a fraction lies so close that chance can hardly
explain it, that is the number. Otherwise the number is not known exactly, and the float is `Rounded`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from flint import fmpq

from algestim.algebra.expression import Expression, atoms, constant, symbol
from algestim.algebra.numbers.rationals import rational
from algestim.runtime.precision import DIGITS_PER_BIT

_LOST_BITS = 7  # that a short computation may spoil; a double is then known to 1.4e-14 of its size
_SPARE_DIGITS = 3  # a spelling this much shorter than a float's precision was typed
_CHANCE = 1e-5  # about how often a random float is taken for a fraction
_SINGLE_BITS = 24  # a float of lower precision was made from text
_FEW_BITS = 8


class Rounded(str):
    """An atom: a positive number within `radius` of `value`. Equal floats stand for the same number.

    `may_be_zero` marks a float that rounding leaves where zero was meant, as of 0.1 + 0.2 - 0.3 or cos(π/2).
    """

    value: fmpq
    radius: fmpq
    may_be_zero: bool

    def __new__(cls, value: fmpq, radius: fmpq, may_be_zero: bool) -> Rounded:
        atom = super().__new__(cls, f"\0~{value}")
        atom.value, atom.radius, atom.may_be_zero = value, radius, may_be_zero
        return atom

    def __reduce__(self) -> tuple[Any, ...]:
        return Rounded, (self.value, self.radius, self.may_be_zero)


def read_float(spelling: str, mantissa: int, exponent: int, bits: int, *, marked: bool = False) -> Expression:
    """What the float `mantissa` * 2**`exponent` of `bits` bits stands for; its mantissa is odd or zero.

    A number that is not known exactly is its `spelling`, or if `marked`, a `Rounded` atom.
    """
    spelled, digits = rational(Decimal(spelling)), int(bits * DIGITS_PER_BIT)
    length = len("".join(map(str, Decimal(spelling).as_tuple().digits)).rstrip("0"))
    is_whole = 0 <= exponent <= bits - mantissa.bit_length()
    if length <= digits - _SPARE_DIGITS or is_whole or bits < _SINGLE_BITS:
        return constant(mantissa << exponent if is_whole and bits >= _SINGLE_BITS else spelled)
    size, sign = abs(mantissa) * Fraction(2) ** exponent, -1 if mantissa < 0 else 1
    last_place = Fraction(1, 2**bits)
    # A spelling that fits the precision may have been typed too, so it is moved only in its last bits.
    reach = last_place * 2 ** (_LOST_BITS if length > digits else 2)
    for number, complexity in _simple_neighbours(size, digits - _SPARE_DIGITS):
        distance = max(abs(number / size - 1), last_place)
        if distance <= reach and distance * complexity < _CHANCE:
            return constant(sign * number)
    if not marked:
        return constant(spelled)
    radius = abs(spelled) / 2 ** (bits - _LOST_BITS)
    return sign * symbol(Rounded(abs(spelled), radius, _may_be_zero(mantissa, size)))


def _may_be_zero(mantissa: int, size: Fraction) -> bool:
    """Cancellation leaves few bits. Sine and cosine leave a small multiple of the error in the double π/2."""
    multiple = size / Fraction(math.cos(math.pi / 2))
    whole = round(multiple)
    is_multiple = whole.bit_length() <= _FEW_BITS and abs(multiple - whole) * 2**_SINGLE_BITS < whole
    return mantissa.bit_length() <= _FEW_BITS or is_multiple


def _simple_neighbours(size: Fraction, digits: int) -> Iterator[tuple[Fraction, int]]:
    """The nearest short decimal, then the convergents of the continued fraction.

    With each comes its complexity: one in about that many numbers of its size is as simple.
    """
    context = Context(digits)
    decimal = context.divide(size.numerator, size.denominator).normalize(context)
    yield Fraction(decimal), int("".join(map(str, decimal.as_tuple().digits)))
    (p, q), (last_p, last_q), (above, below) = (1, 0), (0, 1), size.as_integer_ratio()
    while below and p * q < 10**digits:
        whole, rest = divmod(above, below)
        (p, q), (last_p, last_q) = (whole * p + last_p, whole * q + last_q), (p, q)
        above, below = below, rest
        yield Fraction(p, q), p * q


def unmarked(expression: Expression) -> Expression:
    """With each `Rounded` atom replaced by its value."""
    values: dict[str, fmpq] = {atom: atom.value for atom in atoms([expression]) if isinstance(atom, Rounded)}
    return expression.substitute(values) if values else expression
