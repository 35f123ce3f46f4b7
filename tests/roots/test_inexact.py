"""Computed floats and constants: the roots that were meant, or an error that names the cause."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from flint import acb, arb

from algestim import (
    Completeness,
    Family,
    IncompleteWarning,
    InputError,
    System,
    UndecidedWarning,
    root_bounds,
    solve,
)
from algestim.roots.evidence import RootBound
from algestim.roots.inexact.enclosing import InexactSource, certified_balls
from algestim.roots.inexact.stand_in import StandIn
from algestim.roots.options import Settings
from algestim.runtime.precision import working_bits

x, y, z, w = sp.symbols("x y z w")
SEEDS = range(4)


def riccati(A, B, r):
    P = sp.Matrix([[x, y], [y, z]])
    return (A.T * P + P * A - P * B * B.T * P / r + sp.diag(5, 2)).expand()


def exactly(numbers):
    return sp.Matrix(numbers).applyfunc(sp.Rational)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_steady_state_with_redundant_rates(seed):
    def steady(rates):
        bind, unbind, cat, back = (rate * term for rate, term in zip(rates, (x * y, z, z, w), strict=True))
        changes = [unbind + cat - bind, unbind + back - bind, bind - unbind - cat, cat - back]
        return solve([*changes, x + z - 1, y + z + w - 5]).positive()

    rates = np.random.default_rng(seed).uniform(0.1, 2, 4)
    for given in (rates, rates.round(2)):
        assert (
            steady(given).points == pytest.approx(steady(exactly(given)).points) and len(steady(given)) == 1
        )
    assert steady(rates.round(2)).completeness is Completeness.PROVED


@pytest.mark.parametrize("seed", SEEDS)
def test_rounding_adds_no_roots_to_a_riccati_equation(seed):
    rng = np.random.default_rng(seed)
    A, B = rng.normal(size=(2, 2)), rng.normal(size=2)
    found = solve(riccati(sp.Matrix(A), sp.Matrix(B), 0.7))
    meant = solve(riccati(exactly(A), exactly(B), sp.Rational(7, 10)))
    assert len(meant) == 4 and found.points == pytest.approx(meant.points)
    assert found.completeness is Completeness.NUMERICAL


def beacons(error):
    places = [(0, 0), (7, 1), (2, 9)]
    circles = [(x - a) ** 2 + (y - b) ** 2 - np.hypot(np.e - a, np.pi - b) ** 2 for a, b in places]
    return [circles[0] + error, *circles[1:]]


def test_surplus_equations_hold_to_within_rounding_or_fail():
    found = solve(beacons(0))
    assert found.points == pytest.approx(np.array([[np.e, np.pi]])) and found.is_real.all()
    assert not found.certified.any() and found.completeness is Completeness.NUMERICAL
    assert len(solve(beacons(1e-6))) == 0
    with pytest.raises(InputError, match="rounding of floats"):
        solve(beacons(1e-10))


@pytest.mark.parametrize(
    "equations",
    [
        [sp.expand((x - np.e) ** 2)],
        [sp.expand((x - np.e) ** 3 * (x - 1))],
        [x**2 + y**2 - np.e**2, x + y - np.e * 2**0.5],
        [np.e * x + np.pi * y - 1, (np.e * x + np.pi * y - 1) * np.euler_gamma],
        [sp.expand((x - np.e * y - 1) * factor) for factor in (x - np.pi, y + np.euler_gamma)],
        [(0.1 + 0.2 - 0.3) * x**2 + x - 1],
        [np.cos(np.pi / 2) * x**2 + x - 1],
        [np.sin(3 * np.pi) * x**2 + x - 1],
        [(x**2 - np.e**2) / (x - np.e)],
    ],
)
def test_what_rounding_leaves_open_is_refused(equations):
    with pytest.raises(InputError, match="rounding of floats"):
        solve(equations)


def test_an_equation_that_cancels_but_for_rounding_is_no_obstacle():
    for nothing in (0.1 + 0.2 - 0.3, 0.1 * x + 0.2 * x - 0.3 * x):
        assert solve([x**2 - 4, nothing]).points.tolist() == [[-2], [2]]


def test_ordinary_floats_keep_their_proof():
    coefficients = np.poly(np.arange(1, 13) * np.e)  # which are ill-conditioned, but not too much so
    found = solve([sum(c * x**k for k, c in enumerate(coefficients[::-1]))])
    assert found.points[:, 0] == pytest.approx(np.arange(1, 13) * np.e, rel=1e-6)
    assert found.completeness is Completeness.PROVED and found.certified.all()
    assert solve([(x - np.e) ** 2 * (x - 1)]).multiplicities.tolist() == [1, 2]
    assert len(solve([str(sp.expand((x - np.e) ** 2))])) == 2  # text is exact


def test_a_coordinate_that_is_only_rounding_has_no_sign():
    found = solve([x + y * np.e - np.e * np.pi, y - np.pi])
    assert found.points[0].tolist() == [0, np.pi]
    with pytest.warns(UndecidedWarning):
        assert not len(found.positive())


def test_pi_is_certified_and_refined_as_itself():
    can = solve(["pi*r^2*h = 330", "h = 2*r"])
    assert len(can) == 3 and can.certified.all() and can.completeness is Completeness.PROVED
    _, radius = pickle.loads(pickle.dumps(can)).enclosure(0, 200)
    with working_bits(1000):
        assert radius.contains((165 / arb.pi()).root(3)) and radius.rad() < 1e-200
    assert can.residuals.max() < 1e-12 and root_bounds(can.system).bezout == 3
    assert solve(["x*(x - pi)", "y = x + 1"]).positive().points == pytest.approx(
        np.array([[np.pi, np.pi + 1]])
    )


def test_what_holds_only_to_30_digits_is_not_certified():
    found = solve(["x = log(4)", "x = 2*log(2)"], "x")
    assert len(found) == 1 and not found.certified.any() and found.completeness is Completeness.NUMERICAL
    assert not len(solve(["x = pi", "x = 3.14159265358979323846"], "x"))
    with pytest.raises(InputError, match="to 270 digits"):
        solve(["x^2 - 2*sqrt(pi)*x + pi"])


@pytest.mark.parametrize(
    ("equations", "points", "multiplicities"),
    [
        (["x^2 + y^2 = 4", "y = sqrt(3)*x"], [[-1, -(3**0.5)], [1, 3**0.5]], [1, 1]),
        (["x^2 + y^2 = 1", "y = x + sqrt(2)"], [[-(0.5**0.5), 0.5**0.5]], [2]),
        (["x = sqrt(2)*sqrt(3)", "x = sqrt(24)/2"], [[6**0.5]], [1]),
        (["x = 4^(1/4) + 8^(1/3)", "y*sqrt(-2) = x"], [[2**0.5 + 2, -1j - 2**0.5 * 1j]], [1]),
        ([x - sp.pi * sp.sqrt(2), y - sp.GoldenRatio], [[np.pi * 2**0.5, (1 + 5**0.5) / 2]], [1]),
        (["x = 2^(1/9) + sqrt(1 + sqrt(2))"], [[2 ** (1 / 9) + (1 + 2**0.5) ** 0.5]], [1]),
    ],
)
def test_roots_of_numbers(equations, points, multiplicities):
    found = solve(equations)
    assert found.points == pytest.approx(np.array(points)) and found.multiplicities.tolist() == multiplicities
    assert found.certified.tolist() == [times == 1 for times in multiplicities]
    assert not found.positive_dimensional and found.completeness is not Completeness.INCOMPLETE


def test_roots_of_numbers_are_exact_in_filters():
    found = solve(["x^2 + y^2 = 4", "y = sqrt(3)*x"])
    assert found.completeness is Completeness.PROVED and len(found.where("y^2 = 3", "x = 1")) == 1


def test_a_family_with_constants():
    family = Family(["pi*r^2*h = v", "h = sqrt(2)*r"], "r h", "v")
    assert family.degree == 3 and family.solve_many([[1], [330]]).counts.tolist() == [3, 3]
    assert family.solve([330]).real().points[0, 0] == pytest.approx((330 / np.pi / 2**0.5) ** (1 / 3))


def test_a_family_with_floats():
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(2, 2)), rng.normal(size=2)
    equations = riccati(sp.Matrix(A), sp.Matrix(B), 0.7) + sp.diag(w, 0)
    family = Family(equations, [x, y, z], [w])
    assert family.degree == len(family.solve([1])) == 4
    square = Family([equations[k] for k in (0, 1, 3)], [x, y, z], [w])
    assert square.degree == len(square.solve([1])) == 4
    ordinary = Family([np.e * x**2 + y**2 - w, x * y - np.pi], [x, y], [w])
    assert ordinary.completeness is Completeness.PROVED and ordinary.solve([50]).certified.sum() == 4


@pytest.mark.parametrize(
    "equations",
    [
        ["x - exp(1)*y", "x^2 - exp(2)*y^2", "z - 1"],
        ["(x - 2) - exp(1)*(y - 3)", "(x - 2)^3 - exp(3)*(y - 3)^3"],
        ["y - exp(1)*x^2", "y^2 - exp(2)*x^4"],
        [x - np.e * y, x**2 - np.e**2 * y**2],
    ],
)
def test_a_curve_that_the_error_shrinks_to_a_multiple_root_is_refused(equations):
    with pytest.raises(InputError, match="curve"):
        solve(equations)


@pytest.mark.parametrize(
    ("equations", "multiplicities"),
    [
        (["x - exp(1)*y", "x^2 - 7.389056*y^2", "z - 1"], [2]),
        (["(x - pi)^3", "(y - 10^9*pi*x)^2"], [6]),
        (["x^2 - pi*y^3/10^20", "x*y"], [5]),
        (["(x - I*pi)^2/(y + 1)", "y^2 - y"], [2, 2]),
    ],
)
def test_multiple_roots_that_the_error_does_not_touch_are_kept(equations, multiplicities):
    assert solve(equations).multiplicities.tolist() == multiplicities


# Each constant is 1 to more than 30 digits. Beside it is its series, as far as the roots' doubles can tell.
NEARLY_ONE = {
    "exp(1e-28)": "1 + 1e-28",
    "exp(1e-40)": "1 + 1e-40",
    "exp(1e-70)": "1 + 1e-70",
    "cos(1e-20)": "1 - 1e-40/2",
    "exp(1 + 1e-40)/exp(1)": "1 + 1e-40",
    "1 + pi - 3.14159265358979323846264338327950288": "1 + 4.1971693993751058210e-36",
    "1 + sin(sin(1e-5)/cos(1e-5)) - sin(sin(1e-5))/cos(sin(1e-5))": "1 - 1e-35/30 - 29e-45/756",
}


@pytest.mark.parametrize(("constant", "series"), NEARLY_ONE.items())
@pytest.mark.parametrize(
    "equations",
    [
        ["x^2 + y^2 = 1", "x^2 + C*y^2 + x = 3"],  # at C = 1, roots are lost
        ["x^2 + y^2 = 1", "x^2 + C*y^2 + x = 3", "z = 1"],
        ["x*y + z = 1", "C*x*y + z + x = 3", "z = y"],
        ["(C - 1)*x^2 + x = 1"],
        ["(C - 1)*x^2*y + x*y = 1", "x*y + x = 3", "z*x = 1"],
        ["x + y = 1", "x + C*y = 2"],
        ["(x - 1)/(x - C)"],
        ["x^2 - 2*x + C"],  # roots merge
        ["x = C - 1"],  # a sign is lost
        ["x = 1", "x = C"],  # a root appears
        ["x + y = 1", "x + C*y = 1"],  # a curve appears
        ["(x - y)*(x + 2)", "(x - C*y)*(y - 1) = C - 1"],
    ],
)
def test_a_constant_whose_rounding_would_make_the_system_special(equations, constant, series):
    names = [name for name in "xyz" if name in "".join(equations)]
    found, meant = (solve([e.replace("C", f"({c})") for e in equations], names) for c in (constant, series))
    assert found.completeness is not Completeness.INCOMPLETE and found.certified.all()
    assert len(found) == len(meant) and found.is_real.sum() == meant.is_real.sum()
    assert not found.positive_dimensional
    for point in meant:
        assert np.isclose(found.points, point, rtol=1e-13, atol=0).all(axis=1).any()


def test_roots_that_rounding_would_lose_are_enclosed_for_the_true_constant():
    found = solve(["x^2 + y^2 = 1", "x^2 + exp(1e-40)*y^2 + x = 3"])
    assert found.completeness is Completeness.PROVED
    with working_bits(2000):
        gap = (arb(10) ** -40).expm1()  # y^2 = 1 - x^2 leaves gap*x^2 - x + 2 - gap = 0
        far = (1 + (1 - 4 * gap * (2 - gap)).sqrt()) / (2 * gap)
        assert [ball.contains(far) for ball, _ in found.refine(200)] == [False, False, True, True]


@pytest.mark.parametrize("constant", ["exp(1e-400)", "exp(exp(-10^6))", "1 + log(1 + 1e-5000)"])
@pytest.mark.parametrize("line", ["z = 1", "z = sqrt(2)"])
def test_digits_past_the_last_precision_leave_the_list_incomplete(constant, line):
    with pytest.warns(IncompleteWarning, match="Further digits"):
        found = solve([f"({constant} - 1)*x^2 + x = 1", line])
    assert len(found) == 1 and found.completeness is Completeness.INCOMPLETE


@pytest.mark.parametrize("zero", ["sin(pi)", "log(8) - 3*log(2)", "sin(0.12345)^2 + cos(0.12345)^2 - 1"])
def test_an_exact_relation_among_constants_adds_no_root(zero):
    found = solve([f"({zero})*x^2 + x = 1"])
    assert found.points.tolist() == [[1]] and found.completeness is Completeness.NUMERICAL


def test_a_constant_that_is_a_short_number_keeps_multiple_roots_and_curves():
    assert solve(["x^2 + 2*cos(pi)*x + 1"]).multiplicities.tolist() == [2]
    assert solve(["x*y = log(4) - 2*log(2)", "x = 0"]).positive_dimensional


OSCILLATORS = [
    *(f"c{k}^2 + s{k}^2 = 1" for k in range(4)),
    *(
        f"s{k} + " + " + ".join(f"{j + k + 1}*(s{k}*c{j} - c{k}*s{j})" for j in range(4)) + f" = pi/{k + 2}"
        for k in range(4)
    ),
]


@pytest.mark.parametrize(
    ("equations", "source"),
    [
        (["pi*x^2 + y^2 = 4", "x*y = exp(1)"], "Bézout"),
        (["x^2 + y^2 = pi", "(x - 1)^2 + y^2 = 2"], "constants as symbols"),
        (["x^2 + pi*y^2 = 1", "x^2 + pi*y^2 + x = 3*I", "z = y"], "constants as symbols"),
        (["x*y*z = pi", "x*y + y*z + z*x = 2", "x*y*z + x + y + z = 5"], "mixed volume"),
        (OSCILLATORS, "x ± iy"),
    ],
)
def test_a_bound_for_arbitrary_constants_proves_the_list(equations, source):
    found = solve(equations)
    (bound,) = (finding for finding in found.evidence if isinstance(finding, RootBound))
    assert found.completeness is Completeness.PROVED and source in bound.source


@pytest.mark.parametrize("power", [-400, 400])
def test_a_radical_beyond_the_range_of_doubles_is_still_the_positive_one(power):
    found = solve([f"x*(2e{3 * power})^(1/3) = 1e{power}"])
    assert found.points == pytest.approx(np.array([[2 ** (-1 / 3)]]))


def test_roots_for_the_true_constants_must_be_distinct_and_proved_real():
    stand_in = StandIn(System.read(["x^2 = pi"]), None, Settings())
    roots = solve(stand_in.exact)

    def certified(points, is_real):
        source = InexactSource(stand_in._template, replace(roots, is_real=np.array(is_real)), 0 * roots.radii)
        source._approximate = lambda row, bits: (acb(points[row, 0]),)
        return certified_balls(source, points, roots.radii, np.ones(2, bool))[0].tolist()

    assert certified(roots.points, [True, True]) == [True, True]
    assert certified(roots.points[[0, 0]], [True, True]) == [False, False]
    assert certified(roots.points, [True, False]) == [True, False]


@pytest.mark.parametrize(
    ("c", "exact"), [("log(8) - 3*log(2)", "0"), ("exp(1e-40) - 1", "1e-40"), ("cos(pi/2)", "0")]
)
@pytest.mark.parametrize(
    "equations",
    [
        ["c*x*y = 1"],
        ["x*(y - 1) = c", "x*(y - 2) = c"],
        ["c*x + y = 1", "y^2 = 1"],
        ["c*x + 1/y = 1/x", "x + y = 5"],
    ],
)
def test_a_coefficient_that_cancels_makes_and_hides_no_curve(equations, c, exact):
    ours, known = (solve([e.replace("c", f"({value})") for e in equations], "x y") for value in (c, exact))
    assert (len(ours), ours.positive_dimensional) == (len(known), known.positive_dimensional)
    assert ours.completeness is not Completeness.INCOMPLETE
