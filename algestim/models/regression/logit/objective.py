"""The logistic likelihood in the design's own coordinates, for profiles."""

from dataclasses import dataclass

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.regression.logit.newton import LogitIterate
from algestim.search.objective import Derivatives, Objective


@dataclass
class LogitObjective(Objective):
    rows: Floats  # signed
    counts: Floats | None
    constant: float
    to_user: Floats

    def __post_init__(self) -> None:
        count, width = self.rows.shape
        self.lower, self.upper = np.full(width, -np.inf), np.full(width, np.inf)
        self.cost = 30_000 + count * (30 + width**2 / 4)

    def derivatives(self, points: Floats) -> Derivatives:
        each = (LogitIterate(self.rows, self.counts, point) for point in points)
        parts = [(at.value, at.score, at.information) for at in each]
        values, gradients, curvatures = map(np.array, zip(*parts, strict=True))
        return Derivatives(values + self.constant, gradients, curvatures)

    def params(self, points: Floats) -> Floats:
        return points @ self.to_user.T

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((count, len(self.lower)))
