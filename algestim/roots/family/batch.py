"""The roots of many data sets, in flat arrays."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures
from algestim.homotopy.parameter.routes import Complexes, Routes
from algestim.roots.checking.points import CheckedSource
from algestim.roots.family.data_sets import DataSets
from algestim.roots.family.screening import Screen
from algestim.roots.listing import roots_frame, spell_names
from algestim.roots.result import Completeness, Roots, assemble

_ENCLOSURE_BITS = 108


@dataclass(frozen=True, eq=False, repr=False)
class ManyRoots(Sequence[Roots]):
    """A sequence of `Roots`, each made when it is asked for.

    `points`, `radii`, `is_real`, `multiplicities` and `owner` have a row for each root of each data set, in
    the order of the data sets and then of their `Roots`. `counts`, `completeness` and `positive_dimensional`
    have an entry for each data set.
    """

    points: Complexes
    radii: NDArray[np.float64]
    is_real: NDArray[np.bool_]
    counts: NDArray[np.int64]
    completeness: tuple[Completeness, ...]
    seed: int
    _routes: Routes
    _rows: DataSets
    _screen: Screen
    _special: dict[int, Roots]  # those that the arrays do not describe in full

    def __post_init__(self) -> None:
        for array in (self.points, self.radii, self.is_real, self.counts):
            array.flags.writeable = False

    @property
    def variables(self) -> tuple[str, ...]:
        return self._routes.system.variables

    @cached_property
    def owner(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def positive_dimensional(self) -> NDArray[np.bool_]:
        curves = np.ones(len(self), bool)
        curves[list(self._special)] = False
        curves[curves] = self._screen.has_curves(self._rows[curves], len(self))
        curves[list(self._special)] = [roots.positive_dimensional for roots in self._special.values()]
        return curves

    @property
    def curves_in_place_of_roots(self) -> NDArray[np.bool_]:
        """Where curves exist for generic values, or in a data set that has not kept all its roots."""
        curves = np.full(len(self), len(self._special) < len(self) and self._screen.has_generic_curves)
        curves[list(self._special)] = [roots.positive_dimensional for roots in self._special.values()]
        return curves

    @cached_property
    def multiplicities(self) -> NDArray[np.int64]:
        return self._column("multiplicities", np.ones(len(self.points), np.int64))

    @cached_property
    def certified(self) -> NDArray[np.bool_]:
        return self._column("certified", np.ones(len(self.points), bool))

    def _column(self, name: str, usual: NDArray[Any]) -> NDArray[Any]:
        for row, roots in self._special.items():
            usual[self._span(row)] = getattr(roots, name)
        return usual

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        return np.cumsum(self.counts)

    def _span(self, row: int) -> slice:
        return slice(self._ends[row] - self.counts[row], self._ends[row])

    def __len__(self) -> int:
        return len(self.counts)

    @overload
    def __getitem__(self, index: int) -> Roots: ...
    @overload
    def __getitem__(self, index: slice) -> list[Roots]: ...
    def __getitem__(self, index: int | slice) -> Roots | list[Roots]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = range(len(self))[operator.index(index)]
        if row in self._special:
            return self._special[row]
        points, radii, source = self._simple_roots(row)
        data = self._rows[row : row + 1]
        system = data.system(self._routes, 0)
        findings = self._screen.findings(data, system, len(self))
        paths = {"regular": len(points)}
        return assemble(
            system,
            findings,
            self.seed,
            source,
            points,
            radii,
            real=self.is_real[self._span(row)],
            paths=paths,
        )

    def _simple_roots(self, row: int) -> tuple[Complexes, NDArray[np.float64], CheckedSource]:
        """Points, radii and the source of their digits. They are copies, which keep no whole batch alive."""
        points, radii = self.points[self._span(row)].copy(), self.radii[self._span(row)].copy()
        routes, simple = self._routes, Enclosures.of(points, radii)
        return (
            points,
            radii,
            CheckedSource(routes.system, routes.certifier, simple, values=self._rows.exact(row)),
        )

    def enclosure(self, row: int, index: int) -> tuple[Any, ...]:
        """`self[row].enclosure(index)`, without the search for curves that a whole `Roots` needs."""
        if row in self._special:
            return self._special[row].enclosure(index)
        _, _, source = self._simple_roots(row)
        return source.enclose(index, _ENCLOSURE_BITS)

    def to_frame(self) -> Any:
        """A pandas table like that of `Roots`, with a row for each root, indexed by its data set."""
        import pandas as pd

        return roots_frame(self).set_index(pd.Index(self.owner, name="data set"))

    def __repr__(self) -> str:
        claims = ", ".join(claim.name for claim in Completeness if claim in self.completeness)
        return (
            f"<Roots in {spell_names(self.variables)} for {len(self):,} data set{'s' * (len(self) != 1)}: "
            f"{len(self.points):,} isolated ({self.is_real.sum():,} real){'; ' + claims if claims else ''}>"
        )


class Collector:
    """Fills the arrays in the order of the data sets, in place, so that no second copy is ever held."""

    def __init__(self, routes: Routes, rows: DataSets, degree: int, seed: int) -> None:
        self._routes, self._rows, self._seed = routes, rows, seed
        shape = len(rows) * degree, len(routes.system.variables)
        self._arrays = np.empty(shape, complex), np.empty(shape), np.empty(shape[0], bool)
        self._counts = np.zeros(len(rows), np.int64)
        self._claims: list[Completeness] = []
        self._special: dict[int, Roots] = {}
        self._filled = 0

    def add(self, columns: Sequence[NDArray[Any]], claim: Completeness, count: int) -> None:
        """Points, radii and realness of `count` data sets with equally many roots."""
        end, rows = self._filled + len(columns[0]), slice(len(self._claims), len(self._claims) + count)
        if end > len(self._arrays[0]):
            self._resize(2 * end)
        for array, column in zip(self._arrays, columns, strict=True):
            array[self._filled : end] = column
        self._counts[rows], self._filled = len(columns[0]) // count, end
        self._claims += [claim] * count

    def add_special(self, roots: Roots) -> None:
        self._special[len(self._claims)] = roots
        self.add((roots.points, roots.radii, roots.is_real), roots.completeness, 1)

    def _resize(self, count: int) -> None:
        for array in self._arrays:
            array.resize((count, *array.shape[1:]), refcheck=False)

    def finish(self, screen: Screen) -> ManyRoots:
        self._resize(self._filled)
        counts, claims, rows = self._counts, tuple(self._claims), self._rows
        return ManyRoots(*self._arrays, counts, claims, self._seed, self._routes, rows, screen, self._special)
