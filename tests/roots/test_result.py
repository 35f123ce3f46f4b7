"""Filters are decided by intervals, never by a tolerance."""

import json

import numpy as np
import pytest
import sympy
from flint import arb

import algestim as ae
from algestim.roots.assembly import in_order
from algestim.runtime.precision import working_bits
from benchmarks.systems import katsura


@pytest.mark.parametrize("second", [[], ["y = x"]])
def test_a_nearly_real_pair_is_not_real(second):
    assert len(ae.solve(["(x - 1)^2 + 1e-40", *second]).real()) == 0
    assert len(ae.solve(["(x - 1)^2 - 1e-40", *second]).real()) == 2


def test_zero_is_not_positive_but_anything_above_it_is():
    roots = ae.solve(["x*(x - 1e-50)*(x + 1)", "y = x + 1/2"])
    assert roots.positive().points.real.tolist() == [[1e-50, 0.5]]
    assert len(roots.positive("y")) == 2
    assert len(roots.where("x >= 0")) == 2


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("x > y", 0),
        ("x >= y", 2),
        ("x*y = 2", 2),
        ("x*y != 2", 0),
        ("x*y > 2 - 1e-60", 2),
        ("x*y > 2 + 1e-60", 0),
        ("0 < x < 1.4142135623730950488", 0),
        ("0 < x < 1.4142135623730950489", 1),
        ("1/(x - y) >= 0", 0),
        ("1/x < 0", 1),
        ("(x - y)/(x - y) > 0", 0),
    ],
)
def test_conditions_are_exact(condition, count):
    kept = ae.solve(["x^2 = 2", "y^3 = 2*x", "x*y = 2"]).where(condition)
    assert (len(kept), kept.undecided) == (count, 0)


def test_zeros_that_symmetry_forces_are_proved_in_a_large_system():
    roots = ae.solve(katsura(8))
    zeros = (roots.real().points[:, 1] == 0).sum()
    kept = roots.where("x1 = 0")
    assert zeros > 0 and (len(kept), kept.undecided) == (zeros, 0)
    assert kept.enclosure(0)[1].is_zero()


def test_a_tiny_coordinate_is_not_taken_for_a_forced_zero():
    roots = ae.solve(["x*(x + 1) = y", "y*(y + 1) = 1e-80*z", "z = 1"])
    assert len(roots.positive()) == 1


def test_a_real_root_of_a_complex_system():
    roots = ae.solve(["(x - 2)*(x - 1j)*(x - 3 - 1e-30j)", "y = x"])
    assert roots.real().points.tolist() == [[2, 2]]


@pytest.mark.usefixtures("paths_alone")
def test_what_cannot_be_proved_is_reported():
    double = ae.solve(["(x^2 - 2)^2", "y = x"])
    with pytest.warns(ae.UndecidedWarning):
        assert double.where("x*y >= 2").undecided == 2


@pytest.mark.parametrize("second", [[], ["x*y = 1e9"]])
def test_any_number_of_digits(second):
    (root,) = ae.solve(["x^2 = 2", *second]).positive().refine(1000)
    with working_bits(4000):
        assert root[0].real.overlaps(arb(2).sqrt())
        assert root[0].rad() < arb(10) ** -1000


def test_tables_and_pictures():
    roots = ae.solve(["x^3 = 1", "real = x"])
    assert roots.to_frame()["real_"].tolist() == [True, False, False]
    assert json.loads(json.dumps(roots.to_dict()))["roots"][0]["point"] == [[1, 0], [1, 0]]
    assert len(roots.plot().axes) == 2
    assert "3 isolated (1 real" in repr(roots)
    with pytest.raises(ValueError, match="read-only"):
        roots.points[0] = 0


@pytest.mark.parametrize(
    ("method", "argument"),
    [("positive", "z"), ("where", "z > 0"), ("where", "x"), ("where", "(x + 1)^999999 > 0"), ("refine", 0)],
)
def test_bad_filters(method, argument):
    with pytest.raises(ae.InputError):
        getattr(ae.solve(["x^2 = 2"]), method)(argument)


def test_a_name_cannot_send_escape_codes_to_the_terminal():
    x, a = sympy.Symbol("\x1b[2Jx"), sympy.Symbol("\x1b[2Ja")
    family = ae.Family([x**2 - a], [x], [a])
    printed = [repr(family), repr(family.solve_many([[2]])), family.solve([2]).summary()]
    assert all("2Jx" in text and "\x1b" not in text for text in printed)


def test_the_order_of_roots_of_size_one_does_not_depend_on_their_last_bits():
    first = np.exp(0.8j * np.pi) * np.array([1 - 3e-16, 1 + 3e-16])
    for firsts in (first, first[::-1]):
        assert in_order(np.column_stack([firsts, [2, 1]]), np.zeros(2, bool)).tolist() == [1, 0]
