"""Newton's method and Krawczyk's operator in flint's numbers."""

import numpy as np
import pytest
from flint import acb, acb_mat, arb

from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures
from algestim.certification.newton import enclose_root, has_converged, newton
from algestim.runtime.precision import working_bits


def square_minus(number):
    return lambda point: (acb_mat([[2 * point[0]]]), acb_mat([[point[0] * point[0] - number]]))


@working_bits(300)
def test_newton_converges_only_at_a_simple_root():
    (root,), lengths = newton(square_minus(2), [1.5], 100, 10)
    assert has_converged(lengths, 100)
    assert abs(root - arb(2).sqrt()) < 2.0**-190
    assert not has_converged(newton(square_minus(0), [1.5], 100, 10)[1], 100)
    assert newton(square_minus(2), [0], 100, 10)[1] == []


@pytest.mark.parametrize("centre", [1.414, 1.41421356237, 2**0.5])
@working_bits(300)
def test_an_enclosure_holds_the_root_however_rough_its_centre(centre):
    (ball,) = enclose_root(square_minus(2), (acb(centre),), 200)
    assert ball.contains(arb(2).sqrt())


@pytest.mark.parametrize("number", [0, 1e-30, -1e-30])
@working_bits(300)
def test_no_enclosure_holds_two_roots(number):
    assert enclose_root(square_minus(number), (acb(1e-9),), 200) is None


def test_rescue_keeps_the_rows_and_proves_only_simple_roots():
    certifier = Certifier(System.read(["(x^2 - 2)*(x - 3)^2", "y - x"]))
    points = np.array([[3.001, 3], [1.4, 1.4], [np.nan, 0]], complex)
    failed = Enclosures.of(points, np.full(points.shape, np.inf))
    found = certifier.rescue(failed)
    assert found.proved.tolist() == [False, True, False]
    assert found.points[1].tolist() == [2**0.5] * 2
    assert not certifier.rescue(failed, most_failures=0).proved.any()
