"""The one-way random effects model, by maximum likelihood or REML."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.algebra.matrices import power_of_two
from algestim.data.arrays import LARGEST, Floats, flag
from algestim.data.groups import read_groups
from algestim.models.regression.mixed.base import VarianceModel
from algestim.models.regression.variance_components.roots import GroupSummary, RatioRoots
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.roots.options import lasting, work_of
from algestim.search.candidates import Search, no_maximum, not_identified
from algestim.search.evidence import Rigour
from algestim.search.information import Information
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.models.regression.mixed.objective import Profiled
    from algestim.roots.options import SolverOptions


class VarianceComponents(VarianceModel):
    """One-way random effects: y = mu + a group's effect + an error. The fit is proved global.

    Args:
        groups: a list, dict or pandas GroupBy of vectors.
        reml: whether to maximise the restricted likelihood.

    The parameters are `mu`, `var_between` and `var_within`. The outcome is BOUNDARY if `var_between` is zero,
    and NO_MAXIMUM if no group varies within itself. It is NOT_IDENTIFIED for groups of one, and for REML with
    one group.

    The one unknown of the equations is `ratio`, var_between/var_within. With M different group sizes, of
    which M₂ are repeated, they have 3M + M₂ − 3 complex roots, or 2M + 2M₂ − 3 for REML. Beyond 20 sizes the
    summary lists only modes. Beyond 120 roots, `critical_points` has only those with a positive ratio.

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
        self._spreads: Any = np.bincount(self._class_of, (means - self._means[self._class_of]) ** 2)
        self._within = float(within)

    @property
    def _summary(self) -> GroupSummary:
        return GroupSummary(
            self._sizes, self._counts, self._means, self._spreads, self._within, self.reml, self._origin
        )

    def reduce(self) -> Profiled:
        """Each size of group is a block, with two sets of data: its mean and its spread."""
        from algestim.models.regression.mixed.objective import Profiled
        from algestim.models.regression.mixed.units import Regression
        from algestim.models.regression.mixed.variances import Term, Variances
        from algestim.search.cones.blocks import Blocks
        from algestim.search.cones.deviance import Deviance

        n, counts = self._sizes, self._counts
        centre = n * counts @ self._means / self.nobs
        total = self._within + n @ (self._spreads + counts * (self._means - centre) ** 2)
        unit, basis = power_of_two(total**0.5 or 1), self.nobs**-0.5
        data, length = np.zeros((len(n), 2, 2, 1)), 1 / power_of_two(n.max() ** 0.5)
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

    def information(self, params: Floats) -> Information:
        """In closed form, which is quicker than the chart and also serves roots with a negative variance."""
        mu, between, within = params
        n, counts, gaps = self._sizes, self._counts, self._means - (mu - self._origin)
        inverse, slopes = 1 / (within + n * between), np.array([n, np.ones(len(n))])
        weights = counts * n * inverse
        bends = n * (self._spreads + counts * gaps**2) * inverse - counts / 2
        matrix = np.zeros((3, 3))
        matrix[0, 0] = precision = weights.sum()
        matrix[0, 1:] = matrix[1:, 0] = slopes @ (weights * gaps * inverse)
        if self.reml:
            drift = slopes @ (weights * inverse) / precision
            matrix[1:, 1:] -= np.outer(drift, drift) / 2
            bends += weights / precision
        matrix[1:, 1:] += slopes * (bends * inverse**2) @ slopes.T
        matrix[2, 2] += (self._within / within - (self.nobs - counts.sum()) / 2) / within**2
        return Information(matrix) if between else Information(matrix[::2, ::2], np.eye(3)[:, ::2])

    def data_key(self) -> tuple[Any, ...]:
        return (
            self._sizes,
            self._counts,
            self._origin + self._means,
            self._spreads,
            np.array([self._within, self.reml]),
        )

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """The degree of the score for simulated, and so generic, data in groups of these sizes."""
        rng = np.random.default_rng(options.get("seed", 0))
        with work_of(options):
            score = RatioRoots(self.redraw(np.array([self._origin, 1, 1]), rng)._summary).score()
        return Degree(
            max(int(score.degree()), 0), [Remark("It is the degree of the score for simulated data.")]
        )

    def search_special(self, options: SolverOptions) -> Search | None:
        if self.nobs == self._counts.sum():
            supremum = self._loglik_without_groups()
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
                supremum=self._loglik_without_groups(),
                direction={"mu": 0, "var_between": 1, "var_within": 0},
                dimension=1,
                rigour=Rigour.PROOF,
            )
        return None

    def _loglik_without_groups(self) -> float:
        """The highest with var_between = 0."""
        return float(RatioRoots(self._summary).best_at(np.zeros(1))[1][0])

    def root_search(self) -> RatioRoots:
        if failure := self.search_special({}):
            raise InputError(f"There are no equations to solve. {failure.reason}")
        return RatioRoots(self._summary)

    def search_real(self, options: SolverOptions) -> Search:
        """Once the bounds have closed, the table of critical points comes from the roots."""
        found = super().search_real(options)
        if not found.survey:
            return found
        return replace(
            found, survey=partial(self.root_search().survey, lasting(options)), survey_is_long=True
        )

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        mu, between, within = params
        sizes, other = self._sizes[self._class_of], self.copy_unreduced()
        means = mu - self._origin + np.sqrt(between + within / sizes) * rng.standard_normal(len(sizes))
        other._take(means, within * rng.gamma((self.nobs - len(sizes)) / 2, 2))
        return other
