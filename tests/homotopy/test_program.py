import numpy as np
import pytest
import sympy

from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, Precision
from tests.algebra.texts import random_text


@pytest.mark.parametrize("seed", range(6))
def test_programs_give_sympys_values_and_derivatives(seed):
    rng = np.random.default_rng(seed)
    system = System.read([random_text(rng, 3) for _ in range(3)], "x y z")
    points = rng.normal(size=(11, 3)) + 1j * rng.normal(size=(11, 3))
    names, equations = sympy.symbols("x y z"), sympy.Matrix(system.to_sympy())
    expected = np.array(
        [sympy.lambdify(names, equations.jacobian(names).row_join(equations))(*p) for p in points]
    )
    for precision in (DOUBLE, DOUBLE_DOUBLE, Precision(200)):
        jacobians, values = Certifier(system).sample(points, precision)
        np.testing.assert_allclose(np.dstack([jacobians, values]), expected, rtol=1e-8, atol=1e-10)
