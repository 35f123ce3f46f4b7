"""Facts about symmetric matrices of floats, proved with all rounding allowed for."""

import math
from contextlib import suppress

import numpy as np

from algestim.data.arrays import Floats

_EPS = float(np.finfo(float).eps)  # twice the relative error of one operation
_TINY = 1e-280  # more than all the errors from underflow


def is_positive_definite(matrix: Floats) -> bool:
    """True only if it provably is.

    A computed Cholesky factor is exact for some matrix within (p + 1)·eps·trace of the input (Demmel, 1989).
    So more than that is first taken off the diagonal.
    """
    margin = 2 * (len(matrix) + 2) * _EPS * np.abs(matrix.diagonal()).sum() + _TINY
    try:
        return bool(np.isfinite(np.linalg.cholesky(matrix - margin * np.eye(len(matrix)))).all())
    except np.linalg.LinAlgError:
        return False


def least_eigenvalue_bound(matrix: Floats, error: float) -> float:
    """A lower bound for every symmetric matrix within `error`, entry by entry, of one with unit diagonal.

    It is zero or less unless they are all proved to be positive definite.
    """
    with suppress(np.linalg.LinAlgError):
        shift = np.linalg.eigvalsh(matrix)[0] / 2
        if shift > 0 and is_positive_definite(matrix - shift * np.eye(len(matrix))):
            return float(shift - len(matrix) * error - 2 * _EPS)
    return 0.0


def distance_from_inverse(left: Floats, right: Floats) -> float:
    """An upper bound on tr (AB − I)², for symmetric A and B.

    The leading bits of A and B multiply without error, so rounding touches only the small remainders.
    """
    size = len(left)
    bits = (52 - size.bit_length()) // 2
    left_head, right_head = _leading(left, bits), _leading(right, bits).T
    left_tail, right_tail = left - left_head, right - right_head
    exact = left_head @ right_head - np.eye(size)
    residual = exact + (left_head @ right_tail + left_tail @ right)
    sizes = np.abs(left_head) @ np.abs(right_tail) + np.abs(left_tail) @ np.abs(right)
    error = (size + 4) * _EPS * sizes + 2 * _EPS * np.abs(exact) + _TINY
    products = residual * residual.T
    slack = 2 * np.abs(residual) * error.T + error * error.T + (size**2 + 4) * _EPS * np.abs(products)
    bound = products.sum() + 2 * slack.sum()
    return float(bound) if np.isfinite(bound) else math.inf


def _leading(matrix: Floats, bits: int) -> Floats:
    """Each row rounded to whole multiples of one power of two, at most 2^bits of them."""
    exponents = np.frexp(np.abs(matrix).max(axis=1, keepdims=True))[1] - bits
    return np.asarray(np.ldexp(np.rint(np.ldexp(matrix, -exponents)), exponents))
