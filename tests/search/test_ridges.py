"""The dimension of a set of maxima, against values that geometry gives."""

import numpy as np
import pandas as pd
import pytest

from algestim import models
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


def moments(*loadings):
    matrix = np.transpose(loadings)
    return models.Covariance(matrix @ matrix.T + np.eye(len(matrix)) / 2, 200)


def table(n, *classes):
    """The expected counts of equal classes, each given by its chances of a yes to each item."""
    cells = [
        np.prod(np.meshgrid(*([p, 1 - p] for p in chances), indexing="ij"), axis=0) for chances in classes
    ]
    return np.rint(n * np.mean(cells, axis=0)).astype(int)


def rows():
    rng, g = np.random.default_rng(1), np.repeat(np.arange(12), 6)
    indicators = rng.normal(size=(72, 1)) + rng.normal(size=(72, 4)) / 2
    frame = pd.DataFrame(indicators, columns=["x1", "x2", "x3", "x4"])
    frame = frame.assign(y=2 * rng.normal(size=12)[g] + frame.x1, g=g, h=g, k=g, w=g % 2)
    return frame.assign(within=frame.y - frame.groupby("g").y.transform("mean"))


def collinear_equations():
    x, y, z, w = rows().iloc[:, :4].to_numpy().T
    return models.SUR([z, w], [np.c_[x, 2 * x], np.c_[y, -y, x, x + y]])


SPIKE = np.eye(30)[14]  # white noise fits it best, and so does any AR factor with an equal MA factor
KNOWN = {
    "two indicators": (lambda: models.SEM("f =~ x1 + x2", rows()), 1),
    "no scale": (lambda: models.SEM("f =~ NA*x1 + x2 + x3 + x4", rows()), 1),
    "two pairs": (lambda: models.SEM("f =~ x1 + x2; e =~ x3 + x4; f ~~ 0*e", rows()), 2),
    "feedback": (lambda: models.SEM("x1 ~ x2; x2 ~ x1", rows()), 1),
    "8 parameters for 6": (lambda: models.FactorModel(moments([0.9, 0.7, 0.3], [0, 0.4, 0.8]), 2), 2),
    "a surplus factor": (lambda: models.FactorModel(moments([0.9, 0.8, 0.7, 0.6, 0.8, 0.7]), 2), 1),
    "two loadings": (lambda: models.FactorModel(moments([0.9, 0.8, 0, 0])), 1),
    "an empty class": (lambda: models.LatentClass(table(320, [0.5, 0.25, 0.75]), 2), 3),
    "two items": (lambda: models.LatentClass(table(320, [0.75, 0.75, 0.5], [0.25, 0.25, 0.5]), 2), 2),
    "a common factor": (lambda: models.ARMA(SPIKE, (1, 1), mean=False), 1),
    "equal groups": (lambda: models.MixedLM("y ~ (1|g) + (1|h) + (1|k)", rows()), 2),
    "a constant slope": (lambda: models.MixedLM("y ~ (w|g)", rows()), 1),
    "both variances zero": (lambda: models.MixedLM("within ~ (1|g) + (1|h)", rows()), 0),
    "a curve": (lambda: models.NonlinearRegression("y ~ a + b + c*exp(d + x1)", "a b c d", rows()), 2),
    "two Cauchy values": (lambda: models.StudentRegression("y ~ 1", {"y": [0, 1]}, df=1), 1),
    "designs": (collinear_equations, 3),
    "a basis": (lambda: models.LinearCovariance(moments([1, 1]), [np.eye(2) * k for k in (1, 2, 3)]), 2),
    "one row": (lambda: models.Polychoric([[3, 4, 5], [0, 0, 0]]), 1),
}


@pytest.mark.parametrize("name", KNOWN)
def test_every_model_gives_its_dimension(name):
    build, dimension = KNOWN[name]
    fit = build().fit(workers=1)
    assert (fit.outcome.name, fit.dimension) == ("NOT_IDENTIFIED", dimension)


@pytest.mark.parametrize("seed", [1, 3])
def test_a_surplus_factor_with_no_loadings_is_no_estimate(seed):
    fit = KNOWN["a surplus factor"][0]().fit(workers=1, seed=seed)
    assert (fit.outcome.name, fit.dimension) == ("NOT_IDENTIFIED", 1)
