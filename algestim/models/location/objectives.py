"""The likelihoods of the location models, for climbs, intervals and pictures."""

import numpy as np

from algestim.algebra.matrices import LOG_2PI, triangle
from algestim.data.arrays import Floats
from algestim.runtime.deadline import checked
from algestim.search.objective import Derivatives, Objective

_TERMS_AT_ONCE = 1 << 16


class CauchyObjective(Objective):
    """The coordinate is the distance from `origin`, in units of the scale."""

    def __init__(self, values: Floats, counts: Floats, scale: float, level: float, origin: float) -> None:
        self.places, self.counts = (values - origin) / scale, counts
        self.scale, self.level, self.origin = scale, level, origin
        self.lower, self.upper, self.cost = np.array([-np.inf]), np.array([np.inf]), 200 + 25 * len(values)

    def derivatives(self, points: Floats) -> Derivatives:
        sums, step = np.empty((3, len(points))), max(_TERMS_AT_ONCE // len(self.places), 1)
        for first in checked(range(0, len(points), step)):
            gaps = self.places - points[first : first + step]
            damping = 1 / (1 + gaps**2)
            terms = -np.log1p(gaps**2), 2 * gaps * damping, 2 * damping * (2 * damping - 1)
            sums[:, first : first + step] = [term @ self.counts for term in terms]
        return Derivatives(self.level + sums[0], sums[1, :, None], sums[2, :, None, None])

    def params(self, points: Floats) -> Floats:
        return self.origin + self.scale * points

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self.places, (count, 1))


def profile_level(counts: Floats, scatters: Floats) -> float:
    """The log-likelihood of normal groups that each have their own mean and covariance."""
    return float(-counts @ (scatters.shape[1] * (LOG_2PI + 1) + np.linalg.slogdet(scatters)[1]) / 2)


def with_best_covariances(means: Floats, scatters: Floats, points: Floats) -> Floats:
    """The parameters for each common mean in `points`: the mean, and each group's moments about it."""
    (rows, columns), gaps = triangle(points.shape[1]), means - points[:, None]
    sigmas = scatters[:, rows, columns] + gaps[..., rows] * gaps[..., columns]
    return np.hstack([points, sigmas.reshape(len(points), -1)])


class MeanProfile(Objective):
    """The coordinates are the common mean, with each group's covariance at its best for it."""

    def __init__(self, counts: Floats, means: Floats, scatters: Floats) -> None:
        size = means.shape[1]
        self.counts, self.means, self.scatters = counts, means, scatters
        self.whiteners = np.linalg.inv(np.linalg.cholesky(scatters))
        self.precisions = self.whiteners.swapaxes(1, 2) @ self.whiteners
        self.level = profile_level(counts, scatters)
        self.lower, self.upper = np.full(size, -np.inf), np.full(size, np.inf)
        self.cost = 2000 + 10 * scatters.size + size**3

    def derivatives(self, points: Floats) -> Derivatives:
        white = np.einsum("gij,kgj->kgi", self.whiteners, self.means - points[:, None])
        distances, pulls = (white**2).sum(axis=2), np.einsum("gji,kgj->kgi", self.whiteners, white)
        weights = self.counts / (1 + distances)
        outward = (pulls * (2 * weights / (1 + distances))[..., None]).swapaxes(1, 2) @ pulls
        return Derivatives(
            self.level - np.log1p(distances) @ self.counts / 2,
            np.einsum("kg,kgi->ki", weights, pulls),
            np.tensordot(weights, self.precisions, 1) - outward,
        )

    def params(self, points: Floats) -> Floats:
        return with_best_covariances(self.means, self.scatters, points)

    def guesses(self) -> Floats:
        return self.means

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Every critical point is a mean of the groups' means, weighted by multiples of their precisions."""
        weights = rng.dirichlet(np.full(len(self.means), 0.3), count)
        pulls = weights @ (self.precisions @ self.means[..., None])[..., 0]
        return np.asarray(
            np.linalg.solve(np.tensordot(weights, self.precisions, 1), pulls[..., None])[..., 0]
        )


class CommonMeanObjective(Objective):
    """The coordinates are the mean and each group's covariances, in the units of `mean` and `sigmas`.

    `origin` is that point. A variance enters by its logarithm, in which the likelihood is more like a
    parabola.
    """

    def __init__(self, counts: Floats, means: Floats, scatters: Floats, mean: Floats, sigmas: Floats) -> None:
        groups, size = means.shape
        spreads = np.sqrt(sigmas.diagonal(0, 1, 2))
        squares = spreads[:, :, None] * spreads[:, None]
        rows, columns = triangle(size)
        self.counts, self.gaps, self.scatters = counts, (means - mean) / spreads, scatters / squares
        self.ratios = spreads.min(axis=0) / spreads  # a unit of the mean, in each group's standard deviations
        self.level = -counts @ (np.log(spreads).sum(axis=1) + size * LOG_2PI / 2)
        self.shift = np.r_[mean, np.zeros(groups * len(rows))]
        self.scale = np.r_[spreads.min(axis=0), squares[:, rows, columns].ravel()]
        self.is_variance = np.r_[np.zeros(size, bool), np.tile(rows == columns, groups)]
        self.origin = np.r_[
            np.zeros(size), ((sigmas / squares)[:, rows, columns] * (rows != columns)).ravel()
        ]
        self.basis = np.zeros((len(rows), size, size))
        self.basis[range(len(rows)), rows, columns] = self.basis[range(len(rows)), columns, rows] = 1
        self.upper = np.where(self.is_variance, 200, np.inf)
        self.lower, self.cost = -self.upper, groups * (1000 + 3 * len(rows) ** 2 * size**2)

    def _entries(self, points: Floats) -> Floats:
        return np.where(self.is_variance, np.exp(np.where(self.is_variance, points, 0)), points)

    def derivatives(self, points: Floats) -> Derivatives:
        (groups, size), count, entries = self.gaps.shape, len(points), self._entries(points)
        sigmas = np.tensordot(entries[:, size:].reshape(count, groups, -1), self.basis, 1)
        values, axes = np.linalg.eigh(sigmas)
        precisions = axes / values[..., None, :] @ axes.swapaxes(2, 3)
        gaps = self.gaps - entries[:, None, :size] * self.ratios
        pulls = np.einsum("kgij,kgj->kgi", precisions, gaps)
        misfits = precisions @ self.scatters + pulls[..., None] * gaps[..., None, :]  # Σ⁻¹(S + rrᵀ)
        turns = precisions[:, :, None] @ self.basis  # Σ⁻¹ times the derivative of Σ in each entry
        logliks = self.level - (np.log(values).sum(axis=2) + np.einsum("kgii->kg", misfits)) @ self.counts / 2

        n, identity = self.counts, np.eye(size)
        by_mean = np.einsum("g,gi,kgi->ki", n, self.ratios, pulls)
        by_entry = np.einsum("g,kgaij,kgji->kga", n / 2, turns, misfits - identity)
        gradients = np.hstack([by_mean, by_entry.reshape(count, -1)])
        curvatures = np.zeros((count, *2 * entries.shape[1:]))
        curvatures[:, :size, :size] = np.einsum("g,gi,kgij,gj->kij", n, self.ratios, precisions, self.ratios)
        mixed = np.einsum("g,gi,kgaij,kgj->kiga", n, self.ratios, turns, pulls).reshape(count, size, -1)
        curvatures[:, :size, size:], curvatures[:, size:, :size] = mixed, mixed.swapaxes(1, 2)
        blocks = np.einsum("kgaij,kgbji->kgab", turns, turns @ (misfits - identity / 2)[:, :, None])
        places = np.arange(size, entries.shape[1]).reshape(groups, -1)
        curvatures[:, places[:, :, None], places[:, None]] = n[:, None, None] * blocks

        slopes = np.where(self.is_variance, entries, 1)
        gradients *= slopes
        curvatures *= slopes[:, :, None] * slopes[:, None]
        diagonal = np.arange(entries.shape[1])
        curvatures[:, diagonal, diagonal] -= gradients * self.is_variance
        return Derivatives(logliks, gradients, curvatures)

    def params(self, points: Floats) -> Floats:
        return np.asarray(self.shift + self.scale * self._entries(points))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        starts, size = np.tile(self.origin, (count, 1)), self.gaps.shape[1]
        starts[:, :size] = rng.dirichlet(np.ones(len(self.gaps)), count) @ (self.gaps / self.ratios)
        return starts
