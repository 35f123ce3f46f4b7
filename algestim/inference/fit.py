"""The result of a fit."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.intervals import Intervals, default_intervals, profile_intervals
from algestim.inference.wald import NormalEstimate, WaldResult, check_alpha
from algestim.runtime.extras import pandas
from algestim.search.candidates import Candidate, Search
from algestim.search.evidence import Finding
from algestim.search.information import Information, chart_information
from algestim.search.optimality import Verdict, judge
from algestim.search.statuses import Kind, Optimality, Outcome
from algestim_bridges.errors import InputError, NoEstimate

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.bootstrap import Bootstrap
    from algestim.inference.likelihood_ratio import LikelihoodRatioTest
    from algestim.inference.model import Model
    from algestim.inference.summary import Summary
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots
    from algestim.search.objective import Objective

# Log-likelihoods are tied within this share of |llf| + nobs, which covers rounding in the data's moments.
_TIE = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class Fit(WaldResult):
    """The global estimate of a model, and the evidence for it. `Model.fit` returns one.

    Tables, standard errors and the proof are computed when you first ask for them. Log-likelihoods that agree
    to one part in 10¹³ are a tie. The estimate is then the tied point on the boundary, or else the smallest.
    Without an estimate, `params` raises `NoEstimate`.

    >>> from algestim.models import CauchyLocation
    >>> fit = CauchyLocation([-21, -20, 0, 12, 26]).fit()
    >>> round(fit.llf, 2), fit.optimality.name, fit.modes
    (-26.85, 'PROVED', 4)
    """

    model: Model
    search: Search
    options: SolverOptions
    _intervals: dict[float, Intervals] = field(default_factory=dict)  # the default ones, by alpha

    # The estimate

    @cached_property
    def _tied(self) -> list[Candidate]:
        """The best candidates, in an order that rounding does not change: boundary first, then ascending."""
        rivals = [point for point in self.search.candidates if point.admissible and not point.mirror]
        if self.search.failure or not rivals:
            return []
        top = max(point.loglik for point in rivals)
        floor = top - _TIE * (abs(top) + self.model.nobs)
        tied = self.search.leaders or [point for point in rivals if point.loglik >= floor]
        return sorted(tied, key=lambda point: (not point.face, *point.params))

    @property
    def best(self) -> Candidate:
        if not self._tied:
            raise NoEstimate(f"There is no estimate: {self.outcome.value}. {self.reason}")
        return self._tied[0]

    @property
    def has_estimate(self) -> bool:
        """Whether there is a maximum that the data determine; if not, `reason` gives the cause."""
        return bool(self._tied)

    @property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.model.names

    @property
    def values(self) -> Floats:
        return self.best.params

    @cached_property
    def ranges(self) -> Floats:
        return self.model.ranges()

    @property
    def outcome(self) -> Outcome:
        """Whether the maximum is inside the parameter space, on its boundary, absent or not identified."""
        if not self._tied:
            return self.search.failure or Outcome.NO_MAXIMUM
        return Outcome.BOUNDARY if self.best.face else Outcome.INTERIOR

    @property
    def llf(self) -> float:
        """The highest log-likelihood; without an estimate, its supremum, or NaN if that is not known."""
        return float(self.best.loglik if self._tied else self.search.supremum)

    @property
    def nobs(self) -> int:
        return self.model.nobs

    @property
    def df_resid(self) -> float:  # type: ignore[override]
        return self.model.df_resid

    @property
    def aic(self) -> float:
        """Akaike's criterion. Every free parameter counts, variances included."""
        return 2 * self.model.df_model - 2 * self.llf

    @property
    def bic(self) -> float:
        """Schwarz's criterion, with the logarithm of `nobs`."""
        return self.model.df_model * math.log(self.nobs) - 2 * self.llf

    @property
    def direction(self) -> Mapping[str, float] | None:
        """Without an estimate: a direction along which the likelihood keeps rising, or is constant."""
        return self.search.direction

    @cached_property
    def dimension(self) -> int | None:
        """The dimension of the set of maxima: 0 for an isolated estimate, None if empty or not known.

        >>> from algestim.models import Likelihood
        >>> Likelihood("-(a + b + c - 1)^2", "a b c").fit().dimension
        2
        """
        if self.has_estimate:
            return 0 if self.best.face or self.kind_of(self.best) is Kind.MAXIMUM else None
        if self.outcome is not Outcome.NOT_IDENTIFIED:
            return None
        if self.search.dimension is not None or math.isinf(self.llf):
            return self.search.dimension
        return self.model.dimension_of_maxima(self.llf, self.options)

    # How sure it is

    @cached_property
    def _verdict(self) -> Verdict:
        return judge(self.search, self._tied, self.kind_of, self.model.concave_above)

    @property
    def optimality(self) -> Optimality:
        """How far it is established that the result is global."""
        return self._verdict.optimality

    @property
    def evidence(self) -> tuple[Finding, ...]:
        """The grounds for `optimality`. Each finding prints as a sentence."""
        return self._verdict.evidence

    @property
    def reason(self) -> str:
        """`evidence` as one text. Without an estimate, it gives the cause."""
        return " ".join(map(str, self.evidence))

    @property
    def llf_bound(self) -> float:
        """A proven upper bound on the log-likelihood; infinity if there is none."""
        return self._verdict.llf_bound

    # Standard errors, intervals and tests

    def _information_at(self, point: Candidate) -> Information | None:
        with np.errstate(all="ignore"):
            if point.information:
                return point.information()
            if not point.face:
                return self.model.information(point.params)
            chart = self.model.chart(point.params)
            return chart and chart_information(*chart)

    def kind_of(self, point: Candidate) -> Kind:
        if point.kind:
            return point.kind() if callable(point.kind) else point.kind
        with suppress(np.linalg.LinAlgError):
            if information := self._information_at(point):
                return information.kind()
        return Kind.DEGENERATE

    @cached_property
    def _information(self) -> Information | None:
        """That at the estimate, along the boundary if it lies there. None at a flat maximum."""
        if self.best.kind is not Kind.DEGENERATE:
            with suppress(np.linalg.LinAlgError):
                if (information := self._information_at(self.best)) and information.kind() is Kind.MAXIMUM:
                    return information
        return None

    @cached_property
    def standard_errors(self) -> Floats:
        if self._information is None:
            return np.full(len(self.names), np.nan)
        errors = np.sqrt(np.maximum(self._information.variances(), 0))
        if not self.best.face:
            return errors
        on_edge = (self.values[:, None] == self.ranges).any(axis=1) | (errors <= 1e-9 * np.abs(self.values))
        return np.where(on_edge, np.nan, errors)

    @cached_property
    def covariance(self) -> Floats:
        """The inverse observed information; NaN for a parameter on the boundary, and at a flat maximum."""
        unknown = np.isnan(self.standard_errors)
        return np.where(
            unknown | unknown[:, None], np.nan, self._information.covariance() if self._information else 0
        )

    def _chart(self) -> tuple[Objective, Floats] | None:
        return self.model.chart(self.values)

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

    def position(self, name: str | int) -> int:
        if name in self.names:
            return self.names.index(name)
        if isinstance(name, int | np.integer) and 0 <= name < len(self.names):
            return int(name)
        raise InputError(f"There is no parameter {name!r}. The parameters are: {', '.join(self.names)}.")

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
            smaller_fit = null.fit()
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

    # The other modes and critical points

    @cached_property
    def survey(self) -> Search:
        """The search with the points that the fit could leave out."""
        if not self.search.survey:
            return self.search
        return self.search.survey()

    @cached_property
    def listing(self) -> list[tuple[Candidate, Kind]]:
        """Every candidate with its kind: admissible ones first, each part best first."""

        def rank(point: Candidate) -> tuple[bool, float]:
            return not point.admissible, math.inf if math.isnan(point.loglik) else -point.loglik

        points = sorted(self.survey.candidates, key=rank)
        if self._tied and self.best in points:
            points.sort(key=lambda point: point is not self.best)
        return [(point, self.kind_of(point)) for point in points]

    @cached_property
    def mode_list(self) -> list[Candidate]:
        """The estimate, its ties, and then the lower local maxima, highest first."""
        search = self.search
        # A survey of the critical points outside the search's scope adds no mode, and is slow.
        if not (search.unrivalled or search.failure or (search.scope and not search.ceiling)):
            search = self.survey
        points = [point for point in search.candidates if point.admissible and not point.mirror]
        points.sort(key=lambda point: -point.loglik)
        return [*self._tied, *(p for p in points[len(self._tied) :] if self.kind_of(p) is Kind.MAXIMUM)]

    @property
    def modes(self) -> int:
        """The number of local maxima that were found, boundary included, counting symmetric images once."""
        return len(self.mode_list)

    @property
    def rivals(self) -> pd.DataFrame:
        """The modes, the estimate first: parameters, `loglik`, `face`, and the `starts` that reached it."""
        points = self.mode_list
        return self._frame(points, face=[point.face for point in points], starts=self.starts_reaching(points))

    def starts_reaching(self, modes: list[Candidate]) -> Floats:
        """NaN where no starts were counted."""
        counted = (
            [point for point in self.survey.candidates if point.reached is not None]
            if self.search.ceiling
            else []
        )

        def of_twin(mode: Candidate) -> int | None:
            tie = 1e3 * _TIE * (abs(mode.loglik) + self.nobs)  # the survey may have polished it further
            level = [point for point in counted if abs(point.loglik - mode.loglik) <= tie]
            twin = min(level, key=lambda point: np.abs(point.params - mode.params).sum(), default=None)
            return twin.reached if twin else None

        return np.array([of_twin(mode) if mode.reached is None else mode.reached for mode in modes], float)

    @property
    def critical_points(self) -> pd.DataFrame:
        """A table of the real critical points, best first: parameters, `loglik`, `admissible` and `kind`.

        A fit that needed no roots lists only modes. Points on the boundary are in `boundary_points`.
        """
        rows = [(point, kind) for point, kind in self.listing if not point.face]
        return self._frame(
            [point for point, _ in rows],
            admissible=np.array([point.admissible for point, _ in rows], bool),
            kind=[kind.value for _, kind in rows],
        )

    @property
    def boundary_points(self) -> pd.DataFrame:
        """The candidates on the boundary, best first; `mode` marks the local maxima."""
        rows = [(point, kind) for point, kind in self.listing if point.face and point.admissible]
        return self._frame(
            [point for point, _ in rows],
            face=[point.face for point, _ in rows],
            mode=np.array([kind is Kind.MAXIMUM for _, kind in rows], bool),
        )

    @property
    def ties(self) -> pd.DataFrame:
        """The other points whose likelihood equals the estimate's; usually there are none."""
        return self._frame(self._tied[1:])

    @property
    def tie_count(self) -> int:
        return len(self._tied[1:])

    def _frame(self, points: list[Candidate], **columns: Any) -> pd.DataFrame:
        values = np.reshape([point.params for point in points], (len(points), len(self.names)))
        rest = {"loglik": np.array([point.loglik for point in points], float), **columns}
        return pandas().concat(
            [pandas().DataFrame(values, columns=self.names), pandas().DataFrame(rest)], axis=1
        )

    @cached_property
    def roots(self) -> Roots:
        """All complex critical points, found now if the fit did not need them."""
        return self.search.roots() if self.search.roots else self.model.solve(**self.options)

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

        return summarize(self.abridged, alpha, method, points)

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

        return plot_fit(self.abridged, parameter, alpha, ax)

    def __repr__(self) -> str:
        return f"<Fit of {self.model.class_name}: {self.outcome.name}, llf={self.llf:.6g}>"

    def __str__(self) -> str:
        return str(self.summary())
