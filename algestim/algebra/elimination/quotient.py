"""From a Gröbner basis to the isolated roots, modulo a prime.

In the ring of polynomials modulo the system, the elements that vanish along all curves and surfaces form a
space of finite dimension: the finite part. A random linear form ℓ acts on it with an eigenvalue for each
isolated root, repeated by multiplicity, and for each point that is embedded in a curve. Sequences of ℓ's
powers then give the coordinates (Bostan, Salvy and Schost 2003).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import nmod_poly

from algestim.algebra.elimination.groebner import ONE, Basis, Exponents, Integers, Matrix
from algestim.algebra.elimination.matrices import (
    SMALLEST_PRIME,
    Residues,
    RowSpace,
    TooLargeError,
    krylov_blocks,
    product,
    random_residues,
)
from algestim.runtime.schedule import Paced, price

_MOST_WEIGHTS = 2**25
_MOST_MONOMIALS = 1300  # a characteristic polynomial of this degree takes a second


@dataclass(frozen=True)
class Image:
    """The roots modulo a prime.

    For each multiplicity, `factors` has a monic q whose roots are ℓ's values. `point` gives the unknowns as
    residues of q. They are right only if no other form has a higher `minimal_degree`.
    """

    factors: dict[int, nmod_poly]
    minimal_degree: int = 0
    point: Callable[[nmod_poly], list[nmod_poly]] = lambda _: []

    @property
    def degrees(self) -> dict[int, int]:
        return {times: factor.degree() for times, factor in self.factors.items()}

    def parametrisation(self, times: int) -> list[nmod_poly]:
        """The q of this multiplicity, then for each unknown its values times q's slope."""
        factor = self.factors[times]
        slope = factor.derivative()
        return [factor, *(x * slope % factor for x in self.point(factor))]


@dataclass(frozen=True)
class Quotient:
    """A staircase whose span holds the finite part. The matrix's seeds are its multiples, then itself."""

    basis: Basis
    staircase: Exponents
    matrix: Matrix
    inside: Integers  # the staircase's places among the free columns
    by_form: Residues  # the seeds' weights in ℓ times each monomial: the same whole numbers for every prime
    rng: np.random.Generator

    @classmethod
    def of(cls, basis: Basis, staircase: Exponents, rng: np.random.Generator) -> Paced[Quotient]:
        size, n = staircase.shape
        if size > _MOST_MONOMIALS or size * size * (n + 1) > _MOST_WEIGHTS:
            raise TooLargeError
        targets = (staircase + np.eye(n + 1, n, dtype=np.int32)[:, None]).reshape(-1, n)
        matrix = yield from basis.matrix(np.full(len(targets), ONE), targets)
        places = np.zeros(len(matrix.sources), np.int64)
        places[matrix.free] = np.arange(len(matrix.free))
        inside = places[matrix.entries[n * size : len(targets)]]
        return cls(basis, staircase, matrix, inside, _random_form(n, size, SMALLEST_PRIME, rng), rng)

    def with_form_below(self, largest: int) -> Quotient:
        """With a new ℓ, whose coefficients are small. It may take one value at two roots."""
        size, n = self.staircase.shape
        return replace(self, by_form=_random_form(n, size, largest, self.rng))

    def image(self, coefficients: Residues, prime: int, skipped: Container[int] = ()) -> Paced[Image]:
        """`coefficients` are the basis's, modulo this prime. Roots of `skipped` multiplicity are left out."""
        size, n = self.staircase.shape
        yield self.matrix.price(size + n) + price(products=size * size * n * 5, calls=60)

        def times(weights: Residues) -> Residues:
            return self.matrix.normal_forms(weights, self.basis.starts, coefficients, prime)

        images, inside = times(self.by_form).T, self.inside
        action, element = images[inside], random_residues((size, 1), prime, self.rng)
        if has_curves := len(images) > size:
            yield price(products=2 * size**3, calls=20 * size)
            finite, coordinates = _invariant_subspace(action, np.delete(images, inside, axis=0), prime)
            if not len(coordinates):
                return Image({})
            action, inside = product(action[coordinates], finite, prime), inside[coordinates]
            element = product(finite, element[coordinates], prime)
        (minimal, *others), powers = yield from krylov_blocks(action, prime, self.rng)
        numerators: list[nmod_poly] = []  # made when first needed

        def point(factor: nmod_poly) -> list[nmod_poly]:
            # Σ λ(ℓ^k e)/T^(k+1) is a fraction over the minimal polynomial, for e and its multiples.
            if not numerators:
                multiples = times((np.eye(n + 1, dtype=np.uint32)[:, None] * element).reshape(-1, n + 1))
                for sequence in product(multiples.take(inside, axis=1), powers[::-1].T, prime).tolist():
                    numerators.append((nmod_poly(sequence, prime) * minimal).right_shift(len(powers)))
            inverse = numerators[-1].xgcd(factor)[1]
            return [numerator * inverse % factor for numerator in numerators[:-1]]

        found = {}
        for factor, multiplicity in math.prod(others, start=minimal).factor_squarefree()[1]:
            if multiplicity in skipped:
                continue
            if has_curves:  # at an embedded point, the whole finite part vanishes
                yield price(products=50 * size * len(factor), calls=5 * size)
                terms = dict(zip(map(tuple, self.staircase.tolist()), element[:, 0].tolist(), strict=True))
                factor //= factor.gcd(*values_at([terms], point(factor), factor))
            if factor.degree() > 0:
                found[multiplicity] = factor
        return Image(found, minimal.degree(), point)


def values_at(
    polynomials: Sequence[Mapping[tuple[int, ...], int]], point: list[nmod_poly], modulus: nmod_poly
) -> list[nmod_poly]:
    """Of polynomials with whole coefficients, at a point whose coordinates are residues of `modulus`."""
    prime, keys = modulus.modulus(), {key for polynomial in polynomials for key in polynomial}
    monomials: dict[tuple[int, ...], nmod_poly] = {(): modulus**0}  # in the first few unknowns
    for unknown, x in enumerate(point):
        heads = {key[: unknown + 1] for key in keys}
        powers = {k: x.pow_mod(k, modulus) for k in {head[-1] for head in heads} if k}
        monomials = {
            head: monomials[head[:-1]] * powers[head[-1]] % modulus if head[-1] else monomials[head[:-1]]
            for head in heads
        }
    return [sum([monomials[key] * (c % prime) for key, c in p.items()], modulus * 0) for p in polynomials]


def _random_form(unknowns: int, size: int, largest: int, rng: np.random.Generator) -> Residues:
    form = np.append(random_residues(unknowns, largest, rng), np.uint32(0))
    return (form[:, None, None] * np.eye(size, dtype=np.uint32)).reshape(-1, size)


def _invariant_subspace(action: Residues, leak: Residues, prime: int) -> tuple[Residues, Integers]:
    """A basis, in columns, of the vectors that no power of `action` makes leak, and its rows that are one."""
    seen = RowSpace(len(action), prime)
    while len(leak := seen.add(leak)):
        leak = product(leak, action, prime)
    coordinates = np.delete(np.arange(len(action)), seen.pivots)
    vectors = np.eye(len(action), dtype=np.uint32)[:, coordinates]
    vectors[seen.pivots] = (prime - seen.rows[:, coordinates]) % prime
    return vectors, coordinates
