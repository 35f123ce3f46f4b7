"""The library's advice names Python's arguments. Here it is put in the terms of the command that runs."""

import re
from collections.abc import Collection, Sequence
from contextvars import ContextVar

from algestim_bridges.errors import AdvisedError, RowError

# The names of the running command's flags, as Python spells them.
flag_names: ContextVar[Collection[str]] = ContextVar("flag_names", default=())

_PHRASES = {
    r"is\sin\s`(?:critical_points|candidates|rivals)`": "is printed with --json",
    r"see\s`(?:ties|candidates)`": "--json lists them",
    r"See\s`candidates`,\sand\schoose\swith\s`candidate\(number\)`": "--json lists them",
    r"(?<=[Uu]se\s)`bootstrap\(\)`": "--bootstrap",
    r"(?<=[Uu]se\s)fit\(\)": "algestim fit",
    r"(?<=\s)reml=False": "--ml",
}
_AFTER_ADVICE = r"(?P<verb>\b(?i:raise|set|use|pass|with|option|and|of)\s)"
_ARGUMENTS = (
    r"`(?P<name>\w+)`",
    r"^(?P<name>\w+)(?= must be)",
    _AFTER_ADVICE + r"(?P<name>\w+)=(?P<value>\w+)",
    _AFTER_ADVICE + r"(?P<name>[a-z]+_[a-z]+)\b",
)


def error_message(error: Exception, file_rows: Sequence[int] = ()) -> str:
    """The library counts a model's rows from 0, and a user counts them as in `file_rows`."""
    if isinstance(error, RowError) and error.row < len(file_rows):
        return in_command_terms(error.spelled(f"row {file_rows[error.row]}"))
    if isinstance(error, AdvisedError):
        return in_command_terms(f"{error.fault} {error.in_command}".rstrip())
    return in_command_terms(str(error))


def in_command_terms(text: str) -> str:
    for python, command in _PHRASES.items():
        text = re.sub(python, command, text)
    for argument in _ARGUMENTS:
        text = re.sub(argument, _as_flag, text)
    return text


def _as_flag(found: re.Match[str]) -> str:
    parts = {"verb": "", "value": "True"} | found.groupdict()
    if parts["name"] not in flag_names.get():
        return found[0]
    value = "" if parts["value"] == "True" else f" {parts['value']}"
    return f"{parts['verb']}--{parts['name'].replace('_', '-')}{value}"
