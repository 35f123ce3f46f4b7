"""The likelihood equations of the Behrens–Fisher model with several variables."""

import math
from typing import Any

import numpy as np

from algestim.algebra.expression import symbols, total
from algestim.algebra.matrices import power_of_two, symmetric, triangle
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.models.location.objectives import profile_level
from algestim.roots.evidence import RootBound
from algestim.search.critical.family import Description, FamilyRoots
from algestim.search.critical.units import Units


def critical_point_count(groups: int, size: int) -> int:
    """The ML degree, by the theorem of Buot, Hoşten and Richards."""
    return sum(
        (-1) ** (size - k) * math.comb(size, k) * math.comb(groups + k - 1, k) * 2**k for k in range(size + 1)
    )


class CommonMeanRoots(FamilyRoots):
    """The profile is -Σ nᵢ/2·log(1 + rᵢᵀSᵢ⁻¹rᵢ) with rᵢ = x̄ᵢ - μ, and falls at infinity."""

    path_limit = 5000
    unknown_limit = 50

    def __init__(self, counts: Floats, means: Floats, scatters: Floats) -> None:
        self.shape = self.group_count, self.unknowns = means.shape
        self.paths = critical_point_count(*means.shape)
        rows, columns = triangle(means.shape[1])
        # Units in which the groups' means are of size one, as generic data are.
        scale = power_of_two(np.sqrt(scatters.diagonal(0, 1, 2).mean(axis=0) + means.var(axis=0)))
        shift = np.rint(means.mean(axis=0) / scale) * scale
        precisions = np.linalg.inv(scatters / scale / scale[:, None])
        shares = counts / power_of_two(counts.mean())
        gaps = (means - shift) / scale
        self.statistics = np.column_stack([shares, gaps, precisions[:, rows, columns]]).ravel()
        entries = scatters[:, rows, columns].ravel()
        self.constants = np.concatenate([[profile_level(counts, scatters)], shift, scale, counts, entries])
        self.units = Units(shift, scale)

    def root_bound(self) -> RootBound:
        return RootBound.proved(self.paths, "the theorem of Buot, Hoşten and Richards")

    def _groups(self, mean: Any, statistics: Any) -> list[tuple[Any, Any, Any, Any]]:
        """For each group: its share, r, S⁻¹r and 1 + rᵀS⁻¹r."""
        groups = []
        for own in np.split(statistics, self.group_count):
            gap, precision = own[1 : len(mean) + 1] - mean, symmetric(own[len(mean) + 1 :], len(mean))
            pull = (precision * gap).sum(axis=1)
            groups.append((own[0], gap, pull, 1 + (gap * pull).sum(axis=0)))
        return groups

    def family_system(self) -> System:
        size = self.unknowns
        unknowns = tuple(f"mu{column + 1}" for column in range(size))
        names = tuple(f"d{k + 1}" for k in range(len(self.statistics)))
        terms = self._groups(np.array(symbols(unknowns)), np.array(symbols(names)))
        score = (total(share * pull[k] / height for share, _, pull, height in terms) for k in range(size))
        return System(tuple(score), unknowns, names)

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        groups, size = self.group_count, self.unknowns
        level, shift, scale, counts, entries = np.split(constants, np.cumsum([1, size, size, groups]))
        rows, columns = triangle(size)
        params, loglik = [shift + scale * points], level[0]
        terms = self._groups(points, statistics)
        for n, scatter, (_, gap, _, height) in zip(counts, np.split(entries, groups), terms, strict=True):
            params.append(scatter + (gap * scale)[rows] * (gap * scale)[columns])
            loglik = loglik - n / 2 * np.log(height)
        return Description(np.concatenate(params), loglik, points[:0])
