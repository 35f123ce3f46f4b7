"""An ideal of polynomials with rational coefficients, held as its reduced Gröbner basis."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from flint import fmpq, fmpq_mpoly, fmpz_mpoly, fmpz_mpoly_ctx

from algestim.algebra.factoring import irreducible_factors
from algestim.algebra.ideals.buchberger import Divisors, Monomial, divides, lead_of, reduced_basis
from algestim.algebra.polynomial import ring
from algestim.runtime.schedule import Budget, OverBudgetError

# flint has no block orders. Unknowns raised to this power outrank all others, which serves as one.
_HEAVY = 2**12


@cache
def _graded_ring(size: int) -> fmpz_mpoly_ctx:
    """The ring that bases are computed in. It has one spare unknown at the end."""
    return fmpz_mpoly_ctx.get(("v", size + 1), "degrevlex")


def _whole(polynomial: fmpq_mpoly, size: int) -> fmpz_mpoly:
    """A multiple with whole coefficients."""
    scale = math.lcm(*(int(c.q) for c in polynomial.coeffs()))
    return _graded_ring(size).from_dict({(*key, 0): (c * scale).p for key, c in polynomial.terms()})


class Ideal:
    """In `size` unknowns, at least one. It takes and gives polynomials of `ring(size)`."""

    def __init__(self, size: int, basis: Sequence[fmpz_mpoly], given: Sequence[fmpq_mpoly] = ()) -> None:
        self.size, self._basis, self._given = size, basis, given

    @classmethod
    def of(cls, polynomials: Iterable[fmpq_mpoly], size: int, budget: Budget) -> Ideal:
        return cls(size, []).plus(polynomials, budget)

    def plus(self, polynomials: Iterable[fmpq_mpoly], budget: Budget) -> Ideal:
        more = [polynomial for polynomial in polynomials if not polynomial.is_zero()]
        basis = reduced_basis([_whole(polynomial, self.size) for polynomial in more], budget, self._basis)
        return Ideal(self.size, basis, [*self.generators, *more])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ideal) and self._spelled == other._spelled

    def __hash__(self) -> int:
        return hash(self._spelled)

    def __repr__(self) -> str:
        return f"Ideal({self._spelled})"

    @cached_property
    def _spelled(self) -> str:
        return ", ".join(map(str, self._basis))

    @cached_property
    def basis(self) -> list[fmpq_mpoly]:
        context = ring(self.size)
        return [context.from_dict({key[:-1]: c for key, c in p.terms()}) for p in self._basis]

    @cached_property
    def generators(self) -> Sequence[fmpq_mpoly]:
        """The basis, or the polynomials that it came from if those are fewer."""
        return self._given if 0 < len(self._given) < len(self._basis) else self.basis

    @cached_property
    def leads(self) -> list[Monomial]:
        return [lead_of(polynomial)[:-1] for polynomial in self._basis]

    @cached_property
    def _divisors(self) -> Divisors:
        return Divisors(self._basis)

    @property
    def has_zeros(self) -> bool:
        return all(map(any, self.leads))

    @property
    def is_finite(self) -> bool:
        """Whether it has finitely many complex zeros: each unknown then has a power among the leads."""
        return all(any(lead[j] == sum(lead) for lead in self.leads) for j in range(self.size))

    def staircase(self, budget: Budget) -> list[Monomial]:
        """The monomials that no lead divides: one for each zero of a finite ideal, with multiplicity."""
        found: list[Monomial] = []
        level = {(0,) * self.size}
        while level := {m for m in level if not any(divides(lead, m) for lead in self.leads)}:
            found += sorted(level)
            level = {(*m[:j], m[j] + 1, *m[j + 1 :]) for m in level for j in range(self.size)}
            budget.spend(1e-6 * len(level) * len(self.leads))
        return found

    def holds(self, polynomial: fmpq_mpoly, budget: Budget) -> bool:
        return bool(self._divisors.remainder(_whole(polynomial, self.size), budget).is_zero())

    def includes(self, other: Ideal, budget: Budget) -> bool:
        """Whether it holds all of `other`, so that its zeros are among those of `other`."""
        return all(self._divisors.remainder(polynomial, budget).is_zero() for polynomial in other._basis)

    def normal_form(self, polynomial: fmpq_mpoly, budget: Budget) -> fmpq_mpoly:
        """The remainder on division by the basis."""
        if polynomial.is_zero() or not self.has_zeros:
            return polynomial * 0
        # Division scales its result. The spare unknown is carried along to tell by how much.
        spare = (0,) * self.size + (1,)
        scale = math.lcm(*(int(c.q) for c in polynomial.coeffs()))
        marked = _whole(polynomial, self.size) + _graded_ring(self.size).from_dict({spare: scale})
        terms = self._divisors.remainder(marked, budget).to_dict()
        unit = terms.pop(spare)
        return ring(self.size).from_dict({key[:-1]: fmpq(c, unit) for key, c in terms.items()})

    def saturated(self, polynomial: fmpq_mpoly, budget: Budget) -> Ideal:
        """The ideal without the components on which `polynomial` vanishes."""
        result, spare = self, _graded_ring(self.size).gen(self.size)
        for factor, _ in irreducible_factors(polynomial):
            inverted = spare**_HEAVY * _whole(factor, self.size) - 1
            basis = _light(reduced_basis([inverted], budget, result._basis), [self.size])
            result = result if basis == list(result._basis) else Ideal(self.size, basis)
        return result

    def intersection(self, other: Ideal, budget: Budget) -> Ideal:
        """The ideal whose zeros are those of either."""
        switch = _graded_ring(self.size).gen(self.size) ** _HEAVY
        either = [switch * p for p in self._basis] + [(1 - switch) * p for p in other._basis]
        return Ideal(self.size, _light(reduced_basis(either, budget), [self.size]))

    def projected(self, kept: int, budget: Budget) -> Ideal:
        """The polynomials in the first `kept` unknowns alone, as an ideal in those."""
        weights = [1 if j < kept else _HEAVY for j in range(self.size + 1)]
        weighted = [_whole(polynomial, self.size).inflate(weights) for polynomial in self.generators]
        basis = _light(reduced_basis(weighted, budget), range(kept, self.size))
        small = _graded_ring(kept)
        return Ideal(kept, [small.from_dict({(*key[:kept], 0): c for key, c in p.terms()}) for p in basis])


def most_generic_zeros(polynomials: Sequence[fmpq_mpoly], unknowns: int, budget: Budget) -> float:
    """A bound on the zeros in the first `unknowns`, with multiplicity, for generic values of the other names.

    Any members of the ideal give one: the number of monomials in the unknowns that none of their leads
    divides. The weights only serve to make it sharp, by ranking those monomials before all else.
    """
    size = polynomials[0].context().nvars()
    weights = [_HEAVY * (64 ** (unknowns + 1) - 64**j) for j in range(unknowns)] + [1] * (size + 1 - unknowns)
    leads = []
    for member in reduced_basis([_whole(p, size).inflate(weights) for p in polynomials], budget):
        lead = max((key[:unknowns] for key in member.monoms()), key=lambda key: (sum(key), key))
        leads.append(ring(unknowns).from_dict({tuple(map(operator.floordiv, lead, weights)): 1}))
    monomials = Ideal.of(leads, unknowns, budget)
    return len(monomials.staircase(budget)) if monomials.is_finite else math.inf


def _light(basis: list[fmpz_mpoly], heavy: Sequence[int]) -> list[fmpz_mpoly]:
    """The part of a basis that is free of the heavy unknowns."""
    light = [polynomial for polynomial in basis if not any(polynomial.monomial(0)[j] for j in heavy)]
    if any(polynomial.total_degree() >= _HEAVY for polynomial in light):  # a later term could be heavy
        raise OverBudgetError
    return light
