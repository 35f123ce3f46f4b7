"""Bad input gets one clear error, and users' labels are never live."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim import models

ROWS = np.random.default_rng(0).standard_normal((6, 2))
WIDE = np.random.default_rng(0).standard_normal((80, 60))
SERIES = pd.Series([1, 2, 4])
CAUCHY = models.CauchyLocation([1, 2, 4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.CauchyLocation([]), "x is empty"),
        (lambda: models.CauchyLocation([1, None]), "missing value at position 1"),
        (lambda: models.CauchyLocation(pd.Series([1, pd.NA], dtype="Int64")), "missing value"),
        (lambda: models.CauchyLocation(np.ma.array([1, 2], mask=[0, 1])), "missing value"),
        (lambda: models.CauchyLocation([1, np.inf]), "holds inf"),
        (lambda: models.CauchyLocation(["a"]), "real numbers"),
        (lambda: models.CauchyLocation([1j]), "real numbers"),
        (lambda: models.CauchyLocation(ROWS), "one list of numbers"),
        (lambda: models.CauchyLocation([1], scale=0), "scale must be"),
        (lambda: models.BehrensFisher({"a": [1, 2], "b": [0.1] * 3}), "Group 'b' has no variance"),
        (lambda: models.BehrensFisher([ROWS, ROWS[:2]]), "at least 3 rows"),
        (lambda: models.BehrensFisher([ROWS, [1, 2]]), "columns"),
        (lambda: models.BehrensFisher([1, 2, 3]), "Group 0"),
        (lambda: models.BehrensFisher(pd.Series([1, 2, 3]).groupby(["a", None, "a"])), "missing group"),
        (lambda: models.VarianceComponents([[1, 1], [1]]), "no variance"),
        (lambda: models.Correlation(pd.DataFrame({"a": [1, 2], "b": [1, None]})), "row 1, column 'b'"),
        (lambda: models.Correlation(pd.DataFrame({"a": [1, 2], "b": [3, 3]})), "'b' of data has no variance"),
        (lambda: models.Correlation([1, 2, 3]), "two columns"),
        (lambda: ae.Covariance([[1, 2], [2, 1]], 5), "not a covariance"),
        (lambda: ae.Covariance([[1, 0.2], [0.3, 1]], 5), "not symmetric"),
        (lambda: ae.Covariance(np.eye(2), 2.5), "whole number"),
        (lambda: models.LinearCovariance(ROWS, [np.eye(3)]), "2×2"),
        (lambda: models.LinearCovariance(ROWS, [np.diag([1, -1])]), "positive definite"),
        (lambda: models.GaussianGraph(ROWS, [(1, 2)]), "ends at 2"),
        (lambda: models.GaussianGraph(ROWS, [(1, 1)]), "itself"),
        (lambda: models.FactorModel(ROWS, 0), "factors must be"),
        (lambda: models.FactorModel(ROWS, True), "factors must be"),
        (lambda: models.VarianceComponents(ROWS, reml="no"), "True or False"),
        (
            lambda: models.Likelihood("-(y - a*x)^2", "a", {"x": SERIES, "y": SERIES.set_axis([1, 2, 3])}),
            "same rows",
        ),
        (lambda: models.Polychoric(np.ones((1001, 2))), "limit is 1,000"),
        (lambda: models.BehrensFisher([WIDE, WIDE + 1]).solve(), "60 unknowns"),
        (lambda: models.LinearCovariance(WIDE, [np.eye(60), WIDE.T @ WIDE]).solve(), "1,830 unknowns"),
        (lambda: models.Toeplitz(WIDE).equations(), "too long to write"),
        (lambda: models.GaussianGraph(WIDE, combinations(range(60), 2)).solve(), "too long to write"),
        (lambda: models.LowRankTable(np.ones((30, 30)), 1).solve(), "unknowns"),
        (lambda: models.SUR([[1, 2, 3]], [[1, 2]]), "same rows"),
        (lambda: models.SUR({"a": [1], "b": [2]}, {"c": [1], "a": [2]}), "regressors are for"),
        (lambda: models.SUR([pd.Series([1, 2, 4])], [SERIES.set_axis([1, 2, 3])]), "same rows"),
        (lambda: models.CauchyLocation.fit_many([[1], []]), "Data set 1"),
        (lambda: CAUCHY.fit(sede=1), "option 'sede'"),
        (lambda: CAUCHY.fit(workers=0), "workers"),
        (lambda: CAUCHY.fit(backend="nope"), "nope"),
        (lambda: CAUCHY.fit().conf_int(95), "alpha"),
        (lambda: CAUCHY.fit().bootstrap(0), "draws"),
        (lambda: CAUCHY.fit().bootstrap(5, seed=-1), "seed"),
        (lambda: CAUCHY.fit().plot("sigma"), "no parameter"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ae.InputError, match=message):
        call()


def test_the_time_limit_holds_without_a_solver():
    with pytest.raises(ae.SolverTimeout, match=r"limit of 0\.001 s"):
        models.CauchyLocation(np.arange(1e5)).fit(timeout=1e-3)
    with pytest.raises(ae.SolverTimeout):
        models.Polychoric(np.ones((30, 30))).fit(timeout=1e-3)


def test_labels_are_inert():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    fit = models.BehrensFisher({"<b>$\\bad$\x1b[2J": [1, 2, 4], "b": [2, 3, 7]}).fit()
    assert "<b>$" not in fit._repr_html_()
    assert "\x1b" not in fit.summary()
    figure = fit.plot(1)
    figure.canvas.draw()
    pyplot.close(figure)


def test_a_model_keeps_no_view_of_the_data():
    x = np.array([1.0, 2, 4])
    model = models.CauchyLocation(x)
    x[:] = 0
    assert model.fit().llf == CAUCHY.fit().llf


def test_large_models_with_short_equations_can_write_them():
    assert len(models.LowRankTable(np.ones((17, 17)), 1).equations()) > 500
    assert len(models.GaussianGraph(WIDE, [(k, k + 1) for k in range(59)]).equations()) == 119
