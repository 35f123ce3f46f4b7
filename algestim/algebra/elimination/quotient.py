"""From a Gröbner basis to the isolated roots, modulo a prime.

In the ring of polynomials modulo the system, the elements that vanish along all curves and surfaces form a
space of finite dimension: the finite part. A random linear form ℓ acts on it with an eigenvalue for each
isolated root, repeated by multiplicity, and for each point that is embedded in a curve. Sequences of ℓ's
powers then give the coordinates (Bostan, Salvy and Schost 2003).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from flint import fmpz_mat, nmod_mat, nmod_poly

from algestim.algebra.elimination.groebner import ONE, Basis, Integers, Matrix
from algestim.algebra.elimination.matrices import (
    SECONDS_PER_PRODUCT,
    SMALLEST_PRIME,
    Residues,
    RowSpace,
    TooLargeError,
    product,
    random_residues,
)
from algestim.algebra.elimination.staircase import Staircase
from algestim.runtime.child import stoppable
from algestim.runtime.schedule import Paced

# By multiplicity: a monic q whose roots are ℓ's values, then for each unknown its values times q's slope.
Parametrisations = dict[int, list[nmod_poly]]

_MOST_WEIGHTS = 2**25
_MOST_MONOMIALS = 1300  # a characteristic polynomial of this degree takes 2 s
_HEAVY = 700  # and one of this degree 0.3 s


@dataclass(frozen=True)
class Quotient:
    """A staircase whose span holds the finite part. The matrix's seeds are its multiples, then itself."""

    basis: Basis
    staircase: Staircase
    matrix: Matrix
    inside: Integers  # the staircase's places among the free columns
    by_form: Residues  # the seeds' weights in ℓ times each monomial: the same whole numbers for every prime
    rng: np.random.Generator

    @classmethod
    def of(cls, basis: Basis, staircase: Staircase, rng: np.random.Generator) -> Paced[Quotient]:
        size, n = staircase.monomials.shape
        if size > _MOST_MONOMIALS or size * size * (n + 1) > _MOST_WEIGHTS:
            raise TooLargeError
        targets = (staircase.monomials + np.eye(n + 1, n, dtype=np.int32)[:, None]).reshape(-1, n)
        matrix = yield from basis.matrix(np.full(len(targets), ONE), targets)
        places = np.zeros(len(matrix.sources), np.int64)
        places[matrix.free] = np.arange(len(matrix.free))
        inside = places[matrix.entries[n * size : len(targets)]]
        return cls(basis, staircase, matrix, inside, _random_form(n, size, SMALLEST_PRIME, rng), rng)

    def with_form_below(self, largest: int) -> Quotient:
        """With a new ℓ, whose coefficients are small. It may take one value at two roots."""
        size, n = self.staircase.monomials.shape
        return replace(self, by_form=_random_form(n, size, largest, self.rng))

    def parametrise(self, coefficients: Residues, prime: int) -> Paced[Parametrisations]:
        """`coefficients` are the basis's, modulo this prime."""
        size, n = self.staircase.monomials.shape
        yield (
            self.matrix.seconds(size + n) + 2 * size**3 * SECONDS_PER_PRODUCT + size * size * n * 2e-9 + 1e-4
        )

        def times(weights: Residues) -> Residues:
            return self.matrix.normal_forms(weights, self.basis.starts, coefficients, prime)

        images = times(self.by_form).T
        action = images[self.inside]
        finite, coordinates = _invariant_subspace(action, np.delete(images, self.inside, axis=0), prime)
        if not (count := len(coordinates)):
            return {}
        yield count**3 * 1e-9 + count * (count + size * (count < size)) * 2e-7 + size * (n + 4) * 1e-6
        restricted = product(action[coordinates], finite, prime)
        characteristic = nmod_poly(stoppable(_characteristic, restricted, prime, heavy=count > _HEAVY), prime)
        element = product(finite, random_residues((count, 1), prime, self.rng), prime)
        multiples = times(np.kron(np.eye(n + 1, dtype=np.uint32), element))[:, self.inside[coordinates]]
        *numerators, denominator = _numerators(restricted, characteristic, multiples.T, prime, self.rng)
        found = {}
        for factor, multiplicity in characteristic.factor_squarefree()[1]:
            inverse = denominator.xgcd(factor)[1]
            point = [numerator * inverse % factor for numerator in numerators]
            if count < size:  # at an embedded point, the whole finite part vanishes
                factor //= factor.gcd(self._value(element[:, 0].tolist(), point, factor))
            if factor.degree() > 0:
                found[multiplicity] = [factor, *(x * factor.derivative() % factor for x in point)]
        return found

    def _value(self, element: list[int], point: list[nmod_poly], modulus: nmod_poly) -> nmod_poly:
        values = [modulus**0]
        for parent, unknown in zip(self.staircase.parents[1:], self.staircase.unknowns[1:], strict=True):
            values.append(values[parent] * point[unknown] % modulus)
        return sum((value * c for value, c in zip(values, element, strict=True)), modulus * 0)


def _random_form(unknowns: int, size: int, largest: int, rng: np.random.Generator) -> Residues:
    form = np.append(random_residues(unknowns, largest, rng), np.uint32(0))
    return np.kron(form[:, None], np.eye(size, dtype=np.uint32))


def _characteristic(matrix: Residues, prime: int) -> list[int]:
    whole = fmpz_mat(*matrix.shape, matrix.ravel().tolist())  # flint reads these more quickly than residues
    return list(map(int, nmod_mat(whole, prime).charpoly().coeffs()))


def _invariant_subspace(action: Residues, leak: Residues, prime: int) -> tuple[Residues, Integers]:
    """A basis, in columns, of the vectors that no power of `action` makes leak, and its rows that are one."""
    seen = RowSpace(len(action), prime)
    while len(leak := seen.add(leak)):
        leak = product(leak, action, prime)
    coordinates = np.delete(np.arange(len(action)), seen.pivots)
    vectors = np.eye(len(action), dtype=np.uint32)[:, coordinates]
    vectors[seen.pivots] = (prime - seen.rows[:, coordinates]) % prime
    return vectors, coordinates


def _numerators(
    action: Residues, characteristic: nmod_poly, elements: Residues, prime: int, rng: np.random.Generator
) -> list[nmod_poly]:
    """Of Σ λ(ℓ^k e)/T^(k+1) for each column e, with a random λ, over the last one's lowest denominator."""
    powers = [random_residues((1, len(action)), prime, rng)]
    while len(powers) < len(action):
        powers.append(product(powers[-1], action, prime))
    sequences = product(np.concatenate(powers[::-1]), elements, prime).T.tolist()
    numerators = [(nmod_poly(terms, prime) * characteristic).right_shift(len(action)) for terms in sequences]
    common = characteristic.gcd(numerators[-1])
    return [numerator // common for numerator in numerators]
