"""Several categorical variables: as rows of responses, or as a table with an axis for each."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats, distinct, labels_of
from algestim.data.counts import is_count_name, read_count_table, read_counts
from algestim.data.labels import (
    as_frame,
    by_name,
    is_frame,
    is_numbering,
    is_pandas,
    listed,
    match_cells,
    match_rows,
    no_column,
)
from algestim.data.mistakes import check_no_row_names, check_no_row_numbers, check_no_total_row
from algestim.runtime.extras import pandas
from algestim_bridges.errors import AdvisedError, InputError, MissingValueError

MOST_CELLS = 10**6
_MOST_CODES = 10  # the answers to a question are rarely numbered further

Levels = tuple[tuple[str, ...], ...]


class Responses(NamedTuple):
    """Rows of categories, each standing for some number of observations."""

    codes: NDArray[np.int64]  # (rows, variables): positions in `levels`
    weights: Floats
    variables: tuple[str, ...]
    levels: Levels
    rows: Any  # a pandas index, or None


class MultiwayTable(NamedTuple):
    counts: Floats
    variables: tuple[str, ...] | None
    levels: Levels | None


def read_responses(data: Any, weights: Any = None) -> Responses:
    """A column for each variable, a Series of counts with a MultiIndex, or an array of three or more axes.

    `weights` holds the count of each row, or names the column that does. Where the rows all differ, a column
    called "count" or "freq" is taken for them.
    """
    if isinstance(data, Responses):
        return data
    is_series = is_pandas(data) and data.ndim == 1 and data.index.nlevels > 1
    if is_series or (isinstance(data, np.ndarray) and data.ndim > 2):
        if weights is not None:
            raise InputError("This is a table of counts already. Leave out `weights`.")
        counts = read_counts(data)
        if is_series:
            return _encoded(_index_columns(data.index), counts, data.index)
        return _encoded(pandas().DataFrame(np.argwhere(counts >= 0) + 1), counts.ravel(), None)
    frame = _checked_frame(data)
    check_no_total_row(frame, "data")
    check_no_row_names(frame, "data")
    if weights is None:
        named = [name for name in frame.columns if is_count_name(name)]
        if len(named) == 1 < frame.shape[1] and not frame.drop(columns=named).duplicated().any():
            weights = named[0]
        else:
            _check_not_tabulated(frame)
    if isinstance(weights, str):
        frame = frame.rename(columns=lambda name: weights if str(name) == weights else name)
        if weights not in frame.columns:
            raise no_column("The data have", weights, frame.columns)
        frame, weights = frame.drop(columns=weights), frame[weights]
    elif weights is not None and is_pandas(data):
        weights = match_rows([frame, weights], "data and weights")[1]
    counts = np.ones(len(frame)) if weights is None else read_counts(weights)
    if counts.shape != (len(frame),):
        raise InputError(f"There are {len(frame):,} rows, but weights has the shape {counts.shape}.")
    check_no_row_numbers(frame, "data")
    return _encoded(frame, counts, frame.index)


def _check_not_tabulated(frame: Any) -> None:
    """Refuse counts that would be read as the levels of a variable."""
    are_whole = [kind.kind in "iu" for kind in frame.dtypes]
    has_named_axes = frame.columns.names[0] is not None and frame.index.names[0] is not None
    if has_named_axes and all(are_whole) and frame.to_numpy().max() > _MOST_CODES:
        raise InputError(
            "data seems to be a crosstab. Pass data.stack(); or, if each row is an observation, "
            "data.reset_index(drop=True)."
        )
    last, others = frame.columns[-1], frame.iloc[:, :-1]
    if others.shape[1] < 2 or not are_whole[-1] or not isinstance(frame.columns[0], str):
        return
    levels = frame.nunique().tolist()
    if is_count_name(last, loosely=True) and levels[-1] > max(levels[:-1]) and not others.duplicated().any():
        raise InputError(
            f"The column {last!r} seems to count the rows. Pass weights={str(last)!r}; or, if it is a "
            "variable, convert it with .astype('category')."
        )


def _checked_frame(data: Any) -> Any:
    frame = as_frame(data)
    if frame.empty:
        raise InputError("data is empty.")
    labels_of(frame, "data")
    return frame


def _index_columns(index: Any) -> Any:
    distinct((str(name) for name in index.names if name is not None), "The variables of the table")
    return index.to_frame(index=False)


def _encoded(frame: Any, weights: Floats, rows: Any) -> Responses:
    variables = labels_of(frame, "data") or tuple(f"x{k + 1}" for k in range(frame.shape[1]))
    columns = [_levels_of(column, name) for name, (_, column) in zip(variables, frame.items(), strict=True)]
    codes, levels = np.column_stack([codes for codes, _ in columns]), tuple(each for _, each in columns)
    return Responses(codes.astype(np.int64), weights, variables, levels, rows)


def _levels_of(column: Any, name: str) -> tuple[Any, tuple[str, ...]]:
    """The levels that occur, in the order of a pandas Categorical or else sorted."""
    try:
        codes, levels = pandas().factorize(column, sort=True)
    except TypeError as error:
        raise InputError(f"The values of {name!r} are not categories of one kind: {error}") from error
    if codes.min() < 0:
        advice = "Drop incomplete rows, or make the missing answer a level of its own."
        raise MissingValueError(f"{name!r} has a missing value", codes.argmin(), advice)
    if len(levels) > 10 and 2 * len(levels) > len(codes) and column.dtype.kind == "f" and (levels % 1).any():
        raise AdvisedError(
            f"{name!r} holds measurements, not categories. Bin it, or leave it out.", "pd.cut makes bins."
        )
    labels = (f"{level:.15g}" if isinstance(level, float) else str(level) for level in levels.tolist())
    return codes, distinct(labels, f"The levels of {name!r}")


def recode(data: Any, known: Responses) -> tuple[NDArray[np.int64], Any]:
    """The codes of new rows in the levels of `known`, and their index. Other columns are ignored."""
    frame = _checked_frame(data)
    if labels_of(frame, "data"):
        used = [name for name in frame.columns if str(name) in known.variables]
        frame = by_name(frame[used] if used else frame, known.variables, "The columns of the new rows")
    if frame.shape[1] != len(known.variables):
        raise InputError(f"The new rows need {len(known.variables)} columns, not {frame.shape[1]}.")
    columns = []
    for name, levels, (_, column) in zip(known.variables, known.levels, frame.items(), strict=True):
        codes, labels = _levels_of(column, name)
        if strays := [label for label in labels if label not in levels]:
            raise InputError(f"{name!r} has the new level {strays[0]!r}. Its levels are {listed(levels)}.")
        columns.append(np.array([levels.index(label) for label in labels])[codes])
    return np.column_stack(columns), frame.index


def read_multiway_table(counts: Any, named: Collection[str], weights: Any = None) -> MultiwayTable:
    """An array, a Series with a MultiIndex, a crosstab, or rows whose columns are the `named` variables."""
    if isinstance(counts, MultiwayTable):
        return counts
    if isinstance(counts, dict) or (is_frame(counts) and any(str(name) in named for name in counts.columns)):
        responses = read_responses(counts, weights)
        if set(named) < set(responses.variables):
            spare = [name for name in responses.variables if name not in named]
            raise InputError(
                f"No margin holds the column {spare[0]!r}. If it holds counts, pass weights={spare[0]!r}; "
                "otherwise add it to the margins, or leave it out."
            )
        return _tabulated(responses)
    if weights is not None:
        raise InputError("`weights` is for rows with a column for each variable that the margins name.")
    if not is_pandas(counts):
        cells = read_counts(counts)
        return MultiwayTable(read_count_table(cells).counts if cells.ndim == 2 else cells, None, None)
    cells, axes = read_counts(counts), counts.axes
    if cells.ndim == 2 and all(axis.nlevels == 1 for axis in axes):
        read_count_table(counts)
    parts = [
        _index_columns(axis).iloc[places.ravel()]
        for axis, places in zip(axes, np.indices(cells.shape), strict=True)
    ]
    frame = pandas().concat([part.reset_index(drop=True) for part in parts], axis=1)
    names = [name for axis in axes for name in axis.names]
    frame.columns = [f"x{k + 1}" if name is None else name for k, name in enumerate(names)]
    return _tabulated(_encoded(frame, cells.ravel(), None))


def read_cells(counts: Any, design: Any) -> tuple[MultiwayTable, Any]:
    """Counts whose cells are the rows of `design`, and the design in their order."""
    if not (is_pandas(counts) or isinstance(counts, dict)):
        return read_multiway_table(counts, ()), design
    if is_frame(counts):
        counts = (
            counts.iloc[:, 0] if counts.shape[1] == 1 else counts.stack(list(range(counts.columns.nlevels)))
        )
        if is_pandas(design) and is_numbering(design.index) and counts.index.nlevels > 1:
            design = design.to_numpy()
    cells, keys = read_counts(counts), counts.keys()
    design = match_cells(counts, design, "design")
    if is_pandas(counts) and is_numbering(keys):
        return MultiwayTable(cells, None, None), design
    labels = ("_".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in keys)
    return MultiwayTable(cells, ("cell",), (distinct(labels, "The cells of counts"),)), design


def _tabulated(responses: Responses) -> MultiwayTable:
    shape = tuple(map(len, responses.levels))
    if math.prod(shape) > MOST_CELLS:
        raise InputError(
            f"The table has {math.prod(shape):,} cells, and the limit is {MOST_CELLS:,}. Merge levels, or "
            "leave variables out."
        )
    counts = np.bincount(
        np.ravel_multi_index(tuple(responses.codes.T), shape), responses.weights, math.prod(shape)
    )
    return MultiwayTable(counts.astype(float).reshape(shape), responses.variables, responses.levels)
