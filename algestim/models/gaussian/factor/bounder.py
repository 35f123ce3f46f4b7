"""Branch and bound for one factor, over boxes of loadings.

The maximum is a Heywood case, which has a closed form, or else a critical point. So a box is dropped as soon
as it can hold no critical point that is as high as the best point known.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

from algestim.algebra.matrices import LOG_2PI
from algestim.algebra.numbers.balls import precise
from algestim.data.arrays import Floats
from algestim.data.covariance import Covariance
from algestim.models.gaussian.factor import boxes
from algestim.models.gaussian.factor.boxes import EPSILON, Range
from algestim.models.gaussian.factor.loadings import Triangle
from algestim.models.gaussian.factor.objective import Uniquenesses
from algestim.search.candidates import enclose
from algestim.search.objective import Bounder, CellBounds, Peak

_WHOLE = -1  # in place of the unknown to halve: the box has shrunk well, and is tried again as it is
_LEAST_UNIQUENESS = 1e-5
_SHRUNK = np.exp(-1)  # a share of the volume


class OneFactor(Bounder):
    """A cell is its pivot, the unknown to halve, and the low and the high ends of its box."""

    def __init__(self, objective: Uniquenesses, moments: Covariance) -> None:
        self._objective, self._moments, size = objective, moments, len(moments.S)
        self._orders = np.array([[pivot, *np.delete(range(size), pivot)] for pivot in range(size)])
        self._correlations = objective.correlation[self._orders[..., None], self._orders[:, None]]
        self._correlations[:, range(size), range(size)] = 1
        logs = np.log(moments.S.diagonal()) + LOG_2PI + 1
        # The log-likelihood of a critical point is -n/2 times the sum of its misfit and about this.
        self._offset = logs.sum() - (size + 8) * EPSILON * (np.abs(logs) + 6).sum()
        self.cost, self.round_cost = 3000 + 150 * size**2, 5e5

    def cover(self, floor: float) -> Floats | None:
        """For each pivot, one box for the interior, and one that is just its Heywood case."""
        r, size = self._correlations[:, 0, 1:], len(self._orders)
        # Two loadings that are both larger than this would need a higher correlation.
        reach = np.sqrt((1 + np.abs(r)) / 2) + 8 * EPSILON
        if reach.max() >= 1:
            return None
        pivots, ones = np.arange(size), np.ones(size)
        most, blur = 2 * (1 / boxes.uniqueness(reach)).sum(axis=1), 8 * EPSILON
        inside = [pivots, _WHOLE * ones, 0 * ones, -reach, 0 * ones, ones, reach, most]
        edges = [pivots, _WHOLE * ones, ones, r - blur, 0 * ones, ones, r + blur, most]
        return np.vstack([np.column_stack(inside), np.column_stack(edges)])

    @np.errstate(all="ignore")
    def bound(self, cells: Floats, floor: float, peaks: Sequence[Peak]) -> CellBounds:
        cells, half = cells.copy(), self._moments.n / 2
        box, pivots = _box(cells), cells[:, 0].astype(int)
        level = -floor / half - self._offset + 8 * EPSILON * (abs(floor) / half + abs(self._offset))
        least, correlations = boxes.least_misfit(box), self._correlations[pivots]
        psi, reached = boxes.uniqueness(correlations[:, 0]), least.copy()
        rows = np.flatnonzero(box.low[:, 0] < 1)
        volumes, reached[rows] = _log_volume(box), np.nan

        def alive(part: Range, is_possible: NDArray[np.bool_] | bool = True) -> Range:
            """Put the narrowed boxes back, and go on with those that may still hold the maximum."""
            nonlocal rows
            box.low[rows], box.high[rows] = part
            is_left = is_possible & (part.low <= part.high).all(axis=1)
            least[rows] = np.where(is_left, np.fmax(least[rows], boxes.least_misfit(part)), np.inf)
            rows = rows[least[rows] <= level]
            return Range(box.low[rows], box.high[rows])

        part = Range(box.low[rows], box.high[rows])
        boxes.substitute(part, correlations[rows])
        part = alive(part)
        found, psi[rows], reached[rows] = boxes.by_secants(part, correlations[rows], level)
        least[rows] = np.fmax(least[rows], found)
        part = alive(part)
        boxes.substitute(part, correlations[rows])
        part = alive(part)
        is_possible, blame = boxes.by_lines(part, correlations[rows])
        cells[rows, 1] = blame.argmax(axis=1)
        alive(part, is_possible)
        cells[_log_volume(box) - volumes < np.log(_SHRUNK), 1] = _WHOLE
        upper = -half * (least + self._offset)
        upper = np.where(least <= level, upper + 8 * EPSILON * np.abs(upper), -np.inf)
        centres = np.take_along_axis(psi, np.argsort(self._orders)[pivots], axis=1)
        return CellBounds(cells, upper, centres, -half * (reached + self._offset))

    def split(self, cells: Floats) -> Floats:
        lower = cells[cells[:, 1] != _WHOLE]
        upper, place = lower.copy(), (range(len(lower)), lower[:, 1].astype(int))
        _box(lower).high[place] = _box(upper).low[place] = _box(lower).middle[place]
        return np.vstack([cells[cells[:, 1] == _WHOLE], lower, upper])

    def peak(self, point: Floats) -> Peak:
        """Nothing is claimed where the boxes would never close: on a ridge, or if rounding hides some ψ."""
        layout, n = Triangle(len(point), 1), self._moments.n
        params = self._objective.params(point[None])[0]
        is_tiny = (point > 0) & (point < _LEAST_UNIQUENESS)
        if is_tiny.any() or layout.flat_direction(params / self._objective.units) is not None:
            return Peak(point, -np.inf)
        with precise():
            loadings = arb_mat(layout.loadings(params).tolist())
            sigma = loadings * loadings.transpose() + arb_mat(np.diag(params[len(point) :]).tolist())
            trace = sigma.solve(arb_mat(self._moments.S.tolist()), nonstop=True).trace()
            loglik = -n * (sigma.det().log() + trace + len(point) * (2 * arb.pi()).log()) / 2
            return Peak(point, enclose(loglik)[0])


def _box(cells: Floats) -> Range:
    return Range(*np.split(cells[:, 2:], 2, axis=1))


def _log_volume(box: Range) -> Floats:
    return np.asarray(np.log(box.radius + EPSILON).sum(axis=1))
