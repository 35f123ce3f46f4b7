"""Read the points that a user gives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.roots.listing import RootList
from algestim_bridges.errors import InputError


def read_points(points: Any, variables: tuple[str, ...]) -> NDArray[np.complex128]:
    """An array (points, unknowns) from rows, one point, dictionaries, a table or `Roots`."""

    def in_order(row: Any) -> Any:
        named = {str(key): row[key] for key in row.keys()} if hasattr(row, "keys") else None  # noqa: SIM118
        if named is None or all(key.isdigit() for key in named):
            return row
        if missing := [name for name in variables if name not in named]:
            raise InputError(f"The points have no value for {missing[0]}. Give one for every unknown.")
        return np.transpose([named[name] for name in variables])

    n = len(variables)
    if isinstance(points, RootList):
        points = dict(zip(points.variables, points.points.T, strict=True))
    try:
        rows = in_order(points) if hasattr(points, "keys") else list(map(in_order, points))
        array = np.array(rows, complex)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"The points must be rows of numbers, with one for each of {list(variables)}."
        ) from None
    if array.ndim == 1 and (n == 1 or len(array) in (0, n)):
        array = array.reshape(-1, n)
    if array.ndim != 2 or array.shape[1] != n:
        raise InputError(f"The points have shape {array.shape}; each row needs one of {list(variables)}.")
    if not np.isfinite(array).all():
        raise InputError("A point has a coordinate that is not a finite number. Correct or remove it.")
    return array
