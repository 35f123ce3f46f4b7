"""Prove that ℓ falls to −∞ at infinity and at every pole, so that its maximum lies among the candidates.

Otherwise it would not fall along some algebraic curve that escapes (the curve selection lemma). There each
polynomial grows as a power of the curve's parameter, whose exponent is its order. The rate is the highest
order of an unknown or of the reciprocal of a barrier. Orders add under products, and in a sum that is zero
each term is matched by one at least as large that can have the other sign. If no orders obey these rules and
keep ℓ from falling, there is no such curve. Finding orders proves nothing, as the rules are only necessary.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from flint import arb, fmpq, fmpq_mat, fmpq_mpoly

from algestim.algebra.disjunctions import CONSTANT, is_impossible
from algestim.algebra.numbers.rationals import independent_columns
from algestim.algebra.polynomial import ring
from algestim.roots.exact.values import BITS, sign_of, value_at
from algestim.runtime.precision import working_bits
from algestim.search.algebraic.form.charts import complete_squares, linear_coefficients
from algestim.search.algebraic.form.problem import Builder, Powers, Problem

_MAX_TERMS = 1500  # in all sums together; more are not attempted
_MAX_SUBSETS = 3000  # of linear factors, searched for dependencies
_FEW_FORMS = 12


@dataclass(frozen=True)
class _Term:
    """`sign` is that of the coefficient; when `given`, it is that of the whole term."""

    sign: int
    powers: Powers
    given: bool = False


@dataclass
class _Sums:
    """Identities among products of factors, which are numbered as in the problem."""

    problem: Problem
    signs: dict[int, int]
    identities: list[list[_Term]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.builder = Builder(self.problem.size)
        for factor in self.problem.factors:
            self.builder.factor([(factor, 1)])
        self.unknowns = [self.term(x).powers[0][0] for x in ring(self.problem.size).gens()]

    def axes(self) -> list[int]:
        """Linear factors that can serve as unknowns; the last found, since the squares in ℓ bound those."""
        size, factors = self.problem.size, self.factors
        linear = [f for f in reversed(range(len(factors))) if factors[f].total_degree() == 1]
        slopes = fmpq_mat([linear_coefficients(factors[f], size)[:-1] for f in linear])
        return [linear[k] for k in independent_columns(slopes.transpose())]

    @property
    def factors(self) -> tuple[fmpq_mpoly, ...]:
        return self.builder.finish().factors

    def term(self, polynomial: fmpq_mpoly, below: Powers = ()) -> _Term:
        scale, powers = self.builder.factor([(polynomial, 1)])
        return _Term(1 if scale > 0 else -1, powers + tuple((f, -power) for f, power in below))

    def sign(self, term: _Term) -> int:
        """Zero when it is not known."""
        if term.given:
            return term.sign
        return term.sign * math.prod(self.signs.get(f, 0) for f, power in term.powers if power % 2)

    def monomials(self, polynomial: fmpq_mpoly, below: Powers = ()) -> list[_Term]:
        return [self.term(polynomial.context().from_dict(dict([part])), below) for part in polynomial.terms()]

    def summands(self, polynomial: fmpq_mpoly, below: Powers = ()) -> list[_Term]:
        """The way of writing a polynomial as a sum that best shows its sign."""
        if polynomial.total_degree() == 2:
            squares, rest = complete_squares(polynomial)
            return [self.term(c * form**2, below) for c, form in squares] + self.monomials(rest, below)
        whole = self.term(polynomial, below)
        return (
            [whole]
            if self.sign(whole) or polynomial.total_degree() == 1
            else self.monomials(polynomial, below)
        )


def falls_everywhere(problem: Problem) -> bool:
    """True only if ℓ tends to −∞ along every sequence in the region that nears a pole or infinity."""
    return _is_boxed_in(problem) or _falls_by_orders(problem)


@working_bits(BITS)
def _is_boxed_in(problem: Problem) -> bool:
    """Whether every unknown has two bounds, within which ℓ has no pole but logarithms of positive weight.

    Every term is then bounded above, and at a pole one of them falls.
    """
    sides: dict[tuple[int, int], fmpq] = {}
    for f, sign in problem.known_signs.items():
        *slopes, level = linear_coefficients(problem.factors[f], problem.size)
        if (
            problem.factors[f].total_degree() == 1
            and len(moving := [j for j, a in enumerate(slopes) if a]) == 1
        ):
            sides[moving[0], sign] = sign * max(-sign * level, sign * sides.get((moving[0], sign), -level))
    if len(sides) < 2 * problem.size:
        return False
    box = [arb(sides[j, 1]).union(arb(sides[j, -1])) for j in range(problem.size)]
    may_rise = {f for f, weight in problem.weights.items() if weight < 0}
    may_rise.update(f for _, below in problem.fractions for f, _ in below)
    return all(sign_of(value_at(problem.factors[f], box)) for f in may_rise)


def _falls_by_orders(problem: Problem) -> bool:
    size = sum(map(len, problem.factors)) + sum(len(above) for above, _ in problem.fractions)
    if size > _MAX_TERMS:
        return False
    sums = _Sums(problem, dict(problem.known_signs))
    _expand_factors(sums, 0)
    expanded = len(sums.factors)
    spellings = [
        [term for above, below in fractions for term in sums.summands(above, below)]
        for fractions in (problem.fractions, [(a, b) for b, a in problem.merged_fractions.items()])
    ]
    _expand_factors(sums, expanded)
    _add_rules(sums)
    _add_linear_dependencies(sums)
    # The rational part would outrun any logarithm, so it must be bounded above; then it is bounded below too.
    may_rise = all(any(t.powers and sums.sign(t) >= 0 for t in terms) for terms in spellings)
    return not (may_rise and _escapes(sums, spellings, rising=True)) and not _escapes(sums, spellings)


def _expand_factors(sums: _Sums, first: int) -> None:
    number = first
    while number < len(factors := sums.factors):
        factor, itself = factors[number], _Term(-1, ((number, 1),))
        if len(factor) > 1:
            spellings = [sums.monomials(factor)] + [sums.summands(factor)] * (factor.total_degree() == 2)
            for terms in spellings:
                sums.identities.append([itself, *terms])
                if len(signs := {sums.sign(term) for term in terms}) == 1 and signs != {0}:
                    sums.signs.setdefault(number, signs.pop())
        number += 1


def _add_rules(sums: _Sums) -> None:
    for rule in sums.problem.rules:
        product = rule.sign * sums.problem.product(rule.powers)
        if rule.relation == "!=" or (rule.relation != "=" and len(rule.powers) < 2):
            continue
        for terms in [sums.monomials(product)] + [sums.summands(product)] * (product.total_degree() == 2):
            # A positive product takes its sign from the rule, whatever the signs of its factors.
            slack = [] if rule.relation == "=" else [_Term(-1, rule.powers, given=True)]
            sums.identities.append([*slack, *terms])


def _add_linear_dependencies(sums: _Sums) -> None:
    size = sums.problem.size
    forms = {((f, 1),): p for f, p in enumerate(sums.factors) if p.total_degree() == 1}
    vectors: dict[Powers, Sequence[Any]] = {key: linear_coefficients(p, size) for key, p in forms.items()}
    vectors[()] = [0] * size + [1]
    # Data rows give many parallel forms; a chain through them says nearly as much as all their pairs.
    chain = itertools.pairwise(sorted(forms, key=lambda key: tuple(vectors[key])))
    pairs = itertools.combinations(forms, 2) if len(forms) <= _FEW_FORMS else chain
    subsets: list[tuple[Powers, ...]] = [(*pair, ()) for pair in pairs]
    for count in range(3, size + 3):
        if len(subsets) + math.comb(len(vectors), count) <= _MAX_SUBSETS / 10:
            subsets += [s for s in itertools.combinations(vectors, count) if count > 3 or () not in s]
    for subset in subsets[:_MAX_SUBSETS]:
        matrix = fmpq_mat([vectors[key] for key in subset]).transpose()
        kernel, nullity = matrix.numer_denom()[0].nullspace()
        if nullity == 1 and all(multiples := [int(kernel[i, 0]) for i in range(len(subset))]):
            signs = [1 if multiple > 0 else -1 for multiple in multiples]
            sums.identities.append(list(map(_Term, signs, subset)))


def _escapes(sums: _Sums, spellings: list[list[_Term]], *, rising: bool = False) -> bool:
    """False only if no orders let the rational part rise to +∞, or else keep ℓ from falling."""
    problem, factors = sums.problem, sums.factors
    rational, rate = len(factors), len(factors) + 1  # unknowns beside the orders of the factors
    part = _Term(-1 if rising else 1, ((rational, 1),), given=True)
    identities = sums.identities + [[part, _Term(-1, ()), *terms] for terms in spellings if terms]
    if sum(map(len, identities)) > _MAX_TERMS:
        return True
    degrees = {f: int(factor.total_degree()) for f, factor in enumerate(factors)}
    reach = max(
        [1] + [sum(abs(p) * degrees.get(f, 0) for f, p in t.powers) for terms in identities for t in terms]
    )
    numbers: dict[Any, int] = {}

    def form(*powers: tuple[int, Any]) -> int:
        """The number of the order of a product."""
        merged = {f: sum(p for g, p in powers if g == f) for f, _ in powers}
        return numbers.setdefault(tuple(sorted(merged.items())), len(numbers))

    # A factor that may vanish has order −∞. Orders are cut off at −depth, so nothing is asked of a term that
    # could hold such a factor and lies below `negligible`.
    depth, zero, one = 2 * reach + 2, form(), form((CONSTANT, 1))
    negligible = form((rate, reach - depth))
    floors = [(form((rate, -1 if f in problem.barriers else -depth)), form((f, 1))) for f in degrees]
    floors += [
        (one if rising else form((rate, -depth)), form((rational, 1))),
        (zero if rising else one, form((rate, 1))),
    ]
    conditions = [(form((f, 1)), [form((rate, degree))]) for f, degree in degrees.items()]
    conditions.append((form((rational, 1)), [form((rate, reach)) if rising else zero]))
    for terms in identities:
        signed = [(form(*term.powers), sums.sign(term)) for term in terms]
        for place, (own, sign) in enumerate(signed):
            rivals = [other for k, (other, side) in enumerate(signed) if k != place and sign * side <= 0]
            if not rivals or any(f not in problem.barriers for f, _ in terms[place].powers):
                rivals.append(negligible)
            conditions.append((own, list(dict.fromkeys(rivals))))
    # Something escapes at the full rate, whichever coordinates are used.
    for axes in (sums.unknowns, sums.axes()):
        ways = [form((f, 1)) for f in axes] + [form((f, -1)) for f in sorted(problem.barriers)]
        conditions.append((form((rate, 1)), ways))
    if not rising and problem.weights:
        largest = max(map(abs, problem.weights.values()))
        conditions.append((zero, [form(*((f, weight / largest) for f, weight in problem.weights.items()))]))
    return not is_impossible(list(map(dict, numbers)), floors, conditions)
