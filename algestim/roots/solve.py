"""All isolated roots of a system of polynomial or rational equations."""

from dataclasses import replace
from typing import Any, Unpack

from algestim.algebra.system import System
from algestim.roots.assembly import Account, assemble, warn_if_incomplete
from algestim.roots.evidence import RootBound
from algestim.roots.options import Settings, SolverOptions, whole_number
from algestim.roots.preparation import check_degrees, prepare
from algestim.roots.result import Completeness, Roots
from algestim.roots.univariate.isolation import (
    as_one_polynomial,
    solve_univariate,
    suits_paths,
    with_multiplicities,
)
from algestim.roots.univariate.norms import solve_by_norm
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError


def solve(
    equations: Any,
    variables: Any = None,
    *,
    bound: int | RootBound | None = None,
    **options: Unpack[SolverOptions],
) -> Roots:
    """Find every isolated complex root, and certify those that are simple.

    `equations` are text or sympy objects; `variables` default to the names found, sorted naturally. `bound`
    is an upper bound on the number of isolated roots that you have proved: meeting it proves completeness.

    >>> solve(["x**2 + y**2 - 5", "x*y = 2"]).positive().points.real.tolist()
    [[1.0, 2.0], [2.0, 1.0]]
    """
    settings = Settings.read(options)
    bound = bound.count if isinstance(bound, RootBound) else bound
    bound = None if bound is None else whole_number("bound", bound, 0)
    with settings.work() as work:
        roots = solve_system(System.read(equations, variables), bound, settings, work)
    if bound is not None and len(roots) > bound:
        raise InputError(f"bound is {bound}, but there are at least {len(roots)} roots.")
    return warn_if_incomplete(roots)


def solve_system(system: System, bound: int | None, settings: Settings, work: Work) -> Roots:
    """`solve` within a larger job, which is left to warn if the roots are incomplete."""
    if len(system.variables) > 1:
        return _by_paths(system, system, bound, settings, work)
    check_degrees(system, settings.max_degree)
    if not system.is_real:
        exact = solve_by_norm(system, settings, work) if settings.native else None
        return _by_paths(system, system, bound, settings, work) if exact is None else exact
    if not settings.native or suits_paths(system, settings):
        roots = _by_paths(system, as_one_polynomial(system, settings), bound, settings, work)
        if not settings.native or roots.completeness is Completeness.PROVED:
            return with_multiplicities(roots, settings, work)
    return solve_univariate(system, settings, work)


def _by_paths(system: System, solved: System, bound: int | None, settings: Settings, work: Work) -> Roots:
    """`solved` has the same roots as `system`."""
    backend = "native"
    if not settings.native:
        from algestim.roots.external.engines import resolve

        backend = resolve(settings.backend).name
    prepared = prepare(solved, settings, work.remaining)
    if prepared is None:
        return assemble(system, Account(Completeness.PROVED, {}, backend, settings.seed))
    # Imported late: one unknown needs no numba, which takes longer to load than flint takes to answer.
    from algestim.roots.external.cross_check import WitnessedSearch
    from algestim.roots.search import Search

    search = Search if settings.native else WitnessedSearch
    return search(replace(prepared, source=system), bound, settings, work).roots()
