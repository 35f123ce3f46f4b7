"""Values, tables and lists as text for a terminal."""

import math
import re
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any

SHOWN_DIGITS = 8

# Terminals act on these characters, and labels come from users' files.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def format_value(value: Any) -> str:
    """A cell of a table, for reading; JSON has every digit."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, complex):
        imaginary = f"{value.imag:+.{SHOWN_DIGITS}g}i" if value.imag else ""
        return f"{value.real + 0.0:.{SHOWN_DIGITS}g}{imaginary}"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value + 0.0:.{SHOWN_DIGITS}g}"
    if isinstance(value, Enum):
        return value.name.lower().replace("_", " ")
    return "" if value is None else " ".join(str(value).split())


def format_table(header: Sequence[object], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, words on the left and numbers on the right. Nothing is cut to fit a screen."""
    from rich.cells import cell_len

    rows = list(rows)
    columns = []
    for position, name in enumerate(header):
        cells = [printable(format_value(value)) for value in (name, *(row[position] for row in rows))]
        sizes = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
        words = any(isinstance(row[position], str | Enum) for row in rows)
        width = max(sizes)
        padded = [
            cell + " " * (width - size) if words else " " * (width - size) + cell
            for cell, size in zip(cells, sizes, strict=True)
        ]
        columns.append([padded[0], "-" * width, *padded[1:]])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
