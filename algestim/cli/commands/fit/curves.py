"""`algestim fit` for robust and nonlinear regression."""

from collections.abc import Collection
from typing import Annotated

import typer

from algestim.cli.commands.fit.fitting import FitFlags, Parameters, parameter_names
from algestim.cli.commands.fit.likelihood import columns_named, names_in_conditions
from algestim.cli.options import DataFile, Where, option, read_each


def student_regression(
    file: DataFile,
    formula: Annotated[str, option("'Y ~ A + B'", "The response and its terms, as in R.")],
    df: Annotated[float, typer.Option(help="The errors' degrees of freedom; 1 gives Cauchy errors.")] = 4,
    *,
    fitting: FitFlags,
) -> None:
    """Linear regression with t errors, which outliers hardly move.

    \b
    Example:
      algestim fit student-regression examples/scores.csv --formula 'reading ~ memory' --df 3
    """
    from algestim.models import StudentRegression

    fitting.run_formula(lambda data: StudentRegression(formula, data, df), fitting.read(file), formula)


def nonlinear_regression(
    file: DataFile,
    formula: Annotated[str, option("'Y ~ CURVE'", "Such as 'y ~ a*exp(-b*x)'.")],
    parameters: Parameters,
    where: Where = None,
    allow_poles: Annotated[
        bool, typer.Option("--allow-poles", help="Let a denominator change its sign between rows.")
    ] = False,
    *,
    fitting: FitFlags,
) -> None:
    """Nonlinear least squares, without starting values.

    Names in the formula that are not parameters are columns.

    \b
    Example:
      algestim fit nonlinear-regression examples/enzyme.csv --formula 'rate ~ v*conc/(k+conc)' \\
        --parameters v,k
    """
    from algestim.algebra.text.functions import ANALYTIC
    from algestim.algebra.text.reading import read_expression
    from algestim.models import NonlinearRegression
    from algestim.models.regression.nonlinear import sides

    names = parameter_names(parameters)

    def names_used(known: Collection[str]) -> set[str]:
        parts = read_each(
            "--formula", list(sides(formula)), lambda text: read_expression(text, known, ANALYTIC)
        )
        return {name for part in parts for name in part.names} | names_in_conditions(where, known)

    table = fitting.read(file)
    columns = columns_named(table, [formula, *(where or [])], names, names_used)
    in_curve = read_expression(sides(formula)[1], [*names, *columns], ANALYTIC).names
    fitting.run(
        lambda frame: NonlinearRegression(
            formula,
            names,
            {name: frame[column] for name, column in columns.items()},
            where or (),
            allow_poles=allow_poles,
        ),
        table,
        list(dict.fromkeys(columns.values())),
        outcomes=[column for name, column in columns.items() if name not in in_curve],
    )
