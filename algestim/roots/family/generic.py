"""The roots of a family for generic data: by monodromy where that reaches them all, else from scratch."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq, fmpq_mat

from algestim.algebra.atoms import Call, atoms
from algestim.algebra.elimination.census import Census
from algestim.algebra.polynomial import degree_bound, expand, to_flint
from algestim.algebra.system import System
from algestim.homotopy.bound import Bound
from algestim.homotopy.parameter import trace
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Complexes, Routes, Station, Symmetries, random_values
from algestim.roots.options import Settings
from algestim.roots.preparation import check_degrees
from algestim.roots.result import Completeness, Roots
from algestim.roots.solve import solve_system
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_FEW_PATHS = 200  # from scratch, so many cost less than setting up monodromy
_BOUND_SECONDS = 1.0
_COUNTING_SECONDS = 0.3
_COUNTED_TERMS = 10_000
_ATTEMPTS = 3
_SPREAD = 10**6  # between the largest coefficient and the smallest
_SHORT_BITS = 30
_AFFORDABLE_PATHS = 10**5


@dataclass(frozen=True)
class Generic:
    """`reusable` says that the system is square and every root simple, so that paths can start there."""

    station: Station
    completeness: Completeness
    method: str
    curves: bool = False
    reusable: bool = True

    @property
    def degree(self) -> int:
        return len(self.station.points)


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


def claim_for(system: System, count: int, bound: int | None, thorough: bool, work: Work) -> Completeness:
    """For a trusted count: PROVED if no data can have more. `thorough` tries the mixed volume too."""
    if bound is not None and count > bound:
        raise InputError(f"bound is {bound}, but this family has at least {count} roots.")
    proved = count in (bound, bezout(system)) or (thorough and count == _mixed_volume(system, work))
    return Completeness.PROVED if proved else Completeness.NUMERICAL


def _mixed_volume(system: System, work: Work) -> int | None:
    """Or a larger bound, or none, if it takes too long."""
    lifted = system.lifted()
    names, n = (*lifted.variables, *lifted.parameters), len(lifted.variables)
    with contextlib.suppress(InputError):  # too many terms
        supports = [{key[:n]: c for key, c in expand(e, names).items()} for e in lifted]
        if all(supports):
            least = Bound(supports)
            least.tighten(_BOUND_SECONDS, work)
            return least.structural
    return None


def solve_generic(
    routes: Routes, bound: int | None, symmetries: Symmetries | None, settings: Settings, work: Work
) -> Generic:
    system, rng = routes.system, np.random.default_rng([settings.seed, 2])
    check_degrees(replace(system, parameters=()), settings.max_degree)
    values = random_values(rng, len(system.parameters))
    square = len(system) == len(system.variables)
    if settings.native and settings.start == "auto" and square and len(values):
        monodromy = Monodromy(routes, values, rng, work, symmetries)
        if _by_monodromy(monodromy, bound, settings.max_paths, rng, work):
            return _counted(system, monodromy, bound, work)
    most = 0  # simple roots seen at any values: generic ones have no fewer
    for _ in range(_ATTEMPTS):
        named = dict(zip(system.parameters, values.tolist(), strict=True))
        roots = solve_system(system.substitute(named), bound, settings, work)
        generic = _from_roots(system, values, roots, bound, work)
        most = max(most, int(roots.certified.sum()))
        if generic.reusable and generic.completeness is Completeness.NUMERICAL:
            # A root that is huge here can pass for a diverging path. Every data set would then lack it.
            monodromy = Monodromy(routes, values, rng, work, symmetries)
            monodromy.offer(generic.station.points)
            monodromy.close()
            most = max(most, int(monodromy.counts.max()))
            if monodromy.counts[0] > generic.degree:
                generic = _counted(system, monodromy, bound, work)
                if generic.completeness is Completeness.NUMERICAL:  # but the paths have just been shown wrong
                    generic = replace(generic, completeness=Completeness.INCOMPLETE)
        if generic.completeness is not Completeness.INCOMPLETE and generic.degree >= most:
            return generic
        values = random_values(rng, len(values))
    return replace(generic, completeness=Completeness.INCOMPLETE, reusable=False)


def _counted(system: System, monodromy: Monodromy, bound: int | None, work: Work) -> Generic:
    points = monodromy.roots.points
    claim = claim_for(system, len(points), bound, True, work)
    return Generic(Station(monodromy.values, points), claim, "monodromy")


def _by_monodromy(
    monodromy: Monodromy, bound: int | None, max_paths: int, rng: np.random.Generator, work: Work
) -> bool:
    """Whether it has found every root, at no more than about the cost of starting from scratch."""
    system = monodromy.routes.system
    paths = bezout(system)
    budget = min(2 * paths + _FEW_PATHS, max_paths)
    if bound and bound < paths and monodromy.reaches(bound, budget):
        return True
    if paths <= _FEW_PATHS or monodromy.paths > budget:
        return False
    count = _exact_count(monodromy.routes, paths, rng, work)
    reached = count and monodromy.reaches(count, budget)
    complete = reached or (has_trace_test(system) and trace.complete(monodromy, budget, rng, work))
    return complete and count in (None, len(monodromy.roots))


def _exact_count(routes: Routes, paths: int, rng: np.random.Generator, work: Work) -> int | None:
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
    census = Census(polynomials, int(rng.integers(2**32)))
    census.advance(min(_COUNTING_SECONDS, paths * routes.seconds), lambda: census.has_total, work)
    return int(census.total) if census.total < math.inf else None


def has_trace_test(system: System) -> bool:
    return is_graph(system) and not _delicate(system, bezout(system))


def _delicate(system: System, paths: int) -> bool:
    """Whether a root may lie so far out that its absence bends the traces less than rounding does.

    A tiny coefficient can put it there, and so can long ones that nearly cancel. The endgame allows for both.
    """
    coefficients = trace.coefficients(system)
    long = max(c.height_bits() for c in coefficients) > _SHORT_BITS
    return bool(max(coefficients) > _SPREAD * min(coefficients)) or (long and paths <= _AFFORDABLE_PATHS)


def _from_roots(system: System, values: Complexes, roots: Roots, bound: int | None, work: Work) -> Generic:
    claim = roots.completeness
    reusable = (
        len(system) == len(system.variables)
        and claim is not Completeness.INCOMPLETE
        and bool(len(values) and len(roots) and roots.certified.all())
    )
    # A proof at one point says nothing of others, where a coefficient that happens to vanish here does not.
    if reusable:
        claim = claim_for(system, len(roots), bound, claim is Completeness.PROVED, work)
    elif claim is Completeness.PROVED and len(values) and len(roots) != bound:
        claim = Completeness.NUMERICAL
    station = Station(values, np.array(roots.points))
    return Generic(station, claim, "from scratch", roots.positive_dimensional, reusable)
