"""The gradient and the Hessian of a problem's ℓ at one point, in balls."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq_mpoly

from algestim.roots.exact.values import value_at
from algestim.search.algebraic.form.problem import Problem


class Jet(NamedTuple):
    """A value with its first and second derivatives; those that are left out are zero."""

    value: Any
    slopes: dict[int, Any]
    bends: dict[tuple[int, int], Any]


def derivatives_at(problem: Problem, point: Sequence[arb]) -> tuple[Any, Any]:
    """Arrays of balls, at the working precision."""
    gradient, hessian = np.full(problem.size, arb(0)), np.full((problem.size,) * 2, arb(0))
    factors = {f: jet_at(problem.factors[f], point) for f in problem.barriers}
    terms = [_sum_of_logs([(factors[f], weight) for f, weight in problem.weights.items()])]
    for below, above in problem.merged_fractions.items():
        terms.append(_quotient(jet_at(above, point), [(factors[f], power) for f, power in below]))
    for term in terms:
        for j, slope in term.slopes.items():
            gradient[j] += slope
        for pair, bend in term.bends.items():
            hessian[pair] += bend
    return gradient, hessian


def jet_at(polynomial: fmpq_mpoly, point: Sequence[arb]) -> Jet:
    def partials(part: fmpq_mpoly) -> dict[int, fmpq_mpoly]:
        return {j: part.derivative(j) for j, degree in enumerate(part.degrees()) if degree > 0}

    firsts = partials(polynomial)
    return Jet(
        arb(value_at(polynomial, point)),
        {j: value_at(first, point) for j, first in firsts.items()},
        {(i, j): value_at(second, point) for i in firsts for j, second in partials(firsts[i]).items()},
    )


def _sum_of_logs(parts: list[tuple[Jet, Any]]) -> Jet:
    """Σ multiple·log(part), without its value."""
    total = Jet(None, defaultdict(int), defaultdict(int))
    for part, multiple in parts:
        rates = {j: slope / part.value for j, slope in part.slopes.items()}
        for i, rate in rates.items():
            pull = multiple * rate
            total.slopes[i] += pull
            for j, other in rates.items():
                total.bends[i, j] -= pull * other
        for pair, bend in part.bends.items():
            total.bends[pair] += multiple * bend / part.value
    return total


def _quotient(above: Jet, below: list[tuple[Jet, int]]) -> Jet:
    """above·exp(−u), with u the logarithm of the product of the powers `below`."""
    u, divisor = _sum_of_logs(below), math.prod(part.value**power for part, power in below)
    slopes, bends = defaultdict(int, above.slopes), defaultdict(int, above.bends)
    for j, rate in u.slopes.items():
        slopes[j] -= above.value * rate
    for (i, slope), (j, rate) in product(above.slopes.items(), u.slopes.items()):
        bends[i, j] -= slope * rate
        bends[j, i] -= slope * rate
    for (i, first), (j, second) in product(u.slopes.items(), repeat=2):
        bends[i, j] += above.value * (first * second - u.bends[i, j])
    return Jet(
        above.value / divisor,
        {j: slope / divisor for j, slope in slopes.items()},
        {pair: bend / divisor for pair, bend in bends.items()},
    )
