"""The positive roots of an exact polynomial, by Descartes' rule of signs and bisection.

Flint would isolate every complex root, which takes far longer when hundreds crowd the negative axis.
"""

from itertools import pairwise
from typing import Any

from flint import fmpq, fmpz_poly

from algestim.runtime.deadline import check

_BITS = 60  # of each root


def positive_roots(polynomial: Any) -> list[tuple[Any, Any]]:
    """Narrow rational intervals, one around each distinct positive root of an `fmpz_poly`."""
    simple = polynomial // polynomial.gcd(polynomial.derivative())
    if not simple[0]:
        simple = simple.right_shift(1)
    if not (changes := _sign_changes(simple)):
        return []
    bound = fmpq(2) ** _root_bound_exponent(simple)
    if changes == 1:
        return [_narrow(simple, fmpq(0), bound)]
    intervals = []
    # Each polynomial is the original on (low, low + width), stretched to (0, 1).
    pending = [(_stretch(simple, bound), fmpq(0), bound)]
    while pending:
        check()
        part, low, width = pending.pop()
        changes = _sign_changes(fmpz_poly(part.coeffs()[::-1])(fmpz_poly([1, 1])))
        if changes == 1:
            intervals.append(_narrow(simple, low, low + width))
        elif changes:
            left = _stretch(part, fmpq(1, 2))
            right = left(fmpz_poly([1, 1]))
            if not right[0]:
                intervals.append((low + width / 2,) * 2)
            pending += [(left, low, width / 2), (right, low + width / 2, width / 2)]
    return sorted(intervals)


def _sign_changes(polynomial: Any) -> int:
    signs = [coefficient > 0 for coefficient in polynomial.coeffs() if coefficient]
    return sum(first != second for first, second in pairwise(signs))


def _root_bound_exponent(polynomial: Any) -> int:
    """Positive roots lie below twice the largest |aₖ/aₙ|^(1/(n - k)) with aₖ of the other sign than aₙ."""
    *lower, leading = polynomial.coeffs()
    return 2 + max(
        int(coefficient.bit_length() - leading.bit_length() + 1) // (len(lower) - power)
        for power, coefficient in enumerate(lower)
        if coefficient and (coefficient > 0) != (leading > 0)
    )


def _stretch(polynomial: Any, factor: Any) -> Any:
    """A positive multiple of p(factor·x), for a power of two."""
    up, down, degree = factor.p.bit_length() - 1, factor.q.bit_length() - 1, polynomial.degree()
    return fmpz_poly([c << (up * k + down * (degree - k)) for k, c in enumerate(polynomial.coeffs())])


def _narrow(polynomial: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """Bisect an open interval that holds one simple root."""
    positive_first = (polynomial(low) or polynomial.derivative()(low)) > 0
    while (high - low) * 2**_BITS > high:
        middle = (low + high) / 2
        if not (value := polynomial(middle)):
            return middle, middle
        low, high = (middle, high) if (value > 0) == positive_first else (low, middle)
    return low, high
