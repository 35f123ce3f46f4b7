"""How names, numbers and missing values are spelled in cells."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-", "–", "—", "?"})
NO_LABEL = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL"})  # "None" names a group

# Appended to a workbook's number such as 1.125, so that it cannot be read as 1125. `tidy` removes it again.
PADDING = "0e-00"

_PLAIN = str.maketrans("−–－＋．，\xa0\u202f\u2009’", "---+.,   '")


def tidy(text: str) -> str:
    """A name or label with single spaces, and its accents in one piece."""
    return " ".join(unicodedata.normalize("NFC", text).split()).removesuffix(PADDING)


def _number(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}([{thousands} '])\d{{3}}(?:\1\d{{3}})*|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}


def read_number(cell: str, mark: str) -> float | None:
    """The value of `cell` if `mark` is the decimal mark, or None if it is then no number."""
    found = _NUMBER[mark].fullmatch((cell if cell.isascii() else cell.translate(_PLAIN)).strip())
    if found is None:
        return None
    return float((found[0].replace(found[1], "") if found[1] else found[0]).replace(",", "."))


def is_number(cell: str) -> bool:
    return any(read_number(cell, mark) is not None for mark in ".,")


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING


def is_ambiguous(cell: str) -> bool:
    """Whether `cell`, like 1.234, is one number with a decimal point and another with a decimal comma."""
    readings = {read_number(cell, mark) for mark in ".,"}
    return len(readings) == 2 and None not in readings


def evident_mark(cells: Collection[str]) -> str | None:
    """The decimal mark that some of `cells` need and none contradicts."""
    needed = [mark for mark, other in (".,", ",.") if any(_needs(cell, mark, other) for cell in cells)]
    return needed[0] if len(needed) == 1 else None


def _needs(cell: str, mark: str, other: str) -> bool:
    if cell.isascii() and mark not in cell and cell.count(other) < 2:  # settles most cells without reading
        return False
    return read_number(cell, mark) is not None and read_number(cell, other) is None


def as_categories(labels: Any) -> Any:
    """A column of labels as a categorical one, in order: by value if all are numbers, and else naturally."""
    import pandas as pd

    from algestim.algebra.text.reading import natural_order

    values = {level: read_number(level, ".") for level in labels.unique()}
    order: Any = natural_order if None in values.values() else values.get
    return labels.astype(pd.CategoricalDtype(sorted(values, key=order)))
