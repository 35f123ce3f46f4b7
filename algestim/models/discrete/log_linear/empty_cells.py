"""Profile intervals for the cells of a log-linear model that are fitted as zero.

The model's chart keeps such a cell at zero, so it cannot profile it. But adding λ to the cell's count adds
λ·log p to the log-likelihood. The fit to those counts is then the highest point with its value of p, and
varying λ traces the profile.
"""

from __future__ import annotations

import math

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.discrete.log_linear.design import Design
from algestim.models.discrete.log_linear.faces import find_face
from algestim.models.discrete.log_linear.likelihood import Coefficients, table_loglik
from algestim.search.local.ascent import climb


def upper_end(design: Design, counts: Floats, cell: int, cut: float) -> float:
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
