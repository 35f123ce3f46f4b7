"""Polish points, and prove that a root lies beside each.

With Y close to the inverse of the Jacobian, let e bound |Y f(x)| and M bound |1 - Y J| over discs of radius
r about x. If e + M r < ρ ≤ r, Newton's map with the fixed Y sends those discs into the discs of radius ρ.
So these hold a root, it is simple, and the larger discs hold no other. This is Krawczyk's test, as in
Breiding, Rose and Timme (arXiv:2011.05000), with discs for boxes.
"""

import math
from typing import Any

from algestim.kernels.evaluation import eliminate, run
from algestim.kernels.lanes import (
    anywhere,
    around,
    convert,
    larger,
    load,
    number,
    put,
    radius,
    read,
    select,
    size,
    splat,
    store,
    take,
    widen,
    write,
)
from algestim.runtime.compiled import inner, lean_kernel

ALONE_WITHIN = 8.0  # r / ρ
_ATTEMPTS = 4
_ROUND_UP = 1 + 1e-9  # covers the rounding of a sum of products of positive doubles
TRIAL, PROVED, NEXT = range(3)  # blocks of n rows of radii


def enclose(
    code: Any,
    terms: Any,
    constants: Any,
    values_end: int,
    data: Any,
    columns: int,
    owner: Any,
    points: Any,
    radii: Any,
    files: Any,
    inverse: Any,
    bounds: Any,
    weights: Any,
    row_scales: Any,
) -> None:
    """Take one accurate Newton step from each point, and set its radii ρ: infinite if the test fails.

    `constants`, `data` and `files` are triples, for plain numbers, finer ones and balls.
    """
    plain, fine, balls = files
    n, lanes = weights.shape
    x = n * (n + 2) + 1
    store(plain, x - 1, number(plain, 1.0))
    store(fine, x - 1, number(fine, 1.0))
    store(balls, x - 1, number(balls, 1.0))
    for start in range(0, len(owner), lanes):
        for lane in range(lanes):
            point = min(start + lane, len(owner) - 1)
            for i in range(n):
                put(plain, x + i, lane, points, point * n + i)
            for j in range(columns):
                put(plain, x + n + 1 + j, lane, data[0], owner[point] * columns + j)
                put(fine, x + n + 1 + j, lane, data[1], owner[point] * columns + j)
                put(balls, x + n + 1 + j, lane, data[2], owner[point] * columns + j)
        run(code, terms, constants[0], plain, 0, len(code))
        _invert_jacobian(plain, inverse, weights, row_scales)
        for iteration in range(2):
            for i in range(n):
                store(fine, x + i, convert(fine, load(plain, x + i)))
            run(code, terms, constants[1], fine, 0, values_end)
            if iteration == 0:
                _newton_step(plain, fine, inverse, n)
        for i in range(n):
            store(balls, x + i, convert(balls, load(plain, x + i)))
        run(code, terms, constants[2], balls, 0, values_end)
        _bound_step(fine, balls, inverse, bounds, weights)
        for _ in range(_ATTEMPTS):
            for i in range(n):
                store(balls, x + i, widen(load(balls, x + i), read(bounds, TRIAL * n + i) * ALONE_WITHIN))
            run(code, terms, constants[2], balls, 0, len(code))
            if _test(balls, inverse, bounds, weights):
                break
        for lane in range(min(lanes, len(owner) - start)):
            for i in range(n):
                take(plain, x + i, lane, points, (start + lane) * n + i)
                radii[start + lane, i] = bounds[PROVED * n + i, lane]


@inner
def _invert_jacobian(plain: Any, inverse: Any, weights: Any, row_scales: Any) -> None:
    """Leave Y in the right half of the n by 2n matrix `inverse`."""
    n = len(weights)
    for i in range(n):
        write(weights, i, size(load(plain, n * (n + 2) + 1 + i)) + 1e-4)
        for j in range(n):
            store(inverse, 2 * n * i + j, load(plain, i * (n + 2) + j))
            store(inverse, 2 * n * i + n + j, number(plain, 1.0 if i == j else 0.0))
    eliminate(inverse, n, 2 * n, weights, row_scales)


@inner
def _newton_step(plain: Any, fine: Any, inverse: Any, n: int) -> None:
    for i in range(n):
        change = number(plain, 0.0)
        for j in range(n):
            change = change + load(inverse, 2 * n * i + n + j) * convert(
                plain, load(fine, j * (n + 2) + n + 1)
            )
        store(plain, n * (n + 2) + 1 + i, load(plain, n * (n + 2) + 1 + i) - change)


@inner
def _bound_step(fine: Any, balls: Any, inverse: Any, bounds: Any, steps: Any) -> None:
    """Leave e in `steps`, and a first ρ to try."""
    n = len(steps)
    for i in range(n):
        change = number(balls, 0.0)
        for j in range(n):
            value = around(load(fine, j * (n + 2) + n + 1), load(balls, j * (n + 2) + n + 1))
            change = change + convert(balls, load(inverse, 2 * n * i + n + j)) * value
        write(steps, i, size(change))
        # A zero coordinate has next to no error of its own, yet must absorb some of the others'.
        write(bounds, TRIAL * n + i, 1.5 * size(change) + 256.0 * radius(change))
        write(bounds, PROVED * n + i, math.inf)


@inner
def _test(balls: Any, inverse: Any, bounds: Any, steps: Any) -> bool:
    """Record the trial radii of the lanes that pass, and widen the rest. Returns whether all have passed."""
    n = len(steps)
    failed = splat(0.0)
    for row in range(n * (n + 2), len(balls)):  # a denominator that may vanish leaves an unbounded ball
        failed = select(radius(load(balls, row)) < math.inf, failed, 1.0)
    for i in range(n):
        reach = read(steps, i)
        for j in range(n):
            entry = number(balls, 1.0 if i == j else 0.0)
            for k in range(n):
                entry = entry - convert(balls, load(inverse, 2 * n * i + n + k)) * load(
                    balls, k * (n + 2) + j
                )
            reach = reach + size(entry) * read(bounds, TRIAL * n + j) * ALONE_WITHIN
        reach = reach * _ROUND_UP + 1e-300
        failed = select(reach < read(bounds, TRIAL * n + i), failed, 1.0)
        write(bounds, NEXT * n + i, larger(2.0 * reach, read(bounds, TRIAL * n + i)))
    for i in range(n):
        trial = read(bounds, TRIAL * n + i)
        write(bounds, PROVED * n + i, select(failed > 0.0, math.inf, trial))
        write(bounds, TRIAL * n + i, select(failed > 0.0, read(bounds, NEXT * n + i), trial))
    return not anywhere(failed > 0.0)


compiled_enclose = lean_kernel(enclose)
