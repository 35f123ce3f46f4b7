"""A trend in calendar years or in seconds since 1970 gives the fit that the centred trend gives."""

import numpy as np
import pytest
import statsmodels.api as sm
from flint import fmpq

from algestim.algebra.text.functions import ANALYTIC
from algestim.algebra.text.reading import read_expression
from algestim.models import Likelihood, NonlinearRegression
from algestim.search.programs.whitening import whiten

YEARS, SECONDS = 2010.0 + np.arange(60) // 5, 1.7e9 + 3600 * np.arange(60)
TREND = "(a + b*t + c*t^2)"
POISSON = f"y*{TREND} - exp{TREND} - lgamma(y + 1)"


def sample(t):
    """Counts, and the centred design in which the coefficient of t² is the same."""
    u, rng = t - t.mean(), np.random.default_rng(1)
    y = rng.poisson(np.exp(1 + 0.4 * u / u.std() - 0.3 * u**2 / u.var())).astype(float)
    return y, np.c_[u**0, u / u.std(), u**2 / u.var()]


@pytest.mark.parametrize("where", [(), "c <= 0", ["c <= 1", "b != 0"]])
@pytest.mark.parametrize("t", [YEARS, SECONDS])
def test_a_poisson_trend_agrees_with_statsmodels(t, where):
    y, design = sample(t)
    model = sm.GLM(y, design, sm.families.Poisson())
    theirs, robust = model.fit(tol=1e-13), model.fit(tol=1e-13, cov_type="HC0")
    fit = Likelihood(POISSON, "a b c", {"t": t, "y": y}, where).fit()
    assert fit.llf == pytest.approx(theirs.llf, abs=1e-6) == fit.model.loglik(fit.params)
    ours = np.array([fit.params.c, fit.bse.c, fit.sandwich().bse.c]) * t.var()
    assert ours == pytest.approx([theirs.params[2], theirs.bse[2], robust.bse[2]], rel=1e-4)


def test_a_bound_holds_the_last_coefficient_exactly():
    y, design = sample(YEARS)
    fit = Likelihood(POISSON, "a b c", {"t": YEARS, "y": y}, "c >= 0").fit()
    assert (fit.outcome.name, fit.optimality.name, fit.params.c) == ("BOUNDARY", "PROVED", 0)
    assert fit.llf == pytest.approx(sm.GLM(y, design[:, :2], sm.families.Poisson()).fit().llf)


def test_a_cubic_in_a_few_years_is_identified():
    t, y = 2015.0 + np.arange(8), np.array([5.1, 3.9, 4.4, 6.0, 5.2, 7.7, 6.9, 9.5])
    theirs = sm.OLS(y, np.vander(t - t.mean(), 4)).fit()
    fit = NonlinearRegression("y ~ a + b*t + c*t^2 + d*t^3", "a b c d", {"t": t, "y": y}).fit()
    assert [fit.params.d, fit.bse.d] == pytest.approx([theirs.params[0], theirs.bse[0]], rel=1e-4)


def test_a_real_ridge_stays_one():
    data = {"t": YEARS, "y": sample(YEARS)[0]}
    fit = Likelihood(POISSON.replace("c*t^2", "c*(t + 1)"), "a b c", data).fit()
    assert (fit.outcome.name, fit.dimension) == ("NOT_IDENTIFIED", 1)


@pytest.mark.parametrize("held", ["", "c", "a", "bc"])
def test_the_change_of_coordinates_is_exact(held):
    expression = read_expression(f"y*{TREND}/(s + {TREND}^2) - s*y", ["a", "b", "c", "s", "t", "y"], ANALYTIC)
    changed, values, matrix = whiten(expression, list("abcs"), set(held), {"t": YEARS, "y": YEARS % 3}, 60)
    assert set(values) == set("abc") - set(held)
    point = dict(zip("abcsty", map(fmpq, [3, -5, 7, 2, 2011, 4]), strict=True))
    params = point | {name: value.evaluate(point) for name, value in values.items()}
    assert changed.evaluate(point) == expression.evaluate(params)
    assert matrix @ [float(params[name]) for name in "abcs"] == pytest.approx([3, -5, 7, 2], rel=1e-6)


@pytest.mark.parametrize("text", ["a + b*t + a^2", "a + b*t + log(a)", "a*b*t + b", "a + b*(t - 2015)"])
def test_other_parameters_are_left_alone(text):
    expression = read_expression(f"exp({text})", ["a", "b", "t"], ANALYTIC)
    assert whiten(expression, ["a", "b"], (), {"t": YEARS}, 60) == (expression, {}, None)


@pytest.mark.parametrize("t", [YEARS, 1.7e9 + 3600 * YEARS, 2_460_000 + YEARS])
def test_a_narrow_trend_is_proved_and_has_the_errors_of_its_predictions(t):
    y, design = sample(t)
    theirs = sm.GLM(y, design, sm.families.Poisson()).fit(tol=1e-13)
    fit = Likelihood(POISSON, "a b c", {"t": t, "y": y}).fit()
    assert (fit.optimality.name, fit.llf) == ("PROVED", pytest.approx(theirs.llf, abs=1e-6))
    error = fit.delta(TREND.replace("t", f"{t[7]:.0f}")).bse.iloc[0]
    assert error**2 == pytest.approx(design[7] @ theirs.cov_params() @ design[7], rel=1e-3)


def test_a_phase_stays_in_the_turn_round_zero():
    angles = 0.3 * (YEARS - 2015) + np.random.default_rng(0).normal(1, 0.4, 60)
    fit, centred = (
        Likelihood("cos(y - a - b*t)", "a b", {"t": t, "y": angles}, "-1 < b < 1").fit()
        for t in (YEARS, YEARS - 2015)
    )
    phase = np.angle(np.exp(1j * (centred.params.a - 2015 * centred.params.b)))
    assert fit.params.a == pytest.approx(phase, abs=1e-4)
