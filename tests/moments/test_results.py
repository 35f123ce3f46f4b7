"""Moment and efficient results: their intervals, their pickles, and their independence of earlier calls."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import algestim as ae
from algestim.algebra.text.reading import read_conditions
from algestim.efficient import LogMarginal, ParametricFamily, PeriodicGaussian, multinomial
from algestim.inference.estimating.ranges import Ranges
from algestim.moments import ExponentialFamily, GaussianMixture, MomentMap

INF = np.inf
TWO_HUMPS = [-2.1, -1.7, -2.6, -1.2, -2.2, -3.0, -1.9, -2.4, -0.8, -2.0, 1.9, 3.1, 2.4]
GAMMA = {"y": "k*s", "y^2": "k*(k + 1)*s^2"}
TRINOMIAL = {"mean": {"p": "a", "q": "b"}, "dual_potential": multinomial("p q")}
RESULTS = {  # each with the limits of its parameters
    "gamma": (lambda: MomentMap(GAMMA, "k s", where=["k > 0", "s > 0"]).fit([1, 2, 17.0]), [0, INF]),
    "exponential": (lambda: ExponentialFamily("-log(-t)", "t", statistics="y").fit([1, 3.0]), [-INF, 0]),
    "mixture": (lambda: GaussianMixture(TWO_HUMPS).fit(), [[0, 1], [-INF, INF], [0, INF]] * 2),
    "batch": (lambda: GaussianMixture.fit_many([TWO_HUMPS] * 2)[1], [[0, 1], [-INF, INF], [0, INF]] * 2),
    "periodic": (lambda: PeriodicGaussian().estimate([-2, -3.6, -1.62], n=1), [-1, 1]),
    "many": (lambda: PeriodicGaussian().estimate([[-2, -3.6, -1.62]] * 300, n=1)[7], [-1, 1]),
    "trinomial": (lambda: ParametricFamily("a b", **TRINOMIAL).estimate([0.8, 0.1], n=10), [0, 1]),
    "log-marginal": (lambda: LogMarginal().fit([1, 2, 3, 2, 1, 2]), [0, 0.5]),
}


@pytest.mark.parametrize("name", RESULTS)
def test_intervals_stay_in_the_parameter_space_and_results_pickle(name):
    build, limits = RESULTS[name]
    result = build()
    limits = np.broadcast_to(limits, (len(result.names), 2))
    assert_allclose(result.ranges, limits, atol=1e-9)

    def is_inside(ends):
        return ((limits[:, :1] <= ends) & (ends <= limits[:, 1:])).all()

    assert is_inside(result.conf_int(0.001).to_numpy())
    assert not is_inside(result.wald_limits(0.001))
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()


@pytest.mark.parametrize(
    ("where", "point", "expected"),
    [
        (["a^2 > 2", "1/b > 1"], [-3, 0.5], [[-INF, -(2**0.5)], [0, 1]]),
        (["a^2 + 4*b^2 < 1"], [0.1, 0.2], [[-1, 1], [-0.5, 0.5]]),
        (["b > a^2"], [1, 3], [[-INF, INF], [0, INF]]),
        (["0 <= a <= b <= 5"], [0, 5], [[0, 5], [0, 5]]),
        (["a*b > 1"], [2, 3], [[0, INF], [0, INF]]),
    ],
)
def test_ranges(where, point, expected):
    conditions = [condition for text in where for condition in read_conditions(text, ["a", "b"])]
    assert_allclose(Ranges(conditions, ["a", "b"]).around(np.array(point, float)), expected, atol=1e-4)


def two_branches(where="t^2 > 1"):
    natural = {"t1": "2*t", "t2": "1 + 2*t - 2*t^3"}
    return ParametricFamily("t", natural=natural, potential="(t1^2 + t2^2)/2", where=where)


@pytest.mark.filterwarnings("ignore::algestim.efficient.NoEstimateWarning")
def test_an_estimate_is_the_maximum_whatever_came_before():
    data, t = (
        np.random.default_rng(0).normal(0, 4, (60, 2)),
        np.outer([-1, 1], np.linspace(1, 4, 30_001)).ravel(),
    )
    misfits = (data[:, :1] - 2 * t) ** 2 + (data[:, 1:] - (1 + 2 * t - 2 * t**3)) ** 2
    best = t[misfits.argmin(axis=1)]
    expected = np.where(abs(best) == 1, np.nan, best)
    assert 10 < np.isnan(expected).sum() < 50
    for seed in range(3):
        family, order = two_branches(), np.random.default_rng(seed).permutation(60)
        found = [family.estimate(data[rows], n=50).params["t"] for rows in np.split(order, [1, 2, 30])]
        assert_allclose(np.concatenate(found), expected[order], atol=1e-3)


def test_a_domain_too_thin_to_hit_at_random():
    family = two_branches("1000 < t < 1000.001")
    t = 1000.0005
    assert family.estimate([2 * t, 1 + 2 * t - 2 * t**3]).params["t"] == pytest.approx(t, abs=1e-6)
    with pytest.raises(ae.NoEstimate):
        family.estimate([2, 1])
