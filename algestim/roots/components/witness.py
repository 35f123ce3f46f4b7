"""Witness points: where planes cut the simple components of one dimension. They move with the planes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.evaluation import numbered_names
from algestim.algebra.expression import constant, symbols, total
from algestim.algebra.system import System
from algestim.homotopy.parameter.routes import ROUNDS, Complexes, Routes
from algestim.kernels.precision import QUAD_DOUBLE
from algestim.runtime.work import Work

_APPROACHES = (*ROUNDS[1:], (1, QUAD_DOUBLE))  # levels of care


def with_planes(system: System, size: int) -> Routes:
    """As many planes in the first `size` unknowns as make it square. Their coefficients are parameters."""
    count, terms = len(system.variables) - len(system), [*symbols(system.variables[:size]), constant(1)]
    names = numbered_names("plane", count * (size + 1), system.variables)
    rows = (symbols(names[k * (size + 1) : (k + 1) * (size + 1)]) for k in range(count))
    planes = (total(a * x for a, x in zip(row, terms, strict=True)) for row in rows)
    return Routes(System((*system, *planes), system.variables, tuple(names)))


@dataclass(frozen=True)
class Witness:
    """`points` are simple roots of `routes.system` for `planes`, which have their constants last."""

    routes: Routes
    planes: Complexes
    points: Complexes

    def scattered(self, rows: NDArray[np.int64], ends: Complexes, work: Work) -> Complexes:
        """Point `rows[k]` followed to the planes `ends[k]`, without those that are lost."""
        ends, owner = ends.reshape(len(rows), -1), np.arange(len(rows))
        points = self.routes.track(self.points[rows], self.planes.ravel(), ends, owner, work, *ROUNDS[1])
        found = self.routes.enclose(points, ends, owner, work)
        return found.points[found.proved]

    def approaches(self, end: Complexes, work: Work) -> Iterator[Complexes]:
        """The points on planes that may pass very close to a singular point, with more digits each time.

        Lost ones are not a number.
        """
        owner = np.zeros(len(self.points), np.int64)
        for level, precision in _APPROACHES:
            yield self.routes.track(
                self.points,
                self.planes.ravel(),
                end.reshape(1, -1),
                owner,
                work,
                level,
                precision,
                strict=True,
            )
