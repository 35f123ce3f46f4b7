"""Computed floats in a likelihood give the intended estimate, or an error that names rounding."""

import numpy as np
import pytest
import sympy

from algestim import InputError
from algestim.models import Likelihood, Multinomial

x, y, z = POINT = sympy.Matrix(sympy.symbols("x y z"))
SEEDS = pytest.mark.parametrize("seed", range(4))


@SEEDS
def test_a_constraint_that_is_redundant_but_for_rounding_changes_nothing(seed):
    chain = np.random.default_rng(seed).dirichlet(np.ones(3), 3)
    balance = [*(sympy.Matrix(chain.T) * POINT - POINT), x + y + z - 1]
    fit = Likelihood(-POINT.dot(POINT), "x y z", subject_to=balance).fit()
    assert fit.params.tolist() == pytest.approx(np.linalg.matrix_power(chain, 512)[0])


@SEEDS
def test_a_ridge_that_rounding_has_tilted_gives_no_estimate(seed):
    a, b = np.random.default_rng(seed).random(2)
    with pytest.raises(InputError, match="rounding"):
        Likelihood(sympy.expand(-((a * x + b * y - 1) ** 2)), "x y").fit()


@SEEDS
def test_rounding_that_decides_nothing_is_allowed(seed):
    a, b = np.random.default_rng(seed).random(2)
    fit = Likelihood(a * x + b * y, "x y", subject_to=x**2 + y**2 - a).fit()
    assert fit.llf == pytest.approx(np.hypot(a, b) * a**0.5) and fit.optimality.name == "PROVED"
    assert Likelihood(sympy.expand(-((x**2 - a) ** 2)), "x").fit().llf == pytest.approx(0, abs=1e-12)


@SEEDS
def test_probabilities_may_miss_their_sum_by_rounding(seed):
    first, second = np.random.default_rng(seed).dirichlet(np.ones(3), 2)
    cells = [sympy.expand(x * p + (1 - x) * q) for p, q in zip(first, second, strict=True)]
    counts = np.rint(10**6 * (0.3 * first + 0.7 * second))
    assert Multinomial(counts, cells, "x").fit().params["x"] == pytest.approx(0.3, abs=1e-4)
    with pytest.raises(InputError, match="add up to"):
        Multinomial(counts, [cells[0] + 1e-9, *cells[1:]], "x")


def test_a_tangent_that_rounding_has_made_a_secant_gives_no_two_modes():
    with pytest.raises(InputError, match="rounding"):
        Likelihood(x, "x y", subject_to=[x**2 + y**2 - 1, np.cos(0.7) * x + np.sin(0.7) * y - 1]).fit()


def test_rounding_does_not_identify_a_multinomial_model():
    share = np.pi / 7 * x + np.e / 5 * y
    cells = [sympy.expand(cell) for cell in (share**2, 2 * share * (1 - share), (1 - share) ** 2)]
    with pytest.raises(InputError, match="rounding"):
        Multinomial([10, 20, 30], cells, "x y", where=["0 <= x <= 1", "0 <= y <= 1"]).fit()
