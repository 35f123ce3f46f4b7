"""Lower bounds on the deviance of ARMA(1, 1) and MA(2).

Let w be the series filtered by the AR part. Up to scale, its covariance V has the constant diagonals c₀, c₁
and c₂, except that its first entry is γ. The deviance is log det V + n·log S, with S = w'V⁻¹w at the best
mean. For any v that is orthogonal to the filtered constant, S ≥ 2v'w - v'Vv, with equality for v = V⁻¹w.
So v is taken from the centre of a cell, and the right side and the entries of V are enclosed by patches.
Since log det is concave, the bound is concave along each side of the cell, and least at a corner.

MA(2) has one chart: the spectrum (1 - t)(x + k)² + t(1 - x²) in x = cos ω, for t in [0, 1] and k in [-1, 1].

ARMA(1, 1) has c₀ = 1, c₁ = ±(τ - 1/2), φ = ±(1 - δ) and γ = τ/δ + (1 - τ)/(2 - δ), for τ and δ in [0, 1].
Both roots meet on the circle at τ = δ = 0, where γ has every limit. So each sign has two charts, with
τ = σδ and with δ = στ, for σ in [0, 1]. Their closed squares hold the whole region with all its limits.
"""

import math
from typing import Any

from algestim.kernels.lanes import anywhere, read, select, splat, write
from algestim.kernels.numbers.vectors import WIDTH
from algestim.models.series.bounds.cells import (
    CHART,
    HIGH,
    LOSS,
    LOW,
    SECOND_HIGH,
    SECOND_LOSS,
    SECOND_LOW,
    deviance_below,
)
from algestim.models.series.bounds.patches import (
    EPSILON,
    Patch,
    constant,
    first_coordinate,
    inverse,
    margin,
    plus,
    second_coordinate,
    times,
)
from algestim.runtime.compiled import inner, lean_kernel

# The charts, with coordinates (t, k), (σ, δ) and (σ, τ). A negative number is the chart for φ ≤ 0.
TWO_MA, MA_NEARER, AR_NEARER = range(3)
# The rows of `lanes`: the entries of V and φ, then the results of the elimination.
_GAMMA, _C0, _C1, _C2, _PHI, _LOG_DET, _SQUARES, _MEAN, _PRODUCT, LANE_ROWS = range(10)
# Lanes 0 to 3 hold the corners. Two more hold the middles of sides, which tell how to cut the cell.
_CENTRE, _FIRST_SIDE, _SECOND_SIDE = 4, 5, 6
FACTOR_ROWS = 4  # for each time
# The computed factor of a matrix with five diagonals is exact for one that differs by less than this share
# of its diagonal (Higham, Accuracy and Stability of Numerical Algorithms, theorem 10.3).
_BACKWARD_ERROR = 20 * EPSILON


@lean_kernel
def bound_cells(
    series: Any, norm: float, has_mean: bool, cells: Any, deviances: Any, lanes: Any, factor: Any, dual: Any
) -> None:
    """`norm` is at least the length of the vector `series`, whose entries may each be rounded once."""
    n = len(series)
    for row in range(len(cells)):
        chart = int(cells[row, CHART])
        x = first_coordinate(cells[row, LOW], cells[row, HIGH])
        y = second_coordinate(cells[row, SECOND_LOW], cells[row, SECOND_HIGH])
        gamma, c0, c1, c2, phi, gamma_delta = _entries(chart, x, y)
        # Where γ has no upper bound, v must vanish in its first entry, at least as fast as δ does.
        has_pole, tracks_delta = abs(chart) == AR_NEARER and x[0] == 0, has_mean and chart > 0
        drops_first = has_pole and not tracks_delta
        _spread(gamma, c0, c1, c2, phi, lanes)
        for lane in range(_CENTRE, WIDTH if has_pole else 0):
            lanes[_GAMMA, lane] = 1e30 if drops_first else 2 * gamma[0]
        _eliminate(series, has_mean, lanes, factor)
        _solve_centre(n, lanes[_MEAN, _CENTRE], factor, dual)
        if drops_first:
            dual[0] = 0.0
        linear, quadratic = _dual_terms(
            series, norm, dual, has_mean, drops_first, tracks_delta, gamma, c0, c1, c2, phi, gamma_delta
        )
        # Any multiple of v serves. A smaller one is better where V changes much within the cell.
        shrink = 1.0
        for k in range(4):
            shrink = min(shrink, math.floor(2**26 * linear[k] / quadratic[k]) / 2**26)  # its square is exact
        squares = _dual_bound(linear, quadratic, 1.0)
        deviances[row] = max(
            _least_at_corners(chart, x, lanes, squares, n),
            _least_at_corners(chart, x, lanes, _dual_bound(linear, quadratic, max(shrink, 0.0)), n),
        )
        at_centre = lanes[_SQUARES, _CENTRE] - (squares[0] + squares[1] + squares[2] + squares[3]) / 4
        for side in range(2):
            exact, bound = lanes[_SQUARES, _FIRST_SIDE + side], (squares[2 - side] + squares[3]) / 2
            loss = n * (abs(exact - bound - at_centre) + squares[4 + side]) / lanes[_SQUARES, _CENTRE]
            cells[row, SECOND_LOSS if side else LOSS] = loss + gamma[4 + side] / gamma[3]
        cells[row, LOSS] += 1.0 if has_pole else 0.0


@inner
def _dual_bound(linear: Patch, quadratic: Patch, multiple: float) -> Patch:
    return plus(plus(constant(0.0, 0.0), 2 * multiple, linear), -multiple * multiple, quadratic)


@inner
def _least_at_corners(chart: int, x: Patch, lanes: Any, squares: Patch, n: int) -> float:
    deviance, szego = math.inf, math.inf if chart == TWO_MA else -math.inf
    for k in range(4):
        low = squares[k] - margin(squares)
        deviance = min(deviance, deviance_below(lanes[_LOG_DET, k], low, n))
        if chart == TWO_MA:  # no pivot is below the innovation variance, which is log-concave in t
            log_det = 2 * n * math.log((math.sqrt(x[k]) + math.sqrt(1 - x[k])) / 2)
            szego = min(szego, deviance_below(log_det, low, n))
    return max(deviance, szego)


@inner
def _entries(chart: int, x: Patch, y: Patch) -> tuple[Patch, Patch, Patch, Patch, Patch, Patch]:
    """γ, c₀, c₁, c₂, φ and γδ. Where γ has a pole, its patch is a lower bound only."""
    zero, one = constant(0.0, 0.0), constant(1.0, 0.0)
    if chart == TWO_MA:
        c1 = times(plus(one, -1.0, x), y)
        c0 = plus(constant(0.5, 0.0), 1.0, times(c1, y))
        return c0, c0, c1, plus(constant(0.25, 0.0), -0.5, x), zero, c0
    sign = 1.0 if chart > 0 else -1.0
    tau, delta = (times(x, y), y) if abs(chart) == MA_NEARER else (y, times(x, y))
    rest = times(plus(one, -1.0, tau), inverse(plus(constant(2.0, 0.0), -1.0, delta)))
    ratio = x if abs(chart) == MA_NEARER else inverse(x if x[0] > 0 else constant(x[3], 0.0))
    c1, phi = plus(constant(-sign / 2, 0.0), sign, tau), plus(constant(sign, 0.0), -sign, delta)
    return plus(ratio, 1.0, rest), one, c1, zero, phi, plus(tau, 1.0, times(delta, rest))


@inner
def _spread(gamma: Patch, c0: Patch, c1: Patch, c2: Patch, phi: Patch, lanes: Any) -> None:
    """At the corners the diagonal is lowered, so that the determinants bound those all over the cell."""
    for row, patch in enumerate((gamma, c0, c1, c2, phi)):
        for k in range(4):
            lanes[row, k] = patch[k]
        lanes[row, _CENTRE] = lanes[row, WIDTH - 1] = (patch[0] + patch[1] + patch[2] + patch[3]) / 4
        lanes[row, _FIRST_SIDE] = (patch[2] + patch[3]) / 2
        lanes[row, _SECOND_SIDE] = (patch[1] + patch[3]) / 2
    beside = 2 * (margin(c1) + margin(c2))
    for k in range(4):
        lanes[_GAMMA, k] = gamma[k] * (1 - _BACKWARD_ERROR) - (margin(gamma) + beside)
        lanes[_C0, k] = c0[k] * (1 - _BACKWARD_ERROR) - (margin(c0) + beside)


@inner
def _eliminate(series: Any, has_mean: bool, lanes: Any, factor: Any) -> None:
    """Factor V = LDL' in every lane. The logarithm is not finite unless every pivot is positive."""
    c0, c1, c2, phi = read(lanes, _C0), read(lanes, _C1), read(lanes, _C2), read(lanes, _PHI)
    pivot, error, level, zero = read(lanes, _GAMMA), splat(series[0]), splat(1.0), splat(0.0)
    product, squares, cross, ones = splat(1.0), zero, zero, zero
    near, last_precision, last_error, last_level = zero, zero, zero, zero
    write(lanes, _LOG_DET, 0.0)
    for t in range(len(series)):
        precision, product = 1.0 / pivot, select(pivot > 0, product * pivot, math.nan)
        squares, cross = squares + error * error * precision, cross + error * level * precision
        ones = ones + level * level * precision
        if anywhere(product < 1e-200) or t == len(series) - 1:
            write(lanes, _PRODUCT, product)
            for lane in range(4):
                lanes[_LOG_DET, lane] += math.log(lanes[_PRODUCT, lane])
            product = splat(1.0)
        # The weights of times t and t - 1 in time t + 1.
        covariance, far = c1 - c2 * near, c2 * last_precision
        near = covariance * precision
        write(factor, FACTOR_ROWS * t, error * precision)
        write(factor, FACTOR_ROWS * t + 1, level * precision)
        write(factor, FACTOR_ROWS * t + 2, near)
        write(factor, FACTOR_ROWS * t + 3, c2 * precision)
        filtered = series[min(t + 1, len(series) - 1)] - phi * series[t]
        error, last_error = filtered - far * last_error - near * error, error
        level, last_level = 1.0 - phi - far * last_level - near * level, level
        pivot, last_precision = c0 - c2 * far - covariance * near, precision
    mean = cross / ones if has_mean else zero
    write(lanes, _MEAN, mean)
    write(lanes, _SQUARES, squares - mean * cross)


@inner
def _solve_centre(n: int, mean: float, factor: Any, dual: Any) -> None:
    """v = V⁻¹w at the centre. Its errors make the bound less tight, but never wrong."""
    dual[n] = dual[n + 1] = 0.0
    for t in range(n - 1, -1, -1):
        row = FACTOR_ROWS * t
        own = factor[row, _CENTRE] - mean * factor[row + 1, _CENTRE] - factor[row + 3, _CENTRE] * dual[t + 2]
        dual[t] = own - factor[row + 2, _CENTRE] * dual[t + 1]


@inner
def _add(total: tuple[float, float], term: float) -> tuple[float, float]:
    """Kahan's sum. With the rounding of the terms, it errs by less than 3·EPSILON times their sizes."""
    term -= total[1]
    rounded = total[0] + term
    return rounded, (rounded - total[0]) - term


@inner
def _dual_terms(
    series: Any,
    norm: float,
    v: Any,
    has_mean: bool,
    drops_first: bool,
    tracks_delta: bool,
    gamma: Patch,
    c0: Patch,
    c1: Patch,
    c2: Patch,
    phi: Patch,
    gamma_delta: Patch,
) -> tuple[Patch, Patch]:
    """v'w and v'Vv over the cell. With a mean, v₁ = -(1 - φ)·(v₂ + ... + vₙ) keeps v orthogonal."""
    n = len(series)
    now = before = lag0 = lag1 = lag2 = total = (0.0, 0.0)
    for t in range(1, n):
        now, before = _add(now, v[t] * series[t]), _add(before, v[t] * series[t - 1])
        lag0, lag1, lag2 = _add(lag0, v[t] * v[t]), _add(lag1, v[t] * v[t + 1]), _add(lag2, v[t] * v[t + 2])
        total = _add(total, v[t])
    square_error, length = 3 * EPSILON * lag0[0], math.sqrt(lag0[0])
    product_error, rest = 3 * EPSILON * length * norm, 0.0 if drops_first else total[0]
    zero = constant(0.0, 0.0)
    first = plus(constant(-rest, 0.0), rest, phi) if has_mean else constant(v[0], 0.0)
    # In thought, vₙ moves by `slip`, so that the sum is exactly `rest`. The error of v'w takes
    # what that does to both terms.
    slip = abs(total[0] - rest) + 3 * EPSILON * length * math.sqrt(n) if has_mean else 0.0
    neighbours = abs(series[n - 1]) + abs(series[n - 2]) + abs(v[n - 1]) + abs(v[n - 2]) + abs(v[n - 3])
    linear = constant(now[0], product_error + 2 * slip * (neighbours + slip))
    linear = plus(linear, -1.0, times(phi, constant(before[0], product_error)))
    linear = plus(linear, 1.0, times(first, constant(series[0], EPSILON * abs(series[0]))))
    quadratic = times(c0, constant(lag0[0], square_error))
    quadratic = plus(quadratic, 2.0, times(c1, plus(constant(lag1[0], square_error), v[1], first)))
    quadratic = plus(quadratic, 2.0, times(c2, plus(constant(lag2[0], square_error), v[2], first)))
    gamma_first = plus(zero, -rest, gamma_delta) if tracks_delta else times(gamma, first)
    return linear, plus(quadratic, 1.0, times(gamma_first, first))
