"""Where to climb from. Narrow modes lie where an AR and an MA root nearly cancel, close to the circle."""

import math
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.series.angles import RIGHT_ANGLE, angles_of, filters_at, inverse_roots

_PEAKS = 4  # of the periodogram, each of which gets a guess


def random_angles(series: Floats, p: int, q: int, count: int, rng: np.random.Generator) -> Floats:
    """Uniform angles, or nearly cancelling roots beside a smaller model that is random or fitted."""
    angles = rng.uniform(0.02, RIGHT_ANGLE - 0.02, (count, p + q))
    if p + q <= 2:
        return angles
    shared = rng.choice([0, 1, 2], count, p=[0.3, 0.1, 0.6] if min(p, q) >= 2 else [0.6, 0.4, 0])
    for degree in range(1, min(p, q, 2) + 1):
        if size := int((shared == degree).sum()):
            rest = filters_at(rng.uniform(0.3, RIGHT_ANGLE - 0.3, (size, p + q - 2 * degree)), p - degree)
            fitted = rng.random(size) < 0.5
            rest.ar[fitted], rest.ma[fitted] = _regression_estimate(series, p - degree, q - degree)
            frequencies = math.pi * (rng.random(size) if degree == 2 else rng.integers(0, 2, size))
            gaps = 0.4 * (0.5 / len(series)) ** rng.random((2, size))
            offsets = (degree - 1) * gaps.max(axis=0) * rng.standard_normal(size)
            ar = -_with_roots(-rest.ar, 1 - gaps[0], frequencies, degree)
            ma = _with_roots(rest.ma, 1 - gaps[1], frequencies + offsets, degree)
            angles[shared == degree] = angles_of(ar, ma)
    return angles


def guessed_angles(series: Floats, p: int, q: int) -> Floats:
    """A regression estimate, and a narrow peak at each frequency that a smaller model leaves strongest."""
    ar, ma = _regression_estimate(series, p, q)
    guess = angles_of(ar[None], ma[None])
    if min(p, q) < 2:
        return guess
    ar, ma = _regression_estimate(series, p - 2, q - 2)
    length = 2 * len(series)
    power = np.abs(
        np.fft.rfft(series, length) * np.fft.rfft(np.r_[1, -ar], length) / np.fft.rfft(np.r_[1, ma], length)
    )
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] > power[2:]))
    frequencies = 2 * math.pi / length * peaks[np.argsort(-power[peaks])[:_PEAKS]]
    ones = np.ones((len(frequencies), 1))
    ar = -_with_roots(-ar * ones, 1 - ones[:, 0] / length, frequencies, 2)
    ma = _with_roots(ma * ones, 1 - 4 * ones[:, 0] / length, frequencies, 2)
    return np.concatenate([guess, angles_of(ar, ma)])


def _with_roots(terms: Floats, radii: Floats, frequencies: Any, degree: int) -> Floats:
    """Multiply each 1 + Σ terms·zᵏ by a factor with a real inverse root, or with a conjugate pair."""
    factor = [np.ones(len(terms)), -degree * radii * np.cos(frequencies), radii**2][: degree + 1]
    whole = np.column_stack([factor[0], terms])
    product = np.zeros((len(terms), whole.shape[1] + degree))
    for power, coefficient in enumerate(factor):
        product[:, power : power + whole.shape[1]] += coefficient[:, None] * whole
    return product[:, 1:]


def _regression_estimate(series: Floats, p: int, q: int) -> tuple[Floats, Floats]:
    """Hannan and Rissanen's: regress on past values, and on the past residuals of a long autoregression."""
    if p + q == 0:
        return np.zeros(0), np.zeros(0)
    series = series[-20_000:]  # enough for a start
    past = lagged(series, min(p + q + int(math.log(len(series)) ** 2 / 2), len(series) // 3))
    residuals = series - past @ np.linalg.lstsq(past, series)[0]
    slopes = np.asarray(
        np.linalg.lstsq(np.column_stack([lagged(series, p), lagged(residuals, q)]), series)[0], float
    )
    return -_inside(-slopes[:p]), _inside(slopes[p:])


def lagged(series: Floats, count: int) -> Floats:
    """Column k holds the values k + 1 steps earlier, and zeros before the start."""
    padded = np.r_[np.zeros(count), series]
    return np.asarray(padded[np.arange(len(series))[:, None] + np.arange(count - 1, -1, -1)])


def _inside(terms: Floats) -> Floats:
    """Move the roots of 1 + Σ terms·zᵏ outward until none is near the unit disc."""
    radius = np.abs(inverse_roots(terms)).max(initial=0.99)
    return np.asarray(terms * (0.99 / radius) ** np.arange(1, len(terms) + 1))
