import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import multinomial

import algestim as ae
from algestim.models import LowRankTable, Optimality, Outcome

TABLE = np.array([[20, 3, 5], [4, 17, 2], [6, 7, 23]])


def test_reference_table():
    model = LowRankTable(TABLE, 2)
    fit = model.fit()
    assert fit.params[:3].tolist() == pytest.approx(
        [0.1380273475397493, 0.03678824624934679, 0.147023486670674]
    )
    assert fit.llf == pytest.approx(-24.308783079129597, abs=1e-10)
    assert fit.to_dict()["counts"] == {"complex": 10, "real": 6, "admissible": 6, "maxima": 3}
    modes = fit.critical_points.query("kind == 'maximum'").loglik
    assert modes.tolist() == pytest.approx([-24.3088, -25.2594, -25.3164], abs=1e-4)
    assert (fit.optimality, model.ml_degree()) == (Optimality.PROVED, 10)


def test_larger_counts_give_the_same_shares():
    small, large = LowRankTable(TABLE, 2).fit(), LowRankTable(TABLE.T * 10**6, 2).fit()
    assert large.params.to_numpy().reshape(3, 3).T.ravel() == pytest.approx(small.params.to_numpy())
    assert large.bse["p11"] * 1000 == pytest.approx(small.bse["p11"])


def test_rank_one_is_independence():
    fit = LowRankTable(pd.DataFrame(TABLE, list("abc"), list("xyz")), 1).fit()
    row, column = 28 / 87, 27 / 87
    assert fit.params["p_a_y"] == pytest.approx(row * column)
    assert fit.bse["p_a_y"] ** 2 == pytest.approx(
        row * column * (column * (1 - row) + row * (1 - column)) / 87
    )


def test_zero_counts_lead_to_the_boundary():
    fit = LowRankTable(np.diag([10, 7, 5]), 2).fit()
    cells = np.array([[120, 0, 0], [0, 49, 35], [0, 35, 25]]) / 264
    assert (fit.outcome, fit.optimality) == (Outcome.BOUNDARY, Optimality.NUMERICAL)
    assert fit.params.to_numpy() == pytest.approx(cells.ravel())
    assert fit.llf == pytest.approx(multinomial.logpmf(np.diag([10, 7, 5]).ravel(), 22, cells.ravel()))
    assert (fit.bse.isna() == (cells.ravel() == 0)).all()


def test_an_empty_cell_between_rare_lines_keeps_its_tiny_probability():
    """The last column is 3/5 of the first and 1/5 of the second, over n, which fixes the corner."""
    n = 10**6
    fit = LowRankTable([[n, 2 * n, 1], [3 * n, n, 2], [1, 1, 0]], 2).fit()
    assert fit.outcome is Outcome.INTERIOR
    assert fit.params.to_numpy()[-3:] * 7 * n * [1, 1, n] == pytest.approx([1, 1, 0.8], rel=1e-5)


def test_an_estimate_on_the_boundary_is_not_counted_as_a_root():
    assert LowRankTable([[5, 0], [0, 0]], 1).fit().to_dict()["counts"]["complex"] is None


def test_independence_has_one_root_at_any_size():
    assert LowRankTable(np.arange(1, 901).reshape(30, 30), 1).ml_degree() == 1


def test_an_empty_column_changes_nothing_else():
    fit = LowRankTable(np.insert(TABLE, 1, 0, axis=1), 2).fit()
    assert (fit.outcome, fit.llf) == (Outcome.BOUNDARY, pytest.approx(-24.308783079129597))


def test_the_hundred_swiss_francs_table_has_three_tied_maxima():
    """Sturmfels' conjecture, proved by Zhu, Jiang and Gao: two blocks of 3/40, and 2/40 elsewhere."""
    model = LowRankTable(2 + 2 * np.eye(4), 2)
    fit = model.fit()
    assert sorted(fit.params * 40) == pytest.approx([2] * 8 + [3] * 8)
    assert (fit.tie_count, fit.optimality, model.ml_degree()) == (2, Optimality.NUMERICAL, 191)


def test_a_published_count_is_no_proof():
    fit = LowRankTable(np.random.default_rng(0).integers(1, 50, (4, 4)), 2).fit()
    assert (len(fit.roots), fit.roots.completeness) == (191, ae.Completeness.NUMERICAL)
    assert fit.optimality is Optimality.NUMERICAL


def test_a_large_table_is_fitted_but_its_roots_are_refused():
    rng = np.random.default_rng(0)
    cells = rng.random((8, 3)) @ rng.random((3, 8))
    model = LowRankTable(rng.poisson(300 * cells), 3)
    fit = model.fit(workers=1)
    assert (fit.outcome, fit.optimality, fit.df) == (Outcome.INTERIOR, Optimality.UNKNOWN, 25)
    assert fit.llf == pytest.approx(model.loglik(fit.params))
    assert 0 < fit.llf - model.loglik((cells / cells.sum()).ravel()) < 40
    with pytest.raises(ae.InputError, match=r"[\d,]{9} paths"):
        model.solve()


@pytest.mark.parametrize("seed", range(6))
def test_many_starts_agree_with_all_roots(seed):
    rng = np.random.default_rng(seed)
    model = LowRankTable(rng.poisson(3 * rng.exponential(size=(3, 3))) + 4 * np.eye(3) + seed % 2, 2)
    by_roots, by_starts = model.fit(workers=1), model.fit(workers=1, max_paths=1)
    assert "random starts" in by_starts.reason
    assert (by_starts.outcome, by_starts.llf) == (by_roots.outcome, pytest.approx(by_roots.llf, abs=1e-9))
    assert by_starts.values == pytest.approx(by_roots.values, abs=1e-8)


def test_a_cell_fitted_as_zero_has_an_interval_above_zero():
    """At its upper limit, the best table of rank 2 is at the cut-off."""
    counts = np.diag([10, 7, 5])
    fit = LowRankTable(counts, 2).fit()
    low, high = fit.conf_int().loc["p12"]

    def table(x):
        return (x[:6].reshape(3, 2) ** 2 @ x[6:].reshape(2, 3) ** 2).ravel()

    held = {"type": "eq", "fun": lambda x: [table(x).sum() - 1, table(x)[1] - high]}
    best = max(
        -minimize(lambda x: -counts.ravel() @ np.log(table(x) + 1e-300), start, constraints=held).fun
        for start in np.random.default_rng(0).uniform(0.2, 0.8, (8, 12))
    )
    top = counts.diagonal() @ np.log(fit.values[::4])
    assert (low, top - best) == (0, pytest.approx(1.9207, abs=0.01))


@pytest.mark.parametrize("rank", [0, 4, 1.5, True])
def test_bad_rank(rank):
    with pytest.raises(ae.InputError, match="from 1 to 3"):
        LowRankTable(TABLE, rank)
