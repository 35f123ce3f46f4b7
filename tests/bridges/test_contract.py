"""One contract for every engine: `backend=` changes nothing in the answer."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import algestim as ae
from algestim.roots.external.engines import NAMES
from algestim_bridges import conversation
from algestim_bridges.bertini import Bertini
from algestim_bridges.phcpack import PHCpack
from benchmarks.systems import cyclic, dense, katsura
from tests.bridges.engines import CIRCLE, CIRCLE_ROOTS, Careless, assert_same_points, need, script
from tests.roots.reference import check_case
from tests.shared import shared_cases

LONG = 123456789012345678901234567891

# Each with its roots, in the order of the unknowns' names.
SIMPLE = {
    "order of unknowns": (["z^2 - 4", "y - z - 1", "x - y*z"], [[6, 3, 2], [2, -1, -2]]),
    "complex coefficients": (["x^2 + 2j", "y - x/3"], [[1 - 1j, (1 - 1j) / 3], [1j - 1, (1j - 1) / 3]]),
    "long integers": ([f"{LONG}*x^2 - {4 * LONG}", "x*y - 1e-5"], [[2, 5e-6], [-2, -5e-6]]),
    "huge roots": (["x + y - 10^30", "x*y - 1"], [[1e30, 1e-30], [1e-30, 1e30]]),
    "a root that rounding sends to infinity": (["x + y - 1", "x + y + y/10^30 - 2"], [[-1e30, 1e30]]),
    "one unknown, with a false pole": (["(x^2 - 1)/(x - 1) = 6/x"], [[2], [-3]]),
    "Wilkinson": (["*".join(f"(x - {k})" for k in range(1, 15))], np.c_[1:15]),
    "more equations than unknowns": ([*CIRCLE, "x + y - 3", "0"], [[1, 2], [2, 1]]),
    "a denominator": (["(x^2 - x)/x = y", "y^2 - 1"], [[2, 1]]),
    "a constant equation": (["x^2 - y", "7"], []),
    "contradictory lines": (["x + y - 1", "x + y - 2"], []),
    "diverging paths": (["x^2 + y^2 - 5", "x^2 + y^2 + x - 6"], [[1, 2], [1, -2]]),
    "names that engines reserve": (
        ["E^2 - 4", "e1 - E", "rank - e1*θ", "θ - 3"],
        [[2, 2, 6, 3], [-2, -2, -6, 3]],
    ),
}


@pytest.fixture(params=NAMES)
def engine(request):
    return need(request.param)


@pytest.mark.parametrize("name", SIMPLE)
def test_simple_roots(engine, name):
    equations, expected = SIMPLE[name]
    roots = ae.solve(equations, backend=engine)
    assert_same_points(roots.points, expected, 1e-13, floor=0)
    assert roots.certified.all() and not roots.positive_dimensional
    assert roots.completeness is not ae.Completeness.INCOMPLETE
    assert (roots.backend, roots.system.equations) == (engine, ae.System.read(equations).equations)


def test_bertini_takes_coefficients_of_any_length():
    roots = ae.solve([f"x^2 = 0.{'3' * 400}", "y = x"], backend=need("bertini"))
    assert_same_points(roots.points, [[3**-0.5] * 2, [-(3**-0.5)] * 2])


def test_bertini_1_answers_with_status_7_if_the_equations_depend_on_each_other(tmp_path):
    said = "echo 'Bertini(TM) v1.6'; echo 'The system has no zero dimensional solutions based on its rank!'"
    roots = ae.solve(
        ["x + y - 1", "2*x + 2*y - 2"], backend=Bertini(executable=script(tmp_path, f"{said}; exit 7"))
    )
    assert (len(roots), roots.positive_dimensional, roots.version) == (0, True, "1.6")
    with pytest.raises(ae.BackendError, match="status 7"):
        ae.solve(CIRCLE, backend=Bertini(executable=script(tmp_path, "exit 7")))


def test_double_roots(engine):
    roots = ae.solve(["x^2 + y^2 - 2", "x*y - 1"], backend=engine, start="total-degree")
    assert_same_points(roots.points, [[1, 1], [-1, -1]])
    assert roots.multiplicities.tolist() == [2, 2]
    assert not roots.certified.any() and sum(roots.paths.values()) == 4


def test_multiple_roots_in_one_unknown_are_proved(engine):
    roots = ae.solve(["(3*x - 1)^7*(x + 2)*(x^2 + 1)^2"], backend=engine)
    assert roots.points[:, 0].tolist() == [-2, 1 / 3, -1j, 1j]
    assert roots.multiplicities.tolist() == [1, 7, 2, 2]
    assert roots.certified.all() and roots.completeness is ae.Completeness.PROVED


def test_roots_in_one_unknown_that_an_engine_cannot_part_are_no_multiple_root():
    with pytest.warns(ae.IncompleteWarning):
        roots = ae.solve(["(x - 1)*(x - 1 - 1/10^70)*(x + 2)^2"], backend=need("phcpack"))
    assert (roots.points.tolist(), roots.multiplicities.tolist()) == ([[-2]], [2])
    assert roots.paths == {"regular": 1, "failed": 2}


def test_a_multiple_root_at_the_origin_is_no_curve(engine):
    if engine == "hom4ps2":  # it drops these paths without a word
        with pytest.warns(ae.IncompleteWarning):
            ae.solve(["x^2", "y^2 - x"], backend=engine)
        return
    roots = ae.solve(["x^2", "y^2 - x"], backend=engine)
    assert (roots.points.tolist(), roots.multiplicities.tolist()) == ([[0, 0]], [4])
    assert not roots.positive_dimensional and roots.completeness is ae.Completeness.NUMERICAL


@pytest.mark.parametrize(
    ("equations", "isolated"),
    [(["(x + y - 1)*(x - 2)", "(x + y - 1)*(y - 3)"], [[2, 3]]), (["x^2 - 3", "y - y"], [])],
    ids=["a line and a point", "a zero equation"],
)
def test_points_of_curves_are_left_out(engine, equations, isolated):
    roots = ae.solve(equations, ["x", "y"], backend=engine)
    assert roots.positive_dimensional and roots.completeness is not ae.Completeness.INCOMPLETE
    assert_same_points(roots.points, isolated)


@pytest.mark.parametrize(
    ("equations", "count"),
    [(katsura(6), 64), (cyclic(5), 70), (dense(2, 4, seed=3), 16)],
    ids=["katsura-6", "cyclic-5", "dense"],
)
def test_the_same_roots_in_the_same_order(engine, equations, count):
    roots, native = ae.solve(equations, backend=engine), ae.solve(equations, seed=1)
    assert len(roots) == count and roots.completeness is ae.Completeness.PROVED
    np.testing.assert_allclose(roots.points, native.points, rtol=1e-12)
    assert roots.is_real.tolist() == native.is_real.tolist()


@pytest.mark.parametrize(
    ("equations", "count"),
    [
        (["(1 - 4*x*y)/(x/200 - 3010000) = 1", "(5000*x^2 - 3*y + 1)/(y/100 - 4*x) = 1"], 3),
        (["(10000*y - 10000003)^2", "10000*y^2 - x - 1"], 1),
    ],
    ids=["with denominators", "double"],
)
@pytest.mark.parametrize("engine", ["phcpack", "macaulay2"])
@pytest.mark.filterwarnings("ignore:Roots may be missing")
def test_huge_roots_taken_for_infinity_are_not_passed_over_in_silence(engine, equations, count):
    roots = ae.solve(equations, backend=need(engine))
    assert (len(roots) == count) == (roots.completeness is not ae.Completeness.INCOMPLETE)


def test_a_model_has_the_same_estimate(engine):
    fit = ae.models.CauchyLocation([-21, -20, 0, 12, 26]).fit(backend=engine)
    assert fit.params.iloc[0] == pytest.approx(-20.395, abs=5e-4)
    assert (len(fit.roots), fit.roots.backend, fit.optimality) == (9, engine, ae.Optimality.PROVED)


@pytest.mark.parametrize("equations", [["sin(x)"], ["x +* y"], ["1/(x - x)"], []])
def test_the_same_errors(engine, equations):
    with pytest.raises(ae.InputError) as native:
        ae.solve(equations)
    with pytest.raises(ae.InputError) as raised:
        ae.solve(equations, backend=engine)
    assert str(raised.value) == str(native.value)


def test_the_time_limit(engine):
    with pytest.raises(ae.SolverTimeout):
        ae.solve(katsura(17), backend=engine, timeout=0.3, workers=1)


@pytest.mark.parametrize("case", shared_cases("reference/awkward.json"))
def test_awkward_systems_on_phcpack(case):
    check_case(case, backend=need("phcpack"))


def test_eight_solves_at_once():
    engines = [need(name) for name in ["phcpack", "phcpy", "macaulay2", "bertini"] * 2]
    with ThreadPoolExecutor(8) as pool:
        solved = pool.map(lambda k: ae.solve([f"x^2 - {k + 1}^2", "y - 2*x"], backend=engines[k]), range(8))
        for size, roots in enumerate(solved, 1):
            assert roots.points.tolist() == [[-size, -2 * size], [size, 2 * size]]
    assert len(conversation._idle) == 1


def test_a_missing_engine_is_not_replaced():
    with pytest.raises(ae.BackendUnavailable, match="apt-get install phcpack"):
        ae.solve(CIRCLE, backend=PHCpack(executable="no-such-program"))
    with pytest.raises(ae.InputError, match="phcpack, phcpy"):
        ae.solve(CIRCLE, backend="phc")


def test_a_lost_path_is_tried_again_with_another_seed(tmp_path):
    need("phcpack")
    roots = ae.solve(CIRCLE, backend=Careless(good_from_seed=1), keep_files=tmp_path)
    assert_same_points(roots.points, CIRCLE_ROOTS)
    assert roots.completeness is ae.Completeness.PROVED
    assert sorted(path.name for path in tmp_path.iterdir()) == ["careless-1", "careless-2"]


@pytest.mark.parametrize("manner", [{}, {"admits": False}, {"counts": False}], ids=str)
def test_a_root_that_is_always_lost_makes_the_result_incomplete(manner):
    need("phcpack")
    with pytest.warns(ae.IncompleteWarning):
        roots = ae.solve(CIRCLE, backend=Careless(**manner))
    assert (len(roots), roots.completeness) == (3, ae.Completeness.INCOMPLETE)


def test_spurious_points_are_kept_apart_in_the_users_units():
    need("phcpack")
    with pytest.warns(ae.IncompleteWarning):
        roots = ae.solve(["x^2 + y^2/10^12 - 5", "x*y - 2*10^6"], backend=Careless(invents=True))
    assert_same_points(roots.rejected, [[0.5, 0.5e6]], 1e-9)
    assert len(roots) == 3 and ae.solve(CIRCLE).rejected.shape == (0, 2)
