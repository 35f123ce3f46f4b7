"""The random effects of a mixed model: their predictions, and how their variances are related."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from algestim.data.arrays import Floats
from algestim.data.formulas import RandomTerm
from algestim.models.regression.mixed.reduction import Structure
from algestim.models.regression.mixed.units import combination, generic_normals
from algestim.search.information import flat_direction

_PROBES = 2
_ZERO = 1e-7  # of a variance, beside typical ones of about 1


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

    `fixed` holds the orthonormal columns that REML projects out.
    """
    return flat_direction(_images(structure, fixed), 1e-8)


def variances_on_edge(larger: Structure, smaller: Structure | None, fixed: Floats) -> int | None:
    """How many variances and covariances lie on the boundary where `larger` takes the form of `smaller`.

    That is asked of typical variances of `smaller`. None if `larger` cannot have their covariance matrix.
    """
    if smaller is None:
        return larger.variances.count
    rng = np.random.default_rng(0)
    typical = [
        rng.uniform(0.5, 1, term.count) * np.where(np.equal(*term.entries), 1, 0.1 / term.size)
        for term in smaller.variances.terms
    ]
    entries = combination(_images(larger, fixed), _images(smaller, fixed) @ np.concatenate([*typical, [1]]))
    if entries is None:
        return None
    edges = 0
    for start, term in larger.variances.placed():
        eigenvalues = np.linalg.eigvalsh(term.matrix(entries[start : start + term.count]))
        if eigenvalues[0] < -_ZERO:
            return None
        lost = int((eigenvalues < _ZERO).sum())
        edges += lost * (lost + 1) // 2
    return edges


def _images(structure: Structure, fixed: Floats) -> Floats:
    """A column for each of the covariance's matrices, the identity last: what it makes of random vectors.

    The columns are linearly dependent exactly where the matrices are.
    """
    probes = generic_normals(_PROBES, len(fixed))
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
    return columns.T
