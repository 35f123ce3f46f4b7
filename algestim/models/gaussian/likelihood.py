"""The normal likelihood and its observed information.

Information is given in coordinates in which the expected information is white. Nearly singular covariances
then keep their kinds and standard errors, which the raw Hessian would lose to rounding.
"""

import math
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


def wishart_roots(factors: Floats, counts: Floats) -> Floats:
    """For each of some samples, a square root of the covariance of S's upper triangle.

    Sample k has `counts[k]` rows, of covariance factors[k]·factors[k]ᵀ.
    """
    rows, columns = triangle(factors.shape[1])
    roots = factors[:, rows[:, None], rows] * factors[:, columns[:, None], columns]
    roots += factors[:, rows[:, None], columns] * factors[:, columns[:, None], rows]
    return np.asarray(roots / np.sqrt(counts[:, None, None] * np.where(rows == columns, 2, 1)))


def common_mean_information(counts: Floats, sigmas: Floats, gaps: Floats) -> Information:
    """For samples with one mean, whose covariance matrices are each at their best given that mean.

    `gaps` are the sample means less the common one. Each Σ's upper triangle follows the mean's parameters.
    """
    size = gaps.shape[1]
    rows, columns = triangle(size)
    units = symmetric(np.diag(np.where(rows == columns, 1, 0.5**0.5)), size)
    factors = np.asarray(np.linalg.cholesky(sigmas), float)
    whiteners = np.linalg.inv(factors).mT * np.sqrt(counts)[:, None, None]
    white_gaps = np.einsum("gi,gij->gj", gaps, whiteners) * np.sqrt(2 / counts)[:, None]
    borders = whiteners @ np.tensordot(white_gaps, units, 1)
    corner, blocks = (whiteners @ whiteners.mT).sum(axis=0), wishart_roots(factors, counts)
    return ProfiledInformation(
        corner - (borders @ borders.mT).sum(axis=0),
        np.vstack([np.eye(size), -(blocks @ borders.mT).reshape(-1, size)]),
        known=corner.diagonal(),
        blocks=blocks,
    )


@dataclass(frozen=True, kw_only=True)
class ProfiledInformation(Information):
    """That of the mean's profile likelihood, which stays small however many covariance matrices there are."""

    known: Floats  # the diagonal of `matrix`, were those matrices known
    blocks: Floats  # a square root of the covariance of each one's entries, given the mean

    def _spectrum(self) -> Floats:
        """The last entry stands for the covariance matrices, in which the likelihood always bends down."""
        size = np.sqrt(self.known)
        return np.append(np.linalg.eigvalsh(self.matrix / size / size[:, None]), 1)

    def covariance(self) -> Floats:
        whole, given = super().covariance(), block_diagonal(list(self.blocks @ self.blocks.mT))
        whole[-len(given) :, -len(given) :] += given
        return whole

    def covariance_of(self, slopes: Floats) -> Floats:
        return np.asarray(slopes @ self.covariance() @ slopes.T)

    def variances(self) -> Floats:
        whole, given = super().variances(), (self.blocks**2).sum(axis=2).ravel()
        whole[-len(given) :] += given
        return whole
