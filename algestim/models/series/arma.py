"""Autoregressive moving-average models, by the exact likelihood."""

from __future__ import annotations

import copy
import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.algebra.matrices import power_of_two
from algestim.data.arrays import Floats, centered, flag, is_count, parameters
from algestim.data.series import following, read_series
from algestim.inference.model import Model
from algestim.inference.summary import figure
from algestim.inference.wald import normal_limits
from algestim.models.series import forecasts
from algestim.models.series.angles import Filters, angles_of, filters_at, filters_of, inverse_roots
from algestim.models.series.innovations import innovations, sums
from algestim.models.series.objective import Full, Problem, Profiled
from algestim.models.series.starts import lagged
from algestim.runtime.extras import pandas
from algestim.search.candidates import Search, no_maximum
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.summary import Table
    from algestim.roots.options import SolverOptions
    from algestim.search.objective import Bounder

MOST_TERMS = 30  # p + q; a Newton step costs about their fourth power
MOST_STEPS = 100_000
_CANCELLING = 0.1  # the distance between two inverse roots below which they are pointed out
_SMALLEST_SPREAD = 1e-70


class ARMA(Model):
    """A stationary ARMA model: xₜ - mean = Σ arᵢ·(xₜ₋ᵢ - mean) + εₜ + Σ maⱼ·εₜ₋ⱼ, with normal ε.

    Args:
        x: the series, evenly spaced and without gaps; daily values may skip up to 10 days. A pandas index of
            dates or periods decides the order, and labels the forecasts if it is evenly spaced. An index of
            numbers must rise.
        order: (p, q), the numbers of AR and of MA terms. The estimate is proved global for p + q ≤ 2.
        mean: whether to estimate the mean; otherwise it is zero.

    The parameters are `mean`, `ar1` ... `arp`, `ma1` ... `maq` and `sigma2`, the variance of ε. Standard
    errors are like those of statsmodels' `cov_type="approx"`. `fittedvalues` predicts each value from those
    before it, and `forecast(steps, alpha)` has the columns `mean`, `se`, `lower` and `upper`. `lr_test` uses
    χ² if one order is raised, and a bootstrap if both are. The summary says that roots nearly cancel if an
    inverse AR root is within 0.1 of an inverse MA root.

    >>> fit = ARMA([1.2, 0.4, -0.3, 0.9, 1.8, 1.1, -0.2, -1.0, 0.1, 0.7], (1, 0)).fit()
    >>> round(fit.llf, 4), fit.optimality.name
    (-11.2612, 'PROVED')
    """

    _reported_forecast: tuple[int, float] | None = None  # the steps and alpha

    def __init__(self, x: Any, order: tuple[int, int], mean: bool = True) -> None:
        self.order, self.has_mean = _read_order(order), flag(mean, "mean")
        p, q = self.order
        self.title = f"ARMA({p}, {q})"
        terms = [f"{part}{k + 1}" for part, count in (("ar", p), ("ma", q)) for k in range(count)]
        self.names = (*["mean"] * self.has_mean, *terms, "sigma2")
        series, self._index = read_series(x, "x")
        if len(series) <= len(self.names):
            raise InputError(
                f"x has {len(series)} value{'s' * (len(series) != 1)}, too few for the {len(self.names)} "
                f"parameters of this {self.title}. It needs at least {len(self.names) + 1}; lower the order."
            )
        self._take(series)

    def _take(self, series: Floats) -> None:
        if series.min() == series.max():
            raise InputError(f"x is constant at {series[0]:g}, so it has no variance to model.")
        centre = float(centered(series)[0]) if self.has_mean else 0.0
        if (spread := np.abs(series - centre).max()) < _SMALLEST_SPREAD:
            raise InputError(f"x varies by less than {_SMALLEST_SPREAD:g}. Rescale it.")
        scale = float(power_of_two(spread))
        self.series, self.nobs = series, len(series)
        self._problem = Problem((series - centre) / scale, centre, scale, *self.order, self.has_mean)

    def _with_series(self, series: Floats) -> Self:
        other = copy.copy(self)
        other._take(series)
        return other

    def _parts(self, params: Floats) -> tuple[float, Floats, Floats, float]:
        """The mean, the AR terms, the MA terms and the variance."""
        terms, p = params[self.has_mean : -1], self.order[0]
        return float(params[0]) if self.has_mean else 0.0, terms[:p], terms[p:], float(params[-1])

    def _filters(self, params: Floats) -> Filters:
        """Rounding can put an estimate that lies by two sides of the region just outside it."""
        _, ar, ma, _ = self._parts(params)
        return filters_of(ar, ma) or filters_at(angles_of(ar[None], ma[None]), len(ar))

    def loglik(self, params: Any) -> float:
        params, problem = parameters(params, self.names), self._problem
        mean, ar, ma, variance = self._parts(params)
        if not (np.isfinite(params).all() and variance > 0) or (filters := filters_of(ar, ma)) is None:
            return -math.inf
        if np.abs(inverse_roots(ma)).max(initial=0) > 1 + 1e-4:  # a multiple root has few digits
            return -math.inf
        found = sums(problem.values, filters)
        return float(
            problem.loglik(found, (mean - problem.centre) / problem.scale, variance / problem.scale**2)[0]
        )

    def objective(self) -> Profiled:
        return Profiled(self._problem)

    def bounder(self) -> Bounder | None:
        if sum(self.order) > 2:
            return None
        from algestim.models.series.bounds import bounder

        kind = bounder.BandedBounder if self.order[1] else bounder.AutoregressiveBounder
        return kind(self.series, self.objective()) if self.nobs >= bounder.FEWEST_VALUES else None

    def search_special(self, options: SolverOptions) -> Search | None:
        """If AR terms with all roots on the circle reproduce the series, the likelihood is unbounded."""
        values, p = self._problem.values, self.order[0]
        for order in range(1, min(p, (self.nobs - 2) // 2) + 1):
            past = np.column_stack([lagged(values, order), np.ones((self.nobs, int(self.has_mean)))])[order:]
            slopes = np.linalg.lstsq(past, values[order:])[0]
            if np.abs(values[order:] - past @ slopes).max() < 1e-12:
                roots = inverse_roots(-slopes[:order])
                # A drift takes one more root at 1, unless those there pair up as the limit of a slow cycle.
                has_drift = self.has_mean and (np.abs(roots - 1) < 1e-4).sum() % 2
                if order + has_drift <= p and np.abs(np.abs(roots) - 1).max() < 1e-4:
                    return no_maximum(
                        "The series is an exact trend or cycle. The likelihood grows without bound as AR "
                        "roots approach the unit circle and sigma2 falls to zero."
                    )
                break
        return None

    def chart(self, params: Floats) -> tuple[Full, Floats]:
        (mean, ar, ma, variance), problem = self._parts(params), self._problem
        moments = [math.log(variance / problem.scale**2), (mean - problem.centre) / problem.scale]
        return Full(problem), np.r_[angles_of(ar[None], ma[None])[0], moments[: 1 + self.has_mean]]

    def ranges(self) -> Floats:
        """A coefficient is extreme when all its polynomial's roots are at 1 or -1."""
        limits = [(-math.inf, math.inf)] * self.has_mean
        for sign, order in zip((-1, 1), self.order, strict=True):
            extremes = np.array([np.poly([1] * k + [-1] * (order - k)) for k in range(order + 1)], ndmin=2)
            terms = sign * extremes.reshape(order + 1, -1)[:, 1:]
            limits += zip(terms.min(axis=0), terms.max(axis=0), strict=True)
        return np.array([*limits, (0, math.inf)], float)

    def data_key(self) -> tuple[Any, ...]:
        return (self.series,)

    def on_data_of(self, other: ARMA) -> Self:
        return self._with_series(other.series)

    def is_regular_within(self, smaller: Any) -> bool:
        """With both orders raised, any pair of cancelling roots gives the smaller model."""
        return bool(self.order[0] == smaller.order[0] or self.order[1] == smaller.order[1])

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        from scipy.signal import lfilter

        mean, ar, ma, variance = self._parts(params)
        filters, (p, q) = self._filters(params), self.order
        shocks = math.sqrt(variance) * rng.standard_normal(self.nobs + q)
        terms = np.zeros(0)
        for t in range(p):  # the AR part starts in its stationary law
            shocks[t] = filters.deviations[0, t] * shocks[t] + terms @ shocks[:t][::-1]
            terms = np.r_[terms - filters.partials[0, t] * terms[::-1], filters.partials[0, t]]
        shocks[:p] = np.convolve(shocks[: p + 1], np.r_[1, -ar])[:p]
        return self._with_series(
            mean + np.convolve(lfilter([1], np.r_[1, -ar], shocks), np.r_[1, ma], "valid")
        )

    def resid(self, params: Floats) -> pd.Series:
        """The error of predicting each value from those before it."""
        errors = innovations(self.series - self._parts(params)[0], self._filters(params)).series
        return pandas().Series(errors, self._index)

    def fittedvalues(self, params: Floats) -> pd.Series:
        """The prediction of each value from those before it."""
        return self.series - self.resid(params)

    def predict(self, params: Floats, data: Any = None) -> pd.Series:
        """The fitted values."""
        if data is not None:
            raise InputError("A time series takes no new rows. To go beyond its end, ask for a forecast.")
        return self.fittedvalues(params)

    def forecast(self, params: Floats, steps: int = 1, *, alpha: float = 0.05) -> pd.DataFrame:
        """The next values, in the columns `mean`, `se`, `lower` and `upper`.

        The intervals take the parameters as known.
        """
        steps, (mean, _, _, variance) = _read_steps(steps), self._parts(params)
        means, variances = forecasts.forecast(self.series - mean, self._filters(params), steps)
        means, errors = mean + means, np.sqrt(variance * variances)
        columns = np.column_stack([means, errors, normal_limits(means, errors, alpha)])
        index = following(self._index, self.nobs, steps)
        return pandas().DataFrame(columns, index, ["mean", "se", "lower", "upper"])

    def reporting_forecast(self, steps: int, alpha: float = 0.05) -> Self:
        """The same model, whose fit has these forecasts in its summary and its JSON."""
        other = copy.copy(self)
        other._reported_forecast = _read_steps(steps), alpha
        return other

    def _forecast_rows(self, params: Floats) -> list[dict[str, float]]:
        if self._reported_forecast is None:
            return []
        steps, alpha = self._reported_forecast
        return list(self.forecast(params, steps, alpha=alpha).to_dict("records"))

    def _inverse_roots(self, params: Floats) -> tuple[Any, Any]:
        _, ar, ma, _ = self._parts(params)
        return inverse_roots(-ar), inverse_roots(ma)

    def _cancelling(self, params: Floats) -> tuple[complex, complex] | None:
        """The nearest inverse AR and MA roots, if they are close."""
        ar, ma = self._inverse_roots(params)
        pairs = [(a, m) for a in ar for m in ma if a.imag >= 0 <= m.imag and abs(a - m) < _CANCELLING]
        return min(pairs, key=lambda pair: abs(pair[0] - pair[1]), default=None)

    def describe_fit(self, fit: Any) -> list[str | Table]:
        notes: list[str | Table] = []
        if pair := self._cancelling(fit.best.params):
            ar, ma = (f"{z.real:.3g}" + (f" ± {z.imag:.3g}i" if z.imag else "") for z in pair)
            p, q = (order - 1 - bool(pair[0].imag and pair[1].imag) for order in self.order)
            notes.append(
                f"The inverse AR root {ar} and the inverse MA root {ma} nearly cancel, so the coefficients "
                f"are poorly determined. ARMA({p}, {q}) may fit about as well."
            )
        if "AR" in fit.best.face:
            notes.append(
                "The likelihood is highest in the limit where an AR root reaches the unit circle: the series "
                "then holds a level or cycle that never dies out. The estimate is a stationary model just "
                "short of that limit, so use all its digits."
            )
        elif "MA" in fit.best.face:
            notes.append(
                "An MA root on the unit circle is common in short series, and in series that were "
                "differenced once too often."
            )
        if self._reported_forecast:
            rows, tail = self._forecast_rows(fit.values), self._reported_forecast[1] / 2
            lines = [[str(k), *(figure(v, row["se"]) for v in row.values())] for k, row in enumerate(rows, 1)]
            notes.append([["steps ahead", "forecast", "std err", f"[{tail:g}", f"{1 - tail:g}]"], *lines])
        return notes

    def fit_details(self, fit: Any) -> dict[str, Any]:
        ar, ma = (
            [[z.real, z.imag] for z in roots.tolist()] for roots in self._inverse_roots(fit.best.params)
        )
        cancel = self._cancelling(fit.best.params) is not None
        details = {"inverse_ar_roots": ar, "inverse_ma_roots": ma, "roots_nearly_cancel": cancel}
        return details | ({"forecast": rows} if (rows := self._forecast_rows(fit.values)) else {})


def _read_steps(steps: Any) -> int:
    if not is_count(steps, MOST_STEPS):
        raise InputError(f"steps must be a whole number from 1 to {MOST_STEPS:,}, not {steps!r}.")
    return int(steps)


def _read_order(order: Any) -> tuple[int, int]:
    terms = list(order) if isinstance(order, tuple | list) or getattr(order, "ndim", 0) == 1 else []
    if len(terms) == 3:
        raise InputError("order must be (p, q). For ARIMA(p, d, q), difference the series d times first.")
    if len(terms) != 2 or not all(
        type(k) is not bool and isinstance(k, int | np.integer) and k >= 0 for k in terms
    ):
        raise InputError(f"order must be two whole numbers (p, q), such as (1, 1), not {order!r}.")
    if sum(terms) > MOST_TERMS:
        raise InputError(f"p + q may be at most {MOST_TERMS}, not {sum(terms):,}.")
    return int(terms[0]), int(terms[1])
