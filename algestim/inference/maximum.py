"""What a search says about a model: the estimate, its evidence, its standard errors and its rivals."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.wald import WaldResult
from algestim.runtime.extras import pandas
from algestim.search.candidates import Candidate, Search
from algestim.search.evidence import Finding
from algestim.search.information import Information, chart_information
from algestim.search.optimality import Verdict, judge
from algestim.search.statuses import Kind, Optimality, Outcome
from algestim_bridges.errors import InputError, NoEstimate

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.statement import Statement
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots
    from algestim.search.objective import Objective

# Log-likelihoods are tied within this share of |llf| + nobs, which covers rounding in the data's moments.
_TIE = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class Maximum(WaldResult):
    """The part of a `Fit` that is read off its search. Intervals, tests and reports are built on it."""

    model: Statement
    search: Search
    options: SolverOptions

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
    def title(self) -> str:  # type: ignore[override]
        return self.model.title

    @property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.model.names

    @property
    def values(self) -> Floats:
        return self.best.params

    def position(self, name: str | int) -> int:
        if name in self.names:
            return self.names.index(name)
        if isinstance(name, int | np.integer) and 0 <= name < len(self.names):
            return int(name)
        raise InputError(f"There is no parameter {name!r}. The parameters are: {', '.join(self.names)}.")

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

    # Standard errors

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

    def _covariance_of(self, slopes: Floats) -> Floats:
        return (
            self._information.covariance_of(slopes) if self._information else super()._covariance_of(slopes)
        )

    def _chart(self) -> tuple[Objective, Floats] | None:
        return self.model.chart(self.values)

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
