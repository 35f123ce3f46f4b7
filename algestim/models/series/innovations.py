"""The exact likelihood of ARMA models, eight at a time, by a banded Cholesky factor (Ansley, 1979).

Filtering the series by the AR part leaves a covariance matrix with a narrow band. The first p values are
filtered by the shorter AR models that share the partial autocorrelations, and their covariances come from a
square root, so that no digits are lost near the edge of stationarity.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.kernels.aligned import aligned_parts
from algestim.kernels.lanes import anywhere, read, splat, write
from algestim.kernels.numbers.vectors import WIDTH
from algestim.models.series.angles import Filters
from algestim.runtime.compiled import inner, lean_kernel

# What the factor keeps of each time. The weights of the earlier innovations follow, the latest first.
_PRECISION, _SERIES, _CONSTANT, _WEIGHTS = range(4)


class Sums(NamedTuple):
    """log det Γ and three products in Γ⁻¹, where Γ is the covariance for an innovation variance of 1."""

    log_det: Floats
    series: Floats  # of the series with itself
    cross: Floats  # with the constant 1
    constant: Floats  # of the constant with itself


class Innovations(NamedTuple):
    """The errors of predicting each value from those before it, for one model."""

    series: Floats
    constant: Floats  # the same errors for a series of ones
    variances: Floats
    weights: Floats  # (times, q): of the last q errors in the AR-filtered series, from time p on


def sums(series: Floats, filters: Filters) -> Sums:
    recent = 2 ** max(filters.ar.shape[1], filters.ma.shape[1]).bit_length()
    return Sums(*_run(series, filters, recent, recent - 1)[0])


def innovations(series: Floats, filters: Filters) -> Innovations:
    factor = _run(series, filters, len(series), -1)[1][:, 0].reshape(len(series), -1)
    weights = factor[:, _WEIGHTS : _WEIGHTS + filters.ma.shape[1]]
    return Innovations(factor[:, _SERIES], factor[:, _CONSTANT], 1 / factor[:, _PRECISION], weights)


def _run(series: Floats, filters: Filters, times: int, mask: int) -> tuple[Floats, Floats]:
    """Time t is kept in row `t & mask` of the factor."""
    (count, p), q = filters.ar.shape, filters.ma.shape[1]
    band = max(p - 1, q) + 1
    rows = (
        times * (_WEIGHTS + band - 1),
        2 * p + q + 2,
        (p + 1) ** 2,
        (p + q) ** 2,
        (p + q + 1) * band,
        band + 4,
    )
    found, (factor, *parts) = np.empty((4, count)), aligned_parts(rows)
    _factorise(series, filters.partials, filters.deviations, filters.ma, mask, found, factor, *parts)
    return found, factor


@lean_kernel
def _factorise(
    series: Any,
    partials: Any,
    deviations: Any,
    ma: Any,
    mask: int,
    found: Any,
    factor: Any,
    model: Any,
    lattice: Any,
    loadings: Any,
    head: Any,
    scratch: Any,
) -> None:
    count, p, q = len(ma), partials.shape[1], ma.shape[1]
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            row = min(first + lane, count - 1)
            for j in range(p):
                model[j, lane], model[p + j, lane] = partials[row, j], deviations[row, j]
            model[2 * p, lane] = model[2 * p + 1, lane] = 1.0
            for j in range(q):
                model[2 * p + 2 + j, lane] = ma[row, j]
        _load_first_values(p, q, model, lattice, loadings)
        _covariances(p, q, model, loadings, head)
        _eliminate(series, p, q, lattice, head, mask, factor, scratch)
        for lane in range(min(WIDTH, count - first)):
            for k in range(4):
                found[k, first + lane] = scratch[k, lane]


@inner
def _load_first_values(p: int, q: int, model: Any, lattice: Any, loadings: Any) -> None:
    """Write the AR model of each order, and the first p filtered values in p + q independent normals."""
    size = p + q
    for order in range(1, p + 1):
        partial, above = read(model, order - 1), (order - 1) * p
        for i in range(order - 1):
            shorter = read(lattice, above + i) - partial * read(lattice, above + order - 2 - i)
            write(lattice, order * p + i, shorter)
        write(lattice, order * p + order - 1, partial)
    for normal in range(size):
        column = normal * size
        for t in range(size):  # the AR part alone, from time -q
            order = min(t, p)
            value = read(model, p + order) if t == normal else splat(0.0)
            for i in range(order):
                value = value + read(lattice, order * p + i) * read(loadings, column + t - 1 - i)
            write(loadings, column + t, value)
        for t in range(p):  # the series
            value = splat(0.0)
            for j in range(q + 1):
                value = value + read(model, 2 * p + 1 + j) * read(loadings, column + t + q - j)
            write(loadings, column + t, value)
        for t in range(p - 1, 0, -1):  # the filtered series
            value = read(loadings, column + t)
            for i in range(t):
                value = value - read(lattice, t * p + i) * read(loadings, column + t - 1 - i)
            write(loadings, column + t, value)


@inner
def _covariances(p: int, q: int, model: Any, loadings: Any, head: Any) -> None:
    """The band of the filtered series up to time p + q, after which it does not change."""
    size, band, ma = p + q, max(p - 1, q) + 1, 2 * p + 1
    for t in range(size + 1):
        for lag in range(min(t + 1, band)):
            total, earlier = splat(0.0), t - lag
            if t < p:
                for normal in range(size):
                    column = normal * size
                    total = total + read(loadings, column + t) * read(loadings, column + earlier)
            else:
                for j in range(lag, q + 1):
                    if earlier >= p:
                        total = total + read(model, ma + j) * read(model, ma + j - lag)
                    else:
                        total = total + read(model, ma + j) * read(loadings, (t + q - j) * size + earlier)
            write(head, t * band + lag, total)


@inner
def _eliminate(
    series: Any, p: int, q: int, lattice: Any, head: Any, mask: int, factor: Any, scratch: Any
) -> None:
    """Leave the four sums in the first rows of `scratch`."""
    band = max(p - 1, q) + 1
    width = _WEIGHTS + band - 1
    product, squares, cross, constant = splat(1.0), splat(0.0), splat(0.0), splat(0.0)
    write(scratch, 0, 0.0)
    for t in range(len(series)):
        order, here, covariances = min(t, p), (t & mask) * width, min(t, p + q) * band
        error, level, variance = splat(series[t]), splat(1.0), read(head, covariances)
        for i in range(order):
            coefficient = read(lattice, order * p + i)
            error, level = error - coefficient * series[t - 1 - i], level - coefficient
        reach = t if t < p else min(t, q)
        for lag in range(reach, 0, -1):
            there, covariance = ((t - lag) & mask) * width, read(head, covariances + lag)
            for further in range(lag + 1, reach + 1):
                weight = read(factor, there + _WEIGHTS + further - lag - 1)
                covariance = covariance - read(scratch, 4 + further) * weight
            weight = covariance * read(factor, there + _PRECISION)
            write(scratch, 4 + lag, covariance)
            write(factor, here + _WEIGHTS + lag - 1, weight)
            variance = variance - covariance * weight
            error = error - weight * read(factor, there + _SERIES)
            level = level - weight * read(factor, there + _CONSTANT)
        precision = 1.0 / variance
        write(factor, here + _PRECISION, precision)
        write(factor, here + _SERIES, error)
        write(factor, here + _CONSTANT, level)
        squares, cross = squares + error * error * precision, cross + error * level * precision
        constant, product = constant + level * level * precision, product * variance
        if anywhere(product > 1e100) or t == len(series) - 1:
            write(scratch, 1, product)
            for lane in range(WIDTH):
                scratch[0, lane] += math.log(scratch[1, lane])
            product = splat(1.0)
    write(scratch, 1, squares)
    write(scratch, 2, cross)
    write(scratch, 3, constant)
