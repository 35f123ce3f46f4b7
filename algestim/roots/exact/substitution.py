"""Zeros by substitution: solve an equation for one unknown at a time, down to one or two unknowns.

Most textbook likelihoods yield to this, and it is quicker than a Gröbner basis where it applies.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from flint import acb, fmpq_mpoly

from algestim.algebra.factoring import irreducible_factors
from algestim.algebra.polynomial import dense
from algestim.roots.exact.plane_curves import plane_zeros
from algestim.roots.exact.values import BITS, real_roots, value_at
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
    try:
        with working_bits(BITS):
            return _descend(equations, nonzero, list(range(size)), checked(range(_MAX_BRANCHES)))
    except _TooHard:
        return None


def _irreducible(polynomial: fmpq_mpoly) -> list[fmpq_mpoly]:
    if len(polynomial) > _MAX_TERMS or polynomial.total_degree() > _MAX_DEGREE:
        raise _TooHard
    return [factor for factor, _ in irreducible_factors(polynomial)]


def _descend(
    equations: Sequence[fmpq_mpoly], nonzero: Sequence[fmpq_mpoly], free: list[int], branches: Iterator[int]
) -> Zeros:
    """The zeros in the unknowns `free`, which are the only ones left."""
    if next(branches, None) is None:
        raise _TooHard
    if any(polynomial.is_zero() for polynomial in nonzero):
        return Zeros()
    banned = {str(factor): factor for polynomial in nonzero for factor in _irreducible(polynomial)}
    choices = [[f for f in _irreducible(e) if str(f) not in banned] for e in equations if not e.is_zero()]
    if not all(choices):
        return Zeros()
    if not choices:  # every point is a zero
        anywhere = tuple(acb(math.cos(j + 1), math.sin(j + 1)) / (j + 2) for j in free)
        return Zeros(curves=[anywhere]) if free else Zeros([()], 1)
    if len(free) == 1:
        common = [dense(f, free[0]) for f in choices[0] if all(f in others for others in choices)]
        return Zeros([(root,) for f in common for root in real_roots(f)], sum(f.degree() for f in common))
    plans = [(factors, [_pivot(factor, banned) for factor in factors]) for factors in choices]
    if not (plans := [(factors, pivots) for factors, pivots in plans if all(pivots)]):
        if len(free) == 2 and (found := plane_zeros(choices, list(banned.values()), *free)):
            return found
        raise _TooHard
    factors, pivots = min(plans, key=lambda plan: (max(f.total_degree() for f in plan[0]), len(plan[0])))
    rest, found = [math.prod(others) for others in choices if others is not factors], Zeros()
    for place, step in enumerate(pivots):
        assert step is not None
        kept = [*banned.values(), *factors[:place]]  # so that no zero is found in two branches
        left, guards = ([_substitute(polynomial, step) for polynomial in part] for part in (rest, kept))
        inner = _descend(left, guards, [j for j in free if j != step[0]], branches)
        real, curves = ([_completed(p, free, step) for p in part] for part in (inner.real, inner.curves))
        found += Zeros(real, inner.count, [tuple(map(acb, point)) for point in curves])
    return found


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


def _completed(point: tuple[Any, ...], free: list[int], step: Step) -> tuple[Any, ...]:
    """A point in the other `free` unknowns, with the one that `step` solved for put back."""
    solved, above, below = step
    known = dict(zip((j for j in free if j != solved), point, strict=True))
    whole = [known.get(j, 0) for j in range(free[-1] + 1)]
    whole[solved] = value_at(above, whole) / value_at(below, whole)
    return tuple(whole[j] for j in free)
