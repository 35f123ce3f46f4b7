"""The tests' numbers, against reference values and against the definitions taken literally."""

import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, permutations
from math import comb, prod
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from algestim import InputError, SolverTimeout
from algestim import constraints as c
from algestim.constraints.statistic import bootstrap, multipliers, skewness, sweep, tuples
from algestim.constraints.statistic.sample import helmert
from tests.shared import shared_path

FIXED = json.loads((Path(__file__).parent / "fixed.json").read_text())
TESTS = [c.incomplete_u_test, c.plug_in_test, c.independent_blocks_test]


def scores(variables=6, n=200, effect=0.0, seed=1):
    return c.regular(variables)(np.random.default_rng(seed), n, effect)


def written(case):
    return c.polynomials(
        " + ".join(
            f"{sign}*" + "*".join(f"s{u + 1}{v + 1}" for u, v in pairs) for sign, pairs in each["terms"]
        )
        + (" = 0" if each["kind"] == "eq" else " <= 0")
        for each in case["constraints"]
    )


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("name", ["tetrads", "star_full"])
def test_fixed_cases(name, as_text):
    case = FIXED[name]
    hypothesis = written(case) if as_text else c.one_factor(5, inequalities=name == "star_full")
    result = c.incomplete_u_test(
        FIXED["X"], hypothesis, budget=24, subsets=case["subsets"], mean="zero", shuffle=False, draws=100_000
    )
    variances = case["m"] ** 2 * np.array(case["var_g"]) + 12 / 24 * np.array(case["var_h"])
    np.testing.assert_allclose(result.estimates, case["U"], rtol=1e-11)
    np.testing.assert_allclose(12 * result.bse**2, variances, rtol=1e-11)
    assert result.statistic == pytest.approx(case["T"], rel=1e-11)
    assert result.pvalue == pytest.approx(case["p_value"], abs=0.006)


def literal_kernel(terms, rows):
    return np.mean(
        [
            sum(weight * prod(order[t][a] for t, a in enumerate(factors)) for weight, factors in terms)
            for order in permutations(rows.tolist())
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_polynomials_follow_the_definition(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(sweep, "TILE_ROWS", [8, 1024][seed % 2])
    m, n = 2 + seed // 2 % 4, int(rng.integers(11, 24))
    data = rng.normal(size=(n, 3)) * [1, 30, 0.1] + 1
    terms = [(int(rng.integers(1, 9)), rng.integers(3, size=degree)) for degree in [*range(m + 1), m - 1]]
    text = " + ".join("*".join([str(w), *(f"mean(x{a + 1})" for a in factors)]) for w, factors in terms)
    subsets = [rng.choice(n, m, replace=False) for _ in range(19)]
    result = c.incomplete_u_test(
        data, c.polynomials(text), subsets=subsets, budget=30, shuffle=False, draws=1
    )

    kernel = [literal_kernel(terms, data[rows]) for rows in subsets]
    projection = []
    for i in range(n):
        blocks = np.delete(np.arange(n), i)[: (n - 1) // (m - 1) * (m - 1)].reshape(-1, m - 1)
        projection.append(np.mean([literal_kernel(terms, data[[i, *block]]) for block in blocks]))
    assert result.estimates[0] == pytest.approx(np.mean(kernel), rel=1e-9)
    assert result.bse[0] ** 2 == pytest.approx(m**2 * np.var(projection) / n + np.var(kernel) / 30, rel=1e-9)


def test_comparators_estimate_what_they_should():
    data, tetrad = scores(4, 51), c.one_factor(4)
    s = np.cov(data.T)
    assert c.plug_in_test(data, tetrad).estimates[0] == pytest.approx(s[0, 2] * s[1, 3] - s[0, 3] * s[1, 2])
    z = np.column_stack([data[:, u] * data[:, v] for u, v in [(0, 2), (1, 3), (0, 3), (1, 2)]])
    kernel = [literal_kernel([(1, [0, 1]), (-1, [2, 3])], z[i : i + 2]) for i in range(0, 50, 2)]
    blocks = c.independent_blocks_test(data, tetrad, mean="zero", shuffle=False)
    assert blocks.tvalues[0] == pytest.approx(5 * np.mean(kernel) / np.std(kernel))


def test_a_linear_constraint_on_symmetric_data_is_the_z_test():
    half = np.random.default_rng(0).normal(size=150)
    x = 0.1 + np.append(half, -half)
    z = np.sqrt(300) * x.mean() / x.std()
    for text, expected in [("mean(x1) = 0", 2 * stats.norm.sf(abs(z))), ("mean(x1) <= 0", stats.norm.sf(z))]:
        result = c.incomplete_u_test(x, c.polynomials(text), draws=40_000)
        assert result.tvalues[0] == pytest.approx(z)
        assert result.pvalue == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("sign", ["=", ">="])
def test_linear_constraints_keep_the_level_on_skewed_estimators(sign):
    # With plain normal draws, these true hypotheses are rejected more than twice as often.
    hypothesis = c.polynomials([f"var(x{column}) {sign} 1" for column in range(1, 21)])
    runs = c.simulate(c.singular(20), hypothesis, n=150, methods="incomplete", replications=300, draws=199)
    assert runs.rejection_rates().iloc[0, 0] < 0.05


@pytest.mark.parametrize("text", ["var(X)^2 = 1", "moment(X^2) = 1"])
def test_skewed_polynomials_keep_the_level(text):
    # Without the correction, these true hypotheses are rejected in 23% and 14% of the data sets.
    hypothesis = c.polynomials([text.replace("X", f"x{column}") for column in range(1, 21)])
    runs = c.simulate(c.singular(20), hypothesis, n=200, methods="incomplete", replications=200, draws=199)
    assert runs.rejection_rates().iloc[0, 0] < 0.05


def test_a_skewed_constraint_does_not_hide_another_that_fails():
    rng = np.random.default_rng(0)
    x = rng.normal(size=150)
    data = np.column_stack([x - x.mean() + 0.27 * x.std(), np.arange(150) < 3])
    result = c.incomplete_u_test(data, c.polynomials(["mean(x1) = 0", "mean(x2) = 0.02"]))
    assert result.statistic == pytest.approx(3.3, abs=0.1) and result.pvalue < 0.01


@pytest.mark.parametrize("order", [2, 3, 4])
def test_the_correction_follows_its_formula(order, monkeypatch):
    monkeypatch.setattr(sweep, "TILE_ROWS", 8)
    monkeypatch.setattr(skewness, "_PIECE_CONSTRAINTS", 1)
    rng, n, m = np.random.default_rng(order), 24, order
    x = rng.gamma(9, size=n) / 9
    rows = tuples.random_subsets(rng, n, m, 60)
    monkeypatch.setattr(tuples, "random_subsets", lambda *_: rows)
    hypothesis = c.polynomials([f"mean(x1)^{m} = 2", f"mean(x1)^{m} = 0.5"])
    result = c.incomplete_u_test(x, hypothesis, budget=60, shuffle=False, draws=1)

    others = [np.delete(x, i)[: (n - 1) // (m - 1) * (m - 1)].reshape(-1, m - 1) for i in range(n)]
    g, h = x * [blocks.prod(axis=1).mean() for blocks in others], x[rows].prod(axis=1)
    g, h = g - g.mean(), h - h.mean()
    p, s = m**3 * np.mean(g**3) / n**2, np.mean(h**3) / 60**2
    q = m**3 * (m - 1) * np.mean([g[i] * g[j] * h for i, j in combinations(rows.T, 2)]) / n**2
    r = m**2 * np.mean(g[rows.T] * h**2) / (n * 60)
    k3, covariance = np.array([p + 3 * q + 3 * r + s, p + 2 * q + r + s]) / result.bse[0] ** 3
    low, high = result.tvalues
    assert low < 0 < high
    # Minus the log-likelihood ratio of a gamma law with this skewness, whose mean the hypothesis puts higher.
    skew = (3 * covariance - k3) / 2 + m * max((p + s) / result.bse[0] ** 3 - 2 * 6**0.5 / n, 0)
    law = stats.gamma(shape := 4 / skew**2)
    stretch = 1 - low / law.std()
    ratio = law.logpdf(shape) - stats.gamma(shape, scale=stretch).logpdf(shape)
    assert result.scores == pytest.approx([np.sqrt(2 * ratio) - k3 / 6, high], rel=1e-5)


@pytest.mark.parametrize("chance", [0.02, 0.1])
def test_a_rare_proportion_is_close_to_its_exact_test(chance):
    counts, hypothesis = np.arange(1, round(500 * chance)), c.polynomials(f"mean(x1) >= {chance}")
    found = np.array([c.incomplete_u_test(np.arange(500) < k, hypothesis, draws=1).statistic for k in counts])
    assert (np.diff(found) < 0).all()
    assert found == pytest.approx(stats.norm.isf(stats.binom.cdf(counts, 500, chance)), rel=0.06, abs=0.1)


@pytest.mark.parametrize(
    "text", ["mean(x1) = 1.6 + D", "var(x1)^2 >= 9 + 50*D", "cov(x1,x2) = D", "moment(x1*x2) = -D"]
)
def test_p_values_fall_as_the_deviation_grows(text):
    data = np.random.default_rng(2).lognormal(size=(300, 2))
    hypotheses = [c.polynomials(text.replace("D", repr(0.5 * 1.5**k))) for k in range(14)]
    results = [c.incomplete_u_test(data, hypothesis) for hypothesis in hypotheses]
    assert (np.diff([result.statistic for result in results]) > 0).all()
    assert results[-1].pvalue < 0.01


@pytest.mark.parametrize("text", ["cov(x1,x2) = 0", "moment(x1*x2) = 0", "P(x1=1,x2=1) = P(x1=1)*P(x2=1)"])
def test_a_combination_that_fails_to_occur_is_judged_by_the_margins(text):
    data = np.column_stack([np.arange(500) < 50, np.arange(500) >= 450])
    result = c.incomplete_u_test(data, c.polynomials(text))
    pearson = np.sqrt(500) * abs(np.corrcoef(data.T)[0, 1])
    assert abs(result.tvalues[0]) > 1.2 * pearson
    assert 0.6 * pearson < result.statistic < 1.1 * pearson


def test_the_margins_do_not_blunt_a_paired_comparison():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    data = np.column_stack([x, 1.02 * x + 0.01 * noise + 0.003, x + noise])
    for text in (
        "mean(x1) = mean(x2)",
        "var(x1) = var(x2)",
        "cov(x1,x3) = cov(x2,x3)",
        "cov(x1,x2) = var(x1)",
    ):
        assert c.incomplete_u_test(data, c.polynomials(text)).pvalue < 0.1


@pytest.mark.parametrize("draw", [lambda g: g.random((500, 10)) < 0.1, lambda g: g.lognormal(size=(500, 10))])
def test_covariances_of_skewed_columns_keep_the_level(draw):
    # With Hall's cubic, these true hypotheses are rejected in 27% and 12% of the data sets.
    zero = c.polynomials([f"cov(x{i},x{j}) = 0" for i in range(1, 11) for j in range(1, i)])
    runs = c.simulate(lambda g, *_: draw(g), zero, n=500, methods="incomplete", replications=100, draws=199)
    assert runs.rejection_rates().iloc[0, 0] < 0.05


@pytest.mark.parametrize(
    ("test", "least"), [(c.incomplete_u_test, 21), (c.plug_in_test, 21), (c.independent_blocks_test, 101)]
)
def test_rows_needed_grow_with_the_degree(test, least):
    hypothesis = c.one_factor(6, inequalities=True)
    assert test(scores(6, least), hypothesis).pvalue > 0.05
    with pytest.raises(InputError, match=f"needs at least {least}"):
        test(scores(6, least - 1), hypothesis)


@pytest.mark.parametrize("test", [c.incomplete_u_test, c.likelihood_ratio_test])
def test_one_column_is_not_two_variables(test):
    with pytest.raises(InputError, match="'a' is listed twice"):
        test(frame(), c.one_factor(["a", "b", "c", 0]))


def test_record_arrays_keep_their_names():
    result = c.incomplete_u_test(frame().to_records(index=False), c.one_factor(4))
    assert result.variables == list("abcd")
    assert result.statistic == c.incomplete_u_test(frame(), c.one_factor(4)).statistic


@pytest.mark.parametrize("kind", [bool, int, float, object, "category"])
def test_a_level_is_found_in_any_type_of_column(kind):
    data = pd.DataFrame({"a": [1.0, 0.0, 0.0, 0.0] * 10}).astype(kind)
    assert c.incomplete_u_test(data, c.polynomials("P(a=1) = 0")).estimates[0] == pytest.approx(0.25)


def test_results_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        c.incomplete_u_test(frame(), c.one_factor(4)).tvalues[0] = 0


@pytest.mark.parametrize("test", TESTS)
def test_both_ways_to_draw_have_one_distribution(test, monkeypatch):
    data, hypothesis = scores(5, 1100), c.one_factor(5, inequalities=True)
    by_covariance = test(data, hypothesis, draws=4000)
    monkeypatch.setattr(bootstrap, "_FEW_CONSTRAINTS", 0)
    by_multipliers = test(data, hypothesis, draws=4000)
    assert not np.array_equal(by_covariance.maxima, by_multipliers.maxima)
    assert stats.ks_2samp(by_covariance.maxima, by_multipliers.maxima).pvalue > 0.001


def test_multipliers_are_standard_normal():
    values = np.empty(200_002, np.float32)
    multipliers.fill_normal(np.random.default_rng(0), values, 2.0)
    assert stats.kstest(values / 2, "norm").pvalue > 0.001
    assert abs(np.corrcoef(values[:16384] ** 2, values[16384:32768] ** 2)[0, 1]) < 0.03


def test_pieces_workers_and_executors_change_nothing(monkeypatch):
    data, hypothesis = scores(8, 120), c.one_factor(8, inequalities=True)
    whole = c.incomplete_u_test(data, hypothesis, workers=1)
    monkeypatch.setattr(bootstrap, "_PIECE_CONSTRAINTS", 50)
    with ThreadPoolExecutor(2) as executor:
        for options in ({"workers": 1}, {"workers": 3}, {"executor": executor}):
            pieces = c.incomplete_u_test(data, hypothesis, **options)
            np.testing.assert_array_equal(pieces.tvalues, whole.tvalues)
            np.testing.assert_allclose(pieces.maxima, whole.maxima, rtol=1e-4)


@pytest.mark.parametrize("n", [60, 900])
@pytest.mark.parametrize(
    "hypothesis",
    [c.one_factor(6, inequalities=True), c.two_factors(6), c.latent_tree("((x1,x2),(x3,x4),x5,x6);")],
    ids=str,
)
def test_origin_and_units_do_not_matter(hypothesis, n):
    data = scores(6, n)
    moved = (data + np.array([1e6, -3, 0, 50, 7, 1])) * [1e-170, 3.7, 1e160, -2, 1, 1e-9]
    before, after = (c.incomplete_u_test(each, hypothesis) for each in (data, moved))
    np.testing.assert_allclose(np.abs(after.tvalues), np.abs(before.tvalues), atol=1e-7)
    assert after.pvalue == pytest.approx(before.pvalue, abs=0.0011)


def test_helmert_contrasts_keep_the_covariance():
    data = scores() + 5
    contrasts = helmert(data)
    np.testing.assert_allclose(contrasts.T @ contrasts / len(contrasts), np.cov(data.T))


@pytest.mark.parametrize(("units", "order"), [(12, 2), (11, 5), (40, 3), (100_000, 4), (21, 10)])
@pytest.mark.parametrize("at_once", [100, 2**19])
def test_subsets_are_distinct_and_uniform(units, order, at_once, monkeypatch):
    monkeypatch.setattr(tuples, "_CHOSEN_AT_ONCE", at_once)
    budget = tuples.capped_budget(2000, units, order)
    assert budget == min(2000, int(0.7 * comb(units, order)))
    subsets = tuples.random_subsets(np.random.default_rng(0), units, order, budget)
    assert abs(len(subsets) - budget) < 4 * np.sqrt(budget)
    assert len(np.unique(subsets, axis=0)) == len(subsets)
    assert (np.diff(subsets) > 0).all() and subsets.min() >= 0 and subsets.max() < units
    assert subsets.mean() / (units - 1) == pytest.approx(0.5, abs=0.03)


def test_unranking_lists_every_subset():
    assert sorted(map(tuple, tuples._unrank(np.arange(35), tuples._binomials(7, 3)))) == list(
        combinations(range(7), 3)
    )


def test_the_seed_is_recorded_and_replays():
    data, hypothesis = scores(), c.one_factor(6)
    first = c.incomplete_u_test(data, hypothesis, seed=None)
    again = c.incomplete_u_test(data, hypothesis, seed=first.seed)
    assert (first.budget, first.draws, first.nobs) == (400, 1000, 200)
    np.testing.assert_array_equal(again.maxima, first.maxima)
    assert c.incomplete_u_test(data, hypothesis, seed=first.seed + 1).statistic != first.statistic


def test_memory_is_bounded_by_the_piece():
    data, hypothesis = scores(24, 100), c.one_factor(24)
    c.incomplete_u_test(scores(), c.one_factor(6))
    tracemalloc.start()
    c.incomplete_u_test(data, hypothesis, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(hypothesis) * 1000 * 4  # less than the bootstrap's product, held whole


def test_holzinger_swineford_is_not_one_factor():
    data = pd.read_csv(shared_path("data/holzinger.csv"))
    assert all(c.incomplete_u_test(data, c.one_factor(9), seed=seed).pvalue <= 0.05 for seed in range(10))
    ratio = c.likelihood_ratio_test(data)
    assert (ratio.statistic, ratio.df) == (pytest.approx(312.264, abs=1e-3), 27)


def test_a_repeated_column_is_not_mistaken_for_evidence():
    data = scores(5)
    data[:, 1] = 2.3 * data[:, 0]
    data[:, 2] = -0.7 * data[:, 0]
    result = c.incomplete_u_test(
        data, c.polynomials(["s14*s25 = s15*s24 + 0*s12", "s14 = s24/2.3", "s45 = 1"])
    )
    assert np.isnan(result.tvalues[1]) and result.pvalues[1] == 1
    assert "without any variation" in result.summary()
    with pytest.raises(InputError, match="does not vary"):
        c.incomplete_u_test(data, c.polynomials("s14 = s24/2.3 + 1"))


def frame(**columns):
    return pd.DataFrame(scores(4, 60), columns=list("abcd")).assign(**columns)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (frame(b=3.5), "'b' is constant"),
        (frame(c=[1.0, np.nan, *range(58)]), "'c' has missing values: 1, the first in row 2"),
        (frame(c=pd.array([None, *range(59)], "Int64")), "'c' has missing values"),
        (np.ma.masked_greater(scores(4), 3), "missing values"),
        (frame(d=[np.inf, *range(59)]), "'d' is not finite in row 1"),
        (frame(a=["low", "high"] * 30), "'a' must hold real numbers"),
        (frame(a=1j * np.arange(60)), "'a' must hold real numbers"),
        (frame().head(3), "Too few rows: the data have 3"),
        (frame().head(0), "Too few rows"),
        (frame(e=range(60)), "about 4 variables, but the data have 5"),
        ([[1, 2], [3]], "rows of equal length"),
        (frame().corr(), "covariance matrix"),
        (np.cov(scores(15).T), "covariance matrix"),
        (None, "one row for each observation"),
    ],
)
@pytest.mark.parametrize("test", TESTS)
def test_bad_data(test, data, message):
    with pytest.raises(InputError, match=message):
        test(data, c.one_factor(4))


@pytest.mark.parametrize(
    "options",
    [
        {"budget": 0},
        {"budget": 20},
        {"budget": 10**12},
        {"draws": 0},
        {"draws": 1.5},
        {"seed": -1},
        {"mean": "known"},
        {"subsets": [[0, 0], [1, 2]]},
        {"subsets": [[0, 59], [1, 2]]},
        {"subsets": [[0, 1], [2]]},
        {"workers": 0},
        {"backend": "native"},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        c.incomplete_u_test(frame(), c.one_factor(4), **options)


def test_unknown_names_and_unused_columns():
    with pytest.raises(InputError, match=r"no column 'dd'.*Did you mean 'd'"):
        c.incomplete_u_test(frame(), c.one_factor(["a", "b", "c", "dd"]))
    with pytest.raises(InputError, match="polynomials"):
        c.incomplete_u_test(frame(), "cov(a,b) = 0")
    spare = c.incomplete_u_test(frame(note=None), c.one_factor(list("abcd")))
    assert spare.statistic == c.incomplete_u_test(frame(), c.one_factor(4)).statistic


def test_numbers_are_labels_where_the_data_have_such_labels():
    data = scores(5)
    labelled = c.incomplete_u_test(pd.DataFrame(data, columns=range(1, 6)), c.one_factor([1, 2, 3, 4]))
    assert labelled.variables == ["1", "2", "3", "4"]
    assert labelled.statistic == c.incomplete_u_test(data, c.one_factor([0, 1, 2, 3])).statistic


def test_timeout():
    with pytest.raises(SolverTimeout):
        c.incomplete_u_test(scores(20), c.one_factor(20), timeout=1e-4)


def test_the_score_of_a_lognormal_covariance_grows_with_it():
    """The t statistic levels off near 4, since the same few rows make the estimate and its error."""
    first, second = np.random.default_rng(0).normal(size=(2, 500))
    zero = c.polynomials("cov(x1, x2) = 0")
    pairs = (np.exp(np.c_[first, r * first + (1 - r * r) ** 0.5 * second]) for r in (0.3, 0.5, 0.7, 0.9))
    found = [c.incomplete_u_test(rows, zero).statistic for rows in pairs]
    assert (np.diff(found) > 1).all() and found[-1] > 12


def test_the_tilted_root_of_two_values_follows_from_their_divergence():
    values = np.repeat([0.9, -0.1], [80, 420])[:, None]  # 80 successes against a chance of 0.1
    divergence = stats.entropy([0.1, 0.9], [0.16, 0.84])
    assert skewness.tilted_roots(values)[0] == pytest.approx(np.sqrt(-1000 * np.expm1(-divergence)))


def test_a_result_with_a_lambda_for_an_estimator_pickles():
    result = c.incomplete_u_test(scores(), c.polynomials("p = 0", {"p": lambda rows: rows[:, 0]}))
    restored = pickle.loads(pickle.dumps(result))
    assert restored.summary() == result.summary()
    with pytest.raises(InputError, match="pickled result"):
        c.incomplete_u_test(scores(), restored.hypothesis)
