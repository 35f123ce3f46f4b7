import math

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from algestim.models import Optimality, Outcome, Polychoric
from algestim.models.discrete.polychoric.cells import derivatives, log_cells
from algestim_bridges.errors import InputError

TABLE = np.array([[61, 47, 2], [23, 55, 4], [7, 14, 10]])


def test_tetrachoric_reference():
    fit = Polychoric([[40, 10], [20, 30]]).fit()
    assert fit.params.to_numpy() == pytest.approx([0.6070728129457348, 0, 0.2533471031357997], abs=1e-12)
    assert fit.llf == pytest.approx(-6.664952125219827, rel=1e-12)


@pytest.mark.parametrize(("same", "different"), [(30, 20), (25, 25), (3, 50), (10**6, 1)])
def test_median_splits_have_a_closed_form(same, different):
    fit = Polychoric([[same, different], [different, same]]).fit()
    expected = math.cos(math.pi * different / (same + different))
    assert 1 - fit.params["rho"] == pytest.approx(1 - expected, rel=1e-3)


def test_a_mode_within_rounding_of_one_is_still_an_estimate():
    fit = Polychoric([[10**9, 1, 0], [2, 10**9, 1], [0, 3, 10**9]]).fit()
    assert fit.params["rho"] == pytest.approx(1, abs=1e-13)


def test_larger_tables_claim_no_proof_and_no_roots():
    model = Polychoric(TABLE)
    fit = model.fit()
    local = minimize(lambda x: -model.loglik(x), [0, -0.5, 0.5, -0.5, 0.5], method="Powell", tol=1e-12)
    assert fit.params.to_numpy() == pytest.approx(local.x, abs=1e-4)
    assert fit.optimality is Optimality.NUMERICAL
    assert fit.to_dict()["counts"]["complex"] is None
    with pytest.raises(InputError, match="not algebraic"):
        model.ml_degree()


def test_derivatives_match_differences():
    point, steps = np.array([0.8, -0.3, 0.9, -0.5, 2.4]), 1e-6 * np.eye(5)
    for order, exact in enumerate(derivatives(TABLE, point[None])[1:]):
        differences = derivatives(TABLE, point + steps)[order] - derivatives(TABLE, point - steps)[order]
        assert differences / 2e-6 == pytest.approx(exact[0], rel=1e-4, abs=1e-4)


def test_a_far_cell_keeps_its_digits():
    spread = math.sqrt(1 - 0.98**2)
    wanted = np.array([[False, True], [False, False]])
    with mpmath.workdps(60):
        cell = mpmath.quad(
            lambda x: mpmath.npdf(x) * mpmath.ncdf((0.98 * x - 1.5) / spread),
            [-3, -1.5, -1.2, -1.1, -1.05, -1.02, -1],
        )
    assert log_cells(np.array([[0.98, -1, 1.5]]), wanted)[0] == pytest.approx(
        [float(mpmath.log(cell))], rel=1e-8
    )


@pytest.mark.parametrize(
    ("counts", "rho"),
    [([[10, 0], [5, 8]], 1), ([[0, 4], [5, 8]], -1), ([[5, 2, 0], [0, 3, 0], [0, 1, 6]], 1)],
)
def test_a_staircase_gives_a_perfect_correlation(counts, rho):
    model = Polychoric(counts)
    fit = model.fit()
    assert (fit.params["rho"], fit.outcome) == (rho, Outcome.BOUNDARY)
    assert model.loglik(fit.params) == pytest.approx(fit.llf)
    assert math.isnan(fit.bse["rho"])
    assert rho in fit.conf_int().loc["rho"].tolist()


def test_empty_categories():
    full = Polychoric(TABLE).fit()
    inner = Polychoric(np.insert(TABLE, 1, 0, axis=1)).fit()
    assert inner.best.face == "tau_col1 = tau_col2"
    assert (inner.params["rho"], inner.llf) == pytest.approx((full.params["rho"], full.llf))
    outer = Polychoric(np.insert(TABLE, 0, 0, axis=0)).fit()
    assert (outer.outcome, outer.llf, outer.names[1]) == (Outcome.INTERIOR, full.llf, "tau_row2")
    assert outer.params.tolist() == full.params.tolist()
    assert "row 1" in outer.summary()
    rare = Polychoric([[1, 0, 0], [9, 4, 1], [3, 8, 4], [1, 3, 7]]).fit()
    assert np.isfinite(rare.bootstrap(10).estimates).all()
    assert Polychoric([[3, 4], [0, 0]]).fit().outcome is Outcome.NOT_IDENTIFIED


def test_labels_and_bootstrap():
    fit = Polychoric(pd.DataFrame([[40, 10], [20, 30]], ["no", "yes"], ["low", "high"])).fit()
    assert list(fit.params.index) == ["rho", "tau_row_no", "tau_col_low"]
    assert fit.bootstrap(100).bse["rho"] == pytest.approx(fit.bse["rho"], rel=0.4)


@pytest.mark.parametrize("counts", [[1, 2, 3], [[1, 2, 3]], [[1, -1], [2, 3]], [[1, math.nan], [2, 3]]])
def test_bad_input(counts):
    with pytest.raises(InputError):
        Polychoric(counts)


@pytest.mark.parametrize("counts", [TABLE, [[10, 0], [5, 8]]])
def test_the_interval_for_rho_is_its_profile(counts):
    model = Polychoric(counts)
    fit = model.fit()
    low = fit.conf_int().loc["rho", 0]
    held = minimize(lambda cuts: -model.loglik([low, *cuts]), fit.params[1:], method="Nelder-Mead", tol=1e-7)
    assert fit.llf + held.fun == pytest.approx(1.920729, abs=1e-3)
