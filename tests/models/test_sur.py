from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import block_diag

import algestim as ae
from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import constant, symbols
from algestim.models import SUR
from algestim.models.core.matrices import determinant
from algestim.models.regression.sur.equations import Layout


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
