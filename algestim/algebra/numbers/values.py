"""The value of each function, in floats and in flint's balls."""

from typing import Any

import numpy as np
from flint import acb, arb

from algestim.algebra.atoms import Function

_POLYGAMMA_ORDERS = {Function.DIGAMMA: 0, Function.TRIGAMMA: 1, Function.TETRAGAMMA: 2}


def in_floats(function: Function, value: Any) -> Any:
    """For a number or an array. `lgamma` and its derivatives are NaN left of zero."""
    if function is Function.INVERSE:
        return 1 / value
    if function is Function.PI:
        return np.pi * value
    if function is Function.LGAMMA or function in _POLYGAMMA_ORDERS:
        from scipy.special import gammaln, polygamma

        value = np.where(value < 0, np.nan, value)
        return (
            gammaln(value) if function is Function.LGAMMA else polygamma(_POLYGAMMA_ORDERS[function], value)
        )
    return getattr(np, "arctan" if function is Function.ATAN else function.value)(value)


def in_balls(function: Function, value: Any) -> Any:
    if function is Function.INVERSE:
        return 1 / value
    if function is Function.PI:
        return arb.pi() * value
    if function in _POLYGAMMA_ORDERS:
        result = acb(value).polygamma(_POLYGAMMA_ORDERS[function])
        return result if isinstance(value, acb) else result.real if value > 0 else arb.nan()
    return getattr(value, function.value)()


def times_logarithm(factor: Any, logarithm: Any) -> Any:
    """Their product in floats, in which 0·log 0 is 0."""
    is_infinite = np.isinf(logarithm)
    return factor * (np.where(is_infinite & (factor == 0), 0, logarithm) if is_infinite.any() else logarithm)
