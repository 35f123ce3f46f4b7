"""Count a system's isolated roots by exact algebra, and write down those that are asked for.

The count is taken modulo a random prime near 2**31. Only a tiny share of primes can make it wrong, but that
makes it evidence and no proof. For a small system, the same count over the rationals is a proof.
"""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from hashlib import sha256

import numpy as np
from flint import fmpq_poly, fmpz, fmpz_mpoly_ctx, nmod_poly

from algestim.algebra.elimination.groebner import Basis
from algestim.algebra.elimination.lifting import Lift
from algestim.algebra.elimination.matrices import SMALLEST_PRIME, TooLargeError
from algestim.algebra.elimination.quotient import Image, Quotient, values_at
from algestim.algebra.elimination.staircase import count_below, finite_staircase, has_curves
from algestim.algebra.ideals.buchberger import stages
from algestim.algebra.polynomial import Polynomial
from algestim.runtime.deadline import checked
from algestim.runtime.schedule import FIRST_BUDGET, Budget, Method, OverBudgetError, Paced, price
from algestim.runtime.work import Work

Whole = list[dict[tuple[int, ...], int]]  # polynomials with whole coefficients

_MOST_MISFITS = 5  # primes in a row; more show that the first was the odd one
_MOST_PROVED_TERMS = 5000  # of the modular basis
_OVERRUN = 5  # times its forecast that the rational basis may cost, since its coefficients are not foreseen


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
        self.simple_found = 0  # by the caller; if they are all, they are not written down

    @property
    def has_total(self) -> bool:
        return self.total < math.inf

    @property
    def findings(self) -> tuple[object, ...]:
        return self.curves, self.total, self.counts, len(self.written), self.proved_total

    def step(self, allowance: float, work: Work) -> bool:
        """Go on to the next finding. Most pieces are so small that asking the schedule would cost more."""
        known, has_begun = self.findings, super().step(allowance, work)
        while has_begun and self.findings == known and super().step(allowance, work):
            pass
        return has_begun

    def find_curves(self, allowance: float, work: Work) -> bool | None:
        """Whether there are any; None if `allowance` does not cover the basis."""
        while self.curves is None and self.step(allowance, work):
            pass
        return self.curves

    def find_total(self, allowance: float, work: Work) -> int | None:
        """The isolated roots, with multiplicity; None if `allowance` does not cover their count."""
        while not self.has_total and self.step(allowance, work):
            pass
        return int(self.total) if self.has_total else None

    def agrees(self, simple: int, multiplicities: Sequence[int]) -> bool | None:
        """Whether so many simple roots and these multiple ones are all; None if that is not known yet."""
        if self.counts is not None:
            return dict(Counter([1] * simple + [*multiplicities])) == self.counts
        found = simple + sum(multiplicities)
        return None if not self.has_total or (multiplicities and found == self.total) else found == self.total

    @property
    def has_written_the_rest(self) -> bool:
        """Whether `written` has every root, but for the simple ones if `simple_found` is all of them."""
        return self.counts is not None and not self._unwritten()

    def prove(self, effort: float = 1) -> Paced[None]:
        """Count again over the rationals, once the modular basis has shown how large that job is.

        The leads of any members of the ideal bound the count, so it is enough to reach the modular leads.
        """
        if self.curves is not False or self._terms > _MOST_PROVED_TERMS:
            return
        yield (forecast := price(products=10 * self._terms**2, calls=4 * self._terms))
        whole, copies = _over_integers(self._polynomials)
        ring = fmpz_mpoly_ctx.get(("v", self._leads.shape[1]), "degrevlex")
        wanted = set(map(tuple, self._leads.tolist()))
        budget = Budget(effort * _OVERRUN * (FIRST_BUDGET + forecast))
        with contextlib.suppress(OverBudgetError):
            for stage in stages(list(map(ring.from_dict, whole)), budget):
                if wanted <= stage.keys():
                    break
            if not has_curves(leads := np.array(list(stage), np.int32)):
                self.proved_total = (yield from count_below(leads)) // copies

    def _while_it_fits(self) -> Paced[None]:
        if self._polynomials:
            yield FIRST_BUDGET / 8  # so that a search that is nearly over does not load the kernels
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
        self.curves, self._leads, self._terms = has_curves(basis.leads), basis.leads, int(basis.starts[-1])
        if not len(staircase := (yield from finite_staircase(basis.leads))):
            self.counts, self.total = {}, 0
            return
        self.total = math.inf if self.curves else len(staircase) // copies
        quotient = yield from Quotient.of(basis, staircase, rng)
        image = yield from quotient.image(first, prime)
        self.counts = {times: degree // copies for times, degree in image.degrees.items()}
        self.total = sum(times * count for times, count in self.counts.items())
        # Each bit of the linear form lengthens the parametrisation by a bit for each root, so a short form
        # is taken if it tells as much apart. The shortest often fails by chance, and gets a second draw.
        least = len(staircase).bit_length() // 2 + 1
        for bits in (least * times for times in (1, 1, 2, 4, 8) if least * times <= 20):
            shorter = quotient.with_form_below(2**bits)
            found = yield from shorter.image(first, prime)
            if (found.degrees, found.minimal_degree) == (image.degrees, image.minimal_degree):
                quotient, image = shorter, found
                break
        yield from self._write(whole, quotient, image, prime, primes)

    def _write(
        self, whole: Whole, quotient: Quotient, image: Image, prime: int, primes: Iterator[int]
    ) -> Paced[None]:
        """Lift the image to the rationals, with more and more primes."""
        degrees, minimal, misfits = image.degrees, image.minimal_degree, 0
        lifts = {times: Lift(len(next(iter(whole[0]))) + 1, degree + 1) for times, degree in degrees.items()}
        while misfits < _MOST_MISFITS:
            wanted, found = self._unwritten(), image.degrees
            fits = image.minimal_degree == minimal and all(found.get(m) == degrees[m] for m in wanted)
            misfits = 0 if fits else misfits + 1
            for times in () if misfits else wanted:
                yield lifts[times].price
                lifts[times].add(image.parametrisation(times), prime)
                if (guess := lifts[times].attempt()) and _solves(whole, guess, next(primes)):
                    self.written[times] = guess
            if not self._unwritten():
                return
            prime, skipped = next(primes), degrees.keys() - self._unwritten()
            coefficients = yield from quotient.basis.replay(prime)
            image = (
                Image({})
                if coefficients is None
                else (yield from quotient.image(coefficients, prime, skipped))
            )

    def _unwritten(self) -> list[int]:
        counts = (self.counts or {}).items()
        return [m for m, count in counts if m not in self.written and (m, count) != (1, self.simple_found)]


def _solves(whole: Whole, parametrisation: list[fmpq_poly], prime: int) -> bool:
    """Whether its points solve the equations, modulo a prime that had no part in making it."""
    if not all(denominators := [int(each.denom() % prime) for each in parametrisation]):
        return False
    modulus, *above = (
        nmod_poly(each.numer(), prime) * pow(denominator, -1, prime)
        for each, denominator in zip(parametrisation, denominators, strict=True)
    )
    common, inverse, _ = modulus.derivative().xgcd(modulus)
    return common == 1 and not any(values_at(whole, [x * inverse % modulus for x in above], modulus))


def _primes(rng: np.random.Generator) -> Iterator[int]:
    first = int(rng.integers(3 * SMALLEST_PRIME // 2, 2 * SMALLEST_PRIME)) | 1
    return (number for number in range(first, SMALLEST_PRIME, -2) if fmpz(number).is_prime())


def _over_integers(polynomials: Sequence[Polynomial]) -> tuple[Whole, int]:
    """With how often each root then occurs: complex coefficients bring an unknown that is i or -i."""
    is_real = not any(im for polynomial in polynomials for _, im in polynomial.values())
    whole = []
    for polynomial in polynomials:
        parts = (
            {key: re for key, (re, _) in polynomial.items()}
            if is_real
            else {(*key, k): part for key, pair in polynomial.items() for k, part in enumerate(pair) if part}
        )
        multiple = reduce(fmpz.lcm, [part.q for part in checked(parts.values())])
        whole.append({key: int(part * multiple) for key, part in checked(parts.items())})
    if not is_real:
        zeros = (0,) * len(next(iter(polynomials[0])))
        whole.append({(*zeros, 2): 1, (*zeros, 0): 1})
    return whole, 1 if is_real else 2
