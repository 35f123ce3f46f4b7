"""The cells that keep a positive probability at the maximum (Fienberg and Rinaldo, 2012).

If a combination of the design's columns is zero in the observed cells and nowhere negative, then subtracting
it raises the likelihood for ever, and the cells in which it is positive lose all their probability.
"""

from typing import NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.discrete.log_linear.design import Cells, Design

_EPSILON = 2.0**-52


class Face(NamedTuple):
    cells: Cells
    columns: list[int]  # of the design: those that are independent in these cells
    is_proved: bool  # that every table with the observed margins is zero in the other cells


def find_face(design: Design, counts: Floats) -> Face:
    """A linear program proposes the face. That it cannot be smaller is shown with the maximum."""
    everything = Face(np.ones(len(counts), bool), list(range(design.values.shape[1])), True)
    seen = counts > 0
    if seen.all() or not (vanishing := design.dependencies(seen)[1]).size:
        return everything
    combination = vanishing @ _most_positive(design.values[~seen] @ vanishing)
    cells = seen | (design.values @ combination < 0.5)
    if cells.all():
        return everything
    columns, vanishing = design.dependencies(cells)
    return Face(cells, columns, separates(design.values[~cells], vanishing, np.delete(combination, columns)))


def _most_positive(rows: Floats) -> Floats:
    """A vector whose product with each row is 0 or at least 1, and the latter for as many as can be."""
    from scipy import sparse
    from scipy.optimize import linprog

    rows = np.unique(np.where(np.abs(rows) > 1e-11 * np.abs(rows).max(), rows, 0), axis=0)
    count, size = rows.shape
    found = linprog(
        np.r_[np.zeros(size), -np.ones(count)],
        sparse.hstack([sparse.csr_array(-rows), sparse.identity(count)]),
        np.zeros(count),
        bounds=[(None, None)] * size + [(0, 1)] * count,
    )
    return np.asarray(found.x[:size]) if found.success else np.zeros(size)


def separates(rows: Floats, vanishing: Floats, weights: Floats) -> bool:
    """Whether the exact combination that `vanishing @ weights` rounds is positive in all these rows."""
    rounding = (
        (rows.shape[1] + len(weights) + 4) * _EPSILON * (np.abs(rows) @ (np.abs(vanishing) @ np.abs(weights)))
    )
    return bool((rows @ (vanishing @ weights) > rounding).all())
