"""`algestim fit` for latent class and log-linear models."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from algestim.cli.commands.fit.fitting import FitFlags, Fitting
from algestim.cli.options import Counts, DataFile, option, split_names
from algestim.cli.output.results import notice
from algestim.cli.readers.tables import Table
from algestim.data.labels import listed

if TYPE_CHECKING:
    from algestim.models import Model

_FEWEST_NAMED = 10  # rows; fewer may all differ by chance
_MOST_ANSWERS = 20  # an item with more is probably a measurement


def latent_class(
    file: DataFile,
    classes: Annotated[int, option("K", "The number of classes.", min=1)] = 2,
    columns: Annotated[list[str] | None, option("A,B,...", "The items (default: all other columns).")] = None,
    counts: Counts = None,
    *,
    fitting: FitFlags,
) -> None:
    """Latent classes behind categorical items.

    \b
    Example:
      algestim fit latent-class examples/symptoms.csv --classes 2
    """
    from algestim.models import LatentClass

    table = fitting.read(file, columns, counts)
    items = table.find_all(columns)
    weights = table.count_column(counts, *items)
    items = items or _items(table, weights)
    _run(lambda rows, each: LatentClass(rows, classes, weights=each), fitting, table, items, weights)


def log_linear(
    file: DataFile,
    margins: Annotated[
        list[str], option("A:B,B:C,...", "The highest interactions, or a formula such as '(a+b+c)^2'.")
    ],
    counts: Counts = None,
    *,
    fitting: FitFlags,
) -> None:
    """Hierarchical log-linear model of categorical columns.

    \b
    Example:
      algestim fit log-linear examples/symptoms.csv --margins fever:cough,cough:rash,fever:rash
    """
    from algestim.models import LogLinear

    written = split_names(margins)
    table = fitting.read(file, [name for text in written for name in re.split("[:*+]", text)], counts)
    terms = [list(map(table.find, term)) for text in written for term in _margins(table, text)]
    variables = [name for name in table.columns if any(name in term for term in terms)]
    weights = table.count_column(counts, *variables)
    if not weights and len(table.cells.frame) > 2 and not table.cells.frame[variables].duplicated().any():
        notice("Each row counts as one observation. If a column holds counts, name it with --counts.")
    _run(lambda rows, each: LogLinear(rows, terms, weights=each), fitting, table, variables, weights)


def _margins(table: Table, text: str) -> list[list[str]]:
    """One margin such as `body mass:age`, whose columns need no quoting; or else those of a formula."""
    from algestim.data.formulas.terms import highest_terms

    names = [name.strip() for name in text.replace("*", ":").split(":")]
    if all(table.spelled_like(name) or not set(name) & set("+(^`") for name in names):
        return [names]
    return highest_terms(text)


def _items(table: Table, besides: list[str]) -> list[str]:
    frame, items = table.cells.frame, []
    for name in table.others(*besides):
        is_unnamed = name in table.cells.unnamed != set(table.columns)
        if is_unnamed or (len(frame) > _FEWEST_NAMED and frame[name].is_unique):
            notice(f"Leaving out {name!r}, which only tells the rows apart.")
        elif frame[name].nunique() < 2:
            notice(f"Leaving out {name!r}, which never varies.")
        else:
            items.append(name)
    if many := [name for name in items if frame[name].nunique() > _MOST_ANSWERS]:
        notice(f"Each value of {listed(many)} counts as a category. Leave measurements out with --columns.")
    return items


def _run(
    build: Callable[[Any, Any], "Model"],
    fitting: Fitting,
    table: Table,
    variables: list[str],
    counts: list[str],
) -> None:
    """Numeric codes are read as numbers, so that 2 comes before 10 and equals 2.0."""
    codes = list(filter(table.is_numeric, variables))

    def from_rows(frame: Any) -> "Model":
        return build(frame[variables], table.counts(frame[counts[0]]) if counts else None)

    fitting.run(
        from_rows, table, [*codes, *counts], [name for name in variables if name not in codes], counts
    )
