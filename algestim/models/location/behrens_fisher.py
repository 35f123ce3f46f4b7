"""The common mean of normal groups whose variances differ."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any, Self

import numpy as np

from algestim.algebra.matrices import symmetric, triangle
from algestim.data.arrays import LARGEST, Floats, Labels, centered, indexed, parameters
from algestim.data.covariance import Covariance, wishart
from algestim.data.groups import group_name, read_groups
from algestim.inference.model import Model
from algestim.models.gaussian.likelihood import common_mean_information, normal_loglik
from algestim.models.location.common_mean_roots import CommonMeanRoots, critical_point_count
from algestim.models.location.objectives import (
    CommonMeanObjective,
    MeanProfile,
    profile_level,
    with_best_covariances,
)
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.search.critical.peak_search import PeakRoots
from algestim.search.critical.root_search import RootSearch
from algestim.search.information import Information
from algestim.search.objective import MOST_CHARTED
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError


class BehrensFisher(Model):
    """The common mean of normal groups whose variances differ. The fit is proved global.

    Args:
        groups: a list, dict or pandas GroupBy of vectors, or of matrices with a row for each observation. A
            group with no variance is refused.

    The parameters are the common mean, then each group's variance, or its covariance's upper triangle. There
    are 2k − 1 complex roots for k groups of one variable, and 2p + 1 for two groups of p variables. With
    several variables, `solve` takes up to 50 of them and 5,000 roots.

    >>> round(BehrensFisher([[3, 3, 4], [10, 6, 8, 11], [24, 22, 20, 20, 23]]).fit().params["mu"].item(), 3)
    3.404
    """

    title = "Behrens–Fisher common mean"
    counts: Floats  # (groups,)
    means: Floats  # (groups, variables)
    scatters: Floats  # (groups, variables, variables), with divisor `counts`

    def __init__(self, groups: Any) -> None:
        if groups is None:
            raise InputError("groups must be a list, a dict or a pandas GroupBy, not None.")
        tables, labels, columns = read_groups(groups)
        means, scatters, size = [], [], tables[0].shape[1]
        for place, rows in enumerate(tables):
            mean, deviations = centered(rows)
            name = group_name(labels, place)
            if size == 1:
                scatter = deviations.T @ deviations / len(rows)
                if scatter[0, 0] < LARGEST**-2:
                    raise InputError(
                        f"{name} has no variance: it needs two different values, or leave it out."
                    )
            elif (moments := Covariance.of_deviations(deviations, columns, name)).singular:
                raise InputError(
                    f"{name} has no variance in some direction: it needs at least {size + 1} rows, "
                    "and columns that are not linearly dependent."
                )
            else:
                scatter = moments.S
            means.append(mean)
            scatters.append(scatter)
        self.counts = np.array([len(rows) for rows in tables], float)
        self.nobs = int(self.counts.sum())
        self.names = _names(len(tables), size, labels, columns)
        self.means, self.scatters = np.array(means), np.array(scatters)

    def root_search(self) -> RootSearch:
        if self.means.shape[1] > 1:
            return CommonMeanRoots(self.counts, self.means, self.scatters)
        centers, squares, weights = self.means[:, 0], self.scatters[:, 0, 0], self.counts / 2
        level = profile_level(self.counts, self.scatters)
        params_at = partial(with_best_covariances, self.means, self.scatters)
        return PeakRoots(centers, squares, weights, level, Kind.SADDLE, params_at)

    def objective(self) -> MeanProfile:
        return MeanProfile(self.counts, self.means, self.scatters)

    def _split(self, params: Floats) -> tuple[Floats, Floats]:
        groups, size = self.means.shape
        return params[:size], symmetric(params[size:].reshape(groups, -1).T, size).transpose(2, 0, 1)

    def loglik(self, params: Any) -> float:
        mean, sigmas = self._split(parameters(params, self.names))
        groups = zip(sigmas, self.scatters, self.means - mean, self.counts, strict=True)
        return sum(normal_loglik(sigma, scatter + np.outer(gap, gap), n) for sigma, scatter, gap, n in groups)

    def chart(self, params: Floats) -> tuple[CommonMeanObjective, Floats] | None:
        if len(params) > MOST_CHARTED:
            return None
        objective = CommonMeanObjective(self.counts, self.means, self.scatters, *self._split(params))
        return objective, objective.origin

    def ranges(self) -> Floats:
        groups, size = self.means.shape
        is_variance = np.r_[np.zeros(size, bool), np.tile(np.equal(*triangle(size)), groups)]
        return np.where(is_variance[:, None], [0, np.inf], [-np.inf, np.inf])

    def data_key(self) -> tuple[Any, ...]:
        return self.counts, self.means, self.scatters

    def information(self, params: Floats) -> Information:
        mean, sigmas = self._split(params)
        return common_mean_information(self.counts, sigmas, self.means - mean)

    def ml_degree(self, **options: Any) -> Degree:
        return Degree(
            critical_point_count(*self.means.shape),
            [Remark("This is the formula of Buot, Hoşten and Richards.")],
        )

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        mean, sigmas = self._split(params)
        factors = np.linalg.cholesky(sigmas / self.counts[:, None, None])
        means = mean + (factors @ rng.standard_normal((*self.means.shape, 1)))[..., 0]
        scatters = factors @ wishart(self.counts - 1, len(mean), rng) @ factors.transpose(0, 2, 1)
        other = copy.copy(self)
        other.means, other.scatters = means, scatters
        return other


def _names(groups: int, size: int, labels: Labels, columns: Labels) -> tuple[str, ...]:
    if size == 1:
        return ("mu", *(indexed("var", labels, 1, group) for group in range(groups)))
    means = [indexed("mu", columns, 1, column) for column in range(size)]
    stems = [indexed("cov", labels, 1, group) + ("" if columns else "_") for group in range(groups)]
    pairs = list(zip(*triangle(size), strict=True))
    return (*means, *(indexed(stem, columns, size, *pair) for stem in stems for pair in pairs))
