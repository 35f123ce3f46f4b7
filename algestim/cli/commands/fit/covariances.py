"""`algestim fit` for the models of a covariance matrix."""

import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.commands.fit.fitting import FitFlags
from algestim.cli.flags import Flags
from algestim.cli.options import Columns, DataFile, option, read_each, split_names
from algestim.cli.readers.matrices import read_matrix
from algestim.cli.readers.tables import Table
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.models import Model


Standardize = Annotated[
    bool, typer.Option("--standardize", "--standardise", help="Scale each column to mean 0 and variance 1.")
]
SampleSize = Annotated[
    int | None, option("N", "FILE is the covariance matrix (divisor N) of N rows, or its triangle.", min=1)
]


@dataclass(frozen=True, kw_only=True)
class Moments:
    """Which columns a covariance model takes, and how."""

    columns: Columns = None
    standardize: Standardize = False
    sample_size: SampleSize = None
    fitting: FitFlags

    def read(self, file: Path) -> Table:
        return self.fitting.read(file, self.columns, holds_matrix=self.sample_size is not None)

    def run(
        self,
        build: Callable[[Any], "Model"],
        table: Table,
        count: int | None = None,
        needed: Collection[str] = (),
    ) -> None:
        """`count` is the number of variables, if the model fixes it; `needed` are columns that it names."""
        if not self.sample_size and table.is_covariance_matrix():
            raise InputError(
                f"{table.name} is a covariance or correlation matrix, not rows of observations. Give the "
                "number of observations with --sample-size."
            )
        named = table.find_all(self.columns)
        available = table.numeric_columns() if self.sample_size else named or table.variables(needed=needed)
        columns = named or available
        if count not in (None, len(columns)):
            raise InputError(f"The model has {count} variables. Choose that many columns with --columns.")
        if others := set(columns).difference(available):
            raise InputError(f"The column {min(others)!r} is no part of the matrix. Leave it out.")

        def from_matrix(part: Any) -> "Model":
            return build(self._covariance(read_matrix(table, part.index, available).loc[columns, columns]))

        if self.sample_size:
            self.fitting.run(from_matrix, table, [])  # no column is selected, since a triangle has gaps
        else:
            self.fitting.run(lambda frame: build(self._rows(frame)), table, columns)

    def _rows(self, frame: Any) -> Any:
        if not self.standardize:
            return frame
        if (constant := frame.min() == frame.max()).any():
            raise InputError(
                f"The column {constant.idxmax()!r} has no variance, so it cannot be standardised. Leave it "
                "out."
            )
        centred = frame - frame.mean()
        centred /= centred.abs().max()  # or squares could overflow
        return centred / centred.std(ddof=0)

    def _covariance(self, matrix: Any) -> Any:
        import numpy as np

        from algestim.models import Covariance

        if self.standardize and (np.diag(matrix) > 0).all():  # Covariance refuses any other diagonal
            deviations = np.sqrt(np.diag(matrix))
            matrix = matrix / np.outer(deviations, deviations)
        return Covariance(matrix, self.sample_size or 0)


MomentFlags = Annotated[Moments, Flags(Moments)]


def correlation(
    file: DataFile,
    known_variances: Annotated[
        bool, typer.Option("--known-variances", help="Insist that every variance is 1.")
    ] = False,
    *,
    moments: MomentFlags,
) -> None:
    """Correlation matrix of columns known to have variance 1.

    For columns in their own units, pass --standardize.

    \b
    Example:
      algestim fit correlation examples/scores.csv --columns reading,writing,memory --standardize
    """
    from algestim.models import Correlation, Covariance

    moments.run(
        lambda data: Correlation(Covariance.of(data) if known_variances else data), moments.read(file)
    )


def toeplitz(file: DataFile, *, moments: MomentFlags) -> None:
    """Covariance that depends only on the lag between columns.

    \b
    Example:
      algestim fit toeplitz examples/scores.csv --columns reading,writing,memory
    """
    from algestim.models import Toeplitz

    moments.run(Toeplitz, moments.read(file))


def factor_model(
    file: DataFile,
    factors: Annotated[int, option("K", "The number of factors.", min=1)] = 1,
    *,
    moments: MomentFlags,
) -> None:
    """Factor analysis, with its test of fit and varimax loadings.

    \b
    Example:
      algestim fit factor-model examples/scores.csv --columns reading,writing,memory,speed
    """
    from algestim.models import FactorModel

    moments.run(lambda data: FactorModel(data, factors=factors), moments.read(file))


def gaussian_graph(
    file: DataFile,
    edges: Annotated[list[str], option("A:B,B:C,...", "The pairs of columns that the graph joins.")],
    *,
    moments: MomentFlags,
) -> None:
    """Gaussian graphical model with given edges.

    \b
    Example:
      algestim fit gaussian-graph examples/scores.csv --edges reading:writing,writing:memory,memory:speed
    """
    from algestim.models import GaussianGraph

    table = moments.read(file)
    pairs = []
    for edge in split_names(edges):
        ends = edge.split(":" if ":" in edge else "-")
        if len(ends) != 2:
            raise InputError(f"--edges: {edge!r} is not a pair of columns. Write it as first:second.")
        pairs.append((table.find(ends[0].strip()), table.find(ends[1].strip())))
    moments.run(
        lambda data: GaussianGraph(data, pairs), table, needed={end for pair in pairs for end in pair}
    )


def linear_covariance(
    file: DataFile,
    pattern: Annotated[
        str, option("'A,B;B,A'", "The matrix by rows; each entry is linear in the parameters.")
    ],
    *,
    moments: MomentFlags,
) -> None:
    """Covariance matrix that is linear in its parameters.

    \b
    Example:
      algestim fit linear-covariance examples/scores.csv --columns reading,writing,memory \\
        --pattern 'a+c, c, c; c, b+c, c; c, c, b+c'
    """
    from algestim.models import LinearCovariance

    basis = _basis(pattern)
    count = len(next(iter(basis.values())))
    moments.run(lambda data: LinearCovariance(data, basis), moments.read(file), count)


def _basis(pattern: str) -> dict[str, list[list[float]]]:
    """The matrix that each parameter multiplies."""
    from algestim.algebra.derivatives import derivative
    from algestim.algebra.text.reading import natural_order, read_expression

    lines = [line for line in re.split("[;\n]", pattern) if line.strip()]
    texts = [line.split("," if "," in pattern else None) for line in lines]
    if not texts or any(len(row) != len(texts) for row in texts):
        raise InputError("--pattern must be a square matrix, with commas between entries and ; between rows.")
    rows = [read_each("--pattern", row, read_expression) for row in texts]
    if rows != [list(column) for column in zip(*rows, strict=True)]:
        raise InputError("--pattern must be symmetric, as a covariance matrix is.")
    names = sorted({name for row in rows for entry in row for name in entry.names}, key=natural_order)

    def coefficient(entry: Any, name: str) -> float:
        slope = derivative(entry, name).as_number()
        if slope is None or slope[1] or entry.substitute(dict.fromkeys(names, 0)):
            raise InputError(f"--pattern: {entry} is not 0 or a sum of real multiples of parameters.")
        if abs(slope[0]) > int(sys.float_info.max):
            raise InputError(f"--pattern: a multiple of {name} is too large.")
        return float(slope[0])

    if not names:
        raise InputError("--pattern has no parameters. Write it like 'a, b; b, a'.")
    return {name: [[coefficient(entry, name) for entry in row] for row in rows] for name in names}
