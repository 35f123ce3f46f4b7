"""Evidence that a graphical model's estimate is the maximum, or that it has none.

A completion is a symmetric matrix that agrees with S on the diagonal and the edges. The maximum exists if and
only if some completion W is positive definite, and then no misfit is below p + log det W.
"""

import math
from collections.abc import Iterator

import numpy as np

from algestim.certification.matrices import distance_from_inverse, is_positive_definite
from algestim.data.arrays import Floats
from algestim.data.covariance import SINGULAR, least_correlation
from algestim.models.gaussian.graph.misfit import GraphIterate, Misfit
from algestim.runtime.deadline import checked

_PART = 16  # variables in a part of the graph that is tried alone
_GROWTH = 1000.0  # of the largest entry of K, between two such tries


def proven_gap(misfit: Misfit, at: GraphIterate) -> float:
    """A bound, with all rounding allowed for, on how far the misfit at a point is above its minimum.

    It is infinite unless the minimum is proved to exist. If the eigenvalues of KW are 1 + μ, with
    Σμ² ≤ r² < 1, then W is positive definite and the gap is Σ(μ − log(1 + μ)) ≤ r²/(2 − 2r).
    """
    precision = misfit.matrix(at.point)
    if not is_positive_definite(precision):
        return math.inf
    whitener = at.whitener
    # The inverse of K after Newton's step, to first order, is the completion that makes r least.
    correction = whitener @ misfit.matrix(at.step) @ whitener.T
    squares = []
    for sigma in (whitener.T @ whitener, whitener.T @ (whitener - correction @ whitener)):
        completion = (sigma + sigma.T) / 2
        completion[misfit.rows, misfit.columns] = completion[misfit.columns, misfit.rows] = misfit.moments
        squares.append(distance_from_inverse(precision, completion))
    square = min(squares)
    return square if square < 0.24 else math.inf  # then r < 1/2


def singular_clique(misfit: Misfit, moments: Floats) -> list[int] | None:
    """Variables that are all joined and are linearly dependent, if a greedy search finds some."""
    for clique in checked(_cliques(misfit.matrix(np.ones(len(misfit.rows), bool)))):
        if least_correlation(moments[np.ix_(clique, clique)]) < SINGULAR * len(clique):
            return sorted(clique)
    return None


def _cliques(joined: Floats) -> Iterator[list[int]]:
    """Maximal cliques that cover the edges."""
    joined = joined & ~np.eye(len(joined), dtype=bool)
    uncovered = joined.copy()
    for first, second in np.argwhere(np.triu(joined)).tolist():
        if uncovered[first, second]:
            clique, common = [first, second], joined[first] & joined[second]
            while common.any():
                clique.append(int(common.argmax()))
                common &= joined[clique[-1]]
            uncovered[np.ix_(clique, clique)] = False
            yield clique


def last_iterate(misfit: Misfit, is_singular: bool) -> GraphIterate | None:
    """Where Newton's method ends, or None if it shows on the way that there is no maximum.

    If a part of the graph has no completion, the whole has none. A small part shows that sooner and with
    less rounding, so the one round the fastest growing variable is tried each time K has grown.
    """
    best, level = None, _GROWTH
    for best in misfit.iterates(is_singular):
        if not is_singular or (best.misfit is misfit and best.decrement <= 0.5):
            continue
        # Without a maximum, the steps turn to a direction in which the likelihood grows for ever.
        if rules_out_completions(misfit, best.step):
            return None
        if misfit.size > _PART and best.point.max() > level:
            level = _GROWTH * best.point.max()
            if last_iterate(misfit.near(int(best.step[: misfit.size].argmax()), _PART), True) is None:
                return None
    assert best is not None  # the first step, from a diagonal K, cannot fail
    return best


def rules_out_completions(misfit: Misfit, direction: Floats) -> bool:
    """Whether a direction of K shows every completion to be singular, up to the rounding of S.

    If D is positive semidefinite and zero off the graph, tr DW = tr DS for every completion W. So as
    correlations, none has a least eigenvalue above tr DS / tr D.
    """
    spreads = np.sqrt(misfit.moments[: misfit.size])
    matrix = misfit.matrix(direction) * spreads * spreads[:, None]
    lift = max(-np.linalg.eigvalsh(matrix)[0], 0) * misfit.size
    along = misfit.weights * misfit.moments @ direction
    return bool(along + lift < SINGULAR * misfit.size * (matrix.trace() + lift))
