"""The search for all roots of a square system: which methods run, and the evidence that they leave.

Paths are quick at any size, but their verdicts on infinity, clusters and curves are judgements. Exact algebra
has no such doubt, but only small systems can afford it. So they take turns until the evidence closes.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.certification.certifier import Certifier
from algestim.homotopy.endgame.depths import Depths
from algestim.homotopy.endgame.tolerances import TOLERANCES
from algestim.homotopy.monomial_bound import MonomialBound
from algestim.homotopy.run import Run
from algestim.homotopy.start.planning import check_paths, choose_start, path_price
from algestim.homotopy.start.systems import Start, TotalDegree
from algestim.roots.checking.points import checked_roots
from algestim.roots.checking.pool import Pool
from algestim.roots.evidence import (
    Completeness,
    Curves,
    Finding,
    Listed,
    ModularCount,
    RootBound,
    Standing,
    completeness,
)
from algestim.roots.listing import RootList
from algestim.roots.options import Settings
from algestim.roots.preparation import Prepared
from algestim.roots.singular.curves import curves_by_count, search_for_curves
from algestim.roots.singular.endpoints import (
    SHARP_DIGITS,
    MultipleRoots,
    Singular,
    examine_endpoints,
    group_endpoints,
)
from algestim.roots.singular.parametrised import written_roots
from algestim.runtime.schedule import BRIEF_BUDGET, FIRST_BUDGET, LAST_BUDGET, Method, Paced, Schedule, price
from algestim.runtime.work import Work

_RUNS = 3  # each from a new start system
_SHARE = 1 / 8  # of the budget, for the mixed volume and for the count, beside a whole one for paths
_FOLLOW_UP = 100  # a large system's last budget, as a multiple of the price of tracking all paths once


class SystemSearch:
    """`starts`, if given, take the place of the start systems that the search would choose."""

    def __init__(
        self,
        prepared: Prepared,
        bound: RootBound | None,
        settings: Settings,
        work: Work,
        starts: Sequence[Start] = (),
    ) -> None:
        self._prepared, self._given, self._settings, self._work = prepared, bound, settings, work
        self._certifier, self._starts = Certifier(prepared.square), starts
        self._rng = np.random.default_rng(settings.seed)
        self._monomials = MonomialBound(prepared.polynomials, self._rng, any_coordinates=True)
        self._count = ModularRootCount(prepared.unscaled, settings.seed)
        self._last_budget = settings.effort * LAST_BUDGET
        self._run: Run | None = None  # the one under way

    def roots(self) -> RootList:
        pool = self._search()
        return self._conclude(pool, pool.tallies(), self._curves(pool), traced=pool.accounted)

    def is_proved_at_once(self) -> bool:
        return self._status(self._first_pass[0]) is Completeness.PROVED

    @cached_property
    def _first_pass(self) -> tuple[Pool, Method]:
        """Every path is tracked once, whatever the budget."""
        paths = Method(self._track(pool := Pool(self._prepared)))
        paths.step(0, self._work)
        return pool, paths

    def _search(self) -> Pool:
        """After the first pass, do one piece at a time of whichever method can strengthen the status."""
        (pool, paths), count, work = self._first_pass, self._count, self._work
        del self._first_pass  # its paths refer to this search, so it would keep their memory in a cycle
        schedule, proof = Schedule(work), Method(count.prove(self._settings.effort))
        # The longer the coefficients, the better a root can hide from paths, so the more the count may cost.
        hiding = min(max(1, self._prepared.digits / TOLERANCES.short_digits) ** 2, 20)
        judged, status, going = None, Completeness.INCOMPLETE, True
        while going:
            if judged != (known := (pool.size, self._monomials.count, count.findings)):  # something is new
                judged, status = known, self._status(pool)
            if status is Completeness.PROVED:
                break
            count.simple_found = pool.candidates
            if pool.from_algebra is None and count.has_written_the_rest:
                self._take_written_roots(pool)
            elif status is Completeness.INCOMPLETE:
                going = pool.from_algebra is None and self._look_further(schedule, paths, pool)
            elif not count.agrees(pool.candidates, pool.multiplicities):  # the paths' verdicts are unchecked
                going = count.step(hiding * self._settings.effort * BRIEF_BUDGET, work)
            elif pool.multiple:  # it has no certificate, but algebra can give its exact digits and signs
                going = pool.from_algebra is None and count.step(self._settings.effort * BRIEF_BUDGET, work)
            else:  # the modular count agrees, and the same count over the rationals would be a proof
                going = proof.step(self._settings.effort * FIRST_BUDGET / 4, work)
        if self._run is not None:
            result = self._run.result()
            pool.add_run(
                replace(result, endpoints=[]), Singular([], Counter(unfinished=len(result.endpoints)))
            )
        return pool

    def _look_further(self, schedule: Schedule, paths: Method, pool: Pool) -> bool:
        """Do one piece of some method. Returns False once the last budget is spent."""
        count, shares = self._count, {self._monomials: _SHARE, self._count: _SHARE}
        has_multiple = any(times > 1 for times in count.counts or ())
        # The count goes first where it will be needed: to check paths that end far below the bound, and to
        # give multiple roots exactly.
        is_due = has_multiple or (count.counts is None and not self._monomials.is_near(len(pool.simple)))
        if is_due and schedule.step(shares, self._settings.effort * BRIEF_BUDGET / _SHARE):
            return True
        shares[count] = 1 if has_multiple or paths.is_done else _SHARE
        return schedule.step(shares | {paths: 1}, self._last_budget)

    def _track(self, pool: Pool) -> Paced[None]:
        """Runs of all paths, one after another."""
        prepared, settings, work = self._prepared, self._settings, self._work
        for start in self._starts or itertools.islice(self._own_starts(pool), _RUNS):
            cost = min(start.count, settings.max_paths) * path_price(prepared.polynomials)
            if pool.runs or self._monomials.count == 0:  # exact algebra may make this run needless
                yield min(FIRST_BUDGET + cost, self._last_budget / 2)
            check_paths(start.count, settings.max_paths)
            self._last_budget = settings.effort * max(LAST_BUDGET, _FOLLOW_UP * cost)
            # Paths to m roots that lie a distance d apart separate near t = d**m.
            cluster = max((run.singular.largest_cluster for run in pool.runs), default=0)
            depths = Depths(prepared.polynomials, prepared.digits, min(cluster * SHARP_DIGITS, 180))
            replaceable = isinstance(start, TotalDegree) and settings.start == "auto"
            self._run = run = Run(
                self._certifier, start, self._monomials, depths, self._last_budget, work, replaceable
            )
            known = 0
            for cost in run.pieces():
                if len(run.roots) > known:
                    known = len(run.roots)
                    pool.add_roots(run.roots, self._monomials.count)
                yield cost
            result = run.result()
            pool.add_run(result, (yield from self._examine(group_endpoints(result.endpoints), pool)))
            self._run = None
            yield 0

    def _examine(self, ends: MultipleRoots, pool: Pool) -> Paced[Singular]:
        """Singular ends need no examining if the count has as many roots of each multiplicity."""
        shared = [(end, paths) for end, paths in ends if paths > 1]
        multiplicities, singular = [paths for _, paths in shared], Singular()
        comparable = shared and not self._prepared.surplus
        for cost in examine_endpoints(ends, self._prepared, self._certifier, singular, self._work):
            yield cost
            if comparable and self._count.counts and self._count.agrees(pool.candidates, multiplicities):
                rest = "on curves" if self._count.curves else "failed"
                return Singular(
                    shared, Counter({"singular": sum(multiplicities), rest: len(ends) - len(shared)})
                )
        return singular

    def _own_starts(self, pool: Pool) -> Iterator[Start]:
        settings, variables = self._settings, self._prepared.square.variables
        while True:
            gave_way = any(run.result.gave_way for run in pool.runs)
            kind = "polyhedral" if gave_way else settings.start
            yield choose_start(
                self._monomials, variables, kind, settings.max_paths, self._last_budget, self._rng, self._work
            )

    def _take_written_roots(self, pool: Pool) -> None:
        before = pool.candidates
        simple, pool.from_algebra = written_roots(
            self._count, self._prepared.exponents, self._certifier, self._work
        )
        if len(simple):
            pool.add_roots(simple, 0)
        pool.supplied = pool.candidates - before + len(pool.from_algebra)

    def _status(self, pool: Pool) -> Completeness:
        """Of the roots so far, to steer the search. A user's bound is left out, so that it cannot end it."""
        bounds = [
            bound for bound in self._bounds(pool, pool.candidates) if bound.standing != Standing.ASSUMED
        ]
        evidence: list[Finding] = [Listed(pool.candidates, len(pool.multiple)), *bounds, *pool.tallies()]
        evidence += self._counted(pool, pool.candidates)
        if not pool.candidates and not pool.accounted:  # a bound of zero says nothing of curves
            evidence.append(self._curves(pool) or Curves(None, "no run has accounted for its paths"))
        return completeness(evidence)

    def _bounds(self, pool: Pool, kept: int) -> list[RootBound]:
        """`kept` of the pool's simple roots solve the surplus equations too, or may do so."""
        if self._prepared.sliced:
            return [RootBound.proved(0, "having more unknowns than equations")]
        others = len(pool.simple) - kept
        less = f", less {others:,} for the roots that fail a surplus equation" if others else ""
        bounds = [RootBound.proved(self._monomials.count - others, self._monomials.name + less)]
        if self._count.proved_total is not None:
            bounds.append(RootBound.proved(self._count.proved_total, "a Gröbner basis over the rationals"))
        return [*bounds, self._given] if self._given else bounds

    def _counted(self, pool: Pool, simple: int) -> list[Finding]:
        agrees = self._count.agrees(simple, pool.multiplicities)
        return [] if agrees is None else [ModularCount(int(self._count.total), agrees, pool.supplied)]

    def _curves(self, pool: Pool) -> Curves | None:
        """What is known of curves without a search for them."""
        if not self._prepared.sliced and 0 < self._monomials.count == len(pool.simple):
            return Curves(False, "the roots use up the bound, which leaves no room for one")
        if self._count.proved_total is not None:
            return Curves(False, "the Gröbner basis over the rationals shows this")
        by_paths = Curves(True, "paths end on them") if pool.reached_a_curve else None
        return curves_by_count(self._count) or by_paths

    def _conclude(
        self, pool: Pool, findings: Sequence[Finding], curves: Curves | None, traced: bool
    ) -> RootList:
        """Check the roots and gather the evidence. `traced` says that a run accounted for all its paths."""
        prepared, settings = self._prepared, self._settings
        counted = False
        if prepared.surplus and (traced or len(pool.simple) == self._monomials.count):
            # A count can spare the check of each root to hundreds of digits, which runs the program in flint.
            spared = price(calls=3 * pool.candidates * self._certifier.program.cost)
            self._count.find_total(spared, self._work)
            counted = bool(self._count.agrees(pool.candidates, pool.multiplicities))
        roots = checked_roots(
            prepared,
            self._certifier,
            pool.possible,
            pool.multiple,
            settings.seed,
            self._work,
            counted=counted,
        )
        kept = len(roots) - len(pool.multiple)
        evidence = [*roots.evidence, *self._bounds(pool, kept), *findings, *self._counted(pool, kept)]
        if curves is None:
            hints = np.vstack([pool.simple.points[:0], *(run.result.samples for run in pool.runs)])
            curves = search_for_curves(prepared, self._count, hints, settings.effort, self._rng, self._work)
            if not curves.exist and not len(roots) and not traced and self._count.curves is None:
                curves = Curves(None, "a search found none, but paths were lost")
        paths = Counter(pool.best.outcomes if pool.runs else ())
        others = min(len(pool.simple) - kept, paths["regular"])
        paths.update({"regular": -others, "on curves" if prepared.sliced else "extraneous": others})
        return replace(roots, evidence=(*evidence, curves), paths=dict(+paths))
