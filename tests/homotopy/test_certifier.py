"""Certificates hold when they are given, and are refused when they should be."""

from fractions import Fraction

import numpy as np
import pytest
from flint import acb, arb, fmpq

from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures, first_overlap
from algestim.certification.krawczyk import ALONE_WITHIN
from algestim.kernels.precision import DOUBLE_DOUBLE, mean
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work


def certify(equations, *points):
    return Certifier(System.read(equations)).enclose(np.array(points, complex), Work(workers=1))


@pytest.mark.parametrize(
    ("equations", "point"),
    [
        (["(x - 1)^2", "y - 1"], [1 + 1e-9, 1]),
        (["(x - 1)^2", "y - 1"], [1, 1]),
        (["x*y - 1", "2*x*y - 2"], [1, 1]),
        (["x*y - 1", "x*y - 1 - 1e-30"], [1, 1]),
        (["x*y - 1", "y"], [1e9, 1e-9]),
        (["(x^2 - 1)/(x - 1) - 2", "y"], [1 + 1e-12, 0]),
        (["x*(x - 1)/(x - 1) - 1", "y"], [1 + 1e-12, 0]),
        (["x^2 - 1", "y"], [np.nan, 0]),
        (["x^9 - 1", "y"], [1e200, 0]),
    ],
)
def test_no_certificate_without_a_simple_root(equations, point):
    assert not certify(equations, point).proved.any()
    if np.isfinite(point).all():
        assert Certifier(System.read(equations)).enclose_precisely(point) is None


def test_coefficients_are_exact_not_rounded():
    # In doubles the constant is 1, and the root would be exactly zero.
    found = certify(["x + 1 = 1 + 1e-25*y", "3*y = 1"], [0, 1 / 3])
    assert abs(found.points[0, 0] - 1e-25 / 3) <= found.radii[0, 0] < 1e-30


def test_doubles_cannot_separate_a_tight_cluster_but_flint_can():
    equations = ["(x - 1)*(x - 1 - 1e-30) + y", "y"]
    assert not certify(equations, [1, 0]).proved.any()
    with working_bits(256):
        ball = Certifier(System.read(equations)).enclose_precisely([acb(1) + arb("1.000000001e-30"), acb(0)])
        assert not ball[0].contains(1) and ball[0].contains(acb(fmpq(10**30 + 1, 10**30)))


@pytest.mark.parametrize("seed", range(20))
def test_discs_hold_the_exact_root(seed):
    rng = np.random.default_rng(seed)
    a, b = (Fraction(int(rng.integers(1, 10**9)), 3 ** int(rng.integers(30))) for _ in range(2))
    equations = [f"x^3*y + 1/x = {a**3 * b + 1 / a}", f"x*y^2 - y/7 = {a * b * b - b / 7}"]
    found = certify(equations, [float(a) * (1 + 1e-9), float(b)])
    assert found.proved.all() and not found.points.imag.any()
    for x, radius, exact in zip(found.points[0].real, found.radii[0], (a, b), strict=True):
        assert abs(Fraction(x) - exact) <= radius < 1e-14 * x


def test_overlaps_are_those_of_comparing_all_pairs():
    rng = np.random.default_rng(0)
    points = rng.integers(-2, 3, (300, 2)) * 10.0 ** rng.choice([-8, 0, 8], (300, 2)) + 0j
    first = first_overlap(points * (1 + 1e-12 * rng.random(points.shape)), 1e-11 * np.abs(points))
    assert first.tolist() == [(points == point).all(axis=1).argmax() for point in points]


def test_the_mean_of_double_doubles_keeps_their_digits():
    values = [(fmpq(10**9 + k, 3), fmpq(1, 7 + k)) for k in range(12)]
    exact = tuple(sum(parts) / 12 for parts in zip(*values, strict=True))
    error = (mean(DOUBLE_DOUBLE.exact(values)[:, None]) - DOUBLE_DOUBLE.exact([exact])).sum()
    assert abs(error) < 1e-28 * 1e9


@working_bits(256)
def test_discs_in_doubles_keep_what_their_balls_show():
    found = Enclosures.from_balls([(acb(1) / 3,), (acb(1, 1e-30),)], 1)
    assert abs(Fraction(found.points[0, 0].real) - Fraction(1, 3)) <= found.radii[0, 0]
    assert found.self_conjugate.tolist() == [True, False]


@pytest.mark.parametrize("radii", [(0.9, 0.2), (0.2, 0.9)])
def test_discs_that_meet_only_by_both_radii_may_hold_one_root(radii):
    assert first_overlap(np.array([[0j], [1]]), np.array(radii)[:, None]).tolist() == [0, 0]


def test_each_zero_coordinate_needs_an_equation_that_forces_it():
    certifier = Certifier(System.read(["x*(1 + y)", "y - 1e-400"]))
    assert certifier.forces_zeros((True, False))
    assert not certifier.forces_zeros((True, True))


def test_narrowing_keeps_the_root():
    with working_bits(400):
        (ball,) = Certifier(System.read(["x^2 - 2"])).narrow((acb(arb(1.414, 1e-3)),), 100)
        assert ball.contains(arb(2).sqrt()) and ball.rad() < 1e-29


def test_newtons_map_must_shrink_the_wider_discs():
    """That is why they hold no other root. For x² − 1 and Y = 1/(2·start), 1 − YJ is 1 − x/start."""
    certifier, passed = Certifier(System.read(["x^2 - 1"])), 0
    for start in np.linspace(1.01, 1.3, 30):
        if found := certifier.enclose_precisely([start]):
            passed, nearest = passed + 1, float(found[0].real) - ALONE_WITHIN * float(found[0].real.rad())
            assert (1 - nearest / start) * ALONE_WITHIN < 1
    assert passed


@working_bits(256)
def test_balls_that_doubles_cannot_separate_are_distinct_only_if_they_are_disjoint():
    balls = [(acb(arb(1 + k * arb("1e-40"), 0.6e-40)),) for k in (0, 1, 5)]
    assert Enclosures.from_balls(balls, 1).first_of_same().tolist() == [0, 0, 2]


def test_a_root_is_real_only_if_its_disc_meets_the_axis():
    found = Enclosures.of(np.array([[1 + 1e-20j], [1 + 1e-20j]]), np.array([[1.1e-20], [0.9e-20]]))
    assert found.self_conjugate.tolist() == [True, False]


def test_no_certificate_where_a_denominator_that_cancelled_vanishes():
    x, y = System.read(["x", "y"])
    certifier = Certifier(System((x * x - 1, y), ("x", "y"), nonzero=(x - 1,)))
    found = certifier.enclose(np.array([[1, 0], [-1, 0]], complex), Work(workers=1))
    assert found.proved.tolist() == [False, True]
