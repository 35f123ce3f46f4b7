"""The correlation matrix of normal variables whose variances are known to be one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import combinations, tee
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.algebra.matrices import symmetric, triangle
from algestim.data.arrays import Floats, Labels, indexed
from algestim.data.covariance import NEARLY_SINGULAR, SINGULAR, Covariance
from algestim.models.gaussian.affine.model import AffineModel
from algestim.models.gaussian.affine.roots import CorrelationRoots, PairRoots
from algestim.models.gaussian.affine.span import Span
from algestim.search.candidates import Search, no_maximum
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_SMALLEST = 1e-14  # variance: the estimate can lie that near to ±1, where doubles run out


class Correlation(AffineModel):
    """The correlation matrix of normal variables whose variances are known to be 1.

    Args:
        data: rows of observations or a `Covariance`, of at most 79 variables. Rows whose variances are
            plainly not 1 are refused. Standardise them, or insist with `Covariance.of(rows)`. Variances below
            10⁻¹⁴ are refused too.

    The parameters are the upper triangle by rows, such as `r12` or `r_height_weight`. On standardised rows
    the estimate is the sample correlation, but its standard errors still treat the variances as known. The
    fit is proved for up to three variables, or a deviance below n(log 2 − ½).

    There are 3, 15, 109 and 1,077 complex roots for 2 to 5 variables. D. Richards' talk "Counting and
    Locating Multiple Solutions of Estimating Equations" reports 35 for three; clearing the denominator det R
    adds singular matrices, which are no roots.

    >>> round(Correlation(Covariance([[0.2, 0.02], [0.02, 0.3]], 10)).fit().params["r12"].item(), 4)
    0.7361
    """

    title = "Correlation matrix with unit variances"

    def __init__(self, data: Any) -> None:
        moments = Covariance.of(data)
        size = len(moments.S)
        if size < 2:
            raise InputError("A correlation needs at least two columns of data.")
        if not isinstance(data, Covariance):
            moments.check_unit_variances()
        self.span, self.names = _span(size), _names(moments.labels, size)
        self.inside = np.zeros(len(self.names))
        self.roots_class = CorrelationRoots if size > 2 else PairRoots
        self.take(moments)

    @classmethod
    def build_many(cls, datasets: Iterable[Any], settings: Mapping[str, Any]) -> Iterator[Self]:
        given, unread = tee(datasets)
        for model, data in zip(super().build_many(unread, settings), given, strict=True):
            if not isinstance(data, Covariance):
                model.moments.check_unit_variances()
            yield model

    def ranges(self) -> Floats:
        return np.tile([-1.0, 1.0], (len(self.names), 1))

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        self._least_variance = min(moments.S.diagonal().tolist())

    @property
    def is_nearly_singular(self) -> bool:
        """With the variances known to be one, small data are as near to singular as dependent ones."""
        return self.moments.least * self._least_variance < NEARLY_SINGULAR and not self.moments.singular

    def _check_scale(self) -> None:
        least = self._least_variance
        if self.is_nearly_singular:
            least = min(least, np.linalg.eigvalsh(self.span.member(self.statistics))[0])
        if least < _SMALLEST:
            raise InputError(
                "Correlation takes every variance to be 1, but in some direction that of the data is below "
                f"{_SMALLEST:g}, where the estimate can round to a singular matrix. Standardise the columns."
            )

    def search_special(self, options: SolverOptions) -> Search | None:
        self._check_scale()
        if self.size > 2:
            return super().search_special(options)
        mean_square, cross = self.statistics
        if abs(cross) < mean_square * (1 - 2 * SINGULAR):
            return None
        sign = float(np.sign(cross))
        return no_maximum(
            f"The columns are equal up to sign: the likelihood grows without bound as r nears {sign:g}.",
            direction={self.names[0]: sign},
        )


@lru_cache(64)
def _names(labels: Labels, size: int) -> tuple[str, ...]:
    return tuple(indexed("r", labels, size, *pair) for pair in combinations(range(size), 2))


def _basis(size: int) -> Floats:
    rows, columns = triangle(size)
    return np.asarray(symmetric(np.eye(len(rows))[:, rows != columns], size).transpose(2, 0, 1))


@lru_cache(16)
def _span(size: int) -> Span:
    return Span(np.eye(size), partial(_basis, size), _names(None, size))
