"""A second look at where the climbs have ended, since the outcome of a fit rests on the best end alone.

Unless that end is plainly a maximum, two questions are asked afresh. Does a finite point reach its height?
Springs tell, whatever else goes on at infinity. Is that point alone? The profile likelihood tells: hold one
coordinate somewhere else, and climb in the others. Where the springs find no such point, the profile also
tells a long valley from a climb without end, and a plateau from a mode. None of this is a proof.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.schedule import SHORT_BUDGET, price
from algestim.search.evidence import proof_gap
from algestim.search.information import Information, chart_information
from algestim.search.local.ascent import climb
from algestim.search.local.modes import Mode, best_of
from algestim.search.local.springs import Springs, origin_of, pull_in
from algestim.search.programs.objective import RegionObjective, solve_balanced
from algestim.search.programs.outcome.kinks import LADDER, flat_piece, has_kinks, past_kinks
from algestim.search.programs.walls import NEAR, Walls
from algestim.search.statuses import Kind

_OUTWARD, _INWARD = [2, 8], [1 / 2, 1 / 16, 1 / 256]  # multiples of the way that a climb has come
_LONG_STEP, _SHORT_STEP = 1 / 2, 1 / 64  # shares of a coordinate's size
_OVERFLOW = 1e300
_MORE_STEPS = 3000  # for the best climb, if it is unfinished
_SPRINGS = 16
_NEARLY_UP = 1e4  # in multiples of `proof_gap`: a slow climb this far below the top may be on its way there
_ILL_CONDITIONED = 1e8  # a variance, over what it would be if the other coordinates were known

_Arrival = tuple[Mode, Floats]  # an end, and the way that its climb has come


class _Profile(NamedTuple):
    """Each array has a row for each coordinate that was held, and a column for each of its places."""

    points: Floats
    lowest: Floats  # the log-likelihood there lies between these two
    highest: Floats
    settled: NDArray[np.bool_]


class Review:
    """`admits` refuses the points that only rounding tells from an edge which the region leaves out."""

    def __init__(
        self, objective: RegionObjective, walls: Walls | None, admits: Callable[[Floats], bool], effort: float
    ) -> None:
        self._objective, self._walls, self._admits = objective, walls, admits
        self._plain = walls.plain if walls else objective
        self._budget = max(effort, 1) * SHORT_BUDGET  # with less, a slow climb could pass for an escape

    def __call__(self, modes: list[Mode]) -> list[Mode]:
        """The modes without the false ones, and with the best one's `escape` and `ridge` put right."""
        with np.errstate(all="ignore"):
            modes = self._genuine(modes)
            best = best_of(modes)
            if best.escape is None and self._is_at_pole(best):
                return [replace(best, settled=False, escape=np.zeros_like(best.params))]
            if kinked := self._at_kinks(best, modes):
                return kinked
            if self._is_plain(best) and not self._stalled(best):
                return modes
            if not (tops := self._tops(best)):
                return modes
            floor = tops[0].value - proof_gap(tops[0].value)
            ties = [mode for mode in modes if mode.value >= floor and mode.escape is None]
            ties = [mode for mode in ties if self._is_plain(mode) and all(_apart(mode, top) for top in tops)]
        if tops[0].escape is not None or tops[0].ridge is not None:
            return tops
        return sorted(tops + ties, key=lambda mode: -mode.value) + [m for m in modes if m.value < floor]

    def _genuine(self, modes: list[Mode]) -> list[Mode]:
        """Not those that have outrun the penalty of an equation, or that only rounding has stopped."""
        if self._walls:
            modes = [mode for mode in modes if self._walls.holds(mode.point, NEAR)] or modes
        if len(modes) == 1:
            return modes
        widths = self._objective.rounding(np.array([mode.point for mode in modes]))
        is_noise = widths > 100 * (widths[0] + proof_gap(modes[0].value))
        return [mode for mode, drop in zip(modes, is_noise, strict=True) if not drop]

    def _at_kinks(self, best: Mode, modes: list[Mode]) -> list[Mode]:
        """The modes, if a kink holds the best end, where springs and profiles would stall too."""
        if (objective := self._objective).is_projected or not has_kinks(objective.formula):
            return []
        # On the kink itself, the slope may come out as zero.
        beside = np.where(_inside(objective, best.point), best.point * (1 + 1e-13), best.point)
        is_held = not best.settled or chart_information(objective, beside) is None
        points = np.array([best.point, *(mode.point for mode in modes[:4])])
        points = past_kinks(objective, points) if is_held or not self._is_sharp(best) else points[:1]
        top = replace(self._moved(best, points[0], best.sizes), value=float(objective.values(points[:1])[0]))
        if best.escape is not None and _apart(top, best):
            return []
        heights = np.minimum(objective.values(points), objective.values((points + top.point) / 2))
        level = [
            x
            for x in points[heights > top.value - proof_gap(top.value)]
            if _apart(replace(top, point=x), top)
        ]
        if (other := level[0] if level else flat_piece(objective, top.point)) is not None:
            return [replace(top, ridge=objective.params(other[None])[0] - top.params)]
        if not is_held and top.value < best.value + 10 * objective.noise:
            return []
        return [self._stalled(top) or top, *(mode for mode in modes if mode.settled and _apart(mode, top))]

    def _is_at_pole(self, mode: Mode) -> bool:
        """A climb into a pole is stopped by overflow or rounding, or runs on towards a coordinate of zero."""
        objective, point = self._objective, mode.point
        rounding = objective.rounding(point[None])[0]
        if mode.value > _OVERFLOW or (rounding > 1 + abs(mode.value) / 100 > 1e6 and len(mode.free)):
            return True
        if mode.kind is Kind.MAXIMUM and rounding < proof_gap(mode.value):
            return False
        moves = np.diag(point)[mode.free]
        trials = np.clip(
            point + np.vstack([-moves / 2, -moves / 1e3, moves / 1e3]), objective.lower, objective.upper
        )
        halved, *beside = objective.values(trials).reshape(3, -1) - mode.value
        is_steep = (np.isfinite(beside) & np.less(beside, -1)).any()
        reach = np.vstack([moves[halved > 0.1], *[1e-12 * moves.sum(axis=0)] * int(is_steep)])
        return bool(objective.is_unbounded(point - reach, point + reach).any())

    def _is_plain(self, mode: Mode) -> bool:
        """Whether the end is a maximum by its curvature, and the likelihood itself holds it to its sides."""
        if mode.ridge is not None or mode.kind is not Kind.MAXIMUM:
            return False
        most = np.minimum(_ILL_CONDITIONED / mode.curvature.diagonal(), mode.sizes[mode.free] ** 2)
        if (Information(mode.curvature).variances() > most).any():
            return False
        objective = self._objective
        if not (is_held := (objective.lower < objective.upper) & ~_inside(objective, mode.point)).any():
            return True
        slopes = self._plain.derivatives(mode.point[None]).gradients[0]
        return not (np.abs(slopes) * mode.sizes < proof_gap(mode.value))[is_held].any()

    def _is_sharp(self, mode: Mode) -> bool:
        """So plainly a maximum that what a climb leaves undone cannot account for its curvature."""
        return not self._walls and self._is_plain(replace(mode, sizes=30 * (mode.sizes - np.abs(mode.point))))

    def _tops(self, best: Mode) -> list[Mode]:
        """The highest modes, or one end that escapes or lies on a ridge. Empty if `best` needs no change."""
        resting, leaving = self._pulled_in(best)
        peaks: list[Mode] = []
        stuck = None  # an end with a profile that rises; one further out may be on the same slope
        for end in resting:
            if all(_apart(end, peak) for peak in peaks):
                end = end if self._is_sharp(end) else self._profiled_nearby(end)
                if end.ridge is not None:
                    if escape := stuck and self._on_plateau(stuck, stuck.point, has_risen=True):
                        return [escape]
                    return [self._levelling_off(end) or end]
                stuck = stuck or (None if end.settled else end)
                if end.settled and self._admits(end.point):
                    peaks.append(end)
        is_lone = best.settled and best.ridge is None
        kept = [best] if is_lone and not all(_apart(best, peak) for peak in peaks) else []
        new = (self._polished(peak) for peak in peaks if not kept or _apart(best, peak))
        if tops := kept + list(filter(None, new)):
            return tops
        # No finite point was seen to reach the top. It may lie at the end of a long valley, or nowhere.
        top = self._falling_all_round(best)
        if top and not is_lone:
            return [top]
        for end, travel in leaving[:1] + leaving[1:][-1:] + ([(stuck, stuck.point)] if stuck else []):
            if escape := self._on_plateau(end, travel, has_risen=not top):
                return [escape]
        if best.escape is None and (escape := self._stalled(best)):
            return [escape]
        return [end] if is_lone and (end := self._profiled_nearby(best)).ridge is not None else []

    def _pulled_in(self, best: Mode) -> tuple[list[Mode], list[_Arrival]]:
        """The climbs on springs, nearest first: those that stay at the top, and those that leave for it."""
        # A barrier would draw every climb to one point of a ridge, or to infinity.
        objective, rng = self._objective.without_barrier, np.random.default_rng(0)
        origin, units = origin_of(self._plain)
        starts = np.vstack([best.point, objective.starts(_SPRINGS - 2, rng)])
        ends = pull_in(objective, starts, best.value, origin, units)
        height = max(climb(objective, best.point[None]).values[0], ends.values.max())
        shortfalls, rows = (height - ends.values) / proof_gap(height), np.argsort(ends.stretches)
        rows, is_leaving = rows[shortfalls[rows] <= _NEARLY_UP], np.asarray(ends.travel.any(axis=1))

        def end_of(row: int) -> Mode:
            return self._moved(best, ends.points[row], np.abs(ends.points[row]) + units)

        # Where one climb was still on its way, another that is further out may only be stuck.
        # Along a curved wall, though, climbs are slow even to a top that is just ahead.
        on_the_way = ends.points + ((ends.travel != 0) * ends.points / 4 if self._walls else -ends.travel / 2)
        distances = np.linalg.norm(np.arcsinh((on_the_way - origin) / units), axis=1)
        horizon = distances[rows[is_leaving[rows]]].min(initial=np.inf)
        resting = [
            (end_of(row), distances[row]) for row in rows if not is_leaving[row] and shortfalls[row] <= 1
        ]
        leaving = [(replace(end_of(row), settled=False), ends.travel[row]) for row in rows if is_leaving[row]]
        return [end for end, distance in resting if distance < horizon or self._is_sharp(end)], leaving

    def _moved(self, mode: Mode, point: Floats, sizes: Floats) -> Mode:
        """A settled end at another point."""
        objective = self._objective.without_barrier
        (value,), _, (curvature,) = objective.derivatives(point[None])
        free, params = np.flatnonzero(_inside(objective, point)), objective.params(point[None])[0]
        curvature = curvature[np.ix_(free, free)]
        return Mode(point, params, float(value), curvature, free, sizes, True, None, mode.reached)

    def _polished(self, mode: Mode, steps: int = 50) -> Mode | None:
        """The end of a further climb, if it settles."""
        end = climb(self._objective, mode.point[None], most_steps=steps)
        if not end.settled[0]:
            return None
        top = self._moved(mode, end.points[0], np.maximum(mode.sizes, np.abs(end.points[0])))
        return replace(
            top, value=float(end.values[0]), curvature=end.curvatures[0][np.ix_(top.free, top.free)]
        )

    def _profile(self, mode: Mode, axes: NDArray[np.intp], places: Floats, stiffness: float = 0) -> _Profile:
        """With a `stiffness`, springs keep the other coordinates from running off."""
        objective, point = self._objective.without_barrier, mode.point
        held, starts = np.repeat(axes, places.shape[1]), np.tile(point, (places.size, 1))
        springs = Springs(objective, starts.copy(), mode.sizes)
        for rows in (starts, springs.lower, springs.upper):
            rows[np.arange(places.size), held] = places.ravel()
        # In a narrow valley the others must move too, as the curvature says, or the start overflows.
        along = point + _tangents(mode)[held] * (places.ravel() - point[held])[:, None]
        along = np.clip(along, objective.lower, objective.upper)
        starts = np.where((objective.values(along) > objective.values(starts))[:, None], along, starts)
        ends = springs.climb(starts, stiffness)
        values, points = ends.values.reshape(places.shape), ends.points.reshape(*places.shape, len(point))
        highest = values + objective.rounding(ends.points, between_floats=True).reshape(places.shape)
        return _Profile(points, values, highest, ends.settled.reshape(places.shape))

    def _either_side(self, mode: Mode, share: float) -> Floats:
        """Two places for each coordinate, no further than half way to a side of the box."""
        room = np.column_stack([self._objective.lower, self._objective.upper]) - mode.point[:, None]
        reach = share * mode.sizes[:, None]
        return np.asarray(mode.point[:, None] + np.clip(room / 2, -reach, reach))

    def _profiled_nearby(self, mode: Mode) -> Mode:
        """The end as unsettled if some profile rises beside it, and on a ridge if one is level."""
        objective = self._objective.without_barrier
        if not len(axes := np.flatnonzero(objective.lower < objective.upper)):
            return mode
        places = np.hstack([mode.point[:, None], *(self._either_side(mode, s) for s in (1 / 8, _SHORT_STEP))])
        found = self._profile(mode, axes, places[axes], stiffness=1e-5 * proof_gap(mode.value))
        top, lowest, highest = found.highest[:, 0].max(), found.lowest, found.highest
        distances = (np.abs(found.points - mode.point) / mode.sizes).max(axis=2)
        is_beside = (distances > _SHORT_STEP / 2) & (distances < 4)
        if (is_beside & (lowest > top + 10 * objective.noise)).any():
            return replace(mode, settled=False)
        is_level = (highest >= lowest[:, 0].max() - objective.noise) & (lowest >= top - proof_gap(top))
        for point in found.points[is_beside & is_level]:
            if self._admits(point):
                # A penalty gives way, and the likelihood gains twice as much by that as the penalty costs.
                plain = self._plain.values(point[None])[0] if self._walls else top
                change = objective.params(point[None])[0] - mode.params
                return replace(mode, value=float(2 * top - plain), ridge=change)
        return mode

    def _falling_all_round(self, mode: Mode) -> Mode | None:
        """The end as a plain maximum, if each coordinate's profile is clearly lower on both sides of it."""
        affordable = self._budget / price(nanoseconds=8 * self._objective.cost)  # each takes a whole vector
        top = self._polished(mode, int(np.clip(affordable, 100, _MORE_STEPS)))
        if top is None or not len(top.free):
            return None
        places = self._either_side(top, _LONG_STEP if mode.ridge is None else _SHORT_STEP)
        found = self._profile(top, top.free, places[top.free])
        falls = found.settled & (found.highest < top.value - 10 * proof_gap(top.value))
        return top if falls.all() else None

    def _levelling_off(self, mode: Mode) -> Mode | None:
        """The end as an escape, if its ridge is a straight line that falls one way.

        An analytic formula that is constant on a piece of a line is so on all of it, so that only rounding
        has made this one level.
        """
        objective, point = self._objective.without_barrier, mode.point
        if has_kinks(objective.formula):
            return None
        floor = objective.values(point[None])[0] - proof_gap(mode.value)
        for axis, way in product(mode.free, (1, -1)):
            moves = np.outer(way * LADDER, np.eye(len(point))[axis])
            ahead, back = (
                np.clip(point + each, objective.lower, objective.upper) for each in (moves, -moves)
            )
            is_lower = objective.values(back) < floor
            if not is_lower.any() or (np.nan_to_num(objective.values(ahead), neginf=np.inf) < floor).any():
                continue
            fallen = back[is_lower.argmax()]
            is_inside = not self._walls or self._walls.holds(fallen, 0)
            if is_inside and (escape := self._on_plateau(mode, point - fallen)):
                return escape
        return None

    def _stalled(self, mode: Mode) -> Mode | None:
        """The end as an escape away from zero, or towards the nearer sides of the box."""
        objective, point = self._objective, mode.point
        above, below = objective.upper - point, objective.lower - point
        to_sides = np.nan_to_num(np.where(above < -below, above, below), neginf=0)
        return self._on_plateau(mode, point) or self._on_plateau(mode, to_sides)

    def _on_plateau(self, mode: Mode, travel: Floats, has_risen: bool = False) -> Mode | None:
        """The end as an escape, if a profile is lower back along `travel`, and no lower further on.

        If the climb is known to have risen along `travel`, only a profile that is clearly lower refutes it.
        """
        objective, point = self._objective.without_barrier, mode.point
        sides = np.where(travel > 0, objective.upper, objective.lower)
        is_far, is_loose = np.isinf(sides), travel[mode.free] != 0
        noise = objective.noise + objective.rounding(point[None])[0]
        if mode.kind is Kind.MAXIMUM and noise < proof_gap(mode.value):  # the curvature can be trusted
            is_loose &= (
                Information(mode.curvature).variances()
                > (10 * np.where(is_far, point, sides - point)[mode.free]) ** 2
            )
        if len(near := mode.free[is_loose & ~is_far[mode.free]]):  # a climb ends on a side that has a value
            on_sides = np.where(np.eye(len(point), dtype=bool)[near], sides, point)
            is_loose[np.isin(mode.free, near)] = objective.without_barrier.values(on_sides) == -np.inf
        if not len(axes := mode.free[is_loose]):
            return None
        shares = np.array(_OUTWARD + _INWARD)
        moves = np.where(
            is_far[:, None], np.outer(travel, shares - 1), np.outer(sides - point, 1 - 1 / shares)
        )
        places = point[:, None] + moves
        places = np.clip(places, objective.lower[:, None], objective.upper[:, None])
        found, outward = self._profile(mode, axes, places[axes]), len(_OUTWARD)
        height = objective.without_barrier.values(point[None])[0]
        is_high, is_lost = found.highest[:, :outward] >= height - noise, ~found.settled[:, :outward]
        rising = (is_high | is_lost).all(axis=1)
        if not has_risen:
            is_lower = found.settled & (found.highest < height - 10 * noise)
            rising &= is_high[:, 0] & is_lower[:, outward:].any(axis=1)
        if not rising.any():
            return None
        further = objective.params(found.points[rising.argmax(), :1])[0]
        return replace(mode, settled=False, escape=further - mode.params, ridge=None)


def _inside(objective: RegionObjective, point: Floats) -> NDArray[np.bool_]:
    return (objective.lower < point) & (point < objective.upper)


def _apart(first: Mode, second: Mode) -> bool:
    return bool((np.abs(first.point - second.point) > _SHORT_STEP * second.sizes).any())


def _tangents(mode: Mode) -> Floats:
    """Row k is how the best point moves with coordinate k."""
    tangents = np.eye(len(mode.point))
    for place, axis in enumerate(mode.free):
        others = np.delete(np.arange(len(mode.free)), place)
        block, column = mode.curvature[np.ix_(others, others)], mode.curvature[others, place]
        tangents[axis, mode.free[others]] = -solve_balanced(block, column)
    return tangents
