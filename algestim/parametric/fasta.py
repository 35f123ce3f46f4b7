"""Sequences from FASTA files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from algestim.data.labels import listed
from algestim.parametric.exact import check_known, split_names
from algestim_bridges.errors import InputError

Record = tuple[str, str]  # a name, and a sequence in upper case


def read_fasta(path: str | os.PathLike[str]) -> list[Record]:
    try:
        return parse_fasta(Path(path).read_text("utf-8-sig"), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. Unpack it if it is compressed, or save it as UTF-8."
        ) from error


def parse_fasta(text: str, source: str) -> list[Record]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    lines = [line for line in map(str.strip, text.split("\n")) if line and line[0] not in ";#"]
    # The parser would skip anything before the first header, even a sequence that has lost its own.
    if not lines or not lines[0].startswith(">"):
        raise InputError(f"{source} is empty or not FASTA: it must start with a line such as '>name'.")
    return [
        ("".join(title.split()[:1]), "".join(sequence.split()).upper())
        for title, sequence in SimpleFastaParser(iter(lines))
    ]


def choose(found: Sequence[Record], count: int, records: Sequence[str] | None) -> list[str]:
    """Exactly `count` sequences: all that were found, or those that `records` names."""
    names = [name for name, _ in found]
    if records is not None:
        wanted = split_names(records, "records")
        check_known(wanted, names, "record")
        if repeated := [name for name in wanted if names.count(name) > 1]:
            raise InputError(f"Several records are called {repeated[0]!r}. Give them different names.")
        found, names = [found[names.index(name)] for name in wanted], wanted
    if len(found) != count:
        fix = (
            f"Choose {count} by name, with `records`."
            if len(found) > count
            else "Add the missing record or file."
        )
        raise InputError(
            f"Expected {count} FASTA record{'s' * (count > 1)} but got {len(found)} ({listed(names)}). {fix}"
        )
    for name, sequence in found:
        if not sequence:
            raise InputError(f"The record {name!r} is empty. Put its letters under the '>' line.")
        if stray := re.search(r"[^A-Z0-9*]|(?<=[A-Z])[0-9]|(?<=[0-9])[A-Z]", sequence):
            raise InputError(
                f"The record {name!r} has {stray[0]!r} at position {stray.end()}. "
                "Give letters only, without line numbers or alignment gaps."
            )
    return [sequence for _, sequence in found]
