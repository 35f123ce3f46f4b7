"""Certificates hold when they are given, and are refused when they should be."""

from fractions import Fraction

import numpy as np
import pytest
from flint import acb, arb, fmpq

from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import first_overlap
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
