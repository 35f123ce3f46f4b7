"""The critical points of the likelihood among tables of low rank."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.data.counts import log_coefficient, multinomial_loglik
from algestim.models.discrete.low_rank import geometry
from algestim.models.discrete.tables import cell_names
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark, RootBound
from algestim.search.candidates import Candidate, Search
from algestim.search.critical.family import Description, FamilyRoots, interior_roots
from algestim.search.evidence import Rigour, Step
from algestim.search.local.gauss_newton import Equations
from algestim.search.statuses import Kind

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_NUDGE = 1e-4  # each count grows by up to this share of itself plus one
_EMPTY = 1e-7  # an empty cell is set to zero below this share of its probability under independence


class TableRoots(FamilyRoots):
    """The unknowns are the cell probabilities, whose `names` the user sees, and then multipliers."""

    path_limit = 7000
    writing_limit = 2000

    def __init__(self, counts: Floats, rank: int, names: tuple[str, ...]) -> None:
        self.counts, self.names = counts, names
        self.shape = self._size, self.rank = (counts.shape[0], counts.shape[1]), rank
        unit = 10.0 ** math.floor(math.log10(counts.sum()))  # keeps the statistics exact decimals
        self.statistics = np.r_[counts.ravel(), counts.sum()] / unit
        self.constants = np.array([unit, log_coefficient(counts)])
        short, long = sorted(self._size)
        self.paths = geometry.least_paths(self._size, rank)
        self.unknowns = short * long + (short - rank) * (long + rank)

    def family_system(self) -> System:
        return geometry.likelihood_equations(cell_names(self._size), self._size, self.rank)

    def root_bound(self) -> RootBound | None:
        if (degree := geometry.known_degree(self._size, self.rank)) is None:
            return None
        if geometry.proven_degree(self._size, self.rank):
            return RootBound.proved(degree, "a theorem on tables of this shape and rank")
        return RootBound.expected(degree, "published computations")

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        cells = points[: self.counts.size]
        return Description(
            cells, (statistics[:-1] * np.log(cells)).sum(axis=0) * constants[0] + constants[1], cells
        )

    def ml_degree(self, options: SolverOptions) -> Degree:
        if geometry.known_degree(self._size, self.rank) == 1:
            return Degree(1, [Remark("At rank 1 and at full rank the estimate is rational in the counts.")])
        return super().ml_degree(options)

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        """Roots show that a maximum is global, which starts cannot. An `effort` below 1 saves the wait."""
        return self.is_within_limits(options, options.get("effort", 1))

    @classmethod
    def search_many(cls, members: Sequence[Self], options: SolverOptions) -> list[Search]:
        """A table with zeros may have its maximum on the boundary, which its own roots miss."""
        plain = iter(super().search_many([member for member in members if member.counts.all()], options))
        return [next(plain) if member.counts.all() else member._search_nudged(options) for member in members]

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """A symmetric table can lose roots, or have curves of them."""
        if search.rigour is Rigour.PROOF:
            return search
        if search.rigour is Rigour.FLOATING_POINT and search.certified_roots == self.ml_degree(options):
            return search
        return self._search_nudged(options)

    def _search_nudged(self, options: SolverOptions) -> Search:
        """Solve a generic table close by, and follow its real roots back.

        The model is compact, so the nearby maxima tend to a maximum, on the boundary or not.
        """
        rng = np.random.default_rng(options.get("seed", 0))
        nudge = _NUDGE * (self.counts + 1) * rng.uniform(0.2, 1, self._size)
        nearby = type(self)(self.counts + nudge, self.rank, self.names)
        found = interior_roots([nearby], options)[0]
        assert found.roots is not None
        system, roots = self.family_system(), found.roots()
        equations = Equations(system.equations, system.variables)
        points = roots.points[roots.is_real].real
        points = points[(points[:, : self.counts.size] > 0).all(axis=1)]
        kinds = [
            geometry.curvature(nearby.counts, point[: self.counts.size].reshape(self._size), self.rank).kind()
            for point in points
        ]
        independent = (
            np.outer(self.counts.sum(axis=1), self.counts.sum(axis=0)).ravel() / self.counts.sum() ** 2
        )
        for share in [*0.3 ** np.arange(1, 16), 0]:
            counts = self.counts + share * nudge
            statistics = np.r_[counts.ravel(), counts.sum()] / nearby.constants[0]
            data = dict(zip(system.parameters, statistics, strict=True))
            moved, settled = equations.settle(points, 8 if share else 60, data)
            points[settled] = moved[settled]
        candidates: list[Candidate] = []
        for row in np.argsort([kind is not Kind.MAXIMUM for kind in kinds], kind="stable"):
            point, kind = points[row], kinds[row]
            cells = point[: self.counts.size]
            if kind is Kind.MAXIMUM:  # floats leave a rare cell with few digits, or none
                polished = equations.polish(point, data)[: self.counts.size]
                cells = polished if np.allclose(polished, cells, 0, 10 * _NUDGE) else cells
            cells = np.where((np.abs(cells) < _EMPTY * independent) & (self.counts.ravel() == 0), 0, cells)
            if not any(np.allclose(cells, other.params, 1e-4, 0) for other in candidates):
                candidates.append(cell_candidate(self.counts, self.names, cells / cells.sum(), kind))
        coverage = min(found.rigour, Rigour.FLOATING_POINT)
        reason = "The table has zeros or symmetries, so it was reached from a generic table close by."
        if coverage is Rigour.GAP:
            reason += f" {found.reason}"
        return Search(candidates, [Step(coverage, reason)], scope="with no negative probability")


def cell_candidate(counts: Floats, names: tuple[str, ...], cells: Floats, kind: Any) -> Candidate:
    cells = cells.ravel()
    face = ", ".join(f"{name} = 0" for name, cell in zip(names, cells, strict=True) if cell == 0)
    if not (cells >= 0).all():
        return Candidate(cells, math.nan, False, face, kind)
    loglik = log_coefficient(counts) + multinomial_loglik(counts.ravel(), cells)
    return Candidate(cells, loglik, loglik > -math.inf, face, kind)
