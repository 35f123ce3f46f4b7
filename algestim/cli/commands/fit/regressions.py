"""`algestim fit` for the regression models."""

from functools import partial
from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.fitting import FitFlags
from algestim.cli.options import DataFile, Weights, option
from algestim.cli.output.results import notice
from algestim.cli.readers.spelling import as_categories
from algestim.cli.readers.tables import Table
from algestim.data.labels import listed
from algestim_bridges.errors import InputError

Intercept = Annotated[bool, typer.Option("--intercept/--no-intercept", help="Include a constant term.")]


def logit(
    file: DataFile,
    response: Annotated[str | None, option("COLUMN", "The outcome: 0 or 1, or see --success.")] = None,
    predictors: Annotated[list[str] | None, option("A,B,...", "Default: all other numeric columns.")] = None,
    categorical: Annotated[
        list[str] | None,
        option("A,B,...", "Predictors that are categories; the first in sorted order is the baseline."),
    ] = None,
    success: Annotated[str | None, option("LABEL", "Which of the response's two labels counts as 1.")] = None,
    intercept: Intercept = True,
    formula: Annotated[str | None, option("'Y ~ A * B'", "The model, in place of the options above.")] = None,
    weights: Weights = None,
    trials: Annotated[
        str | None, option("COLUMN", "Out of how many the response counts the successes.")
    ] = None,
    *,
    fitting: FitFlags,
) -> None:
    """Logistic regression, with separation detected.

    \b
    Examples:
      algestim fit logit examples/trial.csv --response cured --predictors dose,age --categorical site
      algestim fit logit examples/trial.csv --formula 'cured ~ dose * site + age'
    """
    from algestim.data.counts import is_count_name
    from algestim.models import Logit

    if formula is None and response is None:
        raise InputError("Name the outcome with --response, or give the model with --formula.")
    if formula is not None and (response or predictors or categorical or success or not intercept):
        raise InputError("--formula states the whole model. Leave out --response and the options beside it.")
    table = fitting.read(file, response, predictors, categorical, weights, trials)
    counts = {role: table.find(name) for role, name in (("weights", weights), ("trials", trials)) if name}
    if not counts and (unused := [name for name in table.others() if is_count_name(name)]):
        notice(f"Each row counts as one observation. If {unused[0]!r} holds counts, name it with --weights.")
    if formula is not None:
        fitting.run_formula(partial(Logit, formula), table, formula, **counts)
        return
    outcome = table.find(response or "")
    categories, named = table.find_all(categorical), table.find_all(predictors)
    taken = [outcome, *categories, *counts.values()]
    if not named and (not categories or any(map(table.has_numbers, table.others(*taken)))):
        named = table.numeric_columns(*taken)
    numeric = [column for column in named if column not in categories]
    if labelled := [column for column in numeric if not table.has_numbers(column)]:
        raise InputError(f"The column {labelled[0]!r} holds no numbers. Name it with --categorical instead.")
    _check_success(table, outcome, success)

    def build(frame: Any) -> Logit:
        if success is None and not trials and (other := ~frame[outcome].isin([0, 1])).any():
            raise InputError(
                f"{table.place(outcome, other.idxmax())}: the response must be 0 or 1. For two other "
                "values, say which one counts as 1, with --success. For counts, give --trials."
            )
        design = frame[numeric].join([as_categories(frame[column]) for column in categories])
        given = {role: table.counts(frame[column]) for role, column in counts.items()}
        successes = frame[outcome] if success is None else frame[outcome] == success
        return Logit(successes, design, intercept, **given)

    outcomes = [outcome, *counts.values()]
    if success is None:
        fitting.run(build, table, [outcome, *numeric, *counts.values()], categories, outcomes)
    else:
        fitting.run(build, table, [*numeric, *counts.values()], [outcome, *categories], outcomes)


def _check_success(table: Table, outcome: str, success: str | None) -> None:
    if success is None and not table.has_numbers(outcome):
        raise InputError(f"The column {outcome!r} holds labels. Say which one counts as 1, with --success.")
    if success is not None:
        labels = set(table.labels(outcome).dropna())
        if success not in labels or len(labels) > 2:
            found = listed(sorted(labels))
            raise InputError(f"The column {outcome!r} must hold {success!r} and one other label: {found}.")


def sur(
    file: DataFile,
    equation: Annotated[
        list[str], option("'Y ~ A + B'", "A response and its regressors; give one for each.")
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
    from algestim.data.covariates import holds_constant
    from algestim.models import SUR

    sides = [_sides(text) for text in equation]
    table = fitting.read(file, *([response, *terms] for response, terms in sides))
    for term in (term for response, terms in sides for term in (response, *terms)):
        if set(term) & set("(*:^") and not table.spelled_like(term):
            raise InputError(
                f"--equation takes only columns, joined by +. Make {term!r} a column of the file."
            )
    responses = [table.find(response) for response, _ in sides]
    designs = [table.find_all(terms) for _, terms in sides]
    if len(set(responses)) < len(responses):
        raise InputError(
            f"{max(responses, key=responses.count)!r} is the response of two equations. Join them."
        )

    def design(frame: Any, columns: list[str]) -> Any:
        regressors = frame[columns]
        if intercept and not holds_constant(regressors.to_numpy()):
            regressors.insert(0, "intercept", 1.0, allow_duplicates=True)
        return regressors

    def build(frame: Any) -> SUR:
        return SUR(frame[responses], [design(frame, each) for each in designs])

    regressors = [column for columns in designs for column in columns]
    used = list(dict.fromkeys([*responses, *regressors]))
    fitting.run(build, table, used, outcomes=set(responses).difference(regressors))


def _sides(equation: str) -> tuple[str, list[str]]:
    response, tilde, right = equation.partition("~")
    terms = [term.strip() for term in right.split("+")]
    if not (tilde and response.strip() and all(terms)):
        raise InputError(f"--equation {equation!r}: write it as 'response ~ regressor + regressor'.")
    # In a formula, 1 is the constant, which --intercept governs.
    return response.strip(), [term for term in terms if term != "1"]
