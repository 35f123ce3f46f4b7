"""All that a model can state about itself."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.data.arrays import Floats
from algestim.roots.degrees.degree import Degree
from algestim.roots.options import Settings, SolverOptions
from algestim.search.candidates import Search
from algestim.search.information import Information, chart_information
from algestim.search.strategy import maximise
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.system import System
    from algestim.inference.summary import Table
    from algestim.roots.result import Roots
    from algestim.search.critical.root_search import RootSearch
    from algestim.search.objective import Bounder, Objective


class Statement(ABC):
    """A likelihood with its data, and whatever more is known about it. Subclass `Model`, which can be fitted.

    Every method but `loglik` and `redraw` has a default.
    """

    title: str
    names: tuple[str, ...]  # the parameters, in order
    nobs: int
    bootstrap_scheme = "simulated from the fitted model"

    @abstractmethod
    def loglik(self, params: Any) -> float:
        """The log-likelihood with every constant; minus infinity outside the parameter space."""

    @abstractmethod
    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        """The same model on one bootstrap data set."""

    # What the search uses

    def objective(self) -> Objective | None:
        """The log-likelihood for a search of the real region. None if a theorem or the roots always serve."""
        return None

    def bounder(self) -> Bounder | None:
        """Proven bounds on `objective`, where they are likely to close."""
        return None

    def search_special(self, options: SolverOptions) -> Search | None:
        """The search for data that a theorem or a closed form settles, or that have no estimate."""
        return None

    def root_search(self) -> RootSearch | None:
        """The likelihood equations, where the maximum can be sought among all their roots."""
        return None

    def concave_above(self) -> float:
        """A level such that any critical point above it is the only global maximum."""
        return math.inf

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """Add what the search leaves out, such as a boundary or a test of identification."""
        return search

    def search_real(self, options: SolverOptions) -> Search:
        """Branch and bound, and many starts."""
        from algestim.search.real import search_real

        if objective := self.objective():
            return search_real(objective, self.bounder(), self.names, Settings.read(options))
        if roots := self.root_search():  # however dear they are, there is no other way
            return roots.search(options)
        raise NotImplementedError(
            f"{self.class_name} does not say how to find its maximum. Give it a method `objective` or "
            "`root_search`, or subclass `Likelihood` if the log-likelihood is a formula."
        )

    @classmethod
    def search_many(cls, models: Sequence[Self], options: SolverOptions) -> list[Search]:
        """For each model, every point that could be the maximum."""
        return maximise(models, options)

    # What inference uses

    def chart(self, params: Floats) -> tuple[Objective, Floats] | None:
        """An objective with nothing profiled out, and the point at which it has these parameters.

        By default it is `loglik` within `ranges`, with derivatives by differences, which is slow.
        """
        from algestim.inference.differences import Differences

        chart = Differences(self.loglik, self.ranges(), params, self.nobs)
        return (chart, params) if chart.is_sound else None

    def information(self, params: Floats) -> Information:
        """The observed information at a critical point."""
        chart = self.chart(params)
        information = chart and chart_information(*chart)
        return information or Information(np.full((len(params),) * 2, np.nan))

    def ranges(self) -> Floats:
        """The least and the greatest value of each parameter, in two columns."""
        return np.tile([-np.inf, np.inf], (len(self.names), 1))

    @property
    def fills_ranges(self) -> bool:
        """False if further conditions cut the box of `ranges`, so that Wald's intervals could leave them."""
        return True

    @property
    def df_model(self) -> int:
        """The number of free parameters."""
        return len(self.names)

    @property
    def df_resid(self) -> float:
        """The degrees of freedom of the t law, where tests and intervals use that in place of the normal."""
        return math.inf

    def data_key(self) -> tuple[Any, ...] | None:
        """The arrays that two models must share for their likelihoods to be compared."""
        return None

    def scores(self, params: Floats) -> Floats:
        """The gradient of each independent unit's log-likelihood, in rows."""
        raise InputError(f"{self.class_name} has no independent rows, so it has no sandwich standard errors.")

    def is_regular_within(self, smaller: Any) -> bool:
        """Whether a χ² law holds for the likelihood ratio against a smaller model, its edges aside."""
        return True

    def edges_within(self, smaller: Any) -> int | None:
        """How many variances the fit of a smaller model puts on their boundary, if this model can tell."""
        return None

    def without_random_effects(self) -> Statement | None:
        """What `lr_test` compares with when it is given no smaller fit."""
        return None

    def on_data_of(self, other: Any) -> Self:
        """This model on the data of a smaller one, for a bootstrap test."""
        raise InputError(f"{self.class_name} has no bootstrap test against a smaller model.")

    def aligned(self, params: Floats, reference: Floats) -> Floats:
        """The image of `params` under the model's symmetries that is nearest to `reference`."""
        return params

    def dimension_of_maxima(self, height: float, options: SolverOptions) -> int | None:
        """That of the set where the log-likelihood is `height`, its maximum, if the search left it open.

        `height` is NaN if the model is not identified whatever the data, so that no maximum was sought.
        """
        from algestim.search.local.ridges import ridge_dimension

        objective, settings = self.objective(), Settings.read(options)
        return ridge_dimension(objective, height, settings.seed, settings.effort) if objective else None

    def describe_fit(self, fit: Any) -> list[str | Table]:
        """Further paragraphs and tables for the summary of a fit that has an estimate."""
        return []

    def fit_details(self, fit: Any) -> dict[str, Any]:
        """Further fields for the JSON of a fit that has an estimate."""
        return {}

    # The likelihood equations

    def equations(self) -> System:
        """The likelihood equations, as an exact `System`.

        They may have 500 unknowns (2,000 for `LowRankTable`), and determinants of 200 rows, or of about ten
        if those are full.
        """
        if roots := self.root_search():
            return roots.equations()
        raise InputError(f"{self.class_name} is not algebraic: it has no polynomial equations. Use fit().")

    def solve(self, **options: Unpack[SolverOptions]) -> Roots:
        """All complex critical points, as `Roots`. Only a model with algebraic likelihood equations has them.

        A model with too many roots is refused at once. Setting `max_paths` raises the limit on paths, and
        lifts the one on unknowns. Where nothing shows that monodromy has found all roots, it warns;
        `start="polyhedral"` then solves from scratch, which can take minutes.
        """
        from algestim.roots.solve import solve

        roots = self.root_search()
        return roots.solve(options) if roots else solve(self.equations(), **options)

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """The number of complex critical points for generic data of this shape: an int with `evidence`."""
        roots = self.root_search()
        return roots.ml_degree(options) if roots else Degree.of_roots(self.solve(**options))

    @property
    def class_name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        return f"<{self.class_name}: {self.nobs:,} observations, {len(self.names):,} parameters>"
