"""Climbs that a weak spring ties to an anchor, which tell a maximum from a supremum that no point attains.

Far out, a likelihood that only approaches its supremum equals it in floats. A spring holds the climb back
where the difference still shows. As the spring is weakened, the climb comes to rest at a maximum, if there
is one, and otherwise goes further each time (Tikhonov's regularisation). It proves nothing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.ascent import climb
from algestim.search.evidence import proof_gap
from algestim.search.objective import Derivatives, Objective

# In multiples of `proof_gap`. The last step is the longest, so that a climb without end goes furthest in it.
_STIFFNESSES = 1e3, 10, 1e-5
_NO_STRETCH = 1e-6
_MOST_UNITS = 1e6


class Held(NamedTuple):
    """Where each climb ended."""

    points: Floats
    values: Floats  # of the log-likelihood alone
    stretches: Floats  # the spring's energy, over its stiffness
    settled: NDArray[np.bool_]


class Springs(Objective):
    """A spring for each row of `anchors`. Beyond `units` it pulls by the logarithm of the distance.

    As an objective, its last coordinate stays fixed in a climb and says which spring pulls.
    """

    def __init__(self, objective: Objective, anchors: Floats, units: Floats) -> None:
        self._objective, self._anchors = objective, anchors
        self._units = np.broadcast_to(units, anchors.shape)
        self.noise, self._stiffness = objective.noise, 0.0
        # The box of each climb. A caller may narrow it to hold a coordinate.
        self.lower, self.upper = (
            np.column_stack([np.broadcast_to(side, anchors.shape), np.arange(len(anchors))])
            for side in (objective.lower, objective.upper)
        )

    def climb(self, starts: Floats, stiffness: float) -> Held:
        """From a start for each anchor."""
        self._stiffness = stiffness
        ends = climb(self, np.column_stack([starts, self.lower[:, -1]]))
        points = ends.points[:, :-1]
        stretches = (np.arcsinh((points - self._anchors) / self._units) ** 2).sum(axis=1) / 2
        return Held(points, ends.values + stiffness * stretches, stretches, ends.settled)

    def derivatives(self, points: Floats) -> Derivatives:
        inner, rows = np.ascontiguousarray(points[:, :-1]), points[:, -1].astype(np.intp)
        gradients, curvatures = np.zeros(points.shape), np.zeros((*points.shape, points.shape[1]))
        values, gradients[:, :-1], curvatures[:, :-1, :-1] = self._objective.derivatives(inner)
        units = self._units[rows]
        lengths = np.arcsinh((inner - self._anchors[rows]) / units)
        rates = 1 / (units * np.cosh(lengths))
        gradients[:, :-1] -= self._stiffness * lengths * rates
        diagonal = np.einsum("pii->pi", curvatures)
        diagonal[:, :-1] += self._stiffness * rates**2 * (1 - lengths * np.tanh(lengths))
        return Derivatives(values - self._stiffness * (lengths**2).sum(axis=1) / 2, gradients, curvatures)

    def params(self, points: Floats) -> Floats:
        return self._objective.params(points[:, :-1])

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return self._anchors[:count]


def origin_of(objective: Objective) -> tuple[Floats, Floats]:
    """The point nearest to zero just inside the box, and about a standard error of each coordinate there."""
    widths = np.where(objective.lower < objective.upper, objective.upper - objective.lower, 1)
    margins = np.minimum(widths, 1) / _MOST_UNITS * (objective.lower < objective.upper)
    origin = np.clip(0, objective.lower + margins, objective.upper - margins)
    bends = np.abs(objective.derivatives(origin[None]).curvatures[0].diagonal())
    units = np.where((bends > 0) & (bends < np.inf), bends, 1) ** -0.5
    return origin, np.minimum(np.clip(units, 1 / _MOST_UNITS, _MOST_UNITS), widths)


def pull_in(
    objective: Objective, starts: Floats, height: float, origin: Floats, units: Floats
) -> tuple[Held, Floats]:
    """Climb on springs to the origin, and weaken them in stages. Only climbs that come to rest are settled.

    Also returns how far outwards each has gone since the first stage. `height` is about that of the maximum.
    """
    springs, stages = Springs(objective, np.tile(origin, (len(starts), 1)), units), []
    for stiffness in _STIFFNESSES:
        stages.append(springs.climb(starts, stiffness * proof_gap(height)))
        starts = stages[-1].points
    first, last = np.diff([stage.stretches for stage in stages], axis=0)
    rests = last <= np.maximum(first, _NO_STRETCH * (stages[0].stretches + _NO_STRETCH))
    rests &= np.all([stage.settled for stage in stages], axis=0)
    # After a long last move, only rounding has stopped the climb.
    rests &= (np.abs(starts - stages[1].points) < (np.abs(starts) + units) / 5).all(axis=1)
    travel = (starts - stages[0].points) * (np.abs(starts - origin) > np.abs(stages[0].points - origin))
    return stages[-1]._replace(settled=rests), travel
