"""The means and covariance of features of raw data.

They are kept as fractions: in floats, the mean of y² loses the variance of a y that is far from zero.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from algestim.algebra.atoms import Function
from algestim.algebra.evaluation import Array, Formulas
from algestim.algebra.expression import Call, Expression, atoms, symbol
from algestim.algebra.numbers.rationals import rational
from algestim.algebra.polynomial import degree_bound, to_flint
from algestim.algebra.text.reading import natural_order, read_expression
from algestim.data.arrays import centered, distinct, table, vector
from algestim.data.labels import is_frame, match_rows, no_column
from algestim.data.mistakes import check_observations
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

_NOT_POLYNOMIAL = (Function.INVERSE, Function.LOG, Function.EXP)
_MOST_TERMS = 500  # of a feature that is expanded about the data


def exact_matrix(matrix: Array) -> fmpq_mat:
    return fmpq_mat([[rational(entry) for entry in row] for row in matrix.tolist()])


@dataclass(frozen=True)
class FeatureMoments:
    means: list[fmpq]
    covariance: fmpq_mat  # of the features that are matched
    count: int


class Features:
    def __init__(self, sources: Iterable[Any]) -> None:
        stated = list(sources)
        self.labels = [str(source) for source in stated]
        self.expressions = [read_expression(source, None, ("log", "exp")) for source in stated]
        distinct(map(str, self.expressions), "The features")
        self._columns = sorted(frozenset().union(*(f.names for f in self.expressions)), key=natural_order)

    def _rows(self, data: Any) -> Array:
        columns = self._columns
        if not columns:
            raise InputError("To fit raw data, name the features: state the moments like {'y': 'k*s', ...}.")
        if hasattr(data, "columns") or isinstance(data, Mapping):
            if absent := [name for name in columns if name not in data]:
                raise no_column("The data have", absent[0], getattr(data, "columns", data))
            given = match_rows((data[name] for name in columns), "The columns of data")
            vectors = [vector(each, f"Column {name!r}") for name, each in zip(columns, given, strict=True)]
            if len(set(map(len, vectors))) > 1:
                raise InputError(f"The columns {', '.join(columns)} differ in length.")
            if is_frame(data) and set(data.index) == set(data.columns) and len(data) > 1:
                check_observations(data, table(data, "data")[0], "data")
            data = np.column_stack(vectors)
        rows = table(data, "data")[0]
        if rows.shape[1] != len(columns):
            raise InputError(
                f"The features use {', '.join(columns)}, but the data have {rows.shape[1]} columns."
            )
        return rows

    def _is_expandable(self, feature: Expression) -> bool:
        if any(isinstance(atom, Call) and atom.function in _NOT_POLYNOMIAL for atom in atoms([feature])):
            return False
        degree = degree_bound(feature, self._columns)
        return math.comb(degree + len(feature.names), degree) <= _MOST_TERMS

    def moments(self, data: Any, matched: int) -> FeatureMoments:
        rows = self._rows(data)
        values = Formulas(self.expressions, self._columns)(rows)
        for row, place in np.argwhere(np.isnan(values))[:1]:
            raise InputError(f"The feature {self.labels[place]} is not finite in row {row} (from 0).")
        # Only columns that are far from zero move, and for those the subtraction is exact.
        origin = np.where(np.ptp(rows, axis=0) <= abs(rows[0]) / 2, rows[0], 0)
        moved = {
            name: symbol(name) + at for name, at in zip(self._columns, origin.tolist(), strict=True) if at
        }
        offsets = rows - origin
        terms: dict[Any, Array] = {}
        weights = []
        for place, feature in enumerate(self.expressions):
            if feature.names.intersection(moved) and self._is_expandable(feature):
                own = dict(to_flint(feature.substitute(moved), self._columns)[0].terms())
                terms |= {
                    p: (offsets ** np.array(p, int)).prod(axis=1) for p in checked(own) if p not in terms
                }
            else:
                own, terms[place] = {place: 1}, values[:, place]
            weights.append(own)
        means, deviations = centered(np.column_stack(list(terms.values())))
        mixing = [[own.get(key, 0) for key in terms] for own in weights]
        with np.errstate(over="ignore", invalid="ignore"):
            products = deviations.T @ deviations / len(rows)
        # Terms that only rank need no covariance, and theirs may overflow.
        used = np.array([any(key in own for own in weights[:matched]) for key in terms])
        spread = np.where(np.outer(used, used), products, 0)
        if not np.isfinite(spread).all():
            raise InputError("The features are too large to have a covariance in floats. Rescale the data.")
        first = fmpq_mat(mixing[:matched])
        return FeatureMoments(
            (fmpq_mat(mixing) * exact_matrix(means[:, None])).entries(),
            first * exact_matrix(spread) * first.transpose(),
            len(rows),
        )
