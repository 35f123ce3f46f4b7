"""Two biased estimators whose risk falls below the Cramér–Rao bound for unbiased ones."""

from typing import Any

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.data.arrays import labels_of, numbers, positive, table, vector
from algestim.data.labels import by_name, match_rows
from algestim_bridges.errors import InputError


def _means(values: Any, what: str) -> Array:
    array = numbers(values, what)
    if array.ndim not in (1, 2) or array.shape[-1] < 3:
        raise InputError(f"James–Stein needs at least 3 means, but {what} has shape {array.shape}.")
    return array


def james_stein(y: Any, *, variance: float = 1, positive_part: bool = False) -> Array:
    """The James–Stein estimate of μ, which shrinks y ~ N(μ, variance·I) towards zero. Zero itself stays.

    Args:
        y: a vector, or a table whose rows are shrunk one by one.
        variance: that of each entry.
        positive_part: whether to stop at zero, rather than change the signs.

    >>> james_stein([2, 0, 0, 0]).tolist()
    [1.0, 0.0, 0.0, 0.0]
    """
    values = _means(y, "y")
    length = (values**2).sum(axis=-1, keepdims=True)
    pull = (values.shape[-1] - 2) * positive(variance, "variance")
    factor = 1 - pull / np.where(length > 0, length, np.inf)
    return np.asarray(values * (np.maximum(factor, 0) if positive_part else factor))


def james_stein_risk(mean: Any, *, variance: float = 1) -> Any:
    """The exact mean squared error of `james_stein`, when y ~ N(mean, variance·I).

    No unbiased estimator beats variance·len(mean).

    >>> round(float(james_stein_risk([1] * 10)), 2)
    6.21
    """
    from scipy.special import hyp1f1

    values, scale = _means(mean, "mean"), positive(variance, "variance")
    size = values.shape[-1]
    # The mean of 1/χ² with noncentrality λ is ₁F₁(1; size/2; -λ/2) / (size - 2).
    return scale * (size - (size - 2) * hyp1f1(1, size / 2, -(values**2).sum(axis=-1) / (2 * scale)))


def _spectrum(design: Any, penalty: float) -> tuple[Array, Array, Array, Array]:
    """The singular value decomposition of the design, and what ridge multiplies each direction by."""
    matrix = table(design, "design")[0]
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    deficient = len(values) < matrix.shape[1] or values[-1] <= np.spacing(values[0]) * max(matrix.shape)
    if not positive(penalty, "penalty", or_zero=True) and deficient:
        raise InputError("The columns of the design are collinear, so the penalty must be positive.")
    return left, values, right, values / (values**2 + penalty)


def ridge(design: Any, y: Any, penalty: float) -> Array:
    """The ridge coefficients (Z'Z + penalty·I)⁻¹ Z'y, where Z is `design`. No intercept is added.

    >>> ridge([[1], [1]], [2, 4], penalty=1).round(6).tolist()
    [2.0]
    """
    design, y = match_rows([design, y], "design and y")
    left, _, right, gains = _spectrum(design, penalty)
    response = vector(y, "y")
    if len(response) != len(left):
        raise InputError(f"y has {len(response)} values, but the design has {len(left)} rows.")
    return np.asarray(right.T @ (gains * (response @ left)))


def ridge_risk(design: Any, coefficients: Any, penalty: float, *, variance: float = 1) -> float:
    """The exact mean squared error of `ridge`, for the true `coefficients` and errors of this `variance`.

    With penalty 0, it is the bound for unbiased estimators.

    >>> round(ridge_risk([[1], [1]], [1], penalty=1), 4)
    0.3333
    """
    _, values, right, gains = _spectrum(design, penalty)
    if labels := labels_of(design, "design"):
        coefficients = by_name(coefficients, labels, "coefficients")
    truth = vector(coefficients, "coefficients")
    if len(truth) != right.shape[1]:
        raise InputError(f"There are {len(truth)} coefficients, but the design has {right.shape[1]} columns.")
    bias = right.T @ (gains * values * (right @ truth)) - truth
    return float(bias @ bias + positive(variance, "variance") * (gains @ gains))
