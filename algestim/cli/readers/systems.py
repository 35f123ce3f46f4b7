"""Files of equations: one a line, or an engine's own input."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from algestim.cli.readers.sources import read_text, source_name
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.system import System

_SHOWN_AROUND = 40


def read_system(path: Path, variables: Sequence[str] | None = None, encoding: str = "utf-8") -> "System":
    """The system in a file. `variables` holds the values of --variables, which may have commas."""
    from algestim.algebra.system import System
    from algestim.algebra.text.parser import ParseError
    from algestim.algebra.text.reading import read_names
    from algestim_bridges.formats import read_input

    name, text = source_name(path), read_text(path, encoding)
    names = read_names(",".join(variables)) if variables else None
    try:
        if engine_input := read_input(text):
            return System.read(engine_input[0], names or engine_input[1])
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    lines = text.split("\n")
    written = {number: equation for number, equation in enumerate(map(_equation, lines), 1) if equation}
    if not written:
        raise InputError(f"{name} has no equations, only comments.")
    for number, equation in written.items():
        if ";" in equation:
            raise _mistake(name, lines, number, equation.index(";") + 1, "write one equation a line")
    try:
        return System.read(list(written.values()), names)
    except ParseError as error:
        raise _mistake(name, lines, list(written)[error.equation or 0], error.column, error.reason) from error


def _equation(line: str) -> str:
    """A line without its comment, nor the comma or semicolon that ends an entry of a pasted list."""
    return "" if line.startswith("```") else line.partition("#")[0].rstrip().rstrip(",; \t")


def _mistake(name: str, lines: list[str], number: int, column: int, reason: str) -> InputError:
    start = max(0, column - 1 - _SHOWN_AROUND)
    shown = lines[number - 1][start : column + _SHOWN_AROUND].replace("\t", " ")
    if shown[column - 1 - start :].startswith(tuple("<>≤≥")):
        reason += "; the file holds equations, so give an inequality with `where`"
    pointer = f"  {shown}\n  {' ' * (column - 1 - start)}^"
    return InputError(f"{name}, line {number}, column {column}: {reason}\n{pointer}")
