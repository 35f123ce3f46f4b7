"""Newton's method on the concave logistic likelihood, with a test that its maximum exists.

Rows here are signed: a failure's row is negated, so ℓ(β) = −Σ log(1 + exp(−a·β)). Where `counts`
is not None, it says how often each row occurs.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.regression.logit.design import EPSILON
from algestim.runtime.deadline import checked
from algestim.search.information import balanced
from algestim.search.local.concave import Iterate, newton_iterates

_BLOCK = 4096  # rows at a time, to stay in the processor's cache
_NEGLIGIBLE = 1e-40  # a misfit this small cannot move a fitted coefficient
_SETTLED = 1e-9  # change in a linear predictor


class LogitIterate(Iterate):
    """The log-likelihood and its derivatives at some coefficients."""

    def __init__(self, rows: Floats, counts: Floats | None, point: Floats) -> None:
        self.rows, self.point, self.margins = rows, point, rows @ point
        tails = np.exp(-np.abs(self.margins))
        larger = 1 / (1 + tails)
        smaller = tails * larger
        terms = np.minimum(self.margins, 0) - np.log1p(tails)
        # The pulls are the fitted probabilities of what did not happen, times the counts.
        self.pulls, self._variances = np.where(self.margins > 0, smaller, larger), smaller * larger
        if counts is not None:
            terms, self.pulls, self._variances = terms * counts, self.pulls * counts, self._variances * counts
        self.value, self.score = float(terms.sum()), self.pulls @ rows

    @cached_property
    def information(self) -> Floats:
        return _gram(self.rows, np.sqrt(self._variances))

    @cached_property
    def step(self) -> Floats:
        return _newton_step(self.information, self.score)

    @cached_property
    def gain(self) -> float:
        return float(self.score @ self.step)

    @property
    def rounding(self) -> float:
        """That of the sum, and that of the margins."""
        return -64 * EPSILON * self.value * (1 + sum(map(abs, self.point.tolist())))

    @cached_property
    def is_settled(self) -> bool:
        if self.gain > _SETTLED * (1 - self.value):  # which saves a pass over the rows
            return False
        return bool(np.abs(self.rows @ self.step).max(where=self.pulls > _NEGLIGIBLE, initial=0) < _SETTLED)


def iterates(rows: Floats, counts: Floats | None) -> Iterator[LogitIterate]:
    """Newton's steps from zero, until they settle or no longer climb."""
    for at in newton_iterates(partial(LogitIterate, rows, counts), np.zeros(rows.shape[1])):
        yield at
        if at.is_settled:
            return


def _newton_step(information: Floats, score: Floats) -> Floats:
    """It leaves out the directions whose curvature is lost in rounding."""
    matrix, sizes = balanced(information)
    values, axes = np.linalg.eigh(matrix)
    if len(values) and values[0] <= (noise := 4 * EPSILON * values[-1]):
        values[np.abs(values) <= noise] = np.inf
    return np.asarray(axes @ ((score / sizes) @ axes / values) / sizes)


def proves_maximum(at: LogitIterate) -> bool:
    """Whether a maximum exists, allowing for the worst rounding in the score and the information.

    The misfits r are positive, and a Newton step δ turns them into r − r(1 − r)·a·δ, which weigh the rows to
    exactly zero. If every |a·δ| < 1 those weights are positive too, so no direction separates the rows.
    """
    if not at.information.diagonal().all():
        return False
    rows, (matrix, sizes) = at.rows, balanced(at.information)
    rounding = (len(rows) + 8) * EPSILON
    least = np.linalg.eigvalsh(matrix).min(initial=1) - rounding * len(sizes)
    lengths = np.sqrt(np.einsum("ij,ij,j->i", rows, rows, sizes**-2.0))
    counted = at.pulls > _NEGLIGIBLE  # if these rows alone are not separated, neither are all
    slack = np.linalg.norm(at.score / sizes) + (at.pulls * np.where(counted, rounding, 1)) @ lengths
    ignored = at.pulls[~counted] @ lengths[~counted] ** 2
    return bool(2 * slack * lengths.max(where=counted, initial=0) < least - ignored)


def _gram(rows: Floats, roots_of_weights: Floats) -> Floats:
    if len(rows) <= _BLOCK:
        block = rows * roots_of_weights[:, None]
        return block.T @ block
    blocks = (slice(first, first + _BLOCK) for first in checked(range(0, len(rows), _BLOCK)))
    return np.asarray(sum(_gram(rows[block], roots_of_weights[block]) for block in blocks))
