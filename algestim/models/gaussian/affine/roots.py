"""The likelihood equations of covariance matrices in an affine space."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.expression import Expression, symbols
from algestim.algebra.matrices import determinant
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.models.gaussian.affine.span import Span
from algestim.models.gaussian.likelihood import normal_logliks
from algestim.roots.evidence import RootBound
from algestim.search.critical.family import Description, FamilyRoots
from algestim.search.critical.units import Units

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_QUICK_PATHS = 2000  # a first solve with more keeps the user waiting
_MANY = 50  # data sets, from which such a solve is worth the wait
# Paths, from scratch. Long or widely spread entries in a basis make each diverging path slow to finish.
_MOST_AFRESH = 1000
_MOST_SLOW = 200
_MOST_FINISHED = 4  # correlated variables, for which special data such as the identity are solved in seconds


class AffineRoots(FamilyRoots):
    """The unknowns are the parameters, then multipliers that give Σ⁻¹. S is divided by `unit`."""

    path_limit = 10**8

    def __init__(
        self,
        span: Span,
        statistics: Floats,
        n: int,
        unit: float,
        is_singular: bool,
        is_nearly_singular: bool,
        has_bounds: Callable[[], bool],
    ) -> None:
        self.shape = self.span = span
        self.statistics, self.constants = statistics, np.array([n, unit])
        self._is_singular, self._is_nearly_singular = is_singular, is_nearly_singular
        self._has_bounds = has_bounds
        self.size, self.free, self.unknowns = len(span.offset), len(span.unknowns), span.dimension
        # Bézout's bound for equations of degree two in the parameters and one in the multipliers.
        self.paths = math.comb(self.unknowns, self.free) * 2**self.free if self.unknowns > self.free else 1
        if unit != 1:
            is_parameter = np.arange(self.unknowns) < self.free
            self.units = Units(np.zeros(self.unknowns), np.where(is_parameter, unit, 1 / unit))

    def family_system(self) -> System:
        return self.span.system

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        n, unit = constants
        params = points[: self.free]
        loglik, pivots = normal_logliks(self.span.sigma(params), self.span.member(statistics), n)
        return Description(params * unit, loglik - n * self.size * np.log(unit) / 2, pivots)

    def guards(self, system: System) -> tuple[Expression, ...]:
        if not self._is_singular:
            return ()
        return (determinant(self.span.sigma(np.array(symbols(self.span.unknowns)))),)

    def skips_endgame(self) -> bool:
        return self._is_nearly_singular or super().skips_endgame()

    def can_be_complete(self) -> bool:
        """Whether a first solve can show that no root is missing."""
        return True

    @property
    def is_quick(self) -> bool:
        return self.paths <= _QUICK_PATHS

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        """Without bounds the real search proves nothing, so that affordable roots would follow it anyway."""
        if self.is_quick:
            return self.is_within_limits(options)
        return self.is_affordable(options) and (count >= _MANY or not self._has_bounds())

    def is_affordable(self, options: SolverOptions) -> bool:
        return self.is_within_limits(options) and ("start" in options or self.can_be_complete())


class CorrelationRoots(AffineRoots):
    def skips_endgame(self) -> bool:
        return self.size > _MOST_FINISHED or super().skips_endgame()


class PairRoots(AffineRoots):
    """One correlation, whose equation is a cubic."""

    has_one_unknown = True

    def family_system(self) -> System:
        r, mean_square, cross = symbols("r12 s11 s12")
        return System((r**3 - cross * r**2 + (2 * mean_square - 1) * r - cross,), ("r12",), ("s11", "s12"))

    def root_bound(self) -> RootBound:
        return RootBound.proved(3, "the degree of the equation")


class LinearRoots(AffineRoots):
    def root_bound(self) -> RootBound | None:
        if self.paths == 1 or self.free == 1:
            return RootBound.proved(1, "the closed form of the estimate")
        if self.free == 2:
            return RootBound.proved(2 * self.size - 3, "the theorem of Coons, Marigliano and Ruddy")
        return None

    def can_start_afresh(self) -> bool:
        is_quick = self.paths <= _MOST_SLOW or (self.paths <= _MOST_AFRESH and _has_trace_test(self.span))
        return is_quick or self.root_bound() is not None

    def can_be_complete(self) -> bool:
        return self.can_start_afresh() or _has_trace_test(self.span)


@lru_cache(16)
def _has_trace_test(span: Span) -> bool:
    from algestim.roots.family.form import has_trace_test

    return has_trace_test(span.system)
