"""Tables as R's write.csv exports them, and the habits of people who come from R and statsmodels."""

import itertools

import numpy as np
import pandas as pd
import pytest

from algestim import InputError, models
from tests.cli.running import run

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RNG.normal(size=40), "z": RNG.normal(size=40), "g": np.tile(list("abcd"), 10)})
ROWS["y"] = ROWS.x + np.tile([0, 2, -1, 4], 10) + RNG.normal(size=40)
CELLS = pd.DataFrame(itertools.product("ab", "cd", "ef"), columns=["u", "v", "w"])
CELLS["Freq"] = [12, 5, 7, 9, 3, 14, 8, 21]
NUMBERED = ROWS.reset_index(names="Unnamed: 0")


def test_row_names_are_no_variable():
    assert models.StudentRegression("y ~ . - g", NUMBERED).names == ("(Intercept)", "x", "z", "scale")
    with pytest.raises(InputError, match="index_col=0"):
        models.Logit(ROWS.y > 1, NUMBERED[["Unnamed: 0", "x"]])


@pytest.mark.parametrize("kind", [lambda t: t, lambda t: t.date, lambda t: t - t[0], lambda t: t.to_period()])
def test_dates_are_categories_only_when_asked(kind):
    rows = ROWS.assign(day=np.repeat(kind(pd.date_range("2020-01-01", periods=5)), 8))
    with pytest.raises(InputError, match=r"dates or times.*factor\(day\)"):
        models.MixedLM("y ~ day + (1 | g)", rows)
    assert len(models.MixedLM("y ~ factor(day) + (1 | g)", rows).names) == 7
    assert "var(day)" in models.MixedLM("y ~ x + (1 | day)", rows).names


def test_another_baseline_changes_no_prediction():
    usual, other = (models.Logit(f"I(z > 0) ~ {g}", ROWS).fit() for g in ("Q('g')", "relevel(g, ref = 'c')"))
    assert other.params.iloc[0] == pytest.approx(usual.params["(Intercept)"] + usual.params["gc"])
    new = {"g": ["d", "a"]}  # without the baseline
    np.testing.assert_allclose(other.predict(new), usual.predict(new))


def test_text_moderators_are_categories_and_misspelled_numbers_are_not():
    variances = np.ones(len(ROWS))
    as_text = models.MetaAnalysis(ROWS.y, variances, ROWS[["x", "g"]]).fit()
    as_dummies = models.MetaAnalysis(ROWS.y, variances, pd.get_dummies(ROWS[["x", "g"]], drop_first=True))
    np.testing.assert_allclose(as_text.params, as_dummies.fit().params)
    with pytest.raises(InputError, match="column 'dose' holds 'n/a'"):
        models.MetaAnalysis(ROWS.y, variances, pd.DataFrame({"dose": ["1", "2", "n/a", "4"] * 10}))


def test_the_summary_says_which_label_is_a_success():
    rows = ROWS.assign(status=np.where(ROWS.z > 0, "case", "control"))
    assert "probability that status is 'control'" in models.Logit("status ~ x", rows).fit().summary()


def test_a_name_with_brackets_gets_advice():
    with pytest.raises(InputError, match="backticks"):
        models.StudentRegression("mass (kg) ~ x", ROWS.rename(columns={"y": "mass (kg)"}))


def test_forecasts_continue_years_that_are_floats():
    series = ROWS.y.set_axis(1981.0 + np.arange(40))
    assert list(models.ARMA(series, (1, 0)).fit().forecast(2).index) == [2021, 2022]


def test_a_level_is_not_taken_for_alpha():
    with pytest.raises(InputError, match=r"Did you mean 0\.05"):
        models.Logit("I(z > 0) ~ x", ROWS).fit().conf_int(0.95)
    assert "Did you mean 0.1" in run("fit logit - --formula 'y ~ x' --alpha 0.9", stdin="x,y\n1,0\n").err


def test_the_advice_on_a_missing_value_depends_on_its_place():
    with pytest.raises(InputError, match="only at the ends"):
        models.ARMA(ROWS.y.diff(), (1, 0))
    with pytest.raises(InputError, match="would shift the times"):
        models.ARMA(ROWS.y.diff().mask(ROWS.index == 7), (1, 0))


@pytest.mark.parametrize("command", ["fit sem --model 'f =~ x + y + z'", "fit factor-model --columns x,y,z"])
@pytest.mark.parametrize("form", [lambda matrix: matrix, lambda matrix: matrix.reset_index(drop=True)])
def test_some_columns_of_a_correlation_matrix_are_no_observations(command, form):
    matrix = form(ROWS.drop(columns="g").assign(u=ROWS.x**2, v=ROWS.z**2).corr())
    found = run(command, "-", stdin=matrix.to_csv())
    assert found.status == 2 and "--sample-size" in found.err


@pytest.mark.parametrize("times", [pd.date_range("2020-01-01", periods=40, freq="MS"), range(1980, 2020)])
def test_row_names_do_not_hide_the_times_of_a_series(times):
    series = pd.DataFrame({"Time": times, "y": ROWS.y})
    for rows, fault in (series[::-1], "oldest first"), (series.drop([7, 8]), "has a gap"):
        assert (
            fault in run("fit arma - --value y --order 1,0", stdin=rows.reset_index(drop=True).to_csv()).err
        )
    assert (
        run("fit arma - --value y --order 1,0", stdin=series.set_axis(range(40, 0, -1)).to_csv()).status == 0
    )


def test_a_product_without_its_sign_shows_as_an_unknown():
    assert "The unknowns are x, xy, y." in run("solve -", stdin="x^2 + y^2 = 1\nxy = 1").out


def test_cross_takes_the_column_of_counts():
    command = "fit low-rank-table - --rank 1 --cross u,v --json"
    assert run(command, stdin=CELLS.to_csv()).json["nobs"] == CELLS.Freq.sum()
    doubtful = run(command, stdin=pd.concat([CELLS, CELLS], ignore_index=True).to_csv())
    assert doubtful.status == 2 and "name it with --counts" in doubtful.err


@pytest.mark.parametrize(
    ("formula", "margins"),
    [("u*v+w", ["uv", "w"]), ("(u+v+w)^2", ["uv", "uw", "vw"]), ("u*(v + w)", ["uv", "uw"])],
)
def test_margins_as_a_formula(formula, margins):
    expected = models.LogLinear(CELLS, list(map(tuple, margins))).fit().llf
    assert models.LogLinear(CELLS, formula).fit().llf == pytest.approx(expected)
    found = run(f"fit log-linear - --margins '{formula}' --weights Freq --json", stdin=CELLS.to_csv())
    assert found.json["llf"] == pytest.approx(expected)


def test_the_smaller_model_gets_the_same_rows_even_from_a_pipe():
    rows = ROWS.assign(z=ROWS.z.mask(ROWS.index % 7 == 0))
    larger, smaller = (models.MixedLM(f"y ~ {x} + (1|g)", rows.dropna(), False).fit() for x in ("x + z", "x"))
    command = "fit mixed-lm - --formula 'y ~ x + z + (1|g)' --against 'formula=y ~ x + (1|g)'"
    found = run(command, "--ml --drop-missing --json", stdin=rows.to_csv(na_rep="NA")).json
    assert found["lr_test"]["statistic"] == pytest.approx(2 * (larger.llf - smaller.llf))


@pytest.mark.parametrize(
    "model",
    [
        "mixed-lm --formula 'y ~ x + (1|g)'",
        "nonlinear-regression --formula 'y ~ a + b*x' --parameters a,b",
        "meta-analysis --effects y --variances v --moderators x",
        "logit --response won --predictors x",
    ],
)
def test_rows_to_predict_need_no_response(model, tmp_path):
    rows, new, out = ROWS.assign(v=1, won=(ROWS.z > 0) * 1), tmp_path / "new.csv", tmp_path / "out.csv"
    rows.head(3).assign(y=np.nan, v=np.nan, won=np.nan).to_csv(new, na_rep="NA")
    assert run(f"fit {model} - --predict-for", new, "--predictions", out, stdin=rows.to_csv()).status == 0
    predicted = pd.read_csv(out).predicted
    run(f"fit {model} - --predictions", out, stdin=rows.to_csv())
    np.testing.assert_allclose(predicted, pd.read_csv(out).predicted[:3])


def test_a_forgotten_parameter_is_named_once():
    with pytest.raises(InputError, match=r"'s'.*Add it to `parameters`"):
        models.Likelihood("-log(s) - (y - m)^2/s", "m", ROWS[["y"]])
    found = run("fit likelihood - --loglik '-log(s) - (y - m)^2/s' --parameters m", stdin=ROWS.to_csv())
    assert found.err.count("Add it to --parameters") == 1
