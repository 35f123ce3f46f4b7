"""Floats, constants and matrices in equations, as they are read."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp

from algestim import InputError, System
from algestim.algebra.text.reading import read_expression

x, y, z = sp.symbols("x y z")


@pytest.mark.parametrize(
    ("number", "meant"),
    [
        (0.1 + 0.2, "3/10"),
        (-5 / 3, "-5/3"),
        (0.3 * 1.1 / 0.7, "33/70"),
        (1.1 - 1, "1/10"),
        (1e-20 * 1.1 * 3, "3.3e-20"),
        (np.float32(1 / 3), "1/3"),
        (2.0**-30, "1/2^30"),
        (1e15 + 1, "10^15 + 1"),
        (1.23456789012, "1.23456789012"),
    ],
)
def test_a_float_next_to_a_simple_number_is_that_number(number, meant):
    system = System.read([x - number])
    assert system.is_exact and system[0] == read_expression(f"x - ({meant})")


def test_other_floats_keep_their_spelling_and_are_marked():
    for number in [1.00000000000001, np.pi, *np.random.default_rng(0).lognormal(0, 5, 300).tolist()]:
        system = System.read([x - number])
        assert not system.is_exact and system[0] == read_expression(f"x - {number}")


def test_text_is_exact():
    system = System.read(["x - 0.30000000000000004"])
    assert system.is_exact and system[0] != read_expression("x - 0.3")


def test_constants_are_not_unknowns_unless_declared():
    assert System.read(["pi*r^2 = sqrt(2) + 5^(1/3)"]).variables == ("r",)
    assert System.read(["pi^2 = 2"], "pi").is_exact and System.read([sp.Symbol("pi") - 1]).is_exact
    assert System.read([sp.pi * x - sp.sqrt(3)]) == System.read(["π*x - sqrt(3)"])
    with pytest.raises(InputError, match="Name the variables"):
        System.read(["pi + x = 1", "pi*x = 0.2"])


def test_matrices_of_equations_in_every_form():
    P, A, Q = sp.Matrix([[x, y], [y, z]]), sp.Matrix([[1, 2], [0, 3]]), sp.diag(5, 2)
    M, X = A * P - Q, sp.MatrixSymbol("X", 2, 2)
    plain = System.read(list(M), "x y z")
    array = np.array(M.tolist())
    rows = [M[0, :], M[1, :]]
    equalities = [sp.Eq(A * P, Q), [sp.Eq(M, sp.zeros(2))], sp.MatMul(A, P) - Q.as_immutable()]
    for form in (
        M,
        [M],
        M.as_immutable(),
        M.tolist(),
        array,
        sp.Array(M),
        pd.DataFrame(array),
        rows,
        *equalities,
    ):
        assert System.read(form, P) == plain == System.read(form)
    unknowns = ("X[0,0]", "X[0,1]", "X[1,0]", "X[1,1]")
    assert System.read(sp.Eq(A * X, Q), X) == System.read(A * X - Q) == System.read(A * X - Q, [X])
    assert System.read(A * X - Q).variables == unknowns
    assert System.read(A * X - Q)[0] == read_expression("X[0,0] + 2*X[1,0] - 5")


@pytest.mark.parametrize(
    ("text", "source", "advice"),
    [
        ("sin(x) - y", sp.sin(x) - y, "s^2 + c^2 = 1"),
        ("cos(2*x)", sp.cos(2 * x), "c for cos(2*x)"),
        ("sqrt(x + 1) = y", sp.sqrt(x + 1) - y, "r^2 = x + 1"),
        ("x^0.5", x**0.5, "r^2 = x"),
        ("x^(2/3)", x ** sp.Rational(2, 3), "Put r^2 for it, with a new unknown r, add the equation r^3 = x"),
        ("z*conj(z) = 1", z * sp.conjugate(z) - 1, "u + I*v for z and u - I*v for its conjugate"),
        ("abs(z) = 1", abs(z) - 1, "r^2 = u^2 + v^2"),
    ],
)
def test_a_function_of_an_unknown_is_refused_with_its_substitution(text, source, advice):
    for form in (text, source):
        with pytest.raises(InputError) as caught:
            System.read([form])
        assert advice in str(caught.value)
