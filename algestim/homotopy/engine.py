"""Track every path of a start system, and track again, with more care, those that fail or collide."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.expression import symbol
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures, first_overlap, shared
from algestim.homotopy.bound import Bound
from algestim.homotopy.endgame.depths import Depths
from algestim.homotopy.endgame.endings import Endings, Limit, Paths
from algestim.homotopy.endgame.verdicts import FIRST_DEPTH, Endgame, Wanted
from algestim.homotopy.start.systems import Start
from algestim.homotopy.tracker import Steering
from algestim.homotopy.tracking import Tracked, care, track_paths
from algestim.kernels.pieces import path_seconds
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, Precision, Table, leading
from algestim.kernels.program import TIME, compile_program
from algestim.runtime.work import Work

_BATCH = 2**14  # paths held in memory at a time
_BEGIN = 1 - 1e-9  # t/(1 - t) is then so large that g's roots are within Newton's reach
_LATE = 1e-2  # a path that is stuck below this t is the endgame's business
_LAST_TRY = 1e-16  # the t to which a start that gives way follows its late paths
_LAST_TRY_STEPS = 200
_POLYHEDRAL_SECONDS = 0.008  # for setting up the run that follows it
_FEW = 64
_COLLISION = 1e-9  # relative distance between two paths at the first checkpoint
_RESCUING_SECONDS = 60.0
_ROUNDS = ((0, DOUBLE), (1, DOUBLE), (1, DOUBLE_DOUBLE), (2, DOUBLE_DOUBLE), (2, Precision(320)))
_FAILED, _UNDECIDED, _REGULAR, _SINGULAR, _DIVERGED = range(5)


@dataclass(frozen=True)
class Findings:
    """What one run of an engine found. Every path is counted once, in `limits` or one of the counts."""

    roots: Enclosures  # simple, certified and distinct
    limits: list[Limit]  # one for each path to a singular point
    regular: int
    diverged: int
    failed: int
    samples: NDArray[np.complex128]  # some points far along diverging paths
    spurious: int = 0  # points that an engine proposed and that are no solutions

    @classmethod
    def of_no_paths(cls, unknowns: int) -> Findings:
        return cls(Enclosures.from_balls([], unknowns), [], 0, 0, 0, np.zeros((0, unknowns), complex))


def run_homotopy(
    certifier: Certifier,
    start: Start,
    bound: Bound,
    counted: Wanted,
    depths: Callable[[], Depths],
    work: Work,
    *,
    replaceable: bool = False,
) -> Findings:
    """Solve the certifier's system.

    The run ends early once it meets the `bound`, or once `counted` wants no more roots and so answers for the
    other paths. A `replaceable` start leaves its late paths as failed if a polyhedral one, with fewer paths,
    could follow: terms of g that outgrow f's own hide a huge root for longer than the endgame allows for.
    """
    endgame = cache(lambda: Endgame(certifier, start, depths(), work))
    run = _Run(certifier, start, bound, counted, endgame, work, replaceable)
    todo: range | NDArray[np.int64] = range(start.count)
    for level, precision in _ROUNDS:
        if level and (run.gives_way or not precision.compiled):
            todo = run.not_undecided(np.asarray(todo))
        seconds = len(todo) * path_seconds(run.program, precision)
        if not len(todo) or (run.gives_way and precision != DOUBLE):
            break
        if level and (run.missing(seconds) <= 0 or (seconds > _RESCUING_SECONDS and not precision.compiled)):
            break
        run.follow(todo, level, precision)
        todo = run.suspects()
    return run.findings()


class _Run:
    def __init__(
        self,
        certifier: Certifier,
        start: Start,
        bound: Bound,
        counted: Wanted,
        endgame: Callable[[], Endgame],
        work: Work,
        replaceable: bool,
    ) -> None:
        self._certifier, self._start, self._bound, self._replaceable = certifier, start, bound, replaceable
        self._counted, self._endgame, self._work = counted, endgame, work
        system = certifier.system
        n = len(system.variables)
        equations = [f + g for f, g in zip(system, start.addition(symbol(TIME)), strict=True)]
        self.program = compile_program(equations, system.variables, numbers=start.numbers)
        self._outcomes = np.full(start.count, _FAILED, np.int8)
        # A certified root stays even when its path is tracked again; it then belongs to no path, -1.
        self._roots, self._reached_by = [Enclosures.from_balls([], n)], [np.zeros(0, np.int64)]
        self._first: NDArray[np.int64] | None = None
        self._limits: dict[int, Limit] = {}
        self._marks, self._marked = np.zeros((0, 1), complex), np.zeros(0, np.int64)
        self._cleared = np.zeros(0, np.int64)
        self._samples = np.zeros((0, n), complex)

    @property
    def gives_way(self) -> bool:
        return self._replaceable and 0 < self._bound.structural < self._start.count

    def follow(self, todo: range | NDArray[np.int64], level: int, precision: Precision) -> None:
        if not isinstance(todo, range):
            self._forget(todo)
        late: list[Paths] = []
        for offset in range(0, len(todo), _BATCH):
            with self._work.stage("Tracking paths", offset, len(todo), _BATCH):
                batch = todo[offset : offset + _BATCH]
                paths = np.arange(batch.start, batch.stop) if isinstance(batch, range) else batch
                late.append(self._to_the_end(paths, level, precision))
                last = offset + _BATCH >= len(todo)
                if last or sum(map(len, late)) >= _BATCH:
                    self._finish(Paths.join(late), level, precision, last)
                    late = []

    def _to_the_end(self, paths: NDArray[np.int64], level: int, precision: Precision) -> Paths:
        """Record the paths that arrive at a certified root, and return those for the endgame."""
        points, first_stop = self._start.roots(paths, level, precision, self._work), 10.0**-FIRST_DEPTH
        tracked = self._track(paths, points, _BEGIN, care(level, precision, give_up=first_stop), precision)
        late = (tracked.s < _LATE) & (self._outcomes[paths] != _REGULAR)
        self._outcomes[paths[late]] = _UNDECIDED
        return Paths.at(
            paths[late], tracked.before[late], np.maximum(tracked.s_before[late], first_stop * (1 + 1e-9))
        )

    def _track(
        self, paths: NDArray[np.int64], points: Table, begin: Any, steering: Steering, precision: Precision
    ) -> Tracked:
        # A path that is still suspect may have jumped in its very last step, which the endgame never takes.
        end = 0.0 if precision == DOUBLE else _LATE / 10
        tracked = track_paths(self.program, points, begin, end, steering, self._work, precision=precision)
        arrived = np.flatnonzero(tracked.s == 0)
        roots = self._certifier.enclose(leading(tracked.points[arrived]), self._work)
        self._add_roots(paths[arrived[roots.proved]], roots[roots.proved])
        return tracked

    def _finish(self, late: Paths, level: int, precision: Precision, last: bool) -> None:
        """Try what may make the endgame needless, cheapest first."""
        if last and 0 < len(late) == self._bound.missing(self._count()) <= _FEW:
            self._leap(late.numbers, late.points)
        if not len(late) or (last and self._full()):
            return
        seconds = len(late) * path_seconds(self.program)
        if last:
            self._bound.tighten(seconds, self._work)
        if last and self._full():
            return
        if self.gives_way:
            steering = care(level, precision, give_up=_LAST_TRY, most_steps=_LAST_TRY_STEPS)
            self._track(late.numbers, late.points, np.exp(late.s), steering, precision)
            self.missing(seconds + _POLYHEDRAL_SECONDS)  # an exact count may spare that run
        else:
            wanted = partial(self._wanted, all_new=level == 0 and last)
            self._record(self._endgame().finish(late, level, precision, wanted))

    def _leap(self, paths: NDArray[np.int64], points: Table) -> None:
        """Newton's method from where the last paths stopped. It counts only if it meets the bound."""
        roots = self._certifier.enclose(leading(points), self._work)
        if roots.proved.all() and self._bound.met_by(
            len(Enclosures.join([self._merged()[0], roots]).distinct())
        ):
            self._add_roots(paths, roots)

    def _add_roots(self, paths: NDArray[np.int64], roots: Enclosures) -> None:
        self._outcomes[paths] = _REGULAR
        self._roots.append(roots)
        self._reached_by.append(paths)
        self._first = None

    def _record(self, endings: Endings) -> None:
        for paths, roots in endings.regular:
            self._add_roots(paths, roots)
        for paths in endings.diverged:
            self._outcomes[paths] = _DIVERGED
        self._outcomes[list(endings.singular)] = _SINGULAR
        self._limits |= endings.singular
        for paths, points in endings.passing:
            # One number stands for a point, so that paths which lead nowhere cost next to no memory.
            with np.errstate(all="ignore"):
                directions = np.nan_to_num(points / np.abs(points) * (1 + 0.1j * np.log(np.abs(points))))
            marks = (directions * np.exp(1j * np.arange(points.shape[1]) ** 1.5)).sum(axis=1, keepdims=True)
            self._marks, self._marked = np.vstack([self._marks, marks]), np.concatenate([self._marked, paths])
            self._samples = np.vstack([self._samples, points[self._outcomes[paths] == _DIVERGED]])[:_BATCH]

    def _forget(self, paths: NDArray[np.int64]) -> None:
        self._outcomes[paths] = _FAILED
        for reached_by in self._reached_by:
            reached_by[np.isin(reached_by, paths)] = -1
        for path in self._limits.keys() & set(paths.tolist()):
            del self._limits[path]
        kept = ~np.isin(self._marked, paths)
        self._marks, self._marked = self._marks[kept], self._marked[kept]

    def _merged(self) -> tuple[Enclosures, NDArray[np.int64], NDArray[np.int64]]:
        """All roots so far, the path that reached each, and each one's first of the same."""
        if self._first is None:
            self._roots, self._reached_by = [Enclosures.join(self._roots)], [np.concatenate(self._reached_by)]
            self._first = self._roots[0].first_of_same()
        return self._roots[0], self._reached_by[0], self._first

    def _count(self) -> int:
        first = self._merged()[2]
        return int(np.count_nonzero(first == np.arange(len(first))))

    def missing(self, seconds: float = 0, arrived: int = 0) -> float:
        """How many more simple roots would make the other paths needless, which would cost `seconds`."""
        count = self._count() + arrived
        missing = self._bound.missing(count)
        return min(missing, self._counted(count, seconds)) if missing > 0 else 0

    def _wanted(self, arrived: int, seconds: float, *, all_new: bool) -> float:
        """Later rounds may find old roots again, so only the first can count on new ones."""
        missing = self.missing(seconds, arrived * all_new)
        return missing if all_new or missing <= 0 else math.inf

    def _full(self) -> bool:
        return self.missing() <= 0

    def suspects(self) -> NDArray[np.int64]:
        """Paths that failed, or that ran into another: paths never meet, so one of the two has jumped."""
        if self._full():
            return np.zeros(0, np.int64)
        _, reached_by, first = self._merged()
        twice = reached_by[reached_by >= 0][shared(np.unique(first[reached_by >= 0], return_inverse=True)[1])]
        met = self._marked[shared(first_overlap(self._marks, np.full(self._marks.shape, _COLLISION)))]
        # Paths that are as close again after more care really are that close.
        met, self._cleared = np.setdiff1d(met, self._cleared), np.union1d(met, self._cleared)
        return np.unique(np.concatenate([np.flatnonzero(self._outcomes <= _UNDECIDED), twice, met]))

    def not_undecided(self, paths: NDArray[np.int64]) -> NDArray[np.int64]:
        """Without those that only the endgame failed, which has had every precision at hand."""
        return paths[np.not_equal(self._outcomes[paths], _UNDECIDED)]

    def findings(self) -> Findings:
        roots, reached_by, first = self._merged()
        roots = roots[first == np.arange(len(first))]
        if self._full():
            return Findings(roots, [], len(roots), self._start.count - len(roots), 0, self._samples[:0])
        regular = len(np.unique(first[reached_by >= 0]))
        diverged = int(np.count_nonzero(self._outcomes == _DIVERGED))
        # A root that no path reaches any more shows that some path is wrongly taken to diverge.
        diverged = max(0, diverged - (len(roots) - regular))
        failed = self._start.count - regular - diverged - len(self._limits)
        return Findings(roots, list(self._limits.values()), regular, diverged, failed, self._samples)
