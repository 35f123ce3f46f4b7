"""Normal models whose covariance matrix lies in an affine space."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.expression import Expression, symbols
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.data.covariance import NEARLY_SINGULAR, SINGULAR, Covariance, least_correlation
from algestim.models.core.algebraic import Description, search_roots
from algestim.models.core.balls import ball_column, precise
from algestim.models.core.matrices import determinant
from algestim.models.core.units import Units
from algestim.models.gaussian.likelihood import covariance_terms, normal_loglik, normal_logliks
from algestim.models.gaussian.span import Span
from algestim.models.gaussian.structured import CovarianceModel
from algestim.search.candidates import Candidate, Search, enclose, no_maximum
from algestim.search.climbing import climb, with_highest
from algestim.search.information import Information
from algestim.search.statuses import Optimality

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

# Added to the diagonal of a singular S, relative to its size, one after the other.
_RIDGES = 10.0 ** -np.arange(1, 12)
_SOLVED_RIDGES = 3


class AffineModel(CovarianceModel):
    """With S positive definite the likelihood falls to zero at the edge of the cone and at infinity."""

    span: Span
    inside: Floats  # parameters whose Σ is positive definite, on the family's scale
    path_limit = 10**8

    def unit(self, moments: Covariance) -> float:
        """The family sees S divided by this."""
        return 1.0

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        unit = self.unit(moments)
        self.statistics = self.span.coordinates(moments.S) / unit
        self.constants = np.array([moments.n, unit])

    @property
    def shape(self) -> Hashable:
        return self.span

    def sigma(self, params: Floats) -> Floats:
        return np.asarray(self.span.sigma(params))

    def family_system(self) -> System:
        return self.span.system

    def units(self) -> Units | None:
        if (unit := self.constants[1]) == 1:
            return None
        is_parameter = np.arange(self.span.dimension) < len(self.names)
        return Units(np.zeros(len(is_parameter)), np.where(is_parameter, unit, 1 / unit))

    def path_count(self) -> int:
        """Bézout's bound for equations of degree two in the parameters and one in the multipliers."""
        equations, free = self.span.dimension, len(self.names)
        return math.comb(equations, free) * 2**free if equations > free else 1

    def unknown_count(self) -> int:
        return self.span.dimension

    def root_bound(self) -> int | None:
        return 1 if self.path_count() == 1 else None

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        n, unit = constants
        params = points[: len(self.names)]
        loglik, pivots = normal_logliks(self.span.sigma(params), self.span.member(statistics), n)
        return Description(params * unit, loglik - n * self.size * np.log(unit) / 2, pivots)

    def information(self, params: Floats) -> Information:
        _, hessian, directions = covariance_terms(self.sigma(params), self.moments.S, self.span.basis)
        return Information(self.nobs / 2 * hessian, directions)

    def concave_above(self) -> float:
        """The likelihood is strictly concave where Σ < 2S, and outside it is lower than this.

        With x the eigenvalues of S⁻¹Σ, it lies n/2·Σ(log x + 1/x - 1) below that of Σ = S. Each term is
        at least zero, and at least log 2 - 1/2 from x = 2 on.
        """
        with precise():
            n, unit = ball_column(self.constants)
            moments = self.span.member(ball_column(self.statistics))
            saturated, pivots = normal_logliks(moments, moments, n)
            level = saturated - n / 2 * (self.size * np.log(unit) + np.log(ball_column([2])[0]) - 0.5)
            return enclose(level[0])[1] if all(pivot > 0 for pivot in pivots[:, 0]) else math.inf

    @property
    def is_singular(self) -> bool:
        """Whether the part of S that the likelihood sees is singular."""
        if not self.moments.singular:
            return False
        return least_correlation(self.span.member(self.statistics)) < SINGULAR * self.size

    @property
    def skips_endgame(self) -> bool:
        return super().skips_endgame or (self.moments.least < NEARLY_SINGULAR and not self.moments.singular)

    def starts(self) -> Iterable[Floats]:
        """Where climbs begin, on the family's scale."""
        return [self.inside]

    def guards(self, system: System) -> tuple[Expression, ...]:
        if not self.is_singular:
            return ()
        return (determinant(self.span.sigma(np.array(symbols(self.span.unknowns)))),)

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """A maximum exists, so where roots may be missing, a climb adds one that might be among them."""
        if search.coverage is not Optimality.UNKNOWN:
            return search
        scatter = self.span.member(self.statistics)
        ends = (self.candidate_at(_climb(self.span, scatter, start)) for start in self.starts())
        return with_highest(search, ends, self.nobs)

    def candidate_at(self, point: Floats) -> Candidate:
        """`point` is on the family's scale."""
        params = point * self.constants[1]
        return Candidate(params, self.loglik(params))

    def search_special(self, options: SolverOptions) -> Search | None:
        """For singular S, follow the modes for S + εI as ε vanishes: each settles, or escapes to the edge."""
        if not self.is_singular:
            return None
        self.check_size(options)
        scatter, unit = self.span.member(self.statistics), self.constants[1]
        ridged = [scatter + ridge * np.diag(scatter.diagonal()) for ridge in _RIDGES]
        relatives = [self.with_moments(Covariance(S * unit, self.nobs)) for S in ridged[:_SOLVED_RIDGES]]
        starts = [(0, self.inside)]
        for level, search in enumerate(search_roots(relatives, options)):
            starts += [(level, point.params / unit) for point in search.candidates if point.admissible]
        modes: list[Floats] = []
        for level, moments in enumerate(ridged):
            points = modes + [point for first, point in starts if first == level]
            modes = _distinct([_climb(self.span, moments, point) for point in points])
        spread = np.sqrt(scatter.diagonal())
        for mode in modes:
            if np.linalg.eigvalsh(self.span.sigma(mode) / spread / spread[:, None])[0] < 1e2 * _RIDGES[-1]:
                return no_maximum(
                    "The sample covariance is singular, and the likelihood grows without bound as Σ "
                    "becomes singular too. Add observations, or leave out dependent columns."
                )
        settled = _distinct([_climb(self.span, scatter, mode) for mode in modes])
        return Search(
            list(map(self.candidate_at, settled)),
            Optimality.UNKNOWN,
            "The sample covariance is singular, so the likelihood may rise near the edge of the region.",
            scope="that continue the modes of nearby regular data",
        )


def _distinct(points: list[Floats]) -> list[Floats]:
    kept: list[Floats] = []
    for point in points:
        if not any(np.abs(point - other).max() <= 1e-7 * np.abs(point).max() for other in kept):
            kept.append(point)
    return kept


def _climb(span: Span, scatter: Floats, point: Floats) -> Floats:
    return climb(
        lambda theta: normal_loglik(span.sigma(theta), scatter, 1),
        lambda theta: covariance_terms(span.sigma(theta), scatter, span.basis),
        point,
    )
