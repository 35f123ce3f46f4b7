"""The end of a climb, and what its curvature says about it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.evidence import proof_gap
from algestim.search.information import Information
from algestim.search.local.ascent import climb
from algestim.search.local.modes import Mode
from algestim.search.programs.objective import RegionObjective
from algestim.search.programs.walls import Walls
from algestim.search.statuses import Kind

CLEARLY = 10  # times its noise: a difference of heights that is real
APART = 1 / 64  # of a coordinate's size: nearer ends are one
_ILL_CONDITIONED = 1e8  # a variance, over what it would be if the other coordinates were known
_SHARP = 30  # units of a coordinate: the widest standard error that an unfinished climb cannot feign


def is_free(objective: RegionObjective, point: Floats) -> NDArray[np.bool_]:
    return (objective.lower < point) & (point < objective.upper)


def are_apart(point: Floats, mode: Mode) -> bool:
    return bool((np.abs(point - mode.point) > APART * mode.sizes).any())


def end_at(objective: RegionObjective, point: Floats, sizes: Floats, reached: int) -> Mode:
    """A settled end."""
    (value,), _, (curvature,) = objective.derivatives(point[None])
    free, params = np.flatnonzero(is_free(objective, point)), objective.params(point[None])[0]
    return Mode(point, params, float(value), curvature[np.ix_(free, free)], free, sizes, True, None, reached)


def polished(objective: RegionObjective, mode: Mode, steps: int = 50) -> Mode | None:
    """The end of a further climb, if it settles."""
    end = climb(objective, mode.point[None], most_steps=steps)
    point, sizes = end.points[0], np.maximum(mode.sizes, np.abs(end.points[0]))
    return end_at(objective, point, sizes, mode.reached) if end.settled[0] else None


def standard_errors(mode: Mode) -> Floats:
    """Of the free coordinates. They are infinite where the curvature cannot be trusted to show a maximum."""
    if mode.kind is not Kind.MAXIMUM:
        return np.full(len(mode.free), np.inf)
    variances = Information(mode.curvature).variances()
    return np.where(variances * mode.curvature.diagonal() > _ILL_CONDITIONED, np.inf, np.sqrt(variances))


def is_plain(objective: RegionObjective, walls: Walls | None, mode: Mode) -> bool:
    """Whether the end is a maximum by its curvature, and the likelihood itself holds it to its sides."""
    if mode.ridge is not None or mode.kind is not Kind.MAXIMUM:
        return False
    if (standard_errors(mode) > mode.sizes[mode.free]).any():
        return False
    if not (is_held := (objective.lower < objective.upper) & ~is_free(objective, mode.point)).any():
        return True
    slopes = (
        (walls.plain if walls else objective).derivatives(objective.completed(mode.point[None])).gradients
    )
    return not (np.abs(slopes[0]) * mode.sizes < proof_gap(mode.value))[is_held].any()


def is_sharp(objective: RegionObjective, walls: Walls | None, mode: Mode) -> bool:
    """So plainly a maximum that neither a barrier nor an unfinished climb can account for its curvature."""
    units = mode.sizes - np.abs(mode.point)
    return not walls and is_plain(objective, None, replace(mode, sizes=_SHARP * units))
