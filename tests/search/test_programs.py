"""Programs and each step of their bounds, against flint's balls and exact fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

from algestim.algebra.derivatives import derivative
from algestim.algebra.text.functions import ANALYTIC
from algestim.algebra.text.reading import read_conditions, read_expression
from algestim.runtime.precision import working_bits
from algestim.search.programs import formula as f
from algestim.search.programs.bounds import taylor
from algestim.search.programs.bounds.basin import find_basin
from algestim.search.programs.bounds.concavity import is_concave
from algestim.search.programs.calculus import Derivative, expansion
from algestim.search.programs.objective import hessian_places
from algestim.search.programs.statement import Statement

INF = math.inf
DATA = {"x": np.array([0.3, 1.7, 2.5]), "y": np.array([-1.0, 0, 2]), "k": np.array([0.0, 3, -2])}
FORMULAS = [
    "log(b/pi) - log(b^2 + (y - a)^2)",
    "log(1/(b*(1 + ((y - a)/b)^2/3)^2.5))",
    "log(a/b) + (a - 1)*log(x/b) - (x/b)^a",
    "a*log(b) - lgamma(a) + (a - 1)*log(x) - b*x + lgamma(x + a)",
    "y*(a + b*x) - log(1 + exp(a - b*x))",
    "log(a*exp(-(y - b)^2) + x^a/b^a)",
    "sqrt(a*b + x)/(a + x)^3 - (a - y)^3*b^(1/3) + (2*a*b)^(-3/2)",
    "sin(a*y)*cos(b + x) + atan(a - b*y) + tanh(a*y)",
    "sqrt((a - y + 5)^2)*log((b + 3 - y)^2) + log(-a/(y - 4 - b))*log(x*a)",
    "(a - 4)^k*b + exp(a)^2/exp(b*y)",
]


def stated(text, *where, names="ab", data=DATA):
    conditions = [part for each in where for part in read_conditions(each, None, ANALYTIC)]
    rows = len(next(iter(data.values()), [0]))
    return Statement(read_expression(text, None, ANALYTIC), conditions, list(names), data, rows)


def exact_expansion(text, point):
    """By the other algebra of expressions, in balls."""
    totals = [arb(0)] * 6
    for row in range(3):
        value = read_expression(text.replace("k", f"({DATA['k'][row]:g})"), None, ANALYTIC)
        a, b = (derivative(value, name) for name in "ab")
        parts = [value, a, b, derivative(a, "a"), derivative(b, "a"), derivative(b, "b")]
        values = {"a": arb(point[0]), "b": arb(point[1])} | {name: arb(DATA[name][row]) for name in "xy"}
        totals = [total + part.evaluate(values) for total, part in zip(totals, parts, strict=True)]
    return totals


@pytest.mark.parametrize("where", [(), ("a > 0", "b > 0")])
@pytest.mark.parametrize("text", FORMULAS)
def test_programs_give_the_derivatives_and_enclose_them(text, where):
    statement, rng = stated(text, *where), np.random.default_rng(0)
    variables, compiler = statement.region.variables, statement.region.compiler()
    parts = expansion(statement.formula, variables, 2)
    slopes = [Derivative(variable, for_edges=True)(statement.row) for variable in variables]
    forms = [*parts, *(total(slope) for total in (f.total, f.total_by_row) for slope in slopes)]
    program = compiler.program(forms, intervals=True)
    for point in rng.uniform(0.2, 2.5, (3, 2)):
        with working_bits(200):
            exact = exact_expansion(text, point)
            exact += exact[1:3] * 2
            boxes = [point[:, None] * ends for ends in ([1, 1], [0.9, 1.2], [0, 1], [1, INF])]
            enclosures = program(np.array(boxes))
            for enclosure in enclosures:
                assert all(low <= x <= high for (low, high), x in zip(enclosure.tolist(), exact, strict=True))
        expected = np.array(list(map(float, exact)))
        assert enclosures[0] == pytest.approx(np.column_stack([expected] * 2), rel=1e-9, abs=1e-9)
        value, gradient, curvature = statement.objective.derivatives(point[None])
        found = [*value, *gradient[0], *-curvature[0][np.tril_indices(2)]]
        assert found == pytest.approx(expected[:6], rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("rows", [1, 511, 512, 513, 1537])
def test_a_long_sum_is_enclosed_tightly(rows):
    x = np.random.default_rng(rows).uniform(0, 1, rows)
    statement = stated("x/3 + (x - a)^2", names="a", data={"x": x})
    program = statement.region.compiler().program([statement.formula], intervals=True)
    low, high = program(np.full((9, 1, 2), 0.25))[8, 0].tolist()
    assert low <= sum(value / 3 + (value - Fraction(1, 4)) ** 2 for value in map(Fraction, x)) <= high
    assert high - low < 2e-13 * rows


def test_a_constant_that_is_no_float_is_enclosed():
    statement = stated("1/10", names="a", data={})
    low, high = statement.region.compiler().values(statement.formula, intervals=True)[0].tolist()
    assert low < Fraction(1, 10) < high


def test_the_box_takes_bounds_from_conditions_data_and_domains():
    region = stated("log(1 - 3*b) + sqrt(c*x)", "2*a > y", "a*x <= 17", "a + b < 9", names="abc").region
    assert region.box.nearest == pytest.approx(np.array([[1, 6.8], [-INF, 1 / 3], [0, INF]]))
    assert region.box.inner[1, 1].item() < Fraction(1, 3) < region.box.outer[1, 1].item()
    assert region.box.inner[0, 1].item() < Fraction(34, 5) < region.box.outer[0, 1].item()
    assert region.box.is_open[0].tolist() == [True, False]
    assert [wall.label for wall in region.walls] == ["9 - a - b = 0"]


@pytest.mark.parametrize("seed", range(5))
def test_taylors_bound_holds_for_every_quadratic_in_the_enclosures(seed):
    rng, size = np.random.default_rng(seed), 3
    centre, second = (np.sort(rng.normal(0, 1, (20, k, 1)) + rng.normal(0, 0.1, (20, k, 2))) for k in (4, 10))
    second[:10, hessian_places(size).diagonal()] -= 8
    reach = rng.uniform(0, 1, (20, size))
    steps = np.array(list(itertools.product(np.linspace(-1, 1, 21), repeat=size)))[:, None] * reach
    products = steps[..., :, None] * steps[..., None, :]
    linear = (centre[:, 1:] * steps[..., None]).max(axis=3).sum(axis=2)
    square = (second[:, hessian_places(size)] * products[..., None]).max(axis=4).sum(axis=(2, 3))
    assert (
        taylor.highest(centre, second, reach) >= centre[:, 0, 1] + (linear + square / 2).max(axis=0)
    ).all()


def test_taylors_bound_covers_its_own_rounding():
    value, slope, bend, reach = np.random.default_rng(0).uniform(0.1, 1, (4, 200))
    value[:100], bend[::2] = 0, -50 * bend[::2]
    ends = np.stack([np.column_stack([value, slope, bend])] * 2, axis=-1)
    bounds = taylor.highest(ends[:, :2], ends, reach[:, None])
    for bound, *numbers in zip(bounds.tolist(), value, slope, bend, reach, strict=True):
        level, g, h, r = map(Fraction, numbers)
        step = min(r, -g / h) if h < 0 else r
        assert 0 <= Fraction(bound) - (level + g * step + h * step**2 / 2) < 1e-12


def test_least_curvature_is_below_every_eigenvalue():
    rng = np.random.default_rng(0)
    matrix, axes = -np.array([[2, 0.9], [0.9, 1]]), np.array([[0.7, -0.5], [0, 1.2]])
    enclosure = np.stack([matrix - 0.05, matrix + 0.05], axis=-1)[None]
    members = matrix + rng.choice([-0.05, 0.05], (50, 3))[:, [[0, 1], [1, 2]]]
    least = np.linalg.eigvalsh(-axes.T @ members @ axes).min()
    assert least - 0.1 < taylor.least_curvature(enclosure, axes)[0] <= least


def test_a_basin_bounds_a_maximum_that_the_point_misses():
    """The parabola 1 + x/10 − x² at x = 0."""
    parts = np.array([[1, 1], [0.1, 0.1], [-2, -2]])
    boxes, on_boxes = np.array([[[-9.0, 9]], [[-1, 1]], [[-0.1, 0.1]]]), np.array([parts] * 3)
    on_boxes[0, 2, 1] = 0.1
    basin = find_basin(np.zeros(1), np.zeros(1), parts, boxes, on_boxes)
    assert (basin.box.tolist(), basin.is_local_maximum) == ([[-1, 1]], True)
    assert basin.highest == pytest.approx(1.0025)
    assert not find_basin(np.zeros(1), np.zeros(1), parts, boxes[2:], on_boxes[2:]).is_local_maximum


def test_a_basin_holds_no_second_maximum():
    peak = stated("-(a^2 - 1)^2 - b^2 + a/10^9", data={}).bounder().peak(np.array([1.0, 0]))
    assert peak.basin[0, 0] > 3**-0.5
    assert peak.lowest <= 1e-9 <= peak.highest < 1.1e-9
    on_side = stated("a^3 - a - b^2", "-2 <= a <= 1.2", data={}).bounder().peak(np.array([1.2, 0]))
    assert on_side.basin[0, 0] > 0


def test_a_point_outside_a_wall_proves_no_height():
    bounder = stated("a + b", "a^2 + b^2 <= 2", data={}).bounder()
    bounder._walls = None
    assert bounder.peak(np.array([1 + 1e-15, 1])).lowest == -INF


def test_the_lagrangian_takes_only_multipliers_that_raise_it():
    walls = stated("a + b", "a^2 + b^2 <= 2", data={})._walls
    contact, box, zero = walls.contact(np.full(2, 1 - 1e-7)), np.zeros((1, 2, 2)), np.zeros((1, 1, 2))
    assert contact.multipliers == pytest.approx([0.5])
    assert walls.add_multiples(zero, box, contact).ravel() == pytest.approx([1, 1])
    assert not walls.add_multiples(zero, box, contact._replace(multipliers=-contact.multipliers)).any()


def bounded(statement, point, *boxes):
    bounder = statement.bounder()
    with np.errstate(all="ignore"):
        bounder.peak(np.array(point, float))
        return bounder.bound(np.array([[*np.ravel(box), 0] for box in boxes], float), -1e300, [])


def test_a_slope_removes_a_box_only_if_the_region_goes_on():
    boxes = [(0, 1)], [(1, 2)], [(-INF, 0)]
    found = bounded(stated("exp(a)", "a <= 2", names="a", data={}), [2], *boxes)
    assert found.upper[0] == -INF
    assert found.upper[1] >= math.exp(2)
    assert found.cells[1, :2] == pytest.approx([2, 2])
    assert bounded(stated("-exp(-a)", names="a", data={}), [1], [(1, INF)]).upper[0] >= 0


def test_a_slope_is_not_trusted_across_a_pole_or_a_wall():
    assert bounded(stated("1/(a - 1)", names="a", data={}), [2], [(0, 3)]).upper[0] == INF
    box = [(0, 1), (0, 1)]
    assert bounded(stated("a + b", "a + 2*b <= 1", data={}), [0.1, 0.1], box).upper[0] >= 1
    assert bounded(stated("a + b - sqrt(1 - a - b)^2", data={}), [0.1, 0.1], box).upper[0] >= 1


def test_a_box_that_shrinks_to_a_side_keeps_the_limit_there():
    statement = stated("(1 - a)*exp(1/(1 - a)) + 100/(1 - a)", "0 <= a < 1", names="a", data={})
    cells = bounded(statement, [0.5], [(0.99, 1)]).cells
    assert bounded(statement, [0.5], cells[0, :2]).upper[0] == INF


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x*(a + b*y) - exp(a + b*y)", True),
        ("y*(a + b*x) - log(1 + exp(a + b*x))", True),
        ("x*log(a + b*x) - (y - a)^2 + sqrt(a) - 1/a - lgamma(a)", True),
        ("a*log(b) - lgamma(a) + (a - 1)*log(x) - b*x", True),
        ("-a*log(b) - lgamma(a) + (a - 1)*log(x) - x/b", True),
        ("x*lgamma(a + b) - x*lgamma(a) - x*lgamma(b) - a*x - b", True),
        ("2*a*log(b) - lgamma(a) - b", False),
        ("lgamma(a) - a*log(b)", False),
        ("a*log(b) - lgamma(a) + x/b", False),
        ("-a*log(b) - lgamma(a) - x/b - b + sqrt(b)", False),
        ("a^2*log(b) - lgamma(a^2)", False),
        ("2*lgamma(a + b) - lgamma(a) - lgamma(b)", False),
        ("lgamma(a + 2*b) - lgamma(a) - lgamma(b)", False),
        ("lgamma(a) + lgamma(b) - lgamma(a + b)", False),
        ("y*log(a + b*x)", False),
        ("(1 - y)*exp(a)", False),
        ("-(a - y)^3", False),
        ("-1/(a - 5)^2", False),
        ("-(y - a*b)^2", False),
        ("-exp(-a^2)", False),
        ("-log(1 + a^2)", False),
        ("log(1 + exp(a))", False),
        ("-log(9 - exp(a))", False),
        ("-sqrt(a)", False),
        ("-(a^2 - 1)^2", False),
        ("-sqrt(a^2 - 1)^2 - b^2", False),
    ],
)
def test_concavity_is_read_only_where_it_holds(text, expected):
    statement = stated(text)
    assert is_concave(statement.formula, statement.region, statement.region.compiler()) is expected
