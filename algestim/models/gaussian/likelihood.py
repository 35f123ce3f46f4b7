"""The normal likelihood and its observed information.

Information is given in coordinates in which the expected information is white. Nearly singular covariances
then keep their kinds and standard errors, which the raw Hessian would lose to rounding.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from algestim.algebra.matrices import LOG_2PI, block_diagonal, invert, symmetric, triangle
from algestim.data.arrays import Floats
from algestim.search.information import Information


def normal_loglik(sigma: Floats, scatter: Floats, n: float) -> float:
    """For `n` observations whose second moments about the model's mean are `scatter`."""
    try:
        factor = np.linalg.cholesky(sigma)
    except np.linalg.LinAlgError:
        return -math.inf
    whitener = np.linalg.inv(factor)
    misfit = 2 * np.log(factor.diagonal()).sum() + (whitener @ scatter * whitener).sum()
    return float(-n / 2 * (len(sigma) * LOG_2PI + misfit))


def normal_logliks(sigma: Any, scatter: Any, n: Any) -> tuple[Any, Any]:
    """The same for many matrices along the last axis, in floats or balls; and the pivots of `sigma`."""
    inverse, pivots = invert(sigma)
    misfit = np.log(pivots).sum(axis=0) + (inverse * scatter).sum(axis=(0, 1))
    return -n / 2 * (misfit + len(sigma) * LOG_2PI), pivots


def whiten(sigma: Floats) -> tuple[Floats, Floats]:
    """T and signs with T·sigma·Tᵀ = diag(signs); `sigma` may be indefinite."""
    size = np.sqrt(np.abs(sigma.diagonal()))
    size[size == 0] = 1
    values, vectors = np.linalg.eigh(sigma / size / size[:, None])
    return (vectors / np.sqrt(np.abs(values))).T / size, np.sign(values)


def discrepancy(sigma: Floats, scatter: Floats) -> float:
    """log det Σ + tr Σ⁻¹S - log det S - p, from the eigenvalues of Σ⁻¹S so that nothing cancels."""
    whitener = whiten(sigma)[0]
    ratios = np.linalg.eigvalsh(whitener @ scatter @ whitener.T)
    return float((ratios - 1 - np.log(ratios)).sum())


def covariance_terms(
    sigma: Floats, scatter: Floats, tangents: Floats, curvature: Any = None
) -> tuple[Floats, Floats, Floats]:
    """Gradient and Hessian of log det Σ + tr Σ⁻¹S in white coordinates, and those coordinates' directions.

    `tangents[i]` is ∂Σ/∂θᵢ; `curvature(W)` is the matrix of tr(W·∂²Σ/∂θᵢ∂θⱼ), None for linear models.
    """
    whitener, signs = whiten(sigma)
    white = whitener @ tangents @ whitener.T
    lengths = np.linalg.norm(white, axis=(1, 2))
    lengths[lengths == 0] = 1
    _, values, axes = np.linalg.svd(white.reshape(len(white), -1).T / lengths, full_matrices=False)
    # Where the parametrisation is singular, the direction keeps its length.
    directions = axes.T / np.where(values > 1e-14, values, 1) / lengths[:, None]
    steps = np.tensordot(directions.T, white, 1) * signs
    moments = whitener @ scatter @ whitener.T * signs
    identity = np.eye(len(sigma))
    gradient = np.einsum("aij,ji->a", steps, identity - moments)
    hessian = np.tensordot(steps, steps @ (2 * moments - identity), ([1, 2], [2, 1]))
    if curvature is not None:
        slope = whitener.T @ (signs[:, None] * (identity - moments)) @ whitener
        hessian += directions.T @ curvature(slope) @ directions
    return gradient, (hessian + hessian.T) / 2, directions


def pair_curvature(products: Floats, misfits: Floats, a: Any, b: Any) -> Floats:
    """The Hessian of log det Σ + tr KS, where K = Σ⁻¹, for a stack of points.

    Parameter k adds uvᵀ + vuᵀ to Σ (or uuᵀ, if they are the same), where u and v are the vectors numbered
    a[k] and b[k]. `products` holds the vectors' products under K, and `misfits` those under K - KSK.
    """
    halves, other = np.where(a == b, 0.5, 1), products - 2 * misfits
    orders = (a, b), (b, a)
    terms = (products[:, i[:, None], j] * other[:, k[:, None], m] for i, k in orders for j, m in orders)
    return np.asarray(sum(terms) * np.outer(halves, halves))


def wishart_root(factor: Floats, n: float) -> Floats:
    """A square root of the covariance of S's upper triangle, for `n` rows of covariance factor·factorᵀ."""
    rows, columns = triangle(len(factor))
    root = factor[rows[:, None], rows] * factor[columns[:, None], columns]
    root += factor[rows[:, None], columns] * factor[columns[:, None], rows]
    return np.asarray(root / np.sqrt(np.where(rows == columns, 2 * n, n)))


def mean_information(
    samples: Sequence[tuple[int, Floats, Floats, Floats]], directions: Floats
) -> Information:
    """For a linear mean, and a free covariance matrix for each sample that is at its best given the mean.

    A sample is (n, Σ, residual rows, the derivative of the fitted rows in each coordinate of the mean).
    `directions` takes those coordinates to the mean's parameters; each Σ's upper triangle follows them.
    """
    size = len(samples[0][1])
    rows, columns = triangle(size)
    units = symmetric(np.diag(np.where(rows == columns, 1, 0.5**0.5)), size).transpose(2, 0, 1)
    corner, lost = np.zeros((2, directions.shape[1], directions.shape[1]))
    drifts, blocks = [directions], []
    for n, sigma, residuals, slopes in samples:
        factor = np.linalg.cholesky(sigma)
        whitener = np.linalg.inv(factor).T
        white, steps = slopes @ whitener, units * math.sqrt(2 / n)
        border = np.tensordot(white, residuals @ whitener @ steps, ([1, 2], [1, 2]))
        corner += np.tensordot(white, white, ([1, 2], [1, 2]))
        lost += border @ border.T
        blocks.append(wishart_root(np.asarray(factor, float), n))
        drifts.append(-blocks[-1] @ border.T)
    return ProfiledInformation(corner - lost, np.vstack(drifts), known=corner.diagonal(), blocks=blocks)


@dataclass(frozen=True, kw_only=True)
class ProfiledInformation(Information):
    """That of the mean's profile likelihood, which stays small however many covariance matrices there are."""

    known: Floats  # the diagonal of `matrix`, were those matrices known
    blocks: list[Floats]  # a square root of the covariance of each one's entries, given the mean

    def _spectrum(self) -> Floats:
        """The last entry stands for the covariance matrices, in which the likelihood always bends down."""
        size = np.sqrt(self.known)
        return np.append(np.linalg.eigvalsh(self.matrix / size / size[:, None]), 1)

    def covariance(self) -> Floats:
        whole, given = super().covariance(), block_diagonal([block @ block.T for block in self.blocks])
        whole[-len(given) :, -len(given) :] += given
        return whole

    def variances(self) -> Floats:
        whole, given = super().variances(), (np.vstack(self.blocks) ** 2).sum(axis=1)
        whole[-len(given) :] += given
        return whole
