"""`Likelihood` beyond algebra, and beyond the sizes at which all critical points can be found."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import optimize, stats

from algestim.models import Likelihood, NonlinearRegression, Optimality, Outcome
from algestim_bridges.errors import InputError, SolverTimeout
from benchmarks.check_bounds import KINDS, check

WEIBULL = "log(k/s) + (k - 1)*log(x/s) - (x/s)^k"
T4 = "lgamma(5/2) - lgamma(2) - log(s*sqrt(4*pi)) - 5/2*log(1 + ((x - m)/s)^2/4)"


def fitted(*arguments, **more):
    return Likelihood(*arguments, **more).fit(workers=1)


@pytest.mark.parametrize(
    ("text", "names", "law", "where"),
    [
        ("log(s/(pi*(s^2 + (x - m)^2)))", "m s", stats.cauchy, ()),
        ("log(1/(pi*s*(1 + ((x - m)/s)^2)))", "m s", stats.cauchy, ()),
        (T4, "m s", lambda m, s: stats.t(4, m, s), ()),
        (WEIBULL, "k s", lambda k, s: stats.weibull_min(k, scale=s), ()),
        (
            "(k - 1)*log(x) - x/s - k*log(s) - lgamma(k)",
            "k s",
            lambda k, s: stats.gamma(k, scale=s),
            "k <= 99",
        ),
        (
            "-log(x*s*sqrt(2*pi)) - (log(x) - m)^2/(2*s^2)",
            "m s",
            lambda m, s: stats.lognorm(s, 0, np.exp(m)),
            (),
        ),
    ],
)
def test_a_thousand_rows_are_proved_and_agree_with_scipy(text, names, law, where):
    x = law(3, 2).rvs(1000, random_state=0)
    fit = fitted(text, names, {"x": x}, where)
    peer = optimize.minimize(lambda p: -law(*p).logpdf(x).sum(), [3, 2], method="Nelder-Mead", tol=1e-6)
    assert fit.params.to_numpy() == pytest.approx(peer.x, rel=1e-5)
    assert fit.llf == pytest.approx(law(*fit.params).logpdf(x).sum(), rel=1e-13)
    assert fit.optimality is Optimality.PROVED
    assert -peer.fun <= fit.llf_bound < fit.llf + 2e-6


@pytest.mark.parametrize("unit", [1, 1e-9, 1e6])
def test_a_decay_on_a_box_in_any_units(unit):
    t = np.linspace(0, 10, 60)
    y = 5 * np.exp(-0.4 * t) + np.random.default_rng(0).normal(0, 0.3, 60)
    fit = fitted(
        "-(y - a*exp(-b*t))^2", "a b", {"t": t, "y": y * unit}, [f"0 <= a <= {99 * unit}", "0 <= b <= 9"]
    )
    peer = optimize.least_squares(lambda p: y - p[0] * np.exp(-p[1] * t), [5, 0.4], xtol=1e-14, ftol=1e-14)
    assert fit.params.to_numpy() / [unit, 1] == pytest.approx(peer.x)
    assert (fit.llf / unit**2, fit.optimality) == (pytest.approx(-2 * peer.cost), Optimality.PROVED)
    assert fit.llf <= fit.llf_bound < fit.llf * (1 - 1e-4)


def test_a_concave_likelihood_is_proved_in_many_parameters():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(0, 0.5, (200, 9))).add_prefix("x")
    y, mean = rng.poisson(np.exp(table.sum(axis=1))), " + ".join(f"b{k}*x{k}" for k in range(9))
    fit = fitted(f"y*({mean}) - exp({mean}) - lgamma(y + 1)", [f"b{k}" for k in range(9)], table.assign(y=y))
    peer = sm.Poisson(y, table).fit(disp=False, tol=1e-12, cov_type="HC0")
    assert (fit.llf, fit.optimality) == (pytest.approx(peer.llf), Optimality.PROVED)
    assert fit.sandwich().bse.to_numpy() == pytest.approx(peer.bse.to_numpy())


def test_a_column_as_an_exponent():
    counts = {"k": [3, 0, 4], "n": [10, 5, 4]}
    assert fitted("log(p^k*(1 - p)^(n - k))", "p", counts, "0 < p < 1").params["p"] == pytest.approx(7 / 19)
    lags = np.arange(5)
    assert fitted("-(y - r^k)^2", "r", {"k": lags, "y": (-0.6) ** lags}).params["r"] == pytest.approx(-0.6)


def test_a_zero_in_the_data_to_a_power():
    x = np.array([0, 1, 2, 4])
    fit = fitted("-(y - 1/(1 + (x/c)^h))^2", "c h", {"x": x, "y": 1 / (1 + (x / 3) ** 1.5)})
    assert fit.params.to_numpy() == pytest.approx([3, 1.5])


def test_sympy_input_with_functions():
    a, x = sympy.symbols("a x")
    fit = fitted(x * a - sympy.exp(a) - sympy.loggamma(x + 1) + sympy.sqrt(sympy.pi), [a], {"x": [1, 4]})
    assert fit.llf == pytest.approx(stats.poisson(2.5).logpmf([1, 4]).sum() + 2 * math.sqrt(math.pi))


@pytest.mark.parametrize(("text", "names"), [(WEIBULL, "k s"), ("-log(v)/2 - (x - m)^2/(2*v)", "m v")])
def test_weights_are_repeated_rows(text, names):
    table = pd.DataFrame({"x": [1.5, 2, 4, 7, -1], "n": [3, 1, 5, 2, 0]})
    weighted, long = (
        fitted(text, names, table, weights="n"),
        fitted(text, names, table.loc[table.index.repeat(table.n)]),
    )
    assert (weighted.nobs, weighted.optimality) == (11, Optimality.PROVED)
    assert [weighted.llf, weighted.bic] == pytest.approx([long.llf, long.bic])
    for answer in (lambda fit: fit.params, lambda fit: fit.bse, lambda fit: fit.sandwich().bse):
        assert answer(weighted).tolist() == pytest.approx(answer(long).tolist())
    assert fitted(text, names, table, weights=table.n[::-1]).llf == pytest.approx(long.llf)
    drawn = [weighted.model.redraw(weighted.best.params, np.random.default_rng(seed)) for seed in range(200)]
    assert {model.weights.sum() for model in drawn} == {11}
    assert np.mean([model.weights @ model.columns["x"] for model in drawn]) == pytest.approx(40.5, abs=1.5)


def test_columns_are_matched_by_their_labels():
    x, y = pd.Series([1.0, 2, 3]), pd.Series([2.0, 4, 6.3])
    assert fitted("-(y - exp(b)*x)^2", "b", {"x": x, "y": y[::-1]}).llf > -0.1
    with pytest.raises(InputError, match="same rows"):
        Likelihood("-(y - exp(b)*x)^2", "b", {"x": x[1:], "y": y[:-1]})


@pytest.mark.parametrize(("condition", "outcome"), [("<=", Outcome.BOUNDARY), ("=", Outcome.INTERIOR)])
def test_a_curved_wall_and_a_curved_equation(condition, outcome):
    fit = fitted("exp(a) + 2*b", "a b", where=f"a^2 + b^2 {condition} 1")
    angle = optimize.brentq(
        lambda t: 2 * math.cos(t) - math.sin(t) * math.exp(math.cos(t)), 0, 1.5, xtol=1e-15
    )
    assert fit.params.to_numpy() == pytest.approx([math.cos(angle), math.sin(angle)], rel=1e-12)
    assert (fit.outcome, fit.model.loglik(fit.params)) == (outcome, pytest.approx(fit.llf))
    assert (fit.optimality is Optimality.PROVED) == (condition == "<=")
    assert (fit.model.df_model, fit.model.loglik([1, 1])) == (1 + (condition == "<="), -math.inf)
    bend = math.exp(math.cos(angle)) * (math.cos(angle) - math.sin(angle) ** 2) + 2 * math.sin(angle)
    assert fit.bse["b"] == pytest.approx(math.cos(angle) / math.sqrt(bend))


def test_a_linear_equation_leaves_a_proof_possible():
    fit = fitted("sqrt(a) + 2*sqrt(b) + 2*sqrt(c)", "a b c", subject_to="a + b + c = 1")
    assert fit.params.to_numpy() == pytest.approx(np.array([1, 4, 4]) / 9)
    assert (fit.optimality, fit.modes, fit.model.df_model) == (Optimality.PROVED, 1, 2)
    assert fit.cov_params().sum().tolist() == pytest.approx([0] * 3, abs=1e-12)


def test_a_condition_in_every_row_gives_a_linear_program():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 9, 50)
    y = 1 + 2 * x + rng.exponential(size=50)
    fit = fitted("atan(a + 4*b)", "a b", {"x": x, "y": y}, ["a + b*x <= y", "-9 <= a <= 9", "-9 <= b <= 9"])
    peer = optimize.linprog([-1, -4], np.column_stack([np.ones(50), x]), y, bounds=(None, None))
    assert fit.params.to_numpy() == pytest.approx(peer.x, rel=1e-10)
    assert (fit.outcome, fit.optimality) == (Outcome.BOUNDARY, Optimality.PROVED)


def test_a_small_region_is_found():
    names, y = [f"a{k}" for k in range(9)], [1, 3, 2, 4, 6, 5, 9, 8, 10]
    text = " + ".join(f"-cosh({name} - {value})" for name, value in zip(names, y, strict=True))
    fit = fitted(text, names, where=" <= ".join(names))
    assert fit.params.to_numpy() == pytest.approx([1, 2.5, 2.5, 4, 5.5, 5.5, 8.5, 8.5, 10], rel=1e-10)


def test_sides_at_which_the_slope_is_infinite_or_a_count_is_zero():
    fit = fitted("-sqrt(v) - (m - 1)^2", "v m")
    assert (fit.best.face, fit.params["m"], fit.optimality) == ("v = 0", 1, Optimality.PROVED)
    empty = fitted("k*log(p) - exp(p)", "p", {"k": [0, 0]})
    assert (empty.params["p"], empty.llf, empty.optimality) == (0, -2, Optimality.PROVED)


@pytest.mark.parametrize(
    ("text", "where", "supremum"),
    [
        ("sqrt(a) - b^2", "a < 4", 2),
        ("exp(a + b)", "a^2 + b^2 < 2", math.exp(2)),
        ("-exp(-a) - b^2", (), math.nan),
        ("a*log(a) - b^2", (), math.nan),
    ],
)
def test_no_maximum(text, where, supremum):
    fit = fitted(text, "a b", where=where)
    assert (fit.outcome, fit.llf) == (Outcome.NO_MAXIMUM, pytest.approx(supremum, nan_ok=True))


@pytest.mark.parametrize(("k", "outcome"), [([0, 1, 3, 9, 14], "INTERIOR"), ([3, 4, 4, 5, 6], "NO_MAXIMUM")])
def test_rounding_is_not_taken_for_a_peak(k, outcome):
    """The negative binomial law tends to Poisson's as r grows, and its terms then cancel."""
    fit = fitted("lgamma(k + r) - lgamma(r) + r*log(r/(r + m)) + k*log(m/(r + m))", "r m", {"k": k}, "m > 0")
    assert fit.outcome.name == outcome
    assert not fit.has_estimate or fit.params["m"] == pytest.approx(np.mean(k))


def test_nothing_is_proved_without_an_argument_for_infinity():
    fit = fitted("exp(-a^2) + a*exp(-10^-9*a^2)/10^5*sin(b)", "a b")
    assert (fit.optimality, fit.llf_bound) == (Optimality.UNKNOWN, math.inf)


def test_a_ridge_is_not_identified():
    assert fitted("-(x - exp(a + b))^2", "a b", {"x": [1, 2, 4]}).outcome is Outcome.NOT_IDENTIFIED


def test_many_roots_are_no_reason_to_refuse():
    data = dict(zip("xyz", np.random.default_rng(0).standard_normal((3, 200)), strict=True))
    model = Likelihood("-log(1 + (y - a - b*x - c*z)^2)", "a b c", data, [f"-9 <= {n} <= 9" for n in "abc"])
    fit = model.fit(workers=1)
    assert fit.optimality is Optimality.PROVED
    again = model.fit(workers=3)
    assert (again.params.tolist(), again.reason) == (fit.params.tolist(), fit.reason)
    assert pickle.loads(pickle.dumps(fit)).modes == 1


def test_a_formula_too_long_to_multiply_out_is_fitted():
    fit = fitted("-(1 + (a - 1)^2/10^5 + (b - 2)^2/10^5 + (c - 3)^2/10^5)^20000", "a b c")
    assert fit.params.tolist() == pytest.approx([1, 2, 3])
    series = Likelihood(" + ".join(f"a^{k}" for k in range(1050)), "a")
    assert series.loglik([0.5]) == pytest.approx(2)


def test_a_likelihood_that_is_not_algebraic_has_no_roots():
    fit = fitted(WEIBULL, "k s", {"x": [1, 2, 4, 7]})
    assert "PROVED" in fit.summary()
    for ask in (lambda: fit.roots, fit.model.ml_degree, fit.model.equations):
        with pytest.raises(InputError, match="not algebraic"):
            ask()


def test_many_rows_are_proved_and_mind_the_time_limit():
    x = stats.weibull_min(2, scale=5).rvs(20_000, random_state=0)
    fit = fitted(WEIBULL, "k s", {"x": x})
    shape = optimize.brentq(lambda k: 1 / k + np.log(x).mean() - np.average(np.log(x), weights=x**k), 1, 3)
    assert (fit.params["k"], fit.optimality) == (pytest.approx(shape, rel=1e-10), Optimality.PROVED)
    with pytest.raises(SolverTimeout):
        fit.model.fit(timeout=1e-3)


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        ("exp(a)*log(x)", {}, "log\\(x\\) has no finite value at row 1"),
        ("exp(a*log(x + 1))", {}, "row 1"),
        ("exp(a)/(x + 1)", {}, "row 1"),
        ("exp(a)*x", {"where": ["a > 1", "a < 0"]}, "No parameters satisfy"),
        ("exp(a)*x", {"where": "x > 0"}, "No parameters satisfy"),
        ("digamma(a)*x", {}, "digamma"),
        ("exp(a)*x*I", {}, "real"),
        ("exp(a)*x", {"weights": [1, 0.5]}, "whole numbers"),
        ("exp(a)*x", {"weights": [1, -1]}, "row 1"),
        ("exp(a)*x", {"weights": [0, 0]}, "Every weight is zero"),
        ("exp(a)*x", {"weights": [1]}, "one for each row"),
        ("exp(a)*x", {"weights": "n"}, "columns of data"),
    ],
)
def test_bad_input(text, more, message):
    with pytest.raises(InputError, match=message):
        fitted(text, "a", {"x": [2, -1]}, **more)


@pytest.mark.parametrize("seed", range(3 * len(KINDS)))
def test_no_search_exceeds_the_bound(seed):
    assert not [label for label in check(seed, searches=100) if label.isupper()]


def test_a_row_without_a_value_keeps_its_number_when_others_are_dropped():
    data = {"x": [1, 2, 3, 0, 4], "y": [np.nan, 1, 2, 3, 4], "w": [0, 1, 1, 1, 1]}
    with pytest.raises(ValueError, match="at row 3"):
        Likelihood("-(a - log(x))^2", "a", data, weights="w")
    with pytest.raises(ValueError, match="at row 3"):
        NonlinearRegression("y ~ a*log(x)", "a", data, missing="drop")
