"""Equations in which a multiple component is simple, so that paths can be tracked along it.

At a generic point of a multiple component, the Jacobian matrix has a larger kernel than the tangent space.
The derivatives of the equations along a vector field in that kernel vanish on the whole component, and with
them its multiplicity is lower (Hauenstein, Mourrain and Szanto 2017).
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from flint import acb, arb, fmpq_mpoly

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression
from algestim.algebra.factoring import irreducible_factors
from algestim.algebra.ideals.components import Patch, patch_of
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import from_flint, ring, to_flint
from algestim.certification.enclosures import Point
from algestim.roots.exact.values import value_at
from algestim.runtime.precision import working_bits
from algestim.runtime.schedule import Budget

DIGITS = 60  # of a multiple point
_TRUSTED_DIGITS = 45  # the error of such a point is only an estimate
_DRAWS = 2**10


class Vanishing(Ideal):
    """The polynomials that vanish at a generic point of a component, and so on all of it.

    A last unknown stands for the imaginary unit.
    """

    def __init__(self, point: Point) -> None:
        super().__init__(len(point) + 1, [])
        with working_bits(4 * DIGITS):
            blur = arb(0, arb(10) ** -_TRUSTED_DIGITS)
            self._point = [*(x + acb(blur, blur) * (1 + abs(x)) for x in point), acb(0, 1)]

    def holds(self, polynomial: fmpq_mpoly, budget: Budget) -> bool:
        budget.spend(2e-6 * len(polynomial) * self.size)
        with working_bits(4 * DIGITS):
            return bool(acb(value_at(polynomial, self._point)).contains(0))

    def is_on(self, patch: Patch, budget: Budget) -> bool:
        """Whether the patch's equations have the component as a simple one."""
        return all(self.holds(p, budget) for p in patch.equations) and not self.holds(patch.minor, budget)


def deflated(
    equations: Sequence[Expression],
    variables: Sequence[str],
    component: Vanishing,
    dimension: int,
    rng: np.random.Generator,
    budget: Budget,
) -> Patch | None:
    """None if the point turns out not to be a generic one of a component of this dimension."""
    unit = ring(component.size).gen(len(variables))
    new = [unit**2 + 1, *(to_flint(equation, [*variables, UNIT])[0] for equation in equations)]
    polynomials: list[fmpq_mpoly] = []
    while True:
        known = len(polynomials)
        for polynomial in (p for p in new if not p.is_zero()):
            budget.spend(3e-5 * len(polynomial))
            # Leaving out the other factors keeps the degrees low.
            factors = (factor for factor, _ in irreducible_factors(polynomial))
            polynomials += [f for f in factors if component.holds(f, budget) and f not in polynomials]
        patch = patch_of(polynomials, component, budget)
        if len(patch.tangents) <= dimension or len(polynomials) == known:
            return patch if len(patch.tangents) == dimension else None
        weights = rng.integers(1, _DRAWS, len(patch.tangents)).tolist()
        field = [
            sum(map(math.prod, zip(weights, moves, strict=True)))
            for moves in zip(*patch.tangents, strict=True)
        ]
        new = [sum(move * p.derivative(j) for j, move in enumerate(field)) for p in polynomials]


def equations_of(patch: Patch, variables: Sequence[str]) -> list[Expression]:
    return list(filter(None, (from_flint(p, [*variables, UNIT]) for p in patch.equations)))
