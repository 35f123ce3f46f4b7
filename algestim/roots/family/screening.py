"""Look for curves of solutions in data sets that have kept all their roots.

No path need come near such a curve. Unless generic data have one, it takes special data. Values with many
digits count as special only where they tie, so data sets with the same short values and ties share a search.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.census import Census
from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.homotopy.parameter.routes import Routes
from algestim.roots.family.generic import Generic, bezout, is_graph
from algestim.roots.family.rows import Rows
from algestim.roots.options import Settings
from algestim.roots.preparation import prepare
from algestim.roots.singular.curves import find_curve
from algestim.runtime.work import Work

_SHORT_DIGITS = 4
_REMEMBERED = 4096
_COUNTING_SECONDS = 0.02  # about what the numerical search costs


class Screen:
    """`generic` is None where no data were solved from a generic solution, so that none need a search."""

    def __init__(self, routes: Routes, generic: Generic | None, settings: Settings) -> None:
        self._routes, self._generic = routes, generic
        self._limits = Settings(max_degree=settings.max_degree, max_terms=settings.max_terms)
        self._clear: set[Hashable] = set()

    @cached_property
    def _verdict(self) -> bool | None:
        """What holds for all data, where that is known."""
        system, generic = self._routes.system, self._generic
        if generic is None or len(system.variables) == 1:
            return False
        if is_graph(system) or generic.degree == bezout(system):
            return False
        if generic.method == "monodromy":  # which sees isolated roots alone
            named = dict(zip(system.parameters, generic.station.values.tolist(), strict=True))
            return self._search(self._routes.at(named)) or None
        return generic.curves or None

    def has_curves(self, rows: Rows) -> NDArray[np.bool_]:
        curves = np.full(len(rows), bool(self._verdict))
        for row, pattern in _patterns(rows) if self._verdict is None else []:
            if pattern in self._clear:
                continue
            curves[row] = self._search(rows.system(self._routes, row))
            if not curves[row] and len(self._clear) < _REMEMBERED:
                self._clear.add(pattern)
        return curves

    def _search(self, system: System) -> bool:
        prepared = prepare(system, self._limits)
        if prepared is None or prepared.sliced:
            return prepared is not None
        census, n = Census(prepared.unscaled, 0), len(prepared.square.variables)
        with Work(workers=1, progress=False) as work:
            census.advance(_COUNTING_SECONDS, lambda: census.curves is not None, work)
            if census.curves is not None:
                return census.curves
            no_hints, rng = np.zeros((0, n), complex), np.random.default_rng(0)
            return find_curve(Certifier(prepared.square), no_hints, prepared.digits, rng, work)


def _patterns(rows: Rows) -> list[tuple[int, Hashable]]:
    """The rows that may be special, each with what is special about it."""
    if not rows.are_floats:
        return [(row, str(rows.exact(row))) for row in range(len(rows))]
    cells, sizes = rows.cells, np.abs(rows.cells)
    with np.errstate(all="ignore"):
        digits = sizes / 10.0 ** (np.floor(np.log10(sizes)) + 1 - _SHORT_DIGITS)
        short = (cells == np.rint(cells)) | (np.abs(digits - np.rint(digits)) < 1e-10)
    special = short.any(axis=1) | (np.diff(np.sort(sizes, axis=1), axis=1) == 0).any(axis=1)
    patterns: list[tuple[int, Hashable]] = []
    for row in np.flatnonzero(special).tolist():
        _, first, group = np.unique(sizes[row], return_index=True, return_inverse=True)
        ties = first[group]
        kept = np.where(short[row], cells[row], np.where(cells[row] == cells[row, ties], np.inf, -np.inf))
        patterns.append((row, (ties.tobytes(), kept.tobytes())))
    return patterns
