"""The null model of a test of all random effects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.data.arrays import Floats, parameters
from algestim.inference.model import Model
from algestim.search.candidates import Candidate, Search
from algestim.search.evidence import Rigour, Step
from algestim.search.statuses import Kind

if TYPE_CHECKING:
    from algestim.models.regression.mixed.base import VarianceModel
    from algestim.roots.options import SolverOptions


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
