"""Changes of units that leave the likelihood as it is, and keep its rounding small."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from algestim.algebra.matrices import power_of_two
from algestim.data.arrays import Floats
from algestim.models.regression.mixed.rotations import combine_columns


def combined(columns: Floats, weights: Floats) -> Floats:
    """columns @ weights, rounded once."""
    result = np.zeros((weights.shape[1], len(columns)))
    combine_columns(
        np.array(columns.T, order="C"), np.array(weights, order="C"), result, np.empty(len(columns))
    )
    return result.T


def combination(columns: Floats, targets: Floats) -> Floats | None:
    """Weights with columns @ weights = targets, to within rounding; None if there are none."""
    lengths = np.linalg.norm(columns, axis=0)
    lengths[lengths == 0] = 1
    weights = (np.linalg.lstsq(columns / lengths, targets)[0].T / lengths).T
    misses = np.linalg.norm(columns @ weights - targets, axis=0)
    return weights if (misses <= 1e-8 * np.linalg.norm(targets, axis=0)).all() else None


def generic_normals(*shape: int) -> Floats:
    """Fixed random numbers. The seed is unusual, since users' data may be draws from a plain one like 0."""
    return np.random.default_rng([*b"generic"]).standard_normal(shape)


def in_fixed_order(matrix: Floats) -> Floats:
    """The columns in an order that does not depend on how they were listed."""
    return matrix[:, np.argsort(generic_normals(len(matrix)) @ matrix)]


class Regression(NamedTuple):
    """The search sees the columns X·basis and (y − X·origin)/unit."""

    rows: int
    basis: Floats  # upper triangular
    origin: Floats
    unit: float

    @property
    def change(self) -> Floats:
        """The matrix that takes [X y] to those columns."""
        change = np.zeros((len(self.basis) + 1,) * 2)
        change[:-1, :-1], change[:, -1] = self.basis, np.append(-self.origin, 1) / self.unit
        return change

    def constants(self, reml: bool, is_profiled: bool) -> list[float]:
        """The terms of minus twice the log-likelihood that do not depend on the variances."""
        freedom = self.rows - reml * len(self.basis)
        terms = [freedom * math.log(2 * math.pi), 2 * freedom * math.log(self.unit)]
        if is_profiled:
            terms += [freedom, -freedom * math.log(freedom)]
        return terms + [-2 * math.log(abs(entry)) for entry in self.basis.diagonal().tolist() if reml]


def regress(design: Floats, response: Floats, scales: Floats | None = None) -> tuple[Regression, Floats]:
    """Units in which the design is about orthonormal and the response a residual; and the columns in them.

    With `scales` for the rows, least squares is weighted, and the response keeps its unit.
    """
    data, width = np.column_stack([design, response]), design.shape[1]
    triangle = np.asarray(np.linalg.qr(data if scales is None else data / scales[:, None], mode="r"))
    basis = np.triu(np.linalg.inv(triangle[:width, :width]))
    origin = basis @ triangle[:width, width]
    unit = float(power_of_two(abs(triangle.item(width, width)) or 1)) if scales is None else 1.0
    regression = Regression(len(data), basis, origin, unit)
    return regression, combined(data, regression.change)
