"""Turn the parametrisations that the exact count wrote down into roots of the square system."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np
from flint import fmpq, fmpq_poly, fmpz

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.certification.certifier import MOST_BITS, PRECISE_BITS, Certifier
from algestim.certification.enclosures import Enclosures, Point, nearest_double
from algestim.homotopy.endgame.endings import ExactRoot, SingularEndpoint
from algestim.roots.exact.points import FULL_BITS, ExactPoints
from algestim.roots.singular.endpoints import MultipleRoots
from algestim.runtime.precision import DIGITS_PER_BIT
from algestim.runtime.work import Work

_LARGEST = 1e150  # coordinate that the interval test can square


def written_roots(
    count: ModularRootCount, exponents: list[int], certifier: Certifier, work: Work
) -> tuple[Enclosures, MultipleRoots]:
    """The simple roots, unless all of them have been found, and the multiple ones."""
    simple, multiple = Enclosures.empty(len(exponents)), []
    for times, polynomials in count.written.items():
        if times > 1:
            multiple += [(endpoint, times) for endpoint in _Parametrised(polynomials, exponents).endpoints()]
        elif (wanted := (count.counts or {})[1]) != count.simple_found:
            simple = _Parametrised(polynomials, exponents).simple_roots(certifier, wanted, work)
    return simple, multiple


class _Parametrised:
    """Its points are divided by 2**`exponents`. Those too large for doubles are left out."""

    def __init__(self, polynomials: list[fmpq_poly], exponents: list[int]) -> None:
        eliminant, *above = polynomials
        parts = [each / fmpq(2) ** k for each, k in zip(above, (*exponents, 0), strict=False)]
        parts.append(eliminant.derivative())
        multiple = reduce(fmpz.lcm, (part.denom() for part in parts))
        *numerators, denominator = ((part * multiple).numer() for part in parts)
        self._exact, self._n = ExactPoints([eliminant.numer()], numerators, denominator), len(exponents)
        # With complex coefficients, only digits tell whether a root is real. A part that is tiny but not
        # zero takes long coefficients, so it shows within as many more bits.
        height = max(each.numer().height_bits() for each in polynomials)
        self._bits = FULL_BITS if len(above) == self._n else MOST_BITS + height

    def simple_roots(self, certifier: Certifier, count: int, work: Work) -> Enclosures:
        """Up to `count` roots. Algebra only proposes them, so they must pass the interval test too."""
        known = Enclosures.empty(self._n)
        for bits in (PRECISE_BITS, MOST_BITS):
            if len(known) < count and (points := list(self._points(bits).values())):
                rounded = np.array([list(map(nearest_double, point)) for point in points])
                found = certifier.enclose(rounded, work)
                near = (np.abs(found.points - rounded) <= found.radii + 1e-15 * np.abs(rounded)).all(axis=1)
                balls = []
                for row in np.flatnonzero(~(found.proved & near)):
                    work.remaining()
                    balls.append(certifier.enclose_precisely(points[row], bits))
                precise = Enclosures.from_balls([ball for ball in balls if ball], self._n)
                known = Enclosures.join([known, found[found.proved & near], precise]).distinct()
        return known

    def endpoints(self) -> list[SingularEndpoint]:
        endpoints = []
        for number, point in self._points(self._bits).items():
            limbs = np.array([[nearest_double(x)] for x in point])
            exact = ExactRoot(partial(self._point, number), all(x.imag.contains(0) for x in point))
            endpoints.append(
                SingularEndpoint(limbs, np.zeros(self._n), FULL_BITS * DIGITS_PER_BIT, exact=exact)
            )
        return endpoints

    def _point(self, number: int, bits: int) -> Point:
        return self._exact.at(bits)[number][: self._n]

    def _points(self, bits: int) -> dict[int, Point]:
        return {
            number: point[: self._n]
            for number, point in enumerate(self._exact.at(bits))
            if all(unit.imag > 0 for unit in point[self._n :])
            and all(abs(complex(x)) < _LARGEST for x in point)
        }
