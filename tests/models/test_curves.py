"""`StudentRegression` and `NonlinearRegression`, in Python and on the command line."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from algestim import models
from algestim.models import NonlinearRegression, Optimality, Outcome, StudentRegression
from algestim_bridges.errors import InputError
from tests.cli.running import run
from tests.shared import shared_path

ENZYME = pd.DataFrame({"conc": [0.5, 1, 2, 4, 8, 16, 16], "rate": [14.2, 27.5, 38, 55.9, 62.3, 72.8, 69.5]})
MICHAELIS = "rate ~ v*conc/(k + conc)"


@pytest.mark.parametrize(
    "name", ["galaxies-t1", "phones-t1", "phones-t2", "stackloss-t4", "mgh09", "thurber", "misra1d"]
)
def test_reference_values(name):
    cases = json.loads(shared_path("reference/applied.json").read_text())
    case = next(case for case in cases if case["id"] == name)
    data = pd.read_csv(shared_path(f"data/{case['data']}.csv"))
    fit, values = getattr(models, case["model"])(data=data, **case["args"]).fit(workers=1), case["values"]
    assert fit.llf == pytest.approx(case["llf"], abs=1e-6)
    assert fit.params.tolist()[: len(values["params"])] == pytest.approx(values["params"], rel=1e-9)
    if "bse" in values:
        assert fit.bse.tolist()[:-1] == pytest.approx(values["bse"], rel=1e-8)
    else:
        assert (fit.optimality is Optimality.PROVED) == (len(fit.params) <= 3)


def line(seed, x):
    return {
        "x": x,
        "y": 1 + 2 * (x - x.min()) / np.ptp(x) + np.random.default_rng(seed).standard_cauchy(len(x)),
    }


@pytest.mark.parametrize("df", [1, 2.5])
@pytest.mark.parametrize(
    "x",
    [np.arange(30.0), 1e9 + np.arange(30.0), 1e-9 * np.arange(30), np.arange(30) % 2, np.r_[[5] * 24, 0:6]],
    ids=["plain", "shifted", "tiny", "two groups", "mostly tied"],
)
def test_one_predictor_is_proved(x, df):
    data = line(0, x)
    fit, z = StudentRegression("y ~ x", data, df).fit(workers=1), (x - x.mean()) / x.std()

    def misfit(p):
        return np.log1p(((data["y"] - p[0] - p[1] * z) / p[2]) ** 2 / df).sum() * (df + 1) / 2 + 30 * np.log(
            abs(p[2])
        )

    peer = optimize.minimize(misfit, [2, 0.5, 1], method="Nelder-Mead", tol=1e-8)
    assert fit.optimality is Optimality.PROVED
    assert [fit.params["x"] * x.std(), fit.params["scale"]] == pytest.approx(peer.x[1:], rel=1e-5)
    assert fit.llf == pytest.approx(stats.t.logpdf(fit.resid, df, 0, fit.params["scale"]).sum())


@pytest.mark.parametrize("df", [0.5, 1, 4])
@pytest.mark.parametrize("x", [np.r_[np.linspace(0, 1e-3, 9), 50], np.r_[[0] * 8, 1, 2]])
def test_the_box_holds_every_point_above_the_floor(x, df):
    """Steep lines through a cluster are the hard case."""
    rng = np.random.default_rng(0)
    search = StudentRegression("y ~ x", {"x": x, "y": 1e4 * x * (x < 1) + rng.normal(0, 0.1, 10)}, df)._search
    points = np.repeat(search.objective.starts(40, rng), 5, axis=0) * rng.lognormal(0, [0, 0, 3], (200, 3))
    for point, height in zip(points, search.objective.values(points), strict=True):
        low, high = search.box(height).T
        assert ((low <= point) & (point <= high)).all()


@pytest.mark.parametrize(
    ("formula", "y", "df", "certainty"),
    [
        ("y ~ x", [0.1, 0.2, 0.3, 0.4, 0.5, 9, -4, 3], 1, Optimality.PROVED),
        ("y ~ x", [*(np.arange(7) / 3 + math.pi), 50], 4, Optimality.NUMERICAL),
        ("y ~ 1", [0, 0, 0, 0, 0, 1, 2, 7], 1, Optimality.PROVED),
        ("y ~ 1", [3] * 8, 4, Optimality.PROVED),
        ("y ~ poly(x, 4)", [3, 1, 4, 1, 5, 9, 2, 6], 1, Optimality.PROVED),
    ],
)
def test_too_many_rows_on_a_hyperplane(formula, y, df, certainty):
    fit = StudentRegression(formula, {"x": range(8), "y": y}, df).fit(workers=1)
    assert (fit.outcome, fit.optimality, fit.llf) == (Outcome.NO_MAXIMUM, certainty, math.inf)
    assert "lie exactly on the fit" in fit.reason


def test_the_share_on_a_hyperplane_decides():
    y = np.array([0, 0, 0, 0, 1, 2, 7, -3])
    at_limit = StudentRegression("y ~ 1", {"y": y}, 1).fit(workers=1)
    assert at_limit.outcome is Outcome.NO_MAXIMUM
    assert at_limit.llf == pytest.approx(stats.cauchy.logpdf(y, 0, 1e-9).sum())
    assert StudentRegression("y ~ 1", {"y": y}, 1.1).fit(workers=1).optimality is Optimality.PROVED


def test_student_regression_after_the_fit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=40), "g": list("ab") * 20}, index=range(100, 140))
    table["y"] = table.x + (table.g == "b") + rng.standard_t(4, 40)
    table.loc[103, "x"] = math.nan
    with pytest.raises(InputError, match="missing"):
        StudentRegression("y ~ x + g", table)
    fit, smaller = (
        StudentRegression(f, table, missing="drop").fit(workers=1) for f in ("y ~ x + g", "y ~ x")
    )
    assert "missing values: 1" in fit.summary()
    assert (fit.fittedvalues + fit.resid).to_dict() == pytest.approx(table.y.drop(103).to_dict())
    assert fit.predict({"x": [2], "g": ["b"]})[0] == pytest.approx(fit.params.iloc[:3] @ [1, 2, 1])
    assert fit.lr_test(smaller).statistic == pytest.approx(2 * (fit.llf - smaller.llf))
    params, step = fit.best.params + 0.1, 1e-6 * np.eye(4)
    slopes = [(fit.model.loglik(params + move) - fit.model.loglik(params - move)) / 2e-6 for move in step]
    assert fit.model.scores(params).sum(axis=0) == pytest.approx(slopes, rel=1e-6)


CURVES = {
    "a*(1 - exp(-b*x))": (lambda x, a, b: a * (1 - np.exp(-b * x)), (77, 790), [239, 5.5e-4]),
    "a*exp(b/(x + c))": (lambda x, a, b, c: a * np.exp(b / (x + c)), (50, 125), [5.6e-3, 6181, 345]),
    "a/(1 + exp((b - x)/c))": (
        lambda x, a, b, c: a / (1 + np.exp((b - x) / c)),
        (1790, 2000),
        [440, 1976, 46],
    ),
    "a*exp(-(x - b)^2/c)": (lambda x, a, b, c: a * np.exp(-((x - b) ** 2) / c), (400, 500), [0.4, 451, 35]),
    "a/(1 + (x/b)^c)": (lambda x, a, b, c: a / (1 + (x / b) ** c), (0, 1e-6), [100, 2e-7, 1.3]),
}


@pytest.mark.parametrize("text", CURVES)
def test_curves_need_no_starting_values(text):
    curve, span, truth = CURVES[text]
    x = np.linspace(*span, 30)
    y = curve(x, *truth)
    y = y + np.random.default_rng(0).normal(0, 0.002 * y.std(), 30)
    fit = NonlinearRegression(f"y ~ {text}", list("abc"[: len(truth)]), {"x": x, "y": y}).fit(workers=1)
    shares, covariance = optimize.curve_fit(
        lambda x, *p: curve(x, *(p * np.array(truth))), x, y, [1] * len(truth)
    )
    assert fit.params.to_numpy()[:-1] == pytest.approx(shares * truth, rel=1e-5)
    assert fit.bse.to_numpy()[:-1] == pytest.approx(np.sqrt(covariance.diagonal()) * truth, rel=1e-3)
    assert fit.params["sigma2"] == pytest.approx(np.mean(fit.resid**2))


def test_bounds_give_a_proof_and_may_hold_the_estimate():
    free = NonlinearRegression(MICHAELIS, "v k", ENZYME).fit(workers=1)
    boxed = NonlinearRegression(MICHAELIS, "v k", ENZYME, ["0 <= v <= 999", "0 <= k <= 99"]).fit(workers=1)
    assert (free.optimality, boxed.optimality) == (Optimality.UNKNOWN, Optimality.PROVED)
    assert boxed.params.tolist() == pytest.approx(free.params.tolist())
    assert boxed.llf <= boxed.llf_bound < boxed.llf + 2e-6
    shape = ENZYME.conc / (3 + ENZYME.conc)
    for where in ("k >= 3", "k = 3", "k^3 + k >= 30"):
        held = NonlinearRegression(MICHAELIS, "v k", ENZYME, where).fit(workers=1)
        assert held.params.tolist()[:2] == pytest.approx([shape @ ENZYME.rate / (shape @ shape), 3])
        assert (held.outcome is Outcome.BOUNDARY) == (">" in where)


def test_a_denominator_keeps_its_sign_unless_poles_are_allowed():
    x = np.arange(8.0)
    data = {"x": x, "y": 1 / (x - 3.4) + 0.01 * np.sin(9 * x)}
    smooth = NonlinearRegression("y ~ a/(x - b)", "a b", data)
    assert smooth.loglik([1, 3.4, 1]) == -math.inf
    assert not 0 <= smooth.fit(workers=1).params["b"] <= 7
    poles = NonlinearRegression("y ~ a/(x - b)", "a b", data, allow_poles=True).fit(workers=1)
    assert poles.params["b"] == pytest.approx(3.4, abs=0.01)


@pytest.mark.parametrize(
    ("formula", "outcome", "cause"),
    [
        ("rate ~ (a + b)*conc", Outcome.NOT_IDENTIFIED, "leaves the curve as it is"),
        ("rate ~ a*b*conc", Outcome.NOT_IDENTIFIED, "leaves the curve as it is"),
        ("3*conc^2 ~ a*conc^b", Outcome.NO_MAXIMUM, "a = 3, b = 2 passes through every point"),
        ("conc^2 ~ a*(1 - exp(-b^2*conc))", Outcome.NO_MAXIMUM, "keeps rising"),
        ("conc^2 ~ a*conc/(b^2 + conc)", Outcome.NO_MAXIMUM, "keeps rising"),
    ],
)
def test_curves_without_an_estimate(formula, outcome, cause):
    fit = NonlinearRegression(formula, "a b", ENZYME).fit(workers=1)
    assert fit.outcome is outcome
    assert cause in fit.reason


@pytest.mark.parametrize("unit", [1e-2, 1, 1e3])
@pytest.mark.parametrize(
    ("curve", "names", "where"),
    [("a*(1 - exp(-b*x))", "a b", "b > 0"), ("a + b*exp(c*x)", "a b c", "c < 0")],
)
def test_a_saturating_curve_through_convex_data_tends_to_a_line(curve, names, where, unit):
    t = np.linspace(1, 10, 15)
    data = {"x": unit * t, "y": t + t**2 / 20 + np.random.default_rng(10).normal(size=15) / 9}
    fit = NonlinearRegression(f"y ~ {curve}", names, data, where).fit(workers=1, effort=0.2)
    assert fit.outcome is Outcome.NO_MAXIMUM


def test_nonlinear_regression_after_the_fit():
    table = pd.concat([ENZYME, pd.DataFrame({"conc": [3.0]}, [9])])
    fit = NonlinearRegression("log(rate) ~ a + b*log(conc)", "a b", table, missing="drop").fit(workers=1)
    peer = stats.linregress(np.log(ENZYME.conc), np.log(ENZYME.rate))
    assert fit.bse.tolist()[:2] == pytest.approx([peer.intercept_stderr, peer.stderr])
    assert fit.predict(table.loc[[9]]).to_dict() == pytest.approx(
        {9: peer.intercept + peer.slope * math.log(3)}
    )
    assert (fit.to_dict()["dropped"], fit.to_dict()["df_resid"], len(fit.resid)) == (1, 5, 7)
    drop = [2 * (fit.llf - fit.model.loglik([*fit.params[:2], end])) for end in fit.conf_int().loc["sigma2"]]
    assert drop == pytest.approx([7 * math.log1p(stats.t.isf(0.025, 5) ** 2 / 5)] * 2, rel=1e-3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: NonlinearRegression("rate = v*conc", "v", ENZYME), "one '~'"),
        (lambda: NonlinearRegression("rate ~ v*conk", "v", ENZYME), "did you mean 'conc'"),
        (lambda: NonlinearRegression("rate*v ~ v*conc", "v", ENZYME), "left of the formula"),
        (lambda: NonlinearRegression(MICHAELIS, "v k h", ENZYME), "'h' is not in the formula"),
        (lambda: NonlinearRegression(MICHAELIS, "v k conc", ENZYME), "both a parameter"),
        (lambda: NonlinearRegression(MICHAELIS, "v k", ENZYME[:2]), "too few rows"),
        (lambda: NonlinearRegression("log(rate - 20) ~ v*conc", "v", ENZYME), "row 0"),
        (lambda: NonlinearRegression(MICHAELIS, "v k", ENZYME.assign(conc="low")), "must hold numbers"),
        (lambda: StudentRegression("rate ~ conc", ENZYME, 0), "df must be"),
        (lambda: StudentRegression("rate ~ conc", ENZYME, math.nan), "df must be"),
        (lambda: StudentRegression("rate ~ dose", ENZYME), "no column 'dose'"),
        (lambda: StudentRegression("rate ~ conc", ENZYME[:2]), "too few rows"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize(
    ("command", "build"),
    [
        (
            "student-regression - --formula 'Rate ~ conc' --df 2",
            lambda: StudentRegression("rate ~ conc", ENZYME, 2),
        ),
        (
            "nonlinear-regression - --formula 'Rate ~ v*conc/(k + conc)' --parameters v,k --where 'k >= 3'",
            lambda: NonlinearRegression(MICHAELIS, "v k", ENZYME, "k >= 3"),
        ),
        (
            "likelihood - --loglik 'a*conc - exp(a)' --parameters a --weights n",
            lambda: models.Likelihood("a*conc - exp(a)", "a", ENZYME, weights=range(7)),
        ),
    ],
)
def test_commands_agree_with_python(command, build):
    document = run(f"fit {command} --json", stdin=ENZYME.assign(n=range(7)).to_csv(index=False)).json
    assert list(document["params"].values()) == pytest.approx(build().fit(workers=1).params.tolist())


@pytest.mark.parametrize(("degree", "start", "step"), [(1, 1.7e9, 60), (3, 1990, 1)])
def test_a_polynomial_in_dates_keeps_its_digits(degree, start, step):
    t = np.arange(31.0)
    y = (t / 10) ** degree + np.random.default_rng(0).normal(0, 0.3, 31)
    names = [f"b{k}" for k in range(degree + 1)]
    curve = " + ".join(f"{name}*x^{k}" for k, name in enumerate(names))
    fit = NonlinearRegression(f"y ~ {curve}", names, {"x": start + step * t, "y": y}).fit(workers=1)
    terms, covariance = np.polyfit(step * t, y, degree, cov=True)
    assert fit.params[names[-1]] == pytest.approx(terms[0], rel=1e-4)
    assert fit.bse[names[-1]] == pytest.approx(math.sqrt(covariance[0, 0]), rel=1e-4)


def test_a_line_has_the_t_tests_and_intervals_of_least_squares():
    x = np.arange(7.0)
    y = x + np.random.default_rng(0).normal(size=7)
    fit = NonlinearRegression("y ~ a + b*x", "a b", {"x": x, "y": y}).fit(workers=1)
    line = stats.linregress(x, y)
    assert fit.pvalues["b"] == pytest.approx(line.pvalue)
    expected = stats.t(5, line.slope, line.stderr).interval(0.95)
    for method in ("wald", "profile"):
        assert fit.conf_int(method=method).loc["b"].tolist() == pytest.approx(expected, rel=1e-4)


def test_the_sandwich_of_a_line_is_that_of_white():
    x = np.arange(12.0)
    y = x + x * np.random.default_rng(0).normal(size=12)
    fit = NonlinearRegression("y ~ a + b*x", "a b", {"x": x, "y": y}).fit(workers=1)
    influence = np.linalg.pinv(np.column_stack([np.ones(12), x])) * fit.resid.to_numpy()
    assert fit.sandwich().bse[:2].to_numpy() == pytest.approx(np.linalg.norm(influence, axis=1))


@pytest.mark.parametrize("seed", range(4))
def test_the_plateau_before_a_scale_of_zero_is_no_ridge(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 40))
    y[:32] = 0
    assert StudentRegression("y ~ x", {"x": x, "y": y}).fit(workers=1).outcome is Outcome.NO_MAXIMUM
