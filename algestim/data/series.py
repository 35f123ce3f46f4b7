"""A time series: its values in the order of time, and labels for the times that follow."""

from typing import Any

import numpy as np

from algestim.data.arrays import Floats, vector
from algestim.data.labels import is_pandas
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError


def read_series(values: Any, what: str) -> tuple[Floats, Any]:
    """The values, and their pandas index or None. An index of dates or periods decides their order."""
    if is_pandas(values):
        values = _in_order(values, what)
    try:
        return vector(values, what).copy(), values.index if is_pandas(values) else None
    except InputError as error:
        cause, is_missing, _ = str(error).partition("Drop or fill it first.")
        if not is_missing:
            raise
        advice = "Dropping it would shift the times that follow. Fill it, or fit a stretch without gaps."
        raise InputError(cause + advice) from None


def _in_order(values: Any, what: str) -> Any:
    index = values.index
    if index.dtype.kind in "mM" or index.inferred_type in ("period", "date", "datetime"):
        if index.hasnans or not index.is_unique:
            raise InputError(
                f"In the index of {what}, a time is missing or repeated. Give each value its own."
            )
        return values.sort_index()
    if index.dtype.kind in "iuf" and not index.is_monotonic_increasing:
        raise InputError(
            f"The index of {what} does not rise, so the order of its values is in doubt. If the index is the "
            "time, use .sort_index(); if the rows are in order, use .reset_index(drop=True)."
        )
    return values


def _spacing(index: Any) -> Any:
    return pandas().DatetimeIndex(index, freq="infer").freq


def following(index: Any, length: int, steps: int) -> Any:
    """The next labels of an evenly spaced index; for any other, the positions from `length` on."""
    pd = pandas()
    if isinstance(index, pd.PeriodIndex):
        return pd.period_range(index[-1] + 1, periods=steps, name=index.name)
    if isinstance(index, pd.DatetimeIndex) and (spacing := index.freq or _spacing(index)):
        return pd.date_range(index[-1], periods=steps + 1, freq=spacing, name=index.name)[1:]
    if index is not None and index.dtype.kind in "iu" and len(gaps := np.unique(np.diff(index))) == 1:
        return pd.Index(int(index[-1]) + int(gaps[0]) * np.arange(1, steps + 1), name=index.name)
    return pd.RangeIndex(length, length + steps)
