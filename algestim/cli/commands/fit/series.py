"""`algestim fit` for time series."""

import re
from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.fitting import FitFlags
from algestim.cli.flags import Builder
from algestim.cli.options import DataFile
from algestim.cli.readers.datasets import Value
from algestim_bridges.errors import InputError


def arma(
    file: DataFile,
    order: Annotated[str, typer.Option(metavar="P,Q", help="The numbers of AR and of MA terms.")],
    value: Value = None,
    no_mean: Annotated[bool, typer.Option("--no-mean", help="Fix the mean at zero.")] = False,
    forecast: Annotated[
        int | None, typer.Option(min=1, metavar="STEPS", help="Add the next values, with intervals.")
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
        raise InputError(f"--order takes two whole numbers, as in --order 1,1, not {order!r}.")
    if forecast and fitting.by:
        raise InputError("--forecast describes one series, so it cannot be used with --by.")
    table = fitting.read(file, value)
    column = fitting.only_column(table, value, "--value")
    values = table.numbers(column)
    if len(table.columns) == 1:  # an empty cell is then an empty line, which the reader has skipped
        values = values.reindex(range(values.index[0], values.index[-1] + 1))
    if (gaps := values.isna() & values.ffill().notna() & values.bfill().notna()).any():
        raise InputError(
            f"{table.place(column, gaps.idxmax())}: the value is missing. Leaving it out would shift the "
            "times that follow, so fill it in, or fit a stretch without gaps."
        )

    def build(frame: Any) -> ARMA:
        model = ARMA(frame[column].to_numpy(), (int(terms[1]), int(terms[2])), mean=not no_mean)
        return model.reporting_forecast(forecast, fitting.alpha) if forecast and fitting.alpha else model

    fitting.run(build, table, [column])


COMMANDS: list[Builder] = [arma]
