"""Tables as people save them: CSV, TSV and Excel. Rows are numbered as a spreadsheet shows them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from algestim.cli.options import split_names
from algestim.cli.output.results import notice
from algestim.cli.readers import spelling
from algestim.cli.readers.cells import Cells
from algestim.cli.readers.sources import MAX_TABLE_BYTES, FileFormat, read_text, source_name
from algestim.cli.readers.workbooks import WORKBOOK_SUFFIXES, sheet_as_csv
from algestim.data.labels import listed, name_key, no_column
from algestim.roots.evidence import counted
from algestim_bridges.errors import InputError


@dataclass(frozen=True)
class Table:
    """A data file. `select` gives the checked values of some of its columns."""

    name: str
    cells: Cells
    format: FileFormat
    split_by: Sequence[str] = ()  # as the user spelled them
    _labels: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.cells.frame.columns)

    @cached_property
    def by(self) -> list[str]:
        """The columns of --by, which no model takes unasked."""
        return self.find_all(self.split_by)

    def others(self, *besides: str) -> list[str]:
        taken = {*besides, *self.by}
        return [column for column in self.columns if column not in taken]

    def is_numeric(self, column: str) -> bool:
        """Whether every cell is a plain number, or missing."""
        return self.cells.frame[column].dtype.kind in "fiu"

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.columns:
            found.setdefault(name_key(column), []).append(column)
        return found

    def find(self, name: str) -> str:
        """The column meant by `name`: itself, another spelling of it, or its number from 1."""
        matches = [name] if name in self.cells.frame else self.spelled_like(name)
        if len(matches) > 1 or (matches and f"{matches[0]} (2)" in self.cells.frame):
            raise InputError(f"{self.name} has several columns named {name!r}. Rename one of them.")
        if matches:
            return matches[0]
        if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        raise no_column(f"{self.name} has", name, self.columns)

    def spelled_like(self, name: str) -> list[str]:
        return self._by_key.get(name_key(name), [])

    def find_all(self, names: Sequence[str] | str | None) -> list[str]:
        """The columns in an option that may be repeated and may hold commas."""
        found: list[str] = []
        for piece in [names] if isinstance(names, str) else names or []:
            found += map(self.find, [piece] if self.spelled_like(piece) else split_names(piece))
        return found

    def has_numbers(self, column: str) -> bool:
        """One number is enough: a column with many bad cells must be refused, not passed over."""
        values = self.cells.frame[column]
        if self.is_numeric(column):
            return bool(values.notna().any())
        return any(spelling.is_number(str(cell)) for cell in values.unique())

    def numeric_columns(self, *besides: str) -> list[str]:
        """The columns that a command takes when none is named. It says which ones it leaves out."""
        others = self.others(*besides)
        row_names = self.cells.unnamed if len(self.cells.unnamed) < len(self.columns) else set()
        numeric = [column for column in others if column not in row_names and self.has_numbers(column)]
        if not numeric:
            raise InputError(
                f"{self.name} has no column of numbers to use. It has {listed(self.columns)}. If that is not "
                "how the file looks, check --delimiter and --header-row."
            )
        if len(numeric) < len(others):
            left = sorted(set(others).difference(numeric), key=others.index)
            notice(f"Using {listed(numeric)}, and not {listed(left)}.")
        return numeric

    def variables(self, *besides: str, needed: Collection[str] = ()) -> list[str]:
        """The numeric columns, as random variables: without any unneeded one that only counts the rows."""
        from algestim.data.mistakes import counts_rows

        unused = filter(self.is_numeric, self.others(*besides, *needed, *self.cells.unnamed))
        serial = [name for name in unused if counts_rows(self.cells.frame[name].to_numpy())]
        if serial and any(map(self.has_numbers, self.others(*besides, *serial))):
            notice(f"Leaving out {listed(serial)}, which only counts the rows. Name the columns to use it.")
            besides += tuple(serial)
        return self.numeric_columns(*besides)

    def is_covariance_matrix(self) -> bool:
        """Whether the whole file is one. A model that takes only some of its columns could not tell."""
        from algestim.data.mistakes import is_covariance_matrix

        frame = self.cells.frame
        numeric = list(filter(self.is_numeric, self.columns))
        if not 1 < len(frame) <= len(numeric) <= len(frame) + 1:  # row numbers may come first
            return False
        square = frame[numeric[-len(frame) :]].to_numpy(float)
        return is_covariance_matrix(square, square)

    def only_column(self, named: str | None, flag: str, *besides: str) -> str:
        """The column that the user named with `flag`, or else the only numeric one."""
        columns = self.find_all(named) or self.numeric_columns(*besides)
        if len(columns) > 1:
            raise InputError(f"This model takes one column. Choose it with {flag}, from {listed(columns)}.")
        return columns[0]

    def count_column(self, named: str | None, *besides: str) -> list[str]:
        """The column that --counts names, or else one called count or freq beside rows that all differ."""
        from algestim.data.counts import is_count_name

        found = self.find_all(named) or list(filter(is_count_name, self.others(*besides)))
        if len(found) > 1:
            raise InputError(f"One column holds the counts. Choose it with --counts, from {listed(found)}.")
        if found and not named:
            rows = self.cells.frame.drop(columns=found)
            labels = [name for name in rows if name in besides or not rows[name].is_unique]
            if labels and rows.duplicated(labels).any():
                raise InputError(
                    f"The column {found[0]!r} may hold counts, but some rows are alike in all else. If it "
                    "does, name it with --counts; if it does not, rename it."
                )
            notice(f"Taking the counts from the column {found[0]!r}.")
        return found

    def counts(self, values: Any) -> Any:
        """A column that `select` gave, if it holds only whole numbers from 0."""
        for fault, wrong in (("negative", values < 0), ("a fraction", values % 1 != 0)):
            if wrong.any():
                raise InputError(
                    f"{self.place(values.name, wrong.idxmax())}: a count cannot be {fault}. Correct it, or "
                    "choose another column."
                )
        return values

    def select(self, numbers: Sequence[str] = (), labels: Sequence[str] = (), rows: Any = None) -> Any:
        """A DataFrame of the columns `numbers`, as finite floats, then `labels`, as text; of `rows` or all.

        A missing value is an error, unless the user asked to leave its row out.
        """
        import pandas as pd

        numbers, labels = list(map(self.find, numbers)), list(map(self.find, labels))
        every = numbers + labels
        if len(set(every)) < len(every):
            raise InputError(
                f"The column {max(every, key=every.count)!r} is used twice. Give each column one role."
            )
        data = {column: self.numbers(column) for column in numbers}
        data |= {column: self.labels(column) for column in labels}
        frame = pd.DataFrame(data, self.cells.frame.index, copy=False)
        if rows is not None:
            frame = frame[frame.index.isin(rows)]
        gaps = frame.isna().any(axis=1)
        if not gaps.any():
            return frame
        if (empty := frame.isna().all()).any():
            raise InputError(f"The column {empty.idxmax()!r} of {self.name} is empty. Choose another.")
        row = gaps.idxmax()
        affected = counted(int(gaps.sum()), "row")
        if not self.format.drop_missing:
            raise InputError(
                f"{self.place(frame.loc[row].isna().idxmax(), row)}: the value is missing ({affected} with "
                "missing values in all). Fill it in, or pass --drop-missing to leave such rows out."
            )
        if gaps.all():
            raise InputError(
                f"Every row of {self.name} has a missing value in {listed(every)}. Use fewer columns."
            )
        notice(
            f"Leaving out {affected} of {len(frame):,} with missing values: "
            f"{listed(frame.index[gaps], quoted=False)}."
        )
        return frame[~gaps]

    def place(self, column: str, row: int) -> str:
        return f"{self.name}, row {row}, column {column!r}"

    def labels(self, column: str) -> Any:
        """A column as text, NaN where it is missing."""
        if column not in self._labels:
            self._labels[column] = self._read_labels(column)
        return self._labels[column]

    def _read_labels(self, column: str) -> Any:
        text = self.cells.text(column)
        labels = {cell: spelling.tidy(cell) for cell in text.unique()}
        spellings: dict[str, str] = {}
        for label in labels.values():
            if (other := spellings.setdefault(name_key(label).rstrip("."), label)) != label:
                notice(f"In column {column!r}, {other!r} and {label!r} count as different labels.")
                break
        return text.map({cell: label for cell, label in labels.items() if label not in spelling.NO_LABEL})

    @property
    def _usual_mark(self) -> str:
        """The decimal mark that the delimiter suggests, where no cell settles the matter."""
        return "," if self.cells.delimiter == ";" else "."

    def numbers(self, column: str) -> Any:
        """A column as finite floats, NaN where it is missing."""
        values = self.cells.frame[column]
        # pandas' floats hold only if it parsed them with the mark that the file turned out to have.
        trusted = "iuf" if self.cells.parsed_mark == (self.cells.mark or self._usual_mark) else "iu"
        values = (values if values.dtype.kind in trusted else self._spelled_numbers(column)).astype(float)
        if (infinite := values.abs() == math.inf).any():
            raise InputError(
                f"{self.place(column, infinite.idxmax())}: the number is infinite or too large. Correct it."
            )
        self._check_digits(column, values)
        return values

    def _check_digits(self, column: str, values: Any) -> None:
        from algestim.data.mistakes import EXACT_INTEGERS, first_rounded

        if not (large := values.abs() >= EXACT_INTEGERS).any():
            return
        for row, cell in self.cells.text(column)[large].items():
            digits = cell.strip().lstrip("+-")
            if digits.isdecimal() and first_rounded([int(digits)]):
                raise InputError(
                    f"{self.place(column, row)}: {cell[:60]} has more digits than a double. Subtract an "
                    "offset from the column, or round it and write it like 1.7e18."
                )

    def _spelled_numbers(self, column: str) -> Any:
        text = self.cells.text(column)
        distinct = text.unique().tolist()
        settled = self.format.decimal or spelling.evident_mark(distinct)
        mark = settled or self.cells.mark or self._usual_mark
        # Another column alone cannot turn 1.234 into 1234: it may hold dates, or lists like 1,3.
        sure = settled or self.cells.mark == self._usual_mark
        values = {}
        for cell in distinct:
            values[cell] = spelling.read_number(cell, mark)
            if values[cell] is None and not spelling.is_missing(cell):
                problem = "is not a number. Correct it, or choose another column"
                if spelling.is_number(cell):
                    problem = "has another decimal mark than the rest. Correct it, or check --decimal"
            elif not sure and mark not in cell and spelling.is_ambiguous(cell):
                problem = "may have a decimal mark or a thousands separator. Say which mark, with --decimal"
            else:
                continue
            raise InputError(f"{self.place(column, (text == cell).idxmax())}: {cell[:60]!r} {problem}.")
        return text.map(values)


def read_table(
    path: Path, format: FileFormat, expect: Sequence[str | None] = (), by: Sequence[str] = ()
) -> Table:
    """Read a data file. `expect` holds column names that the user gave, which help to find the header."""
    name = source_name(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        text, format = sheet_as_csv(path, format), replace(format, delimiter=",")
    elif format.sheet is not None:
        raise InputError(f"--sheet is for Excel workbooks, and {name} is not one. Leave it out.")
    else:
        text = read_text(path, format.encoding, MAX_TABLE_BYTES)
    return Table(name, Cells(name, text, format, split_names(filter(None, [*expect, *by]))), format, by)
