"""One unknown and real coefficients: every root is isolated with proof.

Flint serves low degrees, Aberth's iteration the others, and Weierstrass's whatever needs more than doubles.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
from flint import acb, acb_poly, fmpq, fmpq_poly, fmpz, fmpz_poly

from algestim.algebra.expression import Expression
from algestim.algebra.polynomial import Polynomial, degree_bound, dense, from_polynomial, to_flint
from algestim.algebra.system import System
from algestim.roots.assembly import in_doubles, list_roots
from algestim.roots.evidence import ONE_UNKNOWN, Curves, Listed, RootBound
from algestim.roots.listing import RootList
from algestim.roots.options import Settings
from algestim.roots.univariate import aberth, weierstrass
from algestim.runtime.child import stoppable
from algestim.runtime.deadline import check
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

FIRST_BITS = 64
_FAR = 16
_ABERTH_DEGREE = 24  # from here on, it is quicker than flint
_HEAVY_DEGREE = 300  # flint's work on such a polynomial goes to a child process, which can be stopped
_TIMED_DEGREE = 80  # the same under a time limit: a tight cluster can keep flint busy for a second

Factors = list[tuple[fmpz_poly, int]]  # coprime and squarefree, each with its power


@dataclass(frozen=True)
class IsolatedRoots:
    """The roots of coprime squarefree factors, in the order of their first isolation."""

    factors: list[fmpz_poly]
    _known: dict[int, list[acb]] = field(default_factory=dict)

    def at(self, bits: int) -> list[acb]:
        if (enough := min((b for b in self._known if b >= bits), default=None)) is not None:
            return self._known[enough]
        coarse, balls = self._known.get(max(self._known, default=0), []), list[acb]()
        for factor in self.factors:
            balls += _isolate(factor, bits, coarse[len(balls) : len(balls) + factor.degree()])
        if self._known:
            balls = self._matched(balls, bits)
        self._known[bits] = balls
        return balls

    def _matched(self, balls: list[acb], bits: int) -> list[acb]:
        """Finer balls in the old order. A factor's old balls are disjoint, and each holds one root."""
        old, matched = self._known[max(self._known)], list[acb]()
        for factor in self.factors:
            span = slice(len(matched), len(matched) + factor.degree())
            for coarse, guess in zip(old[span], balls[span], strict=True):
                meeting = (
                    [guess] if coarse.contains(guess) else [b for b in balls[span] if b.overlaps(coarse)]
                )
                if len(meeting) > 1:
                    return self.at(2 * bits)
                matched += meeting
        return matched

    def enclose(self, root: int, bits: int) -> tuple[acb]:
        place = root
        for factor in self.factors if bits > max(self._known, default=bits) else ():
            is_alone = 0 <= place < factor.degree() >= aberth.KERNEL_DEGREE  # the others would take long
            if is_alone and (ball := aberth.refine(factor, self.at(FIRST_BITS)[root], bits)) is not None:
                return (ball,)
            place -= factor.degree()
        return (self.at(bits)[root],)

    def is_exact(self, root: int) -> bool:
        return True

    @property
    def polynomials(self) -> Sequence[Polynomial]:
        return [_terms(reduce(fmpz_poly.__mul__, self.factors))]


def _isolate(factor: fmpz_poly, bits: int, coarse: list[acb]) -> list[acb]:
    """Roots that all lie far from zero form a cluster, which is slow, until they are moved there."""
    degree = factor.degree()
    centre = -factor[degree - 1] // (degree * factor[degree]) if degree > 1 else 0
    moved = None if abs(centre) <= _FAR else stoppable(_moved, factor, centre, heavy=degree > _HEAVY_DEGREE)
    if moved is None:
        return _isolate_in_place(factor, bits, coarse)
    roots = _isolate_in_place(moved, bits, [])
    finest = max(-int(root.rad().man_exp()[1]) for root in roots)
    with working_bits(max(bits, finest) + int(centre).bit_length() + 64):
        return [root + centre for root in roots]


@working_bits()
def _moved(factor: fmpz_poly, centre: fmpz) -> fmpz_poly | None:
    """The polynomial in x - `centre`, if its roots are then much smaller."""
    moved = factor(fmpz_poly([centre, 1]))
    return moved if 2 * acb_poly(moved).root_bound() < abs(centre) else None


def _isolate_in_place(factor: fmpz_poly, bits: int, coarse: list[acb]) -> list[acb]:
    degree = factor.degree()
    # Flint is quick on a polynomial in a power of x, if that leaves a low degree.
    is_high = degree >= aberth.KERNEL_DEGREE or factor.deflation()[0].degree() >= _ABERTH_DEGREE
    if is_high and not coarse:
        coarse, is_proved = aberth.isolate(factor, FIRST_BITS)
        if is_proved and bits <= FIRST_BITS:
            return coarse
    is_slow_in_flint = (is_high and coarse) or weierstrass.may_hold_a_deep_cluster(factor)
    if is_slow_in_flint and (balls := weierstrass.isolate(factor, bits, coarse)):
        return balls
    size = degree**2 * (degree + factor.height_bits() // 16)
    return stoppable(_by_flint, factor, bits, heavy=size > (_TIMED_DEGREE if check() else _HEAVY_DEGREE) ** 3)


def _by_flint(factor: fmpz_poly, bits: int) -> list[acb]:
    with working_bits(bits):
        return [root for root, _ in factor.complex_roots()]


def _squarefree_factors(system: System, settings: Settings) -> Factors | None:
    """The factors that hold the roots; None if every number is a root."""
    heavy = max(degree_bound(part, system.variables) for part in (*system, *system.nonzero)) > _HEAVY_DEGREE
    return stoppable(_factor, system, settings.max_terms, settings.max_degree, heavy=heavy)


def _factor(system: System, max_terms: int, max_degree: int) -> Factors | None:
    def numerator(expression: Expression) -> fmpq_poly:
        above, _ = to_flint(expression, system.variables, max_terms)
        if (degree := int(above.total_degree())) > max_degree:
            raise InputError(
                f"Cleared of denominators, an equation has degree {degree:,}; the limit is "
                f"{max_degree:,}. Raise it with the option max_degree."
            )
        return dense(above)

    common = reduce(fmpq_poly.gcd, map(numerator, system), fmpq_poly(0))
    poles = list(map(numerator, system.denominators))
    if not all(poles):
        raise InputError("Division by an expression that is zero everywhere.")
    if not common:
        return None
    factors = []
    for factor, power in common.numer().factor_squarefree()[1]:
        for pole in poles:
            factor //= factor.gcd(pole.numer())
        factors.append((factor, power))
    return factors


def as_one_polynomial(system: System, settings: Settings) -> System:
    """The same roots, each now simple. An unknown for each denominator costs far more paths."""
    if (factors := _squarefree_factors(system, settings)) is None:
        return system
    product = math.prod((factor for factor, _ in factors), start=fmpz_poly(1))
    return System((from_polynomial(_terms(product), system.variables),), system.variables)


def with_multiplicities(roots: RootList, settings: Settings, work: Work) -> RootList:
    """The roots of `as_one_polynomial`, each with the power of the one factor that vanishes there."""
    factors = _squarefree_factors(roots.system, settings) or []
    if not roots.certified.all():  # distinct roots, too close together for the engine
        paths = Counter(roots.paths)
        paths["failed"] += paths.pop("singular", 0)
        evidence = Listed(int(roots.certified.sum())), *roots.evidence[1:]
        roots = replace(roots, paths=dict(paths), evidence=evidence).select(roots.certified)

    def power_at(number: int) -> int:
        left, bits = factors, FIRST_BITS
        while len(left) > 1:
            assert roots._source is not None
            work.remaining()
            (ball,) = roots._source.enclose(number, bits)
            with working_bits(2 * bits):
                left, bits = [each for each in left if acb_poly(each[0])(ball).contains(0)], 2 * bits
        return left[0][1]

    return replace(roots, multiplicities=np.array(list(map(power_at, roots._numbers.tolist())), np.int64))


def _terms(polynomial: fmpz_poly) -> Polynomial:
    return {(k,): (fmpq(c), fmpq(0)) for k, c in enumerate(polynomial.coeffs()) if c}


def solve_univariate(system: System, settings: Settings) -> RootList:
    found = _squarefree_factors(system, settings)
    source = None if found is None else IsolatedRoots([factor for factor, _ in found])
    multiplicities = [power for factor, power in found or [] for _ in range(factor.degree())]
    return isolated_roots(system, source, multiplicities, settings)


def isolated_roots(
    system: System, source: IsolatedRoots | None, multiplicities: list[int], settings: Settings
) -> RootList:
    """The source's roots whose multiplicity is not zero. Without a source, every number is a root."""
    balls = [] if source is None else source.at(FIRST_BITS)
    with working_bits():
        points, radii, real = in_doubles([(ball,) for ball in balls], 1)
    times = np.array(multiplicities, np.int64)
    bound = RootBound.proved(int((times > 0).sum()), "exact factoring of the polynomial in one unknown")
    findings = bound, ONE_UNKNOWN if source else Curves(True, "the equations always hold")
    return list_roots(
        system,
        findings,
        settings.seed,
        source,
        points,
        radii,
        real=real,
        multiplicities=times,
        kept=times > 0,
    )
