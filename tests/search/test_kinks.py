"""Maxima of formulas with absolute values, against closed forms and linear programming."""

import numpy as np
import pytest
from scipy.optimize import linprog

from algestim.models import Likelihood, Outcome

LAPLACE = "-log(2*s) - sqrt((x - m)^2)/s"


def fitted(*arguments):
    return Likelihood(*arguments).fit(workers=1, effort=0.1)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
@pytest.mark.parametrize("seed", range(2))
def test_a_laplace_sample_has_its_median(seed, unit):
    x = unit * np.random.default_rng(seed).laplace(3, 2, 21)
    fit = fitted(LAPLACE, "m s", {"x": x})
    assert fit.params.tolist() == pytest.approx([np.median(x), abs(x - np.median(x)).mean()], rel=1e-6)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
def test_every_place_between_two_middle_values_is_as_good(unit):
    x = unit * np.random.default_rng(2).laplace(3, 2, 20)
    fit = fitted(LAPLACE, "m s", {"x": x})
    assert fit.outcome is Outcome.NOT_IDENTIFIED
    assert fit.llf == pytest.approx(-20 * (np.log(2 * abs(x - np.median(x)).mean()) + 1))


def test_equal_middle_values_leave_one_median():
    assert fitted(LAPLACE, "m s", {"x": [1, 2, 4, 4, 7, 9]}).params["m"] == pytest.approx(4)


@pytest.mark.parametrize("quantile", [0.5, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_quantile_regression_agrees_with_its_linear_program(seed, quantile):
    rng, n = np.random.default_rng(seed), 41
    u, v = rng.normal(size=(2, n))
    y = 1 + 2 * u - v + rng.standard_t(3, n)
    costs = np.repeat([0, quantile, 1 - quantile], [3, n, n])
    terms = np.column_stack([np.ones(n), u, v, np.eye(n), -np.eye(n)])
    best = linprog(costs, A_eq=terms, b_eq=y, bounds=[(None, None)] * 3 + [(0, None)] * 2 * n)
    residual = "(y - a - b*u - c*v)"
    text = f"-sqrt({residual}^2)/2 - ({quantile} - 0.5)*{residual}"
    assert fitted(text, "a b c", {"u": u, "v": v, "y": y}).params.tolist() == pytest.approx(
        best.x[:3], abs=1e-6
    )


def test_an_absolute_penalty_shrinks_one_mean_and_removes_another():
    fit = fitted("-(a - 3)^2/2 - (b - 0.4)^2/2 - sqrt(a^2) - sqrt(b^2)", "a b")
    assert fit.params.tolist() == pytest.approx([2, 0], abs=1e-6)
