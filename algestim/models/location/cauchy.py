"""The location of a Cauchy sample."""

import math
from decimal import Decimal
from typing import Any, Self

import numpy as np

from algestim.data.arrays import LARGEST, Floats, parameters, vector
from algestim.inference.model import Model
from algestim.inference.summary import Table
from algestim.models.location.objectives import CauchyObjective
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.search.critical.peak_search import PeakRoots
from algestim.search.information import Information
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError


class CauchyLocation(Model):
    """The centre of a Cauchy distribution of known scale. The fit is proved global.

    Args:
        x: the observations.
        scale: half the distance between the distribution's quartiles.

    The one parameter is `mu`, and the likelihood equation has 2n − 1 complex roots. If the modes times the
    observations pass about a million, `summary()` and `to_dict()` show only the points that could be the
    maximum; `critical_points` has them all.

    >>> round(CauchyLocation([-21, -20, 0, 12, 26]).fit().params["mu"].item(), 3)
    -20.395
    """

    title = "Cauchy location"
    names = ("mu",)

    def __init__(self, x: Any, scale: float = 1) -> None:
        values = vector(x, "x")
        if not (
            isinstance(scale, int | float | np.integer | np.floating) and 1 / LARGEST <= scale <= LARGEST
        ):
            raise InputError(f"scale must be a positive number, from 1e-70 to 1e70, not {scale!r}.")
        self.scale = float(scale)
        self.nobs = len(values)
        self.centers, counts = np.unique(values, return_counts=True)
        self.weights = counts.astype(float)
        # Squared as a decimal, so that a scale of 0.1 puts exactly 1/100 into the equation.
        self.squares = np.full(len(counts), float(Decimal(str(self.scale)) ** 2))
        self.level = -self.nobs * math.log(math.pi * self.scale)

    def describe_fit(self, fit: Any) -> list[str | Table]:
        return [f"The scale was fixed at {self.scale:g}, not estimated."]

    def fit_details(self, fit: Any) -> dict[str, Any]:
        return {"scale": self.scale}

    def root_search(self) -> PeakRoots:
        return PeakRoots(self.centers, self.squares, self.weights, self.level, Kind.MINIMUM, np.asarray)

    def loglik(self, params: Any) -> float:
        gaps = (self.centers - parameters(params, self.names)) / self.scale
        return float(self.level - self.weights @ np.log1p(gaps**2))

    def information(self, params: Floats) -> Information:
        return Information(self.chart(params)[0].derivatives(np.zeros((1, 1))).curvatures[0] / self.scale**2)

    def chart(self, params: Floats) -> tuple[CauchyObjective, Floats]:
        return CauchyObjective(self.centers, self.weights, self.scale, self.level, params[0]), np.zeros(1)

    def data_key(self) -> tuple[Any, ...]:
        return self.centers, self.weights

    def scores(self, params: Floats) -> Floats:
        gaps = self.centers - params
        return np.asarray(np.sqrt(self.weights) * 2 * gaps / (self.squares + gaps**2))[:, None]

    def ml_degree(self, **options: Any) -> Degree:
        return Degree(
            2 * self.nobs - 1, [Remark("For n distinct values, the score's numerator has degree 2n - 1.")]
        )

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return type(self)(params + self.scale * rng.standard_cauchy(self.nobs), self.scale)
