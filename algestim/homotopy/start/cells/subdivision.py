"""The mixed cells of one lifting, and the powers of the homotopy parameter that they give."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Subdivision:
    """The mixed cells of n supports. Points are numbered through all supports, in the order given.

    In each support, the two points `pairs[cell, support]` and no others minimise
    `point @ normals[cell] + lifting[point]`.
    """

    points: NDArray[np.int64]
    owners: NDArray[np.int64]
    """The support of each point."""
    lifting: NDArray[np.float64]
    pairs: NDArray[np.int32]
    normals: NDArray[np.float64]
    volumes: NDArray[np.int64]
    mixed_volume: int


def powers(subdivision: Subdivision, cells: slice | NDArray[np.int64]) -> NDArray[np.float64]:
    """The exponent of t for each cell and point: exactly 0 on the cell's pairs, and positive elsewhere."""
    pairs = subdivision.pairs[cells]
    values = subdivision.normals[cells] @ subdivision.points.T + subdivision.lifting
    rows = np.arange(len(pairs))[:, None]
    values -= values[rows, pairs[:, :, 0]][:, subdivision.owners]
    # The search showed that these are positive; rounding here must not undo that.
    np.maximum(values, np.finfo(np.float64).eps, out=values)
    values[rows[:, :, None], pairs] = 0.0
    return values
