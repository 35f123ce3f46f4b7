"""Factor analysis: Σ = ΛΛᵀ + diag ψ."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.expression import Expression, symbols
from algestim.algebra.system import System
from algestim.data.arrays import Floats, Labels, indexed, is_count, parameters
from algestim.data.covariance import SINGULAR, Covariance, least_correlation
from algestim.inference.fit import Fit
from algestim.models.core.algebraic import Description, search_roots
from algestim.models.core.balls import ball_column, precise
from algestim.models.core.matrices import LOG_2PI, determinant, power_of_two, symmetric, triangle
from algestim.models.core.units import Units
from algestim.models.gaussian.likelihood import covariance_terms, normal_logliks, whiten
from algestim.models.gaussian.structured import CovarianceModel
from algestim.search.candidates import Bounds, Candidate, Search, enclose, no_maximum, not_identified
from algestim.search.climbing import climb, with_highest
from algestim.search.information import Information, flat_direction
from algestim.search.statuses import Kind, Optimality, weakest
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_MOST_DIRECTED = 40  # variables; with more, a flat direction takes long to find
_NEARBY = 1e-5  # relative to S
_NEGLIGIBLE = 1e-9  # a loading, in standard deviations of its variable


class FactorModel(CovarianceModel):
    """`data` is rows of observations or a `Covariance`. The parameters are the loadings, then ψ.

    Λ is lower triangular, which fixes its rotation, and each factor's first loading is positive.
    """

    title = "Factor model"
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
        self._rows, self._columns = np.tril_indices(size, 0, self.factors)
        self._count = len(self._rows)
        psi = [indexed("psi", moments.labels, 1, row) for row in range(size)]
        self.names = (*self._loading_names(moments.labels), *psi)
        self.take(moments)

    def _loading_names(self, labels: Labels) -> tuple[str, ...]:
        return tuple(
            indexed("lambda", labels, 1, row) + (f"_{column + 1}" if self.factors > 1 else "")
            for row, column in zip(self._rows.tolist(), self._columns.tolist(), strict=True)
        )

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        self._spread = power_of_two(np.sqrt(moments.S.diagonal()))
        self.statistics = (moments.S / self._spread / self._spread[:, None])[triangle(self.size)]
        self.constants = np.concatenate([[moments.n], self._spread])

    @property
    def shape(self) -> Hashable:
        return self.size, self.factors

    def _loadings(self, params: Any) -> Any:
        loadings = np.zeros((self.size, self.factors, *params.shape[1:]), params.dtype)
        loadings[self._rows, self._columns] = params[: self._count]
        return loadings

    def sigma(self, params: Floats) -> Floats:
        loadings = self._loadings(params)
        return np.asarray(loadings @ loadings.T + np.diag(params[self._count :]))

    def loglik(self, params: Any) -> float:
        return -np.inf if parameters(params, self.names)[self._count :].min() < 0 else super().loglik(params)

    def _tangents(self, params: Floats) -> Floats:
        identity = np.eye(self.size)
        halves = identity[self._rows, :, None] * self._loadings(params).T[self._columns, None]
        return np.concatenate([halves + halves.swapaxes(1, 2), identity[:, None] * identity])

    def _terms(self, params: Floats) -> tuple[Floats, Floats, Floats]:
        def curvature(slope: Floats) -> Floats:
            same_factor = self._columns == self._columns[:, None]
            return np.pad(2 * slope[np.ix_(self._rows, self._rows)] * same_factor, (0, self.size))

        return covariance_terms(self.sigma(params), self.moments.S, self._tangents(params), curvature)

    def information(self, params: Floats) -> Information:
        _, hessian, axes = self._terms(params)
        return Information(self.nobs / 2 * hessian, axes)

    def units(self) -> Units:
        return Units(np.zeros(self._count), self._spread[self._rows])

    def root_bound(self) -> int | None:
        """For one factor: Bézout's 3ᵖ, less 3p double points. docs/root-counts.md has the proof."""
        return int(3**self.size) - 6 * self.size if self.factors == 1 and self.size > 2 else None

    def path_count(self) -> int:
        return self.root_bound() or int(3**self._count)

    def can_start_afresh(self) -> bool:
        """With several factors no bound is met, and from scratch most paths end on singular sets."""
        return self.factors == 1

    @property
    def skips_endgame(self) -> bool:
        """Exact zeros in S or its inverse send many paths to singular ends; nearby data stand in for them."""
        return True

    def symmetries(self) -> Callable[[Any], list[Any]]:
        return _SignChanges(self._columns)

    def _parts(self, unknowns: tuple[str, ...], scatter: Any) -> tuple[Any, Any, Any]:
        """Λ, Ψ⁻¹Λ and I + ΛᵀΨ⁻¹Λ, with ψ = diag(S - ΛΛᵀ) as at every critical point."""
        loadings = self._loadings(np.array(symbols(unknowns)))
        weights = loadings * (1 / (scatter.diagonal() - (loadings * loadings).sum(axis=1)))[:, None]
        return loadings, weights, np.eye(self.factors, dtype=int) + loadings.T @ weights

    def family_system(self) -> System:
        """Lawley's equations. Those above the diagonal follow from the rest if Λ's diagonal is not zero."""
        unknowns = self._loading_names(None)
        moments = tuple(f"s{i + 1}_{j + 1}" for i, j in zip(*triangle(self.size), strict=True))
        scatter = symmetric(symbols(moments), self.size)
        loadings, weights, gain = self._parts(unknowns, scatter)
        equations = (scatter @ weights - loadings @ gain)[self._rows, self._columns]
        return System(tuple(equations), unknowns, moments, tuple(loadings.diagonal()[:-1]))

    def guards(self, system: System) -> tuple[Expression, ...]:
        if not self.moments.singular:
            return ()
        return (determinant(self._parts(system.variables, symmetric(self.statistics, self.size))[2]),)

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        n, spread = constants[0], constants[1:]
        loadings, scatter = self._loadings(points), symmetric(statistics, self.size)
        sigma, diagonal = (loadings[:, None] * loadings).sum(axis=2), np.diag_indices(self.size)
        psi = scatter[diagonal] - sigma[diagonal]
        sigma[diagonal] = scatter[diagonal]
        loglik = normal_logliks(sigma, scatter, n)[0] - n * np.log(spread).sum(axis=0)
        return Description(np.concatenate([points * spread[self._rows], psi * spread * spread]), loglik, psi)

    def search_special(self, options: SolverOptions) -> Search | None:
        if len(self.names) > len(self.statistics):
            loadings = np.linalg.cholesky(self.moments.S + np.diag(self._spread**2 / 2))
            anywhere = np.concatenate([loadings[self._rows, self._columns], self._spread**2])
            return not_identified(
                f"The model has {len(self.names)} parameters, but the covariance of {self.size} variables "
                f"has only {len(self.statistics)}. Use fewer factors or more variables.",
                direction=self._flat_at(anywhere) if self.size <= _MOST_DIRECTED else None,
                certainty=Optimality.PROVED,
            )
        self.check_size(options)
        # Σ can become singular only on one more variable than there are factors.
        for chosen in combinations(range(self.size), self.factors + 1) if self.moments.singular else ():
            if least_correlation(self.moments.S[np.ix_(chosen, chosen)]) < SINGULAR * len(chosen):
                vanishing = [self.names[self._count + row] for row in chosen]
                return no_maximum(
                    f"The columns of {', '.join(vanishing)} are linearly dependent, so the likelihood grows "
                    "without bound as those variances vanish. Leave one of the columns out.",
                    direction={name: -float(name in vanishing) for name in self.names},
                )
        return None

    def _flat_at(self, params: Floats) -> dict[str, float] | None:
        """A direction in which Σ does not change to first order."""
        scale = np.concatenate([self._spread[self._rows], self._spread**2])
        point = np.where(np.abs(params) > _NEGLIGIBLE * scale, params / scale, 0)
        flat = flat_direction(self._tangents(point).reshape(len(point), -1).T, _NEGLIGIBLE)
        return None if flat is None else dict(zip(self.names, (flat * scale).tolist(), strict=True))

    def _signs(self, loadings: Floats) -> Floats:
        """The sign of each factor's first loading that is not zero."""
        first = (np.abs(loadings) > _NEGLIGIBLE * self._spread[:, None]).argmax(axis=0)
        leading = loadings[first, range(self.factors)]
        return np.where(leading < -_NEGLIGIBLE * self._spread[first], -1.0, 1.0)

    def _packed(self, loadings: Floats, psi: Floats) -> Floats:
        """The parameters, from loadings in any rotation."""
        loadings = loadings @ np.linalg.qr(loadings.T).Q
        return np.concatenate([(loadings * self._signs(loadings))[self._rows, self._columns], psi])

    def _starts(self) -> Iterator[Floats]:
        """The best loadings for several ψ: shares of each variable's variance given the others."""
        scatter = self.moments.S
        regular = scatter + self.moments.singular * np.diag(scatter.diagonal())
        for shares in (np.full(self.size, 0.5), *(0.9 - 0.8 * np.eye(self.size))):
            psi = shares / np.linalg.inv(regular).diagonal()
            values, vectors = np.linalg.eigh(scatter / np.sqrt(np.outer(psi, psi)))
            lengths = np.sqrt(np.maximum(values[-self.factors :] - 1, 0.01) * psi[:, None])
            yield self._packed(vectors[:, -self.factors :] * lengths, psi)

    def _climb(self, start: Floats) -> Candidate:
        end = climb(self.loglik, self._terms, start)
        return Candidate(self._packed(self._loadings(end), end[self._count :]), self.loglik(end))

    def _with_nearby(self, search: Search, options: SolverOptions) -> Search:
        """Climb from the critical points of generic data between (1 - ε)S and (1 + ε)S.

        The model is a cone, so its highest log-likelihoods for those data and for S differ by about εnp/2.
        """
        factor = np.linalg.cholesky(self.moments.S)
        count = len(self.statistics)
        nudge = symmetric(np.random.default_rng(0).uniform(-1, 1, count), self.size) * _NEARBY / self.size
        nearby = self.with_moments(Covariance(self.moments.S + factor @ nudge @ factor.T, self.nobs))
        found = search_roots([nearby], options)[0]
        starts = [point.params for point in found.candidates if point.admissible]
        search = with_highest(search, map(self._climb, starts), self.nobs)
        if found.coverage is Optimality.UNKNOWN:
            return search
        reason = (
            f"These data are special, so every critical point was found for data within {_NEARBY:g} of them, "
            "and followed back. Every Heywood case was compared."
        )
        return replace(search, coverage=Optimality.NUMERICAL, reason=reason)

    def _with_boundary(self, search: Search, options: SolverOptions) -> Search:
        candidates = [
            replace(point, mirror=bool(self._signs(self._loadings(point.params)).min() < 0))
            for point in search.candidates
        ]
        faces = [self._heywood(row, options) for row in range(self.size)]
        whole = replace(
            search,
            candidates=candidates + [point for face in faces for point in face.candidates],
            coverage=weakest(search.coverage, *(face.coverage for face in faces)),
            reason=f"{search.reason} Every Heywood case was compared.",
        )
        if search.coverage is Optimality.UNKNOWN:
            return with_highest(whole, map(self._climb, self._starts()), self.nobs)
        return whole

    def complete(self, search: Search, options: SolverOptions) -> Search:
        search = self._with_boundary(search, options)
        if search.coverage is Optimality.UNKNOWN and self.factors == 1 and self.moments.least > _NEARBY:
            search = self._with_nearby(search, options)
        best = max((point for point in search.candidates if point.admissible), key=lambda point: point.loglik)
        if search.coverage is Optimality.UNKNOWN and self._reproduces_data(best.params):
            reason = "The fitted covariance is that of the data, which no model can beat."
            search = replace(search, coverage=Optimality.NUMERICAL, reason=reason)
        if flat := self._flat_at(best.params):
            return not_identified(
                "Too few variables load on a factor: a curve of parameters gives the best covariance matrix.",
                supremum=best.loglik,
                direction=flat,
                certainty=weakest(search.coverage, Optimality.NUMERICAL),
            )
        return search

    def _reproduces_data(self, params: Floats) -> bool:
        whitener = whiten(self.sigma(params))[0]
        return bool(np.abs(whitener @ self.moments.S @ whitener.T - np.eye(self.size)).max() < _NEGLIGIBLE)

    def _enclose_heywood(self, row: int) -> Bounds:
        """With one factor: the likelihood of one variable, times that of each other given it."""
        with precise():
            scatter = symmetric(ball_column(self.statistics)[:, 0], self.size)
            variances = scatter.diagonal() - scatter[row] * scatter[row] / scatter[row, row]
            variances[row] = scatter[row, row]
            logs = np.log(variances * ball_column(self._spread)[:, 0] ** 2)
            return enclose(-self.nobs * (logs.sum() + self.size * (LOG_2PI + 1)) / 2)

    def _heywood(self, row: int, options: SolverOptions) -> Search:
        """With ψ = 0 the variable is itself a factor, and given it the others have one factor fewer."""
        scatter, others = self.moments.S, np.arange(self.size) != row
        column = scatter[row] / np.sqrt(scatter[row, row])
        rest = (scatter - np.outer(column, column))[np.ix_(others, others)]
        coverage = Optimality.PROVED
        solutions = [(np.empty((self.size - 1, 0)), rest.diagonal(), Kind.MAXIMUM)]
        if self.factors > 1:
            smaller = FactorModel(Covariance(rest, self.nobs), self.factors - 1)
            search = smaller._with_boundary(search_roots([smaller], options)[0], options)
            coverage = search.coverage
            solutions = [
                (smaller._loadings(point.params), point.params[smaller._count :], kind)
                for point, kind in Fit(smaller, search, options).listing
                # A point with several zeros belongs to the face of its first.
                if point.admissible and not point.mirror and point.params[smaller._count :][:row].all()
            ]
        candidates = []
        for inner, variances, kind in solutions:
            psi = np.insert(variances, row, 0)
            params = self._packed(np.column_stack([column, np.insert(inner, row, 0, axis=0)]), psi)
            weights = np.linalg.inv(self.sigma(params))[row]
            pressed = weights @ scatter @ weights <= weights[row]  # the likelihood would rise with ψ < 0
            face = ", ".join(f"{self.names[self._count + zero]} = 0" for zero in np.flatnonzero(psi == 0))
            bounds = partial(self._enclose_heywood, row) if self.factors == 1 else None
            shape = kind if pressed else Kind.SADDLE
            candidates.append(Candidate(params, self.loglik(params), face=face, kind=shape, bounds=bounds))
        return Search(candidates, coverage, "")


class _SignChanges:
    """The images of points when one factor changes sign."""

    def __init__(self, columns: Any) -> None:
        self._signs = [np.where(columns == factor, -1, 1) for factor in range(columns.max() + 1)]

    def __call__(self, points: Any) -> list[Any]:
        return [points * signs for signs in self._signs]
