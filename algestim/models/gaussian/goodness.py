"""How well a structured covariance matrix fits, against the unrestricted one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.fit import Fit
from algestim.inference.summary import figure, json_number
from algestim.inference.tails import chi_square_tail
from algestim.models.gaussian.likelihood import whiten
from algestim.runtime.extras import pandas

if TYPE_CHECKING:
    import pandas as pd

    from algestim.models.gaussian.structured import LatentModel

_INDICES = "chi2", "df", "pvalue", "rmsea", "cfi", "tli", "srmr"


def discrepancy(sigma: Floats, scatter: Floats) -> float:
    """log det Σ + tr Σ⁻¹S - log det S - p, from the eigenvalues of Σ⁻¹S so that nothing cancels."""
    whitener = whiten(sigma)[0]
    ratios = np.linalg.eigvalsh(whitener @ scatter @ whitener.T)
    return float((ratios - 1 - np.log(ratios)).sum())


@dataclass(frozen=True, eq=False, repr=False)
class LatentFit(Fit):
    """A fit with the χ² test of the model, and the usual indices. They are NaN if the data are singular."""

    model: LatentModel

    @cached_property
    def _sigma(self) -> Floats:
        return self.model.sigma(self.best.params)

    def _statistic(self, sigma: Floats) -> float:
        moments = self.model.moments
        return math.nan if moments.singular else self.model.test_weight * discrepancy(sigma, moments.S)

    @property
    def implied(self) -> pd.DataFrame:
        """The covariance matrix of the fitted model."""
        return pandas().DataFrame(self._sigma, self.model.variables, self.model.variables, copy=True)

    @cached_property
    def chi2(self) -> float:
        """The likelihood ratio statistic against an unrestricted covariance matrix."""
        return self._statistic(self._sigma)

    @property
    def df(self) -> int:
        """The degrees of freedom of `chi2`."""
        return self._covariances + self.model.size - self.model.covariate_count - self.model.df_model

    @property
    def _covariances(self) -> int:
        """Those that the model explains."""
        return math.comb(self.model.size, 2) - math.comb(self.model.covariate_count, 2)

    @property
    def pvalue(self) -> float:
        """The p-value of `chi2`; NaN without degrees of freedom."""
        return chi_square_tail(self.df, self.chi2) if self.df > 0 else math.nan

    @property
    def _excess(self) -> float:
        return float(np.maximum(self.chi2 - self.df, 0))

    @property
    def rmsea(self) -> float:
        """The root mean square error of approximation."""
        return math.sqrt(self._excess / (self.df * self.nobs)) if self.df > 0 else 0.0

    @cached_property
    def _baseline(self) -> float:
        """The statistic of the model in which only covariates covary."""
        scatter, given = self.model.moments.S, self.model.is_covariate
        return self._statistic(np.where(np.outer(given, given), scatter, np.diag(scatter.diagonal())))

    @property
    def cfi(self) -> float:
        """The comparative fit index."""
        return (
            1 - self._excess / max(self._excess, self._baseline - self._covariances) if self._excess else 1.0
        )

    @property
    def tli(self) -> float:
        """The Tucker-Lewis index."""
        if not (self.df > 0 and self._covariances) or self._baseline == self._covariances:
            return 1.0
        return 1 - (self.chi2 / self.df - 1) / (self._baseline / self._covariances - 1)

    @property
    def srmr(self) -> float:
        """The standardised root mean square residual."""
        scatter = self.model.moments.S
        deviations = np.sqrt(scatter.diagonal())
        residuals = (scatter - self._sigma) / deviations / deviations[:, None]
        return float(np.sqrt(np.mean(residuals[np.triu_indices(len(scatter))] ** 2)))


def indices(fit: LatentFit) -> dict[str, float | None]:
    return {name: json_number(getattr(fit, name)) for name in _INDICES} | {"df": fit.df}


def verdict(fit: LatentFit) -> str:
    """The test and the indices as a paragraph."""
    if math.isnan(fit.chi2):
        return "There is no test of fit: the data's covariance matrix is singular, or has too few rows."
    if fit.df <= 0:
        return "There is no test of fit: the model has no degrees of freedom."
    edge = " On the boundary, the p-value is only a guide." if fit.best.face else ""
    return (
        f"Test of fit: chi2 = {figure(round(fit.chi2, 6))} on {fit.df:,} degree{'s' * (fit.df > 1)} of "
        f"freedom, p = {fit.pvalue:.3g}. RMSEA {fit.rmsea:.3f}, CFI {fit.cfi:.3f}, TLI {fit.tli:.3f}, "
        f"SRMR {fit.srmr:.3f}.{edge}"
    )
