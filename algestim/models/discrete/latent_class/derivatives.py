"""The latent class likelihood with its derivatives, in weights that need not add up to one.

For N observations the function is Σ count·log f + N(1 - Σ f) - N/2·Σ(s - 1)², where f is the weight of a
pattern and s the sum of a class's weights for an item. Scaling the weights to probabilities only raises it,
and gives the log-likelihood. So the region is a box, and a probability of zero is an ordinary side of it.
"""

import math
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.kernels.lanes import read, write
from algestim.kernels.numbers.vectors import WIDTH
from algestim.models.discrete.latent_class.patterns import Patterns
from algestim.runtime.compiled import inner, lean_kernel
from algestim.search.objective import Derivatives

_FLOOR = 1e-30  # stands for a weight of zero, so that dividing a product by it leaves the other factors


def derivatives(patterns: Patterns, models: Floats) -> Derivatives:
    """`models` has the shape (points, classes, columns)."""
    count, classes, width = models.shape
    size, combinations = classes * width, len(patterns.offsets) - 1
    vectors = -(-classes * (classes + 1) // 2 // WIDTH)  # that hold a number for each pair of classes
    found = Derivatives(np.empty(count), np.zeros((count, size)), np.zeros((count, size, size)))
    table, expected = np.empty((2, combinations, classes))
    pairs, alone, together = (
        np.zeros((rows * vectors, WIDTH)) for rows in (2, combinations, combinations**2)
    )
    scratch = np.empty((4, max(width, classes)))
    models = np.maximum(models, _FLOOR, order="C")
    _fill(*patterns, models, *found, table, expected, pairs, alone, together, scratch)
    return found


@lean_kernel
def _fill(
    counts: Any,
    combinations: Any,
    offsets: Any,
    members: Any,
    items: Any,
    models: Any,
    values: Any,
    gradients: Any,
    curvatures: Any,
    table: Any,
    expected: Any,
    pairs: Any,
    alone: Any,
    together: Any,
    scratch: Any,
) -> None:
    total = 0.0
    for count in counts:
        total += count
    for point in range(len(models)):
        model, gradient, curvature = models[point], gradients[point], curvatures[point]
        _tabulate(offsets, members, model, table, scratch[0])
        value = _sum_patterns(counts, combinations, table, expected, pairs, alone, together, scratch[1])
        for s in range(len(table)):
            for k in range(offsets[s], offsets[s + 1]):
                for c in range(len(model)):
                    value += expected[s, c] * scratch[0, members[k]]
                    gradient[c * model.shape[1] + members[k]] += expected[s, c] / model[c, members[k]]
        _spread(offsets, members, model, alone, together, curvature)
        values[point] = value + _normalise(items, total, model, gradient, curvature, scratch[2])


@inner
def _tabulate(offsets: Any, members: Any, model: Any, table: Any, log_scales: Any) -> None:
    """The weight of each combination in each class. Scaling each level keeps long products in range."""
    classes, width = model.shape
    for column in range(width):
        largest = 0.0
        for c in range(classes):
            largest = max(largest, model[c, column])
        log_scales[column] = largest
    for s in range(len(table)):
        for c in range(classes):
            table[s, c] = 1.0
            for k in range(offsets[s], offsets[s + 1]):
                table[s, c] *= model[c, members[k]] / log_scales[members[k]]
    for column in range(width):
        log_scales[column] = math.log(log_scales[column])


@inner
def _sum_patterns(
    counts: Any,
    combinations: Any,
    table: Any,
    expected: Any,
    pairs: Any,
    alone: Any,
    together: Any,
    chances: Any,
) -> float:
    """Add up the class probabilities of the patterns, and their products for each pair of classes."""
    (size, classes), blocks, vectors = table.shape, combinations.shape[1], len(pairs) // 2
    for row in range(len(together)):
        write(together, row, 0.0)
    for row in range(len(alone)):
        write(alone, row, 0.0)
    for s in range(size):
        for c in range(classes):
            expected[s, c] = 0.0
    value = lost = 0.0
    for pattern in range(len(counts)):
        count, total, pair = counts[pattern], 0.0, 0
        for c in range(classes):
            product = 1.0
            for block in range(blocks):
                product *= table[combinations[pattern, block], c]
            chances[c] = product
            total += product
        term = count * math.log(total) - lost  # Kahan's sum, since climbs compare values finely
        value, lost = value + term, ((value + term) - value) - term
        for c in range(classes):
            chances[c] /= total
            for other in range(c + 1):
                product = count * chances[c] * chances[other]
                pairs[pair // WIDTH, pair % WIDTH] = product
                pairs[vectors + pair // WIDTH, pair % WIDTH] = product - count * chances[c] * (other == c)
                pair += 1
        for block in range(blocks):
            s = combinations[pattern, block]
            for c in range(classes):
                expected[s, c] += count * chances[c]
            for v in range(vectors):
                write(alone, s * vectors + v, read(alone, s * vectors + v) + read(pairs, v))
                for earlier in range(block + 1):
                    row = (s * size + combinations[pattern, earlier]) * vectors + v
                    write(together, row, read(together, row) + read(pairs, vectors + v))
    return value


@inner
def _spread(offsets: Any, members: Any, model: Any, alone: Any, together: Any, curvature: Any) -> None:
    """From pairs of combinations to pairs of weights."""
    (classes, width), size = model.shape, len(offsets) - 1
    vectors = len(alone) // size
    for s in range(size):
        for t in range(s + 1):
            for k in range(offsets[s], offsets[s + 1]):
                for j in range(offsets[t], offsets[t + 1]):
                    sums, first = (alone, s * vectors) if j == k else (together, (s * size + t) * vectors)
                    pair = 0
                    for c in range(classes):
                        for other in range(c + 1):
                            # Each term goes to one side of the diagonal; the two sides are added below.
                            term = sums[first + pair // WIDTH, pair % WIDTH] * (0.5 if s == t else 1.0)
                            curvature[c * width + members[k], other * width + members[j]] += term
                            if other != c:
                                curvature[other * width + members[k], c * width + members[j]] += term
                            pair += 1
    for c in range(classes):
        for other in range(c + 1):
            for m in range(width):
                for n in range(m + 1 if c == other else width):
                    i, j = c * width + m, other * width + n
                    term = (curvature[i, j] + curvature[j, i]) / (model[c, m] * model[other, n])
                    curvature[i, j] = curvature[j, i] = term


@inner
def _normalise(items: Any, total: float, model: Any, gradient: Any, curvature: Any, sums: Any) -> float:
    """Add the terms that draw the weights to probabilities, and return their value."""
    classes, width = model.shape
    shortfall, misfit = 1.0, 0.0
    for c in range(classes):
        for m in range(width):
            sums[m] = 0.0
        for m in range(width):
            sums[items[m]] += model[c, m]
        mass = sums[0]
        for item in range(1, items[width - 1] + 1):
            mass *= sums[item]
            misfit += (sums[item] - 1) ** 2
        shortfall -= mass
        for m in range(width):
            item, slope = items[m], total * mass / sums[items[m]]
            gradient[c * width + m] -= slope + (total * (sums[item] - 1) if item else 0.0)
            for n in range(width):
                bend = slope / sums[items[n]] if items[n] != item else total if item else 0.0
                curvature[c * width + m, c * width + n] += bend
    return total * (shortfall - misfit / 2)
