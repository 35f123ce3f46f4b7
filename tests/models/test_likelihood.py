import math

import numpy as np
import pandas as pd
import pytest
import sympy

from algestim.inference.fit import Fit
from algestim.models import CauchyLocation, Likelihood, Optimality, Outcome
from algestim.roots.exact.zeros import Zeros
from algestim_bridges.errors import InputError, NoEstimate

NORMAL = "-log(2*pi*v)/2 - (x - m)^2/(2*v)"
CAUCHY = "-log(pi) - log(1 + (x - m)^2)"
X = np.array([1.2, -0.4, 3.1, 0.7, 2.2, -1.5])


def by_algebra(model):
    """The fit from all critical points alone, with no help from the search of the real region."""
    return Fit(model, model.root_search().search({}), {})


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, 0), (1e-6, 0), (1, 1e9)])
def test_normal_sample_in_any_units(scale, shift):
    fit = Likelihood(NORMAL, ["m", "v"], {"x": X * scale + shift}).fit()
    variance = X.var() * scale**2
    assert fit.optimality is Optimality.PROVED
    assert fit.params["m"] == pytest.approx(X.mean() * scale + shift, rel=1e-14)
    assert fit.params["v"] == pytest.approx(variance)
    assert fit.llf == pytest.approx(-3 * math.log(2 * math.pi * math.e * variance))
    assert fit.bse.to_numpy() == pytest.approx([math.sqrt(variance / 6), variance / math.sqrt(3)])
    assert fit.model.loglik(fit.params) == pytest.approx(fit.llf)


@pytest.mark.parametrize("shift", [0, 1e9])
def test_regression_agrees_with_least_squares(shift):
    y = np.array([2.0, 1.1, 4.2, 0.3, 3.9, -1.0])
    data = pd.DataFrame({"x": X + shift, "y": y, "note": list("abcdef")})
    fit = Likelihood("-log(s) - (y - a - b*x)^2/(2*s^2)", "a b s", data).fit()
    slope, intercept = np.polyfit(X, y, 1)
    spread = np.std(y - intercept - slope * X)
    assert fit.params.to_numpy() == pytest.approx([intercept - slope * shift, slope, spread])
    assert fit.bse["b"] == pytest.approx(spread / X.std() / math.sqrt(6))
    assert fit.optimality is Optimality.PROVED


UNITS = pytest.mark.parametrize("unit", [1, 1e-6, 1e-12, 1e9])


@UNITS
def test_least_squares_in_any_units(unit):
    fit = Likelihood("-(x - a)^2", "a", {"x": X * unit}, "a >= 0").fit()
    assert (fit.params["a"] / unit, fit.llf / unit**2) == pytest.approx((X.mean(), -6 * X.var()))
    assert (fit.outcome, fit.optimality, fit.tie_count) == (Outcome.INTERIOR, Optimality.PROVED, 0)


@UNITS
def test_a_low_ridge_does_not_hide_the_maximum_in_any_units(unit):
    x = np.array([1, 2, 4, 8])
    data = {"x": x, "y": 3 * x / (2 + x) * unit}
    fit = Likelihood("-(y - V*x/(K + x))^2", "V K", data, ["0 <= K <= 100", "V >= 0"]).fit()
    assert fit.params.to_numpy() / [unit, 1] == pytest.approx([3, 2])
    assert fit.optimality is Optimality.PROVED


@UNITS
def test_failures_in_any_units(unit):
    ridge = Likelihood("-(x - a - b)^2", "a b", {"x": X * unit}).fit()
    assert (ridge.outcome, ridge.llf / unit**2) == (Outcome.NOT_IDENTIFIED, pytest.approx(-6 * X.var()))
    valley = Likelihood("-x^2*((a*b - 1)^2 + a^2)", "a b", {"x": X * unit}).fit()
    assert valley.outcome is Outcome.NO_MAXIMUM
    limit = Likelihood("x - x/(1 + t^2)", "t", {"x": [3 * unit]}).fit()
    assert (limit.outcome, limit.llf / unit) == (Outcome.NO_MAXIMUM, pytest.approx(3))


@UNITS
@pytest.mark.parametrize("last", [9.5, 9 + 1e-7])
def test_ordered_means_in_any_units(unit, last):
    y, names = np.array([1, 3, 2, 4, 6, 5, 9, last]), [f"a{k}" for k in range(8)]
    text = " + ".join(f"-({name} - {value})^2" for name, value in zip(names, y * unit, strict=True))
    fit = Likelihood(text, names, where=" <= ".join(names)).fit()
    assert fit.params.to_numpy() / unit == pytest.approx([1, 2.5, 2.5, 4, 5.5, 5.5, 9, last], rel=1e-12)


def test_many_ordered_means_far_from_zero():
    y, names = np.random.default_rng(0).normal(np.arange(20) / 3).round(2), [f"a{k}" for k in range(20)]
    text = " + ".join(f"-({name} - 10^9 - ({value}))^2" for name, value in zip(names, y, strict=True))
    fit = Likelihood(text, names, where=" <= ".join(names)).fit()
    pooled = [max(min(y[i:j].mean() for j in range(k + 1, 21)) for i in range(k + 1)) for k in range(20)]
    assert fit.params.to_numpy() - 1e9 == pytest.approx(pooled, abs=1e-6)


@pytest.mark.parametrize(("gap", "outcome"), [(1e-13, "INTERIOR"), (0, "BOUNDARY"), (-1e-13, "BOUNDARY")])
def test_a_concave_maximum_within_rounding_of_a_wall(gap, outcome):
    y, names = [1, 2, 3, 4, 5, 6, 7, 8, 9, 9 + gap], [f"a{k}" for k in range(10)]
    text = " + ".join(f"-({name} - {value!r})^2" for name, value in zip(names, y, strict=True))
    fit = Likelihood(text, names, where=" <= ".join(names)).fit()
    assert (fit.outcome.name, fit.optimality.name) == (outcome, "PROVED")
    assert "concave" in fit.reason
    assert fit.params.iloc[-1] == pytest.approx(9 + max(gap, gap / 2), rel=0, abs=4e-15)


@pytest.mark.parametrize("proposed", [[], [0], [2, 3], list(range(7))])
def test_a_wrong_choice_of_binding_walls_is_corrected(monkeypatch, proposed):
    y, names = [1, 3, 2, 4, 6, 5, 9, 10], [f"a{k}" for k in range(8)]
    monkeypatch.setattr("algestim.search.algebraic.concave.binding_walls", lambda *_: (np.ones(8), proposed))
    text = " + ".join(f"-({name} - {value})^2" for name, value in zip(names, y, strict=True))
    fit = by_algebra(Likelihood(text, names, where=" <= ".join(names)))
    assert fit.params.tolist() == pytest.approx([1, 2.5, 2.5, 4, 5.5, 5.5, 9, 10], rel=1e-14)
    assert fit.optimality is Optimality.PROVED and "concave" in fit.reason


def test_zero_times_the_logarithm_of_zero_in_the_data():
    fit = by_algebra(Likelihood("y*log(m) - m - y*log(y)", "m", {"y": [0, 2, 4]}))
    assert fit.llf == pytest.approx(6 * math.log(2) - 6 - 2 * math.log(2) - 4 * math.log(4))
    with pytest.raises(InputError, match="row 0"):
        Likelihood("y*log(m) - m - log(y)", "m", {"y": [0, 2, 4]}).solve()


def test_ordered_probabilities_with_tied_and_empty_cells():
    counts, names = [0, 0, 2, 2, 5, 3, 4, 8, 8], [f"p{k}" for k in range(9)]
    text = " + ".join(f"{count}*log({name})" for name, count in zip(names, counts, strict=True))
    fit = Likelihood(text, names, where="0 <= " + " <= ".join(names), subject_to="+".join(names) + "=1").fit()
    assert 32 * fit.params.to_numpy() == pytest.approx([0, 0, 2, 2, 4, 4, 4, 8, 8], rel=1e-14)
    assert fit.optimality is Optimality.PROVED


def test_a_coordinate_that_is_zero_only_in_exact_arithmetic():
    fit = Likelihood("-(a^2 - 2)^2 - (b^2 - 2)^2 - (c - a + b)^2 - (a - b)^2 + (a + b)/5", "a b c").fit()
    assert (fit.params["c"], fit.optimality) == (0, Optimality.PROVED)


@pytest.mark.parametrize("rows", [400, 5000])
def test_weights_that_divide_by_a_column(rows):
    rng = np.random.default_rng(0)
    x, y, s = rng.standard_normal(rows), rng.standard_normal(rows), rng.uniform(1, 2, rows)
    text = "-log(v*s)/2 - (y - b*x)^2/(2*v*s)"
    fit = Likelihood(text, "b v", {"x": x, "y": y, "s": s}).fit()
    slope = (x * y / s).sum() / (x * x / s).sum()
    variance = np.mean((y - slope * x) ** 2 / s)
    assert fit.params.to_numpy() == pytest.approx([slope, variance], rel=1e-12)
    assert fit.llf == pytest.approx(-(np.log(variance * s) + 1).sum() / 2, rel=1e-12)
    assert Likelihood(text, "b v", {"x": x, "y": x, "s": s}).fit().outcome is Outcome.NO_MAXIMUM


def test_information_of_quotients_agrees_with_sympy():
    a, b = sympy.symbols("a b")
    loglik = sympy.log(1 + a**2 * b) - (a * b + 3) ** 2 / ((1 + a * b**2) ** 2 * (a + b)) - a**3
    expected = -np.array(sympy.hessian(loglik, [a, b]).subs({a: 0.5, b: 1.25}), float)
    assert Likelihood(loglik, [a, b]).information([0.5, 1.25]).matrix == pytest.approx(expected)


def test_a_huge_constant_makes_no_ties():
    fit = Likelihood("x*m - m^2/2", "m", {"x": X + 1e9}, "m >= 1000000000").fit()
    assert fit.params["m"] - 1e9 == pytest.approx(X.mean())
    assert (fit.outcome, fit.optimality) == (Outcome.INTERIOR, Optimality.PROVED)


def test_every_mode_of_a_cauchy_sample_is_listed():
    fit = Likelihood(CAUCHY, ["m"], {"x": [-12, -11.5, 0, 7, 19]}).fit()
    assert fit.params["m"] == pytest.approx(-11.646194440224313)
    assert fit.llf == pytest.approx(-23.480280699122773)
    assert list(fit.critical_points["kind"]).count("maximum") == 4
    assert fit.to_dict()["counts"] == {"complex": 9, "real": 7, "admissible": 7, "maxima": 4}
    assert fit.optimality is Optimality.PROVED


def test_two_groups_with_a_common_mean():
    first, second = np.array([3, 3, 4]), np.array([10, 6, 8, 11])
    data = {"x": np.r_[first, second], "g": [1] * 3 + [0] * 4}
    text = "-g*(log(v) + (x - m)^2/v)/2 - (1 - g)*(log(w) + (x - m)^2/w)/2"
    fit = Likelihood(text, "m v w", data).fit()
    means = np.linspace(0, 12, 120_001)[:, None]
    profile = sum(-len(x) / 2 * (np.log(((x - means) ** 2).mean(axis=1)) + 1) for x in (first, second))
    assert fit.llf == pytest.approx(profile.max())
    assert fit.optimality is Optimality.PROVED


def test_logarithms_of_data_and_known_variances():
    x = np.array([0.2, 0.9, 0.5])
    fit = Likelihood("log(a) + (a - 1)*log(x)", "a", {"x": x}).fit()
    assert fit.params["a"] == pytest.approx(-3 / np.log(x).sum())
    fit = Likelihood("-(y - m)^2/(2*x)", "m", {"x": x, "y": [1, 2, 3]}).fit()
    assert fit.params["m"] == pytest.approx(np.average([1, 2, 3], weights=1 / x))


def test_sympy_input():
    m, v, x = sympy.symbols("m v x")
    loglik = -sympy.log(2 * sympy.pi * v) / 2 - (x - m) ** 2 / (2 * v)
    fit = Likelihood(loglik, [m, v], {"x": X}, where=[m >= 2]).fit()
    assert fit.outcome is Outcome.BOUNDARY
    assert fit.params.to_numpy() == pytest.approx([2, np.mean((X - 2) ** 2)])


def test_a_face_beats_an_interior_mode():
    fit = Likelihood("t^3 - 3*t", "t", where="-2 <= t <= 3").fit()
    assert (fit.outcome, fit.optimality, fit.params["t"]) == (Outcome.BOUNDARY, Optimality.PROVED, 3)
    assert list(fit.critical_points["kind"]) == ["maximum", "minimum"]
    assert list(fit.boundary_points["mode"]) == [True, False]
    assert fit.bse.isna().all()


def test_a_count_of_zero_in_the_text_keeps_its_probability_from_being_negative():
    fit = Likelihood("0*log(p) + 5*log(1 - p)", "p").fit()
    assert (fit.outcome, fit.params["p"]) == (Outcome.BOUNDARY, 0)


def test_a_condition_holds_in_every_row():
    fit = Likelihood("-log(t)", "t", {"x": [0.3, 2.5, 1.1]}, where="t >= x").fit()
    assert (fit.params["t"], fit.best.face) == (2.5, "t = 5/2")


def test_simplex_has_multinomial_standard_errors():
    model = Likelihood("20*log(a) + 30*log(b) + 50*log(c)", "a b c", subject_to="a + b + c = 1")
    fit, shares = model.fit(), np.array([0.2, 0.3, 0.5])
    assert (fit.outcome, fit.optimality) == (Outcome.INTERIOR, Optimality.PROVED)
    assert fit.params.to_numpy() == pytest.approx(shares)
    assert fit.cov_params().to_numpy() == pytest.approx((np.diag(shares) - np.outer(shares, shares)) / 100)
    assert model.loglik([0.3, 0.3, 0.5]) == -math.inf


def test_direction_on_a_circle():
    fit = Likelihood("3*a + 4*b", "a b", subject_to="a^2 + b^2 = 1").fit()
    assert fit.params.to_numpy() == pytest.approx([0.6, 0.8])
    assert list(fit.critical_points["kind"]) == ["maximum", "minimum"]
    assert fit.bse.to_numpy() == pytest.approx(np.array([0.8, 0.6]) / math.sqrt(5))
    assert fit.optimality is Optimality.PROVED


def test_direction_on_a_sphere():
    fit = Likelihood("a + 2*b + 2*c", "a b c", subject_to="a^2 + b^2 + c^2 = 1").fit()
    assert fit.params.to_numpy() == pytest.approx(np.array([1, 2, 2]) / 3)
    assert fit.optimality is Optimality.PROVED


def test_the_maximum_at_a_cusp_has_no_multiplier():
    fit = Likelihood("-a", "a b", subject_to="b^2 = a^3").fit()
    assert fit.params.to_numpy() == pytest.approx([0, 0], abs=1e-9)


def test_ties_are_reported():
    fit = Likelihood("-(t^2 - 1)^2", "t").fit()
    assert fit.tie_count == 1
    assert fit.optimality is not Optimality.PROVED


def test_a_flat_maximum_has_no_standard_error():
    fit = Likelihood("-(t - 1)^4", "t").fit()
    assert (fit.params["t"], list(fit.critical_points["kind"])) == (1, ["maximum"])
    assert fit.bse.isna().all()


@pytest.mark.parametrize(
    ("loglik", "parameters", "more", "supremum"),
    [
        ("t^3 - 3*t", "t", {}, math.inf),
        ("-1/(1 + t^2)", "t", {}, 0),
        ("1/(1 + t^2) - 2/(1 + t^2/100)", "t", {}, 0),
        ("-log(t) - (t - 5)^2", "t", {}, math.inf),
        ("3*log(p)", "p", {"where": "p < 1"}, 0),
        ("-(t - 1)^2", "t", {"where": "t != 1"}, 0),
        ("a + b", "a b", {"where": "a^2 + b^2 < 2"}, 2),
        ("-a^2 - b^2*(1 - a)^3", "a b", {}, math.inf),
        (NORMAL, "m v", {"data": {"x": [2, 2, 2]}}, math.inf),
        ("log(s) - log(s^2 + (x - m)^2)", "m s", {"data": {"x": [1, 1, 1, 2, 5]}}, math.inf),
        ("-log(v) - m^2/v - 9*log(w) - 9*((m - 50)^2 + 1)/w", "m v w", {}, math.inf),
        ("log(1 - 3*a^2 - 2*b) - (a + 3*b)^2 - b^2/(3 + 2*a) - a^2/(3 - a)", "a b", {}, math.inf),
        ("-(a*b - 1)^2 - a^2", "a b", {}, math.nan),
        ("a + b", "a b", {"subject_to": "a^2 - b^2 = 1"}, math.nan),
    ],
)
def test_no_maximum(loglik, parameters, more, supremum):
    fit = Likelihood(loglik, parameters, **more).fit()
    assert fit.outcome is Outcome.NO_MAXIMUM
    assert fit.llf == pytest.approx(supremum, nan_ok=True)
    with pytest.raises(NoEstimate, match="likelihood"):
        _ = fit.params


def test_an_isolated_point_of_an_open_edge_is_no_supremum():
    fit = Likelihood("-a^2 - b^2", "a b", where="a^3 - a^2 - b^2 > 0").fit()
    assert (fit.outcome, fit.llf) == (Outcome.NO_MAXIMUM, -1)
    empty = Likelihood("-a^2 - b^2", "a b", where="a^2 + b^2 < 0").fit()
    assert empty.optimality is Optimality.UNKNOWN
    assert "No admissible point" in empty.reason


def test_a_finite_limit_below_the_mode_is_harmless():
    fit = Likelihood("t/(1 + t^2)", "t").fit()
    assert (fit.params["t"], fit.optimality) == (1, Optimality.PROVED)


def test_an_unexamined_infinity_is_admitted():
    fit = by_algebra(Likelihood("1/(1 + a^2 + b^2)", "a b"))
    assert list(fit.params) == [0, 0]
    assert fit.optimality is Optimality.UNKNOWN
    assert "infinity" in fit.reason


def test_lost_roots_do_not_deny_a_maximum_that_must_exist(monkeypatch):
    lost = Zeros(has_gaps=True)
    monkeypatch.setattr("algestim.search.algebraic.verdict.critical_points", lambda *_: lost)
    monkeypatch.setattr("algestim.search.algebraic.verdict.summits", lambda *_: ())
    fit = by_algebra(Likelihood(NORMAL, "m v", {"x": X}))
    assert fit.params.to_numpy() == pytest.approx([X.mean(), X.var()], rel=1e-2)
    assert fit.optimality is Optimality.UNKNOWN


def test_a_regression_on_many_columns_is_proved():
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((40, 17))).add_prefix("x").round(2)
    mean = " + ".join(f"b{k}*x{k}" for k in range(1, 17))
    fit = Likelihood(
        f"-log(v)/2 - (x0 - ({mean}))^2/(2*v)", [f"b{k}" for k in range(1, 17)] + ["v"], table
    ).fit()
    assert fit.params.to_numpy()[:-1] == pytest.approx(np.linalg.lstsq(table.iloc[:, 1:], table["x0"])[0])
    assert fit.optimality is Optimality.PROVED


def test_a_sum_of_parameters_is_not_identified():
    fit = Likelihood("-(x - a - b)^2", "a b", {"x": X}).fit()
    assert fit.outcome is Outcome.NOT_IDENTIFIED
    assert fit.direction["a"] == pytest.approx(-fit.direction["b"])
    assert (fit.llf, fit.optimality) == (pytest.approx(-6 * X.var()), Optimality.PROVED)


def test_an_unused_parameter_is_not_identified():
    fit = Likelihood("-(a - 1)^2", "a b").fit()
    assert (fit.outcome, fit.optimality) == (Outcome.NOT_IDENTIFIED, Optimality.PROVED)
    assert fit.direction == {"a": 0, "b": 1}
    assert Likelihood("3", "a b").fit().llf == 3
    assert Likelihood("a", "a b").fit().outcome is Outcome.NO_MAXIMUM


def test_a_product_of_parameters_is_not_identified():
    fit = Likelihood("3*log(a*b) + 7*log(1 - a*b)", "a b", where=["0 <= a <= 1", "0 <= b <= 1"]).fit()
    assert fit.outcome is Outcome.NOT_IDENTIFIED
    assert fit.llf == pytest.approx(3 * math.log(0.3) + 7 * math.log(0.7))


def test_a_large_concave_likelihood_needs_no_roots():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, (300, 2))
    y = rng.poisson(2 + x @ [1, 0.5])
    fit = Likelihood(
        "y*log(a + b*u + c*w) - a - b*u - c*w", "a b c", {"y": y, "u": x[:, 0], "w": x[:, 1]}
    ).fit()
    with pytest.warns(Warning):
        peer = sm.GLM(y, sm.add_constant(x), sm.families.Poisson(sm.families.links.Identity())).fit(tol=1e-13)
    assert fit.params.to_numpy() == pytest.approx(peer.params)
    assert fit.optimality is Optimality.PROVED


@pytest.mark.parametrize("seed", range(12))
def test_no_point_of_a_box_beats_the_estimate(seed):
    c = np.random.default_rng(seed).integers(-5, 6, 7)
    text = (
        f"{c[0]}*a^3 + {c[1]}*a*b + {c[2]}*b^2 + {c[3]}*a + {c[4]}*b + {c[5]}*a^2*b + {c[6]}*log(3 + a + b)"
    )
    model = Likelihood(text, "a b", where=["-1 <= a <= 1", "-1 <= b <= 1", "a^2 + b^2 <= 3/2"])
    fit = model.fit()
    grid = np.linspace(-1, 1, 41)
    assert max(model.loglik([a, b]) for a in grid for b in grid) <= fit.llf + 1e-9
    assert model.loglik(fit.params) == pytest.approx(fit.llf)
    assert fit.optimality is not Optimality.UNKNOWN


def test_equations_are_polynomials_with_multipliers():
    model = Likelihood("2*log(a) + 3*log(b)", "a b", subject_to="a + b = 1")
    assert model.equations().variables[:3] == ("a", "b", "lambda1")
    assert not model.equations().denominators
    assert model.solve().points == pytest.approx(np.array([[0.4, 0.6, 5]]))
    assert Likelihood(CAUCHY, "m", {"x": [1, 1, 4]}).ml_degree() == 5


def test_bootstrap_and_many_data_sets():
    fit = Likelihood(NORMAL, "m v", {"x": X}).fit()
    assert fit.bootstrap(60).bse["m"] == pytest.approx(fit.bse["m"], rel=0.4)
    fits = Likelihood.fit_many([{"x": X}, {"x": 2 * X}], loglik=NORMAL, parameters="m v")
    assert fits[1].params["m"] == pytest.approx(2 * X.mean())
    sites = pd.DataFrame({"x": X, "site": list("aaabbb")}).groupby("site")
    means = Likelihood.fit_many(sites, loglik=NORMAL, parameters="m v").to_frame()["m"]
    assert means.to_dict() == pytest.approx(sites["x"].mean().to_dict())


def test_a_profile_interval_follows_an_equality():
    fit = Likelihood("20*log(a) + 30*log(b) + 50*log(c)", "a b c", subject_to="a + b + c = 1").fit()
    a = fit.conf_int(method="profile").loc["a"].to_numpy()
    assert 2 * (20 * np.log(0.2 / a) + 80 * np.log(0.8 / (1 - a))) == pytest.approx(3.841459, abs=1e-3)


def test_random_effects_meta_analysis():
    rng = np.random.default_rng(0)
    y, v = rng.normal(0, 3, 15).round(2), rng.uniform(0.1, 2, 15).round(2)
    fit = Likelihood("-log(t + v)/2 - (y - m)^2/(2*(t + v))", "m t", {"y": y, "v": v}, "t >= 0").fit()
    weights = 1 / (v + np.linspace(0, 30, 30_001)[:, None])
    means = (weights @ y / weights.sum(axis=1))[:, None]
    assert fit.llf == pytest.approx((np.log(weights) - weights * (y - means) ** 2).sum(axis=1).max() / 2)
    assert fit.optimality is not Optimality.UNKNOWN


def test_hundreds_of_poles_agree_with_the_cauchy_model():
    x = np.random.default_rng(0).standard_cauchy(150) * 5
    fit, peer = Likelihood(CAUCHY, "m", {"x": x}).fit(), CauchyLocation(x).fit()
    assert fit.critical_points["m"].tolist() == pytest.approx(peer.critical_points["mu"].tolist())
    assert (fit.llf, fit.optimality, len(fit.roots)) == (pytest.approx(peer.llf), Optimality.PROVED, 299)


@pytest.mark.parametrize("more", ["log(4 + (x + m)^2)/2", "1/(1 + (x - m)^2)"])
def test_hundreds_of_poles_of_other_kinds(more):
    x = np.random.default_rng(1).standard_cauchy(60) * 5
    model = Likelihood(f"-log(1 + (x - m)^2) + {more}", "m", {"x": x})
    fit, grid = model.fit(), np.linspace(-30, 30, 3001)
    heights = np.array([model.loglik([m]) for m in grid])
    maxima = fit.critical_points.query("kind == 'maximum' and -30 < m < 30")["m"]
    assert sorted(maxima) == pytest.approx(grid[1:-1][np.diff(np.sign(np.diff(heights))) < 0], abs=0.02)
    assert fit.optimality is Optimality.PROVED


def test_a_large_likelihood_is_refused_with_its_paths():
    data = dict(zip("xyz", np.random.default_rng(0).standard_normal((3, 200)), strict=True))
    with pytest.raises(InputError, match="10,587,199 paths"):
        Likelihood("-log(1 + (y - a - b*x - c*z)^2)", "a b c", data).solve()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("log(a) - z", "a"), "z"),
        (("__import__('os').getcwd()", "a"), "."),
        (("-(x - a)^2", "a", {"x": [1, math.nan]}), "missing value"),
        (("-(x - a)^2", "a", [1, 2]), "name its columns"),
        (("-(x - a*y)^2", "a", {"x": [1, 2], "y": [1]}), "one length"),
        (("-a^2", "a", {"a": [1]}), "both a parameter"),
        (("-a^2/x", "a", {"x": [1, 0]}), "row 1"),
        (("-a^2*log(x)", "a", {"x": [2, -1]}), "row 1"),
        (("-a^2", "a", None, ["a > 1", "a < 0"]), "No parameters satisfy"),
        (("-a^2", []), "at least one"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        Likelihood(*arguments).fit()


@pytest.mark.parametrize("loglik", ["a*log(a)", "log(a)^2", "log(log(a))", "exp(a)"])
def test_only_algebraic_likelihoods_have_roots(loglik):
    with pytest.raises(InputError, match="not algebraic"):
        Likelihood(loglik, "a").solve()
