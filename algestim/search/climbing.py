"""A local search for covariance models, where roots may be missing. It shows nothing about other modes."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.candidates import Candidate, Search

_SAME_HEIGHT = 1e-9  # as a share of |loglik| + nobs


def climb(
    height: Callable[[Floats], float], terms: Callable[[Floats], tuple[Floats, Floats, Floats]], point: Floats
) -> Floats:
    """Newton's method, turned uphill. `terms` are those of `covariance_terms` at a point."""
    level = height(point)
    for _ in range(300):
        gradient, hessian, directions = terms(point)
        values, vectors = np.linalg.eigh(hessian)
        step = -vectors @ (vectors.T @ gradient / np.maximum(np.abs(values), 1e-6))
        length = float(np.linalg.norm(step))
        if length < 1e-6:
            if values[0] > -1e-6:
                return np.asarray(point + directions @ step)
            step, length = vectors[:, 0], 1.0  # off a saddle
        # White steps shorter than one keep a linear Σ positive definite.
        for shrink in min(1, 0.7 / length) * 0.5 ** np.arange(12):
            trial = point + shrink * directions @ step
            if (reached := height(trial)) > level:
                point, level = trial, reached
                break
        else:
            break
    return point


def with_highest(search: Search, climbed: Iterable[Candidate], nobs: int) -> Search:
    """Add the best end of a climb, if it beats every candidate."""
    if (best := max(climbed, key=lambda point: point.loglik, default=None)) is None:
        return search
    floor = best.loglik - _SAME_HEIGHT * (abs(best.loglik) + nobs)
    if any(point.admissible and point.loglik > floor for point in search.candidates):
        return search
    return replace(search, candidates=[*search.candidates, best])
