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
from algestim.certification.certifier import PRECISE_BITS
from algestim.certification.enclosures import Enclosures
from algestim.homotopy.bound import Bound
from algestim.homotopy.engine import Findings, run_homotopy
from algestim.homotopy.parameter.routes import Complexes, Routes, Station, between, random_values
from algestim.kernels.precision import Exact, Precision
from algestim.roots.assembly import Account, assemble
from algestim.roots.checking import polished, with_conjugates
from algestim.roots.family.carrying import Carrier
from algestim.roots.family.generic import Generic, bezout
from algestim.roots.family.rows import Rows
from algestim.roots.family.screening import Screen
from algestim.roots.options import Settings
from algestim.roots.preparation import Prepared, prepare
from algestim.roots.result import Completeness, Roots
from algestim.roots.search import Search
from algestim.roots.solve import solve_system
from algestim.roots.sources import CheckedSource
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_DETOURS = 3
_CONVERGED_BITS = 100
_MOST_FAILURES = 2  # ends that more digits do not help: with more of them, the data are special
_NEARBY = 0.5  # a station's distance from a data set, relative to each value
# Starting afresh costs no more than the endgame, if it takes so few paths for each root, or so little time.
_SCRATCH_FACTOR = 20
_SCRATCH_SECONDS = 0.1


def near(values: NDArray[np.inexact], spread: NDArray[np.float64], rng: np.random.Generator) -> Complexes:
    """Random complex values about `values`. Those with no spread get one from their size, or the others'."""
    sizes = np.maximum(np.abs(values), spread)
    typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    spread = np.where(sizes > 0, np.maximum(spread, _NEARBY * sizes), _NEARBY * typical)
    return np.asarray(values + spread * random_values(rng, len(values)))


@dataclass(frozen=True)
class Rescue:
    carrier: Carrier
    generic: Generic
    screen: Screen
    bound: int | None
    settings: Settings
    work: Work

    def roots(self, data: Rows, ends: Enclosures) -> Roots:
        """For one data set, given where its paths have ended so far."""
        family, work = self.carrier.routes.system, self.work
        system, values = data.system(self.carrier.routes, 0), data.exact(0)
        real = family.is_real and bool(data.are_real()[0])
        rng = np.random.default_rng([self.settings.seed, 4])
        stations = []
        found = self._certified(ends, values, real)
        for _ in range(0 if real and len(family.variables) == 1 else _DETOURS):
            if len(found) >= len(ends) or not np.isfinite(nearest := data.nearest()[0]).all():
                break
            if carrier := self.carrier.moved(near(nearest, np.zeros(len(nearest)), rng), rng, work):
                stations.append(carrier.station)
                arrivals = carrier.carry(data.table(), np.array([real]), work)
                more = self._certified(arrivals.of(0), values, real)
                known, found = len(found), Enclosures.join([found, more]).distinct()
                if len(found) == known == len(more):  # two routes agree, so the data are to blame
                    break
        judged = real or not found.self_conjugate.any()  # which roots are real
        if judged and len(found) == len(ends):
            return self._assemble(data, system, found, self.generic.completeness)
        tried = []
        for roots in self._searches(data, system, [*stations, self.carrier.station]):
            if roots.completeness is not Completeness.INCOMPLETE and len(roots) >= len(found):
                return roots
            tried.append(roots)
        if judged or not tried:
            tried.append(self._assemble(data, system, found, Completeness.INCOMPLETE))
        return replace(max(tried, key=len), completeness=Completeness.INCOMPLETE)

    def _assemble(self, data: Rows, system: System, found: Enclosures, claim: Completeness) -> Roots:
        routes, values = self.carrier.routes, data.exact(0)
        found = polished(found, routes.certifier, self.work, values)
        paths = {"regular": len(found), "failed": max(self.generic.degree - len(found), 0)}
        account = Account(claim, paths, "native", self.settings.seed, bool(self.screen.has_curves(data)[0]))
        source = CheckedSource(routes.system, routes.certifier, found, values=values)
        return assemble(system, account, source, found.points, found.radii, real=found.self_conjugate)

    def _searches(self, data: Rows, system: System, stations: list[Station]) -> Iterator[Roots]:
        """The endgame and a solve from scratch, the cheaper one first."""
        routes = self.carrier.routes
        affordable = max(_SCRATCH_FACTOR * self.generic.degree, _SCRATCH_SECONDS / routes.seconds)
        cheap = len(system.variables) == 1 or bezout(routes.system) <= affordable
        for afresh in (cheap, not cheap):
            roots = None
            with contextlib.suppress(InputError):  # too many paths
                if afresh:
                    roots = solve_system(system, self.bound, self.settings, self.work)
                else:
                    roots = self._by_endgame(data, system, stations)
            if roots is not None:
                yield roots

    def _certified(self, ends: Enclosures, values: list[Exact], real: bool) -> Enclosures:
        """The distinct roots among the ends, with those that doubles cannot prove."""

        def closed(roots: Enclosures) -> Enclosures:
            return with_conjugates(roots.distinct()) if real else roots.distinct()

        certifier, found = self.carrier.routes.certifier, closed(ends[ends.proved])
        if len(found) >= len(ends):
            return found
        balls, failures = [], 0
        for point in ends.points[~ends.proved & np.isfinite(ends.points).all(axis=1)]:
            self.work.remaining()
            better, lengths = certifier.newton(point.tolist(), PRECISE_BITS, _CONVERGED_BITS, 8, values)
            converged = lengths and lengths[-1] <= -_CONVERGED_BITS
            if converged and (ball := certifier.enclose_precisely(better, PRECISE_BITS, values)):
                balls.append(ball)
            elif (failures := failures + 1) > _MOST_FAILURES:
                break
        return closed(Enclosures.join([found, Enclosures.from_balls(balls, ends.points.shape[1])]))

    def _by_endgame(self, data: Rows, system: System, stations: list[Station]) -> Roots | None:
        """Every isolated root is the end of as many paths as its multiplicity (Morgan and Sommese 1989)."""
        family = self.carrier.routes.system
        prepared = prepare(data.system(Routes(family.lifted()), 0), self.settings)
        if prepared is None or prepared.sliced:
            return None
        prepared = replace(prepared, source=system)
        starts = [_FromStation.of(family, station, data.exact(0), prepared) for station in stations]
        proved = self.generic.degree if self.generic.completeness is Completeness.PROVED else None
        return _SearchFrom(starts, prepared, proved, self.settings, self.work).roots()


@dataclass
class _FromStation:
    """A parameter homotopy, in the form of a start system for the scaled polynomial equations."""

    family: System
    station: Station
    values: list[Exact]
    prepared: Prepared
    points: Complexes
    count: int
    numbers: dict[str, Exact] = field(default_factory=dict)

    @classmethod
    def of(cls, family: System, station: Station, values: list[Exact], prepared: Prepared) -> _FromStation:
        names = (*family.variables, *family.parameters)
        named = dict(zip(names, (*station.points.T, *station.values), strict=True))
        count = len(station.points)
        inverses = [np.ones(count) / denominator.evaluate(named) for denominator in family.denominators]
        points = np.column_stack([station.points, *inverses]) * 2.0 ** -np.array(prepared.exponents)
        return cls(family.lifted(), station, values, prepared, points, count)

    def addition(self, t: Expression) -> list[Expression]:
        lines = zip(self.family.parameters, self.station.values.tolist(), self.values, strict=True)
        moving = {
            name: between(constant(start), symbol(UNIT) * im + re, t) for name, start, (re, im) in lines
        }
        exponents = dict(zip(self.family.variables, self.prepared.exponents, strict=True))
        equations = rescale(substitute(self.family, moving), exponents, [0] * len(self.family))
        return [whole - target for whole, target in zip(equations, self.prepared.square, strict=True)]

    def roots(self, paths: NDArray[np.int64], level: int, precision: Precision, work: Work) -> Complexes:
        return self.points[paths]


class _SearchFrom(Search):
    def __init__(
        self,
        starts: list[_FromStation],
        prepared: Prepared,
        bound: int | None,
        settings: Settings,
        work: Work,
    ) -> None:
        super().__init__(prepared, bound, settings, work)
        self._starts = starts

    def _native_runs(self) -> Iterator[Findings]:
        for start in self._starts:
            bound = Bound(self._prepared.polynomials, start.count)
            yield run_homotopy(self._certifier, start, bound, self._audit.wanted, self._depths, self._work)
