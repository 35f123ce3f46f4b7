"""From a data file to the data sets of `algestim fit`: one, or with --by one for each part of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

from algestim.cli.options import option
from algestim.cli.output.results import Output
from algestim.cli.output.wording import error_message
from algestim.cli.readers.sources import FileFormat
from algestim.cli.readers.tables import Table, read_table
from algestim_bridges.errors import InputError

Key = dict[str, str]  # the values of the --by columns that pick one data set; empty without --by
Built = TypeVar("Built")

By = Annotated[list[str] | None, option("COLUMN", "Fit the model separately for each value of this column.")]
Value = Annotated[str | None, option("COLUMN", "The measurements (default: the only numeric column).")]


@dataclass(frozen=True)
class DataSets:
    by: list[str]
    format: FileFormat

    def check_one_fit(self, **flags: Any) -> None:
        """Refuse those of `flags` that were given, if there are several data sets."""
        for flag, value in flags.items():
            if value and self.by:
                raise InputError(
                    f"--{flag} describes one fit, so it cannot be used with --by. Leave one out."
                )

    def read(self, file: Path, *named: str | Sequence[str] | None, holds_matrix: bool = False) -> Table:
        """The data file; `named` are the options that name columns."""
        names = [name for each in named for name in ([each] if isinstance(each, str) else each or [])]
        return read_table(file, replace(self.format, holds_matrix=holds_matrix), names, self.by)


def build_each(
    build: Callable[[Any], Built],
    table: Table,
    numbers: Sequence[str],
    labels: Sequence[str] = (),
    rows: Any = None,
) -> tuple[list[Built], list[Key]]:
    """`build(frame)` for each data set, of those columns, and of `rows` if they are given."""
    frame = table.select(numbers, [*labels, *table.by], rows)
    parts: Any = [((), frame)]
    if table.by:
        parts = frame.drop(columns=table.by).groupby([frame[column] for column in table.by], sort=False)
    built, keys = [], list[Key]()
    for values, part in parts:
        keys.append(key := dict(zip(table.by, values, strict=True)))
        try:
            built.append(build(part))
        except InputError as error:
            message = error_message(error, part.index)
            raise InputError(f"For {spelled(key)}: {message}" if key else message) from error
    return built, keys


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
