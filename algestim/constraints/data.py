"""The user's table: finding columns and checking their values."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.hypotheses.parameters import Column, NumberedColumn
from algestim.data.arrays import check_exact
from algestim.data.labels import as_frame, is_pandas, listed, no_column
from algestim.data.mistakes import (
    check_no_named_margin,
    check_no_row_numbers,
    check_no_total_row,
    check_observations,
)
from algestim_bridges.errors import InputError

_MAX_COUNTED = 20_000_000


class Table:
    """Rows of observations: an array, nested lists, a DataFrame or a mapping of columns."""

    def __init__(self, data: Any) -> None:
        has_fields = isinstance(data, np.ndarray) and data.dtype.names is not None
        self._is_frame = has_fields or is_pandas(data) or isinstance(data, Mapping)
        data = as_frame(data) if self._is_frame else _as_rows(data)
        if data.ndim != 2:
            raise InputError("The data must be a table with one row for each observation.")
        _check_not_summary(data)
        self._data = data
        self.rows, width = data.shape
        self.names = tuple(map(str, data.columns if self._is_frame else (f"x{c + 1}" for c in range(width))))
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._repeats = Counter(self.names)

    def check_fits(self, hypothesis: Hypothesis) -> None:
        if hypothesis.width not in (None, len(self.names)):
            raise InputError(
                f"The hypothesis is about {hypothesis.width} variables, but the data have {len(self.names)} "
                "columns. Pass just those columns, or build the hypothesis from their names."
            )
        if hypothesis.width is not None:
            check_no_row_numbers(self._data, "the data")
        # A ready model's variables must differ; written constraints may name one column in two ways.
        positions = [] if hypothesis.texts else list(map(self.position, hypothesis.columns))
        if len(set(positions)) < len(positions):
            name = self.names[max(positions, key=positions.count)]
            raise InputError(f"The variable {name!r} is listed twice, by name and by position. List it once.")

    def check_rows(self, least: int) -> None:
        if self.rows < least:
            raise InputError(
                f"Too few rows: the data have {self.rows}, and this test needs at least {least}. "
                "The p-value is asymptotic, so expect to need a hundred or more."
            )

    def position(self, column: Column) -> int:
        if (
            isinstance(column, NumberedColumn)
            and self._is_frame
            and self._data.columns.inferred_type == "integer"
        ):
            column = str(column)
        if isinstance(column, int):
            if not 0 <= column < len(self.names):
                raise InputError(
                    f"The hypothesis uses column number {column + 1} (position {column}), "
                    f"but the data have {len(self.names)} columns."
                )
            return column
        if self._repeats[column] > 1:
            raise InputError(f"The data have several columns named {column!r}. Rename all but one.")
        if column not in self._positions:
            raise no_column("The data have", column, self.names)
        return self._positions[column]

    def complete(self, position: int) -> NDArray[Any]:
        """A column of any type, with no value missing."""
        values = np.asarray(self._data.iloc[:, position] if self._is_frame else self._data[:, position])
        if values.dtype.kind in "iubf":
            missing = np.isnan(values)
        else:
            import pandas as pd

            missing = pd.isna(values)
        if missing.any():
            raise InputError(
                f"Column {self.names[position]!r} has missing values: {missing.sum()}, the first in row "
                f"{missing.argmax() + 1}. Drop or impute those rows first."
            )
        return values

    def numbers(self, position: int) -> NDArray[np.float64]:
        """A column of finite real numbers that are not all equal."""
        values, name = self.complete(position), self.names[position]
        try:
            if values.dtype.kind in "cmM":
                raise TypeError(f"its type is {values.dtype}")
            numbers = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"Column {name!r} must hold real numbers ({error}). Leave it out.") from error
        if not (finite := np.isfinite(numbers)).all():
            raise InputError(
                f"Column {name!r} is not finite in row {finite.argmin() + 1}. Correct that value."
            )
        check_exact(self._data.iloc[:, position] if self._is_frame else values, numbers, f"Column {name!r}")
        self._check_varies(position, numbers)
        return numbers

    def indicator(self, position: int, level: str) -> NDArray[np.float64]:
        """One where a column takes `level`, and zero elsewhere."""
        values = self.complete(position)
        self._check_varies(position, values)
        matches = np.zeros(len(values), bool) if values.dtype.kind in "iuf" else values.astype(str) == level
        if values.dtype.kind in "iufbO":
            with suppress(ValueError):
                matches |= values == float(level)
        if not matches.any():
            levels = listed(np.unique(values.astype(str)))
            raise InputError(
                f"Column {self.names[position]!r} never takes the level {level!r}. It has {levels}."
            )
        return np.asarray(matches, np.float64)

    def shuffled(self, rng: np.random.Generator) -> NDArray[np.intp]:
        """The rows in random order. It goes by their labels, so it is the same however they were sorted."""
        order = rng.permutation(self.rows)
        if self._is_frame and self._data.index.is_unique:
            with suppress(TypeError):  # labels of several types have no order
                return np.asarray(self._data.index.argsort()[order])
        return order

    def take(self, rows: NDArray[Any]) -> Any:
        """Those rows, as the kind of table that the user gave."""
        return self._data.iloc[rows].reset_index(drop=True) if self._is_frame else self._data[rows]

    def _check_varies(self, position: int, values: NDArray[Any]) -> None:
        if (values == values[0]).all():
            raise InputError(
                f"Column {self.names[position]!r} is constant (always {values[0]}), so it says nothing about "
                "the constraints. Leave it out."
            )


def _as_rows(data: Any) -> NDArray[Any]:
    try:
        rows = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError as error:
        raise InputError(f"The data must be a table with rows of equal length: {error}") from error
    return rows[:, None] if rows.ndim == 1 else rows


def _check_not_summary(data: Any) -> None:
    check_no_total_row(data, "the data")
    if data.shape[0] == data.shape[1] and (values := np.asarray(data)).dtype.kind in "fiu":
        check_observations(data, values.astype(float), "The table")


def cell_rows(counts: Any) -> Any:
    """A DataFrame with one row for each observation in a table of `counts`, up to 20 million.

    An array's axes become the columns x1, x2, ..., with levels from 1. A pandas crosstab or Series keeps its
    names and labels.

    >>> cell_rows([[2, 0], [0, 1]]).values.tolist()
    [[1, 1], [1, 1], [2, 2]]
    """
    import pandas as pd

    if is_pandas(counts):
        check_no_named_margin(counts, frequencies(counts).astype(float))
    if isinstance(counts, pd.DataFrame):
        counts = counts.stack(list(range(counts.columns.nlevels)), future_stack=True)
    repeats = frequencies(counts)
    if isinstance(counts, pd.Series):
        cells = counts.index
    else:
        cells = pd.MultiIndex.from_product([range(1, size + 1) for size in repeats.shape])
    names = [f"x{axis}" if name is None else name for axis, name in enumerate(cells.names, 1)]
    return cells.repeat(repeats.ravel()).to_frame(index=False).set_axis(names, axis=1)


def frequencies(counts: Any) -> NDArray[np.int64]:
    advice = "The counts must be a table of whole numbers of at least 0, with none missing."
    try:
        values = np.array(counts, np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(advice) from error
    if not ((values >= 0) & (values == np.floor(values))).all():
        raise InputError(advice)
    if values.sum() > _MAX_COUNTED:
        raise InputError(
            f"The counts add up to {values.sum():,.0f}, above the limit of {_MAX_COUNTED:,}. Test a random "
            "part of the observations."
        )
    return values.astype(np.int64)
