"""`algestim fit likelihood`: the user's own model."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.fitting import FitFlags, Parameters
from algestim.cli.options import Where, read_each
from algestim_bridges.errors import InputError

_FUNCTIONS = ("log", "exp")


def likelihood(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="CSV, TSV or Excel, if the formula uses data.")
    ] = None,
    *,
    loglik: Annotated[
        str, typer.Option(metavar="FORMULA", help="One row's log-likelihood: rational terms and their logs.")
    ],
    parameters: Parameters,
    where: Where = None,
    subject_to: Annotated[
        list[str] | None, typer.Option(metavar="EQUATION", help="Such as 'p + q = 1'; may be repeated.")
    ] = None,
    fitting: FitFlags,
) -> None:
    """Your own log-likelihood, summed over the rows of the file.

    Names in the formulas that are not parameters are columns.

    \b
    Example:
      algestim fit likelihood examples/cauchy.csv --loglik '-log(1 + (x - m)^2)' --parameters m
    """
    from algestim.algebra.reading import read_conditions, read_equation, read_names
    from algestim.models import Likelihood
    from algestim.models.likelihood.reading import read_formula

    names = read_names(",".join(parameters), "parameters")

    def names_used(known: Collection[str]) -> set[str]:
        """Reads each formula before the model does, so that a mistake names its option."""
        formulas = read_each("--loglik", [loglik], lambda text: read_formula(text, known, _FUNCTIONS)[0])
        formulas += read_each("--subject-to", subject_to, lambda text: read_equation(text, known))
        for chain in read_each("--where", where, lambda text: read_conditions(text, known)):
            formulas += [condition.expression for condition in chain]
        return {name for formula in formulas for name in formula.names}

    def build(data: Any) -> Likelihood:
        return Likelihood(loglik, names, data, where=where or (), subject_to=subject_to or ())

    if file is None:
        if fitting.by or fitting.draws:
            raise InputError("--by and --bootstrap work on the rows of a file, and no file was given.")
        names_used(names)
        fitting.report([build(None)], [{}])
        return
    table = fitting.read(file)
    # A column may be spelled in a formula as in the header, spaces and all, or in another letter case.
    words = re.findall(r"[^\W\d]\w*", " ".join([loglik, *(where or []), *(subject_to or [])]))
    spellings = {*table.columns, *filter(table.spelled_like, words)}.difference(_FUNCTIONS)
    columns = {name: table.find(name) for name in sorted(names_used({*names, *spellings}).difference(names))}
    if not columns:
        raise InputError(f"--loglik uses no column of {table.name}. Use one, or leave out the file.")
    fitting.run(
        lambda frame: build({name: frame[column] for name, column in columns.items()}),
        table,
        list(dict.fromkeys(columns.values())),
    )
