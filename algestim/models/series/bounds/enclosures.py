"""What the bounds need in flint's balls: the moments of a series, and the likelihood at one point."""

import math
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly

from algestim.data.arrays import Floats
from algestim.models.series.objective import Problem
from algestim.runtime.precision import working_bits
from algestim.search.candidates import enclose

_BITS = 128


def _exact_values(series: Floats, problem: Problem) -> Any:
    """The row `problem.values`, without its rounding."""
    shift = arb_mat([[problem.centre] * len(series)])
    return (arb_mat([series.tolist()]) - shift) * arb(1 / problem.scale)


def ar_moments(series: Floats, problem: Problem) -> Floats:
    """The coefficients of the AR(2) sum of squares, each with its error, in r₂ and u = 1 - r₁.

    Rows 0 to 8 are those of r₂²u², r₂²u, r₂², r₂u², ... 1 at a mean of zero. The last three give the
    product with the constant, b = (y₁ + yₙ) + r₂(y₂ + yₙ₋₁) + u(1 - r₂)(y₂ + ... + yₙ₋₁).
    """
    n = len(series)
    with working_bits(_BITS):
        y = _exact_values(series, problem).entries()
        shifts = arb_mat([y, [*y[1:], 0], [*y[2:], 0, 0], [1] * n])
        lag0, lag1, lag2, total = (shifts * arb_mat(n, 1, y)).entries()
        # Box and Jenkins's form: the sum of squares is a'Da, for the coefficients a of the AR polynomial.
        d11, d12 = lag0 - y[0] * y[0] - y[-1] * y[-1], lag1 - y[0] * y[1] - y[-1] * y[-2]
        d22 = d11 - y[1] * y[1] - y[-2] * y[-2]
        moments = [
            *(d11, 2 * (d12 - d11), d11 - 2 * d12 + d22),
            *(-2 * d11, -2 * (lag1 + d12 - 2 * d11), -2 * (lag2 - lag1 - d12 + d11)),
            *(d11, 2 * (lag1 - d11), lag0 - 2 * lag1 + d11),
            *((y[0] + y[-1], y[1] + y[-2], total - y[0] - y[-1]) if problem.has_mean else [arb(0)] * 3),
        ]
        return np.array([[float(ball), 2 * float(abs(ball - float(ball)).upper())] for ball in moments])


def lowest_loglik(series: Floats, problem: Problem, partials: Floats, ma: Floats) -> float:
    """A lower bound on the profiled log-likelihood of one stationary model with p + q ≤ 2."""
    for bits in (2 * _BITS, 16 * _BITS):
        with working_bits(bits):
            low, high = enclose(_loglik(series, problem, partials, ma))
        if high - low < 1e-9 + 1e-14 * abs(low) < math.inf:
            break
    return low


def _loglik(series: Floats, problem: Problem, partials: Floats, ma: Floats) -> Any:
    """Invert the model from a start at zero. Two standard normals stand for all that came before."""
    n = len(series)
    (r1, r2), (m1, m2) = (map(arb, [*part.tolist(), 0, 0][:2]) for part in (partials, ma))
    if problem.p == 2:
        given_one = (1 - r2 * r2).rsqrt()
        given_none = given_one * (1 - r1 * r1).rsqrt()
        past = [[r1 * given_none, r2 * given_none], [r2 * given_one]]
    else:
        past = [[(r1 + m1) * (1 - r1 * r1).rsqrt(), m2], [m2]]
    ar = arb_poly([1, -r1 * (1 - r2), -r2])
    means = [arb_poly([1] * n) * ar] if problem.has_mean else []
    columns = [*map(arb_poly, past), *means, arb_poly(_exact_values(series, problem).entries()) * ar]
    response = _reciprocal(arb_poly([1, m1, m2]), n)
    rows = arb_mat([[*(column * response).coeffs(), *[0] * n][:n] for column in columns])
    products = (rows * rows.transpose()).tolist()
    products[0][0] += 1
    products[1][1] += 1
    start, regressors, whole = (
        arb_mat([row[:size] for row in products[:size]]).det() for size in (2, len(columns) - 1, len(columns))
    )
    variance = whole / regressors / n * problem.scale * problem.scale
    return -(start.log() + n * ((2 * arb.pi() * variance).log() + 1)) / 2


def _reciprocal(polynomial: Any, terms: int) -> Any:
    """The start of the power series of 1/polynomial, by Newton's method; its constant term is 1."""
    series, known = arb_poly([1]), 1
    while known < terms and polynomial.degree() > 0:
        known = min(2 * known, terms)
        series = (series * (2 - polynomial * series).truncate(known)).truncate(known)
        if (
            known > _BITS
        ):  # terms of very unlike sizes multiply slowly, so round the tiny ones into the radius
            ones = arb_poly([1] * known)
            series = series + ones - ones
    return series
