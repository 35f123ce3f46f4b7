"""A model that states the least that it may still gets right standard errors, intervals and messages."""

import numpy as np
import pytest
from scipy import stats

import algestim as ae
from algestim.inference.model import Model
from tests.search.toys import Toy


class Chartless(Toy):
    chart = Model.chart


class Searchless(Chartless):
    objective = Model.objective


BOX = [(-np.inf, np.inf)] * 2


@pytest.mark.parametrize(
    ("text", "box", "spread"),
    [
        ("-log(1 + (x - 1)**2 + x*y + 2*y**2)*30", BOX, 3),
        ("-log(1 + (x/1e6 - 1)**2 + x*y + 2*(1e6*y)**2)*30", [(-1e7, 1e7), (-1e-5, 1e-5)], 1e7),
        ("5*log(x) - 2*x - x*y**2", [(0, np.inf), (-np.inf, np.inf)], 3),
        ("-(x + 1)**2 - (y - x)**2", [(0, np.inf), (-np.inf, np.inf)], 3),  # highest on a side
    ],
)
def test_differences_of_the_likelihood_agree_with_its_derivatives(text, box, spread):
    derived, stated = (kind(text, box, spread=spread).fit(workers=1) for kind in (Chartless, Toy))
    assert np.isfinite(stated.standard_errors).any()
    np.testing.assert_allclose(derived.standard_errors, stated.standard_errors, 1e-3)
    limits = [fit.intervals(method="profile").limits for fit in (derived, stated)]
    widths = np.ptp(limits[1], axis=1, keepdims=True)
    np.testing.assert_allclose(limits[0] / widths, limits[1] / widths, atol=1e-4)


def test_differences_do_not_make_a_flat_maximum_look_curved():
    assert Chartless("-x**4", BOX[:1]).chart(np.zeros(1)) is None


def test_a_model_with_no_way_to_search_says_what_to_add():
    with pytest.raises(NotImplementedError, match="`objective` or `root_search`"):
        Searchless("-x**2", BOX[:1]).fit()


def test_multinomial_models_of_the_same_counts_can_be_compared():
    counts, cells = np.array([30, 40, 25]), ["p^2", "2*p*(1 - p)", "(1 - p)^2"]
    free = ae.models.Multinomial(counts, ["a", "b", "1 - a - b"], "a b").fit()
    smaller = ae.models.Multinomial(counts, cells, "p").fit()
    expected = counts.sum() * stats.binom.pmf([2, 1, 0], 2, 100 / 190)
    test = stats.power_divergence(counts, expected, ddof=1, lambda_=0)
    assert free.lr_test(smaller).statistic == pytest.approx(test.statistic)
