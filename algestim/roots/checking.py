"""The stage that every engine's points go through: polish, merge and check them against the exact system."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.certification.certifier import MOST_BITS, PRECISE_BITS, Certifier
from algestim.certification.enclosures import Enclosures
from algestim.homotopy.endgame.endings import SingularEndpoint
from algestim.kernels.precision import Exact
from algestim.roots.assembly import list_roots
from algestim.roots.listing import RootList
from algestim.roots.preparation import Prepared
from algestim.roots.singular.endpoints import MultipleRoots
from algestim.roots.sources import CheckedSource
from algestim.roots.surplus import ZeroTest, may_vanish
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits
from algestim.runtime.work import Work

_POLISHED_BITS = 60
_SEEN_DIGITS = 20  # a tight enclosure tells a coordinate of this size from zero


def with_conjugates(roots: Enclosures) -> Enclosures:
    """Distinct roots of a real system, with any conjugates that were missing."""
    others = roots[~roots.self_conjugate]
    precise = others.precise.copy()
    for row in np.flatnonzero(precise.astype(bool)):
        precise[row] = tuple(x.conjugate(exact=True) for x in precise[row])
    return Enclosures.join([roots, Enclosures(others.points.conj(), others.radii, precise)]).distinct()


def polished(
    roots: Enclosures, certifier: Certifier, work: Work, values: Sequence[Exact] = (), digits: float = 0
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
    """The roots in the user's unknowns, from the distinct roots of the square system.

    `counted` says that an exact count leaves room for all those that seem to solve the surplus equations.
    """
    simple = simple[may_vanish(prepared, simple)] if prepared.surplus else simple
    # A small coordinate comes of a long coefficient, or of a short one to a high power.
    digits = prepared.digits * prepared.degree if (simple.points == 0).any() else 0
    simple = polished(simple, certifier, work, digits=digits)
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
    ends = np.array([_rounded(endpoint) for endpoint in endpoints], complex).reshape(
        -1, simple.points.shape[1]
    )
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


def _rounded(endpoint: SingularEndpoint) -> NDArray[np.complex128]:
    """The point in doubles, with the parts that are within its error of zero set to zero."""
    x = endpoint.rounded
    error = np.minimum(endpoint.slack, 10**-endpoint.digits * np.maximum(1, np.abs(x)))
    return np.asarray(x.real * (np.abs(x.real) > error) + 1j * x.imag * (np.abs(x.imag) > error))
