"""A model that states its log-likelihood once, as a formula from which all else is derived."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from algestim.algebra.expression import Expression
from algestim.algebra.system import System
from algestim.algebra.text.reading import Condition
from algestim.data.arrays import Floats
from algestim.data.arrays import parameters as read_parameters
from algestim.inference.model import Model
from algestim.models.likelihood.equations import with_plain_equations
from algestim.models.likelihood.reading import is_algebraic
from algestim.models.likelihood.rounding import firm_search
from algestim.roots.options import Settings, work_of
from algestim.search.candidates import Search
from algestim.search.critical.formula import FormulaRoots
from algestim.search.information import Information
from algestim.search.strategy import maximise
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.search.objective import Bounder, Objective
    from algestim.search.programs.statement import Statement


class FormulaModel(Model):
    """`expression`, added over the `rows` of `columns` with `weights`, where the `conditions` hold."""

    expression: Expression
    conditions: list[Condition]
    columns: dict[str, Floats]
    rows = 1
    weights: Floats | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Without what is derived, which new data would outdate."""
        return {name: value for name, value in vars(self).items() if name not in ("statement", "_roots")}

    @cached_property
    def statement(self) -> Statement:
        from algestim.search.programs.statement import Statement

        conditions = with_plain_equations(self.conditions, self.names)
        return Statement(self.expression, conditions, self.names, self.columns, self.rows, self.weights)

    @cached_property
    def _roots(self) -> FormulaRoots:
        expression, conditions, names = self.expression, self.conditions, self.names
        algebraic = is_algebraic(expression, conditions, names)
        return FormulaRoots(expression, conditions, names, self.columns, self.rows, self.weights, algebraic)

    def root_search(self) -> FormulaRoots:
        return self._roots

    def loglik(self, params: Any) -> float:
        return self.statement.loglik(read_parameters(params, self.names))

    def information(self, params: Floats) -> Information:
        return self.statement.information(read_parameters(params, self.names))

    def objective(self) -> Objective:
        return self.statement.objective

    def bounder(self) -> Bounder | None:
        return self.statement.bounder()

    def chart(self, params: Floats) -> tuple[Objective, Floats]:
        return self.statement.chart(params)

    def ranges(self) -> Floats:
        return self.statement.ranges()

    @property
    def fills_ranges(self) -> bool:
        return not self.statement.region.walls

    @property
    def df_model(self) -> int:
        return self.statement.dimension()

    def dimension_of_maxima(self, height: float, options: SolverOptions) -> int | None:
        with suppress(InputError):  # only the exact route may be able to read this likelihood
            return self.statement.dimension_of_maxima(height, Settings.read(options).seed)
        return None

    def search_real(self, options: SolverOptions) -> Search:
        return self.statement.search(Settings.read(options))

    def score(self) -> System:
        """The rational score equations, in the parameters and one Lagrange multiplier for each equality.

        Equalities that depend on each other have no unique multipliers. The equations then have none, and
        say that the derivative along each tangent is zero. `equations()` gives a polynomial form.
        """
        return self._roots.score()

    def shaken(self) -> Self | None:
        """The same model with each computed float moved within its rounding; None if there is none."""
        return None

    @classmethod
    def search_many(cls, models: Sequence[Self], options: SolverOptions) -> list[Search]:
        """With computed floats in the formulas, a second search shows whether their rounding matters."""
        searches: list[Search] = []
        with work_of(options) as work:
            for model in models:
                work.report("Fitting", len(searches), len(models))
                twin = model.shaken()
                searches += [firm_search(model, twin, options)] if twin else maximise([model], options)
        return searches
