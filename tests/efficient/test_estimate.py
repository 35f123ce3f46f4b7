import json
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import algestim as ae
from algestim.efficient import (
    ImplicitFamily,
    NoEstimateWarning,
    ParametricFamily,
    Status,
    multinomial,
    poisson,
)
from tests.efficient.families import (
    CELLS,
    IMPLICIT_MEAN,
    IMPLICIT_NATURAL,
    INDEPENDENCE,
    LOG_MARGINAL,
    MEAN,
    NATURAL,
    PERIODIC,
    REFERENCE,
    log_marginal_mle,
)

CASES = REFERENCE["periodic"]["estimates"]["values"]
REDUCED = {
    "mle": {},
    "reduced2": {"method": "second-order"},
    "reduced2_all": {"method": "second-order", "form": "reduced-all"},
    "reduced1": {"method": "first-order"},
    "reduced1_all": {"method": "first-order", "form": "reduced-all"},
}


@pytest.mark.parametrize("case", CASES)
def test_periodic_reference(case):
    fit = PERIODIC.estimate(case["x"], n=50)
    assert fit.params["a"] == pytest.approx(case["mle"], rel=1e-12)
    assert fit.bse["a"] == pytest.approx((50 * PERIODIC.fisher([case["mle"]])[0, 0]) ** -0.5)
    assert (len(fit.roots), fit.completeness) == (5, ae.Completeness.PROVED)
    assert_allclose(
        fit.candidates.sort_values("a").T, [case["roots_in_range"], case["loglik_per_obs"]], rtol=1e-11
    )
    corrected = PERIODIC.estimate(case["x"], n=50, bias_correct=True)
    assert corrected.params["a"] == pytest.approx(case["bias_corrected_N50"], rel=1e-12)
    assert_allclose(corrected.params + corrected.bias, corrected.uncorrected)


@pytest.mark.parametrize("form", ["algebraic", "vector"])
@pytest.mark.parametrize("c", [1, -1, 10])
def test_periodic_second_order_family(form, c):
    for case in CASES[:2]:
        fit = PERIODIC.estimate(case["x"], method="second-order", form=form, c=c)
        assert fit.params["a"] == pytest.approx(case["family"][f"c={c}"], rel=1e-11)


@pytest.mark.parametrize("name", REDUCED)
@pytest.mark.parametrize("data", ["data_A", "data_B"])
def test_log_marginal_reference(data, name):
    case = REFERENCE["log_marginal"][data]
    fit = LOG_MARGINAL.estimate(case["X"], n=1000, **REDUCED[name])
    assert_allclose(fit.params, case[name]["eta"], rtol=1e-10)
    assert len(fit.roots) == REFERENCE["log_marginal"]["solution_counts"][name]
    if "n_real" in case[name]:
        assert (len(fit.roots.real()), len(fit.candidates)) == (
            case[name]["n_real"],
            case[name]["n_positive"],
        )


@pytest.mark.parametrize("c", [0, 1, 1000])
def test_log_marginal_vector_form(c):
    for data in ("data_A", "data_B"):
        case = REFERENCE["log_marginal"][data]
        fit = LOG_MARGINAL.estimate(case["X"], method="second-order", c=c)
        assert_allclose(fit.params, case["vector_form"][f"c={c}"]["eta"], rtol=1e-10)


@pytest.mark.parametrize("name", REDUCED)
@pytest.mark.parametrize("level", [1 / 6, 1, 40])
def test_constant_data(name, level):
    fit = LOG_MARGINAL.estimate([level] * 6, n=60, **REDUCED[name])
    assert_allclose(fit.params, 1 / 6, rtol=1e-10)
    assert (fit.bse > 0).all()


def test_data_near_the_singular_block_stay_accurate():
    for gap in (5, 1, 0):
        counts = np.array([1000, 1540, 2460, 1800, 1410, 1800 + gap])
        fit = LOG_MARGINAL.fit(counts, method="second-order")
        assert_allclose(fit.params, log_marginal_mle(counts / counts.sum()), atol=5e-5)
    with pytest.raises(ae.NoEstimate, match="Leave `coordinates` out"):
        LOG_MARGINAL.fit(counts, method="second-order", coordinates="h1 h3 h5")


def test_random_tables_match_the_cubic():
    counts = np.random.default_rng(0).integers(1, 200, (200, 2, 3))
    fits = LOG_MARGINAL.fit(counts)
    expected = [log_marginal_mle(table.ravel() / table.sum()) for table in counts]
    assert_allclose(fits.params, expected, rtol=1e-8)
    assert_allclose(fits[-1].cov_params(), LOG_MARGINAL.fit(counts[-1]).cov_params(), atol=1e-14)


def test_zero_counts():
    counts = np.array([5, 0, 7, 4, 3, 6])
    assert_allclose(LOG_MARGINAL.fit(counts).params, log_marginal_mle(counts / 25))
    with pytest.raises(ae.NoEstimate, match="count of zero"):
        LOG_MARGINAL.fit(counts, method="second-order")
    with pytest.raises(ae.NoEstimate, match="no real root"):
        LOG_MARGINAL.fit([0, 0, 7, 4, 3, 6])


def test_the_correction_can_stay_on_the_model():
    plain = LOG_MARGINAL.estimate(CELLS, n=30, bias_correct=True).values
    held = LOG_MARGINAL.estimate(CELLS, n=30, bias_correct=True, on_model=True).values
    assert_allclose(plain, CELLS - LOG_MARGINAL.bias(CELLS) / 30)
    assert_allclose(held[::2], plain[::2])
    assert held[0] * held[2] * held[4] ** 2 == pytest.approx(held[1] ** 2 * held[3] * held[5], rel=1e-12)


def test_raw_observations_give_the_gaussian_likelihood_maximum():
    from scipy import linalg, optimize, stats

    def covariance(a):
        return linalg.circulant([1, a, a * a, a])

    y = np.random.default_rng(1).multivariate_normal(np.zeros(4), covariance(0.6), 40)
    best = optimize.minimize_scalar(
        lambda a: -stats.multivariate_normal(cov=covariance(a)).logpdf(y).sum(), bounds=(0, 0.99)
    )
    fit = PERIODIC.fit(pd.DataFrame(y))
    assert (fit.params["a"], fit.nobs) == (pytest.approx(best.x, abs=1e-5), 40)
    assert_allclose(PERIODIC.fit(np.stack([y, y])).params, fit.params["a"])
    assert_allclose(PERIODIC.fit([y, np.vstack([y, y])]).bse["a"], fit.bse["a"] / np.sqrt([1, 2]))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_every_statement_of_a_model_gives_its_closed_form(scale):
    x = [1.1 * scale, 2.1 * scale**2]
    expected = (np.sqrt(x[0] ** 2 + 4 * x[1]) - x[0]) / 2
    for family in (NATURAL, MEAN, IMPLICIT_MEAN):
        assert family.estimate(x).values[0] == pytest.approx(expected, rel=1e-10)
        assert family.estimate(x, method="second-order").values[0] == pytest.approx(expected, rel=1e-3)
    assert IMPLICIT_NATURAL.estimate(x).values[0] == pytest.approx(1 / expected, rel=1e-10)


def test_two_parameters():
    assert_allclose(INDEPENDENCE.estimate([0.1, 0.2, 0.3]).params, [0.3, 0.4])
    for method in ("second-order", "first-order", "adjusted-score"):
        assert_allclose(
            INDEPENDENCE.estimate([0.121, 0.18, 0.28], n=99, method=method).params, [0.301, 0.401], atol=1e-4
        )


def test_a_tie_is_reported():
    fit = PERIODIC.estimate([-0.2, 0, -0.1], n=5)
    assert fit.ties == 1 and fit.params["a"] < 0
    assert "Tie" in fit.summary()


def test_a_root_below_the_edge_of_the_domain_is_no_mle():
    def cut(where):
        means = {"h1": -2, "h2": "-4*a", "h3": "-2*a^2"}
        dual = "-log(-h1-h2-h3)/2 - log(-h1+h2-h3)/2 - log(h3-h1)"
        return ParametricFamily("a", mean=means, dual_potential=dual, where=where)

    x = CASES[2]["x"]
    for where in ("-0.5 < a < 0.5", "a < 0.68"):
        with pytest.raises(ae.NoEstimate, match="edge of the domain"):
            cut(where).estimate(x)
    assert cut("a < 0.3").estimate(x).params["a"] == pytest.approx(CASES[2]["roots_in_range"][0])
    with pytest.raises(ae.NoEstimate, match=r"no real root.*domain"):
        cut("a > 0.8").estimate(x)


def test_an_implicit_minimum_is_no_mle():
    arc = ImplicitFamily("a b", "a^2 + b^2 = 1", dual_potential="(a^2 + b^2)/2", where="a < 0")
    with pytest.raises(ae.NoEstimate, match="edge of the domain"):
        arc.estimate([2, 0.1])


def test_an_implicit_local_maximum_below_the_edge_is_no_mle():
    def parabola(where):
        return ImplicitFamily("a b", "b = a^2", dual_potential="(a^2 + b^2)/2", where=where)

    # The nearer of the two local maxima, at a = 1.6, is cut off, but the edge still beats the other.
    with pytest.raises(ae.NoEstimate, match="edge of the domain"):
        parabola("a < 1.5").estimate([0.3, 3])
    assert parabola("a < 0.5").estimate([0.3, 3]).params["a"] == pytest.approx(
        np.roots([2, 0, -5, -0.3]).min()
    )


@pytest.mark.parametrize("method", ["mle", "second-order", "newton"])
def test_impossible_means_have_no_estimate(method):
    for family, x in (
        (PERIODIC, [1, 0.1, 0]),
        (INDEPENDENCE, [0.5, 0.4, 0.3]),
        (LOG_MARGINAL, [-1] + [1] * 5),
    ):
        with pytest.raises(ae.NoEstimate, match="cannot be an average"):
            family.estimate(x, method=method)


def test_means_on_the_edge_up_to_rounding_are_possible():
    assert_allclose(INDEPENDENCE.estimate([0.1, 0.2, 0.7 + 2e-16]).params, [0.3, 0.8])


def test_a_batch_keeps_its_failures_and_its_index():
    family = ParametricFamily("u", mean={"a": "u", "b": "2*u"}, dual_potential=poisson("a b"), where="u > 1")
    rows = pd.DataFrame([[2, 4], [0.5, 1], [3, 9]], index=list("pqr"))
    with pytest.warns(NoEstimateWarning, match="1 of 3"):
        fits = family.estimate(rows, n=[10, 20, 30])
    assert_allclose(fits.params.loc[list("pqr"), "u"], [2, np.nan, 4])
    assert_allclose(fits.bse["u"] ** 2, [2 / 30, np.nan, 4 / 90])
    assert fits.status[1] is Status.NO_ADMISSIBLE_ROOT
    with pytest.raises(ae.NoEstimate):
        fits[1]


def test_results_print_and_serialise():
    fit = PERIODIC.estimate(CASES[2]["x"], n=50, bias_correct=True)
    assert "5 complex, 5 real, 3 admissible" in fit.summary()
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["params"] == {"a": fit.params["a"]}
    assert fit.delta("a^2").bse.item() == pytest.approx(2 * fit.params["a"] * fit.bse["a"])
    assert fit.conf_int(method="wald").loc["a", 1] == pytest.approx(fit.params["a"] + 1.959964 * fit.bse["a"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "choose from"),
        ({"bias_correct": True}, "Pass n"),
        ({"method": "adjusted-score"}, "Pass n"),
        ({"n": 0}, "positive"),
        ({"n": [1, 2]}, "one for each"),
        ({"method": "newton", "backend": "fast"}, "no external engine"),
        ({"steps": 2}, "belong to"),
        ({"method": "newton", "c": 2}, "has no form"),
        ({"method": "second-order", "c": "c"}, "number for `c`"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises(ae.InputError, match=message):
        PERIODIC.estimate(CASES[0]["x"], **options)


@pytest.mark.parametrize("counts", [[1, 2, 3], [[1, 2], [3, 4], [5, 6]], [1, 2, 3, 4, 5, -6], [0] * 6])
def test_bad_counts_are_refused(counts):
    with pytest.raises(ae.InputError, match="counts"):
        LOG_MARGINAL.fit(counts)


def test_a_singular_point_that_beats_every_root_is_noticed():
    # The origin is an isolated real point of this curve.
    curve = ImplicitFamily("a b", "b^2 = a^2*(a - 1)", dual_potential="(a^2 + b^2)/2")
    with pytest.raises(ae.NoEstimate, match="singular point"):
        curve.estimate([0.1, 0.1])
    assert_allclose(curve.estimate([0.7, 0]).params, [1, 0], atol=1e-12)


def test_the_edge_of_another_branch_is_noticed():
    # The upper line ends at a = -1, which is nearer to the data than any point of the lower line.
    lines = ImplicitFamily("a b", "b^2 = 1", dual_potential="(a^2 + b^2)/2", where="a + 3*b < 2")
    with pytest.raises(ae.NoEstimate, match="edge of the domain"):
        lines.estimate([-0.5, 1])
    assert_allclose(lines.estimate([2, 1]).params, [2, -1])


@pytest.mark.parametrize("rate", [1, 1e-7, 1e-14])
def test_a_model_far_smaller_than_a_standard_deviation(rate):
    family = ImplicitFamily("a b", f"a*b = {rate}^2", dual_potential=poisson("a b"))
    assert_allclose(family.estimate([3 * rate, 1.5 * rate]).params, [2 * rate, rate / 2])


def test_a_multinomial_with_very_rare_cells():
    trials = 22
    cells = {f"h{i}": f"{math.comb(trials, i)}*p^{i}*(1-p)^{trials - i}" for i in range(trials)}
    binomial = ParametricFamily("p", mean=cells, dual_potential=multinomial(list(cells)), where="0 < p < 1")
    chances = np.linspace(0.1, 0.9, 9)
    draws = np.random.default_rng(0).binomial(trials, chances[:, None], (9, 512))
    fits = binomial.estimate([np.bincount(row, minlength=trials)[:trials] / 512 for row in draws], n=512)
    expected = draws.mean(axis=1) / trials
    assert_allclose(fits.params["p"], expected)
    assert_allclose(fits.bse["p"] ** 2, expected * (1 - expected) / trials / 512)


def test_labels_decide_the_order():
    for labelled in (dict, pd.Series):
        assert_allclose(INDEPENDENCE.estimate(labelled({"c": 0.3, "a": 0.1, "b": 0.2})).params, [0.3, 0.4])
    counts = pd.DataFrame([[5, 6, 7, 8, 9, 10], [9, 3, 4, 5, 2, 9]], list("uv"), LOG_MARGINAL.names)
    expected = log_marginal_mle(counts.loc["v"].to_numpy() / 32)
    assert_allclose(LOG_MARGINAL.fit(counts.iloc[:, ::-1]).params.loc["v"], expected)
    assert_allclose(LOG_MARGINAL.estimate(counts.iloc[1, ::-1] / 32).params, expected)


def test_data_in_the_place_of_the_method_are_refused():
    with pytest.raises(ae.InputError, match="choose from"):
        PERIODIC.equations([-2, -1, 0])


def test_the_edge_is_probed_at_the_scale_of_each_data_set():
    # The second likelihood has a local maximum near a = 0.8, and is higher towards the edge.
    family = ParametricFamily(
        "a", natural={"s": "a", "t": "a^2"}, potential="(s^2 + t^2)/2", where="a > -1/2"
    )
    with pytest.warns(NoEstimateWarning):
        assert family.estimate([[1e8, 1e16], [-0.5, 1.5]]).status == [Status.FOUND, Status.EDGE]


def test_nothing_is_claimed_of_roots_that_may_be_missing():
    with pytest.warns(NoEstimateWarning):
        fits = LOG_MARGINAL.fit([[10, 20, 30, 25, 15, 20], [10, 0, 30, 20, 0, 20]])
    assert fits.completeness[0] is ae.Completeness.PROVED and fits.completeness[1] is not None
    assert "No root has a higher" in fits[0].summary() and "There is no" in str(fits.failure(1))
    fits._draft.completeness[:] = ae.Completeness.INCOMPLETE
    for text in fits[0].summary(), str(fits.failure(1)):
        assert "may be missing" in text and "No root has" not in text and "There is no" not in text


def test_a_constraint_on_a_table_of_many_cells():
    cells = [f"p{number}" for number in range(24)]
    family = ImplicitFamily(cells, "p0*p3 = p1*p2", dual_potential=multinomial(cells))
    x = np.random.default_rng(0).dirichlet(np.full(25, 30))[:24]
    corner = x[:4].reshape(2, 2)
    expected = np.outer(corner.sum(axis=1), corner.sum(axis=0)) / corner.sum()
    assert_allclose(family.estimate(x, n=500).values, [*expected.ravel(), *x[4:]], rtol=1e-10)
