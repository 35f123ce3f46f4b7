"""The value of a formula in ball arithmetic, whose numbers neither overflow nor underflow."""

from __future__ import annotations

from collections.abc import Sequence
from operator import methodcaller
from typing import Any

import numpy as np
from flint import acb, arb

from algestim.search.programs.formula import Atom, Formula, Kind, Power
from algestim.search.programs.region import Region


def _raised(ball: arb, power: Power) -> arb:
    """A real ball that holds zero has no powers in flint."""
    return (
        (acb(ball) ** power).real
        if isinstance(power, int)
        else ball ** (arb(power.numerator) / power.denominator)
    )


_each_ball, _each_raised = np.frompyfunc(arb, 1, 1), np.frompyfunc(_raised, 2, 1)


def in_balls(formula: Formula, region: Region, point: Sequence[arb]) -> arb:
    """For a formula that is the same in every row. NaN if it is not defined there."""
    known: dict[str, Any] = dict(zip(region.names, point, strict=True))

    def of_formula(part: Formula) -> Any:
        summed: Any = arb(0)
        for monomial, coefficient in part.terms.items():
            term: Any = arb(coefficient)
            for atom, power in monomial:
                if atom not in known:
                    known[atom] = of_atom(atom)
                term = np.multiply(term, _each_raised(known[atom], power))
            summed = np.add(summed, term)
        return summed

    def of_atom(atom: Atom) -> Any:
        if atom.kind is Kind.COLUMN:
            return _each_ball(region.columns[atom])
        inside = of_formula(atom.argument)
        match atom.kind:
            case Kind.GROUP:
                return inside
            case Kind.TOTAL:
                return np.broadcast_to(inside, region.rows).sum()
            case Kind.ZERO_POWER:
                return np.power(arb(0), inside)
        return np.frompyfunc(methodcaller(atom.kind.name.lower()), 1, 1)(inside)

    return arb(of_formula(formula))
