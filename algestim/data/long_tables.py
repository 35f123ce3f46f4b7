"""Signs of a long table, which has a row for each observation and a column that names its group."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.labels import is_frame
from algestim_bridges.errors import InputError

_GROUP_WORDS = re.compile(r"(group|grp|batch|block|cluster|subject|site|lab|treatment|condition)_?(id)?|_?id")
_FEWEST_ROWS = 8  # fewer may form a pattern by chance
_UNLIKE = 3  # a ratio of spreads, or of numbers of distinct values, that groups of one quantity rarely have


def check_not_long(groups: Any) -> None:
    """Refuse a DataFrame, dict or array in which one column says which group each row is in."""
    if is_frame(groups) and groups.shape[1] == 1 and 3 * groups.index.nunique() <= 2 * len(groups):
        raise InputError(
            "The index of groups seems to say which group each row is in. Pass frame.groupby(level=0)."
        )
    if is_frame(groups) or (isinstance(groups, Mapping) and all(map(_is_vector, groups.values()))):
        names, columns = list(groups.keys()), [np.asarray(column) for _, column in groups.items()]
        if len(set(map(len, columns))) == 1 and (place := _group_column(names, columns)) is not None:
            raise InputError(
                f"The column {names[place]!r} seems to say which group each row is in. Pass "
                f"frame.groupby({names[place]!r})[column]; or, if each column is a group, pass "
                "frame.melt().groupby('variable')['value'], or a list of the columns."
            )
    elif (rows := _as_rows(groups)) is not None and rows.dtype.kind in "iuf":
        is_tall = len(rows) >= max(_FEWEST_ROWS, 2 * rows.shape[1])
        if is_tall and _group_column([None] * rows.shape[1], list(rows.T)) is not None:
            raise InputError(
                "One column of groups seems to say which group each row is in. Split the values into a list "
                "for each group; or, if each row is a group, pass list(numpy.array(groups))."
            )


def _as_rows(groups: Any) -> NDArray[Any] | None:
    """An array of two axes, or nested lists such as its `tolist()` gives."""
    is_nested = isinstance(groups, list) and all(isinstance(row, list) and _is_vector(row) for row in groups)
    rows = np.array(groups) if is_nested and len(set(map(len, groups))) == 1 else groups
    return rows if isinstance(rows, np.ndarray) and rows.ndim == 2 else None


def _is_vector(member: Any) -> bool:
    if isinstance(member, list | tuple):
        return all(map(np.isscalar, member))
    return getattr(member, "ndim", None) == 1


def _group_column(names: Sequence[Any], columns: Sequence[NDArray[Any]]) -> int | None:
    """The place of a column of text, or else of repeated numbers that look like the labels of groups.

    Ratings and rounded values repeat too, so repeats count only with a telling name, a contrast with the
    other columns, or a regular layout. In a few rows, contrast and layout must come together.
    """
    if len(columns) < 2 or not (rows := len(columns[0])):
        return None
    for place, column in enumerate(columns):
        if isinstance(column[0], str):
            return place
    if any(column.dtype.kind not in "iufb" for column in columns):
        return None
    values = np.array(columns, float)
    levels = np.array([len(np.unique(column)) for column in values])
    with np.errstate(all="ignore"):
        spreads = values.std(axis=1)
    repeats, are_whole = 3 * levels <= 2 * rows, (values == np.floor(values)).all(axis=1)
    least = values.min(axis=1)
    are_codes = np.isin(least, (0, 1)) & (values.max(axis=1) == least + levels - 1)  # such as 1, 2, 3
    are_unlike = (
        (_UNLIKE * levels < levels.max())  # far fewer values than another column has
        | (are_whole & ~are_whole.all() & ~repeats.all())  # whole numbers beside measurements
        | (are_codes & (least.max() > levels))  # codes below all the values of another column
    )
    are_apart = ~((spreads.max() / _UNLIKE**2 < spreads) & (spreads < spreads.min() * _UNLIKE**2))
    are_laid_out = np.array(list(map(_is_laid_out, values, levels)))
    are_laid_out &= ~are_laid_out.all()
    signs = are_unlike | are_apart | are_laid_out if rows >= _FEWEST_ROWS else are_unlike & are_laid_out
    signs |= [isinstance(name, str) and bool(_GROUP_WORDS.fullmatch(name.casefold())) for name in names]
    return next(iter(np.flatnonzero(signs & repeats & (levels > 1)).tolist()), None)


def _is_laid_out(column: NDArray[np.float64], levels: int) -> bool:
    """Whether each value has one run of several rows, or the values take turns."""
    changes = np.flatnonzero(column[1:] != column[:-1])
    is_in_runs = len(changes) < levels and np.diff(np.r_[-1, changes, len(column) - 1]).min() > 1
    return bool(is_in_runs or (column[levels:] == column[:-levels]).all())
