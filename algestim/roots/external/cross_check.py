"""Solve with an external engine. Where no bound vouches for its roots, the embedded engine is the witness.

Engines take huge roots for infinity and diverging paths for lost ones, and drop multiple roots in silence.
The witness only judges completeness: its roots never enter the answer.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures
from algestim.homotopy.endgame.endings import Limit
from algestim.homotopy.start.planning import check_paths
from algestim.roots.pool import Pool
from algestim.roots.result import Completeness, Roots
from algestim.roots.search import Search
from algestim.roots.singular.endpoints import Singular
from algestim_bridges.errors import InputError

_BOUND_SECONDS = 0.5  # for the mixed volume
_SAME = 1e-10  # relative distance between two engines' values of one multiple root, beyond their errors


class WitnessedSearch(Search):
    def roots(self) -> Roots:
        from algestim.roots.external.proposals import external_runs

        bound, settings, work = self._bound, self._settings, self._work
        if bound.bezout > settings.max_paths:
            bound.tighten(_BOUND_SECONDS, work)
            check_paths(bound.structural, settings.max_paths, "up to ")
        pool, witness = Pool(self._prepared, self._certifier, bound, work), None
        for run in external_runs(self._prepared, self._certifier, settings, work):
            if not bound.met_by(len(run.findings.roots)):
                bound.tighten(_BOUND_SECONDS, work)
            pool.add(run.findings)
            witness = None if pool.settled else self._witness
            if witness is not None:
                _drop_clusters(pool.runs[-1].singular, witness)
            accounted = pool.settled or (witness is not None and _vouches(witness, pool))
            if pool.settled or (accounted and not (run.strayed and len(pool.runs) == 1)):
                break
        found = self._conclude(pool, accounted, pool.curves or (witness is not None and witness.curves))
        witnessed = witness is not None and found.completeness is Completeness.NUMERICAL
        return replace(
            found, backend=run.name, version=run.version, witnessed=witnessed, _rejected=run.rejected
        )

    @cached_property
    def _witness(self) -> Pool | None:
        """The same runs by which the embedded engine would judge itself."""
        if len(self._prepared.polynomials) == 1 and self._prepared.square.is_real:
            return None  # it is squarefree, so its degree tells
        try:
            return self._native_pool()
        except InputError:  # too many paths for it
            return None


def _drop_clusters(singular: Singular, witness: Pool) -> None:
    """Where the witness has only simple roots, what looked like a multiple root is a cluster of them."""
    for end, times in list(singular.roots):
        if _near(witness.roots.points, end).any() and not _has_multiple(witness, end, times):
            singular.roots = [root for root in singular.roots if root[0] is not end]
            paths = min(times, singular.paths["singular"])
            singular.paths.update(singular=-paths, failed=paths)


def _vouches(witness: Pool, pool: Pool) -> bool:
    """Whether the witness knows no other root, and one of the two explains all its paths and roots."""
    if not _within(witness, pool):
        return False
    return pool.accounted or ((witness.settled or witness.accounted) and _within(pool, witness))


def _within(some: Pool, all_: Pool) -> bool:
    """Whether each root of the first is one of the second, with the same multiplicity."""
    if len(Enclosures.join([all_.roots, some.roots]).distinct()) > len(all_.roots):
        return False
    return all(_has_multiple(all_, end, times) for end, times in some.best.singular.roots)


def _has_multiple(pool: Pool, end: Limit, multiplicity: int) -> bool:
    return any(
        times == multiplicity and _near(other.rounded, end, other.slack)
        for other, times in pool.best.singular.roots
    )


def _near(
    points: NDArray[np.complex128], end: Limit, slack: NDArray[np.float64] | float = 0
) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(points, end.rounded, rtol=_SAME, atol=end.slack + slack).all(axis=-1))
