"""What the models with a linear mean and variance components have in common."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from algestim.data.arrays import Floats, parameters
from algestim.inference.model import Model
from algestim.inference.nesting import not_nested
from algestim.models.regression.mixed.null import WithoutRandomEffects
from algestim.search.candidates import Search
from algestim.search.information import Information, chart_information

if TYPE_CHECKING:
    from algestim.inference.fit import Fit
    from algestim.models.regression.mixed.objective import Full, Profiled
    from algestim.roots.options import SolverOptions
    from algestim.search.objective import Bounder


class VarianceModel(Model):
    """The parameters are the mean's coefficients, the (co)variances, and the scale unless it is known."""

    reml: bool

    @abstractmethod
    def reduce(self) -> Profiled:
        """The likelihood of these data. It is asked for once."""

    @cached_property
    def _profiled(self) -> Profiled:
        return self.reduce()

    @cached_property
    def _full(self) -> Full:
        from algestim.models.regression.mixed.objective import Full

        return Full(self._profiled)

    def copy_unreduced(self) -> Self:
        """A copy to put other data into."""
        other = object.__new__(type(self))
        other.__dict__.update(
            {name: kept for name, kept in vars(self).items() if name not in ("_profiled", "_full")}
        )
        return other

    @property
    def method(self) -> str:
        return "REML" if self.reml else "maximum likelihood"

    def without_random_effects(self) -> WithoutRandomEffects:
        return WithoutRandomEffects(self)

    def on_data_of(self, other: Any) -> Self:
        if isinstance(other, WithoutRandomEffects):
            return cast(Self, other.whole)
        return self.on_response_of(other)

    def on_response_of(self, other: Any) -> Self:
        return super().on_data_of(other)

    def edges_within(self, smaller: Fit) -> int:
        """How many variances a smaller model puts on their boundary. One that is not nested is refused."""
        if not isinstance(smaller.model, WithoutRandomEffects):
            return self.edges_within_model(smaller)
        if (smaller.model.whole.title, smaller.model.whole.names) != (self.title, self.names):
            raise not_nested("it was made from another model")
        return len(self._profiled.order)

    def edges_within_model(self, smaller: Fit) -> int:
        raise not_nested(f"{self.class_name} can be tested only against having no random effects")

    def objective(self) -> Profiled:
        return self._profiled

    def bounder(self) -> Bounder | None:
        return self._profiled.bounder()

    def chart(self, params: Floats) -> tuple[Full, Floats] | None:
        point = self._profiled.full_point(params)
        return None if point is None else (self._full, point)

    def loglik(self, params: Any) -> float:
        chart = self.chart(parameters(params, self.names))
        return chart[0].loglik(chart[1]) if chart else -math.inf

    def information(self, params: Floats) -> Information:
        chart, profiled = self.chart(params), self._profiled
        if not (information := chart and chart_information(*chart)):
            return Information(np.full((len(params),) * 2, np.nan))
        # Differences of the coefficients would lose their digits to a large mean.
        assert information.directions is not None
        information.directions[: len(profiled.basis), : len(profiled.basis)] = profiled.unit * profiled.basis
        return information

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """The model's `information` holds on the boundary too."""
        points = [
            replace(point, information=partial(self.information, point.params)) if point.face else point
            for point in search.candidates
        ]
        return replace(search, candidates=points)

    def ranges(self) -> Floats:
        profiled, ranges = self._profiled, super().ranges()
        is_variance = np.array(
            [i == j for term in profiled.variances.terms for i, j in zip(*term.entries, strict=True)]
        )
        ranges[len(profiled.basis) + np.flatnonzero(is_variance[profiled.order]), 0] = ranges[-1, 0] = 0
        return ranges
