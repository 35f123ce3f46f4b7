"""The fit of a log-linear model, with profile intervals for the cells that are fitted as zero.

Adding λ to a cell's count adds λ·log p to the log-likelihood. So the fit to those counts is the highest
point for its own p, and λ traces the profile. For a cell on the estimate's face those fits stay on the face,
where the model's chart finds them. For any other cell they lie on a larger face.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.intervals import Intervals, cut_off
from algestim.models.discrete.log_linear.design import Design
from algestim.models.discrete.log_linear.faces import find_face
from algestim.models.discrete.log_linear.likelihood import Coefficients, table_loglik
from algestim.models.discrete.table_fit import TableFit
from algestim.roots.options import work_of
from algestim.search.ascent import climb


@dataclass(frozen=True, eq=False, repr=False)
class LogLinearFit(TableFit):
    _upper_ends: dict[tuple[int, float], float] = field(default_factory=dict)  # by cell and alpha

    def intervals(self, alpha: float = 0.05, method: str | None = None) -> Intervals:
        found = super().intervals(alpha, method)
        pieces, zeros = list(found.pieces), np.flatnonzero((self.values == 0) & found.is_profile).tolist()
        with work_of(self.options) as work:
            for done, cell in enumerate(zeros):
                work.report("Profiling", done, len(zeros))
                pieces[cell] = self.conf_set(cell, alpha)
        return found._replace(pieces=pieces)

    def conf_set(self, name: str | int, alpha: float = 0.05) -> list[tuple[float, float]]:
        """The profile confidence set of one cell's probability, as a list of (low, high)."""
        if self.values[cell := self.position(name)] > 0:
            return super().conf_set(name, alpha)
        if (cell, alpha) not in self._upper_ends:
            cut = cut_off(self, alpha)
            self._upper_ends[cell, alpha] = _upper_end(self.model.design, self.model.counts, cell, cut)
        return [(0.0, self._upper_ends[cell, alpha])]


def _upper_end(design: Design, counts: Floats, cell: int, cut: float) -> float:
    """The probability of an empty cell at which its profile log-likelihood falls to `cut`."""
    from scipy.optimize import brentq

    unit = np.eye(1, len(counts), cell)[0]
    cells, columns, _ = find_face(design, counts + unit)

    def fitted(log_added: float) -> Floats:
        objective = Coefficients(design.values[cells][:, columns], counts + math.exp(log_added) * unit, cells)
        return np.asarray(objective.params(climb(objective, objective.guesses()).points)[0])

    def excess(log_added: float) -> float:
        return table_loglik(counts, fitted(log_added)) - cut

    near, step = 0.0, math.copysign(1.5, excess(0))
    while excess(near + step) * step > 0 and abs(near) < 100:
        near += step
    return float(fitted(brentq(excess, near, near + step, xtol=1e-7) if abs(near) < 100 else near)[cell])
