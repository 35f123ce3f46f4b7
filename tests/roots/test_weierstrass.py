"""Isolation of roots that lie in deep clusters."""

import numpy as np
import pytest
from flint import acb, fmpq, fmpz_poly

from algestim.roots.univariate import weierstrass
from algestim.roots.univariate.weierstrass import _ball, isolate
from algestim.runtime.precision import working_bits

X = fmpz_poly([0, 1])


@pytest.mark.parametrize("degree", [1, 2, 3, 7, 16])
def test_the_balls_hold_flints_roots(degree):
    rng = np.random.default_rng(degree)
    for power in (0, 1) * 5:
        polynomial = fmpz_poly(rng.integers(-(2**60), 2**60, degree + 1).tolist()) * X**power
        balls = isolate(polynomial, 64)
        assert all(map(acb.overlaps, balls, isolate(polynomial, 500, balls)))
        assert len(balls) == degree + power and min(ball.rel_accuracy_bits() for ball in balls) >= 64
        with working_bits(600):
            for root, _ in polynomial.complex_roots():
                (ball,) = (ball for ball in balls if ball.contains(root))
                assert ball.imag.is_zero() == root.imag.is_zero()


@pytest.mark.parametrize(("sign", "real"), [(1, 0), (-1, 2)])
def test_two_roots_that_agree_to_350_digits(sign, real):
    first, second = isolate(10**700 * (3 * X - 1) ** 2 + sign, 64)
    assert first.imag.is_zero() + second.imag.is_zero() == real and not first.overlaps(second)
    with working_bits(4000):
        gap = fmpq(1, 3 * 10**350)
        assert any(
            ball.contains(fmpq(1, 3) + (acb(gap) if real else acb(0, gap))) for ball in (first, second)
        )


def test_clusters_are_reached_in_few_steps(monkeypatch):
    steps = []
    monkeypatch.setattr(weierstrass, "working_bits", lambda bits: steps.append(bits) or working_bits(bits))
    balls = isolate((10**1000 * (3 * X**2 - 1) ** 4 - 1) * (X**3 - 7), 64)
    assert sum(ball.imag.is_zero() for ball in balls) == 5 and len(steps) < 200


def test_a_disc_near_another_node_proves_nothing():
    with working_bits(200):
        node, radius = acb(1), acb(2**-100).real
        assert _ball(node, radius, [node, node + 7 * radius], 64) is None
        assert _ball(node, radius, [node, node + 12 * radius], 64) is not None
