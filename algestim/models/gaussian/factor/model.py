"""The `FactorModel`."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.expression import Expression
from algestim.algebra.matrices import determinant, power_of_two, symmetric, triangle
from algestim.algebra.system import System
from algestim.data.arrays import Floats, Labels, indexed, is_count, parameters
from algestim.data.covariance import SINGULAR, Covariance, least_correlation
from algestim.inference.summary import Table, json_number
from algestim.models.core.algebraic import Description, search_roots
from algestim.models.gaussian.factor import lawley
from algestim.models.gaussian.factor.bounder import OneFactor
from algestim.models.gaussian.factor.loadings import Triangle, signs
from algestim.models.gaussian.factor.objective import Loadings, Uniquenesses
from algestim.models.gaussian.factor.rotation import varimax
from algestim.models.gaussian.goodness import LatentFit
from algestim.models.gaussian.likelihood import covariance_terms, normal_logliks
from algestim.models.gaussian.structured import LatentModel
from algestim.roots.evidence import RootBound
from algestim.roots.options import Settings, is_native
from algestim.runtime.extras import pandas
from algestim.search.candidates import Candidate, Search, no_maximum
from algestim.search.critical.units import Units
from algestim.search.evidence import Rigour, Step
from algestim.search.information import Information
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.roots.options import SolverOptions

_FEW_PATHS = 1000  # cost no more than branch and bound, and show every critical point
_MOST_WHITENED = 20  # variables; with more, the accurate form of the information takes long
_MOST_BOUNDED = 60  # variables
_MOST_CHARTED = 300  # parameters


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
    """Exploratory factor analysis. `data` is rows of observations or a `Covariance`.

    The parameters are the loadings, then the unique variances ψ. Λ is lower triangular, which fixes its
    rotation, and each factor's first loading is positive. The fit also has `varimax()`, `uniquenesses`, and
    the test of fit in `chi2`, `df` and `pvalue`.

    >>> moments = Covariance([[1, 0.56, 0.48], [0.56, 1, 0.42], [0.48, 0.42, 1]], 200)
    >>> FactorModel(moments).fit().varimax()["factor1"].round(2).tolist()
    [0.8, 0.7, 0.6]
    """

    title = "Factor model"
    fit_class = FactorFit
    path_limit = 10**5

    def __init__(self, data: Any, factors: int = 1) -> None:
        moments = Covariance.of(data)
        size = len(moments.S)
        if not is_count(factors, size - 1):
            raise InputError(
                f"factors must be a whole number from 1 and below the {size} columns, not {factors!r}."
            )
        self.factors = int(factors)
        if self.factors == 1:
            self.generic_start = "polyhedral"  # its 3ᵖ paths nearly all end at roots
        self._triangle = Triangle(size, self.factors)
        psi = [indexed("psi", moments.labels, 1, row) for row in range(size)]
        self.names = (*self._loading_names(moments.labels), *psi)
        self.variables = moments.labels or tuple(f"x{row + 1}" for row in range(size))
        self.is_covariate = np.zeros(size, bool)
        self.take(moments)
        self._rows = None if data is moments else np.array(data, float)

    def _loading_names(self, labels: Labels) -> tuple[str, ...]:
        return tuple(
            indexed("lambda", labels, 1, row) + (f"_{column + 1}" if self.factors > 1 else "")
            for row, column in zip(*(cells.tolist() for cells in self._triangle.cells), strict=True)
        )

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        self._spread = power_of_two(np.sqrt(moments.S.diagonal()))
        self.statistics = (moments.S / self._spread / self._spread[:, None])[triangle(self.size)]
        self.constants = np.concatenate([[moments.n], self._spread])

    @property
    def shape(self) -> Hashable:
        return self.size, self.factors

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

    def roots_pay(self, options: SolverOptions, count: int) -> bool:
        """Only for one factor do the roots meet a bound, and so prove the estimate."""
        return self.factors == 1 and self.path_count() <= min(
            options.get("max_paths") or _FEW_PATHS, _FEW_PATHS
        )

    def search_real(self, options: SolverOptions) -> Search:
        """Where the boxes of one factor stay open, its many roots may still give a proof."""
        search = super().search_real(options)
        limit = options.get("max_paths") or self.path_limit * min(Settings.read(options).effort, 1)
        ceiling = search.ceiling() if search.ceiling else None
        if search.failure or (ceiling and ceiling.is_tight):
            return search
        if not (self.factors == 1 and _FEW_PATHS < self.path_count() <= limit and is_native(options)):
            return search
        found = search_roots([self], options)[0]
        return self.complete_roots(found, options) if found.rigour is Rigour.PROOF else search

    def search_special(self, options: SolverOptions) -> Search | None:
        if len(self.names) > len(self.statistics):
            loadings = np.linalg.cholesky(symmetric(self.statistics, self.size) + np.eye(self.size) / 2)
            anywhere = np.concatenate([loadings[self._triangle.cells], np.ones(self.size)])
            return self.unidentified(
                f"The model has {len(self.names):,} parameters, but the covariance of {self.size} variables "
                f"has only {len(self.statistics):,}. Use fewer factors or more variables.",
                self.flat_direction(anywhere * self.parameter_units),
                rigour=Rigour.PROOF,
            )
        suspects = map(self._best_predictors, range(self.size if self.moments.singular else 0))
        return next(filter(None, map(self._collapse, suspects)), None)

    def _best_predictors(self, row: int) -> list[int]:
        """A variable, and as many others as there are factors, chosen one by one to explain it."""
        rest, chosen = symmetric(self.statistics, self.size), [row]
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
        if self.moments.singular and (
            admissible := [point for point in search.candidates if point.admissible]
        ):
            shares = self.standardised(max(admissible, key=lambda point: point.loglik).params)[1]
            search = self._collapse(sorted(np.argsort(shares)[: self.factors + 1].tolist())) or search
        if len(self.names) > _MOST_CHARTED:
            points = [
                replace(point, information=partial(self._along_boundary, point.params))
                for point in search.candidates
            ]
            search = replace(search, candidates=points)
        return super().complete(search, options)

    def flat_direction(self, params: Floats) -> Floats | None:
        flat = self._triangle.flat_direction(params / self.parameter_units)
        return None if flat is None else flat * self.parameter_units

    # The equations

    def units(self) -> Units:
        return Units(np.zeros(self._triangle.count), self._spread[self._triangle.cells[0]])

    def root_bound(self) -> RootBound | None:
        """For one factor: Bézout's 3ᵖ, less 3p double points. docs/root-counts.md has the proof."""
        if self.factors > 1 or self.size < 3:
            return None
        return RootBound.proved(3**self.size - 6 * self.size, "the bound for one factor")

    def path_count(self) -> int:
        return bound.count if (bound := self.root_bound()) else int(3**self._triangle.count)

    def can_start_afresh(self) -> bool:
        """With several factors no bound is met, and from scratch most paths end on singular sets."""
        return self.factors == 1

    @property
    def skips_endgame(self) -> bool:
        """Exact zeros in S or its inverse send many paths to singular ends; bounds settle that sooner."""
        return True

    def symmetries(self) -> Callable[[Any], list[Any]]:
        return lawley.SignChanges(self._triangle)

    def family_system(self) -> System:
        return lawley.lawley_equations(self._triangle, self._loading_names(None))

    def guards(self, system: System) -> tuple[Expression, ...]:
        if not self.moments.singular:
            return ()
        scatter = symmetric(self.statistics, self.size)
        return (determinant(lawley.lawley_terms(self._triangle, system.variables, scatter)[2]),)

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        n, spread = constants[0], constants[1:]
        loadings, scatter = self._triangle.loadings(points), symmetric(statistics, self.size)
        sigma, diagonal = (loadings[:, None] * loadings).sum(axis=2), np.diag_indices(self.size)
        psi = scatter[diagonal] - sigma[diagonal]
        sigma[diagonal] = scatter[diagonal]
        loglik = normal_logliks(sigma, scatter, n)[0] - n * np.log(spread).sum(axis=0)
        return Description(np.concatenate([points, psi]) * self._triangle.units(spread), loglik, psi)

    def complete_roots(self, search: Search, options: SolverOptions) -> Search:
        if self.factors > 1 or search.rigour is Rigour.GAP:
            # The embedded engine's roots are then dropped for a search of the real region.
            return search if is_native(options) else super().complete_roots(search, options)
        units = self.parameter_units
        candidates = [
            replace(point, mirror=bool(signs((point.params / units)[: self.size, None]).item() < 0))
            for point in search.candidates
        ]
        candidates += map(self._heywood, range(self.size))
        return replace(
            search,
            findings=[Step(search.rigour, f"{search.reason} Every Heywood case was compared.")],
            candidates=candidates,
        )

    def _heywood(self, row: int) -> Candidate:
        """With ψ = 0 the variable is itself the one factor."""
        scatter = self.moments.S
        loadings = scatter[row] / np.sqrt(scatter[row, row])
        psi = (scatter.diagonal() - loadings**2) * (np.arange(self.size) != row)
        params = np.concatenate([loadings * signs((loadings / self._spread)[:, None]).item(), psi])
        weights = np.linalg.inv(self.sigma(params))[row]
        pressed = weights @ scatter @ weights <= weights[row]  # the likelihood would rise with ψ < 0
        return Candidate(
            params,
            self.loglik(params),
            face=f"{self.names[self.size + row]} = 0",
            kind=Kind.MAXIMUM if pressed else Kind.SADDLE,
            bounds=partial(lawley.enclose_heywood, self.statistics, self._spread, self.nobs, row),
        )

    # Inference

    def chart(self, params: Floats) -> tuple[Loadings, Floats] | None:
        chart = Loadings(self._triangle, self.moments)
        return (chart, params / chart.units) if len(params) <= _MOST_CHARTED else None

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
