"""The least upper bound on the number of isolated roots that is known so far."""

import contextlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.homotopy.start.cells import Subdivision

_LEAST_SECONDS = 0.002


class Bound:
    """For a square system. `structural` follows from the monomials; `given` is the caller's."""

    def __init__(self, polynomials: Sequence[Polynomial], given: float = math.inf) -> None:
        self.polynomials, self.given = polynomials, given
        self.degrees = [max(map(sum, polynomial)) for polynomial in polynomials]
        self.bezout = self.structural = math.prod(self.degrees)
        self._seconds_tried = 0.0

    @cached_property
    def supports(self) -> list[NDArray[np.int64]]:
        """With the origin added, the mixed volume covers roots with zero coordinates (Li and Wang 1996)."""
        origin = (0,) * len(self.polynomials)
        return [np.array(sorted({origin, *polynomial}), np.int64) for polynomial in self.polynomials]

    def missing(self, found: int) -> float:
        """How many more roots would meet the bound. Zero is never met, since there may be curves."""
        least = min(self.structural, self.given)
        return least - found if least else math.inf

    def met_by(self, found: int) -> bool:
        return self.missing(found) <= 0

    def subdivide(self, seconds: float, rng: np.random.Generator, work: Work) -> "Subdivision | None":
        """The mixed cells, unless they take more than about `seconds`. Their volume becomes the bound."""
        from algestim.homotopy.start.cells import mixed_cells

        self._seconds_tried = max(seconds, _LEAST_SECONDS)
        cells = mixed_cells(self.supports, rng, effort=1e6 * self._seconds_tried, check=work.remaining)
        if cells is not None:
            self.structural, self._seconds_tried = int(cells.mixed_volume), math.inf
        return cells

    def tighten(self, seconds: float, work: Work) -> None:
        if max(seconds, _LEAST_SECONDS) > self._seconds_tried:
            with contextlib.suppress(InputError):  # determinants too large for exact cells
                self.subdivide(seconds, np.random.default_rng(0), work)
