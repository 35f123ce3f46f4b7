"""Run an external engine until its paths are accounted for, and examine the points that it proposes.

It runs at most four times, with new seeds, and the roots of all runs are pooled. Where paths led nowhere, the
next run is on a random projective chart, on which huge roots have an ordinary size. That can need the Bézout
number of paths, so it is left out if that exceeds both four times the last run's paths and the engine's
`spare_paths`. In one unknown, the known roots are divided out until three runs find nothing new.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures, Point, first_overlap, fixed_turns
from algestim.certification.newton import has_converged
from algestim.homotopy.endgame.endings import SingularEndpoint
from algestim.homotopy.run import RunResult
from algestim.roots.external.engines import resolve
from algestim.roots.external.run import Proposal, propose
from algestim.roots.options import Settings
from algestim.roots.preparation import Prepared
from algestim.roots.univariate.deflation import Remainder, deflate
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

_RUNS = 4
_MOST_GROWTH = 4  # in the number of paths, for a run on the second chart that is not quick anyway
_QUICK = 0.05  # of an engine's spare paths: so few that the second chart comes before another seed
_BITS = 850
_GOAL = 100  # bits to which a point is polished
_MOST_STEPS = 1500
_MOST_MULTIPLICITY = 24  # unless more of the engine's points gather there
_FAR = 1e6  # a point this large that is no root is the end of a diverging path
_SAME = 1e-8  # relative distance within which two spurious points are listed as one
_NEAR = 0.05  # how far, relatively, polishing may move a point

_Runner = Callable[[Sequence[Polynomial], bool], Proposal]
_Step = tuple[Proposal, RunResult, NDArray[np.complex128]]  # with the spurious points


@dataclass(frozen=True)
class EngineRun:
    """A run that `strayed` lost a path on its way, or invented a point. `rejected` covers the runs so far."""

    result: RunResult
    strayed: bool
    rejected: NDArray[np.complex128]  # in the user's unknowns
    name: str
    version: str


def external_runs(
    prepared: Prepared, certifier: Certifier, settings: Settings, work: Work
) -> Iterator[EngineRun]:
    seeds = itertools.count(settings.seed)

    def run(polynomials: Sequence[Polynomial], projective: bool) -> Proposal:
        seed = next(seeds)
        return propose(
            settings.backend,
            polynomials,
            seed=seed,
            work=work,
            keep_files=settings.keep_files,
            projective=projective,
            careful=seed > settings.seed + 1,
        )

    rejected = np.zeros((0, len(prepared.exponents)), complex)
    plan = _in_one_unknown if len(prepared.polynomials) == 1 else _on_two_charts
    for proposal, result, spurious in plan(run, prepared, certifier, settings, work):
        rejected = _distinct(np.vstack([rejected, spurious]))
        strayed = result.outcomes["failed"] + result.outcomes["spurious"] > proposal.unsettled
        yield EngineRun(
            result, strayed, prepared.in_users_unknowns(rejected), proposal.name, proposal.version
        )


def _on_two_charts(
    run: _Runner, prepared: Prepared, certifier: Certifier, settings: Settings, work: Work
) -> Iterator[_Step]:
    """Engines take a large root for infinity, so paths that diverge are followed again on another chart."""
    bezout, spare = (
        math.prod(max(map(sum, each)) for each in prepared.polynomials),
        resolve(settings.backend).spare_paths,
    )
    quick, projective = bezout <= _QUICK * spare, False
    for number in range(_RUNS):
        proposal = run(prepared.polynomials, projective)
        result, spurious = _examine(proposal, certifier, work)
        affordable = bezout <= min(max(spare, _MOST_GROWTH * proposal.paths), settings.max_paths)
        # Unless the second chart is quick, another seed comes first.
        due = not proposal.projective and affordable and (quick or number > 0)
        projective = due and result.outcomes["diverged"] + result.outcomes["failed"] > 0
        yield proposal, result, spurious


def _in_one_unknown(
    run: _Runner, prepared: Prepared, certifier: Certifier, settings: Settings, work: Work
) -> Iterator[_Step]:
    """No path diverges here. Each later run gets what is left of the polynomial, while that helps."""
    (polynomial,) = prepared.polynomials
    known, rest, idle = Enclosures.empty(1), Remainder(polynomial, 0, 1), 0
    while idle < _RUNS - 1:
        proposal = run([rest.polynomial], False)
        proposal = replace(proposal, points=rest.restore(proposal.points))
        result, spurious = _examine(proposal, certifier, work)
        before, known = len(known), Enclosures.join([known, result.roots]).distinct()
        idle = 0 if len(known) > before else idle + 1
        failed = max(0, max(polynomial)[0] - len(known) - len(result.endpoints) - len(spurious))
        outcomes = Counter(regular=len(known), failed=failed, spurious=len(spurious))
        result = replace(result, roots=known, outcomes=outcomes)
        yield proposal, result, spurious
        rest = deflate(polynomial, known, certifier)


def _distinct(points: NDArray[np.complex128]) -> NDArray[np.complex128]:
    return points[np.unique(first_overlap(points, _SAME * (1 + np.abs(points))))]


def _examine(
    proposal: Proposal, certifier: Certifier, work: Work
) -> tuple[RunResult, NDArray[np.complex128]]:
    """What the run found, and its spurious points."""
    found = certifier.enclose(proposal.points, work)
    stayed = found.proved & _stays(proposal.points, found.points)
    balls: list[Point] = []
    endpoints: list[SingularEndpoint] = []
    spurious, far = [], []
    for start in proposal.points[~stayed]:
        work.remaining()
        end = _polish(start, certifier)
        if isinstance(end, SingularEndpoint):
            endpoints.append(end)
        elif end is not None:
            balls.append(end)
        elif np.abs(start).max() > _FAR:
            far.append(start)
        else:
            spurious.append(start)
    reached = Enclosures.join([found[stayed], Enclosures.from_balls(balls, found.points.shape[1])])
    roots = reached.distinct()
    failed = proposal.lost + len(reached) - len(roots)
    # The samples start the search for curves. A singular root among them would pass for a point of one.
    samples = np.array(spurious + far, complex).reshape(-1, found.points.shape[1])
    diverged = proposal.diverged + len(far)
    outcomes = Counter(regular=len(roots), diverged=diverged, failed=failed, spurious=len(spurious))
    result = RunResult(f"of {proposal.name}", roots, endpoints, outcomes, samples)
    return result, samples[: len(spurious)]


def _stays(start: NDArray[np.complex128], end: NDArray[np.complex128]) -> NDArray[np.bool_]:
    return np.asarray(
        (np.abs(end - start) <= _NEAR * (1 + np.abs(start).max(axis=-1, keepdims=True))).all(axis=-1)
    )


def _polish(start: NDArray[np.complex128], certifier: Certifier) -> Point | SingularEndpoint | None:
    """A simple root's balls, a singular point, or None if there is no solution nearby."""
    # An engine's point can be exact, with a Jacobian that is exactly singular.
    nudge = 2.0**-40 * fixed_turns(len(start)) * (np.abs(start) + 1e-3)
    point, lengths = tuple((start + nudge).tolist()), list[float]()
    while len(lengths) < _MOST_STEPS and not has_converged(lengths, _GOAL):
        point, more = certifier.newton(point, _BITS, _GOAL, 20)
        lengths += more
        if not _stays(start, np.array([complex(x) for x in point])):
            return None
        if len(more) < 20 and not has_converged(lengths, _GOAL):  # singular for good: on a solution set
            values = certifier.linearise(point, _BITS)[1].entries()
            with working_bits():
                return (
                    _endpoint(point, 1) if all(value.abs_lower() < 2.0**-_GOAL for value in values) else None
                )
    if lengths[-1] > -_GOAL:
        return None
    if balls := certifier.enclose_precisely(point, _BITS):
        return balls
    # Newton's method is slow at an isolated singular root, and quick only onto a curve.
    quick = len(lengths) < 2 or lengths[-1] < lengths[-2] - 20
    return _endpoint(point, 1 if quick else _MOST_MULTIPLICITY)


def _endpoint(point: Point, most: int) -> SingularEndpoint:
    return SingularEndpoint(
        np.array(point, object)[:, None],
        1e-14 * np.abs([complex(x) for x in point]) + 2.0 ** (12 - _GOAL),
        0.3 * _GOAL - 4,
        most,
    )
