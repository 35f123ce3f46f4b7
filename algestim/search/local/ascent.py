"""Newton's method uphill on a box, from many points at once. It shows nothing about other modes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.deadline import checked
from algestim.search.local import newton
from algestim.search.objective import Objective

# A climb ends when its next step would raise the log-likelihood by less than this.
ROUGH, FINE = 1e-7, 1e-20


class Ends(NamedTuple):
    """Where each climb stopped. A start outside the region has the value minus infinity."""

    points: Floats
    values: Floats
    gradients: Floats
    curvatures: Floats
    settled: NDArray[np.bool_]  # no step rises from here
    blocked: NDArray[np.bool_]  # the likelihood still rises, towards points at which it is not defined
    evaluations: NDArray[np.int64]

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Ends:
        columns: list[Any] = [column[rows] for column in self]
        return Ends(*columns)


def climb(
    objective: Objective,
    starts: Floats,
    *,
    tolerance: float = FINE,
    most_steps: int = 200,
    lower: Floats | None = None,
    upper: Floats | None = None,
) -> Ends:
    """Climb from each row of `starts`. `lower` and `upper` replace the box, and may differ by row."""
    count, size = starts.shape
    box = np.empty((count, 2, size))
    box[:, 0] = objective.lower if lower is None else lower
    box[:, 1] = objective.upper if upper is None else upper
    points = np.ascontiguousarray(np.minimum(np.maximum(starts, box[:, 0]), box[:, 1]))
    trials, active = points.copy(), np.arange(count)
    steps, gradients, curvatures = (
        np.zeros((count, size)),
        np.zeros((count, size)),
        np.zeros((count, size, size)),
    )
    state = np.zeros((count, newton.STATE_COLUMNS))
    state[:, : newton.BLOCKS] = -np.inf, newton.FIRST_DAMPING, np.inf, np.inf
    climbers = points, steps, gradients, curvatures, state, box
    evaluations, scratch = np.zeros(count, np.int64), newton.scratch_for(size)
    with np.errstate(all="ignore"):
        for step in checked(range(most_steps)):
            if not len(active):
                break
            evaluations[active] = step + 1
            tried = tuple(map(np.ascontiguousarray, objective.derivatives(trials)))
            going = newton.advance(active, trials, tried, *climbers, tolerance, objective.noise, scratch)
            active, trials = active[:going], trials[:going]
    status = state[:, newton.STATUS]
    blocked = (status == newton.BLOCKED) | ((status == newton.CLIMBING) & (state[:, newton.BLOCKS] > 0.2))
    values = state[:, newton.VALUE]
    return Ends(points, values, gradients, curvatures, status == newton.SETTLED, blocked, evaluations)


def joined(parts: list[Ends]) -> Ends:
    return parts[0] if len(parts) == 1 else Ends(*map(np.concatenate, zip(*parts, strict=True)))
