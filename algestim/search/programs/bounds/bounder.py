"""Proven bounds on a formula over boxes, which may reach to infinity and to the open edges of the region.

A box is bounded by the formula's interval and by Taylor's theorem. If a slope keeps its sign on it, the box
shrinks to the side that the slope points to; it goes altogether if the slope is nowhere zero and the region
goes on beyond that side. That loses no supremum. Any point lies in a closed, bounded box that reaches beyond
every cut, and the supremum over that box is approached at a point that neither step removes.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.evidence import proof_gap
from algestim.search.objective import Bounder, CellBounds, Peak
from algestim.search.programs import formula as f
from algestim.search.programs.bounds import taylor
from algestim.search.programs.bounds.basin import SIZES, Basin, find_basin
from algestim.search.programs.bounds.concavity import is_concave
from algestim.search.programs.bounds.cutting import STRIP, Ruler
from algestim.search.programs.calculus import Derivative, expansion
from algestim.search.programs.formula import Formula
from algestim.search.programs.objective import FormulaObjective, hessian_places
from algestim.search.programs.periods import periods_of
from algestim.search.programs.region import Region
from algestim.search.programs.walls import Contact, Walls

MOST_PARAMETERS = 6  # with more, only concavity gives a proof
_VALUE, _ARGUMENTS, _DENOMINATORS, _WALLS, _SLOPES = range(5)  # the outputs of the first-order program
_HOPELESS_WIDTH = 2.0**-12  # on the ruler, for a box that still has no finite bound
_AGAIN, _GIVE_UP = -1, -2  # in place of an axis: bound the box again as it is, or stop the search
Mask = NDArray[np.bool_]


class FormulaBounder(Bounder):
    """For a region without equations. `row`, if given, is the formula before it is added over the rows.

    A cell holds the two ends of each coordinate, and then the axis along which to cut it.
    """

    round_cost = 5e5

    def __init__(
        self,
        formula: Formula,
        region: Region,
        objective: FormulaObjective,
        *,
        row: Formula | None = None,
        walls: Walls | None = None,
    ) -> None:
        self._objective, self._walls, self._box, self._rows = objective, walls, region.box, region.rows
        self._size, compiler = len(region.names), region.compiler()
        self._periods = periods_of(formula, region)
        self._is_concave = is_concave(formula, region, compiler)
        first = [
            compiler.meet(formula, f.total_by_row(row) if row else formula),
            compiler.least(region.arguments),
            compiler.least(part**2 for part in region.denominators),
            compiler.least(wall.formula for wall in region.walls),
        ]
        for variable in region.variables:
            slope = Derivative(variable, for_edges=True)
            summed = f.total(by_row := slope(row)) if row else slope(formula)
            first.append(compiler.meet(summed, f.total_by_row(by_row) if row else summed))
        parts = expansion(formula, region.variables, 2)
        self._first = compiler.program(first, intervals=True)
        self._centre = compiler.program(parts[: 1 + self._size], intervals=True)
        self._second = compiler.program(parts, intervals=True)
        self.cost = self._first.cost + (self._centre.cost + self._second.cost) / 2 + 400 * self._size
        # A box that shrinks to a side of the region keeps a strip, so that it holds the limits at that side.
        self._strips = np.nextafter(region.box.inner + np.array([STRIP, -STRIP]), [np.inf, -np.inf])
        self._ruler: Ruler | None = None
        self._contact: Contact | None = None
        self._best = -math.inf
        self._is_settled = False  # by concavity

    def peak(self, point: Floats) -> Peak:
        contact = self._walls.contact(point) if self._walls else None
        # A point on a wall may lie outside it by rounding, so some further inside are tried too.
        trials = (
            point[None]
            if contact is None
            else contact.point + np.outer([0, 1e-6, 1e-3, 1], point - contact.point)
        )
        found = self._first(self._about(trials, self._box.inner))[..., 0]
        is_inside = (found[:, [_ARGUMENTS, _WALLS]] >= 0).all(axis=1)
        lowest = float(found[:, _VALUE].max(where=is_inside, initial=-math.inf))
        at_point = self._second(self._about(trials[:1], self._strips))[0]
        scales = self._scales(trials[0], at_point)
        if lowest > self._best:
            self._best, self._contact = lowest, contact
            self._ruler = self._ruler_at(trials[0], scales * math.sqrt(self._rows))
        basin = self._basin(trials[0], at_point, scales)
        if basin is None or not basin.highest <= lowest + proof_gap(lowest) / 2:
            return Peak(point, lowest)
        is_global = self._is_concave and basin.is_local_maximum
        self._is_settled |= is_global
        return Peak(point, lowest, (self._box.outer if is_global else basin.box).T, basin.highest)

    def _about(self, points: Floats, inner: Floats) -> Floats:
        """Each point as a box. One on a side of the region reaches from the true side to `inner`."""
        boxes, outer = np.stack([points, points], axis=-1), self._box.outer
        boxes = np.where(
            (points <= inner[:, 0])[..., None], np.column_stack([outer[:, 0], inner[:, 0]]), boxes
        )
        return np.where(
            (points >= inner[:, 1])[..., None], np.column_stack([inner[:, 1], outer[:, 1]]), boxes
        )

    def _scales(self, point: Floats, at_point: Floats) -> Floats:
        """About how far each coordinate can move before the log-likelihood changes by one."""
        bend = taylor.magnitude(at_point[hessian_places(self._size).diagonal()])
        scales = 1 / np.maximum(np.sqrt(bend), taylor.magnitude(at_point[1 : 1 + self._size]))
        usable = (scales > 1e-14 * np.abs(point) + 1e-100) & (scales < 1e100)
        return np.asarray(
            np.minimum(np.where(usable, scales, 1 + np.abs(point)), np.ptp(self._box.outer, axis=1))
        )

    def _ruler_at(self, point: Floats, scales: Floats) -> Ruler:
        sides, moved = self._box.nearest, np.tile(point, (self._size, 2, 1))
        moved[np.arange(self._size), :, np.arange(self._size)] = np.where(
            np.isfinite(sides), sides, point[:, None]
        )
        found = self._second(self._about(moved.reshape(-1, self._size), self._box.inner)).reshape(
            self._size, 2, -1
        )
        is_pole = ~(np.abs(found) < 1e100).all(axis=2) & np.isfinite(sides) & (sides != point[:, None])
        return Ruler(point, scales + STRIP, np.where(is_pole, sides, np.nan))

    def _basin(self, point: Floats, at_point: Floats, scales: Floats) -> Basin | None:
        outer, inner = self._box.outer, self._box.inner
        boxes = point[:, None] + np.multiply.outer(np.outer(SIZES, scales), [-1, 1])
        boxes = np.clip(boxes, outer[:, :1], outer[:, 1:])
        own = self._about(point[None], self._strips)[0]
        boxes = np.stack(
            [np.minimum(boxes[..., 0], own[:, 0]), np.maximum(boxes[..., 1], own[:, 1])], axis=-1
        )
        boxes = boxes[_is_smooth(self._first(boxes))]
        sides = 1.0 * (point >= inner[:, 1]) - (point <= inner[:, 0])
        return find_basin(point, sides, at_point, boxes, self._second(boxes)) if len(boxes) else None

    def cover(self, floor: float) -> Floats | None:
        reach = 0.51 * self._periods[:, None]  # a little over one turn of each angle
        return self.cells_of(np.clip(self._box.outer, -reach, reach), floor)

    def cells_of(self, box: Floats, floor: float) -> Floats | None:
        """A box as the first cell; None if it is plain that its bound will stay infinite."""
        if not self._is_settled and (self._size > MOST_PARAMETERS or self._fails_at_infinity(box, floor)):
            return None
        return np.append(box, 0)[None]

    def _fails_at_infinity(self, box: Floats, floor: float) -> bool:
        """Try the far corners and edges, since failing there would use up all the effort."""
        assert self._ruler is not None
        axes, choices = np.arange(self._size), []
        with np.errstate(all="ignore"):
            far = np.column_stack([self._ruler.places(np.full(self._size, m), axes) for m in (-2.8, 2.8)])
            for (low, high), centre, (left, right) in zip(box, self._ruler.centre, far, strict=True):
                ends = [(low, left)] * bool(low < left) + [(right, high)] * bool(right < high)
                choices.append([(centre, centre), *ends])
            boxes = np.array(list(itertools.product(*choices)))
            for _ in range(self._size + 1):
                upper = self._first_order(boxes, floor)[0]
                boxes = boxes[upper == np.inf]
        return bool(len(boxes))

    def bound(self, cells: Floats, floor: float, peaks: Sequence[Peak]) -> CellBounds:
        assert self._ruler is not None, "`peak` comes first"
        boxes = cells[:, :-1].reshape(-1, self._size, 2).copy()
        upper, is_smooth, is_clear = self._first_order(boxes, floor)
        for peak in peaks:
            if peak.basin is not None:
                upper[
                    ((boxes[..., 0] >= peak.basin[0]) & (boxes[..., 1] <= peak.basin[1])).all(axis=1)
                ] = -np.inf
        errors = np.full(boxes.shape[:2], np.nan)
        near = np.flatnonzero((upper >= floor) & is_smooth & np.isfinite(boxes).all(axis=(1, 2)))
        if len(near):
            second, errors[near] = self._second_order(boxes[near], is_clear[near])
            upper[near] = np.fmin(upper[near], second)
        live = np.flatnonzero(upper >= floor)
        axes, centres, heights = np.zeros(len(cells)), np.zeros(errors.shape), np.full(len(cells), np.nan)
        widths, cuts = self._ruler.measure(boxes[live])
        axes[live] = _axes(widths, errors[live], upper[live])
        has_shrunk = (boxes.reshape(len(cells), -1) != cells[:, :-1]).any(axis=1)
        axes[has_shrunk & (np.isnan(errors).all(axis=1) | (axes == _GIVE_UP))] = _AGAIN
        finite_end = np.where(np.isfinite(boxes[live, :, 0]), boxes[live, :, 0], boxes[live, :, 1])
        centres[live] = np.clip(np.where(widths > 0, cuts, finite_end), *self._box.nearest.T)
        heights[live] = self._objective.values(centres[live])
        return CellBounds(np.column_stack([boxes.reshape(len(cells), -1), axes]), upper, centres, heights)

    def _first_order(self, boxes: Floats, floor: float) -> tuple[Floats, Mask, Mask]:
        """Shrinks `boxes` in place. Returns bounds, where the formula is smooth, and where no wall is met."""
        found = self._first(boxes)
        is_smooth = _is_smooth(found)
        is_clear = is_smooth & (found[:, _WALLS, 0] > 0)
        is_empty = (found[:, [_ARGUMENTS, _WALLS], 1] < 0).any(axis=1)
        slopes, (low, high) = found[:, _SLOPES:], boxes.transpose(2, 0, 1)
        is_empty |= is_clear & self._leads_out(boxes, slopes)
        first, last = self._strips.T
        rises = is_clear[:, None] & (slopes[..., 0] >= 0) & (high < np.inf)
        falls = is_clear[:, None] & (slopes[..., 1] <= 0) & (low > -np.inf) & ~rises
        low[rises] = np.maximum(low, np.minimum(high, last))[rises]
        high[falls] = np.minimum(high, np.maximum(low, first))[falls]
        return np.where(is_empty, -np.inf, found[:, _VALUE, 1]), is_smooth, is_clear

    def _leads_out(self, boxes: Floats, slopes: Floats) -> Mask:
        """Whether a slope is nowhere zero, and points to a side beyond which the region goes on."""
        first, last = self._box.inner.T
        up, down = (
            (slopes[..., 0] > 0) & (boxes[..., 1] < last),
            (slopes[..., 1] < 0) & (boxes[..., 0] > first),
        )
        return np.asarray((up | down).any(axis=1))

    def _second_order(self, boxes: Floats, is_clear: Mask) -> tuple[Floats, Floats]:
        """Bounds by Taylor's theorem, and each coordinate's share in their slack."""
        low, high = boxes.transpose(2, 0, 1)
        middle, (first, last) = low / 2 + high / 2, self._strips.T
        # A coordinate that hardly varies stays an interval, which needs no derivatives.
        is_wide = (np.maximum(low, first) < middle) & (middle < np.minimum(high, last))
        centres = np.where(is_wide[..., None], middle[..., None], boxes)
        reach = np.where(is_wide, np.maximum(high - middle, middle - low) * (1 + 2.0**-51), 0)
        at_centre, on_box = self._centre(centres), self._second(boxes)
        upper, spread = taylor.highest(at_centre, on_box, reach), taylor.spread_of_gradient(on_box, reach)
        # Rounding keeps the order of two floats, so these differences have the right signs.
        slopes = at_centre[:, 1:] + np.multiply.outer(spread * (1 + taylor.rounding(self._size)), [-1, 1])
        upper[is_clear & self._leads_out(boxes, slopes)] = -np.inf
        if self._walls and self._contact and len(met := np.flatnonzero(~is_clear)):
            at_centre = self._walls.add_multiples(at_centre[met], centres[met], self._contact)
            on_box = self._walls.add_multiples(on_box[met], boxes[met], self._contact)
            upper[met] = np.fmin(upper[met], taylor.highest(at_centre, on_box, reach[met]))
        return upper, np.where(is_clear[:, None], np.where(is_wide, spread * reach, 0), np.nan)

    def split(self, cells: Floats) -> Floats | None:
        assert self._ruler is not None
        axes, each = cells[:, -1].astype(int), np.arange(len(cells))
        if (axes == _GIVE_UP).any():
            return None
        with np.errstate(all="ignore"):
            cuts = self._ruler.measure(cells[:, :-1].reshape(-1, self._size, 2))[1][each, axes]
        cut = np.flatnonzero((axes >= 0) & np.isfinite(cuts))
        left, right = cells.copy(), cells[cut]
        left[cut, 2 * axes[cut] + 1] = right[np.arange(len(cut)), 2 * axes[cut]] = cuts[cut]
        return np.concatenate([left, right])


def _is_smooth(first_order: Floats) -> Mask:
    return np.asarray((first_order[:, [_ARGUMENTS, _DENOMINATORS], 0] > 0).all(axis=1))


def _axes(widths: Floats, errors: Floats, upper: Floats) -> Floats:
    """Where Taylor's bound has the most slack, or else the widest axis."""
    widest = widths.max(axis=1, keepdims=True)
    scores = np.where(widths > 0, errors, 0)
    is_regular = np.isfinite(errors).all(axis=1) & (scores.max(axis=1) > 0)
    axes = np.where(is_regular, scores.argmax(axis=1), widths.argmax(axis=1))
    return np.where(
        (widest[:, 0] == 0) | ((upper == np.inf) & (widest[:, 0] < _HOPELESS_WIDTH)), _GIVE_UP, axes
    )
