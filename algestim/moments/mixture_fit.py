"""The candidates for a mixture of normals."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.data.arrays import numbers
from algestim.inference.summary import json_number
from algestim.moments.result import MomentFit
from algestim.runtime.extras import pyplot

_MOST_BARS = 60


def log_density(parameters: Array, x: Array) -> Array:
    terms = [
        math.log(weight / sd / math.sqrt(2 * math.pi)) - ((x - mean) / sd) ** 2 / 2
        for weight, mean, sd in parameters.reshape(-1, 3)
    ]
    top = np.maximum.reduce(terms)
    return np.asarray(top + np.log(sum(np.exp(term - top) for term in terms)))


@dataclass(frozen=True, eq=False, repr=False)
class MixtureFit(MomentFit):
    """The mixtures that have the data's moments, best first.

    `candidates` has `weight1`, `mean1`, `sd1`, `weight2` and so on, with the means ascending. Its
    `next_moment` is the 6th, 9th or 12th central moment in standard deviations, or the one after if that
    ties. The rows are ranked by its `gap` to the data's; `loglik` is shown but does not rank.

    `roots` holds every labelling. A component's mean is the data's plus u·`offset`, and its variance is the
    data's plus u²·`excess`, where u is a power of two chosen from the moments.

    >>> from algestim.moments import GaussianMixture
    >>> len(GaussianMixture([0, 1, 2, 7, 9, 11], counts=[2, 5, 2, 1, 4, 1]).fit().roots)
    18
    """

    sample: tuple[Array, Array] | None = None  # values and counts

    @property
    def ranges(self) -> Array:
        return np.tile([[0, 1], [-np.inf, np.inf], [0, np.inf]], (len(self.names) // 3, 1))

    @property
    def llf(self) -> float:
        """The log-likelihood of the best candidate."""

        return float(self.evidence["loglik"][self._row])

    def pdf(self, x: Any) -> Array:
        """The density of the best candidate at `x`."""

        return np.exp(log_density(self.values, numbers(x, "x")))

    def _counts(self) -> str:
        roots, labellings = self.roots, math.factorial(len(self.names) // 3)
        if roots is None:
            return "The equations were not solved."
        return (
            f"Solutions up to relabelling: {len(roots) // labellings:,} complex, "
            f"{roots.is_real.sum() // labellings:,} real, {len(self.points):,} admissible. "
            f"Completeness: {roots.completeness.name}."
        )

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"llf": json_number(self.llf) if self.has_estimate else None}

    def plot(self, *, ax: Any = None) -> Any:
        """A matplotlib figure of the data's histogram and each candidate's density, with its parts dotted."""
        axes = pyplot().subplots(layout="constrained")[1] if ax is None else ax
        components = self.points.reshape(-1, 3)
        ends = [*(components[:, 1] - 3 * components[:, 2]), *(components[:, 1] + 3 * components[:, 2])]
        if self.sample is not None:
            values, counts = self.sample
            distinct = np.unique(values)
            edges: Any = min(_MOST_BARS, math.ceil(2 * len(values) ** (1 / 3)))
            if len(distinct) <= _MOST_BARS and (len(distinct) < len(values) or np.ptp(counts)):
                middles = (distinct[1:] + distinct[:-1]) / 2
                edges = [2 * distinct[0] - middles[0], *middles, 2 * distinct[-1] - middles[-1]]
            ends = list(axes.hist(values, edges, weights=counts, density=True, color="0.85")[1])
        grid = np.linspace(min(ends, default=0), max(ends, default=1), 400)
        for number, point in enumerate(self.points):
            (line,) = axes.plot(grid, np.exp(log_density(point, grid)), label=f"candidate {number}")
            for part in point.reshape(-1, 3):
                axes.plot(grid, np.exp(log_density(part, grid)), ":", color=line.get_color(), linewidth=1)
        if len(self.points):
            axes.legend(frameon=False)
        axes.set(title=self.title, ylabel="density")
        return axes.figure
