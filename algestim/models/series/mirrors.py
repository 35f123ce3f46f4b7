"""Climbs at a side of the box about which the likelihood is symmetric, as at an MA root on the circle."""

import math
from typing import Any

from algestim.runtime.compiled import lean_kernel


@lean_kernel
def tilt_at_mirrors(
    points: Any, lower: Any, upper: Any, gradients: Any, curvatures: Any, scratch: Any
) -> None:
    """Add a small slope to the gradient at a critical point on such a side.

    By symmetry the true slope across the side is zero. So a climb would never quite reach a maximum on the
    side, nor leave a saddle there. The added slope points outward at a maximum, and inward at a saddle.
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
