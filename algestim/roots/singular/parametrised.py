"""Turn the parametrisations that the exact count wrote down into roots of the square system."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from flint import acb, acb_poly, arb, fmpq_poly

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.certification.certifier import MOST_BITS, PRECISE_BITS, Certifier
from algestim.certification.enclosures import Enclosures, Point, nearest_double
from algestim.homotopy.endgame.endings import ExactRoot, SingularEndpoint
from algestim.roots.singular.endpoints import MultipleRoots
from algestim.roots.univariate.isolation import IsolatedRoots
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits
from algestim.runtime.work import Work

_LARGEST = 1e150  # coordinate that the interval test can square


def written_roots(
    count: ModularRootCount, known: int, exponents: list[int], certifier: Certifier, work: Work
) -> tuple[Enclosures, MultipleRoots]:
    """The simple roots, unless all of them are among the `known`, and the multiple ones."""
    simple, multiple = Enclosures.empty(len(exponents)), []
    for times, polynomials in count.written.items():
        roots = _Parametrised(polynomials, exponents)
        if times == 1 and (wanted := (count.counts or {})[1]) != known:
            simple = roots.simple_roots(certifier, wanted, work)
        elif times > 1:
            multiple += [(endpoint, times) for endpoint in roots.multiple_roots(certifier, work)]
    return simple, multiple


class _Parametrised:
    """Its points are divided by 2**`exponents`. Those too large for doubles, or no roots, are left out."""

    def __init__(self, polynomials: list[fmpq_poly], exponents: list[int]) -> None:
        self._coefficients, self._exponents = [each.coeffs() for each in polynomials], exponents
        self._height = max(each.numer().height_bits() for each in polynomials)
        self._values = IsolatedRoots([polynomials[0].numer()])

    def simple_roots(self, certifier: Certifier, count: int, work: Work) -> Enclosures:
        """Up to `count` roots. Algebra only proposes them, so they must pass the interval test too."""
        known = Enclosures.empty(len(self._exponents))
        for bits in (PRECISE_BITS, MOST_BITS):
            if len(known) < count and (points := list(self._points(bits, work).values())):
                rounded = np.array([list(map(nearest_double, point)) for point in points])
                found = certifier.enclose(rounded, work)
                near = (np.abs(found.points - rounded) <= found.radii + 1e-15 * np.abs(rounded)).all(axis=1)
                balls = []
                for row in np.flatnonzero(~(found.proved & near)):
                    work.remaining()
                    balls.append(certifier.enclose_precisely(points[row], bits))
                precise = Enclosures.from_balls([ball for ball in balls if ball], rounded.shape[1])
                known = Enclosures.join([known, found[found.proved & near], precise]).distinct()
        return known

    def multiple_roots(self, certifier: Certifier, work: Work) -> list[SingularEndpoint]:
        """A part that is tiny but not zero takes long coefficients, so it shows within as many more bits."""
        endpoints = []
        for number, point in self._points(MOST_BITS + self._height, work).items():
            if not all(value.contains(0) for value in certifier.linearise(point, MOST_BITS)[1].entries()):
                continue
            parts = [[arb(0) if part.contains(0) else part.mid() for part in (x.real, x.imag)] for x in point]
            limbs, slack = (
                np.array([[acb(*pair)] for pair in parts], object),
                np.full(len(point), 2.0**-MOST_BITS),
            )
            exact = ExactRoot(partial(self._point, number), all(im == 0 for _, im in parts))
            endpoints.append(SingularEndpoint(limbs, slack, MOST_BITS * DIGITS_PER_BIT, exact=exact))
        return endpoints

    def _point(self, number: int, bits: int) -> Point:
        return self._accurate([number], bits, Work())[0][: len(self._exponents)]

    def _points(self, bits: int, work: Work) -> dict[int, Point]:
        n, points = len(self._exponents), self._accurate(range(len(self._coefficients[0]) - 1), bits, work)
        with working_bits():
            return {
                number: point[:n]
                for number, point in enumerate(points)
                if all(unit.imag > 0 for unit in point[n:]) and all(abs(x) < _LARGEST for x in point)
            }

    def _accurate(self, numbers: Sequence[int], bits: int, work: Work) -> list[Point]:
        """To `bits` of each coordinate, or of one where it may be zero."""
        working = bits + 128
        while True:
            values = self._values.at(working)
            with working_bits(working + 64):
                eliminant, *numerators = map(acb_poly, self._coefficients)
                scales = [arb(2) ** -exponent for exponent in (*self._exponents, 0)]
                slope, above = (
                    eliminant.derivative(),
                    [a * b for a, b in zip(numerators, scales, strict=False)],
                )
                points = [tuple(each(values[k]) / slope(values[k]) for each in above) for k in numbers]
            if all(_is_accurate(x, bits) for point in points for x in point):
                return points
            work.remaining()
            working *= 2


@working_bits()
def _is_accurate(ball: acb, bits: int) -> bool:
    return bool(ball.rad() <= (1 if ball.contains(0) else abs(ball)) * arb(2) ** -bits)
