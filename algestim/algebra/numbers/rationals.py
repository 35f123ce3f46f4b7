"""Exact rational numbers: from users' numbers, to floats, their limit, and matrices of them."""

import math
import numbers
from decimal import Decimal
from typing import Any

from flint import fmpq, fmpz

from algestim.runtime.child import stoppable
from algestim_bridges.errors import InputError

MAX_DIGITS = 100_000  # of one exact number


def check_size(bits: float) -> None:
    if bits > MAX_DIGITS * math.log2(10):
        raise InputError(f"A number here would have more than {MAX_DIGITS:,} digits, which is the limit.")


def to_float(number: fmpq) -> float:
    """The nearest float; infinite when out of range."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def rational(number: Any) -> fmpq:
    """The exact value of a real number. A float means its shortest decimal spelling."""
    if isinstance(number, int | fmpq | fmpz):
        return fmpq(number)
    if not isinstance(number, Decimal | float) and isinstance(number, numbers.Rational):
        return fmpq(int(number.numerator), int(number.denominator))
    decimal = Decimal(spelled := str(number))
    if not decimal.is_finite():
        raise InputError(f"{number} is not a finite number.")
    check_size(max(abs(decimal.adjusted()), len(spelled)) * math.log2(10))
    return fmpq(*decimal.as_integer_ratio())


def independent_columns(matrix: Any) -> list[int]:
    """Those of an exact flint matrix that do not depend on the ones before."""
    return stoppable(_pivots, matrix)


def _pivots(matrix: Any) -> list[int]:
    echelon, *_, rank = matrix.rref()
    return [next(j for j, entry in enumerate(row) if entry) for row in echelon.tolist()[:rank]]
