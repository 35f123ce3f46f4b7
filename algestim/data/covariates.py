"""The covariates of a regression, given as a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from algestim.data.arrays import Floats, distinct, flag, non_numbers, table, vector
from algestim.data.labels import is_frame, is_pandas, listed, match_rows
from algestim.data.levels import is_categorical
from algestim.data.mistakes import check_no_row_names
from algestim_bridges.errors import InputError

MOST_LEVELS = 1000


class Coding(NamedTuple):
    """Where a covariate comes from: a column of the user's, and for an indicator its level."""

    column: str
    level: Any = None
    levels: tuple[Any, ...] = ()  # all that the column has


@dataclass(frozen=True)
class Covariates:
    """`rows` never holds the added constant. `names` starts with "intercept" if `intercept` is true."""

    rows: Floats
    names: tuple[str, ...]
    intercept: bool
    codings: tuple[Coding, ...] = ()  # empty if the columns had no labels

    @property
    def design(self) -> Floats:
        """A column for each name."""
        return np.column_stack([np.ones((len(self.rows), int(self.intercept))), self.rows])

    def rows_of(self, values: Any) -> Floats:
        """New rows like `rows`: by name from a DataFrame or dict, and else by position."""
        width = self.rows.shape[1]
        if isinstance(values, Mapping) or (is_pandas(values) and self.codings):
            return self._rows_by_name(values)
        if not width:
            return np.empty((len(values), 0))
        rows = table(values, "The new rows")[0]
        rows = rows.T if np.ndim(values) == 1 and width > 1 else rows
        if rows.shape[1] != width:
            raise InputError(f"The new rows must have {width} columns, not {rows.shape[1]}.")
        return rows

    def _rows_by_name(self, values: Any) -> Floats:
        import pandas as pd

        codings = self.codings or [Coding(name) for name in self.names[self.intercept :]]
        needed = list(dict.fromkeys(coding.column for coding in codings))
        if is_pandas(values) and not is_frame(values):  # one column, or else one row
            values = values.to_frame(needed[0]) if len(needed) == 1 else values.to_frame().T
        given = {str(name): column for name, column in values.items()}
        if absent := [name for name in needed if name not in given]:
            raise InputError(f"The new rows have no column {absent[0]!r}; they need {listed(needed)}.")
        given = dict(zip(needed, match_rows(map(given.get, needed), "The new columns"), strict=True))
        columns = []
        for name, level, levels in codings:
            column, what = pd.Series(given[name]), f"The new column {name!r}"
            if levels and len(strays := column[~column.isin(levels)]):
                raise InputError(f"{what} holds {str(strays.iloc[0])!r}; the fit knows {listed(levels)}.")
            columns.append(vector(column.isin([level]) if levels else column, what))
        if len(set(map(len, columns))) != 1:
            raise InputError("The new columns must all have the same length.")
        return np.column_stack(columns)


def read_covariates(values: Any, count: int, intercept: bool, what: str = "X") -> Covariates:
    """A table of `count` rows, or None for the intercept alone. Call `match_rows` on it first.

    A column of categories or text becomes an indicator for each level but the first. Covariates that already
    hold a constant get no second one.

    >>> read_covariates([[1, 5], [1, 7]], 2, intercept=True).names
    ('x1', 'x2')
    """
    intercept = flag(intercept, "intercept")
    if values is None and intercept:
        return Covariates(np.empty((count, 0)), ("intercept",), True)
    coded, codings = _coded(values, intercept, what)
    rows, labels = table(coded, what)
    if len(rows) != count:
        raise InputError(
            f"There are {count} responses but {what} has {len(rows)} rows. Give one row for each."
        )
    intercept = intercept and not holds_constant(rows)
    codings = codings or tuple(map(Coding, labels or ()))
    labels = labels or tuple(f"x{j + 1}" for j in range(rows.shape[1]))
    names = distinct(("intercept",) * intercept + labels, "The coefficients")
    return Covariates(rows.copy(order="K"), names, intercept, codings)


def holds_constant(rows: Floats) -> bool:
    """Whether some column has one value throughout, other than zero."""
    suspects = np.flatnonzero((rows[:50] == rows[0]).all(axis=0) & (rows[0] != 0))
    return len(rows) > 1 and any((rows[:, place] == rows[0, place]).all() for place in suspects)


def _text_as_categories(values: Any) -> Any:
    """A column that holds some numbers is left alone: its words are more likely mistakes than labels."""
    if is_frame(values):
        check_no_row_names(values, "the covariates")
        places = [place for place, kind in enumerate(values.dtypes) if kind.kind == "O"]
        texts = [values.columns[place] for place in places if _is_text(values.iloc[:, place])]
        return values.astype(dict.fromkeys(texts, "category")) if texts else values
    return values.astype("category") if is_pandas(values) and _is_text(values) else values


def _is_text(column: Any) -> bool:
    if column.dtype.kind != "O" or is_categorical(column):
        return False
    cells = column.dropna()
    if not (len(cells) and all(isinstance(cell, str) for cell in cells)):
        return False
    return len(non_numbers(levels := cells.unique())) == len(levels)


def _coded(values: Any, intercept: bool, what: str) -> tuple[Any, tuple[Coding, ...]]:
    """`values` with each categorical column replaced by indicators, named like `site[north]`.

    The first level that occurs is the baseline. With no constant, the first such column keeps all its levels.
    """
    values = _text_as_categories(values)
    kinds = [kind.name for kind in values.dtypes] if is_frame(values) else []
    if not (is_categorical(values) or "category" in kinds):
        return values, ()
    import pandas as pd

    frame = values if kinds else pd.Series(values).to_frame(getattr(values, "name", None) or "x1")
    plain = frame.select_dtypes(exclude="category")
    has_baseline = intercept or (plain.size > 0 and holds_constant(table(plain, what)[0]))
    parts, codings = [], []
    for name, column in frame.items():
        if not is_categorical(column):
            parts.append(column)
            codings.append(Coding(str(name)))
            continue
        if column.hasnans:
            raise InputError(f"The column {name!r} of {what} has a missing value. Drop or fill it first.")
        levels = tuple(column.cat.remove_unused_categories().cat.categories)
        if len(levels) > MOST_LEVELS:
            raise InputError(
                f"{name!r} has {len(levels):,} categories; the limit is {MOST_LEVELS:,}. Merge some."
            )
        for level in levels[has_baseline:]:
            parts.append((column == level).astype(float).rename(f"{name}[{level}]"))
            codings.append(Coding(str(name), level, levels))
        has_baseline = True
    if not parts:
        raise InputError(f"Each column of {what} has only one category, so there is nothing to compare.")
    return pd.concat(parts, axis=1), tuple(codings)
