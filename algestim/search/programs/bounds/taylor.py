"""Bounds from Taylor's theorem, given an enclosed value and gradient at a point and Hessian on a box.

Intervals have their two ends on the last axis. The arithmetic is in floats, and each result is raised by a
share of the sizes of its terms that covers their rounding.
"""

from __future__ import annotations

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.programs.objective import hessian_places


def rounding(size: int) -> float:
    """The relative error of sums of `size` products, nested a few times."""
    return (8 * size + 32) * 2.0**-53


def magnitude(intervals: Floats) -> Floats:
    return np.asarray(np.maximum(-intervals[..., 0], intervals[..., 1]))


def spread_of_gradient(on_box: Floats, reach: Floats) -> Floats:
    """Σₖ |Hⱼₖ| reachₖ: how far each slope can be from its value at the centre."""
    sizes = magnitude(on_box)[:, hessian_places(reach.shape[1])]
    return np.asarray(np.where(reach[:, None] > 0, sizes * reach[:, None], 0).sum(axis=2))


def highest(at_centre: Floats, on_box: Floats, reach: Floats) -> Floats:
    """An upper bound where no coordinate is further from the centre than `reach`; NaN if there is none.

    With t = |d|/reach, tⱼtₖ ≤ (tⱼ² + tₖ²)/2 leaves a parabola in each coordinate.
    """
    size, moves = reach.shape[1], reach > 0
    diagonal = on_box[:, hessian_places(size).diagonal()]
    slope = np.where(moves, magnitude(at_centre[:, 1:]) * reach, 0)
    whole = np.where(moves, spread_of_gradient(on_box, reach) * reach, 0)
    bend = whole * (1 + rounding(size)) + np.where(
        moves, (diagonal[..., 1] - magnitude(diagonal)) * reach**2, 0
    )
    rise = np.where(slope < -bend, slope / -bend * slope / 2, slope + bend / 2).sum(axis=1)
    value = at_centre[:, 0, 1]
    return np.asarray(value + rise + rounding(size) * (np.abs(value) + np.abs(rise)) + 1e-300)


def least_curvature(hessians: Floats, axes: Floats) -> Floats:
    """For each enclosure, a lower bound on the eigenvalues of −axes' H axes, by Gershgorin's theorem."""
    middle = -(hessians[..., 0] + hessians[..., 1]) / 2
    radius = (hessians[..., 1] - hessians[..., 0]) / 2 + rounding(len(axes)) * magnitude(hessians)
    centre, doubt = axes.T @ middle @ axes, np.abs(axes).T @ radius @ np.abs(axes)
    others = (np.abs(centre) + doubt).sum(axis=2) * (1 + rounding(len(axes)))
    return np.asarray((2 * np.einsum("kii->ki", centre) - others).min(axis=1, initial=1))
