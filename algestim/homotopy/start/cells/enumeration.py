"""Run the walk over all mixed cells, in short slices."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.homotopy.start.cells import walk
from algestim.homotopy.start.cells.layout import Layout
from algestim.homotopy.start.cells.subdivision import Subdivision
from algestim.homotopy.start.cells.vertices import NEIGHBOURS
from algestim.runtime.memory import aligned_zeros
from algestim_bridges.errors import InputError

_LIFTINGS = 20
_SLICE_MICROSECONDS = 30_000
_CELLS_PER_SLICE = 2048


def mixed_cells(
    supports: Sequence[NDArray[np.int64]],
    rng: np.random.Generator,
    *,
    effort: float = inf,
    check: Callable[[], object] = lambda: None,
) -> Subdivision | None:
    """All mixed cells of n supports, each of shape (points, n), under a random lifting.

    Returns None after about `effort` microseconds' worth of work, which is counted and not timed, so that a
    seed gives one outcome. `check` is called many times a second and may raise. Raises `InputError` where
    determinants of exponents pass about 10^14: floats cannot decide the cells there.
    """
    n, sizes = len(supports), np.array([len(support) for support in supports])
    points = np.ascontiguousarray(np.concatenate(supports), np.int64)
    owners = np.repeat(np.arange(n), sizes)
    if sizes.min() < 2:
        no_cells = np.empty((0, n, 2), np.int32), np.empty((0, n)), np.empty(0, np.int64)
        return Subdivision(points, owners, np.zeros(len(points)), *no_cells, 0)
    effort -= 0.002 * float(sizes @ np.minimum(sizes, NEIGHBOURS))
    if effort < 0:
        return None
    layout = Layout(points, owners, sizes)
    for _ in range(_LIFTINGS):
        lifting = layout.lift(rng)
        status, effort, slices = _search(layout, effort, check)
        if status == walk.PAUSED:
            return None
        if status == walk.FINISHED:
            pairs, normals, volumes = (np.concatenate(part) for part in zip(*slices, strict=True))
            return Subdivision(points, owners, lifting, pairs, normals, volumes, sum(volumes.tolist()))
        if status == walk.TOO_LARGE:
            break
    raise InputError(
        "The exponents of this system are too large for its mixed volume: their determinants are beyond "
        "double precision. Lower the degrees, for instance by naming a power as a new unknown."
    )


def _search(layout: Layout, effort: float, check: Callable[[], object]) -> tuple[int, float, list[Any]]:
    """Walk under one lifting; returns the last status, the effort left, and the cells of each slice."""
    n, cost = layout.n, layout.step_microseconds()
    stack, top = layout.first_stack(), 0
    scratch, found = layout.buffers(_CELLS_PER_SLICE)
    pairs, normals, volumes = found[0].reshape(-1, n, 2), found[1].reshape(-1, n), found[2]
    status, slices = walk.PAUSED, []
    while status == walk.PAUSED and effort > 0:
        check()
        steps = 1 + int(min(effort, _SLICE_MICROSECONDS) / cost)
        status, top, steps_left, count = walk.walk(
            layout.arrays, stack, scratch, found, top, steps, np.empty(0)
        )
        effort -= cost * (steps - steps_left)
        given_pairs = layout.sources.take(pairs[:count].take(layout.slots, axis=1))
        slices.append((given_pairs, normals[:count].copy(), volumes[:count].astype(np.int64)))
        if status == walk.STACK_FULL:
            frames = aligned_zeros(2 * len(stack[0]))
            frames[: len(stack[0])] = stack[0]
            status, stack = walk.PAUSED, (frames, np.tile(stack[1], 2))
    return status, effort, slices
