"""A two-way table whose probabilities have low rank."""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from flint import fmpz_mat

from algestim.data.arrays import Floats, is_count, parameters
from algestim.data.counts import (
    CountTable,
    draw_counts,
    log_coefficient,
    multinomial_loglik,
    read_count_table,
)
from algestim.inference.model import Model
from algestim.models.discrete.low_rank import geometry
from algestim.models.discrete.low_rank.roots import TableRoots, cell_candidate
from algestim.models.discrete.tables import TableModel, cell_names, numbered_levels
from algestim.search.candidates import Candidate, Search
from algestim.search.evidence import Rigour, Step
from algestim.search.information import Information
from algestim.search.objective import MOST_CHARTED
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.models.discrete.low_rank.factors import Factors
    from algestim.roots.options import SolverOptions

_MOST_COORDINATES = 3000  # the rank times the number of lines; a Newton step costs their cube
_MOST_TANGENTS = 10**8  # cells times free parameters; with more, standard errors would take gigabytes
_MOST_MODES = 32  # of a table with zeros, for which the boundary is worked out


class LowRankTable(TableModel):
    """A two-way table whose matrix of probabilities has at most a given rank.

    Args:
        counts: the table.
        rank: 1 is independence, and 2 a mixture of two independent tables. From 3 on the model is larger than
            the mixtures, since only the cells must be non-negative, not the factors. The rank times the sum
            of the numbers of rows and columns may be 3,000.

    The parameters are the cell probabilities, by rows. A fit also has `deviance`, `chi2`, `df` and `pvalue`.
    Rank 1, full rank and a table that has the rank already have closed forms. A small table is fitted by all
    its roots, and a larger one from many starts. Standard errors are NaN where the cells times the free
    parameters exceed 100 million.

    A 3×n table of rank 2 has 2ⁿ⁺¹ − 6 roots, which is a theorem. The counts 191, 843 and 3,119 for 4×4, 4×5
    and 4×6, and 6,776 for 5×5 of rank 2 or 4, are published computations, so those fits are NUMERICAL. The
    first fit with thousands of roots is slow; `effort=0.1` uses starts from 700 roots on. `solve` refuses
    more than 7,000 roots or 120 unknowns.

    >>> round(LowRankTable([[20, 3, 5], [4, 17, 2], [6, 7, 23]], 2).fit().llf, 4)
    -24.3088
    """

    def __init__(self, counts: Any, rank: int) -> None:
        table, rows, columns = read_count_table(counts)
        height, width = table.shape
        if not is_count(rank, min(table.shape)):
            raise InputError(
                f"rank must be a whole number from 1 to {min(table.shape)} for this table, not {rank!r}."
            )
        self.rank, self.title = int(rank), f"Table of rank {rank}"
        levels = rows or numbered_levels(height), columns or numbered_levels(width)
        self.names = cell_names(table.shape, levels if rows or columns else None)
        self._take(table)

    def _take(self, counts: Floats) -> None:
        self.counts, self.nobs = counts, round(counts.sum())

    def _with_counts(self, counts: Floats) -> Self:
        other = copy.copy(self)
        other._take(counts)
        return other

    @property
    def _size(self) -> tuple[int, int]:
        return self.counts.shape[0], self.counts.shape[1]

    def loglik(self, params: Any) -> float:
        cells = parameters(params, self.names).reshape(self._size)
        if not ((cells >= 0).all() and abs(cells.sum() - 1) < 1e-8 and geometry.has_rank(cells, self.rank)):
            return -math.inf
        return log_coefficient(self.counts) + multinomial_loglik(self.counts, cells)

    def information(self, params: Floats) -> Information:
        if len(params) * self.df_model > _MOST_TANGENTS:
            return Information(np.full((1, 1), math.nan))
        return geometry.curvature(self.counts, np.reshape(params, self._size), self.rank)

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return self._with_counts(draw_counts(self.nobs, params.reshape(self._size), rng))

    def root_search(self) -> TableRoots:
        return TableRoots(self.counts, self.rank, self.names)

    def objective(self) -> Factors:
        from algestim.models.discrete.low_rank.factors import Factors

        if (size := self.rank * sum(self._size)) > _MOST_COORDINATES:
            raise InputError(
                f"The rank times the number of rows and columns is {size:,}, and the limit is "
                f"{_MOST_COORDINATES:,}. Lower the rank, or merge rows or columns."
            )
        return Factors(self.counts, self.rank)

    def search_real(self, options: SolverOptions) -> Search:
        """Climbs can leave an empty cell slightly negative, so each mode is moved onto the boundary."""
        search = super().search_real(options)
        if self.counts.all() or search.failure:
            return search
        objective, candidates = self.objective(), list[Candidate]()
        for mode in search.candidates[:_MOST_MODES]:
            cells = objective.settled(mode.params)
            if geometry.has_rank(cells.reshape(self._size), self.rank) and not any(
                np.allclose(cells, other.params, 1e-4, 1e-12) for other in candidates
            ):
                candidates.append(
                    replace(cell_candidate(self.counts, self.names, cells, mode.kind), reached=mode.reached)
                )
        return replace(search, candidates=candidates)

    def chart(self, params: Floats) -> tuple[Factors, Floats] | None:
        """A table of lower rank is a singular point of the model."""
        is_singular = geometry.has_rank(params.reshape(self._size), self.rank - 1)
        if is_singular or self.rank * sum(self._size) > MOST_CHARTED:
            return None
        return self.objective().around(params)

    @property
    def cell_count(self) -> int:
        return self.counts.size

    @property
    def df_model(self) -> int:
        return self.rank * (sum(self._size) - self.rank) - 1

    def residual_df(self) -> int:
        """Empty rows and columns do not count."""
        height, width = (int(self.counts.any(axis).sum()) for axis in (1, 0))
        return max(height - self.rank, 0) * max(width - self.rank, 0)

    def observed_and_fitted(self, params: Floats) -> tuple[Floats, Floats]:
        return self.counts.ravel(), self.nobs * params

    def data_key(self) -> tuple[Any, ...]:
        return (self.counts.ravel(),)

    def on_data_of(self, other: Any) -> Self:
        return self._with_counts(other.counts.reshape(self._size))

    def is_regular_within(self, smaller: Model) -> bool:
        """Tables of lower rank are singular points, unless every table has this rank."""
        return self.rank == min(self._size)

    def search_special(self, options: SolverOptions) -> Search | None:
        shares = self.counts / self.nobs
        if self.rank == 1:
            cells, reason = np.outer(shares.sum(axis=1), shares.sum(axis=0)), "The margins give the estimate."
        elif fmpz_mat(self.counts.astype(int).tolist()).rank() <= self.rank:
            cells, reason = shares, "The table itself has this rank, so its own shares are the estimate."
        elif not (self.counts.any(axis=0).all() and self.counts.any(axis=1).all()):
            return self._search_filled(options)
        else:
            return None
        best = cell_candidate(self.counts, self.names, cells, Kind.MAXIMUM)
        if geometry.known_degree(self._size, self.rank) == 1 and not best.face:
            return Search([best], [Step(Rigour.PROOF, reason)], unrivalled=True, degree=1)
        return Search(
            [best], [Step(Rigour.PROOF, reason)], unrivalled=True, scope="that have this closed form"
        )

    def _search_filled(self, options: SolverOptions) -> Search:
        """An empty row or column gets no probability, whatever the rank."""
        filled = np.ix_(self.counts.any(axis=1), self.counts.any(axis=0))
        found = type(self)(CountTable(self.counts[filled], None, None), self.rank).fit(**options)
        candidates = []
        for point, kind in found.listing:
            if point.admissible:
                cells = np.zeros(self._size)
                cells[filled] = point.params.reshape(cells[filled].shape)
                candidates.append(
                    replace(cell_candidate(self.counts, self.names, cells, kind), bounds=point.bounds)
                )
        return Search(
            candidates,
            found.search.findings,
            found.search.unrivalled,
            scope="with no probability on empty lines",
            ceiling=found.search.ceiling,
        )
