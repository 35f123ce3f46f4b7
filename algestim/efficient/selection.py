"""Which root of the estimating equations is the estimate."""

from enum import Enum

import numpy as np

from algestim.algebra.evaluation import RANK_TOLERANCE, Array, least_eigenvalue
from algestim.efficient.implicit import Implicit
from algestim.efficient.submodel import Submodel

_TIE = 1e-12  # scores are tied within this share of their size
_PROBES, _CLOUD = 512, 2048
_BISECTIONS = 40
_WALKERS, _STRIDES, _CORRECTIONS = 32, 16, 4  # on an implicit model
_SCATTERED, _LANDING_STEPS = 128, 50  # Newton's method only halves the way to a singular point
_SETBACK = 1e-7  # of a probe from the edge, as a share of its way there


class Status(Enum):
    """Whether a data set has an estimate, and if not, why."""

    FOUND = "an admissible root was found"
    NO_ADMISSIBLE_ROOT = "no real root of the estimating equations lies in the domain"
    EDGE = (
        "the likelihood is higher towards the edge of the domain, or a singular point of the model, "
        "than at any admissible root"
    )
    SINGULAR = "the root is a singular point of the model, where the Fisher metric is degenerate"
    DATA_ON_EDGE = (
        "the reduced equations expand about the data, which lie on the edge of the means (a count of zero?). "
        "Use method 'mle'"
    )
    FAILING_COORDINATES = "the equations degenerate in these coordinates at the data. Leave `coordinates` out"
    IMPOSSIBLE_MEAN = (
        "x cannot be an average of the statistic. Check its signs and order, and that it is not a total"
    )
    LEFT_DOMAIN = "the approximation or the correction leaves the domain. Use an uncorrected 'mle'"

    @property
    def explanation(self) -> str:
        return self.value


def scores(model: Submodel, points: Array, data: Array, by_likelihood: bool) -> Array:
    """Lower is better: the squared distance to the data in its own metric, or else minus the likelihood."""
    unlikeliness = -model.loglik(points, data)
    if by_likelihood:
        return unlikeliness
    residual = data - model.mean_at(points)
    distance = np.einsum("ki,kij,kj->k", residual, model.metric_at_data(data), residual)
    return np.where(np.isnan(distance), unlikeliness, distance)


def best_of_each(points: Array, owner: Array, score: Array, count: int) -> tuple[Array, Array]:
    """Each data set's best row (-1 without one), and how many tie with it. Ties go to the least point."""
    least = np.full(count, np.inf)
    np.minimum.at(least, owner, score)
    tied = np.flatnonzero(score <= least[owner] + _TIE * abs(least[owner]))
    descending = tied[np.lexsort(points[tied].astype(np.float32).T[::-1])[::-1]]
    best = np.full(count, -1)
    best[owner[descending]] = descending
    return best, np.maximum(np.bincount(owner[tied], minlength=count) - 1, 0)


def is_local_maximum(model: Submodel, points: Array, data: Array) -> Array:
    geometry = model.geometry(points)
    observed = geometry.observed_information(data - model.mean_at(points))
    return np.asarray(least_eigenvalue(observed + RANK_TOLERANCE**0.5 * geometry.fisher) > 0)


def anchors(model: Submodel, size: float) -> Array:
    """Random points of the model's domain, those nearest to `size` first. There may be none."""
    generator = np.random.default_rng(0)
    shape = _SCATTERED if isinstance(model, Implicit) else _CLOUD, len(model.unknowns)
    points = size * 10 ** generator.uniform(-3, 1, (shape[0], 1)) * generator.standard_normal(shape)
    # With many parameters, random signs would seldom all be the same.
    points[::2], points[1::4] = abs(points[::2]), -abs(points[1::4])
    if isinstance(model, Implicit):
        with np.errstate(all="ignore"):
            points = model.project(points, np.full(shape[1], size), _LANDING_STEPS)
    points = points[model.contains(points)]
    return np.asarray(points[np.argsort(abs(np.log(abs(points).max(axis=1) / size + 1e-300)), kind="stable")])


def edge_probes(model: Submodel, inside: Array) -> Array:
    """The exponents of admissible parameters close to the domain's edge and far away, seen from some inside.

    A probe with a higher likelihood than every root shows that the maximum is not among the roots.
    """
    generator = np.random.default_rng(0)
    probes = (
        _walk(model, inside, generator) if isinstance(model, Implicit) else _shoot(model, inside, generator)
    )
    return model.exponent_at(probes[model.contains(probes)])


def _scatter(model: Implicit, inside: Array, generator: np.random.Generator) -> Array:
    """Drop random points onto the model, to reach its other branches and its isolated real points."""
    reach = np.vstack([model.spread(inside[None]), abs(inside)])[np.arange(_SCATTERED) % 2]
    reach = reach * 10 ** generator.uniform(-1, 1, (_SCATTERED, 1))
    with np.errstate(all="ignore"):
        points = model.project(
            inside + reach * generator.standard_normal(reach.shape), inside, _LANDING_STEPS
        )
    return np.asarray(points[model.contains(points)])


def _walk(model: Implicit, starts: Array, generator: np.random.Generator) -> Array:
    """Stride along the model, with shorter strides where it or the domain is left."""
    inside = starts[0]
    points = np.vstack([np.resize(starts, (_WALKERS, len(inside))), _scatter(model, inside, generator)])
    strides = model.spread(inside[None]) * generator.standard_normal(points.shape) / 10
    visited = [points]
    with np.errstate(all="ignore"):
        for _ in range(_STRIDES):
            trials = model.project(points + strides, inside, _CORRECTIONS)
            within = model.domain.contains(trials)[:, None] & np.isfinite(trials)
            strides = np.where(within, 1.5 * (trials - points), strides / 3)
            points = np.where(within, trials, points)
            visited.append(points)
    return np.vstack(visited)


def _shoot(model: Submodel, starts: Array, generator: np.random.Generator) -> Array:
    """Go far in random directions, and bisect back to the edge."""
    inside = starts[generator.integers(len(starts), size=_PROBES)]
    reach = np.maximum(abs(inside), 1) * 10 ** generator.uniform(-2, 6, (_PROBES, 1))
    steps = reach * generator.standard_normal(inside.shape) ** 3
    near, far = np.zeros((_PROBES, 1)), np.ones((_PROBES, 1))
    near[model.contains(inside + steps)] = 1
    for _ in range(_BISECTIONS):
        middle = (near + far) / 2
        within = model.domain.contains(inside + middle * steps)[:, None]
        near, far = np.where(within, middle, near), np.where(within, far, middle)
    return np.asarray(inside + near * (1 - _SETBACK) * steps)


def beaten(probes: Array, data: Array, loglik: Array) -> Array:
    """Whether some probe has a higher likelihood, by more than rounding."""
    extended = np.column_stack([data, np.ones(len(data))])
    surely = np.hstack([extended, abs(extended)]) @ np.hstack([probes, -1e-9 * abs(probes)]).T
    return np.asarray(surely.max(axis=1, initial=-np.inf) > loglik + 1e-9 * abs(loglik))
