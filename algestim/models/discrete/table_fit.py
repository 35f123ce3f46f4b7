"""The fit of a model for a table of counts, with its tests against the saturated model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.fit import Fit
from algestim.inference.summary import json_number
from algestim.inference.tails import chi_square_tail

_SPARSE = 5  # observations for each cell, below which the χ² law is a poor guide


@dataclass(frozen=True, eq=False, repr=False)
class TableFit(Fit):
    """The model has `cell_counts(params)`, observed and fitted, and `residual_df(params)`.

    `cell_counts` may leave out empty cells.
    """

    model: Any

    @cached_property
    def _seen(self) -> tuple[Floats, Floats]:
        observed, fitted = self.model.cell_counts(self.values)
        return observed[observed > 0], fitted[observed > 0]

    @property
    def df(self) -> int:
        """The degrees of freedom of `deviance` and `chi2`."""
        return int(self.model.residual_df(self.values))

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


def describe_misfit(fit: TableFit, cells: int) -> str:
    text = f"Against the saturated model, G² = {fit.deviance:.6g} and Pearson's X² = {fit.chi2:.6g}"
    if fit.df < 10**9:
        text += f", on {fit.df:,} degree{'s' * (fit.df != 1)} of freedom"
    if fit.df <= 0:
        return f"{text}."
    if fit.nobs < _SPARSE * cells:
        return f"{text}. The table is too sparse to trust their χ² law."
    return f"{text}; G² has the p-value {fit.pvalue:.3g}."


def misfit_details(fit: TableFit) -> dict[str, Any]:
    statistics = {"deviance": fit.deviance, "chi2": fit.chi2, "pvalue": fit.pvalue}
    return {"df": fit.df} | {name: json_number(value) for name, value in statistics.items()}


def zero_face(names: list[str]) -> str:
    """The face on which these probabilities vanish."""
    shown = [f"{name} = 0" for name in names[: 3 if len(names) > 4 else 4]]
    return ", ".join(shown) + (f" and {len(names) - 3:,} more zeros" if len(names) > 4 else "")
