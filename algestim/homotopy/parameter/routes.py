"""Carry the roots of a parametrised system from some values of its parameters to others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.expression import Call, Expression, atoms, reciprocal, symbol, symbols
from algestim.algebra.system import System
from algestim.certification.certifier import Certifier, enclose_all
from algestim.certification.enclosures import Enclosures, shared
from algestim.homotopy.tracking import step_control, track_paths
from algestim.kernels.pieces import as_table, tracking_price
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, Precision, Table, leading
from algestim.kernels.program import TIME, Program, compile_program
from algestim.runtime.work import Work

Complexes = NDArray[np.complex128]
Symmetries = Callable[[Complexes], Sequence[Complexes]]

ROUNDS = ((0, DOUBLE), (1, DOUBLE), (1, DOUBLE_DOUBLE))  # levels of care, for paths that are lost or collide

# Rounding error that is put up with. Roots far out are ill-conditioned, and every end is certified anyway.
_NOISE = {DOUBLE: 1e-6, DOUBLE_DOUBLE: 1e-16}
_GRID = 2**12  # random values are multiples of its inverse, so that their exact form is short
_GIVE_UP = 1e-13  # a path that creeps this close to its end is the endgame's business
_FLOOR = 0.01  # of a typical coordinate: below it, errors are measured absolutely
_FAR_FLOOR = 1e-6
_EPSILON = 2.0**-52


@dataclass(frozen=True)
class StartSolutions:
    """Complex values of the parameters, with all the roots there."""

    values: Complexes
    points: Complexes

    @cached_property
    def floor(self) -> float:
        typical = np.median(np.abs(self.points), axis=0)
        return _FLOOR * float(typical[typical > 0].min(initial=1.0))


def random_values(rng: np.random.Generator, *shape: int) -> Complexes:
    """Complex numbers of size about one, and none near zero."""
    values = rng.uniform(0.5, 1.5, shape) * np.exp(2j * np.pi * rng.random(shape))
    return np.asarray(np.round(values * _GRID) / _GRID)


def between(start: Expression, end: Expression, t: Expression) -> Expression:
    """In this form neither end is lost in the rounding of the other."""
    return t * start + (1 - t) * end


class Routes:
    """Straight lines and arcs between values of the parameters, for a square system."""

    def __init__(self, system: System) -> None:
        self.system = system

    @cached_property
    def _split(self) -> tuple[list[Expression], System]:
        """The terms without parameters, and a system of the others, which are mostly few."""
        system, touched = self.system, set(self.system.parameters)
        for atom in atoms(system):
            if isinstance(atom, Call) and any(name in touched for m in atom.argument.terms for name, _ in m):
                touched.add(atom)
        moving = tuple(
            Expression({m: c for m, c in f.terms.items() if any(name in touched for name, _ in m)})
            for f in system
        )
        return [f - part for f, part in zip(system, moving, strict=True)], replace(system, equations=moving)

    def at(self, values: Mapping[str, Any]) -> System:
        """The system with these numbers or expressions for its parameters."""
        fixed, moving = self._split
        filled = moving.substitute(values)
        return replace(filled, equations=tuple(map(Expression.__add__, fixed, filled)))

    @cached_property
    def lifted(self) -> Routes:
        """For the system with an unknown for each denominator, in which no root is close to a pole."""
        return Routes(self.system.lifted()) if self.system.denominators else self

    def lift(self, points: Complexes, values: Complexes) -> Complexes:
        """Points of `lifted`. Beside a pole they are rough, and one Newton step mends that."""
        names = (*self.system.variables, *self.system.parameters)
        named = dict(zip(names, (*points.T, *values.T), strict=True))
        with np.errstate(all="ignore"):
            below = [part.evaluate(named) + np.zeros(len(points)) for part in self.system.denominators]
            return np.column_stack([points, *(1 / np.where(part == 0, _EPSILON, part) for part in below)])

    @cached_property
    def certifier(self) -> Certifier:
        """For work in flint's numbers; `enclose` does without it."""
        return Certifier(self.system)

    @cached_property
    def program(self) -> Program:
        """Its data are the values at both ends, the right sides at the start, and the bend of the arc."""
        system, s = self.system, symbol(TIME)
        starts = [f"\0from {name}" for name in system.parameters]
        sides = [f"\0side {i}" for i in range(len(system))]
        share = s * (1 + symbol("\0bend") * (1 - s))
        pairs = zip(system.parameters, starts, strict=True)
        moving = {name: between(symbol(start), symbol(name), share) for name, start in pairs}
        filled = self.at(moving)
        equations = [f - s * side for f, side in zip(filled, symbols(sides), strict=True)]
        data, guards = [*starts, *system.parameters, *sides, "\0bend"], list(map(reciprocal, filled.nonzero))
        return compile_program(equations, system.variables, data, also=guards)

    @property
    def price(self) -> float:
        """Of one path, roughly."""
        return tracking_price(self.program)

    def track(
        self,
        points: Complexes,
        starts: Complexes,
        ends: Table,
        owner: NDArray[np.int64],
        work: Work,
        level: int = 0,
        precision: Precision = DOUBLE,
        floor: float = _FLOOR,
        sides: Complexes | float = 0.0,
        bends: Complexes | float = 0.0,
        far: bool = False,
        strict: bool = False,
    ) -> Complexes:
        """Path k leads from row `owner[k]` of `starts` to that of `ends`. Lost ones are not a number.

        The equations start with `sides` on the right, which fade to zero. An imaginary bend b makes an arc,
        whose middle leaves the straight line by |b|/4 of its length. `far` says that start and end may differ
        by many powers of ten, so that most happens close to the end. `strict` is for an end that is
        nearly singular: the path then goes on to it, and puts up with little rounding error.
        """
        data = self._data(starts, precision.adopt(as_table(ends, 2)), sides, bends)
        lenience = {} if strict else {"give_up": -1 if far else _GIVE_UP, "noise": _NOISE[precision]}
        control = step_control(level, precision, **lenience)
        control = control._replace(floor=_FAR_FLOOR if far else control.floor * floor / _FLOOR)
        tracked = track_paths(
            self.program, points, 1.0, 0.0, control, work, precision=precision, data=data, owner=owner
        )
        return np.where(tracked.arrived[:, None], leading(tracked.points), np.nan)

    def carry(self, points: Complexes, start: Complexes, end: Complexes, work: Work) -> Enclosures:
        """Roots for `start`, each followed to `end`. Those that stay lost or share an end are not proved."""
        arrivals, owner = np.full(points.shape, np.nan, complex), np.zeros(len(points), np.int64)
        lost = np.ones(len(points), bool)
        for level, precision in ROUNDS:
            arrivals[lost] = self.track(points[lost], start, end[None], owner[lost], work, level, precision)
            found = self.enclose(arrivals, end[None], owner, work)
            lost = ~found.proved
            lost[found.proved] = shared(found[found.proved].first_of_same())
            if not lost.any():
                break
        found.radii[lost] = np.inf
        return found

    def enclose(self, points: Complexes, values: Table, owner: NDArray[np.int64], work: Work) -> Enclosures:
        """Certify each point for its row of `values`: plain numbers, or a double-double table."""
        return enclose_all(self.program, points, self._data(0.0, as_table(values, 2)), owner, work)

    def enclose_near_poles(
        self, points: Complexes, values: Complexes, owner: NDArray[np.int64], work: Work
    ) -> Enclosures:
        """The same, with a second try in `lifted`. The discs then hold a root, but perhaps not only one.

        The points may be those of `lifted` already.
        """
        found = self.enclose(points[:, : (n := len(self.system))], values, owner, work)
        rows = np.flatnonzero(~found.proved & np.isfinite(points).all(axis=1))
        if len(rows) and self.system.denominators:
            lifted = points[rows] if points.shape[1] > n else self.lift(points[rows], values[owner[rows]])
            again = self.lifted.enclose(lifted, values, owner[rows], work)
            found.points[rows], found.radii[rows] = again.points[:, :n], again.radii[:, :n]
        return found

    def refine(self, points: Table, values: Complexes, owner: NDArray[np.int64], work: Work) -> Table:
        """Two Newton steps in double-double, which is what a path of no length takes."""
        fine, data = DOUBLE_DOUBLE, self._data(0.0, as_table(values, 2))
        return track_paths(
            self.program,
            points,
            0.0,
            0.0,
            step_control(0, fine),
            work,
            precision=fine,
            data=data,
            owner=owner,
        ).points

    def _data(self, starts: Any, ends: Table, sides: Any = 0.0, bends: Any = 0.0) -> Table:
        count, m, limbs = ends.shape
        data = np.zeros((count, self.program.columns, limbs), complex)
        data[:, :m, 0], data[:, m : 2 * m] = starts, ends
        data[:, 2 * m : -1, 0], data[:, -1, 0] = sides, bends
        return data
