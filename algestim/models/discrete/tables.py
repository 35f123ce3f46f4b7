"""What the models for a table of counts share."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats, distinct
from algestim.inference.fit import Fit
from algestim.inference.model import Model
from algestim.inference.summary import Table, json_number
from algestim.inference.tails import chi_square_tail

_SPARSE = 5  # observations for each cell, below which the χ² law is a poor guide


@dataclass(frozen=True, eq=False, repr=False)
class TableFit(Fit):
    """A fit with the tests of its model against the saturated one."""

    model: TableModel

    @cached_property
    def _seen(self) -> tuple[Floats, Floats]:
        observed, fitted = self.model.observed_and_fitted(self.values)
        return observed[observed > 0], fitted[observed > 0]

    @property
    def df(self) -> int:
        """The degrees of freedom of `deviance` and `chi2`."""
        return self.model.residual_df()

    @property
    def deviance(self) -> float:
        """G², the likelihood ratio statistic against the saturated model."""
        observed, fitted = self._seen
        return max(float(2 * observed @ np.log(observed / fitted)), 0.0)

    @property
    def chi2(self) -> float:
        """Pearson's X²."""
        observed, fitted = self._seen
        with np.errstate(all="ignore"):
            return max(float(observed @ (observed / fitted - 1)), 0.0)

    @property
    def pvalue(self) -> float:
        """That of `deviance` by the χ² law; NaN without degrees of freedom."""
        return chi_square_tail(float(self.df), self.deviance) if 0 < self.df < 1e300 else math.nan


class TableModel(Model):
    """A model whose parameters are all probabilities, and whose fit has tests against the saturated model."""

    fit_class: type[TableFit] = TableFit

    @property
    @abstractmethod
    def cell_count(self) -> int:
        """The number of cells, empty ones included."""

    @abstractmethod
    def observed_and_fitted(self, params: Floats) -> tuple[Floats, Floats]:
        """The counts of the cells. Empty cells may be left out."""

    def residual_df(self) -> int:
        return self.cell_count - 1 - self.df_model

    def ranges(self) -> Floats:
        return np.tile([0.0, 1.0], (len(self.names), 1))

    def describe_misfit(self, fit: TableFit) -> str:
        text = f"Against the saturated model, G² = {fit.deviance:.6g} and Pearson's X² = {fit.chi2:.6g}"
        if fit.df < 10**9:
            text += f", on {fit.df:,} degree{'s' * (fit.df != 1)} of freedom"
        if fit.df <= 0:
            return f"{text}."
        if fit.nobs < _SPARSE * self.cell_count:
            return f"{text}. The table is too sparse to trust their χ² law."
        return f"{text}; G² has the p-value {fit.pvalue:.3g}."

    def describe_fit(self, fit: TableFit) -> list[str | Table]:
        return [self.describe_misfit(fit)]

    def fit_details(self, fit: TableFit) -> dict[str, Any]:
        statistics = {"deviance": fit.deviance, "chi2": fit.chi2, "pvalue": fit.pvalue}
        return {"df": fit.df} | {name: json_number(value) for name, value in statistics.items()}


def cell_names(shape: tuple[int, ...], levels: Sequence[Iterable[str]] | None = None) -> tuple[str, ...]:
    """Those of the cells' probabilities, such as `p_south_yes`, or `p12` without `levels`."""
    if levels:
        return distinct(("_".join(["p", *cell]) for cell in product(*levels)), "The cells of counts")
    gap = "_" * (max(shape) > 9)
    return tuple("p" + gap.join(cell) for cell in product(*map(numbered_levels, shape)))


def numbered_levels(count: int) -> list[str]:
    return [str(k + 1) for k in range(count)]


def zero_face(names: Sequence[str], is_zero: NDArray[np.bool_]) -> str:
    """The piece of the boundary on which the marked probabilities vanish."""
    zeros = [f"{names[k]} = 0" for k in np.flatnonzero(is_zero).tolist()]
    return (
        ", ".join(zeros) if len(zeros) <= 4 else f"{', '.join(zeros[:3])} and {len(zeros) - 3:,} more zeros"
    )
