"""A box round a local maximum on which the log-likelihood is proved to have no other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.programs.bounds.taylor import least_curvature, magnitude, rounding
from algestim.search.programs.objective import hessian_places

SIZES = 2.0 ** np.r_[6:-10:-1, -11:-27:-2]  # of the boxes to try, in standard errors given the others


class Basin(NamedTuple):
    box: Floats
    highest: float
    # The box's maximum lies on none of its sides but the region's, so it is a local maximum of the region.
    is_local_maximum: bool


def find_basin(
    point: Floats, sides: Floats, at_point: Floats, boxes: Floats, on_boxes: Floats
) -> Basin | None:
    """The first of `boxes` on which each slope points out of the region, or else the Hessian is definite.

    `at_point` and `on_boxes` are enclosed expansions. `sides` is −1 or 1 for a coordinate of `point` that is
    on a side of the region, and otherwise 0.
    """
    size = len(point)
    slopes = on_boxes[:, 1 : 1 + size]
    outward = ((sides > 0) & (slopes[..., 0] > 0)) | ((sides < 0) & (slopes[..., 1] < 0))
    held = outward[-1]
    free = np.flatnonzero(~held)
    places = hessian_places(size)[np.ix_(free, free)]
    try:
        axes = np.linalg.inv(np.linalg.cholesky(-at_point[places].mean(axis=2))).T
    except np.linalg.LinAlgError:
        return None
    curvatures = least_curvature(on_boxes[:, places], axes)
    passed = np.flatnonzero((curvatures > 0.01) & outward[:, held].all(axis=1))
    if not len(passed):
        return None
    box, curvature = boxes[passed[0]], curvatures[passed[0]]
    # At point + axes z, the log-likelihood is at most value + slope |z| − curvature |z|²/2.
    slope = float(np.linalg.norm(magnitude(at_point[1 + free]) @ np.abs(axes))) * (1 + rounding(size))
    value, rise = at_point[0, 1], slope * slope / curvature / 2
    room = np.minimum(point - box[:, 0], box[:, 1] - point)[free]
    reach = 2 * slope / curvature * np.linalg.norm(axes, axis=1)  # beyond it, that is below the value
    return Basin(
        box, float(value + rise + rounding(size) * (abs(value) + rise)), bool((2 * reach < room).all())
    )
