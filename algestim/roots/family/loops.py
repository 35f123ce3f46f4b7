"""Run monodromy on a family, and choose what shall show that it has found every root.

From the strongest down: a bound that is met, an exact count, a trace test, and the stopping rule. The rule
is quick, but is only relied on where nothing suggests that some roots are hard to reach, or where all else
would take too long.
"""

from __future__ import annotations

import numpy as np

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.algebra.polynomial import expand
from algestim.homotopy.parameter import stopping, trace
from algestim.homotopy.parameter.guesses import by_falling_rank, by_other_data
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Routes
from algestim.roots.evidence import Confirmation, Remark, RootBound, Standing
from algestim.roots.family import form
from algestim.roots.options import Settings
from algestim.runtime.schedule import LAST_BUDGET
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_FEW_PATHS = 200  # from scratch, so many cost less than setting up monodromy
# Shares of the last budget for a stronger check: beside a quick result, as a rule, and where there is doubt.
_BRIEF_SHARE, _USUAL_SHARE, _WARY_SHARE = 1 / 2000, 1 / 400, 1 / 40
_COUNTED_TERMS = 10_000
TRACE_PATHS = 150  # for each root

TRACE_TEST = Confirmation("A trace test in floating point shows that monodromy missed no root.")
COUNTED = Confirmation("A Gröbner basis modulo a random prime counts as many roots as monodromy found.")
STALLED = Remark("Monodromy stopped finding roots, but it can miss some.")
_UNCHECKED_BOUND = Remark(
    "Monodromy went on past the bound and found no further root. It can miss some, so a bound that is too "
    "low may have gone unnoticed."
)
_ALL_IN_REACH = Remark("The equations can be solved for some parameters, so loops can reach every root.")
_NONE_OUT_OF_REACH = Remark(
    "The parameters enter linearly, but not with a rank that is known to be constant. Loops may then be "
    "unable to reach some roots; simple ones were looked for from random starts, and multiple ones were not."
)
_LATE = Remark("Some roots were hard to reach, so others may have been missed.")

Checks = tuple[Remark, ...]


class Loops:
    """Each method gives the checks that the roots have passed, or None if a solve from scratch is better."""

    def __init__(self, monodromy: Monodromy, settings: Settings) -> None:
        self._monodromy, self._routes, self._system = monodromy, monodromy.routes, monodromy.routes.system
        self._budget, self._scratch_paths = LAST_BUDGET * settings.effort, form.bezout(self._system)
        self._most_paths = min(2 * self._scratch_paths + _FEW_PATHS, settings.max_paths)
        self._is_allowed = self._scratch_paths <= settings.max_paths

    @property
    def _found(self) -> int:
        return int(self._monodromy.counts.max())

    def checks(self, bound: RootBound | None, seeded: bool) -> Checks | None:
        """`seeded` says that the user gave roots to start from, to spare a long solve from scratch."""
        monodromy, small = self._monodromy, self._scratch_paths <= _FEW_PATHS
        if bound and 0 < bound.count < self._scratch_paths:
            if bound.standing is not Standing.ASSUMED:
                if monodromy.reaches(bound.count, self._most_paths):
                    return ()
            elif not small and monodromy.reaches(bound.count, self._most_paths):
                return self._past_the_bound()
        if small or monodromy.paths > self._most_paths:
            return None
        checks = self._without_a_bound()
        assumed = bound is not None and bound.standing is Standing.ASSUMED and bound.count == self._found
        if assumed and checks is not None and COUNTED not in checks:
            return (_UNCHECKED_BOUND,)  # a confirmation would turn the assumption into a proof
        if checks is None and seeded and not self._affords(self._scratch_paths, _WARY_SHARE):
            monodromy.reaches(np.inf, self._most_paths)
            return (STALLED,) if monodromy.paths <= self._most_paths else None
        return checks

    def _past_the_bound(self) -> Checks | None:
        """A user's bound may be too low, so only a count or a solve from scratch confirms it."""
        monodromy, in_reach = self._monodromy, form.is_irreducible(self._system)
        if not in_reach:
            monodromy.guess(by_other_data)
        monodromy.close()
        if (count := self._count(_BRIEF_SHARE)) is not None:
            return self._meet(count)
        trusted = in_reach and form.is_plain(self._system)
        if not trusted and self._affords(self._scratch_paths, _USUAL_SHARE):
            return None
        if monodromy.paths * self._routes.seconds < _BRIEF_SHARE * LAST_BUDGET / 4:
            stopping.settle(monodromy, self._most_paths)
        return (_UNCHECKED_BOUND,)

    def _without_a_bound(self) -> Checks | None:
        system, monodromy = self._system, self._monodromy
        in_reach, plain = form.is_irreducible(system), form.is_plain(system)
        trusted = in_reach and plain
        if (count := self._count(_BRIEF_SHARE if trusted else _USUAL_SHARE)) is not None:
            return self._meet(count)
        linear = form.is_linear(system) and not self._affords(self._scratch_paths, _USUAL_SHARE)
        if not (in_reach or linear) or form.is_delicate(system):
            return None
        stopped, wary = stopping.settle(monodromy, self._most_paths, not plain), not plain
        if stopped and not in_reach:
            ends = by_falling_rank(self._routes, monodromy.values, monodromy.rng(2), monodromy.work)
            monodromy.offer(ends)
            wary = wary or bool(len(ends))
            stopped = stopping.settle(monodromy, self._most_paths, not plain)
        if not self._found or monodromy.paths > self._most_paths:
            return None
        wary = wary or not stopped or stopping.came_late(monodromy)
        if wary and trusted and (count := self._count(_USUAL_SHARE)) is not None:
            return self._meet(count)
        verdict = self._stopping_rule(in_reach) if stopped else (STALLED,)
        share, found = _WARY_SHARE if wary else _USUAL_SHARE, self._found
        if form.is_graph(system) and self._affords(TRACE_PATHS * found, share):
            most_paths = min(monodromy.paths + share * self._budget / self._routes.seconds, self._most_paths)
            if trace.complete(monodromy, most_paths, monodromy.rng(3), monodromy.work):
                return (TRACE_TEST,)
        if self._found > found:
            stopped = stopping.settle(monodromy, self._most_paths, True)
            verdict = self._stopping_rule(in_reach) if stopped else (STALLED,)
        if wary and self._is_allowed and self._affords(self._scratch_paths, share if stopped else 1):
            return None
        return verdict

    def _stopping_rule(self, in_reach: bool) -> Checks:
        lost = stopping.lost_paths(self._monodromy)
        failures = f"at most {lost:,} failed path{'s' * (lost > 1)}" if lost else "no failed path"
        rule = Confirmation(
            f"Monodromy met its stopping rule: {stopping.QUIET_LOOPS} fresh loops in a row permuted the "
            f"known roots with {failures}, and {self._monodromy.progress.excursions:,} paths from far away "
            "brought no new one. This is weaker than a trace test."
        )
        late = (_LATE,) if stopping.came_late(self._monodromy) else ()
        return _ALL_IN_REACH if in_reach else _NONE_OUT_OF_REACH, rule, *late

    def _affords(self, paths: int, share: float) -> bool:
        return paths <= share * self._budget / self._routes.seconds

    def _meet(self, count: int) -> Checks | None:
        met = count and self._monodromy.reaches(count, self._most_paths) and count == self._found
        return (COUNTED,) if met else None

    def _count(self, share: float) -> int | None:
        """It gets little more than a solve from scratch would cost."""
        scratch = min(self._scratch_paths, self._budget / self._routes.seconds) * self._routes.seconds
        allowance = min(share * self._budget, max(scratch, _BRIEF_SHARE * self._budget))
        return exact_count(self._routes, allowance, self._monodromy.rng(4), self._monodromy.work)


def exact_count(routes: Routes, allowance: float, rng: np.random.Generator, work: Work) -> int | None:
    """Of the roots for random whole values, with multiplicity; None if that is infinite or takes long."""
    names = routes.system.parameters
    try:
        lifted = routes.at(
            dict(zip(names, rng.integers(1, 2**40, len(names)).tolist(), strict=True))
        ).lifted()
        polynomials = [expand(equation, lifted.variables, _COUNTED_TERMS) for equation in lifted]
    except InputError:  # too many terms
        return None
    if not all(polynomials):
        return None
    count = ModularRootCount(polynomials, int(rng.integers(2**32)))
    while not count.has_total and not count.curves and count.step(allowance, work):
        pass
    return int(count.total) if count.has_total and not count.curves else None
