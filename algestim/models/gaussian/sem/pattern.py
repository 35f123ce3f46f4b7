"""Structural equations as matrices: variables = A·variables + errors, where the errors have covariance Ω."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.matrices import power_of_two
from algestim.data.arrays import Floats
from algestim.models.gaussian.likelihood import pair_curvature

FIXED = -1

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Pattern:
    """The entries of A, the paths, and of one triangle of Ω. The observed variables come first.

    An entry is its coefficient times its parameter, or the coefficient alone if it is `FIXED`.
    """

    observed: int
    size: int
    is_path: Mask
    is_loading: Mask
    rows: Integers
    columns: Integers
    parameters: Integers
    coefficients: Floats

    @cached_property
    def is_free(self) -> Mask:
        return np.asarray(self.parameters != FIXED)

    @cached_property
    def is_variance(self) -> Mask:
        return np.asarray(self.rows == self.columns)

    @cached_property
    def is_present(self) -> Mask:
        """Not fixed at zero."""
        return np.asarray(self.coefficients != 0)

    @cached_property
    def first_entries(self) -> Integers:
        """For each parameter, the first entry that holds it."""
        numbers, firsts = np.unique(self.parameters, return_index=True)
        return np.asarray(firsts[numbers != FIXED])

    def entries(self, params: Any) -> Any:
        return self.coefficients * np.append(params, 1)[self.parameters]

    def params(self, entries: Floats) -> Floats:
        return entries[..., self.first_entries] / self.coefficients[self.first_entries]

    def matrices(self, entries: Any) -> tuple[Any, Any]:
        """A and Ω, for the entries along the last axis."""
        paths, errors = np.zeros((2, *entries.shape[:-1], self.size, self.size), entries.dtype)
        chosen, rest = self.is_path, ~self.is_path
        paths[..., self.rows[chosen], self.columns[chosen]] = entries[..., chosen]
        errors[..., self.rows[rest], self.columns[rest]] = entries[..., rest]
        errors[..., self.columns[rest], self.rows[rest]] = entries[..., rest]
        return paths, errors

    def moments(self, params: Floats) -> tuple[Floats, Floats]:
        """The total effects (I - A)⁻¹, and the covariance of all the variables."""
        paths, errors = self.matrices(self.entries(params))
        effects = np.linalg.inv(np.eye(self.size) - paths)
        return effects, effects @ errors @ effects.T

    def sigma(self, params: Floats) -> Floats:
        return self.moments(params)[1][: self.observed, : self.observed]

    def tangents(self, params: Floats) -> Floats:
        """The derivative of `sigma` in each parameter."""
        effects, covariance = (matrix[: self.observed].T for matrix in self.moments(params))
        halves = np.zeros((len(params), self.observed, self.observed))
        for entry in np.flatnonzero(self.is_free):
            other = (covariance if self.is_path[entry] else effects)[self.columns[entry]]
            weight = self.coefficients[entry] / (1 + self.is_variance[entry])
            halves[self.parameters[entry]] += np.outer(weight * effects[self.rows[entry]], other)
        return halves + halves.swapaxes(1, 2)

    def row_gradients(self, params: Floats, weighted: Floats) -> Floats:
        """The gradient of wᵀΣw/2 for each row w."""
        effects, covariance = (weighted @ matrix[: self.observed] for matrix in self.moments(params))
        seconds = np.where(self.is_path, covariance[:, self.columns], effects[:, self.columns])
        return np.asarray(effects[:, self.rows] * seconds / (1 + self.is_variance) @ self._holders)

    def gram(self, params: Floats, metric: Floats) -> Floats:
        """The traces of metric·A·metric·B, for all `tangents` A and B, without forming those."""
        columns = np.hstack(self.moments(params))[: self.observed]
        products = (columns.T @ metric @ columns)[None]
        seconds = self.columns + self.size * self.is_path
        entries = pair_curvature(products, 0 * products, self.rows, seconds)[0]
        return np.asarray(self._holders.T @ entries @ self._holders)

    @property
    def _holders(self) -> Floats:
        """The derivative of each entry in each parameter."""
        holds = self.parameters[:, None] == np.arange(len(self.first_entries))
        return np.asarray(holds * self.coefficients[:, None])

    def sizes(self, units: Floats) -> Floats:
        """The unit of each entry, given those of the variables."""
        return np.asarray(units[self.rows] * units[self.columns] ** np.where(self.is_path, -1, 1))

    def units(self, deviations: Floats) -> Floats:
        """A power of two for each variable. A factor takes that of its marker, or of its fixed variance."""
        units = np.concatenate([deviations, np.ones(self.size - self.observed)])
        fixed = np.flatnonzero(~self.is_free & self.is_present & (self.columns >= self.observed))
        scaling = [entry for entry in fixed[::-1] if self.is_path[entry] or self.is_variance[entry]]
        for _ in range(self.size - self.observed):  # a marker may be a factor too
            before = units.copy()
            for entry in scaling:
                value = abs(self.coefficients[entry])
                units[self.columns[entry]] = (
                    units[self.rows[entry]] / value if self.is_path[entry] else value**0.5
                )
            if (units == before).all():
                break
        return np.asarray(power_of_two(units))

    def in_units(self, units: Floats) -> tuple[Pattern, Floats]:
        """The pattern for the variables over their units, and the unit of each parameter."""
        sizes = self.sizes(units)
        scale = sizes[self.first_entries]
        return replace(self, coefficients=self.entries(scale) / sizes), scale

    @cached_property
    def blocks(self) -> list[Block]:
        """The sets of two or more errors that covariances join."""
        neighbours: dict[int, set[int]] = {}
        joining = ~self.is_path & ~self.is_variance & self.is_present
        for i, j in zip(self.rows[joining].tolist(), self.columns[joining].tolist(), strict=True):
            neighbours.setdefault(i, set()).add(j)
            neighbours.setdefault(j, set()).add(i)
        # Fixed covariances go first, since they then give constants in the Cholesky factor.
        fixed = {
            *self.rows[joining & ~self.is_free].tolist(),
            *self.columns[joining & ~self.is_free].tolist(),
        }
        parts = (sorted(part, key=lambda i: i not in fixed) for part in components(neighbours))
        return [_eliminate({i: neighbours[i] for i in part}) for part in parts]


@dataclass(frozen=True)
class Block:
    order: list[int]  # in which Cholesky's method makes few zeros of Ω non-zero in its factor
    has_fill: bool  # whether it makes any; it makes none if the graph is chordal


def components(neighbours: dict[int, set[int]]) -> list[list[int]]:
    """The connected parts of a graph."""
    parts, seen = [], set()
    for first in sorted(neighbours):
        if first not in seen:
            part = [first]
            seen.add(first)
            for member in part:
                part += sorted(neighbours[member] - seen)
                seen |= neighbours[member]
            parts.append(sorted(part))
    return parts


def _eliminate(neighbours: dict[int, set[int]]) -> Block:
    def fill(vertex: int) -> int:
        return sum(len(neighbours[vertex] - neighbours[other]) - 1 for other in neighbours[vertex])

    order, has_fill = [], False
    while neighbours:
        vertex = next((vertex for vertex in neighbours if not fill(vertex)), None)
        if vertex is None:
            vertex, has_fill = min(neighbours, key=fill), True
        order.append(vertex)
        around = neighbours.pop(vertex)
        for other in around:
            neighbours[other] = (neighbours[other] | around) - {vertex, other}
    return Block(order, has_fill)
