import contextlib
import math
from itertools import combinations, product
from math import factorial, prod

import flint
import numpy as np
import pytest
from scipy.spatial import ConvexHull

from algestim.homotopy.monomial_bound import MonomialBound
from algestim.homotopy.start.cells import (
    binomial_roots,
    enumeration,
    layout,
    log_mixed_volume,
    mixed_cells,
    powers,
)
from algestim.homotopy.start.cells.vertices import midpoints
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError


def cyclic(n):
    windows = [np.array([np.roll(np.arange(n) < k, s) for s in range(n)], int) for k in range(1, n)]
    return [*windows, np.array([[1] * n, [0] * n])]


def dense(n, degree):
    return np.array([point for point in product(range(degree + 1), repeat=n) if sum(point) <= degree])


def segments(edges):
    return [np.array([np.maximum(edge, 0), np.maximum(-edge, 0)]) for edge in edges]


def random_supports(rng, n, top, most):
    return [np.unique(rng.integers(0, top + 1, (rng.integers(2, most + 1), n)), axis=0) for _ in range(n)]


def cells_of(supports, seed=0):
    return mixed_cells(supports, np.random.default_rng(seed))


def by_inclusion_exclusion(supports):
    """The mixed volume from the volumes of all Minkowski sums, each an exact integer over n!."""
    n, total = len(supports), 0
    for size in range(1, n + 1):
        for chosen in combinations(supports, size):
            points = np.unique([sum(terms) for terms in product(*chosen)], axis=0)
            if np.linalg.matrix_rank(points - points[0]) == n:
                total += (-1) ** (n - size) * round(ConvexHull(points).volume * factorial(n))
    return total // factorial(n)


def assert_true_cells(subdivision):
    points, pairs = subdivision.points, subdivision.pairs
    assert (subdivision.owners[pairs] == np.arange(points.shape[1])[:, None]).all()
    assert len(np.unique(np.sort(pairs), axis=0)) == len(pairs)
    for pair, normal, volume, power in zip(
        pairs, subdivision.normals, subdivision.volumes, powers(subdivision, slice(None)), strict=True
    ):
        assert abs(flint.fmpz_mat((points[pair[:, 1]] - points[pair[:, 0]]).tolist()).det()) == int(volume)
        values = points @ normal + subdivision.lifting
        assert np.allclose(power, values - values[pair[subdivision.owners, 1]], rtol=0, atol=1e-7)
        assert set(np.flatnonzero(power <= 0)) == set(np.flatnonzero(power == 0)) == set(pair.flat)


def assert_true_roots(subdivision, rng, paths):
    coefficients = np.exp(2j * np.pi * rng.random(len(subdivision.points)))
    cells, roots = binomial_roots(subdivision, coefficients, paths)
    pairs = subdivision.pairs[cells]
    terms = coefficients[pairs] * np.exp(
        1j * (subdivision.points[pairs] * np.angle(roots)[:, None, None]).sum(3)
    )
    assert np.abs(terms.sum(axis=2)).max() < 2e-14 * subdivision.points.sum(axis=1).max()
    assert np.allclose(np.abs(roots), 1, rtol=1e-15)
    assert len(np.unique(np.column_stack([cells, roots.view(float).round(9) + 0.0]), axis=0)) == len(paths)
    return cells


@pytest.mark.parametrize(
    ("n", "volume"), [(3, 6), (4, 16), (5, 70), (6, 156), (7, 924), (8, 2560), (10, 35940)]
)
def test_cyclic_systems_have_their_published_mixed_volumes(n, volume):
    assert {cells_of(cyclic(n), seed).mixed_volume for seed in range(10)} == {volume}


@pytest.mark.parametrize(
    ("n", "top", "most"), [(2, 3, 9), (2, 3000, 30), (3, 1, 4), (3, 4, 7), (3, 2000, 6), (4, 2, 4)]
)
def test_random_supports_agree_with_inclusion_exclusion(n, top, most):
    rng = np.random.default_rng([n, top])
    for _ in range(25):
        supports = random_supports(rng, n, top, most)
        subdivision = mixed_cells(supports, rng)
        assert subdivision.mixed_volume == by_inclusion_exclusion(supports)
        assert_true_cells(subdivision)


@pytest.mark.parametrize("n", [7, 8, 9, 16, 17])
def test_mixed_volume_survives_a_change_of_lattice_basis_and_of_order(n):
    rng = np.random.default_rng(n)
    units = np.eye(n, dtype=int)
    supports = [np.unique([unit, 0 * unit, *(rng.random((3, n)) < 3 / n)], axis=0) for unit in units[:6]]
    supports += segments(2 * units[6:])
    shear = units + np.triu(rng.random((n, n)) < 0.2, 1)
    sheared = mixed_cells([support @ shear for support in supports[::-1]], rng)
    assert sheared.mixed_volume == mixed_cells(supports, rng).mixed_volume > 0
    assert_true_cells(sheared)


@pytest.mark.parametrize(
    ("supports", "volume"),
    [
        ([[[3], [5000], [17]]], 4997),
        ([[[4]]], 0),
        ([[[0, 0], [1, 1]], [[2, 5]]], 0),
        ([[[0, 0], [1, 1]], [[0, 1], [2, 3], [3, 4]]], 0),
        ([[[0, 0, 0], [1, 0, 0], [0, 1, 0]]] * 3, 0),
    ],
)
def test_flat_and_tiny_supports(supports, volume):
    subdivision = cells_of([np.array(support) for support in supports])
    assert subdivision.mixed_volume == volume
    assert powers(subdivision, slice(None)).shape == (len(subdivision.volumes), sum(map(len, supports)))
    coefficients = np.ones(len(subdivision.points), complex)
    assert binomial_roots(subdivision, coefficients, np.arange(volume))[1].shape == (volume, len(supports))


def test_dense_supports_make_one_cell_of_bezout_volume():
    subdivision = cells_of([dense(4, degree) for degree in (5, 6, 7, 8)])
    assert subdivision.volumes.tolist() == [5 * 6 * 7 * 8]
    assert_true_cells(subdivision)


def test_an_eigenvalue_problem_with_sixty_unknowns():
    units = np.eye(60, dtype=int)
    rows = [np.array([*units[max(i - 1, 1) : i + 2], units[i] + units[0]]) for i in range(1, 60)]
    subdivision = cells_of([*rows, np.array([*units[1:], 0 * units[0]])])
    assert subdivision.mixed_volume == 59
    assert_true_cells(subdivision)
    assert_true_roots(subdivision, np.random.default_rng(0), np.arange(59))


def test_midpoints_are_found_in_their_own_support_only():
    points = np.array([[0, 0], [1, 1], [2, 2], [2, 0], [1, 0], [0, 0], [1, 1], [3, 2]])
    assert np.flatnonzero(midpoints(points, np.array([0, 5, 8]))).tolist() == [1, 4]


def test_a_tied_lifting_is_drawn_again():
    class FirstLiftingFlat(np.random.Generator):
        draws = 0

        def random(self, size):
            self.draws += 1
            return np.full(size, 0.5) if self.draws == 1 else super().random(size)

    rng = FirstLiftingFlat(np.random.PCG64(0))
    subdivision = mixed_cells(cyclic(5), rng)
    assert (rng.draws, subdivision.mixed_volume) == (2, 70)
    assert_true_cells(subdivision)


def test_rounding_never_decides_a_near_tie():
    """Thirtieths are not doubles, so these liftings tie to within rounding."""

    class Coarse(np.random.Generator):
        draws = 0

        def random(self, size):
            self.draws += 1
            return self.integers(1, 30, size) / 30 if self.draws < 10 else super().random(size)

        def uniform(self, low, high, size):
            return (
                low + self.integers(0, 30, size) / 30 * (high - low)
                if self.draws < 10
                else super().uniform(low, high, size)
            )

    redrawn = 0
    for seed in range(60):
        subdivision = mixed_cells(cyclic(5), rng := Coarse(np.random.PCG64(seed)))
        assert subdivision.mixed_volume == 70
        redrawn += rng.draws > 1
    assert redrawn > 10


def test_pauses_and_a_growing_stack_change_nothing(monkeypatch):
    whole, calls = cells_of(cyclic(6)), []
    monkeypatch.setattr(layout, "_FIRST_DEPTH", 1)
    monkeypatch.setattr(enumeration, "_CELLS_PER_SLICE", 1)
    monkeypatch.setattr(enumeration, "_SLICES", (1e-6, 1e-6))
    monkeypatch.setattr(enumeration, "check", lambda: calls.append(1))
    assert np.array_equal(cells_of(cyclic(6)).pairs, whole.pairs)
    assert len(calls) > len(whole.pairs)


def test_a_budget_and_a_check_end_a_hopeless_search(monkeypatch):
    for size, volume in ((20, math.factorial(20)), (5, 70)):
        polynomials = [dict.fromkeys(map(tuple, np.array(support).tolist())) for support in cyclic(size)]
        bound = MonomialBound(polynomials, np.random.default_rng(0))
        bound.advance(0.005, Work())
        assert bound.count == volume
    monkeypatch.setattr(enumeration, "check", [1, 2, 3].pop)
    with pytest.raises(IndexError):
        cells_of(cyclic(20))


def test_huge_volumes_are_exact_or_refused():
    degrees = [1009, 1013, 1019, 1021]
    subdivision = cells_of(segments(np.diag(degrees)))
    assert subdivision.mixed_volume == prod(degrees)
    with pytest.raises(InputError, match="too large"):
        binomial_roots(subdivision, np.ones(8, complex), np.arange(3))
    with pytest.raises(InputError, match="too large"):
        cells_of(segments(np.diag(degrees * 2)))


@pytest.mark.parametrize(("n", "top"), [(1, 900), (2, 40), (3, 6), (5, 2)])
def test_each_path_starts_at_its_own_root(n, top):
    rng = np.random.default_rng(n)
    for _ in range(10):
        subdivision = mixed_cells(random_supports(rng, n, top, 5), rng)
        if subdivision.mixed_volume:
            cells = assert_true_roots(subdivision, rng, rng.permutation(subdivision.mixed_volume))
            assert np.array_equal(np.bincount(cells), subdivision.volumes)


@pytest.mark.parametrize(("n", "top"), [(2, 5000), (3, 500), (8, 4), (20, 1)])
def test_roots_of_large_cells_stay_accurate(n, top):
    rng = np.random.default_rng(n)
    for _ in range(10):
        subdivision = mixed_cells(segments(rng.integers(-top, top + 1, (n, n))), rng)
        assert_true_roots(subdivision, rng, rng.choice(subdivision.mixed_volume, 50, replace=False))


def test_chunks_of_paths_give_the_same_roots():
    subdivision = cells_of(cyclic(5))
    coefficients = np.exp(1j * np.arange(len(subdivision.points)))
    _, whole = binomial_roots(subdivision, coefficients, np.arange(70))
    chunks = [binomial_roots(subdivision, coefficients, paths)[1] for paths in np.array_split(range(70), 9)]
    assert np.array_equal(np.concatenate(chunks), whole)
    with pytest.raises(IndexError):
        binomial_roots(subdivision, coefficients, np.array([70]))


def test_volumes_near_the_limit_of_floats_are_exact_or_refused():
    rng, answers = np.random.default_rng(0), 0
    for top in np.geomspace(50, 5000, 200).astype(int):
        edges = rng.integers(-top, top, (4, 4))
        with contextlib.suppress(InputError):
            volume = mixed_cells(segments(edges), rng).mixed_volume
            assert volume == abs(flint.fmpz_mat(edges.tolist()).det())
            answers += 1
    assert 100 < answers < 200


@pytest.mark.parametrize(
    ("supports", "volume"),
    [(cyclic(9), 11016), ([dense(5, 3)] * 5, 243), (segments(np.ones((2, 2), int)), 0)],
)
def test_an_estimate_is_near_the_mixed_volume(supports, volume):
    for seed in range(3):
        estimate = np.exp(log_mixed_volume(supports, 400, np.random.default_rng(seed)))
        assert volume / 1.5 <= estimate <= volume * 1.5
