"""What lavaan derives from the estimates: their standardised form, and the parameters defined with `:=`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.summary import Table, estimate_table
from algestim.inference.wald import NormalEstimate
from algestim.models.gaussian.sem.pattern import Pattern
from algestim.models.gaussian.sem.specification import Specification, spelled
from algestim.models.gaussian.sem.syntax import mistake
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.expression import Expression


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


def standardized(specification: Specification, pattern: Pattern, params: Floats) -> dict[str, float]:
    entries = pattern.entries(params)
    total: Floats = np.sqrt(pattern.moments(params)[1].diagonal())
    own = np.sqrt(pattern.matrices(entries)[1].diagonal())
    with np.errstate(all="ignore"):
        values = entries / np.where(
            pattern.is_path | pattern.is_variance, pattern.sizes(total), pattern.sizes(own)
        )
    values[entries == 0] = 0
    return dict(zip(map(spelled, specification.relations), values.tolist(), strict=True))


def standardized_table(pattern: Pattern, modes: list[dict[str, float]]) -> Table:
    """The paths and correlations, with a column for each mode."""
    shown = (pattern.is_path & pattern.is_present) | (pattern.is_free & ~pattern.is_variance)
    rows = [
        [name, *(f"{mode[name]:z.3f}" for mode in modes)]
        for name, keep in zip(modes[0], shown, strict=True)
        if keep
    ]
    return [["", "standardised", *(f"mode {rank}" for rank in range(2, len(modes) + 1))], *rows]


def defined_table(defined: NormalEstimate) -> Table:
    header, *rows = estimate_table(
        defined.names, defined.values, defined.standard_errors, defined.wald_limits(), 0.05
    )
    return [["defined", *header[1:]], *rows]
