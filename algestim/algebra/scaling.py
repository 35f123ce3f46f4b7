"""Rescale unknowns and equations by powers of two, which is exact, until coefficients are near one."""

import math
from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpz
from numpy.typing import NDArray

from algestim.algebra.atoms import Monomial
from algestim.algebra.expression import Call, Expression
from algestim.algebra.polynomial import Polynomial
from algestim.runtime.deadline import checked

_TWO = fmpq(2)


def log_size(parts: tuple[fmpq, fmpq]) -> float:
    size = abs(parts[0]) + abs(parts[1]) if parts[1] else abs(parts[0])
    return math.log2(size) if size.height_bits() < 1000 else math.log2(int(size.p)) - math.log2(int(size.q))


def balance(polynomials: Sequence[Polynomial]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Binary exponents for the unknowns and for the equations.

    The unknowns' minimise the spread of the logarithms of each equation's coefficients (Meintjes and
    Morgan). The equations' then bring the largest coefficient to one.
    """
    counts = np.array([len(polynomial) for polynomial in polynomials])
    starts = np.cumsum(counts) - counts
    exponents = np.array([key for polynomial in polynomials for key in polynomial], float)
    sizes = np.array([log_size(parts) for p in polynomials for parts in checked(p.values())])
    centred = exponents - np.repeat(np.add.reduceat(exponents, starts) / counts[:, None], counts, axis=0)
    normal = centred.T @ centred + 1e-6 * np.eye(exponents.shape[1])
    unknowns = np.rint(np.linalg.solve(normal, -centred.T @ sizes))
    if np.abs(unknowns).max() <= 1:
        unknowns[:] = 0
    equations = -np.rint(np.maximum.reduceat(sizes + exponents @ unknowns, starts))
    return unknowns.astype(np.int64), equations.astype(np.int64)


def rescale_polynomial(polynomial: Polynomial, unknowns: Sequence[int], shift: int) -> Polynomial:
    scaled, factor, varies = {}, _TWO**shift, any(unknowns)
    for key, (re, im) in checked(polynomial.items()):
        if varies:
            factor = _TWO ** (shift + sum(map(int.__mul__, key, unknowns)))
        scaled[key] = (re * factor, im and im * factor)
    return scaled


def rescale(
    expressions: Sequence[Expression], unknowns: dict[str, int], shifts: Sequence[int]
) -> list[Expression]:
    """Put 2**k * x for each unknown x and multiply by 2**shift, keeping factored forms."""
    calls: dict[str, Call] = {}

    def rewrite(expression: Expression, shift: int) -> Expression:
        terms: dict[Monomial, fmpq] = {}
        for monomial, coefficient in checked(expression.terms.items()):
            doublings = shift + sum(unknowns.get(atom, 0) * power for atom, power in monomial)
            terms[tuple(sorted((inner(atom), power) for atom, power in monomial))] = (
                coefficient * _TWO**doublings
            )
        return Expression(terms)

    def inner(atom: str) -> str:
        if isinstance(atom, Call) and atom not in calls:
            exponent = atom.exponent and rewrite(atom.exponent, 0)
            calls[atom] = Call(atom.function, rewrite(atom.argument, 0), exponent)
        return calls.get(atom, atom)

    if not any(unknowns.values()):
        return [e * _TWO**shift if shift else e for e, shift in zip(expressions, shifts, strict=True)]
    return [rewrite(expression, shift) for expression, shift in zip(expressions, shifts, strict=True)]


def longest_ratio_bits(polynomial: Polynomial) -> int:
    """Unlike the height, this does not grow with the number of terms whose denominators differ."""
    parts = [abs(part) for pair in polynomial.values() for part in pair if part]
    largest = max(parts)
    return int(max((part / largest).height_bits() for part in checked(parts)))


def height_bits(polynomial: Polynomial) -> int:
    """The bits of the largest coefficient, once all are whole numbers with no common factor."""
    parts = [part for pair in polynomial.values() for part in pair if part]
    common, multiple = fmpz(0), fmpz(1)
    for part in checked(parts):
        common, multiple = common.gcd(part.p), multiple.lcm(part.q)
    return int((max(map(abs, parts)) * multiple / common).p.bit_length()) if parts else 0
