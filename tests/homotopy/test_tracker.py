"""The tracker alone, on paths that are known in closed form."""

import numpy as np
import pytest
from flint import acb

from algestim.algebra.expression import exp, symbol, symbols
from algestim.homotopy import tracker
from algestim.homotopy.tracking import step_control, track_paths
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, OCTO_DOUBLE, QUAD_DOUBLE, Precision, leading
from algestim.kernels.program import TIME, compile_program
from algestim.runtime.work import Work

x, y, a = symbols(["x", "y", "a"])
t = symbol(TIME)


def track(equations, points, end=0.0, precision=DOUBLE, data=None, **changes):
    program = compile_program(equations, ["x", "y"], [] if data is None else ["a"])
    control = step_control(0, precision, **changes)
    points = np.array(points, complex)
    return track_paths(program, points, 1.0, end, control, Work(workers=1), precision=precision, data=data)


@pytest.mark.parametrize("precision", [DOUBLE, DOUBLE_DOUBLE, QUAD_DOUBLE, Precision(200)])
def test_a_path_keeps_its_branch_past_a_branch_point(precision):
    """x² goes from 1 to -1, and passes zero closely on the side that `a` chooses."""
    sides = np.array([[1e-4j], [-1e-4j]])
    tracked = track([x**2 - (2 * t - 1) - a * t * (1 - t), y - x**3], [[1, 1]] * 2, 0.0, precision, sides)
    assert tracked.arrived.all()
    np.testing.assert_allclose(leading(tracked.points), [[1j, -1j], [-1j, 1j]], atol=1e-6)


def test_a_path_stops_where_it_is_told_and_reports_its_tangent():
    tracked = track([x**2 - 3 * t - 1, x * y - 1], [[2, 0.5]], end=0.25)
    assert tracked.s[0] == 0.25 and tracked.s_before[0] > 0.25
    np.testing.assert_allclose(leading(tracked.points)[0], [1.75**0.5, 1.75**-0.5], rtol=1e-6)
    np.testing.assert_allclose(leading(tracked.tangents)[0], [1.5 / 1.75**0.5, -1.5 / 1.75**1.5], rtol=1e-3)


def test_a_path_to_infinity_does_not_arrive():
    assert not track([x * t - 1, y - 1], [[1, 1]], give_up=1e-6).arrived.any()


def test_a_path_does_not_pass_a_branch_point_at_infinity():
    assert not track([x**2 * (2 * t - 1) - 1, y - 1], [[1, 1]]).arrived.any()


@pytest.mark.parametrize("precision", [DOUBLE_DOUBLE, QUAD_DOUBLE, OCTO_DOUBLE])
def test_newtons_method_reaches_the_digits_of_each_precision(precision):
    """This takes every operation, and an exponential of a large argument."""
    program = compile_program([3 * x**2 - 10**87 * exp(-200 * t), x * y - 1 - y / 7], ["x", "y"])
    points, control = np.array([[0.679 + 1e-4j, 1.865]]), step_control(0, precision)
    for _ in range(5):
        points = track_paths(program, points, 1.0, 1.0, control, Work(workers=1), precision=precision).points
    with (exact := Precision(600)).active():
        root = (10**87 * acb(-200).exp() / 3).sqrt()
        errors = exact.adopt(points)[0, :, 0] - [root, 1 / (root - acb(1) / 7)]
        assert max(map(abs, errors)) < 10 ** (4 - precision.digits)


def test_steps_onto_a_curve_of_near_solutions_are_not_taken_for_convergence(monkeypatch):
    """The unit circle solves both equations to 14 digits. The root moves along it, to (0.6, 0.8)."""
    circle = x**2 + y**2 - 1
    program = compile_program([circle, circle * (x + 2 * y) + (5 * x - 3 - t) / 10**14], ["x", "y"])

    def is_misled():
        precision, start = Precision(200), np.array([[0.8, 0.6]]) + 0j
        control = step_control(0, precision, extra_step=1, most_steps=100)
        tracked = track_paths(program, start, 1.0, 0.0, control, Work(workers=1), precision=precision)
        return abs(5 * leading(tracked.points)[0, 0] - 3 - tracked.s[0]) > 1e-4

    assert not is_misled()
    monkeypatch.setattr(tracker, "_STEADY", np.inf)
    assert is_misled()


def test_a_path_does_not_depend_on_its_neighbours_in_the_lanes():
    data = np.exp(1j * np.arange(19.0))[:, None] * np.geomspace(0.1, 100, 19)[:, None]
    equations, starts = [x**3 + a * (1 - t) * y - 1, y**2 - t - a * (1 - t) * x], np.ones((19, 2))
    together = track(equations, starts, data=data)
    for row in (0, 9, 18):
        alone = track(equations, starts[:1], data=data[row : row + 1])
        assert np.array_equal(alone.points[0], together.points[row]) and alone.steps[0] == together.steps[row]
