"""The stage that every engine's points go through: polish, merge and check them against the exact system."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flint import acb
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.algebra.system import System
from algestim.certification.certifier import MOST_BITS, PRECISE_BITS, Certifier
from algestim.certification.enclosures import Enclosures
from algestim.homotopy.endgame.endings import Limit
from algestim.kernels.precision import Exact
from algestim.roots.assembly import Account, assemble, warn_if_incomplete
from algestim.roots.preparation import Prepared
from algestim.roots.result import Completeness, Roots
from algestim.roots.singular.endpoints import Singular
from algestim.roots.sources import CheckedSource, settle, zero_bits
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
    loose = np.flatnonzero(bits)
    if not len(loose):
        return roots
    balls = []
    for row in loose.tolist():
        work.remaining()
        with working_bits(PRECISE_BITS):
            balls.append(certifier.narrow(roots.ball(row), int(bits[row]), values))
    rows = np.arange(len(roots))
    rows[loose] = len(roots) + np.arange(len(loose))
    return Enclosures.join([roots, Enclosures.from_balls(balls, roots.points.shape[1])])[rows]


def _vanishing(
    polynomials: Sequence[Polynomial], system: Sequence[Polynomial], certifier: Certifier, ball: Any
) -> bool | None:
    """Whether all of `polynomials` are zero at the system's root in `ball`; None if it only looks so."""
    verdict: bool | None = True
    for polynomial in polynomials:

        def value_at(bits: int, polynomial: Polynomial = polynomial) -> acb:
            nonlocal ball
            ball = ball if bits <= 64 else certifier.narrow(ball, bits)
            return sum((acb(*c) * _monomial(ball, key) for key, c in polynomial.items()), acb(0))

        value, decided = settle(value_at, lambda p=polynomial: zero_bits(system, p))  # type: ignore[misc]
        if not value.contains(0):
            return False
        verdict = verdict if decided else None
    return verdict


def _monomial(point: Sequence[acb], exponents: Sequence[int]) -> acb:
    product = acb(1)
    for x, power in zip(point, exponents, strict=True):
        product = product * x**power if power else product
    return product


def finish(
    prepared: Prepared,
    certifier: Certifier,
    simple: Enclosures,
    singular: Singular,
    account: Account,
    work: Work,
) -> Roots:
    """`Roots` in the user's unknowns, from the distinct roots of the square system."""
    # A small coordinate comes of a long coefficient, or of a short one to a high power.
    digits = prepared.digits * prepared.degree if (simple.points == 0).any() else 0
    simple = polished(simple, certifier, work, digits=digits)
    count, limits = len(simple), [limit for limit, _ in singular.roots]
    kept, certified, unsure = np.ones(count, bool), np.ones(count, bool), np.zeros(count, bool)
    real = simple.self_conjugate
    if prepared.surplus:
        for row in range(count):
            work.remaining()
            verdict = _vanishing(prepared.surplus, prepared.polynomials, certifier, simple.ball(row))
            kept[row], certified[row] = verdict is not False, bool(verdict)
    if not prepared.square.is_real:
        # If the imaginary parts vanish too, the conjugate is a root, which the discs show to be this one.
        imaginary = [{key: (im, im * 0) for key, (_, im) in p.items() if im} for p in prepared.polynomials]
        for row in np.flatnonzero(real).tolist():
            verdict = _vanishing(imaginary, prepared.polynomials, certifier, simple.ball(row))
            real[row], unsure[row] = verdict is not False, verdict is None
    ends = np.array([_rounded(limit) for limit in limits], complex).reshape(-1, simple.points.shape[1])
    paths = Counter(account.paths) + singular.paths
    extraneous = min(int((~kept).sum()), paths["regular"])
    paths.update({"regular": -extraneous, "extraneous": extraneous})
    completeness = account.completeness
    if completeness is Completeness.PROVED and not certified[kept].all():
        completeness = Completeness.NUMERICAL
    source = CheckedSource(prepared.source, certifier, simple, singular.roots, prepared.exponents)
    n = len(prepared.source.variables)
    points = prepared.in_users_unknowns(np.vstack([simple.points, ends]))
    radii = np.vstack([simple.radii, ends.real + np.inf])[:, :n]
    if any(exponents := prepared.exponents[:n]):
        with np.errstate(over="ignore"):
            radii = np.ldexp(radii, exponents) + 5e-324

    def extended(column: NDArray[Any], rest: Any) -> NDArray[Any]:
        return np.concatenate([column, np.full(len(limits), rest, column.dtype)])

    return assemble(
        prepared.source,
        Account(completeness, paths, account.backend, account.seed, account.positive_dimensional),
        *(source, points, radii),
        real=extended(
            real,
            [
                limit.exact.is_real if limit.exact else not end.imag.any()
                for limit, end in zip(limits, ends, strict=True)
            ],
        ),
        multiplicities=extended(np.ones(count, np.int64), [times for _, times in singular.roots]),
        certified=extended(certified, False),
        unsure=extended(unsure, False),
        kept=extended(kept, True),
    )


def _rounded(limit: Limit) -> NDArray[np.complex128]:
    """The point in doubles, with the parts that are within its error of zero set to zero."""
    x = limit.rounded
    error = np.minimum(limit.slack, 10**-limit.digits * np.maximum(1, np.abs(x)))
    return np.asarray(x.real * (np.abs(x.real) > error) + 1j * x.imag * (np.abs(x.imag) > error))


def check_points(
    system: System,
    points: NDArray[np.complex128],
    work: Work,
    *,
    bound: int | None = None,
    accounted: bool = False,
    paths: Mapping[str, int] | None = None,
    seed: int = 0,
) -> Roots:
    """The simple roots of a real square system, polynomial or rational, that are close to `points`.

    `bound` is a proven bound on the isolated roots; `accounted` says that the caller lost no path.
    """
    certifier = Certifier(system)
    found = certifier.enclose(points, work)
    rescued = []
    for point in found.points[~found.proved & np.isfinite(found.points).all(axis=1)]:
        work.remaining()
        rescued.append(certifier.enclose_precisely(certifier.newton(point.tolist(), PRECISE_BITS, 100, 8)[0]))
    balls = Enclosures.from_balls([ball for ball in rescued if ball], points.shape[1])
    reached = Enclosures.join([found[found.proved], balls]).distinct()
    roots = polished(with_conjugates(reached), certifier, work)
    completeness = Completeness.INCOMPLETE
    if bound is not None and len(roots) >= bound:
        completeness = Completeness.PROVED
    elif accounted and len(roots) == len(reached) == len(points):
        completeness = Completeness.NUMERICAL
    account = Account(completeness, paths or {"regular": len(points)}, "native", seed)
    source = CheckedSource(system, certifier, roots)
    return warn_if_incomplete(
        assemble(system, account, source, roots.points, roots.radii, real=roots.self_conjugate)
    )
