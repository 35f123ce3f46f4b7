"""What every result's summary is made of: paragraphs, tables and figures, as text and as HTML."""

import math
import textwrap
from collections.abc import Sequence
from html import escape
from typing import Any, Self

import numpy as np

Table = list[list[str]]  # the first row is the header

_WIDTH = 88


class Summary(str):
    """Text that prints as it stands, and that notebooks show as HTML."""

    _html: str

    @classmethod
    def of(cls, title: str, blocks: Sequence[str | Table]) -> Self:
        parts = [textwrap.fill(b, _WIDTH) if isinstance(b, str) else _text_table(b) for b in blocks]
        body = "".join(f"<p>{escape(b)}</p>" if isinstance(b, str) else _html_table(b) for b in blocks)
        return cls._with_html("\n\n".join([printable(title), *parts]), f"<b>{escape(title)}</b>{body}")

    @classmethod
    def of_lines(cls, lines: Sequence[str]) -> Self:
        """Lines that are laid out already."""
        text = "\n".join(lines)
        return cls._with_html(text, f"<pre>{escape(text)}</pre>")

    @classmethod
    def _with_html(cls, text: str, html: str) -> Self:
        summary = cls(text)
        # The classes keep notebooks from reading dollar signs in labels as TeX.
        summary._html = f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
        return summary

    def as_text(self) -> str:
        return str(self)

    def as_html(self) -> str:
        return self._html

    _repr_html_ = as_html
    __repr__ = as_text


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _text_table(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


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
