"""Branch and bound: split the region into cells until none can hold a point above the best one known."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.schedule import PIECE, price
from algestim.runtime.work import Work
from algestim.search.evidence import Ceiling, proof_gap
from algestim.search.local.modes import Mode, Tally
from algestim.search.objective import Bounder, CellBounds, Peak

_PIECES_PER_ROUND = 8  # for threads to share
_CELLS_PIECE = PIECE / 5  # small, since a round must end before the highest bounds are picked again
_MOST_CELLS = 2**21  # open at once, which bounds the memory
_MOST_TIES = 64


class Tree:
    """The cells that may still hold a higher point. It resumes where it stopped.

    Every point whose log-likelihood is at least `floor` lies in an open cell, in a closed cell whose bound is
    at most `_closed_bound`, or in the basin of a peak. `ceiling` rests on that alone.
    """

    def __init__(self, bounder: Bounder, tally: Tally, budget: float) -> None:
        self.bounder, self.tally, self._budget = bounder, tally, budget
        self.peaks: dict[Mode, Peak] = {}
        self.floor = -math.inf  # some point is proved to be at least this high
        self.cells = 0  # bounded so far
        self.spent = 0.0
        self._cell_price = price(nanoseconds=bounder.cost)
        self._open: Floats | None = None  # None until the region is covered
        self._upper = np.zeros(0)
        self._closed_bound = -math.inf
        self._stuck_at = -math.inf  # the last floor at which the bounder could not cover or split
        self._near_top: list[Floats] = []

    @property
    def is_closed(self) -> bool:
        return self._open is not None and not len(self._open)

    def ceiling(self) -> Ceiling | None:
        if self._open is None:
            return None
        basins = [peak for peak in self.peaks.values() if peak.basin is not None]
        bound = max(
            self.floor,
            self._closed_bound,
            self._upper.max(initial=-math.inf),
            *(peak.highest for peak in basins),
        )
        is_unique = len(basins) == 1 and basins[0].is_unique
        return Ceiling(float(bound), self.floor, self.cells, self.bounder.cell_name, is_unique)

    def step(self, allowance: float, work: Work) -> bool:
        """Take up the tally's new modes, and do one round unless `allowance` or the budget is spent."""
        self.prove_peaks(self.tally.modes)
        if self._open is not None:
            self._close_low_cells()
        if self.is_closed or self.floor <= self._stuck_at:
            return False
        if self._open is None:
            cells, limit = self.bounder.cover(self.floor), math.inf
        elif self.spent < min(allowance, self._budget) and len(self._open) < _MOST_CELLS:
            cells, limit = self._split_highest()
        else:
            return False
        if cells is None:
            self._stuck_at = self.floor
            return False
        work.report("Bounding", int(1000 * self.spent / self._budget), 1000)
        self._examine(cells, limit, work)
        return True

    def _split_highest(self) -> tuple[Floats | None, float]:
        """The children of the cells with the highest bounds, and the highest of those bounds.

        This order gives an early stop the best ceiling. The parents stay open if they cannot be split.
        """
        assert self._open is not None
        at_once = max(8, int(_PIECES_PER_ROUND * _CELLS_PIECE / 2 / self._cell_price))
        if len(self._open) > at_once:
            order = np.argpartition(-self._upper, at_once)
            self._open, self._upper = self._open[order], self._upper[order]
        limit = self._upper[:at_once].max()
        if (children := self.bounder.split(self._open[:at_once])) is not None:
            self._open, self._upper = self._open[at_once:], self._upper[at_once:]
        return children, limit

    def _examine(self, cells: Floats, limit: float, work: Work) -> None:
        """Bound new cells, whose parents were below `limit`, and keep those that stay open."""
        if self._open is None:
            self._open = cells[:0]
        if not len(cells):
            return
        found = self._bound(cells, work)
        upper = np.fmin(found.upper, limit)  # a bound that is not a number excludes nothing
        heights = np.where(found.heights < np.inf, found.heights, -np.inf)
        best = self.tally.modes[0].value
        if heights.max() > best + proof_gap(best) / 10:
            self.tally.add(found.centres[[heights.argmax()]], work)
            self.prove_peaks(self.tally.modes)
        if (near := (upper >= self.floor) & (upper <= self._enough)).any():
            self._near_top.append(np.column_stack([upper[near], heights[near], found.centres[near]]))
        if len(self._open):
            self._open, self._upper = np.concatenate([self._open, found.cells]), np.append(self._upper, upper)
        else:
            self._open, self._upper = found.cells, upper
        self._close_low_cells()

    @property
    def _enough(self) -> float:
        return self.floor + 0.9 * proof_gap(self.floor)

    def _close_low_cells(self) -> None:
        assert self._open is not None
        low = self._upper <= self._enough
        self._closed_bound = self._upper.max(where=low, initial=self._closed_bound)
        self._open, self._upper = self._open[~low], self._upper[~low]

    def _bound(self, cells: Floats, work: Work) -> CellBounds:
        self.cells += len(cells)
        self.spent += len(cells) * self._cell_price + price(nanoseconds=self.bounder.round_cost)
        size, peaks = 8 * math.ceil(_CELLS_PIECE / self._cell_price / 8), list(self.peaks.values())
        pieces = [(cells[first : first + size], self.floor, peaks) for first in range(0, len(cells), size)]
        brief = self._cell_price < _CELLS_PIECE
        with work.stage("Bounding", 0, 1, 0), np.errstate(all="ignore"):
            parts = list(work.map(self.bounder.bound, pieces, brief=brief))
        return parts[0] if len(parts) == 1 else CellBounds(*map(np.concatenate, zip(*parts, strict=True)))

    def prove_peaks(self, modes: list[Mode]) -> None:
        """Only modes that could be the highest need a proof."""
        for mode in modes:
            if mode.value < self.floor - proof_gap(mode.value):
                break
            if mode not in self.peaks:
                with np.errstate(all="ignore"):
                    self.peaks[mode] = peak = self.bounder.peak(mode.point)
                if peak.lowest > self.floor:
                    self.floor = peak.lowest

    def look_for_ties(self, work: Work) -> None:
        """A mode as high as the best lies in a cell whose bound came close; climb from those far from it."""
        if not self._near_top:
            return
        near, self._near_top = np.concatenate(self._near_top), []
        near = near[near[:, 0] >= self.floor]
        centres = near[np.argsort(-near[:, 1], kind="stable"), 2:]
        for _ in range(_MOST_TIES):
            for mode in self.tally.modes:
                centres = centres[~_beside(mode, centres)]
            if not len(centres):
                break
            known, chosen = len(self.tally.modes), np.unique(np.linspace(0, len(centres) - 1, 8).astype(int))
            self.tally.add(centres[chosen], work)
            if len(self.tally.modes) == known:
                break
            centres = np.delete(centres, chosen, axis=0)
        self.prove_peaks(self.tally.modes)


def _beside(mode: Mode, points: Floats) -> NDArray[np.bool_]:
    """Whether each point is within a small share of a standard error of the mode."""
    change = points - mode.point
    held = np.abs(np.delete(change, mode.free, axis=1)).max(axis=1, initial=0)
    with np.errstate(all="ignore"):
        return np.asarray(
            (change[:, mode.free] ** 2 @ np.abs(mode.curvature.diagonal()) < 0.1) & (held < 1e-2)
        )
