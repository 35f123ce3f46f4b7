"""Zeros that are written as rational functions of the roots of one polynomial."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq, fmpq_poly, fmpz_poly, nmod_poly

from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.ideals.parametrisation import parametrise
from algestim.roots.exact.values import BITS, real_roots
from algestim.roots.exact.zeros import Zeros
from algestim.runtime.precision import working_bits
from algestim.runtime.schedule import Budget

_PRIME = 2**61 - 1


@dataclass(frozen=True)
class Conjugates:
    """A point for each root t of the irreducible `minimal`. Each coordinate is a ratio of polynomials."""

    minimal: fmpz_poly
    ratios: Sequence[tuple[fmpz_poly, fmpz_poly]]

    def zeros(self) -> Zeros:
        """A coordinate that is rational is given exactly."""
        exact = [self._rational(*ratio) for ratio in self.ratios]
        bits = 2 * BITS + 2 * max(below.height_bits() for _, below in self.ratios)
        while True:  # long coefficients cancel, by an amount that is not known beforehand
            with working_bits(bits):
                points = [
                    tuple(
                        a(t) / b(t) if x is None else x for x, (a, b) in zip(exact, self.ratios, strict=True)
                    )
                    for t in real_roots(fmpq_poly(self.minimal))
                ]
            if all(isinstance(x, fmpq) or x.rel_accuracy_bits() > BITS for point in points for x in point):
                return Zeros(points, self.minimal.degree())
            bits *= 2

    def _rational(self, above: fmpz_poly, below: fmpz_poly) -> fmpq | None:
        """The value that a ratio has at every root, if it has just one."""
        for reduce, _ in self._remainders():
            top, bottom = reduce(above), reduce(below)
            if top * bottom.leading_coefficient() != bottom * top[max(bottom.degree(), 0)]:
                return None
        return top.leading_coefficient() / bottom.leading_coefficient()

    def are_zero(self, values: Callable[[Callable[[Any], Any], Any], Iterator[Any]]) -> bool:
        """Whether all `values(reduce, modulus)` are zero at the roots. `reduce` takes a remainder."""
        return not any(any(values(*arithmetic)) for arithmetic in self._remainders())

    def _remainders(self) -> Iterator[tuple[Callable[[Any], Any], Any]]:
        """Arithmetic modulo `minimal`: first also modulo a prime, which refutes most identities cheaply."""
        if self.minimal.leading_coefficient() % _PRIME:
            small = nmod_poly(self.minimal, _PRIME)
            yield (lambda polynomial: nmod_poly(polynomial, _PRIME) % small), small
        whole = fmpq_poly(self.minimal)
        yield (lambda polynomial: fmpq_poly(polynomial) % whole), whole


def finite_zeros(ideal: Ideal, kept: int, budget: Budget) -> Zeros:
    """The first `kept` coordinates of an ideal's finitely many zeros. They must determine the others."""
    if not ideal.has_zeros:
        return Zeros()
    eliminant, *numerators = parametrise(ideal, kept, budget)
    slope = eliminant.derivative()
    ratios = [(g.numer() * slope.denom(), slope.numer() * g.denom()) for g in numerators]
    return sum((Conjugates(factor, ratios).zeros() for factor, _ in eliminant.numer().factor()[1]), Zeros())
