"""The step of Gauss-Newton, for systems whose Jacobian is not square or not invertible."""

import numpy as np
from numpy.typing import NDArray

Complexes = NDArray[np.complex128]


def damped_steps(jacobians: Complexes, values: Complexes, damping: NDArray[np.float64]) -> Complexes:
    """For each point, the d that minimises |J d - values|² + damping |d|²."""
    adjoints, (rows, columns) = jacobians.conj().swapaxes(1, 2), jacobians.shape[1:]
    ridge = damping[:, None, None] * np.eye(min(rows, columns))
    if rows < columns:  # the same step, from the smaller matrix
        return np.asarray(adjoints @ np.linalg.solve(jacobians @ adjoints + ridge, values[..., None]))[..., 0]
    return np.asarray(np.linalg.solve(adjoints @ jacobians + ridge, adjoints @ values[..., None]))[..., 0]
