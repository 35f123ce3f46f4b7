"""The values and sums that Aberth's iteration on a secular equation needs, with a point in each lane."""

from typing import Any

import numpy as np
from flint import acb, arb, fmpq, fmpz_poly
from numpy.typing import NDArray

from algestim.certification.newton import about_zero
from algestim.kernels.lanes import (
    around,
    broadcast,
    convert,
    invert,
    load,
    number,
    put,
    read,
    select,
    size,
    splat,
    store,
    take,
)
from algestim.kernels.precision import BALL, DOUBLE, DOUBLE_DOUBLE
from algestim.runtime.compiled import lean_kernel
from algestim.runtime.deadline import checked

Complexes = NDArray[np.complex128]

SUMS = 4
_STEPS = 2**23  # of Horner's rule in one call of the kernel, so that Ctrl-C is seen


def sums_in_lanes(nodes: Complexes, weights: Complexes, points: Complexes, moving: Any) -> Complexes:
    sums, registers = np.empty((len(moving) * SUMS, 1), complex), (DOUBLE.registers(SUMS), DOUBLE.reals(1))
    secular_sums(nodes[:, None], weights[:, None], points[:, None], moving, sums, *registers)
    return sums.reshape(-1, SUMS).T


class ValuesInLanes:
    """Balls about a polynomial's values, which are the whole plane where a power overflows."""

    def __init__(self, polynomial: fmpz_poly) -> None:
        self._unit = fmpq(2) ** polynomial.height_bits()
        terms = [(c / self._unit, fmpq(0)) for c in reversed(polynomial.coeffs())]
        self._terms = DOUBLE_DOUBLE.exact(terms), BALL.exact(terms)

    def __call__(self, nodes: Complexes) -> list[acb]:
        points, values = DOUBLE_DOUBLE.adopt(nodes[:, None]), np.empty((len(nodes), 2), complex)
        registers = DOUBLE_DOUBLE.registers(1), BALL.registers(1)
        for first in checked(range(0, len(nodes), count := 1 + _STEPS // len(nodes))):
            rows = slice(first, first + count)
            horner(*self._terms, points[rows], values[rows], *registers, BALL.lanes)
        values[~np.isfinite(values).all(axis=1)] = 0, np.inf
        unit = arb(self._unit)
        return [(acb(value) + about_zero(radius.real)) * unit for value, radius in values.tolist()]


@lean_kernel
def secular_sums(nodes: Any, weights: Any, points: Any, moving: Any, sums: Any, r: Any, own: Any) -> None:
    """For each moving point x, sum over the other points' numbers j, with b the nodes and w the weights:

    w/(x - b), its size, w/(x - b)², and 1/(x - b) - 1/(x - points[j]).
    """
    lanes = own.shape[1]
    for start in range(0, len(moving), lanes):
        for lane in range(lanes):
            point = moving[min(start + lane, len(moving) - 1)]
            own[0, lane] = point
            put(r, 0, lane, points, point)
        x, zero, bulk = load(r, 0), number(r, 0.0), splat(0.0)
        value = slope = pull = zero
        for j in range(len(nodes)):
            skipped = read(own, 0) == splat(j)
            inverse = select(skipped, zero, invert(x - broadcast(r, nodes, j)))
            term = inverse * broadcast(r, weights, j)
            value, bulk, slope = value + term, bulk + size(term), slope + term * inverse
            pull = pull + inverse - select(skipped, zero, invert(x - broadcast(r, points, j)))
        store(r, 0, value)
        store(r, 1, number(r, bulk))
        store(r, 2, slope)
        store(r, 3, pull)
        for lane in range(min(lanes, len(moving) - start)):
            for k in range(SUMS):
                take(r, k, lane, sums, (start + lane) * SUMS + k)


@lean_kernel
def horner(
    fine_terms: Any, ball_terms: Any, points: Any, values: Any, fine: Any, balls: Any, lanes: int
) -> None:
    """A ball about a polynomial's value at each point, from double-doubles. The highest term comes first.

    `points` are doubles, with a second limb of zero.
    """
    for start in range(0, len(points), lanes):
        for lane in range(lanes):
            put(fine, 0, lane, points, min(start + lane, len(points) - 1))
        x = load(fine, 0)
        disc, value, bound = convert(balls, x), number(fine, 0.0), number(balls, 0.0)
        for k in range(len(fine_terms)):
            value = value * x + broadcast(fine, fine_terms, k)
            bound = bound * disc + broadcast(balls, ball_terms, k)
        store(balls, 0, around(value, bound))
        for lane in range(min(lanes, len(points) - start)):
            take(balls, 0, lane, values, start + lane)
