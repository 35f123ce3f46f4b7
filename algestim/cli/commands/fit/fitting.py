"""The options that the commands of all likelihood models share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.flags import Flags
from algestim.cli.options import Alpha, OutputFlags, SolverFlags, TableFlags
from algestim.cli.output.fit_report import FitReport
from algestim.cli.output.pictures import picture_option
from algestim.cli.readers.datasets import By, DataSets, Key, check_one_plot
from algestim.cli.readers.tables import Table

if TYPE_CHECKING:
    from algestim.models import Model


@dataclass(frozen=True)
class Fitting(DataSets):
    """`report` takes the models: it fits them for `algestim fit`, and compares engines for `compare`."""

    report: Callable[[list["Model"], list[Key]], None]
    draws: int | None = None

    def run(
        self,
        build: Callable[[Any], "Model"],
        table: Table,
        numbers: Sequence[str],
        labels: Sequence[str] = (),
    ) -> None:
        self.report(*self.build_each(build, table, numbers, labels))


def fit_flags(
    by: By = None,
    bootstrap: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Add N bootstrap draws, each solved globally.")
    ] = None,
    alpha: Alpha = 0.05,
    plot: Annotated[Path | None, picture_option("Draw the likelihood")] = None,
    *,
    output: OutputFlags,
    table: TableFlags,
    solver: SolverFlags,
) -> Fitting:
    check_one_plot(plot, by)
    return Fitting(by or [], table, FitReport(bootstrap, alpha, plot, solver, output).run, bootstrap)


FitFlags = Annotated[Fitting, Flags(fit_flags)]
Parameters = Annotated[list[str], typer.Option(metavar="A,B,...", help="The names of the parameters.")]
