"""One unknown, for an external engine's later runs: the polynomial without the roots that are known.

Rounded to doubles, a polynomial with clustered or spread-out roots may determine few of them. What is left
once those are divided out, moved and scaled to lie about the unit circle, determines more.
"""

from dataclasses import dataclass

import numpy as np
from flint import acb, acb_poly, arb, fmpq
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures
from algestim.runtime.precision import working_bits

_BITS = 800
_KEPT_BITS = 120  # of each coefficient, after the binary point


@dataclass(frozen=True)
class Remainder:
    """Each root y of `polynomial` is close to a root `centre` + `scale`·y of the original."""

    polynomial: Polynomial
    centre: complex
    scale: float

    def restore(self, points: NDArray[np.complex128]) -> NDArray[np.complex128]:
        return self.centre + self.scale * points


def deflate(polynomial: Polynomial, known: Enclosures, certifier: Certifier) -> Remainder:
    """`known` are simple roots, fewer than the degree."""
    with working_bits(_BITS):
        rest = acb_poly([acb(*polynomial.get((power,), (0, 0))) for power in range(max(polynomial)[0] + 1)])
        for row in range(len(known)):
            (root,) = certifier.narrow(known.ball(row), _BITS - 64)
            rest = _divided(rest, root.mid())
        degree = rest.degree()
        centre = (-rest[degree - 1] / (degree * rest[degree])).mid()
        moved = [(each / rest[degree]).mid() for each in rest(acb_poly([centre, 1])).coeffs()]
        # No root is more than twice this far from the centre (Fujiwara's bound).
        sizes = (abs(each).root(degree - power).mid() for power, each in enumerate(moved[:-1]) if each != 0)
        scale = max(sizes, default=arb(1))
        scaled = (each * scale ** (power - degree) for power, each in enumerate(moved))
        rounded = {(power,): (_rounded(each.real), _rounded(each.imag)) for power, each in enumerate(scaled)}
    return Remainder({key: pair for key, pair in rounded.items() if any(pair)}, complex(centre), float(scale))


def _divided(polynomial: acb_poly, root: acb) -> acb_poly:
    """Division is stable from the top for a small root, and from the bottom for a large one."""
    large = abs(root) > 1
    coefficients, factor = (polynomial.coeffs(), 1 / root) if large else (polynomial.coeffs()[::-1], root)
    quotient = coefficients[:1]
    for each in coefficients[1:-1]:
        quotient.append((each + factor * quotient[-1]).mid())
    return acb_poly(quotient if large else quotient[::-1])


def _rounded(number: arb) -> fmpq:
    return fmpq((number.mid() * 2**_KEPT_BITS + 0.5).mid().floor().unique_fmpz(), 2**_KEPT_BITS)
