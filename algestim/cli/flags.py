"""Let commands share groups of flags.

A command takes a whole group as one keyword-only parameter, which `add_command` spreads out for typer:

    def solve(file: InputFile, *, solver: SolverFlags, output: OutputFlags) -> None: ...
"""

import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from algestim.cli.output.wording import flag_names
from algestim_bridges.errors import InputError

Builder = Callable[..., Any]
Swap = tuple[Builder, Builder] | None

# The flags that name a file to write.
_WRITTEN = ("output", "save", "plot", "plot_regions", "html", "csv", "predictions", "export", "forest")


@dataclass(frozen=True)
class Flags:
    """Marks a parameter whose value `build` makes from flags of its own, less those in `omit`.

    Where `build` returns a context manager, that stays open while the command runs. With `swap`, its second
    builder stands in for its first, in the groups at any depth below. `heading` goes above them in the help.
    """

    build: Builder
    heading: str = "Options"
    omit: tuple[str, ...] = ()
    swap: Swap = None

    def parameters(self) -> Iterator[tuple[inspect.Parameter, str]]:
        """The plain flags of `build`, with every group among them spread out, each with its heading."""
        for parameter, group in self._members():
            if group:
                yield from group.parameters()
            else:
                yield parameter.replace(kind=parameter.KEYWORD_ONLY), self.heading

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


def lazy_group(
    commands: Sequence[Builder], swap: Swap = None, default: str | None = None
) -> type[TyperGroup]:
    """A group that builds only the command which is asked for: building all would slow each start.

    With a `default`, the name of that command may be left out.
    """
    by_name = {command_name(command): command for command in commands}

    class Group(TyperGroup):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            if default and args and args[0] not in (*by_name, *ctx.help_option_names):
                args = [default, *args]
            built = typer.Typer(name=self.name, rich_markup_mode=None, add_completion=False)
            for command in [by_name[args[0]]] if args and args[0] in by_name else commands:
                add_command(built, command, swap)
            self.commands = typer.main.get_group(built).commands
            return super().parse_args(ctx, args)

    return Group


def command_name(command: Builder) -> str:
    return command.__name__.replace("_", "-")


def add_command(group: typer.Typer, command: Builder, swap: Swap = None) -> None:
    """The function gives the command its name and, by its docstring, its help."""
    flags = Flags(command, swap=swap)
    parameters = list(flags.parameters())
    headings = {parameter.name: heading for parameter, heading in parameters}

    def run(**values: Any) -> None:
        flag_names.set(headings)
        _protect_inputs(values)
        with ExitStack() as stack:
            flags.call(values, stack)

    class Command(TyperCommand):
        def format_options(self, ctx: Any, formatter: Any) -> None:
            sections: dict[str, list[Any]] = {}
            for parameter in self.get_params(ctx):
                heading = headings.get(str(parameter.name), "Help")
                heading = "Arguments" if parameter.param_type_name == "argument" else heading
                sections.setdefault(heading, []).append(parameter.get_help_record(ctx))
            for heading, records in sections.items():
                with formatter.section(heading):
                    formatter.write_dl(records)

    run.__signature__ = inspect.Signature([each for each, _ in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each, _ in parameters}
    # A model's example names the group in which it is offered.
    summary = (inspect.getdoc(command) or "").replace("algestim fit ", f"algestim {group.info.name} ")
    group.command(command_name(command), cls=Command, help=summary, short_help=summary.partition("\n")[0])(
        run
    )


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
