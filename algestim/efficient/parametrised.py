"""A model given by its mean or natural coordinates as rational functions of parameters."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from algestim.algebra.evaluation import RANK_TOLERANCE, Array, Formulas, least_eigenvalue
from algestim.algebra.text.reading import as_list, read_names
from algestim.efficient.geometry import Geometry, Jet
from algestim.efficient.rational import (
    Rational,
    composed,
    derivative,
    kernel,
    numeric,
    primitive,
    primitive_columns,
    rank,
)
from algestim.efficient.submodel import Submodel
from algestim_bridges.errors import InputError


class Parametrised(Submodel):
    def __init__(
        self,
        parameters: Any,
        position: Mapping[Any, Any],
        potential: Any,
        dual_potential: Any,
        where: Any,
        start: Any,
    ) -> None:
        names = read_names(parameters, "parameters")
        ambient = read_names(list(position), "coordinates")
        super().__init__(names, ambient, len(names), potential, dual_potential, where)
        self.coordinates = names
        self.position = self.field.array([self.read(formula) for formula in position.values()])
        self.constraints = self.field.array([])
        self._mean_slopes = derivative(self.mean, names)
        if (found := rank(self._mean_slopes)) < len(names):
            raise InputError(
                f"The {len(names)} parameters are not identified: their model has dimension {found}."
            )
        if self.in_natural:
            self._natural_tangents = derivative(self.position, names)
        else:
            self._natural_tangents = self.on_model(self.hessian) @ self._mean_slopes
        self._start = None if start is None else self._read_start(start)

    def _read_start(self, start: Any) -> Array:
        formulas = self.field.array([self.read(source, self.data) for source in as_list(start)])
        try:
            errors = composed(formulas, self.data, self.mean) - self.field.symbols(self.unknowns)
        except (ZeroDivisionError, ValueError):
            errors = np.ones(1)
        if len(formulas) != self.dimension or any(errors):
            raise InputError(
                f"`start` must be formulas in {', '.join(self.data)} that give {', '.join(self.unknowns)} "
                "exactly when the data equal the model's mean."
            )
        return formulas

    @cached_property
    def _jets(self) -> list[Array]:
        firsts = self._mean_slopes, self._natural_tangents
        return [part for first in firsts for part in (first, derivative(first, self.unknowns))]

    @cached_property
    def _jets_at(self) -> list[Formulas]:
        return [numeric(part, self.unknowns) for part in self._jets]

    def _assemble(self, jets: list[Array], hessian: Array) -> Geometry:
        itself = Jet(np.eye(self.dimension, dtype=int), np.zeros((self.dimension,) * 3, int))
        return Geometry(Jet(*jets[:2]), Jet(*jets[2:]), itself, hessian, self.in_natural)

    def exact_geometry(self, coordinates: Sequence[str]) -> Geometry:
        return self._assemble(self._jets, self.on_model(self.hessian))

    def geometry(self, points: Array, coordinates: Sequence[str] | None = None) -> Geometry:
        return self._assemble([part(points) for part in self._jets_at], self.hessian_at(points))

    def is_regular(self, points: Array) -> Array:
        geometry = self.geometry(points)
        rounding = RANK_TOLERANCE * np.einsum("kiab,kb->kia", abs(geometry.mean.second), abs(points))
        moves = (abs(geometry.mean.first) > rounding).any(axis=1).all(axis=1)
        return np.asarray(moves & (least_eigenvalue(geometry.fisher) > RANK_TOLERANCE))

    def score_weights(self, coordinates: Sequence[str]) -> Array:
        return primitive_columns(self._natural_tangents)

    def extended_weights(self, coordinates: Sequence[str]) -> Array:
        start = self.starting_formula()
        if start is None:
            raise InputError("The reduced form needs the parameters as formulas in the mean: state `start`.")
        return primitive_columns(composed(self.score_weights(coordinates), self.unknowns, start))

    def starting_formula(self) -> Array | None:
        return self._found_start if self._start is None else self._start

    @cached_property
    def _found_start(self) -> Array | None:
        formulas = [self._ratio_of_means(parameter) for parameter in self.field.symbols(self.unknowns)]
        return None if any(formula is None for formula in formulas) else self.field.array(formulas)

    def _ratio_of_means(self, parameter: Rational) -> Rational | None:
        """The parameter as an affine function of the mean, or else as a ratio of two, if it is one."""
        affine, data = (
            self.field.array([1, *self.mean]),
            self.field.array([1, *self.field.symbols(self.data)]),
        )
        columns = [f.by_monomial(self.unknowns) for f in primitive([*affine, *(affine * -parameter)])]
        monomials = sorted(set().union(*columns))
        matrix = self.field.array([[column.get(monomial, 0) for column in columns] for monomial in monomials])
        for relation in kernel(matrix, range(len(columns))).T:
            above, below = relation[: len(affine)], relation[len(affine) :]
            if below @ affine:
                return self.field.number((above @ data) / (below @ data))
        return None

    def derive_normals(self) -> Array:
        return kernel(self.score_weights(self.coordinates).T)

    def derive_tangents(self) -> Array:
        return self._mean_slopes

    def are_tangent(self, vectors: Array) -> bool:
        return rank(np.hstack([self._mean_slopes, vectors])) == self.dimension

    def vanishes(self, functions: Array) -> bool:
        return not any(functions.flat)
