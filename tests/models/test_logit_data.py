"""Formulas, weights, grouped counts and missing values in `Logit`, against statsmodels."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from algestim.models import Logit, Outcome
from algestim_bridges.errors import InputError
from tests.cli.running import run

RNG = np.random.default_rng(3)
DATA = pd.DataFrame({"x": RNG.normal(size=80), "site": RNG.choice(["east", "north", "west"], 80)})
DATA["w"], DATA["n"] = RNG.integers(1, 6, 80), RNG.integers(1, 9, 80)
CHANCES = 1 / (1 + np.exp(-DATA.x - (DATA.site == "north")))
DATA["y"], DATA["k"] = RNG.binomial(1, CHANCES), RNG.binomial(DATA.n, CHANCES)
DATA.index = RNG.permutation(80) + 100
NEW = pd.DataFrame({"site": ["west", "east"], "x": [0.3, -2]}, ["a", "b"])
BINOMIAL = sm.families.Binomial()


@pytest.mark.parametrize(
    ("formula", "options", "response", "weights"),
    [
        ("y ~ site * x", {}, "y", None),
        ("y ~ site * x", {"weights": "w"}, "y", DATA.w),
        ("y ~ site * x", {"weights": DATA.w.sort_index()}, "y", DATA.w),
        ("k ~ site * x", {"trials": "n"}, "k + I(n - k)", None),
        ("cbind(k, n - k) ~ site * x", {"weights": "w"}, "k + I(n - k)", DATA.w),
    ],
)
def test_agrees_with_statsmodels(formula, options, response, weights):
    fit = Logit(formula, DATA, **options).fit()
    peer = smf.glm(f"{response} ~ site + x + site:x", DATA, family=BINOMIAL, freq_weights=weights).fit(
        tol=1e-13
    )
    assert_allclose(fit.params, peer.params, 1e-7)
    assert_allclose(fit.bse, peer.bse, 1e-6)
    assert_allclose([fit.llf, fit.model.loglik(fit.params)], peer.llf, 1e-10)
    assert_allclose(fit.fittedvalues, peer.fittedvalues, 1e-7)
    assert_allclose(fit.resid, peer.model.endog - peer.fittedvalues, 1e-6)
    assert_allclose(fit.predict(NEW), peer.predict(NEW), 1e-7)
    assert fit.resid.index.equals(DATA.index)
    assert fit.predict(NEW).index.equals(NEW.index)
    assert fit.optimality.name == "PROVED"
    assert pickle.loads(pickle.dumps(fit)).predict(NEW).equals(fit.predict(NEW))


def test_weights_are_repeated_rows():
    long = DATA.loc[DATA.index.repeat(DATA.w)]
    short, repeated = Logit(DATA.y, DATA[["x"]], weights=DATA.w).fit(), Logit(long.y, long[["x"]]).fit()
    assert (short.nobs, short.llf) == (repeated.nobs, pytest.approx(repeated.llf))
    sandwich = sm.Logit(long.y, sm.add_constant(long.x)).fit(disp=0, cov_type="HC0").cov_params()
    scores, bread = short.model.scores(short.params.to_numpy()), short.cov_params().to_numpy()
    assert_allclose(bread @ scores.T @ scores @ bread, sandwich, 1e-6)
    assert_allclose(short.bootstrap(300).bse, repeated.bse, 0.15)  # without the weights, 1.7 times as large
    objective, point = short.model.chart(short.params.to_numpy())
    values, gradients, _ = objective.derivatives(point[None])
    assert_allclose([*values, *gradients[0]], [short.llf, 0, 0], atol=1e-7)


def test_grouped_counts_have_the_roots_and_the_separation_of_their_rows():
    grouped = Logit([[1, 2], [2, 1], [0, 0], [3, 1]], [0, 1, 2, 3])
    rows = Logit([1, 0, 0, 1, 1, 0, 1, 1, 1, 0], [0, 0, 0, 1, 1, 1, 3, 3, 3, 3])
    assert grouped.equations() == rows.equations()
    separated = Logit([0, 1, 4], [1, 2, 3], trials=[5, 2, 4]).fit()
    assert separated.outcome is Outcome.NO_MAXIMUM
    assert separated.llf == pytest.approx(np.log(0.5))
    assert "9 of the 11" in " ".join(separated.summary().split())
    assert Logit([0, 0, 1, 0], [1, 2, 3, 4], weights=[1, 1, 1, 0]).fit().outcome is Outcome.NO_MAXIMUM


def test_missing_values_are_dropped_only_on_request():
    holed = DATA.astype({"w": float, "site": "category"})
    holed.iloc[3, 0] = holed.iloc[7, 2] = holed.iloc[9, 1] = np.nan
    expected = Logit("y ~ x + site", holed.dropna(), weights="w").fit()
    for arguments, weights in ((("y ~ x + site", holed), "w"), ((holed.y, holed[["x", "site"]]), holed.w)):
        with pytest.raises(InputError, match="missing"):
            Logit(*arguments, weights=weights)
        fit = Logit(*arguments, weights=weights, missing="drop").fit()
        assert_allclose(fit.params, expected.params)
        assert_allclose(fit.predict(NEW), expected.predict(NEW))
        assert fit.fittedvalues.index.equals(holed.dropna().index)
        assert "missing values: 3" in fit.summary()
    plain = Logit([0, 1, None, 0, 1, 1], [1, 2, 3, 4, np.nan, 3], missing="drop").fit()
    assert (plain.names, list(plain.resid.index)) == (("intercept", "x1"), [0, 1, 3, 5])


def test_a_constant_in_the_covariates_is_the_intercept():
    fit = Logit(DATA.y, sm.add_constant(DATA[["x"]])).fit()
    assert fit.names == ("const", "x")
    assert_allclose(fit.params, Logit(DATA.y, DATA.x).fit().params)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Logit("k ~ x", DATA), "give trials"),
        (lambda: Logit("n ~ x", DATA, trials="k"), "more successes"),
        (lambda: Logit("y ~ x", DATA, weights=DATA.w / 2), "whole numbers"),
        (lambda: Logit("y ~ x", DATA, weights=DATA.w[1:]), "same rows"),
        (lambda: Logit("y ~ x", DATA, weights=[1, 2]), "each of 80 rows"),
        (lambda: Logit("y ~ x", DATA, intercept=False), r"0 \+ x"),
        (lambda: Logit("y ~ x"), "DataFrame"),
        (lambda: Logit(DATA.y, DATA.x, weights="w"), "only with a formula"),
        (lambda: Logit(DATA.y, DATA.x, weights=0 * DATA.w), "at least 1 trial"),
        (lambda: Logit(DATA.y, DATA.x, missing="skip"), "'raise' or 'drop'"),
        (lambda: Logit(DATA.y, DATA[["x", "w"]]).fit().predict(NEW), "no column 'w'"),
        (lambda: Logit(DATA.y, DATA.site.astype("category")).fit().predict({"site": ["south"]}), "'south'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    "options",
    [
        "--formula 'K ~ x + site' --trials n --weights w",
        "--formula 'cbind(k, n - k) ~ . - y' --weights w",
        "--response k --predictors x --categorical site --trials n --weights w",
    ],
)
def test_command_line(options):
    result = run(f"fit logit - {options} --json", stdin=DATA.to_csv())
    expected = Logit("k ~ x + site", DATA, trials="n", weights="w").fit()
    assert_allclose(list(json.loads(result.out)["params"].values()), expected.params)
