"""Structural equations for which more can be shown than by many starts."""

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.gaussian.sem.pattern import Pattern


def least_squares(pattern: Pattern, scatter: Floats) -> Floats | None:
    """The estimate, if the model is separate regressions among observed variables, with no feedback."""
    free, paths = pattern.is_free, pattern.is_path
    has_own_error = np.isin(pattern.rows, pattern.rows[free & pattern.is_variance])
    in_some_regression = has_own_error | np.isin(pattern.columns, pattern.rows[has_own_error])
    is_regression = np.where(paths, free & has_own_error, pattern.is_variance | ~(in_some_regression | free))
    if pattern.size > pattern.observed or free.sum() > len(pattern.first_entries):
        return None
    arrows = pattern.matrices(1.0 * pattern.is_present)[0] > 0
    if not is_regression[pattern.is_present].all() or np.linalg.matrix_power(arrows, pattern.size).any():
        return None
    entries = pattern.coefficients.copy()
    for variance in np.flatnonzero(free & pattern.is_variance):
        row = pattern.rows[variance]
        into = free & paths & (pattern.rows == row)
        causes = pattern.columns[into]
        entries[into] = np.linalg.solve(scatter[np.ix_(causes, causes)], scatter[causes, row])
        entries[variance] = scatter[row, row] - entries[into] @ scatter[causes, row]
    return pattern.params(entries)


def is_one_factor(pattern: Pattern) -> bool:
    """Whether it is the plain model of one factor, with a marker or with a fixed variance."""
    size = pattern.observed
    is_own = pattern.is_variance & (pattern.rows < size)
    is_common = pattern.is_variance & (pattern.rows == size)
    return bool(
        pattern.size == size + 1
        and (is_own | pattern.is_loading | is_common | ~pattern.is_present).all()
        and (pattern.is_present & pattern.is_loading).sum() == (pattern.is_free & is_own).sum() == size
        and pattern.is_free.sum() == len(pattern.first_entries) == 2 * size
        and pattern.is_present[is_common].all()
    )


def from_unit_factor(pattern: Pattern, params: Floats) -> Floats:
    """The parameters of such a model, from those of `FactorModel`."""
    is_common = pattern.is_variance & (pattern.rows == pattern.observed)
    entries = np.append(params, 1)[pattern.rows + pattern.observed * pattern.is_variance]
    powers = 2 * is_common - pattern.is_loading
    fixed = int((~pattern.is_free & pattern.is_present).argmax())
    ratio = pattern.coefficients[fixed] / entries[fixed]
    if not pattern.is_loading[fixed]:
        scale = np.copysign(np.sqrt(ratio), entries[pattern.is_loading.argmax()])
    elif entries[pattern.is_loading].any():
        scale = 1 / ratio
    else:  # no factor at all, which a marker writes as a variance of zero
        return pattern.params(entries * ~is_common)
    return pattern.params(entries * scale**powers)
