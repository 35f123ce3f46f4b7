"""Certify approximate roots that were found elsewhere."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.system import System
from algestim.certification.certifier import PRECISE_BITS, Certifier
from algestim.certification.enclosures import Enclosures
from algestim.roots.certificates.bounds import SOURCES, first_bound_met
from algestim.roots.certificates.loading import check
from algestim.roots.certificates.prover import Prover
from algestim.roots.certificates.saving import certificate_of
from algestim.roots.checking import checked_roots
from algestim.roots.evidence import Finding, Remark, RootBound
from algestim.roots.options import Settings, SolverOptions
from algestim.roots.preparation import Prepared, prepare
from algestim.roots.result import Roots, assemble
from algestim.roots.surplus import may_vanish
from algestim.runtime.deadline import checked
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_NEAR = 0.05  # how far a root may lie from its point, relative to the size of each coordinate
_BOUND_BUDGET = 1.0  # times the option `effort`
_NEWTON_STEPS = 12


def certify(equations: Any, points: Any, variables: Any = None, **options: Unpack[SolverOptions]) -> Roots:
    """Prove that simple roots lie beside `points`, which have a row for each and a column for each unknown.

    The result lists the distinct roots, polished. Points beside which no simple root was found are in its
    `rejected`. It is `PROVED` if the roots meet a proven bound, and otherwise `INCOMPLETE`: nothing is
    searched for. A table's columns and a dictionary's keys are matched to the unknowns by name.

    >>> roots = certify(["x^2 + y^2 = 5", "x*y = 2"], [[1.001, 2.0], [7, 7]])
    >>> roots.points.real.tolist(), roots.rejected.real.tolist(), roots.completeness.name
    ([[1.0, 2.0]], [[7.0, 7.0]], 'INCOMPLETE')
    """
    settings = Settings.read(options)
    with settings.work() as work:
        system = System.read(equations, variables)
        given = read_points(points, system.variables)
        prepared = prepare(system.approximated(), settings, work.remaining)
        if prepared is None or prepared.sliced:  # no root is isolated
            roots, used = assemble(system, [], settings.seed), np.zeros(len(given), bool)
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
        prover, budget = Prover(system, settings), settings.effort * _BOUND_BUDGET
        if roots.certified.all() and (met := first_bound_met(prover, len(roots), budget, settings, work)):
            findings.append(RootBound.proved(met[1], SOURCES[met[0]]))
        else:
            findings.append(Remark("No search was made for other roots."))
        return replace(roots, evidence=tuple(findings), _rejected=given[~used])


def read_points(points: Any, variables: tuple[str, ...]) -> NDArray[np.complex128]:
    """An array (points, unknowns) from rows, one point, dictionaries, a table or `Roots`."""

    def in_order(row: Any) -> Any:
        named = {str(key): row[key] for key in row.keys()} if hasattr(row, "keys") else None  # noqa: SIM118
        if named is None or all(key.isdigit() for key in named):
            return row
        if missing := [name for name in variables if name not in named]:
            raise InputError(f"The points have no value for {missing[0]}.")
        return np.transpose([named[name] for name in variables])

    n = len(variables)
    if isinstance(points, Roots):
        points = dict(zip(points.variables, points.points.T, strict=True))
    try:
        rows = in_order(points) if hasattr(points, "keys") else list(map(in_order, points))
        array = np.array(rows, complex)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"The points must be rows of numbers, with one for each of {list(variables)}."
        ) from None
    if array.ndim == 1 and (n == 1 or len(array) in (0, n)):
        array = array.reshape(-1, n)
    if array.ndim != 2 or array.shape[1] != n:
        raise InputError(f"The points have shape {array.shape}; each row needs one of {list(variables)}.")
    if not np.isfinite(array).all():
        raise InputError("A point has a coordinate that is not a finite number.")
    return array


def _beside(
    given: NDArray[np.complex128], prepared: Prepared, is_exact: bool, settings: Settings, work: Work
) -> tuple[Roots, NDArray[np.bool_]]:
    """The roots, and which points led to one. Inexact surplus equations are tested only in doubles."""
    certifier, n = Certifier(prepared.square), given.shape[1]
    named = dict(zip(prepared.source.variables, given.T, strict=True))
    with np.errstate(all="ignore"):
        inverses = [np.ones(len(given)) / part.evaluate(named) for part in prepared.source.denominators]
        starts = np.column_stack([given, *inverses]) * 2.0 ** -np.array(prepared.exponents)
    found = Enclosures.from_balls([], starts.shape[1])
    if len(given):  # the second pass starts so close that it ends at the nearest doubles
        found = certifier.enclose(certifier.enclose(starts, work).points, work)

    def is_near(points: NDArray[np.complex128], rows: Any) -> NDArray[np.bool_]:
        reach = _NEAR * np.maximum(np.abs(starts[rows, :n]), 1)
        return np.asarray((np.abs(points[:, :n] - starts[rows, :n]) <= reach).all(axis=1))

    balls = {}
    for row in checked(np.flatnonzero(~found.proved & np.isfinite(starts).all(axis=1)).tolist()):
        better, _ = certifier.newton(starts[row].tolist(), PRECISE_BITS, 100, _NEWTON_STEPS)
        if ball := certifier.enclose_precisely(better):
            balls[row] = ball
    rows = np.array([*np.flatnonzero(found.proved), *balls], np.int64)
    found = Enclosures.join([found[found.proved], Enclosures.from_balls([*balls.values()], starts.shape[1])])
    near = is_near(found.points, rows)
    rows, found = rows[near], found[near]
    first = found.first_of_same()
    leaders = np.flatnonzero(first == np.arange(len(found)))
    if prepared.surplus:
        leaders = leaders[may_vanish(prepared, found[leaders])]
    prepared = prepared if is_exact else replace(prepared, surplus=[])
    roots = checked_roots(prepared, certifier, found[leaders], [], settings.seed, work)
    return roots, np.isin(np.arange(len(given)), rows[np.isin(first, leaders[roots._numbers])])
