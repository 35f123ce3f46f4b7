"""Each operation of the real arithmetic, against exact fractions and flint's balls."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from flint import acb, arb

from algestim.kernels import row_sums as op
from algestim.runtime.precision import working_bits
from algestim.search.programs.compiling.program import elementwise

INF = math.inf
EXACT = {
    op.ADD: operator.add,
    op.SUBTRACT: operator.sub,
    op.MULTIPLY: operator.mul,
    op.SQUARE: lambda a, _: a * a,
    op.INVERSE: lambda a, _: 1 / a,
    op.NEGATE: lambda a, _: -a,
    op.SMALLER: min,
}
FUNCTIONS = {
    op.SQRT: arb.sqrt,
    op.EXP: arb.exp,
    op.LOG: arb.log,
    op.SIN: arb.sin,
    op.ATAN: arb.atan,
    op.LGAMMA: arb.lgamma,
    op.DIGAMMA: arb.digamma,
    op.TRIGAMMA: lambda x: acb(x).polygamma(1).real,
}
ON_ALL_REALS = (op.EXP, op.SIN, op.ATAN)


def numbers(rng, signed=True):
    """Ordinary sizes, sizes whose products overflow or underflow, subnormal ones, and ones near 1."""
    sizes = np.r_[10 ** rng.uniform(-2, 3, 200), 10 ** rng.uniform(-323, 308, 200), rng.normal(1, 1e-9, 20)]
    sizes = np.r_[sizes, rng.uniform(1e308, 1.7e308, 20)]
    sizes = rng.permutation(np.r_[sizes, 1, 2, 5e-324, 1e-160, 1e-162, 1.7e308, 709.5, 720, 1.4616321449])
    return sizes * rng.choice([-1, 1], len(sizes)) if signed else sizes


def intervals(rng, wide, signed=True):
    first = numbers(rng, signed)
    near = first * rng.uniform(0.5, 1, len(first)) + (not signed) * 5e-324
    second = np.where(rng.random(len(first)) < 0.5, numbers(rng, signed), near) if wide else first
    return np.sort(np.column_stack([first, second]), axis=1)


def one(operation, a, b=(0, 0)):
    return elementwise(operation, np.array([a], float), np.array([b], float))[0].tolist()


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("operation", EXACT)
def test_arithmetic_holds_the_exact_result(operation, wide):
    rng = np.random.default_rng(operation)
    a, b = intervals(rng, wide), intervals(rng, wide)
    for left, right, (low, high) in zip(a, b, elementwise(operation, a, b).tolist(), strict=True):
        assert low < INF
        assert high > -INF
        for x in left:
            for y in right:
                assert low <= EXACT[operation](Fraction(x), Fraction(y)) <= high


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("operation", FUNCTIONS)
def test_functions_hold_the_exact_result(operation, wide):
    a = intervals(np.random.default_rng(operation), wide, operation in ON_ALL_REALS)
    with working_bits(2400 if operation in ON_ALL_REALS else 200):
        for (left, right), (low, high) in zip(a, elementwise(operation, a, a), strict=True):
            for x in {left, right, *np.clip([left / 2 + right / 2, 1.4616321449683623], left, right)}:
                value = FUNCTIONS[operation](arb(x))
                assert low == -INF or arb(low) <= value, (x, low)
                assert high == INF or value <= arb(high), (x, high)


@pytest.mark.parametrize("operation", FUNCTIONS)
def test_functions_are_tight_and_floats_lie_within_them(operation):
    x = 10 ** np.random.default_rng(0).uniform(-3, 2.5, 500)
    ends = np.column_stack([x, x])
    (low, high), value = elementwise(operation, ends, ends).T, elementwise(operation, x, x)
    assert ((low <= value) & (value <= high)).all()
    assert (high - low < 2e-11 * (1 + abs(value))).all()
    expected = [float(FUNCTIONS[operation](arb(point))) for point in x]
    assert value == pytest.approx(expected, rel=1e-13, abs=1e-13)


@pytest.mark.parametrize(
    ("operation", "a", "b", "expected"),
    [
        (op.MULTIPLY, (0, 1), (1, INF), (0, INF)),
        (op.MULTIPLY, (0, 0), (-INF, INF), (0, 0)),
        (op.MULTIPLY, (-INF, 0), (0, 2), (-INF, 0)),
        (op.SUBTRACT, (1, INF), (-INF, 1), (0, INF)),
        (op.SQUARE, (-INF, 3), (0, 0), (0, INF)),
        (op.INVERSE, (0, INF), (0, 0), (0, INF)),
        (op.INVERSE, (-INF, 0), (0, 0), (-INF, 0)),
        (op.INVERSE, (-1, 2), (0, 0), (-INF, INF)),
        (op.EXP, (-INF, 0), (0, 0), (0, 1)),
        (op.EXP, (0, INF), (0, 0), (1, INF)),
        (op.LOG, (-1, 1), (0, 0), (-INF, 0)),
        (op.SQRT, (-1, INF), (0, 0), (0, INF)),
        (op.SIN, (-INF, 0), (0, 0), (-1, 1)),
        (op.SIN, (1.5, 4.8), (0, 0), (-1, 1)),
        (op.TRIGAMMA, (0, INF), (0, 0), (0, INF)),
        (op.MEET, (0, 3), (-1, 2), (0, 2)),
    ],
)
def test_signs_and_infinite_ends_are_kept(operation, a, b, expected):
    assert one(operation, a, b) == list(expected)


def test_lgamma_is_bounded_below_on_all_positive_numbers():
    assert one(op.LGAMMA, (0, INF)) == [pytest.approx(-0.1214862905358496), INF]


def test_floats_outside_the_domain():
    x = np.array([-1.0, 0, INF, np.nan])
    np.testing.assert_array_equal(elementwise(op.LOG, x, x), [np.nan, -INF, INF, np.nan])
    np.testing.assert_array_equal(elementwise(op.EXP, -x, x)[1:], [1, 0, np.nan])
    np.testing.assert_array_equal(elementwise(op.SCALE, np.zeros(4), x), [0, 0, 0, np.nan])
    np.testing.assert_array_equal(elementwise(op.SMALLER, np.zeros(4), x), [-1, 0, 0, np.nan])
