"""`algestim test`: test polynomial constraints on a table of data."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.flags import Flags
from algestim.cli.options import (
    SEARCH,
    Alpha,
    Columns,
    DataFile,
    OutputFlags,
    TableFlags,
    Weights,
    option,
    solver_flags,
)
from algestim.cli.output.pictures import picture_option, save_figure
from algestim.cli.output.results import notice
from algestim.cli.readers.sources import read_text
from algestim.cli.readers.tables import Table, read_table
from algestim.data.labels import listed
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.constraints import Hypothesis

_SHOWN = 10
_WorkFlags = Annotated[
    dict[str, Any], Flags(solver_flags, SEARCH, omit=("backend", "start", "max_paths", "keep_files"))
]


class _Method(StrEnum):
    INCOMPLETE = "incomplete"
    BLOCKS = "blocks"
    PLUG_IN = "plug-in"
    LIKELIHOOD_RATIO = "likelihood-ratio"


def test(
    file: DataFile,
    factors: Annotated[
        int | None, option("1|2", "Test this many factors (default: one).", min=1, max=2)
    ] = None,
    tree: Annotated[
        str | None, option("NEWICK", "Test a latent tree: text like '((a,b),c,d);', or a file of it.")
    ] = None,
    constraint: Annotated[
        list[str] | None,
        typer.Option(
            "--constraint", "-c", metavar="TEXT", help="Test this, like 'cov(a,b) >= 0'; repeatable."
        ),
    ] = None,
    constraints: Annotated[
        Path | None, option("FILE", "Test the constraints in this file, one a line.")
    ] = None,
    inequalities: Annotated[
        bool | None,
        typer.Option(help="Add the model's inequalities (default: for a tree, and not for one factor)."),
    ] = None,
    columns: Columns = None,
    counts: Weights = None,
    method: Annotated[
        _Method, typer.Option(help="The incomplete U-statistic, or a classical test to compare with.")
    ] = _Method.INCOMPLETE,
    budget: Annotated[int | None, option("N", "Subsets of rows to use (default: twice the rows).")] = None,
    draws: Annotated[int, option("N", "Bootstrap draws.")] = 1000,
    zero_mean: Annotated[
        bool, typer.Option("--zero-mean", help="The columns are known to have mean zero.")
    ] = False,
    alpha: Alpha = 0.05,
    top: Annotated[int | None, option("N", "Constraints to list (default: 10; all in JSON).", min=0)] = None,
    plot: Annotated[Path | None, picture_option("Draw the test")] = None,
    *,
    table: TableFlags,
    work: _WorkFlags,
    output: OutputFlags,
) -> None:
    """Test a factor model, a latent tree or your own polynomial constraints.

    The exit status is 0 whether or not the hypothesis is rejected.

    \b
    Examples:
      algestim test examples/abilities.csv --factors 1
      algestim test examples/abilities.csv -c 'cov(reading,logic) >= 0'
    """
    from algestim import constraints as library

    written = [*(constraint or []), *([read_text(constraints, table.encoding)] if constraints else [])]
    if (factors is not None) + (tree is not None) + bool(written) > 1:
        raise InputError("Choose one hypothesis: --factors, --tree or your own constraints.")
    if inequalities and (written or factors == 2):
        raise InputError("--inequalities is for one factor or a tree. Leave it out.")
    if budget is not None and method is not _Method.INCOMPLETE:
        raise InputError(f"--method {method} has no budget. Leave out --budget.")
    if method is _Method.LIKELIHOOD_RATIO and (written or tree is not None or factors == 2 or plot):
        raise InputError("The likelihood ratio tests one factor only, and has no plot. Leave out --method.")

    data = read_table(file, table, expect=[*(columns or []), counts])
    if data.is_covariance_matrix():
        raise InputError(f"{data.name} is a covariance matrix. This test needs the rows of observations.")
    chosen, counts = data.find_all(columns), counts and data.find(counts)
    besides = [counts] if counts else []
    if written:
        hypothesis = library.polynomials(written)
    elif tree is not None:
        newick = tree if tree.lstrip().startswith("(") else read_text(Path(tree), table.encoding)
        hypothesis = library.latent_tree(newick, inequalities=inequalities is not False)
    else:
        chosen = chosen or data.variables(*besides)
        if factors == 2:
            hypothesis = library.two_factors(chosen)
        else:
            hypothesis = library.one_factor(chosen, inequalities=bool(inequalities))
    frame = _observations(data, hypothesis, chosen, besides)

    mean: Any = "zero" if zero_mean else "unknown"
    if method is _Method.LIKELIHOOD_RATIO:
        ratio = library.likelihood_ratio_test(frame, mean=mean)
        output.emit(ratio.to_dict, ratio.summary)
        return
    if method is _Method.INCOMPLETE:
        result = library.incomplete_u_test(frame, hypothesis, budget=budget, draws=draws, mean=mean, **work)
    else:
        comparator = library.plug_in_test if method is _Method.PLUG_IN else library.independent_blocks_test
        result = comparator(frame, hypothesis, draws=draws, mean=mean, **work)
    shown = _SHOWN if top is None else top
    if plot is not None:
        save_figure(result.plot(shown, alpha=alpha), plot)
    output.emit(lambda: result.to_dict(top), lambda: result.summary(shown, alpha=alpha))


def _observations(data: Table, hypothesis: "Hypothesis", chosen: list[str], counts: list[str]) -> Any:
    """The columns that the hypothesis uses, under its spelling of their names; `counts` has at most one."""
    from algestim.constraints.data import frequencies
    from algestim.constraints.hypotheses.parameters import Cell

    sources = _sources(data, hypothesis, chosen, counts)
    by_position = list(sources.values())
    # A column may hold labels if it only serves to count cells.
    measured = {
        sources[column] if isinstance(column, str) else by_position[column]
        for parameter in hypothesis.parameters
        if not isinstance(parameter, Cell)
        for column in parameter.columns
    }
    needed = list(dict.fromkeys(by_position))
    numbers = [name for name in needed if name in measured or data.is_numeric(name)]
    frame = data.select([*numbers, *counts], [name for name in needed if name not in numbers])
    if counts:
        frame = frame.loc[frame.index.repeat(frequencies(frame[counts[0]]))]
    return frame[by_position].set_axis(list(sources), axis=1)


def _sources(data: Table, hypothesis: "Hypothesis", chosen: list[str], counts: list[str]) -> dict[str, str]:
    """The file's column for each variable of the hypothesis. Those that it gives by position come first."""
    used = [column for parameter in hypothesis.parameters for column in parameter.columns]
    reach = max((column + 1 for column in used if isinstance(column, int)), default=0)  # names like s12
    if reach:
        chosen = chosen or data.numeric_columns(*counts)
    if reach > len(chosen):
        raise InputError(
            f"The constraints use column number {reach}, of only {len(chosen)}. Write cov(a,b) with names "
            "instead."
        )
    sources = {name: name for name in chosen[:reach]}
    sources |= {column: data.find(column) for column in dict.fromkeys(used) if isinstance(column, str)}
    if not hypothesis.texts and len(set(sources.values())) < len(sources):
        repeated = max(sources.values(), key=list(sources.values()).count)
        raise InputError(f"The tree has two leaves for the column {repeated!r}. Name each column once.")
    if by_number := [name for name, source in sources.items() if name.isdecimal() and name != source]:
        notice(f"Reading {listed(by_number)} as the columns {listed(map(sources.get, by_number))}.")
    if chosen and (unlisted := [name for name, source in sources.items() if source not in chosen]):
        raise InputError(f"The hypothesis uses {unlisted[0]!r}, which --columns does not list. Add it there.")
    return sources
