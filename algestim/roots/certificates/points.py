"""Certify approximate roots that were found elsewhere."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures
from algestim.roots.assembly import list_roots
from algestim.roots.certificates.bounds import SOURCES, first_bound_met
from algestim.roots.certificates.given_points import read_points
from algestim.roots.certificates.loading import check
from algestim.roots.certificates.prover import Prover
from algestim.roots.certificates.saving import certificate_of
from algestim.roots.checking.points import checked_roots
from algestim.roots.checking.surplus import may_vanish
from algestim.roots.evidence import Finding, Remark, RootBound
from algestim.roots.listing import RootList
from algestim.roots.options import Settings, SolverOptions
from algestim.roots.preparation import Prepared, prepare
from algestim.roots.result import Roots
from algestim.runtime.schedule import SHORT_BUDGET
from algestim.runtime.work import Work

_NEAR = 0.05  # how far a root may lie from its point, relative to the size of each coordinate


def certify(equations: Any, points: Any, variables: Any = None, **options: Unpack[SolverOptions]) -> Roots:
    """Prove that simple roots lie beside approximate points from any source. Nothing is searched for.

    Args:
        equations: as for `solve`.
        points: rows of numbers, dictionaries, a table with a column for each unknown, or `Roots`. They are
            read as doubles, so roots that agree to 16 digits cannot be told apart.
        variables: the unknowns, in order.

    Returns:
        The distinct `Roots`, polished. Points with no simple root within 5% are in its `rejected`. It is
        `PROVED` if the roots meet a proven bound, and otherwise `INCOMPLETE`.

    Surplus equations must be proved to hold exactly, or the roots are listed as uncertified. That works if
    identities of low degree tie them to the others, as for the minors of a matrix, or if 32,768 bits decide
    it. `solve` uses only the second way, so this function and `Roots.save` can certify roots that it could
    not.

    >>> roots = certify(["x^2 + y^2 = 5", "x*y = 2"], [[1.001, 2.0], [7, 7]])
    >>> roots.points.real.tolist(), roots.rejected.real.tolist(), roots.completeness.name
    ([[1.0, 2.0]], [[7.0, 7.0]], 'INCOMPLETE')
    """
    settings = Settings.read(options)
    with settings.work() as work:
        system = System.read(equations, variables)
        given = read_points(points, system.variables)
        prepared = prepare(system.approximated(), settings)
        if prepared is None or prepared.sliced:  # no root is isolated
            roots, used = list_roots(system, [], settings.seed), np.zeros(len(given), bool)
        else:
            roots, used = _beside(given, prepared, not system.constants, settings, work)
        roots = replace(roots, system=system)
        # The proofs so far have rationals for constants, and use no syzygies for surplus equations.
        if system.constants or not roots.certified.all():
            certificate = certificate_of(roots, settings, work)
            roots = check(certificate, certificate.counts, settings, work).roots()
        tally = f"Of {len(given):,} given points, {used.sum():,} lie beside these roots."
        findings: list[Finding] = [roots.evidence[0], Remark(tally)]
        if system.marked:
            findings.append(Remark("Each float in the equations was taken as it prints."))
        prover, budget = Prover(system, settings), settings.effort * SHORT_BUDGET
        if roots.certified.all() and (met := first_bound_met(prover, len(roots), budget, settings, work)):
            findings.append(RootBound.proved(met[1], SOURCES[met[0]]))
        else:
            findings.append(Remark("No search was made for other roots."))
        return Roots.of(replace(roots, evidence=tuple(findings), _rejected=given[~used]))


def _beside(
    given: NDArray[np.complex128], prepared: Prepared, is_exact: bool, settings: Settings, work: Work
) -> tuple[RootList, NDArray[np.bool_]]:
    """The roots, and which points led to one. Inexact surplus equations are tested only in doubles."""
    certifier, n = Certifier(prepared.square), given.shape[1]
    named = dict(zip(prepared.source.variables, given.T, strict=True))
    with np.errstate(all="ignore"):
        inverses = [np.ones(len(given)) / part.evaluate(named) for part in prepared.source.denominators]
        starts = np.column_stack([given, *inverses]) * 2.0 ** -np.array(prepared.exponents)
    found = Enclosures.empty(starts.shape[1])
    if len(given):  # the second pass starts so close that it ends at the nearest doubles
        found = certifier.enclose(certifier.enclose(starts, work).points, work)
    # Where the test fails, its own steps may have led astray.
    found = certifier.rescue(replace(found, points=np.where(found.proved[:, None], found.points, starts)))
    reach = _NEAR * np.maximum(np.abs(starts[:, :n]), 1)
    with np.errstate(invalid="ignore"):
        rows = np.flatnonzero(found.proved & (np.abs(found.points - starts)[:, :n] <= reach).all(axis=1))
    found = found[rows]
    first = found.first_of_same()
    leaders = np.flatnonzero(first == np.arange(len(found)))
    if prepared.surplus:
        leaders = leaders[may_vanish(prepared, found[leaders])]
    prepared = prepared if is_exact else replace(prepared, surplus=[])
    roots = checked_roots(prepared, certifier, found[leaders], [], settings.seed, work)
    return roots, np.isin(np.arange(len(given)), rows[np.isin(first, leaders[roots._numbers])])
