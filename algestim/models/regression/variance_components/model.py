"""The one-way random effects model, by maximum likelihood or REML."""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from flint import arb, fmpq_poly

from algestim.algebra.expression import symbol, total
from algestim.algebra.matrices import LOG_2PI
from algestim.algebra.numbers.balls import ball_column, precise
from algestim.algebra.numbers.rationals import rational, to_float
from algestim.algebra.system import System
from algestim.data.arrays import LARGEST, Floats, flag
from algestim.data.groups import read_groups
from algestim.models.regression.mixed.base import VarianceModel
from algestim.models.regression.variance_components.score import score_polynomial
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.roots.options import is_native, lasting, work_of
from algestim.roots.univariate.descartes import positive_roots
from algestim.runtime.child import stoppable
from algestim.search.candidates import (
    EXCLUDED,
    Bounds,
    Candidate,
    Search,
    coverage_by,
    enclose,
    no_maximum,
    not_identified,
)
from algestim.search.evidence import Rigour, Step
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.models.regression.mixed.objective import Profiled
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_MOST_EXACT = 20  # sizes of groups; with more, branch and bound is quicker than exact arithmetic
_MOST_INLINE = 300  # sizes; with more, the polynomial is made where a time limit can stop it
_MOST_SURVEYED = 120  # roots; with more, the table of critical points leaves out the negative ones


class VarianceComponents(VarianceModel):
    """y = mu + a group effect + an error. `groups` is a list, dict or pandas GroupBy of vectors.

    The one unknown of the equations is `ratio`, var_between/var_within.

    >>> VarianceComponents([[-1], [7], [7, 8, 12, 9, 13, 5], [6, 7, 11, 6, 13, 8, 5, 7]]).fit().outcome.name
    'BOUNDARY'
    """

    names = ("mu", "var_between", "var_within")

    def __init__(self, groups: Any, reml: bool = False) -> None:
        tables, _, _ = read_groups(groups)
        if tables[0].shape[1] > 1:
            raise InputError(f"Each group must be one list of numbers, not {tables[0].shape[1]} columns.")
        self.reml = flag(reml, "reml")
        self.title = f"Variance components by {self.method}"
        sizes = np.array([len(rows) for rows in tables])
        values, starts = np.concatenate(tables)[:, 0], np.cumsum(sizes) - sizes
        if np.ptp(values) < 1 / LARGEST:
            raise InputError("The groups have no variance: all their values are equal.")
        deviations = values - np.repeat(values[starts], sizes)
        offsets = np.add.reduceat(deviations, starts) / sizes
        self.nobs, self._origin = len(values), values[0]
        # Groups of one size enter only through their number, their mean and their spread.
        self._sizes, self._class_of, self._counts = np.unique(sizes, return_inverse=True, return_counts=True)
        self._take(
            values[starts] - self._origin + offsets, np.sum((deviations - np.repeat(offsets, sizes)) ** 2)
        )

    def _take(self, means: Floats, within: float) -> None:
        self._means = np.bincount(self._class_of, means) / self._counts
        self._spreads = np.bincount(self._class_of, (means - self._means[self._class_of]) ** 2)
        self._within = float(within)

    def reduce(self) -> Profiled:
        """Each size of group is a block, with two sets of data: its mean and its spread."""
        from algestim.models.regression.mixed.objective import Profiled
        from algestim.models.regression.mixed.units import Regression, nearest_power_of_two
        from algestim.models.regression.mixed.variances import Term, Variances
        from algestim.search.cones.blocks import Blocks
        from algestim.search.cones.deviance import Deviance

        n, counts = self._sizes, self._counts
        centre = n * counts @ self._means / self.nobs
        total = self._within + n @ (self._spreads + counts * (self._means - centre) ** 2)
        unit, basis = nearest_power_of_two(total**0.5), self.nobs**-0.5
        data, length = np.zeros((len(n), 2, 2, 1)), 1 / nearest_power_of_two(n.max() ** 0.5)
        data[:, 0, :, 0] = np.sqrt(n * counts)[:, None] * np.column_stack(
            [0 * n + basis, (self._means - centre) / unit]
        )
        data[:, 1, 1, 0] = np.sqrt(n * self._spreads) / unit
        blocks = Blocks.plain(
            np.column_stack([np.ones(len(n)), n * length**2])[..., None, None], data, counts
        )
        blocks = replace(blocks, within=np.array([0, 0, self._within / unit**2]))
        regression = Regression(self.nobs, np.array([[basis]]), np.array([self._origin + centre]), unit)
        deviance = Deviance(
            blocks, self.nobs - self.reml, self.reml, regression.constants(self.reml, is_profiled=True)
        )
        span = math.log(4 + self.nobs / counts.sum() * (total / max(self._within, 1e-100 * total) - 1))
        return Profiled(
            deviance,
            regression,
            Variances([Term("group", ("mu",), np.array([[length]]), name="var_between")], 1),
            [0],
            span,
        )

    def data_key(self) -> tuple[Any, ...]:
        return (
            self._sizes,
            self._counts,
            self._origin + self._means,
            self._spreads,
            np.array([self._within, self.reml]),
        )

    def _best_at(self, ratios: Any, number: Any = np.asarray) -> tuple[Any, Any]:
        """The best parameters and log-likelihood at each ratio, in floats or in balls."""
        n, counts, means, spreads = (
            number(column).reshape(-1, 1)
            for column in (self._sizes, self._counts, self._means, self._spreads)
        )
        weights = n / (1 + n * ratios)
        precision = (counts * weights).sum(axis=0)
        mu = (counts * weights * means).sum(axis=0) / precision
        squares = (weights * (spreads + counts * (means - mu) * (means - mu))).sum(axis=0)
        freedom = self.nobs - self.reml
        within = (squares + number([self._within]).ravel()) / freedom
        misfit = freedom * (np.log(within) + LOG_2PI + 1) + (counts * np.log(1 + n * ratios)).sum(axis=0)
        misfit = misfit + np.log(precision) if self.reml else misfit
        return np.array([mu + self._origin, ratios * within, within]), -misfit / 2

    def _score(self) -> Any:
        """An integer polynomial in the ratio; where that is not negative, it has the sign of -∂ℓ."""
        statistics = self._sizes, self._counts, self._means, self._spreads, self._within, self.reml
        return stoppable(score_polynomial, *statistics, heavy=len(self._sizes) > _MOST_INLINE)

    def equations(self) -> System:
        if failure := self._failure():
            raise InputError(f"There are no equations to solve. {failure.reason}")
        score = fmpq_poly(self._score())
        ratio, largest = symbol("ratio"), max(map(abs, score.coeffs()))
        return System((total(ratio**k * (c / largest) for k, c in enumerate(score.coeffs())),), ("ratio",))

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """The degree of the score for simulated, and so generic, data in groups of these sizes."""
        rng = np.random.default_rng(options.get("seed", 0))
        with work_of(options):
            score = self.redraw(np.array([self._origin, 1, 1]), rng)._score()
        return Degree(
            max(int(score.degree()), 0), [Remark("It is the degree of the score for simulated data.")]
        )

    def _failure(self) -> Search | None:
        if self.nobs == self._counts.sum():
            supremum = float(self._best_at(np.zeros(1))[1][0])
            return not_identified(
                "Every group has one observation, so only the sum of the two variances is determined.",
                supremum=supremum,
                direction={"mu": 0, "var_between": 1, "var_within": -1},
                dimension=1 if math.isfinite(supremum) and self.nobs > 1 else None,
                rigour=Rigour.PROOF,
            )
        if not self._within:
            return no_maximum(
                "No group varies within itself: the likelihood grows without bound as var_within vanishes.",
                direction={"mu": 0, "var_between": 0, "var_within": -1},
                rigour=Rigour.PROOF,
            )
        if self.reml and self._counts.sum() == 1:
            return not_identified(
                "With one group, the REML likelihood does not depend on var_between.",
                supremum=float(self._best_at(np.zeros(1))[1][0]),
                direction={"mu": 0, "var_between": 1, "var_within": 0},
                dimension=1,
                rigour=Rigour.PROOF,
            )
        return None

    def search(self, **options: Unpack[SolverOptions]) -> Search:
        return self._failure() or self.complete(self._search(options), options)

    def _search(self, options: SolverOptions) -> Search:
        if is_native(options) and len(self._sizes) > _MOST_EXACT:
            found = self.search_real(options)
            if found.survey:  # the bounds have closed
                return replace(found, survey=partial(self._survey, lasting(options)), survey_is_long=True)
        return self._search_exactly(options)

    def _survey(self, options: SolverOptions) -> Search:
        with work_of(options):
            found = self._search_exactly(options)
            return found.survey() if found.survey else found

    def _search_exactly(self, options: SolverOptions) -> Search:
        score = self._score()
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
            params, loglik = self._best_at(np.array([to_float(rational(low + high) / 2)]))
        return Candidate(params[:, 0], loglik[0], bounds=partial(self._enclose, low, high))

    def _enclose(self, low: Any, high: Any) -> Bounds:
        with precise():
            return self._enclose_ball(arb(low).union(arb(high)))

    def _enclose_ball(self, ratio: Any) -> Bounds:
        return EXCLUDED if ratio < 0 else enclose(self._best_at(np.array([ratio]), ball_column)[1][0])

    def _enclose_root(self, roots: Roots, row: int) -> Bounds:
        with precise():
            return self._enclose_ball(roots.enclosure(row)[0].real)

    def _search_roots(self, edge: Candidate, inside: list[Candidate], options: SolverOptions) -> Search:
        """All real critical points, from the complex roots; `inside` has the positive ones, if known."""
        roots = self.solve(**options)
        candidates = [edge, *inside]
        for row in np.flatnonzero(roots.is_real).tolist():
            ratio = roots.points[row, 0].real
            if ratio <= 0 or not inside:
                bounds = partial(self._enclose_root, roots, row)
                point = self._candidate(ratio, ratio)
                candidates.append(replace(point, admissible=ratio >= 0, bounds=bounds, mirror=ratio == 0))
        return Search(candidates, [coverage_by(roots.completeness)], roots=partial(copy.copy, roots))

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        mu, between, within = params
        sizes, other = self._sizes[self._class_of], self.copy_unreduced()
        means = mu - self._origin + np.sqrt(between + within / sizes) * rng.standard_normal(len(sizes))
        other._take(means, within * rng.gamma((self.nobs - len(sizes)) / 2, 2))
        return other
