"""Split the zeros of any polynomials into pieces of one dimension each, and find where those are singular.

It all rests on the Jacobian criterion. Let Δ be a minor of order r of an ideal's Jacobian matrix, and let the
ideal hold every minor that borders Δ. Wherever Δ is not zero, the r polynomials of Δ's rows then generate the
ideal, so its zeros are a manifold of codimension r there. The other zeros are those of a larger ideal, with Δ
added. So equations may be redundant, tangent or reducible, and no radical is needed beforehand.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flint import fmpq_mpoly

from algestim.algebra.factoring import irreducible_factors
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import ring
from algestim.runtime.schedule import Budget

_TERM_PRICE = 2e-7  # for each product of two terms
_FACTORING_PRICE = 3e-5  # for each term


@dataclass(frozen=True)
class Patch:
    """Where `minor` is not zero, the `equations` have independent gradients, and `tangents` span the rest."""

    minor: fmpq_mpoly  # without repeated factors
    equations: tuple[fmpq_mpoly, ...]
    tangents: tuple[tuple[fmpq_mpoly, ...], ...]


@dataclass(frozen=True)
class Component:
    """A radical ideal whose zeros all have one dimension, with a patch that is dense in them.

    It need not be irreducible.
    """

    ideal: Ideal
    patch: Patch

    @property
    def dimension(self) -> int:
        return len(self.patch.tangents)


def components(ideal: Ideal, nonzero: Sequence[fmpq_mpoly], budget: Budget) -> list[Component]:
    """Pieces that cover the zeros at which nothing in `nonzero` vanishes, none of them partly in another."""
    found: list[Component] = []
    todo, seen = [ideal], set[Ideal]()
    while todo:
        for branch in _factored(todo.pop(), nonzero, seen, budget):
            if any(branch.includes(other.ideal, budget) for other in found):
                continue
            patch = patch_of(branch.generators, branch, budget)
            # A lone polynomial is irreducible by now, and so is a flat.
            is_prime = len(branch.basis) == 1 or patch.minor.is_constant()
            closure = branch if is_prime else branch.saturated(patch.minor, budget)
            if _has_zeros(closure, nonzero, budget):
                found.append(Component(closure, patch))
            if closure != branch:
                todo.append(branch.plus([patch.minor], budget))
    kept: list[Component] = []
    for component in sorted(found, key=lambda component: -component.dimension):
        rest = component.ideal
        for other in kept:
            rest = _without(rest, other.ideal, budget)
        if _has_zeros(rest, nonzero, budget):
            kept.append(Component(rest, component.patch))
    return kept


def atlas(
    component: Component, nonzero: Sequence[fmpq_mpoly], budget: Budget
) -> tuple[list[Patch], list[Ideal]]:
    """Patches that cover the smooth points, and ideals whose zeros are the singular ones."""
    whole, patches, singular = component.ideal, [component.patch], list[Ideal]()
    todo, seen = [whole.plus([component.patch.minor], budget)], set[Ideal]()
    while todo:
        for branch in _factored(todo.pop(), nonzero, seen, budget):
            if any(branch.includes(other, budget) for other in singular):
                continue
            patch = next((patch for patch in patches if not branch.holds(patch.minor, budget)), None)
            if patch is None:
                patch = patch_of(whole.generators, branch, budget)
                if len(patch.tangents) == component.dimension:
                    patches.append(patch)
                elif (closure := branch.saturated(patch.minor, budget)).has_zeros:
                    singular = [
                        *(other for other in singular if not other.includes(closure, budget)),
                        closure,
                    ]
            todo.append(branch.plus([patch.minor], budget))
    return patches, singular


def _has_zeros(ideal: Ideal, nonzero: Sequence[fmpq_mpoly], budget: Budget) -> bool:
    return ideal.has_zeros and not any(ideal.holds(polynomial, budget) for polynomial in nonzero)


def _factored(
    ideal: Ideal, nonzero: Sequence[fmpq_mpoly], seen: set[Ideal], budget: Budget
) -> Iterator[Ideal]:
    """Ideals not seen before that share out the zeros, and whose bases hold only irreducible polynomials."""
    if ideal in seen or not _has_zeros(ideal, nonzero, budget):
        return
    seen.add(ideal)
    for polynomial in (*ideal.generators, *ideal.basis):
        if polynomial.total_degree() > 1:
            budget.spend(_FACTORING_PRICE * len(polynomial))
            factors = [factor for factor, _ in irreducible_factors(polynomial)]
            if factors[0].total_degree() < polynomial.total_degree() and not any(
                ideal.holds(factor, budget) for factor in factors
            ):
                for factor in factors:
                    yield from _factored(ideal.plus([factor], budget), nonzero, seen, budget)
                return
    yield ideal


def patch_of(polynomials: Sequence[fmpq_mpoly], ideal: Ideal, budget: Budget) -> Patch:
    """Gauss–Jordan elimination on the Jacobian matrix, until `ideal` holds every entry that is left.

    It is free of fractions (Bareiss): each pivot is a minor, and the entries left are those that border it.
    """
    size, minor = ideal.size, ring(ideal.size).constant(1)
    rows = [[polynomial.derivative(j) for j in range(size)] for polynomial in polynomials]
    pivots: dict[int, int] = {}  # the column of each chosen row
    while True:
        entries = sorted(
            (entry.total_degree(), len(entry), i, j)
            for i, row in enumerate(rows)
            for j, entry in enumerate(row)
            if i not in pivots and not entry.is_zero()
        )
        choice = next(((i, j) for *_, i, j in entries if not ideal.holds(rows[i][j], budget)), None)
        if choice is None:
            break
        i, j = choice
        chosen, pivots[i] = rows[i], j
        for k, row in enumerate(rows):
            if k != i:
                budget.spend(_TERM_PRICE * (sum(map(len, row)) * sum(map(len, chosen)) / size + 20 * size))
                rows[k] = [(chosen[j] * a - row[j] * b) / minor for a, b in zip(row, chosen, strict=True)]
        minor = chosen[j]
    tangents = []
    for free in sorted(set(range(size)) - set(pivots.values())):
        moves = {free: minor} | {j: -rows[i][free] for i, j in pivots.items()}
        common = minor
        for move in moves.values():
            common = common.gcd(move)
        tangents.append(tuple(moves.get(j, 0 * minor) / common for j in range(size)))
    radical = math.prod((factor for factor, _ in minor.factor_squarefree()[1]), start=minor**0)
    return Patch(radical, tuple(polynomials[i] for i in pivots), tuple(tangents))


def _without(radical: Ideal, other: Ideal, budget: Budget) -> Ideal:
    """A radical ideal without those of its irreducible components that lie in the zeros of `other`."""
    if radical.includes(other, budget):
        return radical.plus([ring(radical.size).constant(1)], budget)
    if all(sum(lead) == 1 for lead in radical.leads):  # a flat is irreducible
        return radical
    rng, spread, zero = random.Random(0), 4, ring(radical.size).constant(0)
    while True:
        # A combination of the generators vanishes on no further component, or else the check fails.
        combination = sum((rng.randint(1, spread) * polynomial for polynomial in other.generators), zero)
        spread *= 4
        if combination.is_zero():
            continue
        rest = radical.saturated(combination, budget)
        products = (first * second for first in rest.generators for second in other.generators)
        if rest == radical or all(radical.holds(product, budget) for product in products):
            return rest
