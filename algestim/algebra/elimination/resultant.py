"""The common points of two plane curves, by eliminating y."""

from __future__ import annotations

import math
from dataclasses import dataclass

from flint import fmpz_poly

from algestim.algebra.polynomial import Polynomial
from algestim.runtime.deadline import check

Rows = list[fmpz_poly]  # a polynomial in y, lowest power first, whose coefficients are polynomials in t

_SHEARS = (0, 1, -23)  # the last seldom lines up two points of a grid
_T = fmpz_poly([0, 1])


@dataclass(frozen=True)
class Intersection:
    """There is one point for each root t of the squarefree `factors`, whose powers are the multiplicities.

    Its coordinates are `above`(t) / `below`(t).
    """

    factors: list[tuple[fmpz_poly, int]]
    above: tuple[fmpz_poly, fmpz_poly]
    below: fmpz_poly


def intersect(first: Polynomial, second: Polynomial) -> Intersection | None:
    """Of real curves. None if they share a factor, or a singular point, or no shear tells the points apart.

    With x = t + shear·y, let one curve have a constant leading coefficient in y. Then the order of the
    resultant at t is the number of common points on that line, with multiplicity. The subresultant
    a(t)·y + b(t) vanishes at each of them, so where a(t) is not zero there is just one.
    """
    for shear in _SHEARS:
        larger, smaller = sorted((sheared(first, shear), sheared(second, shear)), key=len, reverse=True)
        if len(smaller) < 2 or (larger[-1].degree() and smaller[-1].degree()):
            continue
        if (chain := subresultants(larger, smaller)) is None:
            return None
        *_, (b, a, *higher), (resultant,) = chain
        if not higher and not resultant.gcd(a).degree():
            return Intersection(resultant.factor_squarefree()[1], (_T * a - shear * b, -b), a)
    return None


def sheared(curve: Polynomial, shear: int) -> Rows:
    """A whole multiple of it, with t + shear·y for x."""
    multiple, size = math.lcm(*[re.q for re, _ in curve.values()]), max(map(sum, curve)) + 1
    table = [[0] * size for _ in range(size)]
    for (i, j), (re, _) in curve.items():
        coefficient = (re * multiple).p
        table[j][i] += coefficient
        for k in range(1, i + 1) if shear else ():
            table[j + k][i - k] += coefficient * math.comb(i, k) * shear**k
    while not any(table[-1]):
        table.pop()
    return list(map(fmpz_poly, table))


def subresultants(larger: Rows, smaller: Rows) -> list[Rows] | None:
    """Collins's remainder sequence, which ends in the resultant; None if that is zero.

    Every member vanishes where both curves do.
    """
    chain = [larger, smaller]
    lead = scale = fmpz_poly(1)
    while len(chain[-1]) > 1:
        check()
        rest, divisor = chain[-2:]
        gap = len(rest) - len(divisor)
        for _ in range(gap + 1):
            shifted = [0] * (len(rest) - len(divisor)) + divisor
            rest = [divisor[-1] * a - rest[-1] * b for a, b in zip(rest[:-1], shifted, strict=False)]
        if not any(rest):
            return None
        while not rest[-1]:
            rest.pop()
        common = lead * scale**gap
        chain.append([row // common for row in rest])
        lead = divisor[-1]
        scale = lead**gap * scale // scale**gap
    gap = len(chain[-2]) - 1
    chain[-1] = [chain[-1][0] ** gap * scale // scale**gap]
    return chain
