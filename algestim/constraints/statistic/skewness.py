"""Take out of a studentised estimate what its skewness explains.

An estimate is a sum of small parts. If a few large ones carry its variance, a sample that lacks them has both
a low estimate and a low standard error, so their ratio t has one long tail that normal draws lack. The score
is therefore the root of a likelihood ratio in a family whose variance grows with its mean as the sample's
does: Poisson where the large parts are all alike, as in counts, and gamma where they are not.

With k3 the estimate's third cumulant and c its covariance with its estimated variance, both in units of the
standard error, t has mean -c/2 and third cumulant k3 - 3c. The root has neither, to first order, if the
family's skewness is (3c - k3)/2 and k3/6 is taken off (compare Hall 1992, "On the removal of skewness by
transformation"). For a kernel h of order m on N tuples of n rows, with projection g, and both centred:

    k3 = P + 3Q + 3R + S    P = m³ E[g₁³] / n²               R = m² E[g₁ h²] / (n N)
    c  = P + 2Q +  R + S    Q = m³ (m-1) E[g₁ g₂ h] / n²     S = E[h³] / N²
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.kernels.tiles import Array
from algestim.constraints.statistic.independence import variances_under_independence
from algestim.constraints.statistic.sample import Sample
from algestim.constraints.statistic.sweep import KERNEL, Design, Polynomials, Sweep
from algestim.constraints.statistic.tuples import split
from algestim.runtime.deadline import checked
from algestim.runtime.work import Work

_PIECE_CONSTRAINTS = 256
_PIECE_VALUES = 2**24  # of the projection, which is held for every row
# A sample that lacks its largest parts also shows too little of P + S, so this multiple of it is added. It
# is about the least that keeps the level for the variance of a lognormal (benchmarks/check_constraints.py).
# A product of estimates has a longer tail still, so there the multiple is the degree.
_UNSEEN_TAIL = 2
# Taken off the tilted root. It keeps the level for uncorrelated t variables with 5 degrees of freedom.
_TILT_MARGIN = 0.4
_TILT_STEPS = 30
_FAINT = 1.5  # a score that is significant at no usual level
_UNEVEN = 1.1  # Σx²·Σx⁴/(Σx³)² over the parts on one side is 1 if they are alike, and above this in a tail


class Shape(NamedTuple):
    """For each constraint, in units of its standard error, with its parts signed so as to undo its t."""

    tails: Array  # P + S
    bend: Array  # Q
    cumulant: Array  # k3
    unevenness: Array  # from 0 for counts to 1 for a continuous tail
    independent_variance: Array
    tilted: Array  # the root of the nonparametric likelihood ratio; zero where it is not used


def scores(t: Array, hypothesis: Hypothesis, sample: Sample, design: Design, work: Work) -> Array:
    """Each violation in standard errors, less what its skewness explains.

    The sample's skewness rises and falls with t even where the true one is zero. Letting it add to the
    evidence would therefore reject true hypotheses whose estimates are symmetric, such as tetrads. Only a
    covariance can gain, since the variance under independence keeps that in check.
    """
    plan = split(len(t), min(max(_PIECE_VALUES // sample.units, 1), _PIECE_CONSTRAINTS))
    sides = np.where(t > 0, -1.0, 1.0)
    select, is_linear = partial(Polynomials.select, hypothesis, sample), hypothesis.order == 1
    jobs = ((sample.base, select(some), design, sides[some], is_linear) for some in plan)
    is_brief = len(t) * design.budget < 10**7
    shape = Shape(*np.hstack(list(work.map(_shape, jobs, total=len(plan), label="Skewness", brief=is_brief))))
    degrees = np.maximum.reduceat(np.count_nonzero(hypothesis.factors, axis=1), hypothesis.starts[:-1])
    return np.where(hypothesis.is_equality | (t > 0), corrected(np.abs(t), shape, sample.units, degrees), t)


def corrected(size: Array, shape: Shape, units: int, degrees: Array) -> Array:
    """The score for a t of this size: at least 0, and never falling as that grows."""
    seen = shape.tails + 1.5 * shape.bend
    beyond_chance = np.maximum(shape.tails - 2 * 6**0.5 / units, 0)  # normal rows show that much
    unseen = np.maximum(degrees, _UNSEEN_TAIL) * beyond_chance
    skew, heavy_skew = np.maximum(seen, 0), np.maximum(seen + unseen, 0)
    # A count moves in steps of `skew`, and half a step is the correction for continuity.
    counted = np.maximum(size - skew / 2, 0)
    u, v = np.maximum(skew * counted, 1e-5), np.maximum(heavy_skew * size / 2, 1e-5)
    poisson = counted * np.sqrt(2 * (u - np.log1p(u))) / u
    gamma = size * np.sqrt(2 * (np.log1p(v) - v / (1 + v))) / v
    root = poisson + shape.unevenness * (gamma - poisson) - np.maximum(shape.cumulant, 0) / 6
    gain = np.maximum(shape.tilted - _TILT_MARGIN - size, 0)
    most = size / np.sqrt(
        np.where(gain > 0, shape.independent_variance, np.maximum(shape.independent_variance, 1))
    )
    return np.asarray(np.minimum(np.clip(root, 0, size) + gain, most))


def tilted_roots(values: Array) -> Array:
    """For each column, the root of the deviance between its rows and the nearest reweighting with mean zero.

    A few huge values inflate the standard error as much as the mean, so they keep t small however clear the
    rest is. Here it costs little to weigh them down (Efron 1981, exponential tilting). Any tilt gives a lower
    bound, so Newton's method need not converge.
    """
    tilts, least = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for _ in checked(range(_TILT_STEPS)):
        weights = np.exp(np.minimum(-tilts * values, 100))
        least = np.minimum(least, weights.mean(axis=0))
        slopes, bends = _sum_of_products(weights, values), _sum_of_products(weights, values, values)
        if (slopes**2 <= 1e-6 * bends).all():
            break
        tilts += slopes / np.maximum(bends, 1e-300)
    return np.asarray(np.sqrt(2 * len(values) * (1 - least)))


def _shape(base: Array, polynomials: Polynomials, design: Design, sides: Array, is_linear: bool) -> Array:
    """The rows of a `Shape`."""
    assert design.tuples is not None
    sweep, count, drawn = Sweep(base, polynomials), len(sides), len(design.tuples)
    influence = np.zeros((sweep.units, count))  # m g / n: each row's part in the estimate
    if design.projection:
        for tile, rows in sweep.projection():
            influence[rows] = tile.T
        influence -= influence.mean(axis=0)
        influence *= sides * sweep.order / sweep.blocks / sweep.units
    for _ in sweep.kernel(design.tuples):
        pass
    shift, mean, spread = (part[:, KERNEL] for part in sweep.moments(drawn))

    sums, powers = np.zeros((3, count)), _powers(influence)
    for tile, rows in sweep.kernel(design.tuples):
        h = (tile.T.astype(np.float64, order="C") - mean) * (sides / design.budget)  # each tuple's part
        parts = influence.take(rows.T, axis=0)
        singles = parts.sum(axis=0)
        pairs = singles**2 - np.einsum("stj,stj->tj", parts, parts)
        sums += _sum_of_products(h, pairs), _sum_of_products(h, h, singles), _sum_of_products(h, h, h)
        powers += _powers(h)
    p, (q, r, s) = _sum_of_products(influence, influence, influence), sums * design.budget / drawn
    variance = _sum_of_products(influence, influence) + spread / design.budget
    independent = variances_under_independence(base, polynomials) + design.projection * spread / design.budget
    tilted, estimates = np.zeros(count), shift + mean
    may_gain = (independent > 0) & (independent < variance) & (estimates**2 > _FAINT**2 * independent)
    if is_linear and may_gain.any():
        values = np.vstack([tile[may_gain].T for tile, _ in sweep.kernel(design.tuples)]) + shift[may_gain]
        tilted[may_gain] = tilted_roots(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        unevenness = np.nan_to_num((powers[0] * powers[2] / powers[1] ** 2 - 1) / (_UNEVEN - 1)).clip(0, 1)
        cubic = np.array([p + s, q, p + 3 * q + 3 * r + s]) / variance**1.5
        return np.vstack([cubic, unevenness, independent / variance, tilted])


def _powers(parts: Array) -> Array:
    """The sums of the squares, cubes and fourth powers of the positive parts."""
    positive = np.maximum(parts, 0)
    squares = positive**2
    return np.array(
        [squares.sum(axis=0), _sum_of_products(squares, positive), _sum_of_products(squares, squares)]
    )


def _sum_of_products(*factors: Array) -> Array:
    """Over the rows of tables of one shape."""
    return np.asarray(np.einsum(",".join(["tj"] * len(factors)) + "->j", *factors))
