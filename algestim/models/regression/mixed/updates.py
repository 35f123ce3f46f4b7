"""A fixed-point update of the variances, which takes no second differences.

Write I + G = CC' for one term. As I + G moves to C(I + E)C', let log det V rise by tr AE and the misfit fall
by tr BE. A mode inside the region has A = B. If the groups were equal and the term the only one, the estimate
would be about C·A^(-1/2)·B·A^(-1/2)·C', and that is the update.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from algestim.algebra.cholesky import semidefinite_cholesky
from algestim.data.arrays import Floats
from algestim.models.regression.mixed.variances import Term, Variances

_STEP = 2.0**-9
_LONGEST = 30.0  # the factor by which one update can change I + G
_LEAST = 1e-4  # an eigenvalue of a G with several effects; a column of λ that is zero would stay so


def updated(variances: Variances, points: Floats, evaluate: Callable[[Floats], Floats]) -> Floats:
    """`evaluate` gives log det V and the misfit, along a new first axis."""
    probes = np.repeat(points[:, None], 1 + variances.count, axis=1)
    factors = []
    for (start, term), matrices in zip(variances.placed(), variances.matrices(points), strict=True):
        factors.append(np.linalg.cholesky(np.eye(term.size) + matrices))
        # One semidefinite E for each entry.
        axes = np.eye(term.size)[np.array(term.entries)].max(axis=0) @ factors[-1].mT
        moved = matrices[:, None] + _STEP * axes[..., None] * axes[..., None, :]
        own = slice(start, start + term.count)
        probes[:, 1:][:, own, own] = term.coordinates(semidefinite_cholesky(moved))
    values = evaluate(probes)
    changes = values[..., 1:] - values[..., :1]
    is_sound = np.asarray(np.isfinite(changes).all(axis=(0, 2)))
    changes[:, ~is_sound], columns = 1.0, []
    for (start, term), factor in zip(variances.placed(), factors, strict=True):
        rise, fall = _form(term, changes[..., start : start + term.count])
        root = _function(rise, lambda x: np.maximum(x, 1e-12) ** -0.5)
        ratio = _function(-root @ fall @ root, lambda x: np.clip(x, 1 / _LONGEST, _LONGEST))
        matrices = _function(
            factor @ ratio @ factor.mT, lambda x: np.maximum(x - 1, _LEAST * (x.shape[-1] > 1))
        )
        columns.append(term.coordinates(semidefinite_cholesky(matrices)))
    return np.where(is_sound[:, None], np.hstack(columns), points)


def _form(term: Term, values: Floats) -> Floats:
    """The matrices of quadratic forms, from their values at the axes and at the sums of two."""
    own, matrices = values[..., : term.size], term.matrix(values)
    return np.where(np.eye(term.size), matrices, (matrices - own[..., None] - own[..., None, :]) / 2)


def _function(matrices: Floats, of_eigenvalues: Callable[[Floats], Floats]) -> Floats:
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray(vectors * of_eigenvalues(values)[..., None, :] @ vectors.mT)
