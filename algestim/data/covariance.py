"""The sufficient statistics of a normal sample."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

import numpy as np

from algestim.data.arrays import LARGEST, Floats, Labels, centered, distinct, labels_of, numbers, table
from algestim.data.labels import square
from algestim.data.mistakes import check_no_row_numbers, is_covariance_matrix
from algestim_bridges.errors import AdvisedError, InputError

# A correlation matrix is singular if an eigenvalue is below this, for each variable: rounding reaches there.
SINGULAR = 2e-14
# Below this, roots crowd the singular matrices too closely for the endgame to finish in seconds.
NEARLY_SINGULAR = 1e-8
_ASYMMETRY = 1e-8  # relative to the standard deviations
_MOST_VARIABLES = 1000
_PLAINLY = 16  # minus the logarithm of a chance that is too small to believe
_CELLS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False, init=False)
class Covariance:
    """A sample covariance matrix, which covariance models take in place of rows of observations.

    Args:
        S: the second moments about the mean, with the divisor n. A DataFrame's rows are matched to its
            columns by label, and the labels are kept.
        n: the number of observations.
        labels: the names of the variables.

    For a mean that is known to be zero, use `Covariance.of(rows, center=False)`.

    >>> Covariance([[1, 0.5], [0.5, 2]], 30).singular
    False
    """

    S: Floats
    n: int
    labels: Labels
    singular: bool
    least: float = field(repr=False)  # no eigenvalue of the correlation matrix is smaller
    known_mean: bool = field(default=False, repr=False)  # so that no degree of freedom went to it

    def __init__(self, S: Any, n: int, labels: Iterable[str] | None = None) -> None:
        labels = None if labels is None else distinct(map(str, labels), "The labels")
        S = square(S, "S", labels)
        matrix = numbers(S, "S")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"S must be a square matrix, but its shape is {matrix.shape}.")
        if not (isinstance(n, int | float | np.integer | np.floating) and 1 <= n < 1e18 and n == int(n)):
            raise InputError(f"n must be the number of observations, a whole number from 1, not {n!r}.")
        labels = labels_of(S, "S") if labels is None else labels
        if labels is not None and len(labels) != len(matrix):
            raise InputError(f"There are {len(labels)} labels for the {len(matrix)} variables of S.")
        deviations = np.sqrt(np.abs(matrix.diagonal()))
        if (np.abs(matrix - matrix.T) > _ASYMMETRY * deviations * deviations[:, None]).any():
            raise InputError(
                "S is not symmetric. For rows of observations, give the model the rows themselves."
            )
        self._fill((matrix + matrix.T) / 2, int(n), labels, "S")

    def _fill(self, matrix: Floats, n: int, labels: Labels, what: str) -> None:
        variances = matrix.diagonal()
        if variances.min() < LARGEST**-2:
            place = int(variances.argmin())
            fault = "a negative" if variances[place] < 0 else "no"
            name = repr(labels[place]) if labels else f"{place} (from 0)"
            raise InputError(f"Column {name} of {what} has {fault} variance. Leave it out, or correct it.")
        least = least_correlation(matrix)
        if least < -1e4 * SINGULAR * len(matrix):
            raise InputError(
                f"{what} is not a covariance matrix: as correlations, it has the eigenvalue {least:.3g}."
            )
        matrix.flags.writeable = False
        self.__dict__.update(
            S=matrix, n=n, labels=labels, singular=least < SINGULAR * len(matrix), least=least
        )

    @classmethod
    def of(cls, data: Any, *, center: bool = True) -> Covariance:
        """The moments of rows of observations; about zero, for a known mean, if `center` is false."""
        if isinstance(data, Covariance):
            return data
        rows, labels = table(data, "data")
        if is_covariance_matrix(data, rows):
            raise AdvisedError(
                "data is a covariance or correlation matrix, not rows of observations.",
                "Pass Covariance(matrix, n) with the number n of observations.",
                "Give the number of observations with --sample-size.",
            )
        check_no_row_numbers(data, "data")
        moments = cls.of_deviations(centered(rows)[1] if center else rows, labels, "data")
        moments.__dict__.update(known_mean=not center)
        return moments

    @classmethod
    def of_each(cls, datasets: Iterable[Any]) -> Iterator[Covariance]:
        """The same as `of` for each data set; small arrays of one shape are done together."""
        for shape, run in groupby(datasets, _small_shape):
            while chunk := list(islice(run, _CELLS_AT_ONCE // (shape[0] * shape[1]) if shape else 1)):
                yield from cls._of_stack(np.stack(chunk, 1, dtype=float)) if shape else map(cls.of, chunk)

    @classmethod
    def _of_stack(cls, stack: Floats) -> Iterator[Covariance]:
        """The axes are rows, data sets and columns. Whatever is not plainly regular is left to `of`."""
        n = len(stack)
        with np.errstate(all="ignore"):
            deviations = centered(stack)[1]
            scatters = deviations.transpose(1, 2, 0) @ deviations.transpose(1, 0, 2) / n
            spreads = np.sqrt(scatters.diagonal(0, 1, 2))
            regular = ((np.abs(stack).max(axis=0) <= LARGEST) & (spreads > 2 / LARGEST)).all(axis=1)
            # The least eigenvalue of a correlation matrix is at least its determinant over e.
            least = np.linalg.det(scatters / spreads[:, None] / spreads[..., None]) / np.e
            regular &= least > NEARLY_SINGULAR
        scatters.flags.writeable = False
        for place, (scatter, is_regular) in enumerate(zip(scatters, regular.tolist(), strict=True)):
            moments = object.__new__(cls)
            moments.__dict__.update(S=scatter, n=n, labels=None, singular=False, least=least.item(place))
            yield moments if is_regular else cls.of(stack[:, place])

    @classmethod
    def of_deviations(cls, deviations: Floats, labels: Labels, what: str) -> Covariance:
        if deviations.shape[1] > _MOST_VARIABLES:
            raise InputError(
                f"{what} has {deviations.shape[1]:,} columns; the limit is {_MOST_VARIABLES:,}. "
                "Each row must be one observation."
            )
        moments = object.__new__(cls)
        moments._fill(deviations.T @ deviations / len(deviations), len(deviations), labels, what)
        return moments

    def check_unit_variances(self) -> None:
        """Refuse moments that a normal sample with variances of 1 would practically never have."""
        freedom = self.n if self.known_mean else max(self.n - 1, 1)
        for place, variance in enumerate(self.S.diagonal().tolist()):
            ratio = variance * self.n / freedom
            # This is Chernoff's bound on the tail of the χ² law. Within a tenth of 1 is not plain.
            if freedom / 2 * (ratio - 1 - math.log(ratio)) > _PLAINLY and abs(ratio - 1) > 0.1:
                name = repr(self.labels[place]) if self.labels else f"{place} (from 0)"
                raise AdvisedError(
                    f"This model takes every variance to be 1, but that of column {name} is {variance:.3g}.",
                    "Standardise with (data - data.mean(axis=0)) / data.std(axis=0, ddof=0), or insist with "
                    "Covariance.of(data).",
                    "Pass --standardize, or insist with --known-variances.",
                )

    def redraw(self, sigma: Floats, rng: np.random.Generator) -> Covariance:
        """The moments of `n` normal observations with covariance `sigma`."""
        factor = np.linalg.cholesky(sigma / self.n)
        freedom = self.n if self.known_mean else max(self.n - 1, 1)
        scatter = factor @ wishart(np.array([float(freedom)]), len(sigma), rng)[0] @ factor.T
        moments = copy.copy(self)
        moments._fill((scatter + scatter.T) / 2, self.n, self.labels, "S")
        return moments


def _small_shape(data: Any) -> tuple[int, ...] | None:
    """That of a plain numerical table, if several fit in a stack."""
    is_table = type(data) is np.ndarray and data.ndim == 2 and data.dtype.char in "dfil"
    return (
        data.shape
        if is_table and 0 < max(data.shape) * data.shape[1] <= _CELLS_AT_ONCE and len(data)
        else None
    )


def least_correlation(matrix: Floats) -> float:
    """The least eigenvalue once the diagonal is scaled to one."""
    deviations = np.sqrt(matrix.diagonal())
    return float(np.linalg.eigvalsh(matrix / deviations / deviations[:, None])[0])


def wishart(freedoms: Floats, size: int, rng: np.random.Generator) -> Floats:
    """A standard Wishart matrix for each of `freedoms`, by Bartlett's decomposition."""
    left = freedoms[:, None] - np.arange(size)
    factors = np.tril(rng.standard_normal((len(freedoms), size, size)), -1)
    factors[:, range(size), range(size)] = np.sqrt(rng.chisquare(np.maximum(left, 1)))
    factors *= left[:, None] > 0
    return np.asarray(factors @ factors.transpose(0, 2, 1))
