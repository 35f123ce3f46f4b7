"""The searches of a real region, on functions whose maxima are known."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import algestim as ae
from algestim.roots.options import Settings
from algestim.search.local.ascent import climb
from algestim.search.objective import Derivatives
from algestim.search.real import search_real
from tests.search.toys import Formula, Toy

FREE = (-np.inf, np.inf)
NEEDLE = "-x**2/10 + 3*exp(-(1000*(x - 2.3))**2)"


def test_newton_follows_a_curved_valley():
    valley = Formula("-(1 - x)**2 - 100*(y - x**2)**2", [FREE] * 2)
    ends = climb(valley, valley.starts(50, np.random.default_rng(0)))
    assert ends.settled.all()
    np.testing.assert_allclose(ends.points, 1, atol=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_newton_respects_a_box(seed):
    rng = np.random.default_rng(seed)
    matrix, target = rng.normal(size=(9, 7)) @ rng.normal(size=(7, 7)), 5 * rng.normal(size=9)

    def derivatives(points):
        residuals = target - points @ matrix.T
        curvatures = np.tile(matrix.T @ matrix, (len(points), 1, 1))
        return Derivatives(-(residuals**2).sum(axis=1) / 2, residuals @ matrix, curvatures)

    squares = Formula("x", [(-1, 1)])
    squares.lower, squares.upper, squares.derivatives = -np.ones(7), np.ones(7), derivatives
    ends = climb(squares, rng.uniform(-1, 1, (8, 7)))
    assert ends.settled.all()
    np.testing.assert_allclose(ends.points - lsq_linear(matrix, target, (-1, 1), "bvls").x, 0, atol=1e-8)


def test_many_starts_tally_the_modes():
    fit = Toy("-(x**2 - 1)**2 + x/4 - (y - x)**2", [FREE] * 2).fit()
    best = max(np.roots([-4, 0, 4, 0.25]).real)
    assert fit.params.tolist() == pytest.approx([best, best], abs=1e-10)
    assert (fit.modes, fit.optimality, fit.llf_bound) == (2, ae.Optimality.UNKNOWN, np.inf)
    assert sum(point.reached for point in fit.search.candidates) == 104
    assert "104 random starts found 2 modes" in fit.reason


def test_bounds_find_a_needle_that_starts_miss():
    assert Toy(NEEDLE, [(-3, 3)], spread=1).fit().llf == pytest.approx(0)
    fit = Toy(NEEDLE, [(-3, 3)], bend=7e6, spread=1).fit()
    assert fit.params["x"] == pytest.approx(2.3, abs=1e-6)
    assert fit.optimality is ae.Optimality.PROVED
    assert fit.llf <= fit.llf_bound <= fit.llf + 1.1e-6
    assert fit.modes == 2


def test_spent_effort_leaves_a_bound_and_no_proof():
    model = Toy("sin(5*x)*sin(7*y) + x/10", [(-3, 3)] * 2, bend=80)
    proved, hasty = model.fit(), model.fit(effort=2e-4)
    assert (proved.optimality.name, hasty.optimality.name) == ("PROVED", "UNKNOWN")
    assert proved.llf + 1e-3 < hasty.llf_bound < np.inf


def test_a_corner_and_a_tie():
    corner = Toy("x + 2*y", [(0, 1), (-1, 3)], bend=1e-9).fit()
    assert (corner.params.tolist(), corner.outcome.name, corner.optimality.name) == (
        [1, 3],
        "BOUNDARY",
        "PROVED",
    )
    tied = Toy("-(x**2 - 4)**2 - x**2", [(-3, 0.1 + 3)], bend=130, spread=3).fit()
    assert tied.ties.x.tolist() == pytest.approx([3.5**0.5])


def test_a_tie_that_no_start_reaches():
    fit = Toy("cos(x)", [(-1, 7)], bend=1, spread=1).fit()
    assert [fit.params["x"], *fit.ties.x] == pytest.approx([0, 2 * np.pi], abs=1e-9)


@pytest.mark.parametrize(
    "text, box",
    [
        ("-exp(-x)", FREE),
        ("100 - 1/x", (1, np.inf)),
        ("log(x)", (1, np.inf)),
        ("-log(x)", (0, 1)),
        ("x", FREE),
    ],
)
def test_a_climb_without_end_is_no_estimate(text, box):
    fit = Toy(text, [box]).fit()
    assert (fit.outcome.name, fit.optimality.name) == ("NO_MAXIMUM", "UNKNOWN")


def test_a_plateau_of_underflow_is_no_maximum():
    fit = Toy("-exp(-x) - y**2", [FREE] * 2, spread=1e7).fit()
    assert (fit.outcome.name, fit.direction) == ("NO_MAXIMUM", {"x": 1, "y": 0})


def test_a_ridge_is_not_a_flat_peak():
    ridge = Toy("-(x + 2*y - 1)**2", [FREE] * 2).fit()
    assert ridge.outcome is ae.Outcome.NOT_IDENTIFIED
    assert ridge.direction["x"] == pytest.approx(-2 * ridge.direction["y"], abs=1e-5)
    peak = Toy("-x**4 - y**2", [FREE] * 2).fit()
    assert peak.params.tolist() == pytest.approx([0, 0], abs=1e-4)
    assert peak.modes == 1


def test_workers_change_nothing():
    model = Toy("sin(5*x)*sin(7*y) + x/10", [(-3, 3)] * 2, bend=80)
    model.formula.cost = 1e5
    alone = model.fit(workers=1)
    with ThreadPoolExecutor(2) as executor:
        for fit in (model.fit(workers=3), model.fit(executor=executor), pickle.loads(pickle.dumps(alone))):
            assert (fit.params.tolist(), fit.reason) == (alone.params.tolist(), alone.reason)


class WithDust(Formula):
    """Its last parameter is zero but for rounding."""

    def params(self, points):
        return np.column_stack([points**2, 1e-17 * np.sign(points[:, 0]) + 1e-18 * np.sin(points[:, 0])])


def test_rounding_in_a_parameter_makes_no_tie():
    objective = WithDust("-(x**2 - 1)**2", [(-3, 3)])
    objective.starts = lambda count, rng: np.r_[-1.5, rng.uniform(0.5, 2, count - 1)][:, None]
    assert (
        len(search_real(objective, None, ["square", "dust"], Settings.read({"workers": 1})).candidates) == 1
    )


def test_ends_that_a_level_path_joins_are_one_ridge():
    """Its curvature is only a stand-in, and does not show the ridge."""
    toy = Toy("-(y - x**2)**2", [(-1, 1), (-3, 3)])
    exact = toy.formula.derivatives
    toy.formula.derivatives = lambda x: exact(x)._replace(curvatures=exact(x).curvatures + np.eye(2) / 1000)
    fit = toy.fit(workers=1, effort=0.2)
    assert (fit.outcome.name, fit.dimension) == ("NOT_IDENTIFIED", 1)


@pytest.mark.parametrize("frequency", [7, 50, 400])
@pytest.mark.parametrize("seed", range(3))
def test_a_row_of_equal_peaks_is_no_ridge(frequency, seed):
    fit = Toy(f"sin(5*x)*sin({frequency}*y) + x/10", [(-3, 3)] * 2).fit(seed=seed, workers=1)
    assert fit.outcome.name == "INTERIOR" and fit.tie_count > 0
    assert fit.llf == pytest.approx(1 + 0.09 * np.pi + 0.0002, abs=1e-6)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 13])
def test_climbs_that_noise_stops_are_no_modes(seed):
    """Two indicators are correlated to 1 - 3e-10, so the log-likelihood has three decimals."""
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(300, 2)) @ [[1, 0.4], [0, 1]]).repeat(3, axis=1) + 0.7 * rng.normal(size=(300, 6))
    x[:, [1, 4][seed % 2]] = x[:, 0] + 3e-5 * rng.normal(size=300)
    fit = ae.models.SEM("f =~ x1 + x2 + x3; g =~ x4 + x5 + x6", x).fit(workers=1)
    assert (np.diff(fit.rivals.loglik) < -1).all()
