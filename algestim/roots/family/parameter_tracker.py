"""Carry all roots from start values to many data sets at once; lanes hold paths of different data sets."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures, fixed_turns, shared
from algestim.homotopy.parameter.routes import ROUNDS, Complexes, Routes, StartSolutions, random_values
from algestim.kernels.precision import Table
from algestim.roots.checking.points import with_conjugates
from algestim.roots.family.orbits import Orbits
from algestim.runtime.work import Work

_LEG = math.log(30)  # the most that a parameter grows or shrinks on one straight line
_MOST_LEGS = 40


@dataclass(frozen=True)
class Arrivals:
    """Arrays (data set, path, unknown). A data set is `settled` if its roots are certified and distinct."""

    points: Complexes
    radii: NDArray[np.float64]
    settled: NDArray[np.bool_]

    def of(self, row: int | slice) -> Enclosures:
        n = self.points.shape[2]
        return Enclosures.of(self.points[row].reshape(-1, n), self.radii[row].reshape(-1, n))


@dataclass(frozen=True)
class ParameterTracker:
    routes: Routes
    start: StartSolutions
    orbits: Orbits

    def carry(self, ends: Table, real: NDArray[np.bool_], work: Work) -> Arrivals:
        """`ends` is a table with a row for each data set; `real` marks those whose equations are real."""
        routes, start, orbits = self.routes, self.start, self.orbits
        count, (degree, n) = len(ends), start.points.shape
        shape = count, degree, n
        arrivals = Arrivals(np.empty(shape, complex), np.empty(shape), np.zeros(count, bool))
        lost = np.ones((count, degree), bool)
        for level, precision in ROUNDS:
            owner, paths = np.nonzero(lost)
            if not len(owner) or work.stop[0]:
                break
            due = np.zeros_like(lost)
            due[owner, orbits.leader[paths]] = True
            (owner, paths), rows = np.nonzero(due), np.flatnonzero(lost.any(axis=1))
            arrivals.points[owner, paths] = routes.track(
                start.points[paths], start.values, ends, owner, work, level, precision, start.floor
            )
            points = orbits.filled(arrivals.points[rows]).reshape(-1, n)
            found = routes.enclose(points, ends, np.repeat(rows, degree), work)
            arrivals.points[rows] = found.points.reshape(-1, degree, n)
            arrivals.radii[rows] = found.radii.reshape(-1, degree, n)
            lost = _settle(arrivals, rows, real)
        return arrivals

    def moved(self, values: Complexes, rng: np.random.Generator, work: Work) -> ParameterTracker | None:
        """The same, starting from other complex values, or None if a root is lost on the way."""
        tracker = self
        for stop in _stops(self.start.values, values, rng):
            arrivals = tracker.carry(stop[None, :, None], np.zeros(1, bool), work)
            if not arrivals.settled[0]:
                return None
            # Paths that jump can only swap their ends, but that would mix up the orbits.
            points = arrivals.points[0]
            orbits = Orbits.of(points, self.orbits.symmetries)
            tracker = ParameterTracker(self.routes, StartSolutions(stop, points), orbits)
        return tracker


def legs(start: Complexes, end: Complexes) -> int:
    """How many straight lines it takes to change scale gently."""
    return max(1, math.ceil(min(np.abs(np.log(np.abs(end) / np.abs(start))).max() / _LEG, _MOST_LEGS)))


def _stops(start: Complexes, end: Complexes, rng: np.random.Generator) -> Iterator[Complexes]:
    count = legs(start, end)
    for share in np.arange(1, count) / count:
        yield np.abs(start) ** (1 - share) * np.abs(end) ** share * random_values(rng, len(start))
    yield end


def _settle(arrivals: Arrivals, rows: NDArray[np.int64], real: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark which of these data sets have all their roots. Returns the others' failed and colliding paths."""
    points, radii = arrivals.points[rows], arrivals.radii[rows]
    apart = _plainly_apart(points, radii)
    arrivals.settled[rows[apart]] = True
    lost = np.zeros(arrivals.points.shape[:2], bool)
    for row in rows[~apart].tolist():
        ends = arrivals.of(row)
        proved = np.flatnonzero(ends.proved)
        first = ends[proved].first_of_same()
        roots = ends[proved[first == np.arange(len(first))]]
        if real[row] and len(roots) < len(ends):
            roots = with_conjugates(roots)
        if len(roots) == len(ends):
            arrivals.points[row], arrivals.radii[row], arrivals.settled[row] = roots.points, roots.radii, True
        else:
            lost[row] = True
            lost[row, proved[~shared(first)]] = False
    return lost


def _plainly_apart(points: Complexes, radii: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each data set, whether the shadows of its roots' discs on one line are disjoint."""
    turns = fixed_turns(points.shape[2], 7)
    with np.errstate(all="ignore"):
        centres = (points * turns).real.sum(axis=2)
        reach = (radii + 1e-14 * np.abs(points)).sum(axis=2) * (1 + 1e-12)
        order = np.argsort(centres, axis=1)
        centres, reach = np.take_along_axis(centres, order, 1), np.take_along_axis(reach, order, 1)
        gaps = np.diff(centres, axis=1) > reach[:, 1:] + reach[:, :-1]
    return np.asarray(gaps.all(axis=1) & np.isfinite(reach).all(axis=1))
