"""Look for curves of solutions in data sets that have kept all their roots.

No path need come near such a curve, and any relation among the values may bring one, such as a = 2b. So
each data set is searched, unless the form of the equations settles the matter for all.

For many data sets that would cost more than solving them. But the points of such a curve are no limits of
roots for nearby data. In the space of unknowns and parameters together, they lie on a component of their own,
which is looked for once. If none turns up, only data with ties or short values get a search of their own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.algebra.system import System
from algestim.homotopy.parameter.guesses import linearise, solve_jointly
from algestim.homotopy.parameter.routes import Complexes, Routes, random_values
from algestim.roots.evidence import ONE_UNKNOWN, Curves, Evidence, Remark, RootBound, Standing
from algestim.roots.family.data_sets import DataSets
from algestim.roots.family.form import is_graph
from algestim.roots.family.generic import Generic
from algestim.roots.options import Settings
from algestim.roots.preparation import prepare
from algestim.roots.singular.curves import search_for_curves
from algestim.runtime.schedule import FIRST_BUDGET
from algestim.runtime.work import Work

_FEW = 100  # data sets, times the effort
_STARTS, _BATCH = 256, 64  # of the search in unknowns and parameters; the first is multiplied by the effort
_SINGULAR = 1e-4  # a Jacobian's least singular value, relative to its rows
_SHORT_DIGITS = 4
_REMEMBERED = 4096
_INHERITED = Remark("No data have more isolated roots than random values, for which the following holds.")
_NONE_FOR_ANY = Curves(False, "a search in unknowns and parameters together found none, which is no proof")


class Screen:
    """`generic` is None where no data were solved from a generic solution, so that none need a search."""

    def __init__(
        self, routes: Routes, generic: Generic | None, settings: Settings, bound: RootBound | None
    ) -> None:
        self._routes, self._generic = routes, generic
        # A model that knows its roots is fitted many times over, so a single data set counts as one of many.
        self._few = 0 if bound and bound.standing is not Standing.ASSUMED else _FEW * settings.effort
        self._settings = Settings(
            max_degree=settings.max_degree, max_terms=settings.max_terms, effort=settings.effort
        )
        self._clear: set[Hashable] = set()  # patterns that have been searched in vain

    def findings(self, data: DataSets, system: System, among: int = 1) -> Evidence:
        """For one data set, `among` so many, that has as many certified roots as generic values."""
        assert self._generic is not None
        curves = self._curves(data, among, lambda _: system)
        return _INHERITED, *self._generic.bounds, *self._generic.checks, *curves

    def has_curves(self, rows: DataSets, among: int) -> NDArray[np.bool_]:
        found = self._curves(rows, among, partial(rows.system, self._routes)) if len(rows) else []
        return np.array([curves.exist for curves in found], bool)

    @property
    def has_generic_curves(self) -> bool:
        return bool(self._for_all_data and self._for_all_data.exist)

    def _curves(self, rows: DataSets, among: int, system_of: Callable[[int], System]) -> list[Curves]:
        if self._for_all_data:
            return [self._for_all_data] * len(rows)
        assert self._generic is not None
        costly = self._generic.degree * self._routes.price > FIRST_BUDGET  # beside it, a search is cheap
        if costly or among <= self._few or self._has_special_data:
            return [self._search(system_of(row)) for row in range(len(rows))]
        curves = [_NONE_FOR_ANY] * len(rows)
        for row, pattern in _patterns(rows):
            if pattern not in self._clear:
                if (found := self._search(system_of(row))).exist:
                    curves[row] = found
                elif len(self._clear) < _REMEMBERED:
                    self._clear.add(pattern)
        return curves

    @cached_property
    def _has_special_data(self) -> bool:
        """Whether some data keep all their roots, and have a singular solution besides."""
        assert self._generic is not None
        system, start, rng = self._routes.system, self._generic.start, np.random.default_rng(0)
        n = len(system)

        def least_slopes(points: Complexes, values: Complexes) -> NDArray[np.float64]:
            pairs = np.hstack([points, np.broadcast_to(values, (len(points), values.shape[-1]))])
            return np.asarray(np.linalg.svd(linearise(system, pairs)[1][:, :, :n], compute_uv=False)[:, -1])

        degree = len(start.points)
        tried = max(4, int(FIRST_BUDGET / 8 / (degree * self._routes.price)))  # of each batch
        with Work(workers=1, progress=False) as work:
            for _ in range(math.ceil(_STARTS * self._settings.effort / _BATCH)):
                guesses = random_values(rng, _BATCH, n + len(start.values))
                guesses[:, :n] *= 10 ** rng.uniform(-0.5, 2.5, (_BATCH, 1))
                pairs, converged = solve_jointly(system, guesses, work)
                slopes = least_slopes(pairs[:, :n], pairs[:, n:])
                rows = np.flatnonzero(converged & (slopes < _SINGULAR))[:tried]
                if not len(rows):
                    continue
                origins, owner = (
                    np.tile(start.points, (len(rows), 1)),
                    np.repeat(np.arange(len(rows)), degree),
                )
                ends = self._routes.track(origins, start.values, pairs[rows, n:], owner, work)
                for row, roots in zip(rows, np.split(ends, len(rows)), strict=True):
                    # A root that these data have lost shows as one that is about as singular as the solution.
                    least = least_slopes(roots, pairs[row, n:]).min() if np.isfinite(roots).all() else 0
                    if least > 100 * max(slopes[row], _SINGULAR**2):
                        return True
        return False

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


def _patterns(rows: DataSets) -> list[tuple[int, Hashable]]:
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
