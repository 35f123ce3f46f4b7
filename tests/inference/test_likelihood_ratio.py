"""Likelihood ratio tests use the law that fits the way in which the models are nested."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import chi2

import algestim as ae
from algestim.inference.nesting import find_nesting
from algestim.models import (
    ARMA,
    SEM,
    GaussianGraph,
    Likelihood,
    Logit,
    MetaAnalysis,
    MixedLM,
    NonlinearRegression,
)
from tests.cli.running import run

EXAMPLES = Path(__file__).parents[2] / "examples"
GROWTH, TRIAL = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("growth", "trial"))


def mixed(terms, reml=False, data=GROWTH):
    return MixedLM(f"height ~ {terms}", data, reml=reml).fit()


def test_a_regular_test_and_the_criteria_match_statsmodels():
    fits = [Logit(TRIAL.cured, TRIAL[columns]).fit() for columns in (["dose", "age"], ["dose"])]
    peers = [
        sm.Logit(TRIAL.cured, sm.add_constant(TRIAL[c])).fit(disp=0) for c in (["dose", "age"], ["dose"])
    ]
    test = fits[0].lr_test(fits[1])
    assert test.statistic == pytest.approx(2 * (peers[0].llf - peers[1].llf))
    assert (test.df, test.pvalue) == (1, pytest.approx(chi2.sf(test.statistic, 1)))
    assert (fits[0].aic, fits[0].bic) == pytest.approx((peers[0].aic, peers[0].bic))
    np.testing.assert_allclose(fits[0].pvalues, peers[0].pvalues, rtol=1e-6)
    robust = peers[0].model.fit(disp=0, cov_type="HC0")
    np.testing.assert_allclose(fits[0].sandwich().bse, robust.bse, rtol=1e-6)
    odds = fits[0].delta("exp(dose)")
    assert odds.bse.iloc[0] == pytest.approx(np.exp(peers[0].params["dose"]) * peers[0].bse["dose"])


def test_a_dropped_variance_takes_a_mixture():
    intercepts = mixed("week + (1 | tray)")
    test = mixed("week + (1 | tray/plant)").lr_test(intercepts)
    assert test.pvalue == pytest.approx(chi2.sf(test.statistic, 1) / 2)
    test = mixed("week + (week | tray)").lr_test(intercepts)
    assert test.pvalue == pytest.approx(chi2.sf(test.statistic, [1, 2]).mean())


def test_a_positive_parameter_held_inside_its_range_does_not():
    data = {"x": np.random.default_rng(0).weibull(1.3, 40)}
    weibull = Likelihood("log(k) - k*log(s) + (k - 1)*log(x) - (x/s)^k", "k s", data, ["k > 0", " s > 0"])
    test = weibull.fit().lr_test(Likelihood("-log(s) - x/s", "s", data, "s > 0").fit())
    assert test.pvalue == pytest.approx(chi2.sf(test.statistic, 1))


def test_other_names_are_no_sign_of_an_edge():
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.normal(size=(200, 1)) + rng.normal(size=(200, 4)), columns=list("abcd"))
    free = "f =~ a + b + c + d"
    test = SEM(free, items).fit().lr_test(SEM(f"{free}; a ~~ v*a; b ~~ v*b", items).fit())
    assert test.pvalue == pytest.approx(chi2.sf(test.statistic, 1))
    assert "could not confirm" in test.law
    chain = GaussianGraph(items, [("a", "b"), ("b", "c"), ("c", "d")]).fit()
    with pytest.raises(ae.InputError, match="not a special case"):
        chain.lr_test(GaussianGraph(items, [("a", "d")]).fit())


@pytest.mark.parametrize(
    "larger, smaller, degrees",
    [
        ("week + (0 + I(week > 2) | plant)", "week + (1 | plant/I(week > 2))", [1]),
        ("week + (0 + I(week > 2) | plant)", "week + (1 | plant)", [1, 2]),
        ("week + (week | plant)", "week + (week || plant)", [1]),
        ("week + I(week^2) + (week | plant)", "I(week^2) + week + (1 | plant)", [1, 2]),
    ],
)
def test_mixed_models_are_nested_by_their_covariances_and_not_their_names(larger, smaller, degrees):
    test = mixed(larger, reml=True).lr_test(mixed(smaller, reml=True))
    assert test.pvalue == pytest.approx(chi2.sf(test.statistic, degrees).mean())


def test_against_no_random_effects():
    fit = mixed("week + (1 | tray)")
    test, plain = fit.lr_test(), sm.OLS(GROWTH.height, sm.add_constant(GROWTH.week)).fit()
    assert test.statistic == pytest.approx(2 * (fit.llf - plain.llf))
    assert test.pvalue == pytest.approx(chi2.sf(test.statistic, 1) / 2)
    assert mixed("week + (week | plant)", reml=True).lr_test(draws=4).pvalue == 0.2
    meta = MetaAnalysis([0.1, 0.9, 0.4, -0.2], [0.04] * 4).fit()
    assert meta.lr_test().statistic == pytest.approx(meta.q - 3 - 3 * np.log(meta.q / 3))
    options = "--formula 'height ~ week + (1 | tray)' --ml --against no-random-effects --json"
    assert run("fit mixed-lm", EXAMPLES / "growth.csv", options).json["lr_test"] == pytest.approx(
        test.to_dict()
    )


def test_a_moderator_is_tested_as_in_least_squares_when_the_variances_are_equal():
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=(2, 12))
    y, variances = x + rng.normal(size=12), np.full(12, 0.04)
    larger, smaller = (MetaAnalysis(y, variances, given, reml=False).fit() for given in (x, None))
    ols = sm.OLS(y, sm.add_constant(x)).fit()
    statistic, pvalue, _ = ols.compare_lr_test(sm.OLS(y, np.ones(12)).fit())
    test = larger.lr_test(smaller)
    assert (test.statistic, test.pvalue) == pytest.approx((statistic, pvalue))
    assert larger.random_effects.tolist() == pytest.approx(ols.resid * (1 - 0.04 * 12 / ols.ssr))
    with pytest.raises(ae.InputError, match="moderator that the larger lacks"):
        MetaAnalysis(y, variances, np.c_[x, x**2], reml=False).fit().lr_test(
            MetaAnalysis(y, variances, other, reml=False).fit()
        )


def test_a_rate_whose_amplitude_is_dropped_needs_a_bootstrap():
    x = np.linspace(0, 5, 30)
    data = {"x": x, "y": 4 * np.exp(-x) + np.random.default_rng(0).normal(size=30)}
    decay = NonlinearRegression("y ~ a + b*exp(-c*x)", "a b c", data).fit()
    assert not find_nesting(decay, NonlinearRegression("y ~ a", "a", data).fit()).is_regular


def test_a_line_has_the_t_tests_and_intervals_of_least_squares():
    fit = NonlinearRegression("height ~ a + b*week", "a b", GROWTH[:9]).fit()
    peer = sm.OLS(GROWTH.height[:9], sm.add_constant(GROWTH.week[:9])).fit()
    np.testing.assert_allclose(fit.pvalues[:2], peer.pvalues, rtol=1e-6)
    for method in None, "profile":
        np.testing.assert_allclose(fit.conf_int(method=method)[:2], peer.conf_int(), rtol=1e-6)


def test_a_mixed_model_has_sandwich_errors_by_its_outermost_groups():
    fit = mixed("week + (1 | tray/plant)")
    design, values = sm.add_constant(GROWTH.week).to_numpy(), fit.params
    same = [GROWTH[name].to_numpy() == GROWTH[name].to_numpy()[:, None] for name in ("plant", "tray")]
    inverse = np.linalg.inv(np.tensordot(values[2:], [*same, np.eye(len(GROWTH))], 1))
    residuals, bread = (
        GROWTH.height.to_numpy() - design @ values[:2],
        np.linalg.inv(design.T @ inverse @ design),
    )
    meat = design.T @ inverse @ (np.outer(residuals, residuals) * same[1]) @ inverse @ design
    np.testing.assert_allclose(fit.sandwich().cov_params().iloc[:2, :2], bread @ meat @ bread, rtol=1e-6)
    with pytest.raises(ae.InputError, match="Crossed"):
        mixed("1 + (1 | plant) + (1 | week)").sandwich()


def test_delta_names_the_parameters_as_the_user_does():
    fit = mixed("week + (1 | tray)")
    assert fit.delta("(Intercept)").bse.iloc[0] == pytest.approx(fit.bse.iloc[0])
    with pytest.raises(ae.InputError, match=r"`var\(tray\)`"):
        fit.delta("sqrt(var(tray))")


def test_cancelling_roots_need_a_bootstrap():
    x = np.random.default_rng(1).normal(size=40)
    test = ARMA(x, (1, 1)).fit().lr_test(ARMA(x, (0, 0)).fit(), draws=None)
    assert "199 data sets" in test.law
    assert 1 / 200 <= test.pvalue <= 1


@pytest.mark.parametrize(
    "larger, smaller, cause",
    [
        (("week + (1 | tray)", True), ("1 + (1 | tray)", True), "same fixed effects"),
        (("week + (1 | tray)",), ("1 + (1 | tray)", False, GROWTH[1:]), "same data"),
        (("1 + (1 | tray)",), ("week + (1 | tray)",), "larger.lr_test"),
        (("week + I(week^2) + (1 | tray)",), ("exp(week) + (1 | tray)",), "a fixed effect"),
        (("week + (week | plant)",), ("week + (1 | tray)",), "a random effect"),
    ],
)
def test_fits_that_cannot_be_compared(larger, smaller, cause):
    with pytest.raises(ae.InputError, match=cause):
        mixed(*larger).lr_test(mixed(*smaller))


def test_the_command_line_reaches_it_all(tmp_path):
    (tmp_path / "new.csv").write_text("week,tray\n9,=x\n")
    document = run(
        "fit mixed-lm",
        EXAMPLES / "growth.csv",
        "--formula 'height ~ week + (1 | tray)' --ml --against 'formula=height ~ 1 + (1 | tray)'",
        "--intervals profile --delta '2*week' --json --export",
        tmp_path / "table.tex",
        "--predictions",
        tmp_path / "rows.csv",
    ).json
    fit = mixed("week + (1 | tray)")
    assert document["lr_test"] == pytest.approx(fit.lr_test(mixed("1 + (1 | tray)")).to_dict())
    assert document["conf_set"]["week"] == [pytest.approx(list(fit.conf_set("week")[0]))]
    assert document["delta"]["bse"]["2*week"] == pytest.approx(2 * fit.bse["week"])
    assert "tabular" in (tmp_path / "table.tex").read_text()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "rows.csv").predicted, fit.fittedvalues)


def test_predictions_say_which_rows_they_are_for(tmp_path):
    gaps = GROWTH.assign(height=GROWTH.height.mask(GROWTH.index == 1), id=[f"{k:03}" for k in GROWTH.index])
    gaps[["id", *GROWTH]].to_csv(tmp_path / "gaps.csv", index=False)
    options = "--formula 'height ~ week + (1 | tray)' --ml --drop-missing --predictions"
    assert run("fit mixed-lm", tmp_path / "gaps.csv", options, tmp_path / "out.csv").status == 0
    written = pd.read_csv(tmp_path / "out.csv", dtype={"id": str})
    assert list(written) == ["row", "id", *GROWTH, "predicted"]
    assert (list(written.row[:2]), list(written.id[:2])) == ([2, 4], ["000", "002"])
    np.testing.assert_allclose(written.predicted, mixed("week + (1 | tray)", data=gaps.dropna()).fittedvalues)


def test_predictions_for_new_rows(tmp_path):
    (tmp_path / "new.csv").write_text("Age;dose\n50;2\n")
    arguments = "--formula 'cured ~ dose + age' --predict-for", tmp_path / "new.csv", "--predictions"
    assert run("fit logit", EXAMPLES / "trial.csv", *arguments, tmp_path / "out.csv").status == 0
    params = Logit(TRIAL.cured, TRIAL[["dose", "age"]]).fit().params
    assert pd.read_csv(tmp_path / "out.csv").predicted[0] == pytest.approx(
        1 / (1 + np.exp(-params @ [1, 2, 50]))
    )


def test_t_errors_with_other_degrees_of_freedom_are_not_nested():
    larger = ae.models.StudentRegression("height ~ week", GROWTH, df=4).fit()
    with pytest.raises(ae.InputError, match="different degrees of freedom"):
        larger.lr_test(ae.models.StudentRegression("height ~ 1", GROWTH, df=3).fit())
