"""A second look at where the climbs have ended, since the outcome of a fit rests on the best end alone.

Unless that end is plainly a maximum, two questions are asked afresh. Does a finite point reach its height?
Springs tell, whatever else goes on at infinity. Is that point alone? The profile likelihood tells. Where the
springs find no such point, the profile also tells a long valley from a climb without end, and a plateau from
a mode. None of this is a proof.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.schedule import SHORT_BUDGET, price
from algestim.search.evidence import proof_gap
from algestim.search.local.ascent import climb
from algestim.search.local.modes import Mode, best_of
from algestim.search.local.springs import origin_of, pull_in
from algestim.search.programs.objective import RegionObjective
from algestim.search.programs.outcome.ends import are_apart, end_at, is_plain, is_sharp, polished
from algestim.search.programs.outcome.escapes import escape_along, levelling_off, stalled
from algestim.search.programs.outcome.kinks import top_at_kinks
from algestim.search.programs.outcome.poles import is_at_pole
from algestim.search.programs.outcome.profiles import examined, falls_all_round
from algestim.search.programs.walls import NEAR, Walls

_STEPS = 100, 3000  # the fewest and the most for the best climb, if it is unfinished
_RANDOM_STARTS = 14  # on springs; with the nine others, they fill three vectors
_NEARLY_UP = 1e4  # in multiples of `proof_gap`: a slow climb this far below the top may be on its way there
_NOISY = 100  # times the rounding of the highest end: an end with more was stopped by rounding alone

_Arrival = tuple[Mode, Floats]  # an end, and the way that its climb has come


class Review:
    """`admits` refuses the points that only rounding tells from an edge which the region leaves out."""

    def __init__(
        self, objective: RegionObjective, walls: Walls | None, admits: Callable[[Floats], bool], effort: float
    ) -> None:
        self._objective, self._walls, self._admits = objective, walls, admits
        budget = max(effort, 1) * SHORT_BUDGET  # with less, a slow climb could pass for an escape
        self._steps = int(
            np.clip(budget / price(nanoseconds=8 * objective.cost), *_STEPS)
        )  # of a whole vector

    @np.errstate(all="ignore")
    def __call__(self, modes: list[Mode]) -> list[Mode]:
        """The modes without the false ones, and with the best one's `escape` and `ridge` put right."""
        objective, walls, modes = self._objective, self._walls, self._genuine(modes)
        best = best_of(modes)
        if best.escape is None and is_at_pole(objective, best):
            return [replace(best, settled=False, escape=np.zeros_like(best.params))]
        if top := top_at_kinks(objective, walls, best, modes):  # springs and profiles would stall there too
            if top.ridge is not None:
                return [top]
            return [
                stalled(objective, top) or top,
                *(m for m in modes if m.settled and are_apart(m.point, top)),
            ]
        if (is_plain(objective, walls, best) and not stalled(objective, best)) or not (
            tops := self._tops(best)
        ):
            return modes
        if tops[0].escape is not None or tops[0].ridge is not None:
            return tops
        floor = tops[0].value - proof_gap(tops[0].value)
        ties = [m for m in modes if m.value >= floor and m.escape is None and is_plain(objective, walls, m)]
        ties = [mode for mode in ties if all(are_apart(mode.point, top) for top in tops)]
        return sorted(tops + ties, key=lambda mode: -mode.value) + [m for m in modes if m.value < floor]

    def _genuine(self, modes: list[Mode]) -> list[Mode]:
        """Not those that have outrun the penalty of an equation, or that only rounding has stopped."""
        if self._walls:
            modes = [mode for mode in modes if self._walls.holds(mode.point, NEAR)] or modes
        widths = self._objective.rounding(np.array([mode.point for mode in modes]))
        is_noise = widths > _NOISY * (widths[0] + proof_gap(modes[0].value))
        return [mode for mode, drop in zip(modes, is_noise, strict=True) if not drop]

    def _tops(self, best: Mode) -> list[Mode]:
        """The highest modes, or one end that escapes or lies on a ridge. Empty if `best` needs no change."""
        objective, walls = self._objective, self._walls
        resting, leaving = self._pulled_in(best)
        if resting and not any(self._admits(end.point) for end in resting):
            # Springs draw a ridge's climbs into an edge that is left out, if it runs there.
            resting.append(end_at(objective.without_barrier, best.point, best.sizes, best.reached))
        peaks: list[Mode] = []
        stuck: list[_Arrival] = []  # the nearest end with a profile that rises
        for end in resting:
            if all(are_apart(end.point, peak) for peak in peaks):
                end = end if is_sharp(objective, walls, end) else examined(objective, end, self._admits)
                if end.ridge is not None:  # unless it lies further out on the same slope
                    return [self._escape(stuck) or levelling_off(objective, walls, end) or end]
                if not end.settled:
                    stuck = stuck or [(end, end.point)]
                elif self._admits(end.point):
                    peaks.append(end)
        new = [peak for peak in peaks if not _is_lone(best) or are_apart(best.point, peak)]
        kept = [best] if len(new) < len(peaks) else []
        tops = kept + [top for peak in new if (top := polished(objective, peak))]
        tops = [top for top in tops if not stalled(objective, top)]  # growing rounding can feign a peak
        return tops or self._beyond_springs(best, leaving[:1] + leaving[1:][-1:] + stuck)

    def _beyond_springs(self, best: Mode, leaving: list[_Arrival]) -> list[Mode]:
        """No finite point was seen to reach the top. It may lie at the end of a long valley, or nowhere."""
        objective, top = self._objective, polished(self._objective, best, self._steps)
        is_peak = bool(
            top and len(top.free) and falls_all_round(objective, top, closely=best.ridge is not None)
        )
        if top and is_peak and not _is_lone(best):
            return [top]
        if escape := self._escape(leaving, not is_peak) or (best.escape is None and stalled(objective, best)):
            return [escape]
        if not _is_lone(best):
            return []
        end = examined(objective, best, self._admits)
        if not end.settled and (escape := escape_along(objective, end, end.point, has_risen=True)):
            return [escape]
        return [] if end.ridge is None else [end]

    def _escape(self, leaving: list[_Arrival], has_risen: bool = True) -> Mode | None:
        escapes = (escape_along(self._objective, end, travel, has_risen) for end, travel in leaving)
        return next(filter(None, escapes), None)

    def _pulled_in(self, best: Mode) -> tuple[list[Mode], list[_Arrival]]:
        """The climbs on springs, nearest first: those that stay at the top, and those that leave for it."""
        # A barrier would draw every climb to one point of a ridge, or to infinity.
        objective, walls = self._objective.without_barrier, self._walls
        origin, units = origin_of(walls.plain if walls else objective)
        starts = np.vstack([best.point, objective.starts(_RANDOM_STARTS, np.random.default_rng(0))])
        ends = pull_in(objective, starts, best.value, origin, units)
        height = max(climb(objective, best.point[None]).values[0], ends.values.max())
        shortfalls, rows = (height - ends.values) / proof_gap(height), np.argsort(ends.stretches)
        rows, is_leaving = rows[shortfalls[rows] <= _NEARLY_UP], np.asarray(ends.travel.any(axis=1))
        # Where one climb was still on its way, another that is further out may only be stuck.
        # Along a curved wall, though, climbs are slow even to a top that is just ahead.
        half_way = ends.points - ends.travel / 2
        passed = ends.points if walls else half_way  # a wall may have been in the way until the end
        distances = np.linalg.norm(np.arcsinh((passed - origin) / units), axis=1)
        tracks = np.stack([half_way, ends.points], axis=1)
        is_clear = np.array([not walls or all(walls.holds(x, -NEAR) for x in track) for track in tracks])
        horizon = distances[rows[(is_leaving & is_clear)[rows]]].min(initial=np.inf)
        resting, leaving = [], []
        for row in rows:
            point = ends.points[row]
            end = end_at(objective, point, np.abs(point) + np.maximum(units, 1), best.reached)
            if is_leaving[row]:
                leaving.append((replace(end, settled=False), ends.travel[row]))
            elif shortfalls[row] <= 1 and (
                distances[row] < horizon
                or is_sharp(objective, walls, replace(end, sizes=np.abs(point) + units))
            ):
                resting.append(end)
        return resting, leaving


def _is_lone(mode: Mode) -> bool:
    return mode.settled and mode.ridge is None
