"""Coordinates on a box for the parameters whose Ω is positive semidefinite.

A lone variance is a coordinate with a side at zero. Errors that covary get a Cholesky factor, whose entries
are coordinates where Ω is free and are solved for where it is not. A row whose variance is fixed or shared
lies on a sphere, and takes stereographic coordinates; angles would be singular where several correlations
are ±1. Only if such a row also has entries to solve for is the region no box. A logarithmic barrier then
keeps the search inside.
"""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from algestim.algebra.cholesky import semidefinite_cholesky
from algestim.data.arrays import Floats
from algestim.data.covariance import least_correlation
from algestim.kernels.numbers.vectors import WIDTH
from algestim.models.gaussian.sem.kernel import CONSTANT, COORDINATE, INVERT, LOG, SQRT, Layout
from algestim.models.gaussian.sem.pattern import FIXED, Block, Pattern
from algestim.models.gaussian.sem.tape import Node, Tape, Value, apply

_LOADING = 0.7  # the root mean square of the loadings on a sphere
_ROUNDING = 1e-14
_INFLATION = 1e7  # how much closer to singular than S a covariance may be


class Role(Enum):
    PARAMETER = auto()
    DEVIATION = auto()  # the square root of a variance
    FACTOR = auto()  # an entry of a Cholesky factor
    PIVOT = auto()  # the square of its last one
    CORRELATION = auto()  # an entry of that factor, projected from its row's sphere
    LOADING = auto()  # a loading, projected from the sphere of a factor's loadings


class Coordinate(NamedTuple):
    role: Role
    place: tuple[int, ...]  # what it is read from: an entry of the pattern, or a row and column of the factor
    lower: float = -np.inf
    sphere: Sequence[int] = ()  # the entries or columns that are projected together
    pole: Sequence[int] = ()  # those that take the rest of the length


class Coordinates:
    """With `linear`, they are the parameters themselves, and nothing keeps Ω semidefinite."""

    def __init__(self, pattern: Pattern, spheres: Sequence[list[int]] = (), *, linear: bool = False) -> None:
        self.pattern, self._tape = pattern, Tape()
        self._coordinates: list[Coordinate] = []
        self._parameters: dict[int, Value] = {FIXED: 1.0}
        self._deviations: dict[int, Value] = {FIXED: 1.0}
        self._barrier: Value = 0.0
        self._numbers, self._weights = pattern.parameters.tolist(), pattern.coefficients.tolist()
        self._cells = {
            cell: entry
            for entry in np.flatnonzero(~pattern.is_path).tolist()
            for ends in [(pattern.rows.item(entry), pattern.columns.item(entry))]
            for cell in (ends, ends[::-1])
        }
        for sphere in spheres:
            self._place_on_sphere([self._numbers.index(number) for number in sphere])
        blocks = [] if linear else [block for block in pattern.blocks if self._varies(block.order)]
        self.orders = [block.order for block in blocks]
        self._place_outside_blocks()
        for block in blocks:
            self._factorise(block)
        self._steps = np.array(
            [self._tape.step_of(self._value(entry)) for entry in range(len(self._numbers))]
        )
        self.has_barrier = isinstance(self._barrier, Node)
        self._barrier_step = self._tape.step_of(self._barrier)
        self.lower = np.array([coordinate.lower for coordinate in self._coordinates])

    def _new(self, coordinate: Coordinate) -> Node:
        self._coordinates.append(coordinate)
        return self._tape.record(COORDINATE, len(self._coordinates) - 1)

    def _project(self, coordinates: list[Coordinate], radius: Value) -> tuple[list[Value], Value]:
        """A point of a sphere: a component for each coordinate, and that towards the pole."""
        plane: list[Value] = [self._new(coordinate) for coordinate in coordinates]
        stretch = radius * 2.0 * apply(INVERT, _dot(plane, plane) + 1.0)
        return [stretch * part for part in plane], stretch + radius * -1.0

    def _value(self, entry: int) -> Value:
        return self._parameters[self._numbers[entry]] * float(self._weights[entry])

    def _assign(self, entry: int, value: Value) -> None:
        self._parameters[self._numbers[entry]] = value * (1 / self._weights[entry])

    def _varies(self, order: list[int]) -> bool:
        return bool(self.pattern.is_free[~self.pattern.is_path & np.isin(self.pattern.rows, order)].any())

    def _place_on_sphere(self, entries: list[int]) -> None:
        first, *rest = entries
        coordinates = [Coordinate(Role.LOADING, (entry,), sphere=rest, pole=[first]) for entry in rest]
        parts, pole = self._project(coordinates, _LOADING * len(entries) ** 0.5)
        for entry, value in zip(entries, [pole, *parts], strict=True):
            self._assign(entry, value)

    def _place_outside_blocks(self) -> None:
        pattern, uses = self.pattern, Counter(self._numbers)
        joined = [variable for order in self.orders for variable in order]
        in_block = ~pattern.is_path & np.isin(pattern.rows, joined)
        for entry in np.flatnonzero(in_block & pattern.is_variance).tolist():
            if uses[number := self._numbers[entry]] > 1 and number not in self._parameters:
                deviation = self._deviations[number] = self._new(Coordinate(Role.DEVIATION, (entry,)))
                self._parameters[number] = deviation * deviation
        variances = set(pattern.parameters[pattern.is_variance].tolist())
        for entry in np.flatnonzero(~in_block).tolist():
            if (number := self._numbers[entry]) not in self._parameters:
                lower = 0.0 if number in variances else -np.inf
                self._parameters[number] = self._new(Coordinate(Role.PARAMETER, (entry,), lower))

    def _is_open(self, i: int, j: int) -> bool:
        """Whether an entry of Ω has a parameter that has no value yet."""
        return (i, j) in self._cells and self._numbers[self._cells[i, j]] not in self._parameters

    def _factorise(self, block: Block) -> None:
        factor: list[list[Value]] = []
        for i in block.order:
            factor.append(self._next_row(i, factor, block))

    def _next_row(self, i: int, factor: list[list[Value]], block: Block) -> list[Value]:
        order, variance, row = block.order, self._cells[i, i], list[Value]()
        deviation = self._deviations.get(self._numbers[variance])
        # What is left of the row's length, if that is given.
        radius = None if deviation is None else deviation * self._weights[variance] ** 0.5
        linked = [
            j for j in order[: len(factor)] if (i, j) in self._cells and self._weights[self._cells[i, j]]
        ]
        unknowns = {self._numbers[self._cells[i, j]] for j in linked if self._is_open(i, j)}
        is_one_sphere, parts = len(unknowns) == len(linked) and not block.has_fill, list[Value]()
        for place, (j, earlier) in enumerate(zip(order, factor, strict=False)):
            entry, explained = self._cells.get((i, j)), _dot(row, earlier)
            if entry is None or not self._is_open(i, j):
                rest = (0.0 if entry is None else self._value(entry)) + explained * -1.0
                row.append(rest * apply(INVERT, earlier[-1]) if rest != 0 else 0.0)
                if radius is not None and rest != 0:
                    margin = radius * radius + row[-1] * row[-1] * -1.0
                    if isinstance(margin, Node):
                        self._barrier += apply(LOG, margin)
                    elif -_ROUNDING < margin < 0:  # a correlation fixed at ±1
                        margin = 0.0
                    radius = apply(SQRT, margin)
                continue
            if radius is not None and not parts:
                sphere, pole = (linked, [i]) if is_one_sphere else ([j], order[place + 1 :])
                coordinates = [Coordinate(Role.CORRELATION, (i, k), sphere=sphere, pole=pole) for k in sphere]
                parts, radius = self._project(coordinates, radius)
            row.append(self._new(Coordinate(Role.FACTOR, (i, j))) if radius is None else parts.pop(0))
            self._assign(entry, explained + row[-1] * earlier[-1])
        if radius is None and i == order[-1]:
            self._assign(variance, _dot(row, row) + self._new(Coordinate(Role.PIVOT, (i, i), 0.0)))
        elif radius is None:
            # Either sign is allowed: a side at zero would stop climbs that can go on.
            radius = self._new(Coordinate(Role.FACTOR, (i, i)))
            self._assign(variance, _dot(row, row) + radius * radius)
        return [*row, 0.0 if radius is None else radius]

    def entries(self, points: Floats) -> Floats:
        """A row for each point."""
        return np.asarray(self._tape.run(points)[self._steps].T)

    def locate(self, entries: Floats) -> Floats:
        """The inverse of `entries`. A row that breaks the pattern gives a point that is merely like it."""
        factors = np.zeros((len(entries), self.pattern.size, self.pattern.size))
        errors = self.pattern.matrices(entries)[1]
        for order in self.orders:
            rows, columns = np.ix_(order, order)
            factors[:, rows, columns] = semidefinite_cholesky(errors[:, rows, columns])
        points = np.empty((len(entries), len(self._coordinates)))
        for column, (role, place, _, sphere, pole) in zip(points.T, self._coordinates, strict=True):
            source = entries if len(place) == 1 else factors[:, place[0]]
            column[:] = source[:, place[-1]]
            if role in (Role.PARAMETER, Role.DEVIATION):
                column /= self._weights[place[0]]
            if role in (Role.PIVOT, Role.DEVIATION):
                column **= 2 if role is Role.PIVOT else 0.5
            if sphere:
                height = (
                    source[:, pole[0]] if role is Role.LOADING else np.linalg.norm(source[:, pole], axis=1)
                )
                column /= np.maximum(height + np.linalg.norm(source[:, [*sphere, *pole]], axis=1), 1e-30)
        return np.asarray(np.maximum(points, self.lower))

    def inward(self, points: Floats) -> Floats:
        """Points with weaker correlations and larger shared variances, further inside the barrier."""
        changes = {Role.CORRELATION: 0.3, Role.FACTOR: 0.7, Role.DEVIATION: 2.0}
        return np.asarray(points * [changes.get(coordinate.role, 1.0) for coordinate in self._coordinates])

    def layout(self, scatter: Floats) -> Layout:
        pattern, steps = self.pattern, np.array(self._tape.steps)
        causes, places = np.unique(np.where(pattern.is_path, pattern.columns, -1), return_inverse=True)
        second = np.where(pattern.is_path, pattern.size + places - 1, pattern.columns)
        entries = np.column_stack([self._steps, pattern.rows, pattern.columns, second])
        inputs = np.flatnonzero(steps[:, 0] == COORDINATE)
        return Layout(
            steps=steps,
            constants=np.array(self._tape.constants, float),
            inputs=inputs,
            is_operand=np.isin(inputs, steps[steps[:, 0] > CONSTANT, 1:]).astype(int),
            barrier=self._barrier_step,
            entries=np.vstack([entries[pattern.is_free], entries[~pattern.is_free]]),
            varying=int(pattern.is_free.sum()),
            causes=causes[1:].copy(),
            size=pattern.size,
            observed=pattern.observed,
            scatter=np.repeat(scatter.reshape(-1, 1), WIDTH, axis=1),
            most_inflation=min(_INFLATION / least_correlation(scatter), 1e15),
        )


def _dot(left: list[Value], right: list[Value]) -> Value:
    total: Value = 0.0
    for a, b in zip(left, right, strict=False):
        total = total + a * b
    return total
