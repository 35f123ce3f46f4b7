"""The distinct rows of responses, laid out for the kernels.

A model is an array (classes, 1 + levels): each class's share, then its probability of every level of every
item. So the share acts as one more item, with a single level that every row has.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats

_LARGEST_BLOCK = 32  # combinations of levels; the tables of more would leave the processor's cache
_MOST_COMBINATIONS = 600  # in all blocks; the second derivatives need a table of all their pairs


class Patterns(NamedTuple):
    """Neighbouring items are joined in blocks, so that a row costs one look-up for each block."""

    counts: Floats
    combinations: NDArray[np.int64]  # (patterns, blocks)
    # Combination s holds the columns `members[offsets[s] : offsets[s + 1]]` of a model.
    offsets: NDArray[np.int64]
    members: NDArray[np.int64]
    items: NDArray[np.int64]  # of each column; 0 for the share


def distinct_rows(codes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """The rows without repeats, sorted, and the position of each row among them."""
    keys = np.zeros(len(codes), np.int64)
    for column in codes.T:
        if keys.max() > 2**40:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (column.max() + 1) + column
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return codes[first], places


def columns_of(codes: NDArray[np.int64], sizes: tuple[int, ...]) -> NDArray[np.int64]:
    """For each row, the columns of a model whose product is its probability with a class."""
    return np.column_stack([np.zeros(len(codes), np.int64), codes + np.cumsum([1, *sizes[:-1]])])


def lay_out(codes: NDArray[np.int64], counts: Floats, sizes: tuple[int, ...]) -> Patterns:
    columns, limit = columns_of(codes, sizes), min(_LARGEST_BLOCK, math.isqrt(len(codes)) // 2)
    if sum(sizes) * limit > 2 * _MOST_COMBINATIONS * math.log2(max(limit, 2)):
        limit = min(limit, 4)
    blocks, size = [[0, 1]], sizes[0]
    for item, levels in enumerate(sizes[1:], 2):
        size *= levels
        if size > limit:
            blocks.append([])
            size = levels
        blocks[-1].append(item)
    combinations, members = [], list[NDArray[np.int64]]()
    for block in blocks:
        rows, places = distinct_rows(columns[:, block])
        combinations.append(places + len(members))
        members += list(rows)
    offsets, items = np.cumsum([0, *map(len, members)]), np.repeat(np.arange(len(sizes) + 1), [1, *sizes])
    return Patterns(counts.copy(), np.column_stack(combinations), offsets, np.concatenate(members), items)
