"""Seemingly unrelated regressions."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.algebra.matrices import symmetric, triangle
from algestim.data.arrays import Floats, Labels, indexed, parameters, parts, table, vector
from algestim.data.labels import is_frame, is_pandas
from algestim.inference.model import Model
from algestim.models.gaussian.likelihood import normal_loglik
from algestim.models.regression.sur.concavity import Concavity
from algestim.models.regression.sur.objective import Joint, Steps
from algestim.models.regression.sur.reading import in_order, match_equations, new_rows
from algestim.models.regression.sur.regression import (
    Collinear,
    compress,
    dependent_responses,
)
from algestim.models.regression.sur.roots import RegressionRoots
from algestim.runtime.extras import pandas
from algestim.search.candidates import Search, no_maximum, not_identified
from algestim.search.evidence import Rigour, Step
from algestim.search.information import Information
from algestim.search.objective import MOST_CHARTED
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.roots.options import SolverOptions


class SUR(Model):
    """Seemingly unrelated regressions: regressions on the same rows, whose errors are correlated.

    Args:
        responses: a list or dict of vectors, or a table with a column for each.
        regressors: a design matrix for each response. No intercept is added. Rows are paired by their index,
            so index groups of one long table by what they share, such as the year. Plain rising row numbers
            are paired by position.

    The parameters are the coefficients, then the errors' covariance. Profile intervals take up to 300 of
    them. The outcome is NO_MAXIMUM if the residuals can be made dependent, and NOT_IDENTIFIED for collinear
    regressors.

    Not counting regressors that all equations share, `solve` takes two equations with 80 regressors in all,
    three with 3 each, or six with 1. Three equations have 21 roots with one regressor each, and 137 with two.
    With one regressor each, the unknowns are the coefficients. Otherwise they are `t1`, `t2`, …: steps from
    least squares along standardised regressors that are not shared. Most systems of three or more equations
    add `g11`, `g12`, …: the scaled residuals' inner products.

    >>> responses = {"y": [1, 3, 2, 5, 4], "z": [2, 1, 4, 3, 7]}
    >>> SUR(responses, {"y": [1, 2, 3, 4, 5], "z": [1, 1, 2, 2, 3]}).fit().optimality.name
    'PROVED'
    """

    title = "Seemingly unrelated regressions"

    def __init__(self, responses: Any, regressors: Any) -> None:
        designs, keys = parts(regressors, "regressors")
        if isinstance(responses, np.ndarray) and responses.ndim == 2 and len(responses) != len(designs):
            responses = responses.T
        columns, labels = parts(responses, "responses")
        if not columns or len(columns) != len(designs):
            raise InputError(
                f"There are {len(columns)} responses and {len(designs)} design matrices; give one each."
            )
        pairs = [list(pair) for pair in zip(columns, in_order(designs, keys, labels), strict=True)]
        columns, designs = map(list, zip(*match_equations(pairs, "The responses and designs"), strict=True))
        self._labels, self._index = labels, _index_of([*columns, *designs])
        ys = [vector(column, f"Response {place} (from 0)") for place, column in enumerate(columns)]
        tables = [table(design, f"Design matrix {place} (from 0)") for place, design in enumerate(designs)]
        self._designs, self._columns = [rows.copy() for rows, _ in tables], [names for _, names in tables]
        if len(lengths := {len(part) for part in (*ys, *self._designs)}) > 1:
            raise InputError(
                f"All responses and designs need the same rows, but they have {sorted(lengths)}."
            )
        self.nobs, self.size = len(ys[0]), len(ys)
        self.names = _names(labels, tables)
        self._ends = np.cumsum([design.shape[1] for design in self._designs])
        self._count = int(self._ends[-1])
        self._take(ys)

    def _take(self, responses: list[Floats]) -> None:
        self._responses = np.column_stack(responses)
        self._failure, self._open_infinity = None, False
        try:
            self._regressions = compress(responses, self._designs)
        except Collinear as fault:
            place, flat, dimension = fault.args
            names = self.names[self._ends[place] - len(flat) : self._ends[place]]
            self._failure = not_identified(
                f"The columns of design matrix {place} (from 0) are linearly dependent. Leave one out.",
                direction=dict.fromkeys(self.names, 0.0) | dict(zip(names, flat.tolist(), strict=True)),
                dimension=dimension,
            )
            self._regressions = []
            return
        dependent, self._open_infinity = dependent_responses(self._regressions)
        if dependent:
            self._failure = no_maximum(
                f"Some coefficients make the residuals of responses {dependent} (from 0) linearly "
                "dependent, so the likelihood grows without bound. Add observations, or drop regressors."
            )

    def root_search(self) -> RegressionRoots:
        if self._failure:
            raise InputError(f"There are no equations to solve. {self._failure.reason}")
        return RegressionRoots(self._regressions, self.nobs, self._open_infinity)

    def objective(self) -> Steps:
        if self._failure:
            raise InputError(self._failure.reason)
        return Steps(self._regressions, self.nobs)

    def bounder(self) -> Concavity | None:
        return None if self._open_infinity else Concavity(self.objective())

    def search_special(self, options: SolverOptions) -> Search | None:
        return self._failure

    def complete(self, search: Search, options: SolverOptions) -> Search:
        if search.failure or not self._open_infinity:
            return search
        reason = "A response lies in the span of all the regressors: infinity may be as likely."
        return replace(search, findings=[Step(Rigour.GAP, reason)])

    def _split(self, params: Floats) -> tuple[list[Floats], Floats]:
        *coefficients, entries = np.split(params, self._ends)
        return coefficients, symmetric(entries, self.size)

    def _residuals(self, coefficients: list[Floats]) -> Floats:
        if self._failure and not self._regressions:
            raise InputError(self._failure.reason)
        return np.column_stack(
            [
                own.residual - own.basis @ np.linalg.solve(own.directions, beta - own.least_squares)
                for own, beta in zip(self._regressions, coefficients, strict=True)
            ]
        )

    def loglik(self, params: Any) -> float:
        coefficients, sigma = self._split(parameters(params, self.names))
        residuals = self._residuals(coefficients)
        return normal_loglik(sigma, residuals.T @ residuals / self.nobs, self.nobs)

    def information(self, params: Floats) -> Information:
        return self.objective().information(params)

    def chart(self, params: Floats) -> tuple[Joint, Floats] | None:
        if len(params) > MOST_CHARTED:
            return None
        chart = Joint(self.objective())
        return chart, chart.locate(params)

    def ranges(self) -> Floats:
        ranges, (rows, columns) = super().ranges(), triangle(self.size)
        ranges[self._count :][rows == columns, 0] = 0
        return ranges

    def data_key(self) -> tuple[Floats]:
        return (self._responses,)

    def scores(self, params: Floats) -> Floats:
        precision, (rows, columns) = np.linalg.inv(self._split(params)[1]), triangle(self.size)
        weighted = (self._responses - self._means(params, self._designs)) @ precision
        of_sigma = (weighted[:, rows] * weighted[:, columns] - precision[rows, columns]) / (
            1 + (rows == columns)
        )
        return np.hstack(
            [*(X * own[:, None] for X, own in zip(self._designs, weighted.T, strict=True)), of_sigma]
        )

    def _means(self, params: Floats, designs: list[Floats]) -> Floats:
        return np.column_stack([X @ beta for X, beta in zip(designs, self._split(params)[0], strict=True)])

    def _table(self, values: Floats, index: Any) -> pd.DataFrame:
        return pandas().DataFrame(values, index, self._labels or [f"y{k + 1}" for k in range(self.size)])

    def fittedvalues(self, params: Floats) -> pd.DataFrame:
        return self._table(self._means(params, self._designs), self._index)

    def resid(self, params: Floats) -> pd.DataFrame:
        return self._table(self._responses - self._means(params, self._designs), self._index)

    def predict(self, params: Floats, regressors: Any = None) -> pd.DataFrame:
        """`regressors` is a new design for each response, or one DataFrame with all their columns."""
        if regressors is None:
            return self.fittedvalues(params)
        designs, keys = (
            ([regressors] * self.size, None) if is_frame(regressors) else parts(regressors, "regressors")
        )
        if len(designs) != self.size:
            raise InputError(f"Give a design for each of the {self.size} responses, not {len(designs)}.")
        equations = [[design] for design in in_order(designs, keys, self._labels)]
        designs = [design for (design,) in match_equations(equations, "The new designs")]
        tables = list(map(new_rows, designs, self._designs, self._columns))
        if len(lengths := {len(rows) for rows in tables}) > 1:
            raise InputError(f"All new designs need the same rows, but they have {sorted(lengths)}.")
        return self._table(self._means(params, tables), _index_of(designs))

    def on_data_of(self, other: SUR) -> Self:
        return self._with_responses(other._responses)

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        errors = np.linalg.cholesky(self._split(params)[1]) @ rng.standard_normal((self.size, self.nobs))
        return self._with_responses(self._means(params, self._designs) + errors.T)

    def _with_responses(self, responses: Floats) -> Self:
        other = copy.copy(self)
        other._take(list(responses.T))
        return other


def _index_of(members: list[Any]) -> Any:
    """The labels of the rows, if all that have some agree."""
    indexes = [member.index for member in members if is_pandas(member)]
    return indexes[0] if indexes and all(map(indexes[0].equals, indexes)) else None


def _names(labels: Labels, tables: list[tuple[Floats, Labels]]) -> tuple[str, ...]:
    labels = None if labels == tuple(map(str, range(len(tables)))) else labels
    names = []
    for place, (rows, columns) in enumerate(tables):
        stem = indexed("beta", labels, 1, place)
        suffixes = columns or (range(1, rows.shape[1] + 1) if rows.shape[1] > 1 else ())
        names += [f"{stem}_{suffix}" for suffix in suffixes] or [stem]
    return (
        *names,
        *(indexed("s", labels, len(tables), *pair) for pair in zip(*triangle(len(tables)), strict=True)),
    )
