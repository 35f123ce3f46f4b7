"""Finite differences have the order of accuracy that they claim."""

import numpy as np
import pytest

from algestim.kernels.differences import CENTRAL, FINE, ROUGH, differentiate, stencil

SLOPES, STEPS = np.array([1.0, -2.0, 0.5]), np.array([0.02, 0.01, 0.03])


def errors(steps, accuracy):
    """Those in the gradient and in the Hessian of exp(SLOPES·x) at zero."""
    gradient, curvature = differentiate(np.exp(steps * stencil(3, accuracy) @ SLOPES), steps, 3, accuracy)
    return np.array([np.abs(gradient - SLOPES).max(), np.abs(curvature + np.outer(SLOPES, SLOPES)).max()])


@pytest.mark.parametrize(("accuracy", "orders"), [(ROUGH, [2, 1]), (CENTRAL, [2, 2]), (FINE, [4, 2])])
def test_errors_shrink_with_the_step(accuracy, orders):
    assert np.log2(errors(STEPS, accuracy) / errors(STEPS / 2, accuracy)) == pytest.approx(orders, abs=0.1)


def test_leading_axes_are_kept_and_the_values_are_not_overwritten():
    weights = np.arange(6.0).reshape(2, 3, 1)
    values = 7 + weights * (0.5 * stencil(1, CENTRAL)[:, 0] + 1) ** 2
    before = values.copy()
    gradients, curvatures = differentiate(values, 0.5, 1, CENTRAL)
    np.testing.assert_allclose(gradients, 2 * weights)
    np.testing.assert_allclose(curvatures, -2 * weights[..., None])
    np.testing.assert_array_equal(values, before)
