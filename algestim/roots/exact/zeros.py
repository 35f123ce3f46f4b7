"""The real zeros of a system, in the form that exact algebra and the path tracker can both give."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import acb, fmpq

from algestim.algebra.expression import symbols, total
from algestim.algebra.system import System
from algestim.roots.evidence import Completeness
from algestim.roots.exact.values import BITS
from algestim.runtime.precision import working_bits

if TYPE_CHECKING:
    from algestim.roots.listing import RootList
    from algestim.roots.options import SolverOptions

_DIGITS = 60
_REFINED_POLES = 10  # with more, the tracker's own discs serve, since each pole is an unknown to refine


@dataclass
class Zeros:
    """`real` holds the isolated real zeros, as rationals or balls; `count` counts the complex ones too.

    `curves` has a complex point on each component of positive dimension. Exact algebra misses nothing, but
    paths can: then the list `is_unproved`, and it `has_gaps` if not even numerical evidence covers it.
    """

    real: list[tuple[Any, ...]] = field(default_factory=list)
    count: int = 0
    curves: list[tuple[acb, ...]] = field(default_factory=list)
    is_unproved: bool = False
    has_gaps: bool = False

    def __add__(self, other: Zeros) -> Zeros:
        return Zeros(
            self.real + other.real,
            self.count + other.count,
            self.curves + other.curves,
            self.is_unproved or other.is_unproved,
            self.has_gaps or other.has_gaps,
        )


def zeros_by_paths(system: System, options: SolverOptions) -> Zeros:
    """Curves and surfaces are cut by random planes until points are left."""
    from algestim.roots.solve import solve

    size, roots = len(system.variables), solve(system, **options)
    found, rng = zeros_of(roots), np.random.default_rng(options.get("seed", 0))
    for _ in range(size):
        if not roots.positive_dimensional:
            break
        slopes = (rng.integers(1, 1000, size) * rng.choice([-1, 1], size)).tolist()
        plane = total(a * x for a, x in zip(slopes, symbols(system.variables), strict=True)) - fmpq(3571, 7)
        system = System((*system.equations, plane), system.variables, nonzero=system.nonzero)
        roots = solve(system, **options)
        found.curves += [_balls(roots, index) for index in range(len(roots))]
        found.is_unproved = True  # a plane could miss a curve
        found.has_gaps |= roots.completeness is Completeness.INCOMPLETE
    return found


def zeros_of(roots: RootList) -> Zeros:
    real = [tuple(value.real for value in _balls(roots, int(row))) for row in np.flatnonzero(roots.is_real)]
    claim = roots.completeness
    return Zeros(real, len(roots), [], claim is not Completeness.PROVED, claim is Completeness.INCOMPLETE)


@working_bits(BITS)
def _balls(roots: RootList, index: int) -> tuple[acb, ...]:
    """A certified root's enclosure. A singular one gets balls as wide as its likely error."""
    if roots.certified[index] and len(roots.system.denominators) <= _REFINED_POLES:
        return tuple(roots.enclosure(index, _DIGITS))
    point, error = roots.points[index], roots.radii[index]
    if not roots.certified[index]:
        error = 1e-11 * np.abs(point) + 1e-13 * max(1, np.abs(point).max())
    return tuple(
        acb(z) + acb(1, 1) * acb(0).real.union(r).union(-r) for z, r in zip(point, error, strict=True)
    )
