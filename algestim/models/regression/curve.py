"""What regressions with one numeric response share."""

from __future__ import annotations

import copy
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.data.arrays import Floats
from algestim.data.formulas.frame import as_table
from algestim.inference.model import Model
from algestim.runtime.extras import pandas

if TYPE_CHECKING:
    from algestim.inference.summary import Table


class CurveModel(Model):
    """The response is a curve plus independent errors, whose spread is the last parameter."""

    response: Floats
    index: Any  # the labels of the rows
    dropped: int
    _derived: tuple[str, ...] = ()  # cached attributes that depend on the response

    @abstractmethod
    def curve(self, coefficients: Floats, rows: Any = None) -> Floats:
        """At the rows of a table; by default, the model's own."""

    @abstractmethod
    def errors(self, spread: float, rng: np.random.Generator) -> Floats:
        """Random errors, one for each row."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._derived}

    def _with_response(self, response: Floats) -> Self:
        other = copy.copy(self)
        other.response = response
        return other

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return self._with_response(self.curve(params[:-1]) + self.errors(params[-1], rng))

    def on_data_of(self, other: Any) -> Self:
        return self._with_response(other.response)

    def data_key(self) -> tuple[Any, ...]:
        return (self.response,)

    def fittedvalues(self, params: Floats) -> Any:
        return pandas().Series(self.curve(params[:-1]), self.index)

    def resid(self, params: Floats) -> Any:
        return self.response - self.fittedvalues(params)

    def predict(self, params: Floats, rows: Any = None) -> Any:
        """The curve at new `rows`, a DataFrame or a dict of columns; by default, at the model's own."""
        if rows is None:
            return self.fittedvalues(params)
        rows = as_table(rows)
        return pandas().Series(self.curve(params[:-1], rows), rows.index)

    def describe_fit(self, fit: Any) -> list[str | Table]:
        return [f"Rows left out for missing values: {self.dropped:,}."] if self.dropped else []

    def fit_details(self, fit: Any) -> dict[str, Any]:
        return {"dropped": self.dropped}
