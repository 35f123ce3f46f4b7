"""Logistic regression."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.data.arrays import Floats, distinct, flag, parameters, table, vector
from algestim.inference.model import Model, work_of
from algestim.inference.profile import trace_profile
from algestim.models.regression.logit.design import Design
from algestim.models.regression.logit.estimate import estimate
from algestim.models.regression.logit.newton import highest
from algestim.search.candidates import Search
from algestim.search.information import Information
from algestim.search.statuses import Outcome
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.system import System
    from algestim.models.regression.logit.lattice import Lattice
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots


class Logit(Model):
    """P(y = 1) = 1/(1 + exp(−x·β)). The parameters are the intercept, then the slopes.

    `y` holds 0 and 1, or booleans. `X` has a row for each outcome, or is None for the intercept alone.

    >>> Logit([0, 1, 0, 1, 1], [1, 2, 3, 4, 5]).fit().outcome.name
    'INTERIOR'
    """

    title = "Logistic regression"

    def __init__(self, y: Any, X: Any, intercept: bool = True) -> None:
        self.outcomes = vector(y, "y").copy()
        if len(strays := np.flatnonzero((self.outcomes != 0) & (self.outcomes != 1))):
            raise InputError(
                f"y must hold only 0 and 1, but has {self.outcomes[strays[0]]:g} at position {strays[0]}."
            )
        self.nobs, self.intercept = len(self.outcomes), flag(intercept, "intercept")
        covariates, labels = (np.empty((self.nobs, 0)), None) if X is None and intercept else table(X, "X")
        if len(covariates) != self.nobs:
            raise InputError(
                f"y has {self.nobs} values but X has {len(covariates)} rows. Give one row for each."
            )
        if hasattr(y, "loc") and hasattr(X, "loc") and not y.index.equals(X.index):
            raise InputError("y and X have different indexes. Align them, or pass plain arrays.")
        self.covariates = covariates.copy(order="K")
        labels = labels or tuple(f"x{j + 1}" for j in range(covariates.shape[1]))
        self.names = distinct(("intercept",) * self.intercept + labels, "The coefficients")

    @cached_property
    def _design(self) -> Design:
        return Design.standardise(self.covariates, self.intercept)

    def _predictors(self, params: Any) -> Floats:
        beta = parameters(params, self.names)
        return np.asarray(self.covariates @ beta[self.intercept :] + beta[0] * self.intercept)

    def loglik(self, params: Any) -> float:
        return float(-np.logaddexp(0, (1 - 2 * self.outcomes) * self._predictors(params)).sum())

    def information(self, params: Floats) -> Information:
        tails, design = np.exp(-np.abs(self._predictors(params))), self._design
        return Information((design.rows.T * (tails / (1 + tails) ** 2)) @ design.rows, design.to_user)

    def search(self, **options: Unpack[SolverOptions]) -> Search:
        with work_of(options) as work:
            return estimate(self._design, 2 * self.outcomes - 1, self.names, work)

    def profile(self, index: int, values: Floats, starts: Sequence[Floats]) -> Floats:
        """By Newton's method in the design's own coordinates, from the ridge of the normal approximation."""
        design, best = self._design, starts[0]
        rows, held = design.rows * (2 * self.outcomes - 1)[:, None], design.to_user[index]
        ridge = np.linalg.solve(self.information(best).matrix, held)
        margins, slopes = rows @ np.linalg.solve(design.to_user, best), rows @ ridge / (held @ ridge)
        free = rows @ np.linalg.svd(held[None])[2][1:].T
        return trace_profile(
            lambda value: highest(free, margins + (value - best[index]) * slopes), values, best[[index]]
        )

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        drawn = copy.copy(self)
        drawn.outcomes = (rng.logistic(size=self.nobs) < self._predictors(params)).astype(float)
        return drawn

    def _lattice(self) -> Lattice:
        from algestim.models.regression.logit.lattice import Lattice

        design = np.column_stack([np.ones((self.nobs, int(self.intercept))), self.covariates])
        return Lattice.of(design, self.outcomes, self.names, self.intercept)

    @property
    def variables(self) -> tuple[str, ...]:
        """The unknowns of `equations` and `solve`, in the order of the coefficients."""
        return tuple(f"gamma{j + (not self.intercept)}" for j in range(len(self.names)))

    @property
    def scales(self) -> tuple[int, ...]:
        """The least number that makes each covariate whole, so that γ = exp(β/scale)."""
        return self._lattice().scales

    def equations(self) -> System:
        """The rational likelihood equations in γ = exp(β/scale); `.lifted()` gives a polynomial form."""
        return self._lattice().equations(self.variables)

    def ml_degree(self, **options: Unpack[SolverOptions]) -> int:
        """The number of complex roots, with multiplicity, whenever this design has an estimate."""
        from algestim.models.regression.logit.roots import count_roots

        return count_roots(self._lattice(), options)

    def solve(self, **options: Unpack[SolverOptions]) -> Roots:
        """All complex roots in γ = exp(β/scale)."""
        from algestim.models.regression.logit.roots import find_roots

        lattice = self._lattice()
        separated = self.search(**options).failure is Outcome.NO_MAXIMUM
        return find_roots(lattice, self.variables, separated, options)
