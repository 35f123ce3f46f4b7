"""Fisher information, the Cramér–Rao bound, and efficiency against it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from algestim.algebra.evaluation import RANK_TOLERANCE, Array, inverses, least_eigenvalue
from algestim.data.arrays import labels_of, numbers, positive, vector
from algestim.data.labels import by_name, is_frame, square
from algestim_bridges.errors import InputError

_STENCIL = {1: 3 / 4, 2: -3 / 20, 3: 1 / 60}  # central differences of order six
_CHANGE = 1e-3  # of the log-density over one step, which sets each parameter's step
_PROBES = (0.02, 0.25, 0.5, 0.75, 0.98)  # the quantiles at which that change is measured
_TAIL = 1e-15  # the probability left out at each end of a discrete law
_BEYOND = 1e-12  # the same, by a distribution function that may be a long sum
_SPACING = 1 / 64  # of the tanh-sinh rule over the quantiles of a continuous law
_REGULAR = 1e-4  # the largest mean of the score, in its standard deviations
_UNRESOLVED = 1e-7  # the most probability that rounding may hide at the ends of the support
MAX_SUPPORT = 10_000_000


def fisher_information(distribution: Callable[..., Any], point: Any) -> Array:
    """The Fisher information in one observation, by quadrature of the squared score.

    Derivatives are numerical: they give about 9 digits for a smooth density, and 3 for one with a kink. A
    support that moves with the parameters is refused, and so is a discrete law with mass 10 million steps
    from its median.

    Args:
        distribution: takes the parameters, and returns a frozen univariate `scipy.stats` distribution.
        point: the parameters. A dict or Series is passed by keyword, and its order is that of the result.

    Returns:
        A square array.

    >>> from scipy import stats
    >>> fisher_information(stats.norm, [0, 2]).round(8) + 0
    array([[0.25, 0.  ],
           [0.  , 0.5 ]])
    """
    if callable(distribution) and hasattr(point, "keys"):
        distribution, point = _by_keywords(distribution, dict(point))
    values = vector(np.atleast_1d(point), "The point")
    if not callable(distribution) or not hasattr(law := distribution(*values), "ppf"):
        raise InputError("distribution must be a function that returns a frozen scipy.stats distribution.")
    discrete = hasattr(law, "pmf")
    median = law.ppf(0.5)
    if np.ndim(median):
        raise InputError("distribution must be univariate: give it one number for each of its parameters.")
    if not np.isfinite(median):
        raise InputError(
            f"The point {values.tolist()} is outside the distribution's parameter space, or beyond the "
            "range in which scipy finds its quantiles."
        )

    def log_density(shift: Array, nodes: Array) -> Array:
        moved = distribution(*(values + shift))
        return np.asarray(moved.logpmf(nodes) if discrete else moved.logpdf(nodes))

    nodes, weights = _sum_rule(law, median) if discrete else _quadrature_rule(law)
    probes = nodes[[*np.searchsorted(weights.cumsum(), _PROBES), 0, -1]] if discrete else law.ppf(_PROBES)
    scores = []
    with np.errstate(all="ignore"):
        for axis in np.eye(len(values)):
            step = _step(partial(log_density, nodes=probes), axis, float(abs(values @ axis)))
            sides = (
                w * (log_density(k * step * axis, nodes) - log_density(-k * step * axis, nodes))
                for k, w in _STENCIL.items()
            )
            scores.append(sum(sides) / step)
    score = np.array(scores)
    # A quantile can be so close to an end of the support that it rounds to it.
    rounded = np.isin(nodes, law.support()) & (not discrete)
    if weights[rounded].sum() > _UNRESOLVED:
        raise InputError(
            "Too much probability lies within rounding error of an end of the support to integrate the score."
        )
    score, weights = score[:, ~rounded], weights[~rounded]
    defined = np.isfinite(score).all(axis=0)
    information = (score[:, defined] * weights[defined]) @ score[:, defined].T
    drift = abs(score[:, defined] @ weights[defined])
    if weights[~defined].sum() > 1e-9 or (drift > _REGULAR * np.sqrt(np.diag(information))).any():
        raise InputError(
            "The model is not regular here, so its score cannot be integrated: the support moves with a "
            "parameter, or the point is on the edge of the parameter space."
        )
    return np.asarray(information)


def _by_keywords(distribution: Callable[..., Any], point: dict[Any, Any]) -> tuple[Callable[..., Any], Any]:
    """A function that takes the point's values in their order, and those values."""
    try:
        distribution(**point)
    except TypeError as error:
        raise InputError(
            f"The labels of the point are not the arguments of distribution ({error}). To go by position, "
            "pass a plain list or array."
        ) from error
    return lambda *values: distribution(**dict(zip(point, values, strict=True))), list(point.values())


def _step(log_density: Callable[[Array], Array], axis: Array, size: float) -> float:
    """A step in one parameter that changes the log-density by about `_CHANGE`, whatever its units."""
    step, level = 1e-3 * (size or 1), log_density(0 * axis)
    for _ in range(60):
        ends = np.array([log_density(k * step * axis) for k in (-3, 3)])
        change = np.nan_to_num(abs(ends - level), nan=np.inf).max() / 3
        if _CHANGE / 3 < change < 3 * _CHANGE:
            break
        step *= float(np.clip(_CHANGE / change, 0.1, 10))
    return float((size + step) - size)


def _sum_rule(law: Any, median: float) -> tuple[Array, Array]:
    """Outwards from the median: scipy's search for a far quantile of a heavy tail can fill the memory."""
    low, high = law.support()
    for reach in MAX_SUPPORT >> np.arange(19, -1, -1):
        nodes = np.arange(max(median - reach, low), min(median + reach, high) + 1)
        weights = law.pmf(nodes)
        has_faded = weights[abs(nodes - median) > 0.9 * reach].sum() < _TAIL
        # A rare second mode can lie beyond a gap, and values between the nodes are never met.
        if has_faded and law.cdf(nodes[0] - 1) + law.sf(nodes[-1]) < _BEYOND and weights.sum() > 1 - _REGULAR:
            kept = (weights.cumsum() > _TAIL) & (weights[::-1].cumsum()[::-1] > _TAIL)
            return nodes[kept], weights[kept]
    raise InputError(
        f"The distribution spreads over more than {MAX_SUPPORT:,} values, which is the limit, or over values "
        "that are not whole steps apart."
    )


def _quadrature_rule(law: Any) -> tuple[Array, Array]:
    # No node is at the median, where laws such as Laplace's have a kink.
    places = np.arange(_SPACING / 2, 3.2, _SPACING)
    tails = 1 / (1 + np.exp(np.pi * np.sinh(places)))
    weights = _SPACING * np.pi * np.cosh(places) * tails * (1 - tails)
    return np.concatenate([law.ppf(tails), law.isf(tails)]), np.tile(weights, 2)


def read_symmetric(matrix: Any, what: str) -> Array:
    array = np.atleast_2d(numbers(square(matrix, what), what))
    root = np.sqrt(abs(np.diagonal(array)))
    scale = np.outer(root, root)
    if array.shape != scale.shape or (abs(array - array.T) > 1e-8 * scale).any():
        raise InputError(f"{what} must be a symmetric matrix.")
    return array


def cramer_rao(fisher: Any, *, n: float = 1, gradient: Any = None) -> Array:
    """The least covariance that an unbiased estimator can have, as an array.

    Args:
        fisher: the information in one observation.
        n: the number of observations.
        gradient: to bound functions of the parameters, a row of derivatives for each.

    >>> cramer_rao([[0.25]], n=100).round(6).tolist()
    [[0.04]]
    """
    information = read_symmetric(fisher, "The Fisher information")
    if not least_eigenvalue(information) > RANK_TOLERANCE:
        raise InputError(
            "The Fisher information is not positive definite: a parameter is not identified here."
        )
    if is_frame(fisher) and (labels := labels_of(fisher, "fisher")):
        gradient = by_name(gradient, labels, "gradient")
    slopes = np.eye(len(information)) if gradient is None else np.atleast_2d(numbers(gradient, "gradient"))
    if slopes.shape[1:] != (len(information),):
        raise InputError(f"gradient must have {len(information)} columns, but its shape is {slopes.shape}.")
    return np.asarray(slopes @ inverses(information) @ slopes.T / positive(n, "n"))


def efficiency(covariance: Any, fisher: Any, *, n: float = 1, gradient: Any = None) -> Array:
    """For each parameter, the Cramér–Rao bound over an estimator's variance; 1 is efficient.

    `covariance` is the estimator's, and the other arguments are those of `cramer_rao`.

    >>> efficiency([[0.08]], [[0.25]], n=100).round(6).tolist()
    [0.5]
    """
    rows = fisher if gradient is None else gradient.T if is_frame(gradient) else None
    covariance = square(covariance, "The covariance", labels_of(rows, "fisher"))
    bound, actual = cramer_rao(fisher, n=n, gradient=gradient), read_symmetric(covariance, "The covariance")
    if actual.shape != bound.shape or not np.diag(actual).min() > 0:
        raise InputError(f"The covariance must be {len(bound)}×{len(bound)}, with positive variances.")
    return np.asarray(np.diag(bound) / np.diag(actual))
