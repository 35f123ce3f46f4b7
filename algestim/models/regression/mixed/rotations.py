"""Kernels that shrink the rows of a mixed model, with small rounding errors that can be bounded.

Rows are rotated in pairs, as in a tournament, so clearing a column of n rows takes ⌈log₂ n⌉ stages. Each
stage moves a column by at most 9 roundoffs of its length (Higham, Accuracy and Stability of Numerical
Algorithms, Lemmas 19.8 and 19.9).
"""

import math
from typing import Any

from algestim.runtime.compiled import inner, lean_kernel

STAGE_ERROR = 9 * 2.0**-53
_SPLITTER = 2.0**27 + 1


@lean_kernel
def combine_columns(columns: Any, weights: Any, result: Any, carry: Any) -> None:
    """Add weights' @ columns to `result` as if in twice the precision (Ogita, Rump and Oishi 2005)."""
    for target in range(len(result)):
        for i in range(len(carry)):
            carry[i] = 0.0
        for source in range(len(columns)):
            weight = weights[source, target]
            if weight == 0:
                continue
            top, bottom = _halves(weight)
            for i in range(len(carry)):
                product = weight * columns[source, i]
                high, low = _halves(columns[source, i])
                lost = ((high * top - product) + high * bottom + low * top) + low * bottom
                result[target, i], dropped = _sum(result[target, i], product)
                carry[i] += dropped + lost
        for i in range(len(carry)):
            result[target, i] += carry[i]


@inner
def _halves(value: float) -> tuple[float, float]:
    stretched = _SPLITTER * value
    high = stretched - (stretched - value)
    return high, value - high


@inner
def _sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what it lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@inner
def _clear(rows: Any, count: int, width: int, first: int, column: int) -> int:
    """Rotate the rows from `first` on, until only that one has an entry in `column`. Returns the stages."""
    stride, stages = 1, 0
    while first + stride < count:
        for top in range(first, count - stride, 2 * stride):
            a, b = rows[top * width + column], rows[(top + stride) * width + column]
            length = math.sqrt(a * a + b * b)
            # A smaller entry is far below the rounding of a column, and its square would lose digits.
            if abs(b) > 1e-140:
                cosine, sine = a / length, b / length
                for j in range(column, width):
                    upper, lower = rows[top * width + j], rows[(top + stride) * width + j]
                    rows[top * width + j] = cosine * upper + sine * lower
                    rows[(top + stride) * width + j] = cosine * lower - sine * upper
            rows[(top + stride) * width + column] = 0.0
        stride, stages = 2 * stride, stages + 1
    return stages


@lean_kernel
def triangulate(rows: Any, count: int, width: int) -> int:
    """Make a matrix, which is stored flat by rows, upper triangular. Returns the stages."""
    stages = 0
    for column in range(min(width, count)):
        stages += _clear(rows, count, width, column, column)
    return stages


@lean_kernel
def reduce_groups(
    starts: Any,
    effects: Any,
    places: Any,
    values: Any,
    column_starts: Any,
    columns: Any,
    entry_starts: Any,
    blur_starts: Any,
    rows: Any,
    factors: Any,
    numbers: Any,
    within: Any,
    carry: Any,
    blur: Any,
) -> float:
    """Rotate each group's rows until its own `effects` are a triangle, which goes to `factors`.

    A row's other entries are `values`, at `places` among the group's `columns`. What is left beside the
    triangle goes to `numbers`, and the cross products of the rows below it to `within` and `carry`. `blur`
    gets each column's squared error. Returns the largest error of a triangle, relative to its size.
    """
    size, accuracy = effects.shape[1], 0.0
    for group in range(len(starts) - 1):
        count, first = starts[group + 1] - starts[group], column_starts[group]
        touched = column_starts[group + 1] - first
        width, length = size + touched, 0.0
        for i in range(count):
            for j in range(width):
                rows[i * width + j] = effects[starts[group] + i, j] if j < size else 0.0
                length += rows[i * width + j] ** 2
            for j in range(values.shape[1]):
                rows[i * width + size + places[starts[group] + i, j]] = values[starts[group] + i, j]
        length = math.sqrt(length)

        rank, stages, condition = 0, 1, 1.0  # one stage stands for the rounding of the data
        for column in range(size):
            if rank < count:
                stages += _clear(rows, count, width, rank, column)
                pivot = abs(rows[rank * width + column])
                # An effect that is a combination of the earlier ones to within rounding is taken to be one.
                if pivot > stages * STAGE_ERROR * length:
                    rank, condition = rank + 1, condition * length / pivot
                else:
                    rows[rank * width + column], stages = 0.0, 2 * stages
        error = stages * STAGE_ERROR * math.sqrt(size)
        accuracy = max(accuracy, error)
        # The computed span of the effects is turned by at most `error` times their condition number.
        # Turning it back moves the other columns by that angle.
        error += 2 * error * condition if count > rank > 0 else 0.0

        for i in range(rank):
            for j in range(size):
                factors[group, i, j] = rows[i * width + j]
            for a in range(touched):
                numbers[(first + a) * size + i] = rows[i * width + size + a]
        for i in range(count):
            row = i * width + size
            for a in range(touched):
                if rows[row + a] == 0:
                    continue
                blur[blur_starts[group] + columns[first + a]] += (error * rows[row + a]) ** 2
                start = entry_starts[group] + columns[first + a] * (columns[first + a] + 1) // 2
                for c in range(a + 1 if i >= rank else 0):
                    entry = start + columns[first + c]
                    within[entry], dropped = _sum(within[entry], rows[row + a] * rows[row + c])
                    carry[entry] += dropped
    return accuracy


@lean_kernel
def join(left: Any, right: Any, parents: Any) -> None:
    """Join the nodes of each pair. Afterwards each node's parent is the first node of its connected part."""
    for k in range(len(left)):
        first, second = left[k], right[k]
        while first != second:
            first, second = max(first, second), min(first, second)
            if parents[first] == first:
                parents[first] = second
            parents[first] = parents[parents[first]]
            first = parents[first]
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]
