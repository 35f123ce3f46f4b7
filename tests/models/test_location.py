"""Cauchy location and Behrens–Fisher."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import algestim as ae
from algestim.models import BehrensFisher, CauchyLocation

GROUPS = [[3, 3, 4], [10, 6, 8, 11], [24, 22, 20, 20, 23]]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-40, 40), min_size=1, max_size=8), st.sampled_from([0.01, 0.5, 1, 3]))
def test_bisection_finds_the_real_roots_of_exact_isolation(x, scale):
    fit = CauchyLocation(x, scale).fit()
    exact = ae.solve(fit.model.equations())
    assert np.sort(fit.critical_points.mu) == pytest.approx(np.sort(exact.real().points[:, 0].real), abs=1e-9)
    assert (len(fit.roots), fit.roots.is_real.sum()) == (len(exact), exact.is_real.sum())


def test_symmetric_modes_are_a_tie_and_no_proof():
    fit = CauchyLocation([-5, 5]).fit()
    assert [fit.params.mu, *fit.ties.mu] == pytest.approx([-(24**0.5), 24**0.5])
    assert fit.optimality is ae.Optimality.NUMERICAL
    assert "Tie" in fit.summary()


def test_a_flat_maximum_has_no_standard_error():
    fit = CauchyLocation([-0.1, 0.1], scale=0.1).fit()
    assert fit.params.mu == pytest.approx(0, abs=1e-12)
    assert fit.critical_points.kind.tolist() == ["degenerate"]
    assert fit.bse.isna().all()


def test_a_flat_maximum_among_many_peaks_is_not_called_proved():
    far = np.arange(1, 40) * 1e9
    fit = CauchyLocation(np.r_[-far, -1, 1, far]).fit()
    assert fit.params.mu == pytest.approx(0, abs=1e-2)
    assert fit.optimality is ae.Optimality.NUMERICAL


def test_peaks_thinner_than_the_spacing_of_floats():
    x = np.r_[np.arange(80) * 1e18, 7e18]
    assert CauchyLocation(x).fit().llf >= max(map(CauchyLocation(x).loglik, x)) - 1e-9


@pytest.mark.parametrize("spread", [1, 30])
def test_a_thousand_observations(spread):
    x = spread * np.random.default_rng(0).standard_cauchy(1000)
    fit = CauchyLocation(x).fit()
    assert fit.optimality is ae.Optimality.PROVED
    assert fit.llf >= max(map(fit.model.loglik, x))
    kinds = fit.critical_points.sort_values("mu").kind.tolist()
    assert kinds == ["maximum", "minimum"] * (len(kinds) // 2) + ["maximum"]
    assert "1,999 complex" in fit.summary()


def test_a_hundred_groups():
    rng = np.random.default_rng(0)
    groups = np.array([rng.normal(rng.normal(0, 20), 1, 4) for _ in range(100)])
    fit = BehrensFisher(list(groups)).fit()
    assert fit.optimality is ae.Optimality.PROVED
    assert fit.modes > 1
    variances = ((groups - np.linspace(-60, 60, 5000)[:, None, None]) ** 2).mean(axis=2)
    assert fit.llf >= (-2 * (np.log(2 * np.pi * variances) + 1).sum(axis=1)).max() > fit.llf - 0.01


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 0), (1e-6, 0), (1, 1e9)])
def test_units_do_not_matter(factor, shift):
    x = np.array([-21, -20, 0, 12, 26])
    rows = [np.array([[4, -1], [2, -1], [-1, -1], [-2, 1]]), np.array([[6, 14], [1, 11], [3, 16], [2, 17]])]
    for make in (
        lambda a, b: CauchyLocation(a * x + b, a),
        lambda a, b: BehrensFisher([a * np.array(group) + b for group in GROUPS]),
        lambda a, b: BehrensFisher([a * group + b for group in rows]),
    ):
        plain, moved = make(1, 0).fit(), make(factor, shift).fit()
        assert (moved.params.iloc[0] - shift) / factor == pytest.approx(plain.params.iloc[0], abs=1e-6)
        assert moved.bse.iloc[0] / factor == pytest.approx(plain.bse.iloc[0], rel=1e-5)
        assert moved.optimality is ae.Optimality.PROVED
        assert len(moved.roots) == len(plain.roots)
        assert np.abs(moved.roots.points[:, 0] - moved.params.iloc[0]).min() < 1e-6 * factor


def test_labels_are_kept():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"lab": list("ab") * 5, "u": rng.normal(size=10), "v": rng.normal(size=10)})
    assert BehrensFisher(frame.groupby("lab").u).names == ("mu", "var_a", "var_b")
    assert BehrensFisher(frame.groupby("lab")[["u", "v"]]).names[:4] == (
        "mu_u",
        "mu_v",
        "cov_a_u_u",
        "cov_a_u_v",
    )


def test_one_group_gives_its_moments():
    assert BehrensFisher([[1, 2, 6]]).fit().params.tolist() == pytest.approx([3, 14 / 3])


def test_bootstrap_spread_matches_the_standard_error():
    rng = np.random.default_rng(0)
    fit = BehrensFisher([rng.normal(0, deviation, 200) for deviation in (1, 2, 3)]).fit()
    draws = fit.bootstrap(500)
    assert draws.bse.tolist() == pytest.approx(fit.bse.tolist(), rel=0.12)
    assert draws.multimodal_share == 0
    assert CauchyLocation([1, 2, 4]).fit().bootstrap(300).multimodal_share > 0.2


@pytest.mark.parametrize(("spread", "shift"), [(1, 0), (100, 1e9)])
def test_complex_roots_of_many_peaks_match_exact_isolation(spread, shift):
    model = CauchyLocation(np.round(spread * np.random.default_rng(1).standard_cauchy(15), 2) + shift)
    roots, exact = model.solve(), ae.solve(model.equations())
    assert type(roots._source) is not type(exact._source)
    assert (roots.completeness, roots.is_real.sum()) == (ae.Completeness.PROVED, exact.is_real.sum())
    gaps = np.abs(roots.points - exact.points.T)
    assert (gaps.min(axis=1) <= roots.radii[:, 0] + exact.radii.max()).all()
    assert sorted(gaps.argmin(axis=1)) == list(range(len(exact)))
    (ball,) = roots.enclosure(20, 40)
    assert ball.overlaps(exact.enclosure(gaps[20].argmin(), 60)[0])
    assert ball.rel_accuracy_bits() > 130


def test_standard_errors_of_thousands_of_groups():
    groups = np.random.default_rng(0).standard_normal((3000, 8))
    fit = BehrensFisher(groups).fit()
    gaps, variances = groups.mean(axis=1) - fit.params["mu"], fit.params.to_numpy()[1:]
    variance = 1 / np.sum(8 / variances - 16 * gaps**2 / variances**2)
    expected = np.r_[variance, variances**2 / 4 + 4 * gaps**2 * variance]
    assert fit.bse.to_numpy() == pytest.approx(np.sqrt(expected))


def test_a_summary_leaves_out_thousands_of_modes():
    fit = CauchyLocation(100.0 * np.arange(1100)).fit()
    assert "Only those that could be the maximum" in " ".join(fit.summary().split())
    assert fit.to_dict()["counts"]["real"] is None
    assert fit.modes == 1100


@pytest.mark.parametrize(
    "build",
    [
        lambda normal: ae.models.CauchyLocation([1, 2, 9], scale=2),
        lambda normal: ae.models.BehrensFisher([normal(8) + k for k in range(3)]),
        lambda normal: ae.models.BehrensFisher([normal((9, 2)) * [1, 50] + k for k in range(2)]),
        lambda normal: ae.models.GaussianGraph(normal((30, 3)) * [1, 50, 3], [(0, 1), (1, 2)]),
    ],
)
def test_a_chart_has_the_likelihood_and_its_derivatives(build):
    normal = np.random.default_rng(0).standard_normal
    model = build(normal)
    objective, point = model.chart(model.fit().best.params)
    point = point[None] + 0.03 * normal(len(point))
    values, gradients, curvatures = objective.derivatives(point)
    ahead, behind = (objective.derivatives(point + way * np.eye(point.size)) for way in (1e-6, -1e-6))
    assert values[0] == pytest.approx(model.loglik(objective.params(point)[0]))
    assert (ahead.values - behind.values) / 2e-6 == pytest.approx(gradients[0], abs=1e-6)
    assert (behind.gradients - ahead.gradients) / 2e-6 == pytest.approx(curvatures[0], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_starts_find_the_modes_that_the_roots_give(seed):
    rng = np.random.default_rng(seed)
    groups = [rng.standard_normal((6, 2)) + 4 * rng.standard_normal(2) for _ in range(3)]
    model = BehrensFisher([group * [1e3, 1e-2] + 50 for group in groups])
    proved, climbed = model.fit(), model.fit(max_paths=1)
    assert (proved.optimality.name, climbed.optimality.name) == ("PROVED", "UNKNOWN")
    assert climbed.values == pytest.approx(proved.values)
    assert climbed.rivals.loglik.tolist() == pytest.approx(proved.rivals.loglik.tolist())


def test_a_common_mean_of_too_many_variables_for_roots():
    rng = np.random.default_rng(0)
    fit = BehrensFisher([rng.standard_normal((400, 60)) * scale + 3 for scale in (1, 2)]).fit()
    assert fit.values[:60] == pytest.approx(np.full(60, 3), abs=0.2)
    assert fit.llf == pytest.approx(fit.model.loglik(fit.values))


def test_a_minimum_of_the_profile_is_a_saddle_of_the_likelihood():
    """The likelihood always bends down in the covariances, so no critical point is a minimum."""
    cross = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    means = np.array([[10, 0], [-11, -1], [1, 9], [0, -10]])
    spreads = np.array([[1, 30], [1, 30], [30, 1], [30, 1]])
    model = BehrensFisher(list(means[:, None] + spreads[:, None] * cross))
    table = model.fit().critical_points
    middle = table.loc[np.hypot(table.mu1, table.mu2).idxmin()]
    curvature = model.objective().derivatives(np.array([[middle.mu1, middle.mu2]])).curvatures[0]
    assert (np.linalg.eigvalsh(curvature) < 0).all()
    assert middle.kind == "saddle"
