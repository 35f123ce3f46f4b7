"""Cholesky's factors of matrices that may be singular."""

from typing import Any

import numpy as np


def semidefinite_cholesky(matrices: Any, noise: float = 0.0) -> Any:
    """Of a stack. A pivot that is lost in rounding, or is at most `noise`, gives a column of zeros."""
    factors = np.zeros_like(matrices)
    for k in range(matrices.shape[-1]):
        column = matrices[..., k:, k] - (factors[..., k:, :] * factors[..., [k], :]).sum(axis=-1)
        positive = column[..., :1] > np.maximum(1e-14 * matrices[..., k, [k]], noise)
        factors[..., k:, k] = positive * column / np.sqrt(np.where(positive, column[..., :1], 1))
    return factors
