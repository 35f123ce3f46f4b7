"""The likelihood equations of a small structural model."""

from typing import Any

import numpy as np

from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import constant, symbols, total
from algestim.algebra.matrices import determinant, symmetric, triangle
from algestim.algebra.system import System
from algestim.models.gaussian.sem.pattern import Mask, Pattern


def likelihood_equations(pattern: Pattern, is_covariate: Mask) -> System:
    """The unknowns t1, t2, … are the model's parameters in order; s1_1, s1_2, … are the data's moments."""
    size = pattern.observed
    unknowns = tuple(f"t{place + 1}" for place in range(len(pattern.first_entries)))
    moments = tuple(f"s{i + 1}_{j + 1}" for i, j in zip(*triangle(size), strict=True))
    scatter, values = symmetric(symbols(moments), size), [*symbols(unknowns), constant(1)]
    entries = [values[k] * constant(c) for k, c in zip(pattern.parameters, pattern.coefficients, strict=True)]
    paths, errors = (matrix + constant(0) for matrix in pattern.matrices(np.array(entries)))
    # Only the factors need to be summed out. The observed variables, less what the other observed ones
    # explain, have a covariance of low degree, and the Jacobian of that change is a determinant.
    residual = np.eye(pattern.size, dtype=int) - paths
    inner = residual[size:, size:]
    loadings = np.hstack(
        [np.eye(size, dtype=int), paths[:size, size:] @ _adjugate(inner) * (1 / determinant(inner))]
    )
    change, kept = loadings @ residual[:, :size], np.flatnonzero(~is_covariate)
    sigma = (loadings @ errors @ loadings.T + constant(0))[np.ix_(kept, kept)]
    volume, stretch = determinant(sigma), determinant(change)
    trace = total((_adjugate(sigma) * (change @ scatter @ change.T)[np.ix_(kept, kept)]).ravel())
    derivatives = Derivatives(unknowns)
    slopes = [derivatives.gradient(part) for part in (volume, trace, stretch)]
    equations = []
    for name in unknowns:
        of_volume, of_trace, of_stretch = (slope.get(name, constant(0)) for slope in slopes)
        equations.append((of_volume * (1 - trace / volume) + of_trace) / volume - 2 * of_stretch / stretch)
    return System(tuple(equations), unknowns, moments)


def _adjugate(matrix: Any) -> Any:
    places = range(len(matrix))
    cofactors = [
        (-1) ** (i + j) * determinant(np.delete(np.delete(matrix, j, 0), i, 1))
        for i in places
        for j in places
    ]
    return np.array(cofactors, object).reshape(matrix.shape)
