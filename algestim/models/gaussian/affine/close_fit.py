"""The proof that an estimate is global when the model fits well.

With x the eigenvalues of S⁻¹Σ, the log-likelihood lies n/2·Σ(log x + 1/x − 1) below that of Σ = S. No term is
negative, so a point that is high enough has Σ ⪯ x̄·S, with x̄ just below 2. On that convex set, a step E has
the curvature n/2·tr(Σ⁻¹EΣ⁻¹E(2Σ⁻¹S − I)), which is at least n/2·(2/x̄ − 1)·|E|²/(x̄·|S|)². So there is one
mode, and the gradient at the estimate bounds how much higher it can be.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from flint import arb, arb_mat

from algestim.algebra.numbers.balls import precise
from algestim.data.arrays import Floats
from algestim.models.gaussian.affine.span import Span

_WIDEST = 1.995  # x̄
CLOSE = math.log(_WIDEST) + 1 / _WIDEST - 1 - 1e-12  # the largest deviance for each observation
_EPSILON = 2.0**-52


def shortfall(span: Span, scatter: Any, n: int, point: Floats) -> float:
    """At least how far the highest log-likelihood is above that at `point`; infinity if the fit is not close.

    `scatter` holds balls. The caller has seen that Σ and `scatter` are far from singular, and positive.
    """
    size, basis = len(scatter), span.basis.reshape(len(point), -1)
    errors = _EPSILON * (len(point) + 1) * (np.abs(point) @ np.abs(basis))
    with precise():
        sigma = arb_mat(size, size, list(map(arb, span.sigma(point).ravel().tolist(), errors.tolist())))
        moments, inverse = (
            arb_mat(scatter.tolist()),
            sigma.solve(arb_mat(np.eye(size).tolist()), nonstop=True),
        )
        ratio = inverse * moments
        if not ratio.trace() - size - ratio.det().log() < CLOSE:
            return math.inf
        slope = (inverse - ratio * inverse).entries()
        middles, radii = np.array([(float(entry), float(entry.rad())) for entry in slope]).T
    gradient = np.abs(basis @ middles) + np.abs(basis) @ (
        2 * radii + _EPSILON * (size**2 + 2) * np.abs(middles)
    )
    # Each matrix is taken at length one. The least eigenvalue of their products then bounds |E| from below.
    lengths = np.linalg.norm(basis, axis=1)
    least = span.independence - _EPSILON * len(point) * (size**2 + len(point))
    largest = np.abs(scatter.astype(float)).sum(axis=1).max()
    curvature = (2 / _WIDEST - 1) * least / (_WIDEST * largest) ** 2
    return float(n / 3.9 * np.sum((gradient / lengths) ** 2) / curvature) if least > 0 else math.inf
