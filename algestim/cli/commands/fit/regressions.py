"""`algestim fit` for the regression models."""

from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.fitting import FitFlags
from algestim.cli.options import DataFile
from algestim.cli.output.formatting import listed
from algestim.cli.readers.spelling import read_number
from algestim_bridges.errors import InputError

MAX_LEVELS = 1000

Intercept = Annotated[bool, typer.Option("--intercept/--no-intercept", help="Include a constant term.")]


def logit(
    file: DataFile,
    response: Annotated[str, typer.Option(metavar="COLUMN", help="The outcome: 0 or 1, or see --success.")],
    predictors: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="Default: all other numeric columns.")
    ] = None,
    categorical: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...",
            help="Predictors that are categories; the first in sorted order is the baseline.",
        ),
    ] = None,
    success: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Which of the response's two labels counts as 1.")
    ] = None,
    intercept: Intercept = True,
    *,
    fitting: FitFlags,
) -> None:
    """Logistic regression, with separation detected.

    \b
    Example:
      algestim fit logit examples/trial.csv --response cured --predictors dose,age --categorical site
    """
    from algestim.models import Logit

    table = fitting.read(file, response, predictors, categorical)
    response, categories = table.find(response), table.find_all(categorical)
    taken = [response, *categories, *table.find_all(fitting.by)]
    named = table.find_all(predictors)
    if not named and (not categories or any(table.has_numbers(c) for c in table.columns if c not in taken)):
        named = table.numeric_columns(taken)
    numeric = [column for column in named if column not in categories]
    if success is None and not table.has_numbers(response):
        raise InputError(f"The column {response!r} holds labels. Say which one counts as 1, with --success.")
    if success is not None:
        labels = set(table.labels(response).dropna())
        if success not in labels or len(labels) > 2:
            found = listed(sorted(labels))
            raise InputError(f"The column {response!r} must hold {success!r} and one other label: {found}.")

    def build(frame: Any) -> Logit:
        if success is None and (other := ~frame[response].isin([0, 1])).any():
            raise InputError(
                f"{table.place(response, other.idxmax())}: the response must be 0 or 1. "
                "For two other values, say which one counts as 1, with --success."
            )
        design = frame[numeric]
        for column in categories:
            design = design.join(
                _indicators(frame[column], baseline=intercept or column != categories[0]), rsuffix="'"
            )
        return Logit(
            frame[response] if success is None else frame[response] == success, design, intercept=intercept
        )

    if success is None:
        fitting.run(build, table, [response, *numeric], categories)
    else:
        fitting.run(build, table, numeric, [response, *categories])


def _indicators(labels: Any, *, baseline: bool) -> Any:
    import pandas as pd

    from algestim.algebra.reading import natural_order

    numbers = {level: read_number(level, ".") for level in labels.unique()}
    order: Any = natural_order if None in numbers.values() else numbers.get
    levels = sorted(numbers, key=order)
    if len(levels) > MAX_LEVELS:
        raise InputError(f"{labels.name!r} has {len(levels):,} categories; the limit is {MAX_LEVELS:,}.")
    columns = {f"{labels.name}[{level}]": labels == level for level in levels[baseline:]}
    return pd.DataFrame(columns, labels.index, dtype=float)


def sur(
    file: DataFile,
    equation: Annotated[
        list[str],
        typer.Option(metavar="'Y ~ A + B'", help="A response and its regressors; give one for each."),
    ],
    intercept: Intercept = True,
    *,
    fitting: FitFlags,
) -> None:
    """Seemingly unrelated regressions.

    \b
    Example:
      algestim fit sur examples/scores.csv --equation 'reading ~ memory' --equation 'writing ~ speed'
    """
    from algestim.models import SUR

    sides = [_sides(text) for text in equation]
    table = fitting.read(file, *([response, *terms] for response, terms in sides))
    responses = [table.find(response) for response, _ in sides]
    designs = [table.find_all(terms) for _, terms in sides]
    if len(set(responses)) < len(responses):
        raise InputError(f"{max(responses, key=responses.count)!r} is the response of two equations.")

    def design(frame: Any, columns: list[str]) -> Any:
        regressors = frame[columns]
        if intercept:
            regressors.insert(0, "intercept", 1.0, allow_duplicates=True)
        return regressors

    used = list(dict.fromkeys([*responses, *(column for columns in designs for column in columns)]))
    fitting.run(lambda frame: SUR(frame[responses], [design(frame, each) for each in designs]), table, used)


def _sides(equation: str) -> tuple[str, list[str]]:
    response, tilde, right = equation.partition("~")
    terms = [term.strip() for term in right.split("+")]
    if not (tilde and response.strip() and all(terms)):
        raise InputError(f"--equation {equation!r}: write it as 'response ~ regressor + regressor'.")
    # In a formula, 1 is the constant, which --intercept governs.
    return response.strip(), [term for term in terms if term != "1"]
