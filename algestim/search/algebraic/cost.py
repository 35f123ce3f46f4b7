"""What it would cost to find every critical point, estimated without solving anything."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from flint import fmpq_mpoly

from algestim.algebra.polynomial import spell_count
from algestim.search.algebraic.concave import is_large_and_concave
from algestim.search.algebraic.faces import MAX_FACES, faces_by_walls
from algestim.search.algebraic.form.problem import Problem
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

MAX_PATHS = 20_000
_MAX_OPERATIONS = 10**9  # paths times the cube of the unknowns, each denominator being one; some minutes
_MAX_DEGREE = 5000  # in one unknown
_FEW_UNKNOWNS = 5  # the count by degrees in each unknown sums over all their subsets
_FACE_PRICE = 0.004
_FACTOR_PRICE = 1e-4  # on each face
_PATH_PRICE = 1.5e-5  # times the square of the unknowns
_ROOT_PRICE = 3e-7  # in one unknown, times the number of roots

Degrees = tuple[int, ...]  # of a polynomial: in all, and then in each unknown


def suits_substitution(problem: Problem) -> bool:
    """Whether the score is short enough over one denominator."""
    degree = problem.barrier_degree
    return degree < 150 and (len(problem.barriers) < 25 or math.comb(degree + problem.size, degree) < 20_000)


def within_limit(problem: Problem, options: SolverOptions) -> SolverOptions:
    """The options to solve a problem with. It is refused if its logarithms and denominators are too many.

    A few long polynomials may be sparse, and then give far fewer paths than their degrees suggest. So those
    are left to the solver, which applies the limit to the mixed volume.
    """
    paths, limit = _generic_count(_barrier_degrees(problem), problem.size), _limit(problem, options)
    if paths <= limit:
        return options
    if problem.size < 2 or sum(len(problem.factors[f]) > 2 for f in problem.barriers) > 2 * problem.size:
        raise InputError(
            f"This likelihood is too large to solve: its {len(problem.barriers):,} different logarithms and "
            f"denominators could take {spell_count(paths)} paths, and the limit is {limit:,}. "
            "Round or bin the data, fix a parameter, or raise max_paths."
        )
    return {**options, "max_paths": limit}


def estimate_price(problem: Problem | None, options: SolverOptions) -> float:
    """Of the critical points of every face, roughly; infinite past the limits."""
    if problem is None:
        return 0
    if is_large_and_concave(problem):
        return 10 * _FACE_PRICE + _FACTOR_PRICE * len(problem.factors) * problem.size
    size, degrees, faces = problem.size, _barrier_degrees(problem), faces_by_walls(problem)
    if sum(faces) > MAX_FACES or _generic_count(degrees, size) > _limit(problem, options):
        return math.inf
    degrees += _rational_part(problem)
    # Constraints multiply the roots by about their degrees. Of many, most are redundant as a rule.
    widening = math.prod(int(p.total_degree()) for p in problem.constraints[: min(size - 1, 6)])
    whole = 0.0
    for walls, count in enumerate(faces):
        left = size - walls
        paths = min(_generic_count(degrees, left, by_unknown=not walls) * widening, 10**30)
        each = _ROOT_PRICE * paths if left < 2 else _PATH_PRICE * (left + len(problem.barriers)) ** 2
        whole += count * (_FACE_PRICE + _FACTOR_PRICE * len(problem.factors) + paths * each)
    return whole


def _limit(problem: Problem, options: SolverOptions) -> int:
    affordable = min(MAX_PATHS, _MAX_OPERATIONS // (problem.size + len(problem.barriers) or 1) ** 3)
    return options.get("max_paths") or (_MAX_DEGREE if problem.size == 1 else affordable)


def _degrees(polynomial: fmpq_mpoly) -> Degrees:
    return int(polynomial.total_degree()), *map(int, polynomial.degrees())


def _barrier_degrees(problem: Problem) -> list[Degrees]:
    return [_degrees(problem.factors[f]) for f in problem.barriers]


def _rational_part(problem: Problem) -> list[Degrees]:
    """A rational term r is the limit of n·log(1 + r/n), so it counts as one more factor."""
    highest: dict[int, int] = {}
    excess = [0] * (max(problem.size, 1) + 1)
    for below, above in problem.merged_fractions.items():
        highest.update({f: max(power, highest.get(f, 0)) for f, power in below})
        own = [sum(power * _degrees(problem.factors[f])[j] for f, power in below) for j in range(len(excess))]
        excess = [
            max(most, top - bottom) for most, top, bottom in zip(excess, _degrees(above), own, strict=True)
        ]
    poles = [[power * degree for degree in _degrees(problem.factors[f])] for f, power in highest.items()]
    return [tuple(map(sum, zip(excess, *poles, strict=True)))]


def _generic_count(factors: Sequence[Degrees], size: int, *, by_unknown: bool = True) -> int:
    """The ML degree of generic factors of these degrees (Catanese, Hoşten, Khetan and Sturmfels, 2006).

    By total degrees, it is the coefficient of z^size in (1 − z)^size over the product of each 1 − degree·z.
    The same formula with a z for each unknown gives less where the degrees in the unknowns are unequal.
    """
    series = [(-1) ** k * math.comb(size, k) for k in range(size + 1)]
    for degree, *_ in factors:
        for k in range(1, size + 1):
            series[k] += degree * series[k - 1]
    if not by_unknown or not 1 < size <= _FEW_UNKNOWNS:
        return max(series[size], 1)
    # The coefficient of each product of distinct z's, whose set is the bits of its index.
    products = [(-1) ** subset.bit_count() for subset in range(2**size)]
    for (_, *degrees), times in Counter(factors).items():
        term, products = products, list(products)
        for k in range(1, size + 1):  # the binomial series, which ends since no z is squared
            term = [
                sum(d * term[s ^ 1 << j] for j, d in enumerate(degrees) if s >> j & 1) for s in range(2**size)
            ]
            products = [
                old + math.comb(times + k - 1, k) * new for old, new in zip(products, term, strict=True)
            ]
    return max(min(series[size], products[-1]), 1)
