"""What `Likelihood` and `Multinomial` share."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.algebra.expression import Expression
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.inference.model import Model
from algestim.models.likelihood.degree import degree_of_formula
from algestim.roots.degrees.degree import Degree
from algestim.roots.options import is_native, work_of
from algestim.search.algebraic.cost import estimate_seconds, within_limit
from algestim.search.algebraic.critical import model_equations
from algestim.search.algebraic.form.problem import Problem
from algestim.search.algebraic.many_poles import is_long, roots_of_score
from algestim.search.algebraic.points import Setting
from algestim.search.algebraic.verdict import search_region
from algestim.search.candidates import Search

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots


class ExactModel(Model):
    """A model whose likelihood and region are a `Problem`."""

    expression: Expression  # the log-likelihood of one row
    columns: dict[str, Floats]
    rows: int

    @abstractmethod
    def _gather(self) -> Problem:
        """The likelihood summed over the data."""

    @abstractmethod
    def _generic(self, rng: np.random.Generator) -> Self:
        """The same model on data with no ties or zeros."""

    def __getstate__(self) -> dict[str, Any]:
        """Without the exact form, which new data would outdate."""
        return {name: value for name, value in vars(self).items() if name != "_setting"}

    @cached_property
    def _setting(self) -> Setting:
        return Setting.of(self.names, self._gather())

    def search(self, **options: Unpack[SolverOptions]) -> Search:
        with work_of(options) as work:
            return search_region(self._setting, options, work)

    def score(self) -> System:
        """The rational score equations, in the parameters and one Lagrange multiplier for each equality.

        Equalities that depend on each other have no unique multipliers. The equations then have none, and
        say that the derivative along each tangent is zero.
        """
        return model_equations(self._setting.problem, self.names)

    def equations(self) -> System:
        """The score equations as polynomials: each denominator is lifted to one more unknown."""
        return self.score().lifted()

    def solve(self, **options: Unpack[SolverOptions]) -> Roots:
        """All complex critical points, with their Lagrange multipliers. Inequalities play no part."""
        from algestim.roots.solve import solve

        with work_of(options) as work:
            problem = self._setting.problem
            options = within_limit(problem, options)
            system = self.score()
            long = is_native(options) and is_long(problem) and len(system.variables) == 1
            if long and (roots := roots_of_score(problem, system, work)):
                return roots
            return solve(system, **options)

    def exact_seconds(self, options: SolverOptions) -> float:
        """About what `search` takes on one core, found without solving; infinite if it would refuse."""
        return estimate_seconds(self._setting.reduced, options)

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """The number of complex critical points on the model for generic data: an int with `evidence`.

        Points at which the constraints or the parametrisation are singular do not count, and parameters that
        give the same distribution count once.
        """
        with work_of(options):
            generic = self._generic(np.random.default_rng(options.get("seed", 0)))
            if (degree := generic._degree_of_image(options)) is not None:
                return degree
            return Degree.of_roots(generic.solve(**options))

    def _degree_of_image(self, options: SolverOptions) -> Degree | None:
        """None if only the critical points in the parameters can be counted."""
        solve = partial(self.solve, **options)
        return degree_of_formula(self._setting, self.expression, self.columns, self.rows, solve, options)
