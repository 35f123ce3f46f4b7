"""Where a root's further digits come from, and how they decide the sign of an expression there."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from flint import arb

from algestim.algebra.expression import Expression
from algestim.algebra.polynomial import Polynomial, expand
from algestim.algebra.scaling import height_bits
from algestim.certification.newton import Point
from algestim.runtime.precision import working_bits

MOST_PROOF_BITS = 2**15  # spent on proving that a value is exactly zero
_SEARCH_BITS = 1024  # spent on a sign, where no proof of zero is in reach


class Source(Protocol):
    def enclose(self, root: int, bits: int) -> Point:
        """Balls about a root, with about this many correct bits."""

    def is_exact(self, root: int) -> bool:
        """Whether algebra gives its digits, so that they can be trusted without an interval test."""

    @property
    def polynomials(self) -> Sequence[Polynomial]:
        """A system in which the roots are isolated. Its first unknowns are the user's. It may be empty."""


def zero_bits(system: Sequence[Polynomial], polynomial: Polynomial) -> float:
    """At an isolated root of the system, the polynomial is zero if it is below 2**-this.

    Liouville's inequality, with the arithmetic Bézout bound on the height of the roots (Krick, Pardo and
    Sombra 2001, corollary 2.11). The factor 4 covers coefficients with an imaginary part, with room to spare.
    """
    n = len(next(iter(system[0])))
    count = math.prod(sorted((max(1, *map(sum, p)) for p in system), reverse=True)[:n])
    if not polynomial or count > MOST_PROOF_BITS:
        return math.inf if polynomial else 0
    heights = sum(sorted((height_bits(p) + 1 for p in system), reverse=True)[:n]) + 2 * n * math.log2(n + 1)
    own = height_bits(polynomial) + math.log2(2 * len(polynomial))
    denominators = math.lcm(*(int(part.q) for pair in polynomial.values() for part in pair)).bit_length()
    return 4 * count * (max(map(sum, polynomial)) * heights + own) + denominators + own


def settle(value_at: Callable[[int], Any], proof_bits: Callable[[], float]) -> tuple[Any, bool]:
    """Refine a ball until it excludes zero, or is proved to be zero, or no more is worth trying.

    Returns the last ball and whether the question is decided; a ball that holds zero then is zero.
    """
    bits, needed = 64, None
    while True:
        with working_bits(bits + 64):
            value = value_at(bits)
            if not value.contains(0) or value.is_zero():
                return value, True
            needed = proof_bits() if needed is None else needed
            if needed <= MOST_PROOF_BITS and value.abs_upper() < arb(2) ** -math.ceil(needed):
                return value, True
        goal = int(needed) + 64 if needed <= MOST_PROOF_BITS else _SEARCH_BITS
        if bits >= (4 * goal if needed <= MOST_PROOF_BITS else goal):
            return value, False
        bits = min(8 * bits, goal) if bits < goal else 2 * bits


def sign_at(
    source: Source, root: int, variables: Sequence[str], expression: Expression, proved: bool
) -> int | None:
    """The sign of a real polynomial at a real root; None where it looks like zero but is not proved to be."""

    def value_at(bits: int) -> arb:
        point = source.enclose(root, bits if proved else min(bits, 64))
        return expression.evaluate({name: x.real for name, x in zip(variables, point, strict=True)})

    def proof_bits() -> float:
        return (
            zero_bits(source.polynomials, expand(expression, variables))
            if proved and source.polynomials
            else math.inf
        )

    value, decided = settle(value_at, proof_bits)
    return (1 if value > 0 else -1 if value < 0 else 0) if decided else None
