"""Signs that numbers are not what they are taken for: margins, summaries, row numbers, rounded integers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.labels import is_frame, is_pandas, is_total, may_be_total
from algestim_bridges.errors import InputError

EXACT_INTEGERS = 2**53  # every whole number below it is a double
_ROUND_DIGITS = 7  # a number with no more digits, such as 10**30, states only a size
_RARE = 1000  # odds against a coincidence that is not believed
_FEWEST_COUNTED = 10  # rows; fewer values may rise in steps of 1 by chance
ROW_NAMES = "Unnamed: 0"  # pandas' name for the first column that R's write.csv or its own to_csv wrote


def check_no_total_row(values: Any, what: str) -> None:
    """Refuse observations that end in a row of totals. A group that is called "Total" has other rows too."""
    if not is_pandas(values) or len(values) < 3 or values.index.dtype.kind != "O":
        return
    if list(values.index[:3]) == ["count", "mean", "std"]:
        raise InputError(f"{what} is the summary that describe() gives. Pass the observations themselves.")
    last = values.index[-1]
    if isinstance(last, str) and may_be_total(last) and (values.index == last).sum() == 1:
        raise InputError(f"The last row of {what} is labelled {last!r}. Drop it, or rename it if it is data.")


def check_no_named_margin(values: Any, counts: NDArray[np.float64]) -> None:
    """Refuse a pandas table in which a label marks a margin. `counts` holds its numbers."""
    for axis, index in enumerate(values.axes if is_pandas(values) else ()):
        for level in map(index.get_level_values, range(index.nlevels)):
            labels = level.unique() if level.dtype.kind == "O" else ()
            for label in filter(may_be_total, labels if len(labels) > 2 else ()):
                margin = counts.compress(level == label, axis).sum(axis)
                if is_total(label) or (2 * margin == counts.sum(axis)).all():
                    raise InputError(
                        f"The {('row', 'column')[axis]} {label!r} of counts holds the sums of the others. "
                        "Leave the margins out, as pd.crosstab does with margins=False."
                    )


def _margins(counts: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Those of the last row and the last column that are the sum of several others."""
    tall = (table for table in (counts, counts.T) if np.count_nonzero(table.any(axis=1)) > 2)
    return [table[-1] for table in tall if (table[:-1].sum(axis=0) == table[-1]).all()]


def has_margins(counts: NDArray[np.float64], *, hinted: bool = False) -> bool:
    """Whether a table ends in sums that are no coincidence. `hinted` says that a label suggests totals."""
    margins = _margins(counts)
    if len(margins) != 1 or hinted:
        return bool(margins)
    # Two Poisson counts of mean m agree about once in sqrt(4 pi m) times. In a made-up table with
    # proportional rows, one such coincidence explains all the sums.
    log_odds = np.log1p(4 * np.pi * margins[0]).sum() / 2
    return bool(log_odds > np.log(_RARE) and np.linalg.matrix_rank(counts) > 1)


def is_covariance_matrix(values: Any, rows: NDArray[np.float64]) -> bool:
    """Whether a table is a covariance or correlation matrix, not observations. `rows` is its numbers."""
    is_named = is_frame(values) and values.columns.dtype.kind == values.index.dtype.kind == "O"
    if is_named and rows.shape[1] > 1 and set(values.columns) <= set(values.index):
        return True
    if not 1 < rows.shape[0] == rows.shape[1] or rows.diagonal().min() <= 0 or not np.ptp(rows):
        return False
    if len(rows) > 2 and not (np.triu(rows, 1).any() and np.tril(rows, -1).any()):
        rows = rows + rows.T - np.diag(rows.diagonal())  # one triangle, as papers print it
    spreads = np.sqrt(rows.diagonal())
    ratios = rows / spreads / spreads[:, None]
    return bool(np.abs(ratios - ratios.T).max() < 1e-6 and np.abs(ratios).max() < 1 + 1e-6)


def check_observations(values: Any, rows: NDArray[np.float64], what: str) -> None:
    """For methods that need the rows themselves."""
    if is_covariance_matrix(values, rows):
        raise InputError(
            f"{what} is a covariance matrix or another summary, which is not enough here. Give a table with "
            "one row for each observation."
        )


def counts_rows(column: NDArray[Any]) -> bool:
    """Whether the values rise in steps of 1, as row numbers do."""
    return len(column) >= _FEWEST_COUNTED and bool((column[1:] - column[:-1] == 1).all())


def check_no_row_names(values: Any, what: str) -> None:
    """Refuse a DataFrame that still has the row names of its file as a column."""
    if is_frame(values) and ROW_NAMES in values.columns:
        raise InputError(
            f"The column {ROW_NAMES!r} of {what} holds a file's row names. Read the file with "
            "pd.read_csv(file, index_col=0); or rename the column, if it is a variable."
        )


def check_no_row_numbers(values: Any, what: str) -> None:
    """Refuse a DataFrame of random variables in which a column of integers only numbers the rows.

    Columns that number them in different orders are ranks.
    """
    kinds = enumerate(values.dtypes) if is_frame(values) else ()
    whole = ((place, np.asarray(values.iloc[:, place])) for place, kind in kinds if kind.kind in "iu")
    counters = {place: column - column.min() for place, column in whole if counts_rows(np.sort(column))}
    if counters and all((column == counters[min(counters)]).all() for column in counters.values()):
        raise InputError(
            f"The column {values.columns[min(counters)]!r} of {what} only numbers the rows. Leave it out, or "
            "convert it with .astype(float) if it is a variable."
        )


def first_rounded(values: Iterable[Any]) -> int | None:
    """The first whole number among `values` whose last digits a double would lose."""
    whole = (int(value) for value in values if isinstance(value, int | np.integer))
    return next((n for n in whole if float(n) != n and len(str(abs(n)).rstrip("0")) > _ROUND_DIGITS), None)
