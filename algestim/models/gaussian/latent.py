"""What factor models and structural equations share: a test of identification, and one of fit."""

from __future__ import annotations

import math
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.data.arrays import Floats, centered
from algestim.data.covariance import Covariance
from algestim.data.labels import listed
from algestim.inference.fit import Fit
from algestim.inference.summary import figure, json_number
from algestim.inference.tails import chi_square_tail
from algestim.models.gaussian.likelihood import discrepancy, normal_loglik, whiten
from algestim.models.gaussian.structured import CovarianceModel
from algestim.runtime.extras import pandas
from algestim.search.candidates import Search, not_identified
from algestim.search.evidence import Rigour, Step, proof_gap
from algestim.search.information import Information, named_direction
from algestim.search.statuses import Kind, Outcome
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from algestim.inference.summary import Table
    from algestim.roots.options import SolverOptions


_EXACT = 1e-18  # a smaller discrepancy is a perfect fit; it is about the square of the relative error
_PROBE = 1e-3  # a step for a second difference, in standard units
_INDICES = "chi2", "df", "pvalue", "rmsea", "cfi", "tli", "srmr"


class LatentModel(CovarianceModel):
    """A model with a test of fit, whose parameters the covariance matrix may fail to determine."""

    variables: tuple[str, ...]
    is_covariate: NDArray[np.bool_]  # for each variable, whether the model is conditional on it
    _rows: Floats | None  # the observations, if they were given

    @property
    @abstractmethod
    def parameter_units(self) -> Floats:
        """The size of each parameter if all variables have variances near one."""

    @abstractmethod
    def observed_information(self, params: Floats) -> Information: ...

    @abstractmethod
    def flat_direction(self, params: Floats) -> Floats | None:
        """A direction in which Σ does not change to first order."""

    @abstractmethod
    def row_gradients(self, params: Floats, weighted: Floats) -> Floats:
        """The gradient of wᵀΣw/2 for each row w of `weighted`."""

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        self._rows = None

    @property
    def covariate_count(self) -> int:
        return int(self.is_covariate.sum())

    @property
    def test_weight(self) -> float:
        """What the discrepancy is multiplied by for the χ² test."""
        return self.nobs

    def information(self, params: Floats) -> Information:
        return self.observed_information(params)

    def kind_at(self, params: Floats) -> Kind:
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            return self.observed_information(params).kind()
        return Kind.DEGENERATE

    def scores(self, params: Floats) -> Floats:
        if self._rows is None:
            raise InputError(
                "Sandwich standard errors need the rows. Pass them in place of their covariance."
            )
        whitener = np.linalg.inv(np.linalg.cholesky(self.sigma(params)))
        weighted = centered(self._rows)[1] @ whitener.T @ whitener
        return np.asarray(
            self.row_gradients(params, weighted) - self.row_gradients(params, whitener).sum(axis=0)
        )

    def unidentified(self, cause: str, direction: Floats | None, **rest: Any) -> Search:
        """The failure, with the parameters that can change together."""
        if direction is None:
            return not_identified(cause, **rest)
        steps = named_direction(self.names, direction * np.sign(direction[np.abs(direction).argmax()]))
        moving = listed(name for name, step in steps.items() if step)
        return not_identified(f"{cause} Among those left open are {moving}.", direction=steps, **rest)

    def complete(self, search: Search, options: SolverOptions) -> Search:
        if search.failure is Outcome.NOT_IDENTIFIED and search.supremum > self._saturated - proof_gap(
            search.supremum
        ):
            return replace(search, findings=[Step(Rigour.FLOATING_POINT, search.reason)])
        if (best := search.best) is None:
            return search
        is_open = search.rigour is Rigour.GAP and not self.moments.singular
        if is_open and discrepancy(self.sigma(best.params), self.moments.S) < _EXACT:
            reason = "The fitted covariance is that of the data, which no model can beat."
            search = replace(search, findings=[Step(Rigour.FLOATING_POINT, reason)])
        if (flat := self.flat_direction(best.params)) is None or self._falls_along(flat, best.params):
            return search
        return self.unidentified(
            "A curve of parameters gives the best covariance matrix, as when a factor has too few loadings.",
            flat,
            supremum=best.loglik,
            rigour=min(search.rigour, Rigour.FLOATING_POINT),
        )

    @property
    def _saturated(self) -> float:
        """The log-likelihood of an unrestricted covariance matrix, which no model can beat."""
        scatter, given = self.moments.S, self.moments.S[np.ix_(self.is_covariate, self.is_covariate)]
        whole = np.inf if self.moments.singular else normal_loglik(scatter, scatter, self.nobs)
        return whole - normal_loglik(given, given, self.nobs)

    def _falls_along(self, flat: Floats, params: Floats) -> bool:
        """Whether the likelihood falls to second order along `flat`, so that the maximum is still strict."""
        step = _PROBE * flat / np.abs(flat / self.parameter_units).max()
        sigma = self.sigma(params)
        whitener = whiten(sigma)[0]
        bend = whitener @ (self.sigma(params + step) + self.sigma(params - step) - 2 * sigma) @ whitener.T
        misfit = np.eye(self.size) - whitener @ self.moments.S @ whitener.T
        return bool((bend * misfit).sum() > 1e-5 * (np.linalg.norm(bend) + _PROBE**2))

    def describe_fit(self, fit: LatentFit) -> list[str | Table]:
        return [_verdict(fit)]

    def fit_details(self, fit: LatentFit) -> dict[str, Any]:
        return {name: json_number(getattr(fit, name)) for name in _INDICES} | {"df": fit.df}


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
        """The number of covariances that the model explains: all but those among the covariates."""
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


def _verdict(fit: LatentFit) -> str:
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
