"""`algestim fit` for mixed models and meta-analysis."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from algestim.cli.commands.fit.fitting import FitFlags, Reml
from algestim.cli.options import DataFile, option
from algestim.cli.output.pictures import picture_option, save_figure
from algestim.cli.readers.spelling import as_categories
from algestim_bridges.errors import InputError


def mixed_lm(
    file: DataFile,
    formula: Annotated[str, option("'Y ~ X + (1 | GROUP)'", "The model, as in lme4.")],
    reml: Reml = True,
    *,
    fitting: FitFlags,
) -> None:
    """Linear mixed model, with nested or crossed random effects.

    \b
    Example:
      algestim fit mixed-lm examples/growth.csv --formula 'height ~ week + (week | plant)'
    """
    from algestim.models import MixedLM

    fitting.run_formula(lambda data: MixedLM(formula, data, reml), fitting.read(file), formula)


def meta_analysis(
    file: DataFile,
    effects: Annotated[str, option("COLUMN", "Each study's estimate.")],
    variances: Annotated[str | None, option("COLUMN", "Its sampling variance.")] = None,
    errors: Annotated[str | None, option("COLUMN", "Or its standard error.")] = None,
    moderators: Annotated[
        list[str] | None, option("A,B,...", "Numbers or labels that may explain the effects.")
    ] = None,
    study: Annotated[str | None, option("COLUMN", "The studies' names, for --forest.")] = None,
    reml: Reml = True,
    forest: Annotated[Path | None, picture_option("Draw a forest plot")] = None,
    *,
    fitting: FitFlags,
) -> None:
    """Random-effects meta-analysis, with moderators.

    \b
    Example:
      algestim fit meta-analysis examples/studies.csv --effects effect --errors se --moderators dose
    """
    from algestim.models import MetaAnalysis

    if (variances is None) == (errors is None):
        raise InputError("Give the studies' precision with one of --variances and --errors.")
    fitting.check_one_fit(forest=forest)
    table = fitting.read(file, effects, variances, errors, moderators, study)
    effects, spread = table.find(effects), table.find(variances or errors or "")
    named = table.find_all(moderators)
    labels, names = [column for column in named if not table.has_numbers(column)], table.find_all(study)

    def build(frame: Any) -> MetaAnalysis:
        if (wrong := frame[spread] <= 0).any():
            what = "variance" if variances else "standard error"
            raise InputError(f"{table.place(spread, wrong.idxmax())}: a {what} must be positive. Correct it.")
        frame = frame.assign(**{column: as_categories(frame[column]) for column in labels})
        frame = frame.set_index(names[0], drop=False) if names else frame.reset_index(drop=True)
        return MetaAnalysis(frame[effects], frame[spread] ** (1 if variances else 2), frame[named], reml)

    def report(models: list[MetaAnalysis], *others: Any) -> None:
        fitting.report(models, *others)
        if forest and fitting.is_reported:
            save_figure(models[0].fit().forest(alpha=fitting.alpha), forest)  # type: ignore[attr-defined]

    numbers = list(dict.fromkeys([effects, spread, *(column for column in named if column not in labels)]))
    replace(fitting, report=report).run(
        build,
        table,
        numbers,
        [*labels, *(n for n in names if n not in labels + numbers)],
        {effects, spread} - {*named},
    )
