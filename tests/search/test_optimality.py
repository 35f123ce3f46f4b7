"""The decision on optimality: each rigorous step, when it fails, must cost the proof."""

import math

import numpy as np
import pytest
from flint import arb

from algestim.roots.evidence import Completeness
from algestim.search.candidates import EXCLUDED, Candidate, Search, coverage_by, enclose
from algestim.search.evidence import Ceiling, Rigour, Starts, Step, rigour_of
from algestim.search.optimality import judge
from algestim.search.statuses import Kind, Optimality


def point(loglik, bounds=None, **more):
    return Candidate(np.zeros(1), loglik, bounds=bounds and (lambda: bounds), **more)


def search_of(candidates, rigour, **more):
    return Search(candidates, [Step(rigour, "They were sought.")], **more)


def verdict(*candidates, rigour=Rigour.PROOF, ties=1, kind=Kind.MAXIMUM, concave=math.inf, **more):
    return judge(search_of(candidates, rigour, **more), candidates[:ties], lambda _: kind, lambda: concave)


BEST = point(1.0, (0.999, 1.001))


@pytest.mark.parametrize(
    "rival, claim",
    [
        (point(0.5, (0.4, 0.6)), "PROVED"),
        (point(0.99, (0.9, 0.9995)), "NUMERICAL"),  # the enclosures overlap
        (point(0.5), "NUMERICAL"),  # no enclosure
        (point(2.0, EXCLUDED, admissible=False), "PROVED"),
        (point(2.0, (-math.inf, 2.1), admissible=False), "NUMERICAL"),  # it may be admissible after all
        (point(1.0, (0.999, 1.001), mirror=True), "PROVED"),
    ],
)
def test_rivals_are_compared_by_intervals(rival, claim):
    assert verdict(BEST, rival).optimality.name == claim


def test_an_estimate_without_an_enclosure_is_not_proved():
    assert verdict(point(1.0)).optimality is Optimality.NUMERICAL
    assert verdict(point(1.0), unrivalled=True).optimality is Optimality.PROVED


def test_the_weakest_step_decides():
    claims = [verdict(BEST, rigour=rigour).optimality.name for rigour in Rigour]
    assert claims == ["UNKNOWN", "NUMERICAL", "PROVED"]
    assert verdict(BEST, BEST, ties=2).optimality is Optimality.NUMERICAL
    assert verdict(BEST, rigour=Rigour.FLOATING_POINT, kind=Kind.SADDLE).optimality is Optimality.UNKNOWN


def test_starts_alone_show_nothing():
    assert rigour_of([Starts(10**6, 1, 10**6)]) is Rigour.GAP
    assert rigour_of([Starts(100, 1, 100), Step(Rigour.PROOF, "")]) is Rigour.PROOF


def test_concavity_needs_the_whole_enclosure_above_its_level():
    assert verdict(BEST, rigour=Rigour.GAP, concave=0.9).optimality is Optimality.PROVED
    assert verdict(BEST, rigour=Rigour.GAP, concave=0.9995).optimality is Optimality.UNKNOWN


@pytest.mark.parametrize(
    "rigour, bounds, ceiling, claim",
    [
        (Rigour.GAP, (1 - 1e-9, 1), (1 + 1e-7, 1), "PROVED"),
        (Rigour.GAP, (1 - 1e-9, 1), (1 + 1e-5, 1), "UNKNOWN"),
        (Rigour.GAP, (1 - 1e-5, 1), (1 + 1e-7, 1), "UNKNOWN"),
        (Rigour.FLOATING_POINT, (1 - 1e-9, 1), (3, 1), "NUMERICAL"),
        (Rigour.FLOATING_POINT, (1 - 1e-9, 1), (2, 2), "UNKNOWN"),  # the tree found a higher point
    ],
)
def test_a_ceiling_proves_only_what_reaches_it(rigour, bounds, ceiling, claim):
    found = verdict(point(1.0, bounds), rigour=rigour, ceiling=lambda: Ceiling(*ceiling, 9, "boxes", False))
    assert (found.optimality.name, found.llf_bound) == (claim, ceiling[0])


def test_only_a_proof_bounds_the_likelihood():
    assert 1 <= verdict(BEST).llf_bound < 1.00001
    assert verdict(BEST, rigour=Rigour.FLOATING_POINT).llf_bound == math.inf


def test_concavity_proves_nothing_of_a_point_that_may_not_be_critical():
    climbed = point(1.0, (0.999, math.inf))
    assert verdict(climbed, rigour=Rigour.GAP, concave=0.9).optimality is Optimality.UNKNOWN


def test_an_enclosure_holds_its_ball_and_trusts_no_doubtful_margin():
    low, high = enclose(arb(1, 0.5), [arb(1, 0.5)])
    assert low < 0.5 and high > 1.5
    assert enclose(arb(1, 0.5), [arb(0, 1e-9)]) == (-math.inf, high)
    assert enclose(arb(1, 0.5), [arb(-1, 0.5)]) == EXCLUDED


def test_roots_cover_the_region_no_more_firmly_than_they_are_complete():
    assert {claim.name: coverage_by(claim).rigour for claim in Completeness} == {
        "PROVED": Rigour.PROOF,
        "NUMERICAL": Rigour.FLOATING_POINT,
        "INCOMPLETE": Rigour.GAP,
    }
