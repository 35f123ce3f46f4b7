"""Where two plane curves meet, exactly, from their subresultants."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from flint import acb, fmpq, fmpq_mpoly, fmpq_poly, fmpz_poly, nmod_poly

from algestim.roots.exact.values import BITS, dense, real_roots
from algestim.roots.exact.zeros import Zeros
from algestim.runtime.child import stoppable
from algestim.runtime.precision import working_bits

_MAX_BITS = 4e7  # of the resultant
_QUICK_BITS = 2e5  # a longer one is worked on in a process that can be stopped
_MAX_EFFORT = 2e8  # those bits times both degrees in y; about a second
_PRIME = 2**61 - 1
_SHEARS = (0, 1, -2, 3, -7, 19)

Rows = list[fmpz_poly]  # a polynomial in y, lowest power first, whose coefficients are polynomials in t


@dataclass(frozen=True)
class Crossing:
    """The points y = above(t)/below(t), x = t + shear·y, for the roots t of the irreducible `minimal`."""

    minimal: fmpz_poly
    above: fmpz_poly
    below: fmpz_poly
    shear: int

    def lies_on(self, curve: fmpq_mpoly, x: int, y: int) -> bool:
        def value(reduce: Callable[[Any], Any], modulus: Any) -> Iterator[Any]:
            above, below, total, scale = reduce(self.above), reduce(self.below), 0, 1
            for row in reversed(_rows(curve, x, y, self.shear)):
                total, scale = (total * above + reduce(row) * scale) % modulus, scale * below % modulus
            yield total

        return _vanish(self.minimal, value)


def plane_zeros(equations: list[list[fmpq_mpoly]], nonzero: list[fmpq_mpoly], x: int, y: int) -> Zeros | None:
    """Of equations in the unknowns x and y, each given as its irreducible factors; None if too large."""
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
            for crossing in met:
                on = partial(crossing.lies_on, x=x, y=y)
                if all(map(on, filters)) and not any(map(on, avoided)):
                    found.count += crossing.minimal.degree()
                    found.real += _real_points(crossing)
    return found


def _real_points(crossing: Crossing) -> list[tuple[Any, Any]]:
    """Evaluating the large coefficients cancels about as many bits as they have."""
    with working_bits(2 * BITS + 2 * crossing.below.height_bits() + 8 * crossing.below.degree()):
        heights = [
            (t, crossing.above(t) / crossing.below(t)) for t in real_roots(fmpq_poly(crossing.minimal))
        ]
    return [(t + crossing.shear * y, +y) for t, y in heights]


def _points_on(curve: fmpq_mpoly, x: int, y: int) -> list[tuple[acb, acb]]:
    """All those on one line, since over the complex numbers the curve may fall into several."""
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


def _crossings(first: fmpq_mpoly, second: fmpq_mpoly, x: int, y: int) -> list[Crossing] | None:
    """The common points of two curves with no common factor, in the unknowns x and y; None if too large."""
    if (size := _resultant_bits(first, second, x, y)) > _MAX_BITS:
        return None
    for shear in _SHEARS:
        pair = sorted((_rows(curve, x, y, shear) for curve in (first, second)), key=len, reverse=True)
        # With a constant leading coefficient, every root of the resultant has a common point above it.
        if len(pair[1]) < 2 or all(rows[-1].degree() for rows in pair):
            continue
        if size * len(pair[0]) * len(pair[1]) > _MAX_EFFORT:
            return None
        chain = _subresultants(*pair)
        resultant = chain.pop()[0]
        found = [_above(minimal, chain, shear) for minimal, _ in resultant.factor()[1]]
        if all(found):
            return [crossing for crossing in found if crossing]
    return None


def _rows(curve: fmpq_mpoly, x: int, y: int, shear: int) -> Rows:
    images = list(curve.context().gens())
    images[x] += shear * images[y]
    sheared = curve.compose(*images) * math.lcm(*(int(c.q) for c in curve.coeffs()))
    degrees = sheared.degrees()
    table = [[0] * (degrees[x] + 1) for _ in range(degrees[y] + 1)]
    for powers, coefficient in sheared.terms():
        table[powers[y]][powers[x]] = coefficient.p
    return [fmpz_poly(row) for row in table]


def _subresultants(larger: Rows, smaller: Rows) -> list[Rows]:
    """Collins's remainder sequence. It ends in the resultant; every member vanishes where both curves do."""
    chain = [larger, smaller]
    lead = scale = fmpz_poly(1)
    while len(chain[-1]) > 1:
        rest, divisor = chain[-2:]
        gap = len(rest) - len(divisor)
        for _ in range(gap + 1):
            shifted = [fmpz_poly(0)] * (len(rest) - len(divisor)) + divisor
            rest = [divisor[-1] * a - rest[-1] * b for a, b in zip(rest[:-1], shifted, strict=False)]
        while rest[-1].is_zero():
            rest.pop()
        common = lead * scale**gap
        chain.append([row // common for row in rest])
        lead = divisor[-1]
        scale = lead**gap * scale // scale**gap
    gap = len(chain[-2]) - 1
    chain[-1] = [chain[-1][0] ** gap * scale // scale**gap]
    return chain


def _above(minimal: fmpz_poly, chain: list[Rows], shear: int) -> Crossing | None:
    """The one y above the roots of `minimal`: some member of the chain is a power of (y − it) there."""
    rows = next((rows for rows in reversed(chain) if minimal.gcd(rows[-1]).degree() < 1), None)
    if rows is None:
        return None
    power = len(rows) - 1

    def misfits(reduce: Callable[[Any], Any], modulus: Any) -> Iterator[Any]:
        lead, second = reduce(rows[-1]), reduce(rows[-2])
        for k in range(2, power + 1):  # each binomial coefficient follows from the one before
            before, own = reduce(rows[power - k + 1]), reduce(rows[power - k])
            yield (k * power * lead * own - (power - k + 1) * second * before) % modulus

    if power > 1 and not _vanish(minimal, misfits):
        return None
    return Crossing(minimal, -rows[-2], power * rows[-1], shear)


def _vanish(minimal: fmpz_poly, values: Callable[[Callable[[Any], Any], Any], Iterator[Any]]) -> bool:
    """Whether `values` are all zero modulo `minimal`. A prime settles most cases cheaply."""
    for convert in (lambda p: nmod_poly(p, _PRIME), fmpq_poly):
        modulus = convert(minimal)
        if any(values(lambda p, c=convert, m=modulus: c(p) % m, modulus)):  # type: ignore[misc]
            return False
    return True
