"""A two-way table whose probabilities have low rank."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from flint import fmpz_mat

from algestim.algebra.polynomial import spell_count
from algestim.algebra.system import System
from algestim.data.arrays import Floats, distinct, is_count, parameters
from algestim.data.counts import (
    CountTable,
    draw_counts,
    log_coefficient,
    multinomial_loglik,
    read_count_table,
)
from algestim.inference.model import Model
from algestim.models.core.algebraic import Description, FamilyModel, search_roots
from algestim.models.discrete.low_rank import geometry
from algestim.models.discrete.table_fit import TableFit, describe_misfit, misfit_details
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark, RootBound
from algestim.roots.options import is_native
from algestim.search.candidates import Candidate, Search
from algestim.search.evidence import Rigour, Step
from algestim.search.gauss_newton import Equations
from algestim.search.information import Information
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.inference.summary import Table
    from algestim.models.discrete.low_rank.factors import Factors
    from algestim.roots.options import SolverOptions

_NUDGE = 1e-4  # of a count, and of one observation
_EMPTY = 1e-7  # of what independence gives an empty cell: if it is fitted less, its probability is zero
_MOST_COORDINATES = 3000  # the rank times the number of lines; a Newton step costs their cube
_LARGEST_CHART = 300  # coordinates
_MOST_MODES = 32  # of a table with zeros, for which the boundary is worked out


class LowRankTable(FamilyModel):
    """The parameters are the cell probabilities, by rows; as a matrix they have at most the given rank.

    Rank 1 is independence, and rank 2 is a mixture of two independent tables. A small table is fitted by all
    its roots, and a larger one from many starts. A fit also has `deviance`, `chi2`, `df` and `pvalue`.

    >>> round(LowRankTable([[20, 3, 5], [4, 17, 2], [6, 7, 23]], 2).fit().llf, 4)
    -24.3088
    """

    fit_class = TableFit
    path_limit = 7000
    writing_limit = 2000

    def __init__(self, counts: Any, rank: int) -> None:
        table, rows, columns = read_count_table(counts)
        height, width = table.shape
        if not is_count(rank, min(table.shape)):
            raise InputError(
                f"rank must be a whole number from 1 to {min(table.shape)} for this table, not {rank!r}."
            )
        self.rank, self.title = int(rank), f"Table of rank {rank}"
        self.names = _cell_names(table.shape)
        if rows or columns:
            labels = (
                f"p_{i}_{j}" for i in rows or range(1, height + 1) for j in columns or range(1, width + 1)
            )
            self.names = distinct(labels, "The cells of counts")
        self._take(table)

    def _take(self, counts: Floats) -> None:
        self.counts, self.nobs = counts, round(counts.sum())
        # A power of ten keeps the statistics exact decimals.
        unit = 10.0 ** math.floor(math.log10(counts.sum()))
        self.statistics = np.r_[counts.ravel(), counts.sum()] / unit
        self.constants = np.array([unit, log_coefficient(counts)])

    def _with_counts(self, counts: Floats) -> Self:
        other = copy.copy(self)
        other._take(counts)
        return other

    @property
    def _size(self) -> tuple[int, int]:
        return self.counts.shape[0], self.counts.shape[1]

    @property
    def shape(self) -> Hashable:
        return self._size, self.rank

    def family_system(self) -> System:
        return geometry.likelihood_equations(_cell_names(self._size), self._size, self.rank)

    def root_bound(self) -> RootBound | None:
        if (degree := geometry.known_degree(self._size, self.rank)) is None:
            return None
        if geometry.proven_degree(self._size, self.rank):
            return RootBound.proved(degree, "a theorem on tables of this shape and rank")
        return RootBound.expected(degree, "published computations")

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """One where the estimate has a closed form; otherwise the roots of a generic table are counted."""
        if geometry.known_degree(self._size, self.rank) == 1:
            return Degree(1, [Remark("At rank 1 and at full rank the estimate is rational in the counts.")])
        return super().ml_degree(**options)

    def path_count(self) -> int:
        return geometry.least_paths(self._size, self.rank)

    def check_size(self, options: SolverOptions) -> None:
        limit = options.get("max_paths") or self.path_limit
        if (paths := self.path_count()) > limit:
            raise InputError(
                f"This table is too large to solve at rank {self.rank}: it needs {spell_count(paths)} "
                f"paths or more, and the limit is {limit:,}. Raise max_paths, or use fit() without `backend`."
            )
        super().check_size(options)

    def unknown_count(self) -> int:
        short, long = sorted(self._size)
        return short * long + (short - self.rank) * (long + self.rank)

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        cells = points[: self.counts.size]
        return Description(
            cells, (statistics[:-1] * np.log(cells)).sum(axis=0) * constants[0] + constants[1], cells
        )

    def loglik(self, params: Any) -> float:
        cells = parameters(params, self.names).reshape(self._size)
        if not ((cells >= 0).all() and abs(cells.sum() - 1) < 1e-8 and geometry.has_rank(cells, self.rank)):
            return -math.inf
        return float(self.constants[1]) + multinomial_loglik(self.counts, cells)

    def information(self, params: Floats) -> Information:
        return geometry.curvature(self.counts, np.reshape(params, self._size), self.rank)

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return self._with_counts(draw_counts(self.nobs, params.reshape(self._size), rng))

    def roots_pay(self, options: SolverOptions, count: int) -> bool:
        """Roots show that a maximum is global, which starts cannot. An `effort` below 1 saves the wait."""
        limit = options.get("max_paths") or self.path_limit * min(options.get("effort", 1), 1)
        return self.path_count() <= limit and (
            "max_paths" in options or self.unknown_count() <= self.unknown_limit
        )

    def objective(self) -> Factors:
        from algestim.models.discrete.low_rank.factors import Factors

        if (size := self.rank * sum(self._size)) > _MOST_COORDINATES:
            raise InputError(
                f"The rank times the number of rows and columns is {size:,}, and the limit is "
                f"{_MOST_COORDINATES:,}. Lower the rank, or merge rows or columns."
            )
        return Factors(self.counts, self.rank)

    def search_real(self, options: SolverOptions) -> Search:
        search = super().search_real(options)
        if self.counts.all() or search.failure:
            return search
        objective, candidates = self.objective(), list[Candidate]()
        for mode in search.candidates[:_MOST_MODES]:
            cells = objective.settled(mode.params)
            if geometry.has_rank(cells.reshape(self._size), self.rank) and not any(
                np.allclose(cells, other.params, 1e-4, 1e-12) for other in candidates
            ):
                candidates.append(replace(self._candidate(cells, mode.kind), reached=mode.reached))
        return replace(search, candidates=candidates)

    def chart(self, params: Floats) -> tuple[Factors, Floats] | None:
        """A table of lower rank is a singular point of the model."""
        is_singular = geometry.has_rank(params.reshape(self._size), self.rank - 1)
        if is_singular or self.rank * sum(self._size) > _LARGEST_CHART:
            return None
        return self.objective().around(params)

    def ranges(self) -> Floats:
        return np.tile([0.0, 1.0], (len(self.names), 1))

    @property
    def df_model(self) -> int:
        return self.rank * (sum(self._size) - self.rank) - 1

    def residual_df(self, params: Floats) -> int:
        """Empty rows and columns do not count."""
        height, width = (int(self.counts.any(axis).sum()) for axis in (1, 0))
        return max(height - self.rank, 0) * max(width - self.rank, 0)

    def cell_counts(self, params: Floats) -> tuple[Floats, Floats]:
        return self.counts.ravel(), self.nobs * params

    def data_key(self) -> tuple[Any, ...]:
        return (self.counts.ravel(),)

    def on_data_of(self, other: Any) -> Self:
        return self._with_counts(other.counts.reshape(self._size))

    def is_regular_within(self, smaller: Model) -> bool:
        """Tables of lower rank are singular points, unless every table has this rank."""
        return self.rank == min(self._size)

    def describe_fit(self, fit: Any) -> list[str | Table]:
        return [describe_misfit(fit, self.counts.size)]

    def fit_details(self, fit: Any) -> dict[str, Any]:
        return misfit_details(fit)

    def _candidate(self, cells: Floats, kind: Any) -> Candidate:
        face = ", ".join(
            f"{name} = 0" for name, cell in zip(self.names, cells.flat, strict=True) if cell == 0
        )
        admissible = bool((cells >= 0).all())
        loglik = (
            self.constants[1] + multinomial_loglik(self.counts.ravel(), cells.ravel())
            if admissible
            else math.nan
        )
        return Candidate(cells.ravel(), loglik, admissible and loglik > -math.inf, face, kind)

    def search_special(self, options: SolverOptions) -> Search | None:
        shares = self.counts / self.nobs
        if self.rank == 1:
            cells, reason = np.outer(shares.sum(axis=1), shares.sum(axis=0)), "The margins give the estimate."
        elif fmpz_mat(self.counts.astype(int).tolist()).rank() <= self.rank:
            cells, reason = shares, "The table itself has this rank, so its own shares are the estimate."
        elif not (self.counts.any(axis=0).all() and self.counts.any(axis=1).all()):
            return self._search_filled(options)
        else:
            by_roots = not is_native(options) or self.roots_pay(options, 1)
            return self._search_nudged(options) if by_roots and not self.counts.all() else None
        best = self._candidate(cells, Kind.MAXIMUM)
        if geometry.known_degree(self._size, self.rank) == 1 and not best.face:
            return Search([best], [Step(Rigour.PROOF, reason)], unrivalled=True, degree=1)
        return Search(
            [best], [Step(Rigour.PROOF, reason)], unrivalled=True, scope="that have this closed form"
        )

    def complete_roots(self, search: Search, options: SolverOptions) -> Search:
        """A symmetric table can lose roots, or have curves of them."""
        if search.rigour is Rigour.PROOF:
            return search
        if search.rigour is Rigour.FLOATING_POINT and search.certified_roots == self.ml_degree(**options):
            return search
        return self._search_nudged(options)

    def _search_filled(self, options: SolverOptions) -> Search:
        """An empty row or column gets no probability, whatever the rank."""
        filled = np.ix_(self.counts.any(axis=1), self.counts.any(axis=0))
        found = type(self)(CountTable(self.counts[filled], None, None), self.rank).fit(**options)
        candidates = []
        for point, kind in found.listing:
            if point.admissible:
                cells = np.zeros(self._size)
                cells[filled] = point.params.reshape(cells[filled].shape)
                candidates.append(replace(self._candidate(cells, kind), bounds=point.bounds))
        return Search(
            candidates,
            found.search.findings,
            found.search.unrivalled,
            scope="with no probability on empty lines",
            ceiling=found.search.ceiling,
        )

    def _search_nudged(self, options: SolverOptions) -> Search:
        """Solve a generic table close by, and follow its real roots back.

        The model is compact, so the nearby maxima tend to a maximum, on the boundary or not.
        """
        rng = np.random.default_rng(options.get("seed", 0))
        nudge = _NUDGE * (self.counts + 1) * rng.uniform(0.2, 1, self._size)
        nearby = self._with_counts(self.counts + nudge)
        found = search_roots([nearby], options)[0]
        assert found.roots is not None
        system, roots = self.family_system(), found.roots()
        equations = Equations(system.equations, system.variables)
        points = roots.points[roots.is_real].real
        points = points[(points[:, : self.counts.size] > 0).all(axis=1)]
        kinds = [nearby.information(point[: self.counts.size]).kind() for point in points]
        independent = np.outer(self.counts.sum(axis=1), self.counts.sum(axis=0)).ravel() / self.nobs**2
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
                candidates.append(self._candidate(cells / cells.sum(), kind))
        coverage = min(found.rigour, Rigour.FLOATING_POINT)
        reason = "The table has zeros or symmetries, so it was reached from a generic table close by."
        if coverage is Rigour.GAP:
            reason += f" {found.reason}"
        return Search(candidates, [Step(coverage, reason)], scope="with no negative probability")


def _cell_names(size: tuple[int, int]) -> tuple[str, ...]:
    gap = "_" * (max(size) > 9)
    return tuple(f"p{i + 1}{gap}{j + 1}" for i in range(size[0]) for j in range(size[1]))
