"""Likelihood ratio tests use the law that fits the way in which the models are nested."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import chi2

import algestim as ae
from algestim.models import ARMA, Likelihood, Logit, MixedLM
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


def test_predictions_for_new_rows(tmp_path):
    (tmp_path / "new.csv").write_text("Age;dose\n50;2\n")
    arguments = "--formula 'cured ~ dose + age' --predict-for", tmp_path / "new.csv", "--predictions"
    assert run("fit logit", EXAMPLES / "trial.csv", *arguments, tmp_path / "out.csv").status == 0
    params = Logit(TRIAL.cured, TRIAL[["dose", "age"]]).fit().params
    assert pd.read_csv(tmp_path / "out.csv").predicted[0] == pytest.approx(
        1 / (1 + np.exp(-params @ [1, 2, 50]))
    )
