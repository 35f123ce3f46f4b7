"""Lay supports out for the walk, and lift them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.homotopy.start.cells import walk
from algestim.homotopy.start.cells.blocks import BLOCK
from algestim.homotopy.start.cells.vertices import midpoints
from algestim.runtime.memory import aligned_zeros

# Vertices are lifted to [0, 1), so a point in their hull that is lifted to this height is in no cell.
_OUT_OF_REACH = 1.25
_FIRST_DEPTH = 16


class Layout:
    """The points as the walk reads them: 2n runs of whole blocks, first the supports, then n simplices.

    Midpoints are left out. A run is filled up with copies of one of its points, lifted out of reach.
    """

    def __init__(self, points: NDArray[np.int64], owners: NDArray[np.int64], sizes: NDArray[np.int64]):
        self.n = n = len(sizes)
        self.width = width = (n // BLOCK + 1) * BLOCK
        self.frame_size = n * width + BLOCK
        bounds = np.concatenate(([0], sizes.cumsum()))
        shifted = points - np.minimum.reduceat(points, bounds[:-1])[owners]
        degrees = np.maximum.reduceat(shifted.sum(axis=1, dtype=np.float64), bounds[:-1])
        self.is_midpoint = midpoints(points, bounds)
        self.kept = kept = np.flatnonzero(~self.is_midpoint)
        counts = np.bincount(owners[kept])
        # Low degrees come first, which keeps the early stages small.
        order = np.lexsort((counts, degrees))
        self.slots = order.argsort()
        lengths = -(-counts[order] // BLOCK) * BLOCK
        starts = np.concatenate(([0], lengths, [width] * n)).cumsum()
        self.simplices, self.size = int(starts[n]), int(starts[-1])
        firsts = counts.cumsum() - counts
        self.places = np.arange(len(kept)) + np.repeat(starts[self.slots] - firsts, counts)
        self.sources = np.repeat(kept[firsts[order]], lengths).astype(np.int32)
        self.sources[self.places] = kept

        # `rows` holds each point in a row; `columns` holds each block of support points transposed.
        rows = aligned_zeros(self.size * width)
        rows.reshape(-1, width)[: self.simplices, :n] = laid_out = shifted[self.sources]
        rows[self.simplices * width :].reshape(n, -1)[:, : n * (width + 1) : width + 1] = 1.0
        columns = aligned_zeros(self.simplices * n)
        columns.reshape(-1, n, BLOCK)[:] = laid_out.reshape(-1, BLOCK, n).transpose(0, 2, 1)
        self.lifts, self.degrees = aligned_zeros(self.size), degrees[order]
        self.arrays = rows, columns, self.lifts, self.degrees, starts

    def lift(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Draw a new lifting, and return that of the points in the order given."""
        n = self.n
        lifting = np.where(self.is_midpoint, _OUT_OF_REACH, rng.random(len(self.is_midpoint)))
        self.lifts[: self.simplices] = _OUT_OF_REACH
        self.lifts[self.places] = lifting[self.kept]
        # A simplex lists the n unit vectors, then the origin. Vector i and the origin lie lowest in simplex
        # i, by so much that these pairs are the one mixed cell of the simplices.
        lifts = self.lifts[self.simplices :].reshape(n, self.width)
        lifts[:] = rng.uniform(0.1, 0.2, lifts.shape)
        lifts.reshape(-1)[:: self.width + 1], lifts[:, n] = rng.uniform(0.0, 0.05, (2, n))
        return lifting

    def first_stack(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Frames and their pairs, the lowest holding the cell of the simplices at the start of stage 0."""
        n, width, degree = self.n, self.width, self.degrees[0]
        frames = aligned_zeros(_FIRST_DEPTH * self.frame_size)
        frames[: n * width : width + 1] = degree
        frames[0] = 1.0
        frames[n * width + walk.VOLUME] = frames[n * width + walk.LARGEST_ENTRY] = degree
        pairs = np.zeros(_FIRST_DEPTH * 2 * n, np.int64)
        pairs[: 2 * n : 2] = np.arange(self.simplices + n, self.size, width)
        pairs[1 : 2 * n : 2] = np.arange(self.simplices, self.size, width + 1)
        return frames, pairs

    def step_price(self) -> float:
        return 8e-8 + 5e-11 * self.simplices * (self.n + 8) + 1e-9 * self.n * self.width

    def buffers(self, cells: int) -> tuple[NDArray[np.float64], tuple[NDArray[Any], ...]]:
        """The walk's scratch space, and room for the pairs, normals and volumes of so many cells."""
        found = np.empty(cells * self.n * 2, np.int64), np.empty(cells * self.n), np.empty(cells)
        return aligned_zeros(2 * self.size + 3 * self.width), found
