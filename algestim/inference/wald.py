"""An estimate with an asymptotic covariance, in the vocabulary of statsmodels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import Array, Formulas
from algestim.algebra.reading import as_list, read_expression
from algestim.inference.fit import normal_limits
from algestim.inference.summary import Summary, Table, estimate_table, json_number
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class WaldResult(ABC):
    names: tuple[str, ...]

    @property
    @abstractmethod
    def values(self) -> Array:
        """The estimate as an array."""

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """The estimate's covariance as an array; NaN where it is not known."""

    @abstractmethod
    def summary(self, alpha: float = 0.05) -> Summary: ...

    @property
    def standard_errors(self) -> Array:
        return spread(self.covariance)

    @property
    def params(self) -> pd.Series:
        return pandas().Series(self.values, self.names, copy=True)

    @property
    def bse(self) -> pd.Series:
        return pandas().Series(self.standard_errors, self.names)

    def cov_params(self) -> pd.DataFrame:
        return pandas().DataFrame(self.covariance, self.names, self.names, copy=True)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals, in columns 0 and 1."""
        return pandas().DataFrame(self.wald_limits(alpha), self.names)

    def delta(self, functions: Any) -> DeltaEstimate:
        """Functions of the parameters (rational, `log` or `exp`), with their delta-method covariance."""
        sources = as_list(functions)
        if not sources:
            raise InputError(f"`delta` needs at least one formula in {', '.join(self.names)}.")
        expressions = [read_expression(source, self.names, ("log", "exp")) for source in sources]
        slopes = Formulas(jacobian(expressions, self.names), self.names).at(self.values)
        values = Formulas(expressions, self.names).at(self.values)
        for place in np.flatnonzero(np.isnan(values))[:1]:
            raise InputError(f"{sources[place]} is not defined at the estimate.")
        return DeltaEstimate(tuple(map(str, sources)), values, slopes @ self.covariance @ slopes.T)

    def wald_limits(self, alpha: float = 0.05) -> Array:
        """`conf_int` as an array."""
        return normal_limits(self.values, self.standard_errors, alpha)

    def _table(self, alpha: float) -> Table:
        return estimate_table(self.names, self.values, self.standard_errors, self.wald_limits(alpha), alpha)

    def _named(self, values: Sequence[float] | Array) -> dict[str, float | None]:
        return dict(zip(self.names, map(json_number, values), strict=True))

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().as_html()


class DeltaEstimate(WaldResult):
    """Smooth functions of an estimate."""

    def __init__(self, names: tuple[str, ...], values: Array, covariance: Array) -> None:
        self.names, self._values, self._covariance = names, values, covariance

    @property
    def values(self) -> Array:
        return self._values

    @property
    def covariance(self) -> Array:
        return self._covariance

    def summary(self, alpha: float = 0.05) -> Summary:
        return Summary.of("Delta method", [self._table(alpha)])


def spread(covariance: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 0)))
