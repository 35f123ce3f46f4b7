"""Find the delimiter and the header of a table from its first rows.

`csv.Sniffer` is not used: a title above the header, or decimal commas, mislead it.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from algestim.cli.readers.spelling import is_missing, is_number
from algestim.data.labels import name_key
from algestim_bridges.errors import InputError

SAMPLE_ROWS = 200
ONE_COLUMN = "\x1f"  # a delimiter that no text holds

Rows = list[list[str]]

csv.field_size_limit(2**24)  # while a wrong delimiter is tried, a whole row is one cell


def sample_rows(text: str, delimiter: str, count: int = SAMPLE_ROWS) -> Rows:
    """The first rows, each cell stripped, without the empty cells that end a row."""
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    rows = []
    for row in islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), count):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        rows.append(cells)
    return rows


def find_delimiter(text: str, header_row: int | None) -> str:
    """The delimiter that splits most rows alike. Commas come late, since they may be decimal marks."""
    if declared := re.match(r'"?sep=([,;|\t])"?\n', text):  # Excel's own convention
        return declared[1]
    if header_row:
        text = text.split("\n", header_row - 1)[-1]
    best, best_score = ONE_COLUMN, 0.0
    for delimiter in "\t;|,":
        rows = [row for row in sample_rows(text, delimiter) if row]
        split = [row for row in rows if len(row) > 1]
        # A row that splits counts for a little, and for much more if that lays a number bare.
        score = sum(any(map(is_number, row)) for row in split) + 0.4 * len(split)
        if split and len(split) >= min(len(rows) / 2, 10) and score > best_score:
            best, best_score = delimiter, score
    lines = [row[0] for row in sample_rows(text, ONE_COLUMN) if row and row[0]]
    if best == "," and _one_column_with_commas(lines):
        return ONE_COLUMN
    if best != ONE_COLUMN:
        return best
    if ends := [line[-1] for line in lines if line[-1] in ",;"]:  # one column, and empty ones beside it
        return ends[0] if 2 * len(ends) > len(lines) else ONE_COLUMN
    if lines and all(" " in line for line in lines) and all(map(is_number, lines[1:] or [""])):
        raise InputError(
            f"{lines[1]!r} may be one number or several. Pass --delimiter space for several, "
            "or --delimiter tab for one."
        )
    # Spaces divide cells if most lines hold a number among other words, or the lines form a triangle.
    spaced = [line for line in lines if not is_number(line) and any(map(is_number, line.split()))]
    words = [line.split() for line in lines]
    triangle = _is_triangle(words) or (_is_triangle(words[1:]) and len(words[0]) == len(words[-1]))
    return " " if 2 * len(spaced) > len(lines) or triangle else ONE_COLUMN


def _is_triangle(rows: Rows) -> bool:
    """Whether each row ends in a number and is one cell longer than the last."""
    rows = [row for row in rows if row]
    return len(rows) > 1 and all(
        len(row) == len(rows[0]) + place and is_number(row[-1]) for place, row in enumerate(rows)
    )


def is_labelled_matrix(rows: Rows) -> bool:
    """Whether the first row is already a row of a square matrix: a label, then a number for each row."""
    first, *others = (row for row in rows if row)
    return len(first) == len(others) + 2 and bool(first[0]) and all(map(is_number, first[1:]))


def _one_column_with_commas(lines: list[str]) -> bool:
    """Whether one name stands above lines like 1,5, which are then numbers and not pairs."""
    first = next((row for row, line in enumerate(lines) if is_number(line)), 0)
    numbers = sum(map(is_number, lines[first:]))
    return first > 0 and "," not in lines[first - 1] and 2 * numbers > len(lines) - first


def find_header(rows: Rows, expected: Sequence[str]) -> tuple[int, int]:
    """The number, from 1, of the row of column names (0 if none), and how many rows precede the data."""
    width = Counter(len(row) for row in reversed(rows) if row).most_common(1)[0][0]
    wanted = {name_key(name) for name in expected if not name.isdecimal()}
    for number, row in enumerate(rows, 1):
        if wanted and len(row) >= width and wanted <= set(map(name_key, row)):
            return number, number
    if _is_triangle(rows):
        return 0, 0
    # Titles and notes are shorter than the table's rows. The header is the full row above the first number.
    full = [
        (number, row)
        for number, row in enumerate(rows, 1)
        if (len(row) >= width and 2 * sum(map(bool, row)) >= width) or all(map(is_number, row or [""]))
        if not (row[0].endswith(":") and len(row) == 2)  # details of an export
    ]
    if not full:
        return 0, 0
    first = next((place for place, (_, row) in enumerate(full) if any(map(is_number, row))), 0)
    if first == 0:
        return _first_full_row(rows, full[0][0])
    # Of adjacent rows of words, the upper is the header: taking the lower could hide a row of bad data.
    place = first - 1
    while place > 0 and (
        is_missing(full[place][1][-1])
        or (full[place - 1][0] == full[place][0] - 1 and not _is_title(full[place - 1][1], full[place][1]))
    ):
        place -= 1
    return full[place][0], full[place][0]


def _first_full_row(rows: Rows, number: int) -> tuple[int, int]:
    """Where no full row of words precedes the numbers, the first full row is data, or names with numbers."""
    row, previous = rows[number - 1], rows[number - 2] if number > 1 else []
    corner, *rest = row[min(_indent(other) for other in rows[number - 1 :] if other) :]
    if sum(map(bool, previous)) > 1 and corner and any(map(is_number, row)):
        return number - 1, number - 1  # too few names for the data, which the reader reports
    if is_number(corner) and all(is_number(cell) or is_missing(cell) for cell in rest):
        return 0, number - 1
    return number, number


def _indent(row: list[str]) -> int:
    return next(place for place, cell in enumerate(row) if cell)


def _is_title(row: list[str], below: list[str]) -> bool:
    if row[0].startswith(("# ", "```", "sep=")):
        return True
    words, words_below = (len(" ".join(cells).split()) for cells in (row, below))
    return sum(map(bool, row)) == 1 and words > words_below and below[-1][0].isalpha()
