"""Where two plane curves meet, exactly, from their subresultants."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from flint import acb, fmpq, fmpq_mpoly, fmpz_poly

from algestim.algebra.elimination.resultant import Rows, sheared, subresultants
from algestim.algebra.polynomial import dense
from algestim.roots.exact.conjugates import Conjugates
from algestim.roots.exact.values import real_roots
from algestim.roots.exact.zeros import Zeros
from algestim.runtime.child import stoppable

_MAX_BITS = 4e7  # of the resultant
_QUICK_BITS = 2e5  # a longer one is worked on in a process that can be stopped
_MAX_OPERATIONS = 2e8  # those bits times both degrees in y; about a second
_SHEARS = (0, 1, -2, 3, -7, 19)


def plane_zeros(equations: list[list[fmpq_mpoly]], nonzero: list[fmpq_mpoly], x: int, y: int) -> Zeros | None:
    """The zeros of equations in x and y, each given as its irreducible factors; None if too large."""
    pairs = ((curve, other) for curve in equations[0] for others in equations[1:] for other in others)
    heavy = any(_QUICK_BITS < _resultant_bits(*pair, x, y) <= _MAX_BITS for pair in pairs)
    return stoppable(_plane_zeros, equations, nonzero, x, y, heavy=heavy)


def _plane_zeros(
    equations: list[list[fmpq_mpoly]], nonzero: list[fmpq_mpoly], x: int, y: int
) -> Zeros | None:
    """Each factor of the first equation is a curve of zeros, or crosses another equation."""
    (factors, *others), found = equations, Zeros()
    for place, curve in enumerate(factors):
        if not (cutting := [parts for parts in others if curve not in parts]):
            found.curves += _points_on(curve, x, y)
            continue
        filters = [math.prod(parts) for parts in cutting[1:]]
        for number, second in enumerate(cutting[0]):
            if (met := _crossings(curve, second, x, y)) is None:
                return None
            avoided = [*nonzero, *factors[:place], *cutting[0][:number]]
            shear, crossings = met
            for crossing in crossings:
                on = partial(_lies_on, crossing, x=x, y=y, shear=shear)
                if all(map(on, filters)) and not any(map(on, avoided)):
                    found += crossing.zeros()
    return found


def _lies_on(crossing: Conjugates, curve: fmpq_mpoly, x: int, y: int, shear: int) -> bool:
    def value(reduce: Callable[[Any], Any], modulus: Any) -> Iterator[Any]:
        """The curve's numerator, by Horner's rule in y."""
        (above, below), total, scale = map(reduce, crossing.ratios[1]), 0, 1
        for row in reversed(_rows(curve, x, y, shear)):
            total, scale = (total * above + reduce(row) * scale) % modulus, scale * below % modulus
        yield total

    return crossing.are_zero(value)


def _points_on(curve: fmpq_mpoly, x: int, y: int) -> list[tuple[acb, acb]]:
    """All its points on one line, so that each of its complex components gets one."""
    place = fmpq(7919, 10007)
    # A curve in one unknown is a set of parallel lines, and those that are not real have no real point.
    if not curve.degrees()[y]:
        return [(acb(root), acb(place)) for root in real_roots(dense(curve, x))]
    if not curve.degrees()[x]:
        return [(acb(place), acb(root)) for root in real_roots(dense(curve, y))]
    return [(acb(place), root) for root, _ in dense(curve.subs({x: place}), y).complex_roots()]


def _resultant_bits(first: fmpq_mpoly, second: fmpq_mpoly, x: int, y: int) -> int:
    degrees = [int(curve.total_degree()) for curve in (first, second)]
    bits = [int(max(row.height_bits() for row in _rows(curve, x, y, 0))) + 8 for curve in (first, second)]
    return math.prod(degrees) * (degrees[0] * bits[1] + degrees[1] * bits[0])


def _crossings(first: fmpq_mpoly, second: fmpq_mpoly, x: int, y: int) -> tuple[int, list[Conjugates]] | None:
    """The common points of two curves with no common factor; None if the curves are too large.

    First comes a shear for which t = x − shear·y tells the points apart.
    """
    if (size := _resultant_bits(first, second, x, y)) > _MAX_BITS:
        return None
    for shear in _SHEARS:
        pair = sorted((_rows(curve, x, y, shear) for curve in (first, second)), key=len, reverse=True)
        # With a constant leading coefficient, every root of the resultant has a common point above it.
        if len(pair[1]) < 2 or all(rows[-1].degree() for rows in pair):
            continue
        if size * len(pair[0]) * len(pair[1]) > _MAX_OPERATIONS:
            return None
        chain = subresultants(*pair)
        assert chain is not None  # the curves have no common factor
        resultant = chain.pop()[0]
        found = [_above(minimal, chain, shear) for minimal, _ in resultant.factor()[1]]
        if all(found):
            return shear, [crossing for crossing in found if crossing]
    return None


def _rows(curve: fmpq_mpoly, x: int, y: int, shear: int) -> Rows:
    return sheared({(int(powers[x]), int(powers[y])): (c, 0 * c) for powers, c in curve.terms()}, shear)


def _above(minimal: fmpz_poly, chain: list[Rows], shear: int) -> Conjugates | None:
    """The points whose t is a root of `minimal`; None unless each t has just one y.

    It has if the last member of the chain that keeps its degree there is a power of a linear factor.
    """
    rows = next((rows for rows in reversed(chain) if minimal.gcd(rows[-1]).degree() < 1), None)
    if rows is None:
        return None
    power = len(rows) - 1

    def misfits(reduce: Callable[[Any], Any], modulus: Any) -> Iterator[Any]:
        lead, second = reduce(rows[-1]), reduce(rows[-2])
        for k in range(2, power + 1):  # each binomial coefficient follows from the one before
            before, own = reduce(rows[power - k + 1]), reduce(rows[power - k])
            yield (k * power * lead * own - (power - k + 1) * second * before) % modulus

    above, below = -rows[-2], power * rows[-1]
    crossing = Conjugates(minimal, [(below.left_shift(1) + shear * above, below), (above, below)])
    return crossing if power == 1 or crossing.are_zero(misfits) else None
