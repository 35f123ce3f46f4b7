"""Look for places near which a formula grows without bound. Climbs miss them, since they can be very narrow.

Intervals show where on a line a pole may lie, and values at three distances from there show whether it is
one. Lines parallel to the axes meet every pole that is a surface. It proves nothing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.programs.objective import RegionObjective
from algestim.search.programs.region import Region

_POINTS, _POINTS_INSIDE = 32, 4  # that lines go through, towards the sides of the box and within it
_DISTANCES = np.array([1e-7, 1e-9, 1e-11])  # from a pole, as shares of the coordinate's size
_STEADY = 0.99  # of the rise over the first two distances; a logarithm rises as much over the last two
_REACH = np.sinh(np.linspace(-12, 12, 33)) / 10  # the first cuts of a line, in the coordinate's size
_USUAL = 10  # the most by which a coordinate's logarithm differs from its median
_PIECES, _ROUNDS = 8, 16


class Pole(NamedTuple):
    point: Floats
    axis: int
    way: float  # 1 if the formula grows as that coordinate rises to the pole, and -1 as it falls


class _Lines(NamedTuple):
    """Each goes through a point, along an axis."""

    points: Floats
    axes: NDArray[np.intp]

    @classmethod
    def through(cls, points: Floats) -> _Lines:
        return cls(points.repeat(points.shape[1], axis=0), np.tile(np.arange(points.shape[1]), len(points)))

    def take(self, rows: NDArray[np.intp]) -> _Lines:
        return _Lines(self.points[rows], self.axes[rows])

    @property
    def places(self) -> Floats:
        return np.asarray(self.points[np.arange(len(self.axes)), self.axes])

    def at(self, places: Floats) -> Floats:
        """A point for each of the places, of which there is a row for each line."""
        points = self.points.repeat(places.shape[1], axis=0)
        points[np.arange(len(points)), self.axes.repeat(places.shape[1])] = places.ravel()
        return points


def find_pole(objective: RegionObjective, region: Region, best: Floats, seed: int) -> Pole | None:
    """`best` has the best points that climbs have reached in its rows, if any."""
    if any(wall.relation == "=" for wall in region.walls):  # lines leave their solutions
        return None
    with np.errstate(all="ignore"):
        drawn = objective.sampler.draw(_POINTS, np.random.default_rng([seed, *b"poles"]))
        # With m next to nothing, log(m/(r + m)) would seem to have a pole at r = 0.
        room = np.fmin(np.abs(drawn), np.fmin(drawn - objective.lower, objective.upper - drawn))
        points = np.vstack(
            [best, drawn[(np.abs(np.log(room / np.median(room, axis=0))) < _USUAL).all(axis=1)]]
        )
        points = points[objective.values(points) > -np.inf]
        lines = _Lines.through(points)
        for side in objective.lower, objective.upper:
            rows = np.flatnonzero(np.isfinite(side[lines.axes]))
            if pole := _confirmed(objective, lines.take(rows), side[lines.axes[rows]]):
                return pole
        if not (region.arguments or region.denominators):
            return None
        nearest = points[np.argsort(-objective.values(points))[:_POINTS_INSIDE]]
        return _confirmed(objective, *_suspects(objective, _Lines.through(nearest)))


def _suspects(objective: RegionObjective, lines: _Lines) -> tuple[_Lines, Floats]:
    """Narrow down pieces of the lines on which the interval has no upper end, the highest first."""
    most, (lower, upper) = 2 * len(lines.axes), (objective.lower[lines.axes], objective.upper[lines.axes])
    cuts = lines.places[:, None] + np.outer(np.abs(lines.places) + 1e-2, _REACH)
    margin = _DISTANCES[0] * np.minimum(1 + np.abs(lines.places), upper - lower)  # sides have had their turn
    cuts = np.clip(cuts, (lower + margin)[:, None], (upper - margin)[:, None])
    for _ in range(_ROUNDS):
        values = objective.values(lines.at(cuts)).reshape(cuts.shape)
        heights = np.maximum(values[:, :-1], values[:, 1:])
        is_open = objective.is_unbounded(lines.at(cuts[:, :-1]), lines.at(cuts[:, 1:])).reshape(heights.shape)
        rows, pieces = np.nonzero(is_open & (heights > -np.inf) & (np.diff(cuts) > 0))
        kept = np.argsort(-heights[rows, pieces], kind="stable")[:most]
        rows, pieces = rows[kept], pieces[kept]
        lines, cuts = lines.take(rows), np.linspace(cuts[rows, pieces], cuts[rows, pieces + 1], _PIECES + 1).T
        if not len(rows) or (np.ptp(cuts, axis=1) < 1e-13 * np.abs(cuts[:, 0])).all():
            break
    return lines, cuts[:, _PIECES // 2]


def _confirmed(objective: RegionObjective, lines: _Lines, places: Floats) -> Pole | None:
    """The first of the places towards which the formula rises no more slowly than a logarithm."""
    sizes = np.abs(places) + np.minimum(np.abs(lines.places - places), 1)
    for way in (1.0, -1.0) if len(places) else ():
        near = lines.at(places[:, None] - way * np.outer(sizes, _DISTANCES))
        is_inside = ((objective.lower <= near) & (near <= objective.upper)).all(axis=1)
        values = np.full(len(near), np.nan)
        values[is_inside] = objective.values(near[is_inside])
        first, second = np.diff(values.reshape(-1, len(_DISTANCES))).T
        for row in np.flatnonzero((first > 0) & (second >= _STEADY * first)):
            last = near[(row + 1) * len(_DISTANCES) - 1, None]
            pole = lines.take(np.array([row])).at(places[row, None, None])
            beyond = np.clip(2 * pole - last, objective.lower, objective.upper)
            # Rounding can look like a rise, and so can a bounded power such as -x^0.001.
            if second[row] < 100 * objective.rounding(last)[0] or not objective.is_unbounded(last, beyond)[0]:
                continue
            # Floats come far nearer to a pole at zero, and a rise may end on the way.
            before, after = objective.values(np.vstack([last, pole + 1e-100 * (last - pole)]))
            if places[row] or not -np.inf < after < before + second[row]:
                return Pole(pole[0], int(lines.axes[row]), way)
    return None
