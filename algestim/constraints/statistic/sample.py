"""Turn data into independent units, on which each parameter's estimator is a product of columns."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from algestim.constraints.data import Table
from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.hypotheses.parameters import Cell, CovarianceEntry, Moment, Parameter, Supplied
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

Mean = Literal["unknown", "zero"]

NO_COLUMN, ANY_COLUMN = -1, -2  # the sources of the constant, and of a user's estimator


@dataclass(frozen=True)
class Sample:
    """Parameter a is estimated on unit i by `base[i, products[a]].prod() * 2**exponents[a]`.

    Parameter 0 and column 0 are the constant 1. A last row of zeros pads incomplete tuples.
    """

    base: NDArray[np.float64]
    products: NDArray[np.int64]
    exponents: NDArray[np.int64]
    sources: NDArray[np.int64]  # for each column of `base`, the column of the data that it is made from
    smallest_cell: int | None  # the fewest observations behind any cell probability

    @property
    def units(self) -> int:
        return len(self.base) - 1


def rows_per_unit(hypothesis: Hypothesis) -> int:
    return max((p.estimator.rows for p in hypothesis.parameters if isinstance(p, Supplied)), default=1)


def prepare(
    table: Table, hypothesis: Hypothesis, mean: Mean, rng: np.random.Generator | None, fewest_units: int
) -> Sample:
    """Check the data, shuffle them with `rng`, and take the mean out of the columns of covariances."""
    group = rows_per_unit(hypothesis)
    contrasts = mean == "unknown" and isinstance(hypothesis.parameters[0], CovarianceEntry)
    check_mean(mean)
    table.check_fits(hypothesis)
    table.check_rows(group * fewest_units + contrasts)
    order = np.arange(table.rows) if rng is None else table.shuffled(rng)
    units = order[: table.rows - table.rows % group].reshape(-1, group)
    numbers: dict[Any, int] = {}
    keys = [_keys(parameter, table) for parameter in hypothesis.parameters]
    products = np.zeros((len(keys) + 1, max(map(len, keys))), np.int64)
    for row, factors in zip(products[1:], keys, strict=True):
        row[: len(factors)] = [numbers.setdefault(key, len(numbers) + 1) for key in factors]
    scaled = [_column(key, table, units, mean) for key in checked(numbers)]
    exponents = np.array([0, *(exponent for _, exponent in scaled)])[products].sum(axis=1)
    base = np.stack([np.ones_like(scaled[0][0]), *(values for values, _ in scaled)], axis=-1)
    cells = [
        products[a] for a, parameter in enumerate(hypothesis.parameters, 1) if isinstance(parameter, Cell)
    ]
    smallest_cell = min((int(base[..., factors].all(axis=-1).sum()) for factors in cells), default=None)
    sources = np.array(
        [NO_COLUMN, *(ANY_COLUMN if kind == "supplied" else source for kind, source, *_ in numbers)]
    )
    if group > 1:
        sources = np.r_[NO_COLUMN, np.full(len(keys), ANY_COLUMN)]
        # Estimators of one row are averaged over the rows of their unit.
        base = np.column_stack([base[..., factors].prod(axis=-1).mean(axis=1) for factors in products])
        products = np.arange(len(products))[:, None]
    base = base.reshape(len(base), -1)
    return Sample(np.vstack([base, np.zeros(base.shape[1])]), products, exponents, sources, smallest_cell)


def helmert(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """n - 1 contrasts with mean zero and the same covariance; for Gaussian rows they are independent."""
    centred = values - values.mean(axis=0)
    counts = np.arange(1.0, len(values))[:, None]
    contrasts: NDArray[np.float64] = centred.cumsum(axis=0)[:-1] - counts * centred[1:]
    contrasts /= np.sqrt(counts * (counts + 1))
    return contrasts


def check_mean(mean: Mean) -> None:
    if mean not in ("unknown", "zero"):
        raise InputError(f"mean must be 'unknown' or 'zero', not {mean!r}.")


def _keys(parameter: Parameter, table: Table) -> list[Any]:
    """One key for each factor of the parameter's estimator; equal keys share a column."""
    positions = [table.position(column) for column in parameter.columns]
    match parameter:
        case Supplied():
            return [("supplied", parameter)]
        case Cell():
            return [("level", *pair) for pair in zip(positions, parameter.levels, strict=True)]
        case Moment():
            return [("centred" if parameter.centred else "raw", position) for position in positions]
    return [("contrast", position) for position in positions]


def _column(key: Any, table: Table, units: NDArray[Any], mean: Mean) -> tuple[NDArray[np.float64], int]:
    """Values of shape (units, rows in a unit), scaled to a size near 1, and the power of two taken out."""
    kind, source, *level = key
    if kind == "supplied":
        values = np.broadcast_to(_estimates(source, table, units)[:, None], units.shape)
    else:
        values = (table.indicator(source, *level) if kind == "level" else table.numbers(source))[units]
    # Scaling twice keeps the squares, and the sums in between, from overflowing.
    rough = int(np.frexp(np.abs(values).max())[1])
    values = np.ldexp(values, -rough)
    if mean == "unknown" and kind == "contrast":
        values = helmert(values)
    elif kind == "centred":
        values = values - values.mean()
    fine = int(np.frexp(np.sqrt(np.mean(values**2)))[1])
    return np.ldexp(values, -fine), rough + fine


def _estimates(parameter: Supplied, table: Table, units: NDArray[Any]) -> NDArray[np.float64]:
    """The user's estimator, averaged over every way to feed it the rows of a unit."""
    for position in range(len(table.names)):  # it may read any column
        table.complete(position)
    total = np.zeros(len(units))
    choices = list(permutations(range(units.shape[1]), parameter.estimator.rows))
    for slots in choices:
        values = np.asarray(parameter.estimator.function(*(table.take(units[:, slot]) for slot in slots)))
        if values.shape != total.shape or values.dtype.kind not in "iubf" or not np.isfinite(values).all():
            raise InputError(
                f"The estimator of {parameter.name!r} must return one finite real number for each of the "
                f"{len(units)} lines given to it, not {values.dtype} of shape {values.shape}."
            )
        total += values
    return total / len(choices)
