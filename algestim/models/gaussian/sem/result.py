"""What a fit of structural equations adds: standardised estimates and defined parameters."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.fit import Fit
from algestim.inference.summary import Table, estimate_table, json_number
from algestim.inference.wald import NormalEstimate
from algestim.models.gaussian.goodness import LatentFit
from algestim.models.gaussian.sem.specification import Specification, spelled
from algestim.models.gaussian.sem.syntax import mistake
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.algebra.expression import Expression
    from algestim.models.gaussian.sem.model import SEM

_MODES_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class StructuralFit(LatentFit):
    model: SEM

    @property
    def standardized(self) -> pd.Series:
        """Every relation, fixed ones too, for variables of variance one: lavaan's `std.all`.

        A covariance of errors becomes their correlation.
        """
        return pandas().Series(_standardized(self.model, self.values))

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


def check_definitions(specification: Specification) -> dict[str, Expression]:
    """Each definition in terms of the free parameters. It may use labels and earlier definitions."""
    from algestim.algebra.text.functions import ANALYTIC
    from algestim.algebra.text.reading import read_expression

    labelled = [row for row in specification.relations if row.label.isidentifier()]
    labels, fixed = (
        [row.label for row in labelled],
        {row.label: row.value for row in labelled if row.value is not None},
    )
    formulas: dict[str, Expression] = {}
    for name, formula, place in specification.definitions:
        try:
            if name in labels or name in formulas:
                raise InputError(f"The name {name!r} is taken.")
            expression = read_expression(formula, [*dict.fromkeys(labels), *formulas], ANALYTIC)
            formulas[name] = expression.substitute(fixed | formulas)
            if not formulas[name].names:
                raise InputError("The formula holds no label of a free parameter.")
        except InputError as error:
            raise mistake(specification.text, place, f"{name!r} cannot be defined. {error}") from error
    return formulas


def _standardized(model: SEM, params: Floats) -> dict[str, float]:
    pattern = model.pattern
    entries = pattern.entries(params)
    total: Floats = np.sqrt(pattern.moments(params)[1].diagonal())
    own = np.sqrt(pattern.matrices(entries)[1].diagonal())
    with np.errstate(all="ignore"):
        values = entries / np.where(
            pattern.is_path | pattern.is_variance, pattern.sizes(total), pattern.sizes(own)
        )
    values[entries == 0] = 0
    return dict(zip(map(spelled, model.specification.relations), values.tolist(), strict=True))


def extra_tables(fit: StructuralFit) -> list[Table]:
    """The standardised paths and correlations of the best modes, and the defined parameters."""
    pattern = fit.model.pattern
    shown = (pattern.is_path & pattern.is_present) | (pattern.is_free & ~pattern.is_variance)
    modes = [_standardized(fit.model, mode.params) for mode in fit.mode_list[:_MODES_SHOWN]]
    rows = [
        [name, *(f"{mode[name]:z.3f}" for mode in modes)]
        for name, keep in zip(modes[0], shown, strict=True)
        if keep
    ]
    rivals = (f"mode {rank}" for rank in range(2, len(modes) + 1))
    tables = [[["", "standardised", *rivals], *rows]] if rows else []
    if fit.model.specification.definitions:
        defined = fit.defined
        table = estimate_table(
            defined.names, defined.values, defined.standard_errors, defined.wald_limits(), 0.05
        )
        tables.append([["defined", *table[0][1:]], *table[1:]])
    return tables


def extra_details(fit: StructuralFit) -> dict[str, Any]:
    details: dict[str, Any] = {
        "standardized": {
            name: json_number(value) for name, value in _standardized(fit.model, fit.values).items()
        }
    }
    if fit.model.specification.definitions:
        defined = fit.defined
        rows = zip(defined.names, defined.values, defined.standard_errors, strict=True)
        details["defined"] = {
            name: {"value": json_number(value), "bse": json_number(error)} for name, value, error in rows
        }
    return details
