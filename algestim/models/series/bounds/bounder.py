"""The bounds as branch and bound uses them. A model with fewer terms is a line in one of the charts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from algestim.data.arrays import Floats
from algestim.kernels.numbers.vectors import WIDTH
from algestim.models.series.angles import RIGHT_ANGLE, filters_at
from algestim.models.series.bounds import autoregressive, banded
from algestim.models.series.bounds.cells import CHART, COLUMNS, HIGH, LOW, MOST_CHILDREN, SECOND_HIGH, cut
from algestim.models.series.bounds.enclosures import ar_moments, lowest_loglik
from algestim.models.series.objective import Profiled
from algestim.search.objective import Bounder, CellBounds, Peak

FEWEST_VALUES = 5  # with fewer, the two ends of the series overlap in the formulas


class _RectangleBounder(Bounder):
    def __init__(self, series: Floats, objective: Profiled) -> None:
        self.series, self.objective, self.problem = series, objective, objective.problem

    @abstractmethod
    def charts(self) -> list[tuple[float, ...]]:
        """Each chart's number, and the ends of its two sides."""

    @abstractmethod
    def deviances(self, cells: Floats) -> Floats:
        """A lower bound for each cell. This also notes in the cells how to cut them."""

    @abstractmethod
    def angles(self, charts: Floats, x: Floats, y: Floats) -> Floats:
        """Points of the charts as points of the objective."""

    def cover(self, floor: float) -> Floats:
        return self.split(np.array([(*chart, 1, 1) for chart in self.charts()], float))

    def split(self, cells: Floats) -> Floats:
        children = np.ones((MOST_CHILDREN * len(cells), COLUMNS))
        return children[: cut(np.ascontiguousarray(cells), children)]

    def bound(self, cells: Floats, floor: float, peaks: Sequence[Peak]) -> CellBounds:
        cells, constant = cells.copy(), self.problem.profiled_constant
        upper = constant + 1e-14 * (abs(constant) + 100 * len(self.series)) - self.deviances(cells) / 2
        middles = (cells[:, LOW:SECOND_HIGH:2] + cells[:, HIGH : SECOND_HIGH + 1 : 2]) / 2
        centres = self.angles(cells[:, CHART], *middles.T)
        centres = np.minimum(np.maximum(centres, self.objective.lower), self.objective.upper)
        heights, alive = np.full(len(cells), -np.inf), upper >= floor
        heights[alive] = self.objective.values(centres[alive])
        return CellBounds(cells, upper, centres, heights)

    def peak(self, point: Floats) -> Peak:
        filters = filters_at(point[None], self.problem.p)
        return Peak(point, lowest_loglik(self.series, self.problem, filters.partials[0], filters.ma[0]))


class AutoregressiveBounder(_RectangleBounder):
    """For AR(2) and less."""

    cost = 600.0

    @cached_property
    def _moments(self) -> Floats:
        return ar_moments(self.series, self.problem)

    def charts(self) -> list[tuple[float, ...]]:
        return [[(0, 1, 1, 0, 0), (0, 0, 2, 0, 0), (0, 0, 2, -1, 1)][self.problem.p]]

    def deviances(self, cells: Floats) -> Floats:
        found = np.empty(len(cells))
        autoregressive.bound_cells(self._moments, len(self.series), cells, found)
        return found

    def angles(self, charts: Floats, x: Floats, y: Floats) -> Floats:
        return np.asarray(np.arccos([1 - x, y]).T[:, : self.problem.p] / 2)


class BandedBounder(_RectangleBounder):
    """For MA(1), MA(2) and ARMA(1, 1)."""

    def __init__(self, series: Floats, objective: Profiled) -> None:
        super().__init__(series, objective)
        self.cost = 800.0 + 20 * len(series)
        self._norm = 1.001 * float(np.linalg.norm(self.problem.values))

    def charts(self) -> list[tuple[float, ...]]:
        if self.problem.p:
            return [
                (sign * chart, 0, 1, 0, 1)
                for chart in (banded.MA_NEARER, banded.AR_NEARER)
                for sign in (1, -1)
            ]
        return [(banded.TWO_MA, 0, 1, -1, 1) if self.problem.q == 2 else (banded.MA_NEARER, 0, 1, 1, 1)]

    def deviances(self, cells: Floats) -> Floats:
        found, n = np.empty(len(cells)), len(self.series)
        scratch = (
            np.empty((banded.LANE_ROWS, WIDTH)),
            np.empty((banded.FACTOR_ROWS * n, WIDTH)),
            np.empty(n + 2),
        )
        banded.bound_cells(self.problem.values, self._norm, self.problem.has_mean, cells, found, *scratch)
        return found

    def angles(self, charts: Floats, x: Floats, y: Floats) -> Floats:
        if self.problem.q == 2:
            return np.array([RIGHT_ANGLE / 2 + np.arctan(y), np.arccos(np.sqrt(x))]).T
        tau, delta = np.where(np.abs(charts) == banded.MA_NEARER, [x * y, y], [y, x * y])
        angles = np.arctan2(np.sqrt([delta, tau * (2 - delta)]), np.sqrt([2 - delta, (1 - tau) * delta]))
        return np.where(charts > 0, angles, RIGHT_ANGLE - angles).T[:, 1 - self.problem.p :]
