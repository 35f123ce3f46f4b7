"""The roots of the cells' binomial systems, where the paths of a polyhedral homotopy start.

With coefficients of modulus 1 the system of a cell is linear in the angles: `edges @ angles = phases`,
modulo whole turns. Row operations bring `edges` to Hermite normal form. They act on the phases as 64-bit
fractions of a turn, whose wrapping around is exact, so large multipliers cost no accuracy.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.homotopy.start.cells.subdivision import Subdivision
from algestim.runtime.compiled import inner, kernel
from algestim_bridges.errors import InputError

# The square of a cell's volume, and every entry on the way to its normal form, must fit in 63 bits.
_LARGEST_VOLUME = 2**31
_LARGEST_ENTRY = 2.0**62


def binomial_roots(
    subdivision: Subdivision, coefficients: NDArray[np.complex128], paths: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.complex128]]:
    """The cell and the start point of each path; paths count from 0 to the mixed volume, cell by cell.

    `coefficients` holds a number of modulus 1 for each point. Paths of one cell are cheapest side by side.
    """
    paths = np.asarray(paths, np.int64)
    if len(paths) and not 0 <= paths.min() <= paths.max() < subdivision.mixed_volume:
        raise IndexError(f"Paths must lie in range({subdivision.mixed_volume}).")
    n = subdivision.points.shape[1]
    if subdivision.volumes.max(initial=0) <= _LARGEST_VOLUME:
        ends = subdivision.volumes.cumsum()
        cells = ends.searchsorted(paths, side="right")
        turns = (np.angle(coefficients) / math.tau * 2.0**62).astype(np.int64).view(np.uint64) << np.uint64(2)
        roots = np.empty((len(paths), n), np.complex128)
        space = np.empty((n + 1, n), np.int64), np.empty(n + 1, np.uint64), np.empty(n), np.empty(n, np.int64)
        numbers = ends[cells] - 1 - paths
        if _solve(
            subdivision.points, subdivision.pairs, turns, cells, numbers, *space, roots.view(np.float64)
        ):
            return cells, roots
    raise InputError(
        "The exponents of this system are too large for a polyhedral start system. "
        "Lower the degrees, for instance by naming a power as a new unknown."
    )


@inner
def _reduce(rows: Any, phases: Any, row: int, by: int) -> bool:
    """Leave the remainder in column `by` of `row`. False if an entry might overflow."""
    quotient = rows[row, by] // rows[by, by]
    fits = True
    for j in range(by, rows.shape[1]):
        fits &= abs(float(rows[row, j])) + abs(float(quotient) * rows[by, j]) < _LARGEST_ENTRY
        rows[row, j] -= quotient * rows[by, j]
    phases[row] -= np.uint64(quotient) * phases[by]
    return fits


@kernel
def _solve(
    points: Any,
    pairs: Any,
    turns: Any,
    cells: Any,
    numbers: Any,
    rows: Any,
    phases: Any,
    angles: Any,
    shares: Any,
    roots: Any,
) -> bool:
    n = points.shape[1]
    volume = 1
    for path in range(len(cells)):
        cell = cells[path]
        if path == 0 or cell != cells[path - 1]:
            for i in range(n):
                for j in range(n):
                    rows[i, j] = 0
            # Each edge enters through the spare row n, and the form is reduced before the next one enters:
            # this keeps the entries near the size of minors (Kannan and Bachem, 1979).
            for support in range(n):
                first, second = pairs[cell, support, 0], pairs[cell, support, 1]
                phases[n] = turns[first] - turns[second] + np.uint64(1 << 63)
                for j in range(n):
                    rows[n, j] = points[second, j] - points[first, j]
                for i in range(n):
                    while rows[n, i] != 0:
                        if rows[i, i] != 0 and not _reduce(rows, phases, n, i):
                            return False
                        if rows[n, i] != 0:
                            sign = 1 if rows[n, i] > 0 else -1
                            phases[i], phases[n] = np.uint64(sign) * phases[n], phases[i]
                            for j in range(i, n):
                                rows[i, j], rows[n, j] = sign * rows[n, j], rows[i, j]
                for j in range(n):
                    for i in range(j if rows[j, j] != 0 else 0):
                        if not (0 <= rows[i, j] < rows[j, j] or _reduce(rows, phases, i, j)):
                            return False
            volume = 1
            for i in range(n - 1, -1, -1):
                angle = phases[i] * 2.0**-64
                for j in range(i + 1, n):
                    angle -= rows[i, j] * angles[j]
                angles[i] = (angle - np.rint(angle)) / rows[i, i]
                volume *= rows[i, i]
        # The other roots differ from that one by `shares / volume` of a turn, found in exact integers.
        number = numbers[path]
        for i in range(n - 1, -1, -1):
            share = 0
            for j in range(i + 1, n):
                share -= rows[i, j] * shares[j]
            shares[i] = (share % volume + number % rows[i, i] * volume) // rows[i, i]
            number //= rows[i, i]
            angle = math.tau * (angles[i] + shares[i] / volume)
            roots[path, 2 * i], roots[path, 2 * i + 1] = math.cos(angle), math.sin(angle)
    return True
