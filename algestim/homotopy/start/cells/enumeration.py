"""Run the walk over all mixed cells, in short slices."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from algestim.homotopy.start.cells import walk
from algestim.homotopy.start.cells.layout import Layout
from algestim.homotopy.start.cells.subdivision import Subdivision
from algestim.homotopy.start.cells.vertices import NEIGHBOURS
from algestim.runtime.deadline import check, in_thread
from algestim.runtime.memory import aligned_zeros
from algestim.runtime.schedule import FIRST_BUDGET, PIECE, Paced
from algestim_bridges.errors import InputError

_LIFTINGS = 20
_SLICES = (FIRST_BUDGET / 32, 0.3 * PIECE)  # the work of the first slice, and of the largest
_MANY_UNKNOWNS = 100  # with more, the layout can take a second, so it is made where it can be abandoned
_CELLS_PER_SLICE = 2048


def mixed_cells(supports: Sequence[NDArray[np.int64]], rng: np.random.Generator) -> Subdivision:
    """`find_cells` to its end."""
    pieces = find_cells(supports, rng)
    try:
        while True:
            check()
            next(pieces)
    except StopIteration as end:
        return cast(Subdivision, end.value)


def find_cells(supports: Sequence[NDArray[np.int64]], rng: np.random.Generator) -> Paced[Subdivision]:
    """All mixed cells of n supports, each of shape (points, n), under a random lifting.

    Raises `InputError` where determinants of exponents pass about 10^14, which floats cannot decide.
    """
    n, sizes = len(supports), np.array([len(support) for support in supports])
    points = np.ascontiguousarray(np.concatenate(supports), np.int64)
    owners = np.repeat(np.arange(n), sizes)
    if sizes.min() < 2:
        no_cells = np.empty((0, n, 2), np.int32), np.empty((0, n)), np.empty(0, np.int64)
        return Subdivision(points, owners, np.zeros(len(points)), *no_cells, 0)
    yield 2e-9 * float(sizes @ np.minimum(sizes, NEIGHBOURS))
    layout = (partial(in_thread, Layout) if n > _MANY_UNKNOWNS else Layout)(points, owners, sizes)
    for _ in range(_LIFTINGS):
        lifting = layout.lift(rng)
        status, slices = yield from _search(layout)
        if status == walk.FINISHED:
            pairs, normals, volumes = (np.concatenate(part) for part in zip(*slices, strict=True))
            return Subdivision(points, owners, lifting, pairs, normals, volumes, sum(volumes.tolist()))
        if status == walk.TOO_LARGE:
            break
    raise InputError(
        "The exponents of this system are too large for its mixed volume: their determinants are beyond "
        "double precision. Lower the degrees, for instance by naming a power as a new unknown."
    )


def _search(layout: Layout) -> Paced[tuple[int, list[Any]]]:
    """Walk under one lifting; returns the last status, and the cells of each slice."""
    n, each = layout.n, layout.step_price()
    stack, top = layout.first_stack(), 0
    scratch, found = layout.buffers(_CELLS_PER_SLICE)
    pairs, normals, volumes = found[0].reshape(-1, n, 2), found[1].reshape(-1, n), found[2]
    status, slices, (size, largest) = walk.PAUSED, [], _SLICES
    while status == walk.PAUSED:
        steps, size = 1 + int(size / each), min(size * 4 / 3, largest)
        yield each * steps
        status, top, _, count = walk.walk(layout.arrays, stack, scratch, found, top, steps, np.empty(0))
        given_pairs = layout.sources.take(pairs[:count].take(layout.slots, axis=1))
        slices.append((given_pairs, normals[:count].copy(), volumes[:count].astype(np.int64)))
        if status == walk.STACK_FULL:
            frames = aligned_zeros(2 * len(stack[0]))
            frames[: len(stack[0])] = stack[0]
            status, stack = walk.PAUSED, (frames, np.tile(stack[1], 2))
    return status, slices
