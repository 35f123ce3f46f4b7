"""Zeros by substitution: solve an equation for one unknown at a time, down to one or two unknowns.

Most textbook likelihoods yield to this, and it is quicker than a Gröbner basis where it applies.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from flint import acb, fmpq_mpoly

from algestim.algebra.factoring import irreducible_factors
from algestim.roots.exact.plane_curves import plane_zeros
from algestim.roots.exact.values import BITS, dense, real_roots, value_at
from algestim.roots.exact.zeros import Zeros
from algestim.runtime.deadline import checked
from algestim.runtime.precision import working_bits

_MAX_TERMS = 3000  # of one polynomial during elimination
_MAX_DEGREE = 150
_MAX_BRANCHES = 500

Step = tuple[int, fmpq_mpoly, fmpq_mpoly]  # an unknown equals a numerator over a denominator


class _TooHard(Exception):
    """Elimination cannot go on."""


def zeros_by_substitution(
    equations: Sequence[fmpq_mpoly], nonzero: Sequence[fmpq_mpoly], size: int
) -> Zeros | None:
    """The common zeros at which nothing in `nonzero` vanishes; None if this method cannot find them."""
    found, branches = Zeros(), checked(range(_MAX_BRANCHES))
    try:
        with working_bits(BITS):
            _descend(list(equations), list(nonzero), frozenset(range(size)), [], found, branches)
    except _TooHard:
        return None
    return found


def _irreducible(polynomial: fmpq_mpoly) -> list[fmpq_mpoly]:
    if len(polynomial) > _MAX_TERMS or polynomial.total_degree() > _MAX_DEGREE:
        raise _TooHard
    return [factor for factor, _ in irreducible_factors(polynomial)]


def _descend(
    equations: list[fmpq_mpoly],
    nonzero: list[fmpq_mpoly],
    free: frozenset[int],
    steps: list[Step],
    found: Zeros,
    branches: Iterator[int],
) -> None:
    if next(branches, None) is None:
        raise _TooHard
    if any(polynomial.is_zero() for polynomial in nonzero):
        return
    banned = {str(factor): factor for polynomial in nonzero for factor in _irreducible(polynomial)}
    choices = [[f for f in _irreducible(e) if str(f) not in banned] for e in equations if not e.is_zero()]
    if not all(choices):
        return
    if not choices:
        _record(free, steps, found)
        return
    if len(free) == 1:
        for factor in choices[0]:
            if all(factor in others for others in choices):
                _record_roots(factor, min(free), steps, found)
        return
    plans = [(factors, [_pivot(factor, banned) for factor in factors]) for factors in choices]
    plans = [(factors, pivots) for factors, pivots in plans if all(pivots)]
    if not plans and len(free) == 2:
        _record_plane(choices, list(banned.values()), sorted(free), steps, found)
        return
    if not plans:
        raise _TooHard
    factors, pivots = min(plans, key=lambda plan: (max(f.total_degree() for f in plan[0]), len(plan[0])))
    rest = [math.prod(others) for others in choices if others is not factors]
    for place, step in enumerate(pivots):
        assert step is not None
        kept = [*banned.values(), *factors[:place]]  # so that no zero is found in two branches
        smaller = ([_substitute(polynomial, step) for polynomial in part] for part in (rest, kept))
        _descend(next(smaller), next(smaller), free - {step[0]}, [*steps, step], found, branches)


def _pivot(factor: fmpq_mpoly, banned: dict[str, fmpq_mpoly]) -> Step | None:
    """An unknown that the factor gives as a ratio whose denominator cannot vanish."""
    slopes = [(j, factor.derivative(j)) for j, degree in enumerate(factor.degrees()) if degree == 1]
    for j, slope in sorted(slopes, key=lambda pair: pair[1].total_degree()):
        if all(str(part) in banned for part in _irreducible(slope)):
            return j, -factor.subs({j: 0}), slope
    return None


def _substitute(polynomial: fmpq_mpoly, step: Step) -> fmpq_mpoly:
    """The numerator after the substitution, by Horner's rule."""
    j, above, below = step
    unknown = polynomial.context().gen(j)
    result, scale = polynomial * 0, polynomial**0
    for power in checked(range(int(polynomial.degrees()[j]), -1, -1)):
        if len(result) > _MAX_TERMS:
            raise _TooHard
        result = result * above + (polynomial // unknown**power).subs({j: 0}) * scale
        scale *= below
    return result


def _complete(known: dict[int, Any], steps: list[Step]) -> tuple[Any, ...]:
    point = [known.get(j, 0) for j in range(len(known) + len(steps))]
    for j, above, below in reversed(steps):
        point[j] = value_at(above, point) / value_at(below, point)
    return tuple(point)


def _record(free: frozenset[int], steps: list[Step], found: Zeros) -> None:
    if free:
        anywhere = {j: acb(math.cos(j + 1), math.sin(j + 1)) / (j + 2) for j in free}
        found.curves.append(tuple(map(acb, _complete(anywhere, steps))))
    else:
        found.real.append(_complete({}, steps))
        found.count += 1


def _record_roots(factor: fmpq_mpoly, j: int, steps: list[Step], found: Zeros) -> None:
    found.real += [_complete({j: root}, steps) for root in real_roots(dense(factor, j))]
    found.count += int(factor.total_degree())


def _record_plane(
    choices: list[list[fmpq_mpoly]],
    nonzero: list[fmpq_mpoly],
    free: list[int],
    steps: list[Step],
    found: Zeros,
) -> None:
    x, y = free
    if (met := plane_zeros(choices, nonzero, x, y)) is None:
        raise _TooHard
    found.real += [_complete({x: a, y: b}, steps) for a, b in met.real]
    found.curves += [_complete({x: a, y: b}, steps) for a, b in met.curves]
    found.count += met.count
