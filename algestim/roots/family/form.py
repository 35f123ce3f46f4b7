"""What the form of a family's equations shows about its roots for all data."""

from __future__ import annotations

import math
from collections.abc import Mapping

from flint import fmpq, fmpq_mat

from algestim.algebra.atoms import UNIT, Function
from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import Call, Expression, atoms, symbol
from algestim.algebra.polynomial import degree_bound, to_flint
from algestim.algebra.system import System
from algestim.homotopy.parameter import trace
from algestim.homotopy.parameter.routes import Routes

_SPREAD = 10**6  # between the largest coefficient and the smallest
_SHORT_BITS = 30
_AFFORDABLE_PATHS = 10**5


def is_graph(system: System) -> bool:
    """Whether some parameters, which only occur as plain summands, can give the equations any values.

    The solutions for all data then form the graph of a function. It is irreducible, so monodromy reaches
    every root, and data that keep all their roots have no other solution.
    """
    tangled = {atom for e in system for m in e.terms if len(m) > 1 or (m and m[0][1] > 1) for atom, _ in m}
    inside = [a.argument for a in atoms(system.equations) if isinstance(a, Call)]
    tangled.update(atoms([*inside, *system.nonzero]))
    free = [name for name in system.parameters if name not in tangled]
    slopes = [[e.terms.get(((name, 1),), fmpq(0)) for name in free] for e in system]
    return len(free) >= len(system) == len(system.variables) and fmpq_mat(slopes).rank() == len(system)


def bezout(routes: Routes) -> int:
    """A bound on the isolated roots of a square system for any data, found without multiplying out."""
    system = routes.system
    if len(system.variables) == 1 and system.is_real:
        return max(0, int(to_flint(system[0], (*system.variables, *system.parameters))[0].degrees()[0]))
    lifted = routes.lifted.system
    return math.prod(degree_bound(equation, lifted.variables) for equation in lifted)


def is_irreducible(system: System) -> bool:
    """Whether the pairs (root, data) are shown to form one irreducible variety, so loops reach every root.

    They do if the equations can be solved for some names without dividing by anything that may vanish, since
    the other names are then free. So an equation is set aside if it alone holds a name, with a slope that is
    never zero. The rest must be linear in parameters whose slopes have the same rank everywhere.
    """
    derivatives, poles = Derivatives((*system.variables, *system.parameters)), set(system.denominators)
    rows = dict(enumerate(map(derivatives.gradient, system)))
    while rows:
        columns: dict[str, dict[int, Expression]] = {}
        for row, slopes in rows.items():
            for name, slope in slopes.items():
                columns.setdefault(name, {})[row] = slope
        steady = {name: column for name, column in columns.items() if _is_steady(column, poles)}
        solved = {
            row
            for name, column in steady.items()
            if len(column) == 1
            for row, slope in column.items()
            if name not in slope.names
        }
        if not solved:
            directions = [
                [sum(column[row].terms.values()) if row in column else 0 for row in rows]
                for name, column in steady.items()
                if name in system.parameters
                and all(slope.names.isdisjoint(system.parameters) for slope in column.values())
            ]
            return bool(directions) and fmpq_mat(directions).rank() == len(rows)
        rows = {row: slopes for row, slopes in rows.items() if row not in solved}
    return True


def _is_steady(column: Mapping[int, Expression], poles: set[Expression]) -> bool:
    """Whether these slopes are constants times one function that vanishes at no root."""

    def is_unit(atom: str) -> bool:
        if isinstance(atom, Call):
            return atom.function is Function.INVERSE or atom.argument in poles
        return atom == UNIT or symbol(atom) in poles

    monomials = {monomial for slope in column.values() for monomial in slope.terms}
    return len(monomials) == 1 and all(is_unit(atom) for atom, _ in monomials.pop())


def is_linear(system: System) -> bool:
    """Whether the equations have degree one in the parameters, and no denominator holds any."""
    below = any(not pole.names.isdisjoint(system.parameters) for pole in system.denominators)
    return not below and all(degree_bound(equation, system.parameters) <= 1 for equation in system)


def has_trace_test(system: System) -> bool:
    return is_graph(system) and not is_delicate(Routes(system))


def is_delicate(routes: Routes) -> bool:
    """Whether a root may lie so far out that neither loops nor traces in floating point show it.

    A tiny coefficient can put it there, and so can long ones that nearly cancel. The endgame allows for both.
    """
    coefficients = trace.coefficients(routes.system)
    long = max(c.height_bits() for c in coefficients) > _SHORT_BITS
    return bool(max(coefficients) > _SPREAD * min(coefficients)) or (
        long and bezout(routes) <= _AFFORDABLE_PATHS
    )
