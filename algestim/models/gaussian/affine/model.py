"""The base of the models whose covariance matrix lies in an affine space."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from algestim.algebra.expression import Expression, symbols
from algestim.algebra.matrices import determinant
from algestim.algebra.numbers.balls import ball_column, precise
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.data.covariance import NEARLY_SINGULAR, SINGULAR, Covariance, least_correlation
from algestim.models.core.algebraic import Description, search_roots
from algestim.models.gaussian.affine.close_fit import CLOSE, shortfall
from algestim.models.gaussian.affine.span import Span
from algestim.models.gaussian.likelihood import covariance_terms, normal_loglik, normal_logliks
from algestim.models.gaussian.structured import CovarianceModel
from algestim.roots.options import Settings, is_native, lasting
from algestim.search.candidates import Candidate, Search, enclose, no_maximum
from algestim.search.critical.units import Units
from algestim.search.evidence import Rigour, Step, proof_gap
from algestim.search.information import Information
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.models.gaussian.affine.objective import AffineObjective
    from algestim.roots.options import SolverOptions
    from algestim.search.objective import Bounder

_QUICK_PATHS = 2000  # a first solve with more keeps the user waiting
_MANY = 50  # data sets, from which such a solve is worth the wait
_MOST_ENTRIES = 2 * 10**7  # in the basis
_MOST_CHARTED = 300  # parameters
_CONCAVE = "The likelihood is strictly concave wherever it is this high."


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
    def is_nearly_singular(self) -> bool:
        return self.moments.least < NEARLY_SINGULAR and not self.moments.singular

    @property
    def skips_endgame(self) -> bool:
        return super().skips_endgame or self.is_nearly_singular

    def guards(self, system: System) -> tuple[Expression, ...]:
        if not self.is_singular:
            return ()
        return (determinant(self.span.sigma(np.array(symbols(self.span.unknowns)))),)

    # The choice of a search

    def objective(self) -> AffineObjective:
        from algestim.models.gaussian.affine.objective import AffineObjective

        if len(self.names) * self.size**2 > _MOST_ENTRIES:
            raise InputError(
                f"This {self.class_name} is too large to fit: {len(self.names):,} parameters for "
                f"{self.size:,} "
                f"variables make more than {_MOST_ENTRIES:,} entries in its basis. Use fewer variables."
            )
        return AffineObjective(
            self.span, self.span.member(self.statistics), self.nobs, self.constants[1], self.inside
        )

    def bounder(self) -> Bounder | None:
        return self.objective().bounder()

    def chart(self, params: Floats) -> tuple[AffineObjective, Floats] | None:
        return (self.objective(), params / self.constants[1]) if len(params) <= _MOST_CHARTED else None

    def _has_roots(self, options: SolverOptions) -> bool:
        """Whether all of them can be found."""
        fits = self.path_count() <= (options.get("max_paths") or self.path_limit)
        return fits and ("max_paths" in options or self.unknown_count() <= self.unknown_limit)

    def roots_can_be_complete(self) -> bool:
        """Whether a first solve can show that no root is missing."""
        return True

    def _roots_give_more(self, options: SolverOptions) -> bool:
        """Than many starts do."""
        return self._has_roots(options) and ("start" in options or self.roots_can_be_complete())

    def roots_pay(self, options: SolverOptions, count: int) -> bool:
        """A solve that is long pays for many data sets, or where branch and bound cannot give as much."""
        if self.path_count() <= _QUICK_PATHS:
            return True
        return self._roots_give_more(options) and (count >= _MANY or self.bounder() is None)

    def complete_roots(self, search: Search, options: SolverOptions) -> Search:
        """Roots that are missing do not matter to a close fit."""
        admissible = [point for point in search.candidates if point.admissible]
        if search.rigour is Rigour.GAP and admissible:
            best = max(admissible, key=lambda point: point.loglik)
            if best.enclosure()[0] > self.concave_above():
                return replace(search, findings=[Step(Rigour.PROOF, _CONCAVE)], unrivalled=True)
        return search

    def search(self, **options: Unpack[SolverOptions]) -> Search:
        """A close fit needs only one climb. Many data sets are quicker by their roots."""
        if special := self.search_special(options):
            return special
        if is_native(options) and not (
            self.has_one_unknown or self.moments.singular or self.is_nearly_singular
        ):
            objective = self.objective()
            guess = objective.projection
            if self._deviance(guess) < 2 * CLOSE:
                from algestim.search.ascent import climb

                if proved := self._close_fit(
                    climb(objective, guess[None], tolerance=1e-14).points[0], options
                ):
                    return proved
        return super().search(**options)

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """A search of the real region may have found a close fit; if it proved nothing, roots may do more."""
        if search.roots or not search.candidates:
            return search
        best, ceiling = (
            max(search.candidates, key=lambda point: point.loglik),
            search.ceiling and search.ceiling(),
        )
        if ceiling and ceiling.is_tight:
            return search
        if proved := self._close_fit(best.params / self.constants[1], options):
            return proved
        if self.is_nearly_singular or not self._roots_give_more(options):
            return search
        by_roots = _survey(self, options)
        return search if by_roots.rigour is Rigour.GAP else replace(by_roots, ceiling=search.ceiling)

    def _deviance(self, point: Floats) -> float:
        """For one observation, against the free covariance, in floats."""
        scatter = self.span.member(self.statistics)
        return 2 * (normal_loglik(scatter, scatter, 1) - normal_loglik(self.span.sigma(point), scatter, 1))

    def _close_fit(self, point: Floats, options: SolverOptions) -> Search | None:
        """`point` is on the family's scale."""
        if self.moments.least < NEARLY_SINGULAR or not self._deviance(point) < CLOSE:
            return None
        best = replace(self.candidate_at(point), kind=Kind.MAXIMUM)
        with precise():
            scatter = self.span.member(ball_column(self.statistics))[..., 0]
            if not shortfall(self.span, scatter, self.nobs, point) < proof_gap(best.loglik) / 2:
                return None
        return Search(
            [best],
            [Step(Rigour.PROOF, _CONCAVE)],
            unrivalled=True,
            survey=partial(_survey, self, lasting(options)) if self._has_roots(options) else None,
            survey_is_long=self.path_count() > _QUICK_PATHS,
            scope="that could be the maximum",
        )

    def candidate_at(self, point: Floats) -> Candidate:
        """`point` is on the family's scale."""
        params = point * self.constants[1]
        return Candidate(params, self.loglik(params))

    def search_real(self, options: SolverOptions) -> Search:
        """Newton's method cannot reach a nearly singular matrix from afar."""
        return self._follow_modes(options) if self.is_nearly_singular else super().search_real(options)

    def search_special(self, options: SolverOptions) -> Search | None:
        return self._follow_modes(options) if self.is_singular else None

    def _follow_modes(self, options: SolverOptions) -> Search:
        from algestim.models.gaussian.affine.singular import followed_modes

        modes = followed_modes(self.objective(), self.is_singular, Settings.read(options).seed)
        if modes is None:
            return no_maximum(
                "The sample covariance is singular, and the likelihood grows without bound as Σ "
                "becomes singular too. Add observations, or leave out dependent columns."
            )
        return Search(
            [self.candidate_at(mode) for mode in modes],
            [
                Step(
                    Rigour.GAP,
                    f"The sample covariance is {'' if self.is_singular else 'nearly '}singular, so the "
                    "likelihood may rise near the edge of the region.",
                )
            ],
            scope="that continue the modes of nearby regular data",
        )


def _survey(model: AffineModel, options: SolverOptions) -> Search:
    return search_roots([model], options)[0]
