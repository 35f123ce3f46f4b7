import math

import numpy as np
import pytest
from scipy.stats import multinomial

from algestim.models import Multinomial, Optimality, Outcome
from algestim_bridges.errors import InputError

HARDY_WEINBERG = ["t^2", "2*t*(1 - t)", "(1 - t)^2"]
LINKAGE = ["(2 + t)/4", "(1 - t)/4", "(1 - t)/4", "t/4"]
# Four tosses of a coin that is biased with probability w, and otherwise fair.
MIXTURE = [f"{math.comb(4, k)}*(w*p^{k}*(1 - p)^{4 - k} + (1 - w)/16)" for k in range(5)]
UNIT_SQUARE = ["0 <= w <= 1", "0 <= p <= 1"]


@pytest.mark.parametrize(
    ("counts", "probabilities", "estimate", "llf", "roots"),
    [
        ([30, 50, 20], HARDY_WEINBERG, 0.55, -4.702647920513655, 1),
        ([125, 18, 20, 34], LINKAGE, 0.6268214978709824, -7.548657516332014, 2),
    ],
)
def test_reference_cases(counts, probabilities, estimate, llf, roots):
    model = Multinomial(counts, probabilities, ["t"])
    fit = model.fit()
    assert (fit.params["t"], fit.llf) == pytest.approx((estimate, llf), rel=1e-12)
    assert fit.to_dict()["counts"] == {"complex": roots, "real": roots, "admissible": 1, "maxima": 1}
    assert fit.optimality is Optimality.PROVED
    assert len(fit.roots) == model.ml_degree() == roots


@pytest.mark.parametrize(
    ("counts", "probabilities", "estimate", "outcome"),
    [
        ([10, 0, 0], HARDY_WEINBERG, 1, Outcome.BOUNDARY),
        ([0, 0, 10], HARDY_WEINBERG, 0, Outcome.BOUNDARY),
        ([0, 10, 0], HARDY_WEINBERG, 0.5, Outcome.INTERIOR),
        ([10, 18, 20, 0], LINKAGE, 0, Outcome.BOUNDARY),
        ([100, 10, 10, 0], LINKAGE, 0.5, Outcome.INTERIOR),
        ([10, 0, 0, 3], LINKAGE, 1, Outcome.BOUNDARY),
    ],
)
def test_empty_cells(counts, probabilities, estimate, outcome):
    fit = Multinomial(counts, probabilities, "t").fit()
    assert (fit.params["t"], fit.outcome, fit.optimality) == (estimate, outcome, Optimality.PROVED)


def test_blood_groups_agree_with_gene_counting():
    counts = np.array([171, 66, 17, 181])
    cells = ["p^2 + 2*p*r", "q^2 + 2*q*r", "2*p*q", "r^2"]
    fit = Multinomial(counts, cells, "p q r", ["p + q + r = 1", "p >= 0", "q >= 0", "r >= 0"]).fit()
    p = q = r = 1 / 3
    for _ in range(200):
        p, q = ((n * (2 * x + 2 * r) / (x + 2 * r) + 17) / 870 for n, x in ((171, p), (66, q)))
        r = 1 - p - q
    assert fit.params.to_numpy() == pytest.approx([p, q, r])
    assert fit.llf == pytest.approx(
        multinomial.logpmf(counts, 435, [p * (p + 2 * r), q * (q + 2 * r), 2 * p * q, r * r])
    )
    assert fit.optimality is Optimality.PROVED


@pytest.mark.parametrize(("seed", "decades"), [(2, 1), (3, 7), (11, 7)])
def test_many_cells_some_empty(seed, decades):
    rng = np.random.default_rng(seed)
    counts = np.r_[0, rng.poisson(0.7, 29)] * 10 ** rng.integers(0, decades, 30)
    names = [f"p{k}" for k in range(30)]
    fit = Multinomial(counts, names, names, " + ".join(names) + " = 1").fit()
    assert fit.params.to_numpy() == pytest.approx(counts / counts.sum())
    assert (fit.outcome, fit.optimality) == (Outcome.BOUNDARY, Optimality.PROVED)


def test_binomial_mixture_agrees_with_em():
    counts, heads = np.array([40, 22, 24, 19, 5]), np.arange(5)
    fit = Multinomial(counts, MIXTURE, "w p", UNIT_SQUARE).fit()
    w, p = 0.5, 0.3
    for _ in range(2000):
        biased = w * p**heads * (1 - p) ** (4 - heads)
        share = counts * biased / (biased + (1 - w) / 16)
        w, p = share.sum() / 110, share @ heads / (4 * share.sum())
    assert fit.params.to_numpy() == pytest.approx([w, p])
    assert fit.optimality is not Optimality.UNKNOWN


def test_two_unknown_coins_agree_with_em():
    counts, heads = np.array([30, 22, 14, 19, 25]), np.arange(5)
    coins = [f"{math.comb(4, k)}*(w*p^{k}*(1 - p)^{4 - k} + (1 - w)*q^{k}*(1 - q)^{4 - k})" for k in range(5)]
    fit = Multinomial(counts, coins, "w p q", [*UNIT_SQUARE, "0 <= q <= 1"]).fit()
    w, p, q = 0.5, 0.7, 0.3
    for _ in range(2000):
        first, second = (share * x**heads * (1 - x) ** (4 - heads) for share, x in ((w, p), (1 - w, q)))
        own = counts * first / (first + second)
        w, p, q = own.sum() / 110, *(part @ heads / (4 * part.sum()) for part in (own, counts - own))
    assert fit.params.to_numpy() == pytest.approx([w, p, q])
    assert fit.ties[["w", "p", "q"]].to_numpy() == pytest.approx(np.array([[1 - w, q, p]]))
    assert fit.optimality is Optimality.PROVED


def test_a_fit_that_reproduces_the_counts_needs_no_bounds():
    inbred = ["p^2 + f*p*(1 - p)", "2*p*(1 - p)*(1 - f)", "(1 - p)^2 + f*p*(1 - p)"]
    fit = Multinomial([30, 20, 25], inbred, "p f").fit()
    assert fit.params.to_numpy() == pytest.approx([8 / 15, 13 / 28])
    assert fit.optimality is Optimality.NUMERICAL


def test_an_underdispersed_mixture_is_not_identified():
    fit = Multinomial([1, 20, 60, 20, 1], MIXTURE, "w p", UNIT_SQUARE).fit()
    assert fit.outcome is Outcome.NOT_IDENTIFIED


def test_a_sparse_model_is_not_refused_for_its_degrees():
    """By degrees alone it could have 120 critical points."""
    cells = ["1", "a", "b", "c", "d", "a*b", "c*d*e", "a*b*c*d*e"]
    model = Multinomial([9, 4, 7, 3, 8, 5, 6, 2], [f"{p}/({' + '.join(cells)})" for p in cells], "a b c d e")
    assert len(model.solve(max_paths=100, workers=1)) == model.ml_degree()


def test_bootstrap_matches_the_binomial_error():
    fit = Multinomial([30, 50, 20], HARDY_WEINBERG, "t").fit()
    assert fit.bse["t"] == pytest.approx(math.sqrt(0.55 * 0.45 / 200))
    assert fit.bootstrap(200).bse["t"] == pytest.approx(fit.bse["t"], rel=0.2)


@pytest.mark.parametrize(
    ("counts", "probabilities", "message"),
    [
        ([1, 2], HARDY_WEINBERG, "2 counts but 3"),
        ([1, -2, 3], HARDY_WEINBERG, "none negative"),
        ([1, 2.5, 3], HARDY_WEINBERG, "whole"),
        ([0, 0, 0], HARDY_WEINBERG, "at least 1"),
        ([1, 2], ["t", "1 - 2*t"], "not to 1"),
        ([1, 2, 3], ["t", "1 - t", 0], "probability zero"),
    ],
)
def test_bad_input(counts, probabilities, message):
    with pytest.raises(InputError, match=message):
        Multinomial(counts, probabilities, "t")
