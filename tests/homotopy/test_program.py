import numpy as np
import pytest
import sympy
from flint import acb, fmpq

from algestim.algebra.expression import Expression, exp, symbol, total
from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.kernels import evaluation
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, Precision
from algestim.kernels.program import TIME, compile_fading_terms, compile_program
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


def test_fading_terms_have_the_matrix_of_the_general_compiler():
    monomials = [[(), (("x", 3),), (("x", 1), ("y", 2))], [(("y", 1),), (("x", 2), ("y", 1))]]
    coefficients, rates = [(fmpq(k, 3), fmpq(1, k)) for k in range(1, 6)], [f"w{k}" for k in range(5)]
    numbers, terms = {f"c{k}": c for k, c in enumerate(coefficients)}, iter(range(5))
    clock = 1 - exp(symbol(TIME))
    equations = [
        total(
            Expression({m: fmpq(1)}) * symbol(f"c{k}") * exp(clock * symbol(f"w{k}"))
            for m, k in zip(row, terms, strict=False)
        )
        for row in monomials
    ]

    def matrix(program):
        registers = [acb(0)] * program.registers
        registers[8:17] = map(acb, [1, 0.3 + 1j, -0.7, 0.4, 0, 0.5, 1, 0.25, 0.1])
        table = program.table(Precision(200, balls=True))
        evaluation.run(program.code, program.terms, table, registers, 0, len(program.code))
        return np.array(registers[:8], complex)

    general = compile_program(equations, "xy", rates, numbers=numbers)
    np.testing.assert_allclose(matrix(compile_fading_terms(monomials, coefficients, "xy")), matrix(general))
