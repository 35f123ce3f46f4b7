"""Let commands share groups of flags.

A command takes a whole group as one keyword-only parameter, which `add_command` spreads out for typer:

    def solve(file: InputFile, *, solver: SolverFlags, output: OutputFlags) -> None: ...
"""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import typer

from algestim_bridges.errors import InputError

Builder = Callable[..., Any]

# The flags that name a file to write.
_WRITTEN = ("output", "save", "plot", "plot_regions", "html", "csv", "predictions", "export")


@dataclass(frozen=True)
class Flags:
    """Marks a parameter whose value `build` makes from flags of its own, less those in `omit`.

    Where `build` returns a context manager, that stays open while the command runs. With `swap`, its second
    builder stands in for its first, in the groups at any depth below.
    """

    build: Builder
    omit: tuple[str, ...] = ()
    swap: tuple[Builder, Builder] | None = None

    def parameters(self) -> list[inspect.Parameter]:
        """The plain flags of `build`, with every group among them spread out."""
        found = []
        for parameter, group in self._members():
            found += group.parameters() if group else [parameter.replace(kind=parameter.KEYWORD_ONLY)]
        return found

    def call(self, values: dict[str, Any], stack: ExitStack) -> Any:
        arguments = {
            parameter.name: group.call(values, stack) if group else values[parameter.name]
            for parameter, group in self._members()
        }
        built = self.build(**arguments)
        return stack.enter_context(built) if isinstance(built, AbstractContextManager) else built

    def _members(self) -> Iterator[tuple[inspect.Parameter, "Flags | None"]]:
        for parameter in inspect.signature(self.build).parameters.values():
            if parameter.name in self.omit:
                continue
            group = getattr(parameter.annotation, "__metadata__", [None])[-1]
            if not isinstance(group, Flags):
                yield parameter, None
            elif self.swap and group.build is self.swap[0]:
                yield parameter, Flags(self.swap[1])
            else:
                yield parameter, replace(group, swap=self.swap)


def add_command(group: typer.Typer, command: Builder, swap: tuple[Builder, Builder] | None = None) -> None:
    """The function gives the command its name and, by its docstring, its help."""
    flags = Flags(command, swap=swap)

    def run(**values: Any) -> None:
        _protect_inputs(values)
        with ExitStack() as stack:
            flags.call(values, stack)

    parameters = flags.parameters()
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    # A model's example names the group in which it is offered.
    summary = (inspect.getdoc(command) or "").replace("algestim fit ", f"algestim {group.info.name} ")
    name = command.__name__.replace("_", "-")
    group.command(name, help=summary, short_help=summary.partition("\n")[0])(run)


def _protect_inputs(values: dict[str, Any]) -> None:
    """Refuse to write over a file that the same command reads or writes under another name."""
    paths = {
        key: os.path.realpath(value)
        for key, value in values.items()
        if (isinstance(value, Path) or (key == "tree" and value)) and str(value) != "-"
    }
    for key in _WRITTEN:
        if key in paths and list(paths.values()).count(paths[key]) > 1:
            flag = key.replace("_", "-")
            raise InputError(f"--{flag} would overwrite {values[key]}, which is in use. Choose another file.")
