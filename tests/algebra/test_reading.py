import contextlib

import numpy as np
import pytest
import sympy
from flint import arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from algestim import InputError, System
from algestim.algebra.polynomial import expand
from algestim.algebra.scaling import balance
from algestim.algebra.text.parser import ParseError
from algestim.algebra.text.reading import read_conditions, read_equation, read_expression
from tests.algebra.texts import random_text

POINT = {"x": 0.3 + 0.2j, "y": -1.1, "z": 0.7j}


@pytest.mark.parametrize("seed", range(30))
def test_text_means_what_it_means_to_python(seed):
    text = random_text(np.random.default_rng(seed), 4)
    expression = read_expression(text)
    assert expression.evaluate(POINT) == pytest.approx(eval(text, dict(POINT)))
    assert read_expression(str(expression)).evaluate(POINT) == pytest.approx(expression.evaluate(POINT))


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("x² − 3·y⁻¹ ;", "x**2 - 3/y"),
        ("-x^2", "0 - x*x"),
        ("2^3^2 * x", "512*x"),
        ("0.1 + 0.2 = x", "3/10 - x"),
        ("x == 1e-2", "x - 1/100"),
        ("θ × λ", "λ*θ"),
        ("x +\n y", "x + y"),
    ],
)
def test_pasted_forms(pasted, plain):
    assert read_equation(pasted) == read_equation(plain)


def test_declared_names_win():
    system = System.read(["I*E - lambda", "test score + x.1"], ["I", "E", "lambda", "test score", "x.1"])
    assert system.is_real and system[1].names == {"test score", "x.1"}
    assert not System.read(["x - I"]).is_real
    assert System.read(["x10 + x2 + a"]).variables == ("a", "x2", "x10")


def test_a_float_means_its_shortest_spelling():
    assert read_expression(0.1).as_number() == (fmpq(1, 10), 0)
    assert read_expression(sympy.Symbol("x") * 0.1) == read_expression("x/10")
    assert read_expression(sympy.Float("0.1", 3)) == read_expression("0.1")
    for text in ("1e-400", "1e400"):
        assert read_expression(sympy.Float(text, 15)) == read_expression(text)


@pytest.mark.parametrize(
    ("text", "line", "column", "reason"),
    [
        ("x + * y", 1, 5, "unexpected"),
        ("x +\n 2 y", 2, 4, r"write \* for a product"),
        ("(x + y", 1, 1, "never closed"),
        ("x +", 1, 4, "ends"),
        ("1 + sin(x)", 1, 5, r"sin\(\)"),
        ("x + yy", 1, 5, "did you mean 'y'"),
        ("x^0.5", 1, 3, "whole number"),
        ("x^y", 1, 3, "whole number"),
        ("x/0", 1, 3, "Division by zero"),
        ("x = y = 1", 1, 7, "unexpected"),
        ("__import__('os').getcwd()", 1, 1, "not supported"),
    ],
)
def test_errors_point_at_their_place(text, line, column, reason):
    with pytest.raises(ParseError, match=reason) as caught:
        System.read(["x", text], "x y")
    assert (caught.value.equation, caught.value.line, caught.value.column) == (1, line, column)


@pytest.mark.parametrize(
    "source",
    [
        sympy.sin(sympy.Symbol("x")),
        sympy.EulerGamma,
        {"x": 1},
        sympy.Dummy("x"),
        sympy.Poly(sympy.Symbol("x") + 1, modulus=2),
        True,
        None,
        float("nan"),
    ],
)
def test_what_is_not_an_exact_equation_is_refused(source):
    with pytest.raises(InputError):
        System.read([source, "x"])


PIECES = [
    *"xyI()+-*/^=<>;.,[]#²⁻−θ\0\n 0123456789",
    "**",
    "1e9",
    "9" * 30,
    "1e-99999",
    "log(",
    "j",
    "٣",
    "1j",
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=10))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert read_conditions(text)
    with contextlib.suppress(InputError):
        assert System.read(text).variables


def test_lifting_gives_each_denominator_one_unknown():
    lifted = System.read(["1/(x - 1) + z", "z/(1 - x) + 1/z"]).lifted()
    assert len(lifted.variables) == len(lifted) == 4 and not lifted.denominators


def test_balance_undoes_units():
    system = System.read(["2^60*x^2 + y^2/2^40 - 1", "2^10*x*y - 1"])
    unknowns, _ = balance([expand(equation, system.variables) for equation in system])
    assert unknowns.tolist() == [-30, 20]


def test_a_real_ball_that_holds_zero_has_powers():
    value = read_expression("x^2 + y").evaluate({"x": arb(0, 1e-9), "y": arb(1)})
    assert value.contains(1) and value.rad() < 1e-15
