import itertools
import json
import math
from fractions import Fraction

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import ConvexHull

from algestim import InputError
from algestim.parametric import Alignment, Circuit, Cone, convex_hull, newton_polytope, variables
from tests.parametric import brute

SQUARE = np.array([[0, 0], [2, 0], [0, 2], [2, 2], [1, 1]])


def flat_points(seed):
    """Lattice points, many of them coplanar, that span 0 to 5 dimensions of a larger space."""
    rng = np.random.default_rng(seed)
    dimension = seed % 6
    return rng.integers(3, size=(30, dimension)) @ rng.integers(-2, 3, size=(dimension, dimension + 1)) + 1


@pytest.mark.parametrize("seed", range(18))
def test_an_oracle_that_breaks_ties_at_random(seed):
    points, rng = flat_points(seed), np.random.default_rng(seed)

    def oracle(weights):
        scores = points @ weights
        index = rng.choice(np.flatnonzero(scores == scores.max()))
        return points[index], index

    polytope = newton_polytope(oracle, points.shape[1])
    assert polytope.vertices.tolist() == brute.vertices(points)
    assert polytope.dimension == np.linalg.matrix_rank(points - points[0])
    assert (points[list(polytope.witnesses)] == polytope.vertices).all()
    assert (points @ polytope.equations.T == polytope.levels).all()
    assert ((points @ polytope.normals.T).max(axis=0) == polytope.offsets).all()
    for normal, offset in zip(polytope.normals, polytope.offsets, strict=True):
        face = points[points @ normal == offset]
        assert np.linalg.matrix_rank(face - face[0]) == polytope.dimension - 1


@pytest.mark.parametrize("dimension", range(2, 7))
def test_facets_agree_with_qhull(dimension):
    points = np.random.default_rng(dimension).integers(4, size=(40, dimension))
    planes = np.unique(ConvexHull(points).equations.round(7), axis=0)
    assert len(convex_hull(points).facets) == len(planes)


@pytest.mark.parametrize("scale", [2**20, 2**31, 2**61, 10**40])
def test_nothing_overflows(scale):
    small = np.random.default_rng(0).integers(-3, 4, size=(25, 4))
    shear = np.array([[scale, 1, 0, 0], [0, scale + 1, 1, 0], [0, 0, scale + 2, 1], [1, 0, 0, scale]], object)
    points = small @ shear
    expected = sorted((convex_hull(small).vertices @ shear).tolist())
    assert convex_hull(points).vertices.tolist() == expected
    assert (
        newton_polytope(lambda weights: points[np.argmax(points @ weights)], 4).vertices.tolist() == expected
    )


@pytest.mark.parametrize("seed", range(12))
def test_normal_cones_and_ranges(seed):
    polytope, rng = convex_hull(flat_points(seed)), np.random.default_rng(seed)
    for index in range(len(polytope)):
        winner = polytope.winner(polytope.normal_cone(index).interior)
        assert (winner.index, winner.ties) == (index, ())
    for weights in rng.integers(-4, 5, size=(5, len(polytope.features))).tolist():
        scores = polytope.vertices @ weights
        best = np.flatnonzero(scores == scores.max()).tolist()
        winner = polytope.winner(weights)
        assert [*winner.ties, winner.index] == best
        assert [i for i in range(len(polytope)) if polytope.normal_cone(i).contains(weights)] == best
        for axis, ends in enumerate(winner.ranges.values()):
            for end, sign in zip(ends, (-1, 1), strict=True):
                probes = (
                    {end: True, end + sign * Fraction(1, 999): False}
                    if math.isfinite(end)
                    else {sign * 10**6: True}
                )
                for value, wins in probes.items():
                    moved = polytope.vertices @ [*weights[:axis], value, *weights[axis + 1 :]]
                    assert (moved[winner.index] == moved.max()) == wins


@pytest.mark.parametrize("seed", range(12))
def test_envelopes_against_linear_programs(seed):
    points = flat_points(seed)
    width = points.shape[1]
    rays = [*np.eye(width, dtype=int), *np.random.default_rng(seed).integers(-1, 4, size=(2, width))]
    rays = [ray for ray in rays if ray.sum() > 0]
    envelope = convex_hull(points, cone=rays)
    assert envelope.vertices.tolist() == brute.vertices(points, rays)
    for index, vertex in enumerate(envelope.vertices):
        cone = envelope.normal_cone(index)
        assert envelope.cone.contains(cone.interior, strictly=True)
        assert vertex @ cone.interior == (points @ cone.interior).max()
        assert not cone.contains(-envelope.cone.interior)


def test_ways_to_give_a_cone():
    circuit = Alignment("GATTACAG", "GCATGCA")
    spanned = Cone.spanned_by([[-1, 0, 0], [0, 0, -1], [0, -2, -1]], circuit.features)
    forms = [
        spanned,
        ["mismatches < 0", "gaps <= spaces/2 <= 0"],
        [[1, 0, 0], [0, 1, 0], [0, -0.5, 1], [1, 1, 0]],
    ]
    first, *others = (circuit.envelope(cone) for cone in forms)
    assert all(other.vertices.tolist() == first.vertices.tolist() for other in others)
    assert {str(each.cone) for each in (first, *others)} == {
        "spaces - 2*gaps >= 0\n-spaces >= 0\n-mismatches >= 0"
    }
    with pytest.raises(InputError, match="outside the envelope's cone"):
        first.winner([1, -1, -1])


@pytest.mark.parametrize(
    ("cone", "message"),
    [
        ([[1, 0]], "not pointed"),
        ([], "not pointed"),
        ("x1 < x2", "not pointed"),
        ([[1, 0], [-1, 0], [0, 1]], "no interior"),
        ([[1, 0], [0, 1], [-1, -1]], "no interior"),
        (["x1 < 1", "x2 < 0"], "does not describe a cone"),
        (["x1*x2 < 0"], "does not describe a cone"),
        ([[1, 0, 0]], "Expected 2"),
    ],
)
def test_bad_cones(cone, message):
    with pytest.raises(InputError, match=message):
        convex_hull(SQUARE, cone=cone)


def test_bad_oracles():
    counter = itertools.count()
    oracles = [
        (lambda weights: SQUARE[np.argmin(SQUARE @ weights)], "contradicts itself"),
        (lambda weights: SQUARE[next(counter) % 5], "contradicts itself"),
        (lambda weights: weights, "contradicts itself"),
        (lambda weights: [0.5, 1], "whole numbers"),
        (lambda weights: [1, 2, 3], "Expected 2 entries"),
        (lambda weights: None, "must be a list"),
        (SQUARE, "must be a function"),
    ]
    for oracle, message in oracles:
        with pytest.raises(InputError, match=message):
            newton_polytope(oracle, 2)


@pytest.mark.parametrize("gaps", [0, -1, 2])
def test_regions_tile_the_plane(gaps):
    polytope = Alignment("GATTACAGGT", "GCATGCATT").newton_polytope()
    area = 0
    for index, corners in polytope.regions(fixed={"gaps": gaps}, limits=((-6, 3), (-4, 1))).items():
        area += (
            sum(a[0] * b[1] - a[1] * b[0] for a, b in zip(corners, corners[1:] + corners[:1], strict=True))
            / 2
        )
        assert polytope.winner([*np.mean(corners, axis=0), gaps]).index == index
    assert area == 45


def test_tables_and_json():
    polytope = Alignment("GATTACAG", "GCATGCA").newton_polytope()
    row = polytope.to_frame().iloc[polytope.index([3, 1, 1])]
    assert polytope.winner(row.weights).witness == row.witness == ("GATTACAG", "GCATGCA-")
    assert json.loads(json.dumps(polytope.to_dict()))["witnesses"][row.name] == list(row.witness)
    winner = polytope.winner([-7, -3, -5])
    assert winner.to_frame().loc["mismatches"].tolist() == [3, -7, -8, 0]
    assert json.loads(json.dumps(winner.to_dict(), allow_nan=False))["ranges"]["gaps"] == [None, -4]


def test_pictures_treat_names_as_plain_text():
    polytope = convex_hull(SQUARE, [r"$\oops$", "y"])
    polygon, plane = polytope.plot(), polytope.plot_regions()
    for figure in (polygon, plane):
        figure.canvas.draw()
        assert sorted(text.get_text() for text in figure.axes[0].texts) == ["0", "1", "2", "3"]
        plt.close(figure)


@pytest.mark.parametrize(
    "cone",
    [
        "matches > 0, mismatches < 0, gaps < spaces < 0",
        "6*gaps < spaces < 5*gaps, 8*gaps < mismatches < 7*gaps, 0 < matches < -gaps",
    ],
)
def test_an_envelopes_default_plane_passes_through_its_cone(cone):
    envelope = Alignment("GATTACAGT", "GCATGCA", ["matches", "mismatches", "spaces", "gaps"]).envelope(cone)
    assert envelope.winner(envelope.cone.interior).index in envelope.regions()


def test_a_misspelt_cone_gets_the_choices():
    with pytest.raises(InputError, match="neither 'negative', 'positive'"):
        convex_hull([[0, 1]], cone="neg")


def test_labels_are_matched():
    points = pd.DataFrame({"a": [0, 5, 0], "b": [0, 0, 1]})
    assert convex_hull(points, ["b", "a"]).vertices.tolist() == [[0, 0], [0, 5], [1, 0]]
    cone = pd.DataFrame({"b": [0, 1], "a": [-1, 0]})  # a > 0 and b < 0
    assert convex_hull(points, cone=cone).vertices.tolist() == [[5, 0]]
    with pytest.raises(InputError, match="labelled"):
        Circuit(sum(variables("a b"))).viterbi(pd.Series([1, 2], [1, 0]))
