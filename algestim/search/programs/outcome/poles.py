"""Look for places near which a formula grows without bound. Climbs miss them, since they can be very narrow.

Intervals show where on a line a pole may lie, and values at three distances from there show whether it is
one. Lines parallel to the axes meet every pole that is a surface. It proves nothing.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from flint import acb, arb
from numpy.typing import NDArray

from algestim.algebra.expression import Expression, fold
from algestim.algebra.numbers.values import in_balls
from algestim.data.arrays import Floats
from algestim.runtime.precision import working_bits
from algestim.search.evidence import proof_gap
from algestim.search.local.modes import Mode
from algestim.search.programs.objective import RegionObjective
from algestim.search.programs.region import Region
from algestim.search.statuses import Kind

_DRAWS, _POINTS = 256, 6  # random points, and how many of the highest have lines through them
_SUSPECTS, _TRIALS = 32, 256  # places that are followed up, and variations of them
# From a pole, as shares of the coordinate's size. Nearer, rounding can spoil a rise; further, the rest.
_DISTANCES = np.array([[1e-5, 1e-7, 1e-9], [1e-7, 1e-9, 1e-11], [1e-10, 1e-12, 1e-14]])
_UNSTEADY = 1e-4  # the most by which a rise may slow down between them; a logarithm's does not
_REACH = np.sinh(np.linspace(-12, 12, 33)) / 10  # the first cuts of a line, in the coordinate's size
_USUAL = 7  # the most by which a coordinate's logarithm differs from its median
_DEPTH = 230  # factors of e by which floats come nearer to a pole at zero
_BALL_DEPTH, _BITS = 2**60, 200  # and balls
_PIECES, _ROUNDS, _HALVINGS = 8, 18, 70
# Log-likelihoods; a huge one is at a pole once rounding takes a hundredth of it.
_OVERFLOW, _HUGE = 1e300, 1e8
# Shares of a coordinate: where a pole shows as a steep fall, and where it lies.
_BESIDE, _WITHIN = 1e-3, 1e-12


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

    @property
    def cuts(self) -> Floats:
        return self.places[:, None] + np.outer(np.abs(self.places) + 1e-2, _REACH)

    def at(self, places: Floats) -> Floats:
        """A point for each of the places, of which there is a row for each line."""
        points = self.points.repeat(places.shape[1], axis=0)
        points[np.arange(len(points)), self.axes.repeat(places.shape[1])] = places.ravel()
        return points


_Places = tuple[_Lines, Floats]  # one on each line


def is_at_pole(objective: RegionObjective, mode: Mode) -> bool:
    """A climb into a pole is stopped by overflow or rounding, or runs on towards a coordinate of zero."""
    point, rounding = mode.point, objective.rounding(mode.point[None])[0]
    if mode.value > _OVERFLOW or (100 * rounding > abs(mode.value) > _HUGE and len(mode.free)):
        return True
    if mode.kind is Kind.MAXIMUM and rounding < proof_gap(mode.value):
        return False
    moves = np.diag(point)[mode.free]
    trials = point + np.vstack([share * moves for share in (-1 / 2, -_BESIDE, _BESIDE)])
    halved, *beside = objective.values(np.clip(trials, objective.lower, objective.upper)).reshape(3, -1)
    reach = moves[halved > mode.value + 0.1]
    if (np.isfinite(beside) & np.less(beside, mode.value - 1)).any():
        reach = np.vstack([reach, _WITHIN * moves.sum(axis=0)])
    return bool(objective.is_unbounded(point - reach, point + reach).any())


def find_pole(objective: RegionObjective, row: Expression, best: Floats, seed: int) -> Pole | None:
    """The objective is the total of `row`. `best` has the best points of climbs in its rows, if any."""
    if any(wall.relation == "=" for wall in objective.region.walls):  # lines leave their solutions
        return None
    with np.errstate(all="ignore"):
        sample, rng = objective.sample or objective, np.random.default_rng([seed, *b"poles"])
        poles = (_confirmed(sample, row, *each) for each in _places_to_try(sample, best, rng))
        pole = next(filter(None, poles), None)
        if pole is None or objective.sample is None:
            return pole
        line = _Lines(pole.point[None], np.array([pole.axis]))
        return _confirmed(objective, row, line, line.places)


def _places_to_try(objective: RegionObjective, best: Floats, rng: np.random.Generator) -> Iterator[_Places]:
    region, drawn = objective.region, objective.sampler.draw(_DRAWS, rng)
    # With m next to nothing, log(m/(r + m)) would seem to have a pole at r = 0.
    room = np.fmin(np.abs(drawn), np.fmin(drawn - objective.lower, objective.upper - drawn))
    is_usual = (np.abs(np.log(room / np.median(room, axis=0))) < _USUAL) | (room == 0)
    points = np.vstack([best, drawn[is_usual.all(axis=1)]])
    heights = objective.values(points)
    if not (count := min(_POINTS, (heights > -np.inf).sum())):
        return
    lines = _Lines.through(points[np.argsort(-heights)[:count]])
    sides = np.concatenate([objective.lower[lines.axes], objective.upper[lines.axes]])
    rows = np.flatnonzero(np.isfinite(sides))
    suspects = [(lines.take(rows % len(lines.axes)), sides[rows])]
    suspects += [_suspects(objective, lines)] if region.arguments or region.denominators else []
    for lines, places in suspects:
        # Whether the formula rises or falls there may depend on another coordinate, such as an exponent.
        rows = np.resize(np.arange(len(places)), _TRIALS + len(places)) if len(places) else rows[:0]
        trials = lines.take(rows)
        is_changed = rng.random(trials.points.shape) < 0.5
        is_changed[: len(places)] = is_changed[np.arange(len(rows)), trials.axes] = False
        np.copyto(trials.points, rng.choice(points, len(rows)), where=is_changed)
        yield trials, places[rows]
    typical = best[0] if len(best) else np.median(drawn, axis=0)
    is_tiny = room < math.exp(-_USUAL) * np.abs(typical)
    yield _on_edges(objective, _Lines.through(np.where(is_tiny, typical, drawn)))


def _on_edges(objective: RegionObjective, lines: _Lines) -> _Places:
    """Where the lines rise to the edge of the domain.

    The end of a law's support may move with the very exponent that makes it a pole, far from any mode.
    """
    if not (arguments := [part for part in objective.region.arguments if not part.sign]):
        return lines, np.zeros(0)
    compiler = objective.region.compiler()
    least = compiler.program([compiler.least(arguments)], intervals=False)
    ends = np.clip(lines.cuts[:, [0, -1]].T, objective.lower[lines.axes], objective.upper[lines.axes]).T
    is_inside = least(lines.at(ends)).reshape(ends.shape) >= 0
    rows = np.flatnonzero(is_inside[:, 0] != is_inside[:, 1])
    lines, (inner, outer) = lines.take(rows), np.where(is_inside[:, :1], ends, ends[:, ::-1])[rows].T
    ways = np.sign(outer - inner)
    for _ in range(_HALVINGS):
        middle = (inner + outer) / 2
        is_inside = least(lines.at(middle[:, None]))[:, 0] >= 0
        inner, outer = np.where(is_inside, middle, inner), np.where(is_inside, outer, middle)
    beside = inner[:, None] - np.outer(ways * np.abs(inner), _DISTANCES[1, :2])
    rising = np.flatnonzero(np.less(*objective.values(lines.at(beside)).reshape(-1, 2).T))
    return lines.take(rising), inner[rising]


def _suspects(objective: RegionObjective, lines: _Lines) -> _Places:
    """Narrow down pieces of the lines on which the interval has no upper end, the highest first."""
    lower, upper = objective.lower[lines.axes], objective.upper[lines.axes]
    margin = _DISTANCES[1, 0] * np.minimum(
        1 + np.abs(lines.places), upper - lower
    )  # sides have had their turn
    cuts = np.clip(lines.cuts, (lower + margin)[:, None], (upper - margin)[:, None])
    for _ in range(_ROUNDS):
        values = objective.values(lines.at(cuts)).reshape(cuts.shape)
        heights = np.maximum(values[:, :-1], values[:, 1:])
        is_open = objective.is_unbounded(lines.at(cuts[:, :-1]), lines.at(cuts[:, 1:])).reshape(heights.shape)
        rows, pieces = np.nonzero(is_open & (heights > -np.inf) & (np.diff(cuts) > 0))
        kept = np.argsort(-heights[rows, pieces], kind="stable")[:_SUSPECTS]
        rows, pieces = rows[kept], pieces[kept]
        lines, cuts = lines.take(rows), np.linspace(cuts[rows, pieces], cuts[rows, pieces + 1], _PIECES + 1).T
        if not len(rows) or (np.ptp(cuts, axis=1) < 1e-15 * np.abs(cuts[:, 0])).all():
            break
    return lines, cuts[:, _PIECES // 2]


def _confirmed(objective: RegionObjective, row: Expression, lines: _Lines, places: Floats) -> Pole | None:
    """The first of the places towards which the formula rises no more slowly than a logarithm."""
    if not len(places):
        return None
    sizes = np.abs(places) + np.clip(np.abs(lines.places - places), 1e-3, 1)
    for way, distances in product((1.0, -1.0), _DISTANCES):
        beside = places[:, None] - way * np.outer(sizes, distances)
        near = lines.at(beside)
        is_inside = ((objective.lower <= near) & (near <= objective.upper)).all(axis=1)
        values = np.full(len(near), np.nan)
        values[is_inside] = objective.values(near[is_inside])
        first, second = (
            np.diff(values.reshape(-1, 3)) / -np.diff(np.log(np.abs(beside - places[:, None])))
        ).T
        for k in np.flatnonzero((first > 0) & (second >= (1 - _UNSTEADY) * first)):
            pole = lines.take(np.array([k])).at(places[k, None, None])[0]
            if _goes_on(objective, row, near[3 * k + 2], pole, second[k]):
                return Pole(pole, int(lines.axes[k]), way)
    return None


def _goes_on(objective: RegionObjective, row: Expression, last: Floats, pole: Floats, rate: float) -> bool:
    """Whether the rise at `last`, by `rate` for each factor of e in the distance, lasts up to the pole."""
    beyond = np.clip(2 * pole - last, objective.lower, objective.upper)
    # Rounding can look like a rise, and so can a bounded power such as -x^0.00001.
    if (
        objective.rounding(last[None])[0] > rate / 100
        or not objective.is_unbounded(last[None], beyond[None])[0]
    ):
        return False
    # Floats come far nearer to a pole at zero, and a rise may end on the way.
    nearer = pole + math.exp(-_DEPTH) * (last - pole)
    before, after = objective.values(np.array([last, nearer]))
    if (nearer == pole).all():
        return True
    if -np.inf < after < before + 0.998 * _DEPTH * rate:
        return False
    # It may even end beyond the floats, as that of -log(r + exp(a)) does if a is -1000.
    with working_bits(_BITS):
        nearest = [
            arb(p) + arb(-_BALL_DEPTH).exp() * x
            for p, x in zip(pole.tolist(), (last - pole).tolist(), strict=True)
        ]
        return not _total_in_balls(row, objective.region, nearest) < float(before + _BALL_DEPTH * rate / 2)


def _total_in_balls(row: Expression, region: Region, point: list[arb]) -> arb:
    """Balls neither overflow nor underflow. NaN if the formula is not defined there."""
    values = {
        name: np.frompyfunc(arb, 1, 1)(column) for name, column in region.columns.items() if name in row.names
    }
    values |= dict(zip(region.names, point, strict=True))
    raised = np.frompyfunc(lambda ball, power: (acb(ball) ** power).real, 2, 1)  # also if it holds zero
    (each,) = fold(
        [row], values.__getitem__, arb, np.frompyfunc(in_balls, 2, 1), raised=raised, real_power=np.power
    )
    return arb(np.broadcast_to(each, region.rows).sum())
