"""Starting values for structural equations.

Rival modes differ in what a factor means. So each start makes every factor resemble one of its indicators,
drawn at random, and reads the loadings and paths off that indicator's correlations.
"""

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.gaussian.sem.pattern import Integers, Pattern

_RELIABILITY = 0.8  # the correlation of a factor with the indicator that it resembles


def plausible_entries(pattern: Pattern, scatter: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A row of entries for each start, for data in standard units. Labels are not respected."""
    spreads = np.concatenate([np.sqrt(scatter.diagonal()), np.ones(pattern.size - pattern.observed)])
    correlation = scatter / np.outer(*[spreads[: pattern.observed]] * 2)
    proxies, rows, columns = _proxies(pattern, count, rng), pattern.rows, pattern.columns
    links = correlation[proxies[:, rows], proxies[:, columns]]
    signs = np.ones((count, pattern.size))
    for marker in np.flatnonzero(pattern.is_loading & ~pattern.is_free & pattern.is_present)[::-1]:
        signs[:, columns[marker]] = np.where(links[:, marker] * pattern.coefficients[marker] < 0, -1, 1)
    links *= signs[:, rows] * signs[:, columns]
    # Paths into one variable share what they explain, as do the covariances of one error.
    crowding = np.bincount(rows[pattern.is_path & pattern.is_present], minlength=pattern.size)
    paths = np.clip(links / _RELIABILITY, -_RELIABILITY, _RELIABILITY) / np.maximum(crowding[rows], 1)
    variances = np.where(crowding > 0, rng.uniform(0.2, 0.9, (count, pattern.size)), 1.0)
    is_exogenous = (crowding[rows] == 0) & (crowding[columns] == 0)
    errors = np.where(pattern.is_variance, variances[:, rows], links * is_exogenous / 2)
    entries = np.where(pattern.is_path, paths, errors) * pattern.sizes(spreads)
    return np.where(pattern.is_free, entries, pattern.coefficients)


def _proxies(pattern: Pattern, count: int, rng: np.random.Generator) -> Integers:
    """For each start and variable, an observed variable that stands in for it."""
    proxies = np.tile(np.arange(pattern.size), (count, 1))
    for factor in range(pattern.observed, pattern.size):
        indicators = pattern.rows[pattern.is_path & pattern.is_present & (pattern.columns == factor)]
        proxies[:, factor] = rng.choice(indicators, count) if len(indicators) else 0
    for _ in range((pattern.size - pattern.observed).bit_length()):  # down from factors of factors
        proxies = np.take_along_axis(proxies, proxies, axis=1)
    return proxies % pattern.observed
