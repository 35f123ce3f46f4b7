import numpy as np
import pytest
from flint import fmpz_poly
from hypothesis import given, settings
from hypothesis import strategies as st

import algestim as ae
from algestim.models import VarianceComponents
from algestim.models.regression.mixed.base import VarianceModel
from algestim.roots.univariate.descartes import positive_roots

TWO_MODES = [[16], [6], [13, 8, 10, 8, 8, 9, 10, 10, 9, 15], [5, 13, 10, 12, 11, 8, 10, 7, 6, 13, 7, 5]]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-30, 30), st.integers(1, 8)), max_size=7))
def test_positive_roots_of_products_of_known_factors(fractions):
    polynomial = fmpz_poly([5, -4, 1])
    for top, bottom in fractions:
        polynomial *= fmpz_poly([-top, bottom])
    found = [float(low) for low, _ in positive_roots(polynomial)]
    assert found == pytest.approx(sorted({top / bottom for top, bottom in fractions if top > 0}), rel=1e-15)


@pytest.mark.parametrize("reml", [False, True])
def test_agrees_with_statsmodels(reml):
    sm = pytest.importorskip("statsmodels.api")
    data = sm.datasets.grunfeld.load_pandas().data.iloc[7:-3]
    theirs = sm.MixedLM(data.invest, np.ones(len(data)), data.firm).fit(reml=reml, gtol=1e-9)
    fit = VarianceComponents(data.groupby("firm").invest, reml=reml).fit()
    expected = [theirs.fe_params.iloc[0], theirs.cov_re.iloc[0, 0], theirs.scale]
    assert fit.params.tolist() == pytest.approx(expected, rel=1e-4)
    assert fit.llf == pytest.approx(theirs.llf)
    assert fit.bse.mu == pytest.approx(theirs.bse_fe.iloc[0], rel=1e-4)
    # Their second parameter is var_between/var_within.
    slope = np.array([0, 1, -expected[1] / expected[2]]) / expected[2]
    assert (slope @ fit.covariance @ slope) ** 0.5 == pytest.approx(theirs.bse.iloc[1], rel=1e-3)


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize("groups", [TWO_MODES, [[1, 5, 9], [2, 5, 8.5]], [[1, 2], [1e4, 1e4 + 3], [-3e4]]])
def test_the_closed_form_of_the_information_is_the_charts(groups, reml):
    model = VarianceComponents(groups, reml)
    params = model.fit().values
    derived = VarianceModel.information(model, params).covariance()
    sizes = np.sqrt(np.outer(derived.diagonal(), derived.diagonal()))
    assert (np.abs(model.information(params).covariance() - derived) <= 1e-5 * sizes).all()


def test_only_the_variance_on_the_boundary_has_no_standard_error():
    fit = VarianceComponents([[1, 5, 9], [2, 5, 8.5]]).fit()
    assert (fit.outcome, fit.optimality) == (ae.Outcome.BOUNDARY, ae.Optimality.PROVED)
    assert "0 local maxima inside the region and 1 on its boundary." in " ".join(fit.summary().split())
    assert fit.params.var_between == 0
    assert fit.bse.isna().tolist() == [False, True, False]
    assert fit.bse.mu == pytest.approx(np.std([1, 5, 9, 2, 5, 8.5]) / 6**0.5)
    assert fit.conf_int().loc["var_between", 0] == 0


@pytest.mark.parametrize(
    ("groups", "reml", "outcome", "moving"),
    [
        ([[1], [2], [4]], False, "NOT_IDENTIFIED", "var_between"),
        ([[1, 2, 4]], True, "NOT_IDENTIFIED", "var_between"),
        ([[0.1, 0.1, 0.1], [2, 2]], False, "NO_MAXIMUM", "var_within"),
    ],
)
def test_failures_are_answers(groups, reml, outcome, moving):
    fit = VarianceComponents(groups, reml).fit()
    assert fit.outcome.name == outcome
    assert fit.direction[moving]
    assert outcome in fit.summary()
    with pytest.raises(ae.NoEstimate, match="group"):
        _ = fit.params


def test_one_group_by_maximum_likelihood():
    fit = VarianceComponents([[1, 2, 6]]).fit()
    assert fit.params.tolist() == pytest.approx([3, 0, 14 / 3])
    assert fit.critical_points.empty


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 0), (1, 1e9)])
def test_units_do_not_matter(factor, shift):
    plain = VarianceComponents(TWO_MODES, True).fit()
    moved = VarianceComponents([factor * np.array(group) + shift for group in TWO_MODES], True).fit()
    scale = [factor, factor**2, factor**2]
    assert ((moved.params - [shift, 0, 0]) / scale).tolist() == pytest.approx(plain.params.tolist())
    assert (moved.bse / scale).tolist() == pytest.approx(plain.bse.tolist(), rel=1e-5)


def test_a_thousand_groups():
    rng = np.random.default_rng(0)
    fit = VarianceComponents(
        [rng.normal(rng.normal(5, 2), 1, rng.integers(1, 60)) for _ in range(1000)]
    ).fit()
    assert fit.optimality is ae.Optimality.PROVED
    assert (abs(fit.params - [5, 4, 1]) < 3 * fit.bse).all()
    exact = fit.model.root_search().search({})
    assert fit.values == pytest.approx(max(exact.candidates, key=lambda point: point.loglik).params, rel=1e-8)
    assert fit.critical_points.loglik[0] == pytest.approx(fit.llf, abs=1e-7)


@pytest.mark.parametrize("reml", [False, True])
def test_agrees_with_the_general_model(reml):
    data = {"y": np.concatenate(TWO_MODES), "group": np.repeat(range(4), list(map(len, TWO_MODES)))}
    fit, general = (
        VarianceComponents(TWO_MODES, reml).fit(),
        ae.models.MixedLM("y ~ (1 | group)", data, reml).fit(),
    )
    assert fit.values == pytest.approx(general.values)
    assert fit.model.loglik([9, 2, 5]) == pytest.approx(general.model.loglik([9, 2, 5]))
    assert fit.conf_int().to_numpy() == pytest.approx(general.conf_int().to_numpy(), rel=1e-3)


def test_a_bootstrap_counts_modes_without_the_complex_roots(monkeypatch):
    fit = VarianceComponents(TWO_MODES, reml=True).fit()
    listed = sum(kind == "maximum" for point, kind in fit.listing if point.admissible)
    monkeypatch.setattr(VarianceComponents, "solve", None)
    assert VarianceComponents(TWO_MODES, reml=True).fit().modes == listed == 2
    assert fit.bootstrap(20).failures == 0
