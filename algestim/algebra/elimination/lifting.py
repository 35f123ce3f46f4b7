"""Polynomials with rational coefficients, from their images modulo many primes."""

from collections.abc import Sequence
from fractions import Fraction

from flint import fmpq_poly, fmpz, fmpz_mat, fmpz_poly, nmod_poly

from algestim.runtime.schedule import price

_SPARE_BITS = 12  # a wrong number is this much shorter than the modulus only by chance
_SMALL_BITS = 16  # of a denominator that a quotient in doubles shows
_GROWTH = 1.1  # of the modulus's length, between two attempts
_TOGETHER = 3  # numbers whose denominator is sought at once, which takes two thirds of the primes


class Lift:
    """Of `count` polynomials: the first is monic with `length` coefficients, and the others are shorter."""

    def __init__(self, count: int, length: int) -> None:
        self._count, self._length = count, length
        self._residues, self._modulus = fmpz_poly(), fmpz(1)  # the polynomials' coefficients, end to end
        self._bits_tried = 0

    @property
    def price(self) -> float:
        """Of one more prime, with its share of the attempts."""
        size = self._count * self._length
        return price(products=size * self._modulus.bit_length() / 2, calls=size / 2 + 30)

    def add(self, images: Sequence[nmod_poly], prime: int) -> None:
        change = -nmod_poly(self._residues, prime)
        for place, image in enumerate(images):
            change += image.left_shift(place * self._length)
        change *= pow(int(self._modulus % prime), -1, prime)
        self._residues += fmpz_poly(list(map(int, change.coeffs()))) * self._modulus
        self._modulus *= prime

    def attempt(self) -> list[fmpq_poly] | None:
        """A guess at the polynomials, once the modulus seems to have outgrown their coefficients."""
        modulus, denominator, half = self._modulus, fmpz(1), self._modulus // 2
        if modulus.bit_length() < _GROWTH * self._bits_tried:
            return None
        self._bits_tried, polynomials = modulus.bit_length(), []
        for first in range(0, self._count * self._length, self._length):
            # Coefficients share most of their denominator, and the highest have the shortest numerators.
            residues = [self._residues[first + power] for power in range(self._length)]
            for power in reversed(range(self._length)):
                if abs((residues[power] * denominator + half) % modulus - half) > modulus >> _SPARE_BITS:
                    group = [each * denominator % modulus for each in residues[: power + 1][-_TOGETHER:]]
                    small = denominator > 1 and _small_denominator(group[-1], modulus)
                    denominator *= small or _denominator(group, modulus)
                    if not denominator:
                        return None
            numerators = [(each * denominator + half) % modulus - half for each in residues]
            polynomials.append(fmpq_poly(numerators, denominator))
        return polynomials


def _small_denominator(residue: fmpz, modulus: fmpz) -> int:
    """A small d that makes d·residue short, or zero. A continued fraction is quicker than a lattice."""
    share = int(residue) / int(modulus)
    near = Fraction(share).limit_denominator(2**_SMALL_BITS)
    return near.denominator if abs(share - near) * near.denominator**2 < 2**-_SPARE_BITS else 0


def _denominator(residues: list[fmpz], modulus: fmpz) -> fmpz:
    """A d that makes all d·residue short; zero unless that vector stands out in the lattice of all such."""
    multiples = ([0] + [modulus * (i == j) for j in range(len(residues))] for i in range(len(residues)))
    shortest, second, *_ = fmpz_mat([[1, *residues], *multiples]).lll().tolist()
    stands_out = max(map(abs, shortest)) < max(map(abs, second)) >> _SPARE_BITS
    return abs(shortest[0]) * stands_out
