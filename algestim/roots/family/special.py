"""Data sets that do not simply keep all their roots: other routes, then the endgame, then from scratch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression, constant, substitute, symbol
from algestim.algebra.scaling import rescale
from algestim.algebra.system import System
from algestim.certification.enclosures import Enclosures
from algestim.homotopy.parameter.routes import Complexes, StartSolutions, between, random_values
from algestim.kernels.precision import Exact, Precision
from algestim.roots.checking.points import CheckedSource, polished, with_conjugates
from algestim.roots.evidence import Contradiction, Curves, Evidence, PathTally, RootBound
from algestim.roots.family.data_sets import DataSets
from algestim.roots.family.form import bezout
from algestim.roots.family.generic import Generic
from algestim.roots.family.parameter_tracker import ParameterTracker
from algestim.roots.family.screening import Screen
from algestim.roots.options import Settings
from algestim.roots.preparation import Prepared, prepare
from algestim.roots.result import Completeness, Roots, assemble
from algestim.roots.search import SystemSearch
from algestim.roots.solve import solve_system
from algestim.runtime.schedule import BRIEF_BUDGET, LAST_BUDGET
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_DETOURS = 3
_MOST_FAILURES = 2  # ends that more digits do not help: with more of them, the data are special
_NEARBY = 0.5  # the distance of new start values from a data set, relative to each value
# Starting afresh costs no more than the endgame, if it takes so few paths for each root, or is brief anyway.
_SCRATCH_FACTOR = 20


def near(values: NDArray[np.inexact], spread: NDArray[np.float64], rng: np.random.Generator) -> Complexes:
    """Random complex values about `values`. Those with no spread get one from their size, or the others'."""
    sizes = np.maximum(np.abs(values), spread)
    typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    spread = np.where(sizes > 0, np.maximum(spread, _NEARBY * sizes), _NEARBY * typical)
    return np.asarray(values + spread * random_values(rng, len(values)))


@dataclass(frozen=True)
class Rescue:
    tracker: ParameterTracker
    generic: Generic
    screen: Screen
    bound: RootBound | None
    settings: Settings
    work: Work

    def roots_as_meant(self, data: DataSets, ends: Enclosures) -> Roots:
        """With floats known only to within their rounding, which may be why paths failed."""
        from algestim.roots.inexact.stand_in import StandIn

        meant, system = data.meant(self.tracker.routes.system, 0)
        if meant.exact(0) != data.exact(0):
            real = meant.are_real() & self.tracker.routes.system.is_real
            ends = self.tracker.carry(meant.table(), real, self.work).of(0)
        with data.naming(0):
            roots = self.roots(meant, ends)
            if system.is_exact:
                return roots
            return Roots.of(StandIn(system, None, self.settings).restate(roots))

    def roots(self, data: DataSets, ends: Enclosures) -> Roots:
        """For one data set, given where its paths have ended so far."""
        family, work = self.tracker.routes.system, self.work
        system, values = data.system(self.tracker.routes, 0), data.exact(0)
        real = family.is_real and bool(data.are_real()[0])
        rng = np.random.default_rng([self.settings.seed, 4])
        starts = []
        found = self._certified(ends, values, real)
        for _ in range(0 if real and len(family.variables) == 1 else _DETOURS):
            if len(found) >= len(ends) or not np.isfinite(nearest := data.nearest()[0]).all():
                break
            if tracker := self.tracker.moved(near(nearest, np.zeros(len(nearest)), rng), rng, work):
                starts.append(tracker.start)
                arrivals = tracker.carry(data.table(), np.array([real]), work)
                more = self._certified(arrivals.of(0), values, real)
                known, found = len(found), Enclosures.join([found, more]).distinct()
                if len(found) == known == len(more):  # two routes agree, so the data are to blame
                    break
        judged = real or not found.self_conjugate.any()  # which roots are real
        if judged and len(found) == len(ends):
            return self._assemble(data, system, found, self.screen.findings(data, system))
        tried = []
        for roots in self._searches(data, system, [*starts, self.tracker.start]):
            if roots.completeness is not Completeness.INCOMPLETE and len(roots) >= len(found):
                return roots
            tried.append(roots)
        if judged or not tried:
            lost = PathTally("from generic values", self._tally(found)), Curves(None, "paths were lost")
            tried.append(self._assemble(data, system, found, lost))
        best = max(tried, key=len)
        if best.completeness is Completeness.INCOMPLETE:
            return best
        doubt = Contradiction(f"Paths from generic values reached {len(found):,} certified roots.")
        return replace(best, evidence=(*best.evidence, doubt))

    def _tally(self, found: Enclosures) -> dict[str, int]:
        return {"regular": len(found), "failed": max(self.generic.degree - len(found), 0)}

    def _assemble(self, data: DataSets, system: System, found: Enclosures, findings: Evidence) -> Roots:
        routes, values = self.tracker.routes, data.exact(0)
        found = polished(found, routes.certifier, values)
        source = CheckedSource(routes.system, routes.certifier, found, values=values)
        return assemble(
            *(system, findings, self.settings.seed, source, found.points, found.radii),
            real=found.self_conjugate,
            paths=self._tally(found),
        )

    def _searches(self, data: DataSets, system: System, starts: list[StartSolutions]) -> Iterator[Roots]:
        """The endgame and a solve from scratch, the cheaper first, if the budget covers their paths."""
        routes = self.tracker.routes
        most_paths = int(min(self.settings.effort * LAST_BUDGET / routes.price, self.settings.max_paths))
        if most_paths < self.generic.degree:
            return
        settings = replace(self.settings, max_paths=most_paths)
        affordable = max(_SCRATCH_FACTOR * self.generic.degree, 2 * BRIEF_BUDGET / routes.price)
        cheap = len(system.variables) == 1 or bezout(routes) <= affordable
        for afresh in (cheap, not cheap):
            roots = None
            with contextlib.suppress(InputError):  # too many paths
                if afresh:
                    roots = solve_system(system, self.bound, settings, self.work)
                else:
                    roots = self._by_endgame(data, system, starts)
            if roots is not None:
                yield roots

    def _certified(self, ends: Enclosures, values: list[Exact], real: bool) -> Enclosures:
        """The distinct roots among the ends, with those that doubles cannot prove."""

        def closed(roots: Enclosures) -> Enclosures:
            return with_conjugates(roots.distinct()) if real else roots.distinct()

        certifier, found = self.tracker.routes.certifier, closed(ends[ends.proved])
        if len(found) >= len(ends):
            return found
        ends = certifier.rescue(ends, values, _MOST_FAILURES)
        return closed(ends[ends.proved])

    def _by_endgame(self, data: DataSets, system: System, starts: list[StartSolutions]) -> Roots | None:
        """Every isolated root is the end of as many paths as its multiplicity (Morgan and Sommese 1989)."""
        family = self.tracker.routes.system
        prepared = prepare(data.system(self.tracker.routes.lifted, 0), self.settings)
        if prepared is None or prepared.sliced:
            return None
        prepared = replace(prepared, source=system)
        homotopies = [_ParameterHomotopy.of(family, start, data.exact(0), prepared) for start in starts]
        bound = min(self.generic.bounds, key=lambda each: each.count, default=None)
        roots = Roots.of(SystemSearch(prepared, bound, self.settings, self.work, homotopies).roots())
        if self.generic.completeness is not Completeness.INCOMPLETE:
            return roots
        # These paths reach every root only if they start from every generic one.
        findings = (replace(e, accounted=False) if isinstance(e, PathTally) else e for e in roots.evidence)
        return replace(roots, evidence=tuple(findings))


@dataclass
class _ParameterHomotopy:
    """A parameter homotopy, in the form of a start system for the scaled polynomial equations."""

    family: System
    start: StartSolutions
    values: list[Exact]
    prepared: Prepared
    points: Complexes
    count: int
    numbers: dict[str, Exact] = field(default_factory=dict)
    name: str = "the roots for generic values"

    @classmethod
    def of(
        cls, family: System, start: StartSolutions, values: list[Exact], prepared: Prepared
    ) -> _ParameterHomotopy:
        names = (*family.variables, *family.parameters)
        named = dict(zip(names, (*start.points.T, *start.values), strict=True))
        count = len(start.points)
        inverses = [np.ones(count) / denominator.evaluate(named) for denominator in family.denominators]
        points = np.column_stack([start.points, *inverses]) * 2.0 ** -np.array(prepared.exponents)
        return cls(family.lifted(), start, values, prepared, points, count)

    def addition(self, t: Expression) -> list[Expression]:
        lines = zip(self.family.parameters, self.start.values.tolist(), self.values, strict=True)
        moving = {
            name: between(constant(start), symbol(UNIT) * im + re, t) for name, start, (re, im) in lines
        }
        exponents = dict(zip(self.family.variables, self.prepared.exponents, strict=True))
        equations = rescale(substitute(self.family, moving), exponents, [0] * len(self.family))
        return [whole - target for whole, target in zip(equations, self.prepared.square, strict=True)]

    def roots(self, paths: NDArray[np.int64], level: int, precision: Precision, work: Work) -> Complexes:
        return self.points[paths]
