"""The log-likelihood of structural equations with two derivatives, at eight points at once.

With T = (I - A)⁻¹ and C = TΩTᵀ, an entry changes Σ by abᵀ + baᵀ, where a is a column of T and b is a column
of C (for a path) or of T (for Ω), both cut to the observed rows. So all derivatives of log det Σ + tr KS,
with K = Σ⁻¹, are sums of a few products of those columns under K and under K - KSK. The chain rule through
the tape then takes one sweep forwards and one backwards for each coordinate.

Matrices are stored by rows, an entry to each row of an array whose columns are the lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from algestim.kernels.aligned import aligned_parts
from algestim.kernels.lanes import anywhere, read, splat, write
from algestim.kernels.numbers.vectors import WIDTH
from algestim.runtime.compiled import inner, lean_kernel

COORDINATE, CONSTANT, ADD, MULTIPLY, INVERT, SQRT, LOG = range(7)


class Layout(NamedTuple):
    """A model as arrays of whole numbers, and its data."""

    steps: Any  # of the tape
    constants: Any
    inputs: Any  # the step of each coordinate
    is_operand: Any  # for each coordinate, whether another step uses it
    barrier: int  # a step whose value is added to the log-likelihood, with a weight
    entries: Any  # the step, the row, the column, and the column b; those that vary come first
    varying: int
    causes: Any  # the variables whose columns of C are needed; they are numbered after the columns of T
    size: int
    observed: int
    scatter: Any
    most_inflation: float  # of a variance over that given the other variables; beyond it, K is mere rounding


class Scratch(NamedTuple):
    values: Any
    partials: Any  # of each step in its two arguments, and the mixed second derivative
    adjoints: Any
    tangents: Any
    changes: Any  # of the adjoints along a coordinate
    effects: Any
    weighted: Any
    covariance: Any
    precision: Any
    pivots: Any
    columns: Any
    solved: Any
    spread: Any
    products: Any  # of the columns, under K
    misfits: Any  # the same, under K - KSK
    hessian: Any  # in the entries


def scratch_for(layout: Layout) -> Scratch:
    steps, size, observed = len(layout.steps), layout.size, layout.observed
    count = size + len(layout.causes)
    rows = [steps, 3 * steps, *[steps] * 3, *[size**2] * 3, observed**2, size]
    rows += [*[count * observed] * 3, count**2, count**2, layout.varying**2]
    return Scratch(*aligned_parts(rows))


@inner
def _clear(array: Any) -> None:
    for row in range(len(array)):
        write(array, row, 0.0)


@inner
def _add(array: Any, row: int, amount: Any) -> None:
    write(array, row, read(array, row) + amount)


@inner
def _multiply(
    out: Any, left: Any, right: Any, rows: int, columns: int, depth: int, is_symmetric: bool
) -> None:
    """out = left·rightᵀ, in squares of four entries, which share their loads. The last may overlap."""
    down, across = min(rows - 1, 1), min(columns - 1, 1)
    for top in range(0, rows, 2):
        i = min(top, rows - 1 - down)
        for side in range(0, i + 2 if is_symmetric else columns, 2):
            j = min(side, columns - 1 - across)
            first = second = third = fourth = splat(0.0)
            for k in range(depth):
                a, b = read(left, i * depth + k), read(left, (i + down) * depth + k)
                c, d = read(right, j * depth + k), read(right, (j + across) * depth + k)
                first, second, third, fourth = first + a * c, second + a * d, third + b * c, fourth + b * d
            write(out, i * columns + j, first)
            write(out, i * columns + j + across, second)
            write(out, (i + down) * columns + j, third)
            write(out, (i + down) * columns + j + across, fourth)
    for i in range(rows if is_symmetric else 0):
        for j in range(i):
            write(out, j * columns + i, read(out, i * columns + j))


@inner
def _invert(matrix: Any, size: int, pivots: Any) -> None:
    """Gauss-Jordan elimination in place."""
    for k in range(size):
        write(pivots, k, read(matrix, k * size + k))
        write(matrix, k * size + k, 1.0)
        inverse = 1.0 / read(pivots, k)
        for j in range(size):
            write(matrix, k * size + j, read(matrix, k * size + j) * inverse)
        for i in range(size):
            factor = read(matrix, i * size + k)
            if i != k and anywhere(abs(factor) > 0.0):
                write(matrix, i * size + k, 0.0)
                for j in range(size):
                    at = i * size + j
                    write(matrix, at, read(matrix, at) - factor * read(matrix, k * size + j))


@inner
def _function(operation: int, x: float) -> tuple[float, float, float]:
    """A function of one argument, with its two derivatives."""
    if operation == INVERT:
        return 1 / x, -1 / (x * x), 2 / (x * x * x)
    if operation == SQRT:
        root = np.sqrt(x)
        return root, 0.5 / root, -0.25 / (root * x)
    return np.log(x), 1 / x, -1 / (x * x)


@inner
def _run_tape(steps: Any, constants: Any, points: Any, first: int, values: Any, partials: Any) -> None:
    """A function of one argument has it in both places, so each place takes half of the second derivative."""
    _clear(partials)
    for step in range(len(steps)):
        operation, a, b = steps[step, 0], steps[step, 1], steps[step, 2]
        if operation == COORDINATE:
            for lane in range(WIDTH):
                values[step, lane] = points[min(first + lane, len(points) - 1), a]
        elif operation == CONSTANT:
            write(values, step, constants[step])
        elif operation == ADD:
            write(values, step, read(values, a) + read(values, b))
            write(partials, 3 * step, 1.0)
            write(partials, 3 * step + 1, 1.0)
        elif operation == MULTIPLY:
            write(values, step, read(values, a) * read(values, b))
            write(partials, 3 * step, read(values, b))
            write(partials, 3 * step + 1, read(values, a))
            write(partials, 3 * step + 2, 1.0)
        else:
            for lane in range(WIDTH):
                values[step, lane], partials[3 * step, lane], bend = _function(operation, values[a, lane])
                partials[3 * step + 2, lane] = bend / 2


@inner
def _moments(
    entries: Any, size: int, values: Any, effects: Any, weighted: Any, covariance: Any, pivots: Any
) -> None:
    """T and C."""
    _clear(effects)
    _clear(weighted)
    for i in range(size):
        write(effects, i * size + i, 1.0)
    for e in range(len(entries)):
        if entries[e, 3] >= size:
            write(effects, entries[e, 1] * size + entries[e, 2], 0.0 - read(values, entries[e, 0]))
    _invert(effects, size, pivots)
    for e in range(len(entries)):
        value, i, j = read(values, entries[e, 0]), entries[e, 1], entries[e, 2]
        if entries[e, 3] < size:
            for row in range(0, size * size, size):
                _add(weighted, row + j, read(effects, row + i) * value)
                if i != j:
                    _add(weighted, row + i, read(effects, row + j) * value)
    _multiply(covariance, weighted, effects, size, size, size, True)


@inner
def _products(layout: Layout, work: Scratch) -> None:
    """K with the pivots of Σ, and the products of the columns."""
    size, observed, count = layout.size, layout.observed, layout.size + len(layout.causes)
    for i in range(observed):
        for j in range(observed):
            write(work.precision, i * observed + j, read(work.covariance, i * size + j))
        for j in range(size):
            write(work.columns, j * observed + i, read(work.effects, i * size + j))
        for j in range(size, count):
            write(work.columns, j * observed + i, read(work.covariance, i * size + layout.causes[j - size]))
    _invert(work.precision, observed, work.pivots)
    _multiply(work.solved, work.columns, work.precision, count, observed, observed, False)
    _multiply(work.products, work.solved, work.columns, count, count, observed, True)
    _multiply(work.spread, work.solved, layout.scatter, count, observed, observed, False)
    for row in range(count * observed):
        write(work.spread, row, read(work.columns, row) - read(work.spread, row))
    _multiply(work.misfits, work.solved, work.spread, count, count, observed, True)


@inner
def _entry_derivatives(layout: Layout, work: Scratch, n: float, exactness: float) -> None:
    """The adjoints get minus the gradient. With `exactness` 0, the Hessian is Fisher's information."""
    size, count, entries = layout.size, layout.size + len(layout.causes), layout.entries
    products, misfits, effects = work.products, work.misfits, work.effects
    for e in range(layout.varying):
        a, j, b = entries[e, 1], entries[e, 2], entries[e, 3]
        weight = n / 2 if a == b else n
        _add(work.adjoints, entries[e, 0], read(misfits, a * count + b) * weight)
        for f in range(e + 1):
            c, k, d = entries[f, 1], entries[f, 2], entries[f, 3]
            ac, ad, bc, bd = a * count + c, a * count + d, b * count + c, b * count + d
            expected = read(products, ac) * read(products, bd) + read(products, ad) * read(products, bc)
            rest = 0.0 - read(products, ac) * read(misfits, bd) - read(products, bd) * read(misfits, ac)
            rest = rest - read(products, ad) * read(misfits, bc) - read(products, bc) * read(misfits, ad)
            if b >= size:
                rest = rest + read(misfits, ad) * read(effects, j * size + c)
                link = read(work.covariance if d >= size else effects, j * size + k)
                rest = rest + read(misfits, ac) * link
            if d >= size:
                rest = rest + read(misfits, bc) * read(effects, k * size + a)
                if b < size:
                    rest = rest + read(misfits, ac) * read(effects, k * size + j)
            total = (expected + rest * exactness) * (weight / 2 if c == d else weight)
            write(work.hessian, e * layout.varying + f, total)
            write(work.hessian, f * layout.varying + e, total)


@inner
def _sweep_back(steps: Any, partials: Any, adjoints: Any) -> None:
    for step in range(len(steps) - 1, -1, -1):
        if steps[step, 0] > CONSTANT:
            _add(adjoints, steps[step, 1], read(adjoints, step) * read(partials, 3 * step))
            _add(adjoints, steps[step, 2], read(adjoints, step) * read(partials, 3 * step + 1))


@inner
def _curvature_column(layout: Layout, work: Scratch, coordinate: int) -> None:
    """Leave one column of minus the Hessian in `changes`.

    For a coordinate that no step uses, only the entries for other such coordinates are worked out.
    """
    steps, entries, tangents, changes = layout.steps, layout.entries, work.tangents, work.changes
    _clear(tangents)
    _clear(changes)
    write(tangents, layout.inputs[coordinate], 1.0)
    if layout.is_operand[coordinate]:
        for step in range(layout.inputs[coordinate] + 1, len(steps)):
            if steps[step, 0] > CONSTANT:
                a, b = read(tangents, steps[step, 1]), read(tangents, steps[step, 2])
                write(
                    tangents, step, a * read(work.partials, 3 * step) + b * read(work.partials, 3 * step + 1)
                )
                bend = read(work.adjoints, step) * read(work.partials, 3 * step + 2)
                _add(changes, steps[step, 1], bend * b)
                _add(changes, steps[step, 2], bend * a)
    for e in range(layout.varying):
        slope = read(tangents, entries[e, 0])
        if anywhere(abs(slope) > 0.0):
            for f in range(layout.varying):
                _add(changes, entries[f, 0], read(work.hessian, e * layout.varying + f) * slope)
    if layout.is_operand[coordinate]:
        _sweep_back(steps, work.partials, changes)


@lean_kernel
def evaluate(
    layout: Layout,
    work: Scratch,
    n: float,
    exactness: float,
    barrier_weight: float,
    points: Any,
    values: Any,
    gradients: Any,
    curvatures: Any,
) -> None:
    """Fill in -n/2·(log det Σ + tr KS), its gradient and minus its Hessian; NaN unless Σ is definite."""
    inputs, count = layout.inputs, len(layout.inputs)
    for first in range(0, len(points), WIDTH):
        lanes = min(WIDTH, len(points) - first)
        _run_tape(layout.steps, layout.constants, points, first, work.values, work.partials)
        _moments(
            layout.entries,
            layout.size,
            work.values,
            work.effects,
            work.weighted,
            work.covariance,
            work.pivots,
        )
        _products(layout, work)
        _clear(work.adjoints)
        write(work.adjoints, layout.barrier, -barrier_weight)
        _entry_derivatives(layout, work, n, exactness)
        _sweep_back(layout.steps, work.partials, work.adjoints)
        trace = splat(0.0)
        for row in range(layout.observed * layout.observed):
            trace = trace + read(work.precision, row) * read(layout.scatter, row)
        write(work.spread, 0, trace)
        for lane in range(lanes):
            misfit = work.spread[0, lane]
            for i in range(layout.observed):
                inflation = (
                    work.precision[i * layout.observed + i, lane] * work.covariance[i * layout.size + i, lane]
                )
                misfit += np.log(work.pivots[i, lane]) if 0 < inflation < layout.most_inflation else np.nan
            values[first + lane] = barrier_weight * work.values[layout.barrier, lane] - n / 2 * misfit
            for i in range(count):
                gradients[first + lane, i] = -work.adjoints[inputs[i], lane]
        for i in range(count):
            _curvature_column(layout, work, i)
            for j in range(count):
                if (layout.is_operand[j], j) <= (layout.is_operand[i], i):
                    for lane in range(lanes):
                        curvatures[first + lane, i, j] = work.changes[inputs[j], lane]
                        curvatures[first + lane, j, i] = work.changes[inputs[j], lane]
