"""What the models with a linear mean and variance components have in common, and their null model."""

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
from algestim.search.candidates import Candidate, Search
from algestim.search.evidence import Rigour, Step
from algestim.search.information import Information, chart_information
from algestim.search.statuses import Kind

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
        """A copy without what `reduce` made of the data, so that it can take other data."""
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
        """`on_data_of`, for a smaller model of the user's own."""
        return super().on_data_of(other)

    def edges_within(self, smaller: Fit) -> int:
        """How many variances a smaller model puts on their boundary. One that is not nested is refused."""
        if not isinstance(smaller.model, WithoutRandomEffects):
            return self.edges_within_model(smaller)
        if (smaller.model.whole.title, smaller.model.whole.names) != (self.title, self.names):
            raise not_nested("it was made from another model")
        return len(self._profiled.order)

    def edges_within_model(self, smaller: Fit) -> int:
        """`edges_within`, for a smaller model of the user's own."""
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
        """Points on the boundary take their standard errors from `information` too, not from the chart."""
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


class WithoutRandomEffects(Model):
    """A model with the variances and covariances of its random effects held at zero."""

    def __init__(self, whole: VarianceModel) -> None:
        self.whole, self.nobs, self.reml = whole, whole.nobs, whole.reml
        self.title = f"{whole.title}, without random effects"
        profiled = whole.objective()
        held = len(profiled.basis) + np.arange(len(profiled.order))
        self._kept = np.delete(np.arange(len(whole.names)), held)
        self.names = tuple(whole.names[place] for place in self._kept)

    def _padded(self, params: Any) -> Floats:
        padded = np.zeros(len(self.whole.names))
        padded[self._kept] = parameters(params, self.names)
        return padded

    def loglik(self, params: Any) -> float:
        return self.whole.loglik(self._padded(params))

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return type(self)(self.whole.redraw(self._padded(params), rng))

    def data_key(self) -> tuple[Any, ...] | None:
        return self.whole.data_key()

    def search_special(self, options: SolverOptions) -> Search:
        profiled = self.whole.objective()
        params = profiled.params(np.zeros((1, len(profiled.order))))[0, self._kept]
        best = Candidate(params, self.loglik(params), kind=Kind.MAXIMUM)
        return Search([best], [Step(Rigour.PROOF, "The estimate is that of least squares.")], unrivalled=True)
