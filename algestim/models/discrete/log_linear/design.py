"""The design matrix of a log-linear model, in floats and exactly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from algestim.algebra.numbers.rationals import rational
from algestim.data.arrays import Floats
from algestim.search.information import flat_direction
from algestim_bridges.errors import InputError

MOST_COLUMNS = 2000
MOST_ENTRIES = 2 * 10**7

Cells = NDArray[np.bool_]


class Design(NamedTuple):
    """A row for each cell. The columns are independent, and the first is constant."""

    values: Floats
    # Each value as its shortest decimal; None if they are whole numbers whose products floats hold exactly.
    decimals: Any = None

    def dependencies(self, cells: Cells) -> tuple[list[int], Floats]:
        """In these cells: the first independent columns, and the combinations of columns that vanish.

        Both are found exactly. The combinations, one in each column, are then rounded once.
        """
        if self.decimals is None:
            products = fmpq_mat(fmpz_mat((self.values[cells].T @ self.values[cells]).astype(int).tolist()))
        else:
            rows = fmpq_mat(self.decimals[cells].tolist())
            products = rows.transpose() * rows
        (reduced, rank), size = products.rref(), self.values.shape[1]
        kept, vanishing = list[int](), []
        for column in range(size):
            if len(kept) < rank and reduced[len(kept), column]:
                kept.append(column)
            else:
                vanishing.append(np.zeros(size))
                vanishing[-1][[*kept, column]] = [*(-float(reduced[k, column]) for k in range(len(kept))), 1]
        return kept, np.reshape(vanishing, (-1, size)).T

    def whole_columns(self) -> Any:
        """The same model in Python's integers."""
        if self.decimals is None:
            return self.values.astype(int).astype(object)
        scales = [math.lcm(*(int(entry.q) for entry in column)) for column in self.decimals.T]
        return np.frompyfunc(int, 1, 1)(self.decimals * scales)


def _check_size(cells: int, columns: int) -> None:
    if columns > MOST_COLUMNS or cells * columns > MOST_ENTRIES:
        raise InputError(
            f"This model has {cells:,} cells and {columns:,} parameters or more. The limits are "
            f"{MOST_COLUMNS:,} parameters, and {MOST_ENTRIES:,} for cells times parameters. Use fewer terms "
            "or levels."
        )


def hierarchical(shape: tuple[int, ...], margins: Sequence[tuple[int, ...]]) -> Design:
    """Indicators of all but the first level, for every term that lies within a margin."""
    cells, terms = math.prod(shape), {tuple[int, ...]()}
    for margin in margins:
        _check_size(cells, math.prod(shape[axis] for axis in margin))
        axes = sorted(axis for axis in margin if shape[axis] > 1)
        terms.update(term for order in range(len(axes)) for term in combinations(axes, order + 1))
    _check_size(cells, sum(math.prod(shape[axis] - 1 for axis in term) for term in terms))
    levels, blocks = np.indices(shape).reshape(len(shape), -1), []
    for term in sorted(terms, key=lambda term: (len(term), term)):
        block = np.ones((cells, 1))
        for axis in term:
            indicators = levels[axis, :, None] == np.arange(1, shape[axis])
            block = (block[:, :, None] * indicators[:, None]).reshape(cells, -1)
        blocks.append(block)
    return Design(np.hstack(blocks))


def from_matrix(matrix: Floats) -> Design:
    """A constant column is added, and columns that the earlier ones determine are left out."""
    _check_size(*matrix.shape)
    values = np.column_stack([np.ones(len(matrix)), matrix])
    is_whole = (values % 1 == 0).all() and (values**2).sum(axis=0).max() < 2**52
    decimals = None if is_whole else np.frompyfunc(rational, 1, 1)(values)
    kept = Design(values, decimals).dependencies(np.ones(len(values), bool))[0]
    if flat_direction(values[:, kept], 1e-7) is not None:
        raise InputError("The columns of design are nearly dependent. Centre them, or leave one out.")
    return Design(values[:, kept], None if decimals is None else decimals[:, kept])
