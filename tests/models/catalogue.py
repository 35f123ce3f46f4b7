"""Random problems for every model, each with its likelihood written afresh for a local search.

The data are small and ill-fitting on purpose, since that is where several modes occur.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaln, ndtr

from algestim import models


@dataclass(frozen=True)
class Problem:
    """`loglik` takes rows of free coordinates and may give NaN; `starts(rng, count)` draws such rows."""

    kind: type
    data: object
    loglik: Callable
    starts: Callable
    settings: dict = field(default_factory=dict)

    @property
    def model(self):
        return self.kind(self.data, **self.settings)


def normal(sigma, scatter, n):
    """Log-likelihoods for a stack of covariance matrices, by Cholesky steps; NaN if not positive definite."""
    size = sigma.shape[-1]
    left = sigma.transpose(1, 2, 0).copy()
    right = np.broadcast_to(scatter, sigma.shape).transpose(1, 2, 0).copy()
    misfit = size * np.log(2 * np.pi)
    for k in range(size):
        misfit = misfit + np.log(left[k, k]) + right[k, k] / left[k, k]
        ratios = left[k + 1 :, k] / left[k, k]
        for matrix in (left, right):
            matrix[k + 1 :] -= ratios[:, None] * matrix[k]
            matrix[:, k + 1 :] -= ratios * matrix[:, k, None]
    return -n / 2 * misfit


def scattered(spread, size):
    return lambda rng, count: spread * rng.standard_normal((count, size))


def odd_rows(rng, size):
    mixing = rng.standard_normal((size, size)) * np.exp(rng.standard_normal(size))
    return rng.standard_normal((size + rng.integers(2, 8), size)) @ mixing


def moments(rows):
    return np.cov(rows.T, bias=True), len(rows)


def cauchy(rng):
    x = rng.standard_cauchy(rng.integers(2, 15)) * rng.choice([1, 10])
    scale = rng.choice([0.5, 1, 2])
    return Problem(
        models.CauchyLocation,
        x,
        lambda mu: -np.log(np.pi * scale * (1 + ((x - mu) / scale) ** 2)).sum(axis=1),
        lambda rng, count: rng.choice(x, (count, 1)) + rng.standard_normal((count, 1)),
        {"scale": scale},
    )


def behrens_fisher(rng, size=1):
    groups = [
        3 * rng.standard_normal(size)
        + rng.standard_normal((size + rng.integers(2, 6), size)) * rng.uniform(0.3, 2)
        for _ in range(rng.integers(2, 7 if size == 1 else 4))
    ]

    def loglik(mu):
        scatters = [np.einsum("kni,knj->kij", g - mu[:, None], g - mu[:, None]) / len(g) for g in groups]
        return sum(normal(scatter, scatter, len(g)) for scatter, g in zip(scatters, groups, strict=True))

    return Problem(models.BehrensFisher, groups, loglik, scattered(4, size))


def correlation(rng, size=3):
    rows = odd_rows(rng, size)
    rows *= rng.uniform(0.2, 1.2, size) / rows.std(axis=0)
    below = np.tril_indices(size, -1)

    def loglik(free):
        factor = np.tile(np.eye(size), (len(free), 1, 1))
        factor[:, *below] = free
        factor /= np.linalg.norm(factor, axis=2, keepdims=True)
        return normal(factor @ factor.swapaxes(1, 2), *moments(rows))

    return Problem(models.Correlation, models.Covariance.of(rows), loglik, scattered(2, len(below[0])))


def _linear(kind, rows, basis, settings):
    """The first matrix of `basis` is the identity."""
    scatter, n = moments(rows)
    unit = scatter.trace() / len(scatter)

    def starts(rng, count):
        free = rng.standard_normal((count, len(basis)))
        least = np.linalg.eigvalsh(np.tensordot(free, basis, 1))[:, 0]
        free[:, 0] += rng.exponential(0.5, count) - least
        return free

    return Problem(
        kind, rows, lambda free: normal(unit * np.tensordot(free, basis, 1), scatter, n), starts, settings
    )


def toeplitz(rng):
    size = rng.integers(3, 5)
    bands = [np.eye(size)] + [np.eye(size, k=lag) + np.eye(size, k=-lag) for lag in range(1, size)]
    return _linear(models.Toeplitz, odd_rows(rng, size), np.array(bands), {})


def linear_covariance(rng):
    basis = np.array([np.eye(3), [[1, 2, 0], [2, 0, -1], [0, -1, 3]], [[0, 1, 1], [1, 2, 0], [1, 0, -1]]])
    return _linear(models.LinearCovariance, odd_rows(rng, 3), basis, {"basis": basis})


def gaussian_graph(rng):
    rows, edges = odd_rows(rng, 4), [(0, 1), (1, 2), (2, 3), (0, 3)]
    scatter, n = moments(rows)
    spread = np.sqrt(scatter.diagonal())
    i, j = np.array([(k, k) for k in range(4)] + edges).T

    def loglik(free):
        precision = np.zeros((len(free), 4, 4))
        precision[:, i, j] = precision[:, j, i] = free / spread[i] / spread[j]
        log_det = -2 * normal(precision, 0.0, 1) - 4 * np.log(2 * np.pi)
        return -n / 2 * (4 * np.log(2 * np.pi) - log_det + (precision * scatter).sum(axis=(1, 2)))

    def starts(rng, count):
        return rng.uniform(-0.4, 0.4, (count, 8)) + 2 * (i == j)

    return Problem(models.GaussianGraph, rows, loglik, starts, {"edges": edges})


def factor(rng, size=4):
    rows = rng.standard_normal((30, 2)) @ rng.standard_normal((2, size)) + rng.standard_normal((30, size))
    scatter, n = moments(rows)

    def loglik(free):
        loadings, deviations = free[:, :size], free[:, size:]
        return normal(
            loadings[:, None] * loadings[..., None] + deviations[:, None] ** 2 * np.eye(size), scatter, n
        )

    return Problem(models.FactorModel, rows, loglik, scattered(1, 2 * size))


def sur(rng):
    n, width = rng.integers(7, 10), rng.integers(1, 3)
    designs = [np.column_stack([rng.standard_normal(n), np.ones(n)])[:, :width] for _ in range(2)]
    # Each response follows the other's regressor.
    responses = [3 * design[:, 0] + rng.uniform(0.2, 2) * rng.standard_normal(n) for design in designs[::-1]]
    return _regressions(responses, designs)


def sur_with_shared_regressors(rng):
    pool = rng.standard_normal((rng.integers(8, 11), 3))
    responses = 3 * pool[:, [2, 0, 1]] + rng.uniform(0.2, 2) * rng.standard_normal(pool.shape)
    return _regressions(list(responses.T), [pool[:, own] for own in ([0, 1], [1, 2], [2, 0])])


def _regressions(responses, designs):
    n, width = designs[0].shape

    def loglik(free):
        pairs = zip(responses, designs, np.split(free, len(designs), axis=1), strict=True)
        errors = np.stack([y - beta @ design.T for y, design, beta in pairs], axis=1)
        scatter = errors @ errors.swapaxes(1, 2) / n
        return normal(scatter, scatter, n)

    return Problem(models.SUR, responses, loglik, scattered(5, len(designs) * width), {"regressors": designs})


def variance_components(rng, reml=False):
    sizes = [*rng.integers(1, 3, 2), *rng.integers(4, 12, rng.integers(1, 3))]
    groups = [rng.normal(rng.normal(0, 2 if n < 3 else 0.3), 1, n) for n in sizes]

    def loglik(free):
        mu, between, within = free[:, 0], free[:, 1] ** 2, np.exp(free[:, 2])
        misfit, precision = 0, 0
        for y in groups:
            errors, total = y - mu[:, None], within + len(y) * between
            misfit += (len(y) - 1) * np.log(within) + np.log(total) + len(y) * np.log(2 * np.pi)
            misfit += ((errors**2).sum(axis=1) - between / total * errors.sum(axis=1) ** 2) / within
            precision += len(y) / total
        return -(misfit + reml * np.log(precision / (2 * np.pi))) / 2

    return Problem(models.VarianceComponents, groups, loglik, scattered(1.5, 3), {"reml": reml})


def cell_loglik(counts, cells):
    """`cells` has a table of probabilities in each row."""
    counts, cells = counts.ravel(), cells.reshape(len(cells), -1)
    constant = gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()
    return constant + np.log(cells[:, counts > 0]) @ counts[counts > 0]


def odd_counts(rng, shape, least=0):
    shares = rng.dirichlet(np.ones(np.prod(shape)))
    return least + rng.multinomial(rng.choice([20, 60, 400]), shares).reshape(shape)


def cauchy_regression(rng):
    """A line with Cauchy errors, whose slope is bounded."""
    x = rng.permutation(np.arange(-3, 4))[: rng.integers(3, 6)]
    y = (4 * rng.standard_cauchy(len(x))).round(2)

    def loglik(free):
        return -np.log1p((y - free[:, :1] - 3 * np.sin(free[:, 1:]) * x) ** 2).sum(axis=1)

    settings = {"parameters": ["a", "b"], "data": {"x": x, "y": y}, "where": ["-3 <= b <= 3"]}
    return Problem(models.Likelihood, "-log(1 + (y - a - b*x)^2)", loglik, scattered(6, 2), settings)


def curved_normal(rng):
    """A normal mean that lies on an ellipse."""
    points = rng.standard_normal((4, 2)).round(2)

    def loglik(angle):
        return -((points[:, 0] - 2 * np.cos(angle)) ** 2 + (points[:, 1] - np.sin(angle)) ** 2).sum(1) / 2

    data = {"x": points[:, 0], "y": points[:, 1]}
    settings = {"parameters": ["a", "b"], "data": data, "subject_to": ["a^2 + 4*b^2 = 4"]}
    return Problem(models.Likelihood, "-((x - a)^2 + (y - b)^2)/2", loglik, scattered(3, 1), settings)


def multinomial(rng):
    """Cell probabilities are cubic in one parameter, and wind through the simplex."""
    counts = odd_counts(rng, 5)
    mixing = np.array([rng.multinomial(15, rng.dirichlet(np.full(5, 0.2))) + 1 for _ in range(4)])
    pieces = ["(1 - t)^3", "3*t*(1 - t)^2", "3*t^2*(1 - t)", "t^3"]
    cells = [" + ".join(f"{k}/20*{p}" for k, p in zip(row, pieces, strict=True)) for row in mixing.T]

    def loglik(free):
        t, k = np.sin(free) ** 2, np.arange(4)
        return cell_loglik(counts, ([1, 3, 3, 1] * t**k * (1 - t) ** (3 - k)) @ mixing / 20)

    settings = {"probabilities": cells, "parameters": ["t"], "where": ["0 <= t <= 1"]}
    return Problem(models.Multinomial, counts, loglik, scattered(1, 1), settings)


def blood_groups(rng):
    counts = odd_counts(rng, 4)
    cells = ["p^2 + 2*p*(1 - p - q)", "q^2 + 2*q*(1 - p - q)", "2*p*q", "(1 - p - q)^2"]

    def loglik(free):
        p, q, r = (free**2).T / (free**2).sum(axis=1)
        return cell_loglik(counts, np.column_stack([p * (p + 2 * r), q * (q + 2 * r), 2 * p * q, r * r]))

    settings = {"probabilities": cells, "parameters": ["p", "q"], "where": ["p >= 0", "q >= 0", "p + q <= 1"]}
    return Problem(models.Multinomial, counts, loglik, scattered(1, 3), settings)


def low_rank(rng):
    """A table of rank 2 with no negative cell has factors with no negative entry."""
    width = rng.integers(3, 5)
    counts = odd_counts(rng, (3, width), least=rng.integers(2))

    def loglik(free):
        cells = free[:, :6].reshape(-1, 3, 2) ** 2 @ free[:, 6:].reshape(-1, 2, width) ** 2
        return cell_loglik(counts, cells / cells.sum(axis=(1, 2), keepdims=True))

    return Problem(models.LowRankTable, counts, loglik, scattered(1, 6 + 2 * width), {"rank": 2})


def polychoric(rng):
    """The distribution function comes from Sheppard's integral over the angle arcsin ρ."""
    counts = odd_counts(rng, rng.integers(2, 4, 2))
    counts[0] += ~counts.any(axis=0)
    counts[:, 0] += ~counts.any(axis=1)
    nodes, weights = np.polynomial.legendre.leggauss(24)

    def cuts(free):
        steps = np.column_stack([free[:, 0], np.exp(free[:, 1:])])
        return np.pad(steps.cumsum(axis=1).clip(-8, 8), [(0, 0), (1, 1)], constant_values=(-9, 9))

    def loglik(free):
        h, k = cuts(free[:, 1 : len(counts)])[:, :, None], cuts(free[:, len(counts) :])[:, None]
        top = 1.35 * np.tanh(free[:, :1, None])  # the quadrature is exact to rounding up to |ρ| = 0.975
        angles = top * (1 + nodes[:, None, None, None]) / 2
        density = np.exp(-(h**2 + k**2 - 2 * h * k * np.sin(angles)) / (2 * np.cos(angles) ** 2))
        below = ndtr(h) * ndtr(k) + top * np.tensordot(weights, density, 1) / (4 * np.pi)
        return cell_loglik(counts, np.diff(np.diff(below, axis=1), axis=2))

    return Problem(models.Polychoric, counts, loglik, scattered(0.7, sum(counts.shape) - 1))


def logit(rng):
    x = rng.standard_t(2, (rng.integers(8, 40), rng.integers(1, 4)))
    y = rng.logistic(size=len(x)) < x @ rng.standard_normal(x.shape[1])

    def loglik(beta):
        predictors = beta[:, :1] + beta[:, 1:] @ x.T
        return -np.logaddexp(0, np.where(y, -predictors, predictors)).sum(axis=1)

    return Problem(models.Logit, y, loglik, scattered(2, 1 + x.shape[1]), {"X": x})


PROBLEMS = {
    "cauchy": cauchy,
    "behrens-fisher": behrens_fisher,
    "behrens-fisher-2": lambda rng: behrens_fisher(rng, 2),
    "correlation-2": lambda rng: correlation(rng, 2),
    "correlation-3": correlation,
    "toeplitz": toeplitz,
    "linear-covariance": linear_covariance,
    "gaussian-graph": gaussian_graph,
    "factor": factor,
    "sur": sur,
    "sur-3": sur_with_shared_regressors,
    "variance-components": variance_components,
    "variance-components-reml": lambda rng: variance_components(rng, True),
    "likelihood-faces": cauchy_regression,
    "likelihood-equality": curved_normal,
    "multinomial": multinomial,
    "multinomial-2": blood_groups,
    "low-rank": low_rank,
    "polychoric": polychoric,
    "logit": logit,
}


def local_maxima(loglik, points, steps=150):
    """The heights that BFGS reaches from each row of `points`, all climbing at once."""

    def height(rows):
        with np.errstate(all="ignore"):
            return np.nan_to_num(loglik(rows), nan=-1e300, neginf=-1e300, posinf=-1e300)

    def slope(rows, base):
        probes = rows[:, None] + 1e-7 * np.eye(size)
        return np.clip((height(probes.reshape(-1, size)).reshape(-1, size) - base[:, None]), -1, 1) / 1e-7

    size, reached = points.shape[1], height(points)
    climbers = np.arange(len(points))
    gradient, inverse = slope(points, reached), np.tile(0.1 * np.eye(size), (len(points), 1, 1))
    for _ in range(steps):
        step = (inverse @ gradient[..., None])[..., 0]
        step /= np.maximum(np.linalg.norm(step, axis=1) / (1 + np.linalg.norm(points, axis=1)), 1)[:, None]
        before, trial = reached[climbers], height(points + step)
        for _ in range(12):
            if not (short := trial <= before).any():
                break
            step[short] /= 4
            trial[short] = height(points[short] + step[short])
        reached[climbers] = np.maximum(before, trial)
        if not (going := trial > before + 1e-10).any():
            break
        climbers, step, inverse = climbers[going], step[going], inverse[going]
        points = points[going] + step
        change = gradient[going] - (gradient := slope(points, trial[going]))
        bend = (step * change).sum(axis=1)
        weight = np.divide(1, bend, out=np.zeros_like(bend), where=bend > 1e-14)[:, None, None]
        turn = np.eye(size) - weight * step[..., None] * change[:, None]
        inverse = turn @ inverse @ turn.swapaxes(1, 2) + weight * step[..., None] * step[:, None]
    return reached
