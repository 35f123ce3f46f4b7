"""Take the end of a climb onto the walls and equations that hold it, by Newton's method."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.kernels import row_sums as op
from algestim.search.information import Information
from algestim.search.local.ascent import climb
from algestim.search.programs import formula as f
from algestim.search.programs.calculus import expansion
from algestim.search.programs.compiling.compiler import Compiler
from algestim.search.programs.compiling.program import elementwise
from algestim.search.programs.formula import Formula, Kind
from algestim.search.programs.objective import (
    LEEWAY,
    SOFTNESS,
    FormulaObjective,
    hessian_places,
    solve_balanced,
)
from algestim.search.programs.region import Region, Wall

_INSIDE = 1e-14  # a point is put this far inside a wall, as a share of the size of the wall's terms
NEAR = 0.1  # by the same measure: a climb that misses an equation by more has outrun its penalty
_STEPS = 12
_HARDENING = SOFTNESS * 1e-3 ** np.arange(1, 18)


class Touch(NamedTuple):
    wall: int
    row: Floats  # the data that the wall uses


class Contact(NamedTuple):
    """A maximum, with the walls that hold it and their Lagrange multipliers."""

    point: Floats
    touches: list[Touch]
    multipliers: Floats
    information: Information  # along those walls
    is_singular: bool = False  # as a point of the equations' solutions


class _Surface:
    """One wall, with its derivatives, as a function of the parameters and of one row of data."""

    def __init__(self, wall: Wall, region: Region) -> None:
        used = [atom for atom in f.all_atoms([wall.formula]) if atom.kind is Kind.COLUMN]
        self.relation, self.label = wall.relation, wall.label
        self.table = np.column_stack([region.columns[name] for name in used]) if used else np.zeros((1, 0))
        compiler, parts = (
            Compiler([*region.names, *used], {}, 1),
            expansion(wall.formula, region.variables, 2),
        )
        self.floats = compiler.program(parts, intervals=False)
        self.intervals = compiler.program(parts, intervals=True)

    def at(self, point: Floats, rows: Floats) -> Floats:
        return self.floats(np.column_stack([np.broadcast_to(point, (len(rows), len(point))), rows]))


class Walls:
    """`barrier` is the objective that was climbed, and `formula` the log-likelihood in it."""

    def __init__(self, formula: Formula, region: Region, barrier: FormulaObjective) -> None:
        self.surfaces = [_Surface(wall, region) for wall in region.walls]
        self._barrier, self.plain = barrier, FormulaObjective(formula, region)

    def contact(self, end: Floats) -> Contact | None:
        """None if the climb has ended away from the equations' solutions."""
        free = np.flatnonzero((end > self.plain.lower) & (end < self.plain.upper))
        touches, point = self._touches(end, free), end
        with np.errstate(all="ignore"):
            for _ in range(_STEPS if touches else 0):
                point = self._newton(point, touches, free)[1]
            floor = self._barrier.values(end[None])[0] - 1e3 * SOFTNESS
            has_equations = any(surface.relation == "=" for surface in self.surfaces)
            height = self.plain.values(point[None])[0]
            if not (self.holds(point, 1e-9) and np.isfinite(height) and (has_equations or height >= floor)):
                point = end  # as at a cusp, or where the slope is infinite
            if self.holds(point, 1e-4):
                return self._newton(point, touches, free)[0]
            return self._singular_contact(end) if has_equations and self.holds(end, NEAR) else None

    def _singular_contact(self, end: Floats) -> Contact | None:
        """Where an equation's gradient vanishes, Newton's method fails. A far harder penalty holds."""
        for softness in _HARDENING:
            end = climb(self._barrier.softened(softness), end[None], most_steps=30).points[0]
        unknown = Information(np.full((len(end),) * 2, np.nan))
        return Contact(end, [], np.zeros(0), unknown, is_singular=True) if self.holds(end, 1e-6) else None

    def information(self, point: Floats) -> Information:
        """Along the equations alone."""
        equations = [(k, surface) for k, surface in enumerate(self.surfaces) if surface.relation == "="]
        touches = [Touch(k, row) for k, surface in equations for row in surface.table[: 4 * len(point)]]
        return self._newton(point, touches, np.arange(len(point)))[0].information

    def holds(self, point: Floats, tolerance: float) -> bool:
        """Whether each condition holds, up to this share of the size of its terms; if negative, by it."""
        for surface in self.surfaces:
            found = surface.at(point, surface.table)
            slack = tolerance * (
                np.nan_to_num(np.abs(found[:, 1 : 1 + len(point)])) @ np.abs(point) + tolerance
            )
            if not ((np.abs(found[:, 0]) if surface.relation == "=" else -found[:, 0]) <= slack).all():
                return False
        return bool(((self.plain.lower <= point) & (point <= self.plain.upper)).all())

    def _touches(self, end: Floats, free: NDArray[np.intp]) -> list[Touch]:
        """The equations, and the walls that the point would approach if the barrier were weakened."""
        found = [surface.at(end, surface.table) for surface in self.surfaces]
        push = np.zeros(len(free))
        for surface, parts in zip(self.surfaces, found, strict=True):
            if surface.relation != "=":
                push += SOFTNESS / ((parts[:, 0] + LEEWAY) * (1 + parts[:, 0])) @ parts[:, 1 + free]
        step = -solve_balanced(self._barrier.derivatives(end[None]).curvatures[0][np.ix_(free, free)], push)
        touches = []
        for number, (surface, parts) in enumerate(zip(self.surfaces, found, strict=True)):
            held = (parts[:, 1 + free] @ step < -0.3 * parts[:, 0]) | (surface.relation == "=")
            rows = np.unique(surface.table[held], axis=0) if surface.table.size else surface.table[held]
            touches += [Touch(number, row) for row in rows[: 4 * len(end)]]
        return touches

    def _newton(self, point: Floats, touches: list[Touch], free: NDArray[np.intp]) -> tuple[Contact, Floats]:
        """The contact at a point, and the next point. Conditions may be redundant."""
        size = len(point)
        _, (gradient,), (curvature,) = self.plain.derivatives(point[None])
        parts = np.array([self.surfaces[wall].at(point, row[None])[0] for wall, row in touches])
        parts = parts.reshape(len(touches), hessian_places(size).max() + 1)
        if not all(np.isfinite(part).all() for part in (gradient, curvature, parts)):
            unknown = Information(np.full((size, size), np.nan))
            return Contact(point, touches, np.zeros(len(touches)), unknown), point
        bend = np.sqrt(np.abs(curvature.diagonal()))
        axes = (np.eye(size) / np.maximum(bend, 1 / (1 + np.abs(point))))[:, free]
        slopes = parts[:, 1 : 1 + size]
        lengths = np.linalg.norm(slopes @ axes, axis=1) + 1e-300
        left, values, right = np.linalg.svd(slopes @ axes / lengths[:, None])
        rank = int((values > 1e-7).sum())
        inverse = axes @ right[:rank].T / values[:rank] @ left[:, :rank].T / lengths
        multipliers, along = -gradient @ inverse, axes @ right[rank:].T
        curvature = curvature - np.tensordot(multipliers, parts[:, hessian_places(size)], 1)
        is_wall = np.array([self.surfaces[wall].relation != "=" for wall, _ in touches], bool)
        across = inverse @ (is_wall * _INSIDE * (np.abs(slopes) @ np.abs(point)) - parts[:, 0])
        matrix = along.T @ curvature @ along
        step = across + along @ solve_balanced(matrix, along.T @ (gradient - curvature @ across))
        return Contact(point, touches, multipliers, Information(matrix, along)), point + step

    def add_multiples(self, enclosed: Floats, boxes: Floats, contact: Contact) -> Floats:
        """Turn an enclosed `expansion` into the Lagrangian's, which is no lower at admissible points."""
        flat = enclosed.reshape(-1, 2)
        for (wall, row), multiplier in zip(contact.touches, contact.multipliers, strict=True):
            if multiplier > 0:
                data = np.broadcast_to(row[:, None], (len(boxes), len(row), 2))
                parts = self.surfaces[wall].intervals(np.concatenate([boxes, data], axis=1))
                parts = parts[:, : enclosed.shape[1]].reshape(-1, 2)
                flat = elementwise(op.ADD, flat, elementwise(op.MULTIPLY, parts, np.full((1, 2), multiplier)))
        return flat.reshape(enclosed.shape)
