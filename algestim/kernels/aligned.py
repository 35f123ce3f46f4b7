"""Memory for vectors."""

from typing import Any

import numpy as np

from algestim.kernels.vectors import WIDTH


def aligned(vectors: int) -> Any:
    """An empty row for each vector, within one line of the cache; across two, every access costs double."""
    room = np.empty((vectors + 1) * WIDTH)
    first = -(room.ctypes.data // room.itemsize) % WIDTH
    return room[first : first + vectors * WIDTH].reshape(vectors, WIDTH)
