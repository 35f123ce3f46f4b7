"""Steps between a model's own mathematics and the decision on optimality, each of which a proof rests on."""

import numpy as np
import pytest

import algestim as ae
from algestim.models.series.bounds.enclosures import lowest_loglik
from algestim.search.candidates import UNDECIDED
from algestim.search.critical.family import Description, FamilyRoots
from algestim.search.evidence import Rigour


class Stated(FamilyRoots):
    statistics, constants, paths = np.array([2.0]), np.zeros(1), 4

    def __init__(self, *equations):
        self.shape = equations

    def family_system(self):
        return ae.System.read(list(self.shape), "x y", "a")

    def describe(self, points, statistics, constants):
        return Description(points, points[0], points[:0])


def test_a_root_without_a_certificate_has_no_bounds_on_its_likelihood():
    double, simple = Stated("(x - 1)^2*(x - a)", "y - x").search({}).candidates
    assert double.enclosure() == UNDECIDED and simple.enclosure() == pytest.approx([2, 2])


def test_a_curve_of_critical_points_leaves_a_gap():
    assert Stated("x - a", "y - 1").search({}).rigour is Rigour.PROOF
    assert Stated("x*(x - a)", "x*(y - 1)").search({}).rigour is Rigour.GAP


def bound_on(text, low, high):
    bounder = ae.models.Likelihood(text, "a").bounder()
    with np.errstate(all="ignore"):
        bounder.peak(np.array([5.0]))
        return bounder.bound(np.array([[low, high, 0]]), -1e9, []).upper[0]


def test_taylors_bound_on_a_formula_takes_its_curvature():
    """The slope at the centre is zero, and the maxima at ±1 are higher by one."""
    assert 0 <= bound_on("-(a^2 - 1)^2", -1.1, 1.1) < np.inf


@pytest.mark.parametrize("low", [-0.5, -0.1, -1e-6])
def test_a_box_is_kept_if_the_slope_at_its_centre_can_vanish_in_it(low):
    assert 0 <= bound_on("-a^2", low, 1.0) < np.inf


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_on_a_cell_of_a_short_series_is_above_the_exact_likelihood(seed):
    x = np.random.default_rng(seed).normal(size=8)
    bounder = ae.models.ARMA(x, (2, 0)).bounder()
    exact = lowest_loglik(x, bounder.problem, np.array([0.5, -0.25]), np.zeros(0))
    (upper,) = bounder.bound(np.array([[0, 0.5, 0.5, -0.25, -0.25, 1, 1]]), -np.inf, []).upper
    assert 0 < upper - exact < 1e-9


def test_the_concave_region_of_regressions_covers_only_points_above_its_level():
    rng = np.random.default_rng(0)
    bounder = ae.models.SUR(list(rng.normal(size=(2, 30))), list(rng.normal(size=(2, 30, 2)))).bounder()
    assert bounder.cover(bounder.level) is None and len(bounder.cover(bounder.level + 1e-6)) == 1
