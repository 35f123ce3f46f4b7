"""What `Likelihood` and `Multinomial` share: the choice between all critical points and the real search."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from algestim.algebra.atoms import Call, Function, atoms
from algestim.algebra.derivatives import jacobian
from algestim.algebra.text.reading import Condition
from algestim.data.arrays import Floats
from algestim.data.arrays import parameters as read_parameters
from algestim.models.likelihood.equations import with_plain_equations
from algestim.models.likelihood.exact import ExactModel
from algestim.models.likelihood.reading import is_algebraic
from algestim.roots.options import Settings, is_native, lasting
from algestim.search.algebraic.form.rows import MAX_DISTINCT_TERMS
from algestim.search.algebraic.verdict import EmptyRegionError
from algestim.search.candidates import Search
from algestim.search.evidence import Ceiling, Rigour, proof_gap
from algestim.search.information import Information
from algestim.search.statuses import Outcome
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.search.objective import Bounder, Objective
    from algestim.search.programs.statement import Statement

# Estimated seconds for all critical points, at effort 1: up to the first they come before the real search,
# and up to the second after one that proves nothing.
_AT_ONCE, _IF_NEEDED = 0.5, 30.0
_AT_LENGTH = 600.0  # the first, under curved equations: there the real search proves nothing
_SECOND_EFFORT = 0.05  # the share for a real search that only has to confirm the best critical point
_FACTOR_SECONDS = 1e-3  # for putting the likelihood in its exact form


class FormulaModel(ExactModel):
    """`expression`, added over the `rows` of `columns` with `weights`, where the `conditions` hold."""

    conditions: list[Condition]
    rows = 1
    weights: Floats | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "statement"}

    @cached_property
    def statement(self) -> Statement:
        from algestim.search.programs.statement import Statement

        conditions = with_plain_equations(self.conditions, self.names)
        return Statement(self.expression, conditions, self.names, self.columns, self.rows, self.weights)

    @property
    def is_algebraic(self) -> bool:
        return is_algebraic(self.expression, self.conditions, self.names)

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

    def search(self, **options: Unpack[SolverOptions]) -> Search:
        """Each route where it is cheap, and then the other if that may show more."""
        with Settings.read(options).work():
            if not is_native(options):
                return super().search(**options)
            is_curved = self._has_curved_equations()
            exact = self._search_exactly(options, _AT_LENGTH if is_curved else _AT_ONCE)
            if exact and is_curved and (exact.candidates or _is_sure(exact)):
                return exact  # the real search has no bounds there, and its local searches have been made
            if exact and (exact.rigour is Rigour.PROOF or (exact.failure and _is_sure(exact))):
                return exact
            if exact and _is_sure(exact):
                return replace(exact, ceiling=partial(_ceiling, self, lasting(options)))
            try:
                is_second = exact is not None and bool(exact.candidates)
                real = self.search_real(_for_second_search(options) if is_second else options)
            except InputError:  # as when no start lay in the region
                if exact := exact or self._search_exactly(options, _IF_NEEDED):
                    return exact
                raise
            if exact is None and not _is_proved(real):
                exact = self._search_exactly(options, _IF_NEEDED)
            return _stronger(exact, real) if exact else real

    def _search_exactly(self, options: SolverOptions, seconds: float) -> Search | None:
        """By all critical points, if that is likely to take no more than `seconds` times the effort."""
        seconds *= Settings.read(options).effort
        if not self.is_algebraic:  # the rows cost both routes about the same
            return None
        if (factors := self._row_factors()) > MAX_DISTINCT_TERMS or factors * _FACTOR_SECONDS > seconds:
            return None
        try:
            return super().search(**options) if self.exact_seconds(options) <= seconds else None
        except EmptyRegionError:
            raise
        except InputError:  # past a limit of this route; the real search reports faults in the data
            return None

    def _has_curved_equations(self) -> bool:
        equations = [condition.expression for condition in self.conditions if condition.relation == "="]
        return any(
            slope.names.intersection(self.names) for row in jacobian(equations, self.names) for slope in row
        )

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


def _for_second_search(options: SolverOptions) -> SolverOptions:
    return {**options, "effort": _SECOND_EFFORT * Settings.read(options).effort}


def _is_sure(search: Search) -> bool:
    return search.rigour is not Rigour.GAP


def _is_proved(search: Search) -> bool:
    ceiling = search.ceiling() if search.ceiling else None
    return ceiling is not None and ceiling.is_tight


def _highest(search: Search) -> float:
    return max((point.loglik for point in search.candidates if point.admissible), default=-math.inf)


def _stronger(exact: Search, real: Search) -> Search:
    """The exact route lists more, so it is kept unless the real search has found a higher point."""
    if exact.failure and real.failure is Outcome.NOT_IDENTIFIED and _is_sure(real) and not _is_sure(exact):
        return real
    if exact.failure:
        is_beaten = not _highest(real) <= exact.supremum + proof_gap(exact.supremum)
        return real if is_beaten and not _is_sure(exact) and not real.failure else exact
    if exact.rigour is Rigour.PROOF:
        return exact
    if _highest(real) > _highest(exact) + proof_gap(_highest(exact)):
        return real
    return replace(exact, ceiling=real.ceiling)


def _ceiling(model: FormulaModel, options: SolverOptions) -> Ceiling | None:
    try:
        found = model.search_real(_for_second_search(options))
    except InputError:
        return None
    return found.ceiling() if found.ceiling else None
