"""Gröbner bases over the rationals, by Buchberger's algorithm with Gebauer and Möller's criteria.

flint has the algorithm too, but without the criteria, and it cannot be interrupted.
"""

import operator
from bisect import insort
from collections.abc import Iterator, Sequence
from functools import lru_cache

from flint import fmpz_mpoly, fmpz_mpoly_vec

from algestim.runtime.schedule import Budget

Monomial = tuple[int, ...]

_STEP_PRICE = 4e-5
_WORD_PRICE = 1.5e-8  # for each word of the divisors and word of a coefficient of the dividend
_PAIR_PRICE = 1e-6


def lead_of(polynomial: fmpz_mpoly) -> Monomial:
    return tuple(map(int, polynomial.monomial(0)))


def divides(small: Monomial, large: Monomial) -> bool:
    return all(map(operator.le, small, large))


def _lcm(first: Monomial, second: Monomial) -> Monomial:
    return tuple(map(max, first, second))


def words(polynomial: fmpz_mpoly) -> int:
    """About how many machine words a coefficient has."""
    ends = (0, len(polynomial) - 1) if len(polynomial) else ()
    return 1 + max((int(polynomial.coefficient(k).bit_length()) for k in ends), default=0) // 64


def _size(polynomial: fmpz_mpoly) -> int:
    return len(polynomial) * words(polynomial)


class Divisors:
    """Polynomials to divide by. `size` is the words in all of them, if that is known."""

    def __init__(self, polynomials: Sequence[fmpz_mpoly], size: int | None = None) -> None:
        self._vector = fmpz_mpoly_vec(list(polynomials), polynomials[0].context()) if polynomials else None
        self._words = sum(map(_size, polynomials)) if size is None else size

    def remainder(self, polynomial: fmpz_mpoly, budget: Budget) -> fmpz_mpoly:
        """The remainder, up to a constant factor."""
        if self._vector is None or polynomial.is_zero():
            return polynomial.primitive()[1]
        budget.spend(_STEP_PRICE + _WORD_PRICE * (self._words + len(polynomial)) * words(polynomial))
        return polynomial.reduction_primitive_part(self._vector)


def reduced_basis(
    polynomials: Sequence[fmpz_mpoly], budget: Budget, known: Sequence[fmpz_mpoly] = ()
) -> list[fmpz_mpoly]:
    """The basis for `polynomials` and the reduced basis `known`: primitive, and sorted by leads."""
    members = known
    for stage in stages(polynomials, budget, known):
        members = list(stage.values())
    basis: list[fmpz_mpoly] = []
    for member in members:  # a term can be divided only by a lower lead
        polynomial = Divisors(basis).remainder(member, budget)
        basis.append(polynomial if polynomial.leading_coefficient() > 0 else -polynomial)
    return basis


def stages(
    polynomials: Sequence[fmpz_mpoly], budget: Budget, known: Sequence[fmpz_mpoly] = ()
) -> Iterator[dict[Monomial, fmpz_mpoly]]:
    """Members of the ideal by rising leads, each time one is added. The last stage is a Gröbner basis."""
    store, leads, sizes = list(known), list(map(lead_of, known)), list(map(_size, known))
    alive = list(range(len(store)))
    pairs: dict[tuple[int, int], Monomial] = {}
    waiting = sorted(polynomials, key=lambda polynomial: (-polynomial.total_degree(), -len(polynomial)))
    divisors = Divisors(known, sum(sizes))
    while waiting or pairs:
        pair = min(pairs, key=lambda pair: _rank(pairs[pair]), default=None)
        if pair is None or (waiting and waiting[-1].total_degree() <= sum(pairs[pair])):
            polynomial = waiting.pop()
        else:
            del pairs[pair]
            polynomial = store[pair[0]].spoly(store[pair[1]])
        if (polynomial := divisors.remainder(polynomial, budget)).is_zero():
            continue
        store.append(polynomial)
        leads.append(lead := lead_of(polynomial))
        sizes.append(_size(polynomial))
        earlier, alive = alive, [k for k in alive if not divides(lead, leads[k])]
        insort(alive, len(store) - 1, key=lambda k: _rank(leads[k]))
        yield {leads[k]: store[k] for k in alive}
        if polynomial.is_constant():
            return
        budget.spend(_STEP_PRICE + _PAIR_PRICE * (4 * len(pairs) + len(earlier) * (len(earlier) // 4 + 8)))
        pairs = _updated(pairs, leads, earlier)
        divisors = Divisors([store[k] for k in alive], sum(sizes[k] for k in alive))


@lru_cache(maxsize=4096)
def _rank(monomial: Monomial) -> tuple[int, ...]:
    """A sort key for the graded reverse lexicographic order."""
    return sum(monomial), *(-power for power in reversed(monomial))


def _updated(
    pairs: dict[tuple[int, int], Monomial], leads: list[Monomial], alive: list[int]
) -> dict[tuple[int, int], Monomial]:
    """The pairs that may not reduce to zero, now that the last of `leads` has joined the basis."""
    new, lead = len(leads) - 1, leads[-1]
    kept = {
        (i, j): lcm
        for (i, j), lcm in pairs.items()
        if not divides(lead, lcm) or lcm in (_lcm(leads[i], lead), _lcm(leads[j], lead))
    }
    offers = [(_lcm(leads[k], lead), any(map(min, leads[k], lead)), k) for k in alive]
    least: list[Monomial] = []
    # Coprime leads reduce to zero. Among equal multiples they come first, and so strike out the others.
    for lcm, overlap, k in sorted(offers, key=lambda offer: (sum(offer[0]), offer[1])):
        if not any(divides(other, lcm) for other in least):
            least.append(lcm)
            if overlap:
                kept[k, new] = lcm
    return kept
