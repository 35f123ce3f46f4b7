"""Normal models that restrict the covariance matrix alone."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.data.arrays import Floats, centered, parameters
from algestim.data.covariance import Covariance
from algestim.data.labels import listed
from algestim.inference.model import Model
from algestim.models.gaussian.goodness import LatentFit, discrepancy, indices, verdict
from algestim.models.gaussian.likelihood import normal_loglik, whiten
from algestim.search.candidates import Search, not_identified
from algestim.search.evidence import Rigour, Step, proof_gap
from algestim.search.information import Information
from algestim.search.statuses import Kind, Outcome
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from algestim.inference.summary import Table
    from algestim.roots.options import SolverOptions

_EXACT = 1e-18  # a discrepancy, which is about the square of the relative misfit
_PROBE = 1e-3  # a step for a second difference, in standard units


class CovarianceModel(Model):
    """The mean is the sample mean; a subclass says how the parameters give the covariance."""

    moments: Covariance

    @abstractmethod
    def sigma(self, params: Floats) -> Floats:
        """The covariance matrix."""

    def take(self, moments: Covariance) -> None:
        """Set all that depends on the data."""
        self.moments, self.nobs = moments, moments.n

    @property
    def size(self) -> int:
        return len(self.moments.S)

    def with_moments(self, moments: Covariance) -> Self:
        other = object.__new__(type(self))  # a shallow copy, in a third of the time of copy.copy
        other.__dict__.update(self.__dict__)
        other.take(moments)
        return other

    @classmethod
    def build_many(cls, datasets: Iterable[Any], settings: Mapping[str, Any]) -> Iterator[Self]:
        for _, run in groupby(Covariance.of_each(datasets), lambda moments: (len(moments.S), moments.labels)):
            (first,) = super().build_many([next(run)], settings)
            yield first
            yield from map(first.with_moments, run)  # noqa: B031

    def loglik(self, params: Any) -> float:
        return normal_loglik(self.sigma(parameters(params, self.names)), self.moments.S, self.nobs)

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return self.with_moments(self.moments.redraw(self.sigma(params), rng))

    def data_key(self) -> tuple[Any, ...]:
        return self.moments.S, np.array(self.nobs)

    def on_data_of(self, other: CovarianceModel) -> Self:
        return self.with_moments(other.moments)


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
        steps = dict(
            zip(self.names, (direction / direction[np.abs(direction).argmax()] + 0.0).tolist(), strict=True)
        )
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
        """Where the model folds over itself, Σ has a flat direction and yet the maximum is strict."""
        step = _PROBE * flat / np.abs(flat / self.parameter_units).max()
        sigma = self.sigma(params)
        whitener = whiten(sigma)[0]
        bend = whitener @ (self.sigma(params + step) + self.sigma(params - step) - 2 * sigma) @ whitener.T
        misfit = np.eye(self.size) - whitener @ self.moments.S @ whitener.T
        return bool((bend * misfit).sum() > 1e-5 * (np.linalg.norm(bend) + _PROBE**2))

    def describe_fit(self, fit: LatentFit) -> list[str | Table]:
        return [verdict(fit)]

    def fit_details(self, fit: LatentFit) -> dict[str, Any]:
        return dict(indices(fit))
