"""The dimension of a set of maxima, in floating point.

Flat directions of the curvature bound it from above. It is at least k if k coordinates can be held at random
places, and the others still reach the top. Only where the two agree is there an answer.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.ascent import climb
from algestim.search.evidence import proof_gap
from algestim.search.information import Information
from algestim.search.objective import Objective

_BASES, _TRIALS, _SUCCESSES = 8, 16, 12  # maxima that are moved, moves of each, and how many must stay on top
_STEP = 1 / 8  # of a coordinate's size; over much less, a high power looks constant
_NOTHING = 1e-30  # a gain that ends a climb; a sum of squares can get this near to zero
# A curvature is flat below the first, over a coordinate's size, or below the second's share of the largest.
_FLAT, _FLAT_SHARE = 1e-4, 1e-10


def ridge_dimension(
    objective: Objective,
    starts: Floats,
    height: float,
    admits: Callable[[Floats], bool],
    rng: np.random.Generator,
) -> int | None:
    """That of the largest piece at `height` which climbs from `starts` reach; None if it is in doubt.

    `admits` refuses the points that only rounding tells from an edge which the region leaves out.
    """
    ends = climb(objective, starts, tolerance=_NOTHING)
    top, gap = ends.values.max(), proof_gap(height)
    if not abs(top - height) <= gap:
        return None
    units, tops = np.minimum(objective.upper - objective.lower, 1), ends.points[ends.values >= top - gap]
    # Climbs pile up on the edge of a piece, where it looks smaller.
    beside = climb(objective, tops + _STEP * (np.abs(tops) + units) * rng.uniform(-1, 1, tops.shape))
    tops = np.vstack([tops, beside.points[beside.values >= top - gap]])
    sizes, curvatures = np.abs(tops) + units, objective.derivatives(tops).curvatures
    if not np.isfinite(curvatures).all():
        return None
    flats = [_flat_axes(objective, *each) for each in zip(tops, curvatures, sizes, strict=True)]
    most: int = max(axes.shape[1] for axes in flats)
    floor = top - 1e-13 * abs(top) - 1e4 * _NOTHING
    # Far out, a likelihood that underflows is flat in every way, so only the nearest maxima are witnesses.
    for base in np.argsort(np.abs(tops).max(axis=1))[:_BASES]:
        if most and flats[base].shape[1] == most <= Information(curvatures[base]).nullity():
            held = _pivots(flats[base])
            moved, lower, upper = (
                np.tile(row, (_TRIALS, 1)) for row in (tops[base], objective.lower, objective.upper)
            )
            moved[:, held] += _STEP * sizes[base, held] * rng.uniform(-1, 1, (_TRIALS, most))
            inside = ((lower <= moved) & (moved <= upper)).all(axis=1)
            lower[:, held] = upper[:, held] = moved[:, held]
            found = climb(objective, moved, tolerance=_NOTHING, lower=lower, upper=upper)
            if sum(map(admits, found.points[inside & (found.values >= floor)])) >= _SUCCESSES:
                return most
    return None


def _flat_axes(objective: Objective, point: Floats, curvature: Floats, sizes: Floats) -> Floats:
    """Orthonormal columns, in units of `sizes`, that move no coordinate off a side of the box."""
    free = np.eye(len(point))[:, (objective.lower < point) & (point < objective.upper)]
    values, axes = np.linalg.eigh(free.T @ (curvature * sizes * sizes[:, None]) @ free)
    return np.asarray(free @ axes[:, values < max(_FLAT, _FLAT_SHARE * values.max(initial=0))])


def _pivots(axes: Floats) -> list[int]:
    """As many coordinates as there are columns, which best fix a point in their span."""
    chosen = []
    for _ in range(axes.shape[1]):
        chosen.append(int(np.linalg.norm(axes, axis=1).argmax()))
        row = axes[chosen[-1]]
        axes = axes - np.outer(axes @ row, row) / (row @ row)
    return chosen
