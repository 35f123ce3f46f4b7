"""Results go to standard output or a file, as text or JSON; notices go to standard error."""

import json
import math
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum
from pathlib import Path
from typing import Any

from algestim.cli.output.formatting import printable
from algestim.cli.output.wording import in_command_terms
from algestim.runtime.files import write_file

JSON_FORMAT = 1


class Status(IntEnum):
    """Exit statuses. The last two are what a shell reports for the matching signals."""

    ANSWER = 0
    FAILURE = 1
    BAD_INPUT = 2
    INTERRUPTED = 130
    CLOSED_PIPE = 141


@dataclass(frozen=True)
class Output:
    """Where a command's result goes, and in which form."""

    json: bool = False
    path: Path | None = None

    def emit(
        self,
        document: Mapping[str, Any] | Callable[[], Mapping[str, Any]],
        text: str | Callable[[], str],
        *,
        complete: bool = True,
    ) -> None:
        """Write `document` as JSON, or else `text`; pass functions where they are costly to make.

        An answer that is not `complete` is written too, and then ends the command with status 1.
        """
        if self.json:
            fields = {"format": JSON_FORMAT, **(document() if callable(document) else document)}
            content = json.dumps(jsonable(fields), allow_nan=False)
        else:
            content = printable(in_command_terms(text() if callable(text) else text)).rstrip("\n")
        if self.path is None:
            _print(content)
        else:
            write_file(self.path, content + "\n")
        if not complete:
            raise SystemExit(Status.FAILURE)


def _print(content: str) -> None:
    try:
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        print(content, flush=True)
    except OSError as error:
        # Python flushes once more on leaving, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise SystemExit(Status.CLOSED_PIPE) from error
        notice(f"Error: cannot write the result: {error.strerror}.")
        raise SystemExit(Status.FAILURE) from error


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def jsonable(value: Any) -> Any:
    """Plain data for strict JSON: NaN and infinities become null, an enum its name, a complex a pair."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Enum):
        return value.name
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, complex):
        return [jsonable(value.real), jsonable(value.imag)]
    if isinstance(value, Mapping):
        return {
            key.name if isinstance(key, Enum) else str(key): jsonable(item) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if hasattr(value, "columns"):  # a DataFrame
        return jsonable(value.to_dict("records"))
    if hasattr(value, "to_dict"):
        return jsonable(value.to_dict())
    return jsonable(value.tolist()) if hasattr(value, "tolist") else str(value)
