"""The exact limits of a log-likelihood in one unknown, at its poles and at infinity."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from flint import arb

from algestim.algebra.polynomial import dense, ring
from algestim.roots.exact.values import BITS, real_roots, sign_of, value_at
from algestim.runtime.precision import working_bits
from algestim.search.algebraic.form.problem import Problem


@dataclass(frozen=True)
class Limit:
    """ℓ tends to `value` (None: to +∞) as the unknown tends to `place` from inside the region."""

    place: Any  # a rational, a ball, or an infinite float
    side: int  # 1 if the unknown rises towards it
    value: arb | None


def open_ends(problem: Problem) -> list[Limit]:
    """Every end of the region at which ℓ has no value and does not fall to −∞."""
    with working_bits(BITS):
        poles = (limit for number in sorted(problem.barriers) for limit in _at_poles(problem, number))
        return [*_at_infinity(problem), *poles]


def _at_infinity(problem: Problem) -> Iterator[Limit]:
    quotients = (above // problem.product(below) for below, above in problem.merged_fractions.items())
    polynomial = sum(quotients, ring(1).constant(0))
    excess = int(polynomial.total_degree())
    lead = polynomial.leading_coefficient() if excess >= 0 else 0
    degrees = [int(factor.total_degree()) for factor in problem.factors]
    growth = sum(weight * degrees[factor] for factor, weight in problem.weights.items())
    for side in (1, -1):
        trend = lead * side**excess if excess > 0 else growth
        if trend >= 0 and problem.admits([side**degree for degree in degrees]):
            yield Limit(side * math.inf, side, None if trend else problem.offset + lead)


def _at_poles(problem: Problem, number: int) -> Iterator[Limit]:
    """At the zeros of one factor. Only the fractions that have it are added up."""
    factor, weight = problem.factors[number], problem.weights.get(number, 0)
    above, rest, others = ring(1).constant(0), ring(1).constant(1), []
    for below, numerator in problem.merged_fractions.items():
        if number in dict(below):
            denominator = problem.product(below)
            above, rest = above * denominator + numerator * rest, rest * denominator
        else:
            others.append((numerator, below))
    common, order = above.gcd(rest), 0
    above, rest = above / common, rest / common
    while (division := divmod(rest, factor))[1].is_zero():
        rest, order = division[0], order + 1
    if not order and weight > 0:
        return
    for place in real_roots(dense(factor)):
        residue = value_at(above, [place]) / value_at(rest, [place])
        # An irreducible factor has simple roots, so it takes both signs.
        trends = {side: sign_of(residue) * side**order if order else -weight for side in (1, -1)}
        if max(trends.values()) < 0:
            continue
        values = [value_at(other, [place]) for other in problem.factors]
        signs = list(map(sign_of, values))
        for side, trend in trends.items():
            signs[number] = side
            if trend >= 0 and problem.admits(signs):
                rising = -side * sign_of(value_at(factor.derivative(0), [place]))
                logs = (multiple * abs(arb(values[f])).log() for f, multiple in problem.weights.items())
                fractions = (value_at(a, [place]) / value_at(problem.product(b), [place]) for a, b in others)
                yield Limit(
                    place, rising, None if trend else problem.offset + residue + sum(logs) + sum(fractions)
                )
