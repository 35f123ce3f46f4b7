"""Solve two small equations in two unknowns by their resultant, which is quicker than setting up paths."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from algestim.algebra.elimination.resultant import intersect
from algestim.algebra.polynomial import Polynomial, degree_bound, expand
from algestim.algebra.system import System
from algestim.certification.newton import Point
from algestim.roots.assembly import in_doubles, list_roots
from algestim.roots.evidence import Curves, RootBound
from algestim.roots.exact.points import FULL_BITS, ExactPoints
from algestim.roots.listing import RootList
from algestim.roots.options import Settings

_MOST_ROOTS = 16  # flint takes longer to isolate more than paths take to reach them
_MOST_BITS = 4000  # of a coefficient, since the resultant cannot be interrupted
_NO_CURVE = Curves(False, "the resultant of the two equations is not zero")


@dataclass(frozen=True)
class _Source:
    points: ExactPoints
    polynomials: Sequence[Polynomial]

    def enclose(self, root: int, bits: int) -> Point:
        return self.points.at(bits)[root]

    def is_exact(self, root: int) -> bool:
        return True


def solve_by_resultant(system: System, settings: Settings) -> RootList | None:
    """None unless the system is real, polynomial and small, and `intersect` settles it."""
    if not (len(system) == len(system.variables) == 2 and system.is_real) or system.denominators:
        return None
    degrees = [degree_bound(equation, system.variables) for equation in system]
    if system.parameters or max(degrees) > settings.max_degree:
        return None
    if not 0 < math.prod(degrees) <= min(_MOST_ROOTS, settings.max_paths):
        return None
    curves = [expand(equation, system.variables, settings.max_terms) for equation in system]
    if not all(curves) or max([re.height_bits() for c in curves for re, _ in c.values()]) > _MOST_BITS:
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
