"""`algestim fit` for the models of counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from algestim.cli.commands.fit.fitting import FitFlags, Parameters, parameter_names
from algestim.cli.flags import Flags
from algestim.cli.options import Columns, Counts, DataFile, Where, option, read_each, split_names
from algestim.cli.output.results import notice
from algestim.cli.readers.spelling import is_number, tidy
from algestim.cli.readers.tables import Table
from algestim.data.labels import is_total, listed, may_be_total
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.models import Model

MAX_CATEGORIES = 1000


@dataclass(frozen=True, kw_only=True)
class TwoWay:
    """Where a two-way table of counts is: laid out in the file, or to be tabulated from two columns."""

    columns: Columns = None
    cross: Annotated[
        list[str] | None, option("A,B", "Tabulate these two columns, if FILE is not the table itself.")
    ] = None
    counts: Counts = None
    fitting: FitFlags

    def run(
        self, build: Callable[[Any], "Model"], file: Path, *, ordered: bool, stated: Sequence[list[str]] = ()
    ) -> None:
        """`build` gets a `CountTable`. `stated` holds the orders of labels that the user gave."""
        from algestim.data.counts import read_count_table

        def from_table(frame: Any) -> "Model":
            for order in stated:
                if not any(_order_of(labels, [order]) for labels in frame.axes):
                    rows, columns = map(listed, frame.axes)
                    raise InputError(
                        f"--order must list all the rows ({rows}) or all the columns ({columns})."
                    )
            return build(read_count_table(_in_order(frame, stated), ordered=ordered, as_given=True))

        if (self.columns and self.cross) or (self.counts and not self.cross):
            raise InputError("Use --columns for a table of counts, or --cross (and --counts) to make one.")
        table = self.fitting.read(file, self.columns, self.cross, self.counts)
        if not self.cross:
            self._run_laid_out(from_table, table, ordered)
            return
        if len(factors := table.find_all(self.cross)) != 2:
            raise InputError("--cross takes two columns, for the table's rows and its columns.")
        counts = table.count_column(self.counts, *factors)
        codes = [column for column in factors if ordered and table.has_numbers(column)]
        labels = [column for column in factors if column not in codes]
        # One order for the whole file, so that a correlation means the same in every part of --by.
        orders = {column: list(table.labels(column).dropna().unique()) for column in labels}
        for column, order in orders.items() if ordered else []:
            if _order_of(order, stated):
                continue
            if not counts and len(order) > 2:
                raise InputError(
                    f"The order of the labels in {column!r} is not known. Code them as numbers, or list "
                    f"them with --order: {listed(order)}."
                )
            notice(f"The order of {column!r} is taken from the file: {listed(order)}.")
        self.fitting.run(
            lambda frame: from_table(_tabulate(table, frame, factors, counts, orders)),
            table,
            [*codes, *counts],
            labels,
        )

    def _run_laid_out(self, build: Callable[[Any], "Model"], table: Table, ordered: bool) -> None:
        from algestim.data.counts import lists_observations
        from algestim.data.mistakes import has_margins

        others = table.others()
        # Under "rating,1,2,3" the first column names the rows, even if it does so with numbers.
        names = others[:1] if all(is_number(column) or is_total(column) for column in others[1:]) else []
        names = [column for column in names if not is_number(column)]
        if not any(map(table.has_numbers, others)):
            raise InputError(f"{table.name} holds no counts. Tabulate two of {listed(others)} with --cross.")
        totals = [column for column in others[-1:] if is_total(column)]
        columns = table.find_all(self.columns) or table.numeric_columns(*names, *totals)
        if len(columns) < 2:
            raise InputError(
                f"A two-way table needs several columns of counts, not only {columns[0]!r}. If each row is "
                "one cell or one observation, name the two variables with --cross."
            )
        if totals and not self.columns:
            notice(f"Leaving out the column {totals[0]!r}, which holds totals.")
        row_names = None
        if others and others[0] not in columns and (names or not table.has_numbers(others[0])):
            row_names = table.labels(others[0])

        def labelled(frame: Any) -> Any:
            labels = None if row_names is None else row_names[frame.index]
            if labels is None or labels.hasnans or not labels.is_unique:
                return frame.reset_index(drop=True)
            return frame.set_axis(list(labels))

        def from_counts(frame: Any) -> "Model":
            last_names = [columns[-1], *([] if row_names is None else [str(row_names[frame.index[-1]])])]
            hinted = bool(totals) or table.cells.had_totals or any(map(may_be_total, last_names))
            if not self.columns and has_margins(frame.to_numpy(), hinted=hinted):
                raise InputError(
                    f"The last row or column of {table.name} holds the sums of the others. Label each "
                    "margin Total; or, if these are counts, name all the columns with --columns."
                )
            if not self.columns and lists_observations(labelled(frame), ordered=ordered):
                raise InputError(
                    f"{table.name} looks like a list of observations. Tabulate it with --cross "
                    f"{','.join(columns[:2])}; or, if these are counts, name the columns with --columns."
                )
            return build(labelled(frame.apply(table.counts)))

        self.fitting.run(from_counts, table, columns)


def _in_order(frame: Any, orders: Sequence[list[str]]) -> Any:
    """The table with each axis marked as ordered, if one of `orders` lists all its labels."""
    import pandas as pd

    for axis, labels in enumerate(frame.axes):
        if order := _order_of(labels, orders):
            frame = frame.set_axis(pd.CategoricalIndex(labels, order, ordered=True), axis=axis)
    return frame


def _order_of(labels: Any, orders: Sequence[list[str]]) -> list[str] | None:
    return next((order for order in orders if set(labels) <= set(order)), None)


def _tabulate(
    table: Table, frame: Any, factors: list[str], counts: list[str], orders: dict[str, list[str]]
) -> Any:
    """Codes run upward, and labels as in `orders`."""
    import numpy as np
    import pandas as pd

    (rows, row_names), (columns, column_names) = (
        pd.factorize(pd.Categorical(frame[column], orders.get(column)), sort=True) for column in factors
    )
    if max(len(row_names), len(column_names)) > MAX_CATEGORIES:
        raise InputError(
            f"--cross takes columns of categories, at most {MAX_CATEGORIES:,} in each. Bin the values first."
        )
    cells = np.zeros((len(row_names), len(column_names)))
    np.add.at(cells, (rows, columns), table.counts(frame[counts[0]]).to_numpy() if counts else 1)
    names = ([f"{n:.15g}" if isinstance(n, float) else n for n in each] for each in (row_names, column_names))
    return pd.DataFrame(cells, *names)


TwoWayFlags = Annotated[TwoWay, Flags(TwoWay)]


def low_rank_table(
    file: DataFile,
    rank: Annotated[int, option("R", "The rank; 1 is independence.", min=1)],
    *,
    two_way: TwoWayFlags,
) -> None:
    """Two-way table of probabilities of a given rank.

    \b
    Example:
      algestim fit low-rank-table examples/ratings.csv --rank 2
    """
    from algestim.models import LowRankTable

    two_way.run(lambda cells: LowRankTable(cells, rank), file, ordered=False)


def polychoric(
    file: DataFile,
    order: Annotated[
        list[str] | None, option("LOW,...,HIGH", "The labels in rising order; twice if the variables differ.")
    ] = None,
    *,
    two_way: TwoWayFlags,
) -> None:
    """Polychoric or tetrachoric correlation of an ordinal table.

    \b
    Example:
      algestim fit polychoric examples/ratings.csv
    """
    from algestim.models import Polychoric

    stated = [list(dict.fromkeys(map(tidy, text.split(",")))) for text in order or []]
    two_way.run(Polychoric, file, ordered=True, stated=stated)


def multinomial(
    file: DataFile,
    parameters: Parameters,
    probabilities: Annotated[
        list[str], option("P,Q,...", "A formula for each row, in order, or the column that has them.")
    ],
    counts: Annotated[str | None, option("COLUMN", "The counts (default: the only numeric column).")] = None,
    where: Where = None,
    *,
    fitting: FitFlags,
) -> None:
    """Counts whose probabilities are rational in the parameters.

    \b
    Example:
      algestim fit multinomial examples/genotypes.csv --parameters t --probabilities 't^2, 2*t*(1-t), (1-t)^2'
    """
    from algestim.algebra.text.reading import read_conditions
    from algestim.models import Multinomial
    from algestim.models.likelihood.reading import read_formula

    table = fitting.read(file, counts)
    names = parameter_names(parameters)
    formulas = split_names(probabilities)
    source = [table.find(formulas[0])] if len(formulas) == 1 else []
    count = table.only_column(counts, "--counts", *source)
    read_each("--where", where, lambda text: read_conditions(text, names))

    def build(frame: Any) -> Multinomial:
        texts = list(frame[source[0]]) if source else formulas
        if len(texts) != len(frame):
            raise InputError(
                f"There are {len(frame):,} counts, but {len(texts):,} formulas in --probabilities. Give one "
                "for each."
            )
        read_each("--probabilities", texts, lambda text: read_formula(text, names))
        return Multinomial(table.counts(frame[count]).to_numpy(), texts, names, where=where or ())

    fitting.run(build, table, [count], source)
