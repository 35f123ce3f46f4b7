"""Families: the correlation model's generic solve and its data sets, and how both scale."""

import json
import os
import tempfile
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

import algestim as ae
from benchmarks.harness import SHARED, Row, best_time, yardstick

PEER = "HomotopyContinuation.jl"
OBSERVATIONS = 20


def correlation_system(size: int) -> ae.System:
    """R - S = RΛR, with the upper triangle of S as parameters."""
    return ae.models.Correlation(ae.Covariance(np.eye(size), OBSERVATIONS)).root_search().family_system()


def covariances(size: int, count: int, seed: int = 0) -> NDArray[np.float64]:
    """Simulated: each from 20 standard normal rows."""
    samples = np.random.default_rng(seed).normal(size=(count, OBSERVATIONS, size))
    return np.asarray(samples.swapaxes(1, 2) @ samples / OBSERVATIONS)


def triangles(matrices: NDArray[np.float64]) -> NDArray[np.float64]:
    return matrices[:, *np.triu_indices(matrices.shape[1])]


@contextmanager
def no_stored_solutions() -> Iterator[None]:
    """An empty cache. Kernels must be loaded already, or they would be compiled again."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, ALGESTIM_CACHE=str(Path(folder))),
    ):
        yield


def generic_seconds(system: ae.System, degree: int, **options: Any) -> float:
    """The median over seeds, since monodromy's luck varies."""

    def solve(seed: int) -> None:
        assert ae.Family(system, seed=seed, workers=1, **options).degree == degree

    with no_stored_solutions():
        return median(best_time(partial(solve, seed), repeats=1) for seed in range(9))


def peak_bytes(family: ae.Family, rows: NDArray[np.float64]) -> tuple[int, int]:
    """The most memory held during a run, and what its results need."""
    tracemalloc.start()
    many = family.solve_many(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, many.points.nbytes + many.radii.nbytes + many.is_real.nbytes


def measure() -> Iterator[Row]:
    peers = json.loads((SHARED / "reference" / "speed.json").read_text())["families"]
    ae.Family(correlation_system(3), workers=1).solve([1, 1, 1, 1, 1, 1])
    for size, target in ((3, 5), (4, 8)):
        peer, system, name = (
            peers[f"correlation-{size}"],
            correlation_system(size),
            f"correlation {size}×{size}",
        )
        each = peer["peer_per_data_set_in_yardsticks"] * yardstick()
        generic = (
            peer["homotopycontinuation_monodromy_s"] * each / peer["homotopycontinuation_per_data_set_s"]
        )
        known = generic_seconds(system, peer["roots"], bound=peer["roots"])
        yield Row(f"{name}, generic solve", known, PEER, generic, 2, "both stop at the known count")
        tested = generic_seconds(system, peer["roots"])
        yield Row(
            f"{name}, generic solve, not told the count", tested, PEER, generic, 2, "the peer knows the count"
        )
        family, matrices = ae.Family(system, workers=1).prepare(), covariances(size, 200)
        ours = best_time(partial(family.solve_many, triangles(matrices)))
        yield Row(f"{name}, solve_many, each of 200", ours / 200, PEER, each, target)
        yield Row(f"{name}, solve", best_time(partial(family.solve, triangles(matrices)[0])))
        yield Row(f"{name}, from the cache", best_time(lambda s=system: ae.Family(s, workers=1).degree))
    family, rows = ae.Family(correlation_system(3), workers=1).prepare(), triangles(covariances(3, 30_000))
    few, many = (best_time(partial(family.solve_many, part), 2) for part in (rows[:3000], rows))
    (small, small_need), (large, need) = peak_bytes(family, rows[:3000]), peak_bytes(family, rows)
    note = (
        f"{need / 1e6:.0f} MB of results and {(large - need) / 1e6:.0f} MB more at the peak; "
        f"for 3,000, {small_need / 1e6:.0f} and {(small - small_need) / 1e6:.0f} MB"
    )
    yield Row("correlation 3×3, 30,000 data sets", many, "ten times 3,000", 10 * few, 0.9, note)
    large_family = ae.Family(correlation_system(5), workers=1)
    with no_stored_solutions():
        yield Row("correlation 5×5, generic solve, not told the count", best_time(large_family.prepare, 1))
    each = best_time(partial(large_family.solve_many, triangles(covariances(5, 20))), 1) / 20
    yield Row("correlation 5×5, solve_many, each of 20", each)
