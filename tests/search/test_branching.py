"""A ceiling accounts for every cell and basin, and rests on nothing but what the bounder has proved."""

import math

import numpy as np
import pytest

from algestim.models import Covariance, Likelihood, Toeplitz
from algestim.runtime.work import Work
from algestim.search.branching import Tree
from algestim.search.local.modes import Tally
from algestim.search.objective import Bounder, CellBounds, Peak
from tests.search.toys import Toy


class Scripted(Bounder):
    """A cell is its own bound. The first `split` gives `children`, and no later one gives any."""

    cost = 1000.0

    def __init__(self, cells, children=None, **peak):
        self.cells, self.children, self.known = cells, children, {"lowest": 0.0, **peak}

    def cover(self, floor):
        return np.array(self.cells, float)[:, None]

    def bound(self, cells, floor, peaks):
        return CellBounds(cells, cells[:, 0], 0 * np.nan_to_num(cells), np.full(len(cells), -1.0))

    def split(self, cells):
        children, self.children = self.children, None
        return children and np.array(children, float)[:, None]

    def peak(self, point):
        return Peak(point, **self.known)


def hill(bounder):
    model = Toy("-x**2", [(-1, 1)])
    model.bounder = lambda: bounder
    return model


def ceiling(bounder):
    tally, work = Tally(hill(bounder).formula, 0), Work(workers=1)
    tally.draw(8, work)
    tree = Tree(bounder, tally, 1)
    while tree.step(1, work):
        pass
    return tree.ceiling()


def test_a_closed_cell_still_counts():
    assert ceiling(Scripted([-1, 5e-7])).bound == 5e-7


def test_a_basin_still_counts():
    assert ceiling(Scripted([-1], basin=np.zeros(2), highest=0.25)).bound == 0.25


def test_a_bound_that_is_no_number_excludes_nothing():
    assert ceiling(Scripted([math.nan])).bound == math.inf


def test_a_child_is_capped_only_by_the_highest_cell_that_was_split():
    assert ceiling(Scripted([1, 3], children=[0.5, 7])).bound == 3


def test_the_floor_is_a_proven_height():
    assert ceiling(Scripted([-5], lowest=-1.0)).floor == -1


def test_the_estimate_reaches_the_ceiling_only_by_its_proven_height():
    assert hill(Scripted([0.0])).fit().optimality.name == "PROVED"
    assert hill(Scripted([0.0], lowest=-1e-3)).fit().optimality.name == "UNKNOWN"


def formula_bounder(text, point, where=()):
    bounder = Likelihood(text, "a", where=where).bounder()
    with np.errstate(all="ignore"):
        return bounder, bounder.peak(np.array([point]))


def test_a_basin_removes_only_the_boxes_that_lie_within_it():
    bounder, peak = formula_bounder("-(a^2 - 1)^2 + a/10", -1.0)
    peak = peak._replace(basin=np.array([[-1.1], [-0.9]]))
    with np.errstate(all="ignore"):
        within, across = bounder.bound(np.array([[-1.05, -0.95, 0], [-1.05, 2, 0]]), -1.0, [peak]).upper
    assert within == -math.inf and across > 0.1


def test_concavity_extends_only_a_basin_that_holds_its_maximum(monkeypatch):
    bounder, peak = formula_bounder("a - exp(a)", 0.0)
    assert np.isinf(peak.basin).all()
    find = bounder._basin
    monkeypatch.setattr(bounder, "_basin", lambda *job: find(*job)._replace(is_local_maximum=False))
    with np.errstate(all="ignore"):
        assert np.isfinite(bounder.peak(np.zeros(1)).basin).all()


def test_the_cover_of_an_angle_holds_a_whole_turn():
    bounder, peak = formula_bounder("cos(a) + sin(2*a)/9", 0.2)
    ((low, high, _),) = bounder.cover(peak.lowest)
    assert 2 * math.pi <= high - low < math.inf


def test_the_level_of_concavity_is_where_a_variance_is_twice_the_samples():
    model = Toeplitz(Covariance(np.eye(2), 20))
    assert model.concave_above() == pytest.approx(model.loglik([1.5, 0.5]), abs=1e-9)


class Endless(Scripted):
    """No cell ever closes. It notes how many starts were drawn before each round."""

    cost = 1e6

    def __init__(self):
        super().__init__([1.0] * 8)
        self.drawn, self.before_rounds = 0, []

    def split(self, cells):
        self.before_rounds.append(self.drawn)
        return cells


def test_starts_take_their_turn_between_the_rounds_of_bounds():
    model = hill(bounder := Endless())
    starts = model.formula.starts

    def counted(count, rng):
        bounder.drawn += count
        return starts(count, rng)

    model.formula.starts = counted
    assert model.fit(workers=1).optimality.name == "UNKNOWN"
    assert bounder.before_rounds[0] == 8 < bounder.before_rounds[-1] == bounder.drawn
    assert len(bounder.before_rounds) == pytest.approx(4 / 0.008, rel=0.1)


def test_a_tree_that_cannot_split_goes_on_once_the_floor_has_risen():
    bounder, work = Scripted([1.0], lowest=-1.0), Work(workers=1)
    tally = Tally(hill(bounder).formula, 0)
    tally.draw(8, work)
    tree = Tree(bounder, tally, 1)
    assert tree.step(1, work) and not tree.step(1, work)
    bounder.children = [-0.75]
    assert not tree.step(1, work)
    tree.floor = -0.5
    assert tree.step(1, work) and tree.is_closed
