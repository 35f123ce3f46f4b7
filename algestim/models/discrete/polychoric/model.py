"""Polychoric and tetrachoric correlation."""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import ndtr

from algestim.data.arrays import Floats, parameters
from algestim.data.counts import draw_counts, log_coefficient, multinomial_loglik, read_count_table
from algestim.inference.model import Model
from algestim.inference.summary import Table
from algestim.models.discrete.polychoric.cells import derivatives, log_cells
from algestim.models.discrete.polychoric.objective import PolychoricObjective
from algestim.models.discrete.polychoric.scan import marginal_cuts, stationary_points, tetrachoric
from algestim.runtime.deadline import check
from algestim.search.candidates import Candidate, Search, not_identified
from algestim.search.evidence import Rigour, Step
from algestim.search.information import Information
from algestim.search.objective import MOST_CHARTED
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_MOST_CATEGORIES, _MOST_CELLS = 1000, 50_000
_SCOPE = "that a scan of the correlation shows"
_SATURATED = "that fit the table exactly"


class Polychoric(Model):
    """The correlation of a standard bivariate normal from which a table of counts was cut.

    Args:
        counts: a table with its levels in their true order, of at most 1,000 rows or columns and 50,000
            cells. A 2×2 table gives the tetrachoric correlation.

    The parameters are `rho`, the row thresholds and the column thresholds, estimated jointly. A table larger
    than 2×2 is scanned in steps of 0.125 in artanh ρ, and nothing proves that no mode lies between two steps.

    The outcome is BOUNDARY, at ρ = ±1, if the counts lie on a staircase. It is BOUNDARY too if an inner
    category is empty, since two thresholds then meet. An empty outer category is left out, and the bootstrap
    draws such a table again. With counts in only one row or column, the outcome is NOT_IDENTIFIED.

    Numbers, intervals, ordered categories, labels such as "18-25" and usual scales such as "mild", "severe"
    show their order. Other labels in alphabetical order are refused. Two levels only set the sign of `rho`.
    They are refused if they run against a usual scale, or are unknown words on a named axis, unless both axes
    have the same two.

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
        # A threshold is named after the category below it.
        self.nobs, names, spans = int(self.counts.sum()), ["rho"], []
        self._unchosen: list[str] = []
        for axis, (stem, given) in enumerate(zip(("tau_row", "tau_col"), labels, strict=True)):
            chosen, size = np.flatnonzero(self.counts.any(axis=1 - axis)), self.counts.shape[axis]
            span = range(chosen[0], chosen[-1] + 1) if len(chosen) > 1 else range(size)
            suffixes = [f"_{label}" for label in given] if given else [""] if size == 2 else range(1, size)
            names += [f"{stem}{suffixes[k]}" for k in span[:-1]]
            self._unchosen += [
                f"{('row', 'column')[axis]} {given[k] if given else k + 1!r}"
                for k in range(size)
                if k not in span
            ]
            spans.append(span)
        self.names, self.counts = tuple(names), self.counts[np.ix_(*spans)]
        self.title = "Tetrachoric correlation" if self.counts.size == 4 else "Polychoric correlation"

    def _log_probabilities(self, params: Floats, wanted: Any) -> Floats:
        rho, rows, columns = params[0], params[1 : len(self.counts)], params[len(self.counts) :]
        with np.errstate(divide="ignore", invalid="ignore"):
            if abs(rho) < 1:
                return log_cells(params[None], wanted).ravel()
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
        return Information(-derivatives(self.counts, params[None])[2][0])

    def objective(self) -> PolychoricObjective:
        rows, columns = self.counts.any(axis=1), self.counts.any(axis=0)
        places = np.r_[0, np.cumsum(rows)[:-1], np.cumsum(columns)[:-1] + rows.sum() - 1]
        return PolychoricObjective(self.counts[np.ix_(rows, columns)], log_coefficient(self.counts), places)

    def chart(self, params: Floats) -> tuple[PolychoricObjective, Floats] | None:
        if len(params) > MOST_CHARTED:
            return None
        objective = self.objective()
        point = params[np.unique(objective.places, return_index=True)[1]]
        return objective, np.clip(point, objective.lower, objective.upper)

    def ranges(self) -> Floats:
        return np.vstack([[-1, 1], super().ranges()[1:]])

    def data_key(self) -> tuple[Any, ...]:
        return (self.counts,)

    def search_special(self, options: SolverOptions) -> Search:
        objective = self.objective()
        filled, places = objective.counts, objective.places
        if min(filled.shape) < 2:
            return not_identified(
                "All the counts lie in one row or one column, which says nothing about the correlation.",
                supremum=objective.constant + multinomial_loglik(filled, filled / self.nobs),
                direction={name: float(name == "rho") for name in self.names},
                dimension=1,
                rigour=Rigour.PROOF,
            )
        found = _search_filled(objective)
        # An empty category takes no probability, so its two thresholds meet.
        met = [f"{self.names[k]} = {self.names[k + 1]}" for k in np.flatnonzero(np.diff(places) == 0)]
        candidates = [
            replace(point, params=point.params[places], face=", ".join(filter(None, [point.face, *met])))
            for point in found.candidates
        ]
        return replace(found, candidates=candidates)

    def describe_fit(self, fit: Any) -> list[str | Table]:
        if not self._unchosen:
            return []
        return [
            f"Empty end categories have no finite threshold, and were left out: {', '.join(self._unchosen)}."
        ]

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        """Tables with an empty end category are drawn again, since they have fewer parameters."""
        logs = self._log_probabilities(params, np.ones(self.counts.shape, bool))
        chances, drawn = np.nan_to_num(np.exp(logs)).reshape(self.counts.shape), copy.copy(self)
        while True:
            check()
            drawn.counts = counts = draw_counts(self.nobs, chances, rng)
            if counts[[0, -1]].any(axis=1).all() and counts[:, [0, -1]].any(axis=0).all():
                return drawn


def _search_filled(objective: PolychoricObjective) -> Search:
    """The search for a table with no empty row or column."""
    counts, constant = objective.counts, objective.constant
    saturated = constant + multinomial_loglik(counts, counts / counts.sum())
    for sign in (1, -1):
        if (np.diff(np.nonzero(counts[:, ::sign])[1]) >= 0).all():
            edge = Candidate(
                np.r_[sign, marginal_cuts(counts)], saturated, face=f"rho = {sign}", kind=Kind.MAXIMUM
            )
            reason = "The counts lie on a staircase, which a perfect correlation reproduces exactly."
            return Search([edge], [Step(Rigour.PROOF, reason)], unrivalled=True, scope=_SATURATED)
    if counts.size == 4:
        best = Candidate(tetrachoric(counts), saturated, kind=Kind.MAXIMUM)
        reason = "The estimate reproduces the table exactly, and only one correlation does."
        return Search([best], [Step(Rigour.PROOF, reason)], unrivalled=True, scope=_SATURATED)
    ends = stationary_points(objective)
    candidates = [
        Candidate(point, float(loglik), kind=Information(curvature).kind())
        for point, loglik, curvature in zip(ends.points, ends.values, ends.curvatures, strict=True)
    ]
    reason = (
        "The likelihood is concave in the thresholds, and its profile was scanned over a grid of "
        "correlations; nothing proves that no mode lies between two of them."
    )
    return Search(candidates, [Step(Rigour.FLOATING_POINT, reason)], scope=_SCOPE)
