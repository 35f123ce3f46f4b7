"""The likelihood equations of a factor model, and the Heywood cases of one factor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.expression import Expression, symbols
from algestim.algebra.matrices import LOG_2PI, determinant, symmetric, triangle
from algestim.algebra.numbers.balls import ball_column, precise
from algestim.algebra.system import System
from algestim.data.arrays import Floats, Labels, indexed
from algestim.data.covariance import Covariance
from algestim.models.gaussian.factor.loadings import Triangle, signs
from algestim.models.gaussian.likelihood import normal_loglik, normal_logliks
from algestim.roots.evidence import RootBound
from algestim.search.candidates import Bounds, Candidate, Search, enclose
from algestim.search.critical.family import BOUNDARY_UNEXAMINED, Description, FamilyRoots
from algestim.search.critical.units import Units
from algestim.search.evidence import Rigour, Step
from algestim.search.statuses import Kind

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_FEW_PATHS = 1000  # cost no more than branch and bound, and show every critical point


def one_factor_bound(size: int) -> RootBound:
    """Bézout's 3ᵖ, less 3p double points. docs/root-counts.md has the proof."""
    return RootBound.proved(3**size - 6 * size, "the bound for one factor")


def loading_names(layout: Triangle, labels: Labels) -> tuple[str, ...]:
    return tuple(
        indexed("lambda", labels, 1, row) + (f"_{column + 1}" if layout.factors > 1 else "")
        for row, column in zip(*(cells.tolist() for cells in layout.cells), strict=True)
    )


class FactorRoots(FamilyRoots):
    """Lawley's equations in the loadings, with each variable in units of its `spread`."""

    path_limit = 10**5
    misses_failures = True  # uncorrelated variables, for one, leave the loadings open

    def __init__(
        self, layout: Triangle, moments: Covariance, spread: Floats, psi_names: tuple[str, ...]
    ) -> None:
        self._triangle, self._moments, self._spread, self._psi_names = layout, moments, spread, psi_names
        self.shape = self.size, self.factors = layout.size, layout.factors
        self.statistics = (moments.S / spread / spread[:, None])[triangle(self.size)]
        self.constants = np.concatenate([[moments.n], spread])
        self.units = Units(np.zeros(layout.count), spread[layout.cells[0]])
        self.paths = bound.count if (bound := self.root_bound()) else 3 ** int(layout.count)
        if self.factors == 1:
            self.generic_start = "polyhedral"  # its 3ᵖ paths nearly all end at roots

    def root_bound(self) -> RootBound | None:
        return one_factor_bound(self.size) if self.factors == 1 and self.size > 2 else None

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        return self.factors == 1 and self.paths <= _FEW_PATHS and self.is_within_limits(options)

    def is_affordable(self, options: SolverOptions) -> bool:
        """Only for one factor do the roots meet a bound, and so prove the estimate."""
        return self.factors == 1 and self.is_within_limits(options, options.get("effort", 1))

    def can_start_afresh(self) -> bool:
        """With several factors no bound is met, and from scratch most paths end on singular sets."""
        return self.factors == 1

    def skips_endgame(self) -> bool:
        """Exact zeros in S or its inverse send many paths to singular ends; bounds settle that sooner."""
        return True

    def symmetries(self) -> Callable[[Any], list[Any]]:
        return SignChanges(self._triangle)

    def family_system(self) -> System:
        return lawley_equations(self._triangle, loading_names(self._triangle, None))

    def complete(self, search: Search, options: SolverOptions) -> Search:
        layout, units = self._triangle, self._triangle.units(self._spread)
        candidates = [
            replace(point, mirror=bool((signs(layout.loadings(point.params / units)) < 0).any()))
            for point in search.candidates
        ]
        if self.factors > 1 or search.rigour is Rigour.GAP:
            return replace(search, candidates=candidates, findings=[*search.findings, BOUNDARY_UNEXAMINED])
        return replace(
            search,
            findings=[Step(search.rigour, f"{search.reason} Every Heywood case was compared.")],
            candidates=[*candidates, *map(self._heywood, range(self.size))],
        )

    def guards(self, system: System) -> tuple[Expression, ...]:
        if not self._moments.singular:
            return ()
        scatter = symmetric(self.statistics, self.size)
        return (determinant(lawley_terms(self._triangle, system.variables, scatter)[2]),)

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        n, spread = constants[0], constants[1:]
        loadings, scatter = self._triangle.loadings(points), symmetric(statistics, self.size)
        sigma, diagonal = (loadings[:, None] * loadings).sum(axis=2), np.diag_indices(self.size)
        psi = scatter[diagonal] - sigma[diagonal]
        sigma[diagonal] = scatter[diagonal]
        loglik = normal_logliks(sigma, scatter, n)[0] - n * np.log(spread).sum(axis=0)
        return Description(np.concatenate([points, psi]) * self._triangle.units(spread), loglik, psi)

    def _heywood(self, row: int) -> Candidate:
        """With ψ = 0 the variable is itself the one factor."""
        scatter = self._moments.S
        loadings = scatter[row] / np.sqrt(scatter[row, row])
        psi = (scatter.diagonal() - loadings**2) * (np.arange(self.size) != row)
        params = np.concatenate([loadings * signs((loadings / self._spread)[:, None]).item(), psi])
        sigma = self._triangle.sigma(params)
        weights = np.linalg.inv(sigma)[row]
        pressed = weights @ scatter @ weights <= weights[row]  # the likelihood would rise with ψ < 0
        return Candidate(
            params,
            normal_loglik(sigma, scatter, self._moments.n),
            face=f"{self._psi_names[row]} = 0",
            kind=Kind.MAXIMUM if pressed else Kind.SADDLE,
            bounds=partial(enclose_heywood, self.statistics, self._spread, self._moments.n, row),
        )


def lawley_terms(layout: Triangle, unknowns: tuple[str, ...], scatter: Any) -> tuple[Any, Any, Any]:
    """Λ, Ψ⁻¹Λ and I + ΛᵀΨ⁻¹Λ, with ψ = diag(S - ΛΛᵀ) as at every critical point."""
    loadings = layout.loadings(np.array(symbols(unknowns)))
    weights = loadings * (1 / (scatter.diagonal() - (loadings * loadings).sum(axis=1)))[:, None]
    return loadings, weights, np.eye(layout.factors, dtype=int) + loadings.T @ weights


def lawley_equations(layout: Triangle, unknowns: tuple[str, ...]) -> System:
    """Those above the diagonal follow from the rest if Λ's diagonal is not zero."""
    moments = tuple(f"s{i + 1}_{j + 1}" for i, j in zip(*triangle(layout.size), strict=True))
    scatter = symmetric(symbols(moments), layout.size)
    loadings, weights, gain = lawley_terms(layout, unknowns, scatter)
    equations = (scatter @ weights - loadings @ gain)[layout.cells]
    return System(tuple(equations), unknowns, moments, tuple(loadings.diagonal()[:-1]))


def enclose_heywood(statistics: Floats, spread: Floats, n: int, row: int) -> Bounds:
    """With one factor and ψ = 0: the likelihood of that variable, times that of each other given it."""
    with precise():
        scatter = symmetric(ball_column(statistics)[:, 0], len(spread))
        variances = scatter.diagonal() - scatter[row] * scatter[row] / scatter[row, row]
        variances[row] = scatter[row, row]
        logs = np.log(variances * ball_column(spread)[:, 0] ** 2)
        return enclose(-n * (logs.sum() + len(spread) * (LOG_2PI + 1)) / 2)


class SignChanges:
    """The images of points when one factor changes sign."""

    def __init__(self, layout: Triangle) -> None:
        self._signs = [np.where(layout.cells[1] == factor, -1, 1) for factor in range(layout.factors)]

    def __call__(self, points: Any) -> list[Any]:
        return [points * signs for signs in self._signs]
