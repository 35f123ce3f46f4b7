"""What the leading monomials of a Gröbner basis tell of its system."""

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.groebner import Exponents
from algestim.algebra.elimination.kernels.monomials import mark_undivided
from algestim.algebra.elimination.matrices import TooLargeError
from algestim.runtime.schedule import Paced, price

_MOST_MONOMIALS = 20_000


def _climb(leads: Exponents, box: Exponents | None = None, degree: float = np.inf) -> Paced[list[Exponents]]:
    """The staircase, by degree: the monomials that no lead divides, with exponents below any `box`."""
    n = leads.shape[1]
    level, unknowns, steps = np.zeros((1, n), np.int32), np.zeros(1, int), np.eye(n, dtype=np.int32)
    if box is not None:
        leads = np.concatenate([leads, steps * box])
    levels, count, later = list[Exponents](), 0, np.tri(n, dtype=bool).T
    while len(level) and len(levels) <= degree:
        if count + len(level) > _MOST_MONOMIALS:
            raise TooLargeError
        yield price(products=5 * level.size * len(leads), calls=20)
        mark_undivided(level, leads, kept := np.empty(len(level), bool))
        levels.append(level := level.compress(kept, axis=0))
        count += len(level)
        # Unknowns are multiplied in rising order, so that each monomial is made once.
        rows, unknowns = later.take(unknowns[kept], axis=0).nonzero()
        level = level.take(rows, axis=0) + steps.take(unknowns, axis=0)
    return levels


def _falls_short(monomials: Exponents, leads: Exponents) -> NDArray[np.bool_]:
    """For each unknown, monomial and lead, whether the monomial has the lower power."""
    return monomials.T[:, :, None] < leads.T[:, None, :]


def has_curves(leads: Exponents) -> bool:
    """There are none if each unknown has a power among the leads."""
    return not (leads == leads.sum(axis=1, keepdims=True)).any(axis=0).all()


def count_below(leads: Exponents) -> Paced[int]:
    """The number of roots with multiplicity, where there is no curve."""
    return sum(map(len, (yield from _climb(leads))))


def finite_staircase(leads: Exponents) -> Paced[Exponents]:
    """One whose span holds all that vanishes along every curve; empty if only zero does.

    Such an element leads with a trapped monomial: one that a high power of any unknown takes off the
    staircase. Otherwise its multiples would be independent without end.
    """
    if not has_curves(leads):
        return np.concatenate((yield from _climb(leads)))
    highest = -1
    for degree, level in enumerate((yield from _climb(leads, leads.max(axis=0)))):
        short = _falls_short(level, leads)
        if (short & (short.sum(axis=0, dtype=np.int16) == 1)).any(axis=2).all(axis=0).any():
            highest = degree
    return np.concatenate([leads[:0], *(yield from _climb(leads, degree=highest))])
