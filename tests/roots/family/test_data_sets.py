import itertools
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from flint import arb

import algestim as ae
from algestim.homotopy.parameter.routes import Routes
from algestim.roots.family import screening, special
from algestim.runtime.precision import working_bits
from tests.roots.family.cases import (
    CIRCLE,
    assert_identical,
    assert_like_solve,
    assert_same,
    correlation,
    covariances,
    family,
)

SPECIAL_COVARIANCES = [
    [1, 0, 0, 1, 0, 1],
    [1, 0.5, 0.5, 1, 0.5, 1],
    [0.5, 0, 0, 0.5, 0, 0.5],  # a root of multiplicity 11
    [2, 0, 0, 2, -1, 0],  # three roots at infinity
    [1, 2, 3, 4, 6, 9],  # rank one: curves
]


@pytest.mark.parametrize(("size", "count", "degree"), [(3, 2000, 15), (4, 100, 109)])
def test_random_data_keep_every_root(size, count, degree):
    rows, model = covariances(size, count), correlation(size)
    many = model.solve_many(rows)
    assert many.counts.tolist() == [degree] * count
    assert many.certified.all()
    assert len(np.unique(many.points.round(8), axis=0)) == degree * count
    names = model.variables + model.parameters
    values = dict(zip(names, np.hstack([many.points, rows[many.owner]]).T, strict=True))
    scale = (1 + np.abs(many.points).max(axis=1)) ** 3
    assert all((np.abs(equation.evaluate(values)) < 1e-13 * scale).all() for equation in model.system)


def test_special_covariances():
    many = assert_like_solve(correlation(3), SPECIAL_COVARIANCES)
    assert many.counts.tolist() == [15, 15, 5, 12, 4]
    assert many.multiplicities.max() == 11


def test_special_covariances_without_starting_afresh(monkeypatch):
    monkeypatch.setattr(special, "BRIEF_BUDGET", 0)
    monkeypatch.setattr(special, "solve_system", None)
    assert_like_solve(correlation(3), SPECIAL_COVARIANCES)


def test_rational_equations_without_starting_afresh(monkeypatch):
    monkeypatch.setattr(special, "BRIEF_BUDGET", 0)
    monkeypatch.setattr(special, "_SCRATCH_FACTOR", 0)
    monkeypatch.setattr(special, "solve_system", None)
    scores = family(["a/x - c/(1 - x - y) + y", "b/y - c/(1 - x - y) + x"], "x y", "a b c")
    assert_like_solve(scores, [[0, 3, 5], [4, 0, 1], [200, 0, 700]])


@pytest.mark.parametrize(
    ("equations", "variables"),
    [
        (["a*x**2 + b*x + y", "x*y = 1 + a"], "x y"),  # leading coefficients vanish
        (["a/x - 1/(1 - x - y) + y", "b/y - 1/(1 - x - y) + x"], "x y"),  # zero counts
        (["x*(x - 1)", "x*(y - b) + a*(1 - x)"], "x y"),  # a line appears, and the root stays
        (["a*x**3 + b*x + a*b"], "x"),
        (["x**2 = a", "x*y = b", "y**2*a = b**2"], "x y"),
        (["a*x + y = b"], "x y"),
        (["x**2 + 1j*y = a", "y**2 = b"], "x y"),
    ],
)
def test_small_whole_numbers(equations, variables):
    assert_like_solve(family(equations, variables, "a b"), list(itertools.product([0, 1, -2], repeat=2)))


def test_a_curve_is_seen_in_tied_data():
    tied = family(["x*(x - 1)", "x*(y - 1) + (a - b)*(1 - x)"], "x y", "a b")
    assert tied.solve_many([[np.pi, np.e], [np.pi, np.pi]]).positive_dimensional.tolist() == [False, True]


@pytest.mark.parametrize(
    ("equations", "a"),
    [
        (["x*(x - 1)", "(x - 1)*(y - 1) + (a - 2*b)*x"], 0.246913578),
        (["x*(x - 7)*(x^2 - 3)", "(x - 7)*(y^2 - a) + (a + b - 1)*x"], 0.876543211),
        (["(x + y)*(x + y - 100)", "(x + y - 100)*(y - b) + (a - 3*b)*(x + y)"], 0.370370367),
    ],
)
@pytest.mark.parametrize("few", [100, 0])
def test_a_curve_is_seen_at_any_relation_among_long_values(equations, a, few, monkeypatch):
    monkeypatch.setattr(screening, "_FEW", few)
    many = family(equations, "x y", "a b").solve_many([[np.pi, np.e], [a, 0.123456789]])
    assert many.positive_dimensional.tolist() == [each.positive_dimensional for each in many] == [False, True]


def test_series_are_matched_by_label_or_refused():
    plain, a = family(["x = a", "y = b"], "x y", "a b"), pd.Series([1.0, 5])
    assert plain.solve_many({"a": a, "b": pd.Series([6, 2], [1, 0])}).points.tolist() == [[1, 2], [5, 6]]
    with pytest.raises(ae.InputError, match="same rows"):
        plain.solve_many({"a": a, "b": pd.Series([6, 2], [1, 2])})


@pytest.mark.parametrize("scale", [1e-3, 1e3, 1e8])
def test_covariances_on_another_scale(scale):
    assert_like_solve(correlation(3), (covariances(3, 2) * scale).tolist())


def test_scales_that_differ_between_and_within_data_sets():
    rows = [[1e12, 3], [1e-12, 1e-13], [5, 2], [10**30, 1], [1e-7, 1e9], [1j, 2]]
    assert_like_solve(family(*CIRCLE), rows)
    assert_like_solve(family(*CIRCLE), 10 ** np.random.default_rng(0).uniform(-9, 9, (20, 2)))


def test_a_large_real_root_is_kept():
    roots = family(["3*x**3*y + 3*x*y + a", "3*y**2 + 3*y + 2*x**2*y = b"], "x y", "a b").solve(
        [871.06056, -0.00089]
    )
    assert (len(roots), roots.completeness) == (6, ae.Completeness.PROVED)
    assert roots.real().points[-1, 0] == pytest.approx(652479.82)


def test_roots_closer_than_doubles_can_tell():
    rows = [[2 + Fraction(sign, 10**30), 1] for sign in (1, -1)]
    assert [int(roots.is_real.sum()) for roots in assert_like_solve(family(*CIRCLE), rows)] == [4, 0]


@pytest.mark.parametrize("tenth", [0.1, np.float32(0.1), Fraction(1, 10), "1/10", sympy.Rational(1, 10)])
def test_certificates_hold_for_the_exact_data(tenth):
    roots = family(["x = a - y", "y = b"], "x y", "a b").solve({"a": 0.1000000001, "b": tenth})
    assert abs(roots.points[0, 0] - 1e-10) <= roots.radii[0, 0] < 1e-22
    with working_bits(200):
        assert abs(roots.enclosure(0, 40)[1] - arb(1) / 10) < 1e-40


@pytest.mark.parametrize("fault", ["lost", "jumped"])
@pytest.mark.parametrize("faulty_calls", [1, 3, 10**6])
def test_a_faulty_path_costs_no_root(monkeypatch, fault, faulty_calls):
    model, rows = correlation(3).prepare(), covariances(3, 1)
    expected, calls, track = model.solve(rows[0]), itertools.count(), Routes.track
    real_root = expected.points[0]  # conjugation cannot restore it

    def faulty(*arguments, **named):
        points = track(*arguments, **named)
        if next(calls) < faulty_calls:
            points[np.abs(points - real_root).max(axis=1) < 1e-3] = (
                np.nan if fault == "lost" else expected.points[1]
            )
        return points

    monkeypatch.setattr(Routes, "track", faulty)
    monkeypatch.setattr(special, "BRIEF_BUDGET", 0)
    assert_same(model.solve_many(rows)[0], expected)


def test_arrays_agree_with_the_roots():
    many = family(*CIRCLE).solve_many([[5, 2], [2, 1], [0, 1], [2, 1], [5, 2]])
    assert many.owner.tolist() == [0] * 4 + [1] * 2 + [2] * 4 + [3] * 2 + [4] * 4
    for name in ("points", "radii", "is_real", "multiplicities", "certified"):
        assert np.array_equal(getattr(many, name), np.concatenate([getattr(r, name) for r in many]))
    assert many.completeness == tuple(roots.completeness for roots in many)
    assert [len(roots) for roots in many[-2:]] == [2, 4]
    assert many[-1].where("x > y > 0").points.tolist() == [[2, 1]]
    assert many.to_frame().loc[1, "multiplicity"].tolist() == [2, 2]
    assert "5 data sets: 16 isolated (12 real)" in repr(many)
    with pytest.raises(IndexError):
        many[5]


def test_ways_to_give_data():
    circle, rows = family(*CIRCLE), [[5, 2], [13, 6]]
    expected = circle.solve_many(np.array(rows, float))
    for given in (
        rows,
        np.array(rows),
        (tuple(row) for row in rows),
        pd.DataFrame({"label": ["p", "q"], "b": [2, 6], "a": [5.0, 13.0]}),
        {"a": [5, 13], "b": [2, 6]},
        [{"b": 2, sympy.Symbol("a"): 5}, pd.Series({"b": 6, "a": 13})],
    ):
        assert_identical(circle.solve_many(given), expected)
    assert len(circle.solve_many([])) == len(circle.solve_many(np.zeros((0, 2))).points) == 0


def test_a_column_that_mixes_kinds_of_number_is_not_rounded():
    many = family(["x = a - 2**60", "y = b"], "x y", "a b").solve_many({"a": [2**60 + 1, 0.5], "b": [1, 1]})
    assert many.points[0].tolist() == [1, 1]


def test_results_and_families_can_be_pickled():
    circle = family(*CIRCLE)
    many = circle.solve_many([[5, 2], [13, 6]])
    assert_identical(pickle.loads(pickle.dumps(circle)).solve_many([[5, 2], [13, 6]]), many)
    assert_same(pickle.loads(pickle.dumps(many))[1], many[1])


def test_no_parameters():
    constant = family(["x**2 = 2", "y = x"])
    assert constant.degree == len(constant.solve({})) == len(constant.solve_many(np.zeros((2, 0)))[1]) == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2, 3]], "one number for each"),
        ([[1, 2], [3]], "one number for each"),
        ([1, 2], "one number for each"),
        ([[1, 2], [3, np.nan]], "b in row 1 is nan"),
        ([[1, None]], "not a number"),
        ([[1, "x"]], "value of b"),
        ([{"a": 1}], "'b' has no value"),
        ([{"a": 1, "b": 2, "c": 3}], "'c' is not a parameter"),
        (pd.DataFrame({"a": [1]}), "'b' has no value"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        (list(np.ma.masked_equal([[1, 2]], 2)), "masked"),
        ({"a": np.ma.masked_equal([1, 2], 2), "b": [1, 2]}, "masked"),
        ([np.zeros((2, 2)), np.zeros((2, 3))], "ragged"),
        ({"a": [[1], [1, 2]], "b": [1, 2]}, "not a number"),
        ([["1 = 3", 1]], "not a number"),
        (7, "row of values"),
    ],
)
def test_bad_data(rows, message):
    with pytest.raises(ae.InputError, match=message):
        family(*CIRCLE).solve_many(rows)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((["x = a"], "x", "x a"), {}),
        ((["x = a + c"], "x", "a"), {}),
        (CIRCLE, {"bound": -1}),
        (CIRCLE, {"sed": 1}),
    ],
)
def test_bad_families(arguments, options):
    with pytest.raises(ae.InputError):
        family(*arguments, **options)


def test_a_zero_denominator_names_its_row():
    with pytest.raises(ae.InputError, match="row 1"):
        family(["x/a = 1", "y = x"], "x y", "a").solve_many([[1], [0]])


def test_missing_roots_warn_once(monkeypatch):
    lossy = ae.Completeness.INCOMPLETE
    monkeypatch.setattr(special.Rescue, "_searches", lambda *arguments: iter(()))
    with pytest.warns(ae.IncompleteWarning, match="2 of 3 data sets, first in row 1") as caught:
        many = family(*CIRCLE).solve_many([[5, 2], [2, 1], [0, 0]])
    assert len(caught) == 1
    assert many.completeness == (ae.Completeness.PROVED, lossy, lossy)


def test_another_backend_solves_each_data_set():
    names = [name for name, row in ae.backends().iterrows() if row["available"] and name != "native"]
    if not names:
        pytest.skip("no external engine is installed")
    roots = family(*CIRCLE).solve_many([[5, 2]], backend=names[0])[0]
    assert roots.backend == names[0]
    assert_same(roots, family(*CIRCLE).solve([5, 2]))


LINES = ["a*x + b*y = 1", "c*x + d*y = e"], "x y", "a b c d e"


@pytest.mark.parametrize("seed", range(6))
def test_rounding_in_the_data_makes_no_root(seed):
    a, b = np.random.default_rng(seed).random(2)
    for e in (2, "2", 1 / 7):  # the lines are parallel, or the same
        with pytest.raises(ae.InputError, match=r"In row 1: .*rounding"):
            family(*LINES).solve_many([[1, 2, 3, 4, 5], [a, b, a / 7, b / 7, e]])
    with pytest.raises(ae.InputError, match="rounding"):
        family(["x^2 - 2*a*x + b", "y = x"], "x y", "a b").solve([a, a * a])
    with pytest.raises(ae.InputError, match="rounding"):
        family(["x^2 - 2*a*x + b"], "x", "a b").solve([a, a * a])
    assert len(family(["(a - 7*b)*x^2 + x = 1", "y = x"], "x y", "a b").solve([a, a / 7])) == 1


def test_floats_that_are_close_to_fractions_stand_for_them_in_special_data():
    values = [1 / 3, 5 / 7, 1, 15 / 7, 2]
    assert len(family(*LINES).solve(values)) == 0
    assert len(family(*LINES, exact_data=True).solve(values)) == 1


def test_complex_data_make_no_root_real_that_only_looks_so():
    model = family(["x^2 + y = a", "y^2 = b"], "x y", "a b")
    assert model.solve_many([[3, 1], [3 + 1e-40j, 1]]).is_real.tolist() == [True] * 4 + [False] * 4


@pytest.mark.usefixtures("paths_alone")
def test_paths_from_generic_roots_that_may_not_be_all_account_for_nothing(monkeypatch):
    def too_many_paths(*_):
        raise ae.InputError("Too many paths.")

    model = family(["x^2 + 2*y^2 = 1", "x^2 + a*y^2 + x = b"], "x y", "a b").prepare()
    monkeypatch.setattr(special, "solve_system", too_many_paths)
    assert "all accounted for" in model.solve([2, 3]).summary()
    monkeypatch.setattr(special.Generic, "completeness", ae.Completeness.INCOMPLETE)
    with warnings.catch_warnings(action="ignore", category=ae.IncompleteWarning):
        assert "all accounted for" not in model.solve([2, 3]).summary()
