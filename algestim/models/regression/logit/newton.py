"""Newton's method on the concave logistic likelihood, with a test that its maximum exists.

Rows here are signed: a failure's row is negated, so ℓ(β) = −Σ log(1 + exp(−a·β)).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.regression.logit.design import EPSILON

MOST_STEPS = 1000
_BLOCK = 4096  # rows at a time, to stay in the processor's cache
_NEGLIGIBLE = 1e-40  # a misfit this small cannot move a fitted coefficient
_SETTLED = 1e-9  # change in a linear predictor
_HALVINGS = 60


@dataclass(frozen=True)
class Iterate:
    coefficients: Floats
    margins: Floats  # a·β
    misfits: Floats  # the fitted probability of the outcome that did not happen
    loglik: float
    score: Floats
    information: Floats
    settled: bool


def iterates(rows: Floats, offsets: Floats | float = 0) -> Iterator[Iterate]:
    """Damped Newton steps from zero, until they settle or no longer climb. `offsets` add to each a·β."""
    coefficients, margins = np.zeros(rows.shape[1]), np.zeros(len(rows)) + offsets
    loglik, tails = _loglik(margins)
    while True:
        larger = 1 / (1 + tails)
        smaller = tails * larger
        misfits = np.where(margins > 0, smaller, larger)
        score, information = misfits @ rows, _gram(rows, np.sqrt(smaller * larger))
        step = _newton_step(information, score)
        change = rows @ step
        largest = float(np.abs(change).max(where=misfits > _NEGLIGIBLE, initial=0))
        settled = largest < _SETTLED
        yield Iterate(coefficients + step * settled, margins, misfits, loglik, score, information, settled)
        if settled:
            return
        for _ in range(_HALVINGS):
            higher, tails = _loglik(margins + change)
            if higher >= loglik * (1 + 64 * EPSILON):
                break
            step, change = step / 2, change / 2
        else:
            return
        coefficients, margins, loglik = coefficients + step, margins + change, higher


def highest(rows: Floats, offsets: Floats | float = 0) -> float:
    return max(at.loglik for at in islice(iterates(rows, offsets), MOST_STEPS))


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
    counted = at.misfits > _NEGLIGIBLE  # if these rows alone are not separated, neither are all
    slack = np.linalg.norm(at.score / sizes) + (at.misfits * np.where(counted, rounding, 1)) @ lengths
    ignored = at.misfits[~counted] @ lengths[~counted] ** 2
    return bool(2 * slack * lengths.max(where=counted, initial=0) < least - ignored)


def _loglik(margins: Floats) -> tuple[float, Floats]:
    tails = np.exp(-np.abs(margins))
    return float(np.minimum(margins, 0).sum() - np.log1p(tails).sum()), tails


def _gram(rows: Floats, roots_of_weights: Floats) -> Floats:
    starts = range(0, len(rows), _BLOCK)
    blocks = (rows[k : k + _BLOCK] * roots_of_weights[k : k + _BLOCK, None] for k in starts)
    return np.asarray(sum(block.T @ block for block in blocks))
