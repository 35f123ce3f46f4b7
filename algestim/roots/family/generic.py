"""The roots of a family for generic data: by monodromy where that reaches them all, else from scratch."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from algestim.algebra.polynomial import expand
from algestim.homotopy.monomial_bound import BOUND_NAMES, MonomialBound
from algestim.homotopy.parameter.monodromy import Monodromy, Progress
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
from algestim.roots.family.form import bezout
from algestim.roots.family.loops import COUNTED, STALLED, Loops
from algestim.roots.options import Settings, check_bound
from algestim.roots.preparation import check_degrees
from algestim.roots.result import Completeness, Roots
from algestim.roots.solve import solve_system
from algestim.runtime.schedule import SHORT_BUDGET
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_ATTEMPTS = 3

_SOLVED = Confirmation("A solve from scratch accounted for every path, by its end, a count or a bound.")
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
        least = Remark(f"So it is proved that generic values have at least {self.degree:,}.")
        listed = Listed(self.degree - self.uncertified, self.uncertified)
        return listed, *[least] * self.reusable, *self.bounds, *self.checks

    @property
    def completeness(self) -> Completeness:
        return completeness(self.evidence)

    @property
    def meets_monomial_bound(self) -> bool:
        return any(bound.count == self.degree and bound.source in BOUND_NAMES for bound in self.bounds)


def bounds_for(
    routes: Routes, count: int, given: RootBound | None, effort: float, work: Work
) -> tuple[RootBound, ...]:
    """Bounds for all data of a square system with `count` generic roots. The mixed volume takes `effort`."""
    check_bound(given, count)
    bound, lifted = RootBound.proved(bezout(routes), BOUND_NAMES[0]), routes.lifted.system
    names, n = (*lifted.variables, *lifted.parameters), len(lifted.variables)
    settled = given is not None and given.count == count and given.standing is not Standing.EXPECTED
    if effort and bound.count != count and not settled:
        with contextlib.suppress(InputError):  # too many terms
            supports = [{key[:n]: c for key, c in expand(e, names).items()} for e in lifted]
            if all(supports):
                monomials = MonomialBound(supports, np.random.default_rng(0))
                monomials.advance(effort * SHORT_BUDGET, work)
                bound = min(bound, RootBound.proved(monomials.count, monomials.name), key=lambda b: b.count)
    return (bound, given) if given else (bound,)


def solve_generic(
    routes: Routes,
    bound: RootBound | None,
    symmetries: Symmetries | None,
    settings: Settings,
    work: Work,
    given: StartSolutions | None,
    from_scratch: bool,
    earlier: Progress | None,
    report: Callable[[Progress], None],
) -> Generic:
    """`given` holds the user's roots. Monodromy goes on from `earlier`, and reports its progress."""
    system, rng = routes.system, np.random.default_rng([settings.seed, 2])
    check_degrees(replace(system, parameters=()), settings.max_degree)
    values = random_values(rng, len(system.parameters))
    most = len(given.points) if given else 0  # simple roots seen at any values: generic ones have no fewer

    def from_monodromy(monodromy: Monodromy, checks: tuple[Remark, ...]) -> Generic:
        home = monodromy.fullest
        start = StartSolutions(monodromy.nodes[home], monodromy.roots_at(home).points)
        # Where a count was too slow, the mixed volume must cost less than the paths did. With more
        # denominators than unknowns it is slow, and far above the number of roots.
        spent = monodromy.paths * routes.price / (4 * SHORT_BUDGET)
        spent *= len(system.denominators) <= len(system)
        effort = settings.effort * (1 if COUNTED in checks else min(spent, 1))
        return Generic(start, bounds_for(routes, len(start.points), bound, effort, work), checks, "monodromy")

    if settings.native and settings.start == "auto" and len(system) == len(system.variables) and len(values):
        monodromy = Monodromy(routes, values, rng, work, symmetries, earlier, report)
        if given and not earlier:
            monodromy.bring(given)
        checks = Loops(monodromy, settings, from_scratch).checks(bound, seeded=given is not None)
        most = max(most, monodromy.count)
        check_bound(bound, most)
        if checks is not None and monodromy.count == most:
            return from_monodromy(monodromy, checks)
        if not from_scratch:
            return from_monodromy(monodromy, (STALLED,))
    trusted = bound if bound and bound.standing is not Standing.ASSUMED else None
    for _ in range(_ATTEMPTS):
        named = dict(zip(system.parameters, values.tolist(), strict=True))
        roots = solve_system(system.substitute(named), trusted, settings, work)
        generic = _from_roots(routes, values, roots, bound, settings.effort, work)
        most = max(most, int(roots.certified.sum()))
        proved = any(each.count == len(roots) and each.standing is Standing.PROVED for each in generic.bounds)
        if generic.reusable and not proved:
            # A root that is huge here can pass for a diverging path. Every data set would then lack it.
            monodromy = Monodromy(routes, values, rng, work, symmetries)
            monodromy.offer(generic.start.points)
            monodromy.extend()
            monodromy.close()
            most = max(most, monodromy.count)
            if monodromy.count > generic.degree:
                generic = from_monodromy(monodromy, (_REFUTED,))
        if generic.completeness is not Completeness.INCOMPLETE and generic.degree >= most:
            return generic
        values = random_values(rng, len(values))
    doubt = Contradiction(f"None of {_ATTEMPTS} solves from scratch accounted for every root that was seen.")
    return replace(generic, checks=(doubt,), reusable=False)


def _from_roots(
    routes: Routes, values: Complexes, roots: Roots, bound: RootBound | None, effort: float, work: Work
) -> Generic:
    complete, uncertified = roots.completeness is not Completeness.INCOMPLETE, int((~roots.certified).sum())
    square = len(routes.system) == len(routes.system.variables)
    reusable = square and complete and bool(len(values) and len(roots)) and not uncertified
    check_bound(bound, len(roots))
    bounds: tuple[RootBound, ...] = (bound,) if bound else ()
    # A bound at these values says nothing of others, where a coefficient that vanishes here does not.
    if reusable:
        bounds = bounds_for(
            routes, len(roots), bound, effort * (roots.completeness is Completeness.PROVED), work
        )
    elif not len(values):
        bounds += tuple(each for each in roots.evidence if isinstance(each, RootBound) and each != bound)
    start = StartSolutions(values, np.array(roots.points))
    checks = (_SOLVED,) if complete else ()
    return Generic(start, bounds, checks, "from scratch", roots.positive_dimensional, reusable, uncertified)
