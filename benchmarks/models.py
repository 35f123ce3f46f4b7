"""Fits of the continuous models, small and large, beside local optimisers."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import statsmodels.api as sm
from scipy import stats

from algestim import Covariance, models
from benchmarks.harness import Row, best_time


def _answer(kind: Any, *arguments: Any) -> object:
    """From the data to all that a user reads, the proof included."""
    fit = kind(*arguments).fit(workers=1)
    return fit.params, fit.bse, fit.optimality


def _warm(job: Any) -> float:
    job()
    return best_time(job)


def _mixed_model(groups: list[Any]) -> object:
    y, labels = np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups)))
    with warnings.catch_warnings(action="ignore"):
        return sm.MixedLM(y, np.ones(len(y)), labels).fit(reml=False).bse


def measure() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for n in (5, 1000, 10_000):
        x = rng.standard_cauchy(n)
        ours, local = partial(_answer, models.CauchyLocation, x), partial(stats.cauchy.fit, x, fscale=1)
        yield Row(f"CauchyLocation, {n:,} observations", _warm(ours), "scipy, one local search", _warm(local))
    for count in (3, 100, 1000):
        groups = [rng.normal(rng.normal(0, 5), 1, 6) for _ in range(count)]
        yield Row(f"BehrensFisher, {count:,} groups", _warm(partial(_answer, models.BehrensFisher, groups)))
    for count in (5, 1000):
        groups = [rng.normal(rng.normal(), 1, rng.integers(2, 40)) for _ in range(count)]
        seconds = _warm(partial(_answer, models.VarianceComponents, groups))
        peer = _warm(partial(_mixed_model, groups))
        yield Row(f"VarianceComponents, {count:,} groups", seconds, "statsmodels MixedLM", peer, 2)
    rows = (rng.standard_normal((10**6, 4)) + rng.standard_normal((10**6, 1))) / 2**0.5
    cycle = [(0, 1), (1, 2), (2, 3), (0, 3)]
    for kind, *more in [
        [models.Correlation],
        [models.Toeplitz],
        [models.FactorModel],
        [models.GaussianGraph, cycle],
    ]:
        seconds = _warm(partial(_answer, kind, rows, *more))
        yield Row(
            f"{kind.__name__}, a million rows of 4", seconds, "numpy.cov", _warm(partial(np.cov, rows.T))
        )
    for size, count in ((3, 2000), (3, 20_000), (4, 200)):
        samples = rng.standard_normal((count, 20, size))
        statistics = np.array([Covariance.of(sample).S[np.triu_indices(size)] for sample in samples])
        family = models.Correlation(samples[0]).root_search().family({})
        yield Row(
            f"Correlation.fit_many, {count:,} data sets of 20×{size}",
            best_time(partial(_estimates, samples), 2),
            "Family.solve_many",
            best_time(partial(family.solve_many, statistics, workers=1), 2),
            0.5,
        )


def _estimates(samples: Any) -> list[float]:
    return [fit.llf for fit in models.Correlation.fit_many(samples, workers=1)]
