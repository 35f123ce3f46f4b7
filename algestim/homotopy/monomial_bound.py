"""The bound on the number of isolated roots that follows from the monomials of a square system."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.homotopy.start.isotropic import Isotropic
from algestim.runtime.schedule import Method, Paced
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.homotopy.start.cells import Subdivision

BOUND_NAMES = "Bézout's theorem", "the mixed volume"
_NEAR = 0.7


class MonomialBound(Method):
    """`count` is Bézout's number at first, and the mixed volume once the method has found all mixed cells.

    Roots that meet either leave no room for a curve, unless it is zero (Bernstein's second theorem).
    With `any_coordinates`, the volume may be taken in isotropic ones, and then depends on the coefficients.
    """

    def __init__(
        self, polynomials: Sequence[Polynomial], rng: np.random.Generator, *, any_coordinates: bool = False
    ) -> None:
        super().__init__(self._find_cells(rng))
        self.polynomials, self._any_coordinates = polynomials, any_coordinates
        self.degrees = [max(map(sum, polynomial)) for polynomial in polynomials]
        self.bezout = self.count = math.prod(self.degrees)
        self.cells: Subdivision | None = None
        self._cells_used = False
        self.refusal: InputError | None = None  # where determinants are too large for exact cells

    @property
    def name(self) -> str:
        if self.count < self.bezout and self.isotropic:
            return f"{BOUND_NAMES[1]} in the coordinates x ± iy of each circle x² + y²"
        return BOUND_NAMES[self.count < self.bezout]

    @cached_property
    def isotropic(self) -> Isotropic | None:
        return Isotropic.of(self.polynomials) if self._any_coordinates else None

    def is_near(self, found: int) -> bool:
        """Whether so few roots are missing that further work on paths may well meet the bound."""
        return found >= _NEAR * self.count

    @cached_property
    def supports(self) -> list[NDArray[np.int64]]:
        return _supports(self.isotropic.polynomials if self.isotropic else self.polynomials)

    def advance(self, allowance: float, work: Work) -> None:
        """Until there are cells. Further steps may still lower `count`."""
        while self.cells is None and self.step(allowance, work):
            pass

    def unused_cells(self, rng: np.random.Generator) -> "Subdivision":
        """For a start system. A second one gets a new lifting, since the first may be why paths were lost."""
        from algestim.homotopy.start.cells import mixed_cells

        used, self._cells_used = self._cells_used, True
        return mixed_cells(self.supports, rng) if used or self.cells is None else self.cells

    def _find_cells(self, rng: np.random.Generator) -> Paced[None]:
        from algestim.homotopy.start.cells import find_cells

        try:
            self.cells = yield from find_cells(self.supports, rng)
            self.count = int(self.cells.mixed_volume)
            if self.isotropic:  # they are the better coordinates as a rule, but not always
                yield 0
                cells = yield from find_cells(supports := _supports(self.polynomials), rng)
                if cells.mixed_volume < self.count:
                    self.cells, self.count = cells, int(cells.mixed_volume)
                    self.isotropic, self.supports = None, supports
        except InputError as error:
            self.refusal = error


def _supports(polynomials: Sequence[Polynomial]) -> list[NDArray[np.int64]]:
    """With the origin added, the mixed volume covers roots with zero coordinates (Li and Wang 1996)."""
    origin = (0,) * len(polynomials)
    return [np.array(sorted({origin, *polynomial}), np.int64) for polynomial in polynomials]
