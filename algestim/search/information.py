"""Observed information: the kind of a critical point, and the covariance of an estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.objective import Objective
from algestim.search.statuses import Kind

# An eigenvalue counts as zero below this share of the largest, once the matrix is balanced.
_FLAT = 1e-11


def balanced(matrix: Floats) -> tuple[Floats, Floats]:
    """A symmetric matrix with rows of like size, which makes tests free of units, and the scales used."""
    size = np.sqrt(np.abs(matrix.diagonal()))
    size[size == 0] = 1
    return matrix / size / size[:, None], size


@dataclass(frozen=True)
class Information:
    """Minus the Hessian of the log-likelihood, in any local coordinates.

    `directions`, of shape (parameters, coordinates), is the derivative of the parameters in those
    coordinates; None if they are the parameters. Under equality constraints, `matrix` comes from the
    Lagrangian and `directions` spans the tangent space.
    """

    matrix: Floats
    directions: Floats | None = None

    @cached_property
    def _balanced(self) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):  # far from a maximum, an entry can dwarf the diagonal
            return balanced(self.matrix)

    def _spectrum(self) -> Floats:
        """Numbers with the signs of the eigenvalues, on a scale that is free of units."""
        return np.asarray(np.linalg.eigvalsh(self._balanced[0]), float)

    def kind(self) -> Kind:
        if not len(self.matrix):
            return Kind.MAXIMUM
        if not np.isfinite(self._balanced[0]).all():
            return Kind.DEGENERATE
        least, greatest = min(values := self._spectrum().tolist()), max(values)
        flat = _FLAT * max(-least, greatest)
        if least > flat:
            return Kind.MAXIMUM
        if greatest < -flat:
            return Kind.MINIMUM
        return Kind.SADDLE if least < -flat and greatest > flat else Kind.DEGENERATE

    def _inverse(self) -> Floats:
        matrix, size = self._balanced
        return np.asarray(np.linalg.inv(matrix) / size / size[:, None])

    def covariance(self) -> Floats:
        inverse = self._inverse()
        return inverse if self.directions is None else self.directions @ inverse @ self.directions.T

    def covariance_of(self, slopes: Floats) -> Floats:
        """That of linear functions of the parameters. By way of `covariance`, their terms could cancel."""
        along = slopes if self.directions is None else slopes @ self.directions
        return np.asarray(along @ self._inverse() @ along.T)

    def variances(self) -> Floats:
        """The diagonal of `covariance`, which may be too large to form."""
        if self.directions is None:
            return self._inverse().diagonal()
        return np.asarray((self.directions @ self._inverse() * self.directions).sum(axis=1))


def flat_direction(columns: Floats, tolerance: float = 1e-10) -> Floats | None:
    """A vector, with largest entry 1, that `columns` takes to zero; None if they are independent."""
    lengths = np.linalg.norm(columns, axis=0)
    lengths[lengths == 0] = 1
    _, values, axes = np.linalg.svd(np.linalg.qr(columns / lengths, "r"))
    if len(values) == len(lengths) and values[-1] > tolerance:
        return None
    direction = np.where(np.abs(axes[-1]) > 100 * tolerance, axes[-1], 0) / lengths
    return np.asarray(direction / direction[np.abs(direction).argmax()] + 0.0)


def named_direction(names: Sequence[str], change: Floats) -> dict[str, float]:
    """A change of the parameters as `Fit.direction` shows it: by name, with its largest entry of size 1."""
    return dict(zip(names, (change / np.abs(change).max() + 0.0).tolist(), strict=True))


def nullity(columns: Floats, tolerance: float = 1e-10) -> int:
    """How many independent vectors `columns` takes to zero, by the measure of `flat_direction`."""
    lengths = np.linalg.norm(columns, axis=0)
    return len(lengths) - int(np.linalg.matrix_rank(columns / np.where(lengths > 0, lengths, 1), tolerance))


def chart_information(objective: Objective, point: Floats) -> Information | None:
    """The information among the coordinates off the sides of the box; None if the point is not critical."""
    free = np.flatnonzero((point > objective.lower) & (point < objective.upper))
    _, gradients, curvatures = objective.derivatives(point[None])
    matrix = curvatures[0][np.ix_(free, free)]
    if not (gradients[0, free] ** 2 <= 1e-4 * np.abs(matrix.diagonal())).all():
        return None
    with np.errstate(divide="ignore"):
        steps = 1e-4 * np.minimum(np.abs(matrix.diagonal()) ** -0.5, 1 + np.abs(point[free]))
    moves = np.eye(len(point))[free] * steps[:, None]
    ahead, behind = (np.clip(point + way * moves, objective.lower, objective.upper) for way in (1, -1))
    change = (
        objective.params(ahead) - objective.params(behind) if len(free) else objective.params(point[None])[:0]
    )
    return Information(matrix, change.T / (ahead - behind).sum(axis=1))
