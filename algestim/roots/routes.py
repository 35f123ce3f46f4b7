"""Send a system to the solver for its kind: exact or not, one unknown or several, our engine or another."""

from dataclasses import replace

from algestim.algebra.system import System
from algestim.roots.assembly import list_roots
from algestim.roots.evidence import Curves, RootBound
from algestim.roots.exact.two_unknowns import AFTER_PATHS, BEFORE_PATHS, solve_by_resultant, suits_resultant
from algestim.roots.listing import RootList
from algestim.roots.options import Settings, check_bound
from algestim.roots.preparation import check_degrees, prepare
from algestim.roots.univariate.complex_coefficients import solve_by_norm
from algestim.roots.univariate.isolation import (
    as_one_polynomial,
    solve_univariate,
    with_multiplicities,
)
from algestim.runtime.work import Work


def find_roots(system: System, bound: RootBound | None, settings: Settings, work: Work) -> RootList:
    roots = (_solve if system.is_exact else _solve_inexact)(system, bound, settings, work)
    check_bound(bound, len(roots))
    return roots


def _solve_inexact(system: System, bound: RootBound | None, settings: Settings, work: Work) -> RootList:
    """With more and more digits of the constants, until they settle every root."""
    from algestim.roots.inexact.restating import TOO_FEW_DIGITS
    from algestim.roots.inexact.stand_in import StandIn
    from algestim.roots.inexact.template import PRECISIONS, RoundingError

    check_degrees(system, settings.max_degree)
    roots = None
    for bits in PRECISIONS if system.constants else PRECISIONS[:1]:
        try:
            stand_in = StandIn(system, bound, settings, bits)
            roots = stand_in.restate(_solve(stand_in.exact, stand_in.bound, settings, work))
        except RoundingError as error:
            refusal = error
            continue
        if TOO_FEW_DIGITS not in roots.evidence:
            break
    if roots is None:
        raise refusal
    return roots


def _solve(system: System, bound: RootBound | None, settings: Settings, work: Work) -> RootList:
    if len(system.variables) > 1:
        is_small = suits_resultant(system, settings, BEFORE_PATHS)
        exact = solve_by_resultant(system, settings) if is_small else None
        return _by_paths(system, system, bound, settings, work) if exact is None else exact
    check_degrees(system, settings.max_degree)
    if not system.is_real:
        exact = solve_by_norm(system, settings) if settings.native else None
        return _by_paths(system, system, bound, settings, work) if exact is None else exact
    if settings.native:
        return solve_univariate(system, settings)
    roots = _by_paths(system, as_one_polynomial(system, settings), bound, settings, work)
    return with_multiplicities(roots, settings, work)


def _by_paths(
    system: System, solved: System, bound: RootBound | None, settings: Settings, work: Work
) -> RootList:
    """`solved` has the same roots as `system`."""
    backend = "native"
    if not settings.native:
        from algestim.roots.external.engines import resolve

        backend = resolve(settings.backend).name
    prepared = prepare(solved, settings)
    if prepared is None:
        reason = "an equation that is a constant other than zero"
        findings = RootBound.proved(0, reason), Curves(False, f"it has {reason}")
        return replace(list_roots(system, findings, settings.seed), backend=backend)
    # Imported late: flint solves the smallest systems in less time than numba takes to load.
    from algestim.roots.external.cross_check import CrossCheckedSearch
    from algestim.roots.search import SystemSearch

    prepared = prepared if solved is system else replace(prepared, source=system)
    search = (SystemSearch if settings.native else CrossCheckedSearch)(prepared, bound, settings, work)
    needs_algebra = suits_resultant(system, settings, AFTER_PATHS) and not search.is_proved_at_once()
    exact = solve_by_resultant(system, settings) if needs_algebra else None
    return search.roots() if exact is None else exact
