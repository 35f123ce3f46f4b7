import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from algestim import constraints as c

NAMES = ["a", "b", "c", "d", r"$\cost$", "last"]


@pytest.fixture(scope="module")
def result():
    data = pd.DataFrame(c.regular(6)(np.random.default_rng(0), 500, 60.0), columns=NAMES)
    return c.incomplete_u_test(data, c.one_factor(6, inequalities=True))


def test_the_table_has_the_worst_first(result):
    table = result.table
    assert len(table) == 110 and table.pvalue.is_monotonic_increasing
    assert (table.pvalue.iloc[0], abs(table.t.iloc[0])) == (result.pvalue, result.statistic)
    np.testing.assert_allclose(table.estimate / table.std_err, result.tvalues[table.index])
    assert rf"cov({NAMES[4]},last)" in table.constraint.iloc[0]


@pytest.mark.parametrize("alpha", [0.0005, 0.01, 0.05, 0.5])
def test_critical_values_match_pvalues(result, alpha):
    scores = np.where(result.hypothesis.is_equality, np.abs(result.tvalues), result.tvalues)
    np.testing.assert_array_equal(scores > result.critical_value(alpha=alpha), result.pvalues <= alpha)


def test_summary_and_json(result):
    for part in ["rejected;", "seed 0", "budget 1,000", result.table.constraint.iloc[0]]:
        assert part in result.summary()
    assert "<pre>Incomplete U-statistic" in result.summary().as_html()
    document = json.loads(json.dumps(result.to_dict(3), allow_nan=False))
    assert document["pvalue"] == result.pvalue and len(document["constraints"]) == 3


def test_names_are_not_mathtext_in_the_plot(result):
    figure = result.plot(4)
    figure.canvas.draw()
    assert [bar.get_width() for bar in figure.axes[1].patches] == list(result.table.t.abs()[:4])
    plt.close(figure)
