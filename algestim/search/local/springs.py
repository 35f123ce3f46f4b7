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
from algestim.search.evidence import proof_gap
from algestim.search.local.ascent import climb
from algestim.search.objective import Derivatives, Objective

_STIFFNESSES = 1e3, 10, 1e-2, 1e-5  # in multiples of `proof_gap`; longer steps would let climbs drift
_NEAR = 2.0 ** np.arange(-2, 6)  # further starts lie about this many units from the origin
_TIGHT = 100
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


class PulledIn(NamedTuple):
    points: Floats
    values: Floats
    stretches: Floats
    travel: Floats  # outwards as the spring was weakened; zero in the coordinates that have come to rest


def pull_in(objective: Objective, starts: Floats, height: float, origin: Floats, units: Floats) -> PulledIn:
    """Climb on springs to the origin, and weaken them in stages. `height` is about the highest."""
    # The given starts may all lie on a plateau, or far along a valley that winds.
    moves = np.random.default_rng(0).normal(size=(len(_NEAR), len(origin))) * units * _NEAR[:, None]
    starts = np.vstack([starts, origin + units / 7, origin + moves])
    springs, gap = Springs(objective, np.tile(origin, (len(starts), 1)), units), proof_gap(height)
    stages = []
    for stiffness in _STIFFNESSES:
        stages.append(springs.climb(starts, stiffness * gap))
        starts = stages[-1].points
    first, *_, before, last = stages
    # Tightened again, a spring hardly moves a climb off a maximum, which loses the square of the stiffness.
    # One without end comes a long way back, and loses about the stiffness itself.
    back = springs.climb(starts, _TIGHT * gap)
    # In a winding valley that may fail, but there the climb is still unfinished, far beyond its first stage.
    is_unfinished = ~(before.settled & last.settled)
    distances, travel = np.abs(starts - origin), np.zeros_like(starts)
    for inner, counts in (first, is_unfinished), (back, True):
        has_gained = counts & (last.values - inner.values > _TIGHT * gap / 100)
        is_leaving = has_gained[:, None] & (
            distances - np.abs(inner.points - origin) > (distances + units) / 8
        )
        travel = np.where(is_leaving, starts - inner.points, travel)
    return PulledIn(starts, last.values, last.stretches, travel)
