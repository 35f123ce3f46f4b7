"""Newton's method on the concave logistic likelihood, with a test that its maximum exists.

Rows here are signed: a failure's row is negated, so ℓ(β) = −Σ log(1 + exp(−a·β)). Where `counts`
is not None, it says how often each row occurs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.regression.logit.design import EPSILON
from algestim.runtime.deadline import checked

MOST_STEPS = 1000
_BLOCK = 4096  # rows at a time, to stay in the processor's cache
_NEGLIGIBLE = 1e-40  # a misfit this small cannot move a fitted coefficient
_SETTLED = 1e-9  # change in a linear predictor
_HALVINGS = 60


@dataclass(frozen=True)
class Iterate:
    coefficients: Floats
    margins: Floats  # a·β
    pulls: Floats  # the misfits, which are the fitted probabilities of what did not happen, times the counts
    loglik: float
    score: Floats
    information: Floats
    settled: bool


def iterates(rows: Floats, counts: Floats | None) -> Iterator[Iterate]:
    """Damped Newton steps from zero, until they settle or no longer climb."""
    coefficients, margins = np.zeros(rows.shape[1]), np.zeros(len(rows))
    loglik, tails = _loglik(margins, counts)
    while True:
        pulls, score, information = _slopes(rows, counts, margins, tails)
        step = _newton_step(information, score)
        change = rows @ step
        largest = float(np.abs(change).max(where=pulls > _NEGLIGIBLE, initial=0))
        settled = largest < _SETTLED
        yield Iterate(coefficients + step * settled, margins, pulls, loglik, score, information, settled)
        if settled:
            return
        for _ in range(_HALVINGS):
            higher, tails = _loglik(margins + change, counts)
            if higher >= loglik * (1 + 64 * EPSILON):
                break
            step, change = step / 2, change / 2
        else:
            return
        coefficients, margins, loglik = coefficients + step, margins + change, higher


def highest(rows: Floats, counts: Floats | None) -> float:
    return max(at.loglik for at in islice(iterates(rows, counts), MOST_STEPS))


def evaluate(rows: Floats, counts: Floats | None, margins: Floats) -> tuple[float, Floats, Floats]:
    """The log-likelihood, the score and the information."""
    loglik, tails = _loglik(margins, counts)
    return loglik, *_slopes(rows, counts, margins, tails)[1:]


def _slopes(
    rows: Floats, counts: Floats | None, margins: Floats, tails: Floats
) -> tuple[Floats, Floats, Floats]:
    """The pulls, the score and the information."""
    larger = 1 / (1 + tails)
    smaller = tails * larger
    pulls, variances = np.where(margins > 0, smaller, larger), smaller * larger
    if counts is not None:
        pulls, variances = pulls * counts, variances * counts
    return pulls, pulls @ rows, _gram(rows, np.sqrt(variances))


def _newton_step(information: Floats, score: Floats) -> Floats:
    """It leaves out the directions whose curvature is lost in rounding."""
    sizes = np.sqrt(information.diagonal())
    sizes[sizes == 0] = 1
    values, axes = np.linalg.eigh(information / sizes / sizes[:, None])
    values[np.abs(values) <= 4 * EPSILON * values.max(initial=0)] = np.inf
    return np.asarray(axes @ ((score / sizes) @ axes / values) / sizes)


def proves_maximum(rows: Floats, at: Iterate) -> bool:
    """Whether a maximum exists, allowing for the worst rounding in the score and the information.

    The misfits r are positive, and a Newton step δ turns them into r − r(1 − r)·a·δ, which weigh the rows to
    exactly zero. If every |a·δ| < 1 those weights are positive too, so no direction separates the rows.
    """
    sizes = np.sqrt(np.diag(at.information))
    if not sizes.all():
        return False
    rounding = (len(rows) + 8) * EPSILON
    least = np.linalg.eigvalsh(at.information / np.outer(sizes, sizes)).min(initial=1) - rounding * len(sizes)
    lengths = np.sqrt(np.einsum("ij,ij,j->i", rows, rows, sizes**-2.0))
    counted = at.pulls > _NEGLIGIBLE  # if these rows alone are not separated, neither are all
    slack = np.linalg.norm(at.score / sizes) + (at.pulls * np.where(counted, rounding, 1)) @ lengths
    ignored = at.pulls[~counted] @ lengths[~counted] ** 2
    return bool(2 * slack * lengths.max(where=counted, initial=0) < least - ignored)


def _loglik(margins: Floats, counts: Floats | None) -> tuple[float, Floats]:
    tails = np.exp(-np.abs(margins))
    terms = np.minimum(margins, 0) - np.log1p(tails)
    return float(terms.sum() if counts is None else (terms * counts).sum()), tails


def _gram(rows: Floats, roots_of_weights: Floats) -> Floats:
    starts = range(0, len(rows), _BLOCK)
    blocks = (rows[k : k + _BLOCK] * roots_of_weights[k : k + _BLOCK, None] for k in checked(starts))
    return np.asarray(sum(block.T @ block for block in blocks))
