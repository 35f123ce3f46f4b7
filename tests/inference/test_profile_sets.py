"""Profile sets against roots and grids that are worked out here by other means."""

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import chi2

import algestim as ae
from algestim.inference.profiles.intervals import profiler_at
from algestim.inference.profiles.sets import EVALUATIONS_PER_END
from algestim.inference.wald import ranged_limits
from tests.models.problems import PROBLEMS
from tests.search.toys import Formula, Toy

FREE, DROP = (-np.inf, np.inf), chi2.ppf(0.95, 1) / 2


def crossings(profile, top, grid):
    signs = np.sign([profile(value) - top + DROP for value in grid])
    return [
        brentq(lambda v: profile(v) - top + DROP, *grid[k : k + 2]) for k in np.flatnonzero(np.diff(signs))
    ]


def test_a_normal_sample_has_the_known_intervals():
    fit = Toy("-3*log(y) - 3*((x - 1)**2 + 2)/y", [FREE, (0, np.inf)]).fit()
    half = np.sqrt(2 * np.expm1(DROP / 3))
    variance = crossings(lambda v: -3 * np.log(v) - 6 / v, fit.llf, np.geomspace(0.01, 100))
    np.testing.assert_allclose(fit.conf_int(method="profile"), [[1 - half, 1 + half], variance], rtol=1e-6)
    # By default the mean, whose range is free, gets Wald's interval.
    np.testing.assert_allclose(fit.conf_int(), [fit.wald_limits()[0], variance], rtol=1e-6)
    assert fit.conf_int(method="wald").loc["y", 0] < 0


@pytest.mark.parametrize("depth", [1.0, 1.8, 2.2, 6.0])
def test_rival_modes_give_pieces(depth):
    fit = Toy(f"-{depth}*(x**2 - 1)**2 + x/5 - 4*(y - x)**2", [FREE] * 2).fit()
    expected = crossings(lambda x: -depth * (x**2 - 1) ** 2 + x / 5, fit.llf, np.linspace(-3, 3, 999))
    assert len(expected) == (2 if depth < 1.5 else 4)
    assert np.ravel(fit.conf_set("x")) == pytest.approx(expected, abs=1e-6)
    assert fit.conf_int().loc["x"].tolist() == pytest.approx([expected[0], expected[-1]], abs=1e-6)
    assert ("in pieces" in fit.summary()) == (len(expected) == 4)


def test_the_profile_takes_the_best_branch_of_the_other_parameters():
    """Far from the mode, y does better in a second valley, which holds no mode of its own."""
    text = "-x**2/2 - y**2*(y - 2)**2 + (x/2 - 1/2)*y**2*exp(-y**2/4)"
    height = Formula(text, [FREE] * 2)
    ys = np.linspace(-2, 4, 6001)
    fit = Toy(text, [FREE] * 2).fit()
    profile = lambda x: height.derivatives(np.c_[0 * ys + x, ys]).values.max()  # noqa: E731
    assert np.ravel(fit.conf_set("x")) == pytest.approx(
        crossings(profile, fit.llf, np.linspace(-4, 5)), abs=1e-4
    )


def test_a_parameter_that_is_no_coordinate():
    class Products(Formula):
        def params(self, points):
            return np.c_[points[:, 0] ** 2 * points[:, 1], points[:, 1]]

    model = Toy("-4*(x**2*y + 1/10)**2 - 20*(log(y) - 1)**2 + x**2*y/2", [(0, np.inf)] * 2)
    model.formula.__class__ = Products
    model.chart = lambda params: (model.formula, np.array([(params[0] / params[1]) ** 0.5, params[1]]))
    fit = model.fit()
    assert (fit.outcome.name, fit.params["x"]) == ("BOUNDARY", 0)
    assert np.isnan(fit.bse["x"])
    assert fit.bse["y"] == pytest.approx(np.e / 40**0.5)
    upper = crossings(lambda v: -4 * (v + 0.1) ** 2 + v / 2, fit.llf, np.linspace(0, 3))
    assert fit.conf_int().loc["x"].tolist() == pytest.approx([0, *upper], abs=1e-6)


def test_a_product_of_two_coordinates_that_are_both_zero():
    """As is the covariance of two random effects, where the estimate has neither."""

    class Product(Formula):
        def params(self, points):
            return np.c_[points.prod(axis=1), points[:, 1]]

    model = Toy("-x**2 - y**2", [FREE] * 2)
    fit = model.fit()
    model.formula.__class__, model.chart = Product, lambda _: (model.formula, np.zeros(2))
    assert fit.conf_set("x") == [pytest.approx((-DROP / 2, DROP / 2), rel=1e-5)]


def test_a_ratio_has_fiellers_two_rays():
    class Ratio(Formula):
        def params(self, points):
            return np.c_[points[:, 0] / points[:, 1], points[:, 1]]

    model = Toy("-(x - 6)**2/2 - (y - 1)**2/2", [FREE] * 2)
    fit = model.fit()
    model.formula.__class__, model.chart = Ratio, lambda _: (model.formula, np.array([6.0, 1.0]))
    low, high = sorted(np.roots([1 - 2 * DROP, -12, 36 - 2 * DROP]))
    assert np.ravel(fit.conf_set("x")) == pytest.approx([-np.inf, low, high, np.inf], rel=1e-4)


def test_a_branch_far_from_every_mode():
    """The expected end is the best of many constrained searches by scipy."""
    fit = PROBLEMS["sur"](np.random.default_rng(101)).model.fit()
    assert fit.conf_set("beta2_2")[-1][1] == pytest.approx(3.5773, abs=1e-3)


def test_the_dip_between_a_wide_mode_and_a_narrow_one():
    effects, variances = np.array([0, 0, 3.2]), np.array([1e-5, 1e-5, 0.6])
    fit = ae.models.MetaAnalysis(effects, variances).fit()

    def profile(tau2):
        return fit.model.loglik([np.average(effects, weights=1 / (variances + tau2)), tau2])

    expected = crossings(profile, fit.llf, np.geomspace(1e-8, 1e3, 60))
    assert len(expected) == 3
    assert np.ravel(fit.conf_set("tau2")) == pytest.approx([0, *expected], rel=1e-4)


def test_default_profiles_that_run_long_give_way_to_wald(monkeypatch):
    monkeypatch.setattr("algestim.inference.profiles.profiling._STEP_PRICE", 1)
    fit = Toy("-3*log(y) - 3*((x - 1)**2 + 2)/y", [FREE, (0, np.inf)]).fit()
    assert fit.intervals().is_profile == [False, False]
    np.testing.assert_allclose(fit.conf_int(), fit.ranged_limits())
    assert fit.intervals(method="profile").is_profile == [True, True]


def test_a_plotted_profile_has_no_spikes_from_lower_branches():
    figure = PROBLEMS["arma-11"](np.random.default_rng(200)).model.fit().plot("mean")
    heights = figure.axes[0].lines[0].get_ydata()
    assert np.nanmax(np.abs(np.diff(heights))) < 0.2


def test_a_variance_that_could_be_zero_has_exactly_that_limit():
    fit = PROBLEMS["mixed"](np.random.default_rng(202)).model.fit()
    assert fit.conf_int().loc["var((Intercept)|a)", 0] == 0


def test_a_set_can_reach_an_end_of_the_range_or_infinity():
    assert Toy("-(x - 1/2)**2", [(0, 1)]).fit().conf_set("x") == [(0, 1)]
    low, high = Toy("1/(1 + x**2) - exp(-x)", [FREE]).fit().conf_set(0)[0]
    best = -minimize_scalar(lambda x: np.exp(-x) - 1 / (1 + x**2), (0, 1)).fun
    assert [low] == pytest.approx(crossings(lambda x: 1 / (1 + x**2) - np.exp(-x), best, np.linspace(-3, 0)))
    assert high == np.inf


def test_ranged_limits_are_walds_on_the_log_and_logit_scales():
    ranges = np.array([FREE, (0, np.inf), (-np.inf, 1), (-1, 1)])
    limits = ranged_limits(np.array([1, 2, -1, 0.9]), np.array([1, 3, 3, 0.19]), ranges, 0.05)
    z = 1.959963985 * np.array([-1, 1])
    expected = [1 + z, 2 * np.exp(1.5 * z), 1 - 2 * np.exp(-1.5 * z), np.tanh(np.arctanh(0.9) + z)]
    np.testing.assert_allclose(limits, expected)


def test_unknown_methods_and_names_are_refused():
    fit = Toy("-x**2", [FREE]).fit()
    with pytest.raises(ae.InputError, match="profile"):
        fit.conf_int(method="bootstrap")
    with pytest.raises(ae.InputError, match="no parameter 'mu'"):
        fit.conf_set("mu")


def test_a_parameter_on_the_boundary_is_the_last_to_lose_its_profile(monkeypatch):
    fit = ae.models.MixedLM("y ~ 1 + (1 | g)", {"y": [1, 5, 2, 4, 3, 3.5], "g": list("aabbcc")}).fit()
    one = 2 * EVALUATIONS_PER_END * profiler_at(fit, fit.best).price
    monkeypatch.setattr("algestim.inference.profiles.intervals.MEDIUM_BUDGET", 1.5 * one)
    monkeypatch.setattr("algestim.inference.profiles.profiling._STEP_PRICE", 0)
    monkeypatch.setattr("algestim.inference.profiles.sets._RESTARTS", 0)
    assert fit.intervals().is_profile == [False, True, False]


def test_a_parameter_that_an_equation_fixes_has_no_width():
    fit = ae.models.Likelihood("-(x - m)^2", "m", {"x": [0, 3]}, "m = 1").fit()
    assert fit.conf_int().to_numpy().tolist() == [[1, 1]]


def test_delta_intervals_stay_in_the_range_of_the_function():
    fit = ae.models.VarianceComponents([[1, 2, 0], [7, 9, 8], [-6, -5, -3], [0, 1, 3]]).fit()
    found = fit.delta(["var_between/(var_between + var_within)", "mu^2", "exp(mu)", "sin(mu)", "1/mu"])
    ranges = np.array([[0, 1], [0, np.inf], [0, np.inf], [-1, 1], [-np.inf, np.inf]])
    wald = found.conf_int(method="wald").to_numpy()
    assert wald[0, 1] > 1 and wald[1, 0] < 0
    assert found.conf_int().to_numpy() == pytest.approx(
        np.clip(wald, ranges[:, :1], ranges[:, 1:]), abs=1e-12
    )
