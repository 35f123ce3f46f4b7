"""The dimension of a set of maxima, against values that geometry gives."""

import numpy as np
import pytest

from algestim.models import Likelihood, Logit, Multinomial, VarianceComponents


@pytest.mark.parametrize(
    ("text", "names", "where", "dimension"),
    [
        ("-(a + b + c - 1)^2", "a b c", (), 2),
        ("-(a + b + c - 1)^2/10^14", "a b c", (), 2),
        ("-(a^2 + b^2 - 1)^2", "a b", (), 1),
        ("-(exp(a) + b + c - 1)^2", "a b c", (), 2),
        ("-(sin(a) - b)^2 - (c - exp(b))^2", "a b c", (), 1),
        ("-(a + b)^2", "a b c", ["a >= 0", "b >= 0"], 1),
        ("a + b + c", "a b c", "a + b + c <= 1", 2),
        ("-c^2", "a b c", "a^2 + b^2 + c^2 = 1", 1),
        ("-(a - b)^2", "a b c d", "a + b + c + d = 1", 2),
    ],
)
def test_dimension_of_a_written_likelihood(text, names, where, dimension):
    fit = Likelihood(text, names, where=where).fit(workers=1)
    assert fit.outcome.name == "NOT_IDENTIFIED"
    assert fit.dimension == fit.to_dict()["dimension"] == dimension
    assert f"Dimension of the set of maxima: {dimension}." in str(fit.summary())


@pytest.mark.parametrize(
    ("text", "names", "where", "dimension"),
    [
        ("-(a + b)^2 - c^4", "a b c", (), 1),
        ("-(a + b)^2 - (c - d)^20 - (c + d)^2", "a b c d", (), 1),
        ("-(a + b)^2 - (c + a)^2/10^12", "a b c", (), 1),
        ("-(a - b)^2", "a b c d", "c^2 + d^2 <= 0", 1),
        ("-(a*c)^2 - (b*c)^2", "a b c", (), 2),
        ("-(a*c)^2 - (b*c)^2", "a b c", "c > 0", 1),
    ],
)
def test_misleading_curvature_gives_no_wrong_dimension(text, names, where, dimension):
    assert Likelihood(text, names, where=where).fit(workers=1).dimension in (None, dimension)


@pytest.mark.parametrize("text", ["-(a*b)^2", "-(a*exp(-b))^2", "-(a - 1)^2*(2 + sin(b))"])
def test_a_ridge_whose_width_varies_is_no_estimate(text):
    assert Likelihood(text, "a b").fit(workers=1).outcome.name == "NOT_IDENTIFIED"


def test_dimension_in_other_models():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 60))
    assert Logit(rng.integers(2, size=60), np.column_stack([x, 2 * x, z, -z])).fit().dimension == 2
    assert VarianceComponents([[1], [2], [4]]).fit().dimension == 1
    cells, box = ["w*s + (1 - w)*t", "1 - w*s - (1 - w)*t"], [f"0 <= {name} <= 1" for name in "wst"]
    assert Multinomial([30, 70], cells, "w s t", box).fit(workers=1).dimension == 2


def test_dimension_with_one_maximum_or_none():
    assert Likelihood("-(t - 1)^4", "t").fit().dimension == 0
    assert Likelihood("t", "t").fit().dimension is None
