"""The polychoric likelihood as a function to climb."""

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.models.discrete.polychoric.cells import derivatives
from algestim.runtime.deadline import checked
from algestim.search.objective import Derivatives, Objective

FARTHEST = 17.0  # in artanh ρ; 1 − |ρ| is then a few roundings
_FARTHEST_CUT = 30.0
_CELLS_AT_ONCE = 4096


class PolychoricObjective(Objective):
    """The coordinates are ρ, the row thresholds and the column thresholds of a table with no empty category.

    Parameter k of the model is coordinate `places[k]`: the thresholds round an empty category are the same.
    """

    def __init__(self, counts: Floats, constant: float, places: NDArray[np.intp]) -> None:
        self.counts, self.constant, self.places = counts, constant, places
        self.upper = np.r_[np.tanh(FARTHEST), np.full(sum(counts.shape) - 2, _FARTHEST_CUT)]
        self.lower = -self.upper
        self.cost = 20_000 + 3000 * counts.size

    def derivatives(self, points: Floats) -> Derivatives:
        count, size = points.shape
        gaps = np.delete(np.diff(points[:, 1:]), len(self.counts) - 2, axis=1)
        (ordered,) = np.nonzero((gaps > 0).all(axis=1))
        values, gradients, hessians = (
            np.full(count, -np.inf),
            np.zeros((count, size)),
            np.zeros((count, size, size)),
        )
        step = max(_CELLS_AT_ONCE // self.counts.size, 1)
        for first in checked(range(0, len(ordered), step)):
            rows = ordered[first : first + step]
            values[rows], gradients[rows], hessians[rows] = derivatives(self.counts, points[rows])
        return Derivatives(values + self.constant, gradients, -hessians)

    def params(self, points: Floats) -> Floats:
        params, rhos = points[:, self.places], points[:, 0]
        params[:, 0] = np.where(np.abs(rhos) < self.upper[0], rhos, np.sign(rhos))
        return params

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        cuts = (np.sort(rng.standard_normal((count, size - 1))) for size in self.counts.shape)
        return np.column_stack([rng.uniform(-1, 1, count), *cuts])
