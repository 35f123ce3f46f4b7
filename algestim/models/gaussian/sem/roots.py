"""The likelihood equations of a small structural model."""

from dataclasses import replace
from typing import Any

import numpy as np

from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import constant, symbols, total
from algestim.algebra.matrices import determinant, invert, symmetric, triangle
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.models.gaussian.factor.roots import one_factor_bound
from algestim.models.gaussian.likelihood import normal_logliks
from algestim.models.gaussian.sem.pattern import Mask, Pattern
from algestim.models.gaussian.sem.specification import Specification
from algestim.roots.evidence import RootBound
from algestim.roots.options import SolverOptions
from algestim.search.candidates import Search
from algestim.search.critical.family import BOUNDARY_UNEXAMINED, Description, FamilyRoots
from algestim.search.critical.units import Units


class StructuralRoots(FamilyRoots):
    """`pattern` and `scatter` are in standard units, and the parameters are the unknowns times `scale`."""

    path_limit = 3**12
    writing_limit = 24

    def __init__(
        self,
        specification: Specification,
        pattern: Pattern,
        scatter: Floats,
        n: int,
        constant: float,
        scale: Floats,
        is_one_factor: bool,
    ) -> None:
        self._specification, self._pattern, self._is_one_factor = specification, pattern, is_one_factor
        self._is_given = np.isnan(specification.pattern.coefficients)  # by the covariates' moments
        self.shape = specification.text, pattern.coefficients[~self._is_given].tobytes()
        self.size, self.unknowns = len(scatter), len(scale)
        self.statistics, self.constants = scatter[triangle(self.size)], np.concatenate([[n, constant], scale])
        self.units = Units(np.zeros(len(scale)), scale)
        self.paths = 3**self.unknowns  # a rough price, with each equation taken as a cubic

    def family_system(self) -> System:
        is_covariate = np.isin(self._specification.observed, self._specification.covariates)
        return likelihood_equations(self._pattern, is_covariate)

    def root_bound(self) -> RootBound | None:
        """That of `FactorModel`. A marker merges the two signs, and has no root with all loadings zero."""
        if not self._is_one_factor:
            return None
        bound, has_marker = (
            one_factor_bound(self.size),
            (self._pattern.is_loading & ~self._pattern.is_free).any(),
        )
        return replace(bound, count=bound.count // 2) if has_marker else bound

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        """With the boundary unexamined, roots show no more than starts do."""
        return False

    def complete(self, search: Search, options: SolverOptions) -> Search:
        return replace(search, findings=[*search.findings, BOUNDARY_UNEXAMINED])

    def can_start_afresh(self) -> bool:
        """From scratch, most paths would end on the curves where a factor has no variance."""
        return not self._specification.latent

    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        pattern, scatter = self._pattern, symmetric(statistics, self.size)
        entries = np.vstack([points, points[:1] * 0 + 1])[pattern.parameters] * pattern.coefficients[:, None]
        given = self._is_given
        entries[given] = scatter[pattern.rows[given], pattern.columns[given]]
        paths, errors = pattern.matrices(entries.T)
        effects = invert((np.eye(pattern.size) - paths).transpose(1, 2, 0))[0][: self.size].transpose(2, 0, 1)
        (n, constant), scale = constants[:2], constants[2:]
        loglik = normal_logliks((effects @ errors @ effects.mT).transpose(1, 2, 0), scatter, n)[0]
        varying = pattern.rows[pattern.is_variance & pattern.is_present]
        margins = invert(errors.transpose(1, 2, 0)[np.ix_(varying, varying)])[1]
        return Description(points * scale, loglik + constant, margins)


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
