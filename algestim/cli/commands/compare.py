"""`algestim compare`, for a file of equations or for any model that `algestim fit` knows."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.commands.fit.catalogue import LIKELIHOODS
from algestim.cli.commands.fit.fitting import Fitting, fit_flags
from algestim.cli.flags import Flags, lazy_group
from algestim.cli.options import (
    SEARCH,
    Encoding,
    InputFile,
    OutputFlags,
    TableFlags,
    Variables,
    Where,
    option,
    solver_flags,
    split_names,
    writable,
)
from algestim.cli.output.formatting import format_table
from algestim.cli.readers.systems import read_system

if TYPE_CHECKING:
    from algestim.reports.result import Comparison
    from algestim.roots.options import SolverOptions

_SHOWN_ROOTS = 30


@dataclass(frozen=True, kw_only=True)
class Comparing:
    """The options that every comparison shares."""

    backends: Annotated[
        list[str] | None,
        typer.Option(
            "--backends", "--backend", metavar="A,B,...", help="The engines (default: all installed)."
        ),
    ] = None
    html: Annotated[Path | None, option("FILE", "Also write a page with pictures.", callback=writable)] = None
    csv: Annotated[Path | None, option("FILE", "Also write the table as CSV.", callback=writable)] = None
    roots: Annotated[
        bool, typer.Option("--roots", help="List every root with who found it; --csv then writes that list.")
    ] = False
    solver: Annotated["SolverOptions", Flags(solver_flags, SEARCH, omit=("backend",))]
    output: OutputFlags

    def run(self, problem: Any, where: list[str] | None = None) -> None:
        from algestim.reports.comparison import compare

        engines = None if self.backends is None else split_names(self.backends)
        report = compare(problem, backends=engines, where=where or (), **self.solver)
        if self.html:
            report.to_html(self.html)
        if self.csv:
            report.to_csv(self.csv, by="root" if self.roots else "engine")
        complete = report.agree and not report.may_miss_roots
        self.output.emit(report.to_dict, lambda: self._text(report), complete=complete)

    def _text(self, report: "Comparison") -> str:
        engines, *facts = report.side_by_side()
        parts = [format_table(engines, facts)]
        parts += [f"{attempt.engine}: {attempt.message}" for attempt in report.attempts if attempt.message]
        odd = [each for each in report.sightings if each.kind != "agreed"]
        if shown := (report.sightings if self.roots else odd[:_SHOWN_ROOTS]):
            parts.append(format_table(*report.root_table(shown)))
        if len(shown) < len(odd):
            parts.append(f"There are {len(odd) - len(shown):,} more; --roots lists them all.")
        return "\n\n".join([*parts, report.verdict])


ComparingFlags = Annotated[Comparing, Flags(Comparing, "The comparison")]


def system(
    file: InputFile,
    variables: Variables = None,
    where: Where = None,
    encoding: Encoding = "utf-8",
    *,
    comparing: ComparingFlags,
) -> None:
    """A file of equations; the word `system` may be left out.

    The relevant roots are the real ones that meet every --where. --timeout applies to each engine.
    """
    comparing.run(read_system(file, variables, encoding), where)


def _model_flags(*, table: TableFlags, comparing: ComparingFlags) -> Fitting:
    """Stands in for the flags of fitting, so that the model which a `fit` command builds is compared."""
    return Fitting([], table, lambda models, _: comparing.run(models[0]))


compare = typer.Typer(
    name="compare",
    cls=lazy_group([system, *LIKELIHOODS], swap=(fit_flags, _model_flags), default="system"),
    help="Compare several engines on one system or model.",
    epilog="Status 1 unless they agree on a complete answer. Options: algestim compare system --help",
    subcommand_metavar="[MODEL] FILE ...",
    no_args_is_help=True,
)
