"""Lower bounds on the deviance of AR(2), at a cost that does not depend on the length of the series.

The coordinates are u = 1 - r₁ and r₂, for the partial autocorrelations r. The deviance is
n·log S - log(1 - r₁²) - 2·log(1 - r₂²), where the sum of squares S is rational in them. S is replaced by a
patch, and the other terms, which are convex, by their tangents. What results is concave along each side of
a cell, so it is least at a corner.
"""

import math
from typing import Any

from algestim.models.series.bounds.cells import (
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
    changes,
    constant,
    first_coordinate,
    inverse,
    least,
    margin,
    plus,
    second_coordinate,
    size,
    times,
)
from algestim.runtime.compiled import inner, lean_kernel


@lean_kernel
def bound_cells(moments: Any, n: int, cells: Any, deviances: Any) -> None:
    """`moments` has a value and an error in each row; `enclosures.ar_moments` lists them."""
    for row in range(len(cells)):
        u = first_coordinate(cells[row, LOW], cells[row, HIGH])
        r = second_coordinate(cells[row, SECOND_LOW], cells[row, SECOND_HIGH])
        squares = _sum_of_squares(moments, n, u, r)
        u0, r0 = (u[0] + u[3]) / 2, (r[0] + r[3]) / 2
        centre = -math.log(u0 * (2 - u0)) - 2 * math.log((1 - r0) * (1 + r0))
        u_slope, r_slope = 1 / (2 - u0) - 1 / u0, 2 / (1 - r0) - 2 / (1 + r0)
        deviance = math.inf
        for k in range(4):
            tangent = centre + u_slope * (u[k] - u0) + r_slope * (r[k] - r0)
            deviance = min(deviance, deviance_below(tangent, squares[k] - margin(squares), n))
        deviances[row] = deviance
        weight = n / max(least(squares), margin(squares))
        cells[row, LOSS] = weight * squares[4] + ((u[3] - u[0]) / (u0 * (2 - u0))) ** 2 / 2
        cells[row, SECOND_LOSS] = weight * squares[5] + ((r[3] - r[0]) / (1 - r0 * r0)) ** 2


@inner
def _sum_of_squares(moments: Any, n: int, u: Patch, r: Patch) -> Patch:
    """With the mean at its best, which takes off (b²·P / c) for the sum P of the AR polynomial's terms."""
    total = constant(0.0, 0.0)
    for power in range(3):  # Horner's rule in r, and in u within it
        factor = constant(moments[3 * power, 0], moments[3 * power, 1])
        for k in range(3 * power + 1, 3 * power + 3):
            factor = plus(constant(moments[k, 0], moments[k, 1]), 1.0, times(factor, u))
        total = plus(factor, 1.0, times(total, r))
    gain = times(u, plus(constant(1.0, 0.0), -1.0, r))
    b = plus(constant(moments[9, 0], moments[9, 1]), 1.0, times(r, constant(moments[10, 0], moments[10, 1])))
    b = plus(b, 1.0, times(gain, constant(moments[11, 0], moments[11, 1])))
    return plus(total, -1.0, times(times(b, b), _mean_weight(n, u, r, gain)))


@inner
def _mean_weight(n: int, u: Patch, r: Patch, gain: Patch) -> Patch:
    """P / c, where c = 2(1 + r) + (n - 2)P. It is monotone in u and r, which serves where c comes near 0."""
    corners = (
        _weight_at(n, u[0], r[0]),
        _weight_at(n, u[1], r[1]),
        _weight_at(n, u[2], r[2]),
        _weight_at(n, u[3], r[3]),
        0.0,
        0.0,
    )
    low, high, along = least(corners), size(corners), changes(corners)
    middle, share = (low + high) / 2, (high - low) / 2 / (along[0] + along[1] + 1e-300)
    flat = middle, middle, middle, middle, share * along[0] + 8 * EPSILON * high, share * along[1]
    c = plus(plus(constant(2.0, 0.0), 2.0, r), n - 2.0, gain)
    if not least(c) > 2 * margin(c):
        return flat
    curved = times(gain, inverse(c))
    return curved if margin(curved) < margin(flat) else flat


@inner
def _weight_at(n: int, u: float, r: float) -> float:
    gain = u * (1 - r)
    return gain / (2 * (1 + r) + (n - 2) * gain) if gain > 0 else 0.0
