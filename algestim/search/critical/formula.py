"""The critical points of a likelihood that is written as a formula."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np

from algestim.algebra.atoms import Function
from algestim.algebra.derivatives import jacobian
from algestim.algebra.expression import Call, Expression, atoms, symbol, term, total
from algestim.algebra.system import System
from algestim.algebra.text.reading import Condition
from algestim.data.arrays import Floats
from algestim.roots.degrees.degree import Degree
from algestim.roots.options import Settings, is_native, work_of
from algestim.runtime.schedule import LAST_BUDGET, LONG_BUDGET, SHORT_BUDGET
from algestim.search.algebraic.cost import estimate_price, within_limit
from algestim.search.algebraic.critical import model_equations
from algestim.search.algebraic.form.rows import MAX_DISTINCT_TERMS
from algestim.search.algebraic.form.terms import gather
from algestim.search.algebraic.many_poles import is_long, roots_of_score
from algestim.search.algebraic.points import Setting
from algestim.search.algebraic.verdict import EmptyRegionError, search_region
from algestim.search.candidates import Search
from algestim.search.critical.formula_degree import degree_of_formula
from algestim.search.critical.root_search import RootSearch
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_FACTOR_PRICE = 1e-3  # for putting the likelihood in its exact form
_WEIGHT = "(weight)"


@dataclass(frozen=True)
class FormulaRoots(RootSearch):
    """`expression`, added over the `rows` of `columns` with `weights`, where the `conditions` hold."""

    expression: Expression
    conditions: list[Condition]
    names: tuple[str, ...]
    columns: dict[str, Floats]
    rows: int
    weights: Floats | None
    is_algebraic: bool
    examines_edges = True

    @cached_property
    def setting(self) -> Setting:
        """The likelihood summed over the data, in exact form."""
        if not self.is_algebraic:
            raise InputError(
                "This likelihood is not algebraic, so it has no polynomial equations, roots or ML degree: "
                "those need rational terms and multiples of their logarithms. Use fit(), without `backend`."
            )
        expression, columns = self.expression, self.columns
        if self.weights is not None:
            expression = total(symbol(_WEIGHT) * term(c, dict(m)) for m, c in expression.terms.items())
            columns = columns | {_WEIGHT: self.weights}
        return Setting.of(self.names, gather(expression, self.names, columns, self.rows, self.conditions))

    def score(self) -> System:
        return model_equations(self.setting.problem, self.names)

    def equations(self) -> System:
        return self.score().lifted()

    def solve(self, options: SolverOptions) -> Roots:
        from algestim.roots.solve import solve

        with work_of(options) as work:
            problem = self.setting.problem
            options = within_limit(problem, options)
            system = self.score()
            long = is_native(options) and is_long(problem) and len(system.variables) == 1
            if long and (roots := roots_of_score(problem, system, work)):
                return roots
            return solve(system, **options)

    def ml_degree(self, options: SolverOptions) -> Degree:
        """The data must be generic already."""
        solve = partial(self.solve, options)
        degree = degree_of_formula(self.setting, self.expression, self.columns, self.rows, solve, options)
        return Degree.of_roots(solve()) if degree is None else degree

    def search(self, options: SolverOptions) -> Search:
        with work_of(options) as work:
            return search_region(self.setting, options, work)

    @classmethod
    def search_many(cls, members: Sequence[Self], options: SolverOptions) -> list[Search | None]:
        return [member._search_within_limits(options) for member in members]

    def _search_within_limits(self, options: SolverOptions) -> Search | None:
        try:
            return self.search(options)
        except InputError as error:
            if isinstance(error, EmptyRegionError) or not is_native(options):
                raise
            return None

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        """Under curved equations the real search proves nothing, so roots are worth a long wait."""
        budget = 5 * LAST_BUDGET if self._has_curved_equations else SHORT_BUDGET / 2
        return self.takes_at_most(budget, options)

    def is_affordable(self, options: SolverOptions) -> bool:
        return self.takes_at_most(LONG_BUDGET, options)

    def leaves_doubt(self, search: Search) -> bool:
        """A climb can stray from curved equations, and so seem to beat a root."""
        return super().leaves_doubt(search) and not (search.candidates and self._has_curved_equations)

    def takes_at_most(self, budget: float, options: SolverOptions) -> bool:
        """Whether the search is likely to take no more than `budget` times the effort."""
        budget *= Settings.read(options).effort
        if not self.is_algebraic or self._row_factors > min(MAX_DISTINCT_TERMS, budget / _FACTOR_PRICE):
            return False
        try:
            return estimate_price(self.setting.reduced, options) <= budget
        except EmptyRegionError:
            raise
        except InputError:  # past a limit of the exact form; the real search reports faults in the data
            return False

    @cached_property
    def _has_curved_equations(self) -> bool:
        equations = [condition.expression for condition in self.conditions if condition.relation == "="]
        return any(
            slope.names.intersection(self.names) for row in jacobian(equations, self.names) for slope in row
        )

    @cached_property
    def _row_factors(self) -> int:
        """About how many different logarithms, denominators or conditions the rows give."""
        inside = [
            atom.argument
            for atom in atoms([self.expression])
            if isinstance(atom, Call) and atom.function in (Function.LOG, Function.INVERSE)
        ]
        inside += [condition.expression for condition in self.conditions]
        # In a product such as v*x the data are a factor of their own, so only sums count.
        sums = [part for part in inside if len(part.terms) > 1]
        sums += [
            atom.argument for atom in atoms(inside) if isinstance(atom, Call) and len(atom.argument.terms) > 1
        ]
        shared = {name for part in sums if part.names.intersection(self.names) for name in part.names}
        return max(
            (len(np.unique(self.columns[name])) for name in shared.intersection(self.columns)), default=0
        )
