"""What the leading monomials of a Gröbner basis tell of its system."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.groebner import Exponents
from algestim.algebra.elimination.matrices import TooLargeError
from algestim.runtime.schedule import Paced

_MOST_MONOMIALS = 20_000


@dataclass(frozen=True)
class Staircase:
    """Monomials that no lead divides, from 1 up. Each is an earlier one, its parent, times an unknown."""

    monomials: Exponents
    parents: list[int]
    unknowns: list[int]
    trapped: NDArray[np.bool_]  # a high power of any unknown takes it off the staircase

    def __len__(self) -> int:
        return len(self.monomials)


def _climb(leads: Exponents, box: Exponents | float, degree: float) -> Paced[Staircase]:
    """Those with exponents below `box`, up to a degree."""
    n = leads.shape[1]
    level, parents, unknowns = np.zeros((1, n), np.int32), np.zeros(1, int), np.zeros(1, int)
    steps, count = np.eye(n, dtype=np.int32), 0
    levels: list[tuple[NDArray[Any], ...]] = []
    while len(level) and len(levels) <= degree:
        if count + len(level) > _MOST_MONOMIALS:
            raise TooLargeError
        yield 5e-5 + len(level) * len(leads) * n * 2e-9
        short = level.T[:, :, None] < leads.T[:, None, :]
        shortfalls = short.sum(axis=0, dtype=np.int16)
        kept = shortfalls.all(axis=1) & (level < box).all(axis=1)
        trapped = (short & (shortfalls == 1)).any(axis=2).all(axis=0)
        levels.append((level[kept], parents[kept], unknowns[kept], trapped[kept]))
        # Unknowns are multiplied in rising order, so that each monomial is made once.
        rows, unknowns = np.nonzero(unknowns[kept, None] <= np.arange(n))
        level, parents, count = level[kept][rows] + steps[unknowns], count + rows, count + int(kept.sum())
    monomials, parents, unknowns, trapped = map(np.concatenate, zip(*levels, strict=True))
    return Staircase(monomials, parents.tolist(), unknowns.tolist(), trapped)


def has_curves(leads: Exponents) -> bool:
    """There are none if each unknown has a power among the leads."""
    return not (leads == leads.sum(axis=1, keepdims=True)).any(axis=0).all()


def count_below(leads: Exponents) -> Paced[int]:
    """The number of roots with multiplicity, where there is no curve."""
    return len((yield from _climb(leads, leads.max(axis=0), np.inf)))


def finite_staircase(leads: Exponents) -> Paced[Staircase | None]:
    """One whose span holds all that vanishes along every curve; None if only zero does.

    Such an element leads with a trapped monomial, or its multiples would be independent without end.
    """
    staircase = yield from _climb(leads, leads.max(axis=0), np.inf)
    if not staircase.trapped.any():
        return None
    if not has_curves(leads):
        return staircase
    return (yield from _climb(leads, np.inf, staircase.monomials[staircase.trapped].sum(axis=1).max()))
