"""Random-effects meta-analysis and meta-regression."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.algebra.matrices import block_diagonal, power_of_two
from algestim.data.arrays import LARGEST, Floats, distinct, flag, vector
from algestim.data.covariates import read_covariates
from algestim.data.formulas import check_rank
from algestim.data.labels import match_rows
from algestim.data.missing import complete_rows
from algestim.inference.fit import Fit
from algestim.inference.nesting import not_nested
from algestim.inference.summary import Table, json_number
from algestim.inference.tails import chi_square_tail
from algestim.models.regression.mixed.base import VarianceModel
from algestim.models.regression.mixed.objective import Profiled
from algestim.models.regression.mixed.units import combination, in_fixed_order, regress
from algestim.models.regression.mixed.variances import Term, Variances
from algestim.runtime.extras import pandas
from algestim.search.cones.blocks import Blocks
from algestim.search.cones.deviance import Deviance
from algestim.search.information import Information
from algestim_bridges.errors import InputError, RowError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class MetaAnalysisFit(Fit):
    """A fit with the usual measures of heterogeneity, and a forest plot."""

    model: MetaAnalysis

    @property
    def i2(self) -> float:
        """I², from 0 to 1: the share of τ² in the variance of a typical study."""
        return float(self.values[-1] / (self.values[-1] + self.model.heterogeneity()[1]))

    @property
    def q(self) -> float:
        """Cochran's Q: the weighted squares about the model with τ² = 0."""
        return self.model.heterogeneity()[0]

    @property
    def q_pvalue(self) -> float:
        """The p-value of Q against τ² = 0."""
        return chi_square_tail(self.nobs - len(self.names) + 1, self.q)

    def forest(self, *, alpha: float = 0.05, ax: Any = None) -> Any:
        """A matplotlib figure of each study with its interval, and the fitted effect as a diamond."""
        from algestim.models.regression.mixed.forest import plot_forest

        return plot_forest(self, alpha, ax)


class MetaAnalysis(VarianceModel):
    """Random-effects meta-analysis: each study's true effect is normal, with the variance `tau2`.

    Args:
        effects: each study's estimate.
        variances: their squared standard errors.
        moderators: a vector, or a table with a row for each study. A categorical column becomes indicators.
        reml: whether to maximise the restricted likelihood, or the plain one.
        missing: "drop" leaves out the studies that have a missing value, which are otherwise an error.

    The parameters are `intercept`, the moderators and `tau2`. The fit also has `i2`, `q`, `q_pvalue` and
    `forest()`. The REML likelihood has the constant of a mixed model, which is metafor's with `REMLf =
    FALSE`. `bic` counts every study, where metafor's REML takes off one for each coefficient.

    >>> fit = MetaAnalysis([0.1, 0.9, 0.4, -0.2], [0.04, 0.04, 0.04, 0.04]).fit()
    >>> fit.params.round(3).to_dict(), round(fit.i2, 2), fit.optimality.name
    ({'intercept': 0.3, 'tau2': 0.18}, 0.82, 'PROVED')
    """

    fit_class = MetaAnalysisFit
    has_observed_errors = False

    def __init__(
        self,
        effects: Any,
        variances: Any,
        moderators: Any = None,
        reml: bool = True,
        *,
        missing: str = "raise",
    ) -> None:
        self.reml = flag(reml, "reml")
        self.title = f"Random-effects meta-analysis by {self.method}"
        if moderators is not None and np.shape(moderators)[-1:] == (0,):
            moderators = None
        given = match_rows([effects, variances, moderators], "effects, variances and moderators")
        (effects, variances, moderators), kept = complete_rows(given, missing)
        self.dropped = 0 if kept is None else int((~kept).sum())
        self.effects, self.variances = (
            vector(effects, "effects").copy(),
            vector(variances, "variances").copy(),
        )
        self.nobs, self.studies = len(self.effects), effects.index if hasattr(effects, "iloc") else None
        if len(self.variances) != self.nobs:
            raise InputError(
                f"There are {self.nobs} effects but {len(self.variances)} variances. Give one each."
            )
        if not self.variances.min() >= 1 / LARGEST:
            place = int(self.variances.argmin())
            fault = f"variances must be positive, but holds {self.variances[place]:g}"
            raise RowError(fault, place, "Give each study's squared standard error.", "position")
        self.moderators = read_covariates(moderators, self.nobs, intercept=True, what="moderators")
        self.matrix, coefficients = self.moderators.design, self.moderators.names
        self.names = distinct((*coefficients, "tau2"), "The parameters")
        if self.nobs < len(self.names):
            raise InputError(
                f"There are too few studies: {self.nobs} for the {len(self.names)} parameters "
                f"{', '.join(self.names)}. Add studies, or leave out moderators."
            )
        if moderators is not None:
            check_rank(self.matrix, coefficients)

    def reduce(self) -> Profiled:
        regression, data = regress(self.matrix, self.effects, np.sqrt(self.variances))
        unit = power_of_two(math.sqrt(self.variances.min()))
        matrices = np.full((self.nobs, 2, 1, 1), unit**2)
        matrices[:, 0, 0, 0] = self.variances
        blocks = Blocks.plain(matrices, data[:, None, :, None])
        deviance = Deviance(blocks, 0, self.reml, regression.constants(self.reml, is_profiled=False))
        span = math.log(4 + np.abs(data[:, -1]).max() ** 2 / unit**2)
        variances = Variances([Term("study", ("tau",), np.array([[unit]]), name="tau2")], 1)
        return Profiled(deviance, regression, variances, [0], span)

    def heterogeneity(self) -> tuple[float, float]:
        """Cochran's Q, and the typical variance of a study as Higgins and Thompson (2002) define it."""
        deviations = np.sqrt(self.variances)
        white = regress(self.matrix, self.effects, deviations)[1] / deviations[:, None]
        leverages = (white[:, :-1] ** 2).sum(axis=1)
        typical = (self.nobs - self.matrix.shape[1]) / np.sum((1 - leverages) / self.variances)
        return float(white[:, -1] @ white[:, -1]), float(typical)

    def information(self, params: Floats) -> Information:
        """The expected information, as in metafor."""
        weights = 1 / (self.variances + params[-1])
        axes, triangle = np.linalg.qr(self.matrix * np.sqrt(weights)[:, None])
        trace = weights @ weights
        if self.reml:
            trace += ((axes.T * weights @ axes) ** 2).sum() - 2 * weights**2 @ (axes**2).sum(axis=1)
        directions = block_diagonal([np.linalg.inv(triangle), np.array([[math.sqrt(2 / trace)]])])
        return Information(np.eye(len(params)), directions)

    def _on(self, effects: Floats) -> Self:
        other = self.copy_unreduced()
        other.effects = effects
        return other

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return self._on(rng.normal(self.matrix @ params[:-1], np.sqrt(self.variances + params[-1])))

    def on_response_of(self, other: Any) -> Self:
        return self._on(other.effects)

    def data_key(self) -> tuple[Any, ...]:
        return (self.effects, self.variances, *[in_fixed_order(self.matrix)] * self.reml)

    def edges_within_model(self, smaller: Fit) -> int:
        if (
            not isinstance(smaller.model, MetaAnalysis)
            or combination(self.matrix, smaller.model.matrix) is None
        ):
            raise not_nested("it has a moderator that the larger lacks")
        return 0

    def scores(self, params: Floats) -> Floats:
        weights = 1 / (self.variances + params[-1])
        pulls = (self.effects - self.matrix @ params[:-1]) * weights
        leverages = (np.linalg.qr(self.matrix * np.sqrt(weights)[:, None])[0] ** 2).sum(axis=1)
        return np.column_stack(
            [self.matrix * pulls[:, None], (pulls**2 - weights * (1 - self.reml * leverages)) / 2]
        )

    def predict(self, params: Floats, moderators: Any = None) -> pd.Series:
        """The mean effect at new values of the moderators, or at those of the studies."""
        if moderators is None:
            return pandas().Series(self.matrix @ params[:-1], self.studies)
        constant = int(self.moderators.intercept)
        mean = self.moderators.rows_of(moderators) @ params[constant:-1] + constant * params[0]
        has_rows = hasattr(moderators, "iloc") and len(moderators) == len(mean)
        return pandas().Series(mean, moderators.index if has_rows else None)

    def fittedvalues(self, params: Floats) -> pd.Series:
        return self.predict(params)

    def resid(self, params: Floats) -> pd.Series:
        return self.effects - self.predict(params)

    def random_effects(self, params: Floats) -> pd.Series:
        """How far each study's true effect is predicted to lie from its fitted value."""
        return self.resid(params) * (params[-1] / (params[-1] + self.variances))

    def describe_fit(self, fit: MetaAnalysisFit) -> list[str | Table]:
        freedom = self.nobs - self.matrix.shape[1]
        lines: list[str | Table] = [
            f"Heterogeneity{' beyond the moderators' * (self.matrix.shape[1] > 1)}: I² = {fit.i2:.1%}, "
            f"τ = {math.sqrt(fit.values[-1]):.4g}, and Q = {fit.q:.5g} on {freedom:,} "
            f"degree{'s' * (freedom > 1)} of freedom (p = {fit.q_pvalue:.3g})."
        ]
        if self.dropped:
            lines.append(f"Rows left out for missing values: {self.dropped:,}.")
        return lines

    def fit_details(self, fit: MetaAnalysisFit) -> dict[str, Any]:
        measures = {"i2": fit.i2, "q": fit.q, "q_pvalue": fit.q_pvalue}
        return {"reml": self.reml, "dropped": self.dropped} | {
            name: json_number(value) for name, value in measures.items()
        }
