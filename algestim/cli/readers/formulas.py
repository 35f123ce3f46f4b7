"""The columns of a data file that a regression uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from algestim.cli.readers.spelling import read_number
from algestim.cli.readers.tables import Table


@dataclass(frozen=True)
class FormulaColumns:
    """`numbers` and `labels` go to `Fitting.run`, and `named` turns each frame into the formula's data."""

    numbers: list[str]
    labels: list[str]
    _sources: dict[str, str]  # the file's column for each name in the formula

    @classmethod
    def of(cls, table: Table, formula: str, besides: Sequence[str] = ()) -> "FormulaColumns":
        """A dot in the formula stands for all the columns that have a name and are not in `besides`."""
        from algestim.data.formulas.terms import expand

        others = tuple(name for name in table.columns if name not in {*besides, *table.cells.unnamed})
        sources = {name: table.find(name) for name in expand(formula, others).columns()}
        used = list(dict.fromkeys(sources.values()))
        numbers = [column for column in used if table.has_numbers(column)]
        return cls(numbers, [column for column in used if column not in numbers], sources)

    def named(self, frame: Any) -> Any:
        """The frame with its columns spelled as in the formula."""
        return frame.rename(columns={source: name for name, source in self._sources.items()})


def as_categories(labels: Any) -> Any:
    """A column of labels as a categorical one, in order: by value if all are numbers, and else naturally."""
    import pandas as pd

    from algestim.algebra.text.reading import natural_order

    values = {level: read_number(level, ".") for level in labels.unique()}
    order: Any = natural_order if None in values.values() else values.get
    return labels.astype(pd.CategoricalDtype(sorted(values, key=order)))
