"""The roots of a family for generic data: by monodromy where that reaches them all, else from scratch."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq, fmpq_mat

from algestim.algebra.atoms import Call, atoms
from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.algebra.polynomial import degree_bound, expand, to_flint
from algestim.algebra.system import System
from algestim.homotopy.monomial_bound import BOUND_NAMES, MonomialBound
from algestim.homotopy.parameter import trace
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Complexes, Routes, StartSolutions, Symmetries, random_values
from algestim.roots.evidence import (
    Confirmation,
    Contradiction,
    Evidence,
    Listed,
    Remark,
    RootBound,
    Standing,
    completeness,
)
from algestim.roots.options import Settings, check_bound
from algestim.roots.preparation import check_degrees
from algestim.roots.result import Completeness, Roots
from algestim.roots.solve import solve_system
from algestim.runtime.schedule import LAST_BUDGET
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_FEW_PATHS = 200  # from scratch, so many cost less than setting up monodromy
# Shares of the last budget.
_CELLS_SHARE, _COUNT_SHARE = 1 / 120, 1 / 400
_COUNTED_TERMS = 10_000
_ATTEMPTS = 3
_SPREAD = 10**6  # between the largest coefficient and the smallest
_SHORT_BITS = 30
_AFFORDABLE_PATHS = 10**5

TRACE_TEST = Confirmation("A trace test in floating point shows that monodromy missed no root.")
_COUNTED = Confirmation("A Gröbner basis modulo a random prime counts as many roots as monodromy found.")
_SOLVED = Confirmation("A solve from scratch accounted for every path, by its end, a count or a bound.")
_NO_FURTHER_ROOT = Confirmation(
    "Monodromy went on past the bound, also from new starts, and found no further root."
)
_REFUTED = Contradiction("Monodromy found a root that a solve from scratch had missed.")


@dataclass(frozen=True)
class Generic:
    """`reusable` says that the system is square and every root simple, so that paths can start there."""

    start: StartSolutions
    bounds: tuple[RootBound, ...]  # which hold for all data
    checks: tuple[Remark, ...]
    method: str
    curves: bool = False
    reusable: bool = True
    uncertified: int = 0

    @property
    def degree(self) -> int:
        return len(self.start.points)

    @property
    def evidence(self) -> Evidence:
        return Listed(self.degree - self.uncertified, self.uncertified), *self.bounds, *self.checks

    @property
    def completeness(self) -> Completeness:
        return completeness(self.evidence)

    @property
    def meets_monomial_bound(self) -> bool:
        return any(bound.count == self.degree and bound.source in BOUND_NAMES for bound in self.bounds)


def is_graph(system: System) -> bool:
    """Whether some parameters, which only occur as plain summands, can give the equations any values.

    The solutions for all data then form the graph of a function. It is irreducible, so monodromy reaches
    every root, and data that keep all their roots have no other solution.
    """
    tangled = {atom for e in system for m in e.terms if len(m) > 1 or (m and m[0][1] > 1) for atom, _ in m}
    inside = [a.argument for a in atoms(system.equations) if isinstance(a, Call)]
    tangled.update(atoms([*inside, *system.nonzero]))
    free = [name for name in system.parameters if name not in tangled]
    slopes = [[e.terms.get(((name, 1),), fmpq(0)) for name in free] for e in system]
    return len(free) >= len(system) == len(system.variables) and fmpq_mat(slopes).rank() == len(system)


def bezout(system: System) -> int:
    """A bound on the isolated roots of a square system for any data, found without multiplying out."""
    if len(system.variables) == 1 and system.is_real:
        return max(0, int(to_flint(system[0], (*system.variables, *system.parameters))[0].degrees()[0]))
    lifted = system.lifted()
    return math.prod(degree_bound(equation, lifted.variables) for equation in lifted)


def bounds_for(
    system: System, count: int, given: RootBound | None, effort: float, work: Work
) -> tuple[RootBound, ...]:
    """Bounds for all data of a square system with `count` generic roots. The mixed volume takes `effort`."""
    check_bound(given, count)
    bound, lifted = RootBound.proved(bezout(system), BOUND_NAMES[0]), system.lifted()
    names, n = (*lifted.variables, *lifted.parameters), len(lifted.variables)
    settled = given is not None and given.count == count and given.standing is not Standing.EXPECTED
    if effort and bound.count != count and not settled:
        with contextlib.suppress(InputError):  # too many terms
            supports = [{key[:n]: c for key, c in expand(e, names).items()} for e in lifted]
            if all(supports):
                monomials = MonomialBound(supports, np.random.default_rng(0))
                monomials.advance(_CELLS_SHARE * LAST_BUDGET * effort, work)
                bound = min(bound, RootBound.proved(monomials.count, monomials.name), key=lambda b: b.count)
    return (bound, given) if given else (bound,)


def solve_generic(
    routes: Routes, bound: RootBound | None, symmetries: Symmetries | None, settings: Settings, work: Work
) -> Generic:
    system, rng = routes.system, np.random.default_rng([settings.seed, 2])
    check_degrees(replace(system, parameters=()), settings.max_degree)
    values = random_values(rng, len(system.parameters))

    def from_monodromy(monodromy: Monodromy, checks: tuple[Remark, ...]) -> Generic:
        start = StartSolutions(monodromy.values, monodromy.roots.points)
        return Generic(
            start, bounds_for(system, len(start.points), bound, settings.effort, work), checks, "monodromy"
        )

    if settings.native and settings.start == "auto" and len(system) == len(system.variables) and len(values):
        monodromy = Monodromy(routes, values, rng, work, symmetries)
        checks = _by_monodromy(monodromy, bound, settings, rng, work)
        check_bound(bound, len(monodromy.roots))
        if checks is not None:
            return from_monodromy(monodromy, checks)
    most = 0  # simple roots seen at any values: generic ones have no fewer
    trusted = bound if bound and bound.standing is not Standing.ASSUMED else None
    for _ in range(_ATTEMPTS):
        named = dict(zip(system.parameters, values.tolist(), strict=True))
        roots = solve_system(system.substitute(named), trusted, settings, work)
        generic = _from_roots(system, values, roots, bound, settings.effort, work)
        most = max(most, int(roots.certified.sum()))
        proved = any(each.count == len(roots) and each.standing is Standing.PROVED for each in generic.bounds)
        if generic.reusable and not proved:
            # A root that is huge here can pass for a diverging path. Every data set would then lack it.
            monodromy = Monodromy(routes, values, rng, work, symmetries)
            monodromy.offer(generic.start.points)
            monodromy.close()
            most = max(most, int(monodromy.counts.max()))
            if monodromy.counts[0] > generic.degree:
                generic = from_monodromy(monodromy, (_REFUTED,))
        if generic.completeness is not Completeness.INCOMPLETE and generic.degree >= most:
            return generic
        values = random_values(rng, len(values))
    doubt = Contradiction(f"None of {_ATTEMPTS} solves from scratch accounted for every root that was seen.")
    return replace(generic, checks=(doubt,), reusable=False)


def _by_monodromy(
    monodromy: Monodromy, bound: RootBound | None, settings: Settings, rng: np.random.Generator, work: Work
) -> tuple[Remark, ...] | None:
    """The checks that its roots have passed, or None if a solve from scratch is the better way."""
    routes, paths = monodromy.routes, bezout(monodromy.routes.system)
    most_paths = min(2 * paths + _FEW_PATHS, settings.max_paths)
    cheap = (
        _COUNT_SHARE * LAST_BUDGET * settings.effort / routes.seconds
    )  # so many paths, or a count for as much
    # A user's bound is no shortcut where the family is quickly solved without it.
    assumed = bound is not None and bound.standing is Standing.ASSUMED
    shortcut = (
        bound is not None and 0 < bound.count < paths and not (assumed and paths <= max(cheap, _FEW_PATHS))
    )
    if bound and shortcut and monodromy.reaches(bound.count, most_paths):
        if not assumed:
            return ()
        monodromy.look_further(cheap / 3)
        count = exact_count(routes, min(cheap, monodromy.paths / 4) * routes.seconds, rng, work)
        return (_NO_FURTHER_ROOT,) if count in (None, len(monodromy.roots)) else None
    if paths <= _FEW_PATHS or monodromy.paths > most_paths:
        return None
    count = exact_count(routes, min(cheap, paths) * routes.seconds, rng, work)
    if count and monodromy.reaches(count, most_paths):
        return (_COUNTED,) if count == len(monodromy.roots) else None
    if has_trace_test(routes.system) and trace.complete(monodromy, most_paths, rng, work):
        return (TRACE_TEST,) if count is None else None
    return None


def exact_count(routes: Routes, allowance: float, rng: np.random.Generator, work: Work) -> int | None:
    """Of the roots for random whole values, with multiplicity; None if that is infinite or takes long."""
    names = routes.system.parameters
    try:
        lifted = routes.at(
            dict(zip(names, rng.integers(1, 2**40, len(names)).tolist(), strict=True))
        ).lifted()
        polynomials = [expand(equation, lifted.variables, _COUNTED_TERMS) for equation in lifted]
    except InputError:  # too many terms
        return None
    if not all(polynomials):
        return None
    count = ModularRootCount(polynomials, int(rng.integers(2**32)))
    while not count.has_total and not count.curves and count.step(allowance, work):
        pass
    return int(count.total) if count.has_total and not count.curves else None


def has_trace_test(system: System) -> bool:
    return is_graph(system) and not _delicate(system, bezout(system))


def _delicate(system: System, paths: int) -> bool:
    """Whether a root may lie so far out that its absence bends the traces less than rounding does.

    A tiny coefficient can put it there, and so can long ones that nearly cancel. The endgame allows for both.
    """
    coefficients = trace.coefficients(system)
    long = max(c.height_bits() for c in coefficients) > _SHORT_BITS
    return bool(max(coefficients) > _SPREAD * min(coefficients)) or (long and paths <= _AFFORDABLE_PATHS)


def _from_roots(
    system: System, values: Complexes, roots: Roots, bound: RootBound | None, effort: float, work: Work
) -> Generic:
    complete, uncertified = roots.completeness is not Completeness.INCOMPLETE, int((~roots.certified).sum())
    square = len(system) == len(system.variables)
    reusable = square and complete and bool(len(values) and len(roots)) and not uncertified
    check_bound(bound, len(roots))
    bounds: tuple[RootBound, ...] = (bound,) if bound else ()
    # A bound at these values says nothing of others, where a coefficient that vanishes here does not.
    if reusable:
        bounds = bounds_for(
            system, len(roots), bound, effort * (roots.completeness is Completeness.PROVED), work
        )
    elif not len(values):
        bounds += tuple(each for each in roots.evidence if isinstance(each, RootBound) and each != bound)
    start = StartSolutions(values, np.array(roots.points))
    checks = (_SOLVED,) if complete else ()
    return Generic(start, bounds, checks, "from scratch", roots.positive_dimensional, reusable, uncertified)
