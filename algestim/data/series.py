"""A time series: its values in the order of time, and labels for the times that follow."""

import re
from typing import Any

import numpy as np

from algestim.data.arrays import Floats, vector
from algestim.data.labels import is_pandas
from algestim.runtime.extras import pandas
from algestim_bridges.errors import AdvisedError, InputError, MissingValueError

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")
_UNEVEN = 1.6  # of the usual step
_LONGEST_CLOSURE = 10  # days without trading
_LATEST_YEAR = 9999


def read_series(values: Any, what: str) -> tuple[Floats, Any]:
    """The values, and their pandas index or None. An index of dates or periods decides their order."""
    if is_pandas(values):
        values = _in_order(values, what)
    try:
        return vector(values, what).copy(), values.index if is_pandas(values) else None
    except MissingValueError as error:
        advice = "Dropping it would shift the times that follow. Fill it, or fit a stretch without gaps."
        known = np.flatnonzero(~pandas().isna(np.ravel(values)))
        if (np.diff(known) == 1).all():  # as after differencing
            advice = "Values are missing only at the ends of the series, so drop them."
        raise MissingValueError(error.fault, error.row, advice, error.noun, error.column) from None


def _in_order(values: Any, what: str) -> Any:
    index = values.index
    if index.inferred_type == "string" and all(map(_ISO_DATE.fullmatch, index)):
        times = pandas().to_datetime(index, format="ISO8601", errors="coerce")
        if not times.hasnans:  # "2019-20" is a season
            _in_order(values.set_axis(times), what)
            return values.sort_index()
    if index.dtype.kind in "mM" or index.inferred_type in ("period", "date", "datetime"):
        if index.hasnans or not index.is_unique:
            raise InputError(
                f"In the index of {what}, a time is missing or repeated. Give each value its own."
            )
        values = values.sort_index()
    elif index.dtype.kind in "iuf" and not index.is_monotonic_increasing:
        raise InputError(
            f"The index of {what} does not rise, so the order of its values is in doubt. If the index is the "
            "time, use .sort_index(); if the rows are in order, use .reset_index(drop=True)."
        )
    check_no_gaps(values.index, f"The index of {what}")
    return values


def check_no_gaps(index: Any, what: str) -> None:
    """Months differ in length, and daily series may skip weekends and holidays."""
    pd, longest = pandas(), 0.0
    if isinstance(index, pd.PeriodIndex) or index.inferred_type == "date":
        index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else pd.to_datetime(index)
    if len(index) < 3 or index.dtype.kind not in "iufmM" or getattr(index, "freq", None) is not None:
        return
    steps = index[1:] - index[:-1]
    if index.dtype.kind in "mM":
        steps = steps / pd.Timedelta(days=1)
        longest = _LONGEST_CLOSURE if round(steps.min()) == 1 else 0
    elif index.dtype.kind in "iu" and index[0] > _LATEST_YEAR:
        return  # such as 202012, 202101
    if (gaps := steps > max(_UNEVEN * np.median(steps), longest)).any():
        raise AdvisedError(
            f"{what} has a gap after {str(index[gaps.argmax()]).partition(' 00:00:00')[0]}. Fill it, or fit "
            "a stretch without gaps.",
            "Use .to_numpy() to take the values as evenly spaced.",
            "Remove the column to take the values as evenly spaced.",
        )


def _spacing(index: Any) -> Any:
    return pandas().DatetimeIndex(index, freq="infer").freq


def following(index: Any, length: int, steps: int) -> Any:
    """The next labels of an evenly spaced index; for any other, the positions from `length` on."""
    pd = pandas()
    if isinstance(index, pd.PeriodIndex):
        return pd.period_range(index[-1] + 1, periods=steps, name=index.name)
    if isinstance(index, pd.DatetimeIndex) and (spacing := index.freq or _spacing(index)):
        return pd.date_range(index[-1], periods=steps + 1, freq=spacing, name=index.name)[1:]
    if index is not None and index.dtype.kind in "iuf" and len(gaps := np.unique(np.diff(index))) == 1:
        last, gap = np.asarray(index)[-1].item(), gaps[0].item()
        return pd.Index(last + gap * np.arange(1, steps + 1), name=index.name)
    return pd.RangeIndex(length, length + steps)
