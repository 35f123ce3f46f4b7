"""Pairing values by their labels. Position decides only where at most one side has labels."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError

_LISTED = 20
_LONGEST_LISTED = 60  # characters


def is_pandas(values: Any) -> bool:
    return hasattr(type(values), "iloc")


def is_frame(values: Any) -> bool:
    return is_pandas(values) and values.ndim == 2


def listed(labels: Iterable[Any], *, quoted: bool = True) -> str:
    """The first few labels, for a message."""
    texts = [str(label)[:_LONGEST_LISTED] for label in labels]
    more = f" and {len(texts) - _LISTED:,} more" if len(texts) > _LISTED else ""
    return ", ".join(map(repr if quoted else str, texts[:_LISTED])) + more


def no_column(owner: str, name: str, columns: Iterable[Any]) -> InputError:
    """The error for a name that is not among `columns`; `owner` is such as "The data have"."""
    lowered = {str(column).lower(): str(column) for column in columns}
    close = get_close_matches(name.lower(), lowered, 1)
    hint = f" Did you mean {lowered[close[0]]!r}?" if close else ""
    return InputError(f"{owner} no column {name!r}.{hint} The columns are {listed(lowered.values())}.")


def name_key(name: str) -> str:
    """Names that differ only in case, spacing or underscores share a key."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()


def is_total(label: Any) -> bool:
    word = name_key(str(label)).rstrip(":")
    return word in ("total", "totals", "grandtotal", "sum")


def may_be_total(label: Any) -> bool:
    """pandas calls a margin "All", but so may a questionnaire call an answer."""
    return is_total(label) or str(label).strip().casefold() == "all"


def is_numbering(index: Any) -> bool:
    """Whether a pandas index is only rising whole numbers, as pandas gives to rows that have no names."""
    return bool(index.dtype.kind in "iu" and index.is_monotonic_increasing)


def match_rows(members: Iterable[Any], what: str) -> list[Any]:
    """The members, with the rows of each pandas object in the order of the first one.

    Their indexes must hold the same labels. Other members, such as arrays and None, stay as they are.

    >>> import pandas as pd
    >>> match_rows([pd.Series([1, 2]), pd.Series([4, 3], index=[1, 0])], "x and y")[1].tolist()
    [3, 4]
    """
    members = list(members)
    indexes = [member.index for member in members if is_pandas(member)]
    others = [index for index in indexes[1:] if not index.equals(indexes[0])]
    if not others:
        return members
    first, advice = indexes[0], "To pair the rows by position, pass plain arrays (.to_numpy())."
    for other in others:
        if strays := set(first).symmetric_difference(other):
            raise InputError(
                f"{what} do not have the same rows: the index label {min(map(str, strays))!r} is in only "
                f"some of them. Put them in one DataFrame, and drop incomplete rows there. {advice}"
            )
        if not (first.is_unique and other.is_unique):
            raise InputError(f"{what} have different indexes, in which labels repeat. {advice}")
    if any(not is_pandas(member) and _is_column(member) for member in members):
        raise InputError(
            f"{what} have the same index in different orders, and one of them has no index. Sort them alike."
        )
    return [
        member.reindex(first) if is_pandas(member) and not member.index.equals(first) else member
        for member in members
    ]


def as_frame(data: Any) -> Any:
    """A DataFrame, from a dict of columns, whose rows are matched, or from whatever else pandas takes."""
    if isinstance(data, Mapping):
        data = dict(zip(data, match_rows(data.values(), "The columns of data"), strict=True))
    try:
        return data if is_frame(data) else pandas().DataFrame(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"data must be a table whose columns have one length: {error}") from error


def _is_column(member: Any) -> bool:
    return hasattr(member, "__len__") and not isinstance(member, str) and getattr(member, "ndim", 1) > 0


def by_name(values: Any, names: Sequence[str], what: str, *, any_labels: bool = False) -> Any:
    """A dict or Series as a list in the order of `names`, or a DataFrame with its columns in that order.

    Values without labels are returned as they are. With `any_labels`, for names that the user did not
    choose, so are values whose labels include none of the names.

    >>> by_name({"b": 5, "a": 2}, ["a", "b"], "The point")
    [2, 5]
    """
    if not hasattr(values, "keys"):
        return values
    keys = values.keys()
    labels = [str(key) for key in keys]
    if sorted(labels) == sorted(names):
        places = {label: place for place, label in enumerate(labels)}
        order = [places[name] for name in names]
        if is_frame(values):
            return values.iloc[:, order]
        entries = list(values) if is_pandas(values) else list(values.values())
        return [entries[place] for place in order]
    if is_pandas(values) and (is_numbering(keys) or (any_labels and set(labels).isdisjoint(names))):
        return values
    raise InputError(
        f"{what} must be labelled {listed(names)}, not {listed(labels)}. "
        "To go by position, pass a plain list or array."
    )


def square(matrix: Any, what: str, names: Sequence[str] | None = None) -> Any:
    """A DataFrame with its rows in the order of its columns. Anything else is returned as it is.

    If `names` are its labels, both come in that order.
    """
    if not is_frame(matrix) or matrix.shape[0] != matrix.shape[1]:
        return matrix
    if not matrix.index.equals(matrix.columns):
        rows, columns = list(map(str, matrix.index)), list(map(str, matrix.columns))
        if not set(rows).isdisjoint(columns) and (
            sorted(rows) == sorted(columns) or not is_numbering(matrix.index)
        ):
            matrix = by_name(matrix.T, columns, f"The rows of {what}").T
    if names is None:
        return matrix
    matrix = matrix.set_axis(matrix.columns)
    for _ in range(2):
        matrix = by_name(matrix, names, what, any_labels=True).T
    return matrix


def match_cells(counts: Any, cells: Any, what: str) -> Any:
    """`cells`, which has an entry for each count, in the order of `counts`. `what` names it in errors."""
    if is_frame(counts) and is_frame(cells):
        cells = match_rows([counts, cells], f"counts and {what}")[1]
        return by_name(cells, list(map(str, counts.columns)), f"The columns of {what}")
    if is_frame(counts) and counts.shape[1] == 1:
        counts = counts.iloc[:, 0]
    if is_frame(cells) and cells.shape[1] == 1:
        cells = cells.iloc[:, 0]
    if is_pandas(counts) and is_pandas(cells):
        return match_rows([counts, cells], f"counts and {what}")[1]
    if hasattr(counts, "keys") and hasattr(cells, "keys"):
        return by_name(cells, list(map(str, counts.keys())), what)
    if is_pandas(counts) and counts.ndim == 1 and _lost_its_order(counts):
        raise InputError(
            f"counts is in the order {listed(counts.index)}, as if sorted by size. Give {what} as a dict "
            "with these labels; or, if that order is meant, pass counts.to_numpy()."
        )
    return list(cells.values()) if isinstance(cells, dict) else cells


def _lost_its_order(counts: Any) -> bool:
    """Whether a Series was shuffled, or is as `value_counts` leaves it."""
    if counts.index.is_monotonic_increasing:
        return False
    return bool(
        counts.index.dtype.kind in "iuf" or (counts.name == "count" and counts.is_monotonic_decreasing)
    )
