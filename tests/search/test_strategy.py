"""The choice between a model's roots and the search of its real region."""

import numpy as np
import pytest

import algestim as ae
from algestim.search.candidates import EXCLUDED, Candidate, Search, known, no_maximum
from algestim.search.critical.family import Description, FamilyRoots
from algestim.search.critical.root_search import RootSearch
from algestim.search.evidence import Rigour, Step
from tests.search.toys import Toy

LOW, HIGH = np.sort(np.roots([-4, 0, 4, 0.5]))[[0, 2]]  # the modes of the toy


class Listed(RootSearch):
    """It reports the places that it is given, with a claim of the given rigour."""

    def __init__(self, model, places, rigour, cheap):
        self.model, self.places, self.rigour, self.cheap = model, places, rigour, cheap

    def equations(self):
        return ae.System.read(["-4*x^3 + 4*x + 1/2"])

    def search(self, options):
        self.model.calls.append("roots")
        heights = [self.model.loglik([x]) for x in self.places]
        points = [
            Candidate(np.array([x]), height, bounds=known((height - 1e-12, height + 1e-12)))
            for x, height in zip(self.places, heights, strict=True)
        ]
        return Search(points, [Step(self.rigour, "Listed.")])

    def is_cheap(self, options, count):
        return self.cheap

    def is_affordable(self, options):
        return True


class TwoModes(Toy):
    def __init__(self, places, rigour, cheap, bend):
        super().__init__("-x**4 + 2*x**2 + x/2", [(-2, 2)], bend)
        self.calls, self.roots = [], Listed(self, places, rigour, cheap)

    def root_search(self):
        return self.roots

    def search_real(self, options):
        self.calls.append("real")
        return super().search_real(options)


@pytest.mark.parametrize(
    ("places", "rigour", "cheap", "bend", "calls", "optimality"),
    [
        ([LOW, HIGH], Rigour.PROOF, True, 50, ["roots"], "PROVED"),
        ([LOW, HIGH], Rigour.FLOATING_POINT, True, None, ["roots"], "NUMERICAL"),
        ([LOW], Rigour.GAP, True, None, ["roots", "real"], "UNKNOWN"),
        ([LOW], Rigour.GAP, True, 50, ["roots", "real"], "PROVED"),
        ([LOW, HIGH], Rigour.PROOF, False, 50, ["real"], "PROVED"),
        ([LOW, HIGH], Rigour.PROOF, False, None, ["real", "roots"], "PROVED"),
        ([LOW], Rigour.FLOATING_POINT, False, None, ["real", "roots"], "UNKNOWN"),
    ],
)
def test_each_route_runs_only_if_it_can_show_more(places, rigour, cheap, bend, calls, optimality):
    model = TwoModes(places, rigour, cheap, bend)
    fit = model.fit()
    assert model.calls == calls
    assert (fit.values[0], fit.optimality.name) == (pytest.approx(HIGH), optimality)


@pytest.mark.parametrize(("places", "optimality"), [([LOW, HIGH], "PROVED"), ([LOW], "UNKNOWN")])
def test_bounds_check_numerical_roots_once_and_only_when_asked(places, optimality):
    model = TwoModes(places, Rigour.FLOATING_POINT, True, 50)
    fit = model.fit()
    assert model.calls == ["roots"]
    assert fit.optimality.name == optimality
    assert fit.search.ceiling().bound == pytest.approx(model.loglik([HIGH]))
    assert model.calls == ["roots", "real"]


@pytest.mark.parametrize(("misses_failures", "outcome"), [(False, "INTERIOR"), (True, "NO_MAXIMUM")])
def test_roots_overrule_a_climb_that_lost_its_way(misses_failures, outcome):
    model = TwoModes([LOW, HIGH], Rigour.FLOATING_POINT, False, None)
    model.search_real = lambda options: no_maximum("It keeps rising.", supremum=np.nan, rigour=Rigour.GAP)
    model.roots.misses_failures = misses_failures
    assert model.fit().outcome.name == outcome


def test_a_fit_is_not_refused_for_its_paths():
    rows = np.random.default_rng(1).standard_normal((6, 3)) * [1, 5, 0.2]
    model = ae.models.Toeplitz(rows)
    assert model.fit(max_paths=2).llf == pytest.approx(model.fit().llf)


@pytest.mark.parametrize(
    ("supremum", "outcome"), [(0.0, "INTERIOR"), (np.nan, "INTERIOR"), (9, "NO_MAXIMUM")]
)
def test_a_point_above_a_doubtful_supremum_is_the_estimate(supremum, outcome):
    model = TwoModes([], Rigour.GAP, True, None)
    model.roots.search = lambda options: no_maximum("It may rise.", supremum=supremum, rigour=Rigour.GAP)
    assert model.fit().outcome.name == outcome


def test_a_root_that_no_climb_reaches_is_kept():
    model = TwoModes([HIGH], Rigour.GAP, True, None)
    model.formula.starts = lambda count, rng: np.full((count, 1), LOW)
    assert model.fit().values[0] == pytest.approx(HIGH)


def test_data_sets_share_their_roots_only_if_their_shapes_agree():
    samples = [[0.0, 1, 9], [0.0, 5], [1.0, 2, 4]]
    together = ae.models.CauchyLocation.fit_many(samples)
    assert [fit.llf for fit in together] == [ae.models.CauchyLocation(x).fit().llf for x in samples]


class Squares(FamilyRoots):
    """Of the two roots, the negative one is the higher but lies outside the region."""

    statistics, constants, paths, has_one_unknown = np.array([2.0]), np.zeros(1), 2, True

    def family_system(self):
        return ae.System.read(["x^2 - a"], "x", "a")

    def describe(self, points, statistics, constants):
        return Description(points, -points[0], points)


def test_interval_arithmetic_excludes_a_root_outside_the_region():
    outside, inside = Squares().search({}).candidates
    assert outside.enclosure() == EXCLUDED
    assert inside.enclosure() == pytest.approx([-(2**0.5)] * 2)
