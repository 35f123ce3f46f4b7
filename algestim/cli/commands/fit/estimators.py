"""`algestim fit` for the named curved families and for mixtures by moments."""

import warnings
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.estimating import Absent, EstimatingFlags
from algestim.cli.flags import Flags
from algestim.cli.options import Columns, DataFile
from algestim.cli.output.formatting import listed
from algestim.cli.output.pictures import picture_option, save_figure
from algestim.cli.readers.datasets import Value, check_one_plot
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
    method: Annotated[Method, typer.Option(metavar="NAME", help=f"One of {', '.join(Method)}.")] = Method.MLE,
    bias_correct: Annotated[
        bool, typer.Option("--bias-correct", help="Subtract the estimator's leading bias.")
    ] = False,
    form: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Of the equations: score, vector, algebraic, reduced or reduced-all."
        ),
    ] = None,
    constant: Annotated[
        float | None, typer.Option(metavar="C", help="Multiplies the perturbation (default 1).")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Steps of an explicit approximation (default 1).")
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
    """
    from algestim.efficient import PeriodicGaussian

    table = estimating.read(file, columns)
    names = estimating.columns(table, columns)
    if len(names) != 4:
        raise InputError(f"The model needs 4 columns, not {listed(names)}. Name them with --columns.")
    datasets, keys = estimating.build_each(lambda frame: frame.to_numpy(), table, names)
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
    """
    from algestim.efficient import LogMarginal

    table = estimating.read(file, columns)
    family = LogMarginal()
    counts = estimating.columns(table, columns)
    datasets, keys = estimating.build_each(partial(_six_counts, family.names), table, counts)
    estimating.report(_estimates(family, datasets, n=n, **estimator, **estimating.solver), keys)


def gaussian_mixture(
    file: DataFile,
    value: Value = None,
    counts: Annotated[str | None, typer.Option(metavar="COLUMN", help="How often each value occurs.")] = None,
    components: Annotated[int, typer.Option(min=2, max=4, metavar="K", help="2, 3 or 4.")] = 2,
    bin_width: Annotated[
        float | None, typer.Option(metavar="WIDTH", help="Apply Sheppard's correction for classes this wide.")
    ] = None,
    plot: Annotated[Path | None, picture_option("Draw the data and the candidates' densities")] = None,
    *,
    estimating: EstimatingFlags,
) -> None:
    """Find every mixture of normals that has the moments of the data.

    The candidates are ranked by the next moment, and shown with their likelihoods.
    """
    from algestim.moments import GaussianMixture

    check_one_plot(plot, estimating.by)
    table = estimating.read(file, value, counts)
    weights = table.find_all(counts)
    values = estimating.columns(table, value, *weights)
    if len(values) > 1 or len(weights) > 1:
        raise InputError(
            f"Name one column with --value, and at most one with --counts: {listed(values + weights)}."
        )

    def build(frame: Any) -> Any:
        frequencies = frame[weights[0]] if weights else None
        return GaussianMixture(frame[values[0]], components, frequencies, bin_width=bin_width)

    mixtures, keys = estimating.build_each(build, table, values + weights)
    fits = GaussianMixture.fit_many(mixtures, components, **estimating.solver)
    if plot:
        save_figure(fits[0].plot(), plot)
    estimating.report(fits, keys)
