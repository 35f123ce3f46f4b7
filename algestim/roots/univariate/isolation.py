"""One unknown and real coefficients: flint isolates every root, with proof."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from flint import acb, acb_poly, fmpq, fmpq_poly, fmpz_poly

from algestim.algebra.expression import Expression
from algestim.algebra.polynomial import Polynomial, degree_bound, from_polynomial, to_flint
from algestim.algebra.system import System
from algestim.roots.assembly import assemble
from algestim.roots.evidence import ONE_UNKNOWN, Curves, Listed, RootBound
from algestim.roots.options import Settings
from algestim.roots.result import Roots
from algestim.runtime.child import call_in_child
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

FIRST_BITS = 64
_FAR = 16
_FLINT_DEGREE = 300  # here flint takes as long as loading the path tracker
_TIMED_DEGREE = 80  # from here on, a tight cluster can keep flint busy for a second
_SHORT_BITS = 128


@dataclass(frozen=True)
class FlintSource:
    """The roots of coprime squarefree factors, in the order of their first isolation."""

    factors: list[fmpz_poly]
    _known: dict[int, list[acb]] = field(default_factory=dict)

    def at(self, bits: int, work: Work | None = None) -> list[acb]:
        if (enough := min((b for b in self._known if b >= bits), default=None)) is not None:
            return self._known[enough]
        balls = [root for factor in self.factors for root in _isolate_stoppably(factor, bits, work or Work())]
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
        return (self.at(bits)[root],)

    def is_exact(self, root: int) -> bool:
        return True

    @property
    def polynomials(self) -> Sequence[Polynomial]:
        return [_terms(reduce(fmpz_poly.__mul__, self.factors))]

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_coefficients, ([list(map(int, factor.coeffs())) for factor in self.factors],)


def _isolate_stoppably(factor: fmpz_poly, bits: int, work: Work) -> list[acb]:
    """Neither a time limit nor Ctrl-C reaches into flint, so what may take long goes to a child process."""
    degree = factor.degree()
    size = degree**2 * (degree + factor.height_bits() // 16)
    if size <= (_FLINT_DEGREE if work.remaining() is None else _TIMED_DEGREE) ** 3:
        return _isolate(factor, bits)
    return call_in_child(partial(_isolate_coefficients, list(map(int, factor.coeffs())), bits), work)


def _isolate_coefficients(coefficients: list[int], bits: int) -> list[acb]:
    return _isolate(fmpz_poly(coefficients), bits)


def _isolate(factor: fmpz_poly, bits: int) -> list[acb]:
    """Roots that all lie far from zero are a cluster to flint, and very slow, until they are moved there."""
    degree = factor.degree()
    centre = -factor[degree - 1] // (degree * factor[degree]) if degree > 1 else 0
    with working_bits(bits):
        moved = factor(fmpz_poly([centre, 1])) if abs(centre) > _FAR else None
        if moved is None or not 2 * acb_poly(moved).root_bound() < abs(centre):
            return [root for root, _ in factor.complex_roots()]
        roots = [root for root, _ in moved.complex_roots()]
    finest = max(-int(root.rad().man_exp()[1]) for root in roots)
    with working_bits(max(bits, finest) + int(centre).bit_length() + 64):
        return [root + centre for root in roots]


def _from_coefficients(rows: list[list[int]]) -> FlintSource:
    source = FlintSource([fmpz_poly(row) for row in rows])
    source.at(FIRST_BITS)
    return source


def _squarefree_factors(system: System, settings: Settings) -> list[tuple[fmpz_poly, int]] | None:
    """The factors that hold the roots, each with its power; None if every number is a root."""

    def numerator(expression: Expression) -> fmpq_poly:
        terms = to_flint(expression, system.variables, settings.max_terms)[0].to_dict()
        degree = max((int(power) for (power,) in terms), default=0)
        if degree > settings.max_degree:
            raise InputError(
                f"Cleared of denominators, an equation has degree {degree:,}; the limit is "
                f"{settings.max_degree:,}. Raise it with the option max_degree."
            )
        return fmpq_poly([terms.get((power,), 0) for power in range(degree + 1)])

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


def with_multiplicities(roots: Roots, settings: Settings, work: Work) -> Roots:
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


def suits_paths(system: System, settings: Settings) -> bool:
    """Whether tracking paths would beat flint: at a high degree, with simple roots and short coefficients."""
    if max(degree_bound(equation, system.variables) for equation in system) <= _FLINT_DEGREE:
        return False
    factors = _squarefree_factors(system, settings) or []
    return sum(factor.degree() for factor, _ in factors) > _FLINT_DEGREE and all(
        power == 1 and factor.height_bits() <= _SHORT_BITS for factor, power in factors
    )


def _terms(polynomial: fmpz_poly) -> Polynomial:
    return {(k,): (fmpq(c), fmpq(0)) for k, c in enumerate(polynomial.coeffs()) if c}


def solve_univariate(system: System, settings: Settings, work: Work) -> Roots:
    found = _squarefree_factors(system, settings)
    source = None if found is None else FlintSource([factor for factor, _ in found])
    multiplicities = [power for factor, power in found or [] for _ in range(factor.degree())]
    return isolated_roots(system, source, multiplicities, settings, work)


def isolated_roots(
    system: System, source: FlintSource | None, multiplicities: list[int], settings: Settings, work: Work
) -> Roots:
    """The source's roots whose multiplicity is not zero. Without a source, every number is a root."""
    balls = [] if source is None else source.at(FIRST_BITS, work)
    work.remaining()
    parts = [[0.0 if part.contains(0) else float(part) for part in (x.real, x.imag)] for x in balls]
    points = np.array(parts).reshape(-1, 2).view(complex)
    radii = np.array([[4 * float(x.rad())] for x in balls]).reshape(-1, 1) + np.abs(points) * 2.0**-51
    radii += 1e-323  # for a root too small for doubles
    real = np.array([x.imag.is_zero() for x in balls], bool)
    times = np.array(multiplicities, np.int64)
    bound = RootBound.proved(np.count_nonzero(times), "exact factoring of the polynomial in one unknown")
    findings = bound, ONE_UNKNOWN if source else Curves(True, "the equations always hold")
    return assemble(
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
