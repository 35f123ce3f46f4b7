"""Structural equation models."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from algestim.algebra.matrices import triangle
from algestim.data.arrays import Floats, parameters
from algestim.data.covariance import Covariance
from algestim.data.labels import listed
from algestim.inference.fit import Fit
from algestim.inference.model import fit_each
from algestim.inference.summary import json_number
from algestim.inference.wald import NormalEstimate
from algestim.models.gaussian.factor.model import FactorModel
from algestim.models.gaussian.latent import LatentFit, LatentModel
from algestim.models.gaussian.likelihood import covariance_terms, normal_loglik, whiten
from algestim.models.gaussian.sem import special
from algestim.models.gaussian.sem.coordinates import Coordinates
from algestim.models.gaussian.sem.derived import (
    check_definitions,
    defined_table,
    standardized,
    standardized_table,
)
from algestim.models.gaussian.sem.objective import Chart, StructuralObjective
from algestim.models.gaussian.sem.roots import StructuralRoots
from algestim.models.gaussian.sem.sample import read_sample, redraw_given
from algestim.models.gaussian.sem.scales import VANISHING, Scales
from algestim.models.gaussian.sem.specification import specify
from algestim.models.gaussian.structured import CovarianceModel
from algestim.roots.options import work_of
from algestim.runtime.extras import pandas
from algestim.search.candidates import Candidate, Search, no_maximum
from algestim.search.evidence import Rigour, Step
from algestim.search.information import Information, flat_direction
from algestim.search.statuses import Kind
from algestim.search.strategy import maximise
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.model import Fits
    from algestim.inference.summary import Table
    from algestim.roots.options import SolverOptions

_NEGLIGIBLE = 1e-9  # in standard units
_MODES_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class StructuralFit(LatentFit):
    model: SEM

    @property
    def standardized(self) -> pd.Series:
        """Every relation, fixed ones too, for variables of variance one: lavaan's `std.all`.

        A covariance of errors becomes their correlation.
        """
        return pandas().Series(standardized(self.model.specification, self.model.pattern, self.values))

    @property
    def defined(self) -> NormalEstimate:
        """The parameters that the model defines with `:=`, with standard errors by the delta method."""
        if not (formulas := check_definitions(self.model.specification)):
            raise InputError("The model defines no parameter. Add a line such as 'indirect := a*b'.")
        found = self.delta(list(formulas.values()))
        return NormalEstimate("Defined parameters", tuple(formulas), found.values, found.covariance)

    def sandwich(self) -> NormalEstimate:
        """It takes the observed information, since the expected one assumes that the model is right."""
        model = copy.copy(self.model)
        model.has_observed_errors = True
        return Fit(model, self.search, self.options).sandwich()


class SEM(LatentModel):
    """Confirmatory factor analysis, path models and structural equations, for normal data.

    Args:
        model: text in lavaan's syntax, of at most 2,000 terms. A new line or `;` ends a formula, and `#`
            starts a comment. A label may also be written `"a"*`, `label("a")*` or `equal("f=~x2")*`.
            `start()*` is ignored.
        data: a DataFrame, a dict of columns or a `Covariance`. Unlabelled columns are x1, x2, … Write a dot
            for a space or a sign in a label, as R does. Columns that the model does not name are ignored, and
            so is one with a factor's name.
        information: whether standard errors come from the "expected" information, as in lavaan, or the
            "observed". On the boundary they come from the observed.

    The defaults are those of lavaan's `sem`. Each factor's first indicator has the loading 1, and an only
    indicator has no error. Factors that nothing predicts covary, and so do the errors of responses that
    predict nothing. A column that only predicts is a covariate: the likelihood is conditional on it, and the
    bootstrap keeps it. If it appears beside `~~` it stops being one, and has only the covariances that you
    write.

    The parameters have lavaan's names and order, such as `f=~x2`, `y~x` and `x1~~x1`; a label names its
    parameter. The fit also has `chi2`, `df`, `pvalue`, `rmsea`, `cfi`, `tli`, `srmr`, `implied`,
    `standardized` and `defined`. One that reproduces the data's covariance is NUMERICAL, and separate
    regressions are PROVED.

    The errors' covariance is kept positive semidefinite. Where fixed or equal variances meet fixed or equal
    covariances, a maximum on that boundary is reached only to about 10⁻⁸ in the log-likelihood. The test of
    identification is local; separate estimates with the same covariance appear in `ties`.

    With at most 12 parameters there are `solve` and `ml_degree`, in the unknowns `t1`, `t2`, … With factors
    other than one plain factor, nothing shows that all roots were found, and `solve` warns.

    >>> moments = Covariance([[1, 0.56, 0.48], [0.56, 1, 0.42], [0.48, 0.42, 1]], 200, ["a", "b", "c"])
    >>> SEM("f =~ a + b + c", moments).fit().standardized.iloc[:3].round(2).to_dict()
    {'f=~a': 0.8, 'f=~b': 0.7, 'f=~c': 0.6}
    """

    title = "Structural equation model"
    fit_class = StructuralFit

    def __init__(
        self, model: str, data: Any, *, information: Literal["expected", "observed"] = "expected"
    ) -> None:
        if not isinstance(model, str):
            raise InputError(
                f"The model comes first, as text such as 'f =~ x1 + x2 + x3', not a {type(model).__name__}."
            )
        if information not in ("expected", "observed"):
            raise InputError(f'information must be "expected" or "observed", not {information!r}.')
        self.specification = specify(model)
        check_definitions(self.specification)
        self.names, self.variables = self.specification.names, self.specification.observed
        self.is_covariate = np.isin(self.variables, self.specification.covariates)
        self.has_observed_errors = information == "observed"
        moments, rows = read_sample(self.specification, data)
        self.take(moments)
        self._rows = rows

    def take(self, moments: Covariance) -> None:
        super().take(moments)
        written = self.specification.pattern
        given = np.isnan(written.coefficients)
        coefficients = written.coefficients.copy()
        coefficients[given] = moments.S[written.rows[given], written.columns[given]]
        self.pattern = replace(written, coefficients=coefficients)
        units = self.pattern.units(np.sqrt(moments.S.diagonal()))
        self._standard, self._scale = self.pattern.in_units(units)
        self._scatter = moments.S / units[: self.size] / units[: self.size, None]
        covariates = moments.S[np.ix_(self.is_covariate, self.is_covariate)]
        jacobian = np.log(units[: self.size]).sum()
        self._constant = -self.nobs * jacobian - normal_loglik(covariates, covariates, self.nobs)

    @classmethod
    def fit_many(cls, datasets: Iterable[Any], **options: Any) -> Fits:
        """Fit each data set, as in `SEM.fit_many(data.groupby("school"), model=text)`."""
        if "model" not in options:
            raise InputError("Give the text of the model too: SEM.fit_many(datasets, model=...).")
        settings = {name: options.pop(name) for name in ("model", "information") if name in options}
        return fit_each(datasets, lambda members: (cls(data=data, **settings) for data in members), options)

    @property
    def parameter_units(self) -> Floats:
        return self._scale

    def sigma(self, params: Floats) -> Floats:
        return self.pattern.sigma(params)

    def loglik(self, params: Any) -> float:
        """Given the covariates, as in lavaan."""
        standard = parameters(params, self.names) / self._scale
        errors = self._standard.matrices(self._standard.entries(standard))[1]
        if not (errors.diagonal().min() >= 0 and np.linalg.eigvalsh(errors)[0] > -_NEGLIGIBLE):
            return -np.inf
        try:
            sigma = self._standard.sigma(standard)
        except np.linalg.LinAlgError:  # feedback with no equilibrium
            return -np.inf
        return float(normal_loglik(sigma, self._scatter, self.nobs) + self._constant)

    # The search

    def objective(self) -> StructuralObjective:
        variables = self.specification.variables
        return StructuralObjective(
            self._standard, variables, self._scatter, self.nobs, self._constant, self._scale
        )

    def search_special(self, options: SolverOptions) -> Search | None:
        available = len(triangle(self.size)[0]) - len(triangle(self.covariate_count)[0])
        # The rank of the Jacobian is the same almost everywhere.
        anywhere = np.random.default_rng(0).uniform(0.3, 0.9, len(self.names)) * self._scale
        self._check_errors_suffice()
        flat = self.flat_direction(anywhere)
        if len(self.names) > available:
            cause = (
                f"The model has {len(self.names)} parameters for only {available} variances and covariances."
            )
            return self.unidentified(f"{cause} Fix some, or add indicators.", flat, rigour=Rigour.PROOF)
        if flat is not None:
            cause = "Whatever the data, a curve of parameters gives one and the same covariance matrix."
            return self.unidentified(f"{cause} Fix a parameter, or add indicators.", flat)
        if (standard := special.least_squares(self._standard, self._scatter)) is None:
            return None
        best = Candidate(standard * self._scale, self.loglik(standard * self._scale), kind=Kind.MAXIMUM)
        reason = "The model is a set of separate regressions, each of which least squares solves."
        return Search([best], [Step(Rigour.PROOF, reason)], unrivalled=True, degree=1)

    def _check_errors_suffice(self) -> None:
        """Variances that are fixed at zero can leave Σ singular whatever the parameters are."""
        pattern = self._standard
        if pattern.is_present[pattern.is_variance].all():
            return
        anywhere = np.random.default_rng(0).uniform(0.3, 0.9, len(self.names))
        paths, errors = pattern.matrices(pattern.entries(anywhere))
        effects = np.linalg.pinv(np.eye(pattern.size) - paths)[: self.size, errors.diagonal() != 0]
        axes, values, _ = np.linalg.svd(effects)
        if (null := axes[:, np.count_nonzero(values > _NEGLIGIBLE * values.max(initial=0)) :]).size:
            tied = np.array(self.variables)[np.abs(null).max(axis=1) > _NEGLIGIBLE**0.5].tolist()
            raise InputError(
                f"The variances that the model fixes at 0 make its covariance matrix of {listed(tied)} "
                "singular, and that of the data is not. Free one of those variances."
            )

    @classmethod
    def search_many(cls, models: Sequence[Self], options: SolverOptions) -> list[Search]:
        """One factor is left to `FactorModel`, which can prove its estimate."""
        plain = {k: FactorModel(model.moments) for k, model in enumerate(models) if model._is_one_factor}
        found = {}
        with work_of(options):
            searches = maximise(list(plain.values()), options)
            for (place, factor), search in zip(plain.items(), searches, strict=True):
                if not search.failure:  # a failure is searched again, for a direction in these parameters
                    own = models[place]._from_factor(factor, search)
                    found[place] = models[place]._marker_fault(own) or own
            rest = [place for place in range(len(models)) if place not in found]
            found.update(zip(rest, maximise([models[place] for place in rest], options), strict=True))
        return [found[place] for place in range(len(models))]

    @property
    def _is_one_factor(self) -> bool:
        return self.size > 2 and special.is_one_factor(self.pattern)

    def _from_factor(self, factor: FactorModel, search: Search) -> Search:
        candidates = []
        for point in (point for point in search.candidates if not point.mirror):
            with np.errstate(all="ignore"):
                params = special.from_unit_factor(self.pattern, point.params)
            kind = point.kind or partial(factor.kind_at, point.params)
            zeros = np.array(self.variables)[point.params[self.size :] == 0]
            face = ", ".join(f"{name}~~{name} = 0" for name in zeros) if point.face else ""
            candidates.append(replace(point, params=params, kind=kind, face=face))
        survey = search.survey and partial(self._survey_of_factor, factor, search.survey)
        scope = search.scope or "with a real factor"
        return replace(search, candidates=candidates, roots=None, scope=scope, survey=survey)

    def _survey_of_factor(self, factor: FactorModel, survey: Callable[[], Search]) -> Search:
        return self._from_factor(factor, survey())

    def _marker_fault(self, search: Search) -> Search | None:
        """If the best point has a marker's loading at zero, the parameters reach it only at infinity."""
        if (best := search.best) is None:
            return None
        with np.errstate(all="ignore"):
            entries = self._standard.entries(best.params / self._scale)
        for entry in np.flatnonzero(self._standard.is_loading & ~(np.abs(entries) < 1 / VANISHING))[:1]:
            return no_maximum(
                f"At best, the indicator that sets the scale of {self.specification.relations[entry].left!r} "
                "has nothing in common with it, so the other loadings are infinite. Name another one first.",
                supremum=best.loglik,
                rigour=Rigour.GAP,
            )
        return None

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """The expected information, which `information` may give, cannot tell a saddle from a maximum."""
        points = [
            point if point.kind else replace(point, kind=partial(self.kind_at, point.params))
            for point in search.candidates
        ]
        return self._marker_fault(search) or super().complete(replace(search, candidates=points), options)

    def flat_direction(self, params: Floats) -> Floats | None:
        if _is_well_conditioned(self._standard.gram(params / self._scale, np.eye(self.size))):
            return None
        tangents = self._standard.tangents(params / self._scale)[:, *triangle(self.size)]
        tangents[np.abs(tangents) < _NEGLIGIBLE * np.abs(tangents).max(axis=1, keepdims=True)] = 0
        flat = flat_direction(tangents.T, _NEGLIGIBLE)
        return None if flat is None else flat * self._scale

    def root_search(self) -> StructuralRoots:
        return StructuralRoots(
            self.specification,
            self._standard,
            self._scatter,
            self.nobs,
            self._constant,
            self._scale,
            self._is_one_factor,
        )

    # Inference

    def _chart(self, *, linear: bool = False) -> Chart:
        coordinates = Coordinates(self._standard, linear=linear)
        return Chart(coordinates, self._scatter, self.nobs, self._constant, self._scale)

    def chart(self, params: Floats) -> tuple[Chart, Floats] | None:
        chart = self._chart()
        return chart, chart.coordinates.locate(self._standard.entries(params / self._scale)[None])[0]

    def information(self, params: Floats) -> Information:
        if self.has_observed_errors:
            return self.observed_information(params)
        sigma = self._standard.sigma(params / self._scale)
        whitener = whiten(sigma)[0]
        matrix, axes = self._standard.gram(params / self._scale, whitener.T @ whitener), np.eye(len(params))
        if not _is_well_conditioned(matrix):
            _, matrix, axes = covariance_terms(sigma, sigma, self._standard.tangents(params / self._scale))
        return Information(self.nobs / 2 * matrix, self._scale[:, None] * axes)

    def observed_information(self, params: Floats) -> Information:
        chart = self._chart(linear=True)
        point = chart.coordinates.locate(self._standard.entries(params / self._scale)[None])
        return Information(chart.derivatives(point).curvatures[0], np.diag(self._scale))

    def ranges(self) -> Floats:
        ranges = super().ranges()
        ranges[self.pattern.parameters[self.pattern.is_variance & self.pattern.is_free], 0] = 0
        return ranges

    def row_gradients(self, params: Floats, weighted: Floats) -> Floats:
        return self.pattern.row_gradients(params, weighted)

    def aligned(self, params: Floats, reference: Floats) -> Floats:
        entries, target = (self._standard.entries(point / self._scale) for point in (params, reference))
        return self._standard.params(Scales(self._standard).aligned(entries, target)) * self._scale

    def data_key(self) -> tuple[Any, ...]:
        order = [place for place in np.argsort(self.variables) if not self.is_covariate[place]]
        return self.moments.S[np.ix_(order, order)], np.array(self.nobs)

    def on_data_of(self, other: CovarianceModel) -> Self:
        known = other.moments.labels or self.variables
        if lacking := [name for name in self.variables if name not in known]:
            raise InputError(
                f"This test draws data from the smaller model, which lacks {listed(lacking)}. Add each to "
                f"one of its regressions with no effect, as in '+ 0*{lacking[0]}'."
            )
        return self.with_moments(read_sample(self.specification, other.moments)[0])

    def is_regular_within(self, smaller: Any) -> bool:
        """A further factor can vanish in many ways."""
        return (
            isinstance(smaller, SEM) and smaller.pattern.size - smaller.size == self.pattern.size - self.size
        )

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return self.with_moments(redraw_given(self.moments, self.sigma(params), self.is_covariate, rng))

    def describe_fit(self, fit: LatentFit) -> list[str | Table]:
        assert isinstance(fit, StructuralFit)
        modes = [
            standardized(self.specification, self.pattern, mode.params)
            for mode in fit.mode_list[:_MODES_SHOWN]
        ]
        blocks = super().describe_fit(fit)
        if len(table := standardized_table(self.pattern, modes)) > 1:
            blocks.append(table)
        if self.specification.definitions:
            blocks.append(defined_table(fit.defined))
        return blocks

    def fit_details(self, fit: LatentFit) -> dict[str, Any]:
        assert isinstance(fit, StructuralFit)
        details, values = super().fit_details(fit), standardized(self.specification, self.pattern, fit.values)
        details["standardized"] = {name: json_number(value) for name, value in values.items()}
        if self.specification.definitions:
            defined = fit.defined
            rows = zip(defined.names, defined.values, defined.standard_errors, strict=True)
            details["defined"] = {
                name: {"value": json_number(value), "bse": json_number(error)} for name, value, error in rows
            }
        return details


def _is_well_conditioned(gram: Floats) -> bool:
    """If so, the Gram matrix keeps enough digits to use in place of its vectors, which is far cheaper."""
    values = np.linalg.eigvalsh(gram) if np.isfinite(gram).all() else np.zeros(1)
    return bool(values[0] > 1e-6 * values[-1])
