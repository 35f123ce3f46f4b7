"""Each compiled ball operation holds the exact result, for every number in its operands' discs."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from algestim.kernels.lanes import around, invert, load, number, put, size, store, take
from algestim.kernels.precision import BALL, DOUBLE_DOUBLE
from algestim.runtime.compiled import inner, lean_kernel

OPERATIONS = ("add", "subtract", "multiply", "invert")
COUNT = 150
# Exact points of the unit circle, and its centre.
DIRECTIONS = [
    (0, 0),
    (1, 0),
    (-1, 0),
    (0, 1),
    (Fraction(3, 5), Fraction(4, 5)),
    (Fraction(-3, 5), Fraction(-4, 5)),
]


@inner
def _operate(r, operands, row):
    put(r, 0, 0, operands, 2 * row)
    put(r, 1, 0, operands, 2 * row + 1)
    a, b = load(r, 0), load(r, 1)
    store(r, 0, a + b)
    store(r, 1, a - b)
    store(r, 2, a * b)
    store(r, 3, invert(a))
    store(r, 4, number(r, size(a)))


@lean_kernel
def _run(balls, ball_operands, fine, fine_operands, results):
    for row in range(len(ball_operands) // 2):
        _operate(balls, ball_operands, row)
        _operate(fine, fine_operands, row)
        for k in range(4):
            store(balls, 5 + k, around(load(fine, k), load(balls, k)))
        for k in range(9):
            take(balls, k, 0, results, 9 * row + k)


def compute(balls, fine):
    """For each pair of operands: four results, the first's size, and four discs about double-doubles."""
    results = np.zeros((9 * len(balls) // 2, 2), complex)
    _run(BALL.registers(9), balls, DOUBLE_DOUBLE.registers(9), fine, results)
    return results.reshape(-1, 9, 2)


def draw(seed, scale=1.0):
    """Pairs of operands. A third nearly cancel, and a third are real."""
    rng = np.random.default_rng(seed)
    z = (rng.normal(size=(COUNT, 2)) + 1j * rng.normal(size=(COUNT, 2))) * 10 ** rng.uniform(
        -3, 3, (COUNT, 2)
    )
    z[::3, 1] = z[::3, 0] * (1 + 1e-12 * rng.normal(size=len(z[::3])))
    z[1::3] = z[1::3].real
    return scale * z.ravel()


def exact(z):
    return Fraction(z.real), Fraction(z.imag)


def apply(operation, a, b):
    norm = a[0] ** 2 + a[1] ** 2
    return {
        "add": (a[0] + b[0], a[1] + b[1]),
        "subtract": (a[0] - b[0], a[1] - b[1]),
        "multiply": (a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]),
        "invert": (a[0] / norm, -a[1] / norm),
    }[operation]


def holds(disc, value):
    (re, im), radius = exact(disc[0]), disc[1].real
    return radius == np.inf or (re - value[0]) ** 2 + (im - value[1]) ** 2 <= Fraction(radius) ** 2


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize(("spread", "scale"), [(0, 1), (0, 1e-160), (1e-15, 1), (0.3, 1)])
def test_a_ball_holds_the_exact_result(operation, spread, scale):
    centres, rng = draw(0, scale), np.random.default_rng(1)
    radii = spread * np.abs(centres)
    results = compute(np.column_stack([centres, radii]), np.zeros((2 * COUNT, 2), complex))
    discs = results[:, OPERATIONS.index(operation)]
    for pair, widths, disc in zip(centres.reshape(-1, 2), radii.reshape(-1, 2), discs, strict=True):
        for turns in rng.integers(len(DIRECTIONS), size=(6 if spread else 1, 2)):
            a, b = (
                [part + Fraction(width) * step for part, step in zip(exact(z), DIRECTIONS[turn], strict=True)]
                for z, width, turn in zip(pair, widths, turns, strict=True)
            )
            assert holds(disc, apply(operation, a, b))
    assert scale < 1 or np.isfinite(discs).all()


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_disc_about_a_double_double_holds_the_exact_result(operation):
    high = draw(2)
    fine = np.column_stack([high, high * 2.0**-54 * np.random.default_rng(3).uniform(-1, 1, len(high))])
    discs = compute(BALL.adopt(fine), fine)[:, 5 + OPERATIONS.index(operation)]
    operands = [[x + y for x, y in zip(*map(exact, limbs), strict=True)] for limbs in fine]
    for a, b, disc in zip(operands[::2], operands[1::2], discs, strict=True):
        assert np.isfinite(disc).all() and holds(disc, apply(operation, a, b))


def test_a_double_double_sum_whose_trailing_parts_are_rounded():
    fine = np.array([[1, 2.0**-60], [-1, 2.0**-120]], complex)
    disc = compute(BALL.adopt(fine), fine)[0, 5]
    assert holds(disc, (sum(Fraction(x.real) for x in fine.flat), 0))


def test_size_bounds_the_whole_disc():
    centres = draw(4)
    radii = np.abs(centres) * np.resize([0, 0, 1e-3, 1e-3], len(centres))
    sizes = compute(np.column_stack([centres, radii]), np.zeros((2 * COUNT, 2), complex))[:, 4, 0].real
    for z, radius, bound in zip(centres[::2], radii[::2], sizes, strict=True):
        assert sum(part**2 for part in exact(z)) <= (Fraction(bound) - Fraction(radius)) ** 2


def test_a_disc_that_holds_zero_has_no_bounded_inverse():
    balls = np.array([[3 + 4j, 5], [1, 0], [1e-3, 1], [1, 0]], complex)
    assert (compute(balls, balls)[:, 3, 1].real == np.inf).all()


def test_a_rational_constant_lies_in_its_ball():
    values = [(fmpq(k, 7), fmpq(1, 3**k)) for k in range(1, 60)] + [(fmpq(1, 10**400), fmpq(0))]
    for (re, im), disc in zip(values, BALL.exact(values), strict=True):
        assert holds(disc, (Fraction(int(re.p), int(re.q)), Fraction(int(im.p), int(im.q))))
