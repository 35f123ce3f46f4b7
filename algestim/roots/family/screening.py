"""Look for curves of solutions in data sets that have kept all their roots.

No path need come near such a curve, and any relation among the values may bring one. So unless the form of
the equations settles the matter for all data, each data set is searched.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.algebra.system import System
from algestim.homotopy.parameter.routes import Routes
from algestim.roots.evidence import ONE_UNKNOWN, Curves, Evidence, Remark
from algestim.roots.family.data_sets import DataSets
from algestim.roots.family.generic import Generic, is_graph
from algestim.roots.options import Settings
from algestim.roots.preparation import prepare
from algestim.roots.singular.curves import search_for_curves
from algestim.runtime.work import Work

_REMEMBERED = 4096
_INHERITED = Remark("No data have more isolated roots than random values, for which the following holds.")


class Screen:
    """`generic` is None where no data were solved from a generic solution, so that none need a search."""

    def __init__(self, routes: Routes, generic: Generic | None, settings: Settings) -> None:
        self._routes, self._generic = routes, generic
        self._settings = Settings(
            max_degree=settings.max_degree, max_terms=settings.max_terms, effort=settings.effort
        )
        self._known: dict[str, Curves] = {}

    def findings(self, data: DataSets) -> Evidence:
        """For one data set that has as many certified roots as generic values."""
        assert self._generic is not None
        return _INHERITED, *self._generic.bounds, *self._generic.checks, self.curves(data, 0)

    def has_curves(self, rows: DataSets) -> NDArray[np.bool_]:
        if len(rows) and self._for_all_data:
            return np.full(len(rows), bool(self._for_all_data.exist))
        return np.array([bool(self.curves(rows, row).exist) for row in range(len(rows))], bool)

    def curves(self, rows: DataSets, row: int) -> Curves:
        key = str(rows.cells[row].tolist())
        curves = self._for_all_data or self._known.get(key) or self._search(rows.system(self._routes, row))
        if len(self._known) < _REMEMBERED:
            self._known[key] = curves
        return curves

    @cached_property
    def _for_all_data(self) -> Curves | None:
        system, generic = self._routes.system, self._generic
        assert generic is not None
        if len(system.variables) == 1:
            return ONE_UNKNOWN
        if generic.meets_monomial_bound:
            return Curves(False, "the roots use up the bound, which leaves no room for one")
        if is_graph(system):
            return Curves(False, "nearby data would otherwise have more roots than generic data")
        named = dict(zip(system.parameters, generic.start.values.tolist(), strict=True))
        # Monodromy sees only isolated roots.
        if generic.curves or (generic.method == "monodromy" and self._search(self._routes.at(named)).exist):
            return Curves(True, "there are some for random values of the parameters")
        return None

    def _search(self, system: System) -> Curves:
        prepared = prepare(system, self._settings)
        if prepared is None or prepared.sliced:
            return Curves(prepared is not None, "an equation is constant for these values")
        count, no_hints = (
            ModularRootCount(prepared.unscaled, 0),
            np.zeros((0, len(prepared.exponents)), complex),
        )
        with Work(workers=1, progress=False) as work:
            return search_for_curves(
                prepared, count, no_hints, self._settings.effort, np.random.default_rng(0), work
            )
