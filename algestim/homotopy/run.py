"""Track every path of a start system, and track again, with more care, those that fail or collide."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.expression import symbol
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures, first_overlap, shared
from algestim.homotopy.endgame.depths import Depths
from algestim.homotopy.endgame.endings import Endings, Paths, SingularEndpoint
from algestim.homotopy.endgame.tolerances import TOLERANCES
from algestim.homotopy.endgame.verdicts import Endgame
from algestim.homotopy.monomial_bound import MonomialBound
from algestim.homotopy.start.systems import Start
from algestim.homotopy.tracker import StepControl
from algestim.homotopy.tracking import Tracked, step_control, track_paths
from algestim.kernels.pieces import tracking_price
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, OCTO_DOUBLE, Precision, Table, leading
from algestim.kernels.program import TIME, compile_program
from algestim.runtime.schedule import Paced
from algestim.runtime.work import Work

_BATCH = 2**14  # paths held in memory at a time
_BEGIN = 1 - 1e-9  # t/(1 - t) is then so large that g's roots are within Newton's reach
_LATE = 1e-2  # a path that is stuck below this t is the endgame's business
_LAST_TRY = 1e-16  # the t to which a start that gives way follows its late paths
_LAST_TRY_STEPS = 200
_FEW = 64  # late paths, from which Newton's method is tried before the endgame
_ROUNDS = ((0, DOUBLE), (1, DOUBLE), (1, DOUBLE_DOUBLE), (2, DOUBLE_DOUBLE), (2, OCTO_DOUBLE))
# A failed path was lost before the endgame, and an undecided one in it.
_FAILED, _UNDECIDED, _UNFINISHED, _REGULAR, _SINGULAR, _DIVERGED = range(6)


@dataclass(frozen=True)
class RunResult:
    """What one run of an engine found. Every path is counted once, in `endpoints` or in `outcomes`."""

    origin: str  # completes the phrase "paths ..."
    roots: Enclosures  # simple, certified and distinct
    endpoints: list[SingularEndpoint]  # one for each path to a singular point
    outcomes: Counter[str]
    samples: NDArray[np.complex128]  # some points far along diverging paths
    gave_way: bool = False


class Run:
    """All paths from one start system to the certifier's system. It can be dropped after any piece.

    A `replaceable` run gives way, and leaves its late paths unfinished, if a polyhedral one with fewer paths
    can follow: terms of g that outgrow f's own hide a huge root for longer than the endgame allows for.
    """

    def __init__(
        self,
        certifier: Certifier,
        start: Start,
        bound: MonomialBound,
        depths: Depths,
        last_budget: float,
        work: Work,
        replaceable: bool = False,
    ) -> None:
        self._certifier, self._start, self._bound, self._replaceable = certifier, start, bound, replaceable
        self._last_budget, self._work = last_budget, work
        self._endgame = Endgame(certifier, start, depths, last_budget, work)
        system = certifier.system
        n = len(system.variables)
        equations = [f + g for f, g in zip(system, start.addition(symbol(TIME)), strict=True)]
        self.program = compile_program(equations, system.variables, numbers=start.numbers)
        self._outcomes = np.full(start.count, _UNFINISHED, np.int8)
        # A certified root stays even when its path is tracked again; it then belongs to no path, -1.
        self._roots, self._reached_by = [Enclosures.empty(n)], [np.zeros(0, np.int64)]
        self._first: NDArray[np.int64] | None = None
        self._distinct = self._roots[0]
        self._endpoints: dict[int, SingularEndpoint] = {}
        self._marks, self._marked = np.zeros((0, 1), complex), np.zeros(0, np.int64)
        self._cleared = np.zeros(0, np.int64)
        self._samples = np.zeros((0, n), complex)

    @property
    def roots(self) -> Enclosures:
        """The distinct simple roots so far."""
        self._merged()
        return self._distinct

    @property
    def _gives_way(self) -> bool:
        return self._replaceable and 0 < self._bound.count < self._start.count

    def pieces(self) -> Paced[None]:
        """Track every path, and then, with more and more care, those that are suspect."""
        todo: range | NDArray[np.int64] = range(self._start.count)
        for level, precision in _ROUNDS:
            if level:
                todo = self._suspects()
                if self._gives_way or precision == OCTO_DOUBLE:  # the endgame has had every precision at hand
                    todo = todo[self._outcomes[todo] != _UNDECIDED]
                price = len(todo) * tracking_price(self.program, precision)
                if not 0 < price <= self._last_budget / 2 or (self._gives_way and precision != DOUBLE):
                    return
                yield price
                self._forget(todo)
            yield from self._follow(todo, level, precision)
            yield 0

    def _follow(self, todo: range | NDArray[np.int64], level: int, precision: Precision) -> Paced[None]:
        late: list[Paths] = []
        for offset in range(0, len(todo), _BATCH):
            batch, last = todo[offset : offset + _BATCH], offset + _BATCH >= len(todo)
            paths = np.arange(batch.start, batch.stop) if isinstance(batch, range) else batch
            with self._work.stage("Tracking paths", offset, len(todo), _BATCH):
                late += self._to_the_end(paths, level, precision)
            if (count := sum(map(len, late))) and (last or count >= _BATCH):
                yield from self._finish(Paths.join(late), level, precision)
                late = []

    def _to_the_end(self, paths: NDArray[np.int64], level: int, precision: Precision) -> list[Paths]:
        """Record the paths that arrive at a certified root, and return any for the endgame."""
        points, first_stop = (
            self._start.roots(paths, level, precision, self._work),
            10.0**-TOLERANCES.first_depth,
        )
        self._outcomes[paths] = _FAILED
        tracked = self._track(
            paths, points, _BEGIN, step_control(level, precision, give_up=first_stop), precision
        )
        late = (tracked.s < _LATE) & (self._outcomes[paths] != _REGULAR)
        if not late.any():
            return []
        self._outcomes[paths[late]] = _UNFINISHED
        times = np.maximum(tracked.s_before[late], first_stop * (1 + 1e-9))
        return [Paths.at(paths[late], tracked.before[late], times)]

    def _track(
        self, paths: NDArray[np.int64], points: Table, begin: Any, control: StepControl, precision: Precision
    ) -> Tracked:
        # A path that is still suspect may have jumped in its very last step, which the endgame never takes.
        end = 0.0 if precision == DOUBLE else _LATE / 10
        tracked = track_paths(self.program, points, begin, end, control, self._work, precision=precision)
        arrived = np.flatnonzero(tracked.s == 0)
        roots = self._certifier.enclose(leading(tracked.points[arrived]), self._work)
        self._add_roots(paths[arrived[roots.proved]], roots[roots.proved])
        return tracked

    def _finish(self, late: Paths, level: int, precision: Precision) -> Paced[None]:
        """Find the ends of the paths that slowed down near t = 0."""
        near = self._bound.is_near(len(self.roots))
        if near and len(late) == self._bound.count - len(self.roots) <= _FEW and self._leap(late):
            return
        if not self._gives_way:
            for price in self._endgame.finish(late, level, precision):
                self._record_settled(self._endgame.endings)
                yield price
                if self._gives_way:  # the mixed volume has become known meanwhile
                    break
            else:
                self._outcomes[late.numbers[self._outcomes[late.numbers] == _UNFINISHED]] = _UNDECIDED
                self._record(self._endgame.endings)
                return
        if not self._bound.is_near(len(self.roots)):
            return
        late = late[self._outcomes[late.numbers] == _UNFINISHED]
        yield len(late) * tracking_price(self.program, precision)
        control = step_control(level, precision, give_up=_LAST_TRY, most_steps=_LAST_TRY_STEPS)
        self._track(late.numbers, late.points, np.exp(late.s), control, precision)

    def _leap(self, late: Paths) -> bool:
        """Newton's method from where the last paths stopped. It counts only if its roots meet the bound."""
        roots = self._certifier.enclose(leading(late.points), self._work)
        met = roots.proved.all() and len(Enclosures.join([self.roots, roots]).distinct()) == self._bound.count
        if met:
            self._add_roots(late.numbers, roots)
        return bool(met)

    def _add_roots(self, paths: NDArray[np.int64], roots: Enclosures) -> None:
        self._outcomes[paths] = _REGULAR
        self._roots.append(roots)
        self._reached_by.append(paths)
        self._first = None

    def _record_settled(self, endings: Endings) -> None:
        """Take the verdicts that the endgame never revises."""
        while endings.regular:
            self._add_roots(*endings.regular.pop(0))
        while endings.diverged:
            self._outcomes[endings.diverged.pop()] = _DIVERGED

    def _record(self, endings: Endings) -> None:
        self._record_settled(endings)
        self._outcomes[list(endings.singular)] = _SINGULAR
        self._endpoints |= endings.singular
        for paths, points in endings.passing:
            # To save memory, paths are compared by one number, a projection of their points.
            with np.errstate(all="ignore"):
                directions = np.nan_to_num(points / np.abs(points) * (1 + 0.1j * np.log(np.abs(points))))
            marks = (directions * np.exp(1j * np.arange(points.shape[1]) ** 1.5)).sum(axis=1, keepdims=True)
            self._marks, self._marked = np.vstack([self._marks, marks]), np.concatenate([self._marked, paths])
            self._samples = np.vstack([self._samples, points[self._outcomes[paths] == _DIVERGED]])[:_BATCH]

    def _forget(self, paths: NDArray[np.int64]) -> None:
        self._outcomes[paths] = _FAILED
        for reached_by in self._reached_by:
            reached_by[np.isin(reached_by, paths)] = -1
        for path in self._endpoints.keys() & set(paths.tolist()):
            del self._endpoints[path]
        kept = ~np.isin(self._marked, paths)
        self._marks, self._marked = self._marks[kept], self._marked[kept]

    def _merged(self) -> tuple[Enclosures, NDArray[np.int64], NDArray[np.int64]]:
        """All roots so far, the path that reached each, and each one's first of the same."""
        if self._first is None:
            self._roots, self._reached_by = [Enclosures.join(self._roots)], [np.concatenate(self._reached_by)]
            self._first = self._roots[0].first_of_same()
            self._distinct = self._roots[0][self._first == np.arange(len(self._first))]
        return self._roots[0], self._reached_by[0], self._first

    def _suspects(self) -> NDArray[np.int64]:
        """Paths that failed, or that ran into another: paths never meet, so one of the two has jumped."""
        _, reached_by, first = self._merged()
        twice = reached_by[reached_by >= 0][shared(np.unique(first[reached_by >= 0], return_inverse=True)[1])]
        met = self._marked[
            shared(first_overlap(self._marks, np.full(self._marks.shape, TOLERANCES.collision)))
        ]
        # Paths that are as close again after more care really are that close.
        met, self._cleared = np.setdiff1d(met, self._cleared), np.union1d(met, self._cleared)
        return np.unique(np.concatenate([np.flatnonzero(self._outcomes <= _UNDECIDED), twice, met]))

    def result(self) -> RunResult:
        _, reached_by, first = self._merged()
        regular = int(np.count_nonzero(np.bincount(first[reached_by >= 0])))
        tally = np.bincount(self._outcomes, minlength=6).tolist()
        # A root that no path reaches any more shows that some path is wrongly taken to diverge.
        diverged = max(0, tally[_DIVERGED] - (len(self.roots) - regular))
        outcomes = {"regular": regular, "diverged": diverged, "unfinished": tally[_UNFINISHED]}
        outcomes["failed"] = self._start.count - sum(outcomes.values()) - len(self._endpoints)
        occurring = Counter({outcome: count for outcome, count in outcomes.items() if count > 0})
        endpoints, origin = list(self._endpoints.values()), f"from {self._start.name}"
        return RunResult(origin, self.roots, endpoints, occurring, self._samples, self._gives_way)
