"""Gradients and Hessians by finite differences.

A *stencil* lists the offsets from a point at which the function is evaluated, in units of each axis's step.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.compiled import lean_kernel

# Each accuracy adds offsets to the one before. With CENTRAL, all errors shrink as the square of the step.
# ROUGH takes half the values, and its mixed derivatives err as the step. FINE gives the gradient to the
# fourth power of the step.
ROUGH, CENTRAL, FINE = range(3)


def offsets(size: int, accuracy: int) -> Iterator[Floats]:
    """The stencil, row by row, for when it is too large to keep."""
    axes = np.eye(size)
    yield np.zeros(size)
    yield from (sign * axis for axis in axes for sign in (1, -1))
    for sign in (1,) if accuracy == ROUGH else (1, -1):
        yield from (sign * (axes[i] + axes[j]) for i in range(size) for j in range(i))
    if accuracy == FINE:
        yield from (sign * axis for axis in axes for sign in (2, -2))


@cache
def stencil(size: int, accuracy: int) -> Floats:
    return np.array(list(offsets(size, accuracy)))


def differentiate(values: Floats, steps: Floats | float, size: int, accuracy: int) -> tuple[Floats, Floats]:
    """The gradients and minus the Hessians, from values on a stencil along the last axis."""
    shape = values.shape[:-1]
    rows = np.array(values, order="C").reshape(-1, values.shape[-1])
    lengths, gradients = np.empty((2, len(rows), size))
    curvatures, lengths[:] = np.empty((len(rows), size, size)), steps
    _differentiate(rows, lengths, accuracy, gradients, curvatures)
    return gradients.reshape(*shape, size), curvatures.reshape(*shape, size, size)


@lean_kernel
def _differentiate(values: Any, steps: Any, accuracy: int, gradients: Any, curvatures: Any) -> None:
    """Each value is first replaced by its fall from the one at the centre."""
    size = steps.shape[1]
    pairs = size * (size - 1) // 2
    doubles = 1 + 2 * size + 2 * pairs
    for row in range(len(values)):
        falls, place = values[row], 1 + 2 * size
        for k in range(len(falls) - 1, -1, -1):
            falls[k] = falls[0] - falls[k]
        for i in range(size):
            up, down = falls[1 + 2 * i], falls[2 + 2 * i]
            slope = (down - up) / 2
            if accuracy == FINE:
                slope = (16 * slope - falls[doubles + 2 * i + 1] + falls[doubles + 2 * i]) / 12
            gradients[row, i], curvatures[row, i, i] = slope / steps[row, i], (up + down) / steps[row, i] ** 2
            for j in range(i):
                mixed = falls[place] - up - falls[1 + 2 * j]
                if accuracy != ROUGH:
                    mixed = (mixed + falls[place + pairs] - down - falls[2 + 2 * j]) / 2
                curvatures[row, i, j] = curvatures[row, j, i] = mixed / (steps[row, i] * steps[row, j])
                place += 1
