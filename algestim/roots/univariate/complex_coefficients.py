"""One unknown and complex coefficients, solved exactly.

A polynomial times its conjugate, the norm, has rational coefficients. Flint isolates the norm's roots, and
each then gets its multiplicity in the polynomial, which may be zero.
"""

from operator import methodcaller

import numpy as np
from flint import acb, acb_poly, fmpq, fmpq_poly, fmpz_poly

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression
from algestim.algebra.polynomial import degree_bound, to_flint
from algestim.algebra.system import System
from algestim.roots.listing import RootList
from algestim.roots.options import Settings
from algestim.roots.univariate.isolation import FIRST_BITS, IsolatedRoots, isolated_roots
from algestim.runtime.child import stoppable
from algestim.runtime.precision import working_bits
from algestim_bridges.errors import InputError

_MOST_DEGREE = 100  # beyond it, tracking paths is much faster
_HEAVY_DEGREE = 30  # beyond it, flint's work goes to a child process, which can be stopped


class _Numerator:
    """A rational function's numerator, as a real factor times one that shares no root with its conjugate."""

    def __init__(self, expression: Expression, variable: str, max_terms: int) -> None:
        terms = to_flint(expression, [variable, UNIT], max_terms)[0].to_dict()
        self.degree = max((int(power) for power, _ in terms), default=0)
        parts = [[fmpq(0)] * (self.degree + 1) for _ in range(2)]
        for (power, turns), coefficient in terms.items():
            parts[int(turns) & 1][int(power)] += -coefficient if int(turns) & 2 else coefficient
        re, im = map(fmpq_poly, parts)
        self.real = re.gcd(im)
        self._re, self._im = (re // self.real, im // self.real) if self.real else (re, im)
        self.norm = self._re**2 + self._im**2

    def orders(self, source: IsolatedRoots) -> list[int]:
        """The multiplicity of each root of the source, whose factors are irreducible."""
        orders: list[int] = []
        for factor in source.factors:
            shared, own = _power(factor, self.real), _power(factor, self.norm)
            for root in range(len(orders), len(orders) + factor.degree()):
                orders.append(shared + (own if own and self._is_own(source, root) else 0))
        return orders

    def _is_own(self, source: IsolatedRoots, root: int) -> bool:
        """A root of the norm belongs to the polynomial or to its conjugate, and never to both."""
        bits = FIRST_BITS
        while True:
            (x,) = source.enclose(root, bits)
            with working_bits(2 * bits):
                re, im = acb_poly(self._re)(x), acb_poly(self._im)(x) * acb(0, 1)
                own, conjugate = (re + im).contains(0), (re - im).contains(0)
            if own != conjugate:
                return bool(own)
            bits *= 2


def _power(factor: fmpz_poly, polynomial: fmpq_poly) -> int:
    power = 0
    while not (division := divmod(polynomial, fmpq_poly(factor)))[1]:
        power, polynomial = power + 1, division[0]
    return power


def solve_by_norm(system: System, settings: Settings) -> RootList | None:
    """The roots, or None if the degree is too high for this method."""
    degree = max(degree_bound(part, system.variables) for part in (*system, *system.denominators))
    if degree > _MOST_DEGREE:
        return None
    found = stoppable(_roots_of_norm, system, settings.max_terms, heavy=degree > _HEAVY_DEGREE)
    return None if found is None else isolated_roots(system, *found, settings)


def _roots_of_norm(system: System, max_terms: int) -> tuple[IsolatedRoots | None, list[int]] | None:
    """With the multiplicity of each in the system."""
    equations, poles = (
        [_Numerator(part, system.variables[0], max_terms) for part in parts]
        for parts in (system.equations, system.denominators)
    )
    if not all(pole.real for pole in poles):
        raise InputError("Division by an expression that is zero everywhere.")
    if not (equations := [equation for equation in equations if equation.real]):
        return None, []
    lowest = min(equations, key=lambda equation: equation.degree)
    if lowest.degree > _MOST_DEGREE:
        return None
    source = IsolatedRoots(
        [factor for factor, _ in stoppable(methodcaller("factor"), (lowest.real * lowest.norm).numer())[1]]
    )
    source.at(FIRST_BITS)
    orders = np.min([equation.orders(source) for equation in equations], axis=0)
    for pole in poles:
        orders[np.flatnonzero(pole.orders(source))] = 0
    return source, orders.tolist()
