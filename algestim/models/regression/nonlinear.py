"""Nonlinear least squares, without starting values."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.expression import PI, Expression, log, symbol
from algestim.algebra.matrices import block_diagonal
from algestim.algebra.numbers.rationals import rational
from algestim.algebra.text.functions import ANALYTIC
from algestim.algebra.text.reading import read_expression
from algestim.data.arrays import Floats, flag
from algestim.data.arrays import parameters as read_parameters
from algestim.data.formulas import Frame
from algestim.data.formulas.frame import as_table
from algestim.models.likelihood.reading import check_data, read_formula, read_parameter_names, read_region
from algestim.models.regression.curve import CurveModel
from algestim.roots.options import Settings
from algestim.search.candidates import Candidate, Search, no_maximum, not_identified
from algestim.search.evidence import Rigour
from algestim.search.information import Information, flat_direction, named_direction
from algestim.search.local.ascent import climb
from algestim.search.local.gauss_newton import refine_least_squares
from algestim.search.objective import Bounder, Objective
from algestim.search.programs import formula as f
from algestim.search.programs.formula import Formula, Kind
from algestim.search.programs.outcome.amending import amended, spell_point
from algestim.search.programs.projection import ProjectedObjective
from algestim.search.programs.statement import Statement
from algestim.search.statuses import Kind as Shape
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.inference.summary import Table
    from algestim.roots.options import SolverOptions

VARIANCE = "sigma2"
_RESPONSE = "(response)"
_TRIAL_POINTS = 16
_ROUNDING = 2.0**-52
_PERFECT = 64 * _ROUNDING  # residuals below this share of the response are rounding


class NonlinearRegression(CurveModel):
    """A curve fitted by least squares, with normal errors of unknown variance and no starting values.

    Args:
        formula: such as "rate ~ v*conc/(k + conc)". The right side may use the functions that `Likelihood`
            takes. The left side may be a function of columns, such as "log(rate)"; `llf` and the predictions
            then refer to that.
        parameters: their names, in order.
        data: a DataFrame or a dict of columns.
        where: conditions on the parameters. If they bound every parameter, the fit can be PROVED.
        missing: "drop" leaves out the rows that have a missing value, which are otherwise an error.
        allow_poles: whether a denominator may change its sign from one row to another.

    The fit's `params` end with `sigma2`, the residual sum of squares over n. Standard errors are those of R's
    `nls`, with the divisor n − p, and tests and intervals follow the t law on n − p degrees of freedom. The
    bootstrap draws new errors round the curve.

    The outcome is BOUNDARY if a condition holds the estimate, and NOT_IDENTIFIED if some change of the
    parameters leaves the curve as it is. It is NO_MAXIMUM if the curve passes through every point, or if the
    fit keeps improving as parameters grow.

    >>> data = {"conc": [1, 2, 4, 8, 16], "rate": [1.1, 1.7, 2.6, 3.1, 3.6]}
    >>> NonlinearRegression("rate ~ v*conc/(k + conc)", "v k", data).fit().params.round(3).tolist()
    [4.239, 2.806, 0.004]
    """

    title = "Nonlinear regression"
    has_observed_errors = False
    _derived = ("_profiled", "_whole")

    def __init__(
        self,
        formula: str,
        parameters: Any,
        data: Any,
        where: Any = (),
        *,
        missing: str = "raise",
        allow_poles: bool = False,
    ) -> None:
        data = as_table(data)
        available = [*map(str, data.columns), *(name for name in data.index.names if isinstance(name, str))]
        self._coefficients = read_parameter_names(parameters, available)
        self.names, self.allow_poles = (*self._coefficients, VARIANCE), flag(allow_poles, "allow_poles")
        if VARIANCE in self._coefficients:
            raise InputError(f"{VARIANCE!r} is the name of the error variance. Rename that parameter.")
        known, (left, right) = [*self._coefficients, *available], sides(formula)
        response = read_expression(left, known, ANALYTIC)
        self.mean, self.conditions = read_formula(right, known, ANALYTIC)
        self.conditions += read_region(where, (), known, ANALYTIC)
        if not response.names or response.names.intersection(self._coefficients):
            raise InputError(
                f"The left of the formula must be a column or a function of columns, not {left!r}."
            )
        if unused := set(self._coefficients) - self.mean.names:
            raise InputError(f"The parameter {min(unused)!r} is not in the formula. Use it, or leave it out.")
        used = self.mean.names.union(*(condition.expression.names for condition in self.conditions))
        frame = Frame(data, [name for name in available if name in used | response.names], missing)
        self.nobs, self.index, self.dropped = len(frame), frame.index, frame.dropped
        if self.nobs <= len(self._coefficients):
            raise InputError(
                f"There are too few rows: {self.nobs} for {len(self._coefficients)} parameters and the error "
                "variance. Use fewer parameters."
            )
        self.columns = {name: frame.numbers(name) for name in available if name in used}
        observed = {name: frame.numbers(name) for name in response.names}
        check_data(response, observed, frame.rows)
        check_data(self.mean, self.columns, frame.rows)
        self.response = np.asarray(response.evaluate(observed), float)

    def _statement(self, row: Expression, names: tuple[str, ...], **more: Any) -> Statement:
        return Statement(
            row, self.conditions, names, self.columns | {_RESPONSE: self.response}, self.nobs, **more
        )

    @property
    def _square(self) -> Expression:
        return (symbol(_RESPONSE) - self.mean) ** 2

    def _of_squares(self, squares: Formula) -> Formula:
        """The log-likelihood at the best variance."""
        return (f.apply(Kind.LOG, squares) + f.log(f.PI * f.number(rational(2) / self.nobs)) + 1) * f.number(
            rational(-self.nobs) / 2
        )

    @cached_property
    def _profiled(self) -> Statement:
        statement = self._statement(self._square, self._coefficients, of_total=self._of_squares)
        region = statement.region
        poles = [] if self.allow_poles else [part for part in region.denominators if part.by_row]
        # The least value times the greatest is positive if all have one sign.
        signs = [-f.apply(Kind.LEAST, part) * f.apply(Kind.LEAST, -part) for part in poles]
        statement.region = replace(region, arguments=region.arguments + signs)
        return statement

    @cached_property
    def _whole(self) -> Statement:
        variance = symbol(VARIANCE)
        return self._statement(-log(2 * PI * variance) / 2 - self._square / variance / 2, self.names)

    def objective(self) -> ProjectedObjective:
        """A floor at the level of rounding is added to the squares, so that a perfect fit stays finite."""
        floor = float(_ROUNDING**2 * (self.response @ self.response)) + 1e-250
        profiled = self._profiled
        formula = self._of_squares(f.total(profiled.row) + f.number(rational(floor)))
        return ProjectedObjective(formula, profiled.region, profiled.reported, profiled.row)

    def bounder(self) -> Bounder | None:
        return self._profiled.bounder() if np.isfinite(self._profiled.region.box.outer).all() else None

    def search_real(self, options: SolverOptions) -> Search:
        objective, settings = self.objective(), Settings.read(options)
        found = self._profiled.search_with(objective, self.bounder(), settings)
        if found.failure:
            # If some change never moves the curve, climbs drift along it, which looks like no maximum.
            starts = objective.starts(_TRIAL_POINTS, np.random.default_rng(settings.seed))
            starts = starts[objective.values(starts) > -np.inf]
            ends = objective.params(climb(objective, starts).points)
            points = [self._candidate(Candidate(x, math.nan)) for x in [*objective.params(starts), *ends]]
            if points and all(self._idle_change(point) is not None for point in points):
                return self._not_identified(max(points, key=lambda point: point.loglik))
        return self._with_variance(found)

    def _with_variance(self, search: Search) -> Search:
        refined = [*map(self._refined, search.candidates[:1]), *search.candidates[1:]]
        candidates = list(map(self._candidate, refined))
        for point in candidates:
            if point.params[-1] <= np.mean((_PERFECT * self.response) ** 2):
                return no_maximum(
                    f"The curve with {spell_point(self._coefficients, point.params[:-1])} passes "
                    "through every point, so the likelihood grows without bound as sigma2 tends to zero."
                )
        best = max(candidates, key=lambda point: point.loglik, default=None)
        if best and self._idle_change(best) is not None:
            return self._not_identified(best)
        return amended(replace(search, candidates=candidates), self._with_variance)

    def _refined(self, point: Candidate) -> Candidate:
        """The point with more correct digits. Under inequalities it is left alone, as it may lie on one."""
        profiled = self._profiled
        if profiled.region.walls:
            return point

        def residuals(params: Floats) -> Floats:
            is_allowed = params is point.params or profiled.loglik(params) > -math.inf
            return self.response - (self.curve(params) if is_allowed else math.nan)

        params = refine_least_squares(
            residuals, self._curve.scores, point.params, profiled.directions(point.params)
        )
        return replace(point, params=params)

    def _not_identified(self, best: Candidate) -> Search:
        change = np.asarray(self._idle_change(best))
        return not_identified(
            f"At the best fit, {spell_point(self._coefficients, best.params[:-1])}, some change in the "
            "parameters leaves the curve as it is. Remove a parameter, or fix it with `where`.",
            supremum=best.loglik,
            direction=named_direction(self.names, change),
            rigour=Rigour.GAP,
        )

    def dimension_of_maxima(self, height: float, options: SolverOptions) -> int | None:
        """The objective hides a ridge among the linear parameters, which it projects out."""
        return self._profiled.dimension_of_maxima(height, Settings.read(options).seed)

    def _idle_change(self, point: Candidate) -> Floats | None:
        """A direction that the conditions allow, and in which the curve's derivative is zero."""
        assert point.information is not None
        directions = np.asarray(point.information().directions)[:, :-1]
        slopes = self._curve.scores(point.params[:-1]) @ directions[:-1]
        flat = _idle_direction(slopes, point.kind) if directions.size and np.isfinite(slopes).all() else None
        return None if flat is None else directions @ flat

    @cached_property
    def _curve(self) -> Statement:
        """Its scores are the curve's derivatives in the coefficients."""
        inequalities = [condition for condition in self.conditions if condition.relation != "="]
        return Statement(self.mean, inequalities, self._coefficients, self.columns, self.nobs)

    def _candidate(self, point: Candidate) -> Candidate:
        variance = float(np.mean((self.response - self.curve(point.params)) ** 2))
        held = (
            point.information().directions if point.information else self._profiled.directions(point.params)
        )
        params = np.append(point.params, variance)
        loglik = -self.nobs / 2 * (math.log(2 * math.pi * variance) + 1) if variance else math.inf
        return replace(
            point,
            params=params,
            loglik=loglik,
            information=partial(self._information, params, held, point.kind),
        )

    def curve(self, coefficients: Floats, rows: Any = None) -> Floats:
        columns, count = self.columns, self.nobs
        if rows is not None:
            frame = Frame(rows, names := [name for name in self.columns if name in self.mean.names])
            columns, count = {name: frame.numbers(name) for name in names}, len(frame)
        with np.errstate(all="ignore"):
            values = self.mean.evaluate(columns | dict(zip(self._coefficients, coefficients, strict=True)))
        return np.array(np.broadcast_to(values, count), float)

    def errors(self, spread: float, rng: np.random.Generator) -> Floats:
        return rng.normal(0, math.sqrt(spread), self.nobs)

    def loglik(self, params: Any) -> float:
        params = read_parameters(params, self.names)
        return self._whole.loglik(params) if self._profiled.loglik(params[:-1]) > -math.inf else -math.inf

    def information(self, params: Floats) -> Information:
        return self._information(params, self._profiled.directions(params[:-1]))

    def _information(self, params: Floats, directions: Any, kind: Any = None) -> Information:
        slopes = self._curve.scores(params[:-1]) @ directions
        if slopes.size and np.isfinite(slopes).all() and _idle_direction(slopes, kind) is None:
            # Orthogonal slopes avoid squaring the condition number, which is large for a date, say.
            slopes, triangle = np.linalg.qr(slopes)
            directions = directions @ np.linalg.inv(triangle)
        with np.errstate(all="ignore"):
            matrix = slopes.T @ slopes / params[-1] * self.df_resid / self.nobs
            of_variance = np.array([[self.nobs / 2 / params[-1] ** 2]])
        return Information(block_diagonal([matrix, of_variance]), block_diagonal([directions, np.eye(1)]))

    @property
    def df_resid(self) -> int:
        return self.nobs - self._profiled.dimension()

    @property
    def df_model(self) -> int:
        return self._profiled.dimension() + 1

    def chart(self, params: Floats) -> tuple[Objective, Floats]:
        return self._whole.chart(params)

    @property
    def fills_ranges(self) -> bool:
        return not self._profiled.region.walls

    def ranges(self) -> Floats:
        return self._whole.ranges()

    def scores(self, params: Floats) -> Floats:
        """The coefficients' information is for the divisor n − p, so their scores are too."""
        scores = self._whole.scores(params)
        scores[:, :-1] *= self.df_resid / self.nobs
        return scores

    def describe_fit(self, fit: Any) -> list[str | Table]:
        squares, df = self.nobs * fit.best.params[-1], self.df_resid
        return [
            f"Residual sum of squares: {squares:.8g}. Residual standard error: "
            f"{math.sqrt(squares / df):.6g}, on {df:,} degree{'s' * (df != 1)} of freedom.",
            *super().describe_fit(fit),
        ]

    def fit_details(self, fit: Any) -> dict[str, Any]:
        squares = float(self.nobs * fit.best.params[-1])
        return {"rss": squares, "df_resid": self.df_resid, **super().fit_details(fit)}


def _idle_direction(slopes: Floats, kind: Any) -> Floats | None:
    """A climb ends less exactly at a flat maximum, so the slopes there are less nearly dependent."""
    return flat_direction(slopes, 1e-5 if kind is Shape.DEGENERATE else 1e-10)


def sides(formula: Any) -> tuple[str, str]:
    """The text of the response and of the curve."""
    if not isinstance(formula, str) or formula.count("~") != 1:
        raise InputError(
            f"Write the formula as text with one '~', such as 'y ~ a*exp(b*x)', not {formula!r}."
        )
    left, right = formula.split("~")
    return left.strip(), right.strip()
