import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import algestim as ae
from algestim.moments import GaussianMixture
from algestim.moments.mixture_system import normal_moments
from tests.cli.running import run
from tests.shared import shared_path

TWO = [(0.3, -2, 0.7), (0.7, 1, 1.2)]
THREE = [(0.2, -3, 0.5), (0.5, 0.5, 1), (0.3, 4, 1.5)]


def exact_moments(components, order):
    parts = [[Fraction(str(value)) for value in part] for part in components]
    return [
        sum(w * normal_moments(mean, sd**2, order)[r] for w, mean, sd in parts) for r in range(1, order + 1)
    ]


def draw(components, size, seed):
    weights, means, sds = np.transpose(components)
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(weights), size, p=weights)
    return rng.normal(means[labels], sds[labels])


@pytest.mark.parametrize(("name", "width"), [("plain", None), ("sheppard", 1)])
def test_pearsons_crabs(name, width):
    crabs = json.loads(shared_path("reference/efficient.json").read_text())["moments"]["crabs"]
    fit = GaussianMixture(np.arange(1, 30), counts=crabs["counts"], bin_width=width).fit()
    assert (len(fit.roots), len(fit.roots.real()), fit.roots.completeness) == (18, 4, ae.Completeness.PROVED)
    variance, *_, sixth = crabs[name]["central_moments_2_to_6"]
    for number, (row, case) in enumerate(
        zip(fit.candidates.to_numpy(), crabs[name]["admissible"], strict=True)
    ):
        expected = [case["w"], case["m1"], case["sd1"], 1 - case["w"], case["m2"], case["sd2"]]
        moments = np.array([case["sixth_central_moment"], case["sixth_central_moment"] - sixth]) / variance**3
        assert_allclose(row, [*expected, *moments, case["loglik_at_class_index"]], rtol=1e-9)
        if name == "plain":
            errors = fit.candidate(number).delta(["weight1", "mean1", "mean2", "sd1^2", "sd2^2"]).bse
            assert_allclose(errors, case["se_w_m1_m2_v1_v2"], rtol=1e-7)


def test_two_components_from_exact_moments():
    mixture = GaussianMixture.from_moments(exact_moments(TWO, 6))
    fit = mixture.fit()
    assert_allclose(fit.params, np.ravel(TWO), rtol=1e-11)
    assert "9 complex" in fit.summary()
    values = {"weight1": 0.3, "weight2": 0.7, "mean1": -2, "mean2": 1, "variance1": 0.49, "variance2": 1.44}
    assert not any(equation.substitute(values) for equation in mixture.equations())


def test_three_components_from_exact_moments():
    fit = GaussianMixture.from_moments(exact_moments(THREE, 9), 3).fit()
    assert_allclose(fit.params, np.ravel(THREE), rtol=1e-9)
    assert len(fit.roots) == 225 * 6
    assert list(fit.candidates)[:4] == ["weight1", "mean1", "sd1", "weight2"]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("seed", range(6))
def test_random_mixtures_are_recovered(count, seed):
    rng = np.random.default_rng(seed)
    weights = (1 + rng.multinomial(20 - count, np.ones(count) / count)) / 20
    means = np.cumsum(rng.uniform(1, 4, count)).round(2)
    components = np.column_stack([weights, means, rng.uniform(0.4, 1.5, count).round(2)])
    fit = GaussianMixture.from_moments(exact_moments(components, 3 * count), count).fit()
    assert_allclose(fit.params, components.ravel(), rtol=1e-7)


@pytest.mark.parametrize(
    "components", [[(0.5, -2, 1), (0.5, 2, 1)], [(0.25, -3, 1), (0.5, 0, 1), (0.25, 3, 1)]]
)
def test_symmetric_mixtures_are_recovered(components):
    fit = GaussianMixture.from_moments(exact_moments(components, 10), len(components)).fit()
    assert_allclose(fit.params, np.ravel(components), atol=1e-9)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (0.1, 0.3), (1000.7, 1.1)])
def test_rounding_picks_no_mixture_from_the_curve_of_a_symmetric_sample(shift, scale):
    peaked = GaussianMixture(shift + scale * np.arange(5), counts=[2, 3, 30, 3, 2]).fit()
    assert peaked.candidates.empty and peaked.roots.positive_dimensional

    flat = shift + scale * np.linspace(0.1, 7.3, 50)
    offset = (-stats.kurtosis(flat) / 2) ** 0.25 * flat.std()  # solves the equation of the fourth moment
    sd = np.sqrt(flat.var() - offset**2)
    fit = GaussianMixture(flat).fit()
    assert len(fit.candidates) == 1
    assert_allclose(fit.params, [0.5, flat.mean() - offset, sd, 0.5, flat.mean() + offset, sd])


def test_a_solution_with_a_weight_below_rounding_is_not_lost():
    components = [(0.45, 3.11, 1), (0.25, 6.69, 1.24), (0.3, 9.61, 1.19)]
    fit = GaussianMixture.from_moments(exact_moments(components, 9), 3).fit()
    assert (fit.roots.certified.sum(), abs(fit.roots.points[:, 2]).min() < 1e-20) == (1350, True)
    assert_allclose(fit.params, np.ravel(components), rtol=1e-9)


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-40), (-3e50, 1e50)])
def test_units_do_not_matter(shift, scale):
    x = draw(TWO, 2000, 0)
    plain, moved = GaussianMixture(x).fit(), GaussianMixture(shift + scale * x).fit()
    assert_allclose((moved.params - [0, shift, 0] * 2) / ([1, scale, scale] * 2), plain.params, rtol=1e-7)
    assert_allclose(moved.bse / ([1, scale, scale] * 2), plain.bse, rtol=1e-6)


def test_standard_errors_match_the_spread_of_many_fits():
    fits = GaussianMixture.fit_many(draw(TWO, 4000, seed) for seed in range(200))
    estimates, errors = (
        np.array([fit.values for fit in fits]),
        np.array([fit.standard_errors for fit in fits]),
    )
    assert_allclose(estimates.std(axis=0), errors.mean(axis=0), rtol=0.2)
    assert_allclose(fits[7].params, GaussianMixture(draw(TWO, 4000, 7)).fit().params)


def test_counts_likelihood_and_picture():
    x = draw(TWO, 3000, 1).round(1)
    values, counts = np.unique(x, return_counts=True)
    fit = GaussianMixture(values, counts=counts).fit()
    assert_allclose(fit.candidates, GaussianMixture(x).fit().candidates, rtol=1e-8)
    density = sum(w * stats.norm.pdf(x, mean, sd) for w, mean, sd in fit.values.reshape(2, 3))
    assert fit.llf == pytest.approx(np.log(density).sum())
    assert_allclose(fit.pdf(x), density)
    assert len(fit.plot().axes[0].lines) == 3 * len(fit.candidates)


@pytest.mark.filterwarnings("ignore::algestim.IncompleteWarning")
@pytest.mark.parametrize(
    "mixture",
    [
        GaussianMixture([0, 1], counts=[3, 7]),
        GaussianMixture.from_moments([0, 1, 0, 3, 0, 15]),
        GaussianMixture.from_moments(exact_moments([(0.5, 0, 1), (0.5, 0, 3)], 6)),
    ],
    ids=["two points", "one normal", "equal means"],
)
def test_no_admissible_solution(mixture):
    fit = mixture.fit()
    assert fit.candidates.empty and "No isolated solution" in fit.summary()
    with pytest.raises(ae.NoEstimate):
        _ = fit.params


@pytest.mark.parametrize("components", [TWO, [(1, 2, 3)]])
@pytest.mark.parametrize("number", [Fraction, float])
def test_too_many_components_are_not_identified(components, number):
    fit = GaussianMixture.from_moments(list(map(number, exact_moments(components, 9))), 3).fit()
    assert fit.candidates.empty and "not identified" in fit.summary()


@pytest.mark.parametrize(("components", "fewer"), [(TWO, 2), (THREE, 3)])
def test_four_components_are_not_identified_where_fewer_suffice(components, fewer):
    fit = GaussianMixture.from_moments(exact_moments(components, 11), 4).fit()
    assert fit.candidates.empty and f"Use components={fewer}" in fit.reason


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GaussianMixture([1, 2, 3], components=5), "2, 3 or 4"),
        (lambda: GaussianMixture([1, np.nan, 3]), "missing value"),
        (lambda: GaussianMixture([2, 2, 5], counts=[1, 1, 0]), "are equal"),
        (lambda: GaussianMixture([1, 2], counts=[1]), "1 counts"),
        (lambda: GaussianMixture([1, 2], counts=[1, -1]), "negative"),
        (lambda: GaussianMixture([1, 2], bin_width=5).fit(), "bin_width"),
        (lambda: GaussianMixture.from_moments([0, 1, 0], 2), "need 5 moments"),
        (lambda: GaussianMixture.from_moments([2, 1, 0, 3, 0]), "positive variance"),
    ],
)
def test_faults_are_named(call, message):
    with pytest.raises(ae.InputError, match=message):
        call()


def test_the_command(tmp_path):
    lengths, counts = np.loadtxt("examples/shells.csv", delimiter=",", skiprows=1).T
    result = run(
        "fit gaussian-mixture examples/shells.csv --counts count --json --plot", tmp_path / "fit.png"
    )
    assert result.status == 0 and (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert result.json["params"] == pytest.approx(dict(GaussianMixture(lengths, counts=counts).fit().params))
    unnamed = run("fit gaussian-mixture examples/shells.csv")
    assert (unnamed.status, "--value" in unnamed.err) == (2, True)


def test_a_batch_treats_given_moments_as_a_single_fit_does():
    given = [GaussianMixture.from_moments(exact_moments(parts, 9), 3) for parts in (TWO, THREE)]
    two, three = GaussianMixture.fit_many(given, 3)
    assert "Use components=2" in two.reason
    assert_allclose(three.params, np.ravel(THREE))


def test_a_batch_may_be_a_dict_and_may_mix_samples_with_moments():
    samples = [draw(TWO, 4000, seed) for seed in range(2)]
    members = {"a": samples[0], "b": GaussianMixture.from_moments(exact_moments(TWO, 6)), "c": samples[1]}
    first, last = (GaussianMixture(sample).fit().values for sample in samples)
    assert_allclose([fit.values for fit in GaussianMixture.fit_many(members)], [first, np.ravel(TWO), last])


def test_errors_name_the_data_set_and_rows_that_differ():
    with pytest.raises(ae.InputError, match="Data set 'flat': All values"):
        GaussianMixture.fit_many({"fine": [1, 2, 4], "flat": [1, 1, 1]})
    with pytest.raises(ae.InputError, match="same rows"):
        GaussianMixture(pd.Series([1, 2, 4]), counts=pd.Series([5, 1, 1], [3, 1, 0]))
