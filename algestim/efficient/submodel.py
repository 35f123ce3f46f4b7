"""What parametrised and implicit models share: the exponential family around them, and their domain.

The family is given by a convex potential of either its natural or its mean coordinates. Inside, those
coordinates go by the names of the data, so that one formula serves at the data and on the model.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import Any

import numpy as np

from algestim.algebra.atoms import Function
from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import (
    RANK_TOLERANCE,
    Array,
    Formulas,
    fresh_name,
    least_eigenvalue,
    numbered_names,
)
from algestim.algebra.expression import ONE, Call, Expression, atoms, fold, log, symbol, total
from algestim.algebra.text.reading import Condition, as_list, read_expression
from algestim.efficient.geometry import Geometry
from algestim.efficient.rational import Field, Rational, composed, derivative, inverse, numeric, rank
from algestim.inference.estimating.domain import Domain, read_inequalities
from algestim.inference.estimating.ranges import Ranges
from algestim_bridges.errors import InputError

MAX_STATISTICS = 40


class Submodel(ABC):
    """A model inside a d-dimensional exponential family. An estimate reports its `unknowns`."""

    position: Array  # the family's coordinates, as functions of the unknowns
    constraints: Array
    coordinates: tuple[str, ...]  # the unknowns that tensors are written in by default

    def __init__(
        self,
        unknowns: tuple[str, ...],
        ambient: tuple[str, ...],
        dimension: int,
        potential: Any,
        dual_potential: Any,
        where: Any,
    ) -> None:
        if (potential is None) == (dual_potential is None):
            raise InputError("Give either potential (of natural coordinates) or dual_potential (of means).")
        if not 0 < dimension <= len(ambient) <= MAX_STATISTICS:
            raise InputError(
                f"The model would have dimension {dimension} in a family of {len(ambient)} statistics. It "
                f"needs at least 1, and no more than the family, whose limit is {MAX_STATISTICS}."
            )
        self.unknowns, self.dimension, self.in_natural = unknowns, dimension, dual_potential is None
        self.ambient = ambient
        self.data = numbered_names("x", len(ambient), unknowns)
        self.offsets = numbered_names("v", len(ambient) - dimension, unknowns)
        self.sample_size, self.constant = fresh_name("n", unknowns), fresh_name("c", unknowns)
        self.field = Field([*unknowns, *self.offsets, *self.data, self.sample_size, self.constant])
        stated = read_expression(potential if self.in_natural else dual_potential, ambient, ("log", "exp"))
        self._potential = stated.substitute(dict(zip(ambient, map(symbol, self.data), strict=True)))
        (self._gradient,) = jacobian([self._potential], self.data)
        self._stated_hessian = jacobian(self._gradient, self.data)
        self.hessian = self._read_hessian()
        self.conditions = read_inequalities(where, unknowns)
        self._stated_normals: Array | None = None
        self._stated_tangents: Array | None = None

    def _read_hessian(self) -> Array:
        try:
            read = cache(self.field.read)  # most entries are alike
            hessian = self.field.array([list(map(read, row)) for row in self._stated_hessian])
            if self.in_natural:
                self._ambient_mean = self.field.array([self.field.read(g) for g in self._gradient])
            else:
                self._ambient_mean = self.field.symbols(self.data)
        except InputError as error:
            raise InputError(
                "The mean and covariance that follow from the potential must be rational. For counts, "
                f"use mean coordinates and dual_potential, such as 'h1*log(h1) - h1 + ...'. ({error})"
            ) from None
        if rank(hessian) < len(hessian):
            raise InputError(
                "The potential is not strictly convex: drop the statistics that others determine."
            )
        return hessian

    def state_frame(self, normals: Any, tangents: Any) -> None:
        """Take the user's own normal and tangent vectors, if they are what they claim to be."""
        if normals is not None:
            self._stated_normals = self._read_vectors(normals, "normals", len(self.offsets))
            if not self.vanishes(self.score_weights(self.coordinates).T @ self._stated_normals):
                raise InputError("The normals are not orthogonal to the model in the Fisher metric.")
        if tangents is not None:
            self._stated_tangents = self._read_vectors(tangents, "tangents", self.dimension)
            if not self.are_tangent(self._stated_tangents):
                raise InputError("The tangents are not tangent to the model, in mean coordinates.")

    def _read_vectors(self, vectors: Any, role: str, count: int) -> Array:
        rows = [[self.read(entry) for entry in as_list(vector)] for vector in as_list(vectors)]
        if [len(row) for row in rows] != [len(self.data)] * count or rank(self.field.array(rows)) < count:
            raise InputError(
                f"`{role}` must be {count} independent vectors of {len(self.data)} entries each."
            )
        return self.field.array(rows).T

    def read(self, source: Any, names: Collection[str] | None = None) -> Rational:
        return self.field.read(read_expression(source, names or self.unknowns))

    def on_model(self, functions: Array) -> Array:
        """Functions of the family's coordinates as functions of the unknowns."""
        try:
            return composed(functions, self.data, self.position)
        except ZeroDivisionError:
            raise InputError("The model lies where its potential is singular.") from None

    @cached_property
    def mean(self) -> Array:
        return self.on_model(self._ambient_mean)

    @cached_property
    def normals(self) -> Array:
        return self.derive_normals() if self._stated_normals is None else self._stated_normals

    @cached_property
    def tangents(self) -> Array:
        return self.derive_tangents() if self._stated_tangents is None else self._stated_tangents

    @cached_property
    def _natural_slopes(self) -> Array:
        """The derivatives of the family's coordinates in the natural ones."""
        return (
            self.field.array(np.eye(len(self.data), dtype=int)) if self.in_natural else inverse(self.hessian)
        )

    def expectation(self, polynomial: Rational) -> Rational:
        """The mean, under the model, of a polynomial in the average of n observations."""
        (size,) = self.field.symbols([self.sample_size])
        moments = {(0,) * len(self.data): self.field.number(1)}

        def moment(powers: tuple[int, ...]) -> Rational:
            # Multiplying by a statistic acts on an expectation as its mean plus (1/n) d/dθ.
            if powers not in moments:
                last = max(place for place, power in enumerate(powers) if power)
                lower = moment(tuple(power - (place == last) for place, power in enumerate(powers)))
                slope = derivative(np.array(lower, object), self.data) @ self._natural_slopes[last]
                moments[powers] = lower * self._ambient_mean[last] + slope / size
            return moments[powers]

        terms = polynomial.by_monomial(self.data)
        means = self.on_model(self.field.array([moment(powers) for powers in terms]))
        return self.field.number(sum(means * self.field.array(list(terms.values()))))

    def _tidy(self, function: Rational) -> Expression:
        return self.on_model(self.field.array([function]))[0].expression()  # type: ignore[no-any-return]

    def _pulled_back(self, expression: Expression) -> Expression:
        """A sum of rational multiples of logarithms on the model, with each part in lowest terms."""
        logarithms = _logarithms(expression)

        def keeping(chosen: Call | None) -> Rational:
            values = iter(self.field.number(int(call == chosen)) for call in logarithms)
            (function,) = fold(
                [expression],
                lambda name: self.field.symbols([name])[0],
                self.field.number,
                lambda function, inside: 1 / inside if function is Function.INVERSE else next(values),
            )
            return self.field.number(function)

        rest = keeping(None)
        return self._tidy(rest) + total(
            self._tidy(keeping(call) - rest) * log(self._tidy(self.field.read(call.argument)))
            for call in logarithms
        )

    @cached_property
    def exponent(self) -> list[Expression]:
        """The natural coordinates, then -ψ: the log-density is the product of this with (T, 1)."""
        place = [symbol(name) for name in self.data]
        if self.in_natural:
            return [self._pulled_back(part) for part in (*place, -self._potential)]
        rest = self._potential - total(x * slope for x, slope in zip(place, self._gradient, strict=True))
        return [self._pulled_back(part) for part in (*self._gradient, rest)]

    @cached_property
    def exponent_at(self) -> Formulas:
        return Formulas(self.exponent, self.unknowns)

    @cached_property
    def mean_at(self) -> Formulas:
        return numeric(self.mean, self.unknowns)

    @cached_property
    def hessian_terms(self) -> list[Expression]:
        """On the model, by rows. Over one denominator, the numerators would be long and cancel in floats."""

        @cache
        def tidy(monomial: Any) -> Expression:
            return self._tidy(self.field.read(Expression({monomial: ONE})))

        stated = chain.from_iterable(self._stated_hessian)
        return [total(tidy(m) * factor for m, factor in entry.terms.items()) for entry in stated]

    @cached_property
    def hessian_at(self) -> Formulas:
        return Formulas(np.array(self.hessian_terms, object).reshape(self.hessian.shape), self.unknowns)

    def loglik(self, points: Array, data: Array) -> Array:
        """For each observation, without the terms that hold no parameter."""
        exponent = self.exponent_at(points)
        return np.asarray((exponent[:, :-1] * data).sum(axis=1) + exponent[:, -1])

    @cached_property
    def _at_data(self) -> tuple[Formulas, Formulas]:
        return Formulas(self._potential, self.data), Formulas(self._stated_hessian, self.data)

    def metric_at_data(self, data: Array) -> Array:
        """The inverse covariance of the statistic whose mean is the data; NaN where no formula gives it."""
        potential, hessian = (formulas(data) for formulas in self._at_data)
        inside = np.isfinite(potential) & (least_eigenvalue(hessian) > -RANK_TOLERANCE)
        return np.where(inside[:, None, None] & (not self.in_natural), hessian, np.nan)

    @cached_property
    def domain(self) -> Domain:
        """The user's conditions, and that the potential takes logarithms of positive numbers only."""
        positive = [self.field.read(c.expression) for c in self.conditions if c.relation == ">"]
        conditions = list(self.conditions)
        for call in _logarithms(self._potential):
            (argument,) = self.on_model(self.field.array([self.field.read(call.argument)]))
            if not _is_product(argument, positive):
                positive.append(argument)
                conditions.append(Condition(argument.expression(), ">"))
        return Domain(conditions, self.unknowns)

    @cached_property
    def ranges(self) -> Ranges:
        equations = [Condition(constraint.expression(), "=") for constraint in self.constraints]
        return Ranges([*self.domain.conditions, *equations], self.unknowns)

    @cached_property
    def _possible_means(self) -> Domain:
        calls = [] if self.in_natural else _logarithms(self._potential)
        arguments = (self.field.read(call.argument) for call in calls)
        # With the denominator as a factor, the sign is defined on the edge too.
        signs = (self.field.polynomial(f.above * f.below).expression() for f in arguments)
        return Domain([Condition(sign, ">=") for sign in signs], self.data)

    def could_be_mean(self, data: Array) -> Array:
        """False for data that surely lie beyond the closure of the family's means."""
        return self._possible_means.contains(data, np.full(data.shape, np.inf))

    def contains(self, points: Array, radii: Array | None = None) -> Array:
        """Which points lie in the domain, with a finite density and a positive covariance."""
        inside = self.domain.contains(points, radii)
        inside[inside] = np.isfinite(self.exponent_at(points[inside])).all(axis=1)
        inside[inside] = least_eigenvalue(self.hessian_at(points[inside])) > -RANK_TOLERANCE
        return inside

    @abstractmethod
    def exact_geometry(self, coordinates: Sequence[str]) -> Geometry: ...

    @abstractmethod
    def geometry(self, points: Array, coordinates: Sequence[str] | None = None) -> Geometry:
        """Without `coordinates`, in whichever suit each point best."""

    @abstractmethod
    def is_regular(self, points: Array) -> Array: ...

    @abstractmethod
    def score_weights(self, coordinates: Sequence[str]) -> Array:
        """Polynomial columns e in the unknowns, such that the likelihood equations are e·(x - η) = 0."""

    @abstractmethod
    def extended_weights(self, coordinates: Sequence[str]) -> Array:
        """The same as polynomials in a mean η that may be off the model, under the names of the data."""

    @abstractmethod
    def starting_formula(self) -> Array | None:
        """A root-n-consistent estimate as a function of the data, if one is known."""

    @abstractmethod
    def derive_normals(self) -> Array: ...

    @abstractmethod
    def derive_tangents(self) -> Array: ...

    @abstractmethod
    def are_tangent(self, vectors: Array) -> bool: ...

    @abstractmethod
    def vanishes(self, functions: Array) -> bool:
        """Whether all of them are zero on the model."""


def _is_product(function: Rational, factors: Sequence[Rational]) -> bool:
    """Whether dividing by these, as long as that simplifies, leaves a positive number."""
    for factor in factors:
        while (function / factor).size < function.size:
            function /= factor
    return not function.names and function.above.leading_coefficient() > 0


def _logarithms(expression: Expression) -> list[Call]:
    calls = (atom for atom in atoms([expression]) if isinstance(atom, Call))
    return [call for call in calls if call.function is Function.LOG]
