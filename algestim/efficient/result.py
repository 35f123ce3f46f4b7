"""The results of `estimate`, for one data set and for many."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.efficient.estimators import Draft
from algestim.efficient.selection import Status
from algestim.efficient.submodel import Submodel
from algestim.inference.estimating.solving import missing_roots
from algestim.inference.summary import Summary, Table, figure, json_number
from algestim.inference.wald import WaldResult, spread
from algestim.runtime.extras import pandas
from algestim_bridges.errors import NoEstimate

if TYPE_CHECKING:
    import pandas as pd

    from algestim.roots.result import Completeness, Roots


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """The result of `estimate` for a table: `params`, `bse` and `bias` have a row for each data set.

    Rows without an estimate hold NaN, and `status` says why. Indexing gives one `Estimate`.

    >>> from algestim.efficient import PeriodicGaussian
    >>> PeriodicGaussian().estimate([[-2, -2, -0.5], [-2, 2, -0.5]]).params["a"].round(3).tolist()
    [0.5, -0.5]
    """

    _model: Submodel
    title: str
    method: str
    form: str | None
    order: int
    bias_corrected: bool
    statistics: Array
    sizes: Array
    _draft: Draft
    _uncorrected: Array
    _bias: Array
    covariances: Array
    index: Any = None

    def _frame(self, values: Array) -> pd.DataFrame:
        return pandas().DataFrame(values, self.index, self._model.unknowns, copy=True)

    @property
    def params(self) -> pd.DataFrame:
        return self._frame(self._draft.points)

    @property
    def bse(self) -> pd.DataFrame:
        return self._frame(spread(self.covariances))

    @property
    def bias(self) -> pd.DataFrame:
        """The estimated bias of the uncorrected estimates."""
        return self._frame(self._bias)

    @property
    def status(self) -> list[Status]:
        return list(self._draft.status)

    @property
    def found(self) -> Array:
        return np.asarray(self._draft.status == Status.FOUND)

    @property
    def completeness(self) -> list[Completeness | None]:
        """How sure it is that no root is missing; None where no equations were solved."""
        return list(self._draft.completeness)

    def __len__(self) -> int:
        return len(self.statistics)

    def __getitem__(self, row: int) -> Estimate:
        """One data set's estimate. Raises `NoEstimate` where there is none."""
        row = range(len(self))[operator.index(row)]
        if failure := self.failure(row):
            raise failure
        return Estimate(self._model.unknowns, self, row)

    def failure(self, row: int) -> NoEstimate | None:
        """The error that asking for this data set's estimate would raise."""
        status = self._draft.status[row]
        if status is Status.FOUND:
            return None
        cause = status.value
        if status is Status.NO_ADMISSIBLE_ROOT:
            cause += self._model.domain.aside
            if self.method == "mle":
                cause += ". Any maximum is on the edge, at a singular point of the model, or not isolated"
        if doubt := missing_roots(self._draft.completeness[row]):
            return NoEstimate(f"No {self.method} estimate was found. {doubt} Among the others, {cause}.")
        return NoEstimate(f"There is no {self.method} estimate: {cause}.")

    def __iter__(self) -> Iterator[Estimate]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<{self.title}: {self.method} estimates for {self.found.sum():,} of {len(self):,} data sets>"


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(WaldResult):
    """The result of `estimate` for one data set.

    Its covariance is the inverse Fisher metric over n, and NaN if n was not given. Its intervals stay inside
    the family's domain.

    >>> from algestim.efficient import PeriodicGaussian
    >>> fit = PeriodicGaussian().estimate([-2, -2, -0.5], n=50)
    >>> fit.params.round(3).to_dict(), fit.order
    ({'a': 0.5}, 2)
    """

    names: tuple[str, ...]
    _batch: Estimates
    _row: int

    @property
    def values(self) -> Array:
        return np.array(self._batch._draft.points[self._row])

    @property
    def covariance(self) -> Array:
        return np.array(self._batch.covariances[self._row])

    @property
    def ranges(self) -> Array:
        return self._batch._model.ranges.around(self.values)

    @property
    def method(self) -> str:
        return self._batch.method

    @property
    def order(self) -> int:
        """1 or 2: the order of efficiency, the second being reached once the bias is corrected."""
        return self._batch.order

    @property
    def nobs(self) -> float:
        return float(self._batch.sizes[self._row])

    @property
    def statistic(self) -> Array:
        return np.array(self._batch.statistics[self._row])

    @property
    def uncorrected(self) -> pd.Series:
        return pandas().Series(self._batch._uncorrected[self._row], self.names, copy=True)

    @property
    def bias(self) -> pd.Series:
        """The estimated bias of the uncorrected estimate, to order 1/n."""
        return pandas().Series(self._batch._bias[self._row], self.names, copy=True)

    @property
    def loglik(self) -> float:
        """For each observation, without the terms that hold no parameter."""
        return float(self._loglik(self.values[None])[0])

    @property
    def ties(self) -> int:
        """How many other roots are as good as the one chosen."""
        return int(self._batch._draft.ties[self._row])

    @property
    def completeness(self) -> Completeness | None:
        """How sure it is that no root is missing; None for an explicit approximation."""
        return self._batch._draft.completeness[self._row]  # type: ignore[no-any-return]

    @property
    def roots(self) -> Roots | None:
        """All complex roots of the estimating equations; None for an explicit approximation."""
        fetch = self._batch._draft.roots.get(self._row)
        return fetch() if fetch else None

    def _loglik(self, points: Array) -> Array:
        return self._batch._model.loglik(points, self.statistic[None])

    def _admissible(self) -> Array:
        draft = self._batch._draft
        points = draft.candidates[draft.owner == self._row]
        chosen = (points == self._batch._uncorrected[self._row]).all(axis=1)
        loglik = self._loglik(points)
        return np.column_stack([points, loglik])[np.lexsort([-loglik, ~chosen])]

    @property
    def candidates(self) -> pd.DataFrame:
        """The admissible roots with their `loglik`: the chosen one, then the others by likelihood."""
        return pandas().DataFrame(self._admissible(), columns=[*self.names, "loglik"])

    def summary(self, alpha: float = 0.05) -> Summary:
        batch, roots = self._batch, self.roots
        table, bias = self._table(alpha), batch._bias[self._row]
        if not np.isnan(bias).all():
            cells = ["bias removed" if batch.bias_corrected else "bias", *map(figure, bias)]
            table = [[*row, cell] for row, cell in zip(table, cells, strict=True)]
        unbiased = batch.bias_corrected or self.method == "adjusted-score"
        efficiency = "second order" + ("" if unbiased else ", once the bias is corrected")
        blocks: list[str | Table] = [
            table,
            f"Method: {self.method}{f', {batch.form} form' if batch.form else ''}. "
            f"Efficiency: {efficiency if self.order == 2 else 'first order'}.",
        ]
        if roots is not None:
            blocks.append(
                f"Roots: {len(roots):,} complex, {roots.is_real.sum():,} real, {len(self._admissible()):,} "
                f"admissible. Completeness: {roots.completeness.name}."
            )
        if self.method == "mle":
            claim = missing_roots(self.completeness) or "No root has a higher likelihood."
            blocks.append(f"{claim} The edge and singular points were only sampled.")
        if self.ties:
            blocks.append(f"Tie: {self.ties + 1} roots are equally good; see `candidates`.")
        size = "" if math.isnan(self.nobs) else f", n = {self.nobs:,.15g}"
        return Summary.of(batch.title + size, blocks)

    def to_dict(self) -> dict[str, Any]:
        """The result in the types of JSON."""
        batch = self._batch
        return {
            "model": batch.title,
            "method": self.method,
            "form": batch.form,
            "order": self.order,
            "nobs": json_number(self.nobs),
            "statistic": self.statistic.tolist(),
            "params": self._named(self.values),
            "bse": self._named(self.standard_errors),
            "bias": self._named(batch._bias[self._row]),
            "bias_corrected": batch.bias_corrected,
            "loglik": json_number(self.loglik),
            "ties": self.ties,
            "completeness": self.completeness and self.completeness.name,
            "candidates": [
                {"params": self._named(row[:-1]), "loglik": json_number(row[-1])}
                for row in self._admissible()
            ],
        }
