"""Irreducible components of systems whose components are known."""

import json
import pickle

import numpy as np
import pytest
import sympy
from flint import acb, arb

import algestim as ae
from algestim.roots.certificates.points import certify
from algestim.roots.components import decomposition, variety
from algestim.roots.components.traces import zero_sums
from algestim.runtime.precision import working_bits
from benchmarks.check_components import KNOWN
from tests.cli.running import run

SPHERE = "(x^2 + y^2 + z^2 - 1)"
CASES = KNOWN | {
    "every dimension": (
        [
            f"(y - x^2)*{SPHERE}*(x - 0.5)",
            f"(z - x^3)*{SPHERE}*(y - 0.5)",
            f"(y - x^2)*(z - x^3)*{SPHERE}*(z - 0.5)",
        ],
        {(2, 2): 1, (1, 1): 3, (1, 3): 1, (0, 1): 1},
    ),
    "conjugate lines": (["x^2 + y^2"], {(1, 1): 2}),
    "a huge circle": (["x^2 + y^2 - 1e12"], {(1, 2): 1}),
    "a repeated factor": (["(x^2 + y^2 - 1)^3*(x - y)"], {(1, 1): 1, (1, 2): 1}),
    "an embedded point": (["x^2", "x*y"], {(1, 1): 1}),
    "a triple conic beside a simple one": (["y - x^2 + z^2", "z^3 + (y - x^2)^2"], {(1, 2): 2}),
    "a double twisted cubic": (["x*z - y^2", "z*(y - z^2) - (x - y*z)"], {(1, 3): 1}),
    "a multiple complex line": (["(x - 1j*y)^2 + z", "z*(x + 1) + z^2"], {(1, 1): 1, (1, 2): 1}),
    "a singular curve": (["x*z - y^2", "x^3 - y*z"], {(1, 1): 1, (1, 5): 1}),
    "a radical": (["x^2 - 2*y^2", "x - sqrt(2)*y", "z*(z - 1)"], {(1, 1): 2}),
    "pi": (["x^2 - pi*y^2"], {(1, 1): 2}),
    "a line of poles": (["x*(x - y^2)/x^2"], {(1, 2): 1}),
    "everything": (["x + y - y - x"], {(2, 1): 1}),
    "nothing": (["x*y - 1", "x*y - 2"], {}),
    "many points": (["(x^9 + y^9 - 1)*(x - 2)", "z^8 - x - 3*y"], {(1, 8): 1, (1, 72): 1}),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", CASES)
def test_known_components(name, seed):
    equations, expected = CASES[name]
    roots = ae.solve(equations, seed=seed, workers=1)
    parts = roots.components(workers=1)
    assert parts.tally == expected
    assert parts.completeness is ae.Completeness.NUMERICAL
    for part in parts:
        points = part.sample(3, seed=seed)
        values = dict(zip(roots.variables, points.T, strict=True))
        for equation in roots.system:
            moved = equation.evaluate(
                {name: x * (1 + 1e-9 * 1j**j) for j, (name, x) in enumerate(values.items())}
            )
            assert (np.abs(equation.evaluate(values)) <= 1e-9 + np.abs(moved)).all()
        assert [other for other in parts if other.contains(points[0])] == [part]


def test_planes_as_further_equations(monkeypatch):
    monkeypatch.setattr(variety, "_FEW_PATHS", 0)
    monkeypatch.setattr(variety, "_PATH_PRICE", 1)
    parts = ae.solve(["x^2*y^2 - 2", "y*z - sqrt(3)"]).components()
    assert parts.tally == {(1, 2): 2}
    assert sum(part.contains([2**0.5, 1, 3**0.5]) for part in parts) == 1


def test_a_conic_that_is_nearly_two_lines():
    assert ae.solve("(x - 1)*(y - 1) - 1e-80").components().tally == {(1, 2): 1}


def test_components_that_rounding_may_have_joined_are_not_claimed():
    x, y = sympy.symbols("x y")
    a, b, c, d = np.random.default_rng(1).random(4)
    product = sympy.expand((a * x + b * y - 1) * (c * x * x - y + d))
    with pytest.warns(ae.IncompleteWarning, match="nearly splits"):
        assert ae.solve([product]).components().completeness is ae.Completeness.INCOMPLETE
    parts = ae.solve([product + a]).components()
    assert (parts.tally, parts.completeness.name) == ({(1, 3): 1}, "NUMERICAL")


def test_membership_at_singular_points_and_near_misses():
    (cusp,) = pickle.loads(pickle.dumps(ae.solve("y^3 - x^5").components()))
    assert cusp.contains([0, 0])
    assert cusp.contains({"y": 32, "x": 8})
    assert not cusp.contains([1, 1.001])
    assert cusp.contains([1, 1.001], tolerance=0.1)
    with pytest.raises(ae.InputError, match="one point"):
        cusp.contains([[0, 0], [1, 1]])


def test_filters_and_given_points_hide_no_component():
    equations = ["x*(x^2 + 1)", "x*(y - 2)"]
    for roots in (ae.solve(equations).real(), certify(equations, [[1j, 2]])):
        assert roots.components().tally == {(1, 1): 1, (0, 1): 2}


def test_a_missing_point_fails_the_trace_test(monkeypatch):
    whole = decomposition._simple_equations
    monkeypatch.setattr(
        decomposition, "_simple_equations", lambda *given: ((e, rows[1:]) for e, rows in whole(*given))
    )
    with pytest.warns(ae.IncompleteWarning, match="trace test"):
        parts = ae.solve("x^3 + y^3 - 1").components()
    assert parts.completeness is ae.Completeness.INCOMPLETE
    assert not any(part.confirmed for part in parts)


def test_zero_sums():
    with working_bits(600):
        a, b, c, d = (acb(arb(k).sqrt(), arb(k).log()) for k in (2, 3, 5, 7))
        sets, rest = zero_sums([a, c, b, acb(0), -c, d, -a - b, acb(arb.nan())], 256)
    assert (sorted(sets), rest) == ([[0, 2, 6], [1, 4], [3]], [5, 7])


def test_command():
    text = run("solve - --components", stdin="x*z\ny*z\n")
    assert text.status == 0
    assert "2 irreducible components; NUMERICAL" in text.out
    document = json.loads(run("solve - --components --json", stdin="x*z\ny*z\n").out)
    assert [part["dimension"] for part in document["components"]["components"]] == [2, 1]
