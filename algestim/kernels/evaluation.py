"""Run a straight-line program on a register file, and solve the linear system that it leaves there.

Registers start with the matrix, a row for each equation: its derivatives in the unknowns, its derivative
in the path's parameter s, and its value. Then come the number one, the unknowns, s and the path's data.
"""

from typing import Any

from algestim.kernels.lanes import (
    anywhere,
    broadcast,
    exp,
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
    write,
)
from algestim.runtime.compiled import inner, lean_kernel

# An instruction is (operation, target, a, b, c). SUM adds constant * register over terms a to b, and
# register * register over terms b to c.
PRODUCT, SUM, INVERSE, EXPONENTIAL = range(4)
PIVOT_SLACK = 8.0  # rows swap only for a pivot this much larger, since a swap costs every lane


@inner
def run(code: Any, terms: Any, constants: Any, r: Any, first: int, last: int) -> None:
    for k in range(first, last):
        operation, a, b = code[k, 0], code[k, 2], code[k, 3]
        if operation == SUM:
            value = number(r, 0.0)
            for j in range(a, b):
                value = value + broadcast(r, constants, terms[j, 0]) * load(r, terms[j, 1])
            for j in range(b, code[k, 4]):
                value = value + load(r, terms[j, 0]) * load(r, terms[j, 1])
        elif operation == PRODUCT:
            value = load(r, a) * load(r, b)
        elif operation == INVERSE:
            value = invert(load(r, a))
        else:
            value = exp(load(r, a))
        store(r, code[k, 1], value)


@inner
def eliminate(m: Any, n: int, width: int, weights: Any, row_scales: Any) -> None:
    """Solve, in place, for the columns after the first n of an n by `width` matrix.

    Each lane pivots by itself, on rows scaled by what they do to a change of size `weights`.
    """
    for i in range(n):
        reach = splat(1e-300)
        for j in range(n):
            reach = reach + size(load(m, i * width + j)) * read(weights, j)
        write(row_scales, i, 1.0 / reach)
    for k in range(n):
        top = k * width
        _choose_pivot(m, n, width, k, row_scales)
        inverse = invert(load(m, top + k))
        for j in range(k + 1, width):
            store(m, top + j, load(m, top + j) * inverse)
        for i in range(k + 1, n):
            factor = load(m, i * width + k)
            if anywhere(size(factor) > 0.0):
                for j in range(k + 1, width):
                    store(m, i * width + j, load(m, i * width + j) - factor * load(m, top + j))
    for i in range(n - 2, -1, -1):
        for j in range(n, width):
            value = load(m, i * width + j)
            for k in range(n - 1, i, -1):
                value = value - load(m, i * width + k) * load(m, k * width + j)
            store(m, i * width + j, value)


@inner
def _choose_pivot(m: Any, n: int, width: int, k: int, row_scales: Any) -> None:
    best, choice = size(load(m, k * width + k)) * read(row_scales, k) * PIVOT_SLACK, splat(0.0)
    for i in range(k + 1, n):
        candidate = size(load(m, i * width + k)) * read(row_scales, i)
        better = candidate > best
        best, choice = select(better, candidate, best), select(better, splat(i), choice)
    if not anywhere(choice > 0.0):
        return
    for i in range(k + 1, n):
        chosen = choice == splat(i)
        if anywhere(chosen):
            write(row_scales, i, select(chosen, read(row_scales, k), read(row_scales, i)))
            for j in range(k, width):
                upper, lower = load(m, k * width + j), load(m, i * width + j)
                store(m, k * width + j, select(chosen, lower, upper))
                store(m, i * width + j, select(chosen, upper, lower))


def sample(
    code: Any, terms: Any, constants: Any, n: int, width: int, points: Any, matrices: Any, r: Any
) -> None:
    """Run a program without data at each point, and keep the matrix."""
    entries, count = n * (n + 2), len(points) // n
    store(r, entries, number(r, 1.0))
    for start in range(0, count, width):
        lanes = min(width, count - start)
        for lane in range(lanes):
            for i in range(n):
                put(r, entries + 1 + i, lane, points, (start + lane) * n + i)
        run(code, terms, constants, r, 0, len(code))
        for lane in range(lanes):
            for k in range(entries):
                take(r, k, lane, matrices, (start + lane) * entries + k)


compiled_sample = lean_kernel(sample)
