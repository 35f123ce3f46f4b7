"""The outcome of a search of a formula, where the ends of the climbs mislead."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from algestim.inference.fit import Fit
from algestim.models import Likelihood, Optimality, Outcome
from benchmarks import check_outcomes

IN_P = "lgamma(k + r) - lgamma(r) - lgamma(k + 1) + r*log(p) + k*log(1 - p)"
IN_MEAN = "lgamma(k + r) - lgamma(r) - lgamma(k + 1) + r*log(r/(r + m)) + k*log(m/(r + m))"


def fitted(*arguments, effort=1, **more):
    return Likelihood(*arguments, **more).fit(workers=1, effort=effort)


@pytest.mark.parametrize("seed", range(4))
def test_the_long_valley_of_box_and_cox_has_its_maximum(seed):
    y = 1000 * np.random.default_rng(seed).normal(1, 0.18, 60) ** (1 / 3)
    fit = fitted("-log(s) - ((y^l - 1)/l - m)^2/(2*s^2) + (l - 1)*log(y)", "l m s", {"y": y})
    assert fit.llf == pytest.approx(stats.boxcox_llf(stats.boxcox(y)[1], y) - 30, abs=1e-6)
    assert fit.outcome is Outcome.INTERIOR


def test_a_predictor_in_seconds_since_1970():
    minutes = np.arange(30.0)
    y = np.random.default_rng(0).poisson(np.exp(1 + minutes / 20))
    near, far = (
        fitted("y*(a + b*x) - exp(a + b*x)", "a b", {"x": start + 60 * minutes, "y": y})
        for start in (0, 1.7e9)
    )
    assert far.params["b"] == pytest.approx(near.params["b"], rel=1e-3)
    assert far.llf == pytest.approx(near.llf, abs=1e-6)


def test_a_plateau_is_no_estimate():
    rows = {"x": [*range(10), 4], "y": [0] * 5 + [1] * 6}
    fit = fitted("y*(a + b*x) - log(1 + exp(a + b*x))", "a b", rows)
    assert fit.outcome is Outcome.NO_MAXIMUM
    assert fit.direction == pytest.approx({"a": -1, "b": 0.25}, abs=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_counts_with_too_little_spread_have_no_negative_binomial_estimate(seed):
    k, n = np.unique(np.random.default_rng(seed).binomial(10, 0.5, 100), return_counts=True)
    assert fitted(IN_P, "r p", {"k": k}, weights=n, effort=0.3).outcome is Outcome.NO_MAXIMUM


@pytest.mark.parametrize(
    ("text", "where", "direction"),
    [
        ("-exp(a^2)", "a^2 + 2*b^2 < 9", [0, 1]),
        ("3*log(a + b) - 2*exp(a + b)", ["a >= 0", "b >= 0", "a + 2*b <= 3"], [1, 1]),
    ],
)
def test_a_barrier_hides_no_ridge(text, where, direction):
    fit = fitted(text, "a b", where=where)
    assert fit.outcome is Outcome.NOT_IDENTIFIED
    assert np.abs(list(fit.direction.values())) == pytest.approx(direction, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "where"),
    [("-(exp(a) - 2)^4 - b^4", "a^2 + b^2 <= 4"), ("-exp(a^2 + b^2)", ["a >= 0", "a + b <= 4"])],
)
def test_a_flat_maximum_within_walls_is_no_ridge(text, where):
    assert fitted(text, "a b", where=where).has_estimate


def test_rounding_is_no_mode():
    k, n = np.array([0, 1, 2, 3, 9]), np.array([40, 20, 10, 5, 2])
    few, many = (fitted(IN_MEAN, "r m", {"k": k}, ["r > 0", "m > 0"], weights=w) for w in (n, n * 10**7))
    assert many.params.to_numpy() == pytest.approx(few.params.to_numpy(), rel=1e-6)
    assert many.llf == pytest.approx(few.llf * 1e7)


@pytest.mark.parametrize("seed", range(3))
def test_ends_that_only_rounding_tells_apart_are_one_mode(seed):
    x = np.random.default_rng(seed).beta(900, 30000, 80)
    text = "lgamma(a + b) - lgamma(a) - lgamma(b) + (a - 1)*log(x) + (b - 1)*log(1 - x)"
    assert fitted(text, "a b", {"x": x}).modes == 1


def test_a_climb_that_outruns_an_equation_is_left_out():
    fit = fitted("exp(x + y)", "x y", subject_to=["x^2 + y^2 = 1", "2*x^2 + 2*y^2 = 2"])
    assert fit.llf == pytest.approx(math.exp(math.sqrt(2)))


@pytest.mark.parametrize(
    ("text", "curve", "highest"),
    [
        ("-exp(x + 1) - y^2", "y^2 = x^3", -math.e),
        ("-exp((x + 0.1)^2 + y^2)", "y^2 = x^2*(x - 1)", -math.exp(0.01)),
    ],
)
def test_a_maximum_at_a_singular_point(text, curve, highest):
    fit = fitted(text, "x y", where=["-2 <= x <= 2", "-3 <= y <= 3"], subject_to=curve)
    assert (fit.outcome, fit.llf) == (Outcome.BOUNDARY, pytest.approx(highest))
    assert fit.bse.isna().all()


@pytest.mark.parametrize(("angle", "period"), [("x - m", 2 * math.pi), ("2*pi*(x - m)/24", 24)])
def test_an_angle_is_proved_and_reported_in_one_turn(angle, period):
    x = np.random.default_rng(0).vonmises(3, 2, 40)
    fit = fitted(f"2*cos({angle}) - {math.log(special.i0(2))}", "m", {"x": x * period / (2 * math.pi)})
    assert fit.params["m"] == pytest.approx(np.angle(np.exp(1j * x).sum()) * period / (2 * math.pi))
    assert (fit.optimality, fit.modes) == (Optimality.PROVED, 1)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("cos(m - 5) + cos((m - 5)/3)", 5),
        ("cos(m - 9) + 1/(1 + (m - 9)^2)", 9),
        ("cos(m - 9) + cos((m - 9)/sqrt(50)) - (m - 9)^2/1000", 9),
    ],
)
def test_the_turn_is_that_of_the_whole_formula(text, place):
    fit = fitted(text, "m")
    assert (fit.params["m"], fit.llf_bound) == pytest.approx((place, 2), abs=2e-6)


@pytest.mark.parametrize(
    "text",
    [
        "exp(b/9)/(b - 1.4)^2",
        "-1/tanh(b)",
        "(b^2*exp(a))^(-1/2)",
        "exp(a/9)/(b - 0.7*a - 0.1)^2",
        "sqrt(tanh(a)/log(a + 0.1))",
    ],
)
def test_a_pole_is_no_estimate_and_no_ridge(text):
    fit = fitted(f"{text} - (a - b)^2", "a b", where=["0 <= a <= 3", "-1 <= b <= 3"], effort=0.02)
    assert fit.outcome is Outcome.NO_MAXIMUM


def test_a_search_that_comes_second_has_a_small_budget(monkeypatch):
    model, efforts = Likelihood("1/(1 + (a - 1)^2 + b^2) + 2/(1 + (a + 2)^2 + (b - 1)^2)", "a b"), []
    search = model.search_real
    monkeypatch.setattr(model, "search_real", lambda given: efforts.append(given["effort"]) or search(given))
    assert model.fit(workers=1).optimality is Optimality.PROVED
    assert efforts == [0.05]


def test_overflow_is_no_estimate():
    assert (
        fitted("exp(a/2) - a^2 - 1/sqrt(log(1 + (a + b)^2)) - b^2", "a b", effort=0.02).outcome
        is Outcome.NO_MAXIMUM
    )


def test_a_removable_singularity_is_no_pole():
    fit = fitted("sin(a - 1.1)/(a - 1.1)", "a", where="-9 <= a <= 9", effort=0.02)
    assert fit.llf == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "names", "where", "height", "dimension"),
    [
        ("-(a - 1)^2*exp(b)", "a b", (), 0, 1),
        ("-(a - 100)^2*exp(b)", "a b", (), 0, 1),
        ("-exp(a^2)", "a b c", "a^2 + 2*b^2 + c^2 < 9", -1, 2),
        ("500*(a + b) - exp(c^2)", "a b c", "a + b <= 1", 499, 1),
    ],
)
def test_a_height_that_a_finite_point_reaches_is_a_maximum(text, names, where, height, dimension):
    fit = fitted(text, names, where=where, effort=0.1)
    assert (fit.outcome, fit.dimension) == (Outcome.NOT_IDENTIFIED, dimension)
    assert fit.llf == pytest.approx(height, abs=1e-7)


def test_flat_peaks_of_equal_height_are_ties():
    fit = fitted("-(exp(a^2) - 2)^4", "a", effort=0.1)
    assert [fit.params["a"], *fit.ties.a] in [
        pytest.approx(way * math.sqrt(math.log(2)) * np.array([1, -1]), abs=1e-3) for way in (1, -1)
    ]


@pytest.mark.parametrize(
    "seed", [9, 18, 31, 37, 40, 43, 117, 142, 147, 307, 732, 1012, 1258, 2063, 2080, 2171]
)
def test_formulas_that_are_built_to_have_an_outcome(seed):
    assert check_outcomes.check(seed) == check_outcomes.case(seed).kind


@pytest.mark.parametrize("seed", [7011, 7055, 7127, 7153, 7232, 7291, 7443, 7472, 7607, 7735, 7847, 7997])
def test_winding_valleys_curved_walls_and_odd_units(seed):
    assert check_outcomes.check(seed).removesuffix(", with no dimension") == check_outcomes.case(seed).kind


def by_real_search(text, names, where=()):
    model, options = Likelihood(text, names, where=where), {"workers": 1, "effort": 0.3}
    return Fit(model, model.search_real(options), options)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3, 1e5])
@pytest.mark.parametrize(
    ("weight", "misfit", "top"),
    [
        (
            "1/(1 + exp(C - 0.3))",
            "exp(a + 0.1 - sin(C)) - (a + 0.1 - sin(C)) - 1 + exp((b - 0.2)^2) - 1 + (C - 0.3)^4",
            [math.sin(0.3) - 0.1, 0.2, 0.3],
        ),
        (
            "exp(0.8 - C)",
            "log(1 + (a - 0.1 + C/2)^2) + exp((b + 0.7 - sin(C))^2) - 1 + (C - 0.8)^4",
            [-0.3, math.sin(0.8) - 0.7, 0.8],
        ),
        ("exp(-C)", "(a - sin(C))^2 + b^2 + atan(C)^2", [0, 0, 0]),
    ],
)
def test_a_peak_as_high_as_a_plateau_is_an_estimate_in_any_units(weight, misfit, top, unit):
    fit = by_real_search(f"250 - {weight}*({misfit})".replace("C", f"({unit}*c)"), "a b c")
    assert fit.outcome is Outcome.INTERIOR
    assert fit.params.to_numpy() * [1, 1, unit] == pytest.approx(top, abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "-3 - exp(0.2 - b)*(exp(a + 0.8 + b/2) - (a + 0.8 + b/2) - 1) - log(1 + exp(b - 0.2))",
        "-(a + 0.8 - sin(b/1000))^2/(1 + (b/1000 - 0.6)^2) - log(1 + exp(b/1000 - 0.6))",
    ],
)
def test_a_climb_that_is_stuck_where_others_still_rise_shows_no_ridge(text):
    assert by_real_search(text, "a b").outcome is Outcome.NO_MAXIMUM


def test_a_profile_that_rises_until_sines_have_no_digits_left_is_an_escape():
    text = "-(exp((a - 0.2 - sin(b))^2) - 1) - (pi/2 - atan(b - 0.6))"
    assert by_real_search(text, "a b").outcome is Outcome.NO_MAXIMUM


def test_rounding_on_a_plateau_is_not_taken_for_small_units():
    text = "-atan(a + 0.3 - sin(100000*b))^2/(1 + (100000*b + 0.9)^2) - log(1 + exp(100000*b + 0.9))"
    assert by_real_search(text, "a b").outcome is Outcome.NO_MAXIMUM


def test_a_plateau_beside_a_peak_at_the_origin_is_not_taken_for_small_units():
    fit = by_real_search("-exp(-100000*b)*((a - sin(100000*b))^2 + atan(100000*b)^2)", "a b")
    assert fit.params.tolist() == pytest.approx([0, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("text", "names", "where"),
    [
        ("-3 - (exp((a - 0.9)^2) - 1)/(1 + (b + 0.6)^2)", "a b", "a^2 + 2*b^2 < 16"),
        ("250 - log(1 + (a + 0.4)^2)/(1 + exp(c - 0.1))", "a b c", "a^2 + 2*b^2 + 3*c^2 < 16"),
        ("250 - (a - 0.3)^2/(1 + exp(c - 0.3))", "a b c", "a^2 + 2*b^2 + 3*c^2 >= 1"),
        ("250 - (exp((a + 0.8)^2) - 1)/(1 + exp(b + 0.9))", "a b", "a^2 + 2*b^2 <= 16"),
        ("250 - exp(c + 0.3)*log(1 + (a + 0.1 - sin(c))^2)", "a b c", "a^2 + 2*b^2 + 3*c^2 >= 1"),
    ],
)
def test_a_climb_that_creeps_along_a_wall_is_no_escape(text, names, where):
    assert by_real_search(text, names, where).outcome is Outcome.NOT_IDENTIFIED


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_a_ridge_that_runs_into_an_open_edge(unit):
    rng = np.random.default_rng(1)
    data = {"x": unit * rng.normal(size=60), "y": rng.integers(2, size=60)}
    fit = fitted("y*(a + b*x)/s - log(1 + exp((a + b*x)/s))", "a b s", data, "s > 0", effort=0.1)
    assert fit.outcome is Outcome.NOT_IDENTIFIED


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_a_variance_that_fades_below_rounding_is_no_ridge(unit):
    rng = np.random.default_rng(1)
    data = {"y": unit * rng.normal(0, 0.5, 60), "v": unit**2 * rng.uniform(1, 2, 60)}
    fit = fitted("-log(v + exp(t))/2 - (y - m)^2/(2*(v + exp(t)))", "m t", data, effort=0.1)
    assert (fit.outcome, fit.direction["t"]) == (Outcome.NO_MAXIMUM, -1)


@pytest.mark.parametrize("seed", range(3))
def test_a_dispersion_that_rounding_stops_short_of_zero_is_no_estimate(seed):
    k = np.random.default_rng(seed).binomial(8, 0.5, 60)
    fit = fitted(IN_MEAN.replace("r", "(1/d)"), "d m", {"k": k}, ["d > 0", "m > 0"], effort=0.1)
    assert fit.outcome is Outcome.NO_MAXIMUM


@pytest.mark.parametrize("seed", [14, 16, 17])
def test_rounding_that_grows_with_the_degrees_of_freedom_is_no_peak(seed):
    y = np.random.default_rng(seed).uniform(1, 3, 60)
    text = "lgamma((V + 1)/2) - lgamma(V/2) - v/2 - log(s) - (V + 1)/2*log(1 + ((y - m)/s)^2/V)"
    fit = fitted(text.replace("V", "exp(v)"), "m s v", {"y": y}, "v >= 0", effort=0.1)
    assert (fit.outcome, fit.direction["v"]) == (Outcome.NO_MAXIMUM, 1)


@pytest.mark.parametrize(("rows", "where"), [(100, ()), (9000, "s > 0")])
def test_the_spike_of_a_weibull_law_with_a_threshold(rows, where):
    x = 10 + 4 * np.random.default_rng(0).weibull(3, rows)
    text = "log(k/s) + (k - 1)*log((x - m)/s) - ((x - m)/s)^k"
    fit = fitted(text, "k s m", {"x": x}, where, effort=0.02)
    assert (fit.outcome, fit.llf, fit.direction["m"]) == (Outcome.NO_MAXIMUM, math.inf, 1)
    assert f"as m tends to {x.min():.10g}" in fit.reason
    shape, place, scale = stats.weibull_min.fit(x, 3, loc=10, scale=4)
    bounded = fitted(text, "k s m", {"x": x}, "k >= 1", effort=0.02)
    assert bounded.params.tolist() == pytest.approx([shape, scale, place], rel=1e-3)


@pytest.mark.parametrize("text", ["-a^0.001", "1/(1e-30 + (a - 0.3)^2)/1e30", "a^0.02*log(1/a)/99"])
def test_a_steep_rise_that_ends_is_no_pole(text):
    assert fitted(f"{text} - exp(a)", "a", where="0 <= a <= 1", effort=0.02).llf != math.inf


@pytest.mark.parametrize(
    ("text", "law", "fixed"),
    [
        ("-a*log(b) - lgamma(a) + (a - 1)*log(x) - x/b", stats.gamma, {}),
        (
            "lgamma(a + b) - lgamma(a) - lgamma(b) + (a - 1)*log(x) + (b - 1)*log(1 - x)",
            stats.beta,
            {"fscale": 1},
        ),
    ],
)
def test_gamma_and_beta_samples_are_proved_without_bounds(text, law, fixed):
    x = np.random.default_rng(0).beta(2, 5, 50)
    fit = fitted(text, "a b", {"x": x})
    assert fit.llf == pytest.approx(law.logpdf(x, *law.fit(x, floc=0, **fixed)).sum())
    assert fit.optimality is Optimality.PROVED


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_a_burr_sample_has_no_pole(unit):
    """With c near zero, its likelihood rises like a logarithm as s falls, for hundreds of powers of ten."""
    x = unit * stats.burr12.rvs(3, 1, size=60, random_state=0)
    text = "log(c*k/s) + (c - 1)*log(x/s) - (k + 1)*log(1 + (x/s)^c)"
    assert fitted(text, "c k s", {"x": x}, ["c > 0", "k > 0", "s > 0"], effort=0.1).has_estimate


@pytest.mark.parametrize(("seed", "unit"), [(0, 1), (1, 100), (2, 0.01)])
def test_the_spike_at_the_end_of_an_extreme_value_law(seed, unit):
    """With a shape below -1, the density is infinite where the support ends."""
    x = unit * stats.genextreme.rvs(-0.1, 5, 2, 60, random_state=seed)
    text = "-log(s) - (1 + 1/k)*log(1 + k*(x - m)/s) - (1 + k*(x - m)/s)^(-1/k)"
    assert fitted(text, "k m s", {"x": x}, "s > 0", effort=0.1).outcome is Outcome.NO_MAXIMUM
    shape, *others = stats.genextreme.fit(x, -0.1, loc=5 * unit, scale=2 * unit)
    bounded = fitted(text, "k m s", {"x": x}, ["s > 0", "-0.9 <= k <= 2"], effort=0.1)
    assert bounded.params.tolist() == pytest.approx([-shape, *others], rel=1e-2)


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
def test_a_negative_binomial_regression_has_no_pole(seed):
    """With a mean that underflows, the likelihood seems to rise without end as r falls."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=60)
    k = rng.negative_binomial(2, 2 / (2 + np.exp(1 + x / 2)))
    text = (
        "lgamma(k + r) - lgamma(r) - lgamma(k + 1) + r*log(r) + k*(a + b*x) - (k + r)*log(r + exp(a + b*x))"
    )
    best = optimize.minimize(
        lambda p: -stats.nbinom.logpmf(k, p[2], p[2] / (p[2] + np.exp(p[0] + p[1] * x))).sum(), [1, 0.5, 2]
    )
    fit = fitted(text, "a b r", {"k": k, "x": x}, "r > 0", effort=0.1)
    assert fit.params.tolist() == pytest.approx(best.x, rel=1e-4)
