"""`algestim fit likelihood`: the user's own model."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.fitting import FitFlags, Parameters, parameter_names
from algestim.cli.options import UndeclaredInOptionError, Weights, Where, option, read_each
from algestim.cli.output.results import notice
from algestim.cli.readers.tables import Table
from algestim.data.labels import listed
from algestim_bridges.errors import InputError

NamesUsed = Callable[[Collection[str]], set[str]]  # reads the formulas, given the names that they may use


def likelihood(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="CSV, TSV or Excel, if the formula uses data.")
    ] = None,
    *,
    loglik: Annotated[str, option("FORMULA", "One row's log-likelihood, with log, exp, sqrt, lgamma and ^.")],
    parameters: Parameters,
    where: Where = None,
    subject_to: Annotated[
        list[str] | None, option("EQUATION", "Such as 'p + q = 1'; may be repeated.")
    ] = None,
    weights: Weights = None,
    fitting: FitFlags,
) -> None:
    """Your own log-likelihood, summed over the rows of the file.

    Names in the formulas that are not parameters are columns.

    \b
    Example:
      algestim fit likelihood examples/cauchy.csv --loglik '-log(1 + (x - m)^2)' --parameters m
    """
    from algestim.algebra.text.functions import ANALYTIC
    from algestim.algebra.text.reading import read_equation
    from algestim.models import Likelihood
    from algestim.models.likelihood.reading import read_formula

    names = parameter_names(parameters)

    if any(sign in equation for equation in subject_to or [] for sign in "<>"):
        raise InputError("--subject-to takes equations. Give an inequality with --where.")

    def names_used(known: Collection[str]) -> set[str]:
        """Reads each formula before the model does, so that a mistake names its option."""
        formulas = read_each("--loglik", [loglik], lambda text: read_formula(text, known, ANALYTIC)[0])
        formulas += read_each("--subject-to", subject_to, lambda text: read_equation(text, known, ANALYTIC))
        return {name for formula in formulas for name in formula.names} | names_in_conditions(where, known)

    def build(data: Any, counts: Any = None) -> Likelihood:
        return Likelihood(loglik, names, data, where=where or (), subject_to=subject_to or (), weights=counts)

    if file is None:
        if fitting.by or fitting.draws or weights:
            raise InputError(
                "--by, --bootstrap and --weights work on the rows of a file, and no file was given. Name one."
            )
        _declared(names_used, names, "or give a FILE that has it as a column")
        fitting.report([build(None)], [{}])
        return
    table = fitting.read(file)
    columns = columns_named(table, [loglik, *(where or []), *(subject_to or [])], names, names_used)
    if not columns:
        raise InputError(f"--loglik uses no column of {table.name}. Use one, or leave out the file.")
    counts = [table.find(weights)] if weights else []
    fitting.run(
        lambda frame: build(
            {name: frame[column] for name, column in columns.items()},
            *(table.counts(frame[c]) for c in counts),
        ),
        table,
        list(dict.fromkeys([*columns.values(), *counts])),
    )


def names_in_conditions(where: list[str] | None, known: Collection[str]) -> set[str]:
    from algestim.algebra.text.functions import ANALYTIC
    from algestim.algebra.text.reading import read_conditions

    chains = read_each("--where", where, lambda text: read_conditions(text, known, ANALYTIC))
    return {name for chain in chains for condition in chain for name in condition.expression.names}


def columns_named(
    table: Table,
    texts: list[str],
    parameters: Collection[str],
    names_used: NamesUsed,
) -> dict[str, str]:
    """The file's column for each name in formulas, where it may be spelled in another letter case."""
    words = re.findall(r"[^\W\d]\w*\b(?!\s*\()", " ".join(texts))
    called = re.findall(r"(\w+)\s*\(", " ".join(texts))
    spellings = {*table.columns, *filter(table.spelled_like, words)}.difference(called)
    if shadowed := [name for name in parameters if name in table.columns]:
        notice(f"Taking {listed(shadowed)} for a parameter, and not for the column of that name.")
    used = _declared(names_used, {*parameters, *spellings}, f"or use a column: {listed(table.columns)}")
    return {name: table.find(name) for name in sorted(used.difference(parameters))}


def _declared(names_used: NamesUsed, known: Collection[str], alternative: str) -> set[str]:
    try:
        return names_used(known)
    except UndeclaredInOptionError as error:
        raise InputError(f"{error.mistake}. Add it to --parameters, {alternative}.") from error
