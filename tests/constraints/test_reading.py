"""Constraints written by the user, in each kind of parameter."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import stats

from algestim import InputError
from algestim import constraints as c

DATA = pd.DataFrame(
    c.regular(4)(np.random.default_rng(0), 200, 0.0) + 3, columns=["a", "b", "test score", "E"]
)


def statistic(constraints, parameters=None, data=DATA):
    return c.incomplete_u_test(data, c.polynomials(constraints, parameters), draws=1).tvalues[0]


def test_every_spelling_of_a_tetrad_agrees():
    expected = c.incomplete_u_test(DATA, c.one_factor(4), draws=1).tvalues[0]
    s13, s24, s14, s23, a, b = sympy.symbols("s13 s24 s14 s23 a b")
    cov = sympy.Function("cov")
    for source in [
        "s13*s24 - s14*s23",
        "# a tetrad\n\ns_1_3*s_4_2 == s14*s32  # the first\n",
        "cov(a, test score)*cov(b,E) = cov(E,a)*cov('test score', b)",
        sympy.Eq(s13 * s24, s14 * s23),
        [s13 * s24 - cov(a, sympy.Symbol("E")) * cov(b, sympy.Symbol("test score"))],
    ]:
        assert statistic(source) == pytest.approx(expected)
    assert statistic("u*s24 = λ*s23", {"u": "s13", sympy.Symbol("λ"): "cov(a,E)"}) == pytest.approx(expected)


def test_inequalities_point_the_right_way():
    s12 = sympy.Symbol("s12")
    for true, false in [("s12 >= 0", "s12 <= 0"), (s12 > 0, s12 < 0), ("0 < s12 < s11", "0 < s11 < s12")]:
        assert c.incomplete_u_test(DATA, c.polynomials(true)).pvalue > 0.5
        assert c.incomplete_u_test(DATA, c.polynomials(false)).pvalue < 0.01


def test_an_estimate_is_the_left_side_minus_the_right():
    result = c.incomplete_u_test(DATA, c.polynomials(["s12 >= 0", "0 <= s12", "s12 >= 5"]))
    covariance = DATA["a"].cov(DATA["b"])
    assert result.estimates == pytest.approx([covariance, -covariance, covariance - 5])
    assert result.tvalues == pytest.approx(result.estimates / result.bse)
    assert (result.table.index[0], result.statistic) == (2, result.scores[2])
    assert 0 < result.scores[2] <= -result.tvalues[2]
    bars = [bar.get_width() for bar in result.plot().axes[1].patches]
    assert bars == pytest.approx(sorted(result.scores, reverse=True)) and bars[1] < 0


@pytest.mark.parametrize("order", [2, 3])
def test_central_moments_are_the_k_statistics(order):
    x = np.random.default_rng(1).exponential(size=12)
    hypothesis, everything = c.polynomials(f"moment(x1^{order})"), list(combinations(range(12), order))
    for shift in (0, 1e7):
        result = c.incomplete_u_test(x + shift, hypothesis, subsets=everything)
        assert result.estimates[0] == pytest.approx(stats.kstat(x, order))


def test_means_mix_with_covariances():
    counts = np.random.default_rng(0).poisson(4, 2000)
    poisson = c.polynomials("var(x1) = mean(x1)")
    assert c.incomplete_u_test(counts, poisson).pvalue > 0.05
    assert c.incomplete_u_test(counts + 2, poisson).pvalue < 0.01
    assert statistic("var(a) = E(b)") == pytest.approx(statistic("mean(a**2) - mean(a)^2 = mean(b)"))


def test_cell_probabilities():
    independence = c.polynomials("p11*p22 = p12*p21")
    assert c.incomplete_u_test(c.cell_rows([[200, 100], [100, 50]]), independence).pvalue > 0.05
    rows = c.cell_rows([[200, 50], [50, 150]])
    assert c.incomplete_u_test(rows, independence).pvalue < 0.01
    assert c.plug_in_test(rows, independence).estimates[0] == pytest.approx((30000 - 2500) / 450**2)
    table = pd.crosstab(rows.x1.map({1: "no", 2: "yes, often"}).rename("smokes"), rows.x2.rename("grade"))
    named = c.polynomials("P(smokes='yes, often', grade=2) = P(smokes='yes, often')*P(grade==2)")
    assert c.plug_in_test(c.cell_rows(table), named).estimates[0] == pytest.approx((30000 - 2500) / 450**2)
    assert "count of only 2" in c.incomplete_u_test(c.cell_rows([[2, 20], [20, 90]]), independence).summary()
    with pytest.raises(InputError, match="never takes the level '3'"):
        c.incomplete_u_test(rows, c.polynomials("p11*p23 = p13*p21"))
    with pytest.raises(InputError, match="whole numbers"):
        c.cell_rows([[1, -2], [0.5, 3]])


def test_supplied_estimators():
    supplied = statistic("u*v = 30", {"u": lambda rows: rows["a"] * rows["b"], "v": lambda rows: rows["E"]})
    assert supplied == pytest.approx(statistic("mean(a*b)*mean(E) = 30"))
    x = np.random.default_rng(0).exponential(size=(2001, 1))
    gini = {"gap": c.Estimator(lambda first, second: abs(first - second)[:, 0], rows=2)}
    exponential = c.polynomials(["gap = mean(x1)", "gap^2 = var(x1)"], gini)
    assert c.incomplete_u_test(x, exponential).pvalue > 0.05
    assert c.incomplete_u_test(x + 0.5, exponential).pvalue < 0.01
    with pytest.raises(InputError, match="'u' must return one finite real number for each"):
        statistic("u = 0", {"u": lambda rows: rows["a"].mean()})
    with pytest.raises(InputError, match="missing"):
        statistic("u = 0", {"u": lambda rows: rows["a"] > 3}, DATA.mask(DATA > 6))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("cov(a,z) = 0", "no column 'z'"),
        ("s12 = theta", "undeclared name 'theta'"),
        (sympy.Symbol("theta") - 1, "'theta'"),
        ("s15 = 0", "column number 5"),
        ("s123 = 0", "s_1_12"),
        ("cov(a) = 0", r"Write cov\(a, b\)"),
        ("mean(a*) = 0", "product"),
        ("P(a) = 0", "cell probability"),
        ("corr(a,b) = 0", "corr"),
        ("s12 != 0", "null hypothesis"),
        ("s12/s11 = 1", "Multiply through"),
        ("s12 = s21", "does not depend"),
        ("s12 = I", "real coefficients"),
        ("(s12 + s13)^40", "degree 40"),
        ("print('x')", "not supported"),
        ("# nothing", "no constraints"),
        (None, "Expected text"),
    ],
)
def test_bad_constraints(source, message):
    with pytest.raises(InputError, match=message):
        statistic(source)


def test_a_matrix_stands_for_its_entries():
    block = sympy.Matrix(2, 2, sympy.symbols("s13 s14 s23 s24"))
    expected = ["s13 - 1 = 0", "s14 = 0", "s23 = 0", "s24 - 1 = 0"]
    assert list(c.polynomials(block - sympy.eye(2))) == expected
    assert list(c.polynomials(sympy.Eq(block, sympy.eye(2)))) == expected


def test_messages_name_nothing_that_is_not_there():
    with pytest.raises(InputError, match=r"undeclared name 'a'\. Constraints may use"):
        c.polynomials("a*b = 0")
    with pytest.raises(InputError, match=r"too many terms when multiplied out\. Simplify"):
        c.polynomials(f"({' + '.join(f's_1_{j}' for j in range(1, 30))})^10 = 1")
