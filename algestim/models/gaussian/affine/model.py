"""The base of the models whose covariance matrix lies in an affine space."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from algestim.algebra.numbers.balls import ball_column, precise
from algestim.data.arrays import Floats
from algestim.data.covariance import NEARLY_SINGULAR, SINGULAR, Covariance, least_correlation
from algestim.models.gaussian.affine.close_fit import CLOSE, shortfall
from algestim.models.gaussian.affine.roots import AffineRoots
from algestim.models.gaussian.affine.span import Span
from algestim.models.gaussian.likelihood import covariance_terms, normal_loglik, normal_logliks
from algestim.models.gaussian.structured import CovarianceModel
from algestim.roots.options import Settings, is_native, lasting, work_of
from algestim.search.candidates import Candidate, Search, enclose, no_maximum
from algestim.search.evidence import Rigour, Step, proof_gap
from algestim.search.information import Information
from algestim.search.objective import MOST_CHARTED
from algestim.search.optimality import CONCAVE
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.models.gaussian.affine.objective import AffineObjective
    from algestim.roots.options import SolverOptions
    from algestim.search.objective import Bounder

_MOST_ENTRIES = 2 * 10**7  # in the basis


class AffineModel(CovarianceModel):
    """With S positive definite the likelihood falls to zero at the edge of the cone and at infinity."""

    span: Span
    inside: Floats  # parameters whose Σ is positive definite, in the units of `unit_of`
    roots_class = AffineRoots

    def unit_of(self, moments: Covariance) -> float:
        """The searches see S divided by this."""
        return 1.0

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        self.unit = self.unit_of(moments)
        self.statistics = self.span.coordinates(moments.S) / self.unit

    def sigma(self, params: Floats) -> Floats:
        return np.asarray(self.span.sigma(params))

    def information(self, params: Floats) -> Information:
        _, hessian, directions = covariance_terms(self.sigma(params), self.moments.S, self.span.basis)
        return Information(self.nobs / 2 * hessian, directions)

    def concave_above(self) -> float:
        """The likelihood is strictly concave where Σ < 2S, and outside it is lower than this.

        With x the eigenvalues of S⁻¹Σ, it lies n/2·Σ(log x + 1/x - 1) below that of Σ = S. Each term is
        at least zero, and at least log 2 - 1/2 from x = 2 on.
        """
        with precise():
            n, unit = ball_column([self.nobs, self.unit])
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

    def root_search(self) -> AffineRoots:
        traits = self.is_singular, self.is_nearly_singular, self._has_bounds
        return self.roots_class(self.span, self.statistics, self.nobs, self.unit, *traits)

    def _has_bounds(self) -> bool:
        return not self.is_nearly_singular and self.bounder() is not None

    def objective(self) -> AffineObjective:
        from algestim.models.gaussian.affine.objective import AffineObjective

        if len(self.names) * self.size**2 > _MOST_ENTRIES:
            raise InputError(
                f"This {self.class_name} is too large to fit: {len(self.names):,} parameters for "
                f"{self.size:,} variables "
                f"make more than {_MOST_ENTRIES:,} entries in its basis. Use fewer variables."
            )
        return AffineObjective(
            self.span, self.span.member(self.statistics), self.nobs, self.unit, self.inside
        )

    def bounder(self) -> Bounder | None:
        return self.objective().bounder()

    def chart(self, params: Floats) -> tuple[AffineObjective, Floats] | None:
        return (self.objective(), params / self.unit) if len(params) <= MOST_CHARTED else None

    @classmethod
    def search_many(cls, models: Sequence[Self], options: SolverOptions) -> list[Search]:
        """One climb proves a close fit. Many data sets are quicker by their roots."""
        if len(models) == 1 and is_native(options) and models[0].needs_search:
            with work_of(options):
                if found := models[0]._climb_if_close(options):
                    return [found]
        return super().search_many(models, options)

    @property
    def needs_search(self) -> bool:
        """False where a closed form, or one equation in one unknown, settles any regular data."""
        return not self.roots_class.has_one_unknown

    def _climb_if_close(self, options: SolverOptions) -> Search | None:
        if self.moments.singular or self.is_nearly_singular:
            return None
        objective = self.objective()
        if not self._deviance(objective.projection) < 2 * CLOSE:
            return None
        from algestim.search.local.ascent import climb

        return self._close_fit(
            climb(objective, objective.projection[None], tolerance=1e-14).points[0], options
        )

    def search_real(self, options: SolverOptions) -> Search:
        if self.is_nearly_singular:  # Newton's method cannot reach such a matrix from afar
            return self._follow_modes(options)
        search = super().search_real(options)
        if search.is_proved or search.best is None:
            return search
        return self._close_fit(search.best.params / self.unit, options) or search

    def _deviance(self, point: Floats) -> float:
        """For one observation, against the free covariance, in floats."""
        scatter = self.span.member(self.statistics)
        return 2 * (normal_loglik(scatter, scatter, 1) - normal_loglik(self.span.sigma(point), scatter, 1))

    def _close_fit(self, point: Floats, options: SolverOptions) -> Search | None:
        """The proof of `close_fit.py`, if it holds at `point`, which is in the units of `unit_of`."""
        if self.moments.least < NEARLY_SINGULAR or not self._deviance(point) < CLOSE:
            return None
        best = replace(self.candidate_at(point), kind=Kind.MAXIMUM)
        with precise():
            scatter = self.span.member(ball_column(self.statistics))[..., 0]
            if not shortfall(self.span, scatter, self.nobs, point) < proof_gap(best.loglik) / 2:
                return None
        roots = self.root_search()
        return Search(
            [best],
            [CONCAVE],
            unrivalled=True,
            survey=partial(roots.search, lasting(options)) if roots.is_within_limits(options) else None,
            survey_is_long=not roots.is_quick,
            scope="that could be the maximum",
        )

    def candidate_at(self, point: Floats) -> Candidate:
        """`point` is in the units of `unit_of`."""
        params = point * self.unit
        return Candidate(params, self.loglik(params))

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
