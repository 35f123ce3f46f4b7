"""Count a system's isolated roots by exact algebra, and write down those that are asked for.

The count is taken modulo a random prime near 2**31. Only a tiny share of primes can make it wrong, but that
makes it evidence and no proof. For a small system, the same count over the rationals is a proof.
"""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256

import numpy as np
from flint import fmpq_poly, fmpz, fmpz_mpoly_ctx, fmpz_mpoly_vec

from algestim.algebra.elimination.groebner import Basis
from algestim.algebra.elimination.lifting import Lift
from algestim.algebra.elimination.matrices import SMALLEST_PRIME, TooLargeError
from algestim.algebra.elimination.quotient import Parametrisations, Quotient
from algestim.algebra.elimination.staircase import count_below, finite_staircase, has_curves
from algestim.algebra.polynomial import Polynomial
from algestim.runtime.schedule import FIRST_BUDGET, Method, Paced

_MOST_MISFITS = 5  # primes in a row; more show that the first was the odd one
_FEW_ROOTS = 8  # are written down from a few primes, whatever the linear form
_MOST_PROVED_TERMS = 5000  # of the modular basis; flint's own cannot be interrupted, and then takes 0.1 s
_MOST_PROVED_BITS = 2000  # of a coefficient in flint's basis


class ModularRootCount(Method):
    """As the method goes on, it learns `curves`, `total`, `counts` and `written`, in this order.

    `counts` has the number of roots of each multiplicity, and `written` the parametrisations found so far: a
    squarefree q, and for each unknown a polynomial which, over q's slope, takes q's roots to its values. With
    complex coefficients, a last unknown is ±i, and the roots are those at which it is i.
    """

    def __init__(self, polynomials: Sequence[Polynomial], seed: int) -> None:
        super().__init__(self._while_it_fits())
        self._polynomials, self._seed = polynomials, seed
        self.curves: bool | None = None
        self.total = math.inf  # with multiplicity
        self.counts: dict[int, int] | None = None
        self.written: dict[int, list[fmpq_poly]] = {}
        self.proved_total: int | None = None  # set by `prove`

    @property
    def has_total(self) -> bool:
        return self.total < math.inf

    @property
    def findings(self) -> tuple[object, ...]:
        return self.curves, self.total, self.counts, self.proved_total

    def agrees(self, simple: int, multiplicities: Sequence[int]) -> bool | None:
        """Whether so many simple roots and these multiple ones are all; None if that is not known yet."""
        if self.counts is not None:
            return Counter([*multiplicities]) + Counter({1: simple}) == Counter(self.counts)
        found = simple + sum(multiplicities)
        return None if not self.has_total or (multiplicities and found == self.total) else found == self.total

    def has_written_all_but(self, simple: int) -> bool:
        """Whether `written` has every root, except perhaps for this many simple ones."""
        return self.counts is not None and all(
            times in self.written or (times, count) == (1, simple) for times, count in self.counts.items()
        )

    def prove(self) -> Paced[None]:
        """Count again over the rationals, once the modular basis has shown how large that job is."""
        if self.curves is not False or (terms := int(self._starts[-1])) > _MOST_PROVED_TERMS:
            return
        yield 4e-6 * terms * (1 + terms / 1000)
        whole, copies = _over_integers(self._polynomials)
        ring = fmpz_mpoly_ctx.get(("v", len(next(iter(whole[0])))), "degrevlex")
        basis, finished = fmpz_mpoly_vec(list(map(ring.from_dict, whole)), ring).buchberger_naive(
            limits=(3 * len(self._starts), terms, _MOST_PROVED_BITS)
        )
        leads = np.array([list(map(int, polynomial.monomial(0))) for polynomial in basis], np.int32)
        if finished and not has_curves(leads):
            self.proved_total = (yield from count_below(leads)) // copies

    def _while_it_fits(self) -> Paced[None]:
        if self._polynomials:
            yield FIRST_BUDGET / 4
            with contextlib.suppress(TooLargeError):
                yield from self._count_and_write()

    def _count_and_write(self) -> Paced[None]:
        whole, copies = _over_integers(self._polynomials)
        # The coefficients help choose the prime, so that no system is unlucky by having been made from it.
        spelled = " ".join(hex(c) for polynomial in whole for c in polynomial.values())
        rng = np.random.default_rng([self._seed, int.from_bytes(sha256(spelled.encode()).digest())])
        basis, primes = Basis(whole, rng), _primes(rng)
        prime = next(primes)
        first = yield from basis.compute(prime)
        self.curves, self._starts = has_curves(basis.leads), basis.starts
        if (staircase := (yield from finite_staircase(basis.leads))) is None:
            self.counts, self.total = {}, 0
            return
        self.total = math.inf if self.curves else len(staircase) // copies
        quotient = yield from Quotient.of(basis, staircase, rng)
        images = yield from quotient.parametrise(first, prime)
        degrees = _degrees(images)
        self.counts = {times: degree // copies for times, degree in degrees.items()}
        self.total = sum(times * count for times, count in self.counts.items())
        # Each bit of the linear form lengthens the parametrisation by a bit for each root, so a short form
        # is taken if it tells as many roots apart.
        bits = len(staircase).bit_length()
        while len(staircase) > _FEW_ROOTS and bits <= 20:
            shorter = quotient.with_form_below(2**bits)
            if _degrees(found := (yield from shorter.parametrise(first, prime))) == degrees:
                quotient, images = shorter, found
                break
            bits *= 2
        lifts, misfits = {times: Lift(images[times]) for times in degrees}, 0
        while lifts and misfits < _MOST_MISFITS:
            misfits = 0 if _degrees(images) == degrees else misfits + 1
            for times, lift in [] if misfits else list(lifts.items()):
                yield lift.seconds
                lift.add(images[times], prime)
                if polynomials := lift.attempt():
                    self.written[times] = polynomials
                    del lifts[times]
            prime = next(primes)
            coefficients = yield from basis.replay(prime)
            images = {} if coefficients is None else (yield from quotient.parametrise(coefficients, prime))


def _primes(rng: np.random.Generator) -> Iterator[int]:
    first = int(rng.integers(3 * SMALLEST_PRIME // 2, 2 * SMALLEST_PRIME)) | 1
    return (number for number in range(first, SMALLEST_PRIME, -2) if fmpz(number).is_prime())


def _degrees(images: Parametrisations) -> dict[int, int]:
    return {times: polynomials[0].degree() for times, polynomials in images.items()}


def _over_integers(polynomials: Sequence[Polynomial]) -> tuple[list[dict[tuple[int, ...], int]], int]:
    """With how often each root then occurs: complex coefficients bring an unknown that is i or -i."""
    is_real = not any(im for polynomial in polynomials for _, im in polynomial.values())
    whole = []
    for polynomial in polynomials:
        parts = {
            key if is_real else (*key, turns): part
            for key, pair in polynomial.items()
            for turns, part in enumerate(pair)
            if part
        }
        multiple = math.lcm(*(int(part.q) for part in parts.values()))
        whole.append({key: int((part * multiple).p) for key, part in parts.items()})
    if not is_real:
        zeros = (0,) * len(next(iter(polynomials[0])))
        whole.append({(*zeros, 2): 1, (*zeros, 0): 1})
    return whole, 1 if is_real else 2
