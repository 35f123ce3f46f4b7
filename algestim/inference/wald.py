"""An estimate with an asymptotic covariance, in the vocabulary of statsmodels."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.summary import Summary, Table, estimate_table, json_number
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.search.objective import Objective


class WaldResult(ABC):
    title: str
    names: tuple[str, ...]
    df_resid: float = math.inf  # of the t law of tests and intervals; infinity for the normal law

    @property
    @abstractmethod
    def values(self) -> Floats:
        """The estimate as an array."""

    @property
    @abstractmethod
    def covariance(self) -> Floats:
        """The estimate's covariance as an array; NaN where it is not known."""

    def summary(self, alpha: float = 0.05) -> Summary:
        """The estimates with their standard errors and intervals."""
        return Summary.of(self.title, [self._table(alpha)])

    @property
    def ranges(self) -> Floats:
        """The least and the greatest value of each parameter, in two columns."""
        return np.tile([-np.inf, np.inf], (len(self.names), 1))

    @property
    def standard_errors(self) -> Floats:
        return spread(self.covariance)

    @property
    def params(self) -> pd.Series:
        """The estimate, by the names of the parameters."""
        return self._series(self.values)

    @property
    def bse(self) -> pd.Series:
        """Standard errors; NaN where they are not valid."""
        return self._series(self.standard_errors)

    @property
    def tvalues(self) -> pd.Series:
        """Each estimate over its standard error."""
        return self.params / self.bse

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided Wald tests that a parameter is zero. For a variance use `lr_test`."""
        return self._series(self.wald_pvalues())

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the estimate."""
        return pandas().DataFrame(self.covariance, self.names, self.names, copy=True)

    def conf_int(self, alpha: float = 0.05, *, method: str | None = None) -> pd.DataFrame:
        """Wald intervals, in columns 0 and 1.

        By default they are taken on a scale that keeps them in each parameter's range. With `method="wald"`
        they are the estimate plus and minus a multiple of its standard error.
        """
        if method not in (None, "wald"):
            raise InputError(f'method must be "wald" or None for this result, not {method!r}.')
        return pandas().DataFrame(
            self.wald_limits(alpha) if method else self.ranged_limits(alpha), self.names
        )

    def delta(self, functions: Any) -> NormalEstimate:
        """Functions of the parameters, with standard errors by the delta method.

        `functions` is one formula or a list, such as "var_between / (var_between + var_within)". A name that
        is no plain word goes between backticks, as in "exp(`(Intercept)`)". The intervals are Wald's, cut
        off at the ends of each function's range, which are found by trying 2,000 points of the region.
        """
        from algestim.inference.delta import delta_method, scattered

        with np.errstate(all="ignore"):
            if (chart := self._chart()) is None:
                possible = scattered(self.values, *self.ranges.T)
            else:
                objective, point = chart
                possible = objective.params(scattered(point, objective.lower, objective.upper))
        possible = np.clip(possible, *self.ranges.T)
        found = delta_method(functions, self.names, self.values, self._propagated, possible)
        return _Transformed("Delta method", *found, df_resid=self.df_resid)

    def _propagated(self, slopes: Floats) -> Floats:
        """A parameter on the boundary has no variance, which must spoil only the functions that use it."""
        unknown = np.isnan(self.standard_errors)
        spoiled = (slopes[:, unknown] != 0).any(axis=1)
        return np.where(spoiled | spoiled[:, None], np.nan, self._covariance_of(np.where(unknown, 0, slopes)))

    def _covariance_of(self, slopes: Floats) -> Floats:
        """That of linear functions of the parameters whose variance is known."""
        unknown = np.isnan(self.standard_errors)
        return np.asarray(slopes @ np.where(unknown | unknown[:, None], 0, self.covariance) @ slopes.T)

    def _chart(self) -> tuple[Objective, Floats] | None:
        """Coordinates for the parameters and the estimate in them, if they cannot fill their ranges."""
        return None

    def wald_pvalues(self) -> Floats:
        with np.errstate(all="ignore"):
            sizes = np.abs(self.values / self.standard_errors)
        if self.df_resid == math.inf:
            return np.array([math.erfc(size / math.sqrt(2)) for size in sizes])
        from scipy.special import stdtr

        return np.asarray(2 * stdtr(self.df_resid, -sizes))

    def wald_limits(self, alpha: float = 0.05) -> Floats:
        return normal_limits(self.values, self.standard_errors, alpha, self.df_resid)

    def ranged_limits(self, alpha: float = 0.05) -> Floats:
        return ranged_limits(self.values, self.standard_errors, self.ranges, alpha, self.df_resid)

    def _series(self, values: Floats) -> pd.Series:
        return pandas().Series(values, _shared_index(tuple(self.names)).view(), copy=True)

    def _table(self, alpha: float) -> Table:
        return estimate_table(self.names, self.values, self.standard_errors, self.ranged_limits(alpha), alpha)

    def _named(self, values: Sequence[float] | Floats) -> dict[str, float | None]:
        return dict(zip(self.names, map(json_number, values), strict=True))

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().as_html()


class NormalEstimate(WaldResult):
    """Values and their covariance, as `delta` and `sandwich` return them."""

    def __init__(
        self,
        title: str,
        names: tuple[str, ...],
        values: Floats,
        covariance: Floats,
        ranges: Floats | None = None,
        df_resid: float = math.inf,
    ) -> None:
        self.title, self.names, self._values, self._covariance = title, names, values, covariance
        self._ranges, self.df_resid = ranges, df_resid

    @property
    def values(self) -> Floats:
        return self._values

    @property
    def covariance(self) -> Floats:
        return self._covariance

    @property
    def ranges(self) -> Floats:
        return super().ranges if self._ranges is None else self._ranges

    def to_dict(self, alpha: float = 0.05) -> dict[str, Any]:
        limits = [list(map(json_number, ends)) for ends in self.ranged_limits(alpha)]
        return {
            "params": self._named(self.values),
            "bse": self._named(self.standard_errors),
            "conf_int": dict(zip(self.names, limits, strict=True)),
        }


class _Transformed(NormalEstimate):
    """Functions of an estimate. One such as a² can be close to the end of its range, where a logarithmic
    scale would make its interval huge, so Wald's plain interval is cut off there."""

    def ranged_limits(self, alpha: float = 0.05) -> Floats:
        return np.clip(self.wald_limits(alpha), self.ranges[:, :1], self.ranges[:, 1:])


def spread(covariance: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 0)))


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, float | np.floating) and 0 < alpha < 1):
        raise InputError(f"alpha must lie between 0 and 1, such as 0.05, not {alpha!r}.")
    if alpha > 0.5:  # R and scipy take the level of an interval in this place
        raise InputError(f"alpha is one minus the level of an interval. Did you mean {1 - alpha:g}?")


def quantile(alpha: float, df: float = math.inf) -> float:
    """The size that a normal variable, or a t variable with finite `df`, exceeds with probability `alpha`."""
    check_alpha(alpha)
    if df == math.inf:
        return -NormalDist().inv_cdf(alpha / 2)
    from scipy.special import stdtrit

    return -float(stdtrit(df, alpha / 2))


def normal_limits(values: Floats, errors: Floats, alpha: float, df: float = math.inf) -> Floats:
    half = quantile(alpha, df) * errors
    return np.column_stack([values - half, values + half])


def ranged_limits(
    values: Floats, errors: Floats, ranges: Floats, alpha: float, df: float = math.inf
) -> Floats:
    """Wald's limits on the log of the distance to a finite end of the range, or on the logit between two."""
    plain = normal_limits(values, errors, alpha, df)
    change, low, high = plain - values[:, None], ranges[:, :1], ranges[:, 1:]
    with np.errstate(all="ignore"):
        below, above = values[:, None] - low, high - values[:, None]
        growth = np.exp(change * (1 / below + 1 / above))
        limits = np.select(
            [np.isfinite(low + high), np.isfinite(low), np.isfinite(high)],
            [low + (high - low) / (1 + above / below / growth), low + below * growth, high - above / growth],
            plain,
        )
    return np.asarray(np.clip(np.where((below > 0) & (above > 0), limits, plain), low, high))


@lru_cache(8)
def _shared_index(names: tuple[str, ...]) -> pd.Index:
    """Making one takes a tenth of the time of a small fit. Results get a view, which a user may rename."""
    return pandas().Index(names)
