"""Linear mixed models, with lme4's formulas."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.data.arrays import Floats, distinct, flag
from algestim.data.formulas import RandomTerm, check_rank, read_formula
from algestim.inference.nesting import not_nested
from algestim.inference.summary import Table, figure
from algestim.models.regression.mixed.balls import BallModel
from algestim.models.regression.mixed.base import VarianceModel
from algestim.models.regression.mixed.effects import (
    confounded_variances,
    predicted_effects,
    variances_on_edge,
)
from algestim.models.regression.mixed.objective import Profiled
from algestim.models.regression.mixed.reduction import Structure
from algestim.models.regression.mixed.units import combination, generic_normals, in_fixed_order, regress
from algestim.runtime.extras import pandas
from algestim.search.candidates import Search, no_maximum, not_identified
from algestim.search.cones.blocks import Blocks
from algestim.search.cones.deviance import Deviance
from algestim.search.cones.elimination import EPSILON, SQUARES, SQUARES_ERROR
from algestim.search.information import Information, named_direction
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.fit import Fit
    from algestim.roots.options import SolverOptions

_MOST_VARIANCES = 60
_NARROW = 5.0  # the log of a variance over the residual's, past which the search gets better axes
_ROUNDING = 1e-14  # a residual below this share of the response's length counts as zero


class MixedLM(VarianceModel):
    """A linear mixed model, with nested or crossed random effects.

    Args:
        formula: as in lme4, such as "y ~ x + (x | subject)". It may have an `offset()`.
        data: a DataFrame or a dict of columns.
        reml: whether to maximise the restricted likelihood, or the plain one.
        missing: "drop" leaves out the rows that have a missing value, which are otherwise an error.

    The parameters come in lme4's order: the fixed effects, each random term's variances and then its
    covariances, and `var(residual)`. Terms with more levels come first. A lone intercept's variance is named
    like `var(subject)`, and the others like `var(x|subject)` and `cov((Intercept),x|subject)`. `llf` and the
    standard errors of the fixed effects are those of lme4.

    The fit also has `random_effects`. `fittedvalues`, `resid` and `predict` include them, unless `predict`
    gets `random=False`. A grouping factor with one level is refused, and so are data with too few rows to
    leave a residual.

    >>> data = {"y": [1, 2, 3, 7, 8, 9, 4, 6, 5], "lab": list("aaabbbccc")}
    >>> fit = MixedLM("y ~ 1 + (1 | lab)", data).fit()
    >>> fit.params.round(3).to_dict(), fit.optimality.name
    ({'(Intercept)': 5.0, 'var(lab)': 8.667, 'var(residual)': 1.0}, 'PROVED')
    """

    has_observed_errors = False

    def __init__(self, formula: str, data: Any, reml: bool = True, *, missing: str = "raise") -> None:
        self.reml = flag(reml, "reml")
        self.design = design = read_formula(formula, data, missing=missing, random=True, offset=True)
        self.response, self.nobs = design.response - design.offset, len(design.response)
        self.title = f"Linear mixed model by {self.method}: {formula.strip()}"
        if not design.random:
            raise InputError(f"The formula has no random term. Add one, as in '{formula} + (1 | group)'.")
        for term in design.random:
            _check_term(term, self.nobs)
        if self.nobs < len(design.names) + 2:
            raise InputError(
                f"There are too few rows: {self.nobs} for {len(design.names)} coefficients and the variances."
            )
        if np.ptp(self.response) == 0:
            raise InputError(
                f"The response {design.response_name} has no variance: all its values are equal."
            )
        counts = [len(term.names) * (len(term.names) + 1) // 2 for term in design.random]
        if sum(counts) > _MOST_VARIANCES:
            raise InputError(
                f"The random terms have {sum(counts):,} variances and covariances; the limit is "
                f"{_MOST_VARIANCES}. Write || for effects that are not correlated."
            )
        # The search has its own order of terms. `_shown` lists them, and `_order` their entries, in lme4's.
        self._structure = structure = Structure(design.random)
        levels = [
            (-len(term.levels), place) for term, place in zip(structure.terms, structure.order, strict=True)
        ]
        self._shown = sorted(range(len(levels)), key=levels.__getitem__)
        starts = structure.variances.starts
        self._order = [k for place in self._shown for k in range(starts[place], starts[place + 1])]
        names = [name for place in self._shown for name in structure.variances.terms[place].names()]
        self.names = distinct([*design.names, *names, "var(residual)"], "The parameters")

    def reduce(self) -> Profiled:
        (regression, data), structure = regress(self.design.matrix, self.response), self._structure
        blocks = structure.blocks(data)
        total, left = _unexplained(blocks, structure.variances.count)
        self._fixed = data[:, : self.reml * len(regression.basis)]
        self._is_exact = left <= (_ROUNDING * np.linalg.norm(self.response) / regression.unit) ** 2
        # A guess at the largest variance: the squares that groups explain, over the fewest groups of a term.
        ratio = total / left if total > left > 0 else 1.0
        span = math.log(4 + self.nobs / min(len(term.levels) for term in structure.terms) * (ratio - 1))

        def profiled(structure: Structure, blocks: Blocks) -> Profiled:
            freedom = self.nobs - self.reml * len(regression.basis)
            in_balls = BallModel(structure, regression, self.design.matrix, self.response).evaluate
            constants = regression.constants(self.reml, is_profiled=True)
            deviance = Deviance(blocks, freedom, self.reml, constants, in_balls=in_balls)
            objective = Profiled(deviance, regression, structure.variances, self._order, span)
            objective.noise += EPSILON * freedom * ratio
            return objective

        objective = profiled(structure, blocks)
        if span > _NARROW and not structure.variances.are_scalar:
            # A large and nearly singular G lies in a narrow valley, unless the axes are its eigenvectors.
            structure = Structure(self.design.random, objective.rough_covariances())
            objective = profiled(structure, structure.blocks(data))
        return objective

    def search_special(self, options: SolverOptions) -> Search | None:
        self.objective()
        if self._is_exact:
            return self._exact_fit()
        if (flat := confounded_variances(self._structure, self._fixed)) is None:
            return None
        change = np.append((self._structure.variances.change @ flat[:-1])[self._order], flat[-1])
        change = np.append(np.zeros(len(self.design.names)), np.round(change / np.abs(change).max(), 9))
        steps = named_direction(self.names, change)
        moving = ", ".join(name for name, step in steps.items() if step)
        return not_identified(
            f"The likelihood does not determine {moving}: the terms overlap with one another or with the "
            "fixed effects, or a slope does not vary within its groups. Leave out a term.",
            direction=steps,
        )

    def _exact_fit(self) -> Search:
        other = self._on(generic_normals(self.nobs))
        other.objective()
        if other._is_exact:
            raise InputError(
                f"There are too few rows: the effects can reproduce any {self.nobs:,} values, which leaves "
                "nothing to estimate the residual variance from. Use fewer random terms."
            )
        return no_maximum(
            f"The effects reproduce {self.design.response_name} exactly: the likelihood grows without "
            "bound as the residual variance vanishes.",
            direction=dict.fromkeys(self.names, 0.0) | {self.names[-1]: -1.0},
        )

    def information(self, params: Floats) -> Information:
        """As in lme4, the fixed effects get (X'V⁻¹X)⁻¹. The variances get the curvature of their profile."""
        information = super().information(params)
        matrix, width = information.matrix, len(self.design.names)
        matrix[width:, width:] -= matrix[width:, :width] @ np.linalg.solve(
            matrix[:width, :width], matrix[:width, width:]
        )
        matrix[:width, width:] = matrix[width:, :width] = 0
        return information

    # Other data

    def _on(self, response: Floats) -> Self:
        other = self.copy_unreduced()
        other.response = response
        return other

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        noise = rng.standard_normal(self.nobs)
        for term, factor in zip(self._structure.terms, self._factors(params), strict=True):
            effects = rng.standard_normal((len(term.levels), factor.shape[1])) @ factor.T
            noise += (term.matrix * effects[term.codes]).sum(axis=1)
        return self._on(self._mean(params) + math.sqrt(params[-1]) * noise)

    def on_response_of(self, other: Any) -> Self:
        return self._on(other.response + other.design.offset - self.design.offset)

    def data_key(self) -> tuple[Any, ...]:
        if self.reml:
            return self.response, in_fixed_order(self.design.matrix)
        return (self.response + self.design.offset,)

    def edges_within_model(self, smaller: Fit) -> int:
        """The smaller model is a mixed one, or a linear regression written as a `NonlinearRegression`."""
        if isinstance(smaller.model, MixedLM):
            design, structure = smaller.model.design, smaller.model._structure
            means = np.column_stack([design.matrix, design.offset - self.design.offset])
        elif smaller.model.class_name == "NonlinearRegression":
            means, structure = smaller.fittedvalues.to_numpy() - self.design.offset, None
        else:
            raise not_nested(f"{smaller.model.class_name} is not a linear mixed model")
        if combination(self.design.matrix, means) is None:
            raise not_nested("it has a fixed effect that the larger lacks")
        self.objective()
        if (edges := variances_on_edge(self._structure, structure, self._fixed)) is None:
            raise not_nested("it has a random effect or a correlation that the larger lacks")
        return edges

    def scores(self, params: Floats) -> Floats:
        """Those of the fixed effects, for each cluster of rows that shares no group with the others."""
        clusters = self._structure.clusters()
        if (count := clusters.max() + 1) <= (width := len(self.design.names)):
            raise InputError(
                f"Sandwich errors need more independent clusters than the {width} fixed effects, but the "
                f"grouping factors leave {count}. Crossed factors join all rows into one."
            )
        scores = np.full((count, len(params)), np.nan)
        pulls = self.resid(params).to_numpy() / params[-1]  # V⁻¹(y − Xβ)
        for place, column in enumerate(self.design.matrix.T):
            scores[:, place] = np.bincount(clusters, column * pulls)
        return scores

    # Predictions

    def _mean(self, params: Floats) -> Floats:
        return np.asarray(self.design.matrix @ params[: len(self.design.names)])

    def _factors(self, params: Floats) -> list[Floats]:
        variances, ratios = self._structure.variances, np.empty(len(self._order))
        ratios[self._order] = params[len(self.design.names) : -1] / params[-1]
        if (point := variances.point(ratios)) is None:
            raise InputError("These variances and covariances are outside the parameter space.")
        return variances.factors(point)

    def _effects(self, params: Floats) -> list[Floats]:
        return predicted_effects(
            self._structure.terms, self._factors(params), self.response - self._mean(params)
        )

    def random_effects(self, params: Floats) -> dict[str, pd.DataFrame]:
        """For each grouping factor, the conditional mean of each level's effects."""
        effects, tables = self._effects(params), dict[str, Any]()
        for place in self._shown:
            term = self._structure.terms[place]
            table = pandas().DataFrame(
                effects[place], pandas().Index(term.levels, name=term.group), term.names
            )
            tables[term.group] = pandas().concat([tables.get(term.group), table], axis=1)
        return tables

    def predict(self, params: Floats, data: Any = None, *, random: bool = True) -> pd.Series:
        """The mean of new rows, or of the fitted ones. A group that the fit has not seen has no effect.

        Without `random`, no group has one, and `data` needs only the columns of the fixed terms.
        """
        matrix = self.design.matrix if data is None else self.design.apply(data)
        offset = self.design.offset if data is None else self.design.apply_offset(data)
        mean = offset + matrix @ params[: len(self.design.names)]
        if flag(random, "random"):
            terms = self.design.random if data is None else self.design.apply_random(data)
            for place, known, effects in zip(
                self._structure.order, self._structure.terms, self._effects(params), strict=True
            ):
                rows = {level: row for row, level in enumerate(known.levels)}
                chosen = np.array([rows.get(level, -1) for level in terms[place].levels])[terms[place].codes]
                mean = mean + (chosen >= 0) * (terms[place].matrix * effects[chosen]).sum(axis=1)
        index = self.design.frame.index if data is None else data.index if hasattr(data, "iloc") else None
        return pandas().Series(mean, index, name=self.design.response_name)

    def fittedvalues(self, params: Floats) -> pd.Series:
        return self.predict(params)

    def resid(self, params: Floats) -> pd.Series:
        return self.response + self.design.offset - self.predict(params)

    # Reports

    def describe_fit(self, fit: Fit) -> list[str | Table]:
        table = [["group", "levels", "effect", "std dev", "correlations"]]
        terms = [self._structure.variances.terms[place] for place in self._shown]
        starts = accumulate((term.count for term in terms), initial=len(self.design.names))
        for place, term, start in zip(self._shown, terms, starts, strict=False):
            matrix = term.matrix(fit.values[start : start + term.count])
            deviations = np.sqrt(matrix.diagonal())
            with np.errstate(all="ignore"):
                correlations = matrix / deviations / deviations[:, None]
            for i, effect in enumerate(term.effects):
                shown = " ".join(
                    "-" if math.isnan(value) else f"{value:.3f}" for value in correlations[i, :i]
                )
                levels = f"{len(self._structure.terms[place].levels):,}"
                table.append([term.group, levels, effect, figure(deviations[i]), shown])
        table.append(["residual", "", "", figure(math.sqrt(fit.values[-1])), ""])
        blocks: list[str | Table] = [
            table if any(term.size > 1 for term in terms) else [row[:-1] for row in table]
        ]
        if dropped := self.design.frame.dropped:
            blocks.append(f"Rows left out for missing values: {dropped:,}.")
        return blocks

    def fit_details(self, fit: Fit) -> dict[str, Any]:
        levels = {term.group: len(term.levels) for term in self.design.random}
        return {"reml": self.reml, "levels": levels, "dropped": self.design.frame.dropped}


def _check_term(term: RandomTerm, rows: int) -> None:
    if len(term.levels) < 2:
        raise InputError(
            f"The grouping factor {term.group} has only one level, {term.levels[0]!r}, so its variance "
            "cannot be estimated. Remove its term."
        )
    if len(term.levels) == rows:
        raise InputError(
            f"There are too few rows: each level of {term.group} has only one, so its variance cannot be "
            "told from the residual variance. Remove its term."
        )
    if term.names != ("(Intercept)",):
        check_rank(term.matrix, term.names)


def _unexplained(blocks: Blocks, count: int) -> tuple[float, float]:
    """The residual squares without random effects, and with all of them free; zero if within rounding."""
    points = np.ones((count + 2, 2))
    points[1:] = 0, np.inf
    # Free effects need no correlations, so every column of Z takes the last parameter as its variance.
    free = replace(
        blocks, owners=np.full_like(blocks.owners, count + 1), fronts=blocks.fronts * np.array([1, 1, 1, 0])
    )
    parts = free.evaluate(points, restricted=False)
    (total, left), error = parts[SQUARES].tolist(), parts[SQUARES_ERROR, 1]
    return total, 0.0 if left <= error < np.inf else left
