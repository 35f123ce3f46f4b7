"""Polychoric and tetrachoric correlation."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from scipy.special import ndtr

from algestim.data.arrays import Floats, parameters
from algestim.data.counts import draw_counts, log_coefficient, multinomial_loglik, read_count_table
from algestim.inference.model import Model, work_of
from algestim.inference.profile import trace_profile
from algestim.models.discrete.polychoric.cells import derivatives, log_cells
from algestim.models.discrete.polychoric.profile import (
    best_cuts,
    marginal_cuts,
    stationary_points,
    tetrachoric,
)
from algestim.runtime.work import Work
from algestim.search.candidates import Candidate, Search, no_maximum, not_identified
from algestim.search.information import Information
from algestim.search.statuses import Kind, Optimality
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_MOST_CATEGORIES, _MOST_CELLS = 1000, 50_000
_SCOPE = "that a scan of the correlation shows"
_SATURATED = "that fit the table exactly"


class Polychoric(Model):
    """A table of counts cut from a standard bivariate normal; 2×2 gives the tetrachoric correlation.

    The parameters are the correlation, the row thresholds and the column thresholds, estimated jointly.

    >>> round(float(Polychoric([[40, 10], [20, 30]]).fit().params["rho"]), 4)
    0.6071
    """

    def __init__(self, counts: Any) -> None:
        self.counts, *labels = read_count_table(counts, ordered=True)
        if max(self.counts.shape) > _MOST_CATEGORIES or self.counts.size > _MOST_CELLS:
            raise InputError(
                f"counts has shape {self.counts.shape}; the limit is {_MOST_CATEGORIES:,} a side, "
                f"and {_MOST_CELLS:,} cells. Merge some, or tabulate the data if these are its rows."
            )
        self.nobs = int(self.counts.sum())
        self.title = "Tetrachoric correlation" if self.counts.size == 4 else "Polychoric correlation"
        names = ["rho"]
        for stem, size, given in zip(("tau_row", "tau_col"), self.counts.shape, labels, strict=True):
            if given:
                names += [f"{stem}_{label}" for label in given[:-1]]
            else:
                names += [stem] if size == 2 else [f"{stem}{k}" for k in range(1, size)]
        self.names = tuple(names)

    def _log_probabilities(self, params: Floats, wanted: Any) -> Floats:
        rho, rows, columns = params[0], params[1 : len(self.counts)], params[len(self.counts) :]
        with np.errstate(divide="ignore", invalid="ignore"):
            if abs(rho) < 1:
                return log_cells(rho, rows, columns, wanted)
            # All the mass is on a line, and a cell takes the overlap of its two ranges.
            a, b = np.r_[0, ndtr(rows), 1][:, None], np.r_[0, ndtr(columns), 1]
            low, high = (b[:-1], b[1:]) if rho > 0 else (1 - b[1:], 1 - b[:-1])
            return np.asarray(
                np.log(np.maximum(np.minimum(a[1:], high) - np.maximum(a[:-1], low), 0)[wanted])
            )

    def loglik(self, params: Any) -> float:
        point = parameters(params, self.names)
        gaps = np.delete(np.diff(point[1:]), len(self.counts) - 2)
        if not (abs(point[0]) <= 1 and (gaps >= 0).all() and np.abs(point).max() < 38):
            return -math.inf
        value = self.counts[self.counts > 0] @ self._log_probabilities(point, self.counts > 0)
        return -math.inf if np.isnan(value) else float(value) + log_coefficient(self.counts)

    def information(self, params: Floats) -> Information:
        return Information(-derivatives(self.counts, params)[2])

    def search(self, **options: Unpack[SolverOptions]) -> Search:
        rows, columns = self.counts.any(axis=1), self.counts.any(axis=0)
        filled, constant = self.counts[np.ix_(rows, columns)], log_coefficient(self.counts)
        if min(filled.shape) < 2:
            return not_identified(
                "All the counts lie in one row or one column, which says nothing about the correlation.",
                supremum=constant + multinomial_loglik(filled, filled / self.nobs),
                direction={name: float(name == "rho") for name in self.names},
                certainty=Optimality.PROVED,
            )
        with work_of(options) as work:
            found = _search_filled(filled, constant, work)
        # An empty category takes no probability: its two thresholds meet, or an outer one goes to infinity.
        below = [np.cumsum(kept)[:-1] for kept in (rows, columns)]
        outer = np.concatenate(
            [(k == size) * 1.0 - (k == 0) for k, size in zip(below, filled.shape, strict=True)]
        )
        if outer.any():
            return no_maximum(
                f"An outer category is empty, so {self.names[1 + np.flatnonzero(outer)[0]]} goes to "
                "infinity. Drop the empty row or column.",
                supremum=max((point.loglik for point in found.candidates), default=math.nan),
                direction=dict(zip(self.names, [0.0, *outer.tolist()], strict=True)),
                certainty=Optimality.PROVED,
            )
        places = np.r_[0, below[0], below[1] + len(filled) - 1]
        met = [f"{self.names[k]} = {self.names[k + 1]}" for k in np.flatnonzero(np.diff(places) == 0)]
        candidates = [
            replace(point, params=point.params[places], face=", ".join(filter(None, [point.face, *met])))
            for point in found.candidates
        ]
        return replace(found, candidates=candidates)

    def profile(self, index: int, values: Floats, starts: Sequence[Floats]) -> Floats:
        if index:
            return super().profile(index, values, starts)
        filled = self.counts[np.ix_(self.counts.any(axis=1), self.counts.any(axis=0))]
        cuts, constant = marginal_cuts(filled), log_coefficient(filled)

        def height(rho: float) -> float:
            if abs(rho) < 1:
                return best_cuts(filled, rho, cuts).loglik + constant
            return self.loglik(np.r_[rho, starts[0][1:]])

        return trace_profile(height, values, np.array(starts)[:, 0])

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        logs = self._log_probabilities(params, np.ones(self.counts.shape, bool))
        drawn = copy.copy(self)
        drawn.counts = draw_counts(self.nobs, np.nan_to_num(np.exp(logs)).reshape(self.counts.shape), rng)
        return drawn


def _search_filled(counts: Floats, constant: float, work: Work) -> Search:
    """The search for a table with no empty row or column."""
    saturated = constant + multinomial_loglik(counts, counts / counts.sum())
    for sign in (1, -1):
        if (np.diff(np.nonzero(counts[:, ::sign])[1]) >= 0).all():
            edge = Candidate(
                np.r_[sign, marginal_cuts(counts)], saturated, face=f"rho = {sign}", kind=Kind.MAXIMUM
            )
            reason = "The counts lie on a staircase, which a perfect correlation reproduces exactly."
            return Search([edge], Optimality.PROVED, reason, unrivalled=True, scope=_SATURATED)
    if counts.size == 4:
        best = Candidate(tetrachoric(counts), saturated, kind=Kind.MAXIMUM)
        reason = "The estimate reproduces the table exactly, and only one correlation does."
        return Search([best], Optimality.PROVED, reason, unrivalled=True, scope=_SATURATED)
    candidates = [
        Candidate(station.point, constant + station.loglik, kind=Information(-station.hessian).kind())
        for station in stationary_points(counts, work)
    ]
    reason = (
        "The likelihood is concave in the thresholds, and its profile was scanned over a grid of "
        "correlations; nothing proves that no mode lies between two of them."
    )
    return Search(candidates, Optimality.NUMERICAL, reason, scope=_SCOPE)
