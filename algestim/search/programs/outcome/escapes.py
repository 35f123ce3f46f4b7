"""Tell by the profile likelihood whether an end is on its way to infinity, or to a side that lacks the limit.

Each function returns the end as an escape, or None.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.evidence import proof_gap
from algestim.search.local.modes import Mode
from algestim.search.programs.objective import RegionObjective
from algestim.search.programs.outcome.ends import CLEARLY, standard_errors
from algestim.search.programs.outcome.kinks import LADDER, has_kinks
from algestim.search.programs.outcome.profiles import profile
from algestim.search.programs.walls import Walls

_OUTWARD, _INWARD = [2, 8], [1 / 2, 1 / 16, 1 / 256]  # multiples of the way that a climb has come


def escape_along(
    objective: RegionObjective, mode: Mode, travel: Floats, has_risen: bool = False
) -> Mode | None:
    """Some profile is lower back along `travel`, and no lower further on.

    If the climb is known to have risen along `travel`, only a profile that is clearly lower refutes it.
    """
    objective, point = objective.without_barrier, mode.point
    sides = np.where(travel > 0, objective.upper, objective.lower)
    is_far, is_loose = np.isinf(sides), travel[mode.free] != 0
    noise = objective.noise + objective.rounding(point[None])[0]
    if noise < proof_gap(mode.value):  # the curvature can be trusted
        is_loose &= (
            standard_errors(mode) > CLEARLY * np.abs(np.where(is_far, point, sides - point))[mode.free]
        )
    if not len(axes := mode.free[is_loose]):
        return None
    shares, outward = np.array(_OUTWARD + _INWARD), len(_OUTWARD)
    moves = np.where(is_far[:, None], np.outer(travel, shares - 1), np.outer(sides - point, 1 - 1 / shares))
    places = np.clip(point[:, None] + moves, objective.lower[:, None], objective.upper[:, None])
    found, height = profile(objective, mode, axes, places), objective.values(point[None])[0]
    is_high = found.highest >= height - noise
    rising = (is_high | ~found.settled)[:, :outward].all(axis=1)
    if not has_risen:
        rising &= is_high[:, 0] & found.is_below(height - CLEARLY * noise)[:, outward:].any(axis=1)
    if (rising & ~is_far[axes]).any():  # a climb ends on a side, unless the likelihood drops away there
        on_sides = profile(objective, mode, axes, np.where(is_far, point, sides)[:, None])
        drops = (on_sides.lowest == -np.inf) | on_sides.is_below(height - CLEARLY * noise)
        rising &= is_far[axes] | drops[:, 0]
    if not rising.any():
        return None
    further = objective.params(found.points[rising.argmax(), :1])[0]
    return replace(mode, settled=False, escape=further - mode.params, ridge=None)


def stalled(objective: RegionObjective, mode: Mode) -> Mode | None:
    """The way is not known: it leads away from zero, or towards the nearer sides of the box."""
    above, below = objective.upper - mode.point, objective.lower - mode.point
    to_sides = np.nan_to_num(np.where(above < -below, above, below), neginf=0)
    return escape_along(objective, mode, mode.point) or escape_along(objective, mode, to_sides)


def levelling_off(objective: RegionObjective, walls: Walls | None, mode: Mode) -> Mode | None:
    """The end's ridge is a straight line that falls one way.

    An analytic formula that is constant on a piece of a line is so on all of it, so that only rounding
    has made this one level.
    """
    objective, point = objective.without_barrier, mode.point
    if has_kinks(objective.formula):
        return None
    floor = objective.values(point[None])[0] - proof_gap(mode.value)
    for axis, way in product(mode.free, (1, -1)):
        moves = np.outer(way * LADDER, np.eye(len(point))[axis])
        ahead, back = (np.clip(point + each, objective.lower, objective.upper) for each in (moves, -moves))
        is_lower = objective.values(back) < floor
        if not is_lower.any() or (np.nan_to_num(objective.values(ahead), neginf=np.inf) < floor).any():
            continue
        fallen = back[is_lower.argmax()]
        is_inside = not walls or walls.holds(fallen, 0)
        if is_inside and (escape := escape_along(objective, mode, point - fallen)):
            return escape
    return None
