"""Structural equation models."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim.models import SEM, FactorModel
from benchmarks.check_sem import by_lavaan, reference_model, verdict
from tests.models.catalogue import local_maxima, normal
from tests.models.derivatives import check_derivatives, check_scores
from tests.shared import shared_cases, shared_path

TWO = "f =~ x1 + x2 + x3; g =~ x4 + x5 + x6"
THREE = f"{TWO}; h =~ x7 + x8 + x9"
MODELS = {
    "plain": THREE,
    "second order": f"{THREE}; k =~ f + g + h",
    "equal loadings": "f =~ x1 + a*x2 + b*x3; g =~ x4 + a*x5 + b*x6; g ~ f + x7 + x8",
    "a cycle of errors": f"{THREE}; x1 ~~ x4 + x5; x2 ~~ x4 + x7; x5 ~~ x7",
    "unit variances": "f =~ NA*x1 + x2 + x3; g =~ NA*x4 + x5 + x6; f ~~ 1*f; g ~~ 1*g",
    "equal errors": f"{TWO}; x1 ~~ v*x1 + c*x4; x4 ~~ v*x4; x2 ~~ w*x2 + c*x5; x5 ~~ w*x5",
    "feedback": "x1 ~ x4 + x2; x4 ~ x1 + x5 + x6; x1 ~~ x4",
    "a fixed covariance": f"{THREE}; f ~~ 0.2*g + 0*h",
}


def sample(n=200, seed=0, scales=1):
    rng = np.random.default_rng(seed)
    factors = 0.7 * rng.standard_normal((n, 3)) + 0.7 * rng.standard_normal((n, 1))
    rows = factors @ np.kron(np.eye(3), [1, 0.8, 1.2]) + rng.normal(0, 0.8, (n, 9))
    return pd.DataFrame(rows * scales, columns=[f"x{k + 1}" for k in range(9)])


@pytest.mark.parametrize("name", MODELS)
def test_derivatives_in_every_kind_of_coordinates(name):
    model = SEM(MODELS[name], data := sample(scales=[1, 3, 0.4] * 3))
    objective = model.objective()
    points = objective.starts(9, np.random.default_rng(0))
    point = points[np.argmax(objective.derivatives(points).values)]
    check_derivatives(model, objective, point)
    params = objective.params(point[None])[0]
    chart, place = model.chart(params)
    assert chart.params(place[None])[0] == pytest.approx(params)
    check_derivatives(model, chart, place)
    check_scores(model, params, data[list(model.variables)].to_numpy())


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R with lavaan is not installed")
def test_the_same_as_lavaan():
    cases = [(model, sample().iloc[:, ::-1]) for model in MODELS.values()]
    fits = [SEM(*case).fit() for case in cases]
    assert list(map(verdict, fits, by_lavaan(cases))) == ["the same"] * len(cases)


REFERENCE = [
    case
    for case in shared_cases("reference/applied.json")
    if not case.values[0] or case.values[0]["model"] in ("SEM", "FactorModel", "SUR")
]


@pytest.mark.parametrize("case", REFERENCE)
def test_reference_fits(case):
    fit = reference_model(case, pd.read_csv(shared_path(f"data/{case['data']}.csv"))).fit(workers=1)
    if case["model"] == "SEM":
        assert (fit.chi2, fit.df) == pytest.approx((case["values"]["chisq"], case["values"]["df"]))
    assert fit.llf == pytest.approx(case["llf"], abs=1e-5)


def test_starts_alone_prove_nothing():
    fit = SEM(THREE, sample()).fit()
    assert (fit.optimality, fit.llf_bound) == (ae.Optimality.UNKNOWN, np.inf)
    assert fit.rivals.starts[0] >= 100 and "random starts" in fit.reason


def test_a_factor_takes_the_better_of_two_meanings():
    """The marker belongs to the weaker cluster, and its loading changes sign on the way."""
    blocks = np.kron([[0.4, -0.05], [-0.05, 0.6]], np.ones((3, 3)))
    sigma = np.where(np.eye(6), 1, blocks)
    moments = ae.Covariance(np.block([[sigma, np.full((6, 1), 0.1)], [np.full(6, 0.1), 1]]), 500)
    fit = SEM("f =~ x1 + x2 + x3 + x4 + x5 + x6; f ~ x7", moments).fit()
    assert fit.modes == 2 and fit.rivals.loglik[0] - fit.rivals.loglik[1] > 50
    assert fit.params["f=~x4"] < -5 and fit.rivals["f=~x4"][1] > -1


def test_units_and_the_order_of_columns_do_not_matter():
    model, scales = MODELS["second order"], np.geomspace(1e-6, 1e6, 9)
    plain = SEM(model, sample()).fit()
    for data in (
        (sample(scales=scales) + 100 * scales).iloc[:, ::-1].assign(school="Hill", gaps=np.nan),
        ae.Covariance(sample(scales=scales).cov(ddof=0).iloc[::-1, ::-1], 200),
        {name: column.sample(frac=1, random_state=len(name)) for name, column in sample().items()},
    ):
        moved = SEM(model, data).fit()
        assert moved.standardized.tolist() == pytest.approx(plain.standardized.tolist())
        assert moved.tvalues.tolist() == pytest.approx(plain.tvalues.tolist())
        assert moved.chi2 == pytest.approx(plain.chi2)


HEYWOOD = ae.Covariance([[1, 0.8, 0.7, 0.2], [0.8, 1, 0.4, 0.1], [0.7, 0.4, 1, 0.1], [0.2, 0.1, 0.1, 1]], 50)


def test_a_heywood_case_is_the_regression_on_that_variable():
    fit = SEM("f =~ x2 + x1 + x3; f ~ x4", HEYWOOD).fit()
    assert (fit.outcome, fit.best.face, fit.params["x1~~x1"]) == (ae.Outcome.BOUNDARY, "x1~~x1 = 0", 0)
    assert fit.params[["f=~x1", "x2~~x2", "x3~~x3"]].tolist() == pytest.approx([1.25, 0.36, 0.51])
    assert fit.bse.isna().sum() == 1
    assert fit.model.loglik(fit.params - 0.01 * (fit.params == 0)) == -np.inf


def test_factors_that_would_correlate_beyond_one_become_one_factor():
    data = sample()
    fit = SEM("f =~ x1 + x4 + x7; g =~ x2 + x5 + x8; h =~ x3 + x6 + x9", data).fit()
    merged = FactorModel(data).search_real({})
    assert (fit.outcome, fit.best.face) == (ae.Outcome.BOUNDARY, "a singular covariance of f, g, h")
    assert fit.llf == pytest.approx(merged.candidates[0].loglik, abs=1e-7)
    assert fit.standardized[["f~~g", "f~~h", "g~~h"]].tolist() == pytest.approx([1, 1, 1])


CROSSED = "f =~ NA*x1 + x4 + x7; g =~ NA*x2 + x5 + x8; h =~ NA*x3 + x6 + x9; f ~~ 1*f; g ~~ 1*g; h ~~ 1*h"


@pytest.mark.parametrize(
    ("more", "has_barrier"), [("f ~~ r*g + r*h; g ~~ r*h", True), ("g ~~ 1*h", False), ("f ~~ 1*g", False)]
)
def test_correlations_that_are_equal_or_fixed_reach_one_too(more, has_barrier):
    fit = SEM(f"{CROSSED}; {more}", sample()).fit()
    assert fit.model.objective().coordinates.has_barrier == has_barrier
    assert fit.outcome is ae.Outcome.BOUNDARY
    assert fit.llf == pytest.approx(SEM(CROSSED, sample()).fit().llf, abs=1e-6)


def test_a_singular_covariance_of_errors_is_as_high_as_an_independent_search():
    data = sample(40, seed=3).iloc[:, [0, 3, 1, 4, 6]].to_numpy()
    fit = SEM("f =~ x1 + x2 + x3 + x4 + x5; x1 ~~ x3 + x5; x2 ~~ x4", data).fit()

    def loglik(free):
        effects = np.zeros((len(free), 5, 6))
        effects[:, :, 5], effects[:, range(5), range(5)] = free[:, :5], free[:, 5:10]
        effects[:, [0, 0, 1], [2, 4, 3]] = free[:, 10:]
        return normal(effects @ effects.swapaxes(1, 2), np.cov(data.T, bias=True), 40)

    heights = local_maxima(loglik, np.random.default_rng(0).standard_normal((30, 13)))
    assert fit.llf == pytest.approx(np.nanmax(heights), abs=1e-4)


@pytest.mark.parametrize(
    ("model", "moving", "certainty"),
    [
        ("f =~ x1 + x2", "f=~x2 x1~~x1 x2~~x2 f~~f", "PROVED"),
        ("f =~ NA*x1 + x2 + x3 + x4", "f=~x1 f=~x2 f=~x3 f=~x4 f~~f", "NUMERICAL"),
        (f"{TWO}; k =~ f + g", "k=~g f~~f g~~g k~~k", "NUMERICAL"),
        (f"{TWO}; h =~ x7 + x8; h ~~ 0*f + 0*g", "h=~x8 x7~~x7 x8~~x8 h~~h", "NUMERICAL"),
    ],
)
def test_a_model_that_is_not_identified_names_the_direction(model, moving, certainty):
    fit = SEM(model, sample()).fit()
    assert (fit.outcome, fit.optimality.name) == (ae.Outcome.NOT_IDENTIFIED, certainty)
    assert [name for name, step in fit.direction.items() if step] == moving.split()
    assert all(name in fit.reason for name in moving.split())


def test_data_that_leave_a_model_open():
    apart = ae.Covariance(np.kron(np.eye(2), [[1, 0.5], [0.5, 1]]), 100)
    assert SEM("f =~ x1 + x2; g =~ x3 + x4", apart).fit().outcome is ae.Outcome.NOT_IDENTIFIED
    sigma = np.outer(*[[0, 0.8, 0.7, 0.6]] * 2) + np.eye(4)
    for model in ("f =~ x1 + x2 + x3 + x4", "f =~ x1 + x2 + x3; x4 ~ f"):
        fit = SEM(model, ae.Covariance(sigma, 100)).fit()
        assert fit.outcome is ae.Outcome.NO_MAXIMUM and "sets the scale of 'f'" in fit.reason


@pytest.mark.parametrize(
    "model", ["f =~ x3 + x1 + x2 + x4", "f =~ NA*x3 + x1 + x2 + x4; f ~~ 4*f", "f =~ NA*x3 + -2*x1 + x2 + x4"]
)
@pytest.mark.parametrize("data", [sample().iloc[:, :4], HEYWOOD], ids=["interior", "boundary"])
def test_one_factor_keeps_its_proof(model, data):
    fit, plain = SEM(model, data).fit(), FactorModel(data).fit()
    assert (fit.optimality, fit.outcome, fit.modes) == (ae.Optimality.PROVED, plain.outcome, plain.modes)
    assert fit.model.loglik(fit.params) == pytest.approx(plain.llf) == fit.llf
    climbed = fit.model.search_real({}).candidates[0]
    assert (fit.params.tolist(), fit.best.face) == (pytest.approx(climbed.params), climbed.face)


def test_mediation_is_least_squares_with_sobel_s_standard_error():
    data = sample()
    fit = SEM("x2 ~ a*x1; x3 ~ b*x2 + c*x1; indirect := a*b; total := indirect + c", data).fit()
    (a, b), (error_a, error_b) = fit.params[["a", "b"]], fit.bse[["a", "b"]]
    assert fit.optimality is ae.Optimality.PROVED
    assert fit.defined.params["total"] == pytest.approx(np.polyfit(data.x1, data.x3, 1)[0])
    assert fit.defined.bse["indirect"] == pytest.approx(np.hypot(a * error_b, b * error_a))
    assert "indirect" in fit.summary() and fit.to_dict()["defined"]["indirect"]["value"] == a * b


@pytest.mark.parametrize(
    "model",
    [
        "x2 ~ x1; x3 ~ x1",
        "x2 ~ a*x1; x3 ~ a*x2",
        "x2 ~ 0.5*x1 + x4",
        "x1 ~ x2 + x3; x2 ~ x1 + x4 + x5",
        "x2 ~ x1; x2 ~~ 1*x2",
    ],
)
def test_other_path_models_are_not_taken_for_least_squares(model):
    assert SEM(model, sample()).search_special({}) is None


@pytest.mark.parametrize(
    ("model", "degree"),
    [("x2 ~ x1; x3 ~ x2", 1), ("x3 ~ x1; x4 ~ x2", 5), ("f =~ x1 + x2 + x3 + x4", 28)],
)
def test_small_models_have_all_their_roots(model, degree):
    """Two seemingly unrelated regressions have degree 5, and one factor on four variables (57 - 1)/2."""
    model = SEM(model, sample(scales=[1, 30, 0.1] * 3))
    roots, fit = model.solve(), model.fit()
    assert len(roots) == model.ml_degree() == degree
    assert roots.completeness is not ae.Completeness.INCOMPLETE
    assert np.abs(roots.points / fit.values - 1).max(axis=1).min() < 1e-7


def test_a_large_model_has_no_roots_to_list():
    with pytest.raises(ae.InputError, match="too large"):
        SEM(THREE, sample()).solve()


def test_the_sandwich_of_a_regression_is_white_s():
    sm = pytest.importorskip("statsmodels.api")
    data = sample().assign(x1=lambda rows: rows.x1 * (1 + rows.x2**2))
    theirs = sm.OLS(data.x1, sm.add_constant(data[["x2", "x3"]])).fit(cov_type="HC0")
    fit = SEM("x1 ~ x2 + x3", data).fit()
    assert fit.llf == pytest.approx(theirs.llf)
    assert fit.sandwich().bse.tolist()[:2] == pytest.approx(theirs.bse.tolist()[1:])


def test_nested_models_are_tested_by_the_difference_of_chi2():
    larger = SEM(TWO, sample()).fit()
    smaller = SEM("g =~ x4 + x5 + x6; f =~ x1 + x2 + x3; f ~~ 0*g", sample()).fit()
    assert larger.lr_test(smaller).statistic == pytest.approx(smaller.chi2 - larger.chi2)
    assert larger.lr_test(smaller, draws=3).pvalue == 0.25


def test_bootstrap_draws_keep_the_covariates_and_have_the_right_spread():
    model = SEM("x1 ~ x2 + x3; x4 ~ x1", sample())
    fit = model.fit()
    other = model.redraw(fit.values, np.random.default_rng(0))
    assert other.moments.S[2:, 2:] == pytest.approx(model.moments.S[2:, 2:])
    assert fit.bootstrap(300).bse.tolist() == pytest.approx(fit.bse.tolist(), rel=0.15)


def test_bootstrap_draws_share_the_signs_of_the_estimate():
    model = "f =~ NA*x9 + x1 + x2 + x3; g =~ x4 + x5 + x6; f ~~ 1*f"
    fit = SEM(model, sample().assign(x9=sample(seed=1).x9)).fit()
    assert (fit.bootstrap(10).estimates[:, 1] * fit.values[1]).min() > 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (sample().assign(x3=lambda rows: rows.x1 - rows.x5), "'x1', 'x3', 'x5' are linearly dependent"),
        (sample(6), "6 variables need more than 6 rows"),
        (sample().corr(), "Covariance"),
        (sample().cov().to_dict("list"), "Covariance"),
        (sample().cov().to_dict("series"), "Covariance"),
        (sample().assign(x2=1.0), "'x2' of data has no variance"),
        (sample().assign(x2=lambda rows: rows.x2.shift()), "missing value at row 0, column 'x2'"),
        (sample().rename(columns={"x7": "x1"}), "two columns called 'x1'"),
    ],
)
def test_data_that_are_refused(data, message):
    with pytest.raises(ae.InputError, match=message):
        SEM(TWO, data)


def test_one_factor_on_many_variables_is_proved_by_bounds():
    fit = SEM("f =~ x9 + x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8", sample()).fit()
    assert fit.optimality is ae.Optimality.PROVED and "Branch and bound" in fit.reason
    assert fit.model.loglik(fit.params) == pytest.approx(fit.llf)
    assert fit.rivals.iloc[0, :18].tolist() == pytest.approx(fit.params.tolist())
    assert pickle.loads(pickle.dumps(fit)).modes == fit.modes


def test_a_named_column_may_count_the_rows():
    rows = sample().assign(year=np.arange(1801, 2001))
    assert SEM("x1 ~ year", rows).fit().params["x1~year"] == pytest.approx(
        np.polyfit(rows.year, rows.x1, 1)[0]
    )


def test_a_name_in_the_wrong_case_gets_a_hint():
    with pytest.raises(ae.InputError, match="Did you mean 'x3'"):
        SEM("f =~ x1 + x2 + X3", sample())


def test_a_label_may_be_quoted():
    assert SEM("""f =~ x1 + 'a'*x2 + "a"*x3""", sample()).names[:2] == ("a", "x1~~x1")


@pytest.mark.parametrize(
    ("model", "tied"),
    [
        ("x1 ~ x2; x1 ~~ 0*x1", "'x1', 'x2'"),
        ("x1 ~ x2; x2 ~~ 0*x2", "'x2'"),
        (f"{TWO}; x4 ~~ 0*x4; x6 ~~ 0*x6; x1 ~~ 0*x1", "'x4', 'x6'"),
    ],
)
def test_too_many_variances_fixed_at_zero(model, tied):
    with pytest.raises(ae.InputError, match=f"covariance matrix of {tied} singular"):
        SEM(model, sample()).fit()


def test_a_bootstrap_test_says_how_to_share_the_covariates():
    fit = SEM("x1 ~ x2 + x4", sample()).fit()
    with pytest.raises(ae.InputError, match=r"lacks 'x4'.*0\*x4"):
        fit.lr_test(SEM("x1 ~ x2", sample()).fit(), draws=5)
    assert fit.lr_test(SEM("x1 ~ x2 + 0*x4", sample()).fit(), draws=5).df == 1


def test_the_summary_and_the_plot_show_both_meanings_of_one_factor():
    blocks = np.kron([[0.5, 0.05], [0.05, 0.6]], np.ones((3, 3)))
    moments = ae.Covariance(np.where(np.eye(6), 1, blocks), 500)
    fit = SEM("f =~ x1 + x2 + x3 + x4 + x5 + x6", moments).fit()
    header, *rows = next(table for table in fit.summary().tables if table[0][1] == "standardised")
    is_strong = np.array(rows)[:, 1:].astype(float) > 0.5
    assert header[2:] == ["mode 2"] and is_strong.tolist() == [[False, True]] * 3 + [[True, False]] * 3
    assert np.isfinite(fit.critical_points[list(fit.names)]).all(axis=None)
    assert np.nanmax(fit.plot().axes[0].lines[0].get_ydata()) == pytest.approx(fit.llf, abs=0.1)


def test_labels_that_are_no_names_are_written_as_in_r():
    rows = sample().rename(columns={"x1": "Life Exp", "x2": "2nd-try", "x3": "a.b", "x4": "a b"})
    fit = SEM("f =~ Life.Exp + X2nd.try + a.b", rows).fit()
    assert fit.llf == pytest.approx(SEM("f =~ x1 + x2 + x3", sample()).fit().llf)
    with pytest.raises(ae.InputError, match=r"Did you mean 'Life\.Exp'"):
        SEM("a.b ~ Life_Exp", rows)


@pytest.mark.parametrize("text", ["a ~ x; b ~ a; b ~~ 0.1*a", "a ~ k*x; b ~ k*a"])
def test_the_roots_of_a_path_model_hold_its_estimate(text):
    rng = np.random.default_rng(0)
    model = SEM(text, dict(zip("abx", rng.normal(size=(3, 40)) + rng.normal(size=40), strict=True)))
    best, fit = model.root_search().search({}).best, model.fit()
    assert best.params == pytest.approx(fit.values)
    assert best.enclosure() == pytest.approx([fit.llf] * 2)
