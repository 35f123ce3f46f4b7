"""A normal model with a linear covariance matrix, reduced to small blocks.

The data are the columns D = [X y], of which y is the response and X spans the mean. Their covariance is

    V(θ) = diag(V₁(θ), …, V_B(θ), I) + Z·G(θ)·Z',    V_b(θ) = Σₖ θₖ·A_bk.

The rows under the identity enter only through their cross products. Z holds further random effects, such as
those of a crossed factor. Blocks that share a column of Z form a front, whose matrix of cross products is
dense: its own columns of Z, and then those of D.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.kernels.numbers.vectors import WIDTH
from algestim.runtime.deadline import in_thread
from algestim.runtime.schedule import PIECE, price
from algestim.search.cones import elimination
from algestim.search.cones.elimination import (
    COPIES,
    FIRST_BLOCK,
    FIRST_COLUMN,
    FIRST_OWN,
    IS_TRIANGLE,
    REPLICATES,
    RESULTS,
)

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Blocks:
    """Symmetric matrices are stored as their lower triangles, by rows."""

    size: int  # of each block
    shared: int  # the columns of D
    matrices: Floats  # A, by block, parameter and entry
    reach: Floats  # by block and parameter: at least the size of each entry of A
    # If V_b = I + R·G·R' and `reach` is |R|², the relative error of R. Then points must have R·G⁻·R' ⪯ I for
    # the negative part G⁻ of G.
    accuracy: float
    # By block: how often it occurs, its sets of data, where its `numbers` and `columns` start, and whether
    # set k begins with k zeros.
    layout: Integers
    numbers: Floats  # by block, set of data, column and row
    columns: Integers  # where in its front each column of a block belongs
    fronts: Integers  # by front: where its blocks, `owners`, `within` and `mixes` start
    owners: Integers  # the parameter that is the variance of each column of Z
    within: Floats  # by front: the cross products of the rows under the identity
    blur: Floats  # by front and column: at least the length of the column's error
    # Correlated effects: (target, source, k) adds θₖ times one column of Z to another, or scales a column.
    # The errors do not allow for them.
    mixes: Integers

    @classmethod
    def plain(cls, matrices: Floats, data: Floats, copies: int | Integers = 1) -> Blocks:
        """Blocks alone. The axes of `data`, which may be off by four roundings, are as in `numbers`."""
        count, replicates, shared, size = data.shape
        entries = matrices[:, :, *np.tril_indices(size)] if size > 1 else matrices[:, :, 0]
        layout = np.arange(count + 1)[:, None] * [0, 0, replicates * shared * size, shared, 0]
        layout[:-1, COPIES], layout[:-1, REPLICATES] = copies, replicates
        return cls(
            size,
            shared,
            np.ascontiguousarray(entries),
            np.abs(entries).max(axis=2),
            0.0,
            layout,
            data.ravel(),
            np.arange(count * shared) % shared,
            np.array([[0, 0, 0, 0], [count, 0, 0, 0]]),
            np.zeros(0, np.int64),
            np.zeros(shared * (shared + 1) // 2),
            np.zeros(shared),
            np.zeros((0, 3), np.int64),
        )

    @cached_property
    def _widths(self) -> Integers:
        return self.fronts[1:, FIRST_OWN] - self.fronts[:-1, FIRST_OWN] + self.shared

    @property
    def _terms(self) -> Floats:
        """By front and column: how many rows of blocks have an entry in it."""
        touched = np.diff(self.layout[:, FIRST_COLUMN])
        firsts = np.repeat(self._widths.cumsum() - self._widths, np.diff(self.fronts[:, FIRST_BLOCK]))
        rows = np.repeat(self.size * self.layout[:-1, REPLICATES], touched)
        return np.asarray(np.bincount(np.repeat(firsts, touched) + self.columns, rows, len(self.blur)), float)

    @cached_property
    def cost(self) -> float:
        """About how many nanoseconds one point takes."""
        touched = self.layout[1:, FIRST_COLUMN] - self.layout[:-1, FIRST_COLUMN]
        sets = self.layout[:-1, REPLICATES] / (1 + self.layout[:-1, IS_TRIANGLE])
        whitening = sets @ (touched * (touched + self.size + 4)) * self.size / 2
        factoring = len(touched) * (self.size**3 / 6 + self.matrices[0].size + 12 * self.size)
        if self.size == 2:  # whose loops are unrolled
            whitening, factoring = whitening / 2, factoring / 2
        widths = self._widths.astype(float)
        fronts = (widths**3 - self.shared**3) / 40 + 4 * widths**2 + 10 * widths
        return float(30 + 0.2 * (whitening + factoring + fronts.sum() + self.shared**3 / 6))

    @cached_property
    def _arguments(self) -> tuple[Any, ...]:
        tables = self.matrices, self.reach, self.layout, self.numbers, self.columns, self.fronts
        sizes = self.size, int(self._widths.max()), self.shared
        return *tables, self.owners, self.within, self.blur, self._terms, self.mixes, *sizes, self.accuracy

    @cached_property
    def _workspace_rows(self) -> int:
        return elimination.workspace_rows(*self._arguments[-4:-1])

    def evaluate(self, points: Floats, restricted: bool, products: bool = False) -> Floats:
        """log det V, its error, the least (y − Xβ)'V⁻¹(y − Xβ), and its error, along the first axis.

        The first axis of `points` runs over the parameters. If `restricted`, log det X'V⁻¹X is added to the
        first. With `products`, the entries of D'V⁻¹D follow. The errors are infinite where V is not plainly
        positive definite. Where a variance is infinite, the squares are at most their limit.
        """
        count = points.size // len(points)
        result = np.empty((RESULTS + products * self.shared * (self.shared + 1) // 2, *points.shape[1:]))
        work = np.empty((self._workspace_rows + len(points) + len(result) + 1) * WIDTH)
        columns = np.ascontiguousarray(points).reshape(len(points), count)
        arguments: Any = columns, result.reshape(len(result), count), work, *self._arguments, restricted
        each = price(nanoseconds=self.cost)
        if count * each < PIECE:
            elimination.sweep(0, count, *arguments)
        else:  # so that a time limit or Ctrl-C need not wait
            piece = WIDTH * math.ceil(PIECE / each / WIDTH)
            for first in range(0, count, piece):
                in_thread(elimination.sweep, first, min(first + piece, count), *arguments)
        return result
