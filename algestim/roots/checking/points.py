"""The stage that every engine's points go through: polish, merge and check them against the exact system."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import acb, arb
from numpy.typing import NDArray

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import symbol
from algestim.algebra.polynomial import Polynomial
from algestim.algebra.system import System
from algestim.certification.certifier import MOST_BITS, PRECISE_BITS, Certifier
from algestim.certification.enclosures import Enclosures
from algestim.certification.newton import Point, about_zero
from algestim.certification.sharpening import sharpen
from algestim.homotopy.endgame.endings import SingularEndpoint
from algestim.kernels.precision import Exact
from algestim.roots.assembly import list_roots
from algestim.roots.checking.surplus import ZeroTest
from algestim.roots.listing import RootList
from algestim.roots.preparation import Prepared
from algestim.roots.singular.endpoints import MultipleRoots
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits
from algestim.runtime.work import Work

_POLISHED_BITS = 60
_SEEN_DIGITS = 20  # a tight enclosure tells a coordinate of this size from zero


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
        values = {name: symbol(UNIT) * im + re for name, (re, im) in pairs}
        return self.system.substitute(values).polynomials()


def with_conjugates(roots: Enclosures) -> Enclosures:
    """Distinct roots of a real system, with any conjugates that were missing."""
    others = roots[~roots.self_conjugate]
    precise = others.precise.copy()
    for row in np.flatnonzero(precise.astype(bool)):
        precise[row] = tuple(x.conjugate(exact=True) for x in precise[row])
    return Enclosures.join([roots, Enclosures(others.points.conj(), others.radii, precise)]).distinct()


def polished(
    roots: Enclosures, certifier: Certifier, values: Sequence[Exact] = (), digits: float = 0
) -> Enclosures:
    """The same roots in the same order, each to the full accuracy of doubles.

    A coordinate as small as 10**-`digits` is told from zero.
    """
    bits = np.where(roots.tight, 0, 2 * _POLISHED_BITS)
    if digits > _SEEN_DIGITS:
        zeros = roots.points == 0
        for row in np.flatnonzero(zeros.any(axis=1)).tolist():
            if not certifier.forces_zeros(tuple(zeros[row].tolist())):
                bits[row] = min(2 * _POLISHED_BITS + digits / DIGITS_PER_BIT, MOST_BITS)
    balls = {}
    for row in np.flatnonzero(bits).tolist():
        with working_bits(PRECISE_BITS):
            balls[row] = certifier.narrow(roots.ball(row), int(bits[row]), values)
    return roots.with_balls(balls)


def checked_roots(
    prepared: Prepared,
    certifier: Certifier,
    simple: Enclosures,
    multiple: MultipleRoots,
    seed: int,
    work: Work,
    *,
    counted: bool = False,
) -> RootList:
    """The roots in the user's unknowns, from the distinct roots of the square system that pass `may_vanish`.

    `counted` says that an exact count leaves room for all those that seem to solve the surplus equations.
    """
    # A small coordinate comes of a long coefficient, or of a short one to a high power.
    digits = prepared.digits * prepared.degree if (simple.points == 0).any() else 0
    simple = polished(simple, certifier, digits=digits)
    count, endpoints = len(simple), [endpoint for endpoint, _ in multiple]
    kept, certified, unsure = np.ones(count, bool), np.ones(count, bool), np.zeros(count, bool)
    real = simple.self_conjugate
    if prepared.surplus:
        test = ZeroTest(prepared.surplus, prepared.polynomials, certifier)
        for row in range(count):
            work.remaining()
            verdict = None if counted and not test.can_prove else test.vanish_at(simple.ball(row))
            kept[row], certified[row] = verdict is not False, bool(verdict)
    if not prepared.square.is_real:
        # If the imaginary parts vanish too, the conjugate is a root, which the discs show to be this one.
        imaginary = [{key: (im, im * 0) for key, (_, im) in p.items() if im} for p in prepared.polynomials]
        test = ZeroTest(imaginary, prepared.polynomials, certifier)
        for row in np.flatnonzero(real).tolist():
            work.remaining()
            verdict = test.vanish_at(simple.ball(row))
            real[row], unsure[row] = verdict is not False, verdict is None
    ends = _rounded(endpoints) if endpoints else simple.points[:0]
    source = CheckedSource(prepared.source, certifier, simple, multiple, prepared.exponents)
    n = len(prepared.source.variables)
    points = prepared.in_users_unknowns(np.vstack([simple.points, ends]))
    radii = np.vstack([simple.radii, ends.real + np.inf])[:, :n]
    if any(exponents := prepared.exponents[:n]):
        with np.errstate(over="ignore"):
            radii = np.ldexp(radii, exponents) + 5e-324

    def extended(column: NDArray[Any], rest: Any) -> NDArray[Any]:
        return np.concatenate([column, np.full(len(endpoints), rest, column.dtype)]) if endpoints else column

    return list_roots(
        prepared.source,
        *((), seed, source, points, radii),
        real=extended(
            real,
            [
                endpoint.exact.is_real if endpoint.exact else not end.imag.any()
                for endpoint, end in zip(endpoints, ends, strict=True)
            ],
        ),
        multiplicities=extended(np.ones(count, np.int64), [times for _, times in multiple]),
        certified=extended(certified, False),
        unsure=extended(unsure, False),
        kept=extended(kept, True),
    )


def _rounded(endpoints: Sequence[SingularEndpoint]) -> NDArray[np.complex128]:
    """The points in doubles, with the parts that are within their error of zero set to zero."""
    x = np.array([endpoint.rounded for endpoint in endpoints], complex)
    shares = np.array([[10**-endpoint.digits] for endpoint in endpoints])
    error = np.minimum([endpoint.slack for endpoint in endpoints], shares * np.maximum(1, np.abs(x)))
    return np.asarray(x.real * (np.abs(x.real) > error) + 1j * x.imag * (np.abs(x.imag) > error))
