"""What every model promises."""

import dataclasses
import json
import pickle
from functools import cache

import numpy as np
import pytest
from scipy import stats

import algestim as ae
from algestim import models
from algestim.search.local.ascent import climb
from benchmarks.check_global_maximum import tally
from tests.models.problems import PROBLEMS

each_model = pytest.mark.parametrize("name", PROBLEMS)


@cache
def interior_fit(name):
    for seed in range(30):
        problem = PROBLEMS[name](np.random.default_rng(seed))
        if (fit := problem.model.fit()).outcome is ae.Outcome.INTERIOR:
            return problem, fit
    raise AssertionError("no data set had an interior maximum")


def test_every_exported_model_is_in_the_catalogue():
    exported = {getattr(models, name) for name in models.__all__} - {models.Model}
    classes = {kind for kind in exported if isinstance(kind, type) and issubclass(kind, models.Model)}
    assert classes == {make(np.random.default_rng(0)).kind for make in PROBLEMS.values()}


@each_model
def test_no_local_search_does_better(name):
    counts = tally(name, datasets=3, starts=40)
    assert counts["beaten"] == 0
    assert counts["matched"] >= 2


@each_model
def test_the_parts_of_a_fit_agree(name):
    problem, fit = interior_fit(name)
    names, table = list(fit.model.names), fit.critical_points
    assert list(fit.params.index) == list(fit.bse.index) == list(fit.cov_params()) == names
    assert list(table) == [*names, "loglik", "admissible", "kind"]
    assert table.iloc[0][names].tolist() == pytest.approx(fit.params.tolist())
    assert table.kind[0] == "maximum"
    assert table.loglik[table.admissible].diff().max() <= 1e-9 or table.admissible.sum() == 1
    assert fit.llf == pytest.approx(fit.model.loglik(fit.params)) == table.loglik[0]
    assert (fit.conf_int(method="wald")[1] - fit.params).tolist() == pytest.approx(
        (stats.t.isf(0.025, fit.model.df_resid) * fit.bse).tolist()
    )
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["params"] == fit.params.to_dict()
    assert getattr(models, fit.to_dict()["model"]) is problem.kind
    assert fit.optimality.name in fit.summary()
    assert names[-1] in fit._repr_html_()
    assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.llf = 0


@each_model
def test_standard_errors_match_the_curvature(name):
    """Along a column of the covariance, scaled to one standard error, the likelihood has curvature one."""
    _, fit = interior_fit(name)
    if not getattr(fit.model, "has_observed_errors", True):
        pytest.skip("the standard errors follow another convention, which the model's own tests check")
    if np.linalg.matrix_rank(fit.covariance) < len(fit.params):
        pytest.skip("the parameters are constrained, so straight lines leave the model")
    for column, error in zip(fit.covariance, fit.bse, strict=True):
        step = 1e-3 * column / error
        sides = fit.model.loglik(fit.params + step) + fit.model.loglik(fit.params - step)
        assert (2 * fit.llf - sides) / 1e-6 == pytest.approx(1, rel=2e-3)


@each_model
def test_fit_many_matches_fit(name):
    problem, fit = interior_fit(name)
    fits = problem.kind.fit_many([problem.data] * 2, **problem.settings)
    assert [other.llf for other in fits] == pytest.approx([fit.llf] * 2)
    assert fits.to_frame().loc[1, list(fit.model.names)].tolist() == pytest.approx(fit.params.tolist())


@each_model
def test_bootstrap_follows_its_seed(name):
    _, fit = interior_fit(name)
    first, again = fit.bootstrap(4, seed=1), fit.bootstrap(4, seed=1)
    np.testing.assert_array_equal(first.estimates, again.estimates)
    assert (first.conf_int()[0] < first.conf_int()[1]).any()
    assert 0 <= first.multimodal_share <= 1


@each_model
def test_the_plotted_profile_peaks_at_the_estimate(name):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    _, fit = interior_fit(name)
    figure = fit.plot()
    heights = figure.axes[0].lines[0].get_ydata()
    pyplot.close(figure)
    assert np.nanmax(heights) == pytest.approx(fit.llf, abs=1e-3)


@each_model
def test_every_form_of_the_likelihood_agrees(name):
    """A model may state its likelihood again for speed, in its objective, its chart and its equations."""
    _, fit = interior_fit(name)
    model, rng = fit.model, np.random.default_rng(0)
    forms = []
    if objective := model.objective():
        forms.append((objective, objective.starts(8, rng)))
    if chart := model.chart(fit.values):
        forms.append((chart[0], chart[1] * (1 + 1e-3 * rng.standard_normal((8, len(chart[1]))))))
    compared = 0
    for form, starts in forms:
        # A form may add a total that is right only at its best, as Poisson's likelihood does for a table.
        for steps in (3, 200):
            ends = climb(form, starts, most_steps=steps)
            for value, params, settled in zip(
                ends.values, form.params(ends.points), ends.settled, strict=True
            ):
                if len(params) == len(model.names) and np.isfinite(value + (loglik := model.loglik(params))):
                    assert value <= loglik + 1e-4
                    assert not settled or value == pytest.approx(loglik, abs=1e-4)
                    compared += settled
    if (roots := model.root_search()) and roots.is_cheap({}, 1):
        for point in roots.search({}).candidates:
            if point.admissible:
                assert point.loglik == pytest.approx(model.loglik(point.params), rel=1e-6)
                compared += 1
    assert compared


@each_model
def test_the_information_that_a_model_states_is_that_of_its_fit(name):
    _, fit = interior_fit(name)
    stated = fit.model.information(fit.values).covariance()
    assert (np.abs(stated - fit.covariance) <= 1e-5 * np.outer(fit.bse, fit.bse)).all()


@each_model
def test_a_model_knows_its_own_data_from_others(name):
    problem, fit = interior_fit(name)
    drawn = fit.model.redraw(fit.values, np.random.default_rng(0))
    with pytest.raises(ae.InputError, match="not nested by"):
        fit.lr_test(problem.model.fit())
    with pytest.raises(ae.InputError, match="same data"):
        fit.lr_test(drawn.fit())


@each_model
def test_a_model_moved_to_other_data_has_their_likelihood(name):
    _, fit = interior_fit(name)
    drawn = fit.model.redraw(fit.values, np.random.default_rng(0))
    try:
        moved = fit.model.on_data_of(drawn)
    except ae.InputError as error:
        pytest.skip(str(error))
    assert moved.loglik(fit.values) == pytest.approx(drawn.loglik(fit.values))
    assert moved.loglik(fit.values) != pytest.approx(fit.llf)


@each_model
def test_the_scores_of_single_rows_add_up_to_the_gradient(name):
    _, fit = interior_fit(name)
    point = fit.values + 1e-2 * fit.covariance @ (1 / fit.bse)
    try:
        scores = fit.model.scores(point)
    except ae.InputError as error:
        pytest.skip(str(error))
    if len(scores) != fit.nobs or not getattr(fit.model, "has_observed_errors", True):
        pytest.skip("rows are merged or follow another convention, which the model's own tests check")
    if np.linalg.matrix_rank(fit.covariance) < len(fit.params):
        pytest.skip("the parameters are constrained, so straight lines leave the model")
    steps = 1e-5 * np.diag(fit.bse)
    slopes = [(fit.model.loglik(point + step) - fit.model.loglik(point - step)) / 2e-5 for step in steps]
    assert (scores.sum(axis=0) * fit.bse).tolist() == pytest.approx(slopes, rel=1e-3, abs=1e-5)


@each_model
def test_fitted_values_and_residuals_add_up_to_the_same_response(name):
    _, fit = interior_fit(name)
    if not hasattr(fit.model, "resid"):
        pytest.skip("the model has no response")
    nearby = fit.values + 1e-2 * fit.covariance @ (1 / fit.bse)
    fitted, moved = np.asarray(fit.fittedvalues), np.asarray(fit.model.fittedvalues(nearby))
    assert not np.array_equal(fitted, moved)
    np.testing.assert_allclose(fitted + fit.resid, moved + fit.model.resid(nearby), atol=1e-9)
    predicted = fit.predict()
    np.testing.assert_allclose(np.ravel(getattr(predicted, "predicted", predicted)), fitted.ravel())
