"""From the text of a table to its cells: the header apart, and the rows that hold no data left out."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

from algestim.cli.output.results import notice
from algestim.cli.readers import layout, spelling
from algestim.cli.readers.sources import FileFormat
from algestim.data.labels import is_total, listed
from algestim.roots.evidence import counted
from algestim_bridges.errors import InputError

MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 200_000_000

_FOOT_ROWS = 10  # the last rows, where totals are looked for
_NO_DATA = r"\s*$|#(\s|$)|```"  # a row's only cell: spaces, a comment, or the fence of pasted text
_UNCLOSED = "is not a table. Look for a quote that is not closed."


class Cells:
    """`frame` holds the data by row number and column name: numbers where they were plain, else text."""

    def __init__(self, name: str, text: str, format: FileFormat, expect: Sequence[str]) -> None:
        self._name = name
        try:
            self.delimiter = format.delimiter or layout.find_delimiter(text, format.header_row)
            rows = layout.sample_rows(text, self.delimiter, layout.SAMPLE_ROWS + (format.header_row or 0))
        except csv.Error as error:
            raise InputError(f"{name} {_UNCLOSED}") from error
        header, self._above = self._find_header(rows, format, expect)
        sample = rows[self._above :]
        if [row[0] for row in sample if row] == header:  # a matrix as R prints it, with no corner
            header = ["", *header]
        width = max(map(len, [header, *sample]))
        self._width = width + self._spare_cells(text)
        # One spare column is always there, to show a row with too many cells.
        if self._width - 1 > MAX_COLUMNS or (self._width - 1) * (text.count("\n") - self._above) > MAX_CELLS:
            raise InputError(
                f"{name} is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Use algestim "
                "from Python."
            )
        if self.delimiter == layout.ONE_COLUMN:
            text = text.replace('\n""\n', "\nNA\n")  # how a lone column tells a missing value from no row
        self._content = text.encode()
        self.mark = format.decimal or spelling.evident_mark({cell for row in sample for cell in row})
        self.parsed_mark = "," if self.mark == "," != self.delimiter else "."

        filled = self._data_rows(self._values())
        frame = self._without_totals(filled, header)
        self.had_totals = len(frame) < len(filled)
        if header and (beyond := frame.iloc[:, len(header) :].notna().any(axis=1)).any():
            raise InputError(self._too_many_cells(beyond.idxmax()))
        # Columns with neither a name nor a value are dropped.
        header = header + [""] * (self._width - len(header))
        data = (row for number, row in enumerate(sample, self._above + 1) if number in frame.index)
        written = {place for row in [header, *data] for place, cell in enumerate(row) if cell}
        used = [place for place in frame if place in written or frame[place].notna().any()]
        names = _distinct([spelling.tidy(header[place]) or f"column{n}" for n, place in enumerate(used, 1)])
        self._places = dict(zip(names, used, strict=True))
        self.unnamed = {name for name, place in self._places.items() if not header[place]}
        self.frame = frame[used].set_axis(names, axis=1)
        if len(used) == 1 and (gaps := frame.index[:-1][frame.index[1:] - frame.index[:-1] > 1]).size:
            notice(
                f"Skipping empty rows of {name}, after row {listed(gaps, quoted=False)}. Are values missing "
                "there?"
            )

    def text(self, column: str) -> Any:
        """A column as it was spelled, with the usual spellings of a missing value left empty."""
        if _is_text(self.frame[column]):
            return self.frame[column].fillna("")
        place = self._places[column]
        return self._parse(dtype={place: object})[place].loc[self.frame.index].fillna("")

    def _find_header(
        self, rows: layout.Rows, format: FileFormat, expect: Sequence[str]
    ) -> tuple[list[str], int]:
        """The column names, and how many rows stand above the data."""
        if not any(rows):
            raise InputError(f"{self._name} has no data in its first {layout.SAMPLE_ROWS} rows.")
        stated = format.header_row
        number, above = layout.find_header(rows, expect) if stated is None else (stated, stated)
        if (
            stated is None
            and number
            and format.holds_matrix
            and layout.is_labelled_matrix(rows[number - 1 :])
        ):
            number, above = 0, number - 1
        if not any(rows[above:]):
            raise InputError(f"{self._name} has no rows of data under its header.")
        header = rows[number - 1] if number else []
        if stated is None:
            if skipped := sum(map(bool, rows[: above - bool(number)])):
                notice(f"Skipping {counted(skipped, 'row')} above the table in {self._name}.")
            if any(map(spelling.is_number, header)):
                notice(f"Taking row {number} for the column names; if it is data, pass --header-row 0.")
            if not header:
                self._doubt_first_row(rows[above], above + 1)
        return header, above

    def _doubt_first_row(self, row: list[str], number: int) -> None:
        if len(row) > 2 and row == list(map(str, range(len(row)))):  # how pandas names columns
            raise InputError(
                f"{self._name}, row {number}: 0, 1, 2 may be column names or data. "
                f"Pass --header-row {number} for names, or --header-row 0 for data."
            )
        notice(f"Taking row {number} for data; if it holds the column names, pass --header-row {number}.")

    def _spare_cells(self, text: str) -> int:
        """Room for the empty cells that end a row, which spreadsheets write for columns once used."""
        ends = (line[len(line.rstrip(f'{self.delimiter}" ')) :] for line in text[:100_000].split("\n"))
        return max(1, *(end.count(self.delimiter) for end in ends))

    def _values(self) -> Any:
        """pandas reads in chunks, so one odd cell leaves a column part numbers and part text."""
        frame = self._parse()
        if mixed := [place for place in frame if frame[place].dtype == object and not _is_text(frame[place])]:
            frame = self._parse(dtype=dict.fromkeys(mixed, object))
        return frame

    def _parse(self, **options: Any) -> Any:
        import pandas as pd

        options.setdefault("na_values", spelling.NO_LABEL)
        if pd.__version__ < "3.1":  # its default stops after 17 digits, leading zeros included
            options["float_precision"] = "round_trip"
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again as text
                warnings.simplefilter("error", pd.errors.ParserWarning)  # it would drop cells
                frame = pd.read_csv(
                    io.BytesIO(self._content),
                    sep=self.delimiter,
                    header=None,
                    names=range(self._width),
                    index_col=False,
                    skiprows=self._above,
                    decimal=self.parsed_mark,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    keep_default_na=False,
                    **options,
                )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise InputError(self._too_many_cells(int(line[1]))) from error
            raise InputError(f"{self._name} {_UNCLOSED}") from error
        return frame.set_axis(frame.index + self._above + 1)

    def _too_many_cells(self, row: int) -> str:
        return (
            f"{self._name}, row {row}: there are more cells than column names. Name every column, and put "
            "quotes around a cell that holds the delimiter, such as a number with a decimal comma. R's "
            "write.table needs col.names = NA, or row.names = FALSE."
        )

    def _data_rows(self, frame: Any) -> Any:
        filled = frame.notna()
        if not filled.any(axis=1).all():  # a row of missing values is data, and an empty row is not
            filled = self._parse(na_values=[""]).notna()
        keep = filled.any(axis=1)
        if frame[0].dtype.kind not in "fiu":
            lone = frame[0][filled[0] & ~filled.iloc[:, 1:].any(axis=1)].astype(str)
            keep.loc[lone.index[lone.str.match(_NO_DATA)]] = False
        if not keep.any():
            raise InputError(f"{self._name} has no rows of data under its header.")
        return frame if keep.all() else frame[keep]

    def _without_totals(self, frame: Any, header: list[str]) -> Any:
        foot = frame.iloc[1:].tail(_FOOT_ROWS).select_dtypes(exclude="number")
        for row, cells in foot.iloc[::-1].iterrows():
            for place, cell in cells.items():
                # A group that happens to be called "Total" has other rows too.
                if not (is_total(cell) and frame[place].eq(cell).sum() == 1):
                    continue
                if row == frame.index[-1]:
                    notice(f"Leaving out row {row} of {self._name}, which holds totals.")
                    return frame.iloc[:-1]
                if cell not in header and _ends_in_sums(frame.loc[:row]):  # or it only has that name
                    raise InputError(
                        f"{self._name}, row {row}: rows follow the {cell!r} row. Remove what is not data."
                    )
        return frame


def _ends_in_sums(frame: Any) -> bool:
    """Whether in some column the last number is the sum of several above it, up to rounding."""
    import pandas as pd

    numbers = frame.apply(pd.to_numeric, errors="coerce")
    sums, last = numbers.iloc[:-1].sum(min_count=2), numbers.iloc[-1]
    return bool(((sums - last).abs() <= 0.01 * last.abs()).any())


def _is_text(values: Any) -> bool:
    import pandas as pd

    return bool(pd.api.types.infer_dtype(values) == "string")


def _distinct(names: list[str]) -> list[str]:
    """`names`, with a suffix on each repeat."""
    taken, repeats, result = set(names), Counter[str](), []
    for name in names:
        repeats[name] += 1
        while repeats[name] > 1 and f"{name} ({repeats[name]})" in taken:
            repeats[name] += 1
        result.append(name if repeats[name] == 1 else f"{name} ({repeats[name]})")
    return result
