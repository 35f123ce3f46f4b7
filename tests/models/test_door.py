"""Labels are matched or refused, and a table of another kind is not taken for data."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import algestim as ae
from algestim import models
from algestim.data.arrays import numbers, parameters
from algestim.data.counts import read_count_table, read_counts
from algestim.data.covariates import read_covariates
from algestim.data.groups import read_groups
from algestim.data.labels import match_cells, match_rows
from algestim.data.series import read_series
from tests.cli.running import run

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.normal(size=(40, 3)), columns=["a", "b", "c"])
LEVELS = ["low", "medium", "high"]
TABLE = pd.DataFrame([[30, 9, 2], [11, 28, 10], [3, 12, 31]], LEVELS, LEVELS)
RATINGS = pd.DataFrame(RNG.choice(LEVELS, (90, 2)), columns=["first", "second"])
MARGINS = pd.crosstab(RATINGS["first"], RATINGS["second"], margins=True)
LONG = pd.DataFrame({"batch": np.repeat([1, 2, 3, 4], 5), "value": 800 + 9 * np.sin(np.arange(20))})
LIKERT = pd.DataFrame(np.random.default_rng(1).integers(1, 6, (20, 3)), columns=["a", "b", "c"])
ITEMS = pd.DataFrame(np.random.default_rng(2).integers(0, 2, (200, 3)), columns=["u", "v", "w"])
MONTHS = pd.date_range("2020-01-01", periods=40, freq="MS")
BIG = 17 * 10**17


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: match_rows([ROWS.a.drop(3), ROWS.b.drop(7)], "x and y"), "label '3' is in only some"),
        (lambda: match_rows([ROWS.a, ROWS.b[::-1], np.ones(40)], "they"), "different orders"),
        (lambda: match_rows([ROWS.a[[0, 0, 1]], ROWS.b[[0, 1, 0]]], "they"), "labels repeat"),
        (lambda: parameters(pd.Series({"a": 1, "c": 2}), ["a", "b"]), "labelled 'a', 'b', not 'a', 'c'"),
        (lambda: parameters(pd.Series([1, 2], [1, 0]), ["a", "b"]), "must be labelled"),
        (lambda: match_cells(pd.Series(list("baabcb")).value_counts(), ["p", "q", "r"], "p"), "by size"),
        (lambda: match_cells({"a": 1, "b": 2}, {"a": "p", "c": "q"}, "p"), "must be labelled"),
        (lambda: read_counts(MARGINS), "row 'All' of counts holds the sums"),
        (lambda: read_counts(MARGINS.iloc[:-1].sort_index(axis=1)), "column 'All'"),
        (lambda: read_counts(MARGINS.stack()), "'All'"),
        (lambda: read_counts(pd.Series({"a": 1, "b": 2, "Total": 3})), "'Total'"),
        (lambda: read_count_table(MARGINS.to_numpy()), "last row or the last column"),
        (lambda: models.Polychoric(TABLE.sort_index()), "rows of counts are in alphabetical order"),
        (lambda: models.Polychoric(TABLE.set_axis(list("HLM"), axis=1)), "columns of counts are in alpha"),
        (lambda: models.Polychoric(TABLE.set_axis(["10-20", "20-30", "<10"])), "alphabetical"),
        (lambda: models.Polychoric(pd.crosstab(["high", "low", "low"], ["no", "yes", "no"])), "alphabetical"),
        (lambda: models.Polychoric(RATINGS.map(LEVELS.index)), "list of observations"),
        (lambda: ae.Covariance.of(ROWS.corr()), "Pass Covariance"),
        (lambda: ae.Covariance.of(np.cov(ROWS.T[:2])), "Pass Covariance"),
        (lambda: list(ae.Covariance.of_each([np.cov(ROWS.T)] * 3)), "Pass Covariance"),
        (lambda: ae.Covariance.of(ROWS.cov() * np.tri(3)), "Pass Covariance"),
        (lambda: ae.Covariance.of(ROWS.reset_index()), "'index' of data only numbers the rows"),
        (lambda: ae.Covariance.of(pd.concat([ROWS, ROWS.sum().to_frame("Total").T])), "labelled 'Total'"),
        (lambda: ae.Covariance.of(ROWS * [1, 3, 1]).check_unit_variances(), "column 'b'.*Standardise"),
        (lambda: ae.Covariance.of(ROWS * [1, 1, 0.2]).check_unit_variances(), "column 'c'"),
        (
            lambda: models.Logit("a ~ b", pd.concat([ROWS, ROWS.sum().to_frame("Total").T])),
            "labelled 'Total'",
        ),
        (lambda: models.Logit("y ~ t", {"y": [0, 1, 0], "t": BIG + np.arange(3)}), "more digits"),
        (lambda: read_groups(LONG), r"groupby\('batch'\)"),
        (lambda: read_groups(LONG.astype({"batch": str})), "groupby"),
        (lambda: read_groups(LONG.to_numpy()), "which group"),
        (lambda: read_groups(LONG.to_numpy().tolist()), "which group"),
        (lambda: read_groups(LONG.to_dict("list")), "'batch' seems to say which group"),
        (lambda: read_groups(LONG.assign(turn=[1, 2, 3, 4, 5] * 4).to_numpy()), "which group"),
        (lambda: read_groups(LONG.set_index("batch")), "index of groups"),
        (lambda: read_groups(LIKERT.assign(a=np.repeat([1, 2, 3, 4], 5))), "'a' seems"),
        (lambda: read_groups(LIKERT.assign(a=[1, 2, 3, 4] * 5)), "'a' seems"),
        (lambda: read_groups(LIKERT.rename(columns={"b": "Group"})), "'Group' seems"),
        (lambda: read_groups(LIKERT.assign(a=LIKERT.a + 50)), "'b' seems"),
        (lambda: read_groups(LONG.sample(frac=1, random_state=0).set_axis(["u", "v"], axis=1)), "'u' seems"),
        (lambda: read_count_table(TABLE.assign(n=TABLE.sum(axis=1))), "last row or the last column"),
        (lambda: read_count_table(pd.crosstab(LIKERT.a, LIKERT.b).reset_index()), "'a' .* hold labels"),
        (lambda: read_count_table(LIKERT.groupby(["a", "b"], as_index=False).size()), "hold labels"),
        (lambda: models.Polychoric(pd.DataFrame([[9, 30], [20, 5]], ["high", "low"])), "alphabetical"),
        (lambda: models.LatentClass(ITEMS.groupby(list("uvw"), as_index=False).size()), "weights='size'"),
        (lambda: models.LatentClass(pd.crosstab([ITEMS.u, ITEMS.v], ITEMS.w)), "crosstab"),
        (lambda: ae.Covariance.of(np.tril(ROWS.corr())), "Pass Covariance"),
        (lambda: ae.Covariance.of(ROWS.corr()[["a", "b"]]), "Pass Covariance"),
        (lambda: ae.Covariance.of(ROWS.describe()), "describe"),
        (lambda: ae.Covariance.of(ROWS.assign(id=RNG.permutation(40))), "only numbers the rows"),
        (lambda: ae.Covariance.of(ROWS.assign(i=range(40), id=range(1, 41))), "only numbers the rows"),
        (lambda: read_series(ROWS.a.drop(7), "x"), "gap after 6"),
        (lambda: read_series(ROWS.a.set_axis(MONTHS).drop(MONTHS[3]), "x"), "gap after 2020-03-01"),
        (lambda: read_series(ROWS.a.set_axis(MONTHS.to_period()).drop("2020-04"), "x"), "gap after"),
        (lambda: read_series(ROWS.a.set_axis(MONTHS.astype(str)).drop("2020-04-01"), "x"), "gap after"),
        (lambda: numbers(LONG.astype({"batch": "category"}), "X"), "'batch' of X is categorical"),
        (lambda: numbers(pd.Categorical([1, 2]), "x"), "x is categorical"),
        (lambda: numbers(np.array([BIG + 310]), "x"), "more digits than a double"),
        (lambda: numbers([0.5, 10**25 + 1], "x"), "more digits"),
        (lambda: numbers(pd.DataFrame({"a": [0.5], "t": [BIG + 1]}), "x"), "more digits"),
        (lambda: numbers(pd.Series([BIG + 1], dtype="Int64"), "x"), "more digits"),
    ],
)
def test_refused(call, message):
    with pytest.raises(ae.InputError, match=message):
        call()


def test_what_only_resembles_a_mistake_is_read():
    assert numbers([10**30, 2**70, BIG, 1e40], "x")[1] == 2.0**70
    assert read_counts(TABLE.set_axis(["none", "some", "all"])).sum() == 136
    assert len(read_groups(ROWS)[0]) == len(read_groups(dict(ROWS.round()))[0]) == 3
    assert ae.Covariance.of(ROWS[:3]).n == 3
    for seed in range(200):
        ae.Covariance.of(np.random.default_rng(seed).normal(size=(3 + seed, 3))).check_unit_variances()
    for labels in (
        list("abc"),
        ["18-25", "26-40", "41+"],
        ["mild", "moderate", "severe"],
        ["I", "II", "III"],
        ["r1", "r2", "r3"],
    ):
        assert read_count_table(TABLE.set_axis(labels), ordered=True).rows == tuple(labels)
    assert read_count_table(pd.crosstab(list("fmfm"), ["absent"] * 2 + ["present"] * 2), ordered=True)
    assert read_count_table([[10, 20, 30], [40, 80, 120]]).counts.sum() == 300
    assert ae.Covariance.of(ROWS.rank().astype(int)).n == 40


@pytest.mark.parametrize("rows", [3, 10, 30, 300])
def test_ratings_and_rounded_measurements_are_groups_side_by_side(rows):
    rng = np.random.default_rng(rows)
    for _ in range(30):
        for values in (rng.integers(1, 8, (rows, 3)), rng.normal([50, 52, 60], 4, (rows, 3)).round()):
            wide = pd.DataFrame(values, columns=["control", "low", "high"])
            assert read_groups(wide)[1] == read_groups(wide.to_dict("list"))[1] == tuple(wide.columns)


def test_trading_days_are_even_and_dates_in_text_are_put_in_order():
    days = pd.bdate_range("2020-01-01", periods=42).delete([12, 13])
    for index in (days, days.astype(str), MONTHS.strftime("%Y-%m"), pd.DatetimeIndex(list(MONTHS))):
        assert read_series(ROWS.a.set_axis(index).sort_values(), "x")[0].tolist() == ROWS.a.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        [1, 2, 10],
        ["1", "2", "10"],
        pd.CategoricalIndex(LEVELS, LEVELS, ordered=True),
        pd.CategoricalIndex(LEVELS, LEVELS),
        pd.interval_range(0, 3),
    ],
)
def test_levels_with_an_order_of_their_own_are_put_in_it(labels):
    shuffled = TABLE.set_axis(labels).set_axis(labels, axis=1).iloc[[2, 0, 1], [1, 0, 2]]
    assert read_count_table(shuffled, ordered=True).counts.tolist() == TABLE.to_numpy().tolist()


def test_a_labelled_matrix_is_matched_on_both_axes():
    matrix = ROWS.cov()
    assert np.allclose(ae.Covariance(matrix.iloc[[2, 0, 1]], 40).S, matrix)
    assert ae.Covariance(matrix, 40, ["c", "a", "b"]).S[0, 0] == matrix.c.c
    assert ae.Covariance(matrix, 40, ["u", "v", "w"]).S[0, 0] == matrix.a.a


def test_cells_follow_the_labels_of_the_counts():
    counts, cells = pd.Series({"b": 6, "a": 3}), {"a": "p", "b": "q"}
    for form in (cells, pd.Series(cells), pd.Series(cells).to_frame()):
        assert list(match_cells(counts, form, "cells")) == ["q", "p"]
    assert match_cells(TABLE, TABLE.iloc[::-1, [1, 2, 0]], "cells").equals(TABLE)


def test_categories_become_indicators_and_a_constant_stays_single():
    frame = pd.DataFrame({"ward": pd.Categorical([3, 1, 2, 3], [0, 1, 2, 3]), "x": [1.0, 2, 4, 8]})
    read = read_covariates(frame, 4, True)
    assert read.names == ("intercept", "ward[2]", "ward[3]", "x")
    assert read.design[0].tolist() == [1, 0, 1, 1]
    assert read_covariates(frame, 4, False).names == ("ward[1]", "ward[2]", "ward[3]", "x")
    for intercept in (True, False):
        assert read_covariates(frame.assign(const=1), 4, intercept).names == (
            "ward[2]",
            "ward[3]",
            "x",
            "const",
        )


def _moments(order):
    stated = {"a": "m", "a*b": "c + m"}
    return ae.moments.MomentMap(stated, "m c").fit({"a": ROWS.a, "b": order(ROWS.b)}).params


def _estimates(order):
    x = pd.DataFrame({"x1": -2, "x2": [-2, -1, 0.5], "x3": [-0.6, -0.1, -0.1]}, ["u", "v", "w"])
    sizes = pd.Series([10, 50, 90], x.index)
    return ae.efficient.PeriodicGaussian().estimate(order(x.T).T, n=order(sizes)).bse


def _tetrads(order):
    scores = ROWS.assign(d=ROWS.a * ROWS.b)
    return ae.constraints.incomplete_u_test(order(scores), ae.constraints.one_factor(4), draws=9).tvalues


def _normal_information(order):
    point = order(pd.Series({"loc": 1.0, "scale": 2.0}))
    return pd.Series(ae.moments.fisher_information(stats.norm, point).diagonal(), point.index).sort_index()


OUTCOMES, COVARIANCE = ROWS.a + ROWS.b > 0, ROWS.cov()
CODED = TABLE.set_axis([1, 2, 3]).set_axis([1, 2, 3], axis=1)
POINT = pd.Series({"intercept": 0.1, "b": 2, "c": -1})
ANSWERS = {
    "Logit": lambda order: (
        models.Logit(order(OUTCOMES), order(ROWS.b), weights=order(ROWS.c.rank())).fit().params
    ),
    "loglik": lambda order: models.Logit(OUTCOMES, ROWS[["b", "c"]]).loglik(order(POINT)),
    "predict": lambda order: models.Logit(OUTCOMES, ROWS[["b", "c"]]).predict(POINT, order(ROWS.T).T),
    "Polychoric": lambda order: models.Polychoric(order(order(CODED).T).T).fit().params,
    "BehrensFisher": lambda order: models.BehrensFisher([ROWS[:20], order(ROWS[20:].T).T]).means,
    "Covariance": lambda order: (
        models.GaussianGraph(ae.Covariance(order(COVARIANCE), 40), [("a", "b")]).fit().llf
    ),
    "LinearCovariance": lambda order: models.LinearCovariance(ROWS, [order(order(COVARIANCE).T)]).loglik([1]),
    "Likelihood": lambda order: models.Likelihood(
        "-(a - t*b)^2", "t", {"a": ROWS.a, "b": order(ROWS.b)}
    ).loglik([2]),
    "SUR": lambda order: models.SUR([ROWS.a, order(ROWS.b)], [order(ROWS.c)] * 2).fit().params,
    "Multinomial": lambda order: models.Multinomial(
        order(pd.Series({"AA": 10, "Aa": 60, "aa": 30})),
        order(pd.Series({"AA": "t^2", "Aa": "2*t*(1 - t)", "aa": "(1 - t)^2"})),
        "t",
    ).loglik([0.3]),
    "Family": lambda order: [
        roots.points
        for roots in ae.Family(["u = a + 2*b"], "u", "a b").solve_many(
            {"a": ROWS.a[:4], "b": order(ROWS.b[:4])}
        )
    ],
    "ridge": lambda order: ae.moments.ridge(order(ROWS[["a", "b"]]), order(ROWS.c), 1),
    "ridge_risk": lambda order: ae.moments.ridge_risk(ROWS, order(ROWS.iloc[0]), 9),
    "MomentMap": _moments,
    "match": lambda order: (
        ae.moments.MomentMap({"a": "u", "b": "v", "c": "w"}, "u v w")
        .match(order(ROWS.mean()), n=40, covariance=order(order(COVARIANCE).T))
        .conf_int()
    ),
    "GaussianMixture": lambda order: ae.moments.GaussianMixture(
        order(ROWS.a), counts=order(ROWS.b.rank())
    )._sample_moments[2],
    "efficiency": lambda order: ae.moments.efficiency(order(order(COVARIANCE).T), order(COVARIANCE)),
    "fisher_information": _normal_information,
    "estimate": _estimates,
    "incomplete_u_test": _tetrads,
}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_reordered_index_changes_no_answer(name):
    rng, expected = np.random.default_rng(1), ANSWERS[name](lambda values: values)
    for _ in range(4):
        found = ANSWERS[name](lambda values: values.iloc[rng.permutation(len(values))])
        np.testing.assert_allclose(found, expected, 1e-8, 1e-10)


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("polychoric -", TABLE.sort_index().to_csv(), "--order"),
        ("polychoric - --order low,high", TABLE.to_csv(), "must list all"),
        ("polychoric -", RATINGS.map(LEVELS.index).to_csv(index=False), "--cross first,second"),
        ("toeplitz -", COVARIANCE.to_csv(), "--sample-size"),
        ("cauchy-location -", f"t\n{BIG}\n{BIG + 310}\n", "row 3, column 't'"),
        ("cauchy-location - --drop-missing", f"t\nNA\n{BIG + 310}\n", "more digits"),
    ],
    ids=lambda value: value[:12],
)
def test_the_command_line_refuses_the_same(command, text, message):
    ended = run(f"fit {command}", stdin=text)
    assert ended.status
    assert message in " ".join(ended.err.split())


def test_the_order_of_labels_on_the_command_line():
    expected = models.Polychoric(TABLE).fit().params["rho"]
    cells = TABLE.stack().rename_axis(["u", "v"])
    rows = cells.index.repeat(cells).to_frame().sample(frac=1, random_state=0)
    for options, text in (("", TABLE.sort_index().to_csv()), ("--cross u,v", rows.to_csv(index=False))):
        ended = run(f"fit polychoric - {options} --order low,medium,high --json", stdin=text)
        assert ended.json["params"]["rho"] == pytest.approx(expected)


def test_summaries_say_what_was_fixed_and_pass_no_escape_codes():
    assert "scale was fixed at 2.5" in models.CauchyLocation([1, 2, 4], scale=2.5).fit().summary()
    scores = ROWS.assign(**{"\x1b[2Jd": ROWS.a * ROWS.b})
    empty_end = pd.concat([TABLE, pd.DataFrame(0, ["\x1b[2J"], LEVELS)])
    for result in (
        ae.constraints.incomplete_u_test(scores, ae.constraints.one_factor(4), draws=9),
        models.Polychoric(empty_end).fit(),
        models.Logit(scores.iloc[:, 3] > 0, scores).fit(),
        models.GaussianGraph(scores[:2], [(0, 3)]).fit(),
    ):
        assert "[2J" in result.summary()
        assert "\x1b" not in result.summary()


def test_variances_near_one_pass_however_many_the_rows():
    moments = ae.Covariance([[0.97, 0.3], [0.3, 1.04]], 10**7)
    moments.check_unit_variances()
    assert models.Correlation(moments).fit().params.iloc[0] == pytest.approx(0.3, abs=0.01)
