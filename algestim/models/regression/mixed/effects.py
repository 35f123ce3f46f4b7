"""The random effects of a mixed model: their predictions, and whether their variances are identified."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from algestim.data.arrays import Floats
from algestim.data.formulas import RandomTerm
from algestim.models.regression.mixed.reduction import Structure
from algestim.search.information import flat_direction

_PROBES = 2


def predicted_effects(
    terms: Sequence[RandomTerm], factors: Sequence[Floats], residual: Floats
) -> list[Floats]:
    """The conditional means, a row for each level. Each term's relative covariance is factor·factor'."""
    from scipy.sparse import csr_array, hstack, identity
    from scipy.sparse.linalg import splu

    designs = []
    for term, factor in zip(terms, factors, strict=True):
        rank = factor.shape[1]
        places = term.codes[:, None] * rank + np.arange(rank)
        entries = (term.matrix @ factor).ravel(), places.ravel(), rank * np.arange(len(residual) + 1)
        designs.append(csr_array(entries, shape=(len(residual), rank * len(term.levels))))
    design = hstack(designs, format="csr")
    standard = np.zeros(design.shape[1])
    if len(standard):
        normal = (design.T @ design + identity(len(standard))).tocsc()
        standard = splu(normal, "COLAMD", diag_pivot_thresh=0).solve(design.T @ residual)
    pieces = np.split(standard, np.cumsum([part.shape[1] for part in designs])[:-1])
    return [
        piece.reshape(len(term.levels), factor.shape[1]) @ factor.T
        for term, factor, piece in zip(terms, factors, pieces, strict=True)
    ]


def confounded_variances(structure: Structure, fixed: Floats) -> Floats | None:
    """A change of the entries of each G and of the residual variance that the likelihood cannot see.

    A combination of the covariance's matrices is zero if it takes random vectors to zero. `fixed` holds the
    orthonormal columns that REML projects out.
    """
    probes = np.random.default_rng(0).standard_normal((_PROBES, len(fixed)))
    probes -= probes @ fixed @ fixed.T
    images = []
    for term, matrix, described in zip(
        structure.terms, structure.matrices, structure.variances.terms, strict=True
    ):
        sums = np.array(
            [[np.bincount(term.codes, column * probe) for probe in probes] for column in matrix.T]
        )
        sums = sums[..., term.codes]
        for i, j in zip(*described.entries, strict=True):
            images.append(matrix[:, i] * sums[j] + (matrix[:, j] * sums[i] if i != j else 0))
    columns = np.array([*images, probes])
    columns -= columns @ fixed @ fixed.T
    columns = columns.reshape(len(columns), -1)
    columns[np.abs(columns).max(axis=1) < 1e-10] = 0
    return flat_direction(columns.T, 1e-8)
