"""Real roots of rational numbers, such as sqrt(3), as new unknowns with their own equations.

Real radicals are linearly independent over the rationals unless two have a rational ratio (Mordell 1953). So
each new equation is irreducible, and the other solutions of the new equations give conjugate systems, with
as many roots and curves as the user's.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import acb, fmpq

from algestim.algebra.atoms import UNIT
from algestim.algebra.evaluation import numbered_names
from algestim.algebra.expression import Call, Expression, constant, symbol
from algestim.algebra.numbers.rationals import check_size
from algestim.algebra.polynomial import Polynomial
from algestim.algebra.system import System
from algestim.roots.evidence import Completeness, RootBound
from algestim.roots.inexact.restating import restate
from algestim.roots.listing import RootList
from algestim.roots.sources import Source
from algestim.runtime.precision import working_bits

MAX_DEGREE = 8  # the new unknowns multiply the paths by their degree; further radicals are approximated


class Radicals:
    """`extended` is the system with `degree` times as many roots, in which new unknowns replace radicals."""

    def __init__(self, system: System) -> None:
        self._unknowns = len(system.variables)
        found = {atom: parts for atom in system.constants if (parts := _as_radical(atom))}
        # A positive radical is known by its power to this order, which is rational.
        self._order = math.lcm(*(int(exponent.q) for _, exponent in found.values()))
        self._basis: list[tuple[fmpq, Expression]] = [(fmpq(1), constant(1))]
        self._names = iter(numbered_names("root", len(found), system.variables))
        self._equations: dict[str, Expression] = {}
        values = {}
        for atom, (base, exponent) in found.items():
            check_size(abs(int(exponent * self._order)) * base.height_bits())
            if (value := self._adjoin(abs(base) ** int(exponent * self._order))) is not None:
                values[atom] = value * symbol(UNIT) ** int(exponent.p) if base < 0 else value
        known = system.with_values(values) if values else system
        equations, names = (*known, *self._equations.values()), (*system.variables, *self._equations)
        self.extended = System(equations, names, nonzero=known.nonzero)

    @property
    def degree(self) -> int:
        return len(self._basis)

    def _express(self, power: fmpq) -> Expression | None:
        """The radical with this power as a rational multiple of a member of the basis, if it is one."""
        for known, member in self._basis:
            ratio = power / known
            root = fmpq(ratio.p.root(self._order), ratio.q.root(self._order))
            if root**self._order == ratio:
                return constant(member * root)
        return None

    def _adjoin(self, power: fmpq) -> Expression | None:
        """The radical with this power in the new unknowns, of which it may become one; None if too costly."""
        for degree in range(1, MAX_DEGREE // self.degree + 1):
            if (known := self._express(power**degree)) is None:
                continue
            if degree == 1:
                return known
            new = symbol(name := next(self._names))
            self._equations[name] = new**degree - known
            self._basis = [
                (p * power**k, member * new**k) for k in range(degree) for p, member in self._basis
            ]
            return new
        return None

    def restrict(self, roots: RootList) -> RootList:
        """Those roots of `extended` at which each new unknown is the positive root of its equation."""
        if self.degree == 1:
            return roots
        assert roots._source is not None or not len(roots)
        values = roots.points[:, self._unknowns :].copy()
        sizes = np.abs(values)
        for row in np.flatnonzero(~((sizes > 1e-300) & (sizes < 1e300)).all(axis=1)).tolist():
            with working_bits():  # doubles have lost the direction
                values[row] = [complex(x / abs(x)) for x in roots.enclosure(row, 5)[self._unknowns :]]
        # The other roots of such an equation are turned by at least 2π/MAX_DEGREE.
        kept = np.abs(np.angle(values)).max(axis=1) < math.pi / MAX_DEGREE
        equations = ", ".join(f"{equation} = 0" for equation in self._equations.values())
        how = f"Roots of numbers were solved for with the unknowns, as the positive solutions of {equations}."
        source = _FirstUnknowns(roots._source, self._unknowns)  # type: ignore[arg-type]
        is_complete = roots.completeness is Completeness.PROVED
        bound = RootBound.proved(kept.sum(), "that solve, which missed no root") if is_complete else None
        return restate(roots, source, kept, self._unknowns, how, bound)


def _as_radical(atom: Call) -> tuple[fmpq, fmpq] | None:
    """The base and exponent of a low root of a positive number, or of a square root of a negative one."""
    base, exponent = atom.argument.as_number(), atom.exponent and atom.exponent.as_number()
    if not base or not exponent or base[1] or exponent[1]:
        return None
    return (base[0], exponent[0]) if exponent[0].q <= (MAX_DEGREE if base[0] > 0 else 2) else None


@dataclass(frozen=True)
class _FirstUnknowns:
    source: Source
    count: int

    def enclose(self, root: int, bits: int) -> tuple[acb, ...]:
        return tuple(self.source.enclose(root, bits)[: self.count])

    def is_exact(self, root: int) -> bool:
        return self.source.is_exact(root)

    @property
    def polynomials(self) -> Sequence[Polynomial]:
        return self.source.polynomials
