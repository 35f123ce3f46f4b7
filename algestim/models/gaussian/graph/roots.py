"""The likelihood equations of a Gaussian graphical model."""

from functools import lru_cache
from typing import Any

import numpy as np

from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import constant, symbols
from algestim.algebra.matrices import determinant, invert
from algestim.algebra.system import System
from algestim.data.arrays import Floats, indexed
from algestim.models.gaussian.graph.misfit import Misfit
from algestim.roots.evidence import RootBound
from algestim.search.critical.family import Description, FamilyRoots
from algestim.search.critical.units import Units

Entries = tuple[tuple[int, int], ...]


class GraphRoots(FamilyRoots):
    """The log-likelihood is `level` − n/2·misfit, and the parameters are the unknowns times `scale`."""

    spreads_own_work = False  # a fit needs no roots

    def __init__(self, entries: Entries, misfit: Misfit, n: int, level: float, scale: Floats) -> None:
        self.shape, self._entries, self._misfit = entries, entries, misfit
        self.statistics, self.constants = misfit.moments, np.concatenate([[n, level], scale])
        self.units = Units(np.zeros(len(scale)), scale)
        # Bézout's bound, with the entries of Σ at the missing edges as unknowns.
        self.paths = (misfit.size - 1) ** (misfit.size * (misfit.size + 1) // 2 - len(entries))

    def root_bound(self) -> RootBound:
        return RootBound.proved(self.paths, "Bézout's number for the entries at the missing edges")

    def family_system(self) -> System:
        return _system(self._entries, self._misfit.size)

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        n, level = constants[:2]
        pivots = invert(self._misfit.matrix(points))[1]
        misfit = (points * statistics * self._misfit.weights[:, None]).sum(axis=0) - np.log(pivots).sum(
            axis=0
        )
        return Description(points * constants[2:], level - n / 2 * misfit, pivots)


@lru_cache(16)
def _system(entries: Entries, size: int) -> System:
    """Σ, the gradient of log det K, agrees with S on the graph."""
    unknowns, moments = (tuple(indexed(stem, None, size, *entry) for entry in entries) for stem in "ks")
    precision = np.full((size, size), constant(0))
    for (i, j), unknown in zip(entries, symbols(unknowns), strict=True):
        precision[i, j] = precision[j, i] = unknown
    volume = determinant(precision)
    cofactors = Derivatives(unknowns).gradient(volume)
    equations = tuple(
        cofactors[unknown] / volume / (1 if i == j else 2) - moment
        for (i, j), unknown, moment in zip(entries, unknowns, symbols(moments), strict=True)
    )
    return System(equations, unknowns, moments)
