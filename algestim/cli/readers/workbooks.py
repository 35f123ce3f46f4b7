"""One sheet of an Excel workbook, as the text of a CSV file."""

import csv
import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

from algestim.cli.output.results import notice
from algestim.cli.readers.sources import MAX_TABLE_BYTES, FileFormat, read_bytes
from algestim.cli.readers.spelling import PADDING, is_ambiguous, is_number
from algestim.data.labels import name_key
from algestim_bridges.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MAX_CELLS = 50_000_000


def sheet_as_csv(path: Path, format: FileFormat) -> str:
    import openpyxl

    content = io.BytesIO(read_bytes(path, MAX_TABLE_BYTES))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > MAX_TABLE_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_TABLE_BYTES >> 20:,} MB. Save the sheet as CSV.")
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which hold no data
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            return _chosen_sheet(book.worksheets, format.sheet, format.decimal or ".", path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged workbook can fail anywhere in the zip or XML readers
        raise InputError(f"{path} is not a readable .xlsx workbook. Save it as .xlsx or CSV.") from error


def _chosen_sheet(sheets: list[Any], wanted: str | None, mark: str, path: Path) -> str:
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    if wanted is None:
        candidates = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        candidates = [sheet for sheet in sheets if sheet.title == wanted]
        candidates += [sheet for sheet in sheets if name_key(sheet.title) == name_key(wanted)]
        if not candidates:
            raise InputError(f"{path} has no sheet {wanted!r}. Its sheets are {titles}.")
    for sheet in candidates:
        text, has_numbers = _as_csv(sheet, mark, path)
        if has_numbers or (text.strip(',"\n') and sheet is candidates[-1]):
            if wanted is None and len(sheets) > 1:
                notice(f"Reading the sheet {sheet.title!r}; --sheet chooses among {titles}.")
            return text
    raise InputError(f"{path} has no numbers in {'any sheet' if wanted is None else repr(wanted)}.")


def _as_csv(sheet: Any, mark: str, path: Path) -> tuple[str, bool]:
    sheet.reset_dimensions()  # the stated size is often wrong
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    cells, has_numbers = 0, False
    for row in sheet.iter_rows(values_only=True):
        cells += len(row) + 1
        if cells > MAX_CELLS:
            raise InputError(f"{path} has over {MAX_CELLS:,} cells in one sheet. Save the data as CSV.")
        has_numbers = has_numbers or any(is_number(str(cell)) for cell in row if cell is not None)
        writer.writerow([_spelled(cell, mark) if isinstance(cell, float) else cell for cell in row])
    return text.getvalue(), has_numbers


def _spelled(number: float, mark: str) -> str:
    """A cell that is a number keeps its value, whatever decimal mark the cells of text have."""
    text = repr(number).replace(".", mark)
    return text + PADDING if text[-4:-3] == mark and is_ambiguous(text) else text
