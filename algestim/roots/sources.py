"""Where a root's further digits come from, and how they decide the sign of an expression there."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from flint import acb, arb

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression, symbol
from algestim.algebra.polynomial import Polynomial, expand
from algestim.algebra.scaling import height_bits
from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures, Point
from algestim.certification.newton import about_zero
from algestim.certification.sharpening import sharpen
from algestim.homotopy.endgame.endings import SingularEndpoint
from algestim.kernels.precision import Exact
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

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


@dataclass(frozen=True)
class CheckedSource:
    """The certifier's simple roots, then its singular ones. Times 2**`exponents`, they are the user's."""

    system: System  # as the user gave it
    certifier: Certifier
    simple: Enclosures
    endpoints: Sequence[tuple[SingularEndpoint, int]] = ()  # each with its multiplicity
    exponents: Sequence[int] | None = None
    values: Sequence[Exact] = ()

    def enclose(self, root: int, bits: int) -> Point:
        with working_bits(bits + 64):
            if root < len(self.simple):
                ball = self.certifier.narrow(self.simple.ball(root), bits + 8, self.values)
            else:
                ball = self._singular(*self.endpoints[root - len(self.simple)], bits)
            exponents = self.exponents or [0] * len(ball)
            return tuple(
                x * arb(2) ** k for x, k in zip(ball, exponents[: len(self.system.variables)], strict=False)
            )

    def is_exact(self, root: int) -> bool:
        return root >= len(self.simple) and self.endpoints[root - len(self.simple)][0].exact is not None

    def _singular(self, endpoint: SingularEndpoint, multiplicity: int, bits: int) -> Point:
        """Unless the root is known exactly, the radii are estimates."""
        if endpoint.exact:
            return endpoint.exact.to_bits(bits + 8)
        point, accuracy = endpoint.point, 3.3 * endpoint.digits
        if bits > accuracy:
            # At the root itself the Jacobian may be exactly singular.
            nudge = acb(0.6, 0.8) * arb(2) ** -int(accuracy / 2)
            start = tuple((x + nudge * (k + 1)).mid() for k, x in enumerate(point))
            if (
                better := sharpen(self.certifier, start, multiplicity, bits + 24, Work(), self.values)
            ) is not None:
                point, accuracy = better, bits + 8
        return tuple(x + about_zero(1) * (abs(x) + 1) * arb(2) ** -int(accuracy) for x in point)

    @cached_property
    def polynomials(self) -> Sequence[Polynomial]:
        pairs = zip(self.system.parameters, self.values, strict=True)
        lifted = self.system.substitute({name: symbol(UNIT) * im + re for name, (re, im) in pairs}).lifted()
        return [p for equation in lifted if (p := expand(equation, lifted.variables))]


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
