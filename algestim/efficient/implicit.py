"""A model given by polynomial constraints on the mean or natural coordinates.

Tensors are written in some of those coordinates; the constraints determine the rest, the dependent ones.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import RANK_TOLERANCE, Array, Formulas
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.text.reading import as_list, read_equation, read_names
from algestim.efficient.geometry import Geometry, Jet, contract
from algestim.efficient.rational import (
    composed,
    derivative,
    inverse,
    kernel,
    numeric,
    primitive_columns,
    rank,
    row_reduce,
)
from algestim.efficient.submodel import Submodel
from algestim.runtime.schedule import LONG_BUDGET, Budget, OverBudgetError
from algestim_bridges.errors import InputError

# Equations written in some coordinates vanish on a whole surface where the dependent block is singular.
# So other coordinates are used where the block's determinant is below this share of the best choice's.
_POOR_BLOCK = 0.05
_NEWTON_STEPS = 12


class Implicit(Submodel):
    def __init__(
        self,
        variables: Any,
        constraints: Any,
        potential: Any,
        dual_potential: Any,
        where: Any,
        coordinates: Any,
    ) -> None:
        names = read_names(variables)
        stated = [read_equation(source, names) for source in as_list(constraints)]
        if not stated:
            raise InputError("There are no constraints. State a full family with ParametricFamily.")
        super().__init__(names, names, len(names) - len(stated), potential, dual_potential, where)
        self.position = self.field.symbols(names)
        self.constraints = self.field.array([self.field.polynomial(self.field.read(m).above) for m in stated])
        self._slopes = derivative(self.constraints, names)
        dependent = row_reduce(self._slopes, reversed(range(len(names))))[1]
        if len(dependent) < len(stated):
            raise InputError(f"Only {len(dependent)} of the {len(stated)} constraints are independent.")
        for constraint in self.constraints:
            if any(power > 1 for _, power in constraint.above.factor_squarefree()[1]):
                raise InputError(f"The constraint {constraint} = 0 has a repeated factor; state it once.")
        free = [name for place, name in enumerate(names) if place not in dependent]
        self.coordinates = self.read_coordinates(free if coordinates is None else coordinates)

    def read_coordinates(self, coordinates: Any) -> tuple[str, ...]:
        names = read_names(coordinates, "coordinates")
        if len(names) != self.dimension or not set(names) <= set(self.unknowns):
            raise InputError(f"`coordinates` must be {self.dimension} of {', '.join(self.unknowns)}.")
        if rank(self._slopes[:, self._order(names)[self.dimension :]]) < len(self.constraints):
            raise InputError(f"{', '.join(names)} are not coordinates: the constraints tie them together.")
        return names

    def _order(self, coordinates: Sequence[str]) -> Array:
        """The places of the free coordinates, then those of the dependent ones."""
        free = [self.unknowns.index(name) for name in coordinates]
        return np.array(free + [place for place in range(len(self.unknowns)) if place not in free])

    @cached_property
    def _bends(self) -> Array:
        return derivative(self._slopes, self.unknowns)

    @cached_property
    def _derivatives(self) -> list[Array]:
        """The constraints' first and second, then the potential's second and third."""
        hessian = self.on_model(self.hessian)
        return [self._slopes, self._bends, hessian, derivative(hessian, self.unknowns)]

    @cached_property
    def _derivatives_at(self) -> list[Formulas]:
        names = self.unknowns
        third = np.array(jacobian(self.hessian_terms, names), object).reshape((len(names),) * 3)
        return [
            numeric(self._slopes, names),
            numeric(self._bends, names),
            self.hessian_at,
            Formulas(third, names),
        ]

    @cached_property
    def _constraints_at(self) -> Formulas:
        return numeric(self.constraints, self.unknowns)

    def _right_inverse(self, slopes: Array, order: Array) -> Array:
        """The change in the dependent coordinates that changes each constraint by one."""
        dependent = np.eye(len(self.unknowns), dtype=int)[order[..., self.dimension :]]
        return contract("li,lk->ik", dependent, inverse(contract("ki,li->kl", slopes, dependent)))

    def _assemble(self, derivatives: list[Array], order: Array) -> Geometry:
        slopes, bends, hessian, third = derivatives
        restore = self._right_inverse(slopes, order)
        free = np.eye(len(self.unknowns), dtype=int)[order[..., : self.dimension]].swapaxes(-1, -2)
        first = free - restore @ (slopes @ free)

        def along(tensor: Array) -> Array:
            return contract("kaj,jb->kab", contract("kij,ia->kaj", tensor, first), first)

        own = Jet(first, -contract("ik,kab->iab", restore, along(bends)))
        dual = Jet(hessian @ first, contract("ij,jab->iab", hessian, own.second) + along(third))
        mean, natural = (dual, own) if self.in_natural else (own, dual)
        return Geometry(mean, natural, own, hessian, self.in_natural)

    def exact_geometry(self, coordinates: Sequence[str]) -> Geometry:
        return self._assemble(self._derivatives, self._order(coordinates))

    def geometry(self, points: Array, coordinates: Sequence[str] | None = None) -> Geometry:
        order = self._best_block(points)[0] if coordinates is None else self._order(coordinates)
        return self._assemble([part(points) for part in self._derivatives_at], order)

    def spread(self, points: Array) -> Array:
        """One standard deviation along each coordinate, the others being held."""
        with np.errstate(all="ignore"):
            spread: Array = np.einsum("kii->ki", self.hessian_at(points)) ** -0.5
        return np.nan_to_num(spread, nan=1, posinf=1)

    def _scaled_slopes(self, points: Array) -> Array:
        slopes: Array = self._derivatives_at[0](points) * self.spread(points)[:, None]
        return np.nan_to_num(slopes)

    def _best_block(self, points: Array) -> tuple[Array, Array, Array]:
        """By Gram–Schmidt with pivoting: each point's `_order`, its block's volume, and its least pivot."""
        slopes = self._scaled_slopes(points)
        lengths = np.linalg.norm(slopes, axis=2, keepdims=True)
        rest = slopes / np.where(lengths > 0, lengths, 1)
        every = np.arange(len(points))
        dependent = np.zeros(points.shape, bool)
        pivots = []
        for _ in self.constraints:
            norms = np.linalg.norm(rest, axis=1)
            # Rounded, so that equal columns are chosen by place and not by rounding error.
            shares = (norms / (norms.max(axis=1, keepdims=True) + 1e-300)).round(9)
            chosen = np.where(dependent, -1, shares).argmax(axis=1)
            dependent[every, chosen] = True
            pivots.append(norms[every, chosen])
            unit = rest[every, :, chosen] / np.maximum(pivots[-1], 1e-300)[:, None]
            rest = rest - unit[:, :, None] * (unit[:, None, :] @ rest)
        volume = np.prod(pivots, axis=0) * lengths.prod(axis=(1, 2))
        return np.argsort(dependent, axis=1, kind="stable"), volume, np.min(pivots, axis=0)

    def block_quality(self, points: Array, coordinates: Sequence[str]) -> Array:
        """The volume of the dependent block as a share of the best one's: zero where the coordinates fail."""
        block = self._scaled_slopes(points)[:, :, self._order(coordinates)[self.dimension :]]
        return np.asarray(abs(np.linalg.det(block)) / np.maximum(self._best_block(points)[1], 1e-300))

    def best_coordinates(self, points: Array) -> Array:
        return self._best_block(points)[0][:, : self.dimension]

    def suitable_coordinates(self, points: Array) -> Array:
        """For each point, the places of the stated coordinates, or of the best where those are poor."""
        poor = self.block_quality(points, self.coordinates)[:, None] < _POOR_BLOCK
        return np.where(poor, self.best_coordinates(points), self._order(self.coordinates)[: self.dimension])

    def is_regular(self, points: Array) -> Array:
        slopes, bends = (abs(part(points)) for part in self._derivatives_at[:2])
        rounding = RANK_TOLERANCE * np.einsum("kmij,kj->kmi", bends, abs(points))
        moves = (slopes > rounding).any(axis=2).all(axis=1)
        return np.asarray(moves & (self._best_block(points)[2] > RANK_TOLERANCE**0.5))

    def distance(self, points: Array) -> Array:
        """From the model, to first order, in standard deviations of one observation."""
        misfit = abs(self._constraints_at(points))
        lengths = np.linalg.norm(self._scaled_slopes(points), axis=2)
        return np.asarray((misfit / np.maximum(lengths, 1e-300)).max(axis=1))

    def _newton(self, points: Array, units: Array, steps: int) -> tuple[Array, Array]:
        """Newton's method on the constraints, by the steps that are shortest in `units`; and the last step.

        A coordinate whose unit is zero stays as it is.
        """
        for _ in range(steps):
            slopes = self._derivatives_at[0](points) * units[:, None]
            weights = inverse(slopes @ slopes.swapaxes(1, 2)) @ self._constraints_at(points)[..., None]
            step = (slopes * weights).sum(axis=1)
            points = points - step * units
        return points, step

    def restore(self, points: Array) -> Array:
        """Back onto the model by Newton's method in the dependent coordinates."""
        is_free = np.eye(len(self.unknowns), dtype=bool)[self.suitable_coordinates(points)].any(axis=1)
        points = self._newton(points, self.spread(points) * ~is_free, _NEWTON_STEPS)[0]
        return np.where(self.distance(points)[:, None] < 1e3 * RANK_TOLERANCE, points, np.nan)

    def project(self, points: Array, inside: Array, steps: int) -> Array:
        """Onto the model, in units of the standard deviations at `inside`; NaN where that fails."""
        spread = self.spread(inside[None])
        points, step = self._newton(points, spread, steps)
        # A model can be far smaller than a standard deviation, as with the rates of rare events.
        size = np.minimum((np.maximum(abs(points), abs(inside)) / spread).max(axis=1), 1)
        return np.where((abs(step).max(axis=1) < RANK_TOLERANCE**0.5 * size)[:, None], points, np.nan)

    def _kernel(self, coordinates: Sequence[str]) -> Array:
        return kernel(self._slopes, self._order(coordinates)[self.dimension :])

    def score_weights(self, coordinates: Sequence[str]) -> Array:
        tangents = self._kernel(coordinates)
        return tangents if self.in_natural else primitive_columns(self.on_model(self.hessian) @ tangents)

    def extended_weights(self, coordinates: Sequence[str]) -> Array:
        if self.in_natural:
            raise InputError(
                "The reduced form needs constraints on the mean coordinates, with dual_potential."
            )
        return composed(self.score_weights(coordinates), self.unknowns, self.field.symbols(self.data))

    def starting_formula(self) -> Array | None:
        return None if self.in_natural else self.field.symbols(self.data)

    @cached_property
    def _mean_gradients(self) -> Array:
        """The constraints' gradients in the mean coordinates, as rows."""
        return self._slopes @ inverse(self.on_model(self.hessian)) if self.in_natural else self._slopes

    def derive_normals(self) -> Array:
        rows = self._slopes if self.in_natural else self._slopes @ inverse(self.on_model(self.hessian))
        return primitive_columns(rows.T)

    def derive_tangents(self) -> Array:
        tangents = self._kernel(self.coordinates)
        return primitive_columns(self.on_model(self.hessian) @ tangents) if self.in_natural else tangents

    def are_tangent(self, vectors: Array) -> bool:
        return self.vanishes(self._mean_gradients @ vectors)

    def vanishes(self, functions: Array) -> bool:
        if not any(functions.flat):
            return True
        budget = Budget(LONG_BUDGET)
        try:
            ideal = Ideal.of((part.above for part in self.constraints), len(self.field.names), budget)
            return all(ideal.holds(function.above, budget) for function in functions.flat)
        except OverBudgetError:
            raise InputError(
                "The constraints are too large to check these vectors against. Use the defaults."
            ) from None
