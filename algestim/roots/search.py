"""Run the embedded engine, again if need be, and turn the runs into `Roots`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from algestim.certification.certifier import Certifier
from algestim.homotopy.bound import Bound
from algestim.homotopy.endgame.depths import Depths
from algestim.homotopy.engine import Findings, run_homotopy
from algestim.homotopy.start.planning import check_paths, choose_start
from algestim.homotopy.start.systems import TotalDegree
from algestim.roots.assembly import Account, assemble
from algestim.roots.audit import Audit
from algestim.roots.checking import finish
from algestim.roots.options import Settings
from algestim.roots.pool import Pool
from algestim.roots.preparation import Prepared
from algestim.roots.result import Completeness, Roots
from algestim.roots.singular.curves import find_curve
from algestim.roots.singular.endpoints import SHARP_DIGITS, examining_seconds
from algestim.runtime.work import Work

_NATIVE_RUNS = 3
_CURVES_SECONDS = 1.0  # for paths that can only tell whether there are curves, since the mixed volume is zero


class Search:
    def __init__(self, prepared: Prepared, bound: int | None, settings: Settings, work: Work) -> None:
        self._prepared, self._settings, self._work = prepared, settings, work
        self._certifier = Certifier(prepared.square)
        self._rng = np.random.default_rng(settings.seed)
        given = math.inf if bound is None or prepared.surplus or prepared.sliced else bound
        self._bound = Bound(prepared.polynomials, given)
        self._audit = Audit(prepared, self._certifier, settings.seed, work)
        self._largest_cluster = 0

    def _depths(self) -> Depths:
        """Paths to m roots that lie a distance d apart separate near t = d**m."""
        singular = min(self._largest_cluster * SHARP_DIGITS, 180)
        return Depths(self._prepared.polynomials, self._prepared.digits, self._prepared.degree, singular)

    def _native_runs(self) -> Iterator[Findings]:
        settings, bound, work = self._settings, self._bound, self._work
        wanted, variables = settings.start, self._prepared.square.variables
        for _ in range(_NATIVE_RUNS):
            start = choose_start(bound, variables, wanted, settings.max_paths, self._rng, work)
            if bound.structural == 0 and self._audit.wanted(0, _CURVES_SECONDS) <= 0:
                yield Findings.of_no_paths(len(variables))
                return
            check_paths(start.count, settings.max_paths)
            replaceable = isinstance(start, TotalDegree) and settings.start == "auto"
            findings = run_homotopy(
                self._certifier, start, bound, self._audit.wanted, self._depths, work, replaceable=replaceable
            )
            if replaceable and findings.failed and 0 < bound.structural < start.count:
                wanted = "polyhedral"
            else:
                yield findings

    def _native_pool(self) -> Pool:
        pool = Pool(self._prepared, self._certifier, self._bound, self._work)
        for findings in self._native_runs():
            limits = findings.limits
            if limits and self._audit.wanted(len(findings.roots), examining_seconds(limits)) <= 0:
                # Algebra has the multiple roots, so their paths need no examining.
                findings = replace(findings, limits=[], failed=findings.failed + len(limits))
            pool.add(findings)
            self._largest_cluster = max(run.singular.largest_cluster for run in pool.runs)
            if pool.settled or self._adopt_count(pool) or (pool.clean and not self._audit.disagrees):
                return pool
        self._adopt_count(pool, last_resort=True)
        return pool

    def _adopt_count(self, pool: Pool, *, last_resort: bool = False) -> bool:
        if counted := self._audit.settle(pool.roots, pool.best.singular.roots, last_resort=last_resort):
            pool.adopt(counted)
        return counted is not None

    def roots(self) -> Roots:
        pool = self._native_pool()
        return self._conclude(pool, pool.accounted, pool.curves)

    def _conclude(self, pool: Pool, accounted: bool, curves: bool) -> Roots:
        prepared, roots, findings = self._prepared, pool.roots, pool.best.findings
        census = self._audit.census
        # A bound from the supports, once met, leaves no room for a curve. A theorem on isolated roots may.
        if census.curves is not None:
            curves = census.curves
        elif not curves and not 0 < self._bound.structural <= len(roots):
            curves = find_curve(self._certifier, findings.samples, prepared.digits, self._rng, self._work)
        paths = {name: getattr(findings, name) for name in ("regular", "diverged", "failed", "spurious")}
        completeness = Completeness.NUMERICAL if accounted else Completeness.INCOMPLETE
        if pool.full or ((prepared.sliced or self._bound.structural == 0) and (curves or accounted)):
            completeness = Completeness.PROVED
        if prepared.sliced:
            paths["on curves"] = paths.pop("regular")
            paths = Counter(paths) + pool.best.singular.paths
        account = Account(completeness, paths, "native", self._settings.seed, curves)
        if prepared.sliced:
            return assemble(prepared.source, account)
        found = finish(prepared, self._certifier, roots, pool.best.singular, account, self._work)
        contradicted = (
            completeness is Completeness.NUMERICAL and census.agrees(found.multiplicities.tolist()) is False
        )
        return replace(found, completeness=Completeness.INCOMPLETE) if contradicted else found
