"""`algestim fit` for the models of one measurement, in one sample or in groups."""

from typing import Annotated, Any

from algestim.cli.commands.fit.fitting import FitFlags, Reml
from algestim.cli.options import DataFile, option
from algestim.cli.readers.datasets import Value

Group = Annotated[str, option("COLUMN", "Says which group each row belongs to.")]


def cauchy_location(
    file: DataFile,
    value: Value = None,
    scale: Annotated[float, option("S", "The known scale.")] = 1,
    *,
    fitting: FitFlags,
) -> None:
    """Location of a Cauchy sample with known scale.

    \b
    Example:
      algestim fit cauchy-location examples/cauchy.csv --scale 1
    """
    from algestim.models import CauchyLocation

    table = fitting.read(file, value)
    column = table.only_column(value, "--value")
    fitting.run(lambda frame: CauchyLocation(frame[column], scale=scale), table, [column])


def behrens_fisher(
    file: DataFile,
    group: Group,
    value: Annotated[
        list[str] | None,
        option("A,B,...", "The measurements; several for a mean vector (default: all numeric columns)."),
    ] = None,
    *,
    fitting: FitFlags,
) -> None:
    """Common mean of normal groups with unequal variances.

    \b
    Example:
      algestim fit behrens-fisher examples/labs.csv --value result --group lab
    """
    from algestim.models import BehrensFisher

    table = fitting.read(file, value, group)
    group = table.find(group)
    columns = table.find_all(value) or table.variables(group)
    build: Any = BehrensFisher  # abstract to a type checker: it makes one of its subclasses
    fitting.run(lambda frame: build(_groups(frame, group, columns)), table, columns, [group])


def variance_components(
    file: DataFile,
    group: Group,
    value: Value = None,
    reml: Reml = False,
    *,
    fitting: FitFlags,
) -> None:
    """One-way random effects: mean, between and within variance.

    \b
    Example:
      algestim fit variance-components examples/labs.csv --value result --group lab --reml
    """
    from algestim.models import VarianceComponents

    table = fitting.read(file, value, group)
    group = table.find(group)
    columns = [table.only_column(value, "--value", group)]
    fitting.run(
        lambda frame: VarianceComponents(_groups(frame, group, columns), reml=reml), table, columns, [group]
    )


def _groups(frame: Any, group: str, columns: list[str]) -> Any:
    """The groups in the order of the file: vectors for one column, tables for several."""
    return frame.groupby(group, sort=False)[columns[0] if len(columns) == 1 else columns]
