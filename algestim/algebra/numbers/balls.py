"""Flint's balls in numpy arrays, so that one formula gives both a value and its rigorous bounds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from flint import arb

from algestim.algebra.numbers.rationals import rational
from algestim.runtime.precision import working_bits

_BITS = 160


def precise() -> Any:
    """A context in which ill-conditioned formulas still give narrow balls."""
    return working_bits(_BITS)


def ball_column(numbers: Iterable[Any]) -> Any:
    """An object array of shape (numbers, 1); a float means its shortest decimal, as in the equations."""
    balls = [number if isinstance(number, arb) else arb(rational(number)) for number in numbers]
    return np.array(balls, object).reshape(-1, 1)
