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
        if times := table.others(column)[:1]:
            _check_times(table, times[0], frame.index)
        model = ARMA(frame[column].to_numpy(), (int(terms[1]), int(terms[2])), mean=not no_mean)
        return model.reporting_forecast(forecast, fitting.alpha) if forecast else model

    fitting.run(build, table, [column])


def _check_times(table: Table, column: str, rows: Any) -> None:
    """Refuse dates that are out of order or have a gap, and numbers that count down as times would."""
    import pandas as pd

    from algestim.data.series import check_no_gaps

    cells, advice = table.cells.frame[column][rows], "Sort the rows with the oldest first"
    if table.is_numeric(column):
        if len(rows) >= _FEWEST_FALLING and (cells.diff().iloc[1:] == -1).all():
            raise InputError(f"The column {column!r} counts down. {advice}, or remove it if it is no time.")
        return
    if not cells.astype(str).str.fullmatch(_DATE).all():
        return
    # 01/02/2024 has two readings, and one that puts the rows in order is enough.
    readings = [
        pd.DatetimeIndex(pd.to_datetime(cells, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True))
        for dayfirst in (False, True)
    ]
    readings = [times for times in readings if not times.hasnans]
    rising = [times for times in readings if times.is_monotonic_increasing]
    if readings and not rising:
        raise InputError(f"The dates in the column {column!r} are not in order. {advice}.")
    if rising and rising[0].is_unique:
        check_no_gaps(min(rising, key=lambda times: times.diff().max()), f"The column {column!r}")
