"""Aberth's iteration, against flint and against roots that are known."""

import math
import pickle

import numpy as np
import pytest
from flint import acb, arb, fmpz_poly

import algestim as ae
from algestim.roots.univariate import aberth, isolation
from algestim.roots.univariate.secular_sums import ValuesInLanes
from algestim.runtime.precision import working_bits

x = fmpz_poly([0, 1])
rng = np.random.default_rng(0)
POLYNOMIALS = {
    "random": fmpz_poly(rng.integers(-99, 99, 61).tolist()),
    "real": fmpz_poly.chebyshev_t(61),
    "whole": math.prod(x - k for k in range(30)),
    "spread": (10**30 * x - 1) * (x - 10**30) * (x**20 - 3),
    "close": (10**9 * (x - 1)) ** 2 * (x**9 + 2) + (x**9 + 2),
}


@pytest.mark.parametrize("kernel_degree", [1, 999])
@pytest.mark.parametrize("name", POLYNOMIALS)
def test_each_ball_holds_one_of_flints_roots(name, kernel_degree, monkeypatch):
    monkeypatch.setattr(aberth, "KERNEL_DEGREE", kernel_degree)
    polynomial = POLYNOMIALS[name]
    balls, is_proved = aberth.isolate(polynomial, 64)
    assert is_proved
    with working_bits(400):
        roots = [root for root, _ in polynomial.complex_roots()]
        held = np.array([[ball.overlaps(root) for root in roots] for ball in balls])
        assert (held.sum(axis=0) == 1).all() and (held.sum(axis=1) == 1).all()
        for ball, row in zip(balls, held, strict=True):
            root, finer = roots[row.argmax()], aberth.refine(polynomial, ball, 200)
            assert ball.imag.is_zero() == root.imag.is_zero() == finer.imag.is_zero()
            assert finer.overlaps(root) and finer.rel_accuracy_bits() >= 195


def certify(polynomial, nodes, bits=0):
    nodes = np.array(nodes, complex)
    products, nearest = aberth._differences(nodes)
    return aberth.certified_balls(nodes, aberth._Values(polynomial).weights(nodes, products), nearest, bits)


def test_rough_nodes_give_balls_that_are_wide_enough():
    balls = certify((x - 1) * (x - 2) * (x**2 + 1), [1.004, 1.995 + 0.001j, 1.003j, 0.002 - 1j])
    assert all(ball.contains(acb(root)) for ball, root in zip(balls, [1, 2, 1j, -1j], strict=True))
    assert [ball.imag.is_zero() for ball in balls] == [True, True, False, False]


def test_discs_that_overlap_prove_nothing():
    """Both nodes near 1000 are real and nearly right, but the roots there are not real."""
    assert certify((10**6 * (x - 1000) ** 2 + 1) * (x - 5), [1000.001, 999.999, 5]) is None


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_quick_values_hold_the_exact_ones(name):
    """At the roots, where all but the rounding error cancels, and where powers overflow."""
    polynomial = POLYNOMIALS[name]
    nodes = np.array([*map(complex, aberth.isolate(polynomial, 64).roots), 1e60, 1e-60j])
    with working_bits(20000):
        for node, ball in zip(nodes, ValuesInLanes(polynomial)(nodes), strict=True):
            assert ball.contains(polynomial(acb(node)))


def test_the_product_of_differences_allows_for_rounding():
    nodes = rng.normal(size=40) + 1j * rng.normal(size=40)
    with working_bits(5000):
        for node, ball in zip(nodes, aberth._differences(nodes)[0], strict=True):
            assert ball.contains(math.prod(acb(node) - acb(other) for other in nodes if other != node))


@pytest.mark.parametrize("equation", ["(x^150 - 2)*(x - 1e80)", "(x^150 - 2)*((x - 3)^2 - 1e-50)"])
def test_more_digits_take_over_where_doubles_fail(equation, monkeypatch):
    monkeypatch.setattr(isolation, "_by_flint", None)
    roots = ae.solve([equation])
    assert roots.completeness is ae.Completeness.PROVED and len(roots) - roots.is_real.sum() == 148


@pytest.mark.parametrize(("degree", "sign", "real"), [(30, -1, 4), (31, 1, 1), (200, -1, 4)])
def test_mignottes_cluster_needs_no_flint(degree, sign, real, monkeypatch):
    """Two roots agree to as many digits as the degree. Flint takes over ten seconds on the last."""
    monkeypatch.setattr(isolation, "_by_flint", None)
    roots = ae.solve(f"x^{degree} + ({2 * sign})*(100*x - 1)^2")
    assert (len(roots), roots.is_real.sum(), roots.certified.all()) == (degree, real, True)
    assert len(roots.where("100*x > 1", "x < 0.1")) == (sign < 0)


def test_chebyshevs_roots_through_solve():
    terms = enumerate(fmpz_poly.chebyshev_t(200).coeffs())
    roots = pickle.loads(pickle.dumps(ae.solve([" + ".join(f"({c})*x^{k}" for k, c in terms)])))
    assert roots.is_real.all() and len(roots.where("x > 0")) == 100
    np.testing.assert_allclose(roots.points[::-1, 0], np.cos(np.pi * np.arange(1, 400, 2) / 400), atol=1e-15)
    with working_bits(400):
        (last,) = roots.enclosure(199, 80)
        assert last.overlaps(acb((arb.pi() / 400).cos())) and last.rad() < 1e-80
