"""Solve two small equations in two unknowns by their resultant."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from algestim.algebra.elimination.resultant import intersect
from algestim.algebra.polynomial import Polynomial, degree_bound
from algestim.algebra.system import System
from algestim.certification.newton import Point
from algestim.roots.assembly import in_doubles, list_roots
from algestim.roots.evidence import Curves, RootBound
from algestim.roots.exact.points import FULL_BITS, ExactPoints
from algestim.roots.listing import RootList
from algestim.roots.options import Settings

# Products of the two degrees. The resultant beats setting up paths on the first, and on the second it beats
# what must follow if they do not meet a bound at once.
BEFORE_PATHS, AFTER_PATHS = range(1, 17), range(17, 65)
_MOST_BITS = 500_000  # in the whole resultant, whose arithmetic cannot be interrupted
_NO_CURVE = Curves(False, "the resultant of the two equations is not zero")


@dataclass(frozen=True)
class _Source:
    points: ExactPoints
    polynomials: Sequence[Polynomial]

    def enclose(self, root: int, bits: int) -> Point:
        return self.points.at(bits)[root]

    def is_exact(self, root: int) -> bool:
        return True


def suits_resultant(system: System, settings: Settings, sizes: range) -> bool:
    """Whether it is two real polynomials in two unknowns, whose degrees have a product among `sizes`."""
    if not (settings.native and settings.start == "auto" and len(system) == len(system.variables) == 2):
        return False
    if not system.is_real or system.denominators or system.parameters:
        return False
    degrees = [degree_bound(equation, system.variables) for equation in system]
    size = math.prod(degrees)
    return size in sizes and size <= settings.max_paths and max(degrees) <= settings.max_degree


def solve_by_resultant(system: System, settings: Settings) -> RootList | None:
    """None if the resultant would be too long, or `intersect` does not settle the system."""
    if len(curves := system.polynomials(settings.max_terms)) < 2:
        return None
    first, second = (max(map(sum, curve)) for curve in curves)
    if first * second * (first * _height(curves[1]) + second * _height(curves[0])) > _MOST_BITS:
        return None
    if (met := intersect(*curves)) is None:
        return None
    exact = ExactPoints([factor for factor, _ in met.factors], met.above, met.below)
    times = np.array([power for factor, power in met.factors for _ in range(factor.degree())], np.int64)
    points, radii, real = in_doubles(exact.at(FULL_BITS), 2)
    # As in every system of several unknowns, only simple roots count as certified: no file could prove more.
    simple = times == 1
    radii[~simple] = np.inf
    findings = RootBound.proved(len(times), "the resultant of the two equations"), _NO_CURVE
    listed = partial(list_roots, system, findings, settings.seed, _Source(exact, curves))
    return listed(points, radii, real=real, multiplicities=times, certified=simple)


def _height(curve: Polynomial) -> int:
    """At least the bits of a coefficient, once the denominators are cleared."""
    denominators = sum([int(q).bit_length() for q in {re.q for re, _ in curve.values()}])
    return denominators + int(max([re.height_bits() for re, _ in curve.values()]))
