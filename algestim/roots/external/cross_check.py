"""Solve with an external engine. Unless its roots meet a bound, the embedded engine runs too, as a witness.

Engines take huge roots for infinity and diverging paths for lost ones, and drop multiple roots in silence.
The witness only judges completeness: its roots never enter the answer.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures
from algestim.homotopy.endgame.endings import SingularEndpoint
from algestim.homotopy.start.planning import check_paths
from algestim.roots.checking.pool import ExaminedRun, Pool
from algestim.roots.evidence import Completeness, Confirmation, Finding, Standing
from algestim.roots.external.proposals import external_runs
from algestim.roots.listing import RootList
from algestim.roots.search import SystemSearch
from algestim.roots.singular.endpoints import Singular, examine_endpoints, group_endpoints
from algestim.runtime.schedule import SHORT_BUDGET, Method
from algestim_bridges.errors import InputError

_SAME = 1e-10  # relative distance between two engines' values of one multiple root, beyond their errors


_CONFIRMED = Confirmation("The embedded engine found no further root, and one of the two lost no path.")


class CrossCheckedSearch(SystemSearch):
    def roots(self) -> RootList:
        prepared, monomials, settings, work = self._prepared, self._monomials, self._settings, self._work
        for_cells = settings.effort * SHORT_BUDGET / 2
        if monomials.bezout > settings.max_paths:
            monomials.advance(for_cells, work)
            check_paths(monomials.count, settings.max_paths, "up to ")
        pool, witness, vouched = Pool(prepared), None, False
        for run in external_runs(prepared, self._certifier, settings, work):
            pool.add_roots(run.result.roots, monomials.count)
            ends, singular = group_endpoints(run.result.endpoints), Singular()
            Method(examine_endpoints(ends, prepared, self._certifier, singular, work)).advance(np.inf, work)
            pool.add_run(run.result, singular)
            if not self._settled(pool):
                monomials.advance(for_cells, work)
            witness = None if self._settled(pool) else self._witness
            if witness is not None:
                pool.runs[-1] = ExaminedRun(run.result, _without_clusters(singular, witness))
            vouched = witness is not None and self._vouches(witness, pool)
            if self._settled(pool) or (vouched and not (run.strayed and len(pool.runs) == 1)):
                break
        # An engine's own account of its paths counts only if the witness confirms it.
        findings: list[Finding] = [replace(tally, accounted=False) for tally in pool.tallies()]
        curves = self._curves(pool) or (self._curves(witness) if witness else None)
        found = self._conclude(pool, findings + [_CONFIRMED] * vouched, curves, traced=vouched)
        witnessed = vouched and found.completeness is Completeness.NUMERICAL
        return replace(
            found, backend=run.name, version=run.version, witnessed=witnessed, _rejected=run.rejected
        )

    def _settled(self, pool: Pool) -> bool:
        """Whether it is proved that no further run can add anything."""
        if self._prepared.sliced:
            return pool.reached_a_curve
        return len(pool.simple) > 0 and any(
            bound.standing is Standing.PROVED and bound.count == pool.candidates
            for bound in self._bounds(pool, pool.candidates)
        )

    def _vouches(self, witness: Pool, pool: Pool) -> bool:
        """Whether the witness knows no other root, and one of the two explains all its paths and roots."""
        complete = self._status(witness) is not Completeness.INCOMPLETE
        return _within(witness, pool) and (pool.accounted or (complete and _within(pool, witness)))

    @cached_property
    def _witness(self) -> Pool | None:
        """The roots that the embedded engine finds by its usual search."""
        if len(self._prepared.polynomials) == 1 and self._prepared.square.is_real:
            return None  # it is squarefree, so its degree tells
        try:
            return self._search()
        except InputError:  # too many paths for it
            return None


def _without_clusters(singular: Singular, witness: Pool) -> Singular:
    """Where the witness has only simple roots, what looked like a multiple root is a cluster of them."""
    kept = Singular([], singular.paths.copy(), singular.largest_cluster)
    for end, times in singular.roots:
        if _near(witness.simple.points, end).any() and not _has_multiple(witness, end, times):
            paths = min(times, kept.paths["singular"])
            kept.paths.update(singular=-paths, failed=paths)
        else:
            kept.roots.append((end, times))
    return kept


def _within(some: Pool, all_: Pool) -> bool:
    """Whether each root of the first is one of the second, with the same multiplicity."""
    if len(Enclosures.join([all_.simple, some.simple]).distinct()) > len(all_.simple):
        return False
    return all(_has_multiple(all_, end, times) for end, times in some.multiple)


def _has_multiple(pool: Pool, end: SingularEndpoint, multiplicity: int) -> bool:
    return any(
        times == multiplicity and _near(other.rounded, end, other.slack) for other, times in pool.multiple
    )


def _near(
    points: NDArray[np.complex128], end: SingularEndpoint, slack: NDArray[np.float64] | float = 0
) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(points, end.rounded, rtol=_SAME, atol=end.slack + slack).all(axis=-1))
