"""How deep a path must go before a verdict on it counts. A depth d means t = 10**-d.

A huge root looks infinite, and a cluster looks like a multiple root, until t falls below the distance to a
system where they really are so. The longer the coefficients, the smaller that distance can be.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.algebra.scaling import log_size
from algestim.homotopy.endgame.tolerances import TOLERANCES

Floats = NDArray[np.float64]


class Depths:
    def __init__(self, polynomials: Sequence[Polynomial], digits: float, singular: float) -> None:
        """`digits` is the longest coefficient's length; `singular` the least depth for that verdict."""
        self._polynomials, degree = polynomials, max(max(map(sum, each)) for each in polynomials)
        # High powers of short coefficients can hide a root as well as long coefficients can.
        hidden = min(digits * (degree - 2) / 2 + 4, TOLERANCES.depth_for_degree)
        self.least = max(TOLERANCES.diverging_depth, digits + TOLERANCES.margin)
        self._digits, self._usual = digits, max(self.least, hidden)
        self.short = digits <= TOLERANCES.short_digits  # double-doubles then reach what matters
        self.singular = max(TOLERANCES.singular_depth, 2 * digits + TOLERANCES.margin, singular)
        self.deepest = max(
            self.singular,
            self._usual,
            min(TOLERANCES.most_winding * digits + TOLERANCES.margin, TOLERANCES.deepest),
        )

    @cached_property
    def _terms(self) -> list[tuple[Floats, Floats]]:
        """For each equation, the exponents and the logarithms of the coefficients."""
        return [
            (np.array(list(polynomial), float).T, np.array(list(map(log_size, polynomial.values()))))
            for polynomial in self._polynomials
        ]

    def diverging(self, depth: int, x: NDArray[np.complex128], powers: Floats, paces: Floats) -> Floats:
        """For paths at `x`, which grow like t**-powers and are series in t**paces."""
        windings = 1 / np.where(paces > 0, paces, 1 / TOLERANCES.most_winding)
        needed = np.maximum(
            self._usual, np.minimum(windings * self._digits + TOLERANCES.margin, TOLERANCES.deepest)
        )
        # The last leg may fail, so the test is made before it, and again after.
        (near,) = np.nonzero((needed <= depth + 4) & (paces > 0))
        if len(near) and depth < self.deepest:
            rates = np.rint(np.nan_to_num(powers[near], posinf=0, neginf=0) * windings[near, None])
            needed[near[self._will_be_overtaken(x[near], rates)]] = depth + 5
        return np.asarray(np.rint(needed))

    def _will_be_overtaken(self, x: NDArray[np.complex128], rates: Floats) -> NDArray[np.bool_]:
        """Whether in some equation a term grows faster than a larger one, and may yet turn the path."""
        logs, overtaken = np.log2(np.abs(x) + 1e-300), np.zeros(len(x), bool)
        for exponents, coefficients in self._terms:
            sizes = logs @ exponents + coefficients
            ordered = np.take_along_axis(sizes, np.lexsort((sizes, rates @ exponents)), axis=1)
            overtaken |= (np.diff(ordered) < 0).any(axis=1)
        return overtaken
