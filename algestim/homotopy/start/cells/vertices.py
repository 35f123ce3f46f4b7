"""A quick test that finds most points of a support that are no vertices of its convex hull."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.runtime.compiled import kernel

# Each point is tried against this many of its neighbours in the list, so that the cost stays linear.
NEIGHBOURS = 1024


def midpoints(points: NDArray[np.int64], starts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which points lie halfway between two others of their support, `points[starts[i]:starts[i + 1]]`."""
    marks = np.zeros(len(points), np.bool_)
    table = np.empty(16 << len(points).bit_length(), np.int32)
    _mark(points, starts, np.zeros(len(points), np.uint64), table, marks)
    return marks


@kernel
def _mark(points: Any, starts: Any, keys: Any, table: Any, marks: Any) -> None:
    n = points.shape[1]
    at: Any
    # The hash is linear, so the key of a mirror image follows from two keys.
    multiplier = np.uint64(0x9E3779B97F4A7C15)
    for point in range(len(points)):
        for j in range(n):
            keys[point] = (keys[point] + np.uint64(points[point, j])) * multiplier
    for support in range(len(starts) - 1):
        begin, end = starts[support], starts[support + 1]
        bits = 1
        while 1 << bits < 8 * (end - begin):
            bits += 1
        mask, shift = (1 << bits) - 1, np.uint64(64 - bits)
        for at in range(mask + 1):
            table[at] = -1
        for point in range(begin, end):
            at = np.int64(keys[point] >> shift)
            while table[at] >= 0:
                at = (at + 1) & mask
            table[at] = point
        for point in range(begin, end):
            other, tries = point, NEIGHBOURS
            while tries > 0 and not marks[point]:
                other = other + 1 if other + 1 < end else begin
                tries = 0 if other == point else tries - 1
                key = keys[point] + keys[point] - keys[other]
                at = np.int64(key >> shift)
                while table[at] >= 0 and keys[table[at]] != key:
                    at = (at + 1) & mask
                if table[at] >= 0 and other != point:
                    j = 0
                    while j < n and points[table[at], j] + points[other, j] == 2 * points[point, j]:
                        j += 1
                    marks[point] = j == n
