"""The critical points of the one-way model, in the ratio of its two variances."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from flint import arb, fmpq_poly

from algestim.algebra.expression import symbol, total
from algestim.algebra.matrices import LOG_2PI
from algestim.algebra.numbers.balls import ball_column, precise
from algestim.algebra.numbers.rationals import rational, to_float
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.models.regression.variance_components.score import score_polynomial
from algestim.roots.options import is_native, lasting, work_of
from algestim.roots.univariate.descartes import positive_roots
from algestim.runtime.child import stoppable
from algestim.search.candidates import EXCLUDED, Bounds, Candidate, Search, coverage_by, enclose, known
from algestim.search.critical.root_search import RootSearch
from algestim.search.evidence import Rigour, Step
from algestim.search.statuses import Kind

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_MOST_EXACT = 20  # sizes of groups; with more, branch and bound is quicker than exact arithmetic
_MOST_INLINE = 300  # sizes; with more, the polynomial is made where a time limit can stop it
_MOST_SURVEYED = 120  # roots; with more, the table of critical points leaves out the negative ones


class GroupSummary(NamedTuple):
    """Groups of one size enter only through their number, their mean and their spread."""

    sizes: NDArray[np.intp]
    counts: NDArray[np.intp]
    means: Floats  # less `origin`
    spreads: Floats
    within: float  # the sum of squares
    reml: bool
    origin: float


@dataclass
class RatioRoots(RootSearch):
    groups: GroupSummary

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        return len(self.groups.sizes) <= _MOST_EXACT

    def is_affordable(self, options: SolverOptions) -> bool:
        return True

    def survey(self, options: SolverOptions) -> Search:
        """The fullest list of critical points that is affordable."""
        with work_of(options):
            found = self.search(options)
            return found.survey() if found.survey else found

    @cached_property
    def _balls(self) -> list[Any]:
        return [ball_column(np.ravel(column).tolist()) for column in self.groups[:5]]

    def best_at(self, ratios: Any) -> tuple[Any, Any]:
        """The best parameters and log-likelihood at each ratio, in floats or in balls."""
        groups = self.groups
        n, counts, means, spreads, inner_squares = (
            self._balls if ratios.dtype == object else (np.reshape(column, (-1, 1)) for column in groups[:5])
        )
        weights = n / (1 + n * ratios)
        precision = (counts * weights).sum(axis=0)
        mu = (counts * weights * means).sum(axis=0) / precision
        squares = (weights * (spreads + counts * (means - mu) * (means - mu))).sum(axis=0)
        freedom = int(groups.sizes @ groups.counts) - groups.reml
        within = (squares + inner_squares[0]) / freedom
        misfit = freedom * (np.log(within) + LOG_2PI + 1) + (counts * np.log(1 + n * ratios)).sum(axis=0)
        misfit = misfit + np.log(precision) if groups.reml else misfit
        return np.array([mu + groups.origin, ratios * within, within]), -misfit / 2

    def score(self) -> Any:
        """An integer polynomial in the ratio; where that is not negative, it has the sign of -∂ℓ."""
        return stoppable(score_polynomial, *self.groups[:6], heavy=len(self.groups.sizes) > _MOST_INLINE)

    def equations(self) -> System:
        score = fmpq_poly(self.score())
        ratio, largest = symbol("ratio"), max(map(abs, score.coeffs()))
        return System((total(ratio**k * (c / largest) for k, c in enumerate(score.coeffs())),), ("ratio",))

    def search(self, options: SolverOptions) -> Search:
        score = self.score()
        # The likelihood falls as the ratio grows without bound, so the one face is ratio = 0.
        is_mode = next(coefficient for coefficient in score.coeffs() if coefficient) > 0
        edge = replace(
            self._candidate(0, 0), face="var_between = 0", kind=Kind.MAXIMUM if is_mode else Kind.SADDLE
        )
        if not is_native(options) and score.degree() > 0:
            return self._search_roots(edge, [], options)
        inside = [self._candidate(*interval) for interval in stoppable(positive_roots, score)]
        surveyed = 0 < score.degree() <= _MOST_SURVEYED
        return Search(
            [edge, *inside],
            [
                Step(
                    Rigour.PROOF,
                    "Exact arithmetic isolated every admissible critical point and the boundary's best.",
                )
            ],
            degree=score.degree(),
            survey=partial(self._search_roots, edge, inside, lasting(options)) if surveyed else None,
            scope="with var_between > 0" if score.degree() else "",
        )

    def _candidate(self, low: Any, high: Any) -> Candidate:
        """The critical point with a ratio in this rational interval."""
        with np.errstate(all="ignore"):
            params, loglik = self.best_at(np.array([to_float(rational(low + high) / 2)]))
        return Candidate(params[:, 0], loglik[0], bounds=partial(self._enclose, low, high))

    def _enclose(self, low: Any, high: Any) -> Bounds:
        with precise():
            return self._enclose_ball(arb(low).union(arb(high)))

    def _enclose_ball(self, ratio: Any) -> Bounds:
        return EXCLUDED if ratio < 0 else enclose(self.best_at(np.array([ratio]))[1][0])

    def _enclose_root(self, roots: Roots, row: int) -> Bounds:
        with precise():
            return self._enclose_ball(roots.enclosure(row)[0].real)

    def _search_roots(self, edge: Candidate, inside: list[Candidate], options: SolverOptions) -> Search:
        """All real critical points, from the complex roots; `inside` has the positive ones, if known."""
        roots = self.solve(options)
        candidates = [edge, *inside]
        for row in np.flatnonzero(roots.is_real).tolist():
            ratio = roots.points[row, 0].real
            if ratio <= 0 or not inside:
                bounds = partial(self._enclose_root, roots, row)
                point = self._candidate(ratio, ratio)
                candidates.append(replace(point, admissible=ratio >= 0, bounds=bounds, mirror=ratio == 0))
        return Search(candidates, [coverage_by(roots.completeness)], roots=known(roots))
