"""Values and real roots of flint's polynomials, as rationals where possible and otherwise as balls."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_poly

from algestim.runtime.child import stoppable, words

BITS = 256  # of the ball arithmetic on exact polynomials
_QUICK_ISOLATION = 30_000  # the degree times the words of a polynomial whose roots take a tenth of a second


def value_at(polynomial: fmpq_mpoly, point: Sequence[Any]) -> Any:
    """The value at rationals, at balls or at a mixture of both."""
    value = fmpq(0)
    for powers, term in polynomial.terms():
        for x, power in zip(point, powers, strict=False):
            for _ in range(power):  # flint's ** has no value at a real ball that holds zero
                term = term * x
        value = value + term
    return value


def sign_of(value: Any) -> int:
    """Zero also for a ball that holds zero."""
    return int(value > 0) - int(value < 0)


def real_roots(irreducible: fmpq_poly) -> list[Any]:
    """A rational, or balls at the working precision."""
    if irreducible.degree() == 1:
        return [-irreducible[0] / irreducible[1]]
    if irreducible.degree() == 2 and irreducible[1] ** 2 < 4 * irreducible[0] * irreducible[2]:
        return []
    heavy = irreducible.degree() * words(irreducible) > _QUICK_ISOLATION
    return stoppable(_isolated, irreducible, heavy=heavy)


def _isolated(polynomial: fmpq_poly) -> list[Any]:
    return [root.real for root, _ in polynomial.complex_roots() if root.imag.is_zero()]
