"""Run monodromy on a family, and choose what shall show that it has found every root.

From the strongest down: a bound that is met, an exact count, a trace test, and the stopping rule. The rule
is quick. The others get a brief try, and a longer one where the rule leaves doubt.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.homotopy.parameter import stopping, trace
from algestim.homotopy.parameter.guesses import by_falling_rank, by_other_data
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Routes
from algestim.homotopy.start.planning import check_paths
from algestim.roots.evidence import Confirmation, Remark, RootBound, Standing
from algestim.roots.family import form
from algestim.roots.options import Settings
from algestim.runtime.schedule import BRIEF_BUDGET, FIRST_BUDGET, LAST_BUDGET, MEDIUM_BUDGET, SHORT_BUDGET
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_FEW_PATHS = 200  # from scratch, so many cost less than setting up monodromy
# Budgets for a stronger check: where the stopping rule will do, and where it does not apply. Where it leaves
# doubt, the check gets the medium budget.
_WITH_RULE, _WITHOUT_RULE = 1.2 * BRIEF_BUDGET, 0.3 * SHORT_BUDGET
_COUNTED_TERMS = 10_000
_COUNTING_PRICE = 2.5e-7  # the least for a Gröbner basis: for each unknown, times the square of the count
_TRACE_PATHS = 150  # for each root
_GUESSES_AT_COMPONENTS = 96

TRACE_TEST = Confirmation("A trace test in floating point shows that monodromy missed no root.")
COUNTED = Confirmation("A Gröbner basis modulo a random prime counts as many roots as monodromy found.")
STALLED = Remark("Monodromy stopped finding roots, but it can miss some.")
_UNCHECKED_BOUND = Remark(
    "Monodromy went on past the bound and found no further root. It can miss some, so a bound that is too "
    "low may have gone unnoticed."
)
_OTHER_COMPONENTS = Remark(
    "The parameters enter linearly, but not with a rank that is known to be constant. Loops may then be "
    "unable to reach some roots; simple ones were looked for from random starts, and multiple ones were not."
)
_LATE = Remark("Some roots were hard to reach, so others may have been missed.")

Checks = tuple[Remark, ...]


class Loops:
    """Each method gives the checks that the roots have passed, or None if a solve from scratch is better."""

    def __init__(self, monodromy: Monodromy, settings: Settings, from_scratch: bool) -> None:
        self._monodromy, self._routes, self._system = monodromy, monodromy.routes, monodromy.routes.system
        self._effort, self._from_scratch = settings.effort, from_scratch
        self._scratch_paths = form.bezout(self._routes) if from_scratch else math.inf
        self._most_paths = min(2 * self._scratch_paths + _FEW_PATHS, settings.max_paths)
        self._is_allowed = self._scratch_paths <= settings.max_paths

    def checks(self, bound: RootBound | None, seeded: bool) -> Checks | None:
        """`seeded` says that the user gave roots to start from, to spare a long solve from scratch."""
        monodromy, small = self._monodromy, self._scratch_paths <= _FEW_PATHS
        is_assumed = bound is not None and bound.standing is Standing.ASSUMED
        is_useful = bound is not None and 0 < bound.count < self._scratch_paths and not (small and is_assumed)
        if bound and is_useful and monodromy.reaches(bound.count, self._most_paths):
            return self._past_the_bound() if is_assumed else ()
        checks = None if small else self._without_a_bound()
        if checks is None and (not self._from_scratch or (seeded and not self._is_quick(MEDIUM_BUDGET))):
            monodromy.reaches(math.inf, self._most_paths)
            if not self._from_scratch:
                check_paths(monodromy.paths, int(self._most_paths), "at least ")
            checks = (STALLED,) if monodromy.paths <= self._most_paths else None
        if bound and is_assumed and bound.count == monodromy.count and checks and COUNTED not in checks:
            return (_UNCHECKED_BOUND,)  # a confirmation would turn the assumption into a proof
        return checks

    def _past_the_bound(self) -> Checks | None:
        """A user's bound may be too low, so only a count or a solve from scratch confirms it."""
        if (count := self._count(_WITH_RULE)) is not None:
            return self._meet(count)
        self._monodromy.close()
        if self._is_quick(_WITHOUT_RULE):
            return None
        if self._monodromy.paths * self._routes.price < FIRST_BUDGET * max(self._effort, 1):
            self._settle()
        return (_UNCHECKED_BOUND,)

    def _without_a_bound(self) -> Checks | None:
        system, monodromy = self._system, self._monodromy
        is_irreducible = form.is_irreducible(system)
        is_last_resort = self._from_scratch and form.is_linear(system) and not self._is_quick(_WITHOUT_RULE)
        suits_rule = (is_irreducible or is_last_resort) and not form.is_delicate(self._routes)
        if suits_rule and not monodromy.close(self._most_paths):
            return None
        if (count := self._count(_WITH_RULE if suits_rule else _WITHOUT_RULE)) is not None:
            return self._meet(count)
        if not suits_rule:
            return None
        strays = 0  # roots at which the parameters lose rank; they show that there are several components
        if not is_irreducible:
            monodromy.guess(partial(by_other_data, count=_GUESSES_AT_COMPONENTS))
            strays = monodromy.guess(by_falling_rank)
        stopping.widen_until_quiet(monodromy, self._most_paths)
        if stopping.came_late(monodromy) and self._is_quick(MEDIUM_BUDGET):
            return None  # the far loops would take longer
        is_met = self._settle()
        is_sure = is_met and not stopping.is_doubtful(monodromy) and not strays
        if not monodromy.count or monodromy.paths > self._most_paths:
            return None
        if not is_sure and (count := self._count(_WITHOUT_RULE)) is not None:
            return self._meet(count)
        found, budget = monodromy.count, _WITH_RULE if is_sure else MEDIUM_BUDGET
        if form.is_graph(system) and _TRACE_PATHS * found <= (paths := self._paths_for(budget)):
            most_paths = min(monodromy.paths + paths, self._most_paths)
            if trace.complete(monodromy, most_paths, monodromy.rng(3), monodromy.work):
                return (TRACE_TEST,)
        if not (self._settle() if monodromy.count > found else is_met):
            return None if self._is_quick(LAST_BUDGET) else (STALLED,)
        if strays or stopping.is_doubtful(monodromy):
            return None if self._is_quick(MEDIUM_BUDGET) else (*self._stopping_rule(is_irreducible), _LATE)
        return self._stopping_rule(is_irreducible)

    def _settle(self) -> bool:
        return stopping.settle(self._monodromy, self._most_paths, self._effort)

    def _stopping_rule(self, is_irreducible: bool) -> Checks:
        lost, now = stopping.failures_allowed(self._monodromy), self._monodromy.progress
        failures = f"at most {lost:,} failed path{'s' * (lost > 1)}" if lost else "no failed path"
        near = f"{stopping.QUIET_LOOPS} fresh loops in a row led only to known roots, with {failures}, and "
        near *= now.was_quiet and now.far_loops == now.idle_loops  # else roots were found after those loops
        rule = Confirmation(
            f"Monodromy met its stopping rule: {near}{now.idle_loops:,} far loops since the "
            f"last new root led from one known root to another {now.exchanges:,} times. This is weaker than "
            "a trace test."
        )
        return (rule,) if is_irreducible else (rule, _OTHER_COMPONENTS)

    def _paths_for(self, budget: float) -> float:
        return self._effort * budget / self._routes.price

    def _is_quick(self, budget: float) -> bool:
        """Whether a solve from scratch fits in this budget."""
        return self._is_allowed and self._scratch_paths <= self._paths_for(budget)

    def _meet(self, count: int) -> Checks | None:
        met = count and self._monodromy.reaches(count, self._most_paths) and count == self._monodromy.count
        return (COUNTED,) if met else None

    def _count(self, budget: float) -> int | None:
        """It gets little more than a solve from scratch would cost, and no try if it cannot end in time."""
        paths = min(self._paths_for(budget), max(self._scratch_paths, self._paths_for(_WITH_RULE)))
        least = _COUNTING_PRICE * len(self._routes.lifted.system) * self._monodromy.count**2
        if (allowance := paths * self._routes.price) < least:
            return None
        return exact_count(self._routes, allowance, self._monodromy.rng(4), self._monodromy.work)


def exact_count(routes: Routes, allowance: float, rng: np.random.Generator, work: Work) -> int | None:
    """Of the roots for random whole values, with multiplicity; None if that is infinite or takes long."""
    names = routes.system.parameters
    values = dict(zip(names, rng.integers(1, 2**40, len(names)).tolist(), strict=True))
    try:
        polynomials = routes.lifted.at(values).polynomials(_COUNTED_TERMS)
    except InputError:  # too many terms
        return None
    count = ModularRootCount(polynomials, int(rng.integers(2**32)))
    return count.find_total(allowance, work) if count.find_curves(allowance, work) is False else None
