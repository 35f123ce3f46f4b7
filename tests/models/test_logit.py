import math
import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog

import algestim as ae
from algestim.models import Logit, Optimality, Outcome
from algestim_bridges.errors import InputError, NoEstimate
from tests.shared import shared_path


def donner(rows=None):
    party = pd.read_csv(shared_path("data/donner.csv"), index_col="row")
    party = party if rows is None else party.loc[rows]
    return Logit(party["survived"], party[["age", "sex"]])


def sample(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 3))
    return rng.logistic(size=rows) < 0.5 + x @ [1, -1, 0], x


@pytest.mark.parametrize("name", ["spector", "fair"])
def test_agrees_with_statsmodels(name):
    data = getattr(sm.datasets, name).load_pandas()
    y = (data.endog > 0).astype(int)
    fit, peer = Logit(y, data.exog).fit(), sm.Logit(y, sm.add_constant(data.exog)).fit(disp=0)
    assert list(fit.params.index) == ["intercept", *data.exog.columns]
    assert fit.params.to_numpy() == pytest.approx(peer.params.to_numpy(), rel=1e-9)
    assert fit.bse.to_numpy() == pytest.approx(peer.bse.to_numpy(), rel=1e-7)
    assert fit.llf == pytest.approx(peer.llf, rel=1e-12)
    assert fit.optimality is Optimality.PROVED


@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1e-9, 0), (1, 1e9)])
def test_units_do_not_matter(scale, shift):
    y, x = sample()
    plain, moved = Logit(y, x).fit(), Logit(y, x * scale + shift).fit()
    assert moved.params[1:].to_numpy() * scale == pytest.approx(plain.params[1:].to_numpy(), rel=1e-5)
    assert moved.bse[1:].to_numpy() * scale == pytest.approx(plain.bse[1:].to_numpy(), rel=1e-5)
    assert moved.optimality is Optimality.PROVED


def test_a_constant_column_can_stand_for_the_intercept():
    y, x = sample()
    fit = Logit(y, sm.add_constant(x + 1e9), intercept=False).fit()
    assert fit.params[1:].to_numpy() == pytest.approx(Logit(y, x).fit().params[1:].to_numpy(), rel=1e-4)
    assert Logit(y, None).fit().params["intercept"] == pytest.approx(math.log(y.mean() / (1 - y.mean())))


def test_one_wild_value_is_not_separation():
    y, x = sample()
    fit = Logit(np.r_[y, 1], np.vstack([x, [1e12, 0, 0]])).fit()
    assert fit.params.to_numpy() == pytest.approx(Logit(y, x).fit().params.to_numpy())


@pytest.mark.parametrize("overlap", [1e-3, 1e-7, 1e-11])
def test_a_slight_overlap_has_an_estimate(overlap):
    fit = Logit([0, 0, 1, 0, 1, 1], [-2, -1, -overlap, overlap, 1, 2]).fit()
    assert fit.outcome is Outcome.INTERIOR
    assert fit.params["x1"] == pytest.approx(math.log(2 / overlap), rel=0.01)


@pytest.mark.parametrize("seed", range(60))
def test_separation_agrees_with_a_linear_program(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(3, 14)
    x, y = rng.integers(-1, 2, (rows, rng.integers(1, 4))), rng.integers(0, 2, rows)
    signed = np.c_[np.ones(rows), x] * (2 * y - 1)[:, None]
    separated = linprog(-signed.sum(axis=0), -signed, np.zeros(rows), bounds=(-1, 1)).fun < -1e-9
    model = Logit(y, x / 10 + 0.7)
    fit = model.fit()
    assert (fit.outcome is Outcome.NO_MAXIMUM) == separated
    design = np.c_[np.ones((rows, int(model.intercept))), x / 10 + 0.7]
    if separated:
        margins = design @ list(fit.direction.values()) * (2 * y - 1)
        assert margins.min() > -1e-12 < 1e-6 < margins.max()
    elif np.linalg.matrix_rank(signed) < design.shape[1]:
        assert design @ list(fit.direction.values()) == pytest.approx(0, abs=1e-12)
    else:
        assert fit.optimality is Optimality.PROVED


def test_quasi_separation_names_the_dummy():
    y, x = sample(5000)
    rare = np.zeros(5000)
    rare[np.flatnonzero(y)[:3]] = 1
    fit = Logit(y, np.c_[x, rare]).fit()
    assert fit.direction == {"intercept": 0, "x1": 0, "x2": 0, "x3": 0, "x4": 1}
    assert fit.llf == pytest.approx(Logit(y[rare == 0], x[rare == 0]).fit().llf)
    with pytest.raises(NoEstimate, match="Quasi-complete separation: 3 of"):
        _ = fit.params


@pytest.mark.parametrize("shift", [0, 1e9])
def test_collinearity_up_to_rounding(shift):
    y, x = sample()
    fit = Logit(y, np.c_[x, 0.1 * x[:, 0] + x[:, 1]] + shift).fit()
    assert fit.outcome is Outcome.NOT_IDENTIFIED
    slopes = np.array(list(fit.direction.values()))[1:]
    assert slopes / slopes[1] == pytest.approx([0.1, 1, 0, -1], abs=1e-6)


def test_donner_estimates():
    fit = donner().fit()
    assert fit.params.to_numpy() == pytest.approx(
        [3.2304138501419346, -0.07820407364084576, -1.5972935158560153]
    )
    separated, collinear = donner([8, 10, 29, 43]).fit(), donner([2, 20, 24, 29]).fit()
    assert (separated.outcome, separated.llf) == (Outcome.NO_MAXIMUM, 0)
    assert collinear.outcome is Outcome.NOT_IDENTIFIED
    assert collinear.llf == pytest.approx(-4 * math.log(2))
    assert list(collinear.direction.values()) == pytest.approx([1, -1 / 25, 15 / 25])


def test_donner_roots():
    fit = donner([*range(16, 21), *range(31, 36)]).fit()
    roots = fit.roots
    assert (len(roots), fit.model.ml_degree(), len(roots.real())) == (1141, 1141, 1)
    assert roots.certified.all()
    assert roots.completeness is ae.Completeness.PROVED
    assert np.log(roots.positive().points[0].real) == pytest.approx(fit.params.to_numpy())
    separated, collinear = donner([8, 10, 29, 43]).solve(), donner([2, 20, 24, 29]).solve()
    assert (len(separated), separated.positive_dimensional) == (0, False)
    assert (len(collinear), collinear.positive_dimensional) == (0, True)


def test_all_donner_roots():
    roots = donner().solve()
    assert (len(roots), len(roots.real()), roots.completeness) == (29_157, 1, ae.Completeness.PROVED)


@pytest.mark.parametrize("seed", range(12))
def test_roots_agree_with_the_general_engine(seed):
    rng = np.random.default_rng(seed)
    intercept = bool(seed % 3)
    x = np.vstack([np.eye(2), rng.integers(-1, 3, (4, 2))])[:, : 2 - intercept]
    model = Logit(rng.integers(0, 2, 6), x, intercept)
    roots, general = model.solve(seed=seed), ae.solve(model.equations())
    assert len(roots) == len(general)
    assert roots.points == pytest.approx(general.points)
    assert sum(roots.paths.values()) == model.ml_degree()
    assert roots.completeness is not ae.Completeness.INCOMPLETE


def test_decimals_scale_to_whole_numbers():
    model = Logit([0, 1, 0, 1, 1], [0.1, 0.25, 0.3, 0.5, 0.2])
    assert model.scales == (1, 20)
    beta = np.log(model.solve().positive().points[0].real) * model.scales
    assert beta == pytest.approx(model.fit().params.to_numpy())


def test_a_double_root():
    """The score is a multiple of (γ + 2)²(γ − 7)."""
    roots = Logit([0, 0] + [1] * 31, [1] * 8 + [2] * 25, intercept=False).solve()
    assert roots.points[:, 0] == pytest.approx([-2, 7])
    assert list(roots.multiplicities) == [2, 1]


def test_paths_that_overflow_on_separated_data_count_as_diverging():
    rng = np.random.default_rng(1)
    for _ in range(4):
        x = rng.integers(-3, 4, (8, 3))
        assert Logit(x @ [1, 2, -1] > 0, x).solve().completeness is not ae.Completeness.INCOMPLETE


def test_an_external_engine_gets_polynomials():
    if not shutil.which("phc"):
        pytest.skip("PHCpack is not installed")
    model = Logit([0, 1, 0, 1, 1], [1, 2, 3, 5, 4])
    roots = model.solve(backend="phcpack")
    assert roots.backend == "phcpack"
    assert roots.points == pytest.approx(model.solve().points)


def test_roots_out_of_reach_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match=r"[\d,]{20} paths"):
        Logit(rng.integers(0, 2, 300), rng.integers(0, 100, (300, 5))).solve()
    with pytest.raises(InputError, match="scale to whole numbers"):
        Logit(*sample()).solve()
    with pytest.raises(InputError, match="13 paths"):
        Logit([0, 1, 0, 1, 1], [1, 2, 3, 5, 4]).solve(max_paths=5)


def test_a_design_of_zeros_is_not_identified():
    model = Logit([0, 1], [0, 0], intercept=False)
    assert model.fit().outcome is Outcome.NOT_IDENTIFIED
    assert model.solve().positive_dimensional


@pytest.mark.parametrize("shift", [0, 1e9])
def test_profile_agrees_with_an_offset(shift):
    y, x = sample()
    fit = Logit(y, x + shift).fit()
    ends = fit.conf_int(method="profile").loc["x1"]
    peers = [sm.Logit(y, sm.add_constant(x[:, 1:]), offset=v * x[:, 0]).fit(disp=0).llf for v in ends]
    assert peers == pytest.approx([fit.llf - 1.920729] * 2, abs=1e-3)


@pytest.mark.parametrize(
    ("y", "x", "message"),
    [
        ([0, 2], [1, 2], "only 0 and 1"),
        ([0, 1], [1, 2, 3], "3 rows"),
        ([0, 1], [1, math.nan], "missing value"),
        (pd.Series([0, 1]), pd.Series([1, 2], [1, 2]), "same rows"),
    ],
)
def test_bad_input(y, x, message):
    with pytest.raises(InputError, match=message):
        Logit(y, x)
