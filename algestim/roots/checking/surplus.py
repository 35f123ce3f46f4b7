"""With more equations than unknowns, a root of the square system must solve the surplus ones too."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from flint import acb, acb_mat
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures, Point
from algestim.kernels.monomials import Monomials
from algestim.kernels.numbers.complex import ROUNDOFF
from algestim.kernels.precision import DOUBLE
from algestim.roots.preparation import Prepared
from algestim.roots.sources import MOST_PROOF_BITS, settle, zero_bits
from algestim.runtime.precision import working_bits

_BLOCK = 2**20  # entries of a table of monomials
_SAFE = 1e-200  # values below this may have been touched by underflow


def may_vanish(prepared: Prepared, roots: Enclosures) -> NDArray[np.bool_]:
    """Where this is False, a surplus equation is proved not to vanish anywhere in the root's discs."""
    possible = np.ones(len(roots), bool)
    for polynomial in prepared.surplus[:2]:  # one almost always tells
        exponents, coefficients = np.array(list(polynomial)), DOUBLE.exact(list(polynomial.values()))[:, 0]
        monomials, degree = Monomials(exponents), int(exponents.sum(axis=1).max())
        rounding = 16 * ROUNDOFF * (degree + exponents.shape[1] + len(exponents))
        for rows in np.array_split(np.flatnonzero(possible), 1 + len(roots) * exponents.size // _BLOCK):
            x = roots.points[rows]
            with np.errstate(all="ignore"):
                inner, outer = (
                    np.abs(coefficients) @ monomials.at(size.T)
                    for size in (np.abs(x), np.abs(x) + roots.radii[rows])
                )
                # A huge factor could magnify what underflow has lost.
                underflow = _SAFE * (1 + np.abs(x).max(axis=1, initial=0)) ** degree
                error = outer - inner + rounding * outer + underflow * (1 + np.abs(coefficients).sum())
                possible[rows] &= ~(np.abs(coefficients @ monomials.at(x.T)) > error)
    return possible


class ZeroTest:
    """Decides whether `polynomials` all vanish at simple roots of the square `system`."""

    def __init__(
        self, polynomials: Sequence[Polynomial], system: Sequence[Polynomial], certifier: Certifier
    ) -> None:
        self._certifier = certifier
        monomials = sorted({key for polynomial in polynomials for key in polynomial})
        self._exponents = np.array(monomials, np.int64).reshape(-1, len(system))
        self._proof_bits = [cache(partial(zero_bits, system, polynomial)) for polynomial in polynomials]

        @cache
        def coefficients(bits: int) -> acb_mat:
            with working_bits(bits + 64):
                return acb_mat([[acb(*p.get(key, (0, 0))) for key in monomials] for p in polynomials])

        self._coefficients = coefficients

    @property
    def can_prove(self) -> bool:
        return all(bits() <= MOST_PROOF_BITS for bits in self._proof_bits)

    def vanish_at(self, ball: Point) -> bool | None:
        """None if they only look like zero: a proof would take too many digits."""

        def largest_value(bits: int) -> acb:
            nonlocal ball
            ball = ball if bits <= 64 else self._certifier.narrow(ball, bits)
            monomials = np.ones(len(self._exponents), object)
            for x, powers in zip(ball, self._exponents.T, strict=True):
                monomials *= np.array([x**power for power in range(powers.max() + 1)], object)[powers]
            values = (self._coefficients(bits) * acb_mat(len(monomials), 1, monomials.tolist())).entries()
            return max(values, key=lambda value: (not value.contains(0), value.abs_upper()))

        if not len(self._exponents):
            return True
        value, decided = settle(largest_value, lambda: max(bits() for bits in self._proof_bits))
        return False if not value.contains(0) else decided or None
