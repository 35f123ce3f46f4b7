"""What the leading monomials of a Gröbner basis tell of its system."""

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.groebner import Exponents
from algestim.algebra.elimination.matrices import TooLargeError
from algestim.runtime.schedule import Paced, price

_MOST_MONOMIALS = 20_000


def _climb(
    leads: Exponents, box: Exponents | float, degree: float
) -> Paced[tuple[Exponents, NDArray[np.bool_]]]:
    """The staircase: the monomials that no lead divides, with exponents below `box`, up to a degree.

    With it comes which are trapped: a high power of any unknown takes them off the staircase.
    """
    n = leads.shape[1]
    level, unknowns, steps = np.zeros((1, n), np.int32), np.zeros(1, int), np.eye(n, dtype=np.int32)
    levels, trapped, count = [], [], 0
    while len(level) and len(levels) <= degree:
        if count + len(level) > _MOST_MONOMIALS:
            raise TooLargeError
        yield price(products=5 * level.size * len(leads), calls=30)
        short = level.T[:, :, None] < leads.T[:, None, :]
        shortfalls = short.sum(axis=0, dtype=np.int16)
        kept = shortfalls.all(axis=1) & (level < box).all(axis=1)
        levels.append(level[kept])
        trapped.append((short & (shortfalls == 1)).any(axis=2).all(axis=0)[kept])
        count += len(levels[-1])
        # Unknowns are multiplied in rising order, so that each monomial is made once.
        rows, unknowns = np.nonzero(unknowns[kept, None] <= np.arange(n))
        level = levels[-1][rows] + steps[unknowns]
    return np.concatenate(levels), np.concatenate(trapped)


def has_curves(leads: Exponents) -> bool:
    """There are none if each unknown has a power among the leads."""
    return not (leads == leads.sum(axis=1, keepdims=True)).any(axis=0).all()


def count_below(leads: Exponents) -> Paced[int]:
    """The number of roots with multiplicity, where there is no curve."""
    return len((yield from _climb(leads, leads.max(axis=0), np.inf))[0])


def finite_staircase(leads: Exponents) -> Paced[Exponents | None]:
    """One whose span holds all that vanishes along every curve; None if only zero does.

    Such an element leads with a trapped monomial, or its multiples would be independent without end.
    """
    staircase, trapped = yield from _climb(leads, leads.max(axis=0), np.inf)
    if not trapped.any():
        return None
    if not has_curves(leads):
        return staircase
    return (yield from _climb(leads, np.inf, staircase[trapped].sum(axis=1).max()))[0]
