"""Logistic regression."""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.data.arrays import Floats, parameters
from algestim.data.labels import is_frame, is_pandas
from algestim.inference.model import Model
from algestim.inference.summary import Table
from algestim.models.regression.logit.design import Design
from algestim.models.regression.logit.estimate import estimate
from algestim.models.regression.logit.objective import LogitObjective
from algestim.models.regression.logit.reading import Responses, from_arrays, from_formula
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.roots.options import work_of
from algestim.runtime.extras import pandas
from algestim.search.candidates import Search
from algestim.search.information import Information
from algestim.search.statuses import Outcome
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.system import System
    from algestim.roots.logistic.lattice import Lattice
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots


class Logit(Model):
    """Logistic regression: P(y = 1) = 1/(1 + exp(−x·β)). The fit is proved global.

    Args:
        y: 0 and 1, or booleans; two columns of successes and failures; or a formula, like "cured ~ dose +
            site" or "cbind(dead, alive) ~ dose". Of two labels in a formula's response, the later counts as
            1.
        X: a row of covariates for each outcome, or None for the intercept alone. A categorical column becomes
            indicators, named like `site[south]`. With a formula, X is the DataFrame, which may also be passed
            as `data`.
        intercept: whether to add one, unless X holds a constant already.
        weights: the whole number of observations that each row stands for. With a formula, it may name a
            column.
        trials: out of how many trials `y` counts the successes. It may name a column too. `llf` then includes
            the binomial coefficients.
        missing: "drop" leaves out the rows that have a missing value.

    The parameters are the intercept, then the slopes. `fittedvalues` and `predict` give probabilities, and
    `resid` each row's share of successes less its probability. Complete or quasi-complete separation gives
    NO_MAXIMUM, and collinear columns of X give NOT_IDENTIFIED.

    `solve` finds all complex roots in the unknowns exp(β/scale). Each of `scales` is the least number that
    makes its covariate whole, so the number of roots depends on the units. `ml_degree` counts them exactly.
    On separated data the list is NUMERICAL. The limits are 10,000 for a whole covariate, exp(±600) for a root
    (so centre a covariate that is far from zero), 200 million for the paths times the distinct rows, and a
    million ways to choose a distinct row for each coefficient. Multiple roots are resolved in lists of up to
    500.

    For the Donner party (Ramsey and Schafer, "The Statistical Sleuth"), survival on age and sex has 29,157
    roots, one of them real. The ten rows in D. Richards' talk "Counting and Locating Multiple Solutions of
    Estimating Equations" have 1,141. The talk reports 1,346 with 3 real, but non-real roots come in pairs.

    >>> Logit([0, 1, 0, 1, 1], [1, 2, 3, 4, 5]).fit().outcome.name
    'INTERIOR'
    >>> doses = {"dose": [1, 2, 3], "dead": [2, 5, 9], "n": [10, 10, 10]}
    >>> Logit("dead ~ dose", doses, trials="n").fit().predict({"dose": [2.5]}).round(3).tolist()
    [0.745]
    """

    title = "Logistic regression"

    def __init__(
        self,
        y: Any,
        X: Any = None,
        intercept: bool = True,
        *,
        data: Any = None,
        weights: Any = None,
        trials: Any = None,
        missing: str = "raise",
    ) -> None:
        if data is not None and (X is not None or not isinstance(y, str)):
            raise InputError("Give either a formula and data, or y and X.")
        read = from_formula if isinstance(y, str) else from_arrays
        self._given = read(y, X if data is None else data, intercept, weights, trials, missing)
        covariates = self._given.covariates
        self.covariates, self.names, self.intercept = covariates.rows, covariates.names, covariates.intercept
        self.responses = self._given.responses
        self.nobs = int(self.responses.weights @ (self.responses.trials > 0))

    @cached_property
    def _design(self) -> Design:
        return Design.standardise(self.covariates, self.intercept)

    def _predictors(self, params: Any, rows: Floats | None = None) -> Floats:
        beta, rows = parameters(params, self.names), self.covariates if rows is None else rows
        return np.asarray(rows @ beta[self.intercept :] + beta[0] * self.intercept)

    def _outcomes(self) -> tuple[Design, Floats, Floats | None]:
        """A row for the successes of each row and one for its failures, with their signs and counts."""
        successes, trials, weights = self.responses
        if (trials == 1).all() and (weights == 1).all():
            return self._design, 2 * successes - 1, None
        counts = np.array([trials - successes, successes]) * weights
        is_success, rows = np.nonzero(counts)
        return self._design.select(rows), 2.0 * is_success - 1, counts[is_success, rows]

    def _constant(self) -> float:
        """The sum of the logarithms of the binomial coefficients."""
        successes, trials, weights = self.responses
        if trials.max() <= 1:
            return 0.0
        from scipy.special import betaln

        return float(-weights @ (betaln(successes + 1, trials - successes + 1) + np.log1p(trials)))

    def loglik(self, params: Any) -> float:
        (successes, trials, weights), odds = self.responses, self._predictors(params)
        losses = successes * np.logaddexp(0, -odds) + (trials - successes) * np.logaddexp(0, odds)
        return float(self._constant() - weights @ losses)

    def information(self, params: Floats) -> Information:
        chart, point = self.chart(params)
        return Information(chart.derivatives(point[None]).curvatures[0], chart.to_user)

    def search_special(self, options: SolverOptions) -> Search:
        with work_of(options) as work:
            found = estimate(*self._outcomes(), self.names, work)
        if not (constant := self._constant()):
            return found
        candidates = [replace(point, loglik=point.loglik + constant) for point in found.candidates]
        return replace(found, candidates=candidates, supremum=found.supremum + constant)

    def chart(self, params: Floats) -> tuple[LogitObjective, Floats]:
        design, signs, counts = self._outcomes()
        objective = LogitObjective(design.rows * signs[:, None], counts, self._constant(), design.to_user)
        return objective, np.asarray(np.linalg.solve(design.to_user, params), float)

    def data_key(self) -> tuple[Any, ...]:
        return tuple(self.responses)

    def scores(self, params: Floats) -> Floats:
        successes, trials, weights = self.responses
        misfits = np.sqrt(weights) * (successes - trials * _chances(self._predictors(params)))
        return np.asarray(self._given.covariates.design * misfits[:, None])

    def fittedvalues(self, params: Floats) -> Any:
        """The probability of a success in each row."""
        return pandas().Series(_chances(self._predictors(params)), self._given.index)

    def resid(self, params: Floats) -> Any:
        """Each row's share of successes, less its probability."""
        successes, trials, _ = self.responses
        return successes / np.where(trials > 0, trials, math.nan) - self.fittedvalues(params)

    def predict(self, params: Floats, rows: Any = None) -> Any:
        """The probability of a success for new `rows`, given as X or data was; by default, the fit's own."""
        if rows is None:
            return self.fittedvalues(params)
        chances = _chances(self._predictors(params, self._given.new_rows(rows)))
        is_labelled = is_frame(rows) or (is_pandas(rows) and len(rows) == len(chances))
        return pandas().Series(chances, rows.index if is_labelled else None)

    def describe_fit(self, fit: Any) -> list[str | Table]:
        (successes, trials, weights), dropped = self.responses, self._given.dropped
        notes: list[str | Table] = []
        if self._given.event:
            notes.append(f"The model is for the probability that {self._given.event}.")
        if weights @ trials != len(trials):
            notes.append(
                f"The {len(trials):,} rows stand for {weights @ trials:,.0f} trials, of which "
                f"{weights @ successes:,.0f} are successes."
            )
        if len(constants := np.flatnonzero((self.covariates == self.covariates[0]).all(axis=0))):
            notes.append(
                f"The column {self.names[constants[0]]!r} is constant, so it serves as the intercept."
            )
        if dropped:
            notes.append(f"Rows left out for missing values: {dropped:,}.")
        return notes

    def fit_details(self, fit: Any) -> dict[str, Any]:
        return {"trials": int(self.responses.weights @ self.responses.trials), "dropped": self._given.dropped}

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        """Each of the observations that a row stands for is drawn apart."""
        odds, trials = self._predictors(params), self.responses.trials * self.responses.weights
        if (trials == 1).all():
            successes = (rng.logistic(size=len(odds)) < odds).astype(float)
        else:
            successes = rng.binomial(trials.astype(np.int64), _chances(odds)).astype(float)
        drawn = copy.copy(self)
        drawn.responses = Responses(successes, trials, np.ones(len(odds)))
        return drawn

    def on_data_of(self, other: Self) -> Self:
        moved = copy.copy(self)
        moved.responses = other.responses
        return moved

    def _lattice(self) -> Lattice:
        from algestim.roots.logistic.lattice import Lattice

        successes, trials, weights = self.responses
        design = self._given.covariates.design
        return Lattice.of(design, weights * successes, weights * trials, self.names, self.intercept)

    @property
    def variables(self) -> tuple[str, ...]:
        """The unknowns of `equations` and `solve`, in the order of the coefficients."""
        return tuple(f"gamma{j + (not self.intercept)}" for j in range(len(self.names)))

    @property
    def scales(self) -> tuple[int, ...]:
        """The least number that makes each covariate whole, so that γ = exp(β/scale)."""
        return self._lattice().scales

    def equations(self) -> System:
        """The rational likelihood equations in γ = exp(β/scale); `.lifted()` gives a polynomial form."""
        return self._lattice().equations(self.variables)

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """The number of complex roots, with multiplicity, whenever this design has an estimate."""
        from algestim.roots.logistic.solve import count_roots

        why = Remark("This is the Euler characteristic of the complement of the poles, counted exactly.")
        return Degree(count_roots(self._lattice(), options), [why])

    def solve(self, **options: Unpack[SolverOptions]) -> Roots:
        """All complex roots in γ = exp(β/scale)."""
        from algestim.roots.logistic.solve import find_roots

        lattice = self._lattice()
        separated = self.search_special(options).failure is Outcome.NO_MAXIMUM
        return find_roots(lattice, self.variables, separated, options)


def _chances(odds: Floats) -> Floats:
    """From log-odds, without overflow."""
    return np.asarray(np.exp(-np.logaddexp(0, -odds)))
