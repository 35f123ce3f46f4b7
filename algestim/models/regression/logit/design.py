"""A design matrix in well-scaled coordinates, and the directions that it cannot see."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.information import balanced

EPSILON = float(np.finfo(float).eps)
_SAMPLED_ROWS = 1000
_WELL_CONDITIONED = 1e-7  # least eigenvalue of a Gram matrix with unit diagonal
_ROUNDINGS = 16  # the roundings that a covariate is assumed to have suffered already


@dataclass(frozen=True)
class Design:
    """`rows` equals the user's design times `to_user`, so `to_user` carries coefficients back."""

    rows: Floats
    to_user: Floats
    origin: Floats  # what centring took from each column, in the units of `rows`

    @classmethod
    def standardise(cls, covariates: Floats, intercept: bool) -> "Design":
        """Centre and scale by medians, which one wild value cannot move."""
        count, width = len(covariates), covariates.shape[1] + intercept
        sample = covariates[:: max(1, count // _SAMPLED_ROWS)]
        centre = np.sort(sample, axis=0)[len(sample) // 2] * intercept
        rows = np.ones((count, width), order="F")
        slopes = rows[:, intercept:]
        np.subtract(covariates, centre, out=slopes)
        scale = np.array([_typical_size(column) for column in slopes.T])
        slopes /= scale
        to_user, origin = np.eye(width), np.zeros(width)
        to_user[intercept:, intercept:] /= scale
        origin[intercept:] = centre / scale
        to_user[0] -= origin
        return cls(rows, to_user, origin)

    def rounding(self, direction: Floats) -> Floats:
        """How far each row's product with `direction` may be from zero through rounding in the data alone."""
        size = np.abs(direction)
        return np.asarray(_ROUNDINGS * EPSILON * (np.abs(self.rows) @ size + np.abs(self.origin) @ size))

    def select(self, kept: NDArray[np.bool_] | NDArray[np.intp]) -> "Design":
        return Design(self.rows[kept], self.to_user, self.origin)

    def split(self) -> tuple[Floats, Floats]:
        """Columns that span the directions the rows tell apart, and columns that span the rest."""
        width = self.rows.shape[1]
        cosines, lengths = balanced(self.rows.T @ self.rows)
        noise = _ROUNDINGS * EPSILON * (1 + np.abs(self.origin) * len(self.rows) ** 0.5 / lengths)
        if np.linalg.eigvalsh(cosines)[0] > max(_WELL_CONDITIONED, 4 * noise @ noise):
            return np.eye(width), np.empty((width, 0))
        # One huge row would hide the others, so each row gets unit length first.
        sizes = np.maximum(np.linalg.norm(self.rows, axis=1), 1)
        levelled = self.rows / sizes[:, None]
        noise = np.linalg.norm(levelled, axis=0) + np.abs(self.origin) * np.linalg.norm(1 / sizes)
        noise[noise == 0] = 1
        _, values, turn = np.linalg.svd(np.linalg.qr(levelled / noise, mode="r"))
        rank = int((values > _ROUNDINGS * EPSILON * width).sum())
        directions = turn.T / noise[:, None]
        return directions[:, :rank] / values[:rank], directions[:, rank:]

    def in_user_terms(self, direction: Floats) -> Floats:
        """A direction in the user's coefficients, without the entries that are only rounding."""
        cleaned = np.where(np.abs(direction) > 1e-9 * np.abs(direction).max(), direction, 0)
        result: Floats = self.to_user @ cleaned
        result[np.abs(result) < 1e-13 * (np.abs(self.to_user) @ np.abs(cleaned))] = 0
        return result


def _typical_size(column: Floats) -> float:
    """A power of two, so that dividing by it rounds nothing."""
    sample = np.abs(column[:: max(1, len(column) // _SAMPLED_ROWS)])
    sizes = sample[sample > 0]
    size = np.sort(sizes)[len(sizes) // 2] if len(sizes) else np.abs(column).max()
    return 2.0 ** math.frexp(size)[1]
