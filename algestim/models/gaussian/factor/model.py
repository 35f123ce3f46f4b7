"""The `FactorModel`."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.matrices import power_of_two
from algestim.data.arrays import Floats, indexed, is_count, parameters
from algestim.data.covariance import SINGULAR, Covariance, least_correlation
from algestim.inference.summary import Table, json_number
from algestim.models.gaussian.factor.bounder import OneFactor
from algestim.models.gaussian.factor.loadings import Triangle
from algestim.models.gaussian.factor.objective import Loadings, Uniquenesses
from algestim.models.gaussian.factor.roots import FactorRoots, loading_names
from algestim.models.gaussian.factor.rotation import varimax
from algestim.models.gaussian.latent import LatentFit, LatentModel
from algestim.models.gaussian.likelihood import covariance_terms
from algestim.runtime.extras import pandas
from algestim.search.candidates import Search, no_maximum
from algestim.search.evidence import Rigour
from algestim.search.information import Information
from algestim.search.objective import MOST_CHARTED
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.roots.options import SolverOptions

_MOST_WHITENED = 20  # variables; with more, the accurate form of the information takes long
_MOST_BOUNDED = 60  # variables


@dataclass(frozen=True, eq=False, repr=False)
class FactorFit(LatentFit):
    """`chi2` has Bartlett's correction, as in R's `factanal`."""

    model: FactorModel

    @property
    def uniquenesses(self) -> pd.Series:
        """The share of each variable's variance that the factors leave unexplained."""
        return pandas().Series(self.model.standardised(self.values)[1], self.model.variables)

    def varimax(self) -> pd.DataFrame:
        """The loadings for variables of variance one, rotated so that each is large or near zero."""
        columns = [f"factor{k + 1}" for k in range(self.model.factors)]
        return pandas().DataFrame(
            varimax(self.model.standardised(self.values)[0]), self.model.variables, columns
        )


class FactorModel(LatentModel):
    """Exploratory factor analysis: Σ = ΛΛᵀ + Ψ, with a diagonal Ψ.

    Args:
        data: rows of observations or a `Covariance`, of at most 1,000 variables.
        factors: their number. Only a fit with one factor can be proved; bounds are tried on up to 60
            variables.

    The parameters are the loadings, then the unique variances ψ. Λ is lower triangular, which fixes its
    rotation, and each factor's first loading is positive. The fit also has `varimax()`, `uniquenesses`, and
    the test of fit in `chi2`, `df` and `pvalue`. That test needs more rows than variables. Profile intervals
    take up to 300 parameters, and bootstrap draws take the signs of the estimate.

    The outcome is BOUNDARY if some ψ is zero, which is called a Heywood case. It is NO_MAXIMUM if `factors` +
    1 columns are dependent. It is NOT_IDENTIFIED with more parameters than covariances, or too few loadings
    that are not zero. `solve` takes 10 variables with one factor, and 5 with two.

    >>> moments = Covariance([[1, 0.56, 0.48], [0.56, 1, 0.42], [0.48, 0.42, 1]], 200)
    >>> FactorModel(moments).fit().varimax()["factor1"].round(2).tolist()
    [0.8, 0.7, 0.6]
    """

    title = "Factor model"
    fit_class = FactorFit

    def __init__(self, data: Any, factors: int = 1) -> None:
        moments = Covariance.of(data)
        size = len(moments.S)
        if not is_count(factors, size - 1):
            raise InputError(
                f"factors must be a whole number from 1 and below the {size} columns, not {factors!r}."
            )
        self.factors = int(factors)
        self._triangle = Triangle(size, self.factors)
        psi = [indexed("psi", moments.labels, 1, row) for row in range(size)]
        self.names = (*loading_names(self._triangle, moments.labels), *psi)
        self.variables = moments.labels or tuple(f"x{row + 1}" for row in range(size))
        self.is_covariate = np.zeros(size, bool)
        self.take(moments)
        self._rows = None if data is moments else np.array(data, float)

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        self._spread = power_of_two(np.sqrt(moments.S.diagonal()))
        self._scatter = moments.S / self._spread / self._spread[:, None]

    @property
    def parameter_units(self) -> Floats:
        return self._triangle.units(self._spread)

    def sigma(self, params: Floats) -> Floats:
        return self._triangle.sigma(params)

    def loglik(self, params: Any) -> float:
        return -np.inf if parameters(params, self.names)[-self.size :].min() < 0 else super().loglik(params)

    # The search

    def objective(self) -> Uniquenesses:
        return Uniquenesses(self._triangle, self.moments, self.names[-self.size :])

    def bounder(self) -> OneFactor | None:
        is_small = self.factors == 1 and self.size <= _MOST_BOUNDED
        return OneFactor(self.objective(), self.moments) if is_small else None

    def root_search(self) -> FactorRoots:
        return FactorRoots(self._triangle, self.moments, self._spread, self.names[-self.size :])

    def search_special(self, options: SolverOptions) -> Search | None:
        if len(self.names) > (available := math.comb(self.size + 1, 2)):
            loadings = np.linalg.cholesky(self._scatter + np.eye(self.size) / 2)
            anywhere = np.concatenate([loadings[self._triangle.cells], np.ones(self.size)])
            return self.unidentified(
                f"The model has {len(self.names):,} parameters, but the covariance of {self.size} variables "
                f"has only {available:,}. Use fewer factors or more variables.",
                self.flat_direction(anywhere * self.parameter_units),
                rigour=Rigour.PROOF,
            )
        suspects = map(self._best_predictors, range(self.size if self.moments.singular else 0))
        return next(filter(None, map(self._collapse, suspects)), None)

    def _best_predictors(self, row: int) -> list[int]:
        """A variable, and as many others as there are factors, chosen one by one to explain it."""
        rest, chosen = self._scatter, [row]
        while len(chosen) <= self.factors and rest[row, row] > SINGULAR:
            gains = rest[row] ** 2 / np.maximum(rest.diagonal(), SINGULAR)
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            rest = rest - np.outer(rest[best], rest[best]) / max(rest[best, best], SINGULAR)
        return sorted(chosen)

    def _collapse(self, chosen: list[int]) -> Search | None:
        """Σ can become singular on dependent variables, if they are at most one more than the factors."""
        if least_correlation(self.moments.S[np.ix_(chosen, chosen)]) >= SINGULAR * len(chosen):
            return None
        vanishing = [self.names[row - self.size] for row in chosen]
        return no_maximum(
            f"The columns of {', '.join(vanishing)} are linearly dependent, so the likelihood grows "
            "without bound as those variances vanish. Leave one of the columns out.",
            direction={name: -float(name in vanishing) for name in self.names},
        )

    def complete(self, search: Search, options: SolverOptions) -> Search:
        # A climb may have found dependent columns that `search_special` passed over.
        if self.moments.singular and search.best:
            shares = self.standardised(search.best.params)[1]
            search = self._collapse(sorted(np.argsort(shares)[: self.factors + 1].tolist())) or search
        if len(self.names) > MOST_CHARTED:
            points = [
                replace(point, information=partial(self._along_boundary, point.params))
                for point in search.candidates
            ]
            search = replace(search, candidates=points)
        return super().complete(search, options)

    def flat_direction(self, params: Floats) -> Floats | None:
        flat = self._triangle.flat_direction(params / self.parameter_units)
        return None if flat is None else flat * self.parameter_units

    # Inference

    def chart(self, params: Floats) -> tuple[Loadings, Floats] | None:
        chart = Loadings(self._triangle, self.moments)
        return (chart, params / chart.units) if len(params) <= MOST_CHARTED else None

    def observed_information(self, params: Floats) -> Information:
        if self.size > _MOST_WHITENED:
            chart = Loadings(self._triangle, self.moments)
            matrix = chart.derivatives(params[None] / chart.units).curvatures[0]
            return Information(matrix / chart.units / chart.units[:, None])
        tangents = self._triangle.tangents(params)
        _, hessian, axes = covariance_terms(
            self.sigma(params), self.moments.S, tangents, self._triangle.bends
        )
        return Information(self.nobs / 2 * hessian, axes)

    def _along_boundary(self, params: Floats) -> Information:
        """For a model that has no chart, with each ψ that is zero held there."""
        free = (params[:, None] != self.ranges()).all(axis=1)
        return Information(
            self.observed_information(params).matrix[np.ix_(free, free)], np.eye(len(free))[:, free]
        )

    def ranges(self) -> Floats:
        ranges = super().ranges()
        ranges[-self.size :, 0] = 0
        return ranges

    def row_gradients(self, params: Floats, weighted: Floats) -> Floats:
        rows, columns = self._triangle.cells
        common = weighted @ self._triangle.loadings(params)
        return np.hstack([weighted[:, rows] * common[:, columns], weighted**2 / 2])

    def aligned(self, params: Floats, reference: Floats) -> Floats:
        agreement = (self.standardised(params)[0] * self.standardised(reference)[0]).sum(axis=0)
        return params * np.append(np.where(agreement < 0, -1, 1)[self._triangle.cells[1]], np.ones(self.size))

    def is_regular_within(self, smaller: Any) -> bool:
        """A further factor can vanish in many ways."""
        return False

    @property
    def test_weight(self) -> float:
        weight = self.nobs - 1 - (2 * self.size + 5) / 6 - 2 * self.factors / 3
        return weight if weight > 0 else math.nan

    def standardised(self, params: Floats) -> tuple[Floats, Floats]:
        """Λ and ψ for variables of variance one."""
        params = params / self._triangle.units(np.sqrt(self.moments.S.diagonal()))
        return self._triangle.loadings(params), params[-self.size :]

    def describe_fit(self, fit: LatentFit) -> list[str | Table]:
        loadings, shares = self.standardised(fit.values)
        heading = "varimax" if self.factors > 1 else "standardised"
        table = [[heading, *(f"factor{k + 1}" for k in range(self.factors)), "uniqueness"]]
        for name, row in zip(self.variables, np.column_stack([varimax(loadings), shares]), strict=True):
            table.append([name, *(f"{value:z.3f}" for value in row)])
        return [*super().describe_fit(fit), table]

    def fit_details(self, fit: LatentFit) -> dict[str, Any]:
        rotated = varimax(self.standardised(fit.values)[0])
        rows = {name: list(map(json_number, row)) for name, row in zip(self.variables, rotated, strict=True)}
        return super().fit_details(fit) | {"varimax": rows}
