"""Arrays of exact expressions, evaluated at many points at once."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression, fold
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.numbers.values import in_floats, times_logarithm

Array = NDArray[Any]

RANK_TOLERANCE = 1e-12  # a smaller eigenvalue or slope, relative to its own scale, is rounding error


class Formulas:
    """Called with points of shape (k, names), gives values of shape (k, *shape); NaN where undefined."""

    def __init__(self, expressions: Any, names: Sequence[str]) -> None:
        table = np.asarray(expressions, object)
        self._shape = table.shape
        self._places: dict[Expression, list[int]] = {}  # of each distinct entry that is not zero
        for place, expression in enumerate(table.flat):
            if expression:
                self._places.setdefault(expression, []).append(place)
        self._names = names

    def __call__(self, points: Array) -> Array:
        columns = dict(zip(self._names, np.ascontiguousarray(points.T), strict=True))
        values = np.zeros((len(points), math.prod(self._shape)))
        with np.errstate(all="ignore"):
            found = fold(
                self._places,
                columns.__getitem__,
                _double,
                in_floats,
                real_power=np.float_power,
                times_log=times_logarithm,
            )
        for places, value in zip(self._places.values(), found, strict=True):
            values.T[places] = value
        values[~np.isfinite(values)] = np.nan
        return values.reshape(len(points), *self._shape)

    def at(self, point: Array) -> Array:
        return np.asarray(self(point[None])[0])


def _double(number: fmpq) -> np.float64:
    """Unlike Python's floats, numpy's give no error on overflow or division by zero."""
    return np.float64(to_float(number))


def complex_values(expressions: Iterable[Expression], columns: Mapping[str, Any]) -> Array:
    """Along a new last axis, for arrays of complex values of the names. Shared parts are computed once."""
    shape = np.broadcast_shapes(*map(np.shape, columns.values()))
    with np.errstate(all="ignore"):
        values = fold(expressions, {**columns, UNIT: 1j}.__getitem__, to_float, in_floats)
    table = np.empty((*shape, len(values)), complex)
    for place, value in enumerate(values):
        table[..., place] = value
    return table


def inverses(matrices: Array) -> Array:
    """The inverse of each matrix; NaN where none exists."""
    with np.errstate(all="ignore"):
        usable = np.isfinite(np.linalg.slogdet(matrices).logabsdet)[..., None, None]
    return np.where(usable, np.linalg.inv(np.where(usable, matrices, np.eye(matrices.shape[-1]))), np.nan)


def least_eigenvalue(matrices: Array) -> Array:
    """Of each symmetric matrix scaled to a unit diagonal, so free of units; -inf where that fails."""
    with np.errstate(all="ignore"):
        spread = np.sqrt(np.einsum("...ii->...i", matrices))
        scaled = matrices / spread[..., :, None] / spread[..., None, :]
    usable = np.isfinite(scaled).all(axis=(-2, -1))
    return np.where(usable, np.linalg.eigvalsh(np.where(usable[..., None, None], scaled, 0))[..., 0], -np.inf)


def fresh_name(stem: str, taken: Collection[str], suffix: str = "") -> str:
    """`stem`, lengthened until no taken name is the stem followed by the pattern `suffix`."""
    while any(re.fullmatch(stem + suffix, name) for name in taken):
        stem += "_"
    return stem


def numbered_names(stem: str, count: int, taken: Collection[str]) -> tuple[str, ...]:
    stem = fresh_name(stem, taken, r"\d+")
    return tuple(f"{stem}{number + 1}" for number in range(count))
