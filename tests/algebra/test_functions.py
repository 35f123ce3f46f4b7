import math
import pickle

import numpy as np
import pytest
import sympy
from flint import arb

from algestim import InputError, System
from algestim.algebra.derivatives import derivative
from algestim.algebra.text.functions import ANALYTIC, FUNCTIONS
from algestim.algebra.text.reading import read_expression
from algestim.algebra.text.symbolic import to_sympy

POINT = {"x": 0.7, "k": 1.9}
IN_SYMPY = {
    "lgamma": sympy.loggamma,
    "lfactorial": lambda x: sympy.loggamma(x + 1),
    "log1p": lambda x: sympy.log(1 + x),
    "expm1": lambda x: sympy.exp(x) - 1,
    "log2": lambda x: sympy.log(x, 2),
    "log10": lambda x: sympy.log(x, 10),
}
FORMULAS = [
    *(f"{name}(k*x + 1)" for name in FUNCTIONS if name != "trigamma"),
    "x^k",
    "-x^-k^2",
    "(x^k)^2/(k + x)^(1/3)",
    "2^(x*k) / sqrt(2*pi*k)^3",
    "(x/k)^(k - 1) * x^1.5",
    "1/x^k",
    "ln(gamma(k*x))",
]


def read(source):
    return read_expression(source, None, ANALYTIC)


@pytest.mark.parametrize("text", FORMULAS)
def test_values_and_derivatives_are_sympys(text):
    theirs = sympy.sympify(text, IN_SYMPY, rational=True)
    ours = read(text)
    for same in (read(theirs), read(str(ours)), pickle.loads(pickle.dumps(ours)), read(to_sympy(ours))):
        assert same.evaluate(POINT) == pytest.approx(float(theirs.subs(POINT)))
    for name in "xk":
        ours, theirs = derivative(ours, name), theirs.diff(name)
        expected = pytest.approx(float(theirs.subs(POINT)))
        assert ours.evaluate(POINT) == expected
        assert float(ours.evaluate({name: arb(value) for name, value in POINT.items()})) == expected


def test_a_base_of_zero():
    power, rows = read("x^k"), {"x": np.array([0.0, 2.0]), "k": 1.5}
    slope = derivative(power, "k")
    with np.errstate(divide="ignore"):
        assert slope.evaluate(rows) == pytest.approx([0, 2**1.5 * math.log(2)])
        assert read("x*log(x)").evaluate(rows) == pytest.approx([0, 2 * math.log(2)])
        assert read("k*log(x)").evaluate(rows)[0] == -math.inf
    assert power.evaluate({"x": 0.0, "k": 0.0}) == 1 == power.substitute({"x": 0, "k": 0})
    assert not derivative(power.substitute({"x": 0}), "k")


def test_a_whole_exponent_allows_a_negative_base():
    assert read("x^k").substitute({"k": 3}) == read("x^3")
    assert read("x^k").evaluate({"x": -2, "k": np.array([3, -1])}).tolist() == [-8, -0.5]


def test_a_declared_pi_is_a_name():
    assert read_expression("pi*gamma", ["pi", "gamma"], ANALYTIC).names == {"pi", "gamma"}
    assert not read("pi").names


@pytest.mark.parametrize("text", ["x^k", "sqrt(x)", "lgamma(x)", "2^x", "atan(x)", "exp(x)"])
def test_equations_stay_rational(text):
    for source in (text, sympy.sympify(text, IN_SYMPY), read(text)):
        with pytest.raises(InputError):
            System.read([source])
