"""The real zeros of a face's equations.

Most textbook likelihoods yield to exact elimination, one unknown at a time, down to roots that flint isolates
with proof. The others go to the engine, with a Gröbner basis for a bound where one is cheap.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import acb, fmpq, fmpq_mpoly, fmpq_poly, fmpz_mpoly_ctx, fmpz_mpoly_vec

from algestim.algebra.polynomial import to_flint
from algestim.algebra.system import System
from algestim.inference.model import within
from algestim.models.likelihood.plane import Crossing, crossings
from algestim.models.likelihood.polynomials import BITS, dense, value_at
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work
from algestim.search.candidates import coverage_by
from algestim.search.statuses import Optimality, weakest

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_MAX_TERMS = 3000  # of one polynomial during elimination
_MAX_DEGREE = 150
_MAX_BRANCHES = 500
_GROEBNER_LIMITS = (50, 150, 2000)  # polynomials, terms in one, bits in a coefficient
_GROEBNER_UNKNOWNS = 10
_DIGITS = 60
_REFINED_POLES = 10  # with more, the engine's own discs serve, since each pole is an unknown to refine

Step = tuple[int, fmpq_mpoly, fmpq_mpoly]  # an unknown equals a numerator over a denominator


@dataclass
class Zeros:
    """`real` holds the isolated real zeros, as rationals or balls; `count` counts the complex ones too.

    `curves` has one complex point on each component of positive dimension.
    """

    real: list[tuple[Any, ...]] = field(default_factory=list)
    count: int = 0
    curves: list[tuple[acb, ...]] = field(default_factory=list)
    certainty: Optimality = Optimality.PROVED
    singular_curves: bool = False  # the constraints are singular along a curve, which was not searched


class _TooHard(Exception):
    """Elimination cannot go on."""


def eliminate(
    equations: Sequence[fmpq_mpoly], nonzero: Sequence[fmpq_mpoly], size: int, work: Work
) -> Zeros | None:
    """The common zeros at which nothing in `nonzero` vanishes; None if this method cannot find them."""
    found = Zeros()
    budget = (branch for branch in range(_MAX_BRANCHES) if work.remaining() != 0)
    try:
        with working_bits(BITS):
            _descend(list(equations), list(nonzero), frozenset(range(size)), [], found, budget)
    except _TooHard:
        return None
    return found


def _irreducible(polynomial: fmpq_mpoly) -> list[fmpq_mpoly]:
    if len(polynomial) > _MAX_TERMS or polynomial.total_degree() > _MAX_DEGREE:
        raise _TooHard
    return [factor / factor.leading_coefficient() for factor, _ in polynomial.factor()[1]]


def _descend(
    equations: list[fmpq_mpoly],
    nonzero: list[fmpq_mpoly],
    free: frozenset[int],
    steps: list[Step],
    found: Zeros,
    budget: Iterator[int],
) -> None:
    if next(budget, None) is None:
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
        _descend(next(smaller), next(smaller), free - {step[0]}, [*steps, step], found, budget)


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
    for power in range(int(polynomial.degrees()[j]), -1, -1):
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
    found.real += [_complete({j: root}, steps) for root in real_roots(factor, j)]
    found.count += int(factor.total_degree())


def _record_plane(
    choices: list[list[fmpq_mpoly]],
    nonzero: list[fmpq_mpoly],
    free: list[int],
    steps: list[Step],
    found: Zeros,
) -> None:
    """Two unknowns are left: each factor of one equation is a curve of zeros, or crosses another equation."""
    x, y = free
    factors, *others = choices
    for place, curve in enumerate(factors):
        if not (cutting := [parts for parts in others if curve not in parts]):
            found.curves.append(_complete(_point_on(curve, x, y), steps))
            continue
        filters = [math.prod(parts) for parts in cutting[1:]]
        for number, knife in enumerate(cutting[0]):
            if (met := crossings(curve, knife, x, y)) is None:
                raise _TooHard
            avoided = [*nonzero, *factors[:place], *cutting[0][:number]]
            for crossing in met:
                on = partial(crossing.lies_on, x=x, y=y)
                if all(map(on, filters)) and not any(map(on, avoided)):
                    found.count += crossing.minimal.degree()
                    found.real += [_complete({x: a, y: b}, steps) for a, b in _real_points(crossing)]


def _real_points(crossing: Crossing) -> Iterator[tuple[Any, Any]]:
    """Evaluating the large coefficients cancels about as many bits as they have."""
    with working_bits(2 * BITS + 2 * crossing.below.height_bits() + 8 * crossing.below.degree()):
        heights = [
            (t, crossing.above(t) / crossing.below(t)) for t in _real_roots(fmpq_poly(crossing.minimal))
        ]
    return ((t + crossing.shear * y, +y) for t, y in heights)


def _point_on(curve: fmpq_mpoly, x: int, y: int) -> dict[int, Any]:
    x, y = (x, y) if curve.degrees()[y] > 0 else (y, x)
    place = fmpq(7919, 10007)
    return {x: acb(place), y: dense(curve.subs({x: place}), y).complex_roots()[0][0]}


def real_roots(factor: fmpq_mpoly, unknown: int = 0) -> list[Any]:
    """Of an irreducible polynomial in one unknown: a rational, or balls at the working precision."""
    return _real_roots(dense(factor, unknown))


def _real_roots(polynomial: fmpq_poly) -> list[Any]:
    if polynomial.degree() == 1:
        return [-polynomial[0] / polynomial[1]]
    if polynomial.degree() == 2 and polynomial[1] ** 2 < 4 * polynomial[0] * polynomial[2]:
        return []
    return [root.real for root, _ in polynomial.complex_roots() if root.imag.is_zero()]


def by_engine(system: System, options: SolverOptions, work: Work) -> Zeros:
    from algestim.algebra.expression import symbols, total
    from algestim.roots.solve import solve

    size = len(system.variables)
    bound = groebner_bound(system) if size > 1 else None
    if bound == 0:
        return Zeros()
    roots = solve(system, bound=bound, **within(work, options))
    found = zeros_of(roots)
    # ℓ is constant on a curve of critical points, so one point of each, cut out by planes, gives its value.
    rng = np.random.default_rng(options.get("seed", 0))
    for _ in range(size):
        if not roots.positive_dimensional:
            break
        slopes = (rng.integers(1, 1000, size) * rng.choice([-1, 1], size)).tolist()
        plane = total(a * x for a, x in zip(slopes, symbols(system.variables), strict=True)) - fmpq(3571, 7)
        system = System((*system.equations, plane), system.variables, nonzero=system.nonzero)
        roots = solve(system, **within(work, options))
        found.curves += [_balls(roots, index) for index in range(len(roots))]
        found.certainty = weakest(found.certainty, Optimality.NUMERICAL, coverage_by(roots.completeness)[0])
    return found


def zeros_of(roots: Roots) -> Zeros:
    real = [tuple(value.real for value in _balls(roots, int(row))) for row in np.flatnonzero(roots.is_real)]
    return Zeros(real, len(roots), certainty=coverage_by(roots.completeness)[0])


def _balls(roots: Roots, index: int) -> tuple[acb, ...]:
    """A certified root's enclosure. A singular one gets balls as wide as its likely error."""
    if roots.certified[index] and len(roots.system.denominators) <= _REFINED_POLES:
        return tuple(roots.enclosure(index, _DIGITS))
    point, error = roots.points[index], roots.radii[index]
    if not roots.certified[index]:
        error = 1e-11 * np.abs(point) + 1e-13 * max(1, np.abs(point).max())
    return tuple(
        acb(z) + acb(1, 1) * acb(0).real.union(r).union(-r) for z, r in zip(point, error, strict=True)
    )


def groebner_bound(system: System) -> int | None:
    """The number of roots with multiplicity, if it is finite and Buchberger's algorithm finds it quickly."""
    lifted = system.lifted()
    names = lifted.variables[::-1]
    if len(names) > _GROEBNER_UNKNOWNS:
        return None
    context = fmpz_mpoly_ctx.get(("v", len(names)), "degrevlex")
    whole = []
    for equation in lifted:
        terms = to_flint(equation, names)[0].to_dict()
        scale = math.lcm(*(int(c.q) for c in terms.values()))
        whole += [context.from_dict({key: (c * scale).p for key, c in terms.items()})] if terms else []
    basis, finished = fmpz_mpoly_vec(whole, context).buchberger_naive(limits=_GROEBNER_LIMITS)
    leading = np.array([[int(power) for power in polynomial.monoms()[0]] for polynomial in basis])
    if not finished or not len(leading):
        return None
    if not all((leading.sum(axis=1) == column).any() for column in leading.T):
        return None
    count, layer = 0, {(0,) * len(names)}
    while layer := {m for m in layer if not (leading <= m).all(axis=1).any()}:
        count += len(layer)
        layer = {(*m[:j], m[j] + 1, *m[j + 1 :]) for m in layer for j in range(len(m))}
    return count
