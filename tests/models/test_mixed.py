"""Mixed models and meta-analysis against closed forms, dense likelihoods and reference values."""

import json

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim.models import MetaAnalysis, MixedLM
from algestim.search.local.ascent import climb
from tests.models.problems.mixed import unbalanced
from tests.shared import shared_path

DATA = unbalanced(np.random.default_rng(5), 60, levels=7)
FORMULAS = [
    "y ~ 0 + (1 | a)",
    "y ~ x + (x | a)",
    "y ~ x + (x || a) + (1 | b)",
    "y ~ x + (1 | b/a)",
    "y ~ 1 + (1 | a) + (x | b)",
    "y ~ x + (x + I(x^2) | b) + (x | a:b)",
]


def dense(model, params):
    """The mean, each term's G, and V, from the documented order of the parameters."""
    width, matrices, covariance = len(model.design.names), [], params[-1] * np.eye(model.nobs)
    entries = list(params[width:-1])
    for term in sorted(model.design.random, key=lambda term: -len(term.levels)):
        matrix = np.diag([entries.pop(0) for _ in term.names])
        for i, j in zip(*np.triu_indices(len(matrix), 1), strict=True):
            matrix[i, j] = matrix[j, i] = entries.pop(0)
        covariance += term.matrix @ matrix @ term.matrix.T * (term.codes == term.codes[:, None])
        matrices.append((term, matrix))
    return model.design.matrix @ params[:width], matrices, covariance


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize("formula", FORMULAS)
def test_the_fit_agrees_with_the_full_covariance_matrix(formula, reml):
    fit = MixedLM(formula, DATA, reml).fit(workers=1, effort=1 if formula.count("|") < 2 else 0.1)
    (mean, matrices, covariance), design = dense(fit.model, fit.values), fit.model.design.matrix
    pull, precision = (
        np.linalg.solve(covariance, DATA.y - mean),
        design.T @ np.linalg.solve(covariance, design),
    )
    misfit = np.linalg.slogdet(2 * np.pi * covariance)[1] + reml * np.linalg.slogdet(precision / 2 / np.pi)[1]
    assert fit.llf == pytest.approx(-(misfit + pull @ (DATA.y - mean)) / 2, abs=1e-8)
    assert fit.model.loglik(fit.params) == pytest.approx(fit.llf, abs=1e-8)
    assert fit.standard_errors[: len(precision)] == pytest.approx(np.linalg.inv(precision).diagonal() ** 0.5)
    assert fit.resid.to_numpy() == pytest.approx(fit.values[-1] * pull, abs=1e-8)
    for term, matrix in matrices:
        effects = np.eye(len(term.levels))[term.codes].T @ (term.matrix * pull[:, None]) @ matrix
        assert fit.random_effects[term.group][list(term.names)].to_numpy() == pytest.approx(effects, abs=1e-8)
    variances = len(fit.names) - len(precision) - 1
    assert fit.optimality.name == ("PROVED" if variances <= 3 else "UNKNOWN")


@pytest.mark.parametrize("place", range(7))
def test_reference_values(place):
    case = json.loads(shared_path("reference/applied.json").read_text())[place]
    data, given = pd.read_csv(shared_path(f"data/{case['data']}.csv")), case["args"]
    if case["model"] == "MixedLM":
        fit = MixedLM(data=data, **given).fit()
        assert fit.values[len(case["values"]) :] == pytest.approx(case["variances"], rel=1e-4)
    else:
        fit = MetaAnalysis(data.yi, data.vi, data[given["moderators"]], given["reml"]).fit()
    assert fit.optimality is ae.Optimality.PROVED
    assert fit.llf == pytest.approx(case["llf"], abs=1e-6)
    assert fit.params[list(case["values"])].to_dict() == pytest.approx(case["values"], rel=1e-5)


def test_profile_intervals_of_the_references():
    dyestuff, bcg = (pd.read_csv(shared_path(f"data/{name}.csv")) for name in ("dyestuff", "bcg"))
    between = MixedLM("Yield ~ (1 | Batch)", dyestuff, reml=False).fit().conf_int().loc["var(Batch)"]
    assert between.tolist() == pytest.approx([148.80, 7066.6], rel=1e-3)
    tau2 = MetaAnalysis(bcg.yi, bcg.vi, reml=False).fit().conf_int().loc["tau2"]
    assert tau2.tolist() == pytest.approx([0.1051, 0.8339], abs=2e-4)


def lines(levels, slopes):
    """Each group lies on its own line, apart from errors that neither its level nor its slope can see."""
    x = np.tile([-1.0, 0, 1], len(levels))
    a = np.arange(len(levels)).repeat(3)
    return {
        "y": np.array(levels)[a] + np.array(slopes)[a] * x + (3 * x**2 - 2) * (-1) ** a / 4,
        "x": x,
        "a": a,
    }


@pytest.mark.parametrize(
    ("levels", "slopes", "face"),
    [
        ([1, 5, 9, 2], [2, 10, 18, 4], "corr((Intercept),x|a) = 1"),
        ([1, 5, 9, 2], [9, 5, 1, 8], "corr((Intercept),x|a) = -1"),
        ([1, 1.1, 1, 0.9], [2, 2, 2.1, 2], "var((Intercept)|a) = 0, var(x|a) = 0"),
    ],
)
def test_boundaries_are_exact(levels, slopes, face):
    fit = MixedLM("y ~ x + (x | a)", lines(levels, slopes)).fit()
    assert (fit.outcome, fit.optimality, fit.best.face) == (ae.Outcome.BOUNDARY, ae.Optimality.PROVED, face)
    first, second, both = fit.values[2:5]
    assert both**2 == pytest.approx(first * second, rel=1e-12, abs=0)
    assert (fit.bse.iloc[[0, 1, -1]] > 0).all()


def test_the_higher_of_two_modes():
    y = [-1, 7, 7, 8, 12, 9, 13, 5, 6, 7, 11, 6, 13, 8, 5, 7]
    fit = MixedLM("y ~ (1 | a)", {"y": y, "a": np.repeat(range(4), [1, 1, 6, 8])}, reml=False).fit()
    assert (fit.best.face, fit.modes, fit.optimality) == ("var(a) = 0", 2, ae.Optimality.PROVED)
    assert fit.values == pytest.approx([np.mean(y), 0, np.var(y)])


def test_units_and_order_do_not_matter():
    data = DATA.assign(y=np.round(DATA.y * 64), x=np.round(DATA.x * 16))
    plain = MixedLM("y ~ x + (x | a)", data, reml=False).fit()
    moved = data.assign(y=data.y + 1e12, x=1e-6 * (data.x + 2000), a=-data.a).sample(frac=1, random_state=0)
    moved = MixedLM("y ~ x + (x | a)", moved, reml=False).fit()
    assert (moved.llf, moved.optimality) == (pytest.approx(plain.llf, abs=1e-7), ae.Optimality.PROVED)
    assert moved.values[[1, 3, 5]] == pytest.approx(plain.values[[1, 3, 5]] * [1e6, 1e12, 1], rel=1e-6)


@pytest.mark.parametrize("ratio", [1e4, 1e9])
def test_a_variance_far_above_the_residual(ratio):
    a = np.arange(5).repeat(3)
    fit = MixedLM("y ~ (1 | a)", {"y": ratio**0.5 * a + np.tile([-1, 0, 1], 5), "a": a}).fit()
    assert fit.values[1:] == pytest.approx([2.5 * ratio - 1 / 3, 1], rel=1e-6)
    assert fit.optimality is ae.Optimality.PROVED


@pytest.mark.parametrize("formula", ["y ~ x + (x | a)", "y ~ x + (1 | a) + (1 | b)"])
def test_nearly_singular_variances_far_above_the_residual(formula):
    rng, rows = np.random.default_rng(0), np.arange(48)
    a, b, x, levels = rows // 6, rows % 4, rows % 6 - 1.0, 300 * rng.standard_normal(8)
    second = (levels / 2 + rng.standard_normal(8))[a] * x if "b" not in formula else levels[b + 2]
    fit = MixedLM(formula, {"y": levels[a] + second + rng.standard_normal(48), "x": x, "a": a, "b": b}).fit()
    assert (fit.optimality, fit.modes) == (ae.Optimality.PROVED, 1)
    low, high = fit.conf_int().iloc[2]
    assert 0 < low < fit.values[2] < (low + high) / 2  # Wald's would be symmetric, and reach zero


@pytest.mark.parametrize("seed", range(3))
def test_three_effects_that_follow_one_huge_one(seed):
    """That effect is as good as observed, so its variance and its interval are those of a sample."""
    rng, a = np.random.default_rng(seed), np.arange(91) % 13
    (x, z), levels = rng.standard_normal((2, 91)), 2000 * rng.standard_normal(13)
    data = {"y": rng.normal(levels[a] * (1 - x / 2 + z)), "x": x + 3, "z": z, "a": a}
    fit = MixedLM("y ~ x + z + (x + z | a)", data).fit(workers=1)
    assert fit.params["var(z|a)"] == pytest.approx(levels.var(ddof=1), rel=2e-3)
    ends = fit.conf_int().loc["var(z|a)"].to_numpy() / fit.params["var(z|a)"]
    assert 12 * (np.log(ends) + 1 / ends - 1) == pytest.approx([3.8415] * 2, rel=1e-2)


@pytest.mark.parametrize("seed", range(3))
def test_two_huge_effects_of_three_have_standard_errors(seed):
    rng, a = np.random.default_rng(seed), np.arange(140) % 20
    (x, z), (first, second) = rng.standard_normal((2, 140)), rng.standard_normal((2, 20))
    y = rng.normal(3000 * first[a] * (1 - x / 2 + z) + 300 * second[a] * x)
    fit = MixedLM("y ~ x + z + (x + z | a)", {"y": y, "x": x, "z": z, "a": a}).fit(workers=1, effort=0.2)
    assert fit.modes == 1
    assert fit.bse["var(z|a)"] == pytest.approx(fit.params["var(z|a)"] * (2 / 19) ** 0.5, rel=0.01)


def test_regressors_from_a_common_seed_are_not_taken_for_an_overlap():
    x, z, y = np.random.default_rng(0).standard_normal((3, 30))
    assert MixedLM("y ~ x + z + (1 | a)", {"y": y, "x": x, "z": z, "a": np.arange(30) % 5}).fit().has_estimate


def test_starts_of_a_costly_model_share_one_climb():
    rng = np.random.default_rng(0)
    a, b = rng.integers(150, size=2000), rng.integers(90, size=2000)
    model = MixedLM("y ~ (1 | a) + (1 | b)", {"y": rng.normal(np.sin(a) + np.cos(b)), "a": a, "b": b})
    objective, fit = model.objective(), model.fit(workers=1)
    mode = objective.full_point(fit.values)[1:3]
    assert np.abs(objective.approach(objective.starts(8, rng)) - mode).max() < objective.meeting
    assert fit.optimality is ae.Optimality.PROVED
    hasty = model.fit(workers=1, effort=1e-3)
    assert (hasty.optimality, hasty.llf) == (ae.Optimality.UNKNOWN, pytest.approx(fit.llf, abs=1e-8))


def test_the_update_of_correlated_effects_leads_to_the_mode():
    rng = np.random.default_rng(0)
    a, b, x = rng.integers(40, size=900), rng.integers(30, size=900), rng.standard_normal(900)
    y = rng.normal(np.sin(a) + np.cos(b) + x * (np.cos(2 * a) + np.cos(b) / 2 + np.sin(3 * b)))
    objective = MixedLM("y ~ x + (x | a) + (x | b)", {"y": y, "x": x, "a": a, "b": b}).objective()
    starts = objective.starts(8, rng)
    best = climb(objective, starts[:1]).values[0]
    assert (objective.derivatives(objective.approach(starts)).values > best - 0.01).all()


def test_an_offset_is_a_known_part_of_the_mean():
    fit = MixedLM("y ~ x + offset(b) + (1 | a)", DATA, reml=False).fit()
    moved = MixedLM("I(y - b) ~ x + (1 | a)", DATA, reml=False).fit()
    assert fit.values == pytest.approx(moved.values)
    assert fit.resid.to_numpy() == pytest.approx(moved.resid)
    assert fit.predict(DATA[:3]).to_numpy() == pytest.approx((moved.fittedvalues + DATA.b)[:3])
    free = MixedLM("y ~ x + b + (1 | a)", DATA, reml=False).fit()
    assert free.lr_test(fit).statistic == pytest.approx(2 * (free.llf - fit.llf))
    with pytest.raises(ae.InputError, match="fixed effect"):
        MixedLM("y ~ x + I(x^2) + (1 | a)", DATA, reml=False).fit().lr_test(fit)


def test_predictions():
    fit = MixedLM("y ~ x + (x | a) ", DATA.set_axis(DATA.index + 100)).fit()
    new = pd.DataFrame({"x": [2.0, 2.0], "a": [3, 99]}, index=["seen", "new"])
    fixed = fit.values[:2] @ [1, 2]
    own = fit.random_effects["a"].loc["3"] @ [1, 2]
    assert fit.predict(new).to_dict() == pytest.approx({"seen": fixed + own, "new": fixed})
    assert fit.predict(new[["x"]], random=False).tolist() == pytest.approx([fixed] * 2)
    assert fit.fittedvalues.index[0] == 100


def test_restricted_likelihoods_are_compared_only_with_the_same_fixed_effects():
    larger = MixedLM("y ~ x + (x || a)", DATA).fit()
    assert "mixture" in larger.lr_test(MixedLM("y ~ x + (1 | a)", DATA).fit()).law
    with pytest.raises(ae.InputError, match="same fixed effects"):
        larger.lr_test(MixedLM("y ~ 1 + (1 | a)", DATA).fit())


def test_dropped_rows_are_counted():
    data = DATA.assign(x=DATA.x.mask(DATA.index < 3))
    fit = MixedLM("y ~ x + (1 | a)", data, missing="drop").fit()
    assert fit.llf == MixedLM("y ~ x + (1 | a)", DATA[3:]).fit().llf
    assert "missing values: 3." in fit.summary()
    assert "missing values: 3." in MetaAnalysis(data.x, np.ones(60), missing="drop").fit().summary()


@pytest.mark.parametrize(
    ("formula", "data", "outcome", "moving"),
    [
        ("y ~ factor(a) + (1 | a)", DATA, "NOT_IDENTIFIED", "var(a)"),
        ("y ~ (1 | a) + (1 | twin)", DATA.assign(twin=-DATA.a), "NOT_IDENTIFIED", "var(twin)"),
        ("y ~ (x | a)", DATA.assign(x=DATA.a % 2), "NOT_IDENTIFIED", "var(x|a)"),
        ("y ~ x + (1 | a)", DATA.assign(y=0.1 * DATA.x + DATA.a**0.5), "NO_MAXIMUM", "var(residual)"),
        ("y ~ (1 | a) + (1 | b)", DATA.assign(y=0.3 * DATA.a + DATA.b), "NO_MAXIMUM", "var(residual)"),
    ],
)
def test_failures_are_answers(formula, data, outcome, moving):
    fit = MixedLM(formula, data).fit()
    assert fit.outcome.name == outcome
    assert fit.direction[moving]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: MixedLM("y ~ x + (1 | school)", DATA), "no column 'school'"),
        (lambda: MixedLM("y ~ x + (1 | a)", DATA.assign(a="only")), "a has only one level"),
        (lambda: MixedLM("y ~ x", DATA), "no random term"),
        (lambda: MixedLM("y ~ x + (1 | a)", DATA.assign(y=2)), "y has no variance"),
        (lambda: MixedLM("y ~ (1 | a)", DATA.assign(a=DATA.index)), "too few rows"),
        (lambda: MixedLM("y ~ (x | a)", DATA[:14]).fit(), "too few rows"),
        (lambda: MetaAnalysis([1, 2, 3], [1, 0, 1]), "positive, but holds 0 at position 1"),
        (lambda: MetaAnalysis([1, 2], [1, 1], [3, 5]), "too few studies"),
        (lambda: MetaAnalysis([1, 2, 3], [1, 1]), "3 effects but 2 variances"),
        (
            lambda: MetaAnalysis(DATA.y, np.ones(60), DATA[["x"]].assign(z=2 * DATA.x)),
            "z is collinear with x",
        ),
    ],
)
def test_errors_name_the_cause(attempt, message):
    with pytest.raises(ae.InputError, match=message):
        attempt()


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_equal_variances_give_the_closed_form(scale):
    fit = MetaAnalysis(scale * DATA.y, np.full(60, 0.5 * scale**2)).fit()
    total = DATA.y.var()
    assert fit.values / [scale, scale**2] == pytest.approx([DATA.y.mean(), total - 0.5])
    assert fit.standard_errors / [scale, scale**2] == pytest.approx(
        [(total / 60) ** 0.5, total * (2 / 59) ** 0.5]
    )
    assert (fit.i2, fit.q) == pytest.approx((1 - 0.5 / total, 59 * total / 0.5))
    assert fit.optimality is ae.Optimality.PROVED


def test_equal_effects_are_on_the_boundary():
    fit = MetaAnalysis([2, 2, 2], [1, 2, 3]).fit()
    assert (fit.best.face, fit.optimality, fit.i2) == ("tau2 = 0", ae.Optimality.PROVED, 0)


def test_a_meta_regression_predicts_and_has_scores():
    fit = MetaAnalysis(DATA.y, np.exp(DATA.x) / 9, DATA[["x"]].assign(b=DATA.b.astype("category"))).fit()
    assert fit.predict({"x": [1.5], "b": [2]}).item() == pytest.approx(fit.values[:4] @ [1, 1.5, 0, 1])
    assert fit.model.scores(fit.values).sum(axis=0) == pytest.approx(np.zeros(5), abs=1e-7)


def test_the_forest_plot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    fit = MetaAnalysis(pd.Series({"Oslo": 0.1, "Rome": 0.9, "Bonn": 0.3}), [0.04, 0.01, 0.09]).fit()
    (axes,) = fit.forest().axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["Oslo", "Rome", "Bonn", "Pooled"]
    assert axes.collections[0].get_segments()[1][:, 0] == pytest.approx([0.704, 1.096], abs=1e-3)
    assert axes.patches[0].get_xy()[[0, 2], 0] == pytest.approx(fit.conf_int().iloc[0].to_numpy())
    pyplot.close(axes.figure)
