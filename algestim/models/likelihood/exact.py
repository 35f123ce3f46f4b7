"""What `Likelihood` and `Multinomial` share."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.algebra.expression import Expression
from algestim.algebra.polynomial import ring
from algestim.algebra.rationals import rational
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.data.arrays import parameters as read_parameters
from algestim.inference.model import Model, is_native, work_of
from algestim.inference.profile import trace_profile
from algestim.models.likelihood.cost import check_size, estimate_seconds
from algestim.models.likelihood.critical import model_equations
from algestim.models.likelihood.degree import degree_of_formula
from algestim.models.likelihood.frame import centring
from algestim.models.likelihood.landscape import Landscape
from algestim.models.likelihood.long_score import is_long, roots_of_score
from algestim.models.likelihood.points import Setting
from algestim.models.likelihood.polynomials import Chart
from algestim.models.likelihood.problem import Problem
from algestim.models.likelihood.verdict import search_region
from algestim.roots.degrees.degree import Degree
from algestim.runtime.work import Work
from algestim.search.candidates import Search
from algestim.search.information import Information
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_FEW_FACTORS = 25  # with more, exact heights would make a picture slow


class ExactModel(Model):
    """A model whose likelihood and region are a `Problem`."""

    expression: Expression  # the log-likelihood of one row
    columns: dict[str, Floats]

    @abstractmethod
    def _gather(self) -> Problem:
        """The likelihood summed over the data."""

    @abstractmethod
    def _generic(self, rng: np.random.Generator) -> Self:
        """The same model on data with no ties or zeros."""

    def __getstate__(self) -> dict[str, Any]:
        """Without the exact forms, which flint cannot pickle and which new data would outdate."""
        return {name: value for name, value in vars(self).items() if name not in ("_setting", "_centred")}

    @cached_property
    def _setting(self) -> Setting:
        return Setting.of(self.names, self._gather())

    @cached_property
    def _centred(self) -> tuple[Landscape, Floats, Floats]:
        """ℓ in coordinates that keep floats accurate, with their chart's inverse matrix and origin."""
        chart = centring(self._setting.problem)
        centred = self._setting.problem.restrict(chart)
        assert centred is not None  # the chart is invertible
        return Landscape(centred), np.linalg.inv(chart.affine[0]).astype(float), chart.affine[1]

    def loglik(self, params: Any) -> float:
        landscape, inverse, origin = self._centred
        return float(landscape.heights((inverse @ (read_parameters(params, self.names) - origin))[None])[0])

    def information(self, params: Floats) -> Information:
        return self._setting.point_at(np.asarray(params, float)).information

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
            check_size(problem, options)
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
        return degree_of_formula(self._setting, self.expression, self.columns, self.nobs, options)

    def profile(self, index: int, values: Floats, starts: Sequence[Floats]) -> Floats:
        """Exactly where one parameter is left; otherwise by random ascent, which copes with any region."""
        if len(self.names) == 1:
            return super().profile(index, values, starts)
        problem, rng = self._setting.problem, np.random.default_rng(0)
        carried = np.array([*starts, starts[0]])  # the last row follows the curve

        def height(value: float) -> float:
            flat = Chart.solving([ring(problem.size).gen(index) - rational(value)], problem.size)
            if flat is None or (held := problem.restrict(flat)) is None:
                return -math.inf
            setting = Setting.of(self.names[1:], held)
            if setting.reduced is None:
                return -math.inf
            if setting.reduced.size < 2 and len(held.factors) <= _FEW_FACTORS:
                return _highest(setting)
            chart, landscape = flat.then(setting.chart), Landscape(setting.reduced)
            anchors = chart.locate(carried)
            best = landscape.climb(np.vstack([anchors, landscape.scatter(rng, anchors)[:32]]), rng, 120)[:1]
            carried[-1] = best @ chart.affine[0].T + chart.affine[1]
            return setting.gauge.loglik(landscape.heights(best)[0])

        return trace_profile(height, values, np.array(starts)[:, index])


def _highest(setting: Setting) -> float:
    try:
        with Work(progress=False) as work:
            found = search_region(setting, {}, work)
    except InputError:  # the region is empty
        return -math.inf
    return max((point.loglik for point in found.candidates if point.admissible), default=found.supremum)
