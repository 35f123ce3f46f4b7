"""The bytes and text of the files that users name."""

import sys
from dataclasses import dataclass
from pathlib import Path

from algestim_bridges.errors import InputError

MAX_TABLE_BYTES = 2**30
MAX_TEXT_BYTES = 2**26


@dataclass(frozen=True)
class FileFormat:
    """What the user said about a data file; None leaves the matter to be found from its content."""

    sheet: str | None = None
    header_row: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    drop_missing: bool = False
    holds_matrix: bool = False


def source_name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if str(path) == "-":
            content = sys.stdin.buffer.read(limit + 1)
        elif (size := path.stat().st_size) > limit:
            raise InputError(_too_large(path, limit))
        else:
            with path.open("rb") as file:
                content = file.read((size or limit) + 1)  # a pipe has no size
    except OSError as error:
        advice = " Name a file, or - to read standard input." * isinstance(error, FileNotFoundError)
        raise InputError(f"Cannot read {source_name(path)}: {error.strerror}.{advice}") from error
    if len(content) > limit:
        raise InputError(_too_large(path, limit))
    return content


def _too_large(path: Path, limit: int) -> str:
    return f"{source_name(path)} is over the limit of {limit >> 20:,} MB. Use algestim from Python instead."


def read_text(path: Path, encoding: str = "utf-8", limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a file that is not empty, without a byte-order mark and with Unix line ends."""
    name = source_name(path)
    try:
        text = read_bytes(path, limit).decode(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not a known text encoding.") from error
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text. Save it as UTF-8, or name its encoding: "
            "--encoding cp1252 for most Windows files, --encoding utf-16 for Excel's 'Unicode text'."
        ) from error
    if "\0" in text:
        raise InputError(f"{name} holds zero bytes, so it is not {encoding} text. Check --encoding.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise InputError(f"{name} is empty.")
    return text
