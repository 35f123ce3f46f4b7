"""The columns that a model uses, on the rows that have all of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import LARGEST, Floats, check_exact, non_numbers
from algestim.data.labels import as_frame, is_frame, no_column
from algestim.data.missing import check_missing
from algestim.data.mistakes import check_no_total_row
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError, MissingValueError, RowError

Integers = NDArray[np.intp]


class Factor(NamedTuple):
    codes: Integers  # places in `levels`
    levels: tuple[str, ...]

    def used(self) -> Factor:
        """Without the levels that no row has."""
        present = np.bincount(self.codes, minlength=len(self.levels)) > 0
        if present.all():
            return self
        levels = tuple(level for level, kept in zip(self.levels, present, strict=True) if kept)
        return Factor((np.cumsum(present) - 1)[self.codes], levels)


class Frame:
    """The columns `names` of `data`, a DataFrame or a dict of columns.

    A missing value is an error, unless `missing` is "drop". It is None for new rows, where the user has no
    such choice. `rows` holds the positions of the rows that are kept, `index` their labels, and `dropped`
    counts the others.
    """

    def __init__(self, data: Any, names: Iterable[str], missing: str | None = None) -> None:
        check_missing("raise" if missing is None else missing)
        data = as_table(data)
        check_no_total_row(data, "data")
        if not len(data):
            raise InputError("data has no rows.")
        labels: dict[str, list[Any]] = {}
        for label in data.columns.tolist():
            labels.setdefault(str(label), []).append(label)
        self._series = {name: _find(data, labels, name) for name in names}
        absent = np.zeros(len(data), bool)
        self._columns: dict[str, Floats | Factor] = {}
        for name, series in self._series.items():
            self._columns[name] = column = _read(series, name)
            gaps = column.codes < 0 if isinstance(column, Factor) else np.isnan(column)
            if missing != "drop" and gaps.any():
                means = " with missing='drop'" if missing else ""
                fault = f"Column {name!r} has {gaps.sum()} missing of {len(data)} values, the first"
                raise MissingValueError(fault, gaps.argmax(), f"Fill them, or leave those rows out{means}.")
            absent |= gaps
        self.rows = np.flatnonzero(~absent)
        self.dropped = len(data) - len(self.rows)
        if not len(self.rows):
            raise InputError(f"Every row has a missing value in one of {', '.join(self._series)}.")
        self.index = data.index[self.rows] if self.dropped else data.index

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> Floats | Factor:
        """Numbers, or categories. Dates and numbers as text are refused, since they could mean either."""
        column = self._columns[name]
        if not isinstance(column, Factor):
            values = column[self.rows]
            check_size(values, f"Column {name!r}", self.rows)
            series = self._series[name]
            check_exact(series.iloc[self.rows] if self.dropped else series, values, f"Column {name!r}")
            return values
        if _holds_times(self._series[name]):
            raise InputError(
                f"Column {name!r} holds dates or times. For a trend, convert it to numbers, such as the days "
                f"since the first; for categories, write factor({name})."
            )
        factor = self.factor(name)
        words = non_numbers(factor.levels)
        if self._series[name].dtype.name != "category" and 2 * len(words) < len(factor.levels):
            cause = f"numbers and also the text {words[0]!r}" if words else "numbers as text"
            raise InputError(
                f"Column {name!r} holds {cause}. Make it numeric, or write factor({name}) for categories."
            )
        return factor

    def numbers(self, name: str) -> Floats:
        return as_numbers(self.column(name), f"Column {name!r}")

    def factor(self, name: str) -> Factor:
        column, series = self._columns[name], self._series[name]
        if isinstance(column, Factor):
            return Factor(column.codes[self.rows], column.levels).used()
        if series.dtype.kind in "iu":  # as floats, long identifiers would merge
            return as_factor((series.iloc[self.rows] if self.dropped else series).to_numpy())
        return as_factor(column[self.rows])


def as_table(data: Any) -> Any:
    if not (is_frame(data) or isinstance(data, Mapping)):
        raise InputError(f"data must be a pandas DataFrame or a dict of columns, not {type(data).__name__}.")
    return as_frame(data)


def as_factor(values: NDArray[Any] | Factor) -> Factor:
    if isinstance(values, Factor):
        return values
    levels, codes = np.unique(values, return_inverse=True)
    return Factor(codes, tuple(map(_level_name, levels.tolist())))


def as_numbers(values: Floats | Factor, what: str) -> Floats:
    """True and false count as 1 and 0."""
    if not isinstance(values, Factor):
        return values
    if not set(values.levels) <= {"FALSE", "TRUE"}:
        raise InputError(
            f"{what} must hold numbers, but holds categories such as {values.levels[0]!r}. Use a numeric "
            "column."
        )
    return np.array([level == "TRUE" for level in values.levels], float)[values.codes]


def check_size(values: Floats, what: str, rows: Integers) -> None:
    if not np.abs(values).max() <= LARGEST:
        place = np.argwhere(~(np.abs(values) <= LARGEST))[0]
        value = values[tuple(place)]
        advice = (
            f"Rescale it to below {LARGEST:g}" if np.isfinite(value) else "Change it, or leave that row out"
        )
        raise RowError(f"{what} is {value}", rows[place[0]], f"{advice}.")


def _find(data: Any, labels: dict[str, list[Any]], name: str) -> Any:
    if name in labels:
        if len(labels[name]) > 1:
            raise InputError(f"The columns of data include {name!r} twice. Rename one.")
        return data[labels[name][0]]
    if name in data.index.names:
        return data.index.get_level_values(name).to_series()
    raise no_column("The data have", name, labels)


def _read(series: Any, name: str) -> Floats | Factor:
    """A missing value becomes NaN, or the code -1."""
    pd = pandas()
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu":
        return np.asarray(series.values, float)
    if series.dtype == object:
        series = series.infer_objects()
    if series.dtype.kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers.")
    is_numeric = series.dtype.kind in "fiu" or (
        series.dtype == object
        and pd.api.types.infer_dtype(series) in ("integer", "floating", "mixed-integer-float", "decimal")
    )
    if is_numeric:
        return np.asarray(series.to_numpy(float, na_value=np.nan))
    try:
        codes, found = pd.factorize(series, sort=True)
    except TypeError as error:
        raise InputError(f"Column {name!r} must hold numbers or labels, all of one kind: {error}") from error
    names = [_level_name(level) for level in found.tolist()]
    places = {level: place for place, level in enumerate(dict.fromkeys(filter(None, names)))}
    return Factor(np.array([*(places.get(level, -1) for level in names), -1])[codes], tuple(places))


def _level_name(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _holds_times(series: Any) -> bool:
    kind = pandas().api.types.infer_dtype(series)
    return bool(kind.startswith(("date", "time", "period")))
