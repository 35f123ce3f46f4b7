"""The roots of the likelihood equations of seemingly unrelated regressions."""

from functools import lru_cache
from typing import Any

import numpy as np

from algestim.algebra.matrices import LOG_2PI, block_diagonal, invert, triangle
from algestim.algebra.system import System
from algestim.data.covariance import NEARLY_SINGULAR
from algestim.models.regression.sur.equations import Layout
from algestim.models.regression.sur.regression import IN_SPAN, Regression, pool_regressors
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark, RootBound
from algestim.roots.options import SolverOptions
from algestim.search.critical.family import Description, FamilyRoots
from algestim.search.critical.units import Units

_layout = lru_cache(64)(Layout)  # so that data sets of one pattern share its tables


class RegressionRoots(FamilyRoots):
    """`is_infinity_open` says that the likelihood may not fall at infinity, so that roots show little."""

    path_limit = 200_000
    unknown_limit = 80

    def __init__(self, regressions: list[Regression], n: int, is_infinity_open: bool) -> None:
        self.size, self._is_infinity_open = len(regressions), is_infinity_open
        lengths = np.array([np.linalg.norm(own.residual) for own in regressions])
        pool, owners = pool_regressors(regressions)
        self._layout = layout = _layout(self.size, owners)
        self._frame = frame = np.column_stack([-pool, *(own.residual for own in regressions)])
        frame[:, len(owners) :] /= lengths
        start = np.concatenate([own.least_squares for own in regressions])
        triples = zip(regressions, layout.columns, lengths, strict=True)
        steps = block_diagonal([own.directions @ own.basis.T @ pool[:, k] * size for own, k, size in triples])
        self.statistics = (frame.T @ frame)[layout.free]
        self.constants = np.concatenate([[n], lengths, start, steps.ravel()])
        self.shape = tuple(len(own.least_squares) for own in regressions), layout
        self.paths, self.unknowns, self._count = layout.path_count, sum(layout.widths), len(start)
        self.has_one_unknown = self.unknowns < 2
        if set(layout.widths) == {1} and len(start) == self.size and not layout.solves_for_errors:
            self.units = Units(start, steps.diagonal())  # then the unknowns are the coefficients

    def family_system(self) -> System:
        return self._layout.system("beta" if self.units else "t")

    def root_bound(self) -> RootBound | None:
        if self._layout.solves_for_errors:
            return None
        return RootBound.proved(self.paths, "the bound for these regressions")

    def ml_degree(self, options: SolverOptions) -> Degree:
        if self._layout.owners:
            return super().ml_degree(options)
        return Degree(
            1, [Remark("All equations have the same regressors, so least squares is the one root.")]
        )

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        count, unknowns = self._count, self.unknowns
        (n,), lengths, start, steps = np.split(constants, np.cumsum([1, self.size, count]))
        sigma = self._layout.products(points, statistics) * lengths * lengths[:, None] / n
        coefficients = start + (steps.reshape(count, unknowns, len(n)) * points[:unknowns]).sum(axis=1)
        pivots = invert(sigma)[1]
        loglik = -n / 2 * (np.log(pivots).sum(axis=0) + self.size * (LOG_2PI + 1))
        return Description(np.concatenate([coefficients, sigma[triangle(self.size)]]), loglik, pivots)

    def skips_endgame(self) -> bool:
        """Whether the columns are nearly dependent, as when one design holds a rounded copy of another."""
        values = np.linalg.svd(self._frame, compute_uv=False)
        return bool(((values > IN_SPAN) & (values**2 < NEARLY_SINGULAR)).any())

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        """Roots that meet no bound take long to find."""
        return self.is_affordable(options) and self.root_bound() is not None

    def is_affordable(self, options: SolverOptions) -> bool:
        return not self._is_infinity_open and self.is_within_limits(options)
