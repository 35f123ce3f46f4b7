"""A second look at where the climbs have ended, since the outcome of a fit rests on the best end alone.

A long valley looks like a climb without end, a plateau like a mode, and a barrier hides a ridge. The profile
likelihood tells them apart: hold one coordinate somewhere else, and climb in the others. It proves nothing.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.ascent import climb
from algestim.search.evidence import proof_gap
from algestim.search.information import Information
from algestim.search.modes import Mode, best_of
from algestim.search.programs.objective import RegionObjective, solve_balanced
from algestim.search.programs.walls import NEAR, Walls
from algestim.search.statuses import Kind

_OUTWARD, _INWARD = [2, 8], [1 / 2, 1 / 16, 1 / 256]  # multiples of a coordinate
_LONG_STEP, _SHORT_STEP = 1 / 2, 1 / 64  # shares of its size
_OVERFLOW = 1e300
_MORE_STEPS, _MORE_NANOSECONDS = 3000, 1e9  # for the best climb, if it is unfinished


class _Profile(NamedTuple):
    """Each array has a row for each coordinate that was held, and a column for each of its places."""

    points: Floats
    lowest: Floats  # the log-likelihood there lies between these two
    highest: Floats
    settled: NDArray[np.bool_]


def _tangents(mode: Mode) -> Floats:
    """Row k is how the best point moves with coordinate k."""
    tangents = np.eye(len(mode.point))
    for place, axis in enumerate(mode.free):
        others = np.delete(np.arange(len(mode.free)), place)
        block, column = mode.curvature[np.ix_(others, others)], mode.curvature[others, place]
        tangents[axis, mode.free[others]] = -solve_balanced(block, column)
    return tangents


class Review:
    def __init__(self, objective: RegionObjective, walls: Walls | None) -> None:
        self._objective, self._walls = objective, walls

    def __call__(self, modes: list[Mode]) -> list[Mode]:
        """The modes without the false ones, and with the best one's `escape` and `ridge` put right."""
        with np.errstate(all="ignore"):
            modes = self._genuine(modes)
            best = best_of(modes)
            if best.escape is None and self._is_at_pole(best):
                return [replace(best, settled=False, escape=np.zeros_like(best.params))]
            if best.escape is None and best.ridge is None:
                doubted = self._on_plateau(best) or self._on_hidden_ridge(best) or self._beside_ridge(best)
                return [doubted] if doubted else modes
            if (top := self._falling_all_round(best)) is None:
                return modes
        return [top, *(mode for mode in modes if mode.value < top.value - proof_gap(top.value))]

    def _genuine(self, modes: list[Mode]) -> list[Mode]:
        """Not those that have outrun the penalty of an equation, or that only rounding has stopped."""
        if self._walls:
            modes = [mode for mode in modes if self._walls.holds(mode.point, NEAR)] or modes
        if len(modes) == 1:
            return modes
        widths = self._objective.rounding(np.array([mode.point for mode in modes]))
        is_noise = widths > 100 * (widths[0] + proof_gap(modes[0].value))
        return [mode for mode, drop in zip(modes, is_noise, strict=True) if not drop]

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
        return bool(
            (is_steep and objective.is_unbounded_near(point, 1e-12 * np.abs(moves).sum(axis=0)))
            or any(objective.is_unbounded_near(point, np.abs(move)) for move in moves[halved > 0.1])
        )

    def _profile(self, mode: Mode, axes: NDArray[np.intp], places: Floats) -> _Profile:
        objective, point, held = self._objective, mode.point, np.repeat(axes, places.shape[1])
        starts, lower, upper = (
            np.tile(row, (places.size, 1)) for row in (point, objective.lower, objective.upper)
        )
        for rows in (starts, lower, upper):
            rows[np.arange(places.size), held] = places.ravel()
        # In a narrow valley the others must move too, as the curvature says, or the start overflows.
        along = np.clip(point + _tangents(mode)[held] * (places.ravel() - point[held])[:, None], lower, upper)
        starts = np.where((objective.values(along) > objective.values(starts))[:, None], along, starts)
        ends = climb(objective, starts, lower=lower, upper=upper)
        highest = ends.values + objective.rounding(ends.points)
        lowest, highest = np.reshape([ends.values, highest], (2, *places.shape))
        return _Profile(
            ends.points.reshape(*places.shape, -1), lowest, highest, ends.settled.reshape(places.shape)
        )

    def _either_side(self, mode: Mode, share: float) -> Floats:
        """Two places for each coordinate, no further than half way to a side of the box."""
        room = np.column_stack([self._objective.lower, self._objective.upper]) - mode.point[:, None]
        reach = share * mode.sizes[:, None]
        return np.asarray(mode.point[:, None] + np.clip(room / 2, -reach, reach))

    def _falling_all_round(self, mode: Mode) -> Mode | None:
        """The end as a plain maximum, if each coordinate's profile is clearly lower on both sides of it."""
        objective = self._objective
        steps = int(np.clip(_MORE_NANOSECONDS / 8 / objective.cost, 100, _MORE_STEPS))
        end = climb(objective, mode.point[None], most_steps=steps)
        free = np.flatnonzero((objective.lower < end.points[0]) & (end.points[0] < objective.upper))
        if not (end.settled[0] and len(free)):
            return None
        top = replace(
            mode,
            point=end.points[0],
            params=objective.params(end.points)[0],
            value=float(end.values[0]),
            curvature=end.curvatures[0][np.ix_(free, free)],
            free=free,
            sizes=np.maximum(mode.sizes, np.abs(end.points[0])),
            settled=True,
            escape=None,
            ridge=None,
        )
        places = self._either_side(top, _LONG_STEP if mode.ridge is None else _SHORT_STEP)
        found = self._profile(top, free, places[free])
        falls = found.settled & (found.highest < top.value - 10 * proof_gap(top.value))
        return top if falls.all() else None

    def _on_plateau(self, mode: Mode) -> Mode | None:
        """The end as an escape, if a profile is lower towards zero and no lower towards infinity."""
        objective, point = self._objective, mode.point
        is_loose = np.isinf(np.where(point > 0, objective.upper, objective.lower))[mode.free]
        noise = objective.noise + objective.rounding(point[None])[0]
        if mode.kind is Kind.MAXIMUM and noise < proof_gap(mode.value):  # the curvature can be trusted
            is_loose &= Information(mode.curvature).variances() > (10 * point[mode.free]) ** 2
        if not len(axes := mode.free[is_loose]):
            return None
        places = np.outer(point, _OUTWARD + _INWARD)
        places = np.clip(places, objective.lower[:, None], objective.upper[:, None])
        found, outward = self._profile(mode, axes, places[axes]), len(_OUTWARD)
        rising = (found.highest[:, :outward] >= mode.value - noise).all(axis=1)
        rising &= (found.settled & (found.highest < mode.value - 10 * noise))[:, outward:].any(axis=1)
        if not rising.any():
            return None
        further = objective.params(found.points[rising.argmax(), :1])[0]
        return replace(mode, settled=False, escape=further - mode.params)

    def _beside_ridge(self, mode: Mode) -> Mode | None:
        """A climb that stops just short of a ridge ends on a saddle. Some profile is level there."""
        if self._walls or mode.kind is not Kind.SADDLE:
            return None
        nearby = replace(mode, sizes=np.minimum(mode.sizes, 1 + np.abs(mode.point)))
        found = self._profile(mode, mode.free, self._either_side(nearby, _LONG_STEP)[mode.free])
        is_level = (np.abs(found.lowest - mode.value) <= self._objective.noise).all(axis=1)
        if not is_level.any():
            return None
        return replace(mode, ridge=self._objective.params(found.points[is_level.argmax()])[1] - mode.params)

    def _on_hidden_ridge(self, mode: Mode) -> Mode | None:
        """A barrier draws every climb to one point of a ridge. Without it, other points are as high."""
        objective, walls = self._objective, self._walls
        if walls is None or (here := walls.contact(mode.point)) is None:
            return None
        height, slopes, _ = (part[0] for part in walls.plain.derivatives(here.point[None]))
        is_pushed = np.abs(slopes) * mode.sizes < proof_gap(height)  # to its side by the barrier alone
        is_pushed[mode.free] = False
        if not (mode.is_flat or is_pushed.any()):
            return None
        axes = np.flatnonzero(objective.lower < objective.upper)
        places = np.hstack([self._either_side(mode, share) for share in (_LONG_STEP, _SHORT_STEP)])[axes]
        found = self._profile(mode, axes, places)
        noise = objective.noise + objective.rounding(here.point[None])[0]
        for end in found.points[found.lowest >= mode.value - proof_gap(height)]:
            there = walls.contact(end)
            if there is None or not (np.abs(there.point - here.point) > _SHORT_STEP / 2 * mode.sizes).any():
                continue
            if abs(walls.plain.values(there.point[None])[0] - height) <= noise:
                before, after = objective.params(np.array([here.point, there.point]))
                return replace(mode, value=float(height), ridge=after - before)
        return None
