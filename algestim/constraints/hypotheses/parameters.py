"""What a constraint can speak of: quantities that have an unbiased estimator."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np

from algestim_bridges.errors import InputError

Column = str | int  # a name, or a position counted from 0

_MAX_ROWS = 6  # an estimator is applied to every order of its rows


class NumberedColumn(int):
    """The user's number for a column: a label if the data's labels are numbers, or else a position."""


@dataclass(frozen=True)
class Moment:
    """The mean of a product of columns.

    With `centred`, the origin is arbitrary: it occurs only in sums that do not depend on the origin.
    """

    columns: tuple[Column, ...]
    centred: bool = False


@dataclass(frozen=True)
class CovarianceEntry:
    """The covariance of two columns, estimated from one row once the mean is out of the way."""

    columns: tuple[Column, Column]

    def label(self, names: Mapping[Column, str]) -> str:
        """`names` has the data's names for columns; without them, positions read x1, x2, and so on."""
        first, second = (names.get(c, c if isinstance(c, str) else f"x{c + 1}") for c in self.columns)
        return f"var({first})" if first == second else f"cov({first},{second})"


@dataclass(frozen=True)
class Cell:
    """The probability that each of `columns` takes its level."""

    columns: tuple[Column, ...]
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Estimator:
    """An unbiased estimator of a parameter of your own, for the `parameters` of `polynomials`.

    Args:
        function: takes `rows` tables of equal length, of the same kind as the data, and returns one estimate
            for each line of them.
        rows: how many independent observations one estimate needs, up to six. The data are cut into disjoint
            groups of that many, which has less power than averaging over all groupings.

    >>> gini = Estimator(lambda first, second: abs(first[:, 0] - second[:, 0]), rows=2)
    """

    function: Callable[..., Any]
    _: KW_ONLY
    rows: int = 1

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"An estimator must be a function of the data, not {self.function!r}.")
        if not isinstance(self.rows, int | np.integer) or not 1 <= self.rows <= _MAX_ROWS:
            raise InputError(f"An estimator takes from 1 to {_MAX_ROWS} rows, not {self.rows!r}.")


@dataclass(frozen=True)
class Supplied:
    """A parameter that the user named, with their estimator."""

    name: str
    estimator: Estimator
    columns: tuple[()] = ()


Parameter = Moment | CovarianceEntry | Cell | Supplied


def as_column(label: object) -> Column:
    return NumberedColumn(label) if isinstance(label, Integral) else str(label)


def without_local_function(parameter: Parameter) -> Parameter:
    """In a form that pickles: an estimator that is a lambda or an inner function is left out."""
    if isinstance(parameter, Supplied) and "<" in getattr(parameter.estimator.function, "__qualname__", ""):
        return Supplied(parameter.name, Estimator(_left_out, rows=parameter.estimator.rows))
    return parameter


def _left_out(*tables: Any) -> Any:
    raise InputError(
        "This hypothesis comes from a pickled result, which leaves out an estimator that is a lambda or an "
        "inner function. Build the hypothesis again."
    )
