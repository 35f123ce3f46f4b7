"""`algestim fit` for time series."""

import re
from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.fitting import FitFlags
from algestim.cli.options import DataFile, option
from algestim.cli.readers.datasets import Value
from algestim.cli.readers.tables import Table
from algestim_bridges.errors import InputError

_DATE = r"\d{4}-\d\d|\d{1,4}([-/.])\d{1,2}\1\d{1,4}(\D.*)?"
_FEWEST_FALLING = 10  # rows; fewer numbers may fall by chance
_TIME_NAMES = ("t", "time", "year", "quarter", "month", "week", "day", "hour", "period")
_SORT = "Sort the rows with the oldest first"


def arma(
    file: DataFile,
    order: Annotated[str, option("P,Q", "The numbers of AR and of MA terms.")],
    value: Value = None,
    no_mean: Annotated[bool, typer.Option("--no-mean", help="Fix the mean at zero.")] = False,
    forecast: Annotated[
        int | None, option("STEPS", "Forecast this many values, with intervals.", min=1, max=100_000)
    ] = None,
    *,
    fitting: FitFlags,
) -> None:
    """ARMA time series, with a row for each time and the oldest first.

    \b
    Example:
      algestim fit arma examples/demand.csv --value demand --order 1,1 --forecast 4
    """
    from algestim.models import ARMA

    if not (terms := re.fullmatch(r"\(?\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*\)?", order.strip())):
        raise InputError(
            f"--order takes two whole numbers, as in --order 1,1, not {order!r}. For an integrated series, "
            "fit its differences."
        )
    fitting.check_one_fit(forecast=forecast)
    table = fitting.read(file, value)
    column = table.only_column(value, "--value")
    values = table.numbers(column)
    if len(table.columns) == 1:  # an empty cell is then an empty line, which the reader has skipped
        values = values.reindex(range(values.index[0], values.index[-1] + 1))
    if (gaps := values.isna() & values.ffill().notna() & values.bfill().notna()).any():
        raise InputError(
            f"{table.place(column, gaps.idxmax())}: the value is missing. Leaving it out would shift the "
            "times that follow, so fill it in, or fit a stretch without gaps."
        )

    def build(frame: Any) -> ARMA:
        others = table.others(column, *table.cells.unnamed) or table.others(column)
        if dates := [name for name in table.others(column) if _holds_dates(table, name, frame.index)]:
            _check_dates(table, dates[0], frame.index)
        elif others and table.is_numeric(others[0]):
            _check_numbers(table.cells.frame[others[0]][frame.index])
        model = ARMA(frame[column].to_numpy(), (int(terms[1]), int(terms[2])), mean=not no_mean)
        return model.reporting_forecast(forecast, fitting.alpha) if forecast else model

    fitting.run(build, table, [column])


def _holds_dates(table: Table, column: str, rows: Any) -> bool:
    return all(re.fullmatch(_DATE, str(cell)) for cell in table.cells.frame[column][rows])


def _check_numbers(times: Any) -> None:
    """Refuse numbers that count down as times would, and a gap in a column that is named for a time."""
    from algestim.data.series import check_no_gaps

    steps = times.diff().iloc[1:]
    is_time = str(times.name).casefold() in _TIME_NAMES
    if (is_time and (steps < 0).all()) or (len(times) >= _FEWEST_FALLING and (steps == -1).all()):
        raise InputError(f"The column {times.name!r} counts down. {_SORT}, or remove it if it is no time.")
    if is_time and (steps > 0).all():
        check_no_gaps(times.set_axis(times).index, f"The column {times.name!r}")


def _check_dates(table: Table, column: str, rows: Any) -> None:
    """Refuse dates that are out of order or have a gap."""
    import pandas as pd

    from algestim.data.series import check_no_gaps

    cells = table.cells.frame[column][rows]
    # 01/02/2024 has two readings, and one that puts the rows in order is enough.
    readings = [
        pd.DatetimeIndex(pd.to_datetime(cells, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True))
        for dayfirst in (False, True)
    ]
    readings = [times for times in readings if not times.hasnans]
    rising = [times for times in readings if times.is_monotonic_increasing]
    if readings and not rising:
        raise InputError(f"The dates in the column {column!r} are not in order. {_SORT}, or remove it.")
    if rising and rising[0].is_unique:
        check_no_gaps(min(rising, key=lambda times: times.diff().max()), f"The column {column!r}")
