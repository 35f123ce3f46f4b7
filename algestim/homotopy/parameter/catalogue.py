"""The distinct certified roots that are known at each of several values of the parameters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import fixed_turns
from algestim.homotopy.parameter.routes import Complexes

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Discs:
    """For each row, a disc about each coordinate, and the node to which the row belongs."""

    points: Complexes
    radii: Floats
    nodes: Rows

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: Any) -> Discs:
        return Discs(self.points[rows], self.radii[rows], self.nodes[rows])

    def shadows(self) -> tuple[Floats, Floats]:
        """Centres and half-widths of intervals, which meet if the rows do. Each node has its own stretch."""
        sizes, n = np.abs(self.points), self.points.shape[1]
        # Within distance r of x, the slope of x/(1 + |x|) is at most 1/(1 + |x| - r).
        centres = ((self.points * fixed_turns(n, 7)).real / (1 + sizes)).sum(axis=1) + 3 * n * self.nodes
        widths = (self.radii / (1 + np.maximum(sizes - self.radii, 0))).sum(axis=1)
        return centres, 1.01 * widths + 1e-13 * n


class Catalogue:
    """Rows are only ever added, so that earlier views of `discs` stay valid."""

    def __init__(self, discs: Discs) -> None:
        centres, widths = discs.shadows()
        self.discs = self._room = discs
        self._order = np.argsort(centres)
        self._centres, self._widest = centres[self._order], widths.max(initial=0)

    def __len__(self) -> int:
        return len(self.discs)

    def find(self, wanted: Discs) -> Rows:
        """For each, the first row whose discs all meet its own, or -1."""
        centres, widths = wanted.shadows()
        low = np.searchsorted(self._centres, centres - widths - self._widest)
        high = np.searchsorted(self._centres, centres + widths + self._widest, "right")
        first, asking = np.full(len(wanted), len(self)), np.flatnonzero(low < high)
        while len(asking):
            rows = self._order[low[asking]]
            ours, theirs = self.discs[rows], wanted[asking]
            near = np.abs(ours.points - theirs.points) <= (ours.radii + theirs.radii) * (1 + 1e-12)
            meets = near.all(axis=1) & (ours.nodes == theirs.nodes)
            first[asking[meets]] = np.minimum(first[asking[meets]], rows[meets])
            low[asking] += 1
            asking = asking[low[asking] < high[asking]]
        return np.where(first < len(self), first, -1)

    def add(self, found: Discs) -> Rows:
        """Keep those that meet no other. Returns the row that stands for each."""
        rows = self.find(found)
        if len(strangers := np.flatnonzero(rows < 0)):
            first = Catalogue(found := found[strangers]).find(found)
            heads = first == np.arange(len(first))
            while not heads[first].all():
                first = first[first]
            rows[strangers] = len(self) + np.cumsum(heads)[first] - 1
            self._append(found[heads])
        return rows

    def _append(self, new: Discs) -> None:
        old, end = len(self), len(self) + len(new)
        if end > len(self._room):
            shape = 2 * end, new.points.shape[1]
            self._room = Discs(np.empty(shape, complex), np.empty(shape), np.empty(2 * end, np.int64))
            self._write(0, self.discs)
        self._write(old, new)
        self.discs = self._room[:end]
        centres, widths = new.shadows()
        order = np.argsort(centres)
        places = np.searchsorted(self._centres, centres[order])
        self._centres = np.insert(self._centres, places, centres[order])
        self._order = np.insert(self._order, places, old + order)
        self._widest = max(self._widest, widths.max())

    def _write(self, row: int, discs: Discs) -> None:
        room = self._room[row : row + len(discs)]
        room.points[:], room.radii[:], room.nodes[:] = discs.points, discs.radii, discs.nodes
