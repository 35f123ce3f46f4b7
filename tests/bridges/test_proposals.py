"""What each real engine proposes, before any checking, for the systems that trip engines."""

import numpy as np
import pytest

import algestim as ae
from algestim.roots.external.run import propose
from algestim.runtime.work import Work
from algestim_bridges.bertini import Bertini
from algestim_bridges.errors import InputError
from algestim_bridges.grouping import variable_groups
from algestim_bridges.hom4ps2 import HOM4PS2
from algestim_bridges.phcpack import PHCpack
from tests.bridges.engines import CIRCLE, CIRCLE_ROOTS, EXTERNAL, assert_same_points, need, polynomials

LONG = 123456789012345678901234567891
every_engine = pytest.mark.parametrize("engine", EXTERNAL)


def run(engine, equations, variables="x y", **options):
    with Work(timeout=120, workers=1) as work:
        return propose(engine, polynomials(equations, variables.split()), work=work, **{"seed": 0, **options})


@every_engine
def test_order_of_unknowns_long_integers_small_and_complex_coefficients(engine):
    equations = [f"{LONG}*y^2 - {4 * LONG}", "x - (1 + 2j)*y/3 + 1e-5"]
    proposal = run(need(engine), equations)
    assert_same_points(proposal.points, [[(1 + 2j) * y / 3 - 1e-5, y] for y in (2, -2)])
    assert (proposal.paths, proposal.lost, proposal.name) == (2, 0, engine)
    assert proposal.version[0].isdigit()


@every_engine
def test_more_than_ten_unknowns_and_zero_coordinates(engine):
    names = [f"x{k}" for k in range(12)]
    equations = ["x11^2 - x11", *(f"x{k} - {k + 1}*x11" for k in range(11))]
    proposal = run(need(engine), equations, " ".join(names))
    assert_same_points(proposal.points, [[0] * 12, [*range(1, 12), 1]], floor=1e-9)


@every_engine
def test_one_unknown(engine):
    assert_same_points(run(need(engine), ["x^3 - 8"], "x").points, 2 * np.exp(2j * np.pi / 3 * np.c_[:3]))


@every_engine
def test_huge_roots_are_found_in_the_projective_form(engine):
    proposal = run(need(engine), ["x + y - 10^30", "x*y - 1"], projective=True)
    assert_same_points(proposal.points, [[1e30, 0], [0, 1e30]], floor=1)


@every_engine
def test_contradictory_linear_equations_have_no_root(engine):
    proposal = run(need(engine), ["x + y - 1", "x + y - 2"])
    assert (len(proposal.points), proposal.lost) == (0, 0)


@every_engine
def test_diverging_paths_give_no_points(engine):
    proposal = run(need(engine), ["x^2 + y^2 - 5", "x^2 + y^2 + x - 6"])
    assert_same_points(proposal.points, [[1, 2], [1, -2]])
    assert proposal.lost == proposal.unsettled == (2 if engine in ("phcpy", "hom4ps2") else 0)


@every_engine
def test_a_multiple_root_is_repeated_or_counted_as_lost(engine):
    proposal = run(need(engine), ["x^2", "y^2 - x"])
    assert len(proposal.points) + proposal.lost == 4
    assert np.abs(proposal.points).max(initial=0) < 1e-4


def test_bertini_does_not_pass_diverging_paths_off_as_roots():
    proposal = run(need("bertini"), ["x*y - 1", "x^2*y^3 + x - 3"], careful=True)
    assert (len(proposal.points), proposal.diverged) == (2, 8)


def test_bertini_follows_fewer_paths_with_two_groups_of_unknowns():
    equations = ["a*b + b - 2", "b*c - 3*b + c - 1", "a*b - b*c + a + 1"]
    assert variable_groups(polynomials(equations)) == [[1], [0, 2]]
    proposal = run(need("bertini"), equations, "a b c")
    a, b, c = proposal.points.T
    assert proposal.paths == 3 and len(a) > 0
    assert np.abs([a * b + b - 2, b * c - 3 * b + c - 1, a * b - b * c + a + 1]).max() < 1e-8


def test_the_multipliers_of_likelihood_equations_form_a_group():
    system = ae.models.Correlation(np.random.default_rng(0).normal(size=(5, 3))).equations()
    assert variable_groups(polynomials(system)) == [[0, 1, 2], [3, 4, 5]]


def test_a_term_too_small_for_doubles_counts_as_a_lost_path():
    assert run(need("phcpack"), ["x^2/10^400 + x + y - 3", "x*y - 2"]).lost > 0


@pytest.mark.parametrize(
    "adapter",
    [PHCpack(double_double=True), Bertini(precision="adaptive"), HOM4PS2(homotopy="linear")],
    ids=repr,
)
def test_settings(adapter):
    need(adapter.name)
    assert_same_points(run(adapter, CIRCLE).points, CIRCLE_ROOTS)


def test_wrong_settings_are_refused():
    with pytest.raises(InputError, match="polyhedral"):
        HOM4PS2(homotopy="fast")
    with pytest.raises(InputError, match="adaptive"):
        Bertini(precision=53)


@pytest.mark.parametrize("engine", ["phcpack", "macaulay2"])
def test_the_seed_fixes_the_run(engine):
    first, again, other = (run(need(engine), CIRCLE, seed=seed).points for seed in (2**70, 2**70, 1))
    assert first.tolist() == again.tolist() != other.tolist()
