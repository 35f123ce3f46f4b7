"""From a data file to the data sets of `algestim fit`: one, or with --by one for each part of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from algestim.cli.output.formatting import listed
from algestim.cli.output.results import Output
from algestim.cli.readers.sources import FileFormat
from algestim.cli.readers.tables import Table, read_table
from algestim_bridges.errors import InputError

Key = dict[str, str]  # the values of the --by columns that pick one data set; empty without --by
Built = TypeVar("Built")

By = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Fit the rows of each value of this column apart.")
]
Value = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The measurements (default: the only numeric column).")
]


@dataclass(frozen=True)
class DataSets:
    by: list[str]
    format: FileFormat

    def read(self, file: Path, *named: str | Sequence[str] | None, holds_matrix: bool = False) -> Table:
        """The data file; `named` are the options that name columns."""
        names = [name for each in named for name in ([each] if isinstance(each, str) else each or [])]
        return read_table(file, replace(self.format, holds_matrix=holds_matrix), [*names, *self.by])

    def columns(self, table: Table, named: Sequence[str] | str | None, *besides: str) -> list[str]:
        """The columns that the user named, or else all the numeric ones that have no other role."""
        return table.find_all(named) or table.numeric_columns([*besides, *table.find_all(self.by)])

    def only_column(self, table: Table, named: str | None, option: str, *besides: str) -> str:
        columns = self.columns(table, named, *besides)
        if len(columns) > 1:
            raise InputError(f"This model takes one column. Choose it with {option}, from {listed(columns)}.")
        return columns[0]

    def build_each(
        self, build: Callable[[Any], Built], table: Table, numbers: Sequence[str], labels: Sequence[str] = ()
    ) -> tuple[list[Built], list[Key]]:
        """`build(frame)` for each data set, of those columns."""
        by = table.find_all(self.by)
        frame = table.select(numbers, [*labels, *by])
        if not by:
            return [build(frame)], [{}]
        built, keys = [], []
        for values, part in frame.drop(columns=by).groupby([frame[column] for column in by], sort=False):
            keys.append(dict(zip(by, values, strict=True)))
            try:
                built.append(build(part))
            except InputError as error:
                raise InputError(f"For {spelled(keys[-1])}: {error}") from error
        return built, keys


def check_one_plot(plot: Path | None, by: list[str] | None) -> None:
    if plot and by:
        raise InputError("--plot draws one fit, so it cannot be used with --by.")


def spelled(key: Key) -> str:
    return ", ".join(f"{column} = {value!r}" for column, value in key.items())


def overview_header(key: Key, alpha: float) -> list[str]:
    """The first columns of the table that the data sets share: a row for each parameter of each."""
    return [*key, "parameter", "estimate", "std err", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]


def emit_each(
    output: Output,
    results: Sequence[tuple[Key, Built]],
    document: Callable[[Built], dict[str, Any]],
    summary: Callable[[Built], str],
    overview: Callable[[Sequence[tuple[Key, Built]]], str],
    *,
    complete: bool,
) -> None:
    """A lone result is printed as its `summary`, and those of --by as their `overview`."""
    key, first = results[0]
    if not key:
        output.emit(lambda: document(first), lambda: summary(first), complete=complete)
        return
    output.emit(
        lambda: {"by": list(key), "fits": [{"by": each, **document(result)} for each, result in results]},
        lambda: overview(results),
        complete=complete,
    )
