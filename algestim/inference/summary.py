"""What every result's summary is made of: paragraphs and tables, as text, HTML, CSV and LaTeX."""

import csv
import io
import math
import re
import shutil
import textwrap
from collections.abc import Sequence
from html import escape
from typing import Any, Self

import numpy as np

from algestim_bridges.errors import InputError

Table = list[list[str]]  # the first row is the header

_PARAGRAPH_WIDTH = 88
_LATEX = {letter: f"\\{letter}" for letter in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row it would be an argument of the line break
    "*": "{*}",
}


class Summary(str):
    """Text that prints as it stands, and that notebooks show as HTML. `tables` holds its tables as text."""

    tables: list[Table]
    _html: str

    @classmethod
    def of(cls, title: str, blocks: Sequence[str | Table]) -> Self:
        width = shutil.get_terminal_size((110, 0)).columns
        title = printable(title)
        blocks = [
            printable(b) if isinstance(b, str) else [list(map(printable, row)) for row in b] for b in blocks
        ]
        parts = [
            textwrap.fill(b, min(width, _PARAGRAPH_WIDTH), break_on_hyphens=False)
            if isinstance(b, str)
            else _text_table(b, width)
            for b in blocks
        ]
        body = "".join(f"<p>{escape(b)}</p>" if isinstance(b, str) else _html_table(b) for b in blocks)
        tables = [block for block in blocks if not isinstance(block, str)]
        return cls._with_html("\n\n".join([title, *parts]), f"<b>{escape(title)}</b>{body}", tables)

    @classmethod
    def of_lines(cls, lines: Sequence[str]) -> Self:
        """Lines that are laid out already."""
        text = "\n".join(map(printable, "\n".join(lines).split("\n")))
        return cls._with_html(text, f"<pre>{escape(text)}</pre>", [])

    @classmethod
    def _with_html(cls, text: str, html: str, tables: list[Table]) -> Self:
        summary = cls(text)
        # The classes keep notebooks from reading dollar signs in labels as TeX.
        summary._html, summary.tables = f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>', tables
        return summary

    def as_text(self) -> str:
        return str(self)

    def as_html(self) -> str:
        return self._html

    def as_csv(self, table: int = 0) -> str:
        """One table, by default that of the estimates."""
        return csv_text([["" if cell == "-" else cell for cell in row] for row in self._table(table)])

    def as_latex(self, table: int = 0) -> str:
        """One table as a `tabular`, by default that of the estimates."""
        header, *rows = (
            " & ".join("".join(_LATEX.get(letter, letter) for letter in cell) for cell in row) + r" \\"
            for row in self._table(table)
        )
        columns = "l" + "r" * (len(self._table(table)[0]) - 1)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
        return "\n".join([*lines, r"\end{tabular}", ""])

    def _table(self, number: int) -> Table:
        if not 0 <= number < len(self.tables):
            raise InputError(
                f"This summary has {len(self.tables)} tables, so there is no table {number} (from 0)."
            )
        return self.tables[number]

    _repr_html_ = as_html
    __repr__ = as_text


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(letter if letter.isprintable() else "?" for letter in text)


def csv_text(rows: Sequence[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""

    def inert(cell: object) -> object:
        is_formula = isinstance(cell, str) and re.match(r"\s*[=+@-]", cell)
        return f"'{cell}" if is_formula and not re.fullmatch(r"-(inf|[\d.]+(e[+-]\d+)?)", str(cell)) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in rows)
    return text.getvalue()


def _text_table(table: Table, width: int) -> str:
    """Columns that do not fit go below the others, with the first column again."""
    first, *columns = (
        [cell.rjust(longest) if place else cell.ljust(longest) for cell in column]
        for place, column in enumerate(zip(*table, strict=True))
        for longest in [max(map(len, column))]
    )
    parts = [first]
    for column in columns:
        if parts[-1] is not first and len(parts[-1][0]) + 2 + len(column[0]) > width:
            parts.append(first)
        parts[-1] = [f"{line}  {cell}" for line, cell in zip(parts[-1], column, strict=True)]
    return "\n\n".join("\n".join(line.rstrip() for line in part) for part in parts)


def _html_table(table: Table) -> str:
    def line(row: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    body = "".join(line(row, "td") for row in table[1:])
    return f"<table><thead>{line(table[0], 'th')}</thead><tbody>{body}</tbody></table>"


def figure(value: float, spread: float = math.nan) -> str:
    """Six digits, or more where it takes them to show differences of the size of `spread`."""
    if math.isnan(value):
        return "-"
    extra = math.log10(abs(value) / spread) if 0 < spread < abs(value) < math.inf else 0
    return f"{value + 0.0:.{min(max(6, math.ceil(extra) + 3), 16)}g}"


def estimate_table(names: Sequence[str], values: Any, errors: Any, limits: Any, alpha: float) -> Table:
    """Estimates with their standard errors and intervals; alone if none of those is known."""
    table = [["", "estimate", "std err", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]]
    for name, value, error, ends in zip(names, values, errors, limits, strict=True):
        table.append([name, figure(value, error), figure(error), *(figure(end, error) for end in ends)])
    return [row[:2] for row in table] if np.isnan(errors).all() and np.isnan(limits).all() else table


def json_number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
