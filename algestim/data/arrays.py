"""Users' arrays, lists and pandas objects as checked numbers with their labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.labels import by_name, is_frame, is_pandas
from algestim.data.levels import is_categorical
from algestim.data.mistakes import EXACT_INTEGERS, check_no_row_names, check_no_total_row, first_rounded
from algestim_bridges.errors import InputError, MissingValueError, RowError

Labels = tuple[str, ...] | None

Floats = NDArray[np.float64]

# Information matrices hold fourth powers of the data.
LARGEST = 1e70


def numbers(values: Any, what: str, *, may_round: bool = False) -> Floats:
    """`values` as floats, not always a copy; `what` names them in errors.

    `may_round` allows integers that are too long for a double, for callers that also keep them exact.
    """
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else values.data
    if type(values) is not np.ndarray:
        check_no_row_names(values, what)
        _check_not_categorical(values, what)
    try:
        given = np.asarray(values)
        if given.dtype.kind in "cmM":
            raise TypeError(f"their type is {given.dtype}")
        if given.dtype == object and hasattr(values, "isna"):
            given = np.where(values.isna(), np.nan, given)
        array = given.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        _check_no_text(values, what)
        raise InputError(f"{what} must hold real numbers, in rows of equal length: {error}") from error
    if not array.size:
        raise InputError(f"{what} is empty.")
    if not (largest := np.abs(array).max()) <= LARGEST:
        place = np.argwhere(~(np.abs(np.atleast_1d(array)) <= LARGEST))[0]
        value = np.atleast_1d(array)[tuple(place)]
        noun, column = "position", ""
        if len(place) > 1:
            noun, column = (
                "row",
                repr(values.columns[place[1]] if hasattr(values, "columns") else int(place[1])),
            )
        if np.isnan(value):
            raise MissingValueError(
                f"{what} has a missing value", place[0], "Drop or fill it first.", noun, column
            )
        advice = f"Rescale it to below {LARGEST:g} in size."
        raise RowError(f"{what} holds {value}", place[0], advice, noun, column)
    if largest >= EXACT_INTEGERS and not may_round:
        _check_digits(values, what)
    return array


def check_exact(values: Any, floats: Floats, what: str) -> None:
    """For callers that convert `values` themselves: refuse categories, and integers that were rounded."""
    _check_not_categorical(values, what)
    if np.abs(floats).max() >= EXACT_INTEGERS:
        _check_digits(values, what)


def _check_no_text(values: Any, what: str) -> None:
    """Name the culprit, where `values` is a column's name or a formula, or has a column of text or dates."""
    if isinstance(values, str):
        raise InputError(
            f"{what} must hold real numbers, not the text {values!r}. Pass the values themselves."
        )
    for name, column in values.items() if is_frame(values) else ():
        if column.dtype.kind not in "fiub" and (words := non_numbers(column.dropna().unique())):
            raise InputError(
                f"{what} must hold real numbers, but its column {name!r} holds {words[0]!r}. Correct that "
                "value, code the column as numbers, or leave it out."
            )


def non_numbers(cells: Iterable[Any]) -> list[str]:
    """Those of the cells that are no numbers, even when written as text."""
    words = []
    for text in map(str, cells):
        try:
            float(text.replace(",", ""))
        except ValueError:
            words.append(text)
    return words


def _check_not_categorical(values: Any, what: str) -> None:
    if is_frame(values):
        names = [name for name, kind in values.dtypes.items() if kind.name == "category"]
        culprits = [f"The column {name!r} of {what}" for name in names]
    else:
        culprits = [what] * is_categorical(values)
    if culprits:
        raise InputError(
            f"{culprits[0]} is categorical, and numbers are needed. If its categories are quantities, "
            "convert it with .astype(float); if not, make indicators with pd.get_dummies, or leave it out."
        )


def _check_digits(values: Any, what: str) -> None:
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return
    cells = np.asarray(values.astype(object) if is_pandas(values) else values, object)
    if (rounded := first_rounded(cells.flat)) is not None:
        raise InputError(
            f"{what} holds {rounded}, which has more digits than a double. Subtract an offset first, or "
            "convert to float if the last digits do not matter."
        )


def vector(values: Any, what: str, *, may_round: bool = False) -> Floats:
    array = numbers(values, what, may_round=may_round)
    check_no_total_row(values, what)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{what} must be one list of numbers, but its shape is {array.shape}.")
    return array


def table(values: Any, what: str) -> tuple[Floats, Labels]:
    """Rows of observations, a vector being one column, with the labels of the columns if there are any."""
    array = numbers(values, what)
    check_no_total_row(values, what)
    if array.ndim not in (1, 2):
        raise InputError(f"{what} must be a vector or a table of rows, but its shape is {array.shape}.")
    return array.reshape(len(array), -1), labels_of(values, what)


def labels_of(values: Any, what: str) -> Labels:
    """Column labels; pandas' default numbering counts as none."""
    if not hasattr(values, "columns"):
        name = getattr(values, "name", None)
        return (name,) if isinstance(name, str) else None
    if list(values.columns) == list(range(len(values.columns))):
        return None
    return distinct(map(str, values.columns), f"The columns of {what}")


def distinct(labels: Iterable[str], what: str) -> tuple[str, ...]:
    labels = tuple(labels)
    if len(set(labels)) < len(labels):
        raise InputError(f"{what} include {Counter(labels).most_common(1)[0][0]!r} twice. Rename one.")
    return labels


def parts(collection: Any, what: str) -> tuple[list[Any], Labels]:
    """The members of a list, dict, pandas GroupBy or DataFrame (its columns), with their labels."""
    if hasattr(collection, "ngroups"):
        pairs = [
            (key[0] if isinstance(key, tuple) and len(key) == 1 else key, part) for key, part in collection
        ]
        if sum(len(part) for _, part in pairs) < len(collection.obj):
            raise InputError(f"Some rows of {what} have a missing group. Drop or fill them first.")
    elif hasattr(collection, "items"):
        pairs = list(collection.items())
    elif isinstance(collection, Iterable) and not isinstance(collection, str):
        return list(collection), None
    else:
        raise InputError(
            f"{what} must be a list, a dict or a pandas GroupBy, not {type(collection).__name__}."
        )
    return [part for _, part in pairs], distinct((str(key) for key, _ in pairs), f"The labels of {what}")


def indexed(stem: str, labels: Labels, size: int, *positions: int) -> str:
    """A parameter's name: r12 without labels (r1_12 from ten variables on), r_height_weight with them."""
    if labels:
        return "_".join([stem, *(labels[position] for position in positions)])
    return stem + ("_" if size > 9 else "").join(str(position + 1) for position in positions)


def parameters(values: Any, names: Sequence[str]) -> Floats:
    """A point of the parameter space: a dict or Series by its labels, anything else by position."""
    array = np.atleast_1d(np.asarray(by_name(values, names, "The parameters"), float))
    if array.shape != (len(names),):
        raise InputError(f"The model has {len(names)} parameters, but the values have shape {array.shape}.")
    return array


def positive(value: Any, what: str, *, or_zero: bool = False) -> float:
    number = numbers(value, what)
    if number.ndim or number < 0 or (number == 0 and not or_zero):
        raise InputError(f"{what} must be one positive number{' or zero' * or_zero}, not {value!r}.")
    return float(number)


def is_count(value: Any, most: int) -> bool:
    """Whether it is a whole number from 1 to `most`."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(1 <= value <= most)


def flag(value: Any, name: str) -> bool:
    if not (isinstance(value, int | np.bool_) and value in (0, 1)):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def centered(rows: Floats) -> tuple[Floats, Floats]:
    """The mean, and the deviations from it. Constant columns give exact zeros, whatever their size."""
    deviations = rows - rows[0]
    offset = deviations.sum(axis=0) / len(rows)
    deviations -= offset
    return rows[0] + offset, deviations
