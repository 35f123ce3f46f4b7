"""Derivatives by central differences, for a likelihood that is cheap at many points at once."""

import math
from functools import cache
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.compiled import lean_kernel


@cache
def stencil(size: int) -> Floats:
    """The centre, and a step each way along every axis, twice as far, and along two axes at once."""
    axes = np.eye(size)
    steps = [*axes, *2 * axes, *(axes[i] + axes[j] for i in range(size) for j in range(i))]
    return np.array([np.zeros(size), *(sign * step for step in steps for sign in (1, -1))])


@lean_kernel
def differentiate(values: Any, steps: Any, gradients: Any, curvatures: Any) -> None:
    """Fill in the gradient and minus the Hessian, from each row of values on the stencil."""
    size = steps.shape[1]
    for row in range(len(values)):
        centre, place = values[row, 0], 1 + 4 * size
        for i in range(size):
            up, down = values[row, 1 + 2 * i], values[row, 2 + 2 * i]
            bend = (centre - up) + (centre - down)
            far = values[row, 1 + 2 * (size + i)] - values[row, 2 + 2 * (size + i)]
            gradients[row, i] = (8 * (up - down) - far) / (12 * steps[row, i])
            curvatures[row, i, i] = bend / steps[row, i] ** 2
            for j in range(i):
                both = (centre - values[row, place]) + (centre - values[row, place + 1])
                mixed = both - bend - curvatures[row, j, j] * steps[row, j] ** 2
                curvatures[row, i, j] = curvatures[row, j, i] = mixed / (2 * steps[row, i] * steps[row, j])
                place += 2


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
