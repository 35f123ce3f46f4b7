"""The result of a fit."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.extras import pandas
from algestim.search.candidates import UNDECIDED, Candidate, Search
from algestim.search.evidence import Ceiling, proof_gap
from algestim.search.information import Information
from algestim.search.statuses import Kind, Optimality, Outcome
from algestim_bridges.errors import InputError, NoEstimate

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.bootstrap import Bootstrap
    from algestim.inference.model import Model
    from algestim.inference.summary import Summary
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

# Log-likelihoods are tied within this share of |llf| + nobs, which covers rounding in the data's moments.
_TIE = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The global estimate and its evidence. Tables, standard errors and the proof are made on first use."""

    model: Model
    search: Search
    options: SolverOptions

    @cached_property
    def _ranked(self) -> list[Candidate]:
        rivals = [point for point in self.search.candidates if point.admissible and not point.mirror]
        return sorted(rivals, key=lambda point: -point.loglik)

    @cached_property
    def _tied(self) -> list[Candidate]:
        """The best candidates, in an order that rounding does not change: boundary first, then ascending."""
        if self.search.failure or not self._ranked:
            return []
        top = self._ranked[0].loglik
        floor = top - _TIE * (abs(top) + self.model.nobs)
        tied = self.search.leaders or [point for point in self._ranked if point.loglik >= floor]
        return sorted(tied, key=lambda point: (not point.face, *point.params))

    @property
    def best(self) -> Candidate:
        if not self._tied:
            raise NoEstimate(f"There is no estimate: {self.outcome.value}. {self.reason}")
        return self._tied[0]

    @property
    def has_estimate(self) -> bool:
        return bool(self._tied)

    @property
    def outcome(self) -> Outcome:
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
    def direction(self) -> Mapping[str, float] | None:
        """Without an estimate: a direction along which the likelihood keeps rising, or is constant."""
        return self.search.direction

    @property
    def optimality(self) -> Optimality:
        return self._verdict[0]

    @property
    def reason(self) -> str:
        """The grounds for `optimality`; without an estimate, the cause."""
        return self._verdict[1]

    @cached_property
    def _verdict(self) -> tuple[Optimality, str]:
        search = self.search
        if search.failure or search.unrivalled:
            return search.coverage, search.reason
        if not self._tied:
            return Optimality.UNKNOWN, f"No admissible critical point was found. {search.reason}"
        ceiling = self._ceiling if search.coverage is not Optimality.PROVED else None
        if ceiling and ceiling.bound - _bounds(self.best)[0] <= proof_gap(self.llf):
            return Optimality.PROVED, str(ceiling)
        claim, reason = self._compare()
        reason = " ".join(map(str, filter(None, [reason, *search.notes, ceiling])))
        may_rise = claim is Optimality.NUMERICAL and not self.best.face
        if may_rise and self.kind_of(self.best) in (Kind.SADDLE, Kind.MINIMUM):
            return Optimality.UNKNOWN, "The best critical point that was found is not a local maximum."
        return claim, reason

    @cached_property
    def _ceiling(self) -> Ceiling | None:
        return self.search.ceiling() if self.search.ceiling else None

    @property
    def llf_bound(self) -> float:
        """A proven upper bound on the log-likelihood; infinity if there is none."""
        if self._ceiling:
            return self._ceiling.bound
        return self.llf + proof_gap(self.llf) if self.optimality is Optimality.PROVED else math.inf

    def _answer(self, name: str, *arguments: Any, **options: Any) -> Any:
        """Ask the model for something that only some models have."""
        if not hasattr(self.model, name):
            raise AttributeError(f"A fit of {self.model.class_name} has no {name}.")
        return getattr(self.model, name)(self.best.params, *arguments, **options)

    @property
    def fittedvalues(self) -> Any:
        return self._answer("fittedvalues")

    @property
    def resid(self) -> Any:
        return self._answer("resid")

    @property
    def random_effects(self) -> Any:
        return self._answer("random_effects")

    def predict(self, *arguments: Any, **options: Any) -> Any:
        return self._answer("predict", *arguments, **options)

    def forecast(self, *arguments: Any, **options: Any) -> Any:
        return self._answer("forecast", *arguments, **options)

    def _compare(self) -> tuple[Optimality, str]:
        search, lowest = self.search, _bounds(self.best)[0]
        if search.coverage is not Optimality.PROVED:
            if lowest > self.model.concave_above():
                return Optimality.PROVED, "The likelihood is strictly concave wherever it is this high."
            return search.coverage, search.reason
        if len(self._tied) > 1:
            return Optimality.NUMERICAL, f"{search.reason} The best {len(self._tied)} cannot be told apart."
        rivals = [point for point in search.candidates if point is not self.best and not point.mirror]
        if lowest > -math.inf and all(_bounds(point)[1] < lowest for point in rivals):
            return (
                Optimality.PROVED,
                f"{search.reason} Interval arithmetic puts the estimate above all rivals.",
            )
        return Optimality.NUMERICAL, f"{search.reason} The candidates were compared in floating point."

    def information_at(self, point: Candidate) -> Information:
        with np.errstate(all="ignore"):
            return point.information() if point.information else self.model.information(point.params)

    def kind_of(self, point: Candidate) -> Kind:
        try:
            return point.kind or self.information_at(point).kind()
        except np.linalg.LinAlgError:
            return Kind.DEGENERATE

    @cached_property
    def _regular_information(self) -> Information | None:
        """That at the estimate; None on a boundary or at a flat maximum, where it is not valid."""
        if self.best.face or self.best.kind not in (None, Kind.MAXIMUM):
            return None
        with suppress(np.linalg.LinAlgError):
            if (information := self.information_at(self.best)).kind() is Kind.MAXIMUM:
                return information
        return None

    @cached_property
    def covariance(self) -> Floats:
        """The inverse observed information; NaN where it is not valid."""
        information = self._regular_information
        return information.covariance() if information else np.full((len(self.model.names),) * 2, np.nan)

    @property
    def standard_errors(self) -> Floats:
        if (information := self._regular_information) is None:
            return np.full(len(self.model.names), np.nan)
        return np.sqrt(np.maximum(information.variances(), 0))

    def wald_limits(self, alpha: float = 0.05) -> Floats:
        return normal_limits(self.best.params, self.standard_errors, alpha)

    @property
    def params(self) -> pd.Series:
        return pandas().Series(self.best.params, _index(self.model.names), copy=True)

    @property
    def bse(self) -> pd.Series:
        """Standard errors from the observed information; NaN where they are not valid."""
        return pandas().Series(self.standard_errors, _index(self.model.names))

    def cov_params(self) -> pd.DataFrame:
        return pandas().DataFrame(self.covariance, self.model.names, self.model.names, copy=True)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals, in columns 0 and 1. They describe the best mode alone."""
        return pandas().DataFrame(self.wald_limits(alpha), self.model.names)

    @cached_property
    def survey(self) -> Search:
        """The search with the critical points that the fit could leave out."""
        return self.search.survey() if self.search.survey else self.search

    @cached_property
    def listing(self) -> list[tuple[Candidate, Kind]]:
        """Every candidate with its kind: admissible ones first, each part best first."""

        def rank(point: Candidate) -> tuple[bool, float]:
            return not point.admissible, math.inf if math.isnan(point.loglik) else -point.loglik

        points = sorted(self.survey.candidates, key=rank)
        if self._tied and self.best in points:
            points.sort(key=lambda point: point is not self.best)
        return [(point, self.kind_of(point)) for point in points]

    @property
    def critical_points(self) -> pd.DataFrame:
        """The real critical points, best first: parameters, `loglik`, `admissible` and `kind`."""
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

    @property
    def modes(self) -> int:
        """The number of local maxima, boundary included, counting symmetric images once."""
        # A survey adds no mode to a search whose scope is the admissible points, and is slow in a bootstrap.
        search = self.search
        search = (
            search
            if search.unrivalled or search.failure or (search.scope and not search.ceiling)
            else self.survey
        )
        points = [point for point in search.candidates if point.admissible and not point.mirror]
        if len(points) < 2 and self._tied:
            return 1
        return max(sum(self.kind_of(point) is Kind.MAXIMUM for point in points), len(self._tied))

    def _frame(self, points: list[Candidate], **columns: Any) -> pd.DataFrame:
        values = np.reshape([point.params for point in points], (len(points), len(self.model.names)))
        rest = {"loglik": np.array([point.loglik for point in points], float), **columns}
        return pandas().concat(
            [pandas().DataFrame(values, columns=self.model.names), pandas().DataFrame(rest)], axis=1
        )

    @cached_property
    def roots(self) -> Roots:
        """All complex critical points, found now if the fit did not need them."""
        return self.search.roots() if self.search.roots else self.model.solve(**self.options)

    @property
    def _abridged(self) -> Fit:
        """What a summary shows, since printing should not take minutes."""
        if not self.search.survey_is_long:
            return self
        return replace(self, search=replace(self.search, survey=None, scope="that could be the maximum"))

    def summary(self, alpha: float = 0.05) -> Summary:
        """The estimate, the counts of roots and the grounds, as text that notebooks show as tables."""
        from algestim.inference.fit_summary import summarize

        return summarize(self._abridged, alpha)

    def to_dict(self) -> dict[str, Any]:
        """The result in the types of JSON; numbers that are not finite become None."""
        from algestim.inference.fit_summary import as_dict

        return as_dict(self._abridged)

    def bootstrap(
        self, draws: int = 1000, *, alpha: float = 0.05, **options: Unpack[SolverOptions]
    ) -> Bootstrap:
        """Draw data sets and solve each globally. `seed` fixes the draws."""
        from algestim.inference.bootstrap import run_bootstrap

        return run_bootstrap(self, draws, alpha, {**self.options, **options})

    def plot(self, parameter: str | int | None = None, *, ax: Any = None) -> Any:
        """A matplotlib figure of the profile likelihood of one parameter, with the critical points."""
        from algestim.inference.plotting import plot_fit

        return plot_fit(self, parameter, ax)

    def __repr__(self) -> str:
        return f"<Fit of {self.model.class_name}: {self.outcome.name}, llf={self.llf:.6g}>"

    def __str__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().as_html()


class Fits(list[Fit]):
    """One `Fit` for each data set."""

    labels: tuple[str, ...] | None = None

    def to_frame(self) -> pd.DataFrame:
        """A row for each fit: its parameters (NaN without an estimate), `llf` and `outcome`."""
        params = [
            dict(zip(fit.model.names, fit.best.params, strict=True)) if fit.has_estimate else {}
            for fit in self
        ]
        rest = {"llf": [fit.llf for fit in self], "outcome": [fit.outcome.name for fit in self]}
        return pandas().concat([pandas().DataFrame(part, self.labels) for part in (params, rest)], axis=1)

    def _repr_html_(self) -> str:
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.to_frame().to_html(max_rows=20)}</div>'


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, float | np.floating) and 0 < alpha < 1):
        raise InputError(f"alpha must lie between 0 and 1, such as 0.05, not {alpha!r}.")


def normal_limits(values: Floats, errors: Floats, alpha: float) -> Floats:
    check_alpha(alpha)
    half = -NormalDist().inv_cdf(alpha / 2) * errors
    return np.column_stack([values - half, values + half])


def _bounds(point: Candidate) -> tuple[float, float]:
    return point.bounds() if point.bounds else UNDECIDED


def _index(names: tuple[str, ...]) -> pd.Index:
    return _shared_index(names).view()  # a user may give it a name


@lru_cache(8)
def _shared_index(names: tuple[str, ...]) -> pd.Index:
    """Making one takes a tenth of the time of a small fit."""
    return pandas().Index(names)
