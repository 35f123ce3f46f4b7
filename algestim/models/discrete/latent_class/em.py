"""Steps of the EM algorithm for latent classes, from eight starts at a time."""

from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.kernels.aligned import aligned_parts
from algestim.kernels.lanes import anywhere, larger, read, select, splat, write
from algestim.kernels.numbers.vectors import WIDTH
from algestim.models.discrete.latent_class.patterns import Patterns
from algestim.runtime.compiled import inner, lean_kernel

MOST_STEPS = 200
_SMALL_GAIN = 1e-4  # in log-likelihood, about; from there Newton's method is quicker
_FLOOR = 1e-12  # of a probability: it keeps products away from the slow numbers near underflow


def climb_by_em(patterns: Patterns, models: Floats) -> Floats:
    """`models` has the shape (starts, classes, columns)."""
    count, classes, width = models.shape
    padded = models[np.minimum(np.arange(-(-count // WIDTH) * WIDTH), count - 1)]
    vectors = padded.reshape(-1, WIDTH, classes, width).transpose(0, 3, 2, 1).copy()
    tables = classes * (len(patterns.offsets) - 1)
    scratch = aligned_parts([classes * width, tables, tables, classes])
    for vector in vectors:
        _climb(*patterns[:4], vector.reshape(-1, WIDTH), *scratch)
    return np.asarray(vectors.transpose(0, 3, 2, 1).reshape(-1, classes, width)[:count])


@lean_kernel
def _climb(
    counts: Any,
    combinations: Any,
    offsets: Any,
    members: Any,
    model: Any,
    expected: Any,
    table: Any,
    tally: Any,
    joint: Any,
) -> None:
    """Arrays have a row for each class within each column or combination. A finished lane stands still."""
    classes, total = len(joint), 0.0
    for count in counts:
        total += count
    gain = splat(1.0)
    for _ in range(MOST_STEPS):
        _tabulate(offsets, members, classes, model, expected, table)
        _expect(counts, combinations, table, tally, joint)
        for row in range(len(model)):
            write(expected, row, 0.0)
        for s in range(len(offsets) - 1):
            for k in range(offsets[s], offsets[s + 1]):
                for c in range(classes):
                    row = members[k] * classes + c
                    write(expected, row, read(expected, row) + read(tally, s * classes + c))
        going, gain = gain > _SMALL_GAIN, splat(0.0)
        for row in range(len(model)):
            size = splat(total) if row < classes else read(expected, row % classes) + 1e-300
            old, new = read(model, row), larger(read(expected, row) / size, _FLOOR)
            gain = gain + select(going, size * (new - old) * (new - old) / new, 0.0)
            write(model, row, select(going, new, old))
        if not anywhere(gain > _SMALL_GAIN):
            break


@inner
def _tabulate(offsets: Any, members: Any, classes: int, model: Any, relative: Any, table: Any) -> None:
    """The probability of each combination in each class. Scaling each level keeps long products in range."""
    for first in range(0, len(model), classes):
        largest = splat(_FLOOR)
        for row in range(first, first + classes):
            largest = larger(read(model, row), largest)
        scale = 1.0 / largest
        for row in range(first, first + classes):
            write(relative, row, read(model, row) * scale)
    for s in range(len(offsets) - 1):
        for c in range(classes):
            product = splat(1.0)
            for k in range(offsets[s], offsets[s + 1]):
                product = product * read(relative, members[k] * classes + c)
            write(table, s * classes + c, product)


@inner
def _expect(counts: Any, combinations: Any, table: Any, tally: Any, joint: Any) -> None:
    """The expected count of each combination in each class."""
    classes, blocks = len(joint), combinations.shape[1]
    for row in range(len(tally)):
        write(tally, row, 0.0)
    for pattern in range(len(counts)):
        total = splat(1e-290)
        for c in range(classes):
            product = splat(1.0)
            for block in range(blocks):
                product = product * read(table, combinations[pattern, block] * classes + c)
            write(joint, c, product)
            total = total + product
        weight = counts[pattern] / total
        for c in range(classes):
            share = read(joint, c) * weight
            for block in range(blocks):
                row = combinations[pattern, block] * classes + c
                write(tally, row, read(tally, row) + share)
