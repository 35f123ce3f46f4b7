"""The errors and warnings of algestim, defined in its lowest layer so that every layer can raise them."""

from typing import SupportsInt


class AlgestimError(Exception):
    """Base of every error that algestim raises on purpose."""


class InputError(AlgestimError, ValueError):
    """The equations, data or options cannot be used as given."""


class RowError(InputError):
    """A `fault` in one `row` of the data, counted from 0. In a vector, the `noun` for that is "position"."""

    def __init__(
        self, fault: str, row: SupportsInt, advice: str, noun: str = "row", column: str = ""
    ) -> None:
        super().__init__(fault, row, advice, noun, column)
        self.fault, self.row, self.advice, self.noun, self.column = fault, int(row), advice, noun, column

    def __str__(self) -> str:
        return self.spelled(f"{self.noun} {self.row}", " (from 0)")

    def spelled(self, place: str, note: str = "") -> str:
        """The message, with `place` as the name of the row."""
        column = f", column {self.column}" if self.column else ""
        return f"{self.fault} at {place}{column}{note}. {self.advice}".rstrip()


class MissingValueError(RowError):
    """The fault is a missing value."""


class AdvisedError(InputError):
    """A `fault` whose remedy is not the same `in_python` and `in_command`, on the command line."""

    def __init__(self, fault: str, in_python: str, in_command: str = "") -> None:
        super().__init__(fault, in_python, in_command)
        self.fault, self.in_python, self.in_command = fault, in_python, in_command

    def __str__(self) -> str:
        return f"{self.fault} {self.in_python}"


class BackendUnavailable(AlgestimError):
    """An engine or an optional package is not installed."""


class BackendError(AlgestimError):
    """An engine crashed, or wrote something that cannot be read."""


class SolverTimeout(AlgestimError):
    """The time limit passed before the answer was ready."""


class NoEstimate(AlgestimError):
    """No estimate exists; the message gives the cause."""


class IncompleteWarning(UserWarning):
    """Roots may be missing from a result."""


class UndecidedWarning(UserWarning):
    """A filter met a value that looks like zero but is not proved to be."""
