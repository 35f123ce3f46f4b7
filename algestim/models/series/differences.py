"""Derivatives by central differences, for a likelihood that is cheap at many points at once."""

import math
from functools import cache
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.compiled import lean_kernel


@cache
def stencil(size: int, is_rough: bool) -> Floats:
    """The centre, a step each way along every axis, and one along each two axes at once.

    Unless it is rough, the opposites of the last follow, and a double step each way along every axis.
    """
    axes = np.eye(size)
    singles = [sign * axis for axis in axes for sign in (1, -1)]
    pairs = [axes[i] + axes[j] for i in range(size) for j in range(i)]
    further = [] if is_rough else [*(-pair for pair in pairs), *(2 * step for step in singles)]
    return np.array([np.zeros(size), *singles, *pairs, *further])


@lean_kernel
def differentiate(values: Any, steps: Any, gradients: Any, curvatures: Any) -> None:
    """Fill in the gradient and minus the Hessian, from rows of values on either stencil, which are lost."""
    size = steps.shape[1]
    pairs = size * (size - 1) // 2
    is_rough, doubles = values.shape[1] == 1 + 2 * size + pairs, 1 + 2 * size + 2 * pairs
    for row in range(len(values)):
        falls, place = values[row], 1 + 2 * size
        for k in range(len(falls) - 1, -1, -1):
            falls[k] = falls[0] - falls[k]
        for i in range(size):
            up, down = falls[1 + 2 * i], falls[2 + 2 * i]
            slope = (down - up) / 2
            if not is_rough:
                slope = (16 * slope - falls[doubles + 2 * i + 1] + falls[doubles + 2 * i]) / 12
            gradients[row, i], curvatures[row, i, i] = slope / steps[row, i], (up + down) / steps[row, i] ** 2
            for j in range(i):
                mixed = falls[place] - up - falls[1 + 2 * j]
                if not is_rough:
                    mixed = (mixed + falls[place + pairs] - down - falls[2 + 2 * j]) / 2
                curvatures[row, i, j] = curvatures[row, j, i] = mixed / (steps[row, i] * steps[row, j])
                place += 1


@lean_kernel
def tilt_at_mirrors(
    points: Any, lower: Any, upper: Any, gradients: Any, curvatures: Any, scratch: Any
) -> None:
    """Give a slope to critical points on a side of the box about which the function is symmetric.

    Its own slope across such a side is zero, so a climb would neither reach a maximum on the side exactly,
    nor leave a saddle there. The tilt is outward at the first and inward at the second.
    """
    size = points.shape[1]
    for row in range(len(points)):
        for i in range(size):
            for j in range(size):
                scratch[i, j] = curvatures[row, i, j]
            scratch[i, size] = scratch[size, i] = gradients[row, i]
            distance = min(points[row, i] - lower[i], upper[i] - points[row, i])
            scratch[size + 1, i] = distance < 1e-3 and distance**2 * abs(scratch[i, i]) < 1e-6
        # Eliminating the other coordinates leaves the curvature across the sides, and the rise along them.
        scratch[size, size] = 0.0
        for k in range(size):
            if not scratch[size + 1, k] and scratch[k, k] > 0:
                for i in range(size + 1):
                    for j in range(size + 1):
                        if i != k and j != k:
                            scratch[i, j] -= scratch[i, k] * scratch[k, j] / scratch[k, k]
                for i in range(size + 1):
                    scratch[i, k] = scratch[k, i] = 0.0
        for i in range(size):
            if scratch[size + 1, i] and scratch[size, size] > -1e-6:
                inward = 1.0 if 2 * points[row, i] < lower[i] + upper[i] else -1.0
                tilt = -1e-5 if scratch[i, i] > 0 else 1e-2
                gradients[row, i] += inward * tilt * math.sqrt(abs(scratch[i, i]))
