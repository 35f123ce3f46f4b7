"""`algestim fit` for the named curved families and for mixtures by moments."""

import warnings
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.estimating import Absent, EstimatingFlags
from algestim.cli.flags import Flags
from algestim.cli.options import Columns, DataFile, option
from algestim.cli.output.pictures import picture_option, save_figure
from algestim.cli.readers.datasets import Value, build_each
from algestim.data.labels import listed
from algestim_bridges.errors import InputError


class Method(StrEnum):
    MLE = "mle"
    SECOND_ORDER = "second-order"
    FIRST_ORDER = "first-order"
    ADJUSTED_SCORE = "adjusted-score"
    NEWTON = "newton"
    SCORING = "scoring"
    TAYLOR = "taylor"
    CONTINUED_FRACTION = "continued-fraction"
    LAGUERRE = "laguerre"


def estimator_flags(
    method: Annotated[Method, option("NAME", f"One of {', '.join(Method)}.")] = Method.MLE,
    bias_correct: Annotated[
        bool, typer.Option("--bias-correct", help="Subtract the estimator's leading bias.")
    ] = False,
    form: Annotated[
        str | None,
        option("NAME", "How the equations are written: score, vector, algebraic, reduced or reduced-all."),
    ] = None,
    constant: Annotated[
        float | None,
        option("C", "Scales the term that the algebraic and vector forms add to the score (default 1)."),
    ] = None,
    steps: Annotated[
        int | None, option("N", "Steps of an explicit approximation (default 1).", min=1)
    ] = None,
) -> dict[str, Any]:
    return {"method": method.value, "bias_correct": bias_correct, "form": form, "c": constant, "steps": steps}


EstimatorFlags = Annotated[dict[str, Any], Flags(estimator_flags)]


def _estimates(family: Any, datasets: list[Any], **options: Any) -> list[Any]:
    from algestim.efficient import NoEstimateWarning

    with warnings.catch_warnings(action="ignore", category=NoEstimateWarning):
        batch = family.fit(datasets, **options)
    return [
        Absent(str(failure), completeness) if (failure := batch.failure(row)) else batch[row]
        for row, completeness in enumerate(batch.completeness)
    ]


def periodic_gaussian(
    file: DataFile, columns: Columns = None, *, estimator: EstimatorFlags, estimating: EstimatingFlags
) -> None:
    """Estimate the correlation a of four normal variables on a circle.

    Each row is one observation of the four, in their order around the circle. Their means are 0 and their
    variances 1.

    \b
    Example:
      algestim fit periodic-gaussian examples/ring.csv --method second-order --bias-correct
    """
    from algestim.efficient import PeriodicGaussian

    table = estimating.read(file, columns)
    names = table.find_all(columns) or table.numeric_columns()
    if len(names) != 4:
        raise InputError(f"The model needs 4 columns, not {listed(names)}. Name them with --columns.")
    datasets, keys = build_each(lambda frame: frame.to_numpy(), table, names)
    estimating.report(_estimates(PeriodicGaussian(), datasets, **estimator, **estimating.solver), keys)


def _six_counts(names: tuple[str, ...], frame: Any) -> Any:
    from algestim.data.labels import by_name

    if frame.shape not in ((2, 3), (1, 6), (6, 1)):
        raise InputError(
            f"The model needs a 2×3 table, or 6 counts in a row or column, not {frame.shape[0]}×"
            f"{frame.shape[1]}. Name the columns of counts with --columns, and several tables with --by."
        )
    return by_name(frame, names, "The columns", any_labels=True).to_numpy().ravel()


def log_marginal(
    file: DataFile,
    columns: Columns = None,
    n: Annotated[
        float | None, typer.Option("--n", metavar="N", help="The expected total count (default: the total).")
    ] = None,
    *,
    estimator: EstimatorFlags,
    estimating: EstimatingFlags,
) -> None:
    """Estimate the cell means of the log-marginal Poisson model.

    The file holds a 2×3 table of counts, or its six cells by rows in one row or one column.

    \b
    Example:
      algestim fit log-marginal examples/counts.csv
    """
    from algestim.efficient import LogMarginal

    table = estimating.read(file, columns)
    family = LogMarginal()
    counts = table.find_all(columns) or table.numeric_columns()
    datasets, keys = build_each(partial(_six_counts, family.names), table, counts)
    estimating.report(_estimates(family, datasets, n=n, **estimator, **estimating.solver), keys)


def gaussian_mixture(
    file: DataFile,
    value: Value = None,
    counts: Annotated[str | None, option("COLUMN", "How often each value occurs.")] = None,
    components: Annotated[int, option("K", "2, 3 or 4.", min=2, max=4)] = 2,
    bin_width: Annotated[
        float | None, option("WIDTH", "Apply Sheppard's correction for classes this wide.")
    ] = None,
    plot: Annotated[Path | None, picture_option("Draw the data and the candidates' densities")] = None,
    *,
    estimating: EstimatingFlags,
) -> None:
    """Find every mixture of normals that has the moments of the data.

    The candidates are ranked by the next moment, and shown with their likelihoods.

    \b
    Example:
      algestim fit gaussian-mixture examples/shells.csv --value length --counts count
    """
    from algestim.moments import GaussianMixture

    estimating.check_one_fit(plot=plot)
    table = estimating.read(file, value, counts)
    weights = [table.find(counts)] if counts else []
    column = table.only_column(value, "--value", *weights)

    def build(frame: Any) -> Any:
        frequencies = frame[weights[0]] if weights else None
        return GaussianMixture(frame[column], components, frequencies, bin_width=bin_width)

    mixtures, keys = build_each(build, table, [column, *weights])
    fits = GaussianMixture.fit_many(mixtures, components, **estimating.solver)
    if plot:
        save_figure(fits[0].plot(), plot)
    estimating.report(fits, keys)
