"""`algestim fit` for structural equation models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from algestim.cli.commands.fit.covariances import Moments, SampleSize, Standardize
from algestim.cli.commands.fit.fitting import FitFlags
from algestim.cli.options import DataFile, option
from algestim.cli.readers.sources import read_text
from algestim_bridges.errors import InputError

_MOST_MODEL_BYTES = 2**20


def sem(
    file: DataFile,
    model: Annotated[
        list[str] | None,
        option("'F =~ A + B + C'", "Formulas in lavaan's syntax; repeat it, or separate by ;"),
    ] = None,
    model_file: Annotated[Path | None, option("FILE", "Read the formulas from a file.")] = None,
    observed_information: Annotated[
        bool,
        typer.Option(
            "--observed-information",
            help="Take standard errors from the observed information, not the expected.",
        ),
    ] = False,
    standardize: Standardize = False,
    sample_size: SampleSize = None,
    *,
    fitting: FitFlags,
) -> None:
    """Structural equations and confirmatory factor analysis.

    =~ gives a factor its indicators, ~ is a regression, and ~~ a covariance.

    \b
    Example:
      algestim fit sem examples/abilities.csv --model 'verbal =~ reading + spelling + grammar' \\
        --model 'maths =~ algebra + geometry + logic'
    """
    from algestim.data.labels import name_key
    from algestim.models import SEM, Covariance
    from algestim.models.gaussian.sem.specification import specify
    from algestim.models.gaussian.sem.syntax import writable

    if bool(model) == bool(model_file):
        raise InputError("Give the formulas with either --model or --model-file.")
    text = read_text(model_file, limit=_MOST_MODEL_BYTES) if model_file else "\n".join(model or [])
    names = (specification := specify(text)).observed
    table = fitting.read(file, names, holds_matrix=sample_size is not None)
    columns: list[str] = []
    labels = dict(zip(map(name_key, writable(table.columns)), table.columns, strict=True))
    for name in names:
        try:
            column = table.find(name if table.spelled_like(name) else labels.get(name_key(name), name))
        except InputError as error:
            raise specification.mistake_at(name, str(error)) from error
        if column in columns:
            raise specification.mistake_at(name, f"{names[columns.index(column)]!r} is the same column.")
        columns.append(column)

    def build(data: Any) -> SEM:
        # The model may spell a column otherwise than the file does.
        named = Covariance(data.S, data.n, names) if sample_size else data.set_axis(names, axis=1)
        return SEM(text, named, information="observed" if observed_information else "expected")

    moments = Moments(columns=columns, standardize=standardize, sample_size=sample_size, fitting=fitting)
    moments.run(build, table)
