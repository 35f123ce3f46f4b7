"""Points from elsewhere become certified roots, and claim nothing about the others."""

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim import certify

CIRCLE = ["x^2 + y^2 - 5", "x*y - 2"]


def test_some_roots_are_not_called_all():
    roots = certify(CIRCLE, [[1.01, 1.99], [0.999, 2], [2, 1], [9, 9], [0, 0]])
    assert roots.points.tolist() == [[1, 2], [2, 1]]
    assert roots.certified.all()
    assert roots.is_real.all()
    assert roots.rejected.tolist() == [[9, 9], [0, 0]]
    assert roots.completeness is ae.Completeness.INCOMPLETE


@pytest.mark.parametrize(
    "equations",
    [
        CIRCLE,
        ["x/y - 2", "x^2 + 1/(y + 1) - 3"],
        [*CIRCLE, "x^3 + y^3 - 9"],
        ["x^2 - 2", "y - x", "x*y - 2", "x - sqrt(2)"],
        ["x^2 + y^2 - pi", "x - exp(1)*y"],
        ["(x - 1)*(x - 1j)", "y - 2*x"],
        ["x^2 - 1e-20", "y^2 - 1e30"],
        ["*".join(f"(x - {k})" for k in range(1, 21)) + " + 1e-9"],
    ],
)
def test_all_roots_meet_a_bound(equations):
    solved = ae.solve(equations, workers=1)
    roots = certify(equations, solved.points * (1 + 1e-6), solved.variables, workers=1)
    np.testing.assert_allclose(roots.points, solved.points, rtol=1e-14)
    assert roots.is_real.tolist() == solved.is_real.tolist()
    assert roots.completeness is ae.Completeness.PROVED
    assert certify(equations, solved.points[1:], solved.variables).completeness.name == "INCOMPLETE"


def test_identities_certify_surplus_equations():
    top, bottom = ["x^3 - pi", "y^2 + x", "x*y - 3"], ["y - 2", "x + y + 1", "x - 1"]
    minors = [f"({top[i]})*({bottom[j]}) - ({top[j]})*({bottom[i]})" for i in range(3) for j in range(i)]
    solved = ae.solve(minors, ["x", "y"])
    roots = certify(minors, solved, ["x", "y"])
    assert len(roots) == len(solved) > 0
    assert roots.certified.all()


def test_an_identity_proves_nothing_where_its_factor_vanishes():
    equations = ["(x - 1)*(x - 2)", "y", "(x - 2)*(x^2 - 1 + 1e-50*pi)"]
    assert certify(equations, [[1, 0], [2, 0]], "x, y").certified.tolist() == [False, True]


@pytest.mark.parametrize(
    ("equations", "point"),
    [
        ([*CIRCLE, "x - 1 - 1e-40"], [1, 2]),
        ([*CIRCLE, "x - 1 - 1e-50*pi"], [1, 2]),
        (["x^2", "y - 1"], [0, 1]),
        (["x*y - 2"], [1, 2]),
        (["(x - 1)*(x - 2)/(y - 2)", "x + y - 3"], [1, 2]),
    ],
)
def test_what_is_no_simple_root_is_not_certified(equations, point):
    assert not certify(equations, [point], ["x", "y"]).certified.any()


@pytest.mark.parametrize(
    "points", [[2, 1], {"y": 1, "x": 2}, [{"y": 1, "x": 2}], pd.DataFrame({"y": [1], "x": [2]}), [["2", "1"]]]
)
def test_forms_of_points(points):
    assert certify(CIRCLE, points).points.tolist() == [[2, 1]]


@pytest.mark.parametrize("points", [[[1, 2, 3]], [[1, np.nan]], [{"x": 1}], [[1, 2], [1]], "ab", None])
def test_bad_points(points):
    with pytest.raises(ae.InputError, match="point"):
        certify(CIRCLE, points)
