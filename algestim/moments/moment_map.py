"""The method of moments for moments that are rational functions of the parameters."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from numbers import Rational
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from flint import fmpq, fmpq_mat

from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import (
    RANK_TOLERANCE,
    Array,
    Formulas,
    least_eigenvalue,
    numbered_names,
)
from algestim.algebra.expression import Expression, symbol
from algestim.algebra.numbers.rationals import rational, to_float
from algestim.algebra.system import System
from algestim.algebra.text.reading import as_list, read_expression, read_names
from algestim.data.arrays import positive, vector
from algestim.data.labels import by_name, square
from algestim.inference.estimating.domain import Domain, read_inequalities
from algestim.inference.estimating.ranges import Ranges
from algestim.inference.estimating.solving import Solver
from algestim.moments.bounds import read_symmetric
from algestim.moments.features import Features, exact_matrix
from algestim.moments.result import MomentFit, Ranking
from algestim.roots.options import work_of
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

Spread = Callable[[Array], fmpq_mat]  # the features' covariance at a point


class MomentMap:
    """The method of moments: the expectations of some features, as rational functions of parameters.

    Args:
        moments: maps each feature to its expectation. A feature is a formula in the data's columns, and may
            hold log and exp; polynomial ones stay accurate far from zero. A plain list of expectations serves
            where there are no raw data.
        parameters: their names, in order.
        where: inequalities that an admissible solution meets. They also give the range of each interval:
            exactly if they are linear or in one parameter, and otherwise by a local search.

    With p parameters, the first p moments are matched. The next one ranks the solutions, or a later one if it
    ties. Moments of products of the first p features give the model's own covariance. The estimate's
    covariance is the sandwich D⁻¹SD⁻ᵀ/n, where D holds the moments' derivatives and S is the features'
    covariance. Some texts print E[ff′] for S, which is right only for features of mean zero.

    >>> gamma = MomentMap({"y": "k*s", "y^2": "k*(k + 1)*s^2"}, "k s", where=["k > 0", "s > 0"])
    >>> gamma.equations()
    k*s - m1 = 0
    (k + 1)*k*s**2 - m2 = 0
    """

    title = "Method of moments"
    _functions: tuple[str, ...] = ()

    def __init__(self, moments: Any, parameters: Any, *, where: Any = ()) -> None:
        self.names = read_names(parameters, "parameters")
        stated = list(moments.values()) if isinstance(moments, Mapping) else as_list(moments)
        self._moments = [read_expression(source, self.names, self._functions) for source in stated]
        self._features = Features(moments if isinstance(moments, Mapping) else ())
        size = len(self.names)
        if not 0 < size <= len(stated):
            raise InputError(
                f"There are {size} parameters and {len(stated)} moments; give a moment for each."
            )
        self._domain = Domain(read_inequalities(where, self.names), self.names)
        self._slopes = jacobian(self._moments[:size], self.names)
        self._slopes_at = Formulas(self._slopes, self.names)
        self._moments_at = Formulas(self._moments, self.names)
        self._check_identified()

    def __repr__(self) -> str:
        return f"<{self.title} for {', '.join(self.names)}>"

    def _check_identified(self) -> None:
        """Exactly, at a point that no user's formula has reason to be special at."""
        point = {name: fmpq(7**place % 1_000_003 + 1, 999_983) for place, name in enumerate(self.names, 11)}
        found = fmpq_mat([[slope.evaluate(point) for slope in row] for row in self._slopes]).rank()
        if found < len(self.names):
            raise InputError(
                f"The first {len(self.names)} moments do not identify the parameters: only {found} of them "
                "vary independently. Put other moments first."
            )

    @cached_property
    def _all_slopes_at(self) -> Formulas:
        return Formulas(jacobian(self._moments, self.names), self.names)

    @cached_property
    def _system(self) -> System:
        targets = numbered_names("m", len(self.names), self.names)
        equations = [moment - symbol(name) for moment, name in zip(self._moments, targets, strict=False)]
        return System.read(equations, self.names, targets)

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges(self._domain.conditions, self.names)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self._system)

    def _read_means(self, means: Any) -> list[fmpq]:
        """Exactly as given, in the order of the features."""
        given = means
        if hasattr(means, "keys"):
            given = by_name(means, self._features.labels[: len(means)], "The moments", any_labels=True)
        values = vector(np.atleast_1d(given), "The moments", may_round=True).tolist()
        if not len(self.names) <= len(values) <= len(self._moments):
            raise InputError(
                f"{len(values)} moments were given; the model states {len(self._moments)} and matches the "
                f"first {len(self.names)}."
            )
        entries = np.asarray(given, object).ravel()
        return [
            rational(entry if isinstance(entry, Rational) else value)
            for entry, value in zip(entries, values, strict=True)
        ]

    def _exact(self, means: Any) -> list[fmpq]:
        return self._read_means(means)[: len(self.names)]

    def equations(self, means: Any = None) -> System:
        """The moment equations. The observed moments m1, m2, ... stay symbols unless given."""
        if means is None:
            return self._system
        return self._system.substitute(dict(zip(self._system.parameters, self._exact(means), strict=True)))

    def solve(self, means: Any, **options: Unpack[SolverOptions]) -> Roots:
        """All complex parameters that have these moments."""
        return self._solver.roots(self._exact(means), options)

    def _point(self, point: Any) -> Array:
        values = vector(np.atleast_1d(by_name(point, self.names, "The point")), "The point")
        if len(values) != len(self.names):
            raise InputError(f"The point must have a value for each of {', '.join(self.names)}.")
        if not self._admits(values[None])[0]:
            raise InputError(f"The point {values.tolist()} is outside the model's domain.")
        return values

    def _admits(self, points: Array, radii: Array | None = None) -> Array:
        return self._domain.contains(points, radii) & np.isfinite(self._moments_at(points)).all(axis=1)

    def mean(self, point: Any) -> Array:
        """The moments at a point."""
        return self._moments_at.at(self._point(point))

    def covariance(self, point: Any) -> Array:
        """N times the estimator's covariance when the model holds at `point`."""
        values = self._point(point)
        result = self._sandwich(values, partial(self._matrix_at, self._model_spread))
        if np.isnan(result).any():
            raise InputError(
                f"The point {values.tolist()} is singular: the moments do not determine it locally."
            )
        return result

    def _matrix_at(self, formulas: list[list[Expression]], point: Array) -> fmpq_mat:
        values = dict(zip(self.names, map(rational, point.tolist()), strict=True))
        return fmpq_mat([[formula.evaluate(values) for formula in row] for row in formulas])

    def _sandwich(self, point: Array, spread: Spread) -> Array:
        """D⁻¹ S D⁻ᵀ, in fractions since its terms can cancel; NaN where D is singular."""
        try:
            inverse = self._matrix_at(self._slopes, point).inv()
            product = inverse * spread(point) * inverse.transpose()
        except ZeroDivisionError:
            return np.full((len(point), len(point)), np.nan)
        return np.array([[to_float(entry) for entry in row] for row in product.tolist()])

    @cached_property
    def _model_spread(self) -> list[list[Expression]]:
        """The features' covariance under the model, from the moments stated for their products."""
        known = dict(zip(self._features.expressions, self._moments, strict=False))
        matched = list(known)[: len(self.names)]
        missing = [left * right for left in matched for right in matched if left * right not in known]
        if missing or not matched:
            which = ", ".join(map(str, dict.fromkeys(missing))) or "products of the features"
            raise InputError(
                f"The model's own covariance needs the moments of {which}. Add them to the dict."
            )
        return [[known[a * b] - known[a] * known[b] for b in matched] for a in matched]

    def _solutions(
        self, means: list[fmpq], options: SolverOptions
    ) -> tuple[Array, Callable[[], Roots] | None]:
        roots = self._solver.roots(means[: len(self.names)], options)
        points = roots.points[roots.is_real].real
        return points[self._admits(points, roots.radii[roots.is_real])], partial(copy.copy, roots)

    def match(
        self, means: Any, *, n: Any = None, covariance: Any = None, **options: Unpack[SolverOptions]
    ) -> MomentFit:
        """Solve for given moments. Standard errors need `n` and the features' `covariance`, or "model"."""
        count = math.nan if n is None else positive(n, "n")
        with work_of(options):
            return self._match(self._read_means(means), count, self._read_covariance(covariance), options)

    def _match(
        self, means: list[fmpq], count: float, spread: Spread | None, options: SolverOptions
    ) -> MomentFit:
        values, size = np.array([to_float(mean) for mean in means]), len(self.names)
        points, roots = self._solutions(means, options)
        further = slice(size, len(values))
        fitted = self._moments_at(points)[:, further]
        sizes = abs(fitted) + np.einsum(
            "kmp,kp->km", abs(self._all_slopes_at(points)[:, further]), abs(points)
        )
        ranking = Ranking.of(points, fitted, sizes, values[further])
        points = points[ranking.order]
        covariances = np.full((len(points), size, size), np.nan)
        if spread:
            for row, point in enumerate(checked(points)):
                covariances[row] = self._sandwich(point, spread) / count
        failure = (
            f"No isolated real solution in the domain{self._domain.aside} has the moments "
            f"{values[:size].tolist()}."
        )
        return MomentFit(
            self.title,
            self.names,
            count,
            points,
            covariances,
            ranking.evidence,
            ranking.decisive,
            failure,
            roots,
            _ranges=self._ranges,
        )

    def _read_covariance(self, covariance: Any) -> Spread | None:
        size = len(self.names)
        if isinstance(covariance, str):
            if covariance != "model":
                raise InputError(
                    f"covariance must be 'model' or a matrix, or 'sample' in `fit`; not {covariance!r}."
                )
            return partial(self._matrix_at, self._model_spread)
        if covariance is None:
            return None
        matrix = read_symmetric(square(covariance, "covariance", self._features.labels[:size]), "covariance")
        if matrix.shape != (size, size):
            raise InputError(f"covariance must be {size}×{size}, but its shape is {matrix.shape}.")
        varying = np.flatnonzero(matrix.any(axis=0))
        if len(varying) and least_eigenvalue(matrix[np.ix_(varying, varying)]) < -(RANK_TOLERANCE**0.5):
            raise InputError("covariance must be positive semidefinite.")
        return lambda _: exact_matrix(matrix)

    def fit(self, data: Any, *, covariance: Any = "sample", **options: Unpack[SolverOptions]) -> MomentFit:
        """Match the features' means in `data`. `covariance` is the features', from the "sample" or "model".

        A DataFrame or dict is read by name. An array's columns are the features' names in natural order.
        """
        with work_of(options):
            sample = self._features.moments(data, len(self.names))
            from_sample = isinstance(covariance, str) and covariance == "sample"
            spread = (lambda _: sample.covariance) if from_sample else self._read_covariance(covariance)
            return self._match(sample.means, float(sample.count), spread, options)
