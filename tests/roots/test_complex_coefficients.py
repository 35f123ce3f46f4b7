"""One unknown with complex coefficients is solved exactly."""

import numpy as np
import pytest

import algestim as ae

PLACES = [1, -2, 0, 1j, -1j, 2 + 3j, 2 - 3j, 0.5 + 0.25j]


@pytest.mark.parametrize("seed", range(20))
def test_planted_orders_of_two_equations_and_a_pole(seed):
    rng = np.random.default_rng(seed)
    orders, pole = rng.integers(4, size=(2, len(PLACES))), rng.integers(len(PLACES))
    first, second = ("*".join(f"(x - {z})^{k}" for z, k in zip(PLACES, row, strict=True)) for row in orders)
    roots = ae.solve([f"1j*{first}", f"{second}/(x - {PLACES[pole]})"])
    expected = {z: k for z, k in zip(PLACES, orders.min(axis=0), strict=True) if k and z != PLACES[pole]}
    assert dict(zip(roots.points[:, 0].round(12).tolist(), roots.multiplicities, strict=True)) == expected
    assert roots.is_real.tolist() == (roots.points[:, 0].imag == 0).tolist()
    assert roots.completeness is ae.Completeness.PROVED


def test_a_high_multiplicity():
    roots = ae.solve(["(x - 1j)^40"])
    assert (roots.points.tolist(), roots.multiplicities.tolist()) == ([[1j]], [40])


def test_a_root_next_to_the_real_line():
    roots = ae.solve(["(x - 1 - 1e-70j)^2*(x^2 - 2)"])
    assert len(roots) == 3 and len(roots.real()) == 2 and len(roots.where("x^2 = 2", "x > 0")) == 1


def test_no_root_and_every_number():
    assert len(ae.solve(["1j/x"])) == 0
    assert ae.solve(["(x + 1j)*(x - 1j) = x^2 + 1"]).positive_dimensional
