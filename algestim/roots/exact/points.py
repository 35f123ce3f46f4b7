"""Points that are rational functions of the roots of a polynomial, to any number of digits."""

from __future__ import annotations

from collections.abc import Sequence

from flint import acb, acb_poly, fmpz_poly

from algestim.certification.newton import Point
from algestim.roots.univariate.isolation import FIRST_BITS, IsolatedRoots
from algestim.runtime.deadline import check
from algestim.runtime.precision import DOUBLE_BITS, working_bits

FULL_BITS = 60  # enough to round to doubles


class ExactPoints:
    """The point `above`(t) / `below`(t) for each root t of the coprime squarefree `factors`.

    Different t must give different points. A point is then real exactly if its t is.
    """

    def __init__(self, factors: list[fmpz_poly], above: Sequence[fmpz_poly], below: fmpz_poly) -> None:
        self._values, self._above, self._below = IsolatedRoots(factors), above, below
        self._zeros = [sum([factor.gcd(each).degree() for factor in factors]) for each in above]
        self._bits, self._points = 0, list[Point]()

    def at(self, bits: int) -> list[Point]:
        """Balls with this many correct bits in each coordinate. Zeros and real points are exactly so."""
        working = max(bits, FIRST_BITS)
        while self._bits < bits:
            values = self._values.at(working)
            with working_bits(2 * working):
                points = self._evaluated(values, bits)
            if points is not None:
                self._bits, self._points = bits, points
            working *= 2
        return self._points

    def _evaluated(self, values: list[acb], bits: int) -> list[Point] | None:
        """None if the values of t are not accurate enough."""
        divisors, columns = list(map(acb_poly(self._below), values)), []
        for above, zeros in zip(self._above, self._zeros, strict=True):
            check()
            column = [a / b for a, b in zip(map(acb_poly(above), values), divisors, strict=True)]
            # Exactly `zeros` of them are zero, and no ball about zero has a correct bit.
            vague = [row for row, x in enumerate(column) if x.rel_accuracy_bits() < bits or x.is_zero()]
            if len(vague) > zeros:
                return None
            for row in vague:
                column[row] = acb(0)
            columns.append(column)
        points = list(zip(*columns, strict=True))
        is_clear = all(t.imag.is_zero() or _shows_parts(x) for t, x in zip(values, points, strict=True))
        return points if is_clear else None


def _shows_parts(point: Point) -> bool:
    """Whether a point that is not real is seen not to be, and each part seen fills a double."""
    parts = [part for x in point for part in (x.real, x.imag)]
    return not all(part.contains(0) for part in parts[1::2]) and all(
        part.rel_accuracy_bits() > DOUBLE_BITS or part.contains(0) for part in parts
    )
