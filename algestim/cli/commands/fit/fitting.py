"""The options that the commands of all likelihood models share."""

from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.flags import Flags
from algestim.cli.options import Alpha, OutputFlags, SolverFlags, TableFlags, option, writable
from algestim.cli.output.fit_report import FitReport, Questions, Rows
from algestim.cli.output.pictures import picture_option
from algestim.cli.readers.datasets import By, DataSets, build_each
from algestim.cli.readers.tables import Table
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.models import Model

# While --against runs the command a second time, this takes its models, which are not to be reported.
_smaller_models: ContextVar[list["Model"] | None] = ContextVar("smaller_models", default=None)
# The table and the rows of the larger models. A pipe cannot be read twice, and the smaller models must leave
# out the same missing values.
_larger_data: ContextVar[tuple[Table | None, Any]] = ContextVar("larger_data", default=(None, None))
_NO_RANDOM_EFFECTS = "no-random-effects"
_REPORTED = "What to report"


@dataclass(frozen=True)
class Fitting(DataSets):
    """`report` takes the models: it fits them for `algestim fit`, and compares engines for `compare`.

    It is called with the models, their keys, and with --predictions the rows to predict.
    """

    report: Callable[..., None]
    draws: int | None = None
    predicts: bool = False
    new_rows: Path | None = None
    alpha: float = 0.05
    is_reported: bool = True  # false while --against collects its models

    def read(self, file: Path, *named: str | Sequence[str] | None, holds_matrix: bool = False) -> Table:
        return _larger_data.get()[0] or super().read(file, *named, holds_matrix=holds_matrix)

    def run(
        self,
        build: Callable[[Any], "Model"],
        table: Table,
        numbers: Sequence[str],
        labels: Sequence[str] = (),
        outcomes: Collection[str] = (),
    ) -> None:
        """`outcomes` are those of the columns that a prediction does not need."""
        shown, indexes = [], []
        if self.new_rows:
            needed = ([name for name in names if name not in outcomes] for names in (numbers, labels))
            shown.append(self._read_new_rows(self.new_rows, *needed))

        def build_and_note(frame: Any) -> "Model":
            indexes.append(frame.index)
            if self.predicts and not shown:
                shown.append(Rows(_described(table, frame), None))
            return build(frame)

        models, keys = build_each(build_and_note, table, numbers, labels, _larger_data.get()[1])
        token = _larger_data.set((table, indexes[0].append(indexes[1:])))
        try:
            self.report(models, keys, *shown)
        finally:
            _larger_data.reset(token)

    def run_formula(self, build: Callable[..., "Model"], table: Table, formula: str, **counts: str) -> None:
        """`build` gets a frame with the columns spelled as in the formula, and the columns `counts` apart.

        A dot in the formula stands for all the columns that have a name and no other role.
        """
        from algestim.data.formulas.terms import expand

        others = tuple(table.others(*counts.values(), *table.cells.unnamed))
        parsed = expand(formula, others)
        names = {table.find(name): name for name in parsed.columns()}
        predictors = set(map(table.find, replace(parsed, response=None).columns()))
        numbers = [column for column in names if table.has_numbers(column)]

        def from_rows(frame: Any) -> "Model":
            given = {role: table.counts(frame[column]) for role, column in counts.items()}
            return build(frame[list(names)].rename(columns=names), **given)

        labels = [column for column in names if column not in numbers]
        numbers = list(dict.fromkeys([*numbers, *counts.values()]))
        self.run(from_rows, table, numbers, labels, {*numbers, *labels} - predictors)

    def _read_new_rows(self, file: Path, numbers: Sequence[str], labels: Sequence[str]) -> Rows:
        """Those of the model's columns that the file has, read as they were for the fit."""
        table, is_constant = self.read(file), not (numbers or labels)
        numbers, labels = (
            [name for name in names if table.spelled_like(name)] for names in (numbers, labels)
        )
        if not (numbers or labels or is_constant):
            raise InputError(
                f"{table.name} has none of the model's columns. Give --predict-for a file that does."
            )
        frame = table.select(numbers, labels)
        return Rows(_described(table, frame), frame.set_axis([*numbers, *labels], axis=1))


def _described(table: Table, frame: Any) -> Any:
    """What tells the rows of `frame` apart: the file's first column, its labels, and the model's columns."""
    cells = table.cells.frame.loc[frame.index]
    columns = {}
    for place, (name, values) in enumerate(cells.items()):
        if name in frame and frame[name].dtype.kind == "f" and place:
            columns[name] = values if values.dtype.kind in "iu" else frame[name]
        elif not place or name in frame or values.dtype.kind == "O":
            columns[name] = table.cells.text(name)[frame.index]
    return cells[[]].assign(**columns)


class Method(StrEnum):
    PROFILE = "profile"
    WALD = "wald"


def _table_file(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".csv", ".tex"):
        raise InputError(
            f"--export writes CSV or LaTeX, so the name must end in .csv or .tex, not {path.name}."
        )
    return writable(path)


def question_flags(
    context: typer.Context,
    alpha: Alpha = 0.05,
    intervals: Annotated[
        Method | None, typer.Option(help="One method for all intervals (default: the profile where needed).")
    ] = None,
    sandwich: Annotated[bool, typer.Option("--sandwich", help="Add robust standard errors.")] = False,
    delta: Annotated[
        list[str] | None, option("FORMULA", "Also estimate this function of the parameters, such as 'a/b'.")
    ] = None,
    against: Annotated[
        list[str] | None,
        option(
            "OPTION=VALUE",
            "Test against the smaller model that another value of an option gives, as in classes=1 or "
            f"'formula=y ~ 1'; or {_NO_RANDOM_EFFECTS}.",
        ),
    ] = None,
    points: Annotated[
        bool, typer.Option("--points", help="List every critical point found, not only the maxima.")
    ] = False,
) -> Questions:
    smaller = partial(_models_with, context, against) if against else None
    return Questions(alpha, intervals and intervals.value, sandwich, delta or [], smaller, points)


def _models_with(context: typer.Context, changes: list[str]) -> list["Model"]:
    """The models that the same command builds with other values of some options."""
    if changes == [_NO_RANDOM_EFFECTS]:
        wholes: list[Any] = _models_with(context, [])
        if wholes[0].without_random_effects() is None:
            raise InputError(
                f"{wholes[0].title} has no random effects. Give --against an option and its value."
            )
        return [whole.without_random_effects() for whole in wholes]
    options = {flag.lstrip("-"): option for option in context.command.params for flag in option.opts}
    given: dict[str, list[str]] = {}
    for change in changes:
        name, equals, value = change.partition("=")
        if not equals or (name := name.strip().lstrip("-")) not in options:
            raise InputError(
                "--against takes an option of this command and its value in the smaller model, as in "
                f"classes=1 or 'formula=y ~ 1', not {change!r}."
            )
        given.setdefault(name, []).append(value)
    values = dict(context.params)
    for name, texts in given.items():
        option = options[name]
        text = list(filter(None, texts)) if option.multiple else texts[-1] or None
        values[str(option.name)] = option.process_value(context, text)
    token = _smaller_models.set(models := list["Model"]())
    try:
        context.command.callback(**values)  # type: ignore[misc]
    finally:
        _smaller_models.reset(token)
    return models


def fit_flags(
    by: By = None,
    bootstrap: Annotated[
        int | None, option("N", "Add bootstrap intervals from N draws, each fitted globally.", min=2)
    ] = None,
    plot: Annotated[Path | None, picture_option("Draw the likelihood")] = None,
    export: Annotated[
        Path | None, option("FILE", "Write the estimates as CSV or LaTeX.", callback=_table_file)
    ] = None,
    predictions: Annotated[
        Path | None, option("FILE", "Write each row's prediction as CSV.", callback=writable)
    ] = None,
    predict_for: Annotated[
        Path | None, option("FILE", "The rows for --predictions (default: those fitted).")
    ] = None,
    *,
    questions: Annotated[Questions, Flags(question_flags, _REPORTED)],
    output: OutputFlags,
    table: TableFlags,
    solver: SolverFlags,
) -> Fitting:
    if (smaller := _smaller_models.get()) is not None:
        return Fitting(by or [], table, lambda models, *_: smaller.extend(models), is_reported=False)
    if predict_for and not predictions:
        raise InputError("Name the file to write with --predictions.")
    report = FitReport(questions, bootstrap, plot, export, predictions, solver, output)
    fitting = Fitting(by or [], table, report.run, bootstrap, bool(predictions), predict_for, questions.alpha)
    fitting.check_one_fit(plot=plot, export=export, predictions=predictions)
    return fitting


def parameter_names(parameters: list[str]) -> tuple[str, ...]:
    from algestim.algebra.text.reading import read_names

    if "=" in (text := ",".join(parameters)):
        raise InputError("--parameters takes only names, as in a,b. No starting values are needed.")
    return read_names(text, "parameters")


FitFlags = Annotated[Fitting, Flags(fit_flags, _REPORTED)]
Reml = Annotated[
    bool, typer.Option("--reml/--ml", help="Maximise the restricted likelihood, or the plain one.")
]
Parameters = Annotated[list[str], option("A,B,...", "The names of the parameters.")]
