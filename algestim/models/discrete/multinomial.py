"""Multinomial counts whose probabilities are rational in the parameters."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.algebra.expression import Expression, log, total
from algestim.algebra.polynomial import to_flint
from algestim.algebra.text.reading import Condition, read_names
from algestim.data.arrays import Floats
from algestim.data.counts import draw_counts, log_coefficient, read_counts
from algestim.data.labels import match_cells
from algestim.models.likelihood.formula import FormulaModel
from algestim.models.likelihood.reading import read_formula, read_region
from algestim.models.likelihood.rounding import shaken
from algestim.roots.degrees.degree import Degree
from algestim.roots.options import work_of
from algestim.search.algebraic.form.terms import gather
from algestim.search.algebraic.points import Setting
from algestim.search.candidates import Search
from algestim.search.critical.formula_degree import degree_of_cells
from algestim.search.evidence import Rigour, Step
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_ROUNDED_SUM = 10**13  # computed floats may miss a sum of 1 by one part in so many


class Multinomial(FormulaModel):
    """Counts whose cell probabilities are rational functions of parameters.

    Args:
        counts: one for each cell. They are matched to `probabilities` by label if both have labels.
        probabilities: a formula for each cell; they must add up to 1. An observed cell's probability must be
            positive, and an empty cell's may be zero.
        parameters: their names, in order.
        where: further equations and inequalities.

    `llf` includes the multinomial coefficient. Parameters that give the same probabilities, such as swapped
    components of a mixture, are reported as `ties`; a condition like "p <= q" picks one. A mixture in three
    or more parameters takes seconds or more, and is at best NUMERICAL. `ml_degree` counts distinct
    probabilities, not parameters.

    >>> model = Multinomial([30, 50, 20], ["t^2", "2*t*(1 - t)", "(1 - t)^2"], ["t"])
    >>> float(model.fit().params["t"])
    0.55
    """

    title = "Multinomial model"

    def __init__(self, counts: Any, probabilities: Any, parameters: Any, where: Any = ()) -> None:
        probabilities = match_cells(counts, probabilities, "probabilities")
        self.counts = read_counts(counts).ravel()
        self.nobs, self.names = int(self.counts.sum()), read_names(parameters, "parameters")
        if not self.names:
            raise InputError("parameters is empty. Name at least one.")
        cells = np.array(probabilities, object).ravel()
        if len(cells) != len(self.counts):
            raise InputError(
                f"There are {len(self.counts)} counts but {len(cells)} probabilities. Give one for each."
            )
        formulas = [read_formula(cell, self.names) for cell in cells]
        self.probabilities = [probability for probability, _ in formulas]
        self.columns = {}
        self._region = [c for _, more in formulas for c in more] + read_region(where, (), self.names)
        for cell, (count, probability) in enumerate(zip(self.counts, self.probabilities, strict=True)):
            if count and to_flint(probability, self.names)[0].is_zero():
                raise InputError(f"Cell {cell} (from 0) has probability zero, but a count of {count:g}.")
        self._shaken = [read_formula(cell, self.names)[0] for cell in shaken(list(cells)) or ()]
        self._check_sum()

    def _check_sum(self) -> None:
        excess, below = to_flint(total(self.probabilities) - 1, self.names)
        slack = max(map(abs, below.coeffs())) / _ROUNDED_SUM if self._shaken else 0
        if all(abs(coefficient) <= slack for coefficient in excess.coeffs()):
            return
        region = Setting.of(self.names, gather(total([]), self.names, {}, 1, self._region))
        excess = region.chart.pull(excess)
        if region.reduced is not None:
            excess = 0 * excess if all(face.holds(excess) for face in region.region.components) else excess
        if not excess.is_zero():
            raise InputError(
                f"The probabilities add up to {total(self.probabilities)}, not to 1. Correct them (write "
                "1/3, not 0.333), or put the equation that they add up to 1 in `where`."
            )

    @property
    def expression(self) -> Expression:  # type: ignore[override]
        cells = zip(self.counts.astype(int).tolist(), self.probabilities, strict=True)
        return total(count * log(p) for count, p in cells if count) + log_coefficient(self.counts)

    @property
    def conditions(self) -> list[Condition]:  # type: ignore[override]
        cells = zip(self.counts, self.probabilities, strict=True)
        return self._region + [Condition(p, ">=") for count, p in cells if not count]

    def shaken(self) -> Self | None:
        if not self._shaken:
            return None
        twin = copy.copy(self)
        twin.probabilities = self._shaken
        return twin

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """The number of complex critical points for generic counts: an int with `evidence`."""
        generic = copy.copy(self)
        generic.counts = np.array(list(map(bool, self.probabilities)), float)  # every possible cell is seen
        with work_of(options):
            return degree_of_cells(generic.root_search().setting, self.probabilities, options)

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """No probabilities beat the shares themselves, so a fit that gives them need not examine infinity."""
        if search.rigour is Rigour.GAP and search.best:
            fitted = self.nobs * self._probabilities_at(search.best.params)
            if np.allclose(fitted, self.counts, 1e-10, 1e-10):
                reason = "The estimate reproduces the counts, to rounding, so nothing can be higher."
                return replace(search, findings=[Step(Rigour.FLOATING_POINT, reason)])
        return search

    def _probabilities_at(self, params: Floats) -> Floats:
        values = dict(zip(self.names, params, strict=True))
        return np.array([probability.evaluate(values) for probability in self.probabilities])

    def data_key(self) -> tuple[Any, ...]:
        return (self.counts,)

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        drawn = copy.copy(self)
        drawn.counts = draw_counts(self.nobs, self._probabilities_at(params), rng)
        return drawn
