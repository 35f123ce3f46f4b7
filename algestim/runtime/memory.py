"""Memory for kernels that work on whole vectors."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_CACHE_LINE = 64


def aligned_zeros(count: int, dtype: DTypeLike = float) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(count * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(raw.data))  # quicker than `raw.ctypes`
    return np.frombuffer(raw, dtype, count, -address % _CACHE_LINE)
