"""The covariates of a regression, given as a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from algestim.data.arrays import Floats, distinct, flag, table
from algestim.data.labels import is_frame
from algestim.data.levels import is_categorical
from algestim_bridges.errors import InputError

MOST_LEVELS = 1000


@dataclass(frozen=True)
class Covariates:
    """`rows` never holds the added constant. `names` starts with "intercept" if `intercept` is true."""

    rows: Floats
    names: tuple[str, ...]
    intercept: bool

    @property
    def design(self) -> Floats:
        """A column for each name."""
        return np.column_stack([np.ones((len(self.rows), int(self.intercept))), self.rows])


def read_covariates(values: Any, count: int, intercept: bool, what: str = "X") -> Covariates:
    """A table of `count` rows, or None for the intercept alone. Call `match_rows` on it first.

    A categorical column becomes an indicator for each level but the first. Covariates that already hold a
    constant get no second one.

    >>> read_covariates([[1, 5], [1, 7]], 2, intercept=True).names
    ('x1', 'x2')
    """
    intercept = flag(intercept, "intercept")
    if values is None and intercept:
        return Covariates(np.empty((count, 0)), ("intercept",), True)
    rows, labels = table(with_indicators(values, intercept, what), what)
    if len(rows) != count:
        raise InputError(
            f"There are {count} responses but {what} has {len(rows)} rows. Give one row for each."
        )
    intercept = intercept and not holds_constant(rows)
    labels = labels or tuple(f"x{j + 1}" for j in range(rows.shape[1]))
    names = distinct(("intercept",) * intercept + labels, "The coefficients")
    return Covariates(rows.copy(order="K"), names, intercept)


def holds_constant(rows: Floats) -> bool:
    """Whether some column has one value throughout, other than zero."""
    suspects = np.flatnonzero((rows[:50] == rows[0]).all(axis=0) & (rows[0] != 0))
    return len(rows) > 1 and any((rows[:, place] == rows[0, place]).all() for place in suspects)


def with_indicators(values: Any, intercept: bool, what: str) -> Any:
    """`values` with each categorical column replaced by indicators, named like `site[north]`.

    The first level that occurs is the baseline. With no constant, the first such column keeps all its levels.
    """
    if not (is_categorical(values) or any(map(is_categorical, _columns(values)))):
        return values
    import pandas as pd

    frame = values if is_frame(values) else pd.Series(values).to_frame(getattr(values, "name", 0) or "x1")
    plain = [column for column in _columns(frame) if not is_categorical(column)]
    has_baseline = intercept or any(holds_constant(table(column, what)[0]) for column in plain)
    parts = []
    for name, column in frame.items():
        if not is_categorical(column):
            parts.append(column)
            continue
        if column.hasnans:
            raise InputError(f"The column {name!r} of {what} has a missing value. Drop or fill it first.")
        levels = column.cat.remove_unused_categories().cat.categories
        if len(levels) > MOST_LEVELS:
            raise InputError(f"{name!r} has {len(levels):,} categories; the limit is {MOST_LEVELS:,}.")
        parts += [
            (column == level).astype(float).rename(f"{name}[{level}]") for level in levels[has_baseline:]
        ]
        has_baseline = True
    if not parts:
        raise InputError(f"Each column of {what} has only one category, so there is nothing to compare.")
    return pd.concat(parts, axis=1)


def _columns(values: Any) -> list[Any]:
    return [column for _, column in values.items()] if is_frame(values) else []
