import itertools
import json
import pickle

import numpy as np
import pytest
import sympy

from algestim.algebra.system import System
from algestim.models import Likelihood, Multinomial
from algestim.roots.degrees.counting import dimension_and_degree
from algestim.roots.degrees.models import ed_degree, ml_degree
from algestim_bridges.errors import InputError

COINS = [
    f"{c}*(w*s^{k}*(1 - s)^{4 - k} + (1 - w)*t^{k}*(1 - t)^{4 - k})" for k, c in enumerate([1, 4, 6, 4, 1])
]
DATA = dict(zip("xyz", np.random.default_rng(0).standard_normal((3, 5)), strict=True))


def minors(rows, columns, order, *, symmetric=False):
    def entry(i, j):
        return (
            sympy.Symbol(f"p{min(i, j)}{max(i, j)}") * (1 + (i == j))
            if symmetric
            else sympy.Symbol(f"p{i}{j}")
        )

    matrix = sympy.Matrix(rows, columns, entry)
    choices = (map(list, itertools.combinations(range(count), order)) for count in (rows, columns))
    return [matrix[top, left].det(method="laplace") for top, left in itertools.product(*choices)]


def grassmannian(size):
    quadruples = itertools.combinations(range(size), 4)
    return [f"p{i}{j}*p{k}{m} - p{i}{k}*p{j}{m} + p{i}{m}*p{j}{k}" for i, j, k, m in quadruples]


@pytest.mark.parametrize(
    ("equations", "degree"),
    [
        (lambda: grassmannian(4), 4),
        (lambda: grassmannian(5), 22),
        (lambda: minors(3, 3, 3, symmetric=True), 6),
        (lambda: minors(4, 4, 3, symmetric=True), 37),
        (lambda: minors(3, 4, 2), 1),
        (lambda: minors(3, 4, 3), 26),
    ],
)
def test_published_ml_degrees(equations, degree):
    assert ml_degree(equations()) == degree


@pytest.mark.parametrize(("equations", "degree"), [(minors(3, 4, 3), 26), (minors(3, 3, 3), 10)])
def test_monodromy_counts_on_an_ideal_and_drops_the_roots_of_other_components(equations, degree, monkeypatch):
    """Two of the four minors of a 3 by 4 table also vanish where two columns are proportional."""
    monkeypatch.setattr("algestim.roots.degrees.counting.ALGEBRA_BUDGET", 0)
    counted = ml_degree(equations, workers=1)
    assert counted == degree and "monodromy" in " ".join(map(str, counted.evidence)).lower()


@pytest.mark.parametrize(("rows", "columns", "rank", "degree"), [(2, 3, 1, 2), (3, 3, 1, 3), (3, 4, 2, 3)])
def test_eckart_and_young(rows, columns, rank, degree):
    assert ed_degree(minors(rows, columns, rank + 1)) == degree


@pytest.mark.parametrize("seed", range(3))
def test_the_equations_and_the_seed_do_not_matter(seed):
    conic = "(a^2 + 3*b^2 - 5*c^2 + a*b + 7*b*c + 11*a*c)"
    forms = [conic], [f"{conic}^2"], [f"a*{conic}", f"b*{conic}", f"c*{conic}"], [conic, "a + b + c = 1"]
    forms += ([f"{conic}/(a - b)"], [f"{conic} + 2*(a + b + c - 1)*a^2"], [f"a*{conic}"])
    assert {ml_degree(equations, "a b c", seed=seed) for equations in forms} == {6}


def test_components_add_up_unless_one_lies_in_another():
    assert ed_degree(["x*z", "y*z"]) == 2
    assert ed_degree(["(y - x^2)*x", "(y - x^2)*y"]) == 3  # the origin is on the parabola
    assert ed_degree(["(y - x^2)*x", "(y - x^2)*(y - 1)"]) == 4
    assert (ed_degree(["x", "x - 1"]), ed_degree("x^2 = 2"), ml_degree([], "a b c")) == (0, 2, 1)


@pytest.mark.parametrize(
    ("image", "equations", "degree"),
    [
        (["t^2", "t^4"], [], 3),
        (["t^2", "t^3"], [], 4),
        (["s*t", "s^2*t^2"], [], 3),
        (["(1 - t^2)/(1 + t^2)", "2*t/(1 + t^2)"], [], 2),
        (["2*c", "s"], ["c^2 + s^2 = 1"], 4),
        ([[f"a{i}*b{j}" for j in range(3)] for i in range(3)], [], 3),
    ],
)
def test_distance_degrees_of_images(image, equations, degree):
    assert ed_degree(equations, image=image) == degree


def test_ml_degrees_of_images():
    assert ml_degree(image=COINS) == Multinomial([51, 18, 73, 25, 75], COINS, "w s t").ml_degree() == 12
    assert ml_degree(image=[f"a{i}*b{j} + c{i}*d{j}" for i in range(3) for j in range(3)]) == 10
    assert Multinomial([5, 7, 11], ["(a*b)^2", "2*a*b*(1 - a*b)", "(1 - a*b)^2"], "a b").ml_degree() == 1
    assert Multinomial([5, 7, 11], list("abc"), "a b c", ["a + b + c = 1", "b^2 = a*c"]).ml_degree() == 2


@pytest.mark.parametrize(
    ("loglik", "parameters", "data", "degree"),
    [
        ("-log(s^2)/2 - (x - m)^2/(2*s^2)", "m s", DATA, 1),
        ("-(y - a*b*x)^2", "a b", DATA, 1),
        ("-(y - t^2*x - t^3*z)^2", "t", DATA, 4),
        ("-log(1 + (x - m^2)^2)", "m", DATA, 9),
        ("-(x - a)^2 - b^2", "a b", DATA, 1),
        ("3*log(a*b) + 7*log(1 - a*b)", "a b", None, 1),
    ],
)
def test_a_likelihood_has_the_degree_of_its_model(loglik, parameters, data, degree):
    assert Likelihood(loglik, parameters, data).ml_degree() == degree


def test_paths_count_what_algebra_cannot(monkeypatch):
    monkeypatch.setattr("algestim.roots.degrees.counting.ALGEBRA_BUDGET", 0)
    degree = ed_degree(["y = x^2", "z = x*y", "x*z = y^2"], workers=1)
    assert degree == 5
    assert "Path tracking" in " ".join(map(str, degree.evidence))


def test_a_degree_is_an_int_with_evidence():
    degree = pickle.loads(pickle.dumps(ed_degree("y = x^2")))
    assert (json.dumps(degree), repr(degree), degree + 1) == ("3", "3", 4)
    assert "modulo a random prime" in " ".join(map(str, degree.evidence))


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        (["x^2", "y^3"], (0, 6)),
        (["x", "x - 1"], (-1, 0)),
        (["x*z", "y*z"], (2, 1)),
        (["x*(x^2 - y^3)/x^2"], (1, 3)),
    ],
)
def test_dimension_and_degree(equations, expected):
    assert dimension_and_degree(System.read(equations)) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give the model's equations"),
        ({"image": ["t", "-t"]}, "add up to 0"),
        ({"image": ["p = t"]}, "must list expressions"),
        ({"equations": [sympy.Symbol("a") - np.e * sympy.Symbol("b")]}, "rounding"),
        ({"equations": ["a*d = b*c"], "effort": 1e-9}, "Raise `effort`"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        ml_degree(**arguments)
