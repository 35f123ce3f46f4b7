"""The profile likelihood round an end: hold one coordinate somewhere else, and climb in the others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.evidence import proof_gap
from algestim.search.local.modes import Mode
from algestim.search.local.springs import Springs
from algestim.search.programs.objective import RegionObjective, solve_balanced
from algestim.search.programs.outcome.ends import APART, CLEARLY

_STEP, _LONG_STEP, _OUT_OF_SIGHT = 1 / 8, 1 / 2, 4  # in a coordinate's size
_ON_THE_WAY = _STEP ** np.arange(1, 9)  # shares of a step; the formula's own units may be far smaller
_STIFFNESS = 1e-5  # in multiples of `proof_gap`


class Profile(NamedTuple):
    """Each array has a row for each coordinate that was held, and a column for each of its places."""

    points: Floats
    lowest: Floats  # the log-likelihood there lies between these two
    highest: Floats
    settled: NDArray[np.bool_]

    def is_below(self, height: float) -> NDArray[np.bool_]:
        return self.settled & (self.highest < height)


def profile(
    objective: RegionObjective, mode: Mode, axes: NDArray[np.intp], places: Floats, stiffness: float = 0
) -> Profile:
    """`places` has a row for every coordinate. Springs of some `stiffness` keep the others nearby."""
    objective, point, places = objective.without_barrier, mode.point, places[axes]
    held, starts = np.repeat(axes, places.shape[1]), np.tile(point, (places.size, 1))
    springs = Springs(objective, starts.copy(), mode.sizes)
    springs.noise += np.nan_to_num(objective.rounding(point[None])[0], posinf=0)  # or no climb may settle
    for rows in (starts, springs.lower, springs.upper):
        rows[np.arange(places.size), held] = places.ravel()
    # In a narrow valley the others must move too, as the curvature says, or the start overflows.
    along = point + _tangents(mode)[held] * (places.ravel() - point[held])[:, None]
    along = np.clip(along, objective.lower, objective.upper)
    starts = np.where((objective.values(along) > objective.values(starts))[:, None], along, starts)
    ends = springs.climb(starts, stiffness)
    values, points = ends.values.reshape(places.shape), ends.points.reshape(*places.shape, len(point))
    highest = values + objective.rounding(ends.points, between_floats=True).reshape(places.shape)
    return Profile(points, values, highest, ends.settled.reshape(places.shape))


def _tangents(mode: Mode) -> Floats:
    """Row k is how the best point moves with coordinate k."""
    tangents = np.eye(len(mode.point))
    for place, axis in enumerate(mode.free):
        others = np.delete(np.arange(len(mode.free)), place)
        block, column = mode.curvature[np.ix_(others, others)], mode.curvature[others, place]
        tangents[axis, mode.free[others]] = -solve_balanced(block, column)
    return tangents


def _either_side(objective: RegionObjective, mode: Mode, share: float) -> Floats:
    """Two places for each coordinate, no further than half way to a side of the box."""
    room = np.column_stack([objective.lower, objective.upper]) - mode.point[:, None]
    reach = share * mode.sizes[:, None]
    return np.asarray(mode.point[:, None] + np.clip(room / 2, -reach, reach))


def falls_all_round(objective: RegionObjective, mode: Mode, *, closely: bool) -> bool:
    """Whether each coordinate's profile is clearly lower on both sides."""
    found = profile(
        objective, mode, mode.free, _either_side(objective, mode, APART if closely else _LONG_STEP)
    )
    return bool(found.is_below(mode.value - CLEARLY * proof_gap(mode.value)).all())


def examined(objective: RegionObjective, mode: Mode, admits: Callable[[Floats], bool]) -> Mode:
    """The end as unsettled if some profile rises beside it, and on a ridge if one is level."""
    if not len(axes := np.flatnonzero(objective.lower < objective.upper)):
        return mode
    point, gap = mode.point[:, None], proof_gap(mode.value)
    places = np.hstack([point, *(_either_side(objective, mode, share) for share in (_STEP, APART))])
    found = profile(objective, mode, axes, places, _STIFFNESS * gap)
    top, lowest, highest = found.highest[:, 0].max(), found.lowest, found.highest
    distances = (np.abs(found.points - mode.point) / mode.sizes).max(axis=2)
    is_beside = (distances > APART / 2) & (distances < _OUT_OF_SIGHT)
    if (is_beside & (lowest > top + CLEARLY * objective.noise)).any():
        return replace(mode, settled=False)
    is_level = (highest >= lowest[:, 0].max() - objective.noise) & (lowest >= top - gap)
    for row, column in np.argwhere(is_beside & is_level):
        if admits(other := found.points[row, column]):
            # Beyond a dip, it is another peak or a plateau.
            between = point + np.outer(other - mode.point, _ON_THE_WAY)
            if not profile(objective, mode, axes[[row]], between, _STIFFNESS * gap).is_below(top - gap).any():
                height = top - objective.penalty_cost(other)
                return replace(
                    mode, value=float(height), ridge=objective.params(other[None])[0] - mode.params
                )
    return mode
