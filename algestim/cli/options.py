"""The flags that several commands share."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.flags import Flags
from algestim.cli.output.results import Output, notice
from algestim.cli.readers.sources import FileFormat
from algestim.cli.readers.workbooks import WORKBOOK_SUFFIXES
from algestim_bridges.errors import BackendError, InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_CONNECT_SECONDS = 10
_LAST_HEADER_ROW = 1_000_000


SEARCH = "The search"  # the heading of the solver's flags


def option(metavar: str, help: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, **settings)


def split_names(values: Iterable[str] | str | None) -> list[str]:
    """The names in an option that may be repeated and may hold commas."""
    pieces = [values] if isinstance(values, str) else values or []
    return [name.strip() for piece in pieces for name in piece.split(",") if name.strip()]


class UndeclaredInOptionError(InputError):
    """A command that knows more ways to declare the name puts its own advice after `mistake`."""

    def __init__(self, mistake: str, advice: str) -> None:
        super().__init__(mistake, advice)
        self.mistake, self.advice = mistake, advice

    def __str__(self) -> str:
        return f"{self.mistake}. {self.advice}" if self.advice else self.mistake


def read_each(flag: str, texts: Iterable[str] | None, read: Callable[[str], Any]) -> list[Any]:
    """Read the formulas of an option, so that a mistake names the option and shows before the work."""
    from algestim.algebra.text.parser import ParseError, UndeclaredNameError

    try:
        return [read(text) for text in texts or []]
    except ParseError as error:
        message = f"{flag}: {f'line {error.line}, ' * (error.line > 1)}{error.within_line}"
        if isinstance(error, UndeclaredNameError):
            raise UndeclaredInOptionError(message, error.advice) from error
        raise InputError(message) from error
    except InputError as error:
        raise InputError(f"{flag}: {error}") from error


def writable(path: Path | None) -> Path | None:
    """A callback for options that name a file to write: a mistake shows before the work, not after."""
    if path is not None and (os.path.isdir(path) or not os.path.isdir(path.parent)):
        raise InputError(f"Cannot write {path}: name a file in a folder that exists.")
    return path


def _proper_alpha(alpha: float) -> float:
    if not 0 < alpha < 1:
        raise InputError(f"--alpha must lie between 0 and 1, such as 0.05, not {alpha:g}.")
    if alpha > 0.5:
        raise InputError(f"--alpha is one minus the level of the intervals. Did you mean {1 - alpha:g}?")
    return alpha


def _positive(parameter: typer.CallbackParam, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"--{parameter.name} must be a positive number, not {value:g}.")
    return value


Timeout = Annotated[
    float | None, option("SECONDS", "Give up after this long, with status 1.", callback=_positive)
]


class Start(StrEnum):
    AUTO = "auto"
    TOTAL_DEGREE = "total-degree"
    POLYHEDRAL = "polyhedral"


@contextmanager
def solver_flags(
    backend: Annotated[
        str | None, option("ENGINE", "native (default), or an engine listed by `algestim backends`.")
    ] = None,
    seed: Annotated[int | None, option("N", "Seed of every random choice (default 0).", min=0)] = None,
    timeout: Timeout = None,
    effort: Annotated[
        float | None,
        option(
            "FACTOR", "Work this many times as long for a stronger guarantee (default 1).", callback=_positive
        ),
    ] = None,
    workers: Annotated[int | None, option("N", "Threads (default: all cores).", min=1)] = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Spread the work over this Dask scheduler's workers.")
    ] = None,
    progress: Annotated[
        bool | None,
        typer.Option("--progress/--no-progress", help="Show a bar (default: on a terminal, after a second)."),
    ] = None,
    start: Annotated[
        Start | None, typer.Option(help="How the paths to the roots begin (default auto).")
    ] = None,
    max_paths: Annotated[
        int | None, option("N", "Refuse a problem with more paths than this.", min=1)
    ] = None,
    keep_files: Annotated[Path | None, option("FOLDER", "Keep an external engine's files here.")] = None,
) -> Iterator[dict[str, Any]]:
    """The solver options that were given; the library supplies the defaults."""
    if backend not in (None, "native"):  # a model that needs no engine would let a misspelling pass
        from algestim.roots.external.engines import resolve

        resolve(backend)
    with ExitStack() as stack:
        options = {
            "backend": backend,
            "seed": seed,
            "timeout": timeout,
            "effort": effort,
            "workers": workers,
            "executor": stack.enter_context(_dask_client(scheduler, timeout)) if scheduler else None,
            "progress": progress,
            "start": start and start.value,
            "max_paths": max_paths,
            "keep_files": keep_files,
        }
        yield {name: value for name, value in options.items() if value is not None}


def _dask_client(address: str, timeout: float | None) -> Any:
    from algestim.runtime.extras import require

    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=min(timeout or math.inf, _CONNECT_SECONDS))
    except ValueError as error:
        raise InputError(f"--scheduler {address}: {error}. Write it as tcp://HOST:PORT.") from error
    except OSError as error:
        raise BackendError(f"No Dask scheduler answers at {address}. Is `dask scheduler` running?") from error
    if not client.nthreads():
        notice(
            f"The Dask scheduler has no workers, so work sent there waits. Start one: dask worker {address}"
        )
    return client


def output_flags(
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            callback=writable,
            help="Write the result to this file; a name ending in .json implies --json.",
        ),
    ] = None,
) -> Output:
    path = None if str(output) == "-" else output
    if path is not None and path.suffix.lower() in (".csv", ".tsv", *WORKBOOK_SUFFIXES):
        # A spreadsheet would also take a label such as =1+1 for a formula.
        raise InputError(f"--output writes text or JSON, not {path.suffix}. End the name in .txt or .json.")
    return Output(json=json or (path is not None and path.suffix.lower() == ".json"), path=path)


Encoding = Annotated[str, option("NAME", "Text encoding, such as cp1252 or utf-16.")]


def table_flags(
    sheet: Annotated[str | None, option("NAME", "Excel sheet (default: the first with data).")] = None,
    header_row: Annotated[
        int | None,
        option("N", "Row of the column names; 0 for none (default: found).", min=0, max=_LAST_HEADER_ROW),
    ] = None,
    delimiter: Annotated[
        str | None, option("CHAR", "Between cells; or tab, or space (default: found).")
    ] = None,
    decimal: Annotated[str | None, option("CHAR", "Decimal mark, . or , (default: found).")] = None,
    encoding: Encoding = "utf-8",
    drop_missing: Annotated[
        bool, typer.Option("--drop-missing", help="Leave out rows with a missing value, and say how many.")
    ] = False,
) -> FileFormat:
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be . or , and not {decimal!r}.")
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter or "", delimiter)
    if delimiter is not None and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n'):
        raise InputError(f"--delimiter must be one plain character, tab or space, not {delimiter!r}.")
    return FileFormat(sheet, header_row, delimiter, decimal, encoding, drop_missing)


InputFile = Annotated[Path, typer.Argument(metavar="FILE", help="The file to read; - is standard input.")]
DataFile = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV or Excel; - is standard input.")]
SolverFlags = Annotated["SolverOptions", Flags(solver_flags, SEARCH)]
OutputFlags = Annotated[Output, Flags(output_flags, "The output")]
TableFlags = Annotated[FileFormat, Flags(table_flags, "Reading the file")]
Where = Annotated[list[str] | None, option("CONDITION", "Such as '0 < p < 1'; may be repeated.")]
Variables = Annotated[
    list[str] | None, option("X,Y,...", "The unknowns, in order (default: the names found).")
]
Columns = Annotated[list[str] | None, option("A,B,...", "The columns to use (default: all numeric ones).")]
Weights = Annotated[str | None, option("COLUMN", "How many observations each row stands for.")]
Counts = Annotated[
    str | None,
    typer.Option(
        "--counts",
        "--weights",
        metavar="COLUMN",
        help="How many observations each row stands for (default: a column called count or freq).",
    ),
]
Alpha = Annotated[float, option("A", "The level of a test; intervals cover 1 - A.", callback=_proper_alpha)]
