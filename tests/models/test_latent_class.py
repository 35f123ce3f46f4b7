import json

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim.models import LatentClass, Optimality, Outcome
from algestim.models.discrete.latent_class.em import climb_by_em
from algestim.models.discrete.latent_class.identification import identifies
from algestim.models.discrete.latent_class.objective import logliks, random_models
from tests.shared import shared_path

TRUTH = np.array([[0.8, 0.15, 0.05], [0.1, 0.3, 0.6]])


def survey(rows=300, items=4, seed=0):
    rng = np.random.default_rng(seed)
    limits = TRUTH.cumsum(axis=1)[(rng.random(rows) < 0.35).astype(int)]
    codes = (rng.random((rows, items, 1)) > limits[:, None]).sum(axis=2)
    return pd.DataFrame(np.array(["a", "b", "c"])[codes], columns=[f"q{k}" for k in range(items)])


@pytest.mark.parametrize("name", ["values-2", "carcinoma-3", "carcinoma-4"])
def test_reference_fits(name):
    case = next(c for c in json.loads(shared_path("reference/applied.json").read_text()) if c["id"] == name)
    model = LatentClass(pd.read_csv(shared_path(f"data/{case['data']}.csv")), **case["args"])
    for seed in range(2):
        fit = model.fit(seed=seed, workers=1)
        assert fit.llf == pytest.approx(case["llf"], abs=1e-6)
        assert fit.values[: model.classes] == pytest.approx(case["values"]["shares"], abs=1e-5)
        assert fit.optimality is Optimality.UNKNOWN
        assert (fit.outcome is Outcome.BOUNDARY) == (fit.values == 0).any() == name.startswith("carcinoma")


@pytest.mark.parametrize(("rows", "items", "classes"), [(60, 4, 2), (3000, 9, 4)])
def test_derivatives_match_differences_even_at_zeros(rows, items, classes):
    """With many rows the items are joined in blocks."""
    model, rng = LatentClass(survey(rows, items), classes), np.random.default_rng(0)
    objective = model.objective()
    point = objective.starts(1, rng)[0]
    assert objective.derivatives(point[None]).values[0] == pytest.approx(
        model.loglik(objective.params(point[None])[0])
    )
    point = point * rng.uniform(0.9, 1.1, len(point))
    point[[2, 4]] = 0
    values, gradients, curvatures = objective.derivatives(
        point + 1e-8 * np.eye(len(point) + 1, len(point), -1)
    )
    assert (values[1:] - values[0]) / 1e-8 == pytest.approx(gradients[0], rel=1e-3, abs=1e-2)
    assert (gradients[0] - gradients[1:]) / 1e-8 == pytest.approx(curvatures[0], rel=1e-3, abs=1e-1)


def test_em_treats_each_start_alone():
    objective = LatentClass(survey(), 3).objective()
    starts = objective.starts(11, np.random.default_rng(0))
    ends = objective.approach(starts)
    np.testing.assert_array_equal(ends[9], objective.approach(starts[9:10])[0])
    assert (objective.derivatives(ends).values > objective.derivatives(starts).values + 50).all()


def test_the_truth_is_recovered_and_the_estimate_is_a_fixed_point_of_em():
    data = survey(4000)
    fit = LatentClass(data, 2).fit(workers=1)
    assert (abs(fit.values - np.r_[0.65, 0.35, np.tile(TRUTH, 4).ravel()]) < 4 * fit.bse).all()
    chances = fit.predict()
    assert chances.mean().to_numpy() == pytest.approx(fit.values[:2])
    expected = chances.groupby(data.q2).sum() / chances.sum()
    assert fit.response_probabilities.loc["q2"].to_numpy() == pytest.approx(expected.to_numpy())
    assert fit.sandwich().bse.to_numpy() == pytest.approx(fit.bse.to_numpy(), rel=0.1)
    assert (fit.df, fit.pvalue > 0.001) == (81 - 18, True)


def test_rows_and_counts_give_one_fit():
    data = survey()
    fit, counts = LatentClass(data).fit(workers=1), data.value_counts()
    table = counts.reindex(pd.MultiIndex.from_product([list("abc")] * 4), fill_value=0).to_numpy()
    rows = counts.reset_index()
    for other in (
        LatentClass(counts),
        LatentClass(rows),
        LatentClass(rows.rename(columns={"count": "n"}), weights="n"),
        LatentClass(rows.iloc[:, :4], weights=rows["count"][::-1]),
        LatentClass(table.reshape(3, 3, 3, 3)),
        LatentClass(data.astype("category")[::-1]),
    ):
        assert other.fit(workers=1).values == pytest.approx(fit.values, abs=1e-8)
    new = data.iloc[[5, 2], ::-1].assign(note="x")
    pd.testing.assert_frame_equal(fit.predict(new), fit.class_probabilities.loc[[5, 2]])
    with pytest.raises(ae.InputError, match="new level 'z'"):
        fit.predict(new.assign(q0="z"))


def test_one_class_is_independence_and_a_second_is_tested_by_the_bootstrap():
    data = survey(80)
    one = LatentClass(data, 1).fit()
    assert (one.optimality, one.params.p1_q1_b) == (Optimality.PROVED, pytest.approx((data.q1 == "b").mean()))
    assert LatentClass(data, 2).fit(workers=1).lr_test(one, draws=9, effort=0.1).pvalue == pytest.approx(0.1)


def test_exactly_independent_items_leave_two_classes_undetermined():
    assert LatentClass(np.full((2, 2, 2, 2), 5), 2).fit(workers=1).outcome is Outcome.NOT_IDENTIFIED


def test_identification_knows_the_defective_tables():
    """Three classes on four binary items, and four on 3 × 3 × 3, have few enough parameters and yet fail."""
    assert [identifies((2,) * 4, 3), identifies((3, 3, 3), 4), identifies((9, 9), 2)] == [False] * 3
    assert [identifies((2,) * 5, 5), identifies((2, 2, 2), 2), identifies((4, 4, 4), 6)] == [True] * 3


@pytest.mark.parametrize(
    ("data", "classes", "message"),
    [
        (survey() == "a", 3, "at most 2 classes, not 3"),
        (survey(), 10**9, "at most 9 classes"),
        (survey(items=2), 2, "LowRankTable"),
        (survey(), 0, "whole number"),
        (survey().assign(q1="a"), 2, "'q1' is always 'a'"),
        (survey().replace("c", None), 2, "'q0' has a missing value"),
        (survey().assign(id=range(300)), 2, "'id'"),
        (survey().assign(height=np.linspace(1, 2, 300)), 2, "measurements"),
    ],
)
def test_bad_input_names_its_cause(data, classes, message):
    with pytest.raises(ae.InputError, match=message):
        LatentClass(data, classes)


def test_a_sparse_table_reaches_a_mode_that_plain_em_seldom_finds():
    rows = pd.DataFrame(np.random.default_rng(1).integers(0, 14, (120, 3)))
    model = LatentClass(rows, 2)
    objective = model.objective()
    starts = random_models(objective.patterns, 2, 400, np.random.default_rng(0))
    plain = logliks(objective.patterns, climb_by_em(objective.patterns, starts))
    fit = model.fit(workers=1)
    assert fit.llf >= plain.max() and np.mean(plain > fit.llf - 0.02) < 0.04
    assert fit.rivals.starts[0] > 0.15 * fit.rivals.starts.sum()


def test_em_leaves_exact_zeros_and_no_row_without_a_class():
    objective = LatentClass(survey(40), 4).objective()
    ends = objective.approach(objective.starts(16, np.random.default_rng(0)))
    assert ends.min() == 0 and ends[ends > 0].min() > 1e-4
    assert all(np.isfinite(LatentClass(survey(40), 4).loglik(each)) for each in objective.params(ends))


def test_rivals_name_their_classes_as_the_estimate_does():
    fit = LatentClass(survey(60), 3).fit(workers=1)
    shares = fit.rivals[["share1", "share2", "share3"]].to_numpy()
    assert (np.diff(shares[0]) <= 0).all() and (np.diff(shares[1:]) > 0).any()
    for mode in fit.mode_list:
        np.testing.assert_array_equal(mode.params, fit.model.aligned(mode.params, fit.values))
        assert not mode.face or mode.params[fit.position(mode.face.split()[0])] == 0
