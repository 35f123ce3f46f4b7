"""Gaussian graphical models: the precision matrix is zero wherever the graph has no edge."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import constant, symbols
from algestim.algebra.system import System
from algestim.data.arrays import Floats, Labels, indexed, parameters
from algestim.data.covariance import Covariance
from algestim.inference.model import is_native, lasting, work_of
from algestim.models.core.algebraic import Description, search_roots
from algestim.models.core.matrices import LOG_2PI, determinant, invert, power_of_two
from algestim.models.core.units import Units
from algestim.models.gaussian.structured import CovarianceModel
from algestim.search.candidates import Candidate, Search, no_maximum
from algestim.search.information import Information
from algestim.search.statuses import Kind, Optimality
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

Entries = tuple[tuple[int, int], ...]

_MOST_PARAMETERS = 6000
_MOST_SURVEYED = 1024  # paths; with more, the table of critical points has the estimate alone
_MOST_FACTORED = 10**8  # operations for which the Hessian is factored without squaring its condition


class GaussianGraph(CovarianceModel):
    """`edges` are pairs of column labels or of positions from 0; `data` is rows or a `Covariance`.

    The parameters are the diagonal of the precision matrix, then its entry for each edge. The likelihood is
    strictly concave in them, so `fit` needs no roots and takes large graphs.
    """

    title = "Gaussian graphical model"
    spreads_own_work = False

    def __init__(self, data: Any, edges: Any) -> None:
        moments = Covariance.of(data)
        size = len(moments.S)
        self.entries = (*((k, k) for k in range(size)), *_read_edges(edges, moments.labels, size))
        if len(self.entries) > _MOST_PARAMETERS:
            raise InputError(
                f"The graph has {len(self.entries):,} parameters; the limit is {_MOST_PARAMETERS:,}."
            )
        self.names = tuple(indexed("k", moments.labels, size, *entry) for entry in self.entries)
        self._rows, self._columns = np.array(self.entries).T
        self._weights = np.where(self._rows == self._columns, 1, 2)  # how often each occurs in the matrix
        self.take(moments)

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        spread = power_of_two(np.sqrt(moments.S.diagonal()))
        self._scale = 1 / (spread[self._rows] * spread[self._columns])
        self.statistics = moments.S[self._rows, self._columns] * self._scale
        level = -moments.n * (np.log(spread).sum() + self.size * LOG_2PI / 2)
        self.constants = np.concatenate([[moments.n, level], self._scale])

    @property
    def shape(self) -> Hashable:
        return self.entries

    def _precision(self, entries: Any) -> Any:
        matrix = np.zeros((self.size, self.size, *entries.shape[1:]), entries.dtype)
        matrix[self._rows, self._columns] = matrix[self._columns, self._rows] = entries
        return matrix

    def sigma(self, params: Floats) -> Floats:
        return np.asarray(np.linalg.inv(self._precision(params)), float)

    def _misfit(self, point: Floats) -> float:
        """tr KS - log det K in the family's units: a self-concordant function."""
        try:
            factor = np.linalg.cholesky(self._precision(point))
        except np.linalg.LinAlgError:
            return math.inf
        return float(self._weights * self.statistics @ point - 2 * np.log(factor.diagonal()).sum())

    def loglik(self, params: Any) -> float:
        return float(
            self.constants[1] - self.nobs / 2 * self._misfit(parameters(params, self.names) / self._scale)
        )

    def _hessian(self, sigma: Floats) -> Floats:
        i, j = self._rows, self._columns
        products = sigma[np.ix_(i, i)] * sigma[np.ix_(j, j)] + sigma[np.ix_(i, j)] * sigma[np.ix_(j, i)]
        return np.asarray(products * np.outer(self._weights, self._weights) / 2)

    def _hessian_factor(self, point: Floats) -> Floats:
        """A triangular R with RᵀR the misfit's Hessian."""
        if (self.size * len(point)) ** 2 > _MOST_FACTORED:
            return np.asarray(np.linalg.cholesky(self._hessian(self.sigma(point))).T)
        whitener = np.linalg.inv(np.linalg.cholesky(self._precision(point)))
        halves = whitener[:, None, self._rows] * whitener[None, :, self._columns] * self._weights / 2
        return np.asarray(np.linalg.qr((halves + halves.swapaxes(0, 1)).reshape(-1, len(point)), "r"))

    def information(self, params: Floats) -> Information:
        point = params / self._scale
        if self._misfit(point) == math.inf:
            return Information(self.nobs / 2 * self._hessian(self.sigma(params)))
        directions = self._scale[:, None] * np.linalg.inv(self._hessian_factor(point))
        return Information(self.nobs / 2 * np.eye(len(point)), directions)

    def units(self) -> Units:
        return Units(np.zeros(len(self._scale)), self._scale)

    def path_count(self) -> int:
        """Bézout's bound, with the entries of Σ at the missing edges as unknowns."""
        missing = self.size * (self.size + 1) // 2 - len(self.entries)
        return int((self.size - 1) ** missing)

    def root_bound(self) -> int:
        return self.path_count()

    def family_system(self) -> System:
        return _system(self.entries, self.size)

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        n, level = constants[:2]
        pivots = invert(self._precision(points))[1]
        misfit = (points * statistics * self._weights[:, None]).sum(axis=0) - np.log(pivots).sum(axis=0)
        return Description(points * constants[2:], level - n / 2 * misfit, pivots)

    def _newton(self, options: SolverOptions) -> tuple[Floats, float]:
        """The point with the least Newton decrement; a decrement below one proves that a maximum exists."""
        from scipy.linalg import solve_triangular

        point = np.zeros(len(self.entries))
        point[: self.size] = 1 / self.statistics[: self.size]
        best, misfit = (point, math.inf), self._misfit(point)
        with work_of(options) as work:
            while np.abs(point).max() < (1e11 if self.moments.singular else 1e15):
                work.remaining()
                gradient = self._weights * (self.statistics - self.sigma(point)[self._rows, self._columns])
                try:
                    factor = self._hessian_factor(point)
                except np.linalg.LinAlgError:
                    break
                white = solve_triangular(factor, gradient, "T", check_finite=False)
                decrement = float(np.linalg.norm(white))
                if best[1] < 0.1 and decrement > best[1] / 2:
                    break  # only rounding is left
                best = min(best, (point, decrement), key=lambda pair: pair[1])
                step, length = solve_triangular(factor, white, check_finite=False), 1.0
                while (
                    decrement > 0.1
                    and self._misfit(point - length * step) > misfit - length * decrement**2 / 8
                ):
                    length /= 2
                if decrement < 1e-14 or length < 1e-9:
                    break
                point = point - length * step
                misfit = self._misfit(point)
        return best

    def search_special(self, options: SolverOptions) -> Search | None:
        point, decrement = self._newton(options)
        if decrement > 0.9 and self.moments.singular:
            return no_maximum(
                "No positive definite matrix agrees with the sample covariance on the graph, so the "
                "likelihood grows without bound. Add observations, or remove edges."
            )
        if not is_native(options):
            return None
        params = point * self._scale
        claim, reason = Optimality.UNKNOWN, "The data are too nearly singular to locate the maximum."
        if decrement < 1e-3:
            claim = Optimality.PROVED
            reason = "The likelihood is strictly concave, so its one critical point is global."
        surveyed = self.size < 7 and self.path_count() <= _MOST_SURVEYED
        return Search(
            [Candidate(params, self.loglik(params), kind=Kind.MAXIMUM)],
            claim,
            reason,
            unrivalled=True,
            survey=partial(_survey, self, lasting(options)) if surveyed else None,
            scope="with a positive definite precision matrix",
        )

    def concave_above(self) -> float:
        return -math.inf


def _survey(model: GaussianGraph, options: SolverOptions) -> Search:
    return search_roots([model], options)[0]


@lru_cache(16)
def _system(entries: Entries, size: int) -> System:
    """Σ, the gradient of log det K, agrees with S on the graph."""
    unknowns, moments = (tuple(indexed(stem, None, size, *entry) for entry in entries) for stem in "ks")
    precision = np.full((size, size), constant(0))
    for (i, j), unknown in zip(entries, symbols(unknowns), strict=True):
        precision[i, j] = precision[j, i] = unknown
    volume = determinant(precision)
    cofactors = Derivatives(unknowns).gradient(volume)
    equations = tuple(
        cofactors[unknown] / volume / (1 if i == j else 2) - moment
        for (i, j), unknown, moment in zip(entries, unknowns, symbols(moments), strict=True)
    )
    return System(equations, unknowns, moments)


def _read_edges(edges: Any, labels: Labels, size: int) -> Entries:
    if isinstance(edges, str) or not hasattr(edges, "__iter__"):
        raise InputError(f"edges must be a list of pairs, such as [(0, 1), (1, 2)], not {edges!r}.")
    edges = list(edges)
    for edge in edges:
        if isinstance(edge, str) or not hasattr(edge, "__len__") or len(edge) != 2:
            raise InputError(f"Each edge must be a pair, such as (0, 1), not {edge!r}.")
    places = {label: place for place, label in enumerate(labels or ())}
    # Columns may be labelled by numbers. Then the numbers in edges are all labels, or all positions.
    are_labels = all(str(end) in places for edge in edges for end in edge)

    def locate(end: Any) -> int:
        if isinstance(end, int | np.integer) and not are_labels:
            if 0 <= end < size:
                return int(end)
        elif str(end) in places:
            return places[str(end)]
        known = f"all be column labels ({', '.join(list(places)[:20])}), or " if places else ""
        raise InputError(f"An edge ends at {end!r}. The ends must {known}be positions from 0 to {size - 1}.")

    pairs: dict[tuple[int, int], None] = {}
    for edge in edges:
        first, second = sorted(map(locate, edge))
        if first == second:
            raise InputError(f"The edge {tuple(edge)!r} joins a variable to itself. Leave it out.")
        pairs[first, second] = None
    return tuple(pairs)
