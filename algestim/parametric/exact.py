"""Integer vectors of any size, and users' numbers read into them."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algestim.data.labels import by_name, is_frame, is_pandas
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

Vector = tuple[int, ...]
Number = int | float | Fraction
PerFeature = Mapping[str, Any] | Sequence[Any] | ArrayLike

_INT64_LIMIT = 2**63
_DECIMAL_EXPONENTS = range(-400, 251)  # from below any float, to where a score still fits in one


def dot(first: Iterable[int], second: Iterable[int]) -> int:
    return sum(map(mul, first, second))


def negated(vector: Iterable[int]) -> Vector:
    return tuple(-entry for entry in vector)


def unit_vectors(length: int) -> list[Vector]:
    return [tuple(int(i == j) for j in range(length)) for i in range(length)]


def primitive(vector: Sequence[int]) -> Vector:
    divisor = math.gcd(*vector)
    return tuple(vector) if divisor < 2 else tuple([entry // divisor for entry in vector])


def integer_array(rows: Sequence[Any], *shape: int) -> NDArray[Any]:
    """A read-only array: of int64 if everything fits, otherwise of Python integers."""
    try:
        array = np.array(rows, np.int64)
    except OverflowError:
        array = np.array(rows, object)
    array = array.reshape(len(rows), *shape)
    array.flags.writeable = False
    return array


class Rows:
    """A growing integer matrix whose products are exact: it leaves int64 before an overflow is possible."""

    def __init__(self, width: int) -> None:
        self._array: NDArray[Any] = np.zeros((16, width), np.int64)
        self._count = 0
        self._largest = 1

    def put(self, index: int, row: Vector) -> None:
        """Replace a row, or add one at the end."""
        if index == len(self._array):
            self._array = np.concatenate([self._array, np.zeros_like(self._array)])
        self._count = max(self._count, index + 1)
        self._largest = max(self._largest, max(row), -min(row))
        if self._largest >= _INT64_LIMIT:
            self._array = self._array.astype(object, copy=False)
        self._array[index] = row

    def clear(self, index: int) -> None:
        self._array[index] = 0

    def times(self, vector: Vector) -> NDArray[Any]:
        kind = np.int64 if self._largest * max(1, sum(map(abs, vector))) < _INT64_LIMIT else object
        return self._array[: self._count].dot(np.array(vector, kind))  # type: ignore[no-any-return]


def fraction(value: Any, what: str) -> Fraction:
    """The exact value of a number or its spelling; a float means its shortest decimal."""
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    try:
        parts = [Decimal(part) for part in str(value).split("/", 1)]
        if all(part.adjusted() in _DECIMAL_EXPONENTS for part in parts):
            return Fraction(parts[0]) / Fraction(parts[1] if parts[1:] else 1)
    except (ArithmeticError, ValueError):
        pass
    raise InputError(f"{what} must be a finite number (up to 1e250) such as -2, 0.5 or 1/3, not {value!r}.")


def as_float(value: Number) -> float:
    try:
        return float(value)
    except OverflowError:
        raise InputError("A weight or a score is too large for a float. Scale the weights down.") from None


def items_of(values: Any, what: str) -> list[Any]:
    """The items of a list, array or table, in order."""
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    if isinstance(values, np.ndarray) and values.ndim and values.dtype.kind in "iu":
        values = values.tolist()
    if not isinstance(values, str | bytes | Mapping | set):
        try:
            return list(values)
        except TypeError:
            pass
    raise InputError(f"{what} must be a list, not {values!r}.")


def lattice_point(values: Any, length: int, what: str) -> Vector:
    entries = [
        value if type(value) is int else fraction(value, f"Each entry of {what}")
        for value in items_of(values, what.capitalize())
    ]
    if len(entries) != length:
        raise InputError(
            f"Expected {length} entries in {what}, one for each feature, but found {len(entries)}."
        )
    if any(entry.denominator != 1 for entry in entries):
        raise InputError(
            f"The entries of {what} must be whole numbers, unlike {values!r}. Scale the features."
        )
    return tuple(map(int, entries))


def lattice_points(points: Any, features: Any) -> tuple[list[Vector], tuple[str, ...]]:
    """Rows of whole numbers, and a name for each column."""
    if is_frame(points) and features is not None:
        points = by_name(points, feature_names(features), "The columns of the points", any_labels=True)
    rows = items_of(points, "points")
    if not rows:
        raise InputError("There are no points. Give at least one row of whole numbers.")
    if features is None:
        features = (
            map(str, points.columns) if hasattr(points, "columns") else len(items_of(rows[0], "A point"))
        )
    names = feature_names(features)
    return [lattice_point(row, len(names), "a point") for row in checked(rows)], names


def split_names(names: Any, what: str) -> list[Any]:
    return names.replace(",", " ").split() if isinstance(names, str) else items_of(names, what)


def feature_names(features: Any) -> tuple[str, ...]:
    """Distinct names, from a list, from text such as "x y", or x1, x2, ... from their number."""
    if isinstance(features, int | np.integer):
        features = [f"x{index + 1}" for index in range(features)]
    names = tuple(split_names(features, "features"))
    if not names:
        raise InputError("There are no features. Give at least one.")
    if not all(isinstance(name, str) and name and name.isprintable() for name in names) or len(
        set(names)
    ) < len(names):
        raise InputError(f"Features must have distinct names, given as printable text, not {list(names)}.")
    return names


def check_known(names: Iterable[Any], known: Iterable[str], what: str = "feature") -> None:
    choices = dict.fromkeys(known)
    for name in names:
        if not isinstance(name, str) or name not in choices:
            raise InputError(f"There is no {what} {name!r}. Choose from: {', '.join(choices)}.")


def by_feature(values: PerFeature, features: Sequence[str], what: str) -> list[Any]:
    """One value for each feature, from a list in their order or a mapping (or pandas Series) by name."""
    if hasattr(values, "items") and any(isinstance(name, str) for name, _ in values.items()):
        named = dict(values.items())
        check_known(named, features)
        if missing := [name for name in features if name not in named]:
            raise InputError(f"The {what} lack {', '.join(missing)}. Give one for each feature.")
        return [named[name] for name in features]
    items = items_of(by_name(values, features, f"The {what}") if is_pandas(values) else values, f"The {what}")
    if len(items) != len(features):
        raise InputError(
            f"Expected {len(features)} {what}, for {', '.join(features)}, but found {len(items)}."
        )
    return items


@dataclass(frozen=True)
class Weights:
    """Exact weights: `integers` over a common `denominator`."""

    integers: Vector
    denominator: int
    from_floats: bool

    @classmethod
    def read(cls, weights: PerFeature, features: Sequence[str]) -> "Weights":
        given = by_feature(weights, features, "weights")
        values = [
            fraction(value, f"The weight of {name}") for name, value in zip(features, given, strict=True)
        ]
        denominator = math.lcm(*(value.denominator for value in values))
        from_floats = any(isinstance(value, float | np.floating) for value in given)
        return cls(tuple(int(value * denominator) for value in values), denominator, from_floats)

    def named(self, features: Sequence[str]) -> dict[str, Number]:
        return dict(zip(features, map(self.unscaled, self.integers), strict=True))

    def unscaled(self, value: int | Fraction) -> Number:
        """A value on the scale of `integers`, on the user's scale and in the user's kind of number."""
        exact = Fraction(value, self.denominator)
        return as_float(exact) if self.from_floats else int(exact) if exact.denominator == 1 else exact
