"""The result of a fit, with all that users can ask of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from algestim.inference.maximum import Maximum
from algestim.inference.profiles.intervals import Intervals, default_intervals, profile_intervals
from algestim.inference.wald import NormalEstimate, check_alpha
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.bootstrap import Bootstrap
    from algestim.inference.likelihood_ratio import LikelihoodRatioTest
    from algestim.inference.summary import Summary
    from algestim.roots.options import SolverOptions


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Maximum):
    """The global estimate of a model, and the evidence for it. `Model.fit` returns one.

    Tables, standard errors and the proof are computed when you first ask for them. Log-likelihoods that agree
    to one part in 10¹³ are a tie. The estimate is then the tied point on the boundary, or else the smallest.
    Without an estimate, `params` raises `NoEstimate`.

    >>> from algestim.models import CauchyLocation
    >>> fit = CauchyLocation([-21, -20, 0, 12, 26]).fit()
    >>> round(fit.llf, 2), fit.optimality.name, fit.modes
    (-26.85, 'PROVED', 4)
    """

    _intervals: dict[float, Intervals] = field(default_factory=dict)  # the default ones, by alpha

    # Intervals and tests

    def sandwich(self) -> NormalEstimate:
        """The estimate with Huber and White's standard errors, which hold if the model is wrong.

        The result has `bse`, `cov_params()`, `conf_int()`, `pvalues` and `summary()`.
        """
        scores = self.model.scores(self.values)
        # A model may leave out the scores of parameters that are uncorrelated with the others.
        known = ~np.isnan(self.standard_errors) & ~np.isnan(scores).all(axis=0)
        influence = scores[:, known] @ self.covariance[np.ix_(known, known)]
        covariance = np.full_like(self.covariance, np.nan)
        covariance[np.ix_(known, known)] = influence.T @ influence
        return NormalEstimate("Sandwich standard errors", self.names, self.values, covariance, self.ranges)

    def intervals(self, alpha: float = 0.05, method: str | None = None) -> Intervals:
        if method == "wald":
            pieces = [[(low, high)] for low, high in self.wald_limits(alpha).tolist()]
            return Intervals(pieces, [False] * len(pieces))
        if method == "profile":
            return profile_intervals(self, np.arange(len(self.values)), alpha)
        if method is not None:
            raise InputError(f'method must be "profile", "wald" or None, not {method!r}.')
        check_alpha(alpha)
        if alpha not in self._intervals:
            self._intervals[alpha] = default_intervals(self, alpha)
        return self._intervals[alpha]

    def conf_int(self, alpha: float = 0.05, *, method: str | None = None) -> pd.DataFrame:
        """Confidence intervals for all parameters.

        Args:
            alpha: one minus their level.
            method: "profile" or "wald". By default a parameter gets the profile interval if its range is
                bounded or a rival mode is nearly as likely as the estimate, and otherwise Wald's. Where those
                profiles would take more than a few seconds times `effort`, it gets Wald's on a log or logit
                scale.

        Returns:
            A DataFrame with a row for each parameter, and the ends in columns 0 and 1. Where the profile set
            has several pieces, the interval spans them all; `conf_set` lists them.

        >>> from algestim.models import CauchyLocation
        >>> CauchyLocation([-10, -9, 9, 11]).fit().conf_int().round(1).loc["mu"].tolist()
        [-10.9, 11.4]
        """
        return pandas().DataFrame(self.intervals(alpha, method).limits, self.names)

    def conf_set(self, name: str | int, alpha: float = 0.05) -> list[tuple[float, float]]:
        """The profile confidence set of one parameter, as a list of (low, high).

        >>> from algestim.models import CauchyLocation
        >>> pieces = CauchyLocation([-10, -9, 9, 11]).fit().conf_set("mu")
        >>> [(round(low, 1), round(high, 1)) for low, high in pieces]
        [(-10.9, -7.8), (8.2, 11.4)]
        """
        return profile_intervals(self, np.array([self.position(name)]), alpha).pieces[0]

    def lr_test(
        self, smaller_fit: Fit | None = None, *, draws: int | None = None, **options: Unpack[SolverOptions]
    ) -> LikelihoodRatioTest:
        """Test a smaller model, fitted to the same data, against this one.

        The result has `statistic`, `df`, `pvalue` and `law`. The law is χ², or a mixture of two where one
        variance is dropped. Where neither applies, as for the number of classes, or if `draws` is given, the
        p-value is from data sets drawn from the smaller fit: 199 by default. A mixed model or a meta-analysis
        needs no `smaller_fit`, and is then tested against having no random effects.
        """
        from algestim.inference.likelihood_ratio import likelihood_ratio_test

        if smaller_fit is None and (null := self.model.without_random_effects()):
            smaller_fit = Fit(null, null.search_many([null], {})[0], {})
        if not isinstance(smaller_fit, Fit):
            raise InputError(f"lr_test takes the fit of a smaller model, not {type(smaller_fit).__name__}.")
        return likelihood_ratio_test(self, smaller_fit, draws, {**self.options, **options})

    def bootstrap(
        self, draws: int = 1000, *, alpha: float = 0.05, **options: Unpack[SolverOptions]
    ) -> Bootstrap:
        """Draw data sets, and fit each one globally.

        Most models simulate from the fit. A written likelihood resamples its rows, in proportion to their
        weights.

        Args:
            draws: the number of data sets. The option `seed` fixes them.
            alpha: one minus the level of the intervals.

        Returns:
            A `Bootstrap`.
        """
        from algestim.inference.bootstrap import run_bootstrap

        return run_bootstrap(self, draws, alpha, {**self.options, **options})

    # What only some models have

    def _ask_model(self, name: str, *arguments: Any, **options: Any) -> Any:
        if not hasattr(self.model, name):
            raise AttributeError(f"A fit of {self.model.class_name} has no {name}.")
        return getattr(self.model, name)(self.values, *arguments, **options)

    @property
    def fittedvalues(self) -> Any:
        """The fitted response of each row, where the model has a response."""
        return self._ask_model("fittedvalues")

    @property
    def resid(self) -> Any:
        """The response less `fittedvalues`."""
        return self._ask_model("resid")

    @property
    def random_effects(self) -> Any:
        """The predicted effect of each group in a mixed model."""
        return self._ask_model("random_effects")

    def predict(self, *arguments: Any, **options: Any) -> Any:
        """The predicted response for a DataFrame of new rows; by default, for the rows that were fitted."""
        return self._ask_model("predict", *arguments, **options)

    def forecast(self, *arguments: Any, **options: Any) -> Any:
        """The next `steps` values of a time series, with intervals."""
        return self._ask_model("forecast", *arguments, **options)

    # Reports

    @cached_property
    def abridged(self) -> Fit:
        """What a summary shows, since printing should not take minutes."""
        if not self.search.survey_is_long:
            return self
        search = replace(self.search, survey=None, scope="that could be the maximum")
        return replace(self, search=search, _intervals={})

    def summary(self, alpha: float = 0.05, *, method: str | None = None, points: bool = False) -> Summary:
        """The estimate, how sure it is, and the rival modes, as text that notebooks show as tables.

        `alpha` and `method` are those of `conf_int`. With `points`, saddles and inadmissible critical points
        are listed too. The result has `as_csv()`, `as_latex()` and `as_html()`.
        """
        from algestim.inference.fit_summary import summarize

        shown = self.abridged
        return summarize(shown, shown.intervals(alpha, method) if shown.has_estimate else None, alpha, points)

    def to_dict(self) -> dict[str, Any]:
        """The result in the types of JSON; numbers that are not finite become None."""
        from algestim.inference.fit_summary import as_dict

        return as_dict(self.abridged)

    def plot(self, parameter: str | int | None = None, *, alpha: float = 0.05, ax: Any = None) -> Any:
        """A matplotlib figure of a parameter's profile likelihood, with its modes and confidence set.

        By default `parameter` is one that tells the two best modes apart. A critical point lies below the
        curve where the other parameters can do better.
        """
        from algestim.inference.plotting import plot_fit

        return plot_fit(self.abridged, self.abridged.conf_set, parameter, alpha, ax)

    def __repr__(self) -> str:
        return f"<Fit of {self.model.class_name}: {self.outcome.name}, llf={self.llf:.6g}>"

    def __str__(self) -> str:
        return str(self.summary())
