"""Linear regression with Student's t errors."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.data.arrays import parameters as read_parameters
from algestim.data.formulas import Design, read_formula
from algestim.inference.nesting import not_nested
from algestim.models.regression.curve import CurveModel
from algestim.models.regression.student_search import Hyperplane, StudentSearch
from algestim.search.candidates import Search, no_maximum
from algestim.search.evidence import Rigour, proof_gap
from algestim.search.information import Information
from algestim.search.objective import Bounder, Objective
from algestim.search.programs.outcome.amending import amended, spell_point
from algestim.search.statuses import Outcome
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

SCALE = "scale"
_DF_RANGE = (0.01, 1e6)


class StudentRegression(CurveModel):
    """Linear regression with t errors, in which outliers count far less than in least squares.

    Args:
        formula: as in R. "x ~ 1" gives the location and scale of a sample.
        data: a DataFrame or a dict of columns.
        df: the errors' degrees of freedom; 1 gives Cauchy errors. To estimate it, write a `Likelihood`.
        missing: "drop" leaves out the rows that have a missing value, which are otherwise an error.

    The parameters are the coefficients, then `scale`: the errors are `scale` times a t variable. With one or
    two coefficients the fit is PROVED. That can fail if `df` is at most 1 and half of the rows share one
    value of the predictor.

    If more than the share df/(df + 1) of the rows lie exactly on one fit, the outcome is NO_MAXIMUM, and
    `reason` gives that fit. With exactly that share, it is NO_MAXIMUM unless a mode is higher, and is not
    proved. With many predictors the search can miss such a fit.

    >>> data = {"x": [1, 2, 3, 4, 5, 6, 7], "y": [1.1, 1.8, 3.2, 3.9, 5.2, 5.9, 30]}
    >>> fit = StudentRegression("y ~ x", data, df=1).fit()
    >>> fit.params.round(2).tolist(), fit.optimality.name
    ([0.11, 0.97, 0.14], 'PROVED')
    """

    df: float
    design: Design
    _derived = ("_search", "_hyperplane")

    def __init__(self, formula: str, data: Any, df: float = 4, *, missing: str = "raise") -> None:
        if (
            not isinstance(df, int | float | np.integer | np.floating)
            or isinstance(df, bool)
            or not _DF_RANGE[0] <= df <= _DF_RANGE[1]
        ):
            raise InputError(f"df must be a number from {_DF_RANGE[0]} to {_DF_RANGE[1]:,.0f}, not {df!r}.")
        self.df, self.design = float(df), read_formula(formula, data, missing=missing)
        self.title = f"Regression with t errors on {self.df:g} degree{'s' * (self.df != 1)} of freedom"
        frame, self.response = self.design.frame, self.design.response
        self.nobs, self.index, self.dropped = len(frame), frame.index, frame.dropped
        self.names = (*self.design.names, SCALE + "_" * (SCALE in self.design.names))
        if self.nobs < len(self.names):
            raise InputError(
                f"There are too few rows: {self.nobs} for {len(self.design.names)} coefficients and the "
                "scale. Use fewer terms."
            )

    @cached_property
    def _search(self) -> StudentSearch:
        return StudentSearch(self.design.matrix, self.response, self.df)

    @cached_property
    def _hyperplane(self) -> Hyperplane | None:
        return self._search.crowded_hyperplane()

    def curve(self, coefficients: Floats, rows: Any = None) -> Floats:
        return (self.design.matrix if rows is None else self.design.apply(rows)) @ coefficients

    def errors(self, spread: float, rng: np.random.Generator) -> Floats:
        return spread * rng.standard_t(self.df, self.nobs)

    def loglik(self, params: Any) -> float:
        params = read_parameters(params, self.names)
        if not params[-1] > 0:
            return -math.inf
        errors = (self.response - self.curve(params[:-1])) / params[-1]
        misfit = (self.df + 1) / 2 * np.log1p(errors**2 / self.df).sum()
        return float(self.nobs * (self._search.constant - math.log(params[-1])) - misfit)

    def objective(self) -> Objective:
        return self._search.objective

    def bounder(self) -> Bounder | None:
        return None if self._hyperplane else self._search.bounder()

    def is_regular_within(self, smaller: Any) -> bool:
        if getattr(smaller, "df", None) != self.df:
            raise not_nested("their errors have different degrees of freedom")
        return True

    def search_special(self, options: SolverOptions) -> Search | None:
        return (
            self._collapse(self._hyperplane)
            if self._hyperplane and self._hyperplane.limit == math.inf
            else None
        )

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """A limit as the scale tends to zero may be as high as every mode."""
        search = self._with_heights(search)
        ends = [self._search.hyperplane_near(point.params) for point in search.candidates[:3]]
        plane = max(filter(None, [self._hyperplane, *ends]), key=lambda plane: plane.limit, default=None)
        if plane is None or (search.failure is Outcome.NOT_IDENTIFIED and self._moves_fit(search)):
            return search
        top = max((point.loglik for point in search.candidates), default=-math.inf)
        return search if top > plane.limit + proof_gap(top) else self._collapse(plane)

    def _moves_fit(self, search: Search) -> bool:
        """No ridge runs along the scale alone: one that seems to is the plateau before a scale of zero."""
        *change, scale = (search.direction or dict.fromkeys(self.names, 1.0)).values()
        return bool(np.abs(self.curve(np.array(change))).max() > 1e-3 * abs(scale))

    def _with_heights(self, search: Search) -> Search:
        """The objective gives the lower ends of intervals."""
        candidates = [replace(point, loglik=self.loglik(point.params)) for point in search.candidates]
        return amended(replace(search, candidates=candidates), self._with_heights)

    def _collapse(self, plane: Hyperplane) -> Search:
        does = "grows without bound" if plane.limit == math.inf else "approaches its supremum only"
        place = spell_point(self.design.names, plane.coefficients) or "no terms"
        return no_maximum(
            f"{plane.rows:,} of the {self.nobs:,} rows lie exactly on the fit with {place}. That is a share "
            f"of at least df/(df + 1), so the likelihood {does} as the scale tends to zero. Raise df, or use "
            "data with more digits.",
            supremum=plane.limit,
            direction={name: -float(name == self.names[-1]) + 0.0 for name in self.names},
            rigour=Rigour.PROOF if plane.is_exact and plane.limit == math.inf else Rigour.FLOATING_POINT,
        )

    def chart(self, params: Floats) -> tuple[Objective, Floats]:
        return self._search.objective, self._search.point(params)

    def information(self, params: Floats) -> Information:
        curvature = self._search.objective.derivatives(self._search.point(params)[None]).curvatures[0]
        return Information(curvature, self._search.to_params)

    def ranges(self) -> Floats:
        return np.array([[-np.inf, np.inf]] * len(self.design.names) + [[0, np.inf]])

    def scores(self, params: Floats) -> Floats:
        errors = (self.response - self.curve(params[:-1])) / params[-1]
        pull = (self.df + 1) * errors / (self.df + errors**2)
        return np.asarray(
            np.column_stack([self.design.matrix * pull[:, None], pull * errors - 1]) / params[-1]
        )
