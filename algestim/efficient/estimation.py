"""From an estimator's roots to results: covariance, bias and its correction."""

from __future__ import annotations

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.efficient.estimators import Estimator, RootEstimator, batches
from algestim.efficient.implicit import Implicit
from algestim.efficient.result import Estimates
from algestim.efficient.selection import Status
from algestim.inference.estimating.solving import check_options
from algestim.roots.options import SolverOptions
from algestim_bridges.errors import InputError

_DIFFERENCE_STEP = 1e-3  # in standard deviations of one observation, and at most a tenth of one of the mean


def leading_bias(estimator: Estimator, points: Array, sizes: Array) -> Array:
    """N times the estimator's bias. At second order it is the MLE's; at first order, its own."""
    model = estimator.library.model
    if estimator.method == "adjusted-score":
        return np.zeros_like(points)
    geometry = model.geometry(points)
    if estimator.order == 2:
        return geometry.bias
    # Half the second derivative of the estimate in the data, summed over the directions of Cov T.
    centre = model.mean_at(points)
    covariance = geometry.statistic_covariance
    spread = np.sqrt(np.einsum("kii->ki", covariance))
    variances, axes = np.linalg.eigh(covariance / spread[:, :, None] / spread[:, None, :])
    step = np.fmin(_DIFFERENCE_STEP, 0.1 / np.sqrt(sizes))[:, None]
    moves = (step * spread)[:, :, None] * axes * np.sqrt(np.maximum(variances, 0))[:, None, :]
    shifts = np.concatenate([0 * moves[:, :, :1], moves, -moves], axis=2).swapaxes(1, 2)
    rows = np.repeat(np.arange(len(points)), shifts.shape[1])
    data = centre[rows] + shifts.reshape(len(rows), -1)
    moved = estimator.near(points[rows], centre[rows], data, sizes[rows]).reshape(*shifts.shape[:2], -1)
    middle = moved[:, 0]
    bias: Array = (moved[:, 1:] - middle[:, None]).sum(axis=1) / (2 * step**2)
    if estimator.recipe.mean_zero:
        bias += sizes[:, None] * (middle - estimator.near(points, centre, centre, sizes * 1e12))
    return bias


def run(
    estimator: Estimator,
    data: Array,
    sizes: Array,
    title: str,
    *,
    bias_correct: bool,
    on_model: bool,
    options: SolverOptions,
) -> Estimates:
    check_options(options)
    model = estimator.library.model
    if bias_correct and np.isnan(sizes).any():
        raise InputError("The bias correction needs the sample size. Pass n.")
    draft = estimator.draft(data, sizes, options)
    uncorrected = draft.points.copy()
    bias = np.full_like(uncorrected, np.nan)
    covariance = np.full((*bias.shape, bias.shape[1]), np.nan)
    for rows in batches(model, draft.found):
        points, size = uncorrected[rows], sizes[rows]
        covariance[rows] = model.geometry(points).covariance / size[:, None, None]
        if not np.isnan(size).all():
            bias[rows] = leading_bias(estimator, points, size) / size[:, None]
        if bias_correct:
            points = points - bias[rows]
        if on_model and isinstance(model, Implicit):
            points = model.restore(points)
        if bias_correct or on_model:
            draft.points[rows] = points
            draft.withdraw(rows[~model.contains(points)], Status.LEFT_DOMAIN)
    covariance[draft.status != Status.FOUND] = np.nan
    return Estimates(
        _model=model,
        title=title,
        method=estimator.method,
        form=estimator.recipe.form if isinstance(estimator, RootEstimator) else None,
        order=estimator.order,
        bias_corrected=bias_correct,
        statistics=data,
        sizes=sizes,
        _draft=draft,
        _uncorrected=uncorrected,
        _bias=bias,
        covariances=covariance,
    )
