from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import algestim as ae
from algestim.roots.family import cache
from algestim.roots.family import family as module
from tests.roots.family.cases import CIRCLE, assert_identical, correlation, covariances, family


@pytest.fixture
def solves(monkeypatch):
    calls, solve = [], module.solve_generic
    monkeypatch.setattr(module, "solve_generic", lambda *arguments: calls.append(1) or solve(*arguments))
    return calls


def test_a_stored_solution_gives_the_same_results(solves):
    first, second = (correlation(3).solve_many(covariances(3, 20)) for _ in range(2))
    assert len(solves) == 1
    assert_identical(second, first)


def test_the_key_is_the_content(solves):
    for equations, degree in ((["x**2 = a", "y = 1/(x + 1)"], 2), (["x**2 = a", "y = 1/(x + y)"], 4)) * 2:
        assert family(equations, "x y", "a").degree == degree
    assert len(solves) == 2
    assert correlation(3, bound=15).completeness is ae.Completeness.PROVED
    assert correlation(3).completeness is ae.Completeness.NUMERICAL


def rewrite(path, **changes):
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    np.savez(path, **arrays | {name: change(arrays[name]) for name, change in changes.items()})


def restore(path, change):
    """Wrong roots under a right checksum."""
    generic = correlation(3)._solved()
    cache.save(path, replace(generic, start=replace(generic.start, points=change(generic.start.points))))


def swap_in_another(path):
    family(*CIRCLE).prepare()
    (other,) = set(path.parent.iterdir()) - {path}
    other.replace(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:900]),
        lambda path: path.write_bytes(path.read_bytes()[:900] + b"\7" * 8 + path.read_bytes()[908:]),
        lambda path: rewrite(path, points=lambda points: points[1:]),
        lambda path: rewrite(path, by_cells=np.logical_not),
        lambda path: rewrite(path, points=lambda points: points.astype(object)),
        lambda path: restore(path, lambda points: points * np.nan),
        lambda path: restore(path, lambda points: points[[1, *range(1, 15)]]),
        swap_in_another,
    ],
)
def test_a_damaged_file_is_replaced(stored, solves, damage):
    expected = correlation(3).solve_many(covariances(3, 2))
    (path,) = stored.iterdir()
    damage(path)
    solves.clear()
    for _ in range(2):
        assert_identical(correlation(3).solve_many(covariances(3, 2)), expected)
    assert len(solves) == 1


def test_a_cache_that_cannot_be_written(stored):
    stored.write_text("a file, where the folder should be")
    assert correlation(3).degree == 15


@pytest.mark.parametrize("obstacle", [Path.mkdir, lambda path: path.symlink_to(path)])
def test_something_else_in_place_of_the_file(stored, obstacle):
    family(*CIRCLE).prepare()
    (path,) = stored.iterdir()
    path.unlink()
    obstacle(path)
    assert family(*CIRCLE).degree == 4


def test_concurrent_writers(stored, solves):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: correlation(3).degree, range(4))) == [15] * 4
    solves.clear()
    assert (correlation(3).degree, solves, len(list(stored.iterdir()))) == (15, [], 1)
