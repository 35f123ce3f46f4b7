"""The Gaussian graphical model, with its likelihood equations."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.matrices import LOG_2PI, power_of_two
from algestim.data.arrays import Floats, Labels, indexed, parameters
from algestim.data.covariance import Covariance
from algestim.data.labels import listed
from algestim.models.gaussian.graph import certificates
from algestim.models.gaussian.graph.misfit import GraphIterate, GraphObjective, Misfit
from algestim.models.gaussian.graph.roots import Entries, GraphRoots
from algestim.models.gaussian.structured import CovarianceModel
from algestim.roots.options import is_native, lasting, work_of
from algestim.search.candidates import Candidate, Search, no_maximum
from algestim.search.evidence import Rigour, Step, proof_gap
from algestim.search.information import Information
from algestim.search.objective import MOST_CHARTED
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions


_MOST_PARAMETERS = 6000
_MOST_SURVEYED = 1024  # paths; with more, the table of critical points has the estimate alone


class GaussianGraph(CovarianceModel):
    """A Gaussian graphical model: the inverse of the covariance is zero off the edges of a graph.

    Args:
        data: rows of observations or a `Covariance`.
        edges: pairs of column labels, or of positions from 0.

    The parameters are the diagonal of that inverse, then its entry for each edge; at most 6,000 in all. The
    likelihood is strictly concave in them, so `fit` needs no roots. The outcome is NO_MAXIMUM if the given
    entries of the sample covariance have no positive definite completion. With some hundreds of variables
    that verdict is UNKNOWN, unless a small part of the graph shows it.

    `solve` takes 10⁷ paths, and 10 variables unless the graph is sparse. The 4-cycle has 5 roots.

    >>> from algestim import Covariance
    >>> moments = Covariance([[1, 0.5, 0.3], [0.5, 1, 0.5], [0.3, 0.5, 1]], 50)
    >>> GaussianGraph(moments, [(0, 1), (1, 2)]).fit().params.round(3).tolist()
    [1.333, 1.667, 1.333, -0.667, -0.667]
    """

    title = "Gaussian graphical model"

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
        self.take(moments)

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        spread = power_of_two(np.sqrt(moments.S.diagonal()))
        self._scale = 1 / (spread[self._rows] * spread[self._columns])
        self._level = -moments.n * (np.log(spread).sum() + self.size * LOG_2PI / 2)
        self._misfit = Misfit(self._rows, self._columns, moments.S[self._rows, self._columns] * self._scale)

    def sigma(self, params: Floats) -> Floats:
        return np.asarray(np.linalg.inv(self._misfit.matrix(params)), float)

    def loglik(self, params: Any) -> float:
        at = GraphIterate(self._misfit, parameters(params, self.names) / self._scale)
        return float(self._level + self.nobs / 2 * at.value)

    def information(self, params: Floats) -> Information:
        misfit, point = self._misfit, params / self._scale
        if (at := GraphIterate(misfit, point)).value == -math.inf:
            return Information(self.nobs / 2 * misfit.hessian(self.sigma(params)))
        factor = misfit.hessian_factor(point, at.whitener)
        return Information(self.nobs / 2 * np.eye(len(point)), self._scale[:, None] * np.linalg.inv(factor))

    def chart(self, params: Floats) -> tuple[GraphObjective, Floats] | None:
        if len(params) > MOST_CHARTED:
            return None
        return GraphObjective(self._misfit, self.nobs, self._level, self._scale), params / self._scale

    def ranges(self) -> Floats:
        return np.where((self._rows == self._columns)[:, None], [0, np.inf], [-np.inf, np.inf])

    def root_search(self) -> GraphRoots:
        return GraphRoots(self.entries, self._misfit, self.nobs, self._level, self._scale)

    def search_special(self, options: SolverOptions) -> Search | None:
        misfit, is_singular = self._misfit, self.moments.singular
        with work_of(options):
            if is_singular and (clique := certificates.singular_clique(misfit, self.moments.S)):
                names = listed(self.moments.labels[k] if self.moments.labels else k for k in clique)
                return _unbounded(f"The variables {names} are all joined, and linearly dependent in the data")
            if (best := certificates.last_iterate(misfit, is_singular)) is None:
                return _unbounded(
                    "No positive definite matrix agrees with the sample covariance on the graph"
                )
            gap = self.nobs / 2 * certificates.proven_gap(misfit, best)
        if not is_native(options):
            return None
        params = best.point * self._scale
        loglik = self.loglik(params)
        if gap <= proof_gap(loglik):
            claim = Rigour.PROOF
            reason = "The likelihood is strictly concave, and a dual bound that allows for rounding meets it."
        elif math.isfinite(gap) or (best.misfit is misfit and best.decrement < 1e-3):
            claim = Rigour.FLOATING_POINT
            reason = "The likelihood is strictly concave, but the data are too nearly singular for a proof."
        else:
            claim = Rigour.GAP
            reason = "The data are too nearly singular to locate the maximum, or to show that there is one."
        roots = self.root_search()
        return Search(
            [Candidate(params, loglik, kind=Kind.MAXIMUM)],
            [Step(claim, reason)],
            unrivalled=True,
            survey=partial(roots.search, lasting(options))
            if roots.paths <= _MOST_SURVEYED and self.size < 7
            else None,
            scope="with a positive definite precision matrix",
        )

    def concave_above(self) -> float:
        return -math.inf


def _unbounded(cause: str) -> Search:
    return no_maximum(f"{cause}, so the likelihood grows without bound. Add observations, or remove edges.")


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
