import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import algestim as ae
from algestim.models import ARMA, Optimality, Outcome
from algestim.models.series.angles import angles_of, filters_at
from algestim.models.series.bounds import banded, patches
from algestim.models.series.bounds.cells import CHART, HIGH, LOW, SECOND_HIGH, SECOND_LOW
from algestim.models.series.bounds.enclosures import lowest_loglik
from tests.cli.running import run
from tests.models.problems.series import dense_loglik
from tests.shared import SHARED, shared_path

PROVED_ORDERS = [(1, 0), (2, 0), (0, 1), (0, 2), (1, 1)]
KINDS = {
    "noise": lambda e: e,
    "walk": np.cumsum,
    "differenced": lambda e: np.diff(e, prepend=0.3),
    "trend": lambda e: e + np.arange(len(e)),
    "alternating": lambda e: e + 2 * (-1) ** np.arange(len(e)),
    "far level": lambda e: e + 30,
}
REFERENCE = SHARED / "reference" / "applied.json"
CASES = (
    [case for case in json.loads(REFERENCE.read_text()) if case["model"] == "ARMA"]
    if REFERENCE.exists()
    else []
)


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def peer(x, order, mean=True):
    return pytest.importorskip("statsmodels.tsa.arima.model").ARIMA(
        x, order=(order[0], 0, order[1]), trend="nc"[mean]
    )


def independent_loglik(model, angles):
    filters = filters_at(angles, model.order[0])
    partials, ma = (np.pad(part, [(0, 0), (0, 2 - part.shape[1])]) for part in (filters.partials, filters.ma))
    return dense_loglik(model.series, partials, ma, model.has_mean)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reference_fits(case):
    x = (
        case["data"]
        if isinstance(case["data"], list)
        else pd.read_csv(shared_path(f"data/{case['data']}.csv")).x
    )
    fit = ARMA(x, case["args"]["order"]).fit(workers=1)
    assert fit.llf == pytest.approx(case["llf"], abs=1e-6)
    assert fit.values[1:-1] == pytest.approx([*case["values"]["ar"], *case["values"]["ma"]], abs=2e-4)
    assert (fit.optimality is Optimality.PROVED) == (sum(case["args"]["order"]) <= 2)


@pytest.mark.parametrize(
    ("order", "mean"),
    [((0, 0), True), ((1, 1), True), ((3, 0), False), ((0, 3), True), ((4, 1), True), ((2, 3), False)],
)
def test_likelihood_residuals_and_forecasts_agree_with_statsmodels(order, mean):
    rng = np.random.default_rng(sum(order))
    filters = filters_at(rng.uniform(0.3, 1.3, (1, sum(order))), order[0])
    params = np.r_[[3.0] * mean, filters.ar[0], filters.ma[0], 1.7]
    x = 3 + noise(25)
    model, theirs = ARMA(x, order, mean), peer(x, order, mean).filter(params)
    assert model.loglik(params) == pytest.approx(theirs.llf, abs=1e-6)
    assert model.resid(params).to_numpy() == pytest.approx(theirs.resid, abs=1e-6)
    assert model.fittedvalues(params).to_numpy() == pytest.approx(theirs.fittedvalues, abs=1e-6)
    expected = theirs.get_forecast(7).summary_frame(alpha=0.1).to_numpy()
    assert model.forecast(params, 7, alpha=0.1).to_numpy() == pytest.approx(expected, abs=1e-6)
    assert filters_at(angles_of(filters.ar, filters.ma), order[0]).ma == pytest.approx(filters.ma)


def test_standard_errors_agree_with_statsmodels():
    x = 5 + lfilter([1, 0.4], [1, -0.6], noise(200))
    fit = ARMA(x, (1, 1)).fit()
    assert fit.bse.to_numpy() == pytest.approx(
        peer(x, (1, 1)).filter(fit.values, cov_type="approx").bse, rel=1e-3
    )


@pytest.mark.parametrize("mean", [True, False])
@pytest.mark.parametrize("order", PROVED_ORDERS)
def test_no_point_of_a_cell_is_above_its_bound(order, mean):
    """The cells are of all sizes, and half of them are taken along the edges of the charts."""
    rng, checked, closest = np.random.default_rng(0), 0, np.inf
    for make in KINDS.values():
        model = ARMA(make(noise(12)), order, mean)
        bounder = model.bounder()
        cells = bounder.cover(-np.inf)
        for _ in range(5):
            found = bounder.bound(cells, -np.inf, [])
            shares = np.clip(rng.uniform(-0.5, 1.5, (2, 8, len(cells))), 1e-4, 1 - 1e-4)
            x = cells[:, LOW] + shares[0] * (cells[:, HIGH] - cells[:, LOW])
            y = cells[:, SECOND_LOW] + shares[1] * (cells[:, SECOND_HIGH] - cells[:, SECOND_LOW])
            angles = bounder.angles(np.tile(cells[:, CHART], 8), x.ravel(), y.ravel())
            with np.errstate(all="ignore"):
                gaps = np.tile(found.upper, 8) - independent_loglik(model, angles)
            assert not (gaps < -1e-7).any()
            checked, closest = (
                checked + np.isfinite(gaps).sum(),
                min(closest, np.nanmin(gaps, initial=np.inf)),
            )
            on_edge = np.isin(cells[:, LOW : SECOND_HIGH + 1], [-1, 0, 1, 2]).sum(axis=1)
            chosen = np.r_[
                np.argsort(-on_edge - rng.random(len(cells)))[:2], rng.integers(len(cells), size=2)
            ]
            cells = bounder.split(found.cells[chosen])
    assert checked > 2000
    assert closest < 1e-4


@pytest.mark.parametrize(
    ("order", "cell", "partials", "ma"),
    [
        ((0, 1), (1, 0, 0, 1, 1), [], [-1]),
        ((0, 2), (0, 0, 0, 0.25, 0.25), [], [0.5, 1]),
        ((2, 0), (0, 2**-9, 2**-9, -0.75, -0.75), [1 - 2**-9, -0.75], []),
    ],
)
def test_the_bound_at_a_point_allows_for_rounding(order, cell, partials, ma):
    """On these series floats lose digits, and balls of many bits give the exact value."""
    for seed in range(8):
        x = lfilter([1, *ma], [1, -2, 1] if partials else [1], noise(400, seed))[2:]
        bounder = ARMA(x, order).bounder()
        exact = lowest_loglik(x, bounder.problem, np.array(partials, float), np.array(ma, float))
        deviance = bounder.deviances(np.array([[*cell, 1, 1]], float))[0]
        assert 0 < bounder.problem.profiled_constant - deviance / 2 - exact < 1e-6


@pytest.mark.parametrize("order", PROVED_ORDERS)
def test_the_cells_cover_every_model(order):
    bounder = ARMA(noise(12), order).bounder()
    cells = bounder.split(bounder.bound(bounder.cover(-np.inf), -np.inf, []).cells)
    sides = np.maximum(cells[:, [HIGH, SECOND_HIGH]] - cells[:, [LOW, SECOND_LOW]], [0, sum(order) == 1])
    assert sides.prod(axis=1).sum() == pytest.approx({(1, 0): 2, (0, 1): 1, (0, 2): 2}.get(order, 4))
    grid = np.linspace(0, 1, 60) ** 2
    reached = []
    for chart, low, high, second_low, second_high in bounder.charts():
        x, y = np.meshgrid(low + (high - low) * grid, second_low + (second_high - second_low) * grid)
        reached.append(bounder.angles(np.full(x.size, chart), x.ravel(), y.ravel()))
    assert np.histogramdd(np.vstack(reached), 6, [(0, np.pi / 2)] * sum(order))[0].all()


def test_patches_hold_exact_values_despite_rounding():
    rng = np.random.default_rng(0)
    for width in (0.5, 1e-3, 1e-12, 0.0):
        for x0, y0, k in rng.uniform(1, 2, (30, 3)).tolist():
            x, y = patches.first_coordinate(x0, x0 + width), patches.second_coordinate(y0, y0 + width)
            s, t = map(Fraction, rng.random(2).tolist())
            weights = [(1 - s) * (1 - t), (1 - s) * t, s * (1 - t), s * t]

            def at(patch, weights=weights):
                return sum(weight * Fraction(value) for weight, value in zip(weights, patch[:4], strict=True))

            total, exact = patches.plus(x, k, y), at(x) + Fraction(k) * at(y)
            for patch, value in [
                (total, exact),
                (patches.times(x, y), at(x) * at(y)),
                (patches.times(total, total), exact**2),
                (patches.inverse(x), 1 / at(x)),
                (patches.inverse(patches.times(total, y)), 1 / (exact * at(y))),
            ]:
                assert abs(at(patch) - value) <= patches.margin(patch) <= 20 * width**2 + 1e-13


def exact_entries(chart, x, y):
    """γ, c₀, c₁ and c₂ at a point of a chart."""
    if chart == banded.TWO_MA:
        c0 = Fraction(1, 2) + (1 - x) * y * y
        return c0, c0, (1 - x) * y, (1 - 2 * x) / 4
    tau, delta = (x * y, y) if chart == banded.MA_NEARER else (y, x * y)
    return tau / delta + (1 - tau) / (2 - delta), 1, tau - Fraction(1, 2), 0


@pytest.mark.parametrize("chart", [banded.TWO_MA, banded.MA_NEARER, banded.AR_NEARER])
@pytest.mark.parametrize("width", [0.4, 1e-3, 0.0])
def test_the_determinants_at_the_corners_are_of_smaller_matrices(chart, width):
    """The difference has a dominant diagonal all over the cell, with room for the elimination's rounding."""
    rng = np.random.default_rng(0)
    for x0, y0 in rng.uniform(0.05, 0.6, (20, 2)).tolist():
        x, y = patches.first_coordinate(x0, x0 + width), patches.second_coordinate(y0, y0 + width)
        lanes = np.zeros((banded.LANE_ROWS, 8))
        banded._spread(*banded._entries(chart, x, y)[:5], lanes)
        s, t = map(Fraction, rng.random(2).tolist())
        weights = np.array([(1 - s) * (1 - t), (1 - s) * t, s * (1 - t), s * t])
        at_x, at_y, *lowered = (weights @ list(map(Fraction, row[:4])) for row in (x, y, *lanes[:4].tolist()))
        excess = np.array(exact_entries(chart, at_x, at_y)) - lowered
        for diagonal in (0, 1):
            room = excess[diagonal] - 2 * (abs(excess[2]) + abs(excess[3]))
            assert room >= 16 * patches.EPSILON * lowered[diagonal]


def test_doubt_beside_the_diagonal_lowers_it():
    one, lanes = patches.constant(1.0, 0.0), np.zeros((banded.LANE_ROWS, 8))
    banded._spread(one, one, patches.constant(0.3, 0.01), patches.constant(0.1, 0.02), one, lanes)
    assert lanes[:2, :4] == pytest.approx(0.94)


def test_the_sum_of_squares_is_taken_at_the_foot_of_its_patch():
    x, lanes = patches.first_coordinate(0.2, 0.3), np.zeros((banded.LANE_ROWS, 8))
    found = banded._least_at_corners(banded.MA_NEARER, x, lanes, (9.0, 8.0, 7.0, 9.0, 1.0, 2.0), 10)
    assert 10 * np.log(4) - 1e-9 < found < 10 * np.log(4)


def test_the_dual_product_allows_for_terms_that_cancel():
    bounder, one, zero = ARMA(noise(200), (0, 1)).bounder(), patches.constant(1, 0), patches.constant(0, 0)
    series, v = bounder.problem.values, np.r_[noise(200, 1), 0, 0]
    v[0] = 0
    v[1:200] -= series[1:] * (v[1:200] @ series[1:]) / (series[1:] @ series[1:])
    linear, _ = banded._dual_terms(series, bounder._norm, v, *[False] * 3, one, one, zero, zero, zero, one)
    exact = sum(Fraction(a) * Fraction(b) for a, b in zip(v[:200], series, strict=True))
    assert 0 < abs(Fraction(linear[0]) - exact) <= patches.margin(linear) < 1e-12


@pytest.mark.parametrize("order", [(0, 0), *PROVED_ORDERS])
def test_awkward_series_are_proved(order):
    for seed, make in enumerate(KINDS.values()):
        model = ARMA(make(noise(40, seed)), order, mean=seed != 3)
        fit = model.fit(workers=1)
        assert fit.optimality is Optimality.PROVED
        assert fit.llf - 1e-9 <= fit.llf_bound <= fit.llf + 1.1e-6
        assert model.loglik(fit.params) == pytest.approx(fit.llf, abs=1e-7)
        point = np.random.default_rng(seed).uniform(0.1, 1.4, (1, sum(order)))
        assert model.bounder().peak(point[0]).lowest == pytest.approx(
            independent_loglik(model, point)[0], abs=1e-8
        )


def test_the_bounds_find_a_mode_that_every_start_misses(monkeypatch):
    model = ARMA(pd.read_csv(shared_path("data/lakehuron-changes.csv")).x, (1, 1))
    lower_mode = angles_of(np.array([[-0.3]]), np.array([[0.5]]))
    monkeypatch.setattr(
        type(model.objective()), "starts", lambda self, count, rng: lower_mode.repeat(count, 0)
    )
    fit = model.fit()
    assert (fit.llf, fit.optimality) == (pytest.approx(-105.409039), Optimality.PROVED)
    assert (fit.params.ma1, fit.outcome) == (-1, Outcome.BOUNDARY)


def test_roots_that_meet_on_the_circle_give_the_limit():
    """White noise beside an alternation of random size is a model of variance components."""
    x = noise(30, 2) + (-1) ** np.arange(30)
    fit = ARMA(x, (1, 1)).fit()
    along = (x @ (-1) ** np.arange(30)) ** 2 / 30
    rest = (30 * x.var() - along) / 29
    assert fit.llf == pytest.approx(
        -(30 * np.log(2 * np.pi) + np.log(along) + 29 * np.log(rest) + 30) / 2, abs=1e-7
    )
    assert (fit.outcome, fit.optimality) == (Outcome.BOUNDARY, Optimality.PROVED)
    assert "AR root on the unit circle" in fit.best.face
    assert fit.to_dict()["roots_nearly_cancel"]
    assert "nearly cancel" in " ".join(fit.summary().split())
    assert (np.sign(fit.forecast(4)["mean"] - x.mean()) == [1, -1, 1, -1]).all()


def test_a_long_series_is_proved():
    fit = ARMA(np.diff(noise(3001)), (0, 1)).fit(workers=1)
    assert (fit.optimality, fit.params.ma1) == (Optimality.PROVED, pytest.approx(-1, abs=5e-3))
    assert ARMA(noise(2000) + np.arange(2000), (1, 1)).fit(workers=1).optimality is Optimality.PROVED


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-40), (0, -1e40)])
def test_units_do_not_matter(shift, factor):
    x = np.round(1024 * lfilter([1, 0.5], [1, -0.3], noise(40))) / 1024
    plain, moved = ARMA(x, (1, 1)).fit(), ARMA(shift + factor * x, (1, 1)).fit()
    assert moved.optimality is Optimality.PROVED
    assert moved.llf + 40 * np.log(abs(factor)) == pytest.approx(plain.llf, abs=1e-8)
    assert moved.bse.ma1 == pytest.approx(plain.bse.ma1, rel=1e-4)


@pytest.mark.parametrize(
    ("x", "order"),
    [(np.arange(20.0), (2, 0)), (3 + (-1.0) ** np.arange(20), (1, 1)), (np.sin(np.arange(20)), (2, 1))],
)
def test_an_exact_trend_or_cycle_has_no_maximum(x, order):
    assert ARMA(x, order).fit().outcome is Outcome.NO_MAXIMUM
    assert ARMA(x, (order[0] - 1, 1)).fit().has_estimate


def test_draws_start_in_the_stationary_law():
    model, rng = ARMA(noise(8), (2, 1)), np.random.default_rng(0)
    draws = np.array([model.redraw(np.array([1, 1.2, -0.5, 0.6, 2]), rng).series for _ in range(1500)])
    expected = pytest.importorskip("statsmodels.tsa.arima_process").arma_acovf([1, -1.2, 0.5], [1, 0.6], 8, 2)
    assert np.cov(draws.T)[0] == pytest.approx(expected, abs=0.1 * expected[0])


def test_dates_give_the_order_and_label_the_forecasts():
    x = pd.Series(noise(24), pd.date_range("2020-01-01", periods=24, freq="MS"))
    fit, shuffled = ARMA(x, (1, 0)).fit(), ARMA(x.sample(frac=1, random_state=0), (1, 0)).fit()
    pd.testing.assert_frame_equal(fit.forecast(2), shuffled.forecast(2))
    assert list(fit.forecast(2).index) == list(pd.to_datetime(["2022-01-01", "2022-02-01"]))
    assert fit.resid.index.equals(x.index)
    assert list(ARMA(x.set_axis(range(1990, 2014)), (1, 0)).fit().forecast(1).index) == [2014]


@pytest.mark.parametrize(
    ("x", "order", "message"),
    [
        ([2.0] * 10, (1, 0), "constant"),
        ([1, 2, np.nan, 4, 2, 6, 1], (1, 0), "missing value at position 2.*shift the times"),
        ([1, 2, 4, 3], (1, 1), "4 values, too few"),
        (noise(9), (1, 1, 1), "difference the series"),
        (noise(9), (1, -1), "two whole numbers"),
        (noise(9), [(1, 2), 1], "two whole numbers"),
        (noise(9), 2, "two whole numbers"),
        (noise(90), (20, 20), "at most 30"),
        (pd.Series(noise(9))[::-1], (1, 0), "index of x does not rise"),
        (pd.Series(noise(9), pd.to_datetime(["2020-01-01"] * 9)), (1, 0), "missing or repeated"),
    ],
)
def test_bad_input_names_its_cause(x, order, message):
    with pytest.raises(ae.InputError, match=message):
        ARMA(x, order)


def test_the_command_forecasts_and_refuses_gaps():
    lines = [f"{t},{value!r}" for t, value in enumerate(noise(20).tolist())]
    command = "fit arma - --value x --order 0,1 --forecast 2 --alpha 0.2 --json --drop-missing"
    expected = ARMA(noise(20), (0, 1)).fit().forecast(2, alpha=0.2)
    printed = run(command, stdin="\n".join(["t,x", *lines])).json["forecast"]
    pd.testing.assert_frame_equal(pd.DataFrame(printed), expected.reset_index(drop=True))
    assert "would shift" in " ".join(
        run(command, stdin="\n".join(["t,x", *lines, "20,", "21,1"])).err.split()
    )
    assert (
        "row 5" in run("fit arma - --order 1,0", stdin="x\n1\n3\n2\n\n5\n4\n7\n1\n").err.partition("Error")[2]
    )


def test_a_parabola_is_the_limit_of_slow_cycles():
    assert ARMA(np.arange(30.0) ** 2, (2, 0)).fit().outcome.name == "NO_MAXIMUM"


def test_a_smooth_series_far_from_its_fixed_mean_is_proved():
    x = 1e5 + noise(30).cumsum().cumsum()
    fit = ARMA(x, (2, 0), mean=False).fit()
    assert (fit.optimality.name, fit.modes) == ("PROVED", 1)


def test_an_estimate_that_rounding_puts_on_the_circle_still_forecasts():
    model = ARMA(noise(30), (2, 0), mean=False)
    ahead = model.forecast(np.array([2.0**-39, 1 - 2.0**-39, 1]), 2)
    assert ahead["mean"].to_numpy() == pytest.approx(noise(30)[-2:], abs=1e-6)
