"""Prove that ℓ falls to −∞ at infinity and at every pole, so that its maximum lies among the candidates.

Along a sequence that escapes, give each polynomial its order of growth: the limit of log|p| over the
largest of log|unknown| and −log|barrier|. Orders add under products, and in a sum that is zero the highest
order is shared by a positive and a negative term. If no orders can obey these rules and keep ℓ from falling,
no such sequence exists. That is a small integer program. Finding orders proves nothing, as the rules are
only necessary.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpq_mpoly

from algestim.algebra.polynomial import ring
from algestim.algebra.rationals import independent_columns, to_float
from algestim.models.likelihood.polynomials import complete_squares, linear_coefficients
from algestim.models.likelihood.problem import Builder, Powers, Problem

_MAX_TERMS = 1500  # in all sums together; more are not attempted
_MAX_SUBSETS = 3000  # of linear factors, searched for dependencies
_FEW_FORMS = 12
_MAX_NODES = 3000
_LEAST_ORDER = 1e-3  # a positive order is a ratio of whole numbers, the lower one at most degree^unknowns
_INFEASIBLE = 2  # scipy's status
_RATIONAL_PART = -1  # stands among the factors for the sum of all fractions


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


class _Program:
    """Linear constraints on real and on 0/1 unknowns."""

    def __init__(self) -> None:
        self.ranges: list[tuple[float, float, bool]] = []
        self.rows: list[tuple[list[tuple[int, float]], float]] = []

    def unknown(self, low: float = 0, high: float = 1, *, whole: bool = True) -> int:
        self.ranges.append((low, high, whole))
        return len(self.ranges) - 1

    def at_least(self, floor: float, *parts: tuple[int, float]) -> None:
        self.rows.append((list(parts), floor))

    def may_be_feasible(self) -> bool:
        from scipy.optimize import milp
        from scipy.sparse import coo_array

        entries = [(value, i, j) for i, (parts, _) in enumerate(self.rows) for j, value in parts]
        values, rows, columns = zip(*entries, strict=True)
        matrix = coo_array((values, (rows, columns)), (len(self.rows), len(self.ranges)), dtype=float)
        low, high, whole = np.array(self.ranges, float).T
        answer = milp(
            np.zeros(len(low)),
            integrality=whole,
            bounds=(low, high),
            constraints=(matrix, [floor for _, floor in self.rows], np.inf),
            options={"node_limit": _MAX_NODES},
        )
        return bool(answer.status != _INFEASIBLE)


def _escapes(sums: _Sums, spellings: list[list[_Term]], *, rising: bool = False) -> bool:
    """Whether orders exist with the rational part rising to +∞, or else with ℓ not falling."""
    problem, factors = sums.problem, sums.factors
    part = _Term(-1 if rising else 1, ((_RATIONAL_PART, 1),), given=True)
    identities = sums.identities + [[part, _Term(-1, ()), *terms] for terms in spellings if terms]
    if sum(map(len, identities)) > _MAX_TERMS:
        return True
    degrees = {f: int(factor.total_degree()) for f, factor in enumerate(factors)}
    reach = max(
        [1] + [sum(abs(p) * degrees.get(f, 0) for f, p in t.powers) for terms in identities for t in terms]
    )
    if rising and reach**problem.size > 1 / _LEAST_ORDER:
        return True
    # A factor that may vanish has order −∞. It is cut off at −depth, and a sum that lies below −depth + reach
    # is excused.
    depth = 2 * reach + 2
    program = _Program()
    order = {
        f: program.unknown(-1 if f in problem.barriers else -depth, d, whole=False)
        for f, d in degrees.items()
    }
    order[_RATIONAL_PART] = program.unknown(*((_LEAST_ORDER, reach) if rising else (-depth, 0)), whole=False)
    for terms in identities:
        top, excused = program.unknown(reach - depth, reach, whole=False), program.unknown()
        program.at_least(-reach, (top, -1), (excused, -depth))
        leads = [program.unknown() for _ in terms]
        for term, lead in zip(terms, leads, strict=True):
            span = reach + sum(
                p * -program.ranges[order[f]][0] if p > 0 else -p * degrees[f] for f, p in term.powers
            )
            program.at_least(0, (top, 1), *((order[f], -p) for f, p in term.powers))
            program.at_least(-span, (top, -1), (lead, -span), *((order[f], p) for f, p in term.powers))
        signs = [sums.sign(term) for term in terms]
        for side in (1, -1):
            able = [(lead, 1) for lead, sign in zip(leads, signs, strict=True) if sign * side >= 0]
            program.at_least(1, (excused, 1), *able)
        program.at_least(2, (excused, 2), *((lead, 1) for lead in leads))
    # Something escapes at the full rate, whichever coordinates are used.
    for axes in (sums.unknowns, sums.axes()):
        ways = [(f, 1) for f in axes] + [(f, -1) for f in problem.barriers]
        chosen = [program.unknown() for _ in ways]
        for (factor, side), choice in zip(ways, chosen, strict=True):
            program.at_least(-depth, (order[factor], side), (choice, -depth - 1))
        program.at_least(1, *((choice, 1) for choice in chosen))
    if not rising and problem.weights:
        largest = max(map(abs, problem.weights.values()))
        program.at_least(-1e-7, *((order[f], to_float(w / largest)) for f, w in problem.weights.items()))
    return program.may_be_feasible()
