from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import algestim as ae
from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import constant, symbols
from algestim.algebra.matrices import determinant
from algestim.models import SUR
from algestim.models.regression.sur.equations import Layout
from algestim.search.information import chart_information
from tests.models.catalogue import PROBLEMS
from tests.models.derivatives import check_derivatives


def sample(seed=0, n=12):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((2, n)), rng.standard_normal((2, n)), np.ones(n)


def iterated_least_squares(responses, designs):
    sm = pytest.importorskip("statsmodels.api")
    size, n = np.shape(responses)
    sigma = np.eye(size)
    for _ in range(60):
        result = sm.GLS(np.concatenate(responses), block_diag(*designs), np.kron(sigma, np.eye(n))).fit()
        sigma = result.resid.reshape(size, n) @ result.resid.reshape(size, n).T / n
    return [*result.params, *sigma[np.triu_indices(size)]]


def test_grunfeld_matches_iterated_generalised_least_squares():
    sm = pytest.importorskip("statsmodels.api")
    firms = sm.datasets.grunfeld.load_pandas().data.groupby("firm")
    frames = {name: firms.get_group(name) for name in ("General Electric", "Westinghouse")}
    designs = [sm.add_constant(frame[["value", "capital"]]) for frame in frames.values()]
    fit = SUR({name: frame.invest for name, frame in frames.items()}, designs).fit()
    expected = iterated_least_squares([frame.invest for frame in frames.values()], designs)
    assert fit.params.tolist() == pytest.approx(expected, rel=1e-7)
    assert fit.params.index[1] == "beta_General Electric_value"
    assert fit.optimality is ae.Optimality.PROVED


def test_equal_regressors_give_least_squares():
    y, x, ones = sample()
    design = np.column_stack([ones, x[0]])
    fit = SUR(y.T, [design, design]).fit()
    assert fit.params[:4].tolist() == pytest.approx(np.linalg.lstsq(design, y.T)[0].T.ravel())
    assert fit.optimality is ae.Optimality.PROVED


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 0), (1, 1e9)])
def test_units_do_not_matter(factor, shift):
    y, x, ones = sample()
    plain = SUR(y, [np.column_stack([ones, own]) for own in x]).fit()
    moved = SUR(factor * y + shift, [np.column_stack([ones, factor * own + shift]) for own in x]).fit()
    slopes = ["beta1_2", "beta2_2"]
    assert moved.params[slopes].tolist() == pytest.approx(plain.params[slopes].tolist(), abs=1e-6)
    assert moved.bse[slopes].tolist() == pytest.approx(plain.bse[slopes].tolist(), rel=1e-5)
    assert moved.optimality is ae.Optimality.PROVED


def test_collinear_regressors_are_not_identified():
    y, x, _ = sample()
    fit = SUR(y, [x[0], np.column_stack([x[1], 2 * x[1]])]).fit()
    assert fit.outcome is ae.Outcome.NOT_IDENTIFIED
    assert list(fit.direction.values())[:3] == pytest.approx([0, 1, -0.5])


def test_residuals_that_can_be_dependent_give_no_maximum():
    y, x, _ = sample()
    assert SUR([y[0], y[0] + x[0] - x[1]], x).fit().outcome is ae.Outcome.NO_MAXIMUM
    assert SUR([3 * x[0], y[1]], x).fit().outcome is ae.Outcome.NO_MAXIMUM
    assert SUR(y[:, :3], x[:, :3]).fit().outcome is ae.Outcome.NO_MAXIMUM


def test_the_bootstrap_does_not_replay_data_simulated_with_its_seed():
    y, x, _ = sample(seed=0)
    assert SUR(y, x).fit().bootstrap(5, seed=0).failures == 0


class TracedLayout(Layout):
    solves_for_errors = True


@pytest.mark.parametrize(("widths", "degree"), [((1, 2), 5), ((2, 2), 9), ((3, 4), 13), ((1, 1, 1), 21)])
def test_the_bound_is_the_count_of_a_solve_that_does_not_know_it(widths, degree):
    owners = tuple((place,) for place, width in enumerate(widths) for _ in range(width))
    assert ae.Family(TracedLayout(len(widths), owners).system("t")).degree == degree
    assert Layout(len(widths), owners).path_count == degree


@pytest.mark.parametrize(
    ("columns", "degree"),
    [
        ([[0], [1], [2, 3]], 29),
        ([[0, 1], [1, 2], [2, 0]], 45),
        ([[0], [0, 1, 2], [0, 1, 2, 3]], 1),
        ([[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]], 21),
    ],
)
def test_patterns_of_shared_regressors(columns, degree):
    rng = np.random.default_rng(0)
    pool, responses = rng.standard_normal((30, 10)), list(rng.standard_normal((len(columns), 30)))
    designs = [pool[:, own] @ rng.standard_normal((len(own), len(own))) for own in columns]
    fit = SUR(responses, designs).fit()
    assert len(fit.roots) == fit.model.ml_degree() == degree
    assert fit.optimality is not ae.Optimality.UNKNOWN
    assert fit.params.tolist() == pytest.approx(iterated_least_squares(responses, designs), rel=1e-7)


def test_eight_of_the_29_solutions_for_three_regressions_have_rank_one():
    """The computed step of the proof that there are at most 21 roots."""
    layout, unknowns = Layout(3, ((0,), (1,), (2,))), ("t1", "t2", "t3")
    statistics = np.array([constant(Fraction(k, 23)) for k in (3, -5, 7, 2, 11, -4, 6, 9, -8, 1, 13, -10)])
    gram = layout.products(np.array(symbols(unknowns)), statistics)
    slopes = Derivatives(unknowns).gradient(determinant(gram))
    solutions = ae.solve(ae.System(tuple(slopes[name] for name in unknowns), unknowns))
    assert solutions.certified.sum() == 29

    v = np.array(symbols("v1 v2 v3"))
    equations = tuple((gram - np.outer(v, v))[np.triu_indices(3)])
    rank_one = ae.solve(ae.System(equations, (*unknowns, "v1", "v2", "v3")))
    assert rank_one.certified.sum() == 16
    gaps = np.abs(rank_one.points[:, None, :3] - solutions.points).max(axis=2)
    assert rank_one.radii.max() < 1e-9 and gaps.min(axis=1).max() < 1e-9
    assert (gaps.min(axis=0) < 1e-3).sum() == 8


def system(equations, width, n, seed=0):
    rng = np.random.default_rng(seed)
    designs = [np.column_stack([np.ones(n), rng.standard_normal((n, width - 1))]) for _ in range(equations)]
    shared = rng.standard_normal(n)
    return [design.sum(axis=1) + shared + rng.standard_normal(n) for design in designs], designs


def test_derivatives():
    model = SUR(*system(4, 3, 20))
    objective = model.objective()
    point = np.random.default_rng(0).normal(0, 0.3, 12)
    check_derivatives(model, objective, point)
    chart, point = model.chart(objective.params(point[None])[0])
    check_derivatives(model, chart, 1.1 * point)


def test_a_system_with_too_many_roots_is_fitted():
    responses, designs = system(5, 3, 30)
    fit = SUR(responses, designs).fit()
    assert fit.params.tolist() == pytest.approx(iterated_least_squares(responses, designs), rel=1e-6)
    assert fit.optimality is ae.Optimality.UNKNOWN
    assert fit.bse.tolist() == pytest.approx(
        np.sqrt(chart_information(*fit.model.chart(fit.values)).variances())
    )


def test_a_system_that_fits_well_is_proved_by_concavity():
    responses, designs = system(6, 3, 300)
    fit = SUR(responses, designs).fit()
    assert fit.optimality is ae.Optimality.PROVED
    pool, stacked = np.hstack(designs), np.transpose(responses)
    residuals = stacked - pool @ np.linalg.lstsq(pool, stacked)[0]
    free = -150 * (np.linalg.slogdet(residuals.T @ residuals / 300)[1] + 6 * np.log(2 * np.pi * np.e))
    bounder = fit.model.bounder()
    assert bounder.level == pytest.approx(free - 150 * np.log(2))
    best = fit.model.objective().locate(fit.values)
    for step in (1e-4, 1e-2, 0.05):  # the tangent plane anywhere in the region lies above the maximum
        peak = bounder.peak(best + step)
        assert peak.lowest < fit.llf < peak.highest < np.inf
    assert bounder.peak(best + 1).highest == np.inf


def test_starts_find_what_the_roots_prove():
    several = 0
    for seed in range(15):
        model = PROBLEMS["sur"](np.random.default_rng(seed)).model
        proved, climbed = model.fit(), model.search_real({"seed": seed})
        assert max(point.loglik for point in climbed.candidates) == pytest.approx(proved.llf)
        several += proved.modes > 1
        assert proved.modes == 1 or len(climbed.candidates) > 1
    assert several > 2


def long_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"firm": np.repeat(["a", "b"], 12), "year": np.tile(range(2000, 2012), 2), "one": 1.0}
    )
    table["x"] = rng.standard_normal(24)
    return table.assign(y=table.x + np.tile(rng.standard_normal(12), 2) + rng.normal(0, 0.3, 24))


def by_firm(table):
    firms = dict(list(table.groupby("firm")))
    return SUR(
        {name: part.y for name, part in firms.items()}, [part[["one", "x"]] for part in firms.values()]
    )


def test_rows_are_paired_by_their_labels_or_refused():
    table = long_table()
    expected, shuffled = by_firm(table).fit().llf, table.sample(frac=1, random_state=0)
    assert by_firm(shuffled.set_index("year")).fit().llf == pytest.approx(expected)
    assert by_firm(shuffled.set_index(["firm", "year"])).fit().llf == pytest.approx(expected)
    for wrong in (shuffled, table.assign(year=table.year + (table.firm == "b")).set_index("year")):
        with pytest.raises(ae.InputError, match="same rows"):
            by_firm(wrong)


def test_fitted_values_predictions_and_scores():
    table = long_table().set_index("year")
    fit = by_firm(table).fit()
    first = table[table.firm == "a"]
    line = fit.params["beta_a_one"] + fit.params["beta_a_x"] * first.x
    pd.testing.assert_series_equal(fit.fittedvalues["a"], line, check_names=False)
    assert (fit.resid**2).mean()["b"] == pytest.approx(fit.params["s_b_b"])
    assert fit.predict(first[["y", "x"]])["a"].tolist() == pytest.approx(line.tolist())
    assert fit.predict({"b": [[1, 0]], "a": [[0, 1]]}).iloc[0].tolist() == fit.params.iloc[[1, 2]].tolist()
    with pytest.raises(ae.InputError, match="lack the column 'x'"):
        fit.predict(first[["y"]])
    point = fit.values + 0.01
    slopes = [(fit.model.loglik(point + h) - fit.model.loglik(point - h)) / 2e-6 for h in 1e-6 * np.eye(7)]
    assert fit.model.scores(point).sum(axis=0) == pytest.approx(slopes, rel=1e-5)


def test_a_system_with_more_paths_than_allowed_is_searched_by_starts():
    rng = np.random.default_rng(0)
    designs = list(rng.standard_normal((4, 12, 1)))
    fit = SUR([3 * designs[k - 1][:, 0] + rng.standard_normal(12) for k in range(4)], designs).fit(
        max_paths=10
    )
    assert fit.optimality is ae.Optimality.UNKNOWN and "random starts" in fit.reason
