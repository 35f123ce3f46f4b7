"""`ae.solve`, from text to certified roots, beside recorded peers and the engines that are installed."""

import json
import os
import statistics
import time
from collections.abc import Iterator
from functools import partial

import algestim as ae
from benchmarks import systems
from benchmarks.harness import SHARED, Row, best_time, yardstick
from benchmarks.peers import engine_seconds

SEEDS = range(5)
CASES = json.loads((SHARED / "reference" / "speed.json").read_text())["systems"]
KINDS = {
    "dense, 3 cubics": systems.dense(3, 3),
    "dense, 5 quadrics": systems.dense(5, 2),
    "dense, 6 cubics": systems.dense(6, 3),
    "dense, 2 of degree 20": systems.dense(2, 20),
    "multilinear, 5 players": systems.multilinear(5),
    "multilinear, 6 players": systems.multilinear(6),
    "bilinear, 3 and 3": systems.bilinear(3, 3),
    "bilinear, 5 and 5": systems.bilinear(5, 5),
    "sparse, 4 unknowns": systems.sparse(4, 4, 3),
    "sparse, 8 unknowns": systems.sparse(8, 4, 4),
    "katsura-5": systems.katsura(5),
    "cyclic-5": systems.cyclic(5),
}


def ours(equations: list[str], variables: list[str] | None = None) -> tuple[float, int]:
    """The median over seeds of the CPU time on one thread, and the number of roots, all certified."""
    results = [ae.solve(equations, variables, seed=seed, workers=1) for seed in SEEDS]
    (count,) = {len(roots) for roots in results}
    assert all(roots.certified.all() for roots in results)
    jobs = (partial(ae.solve, equations, variables, seed=seed, workers=1) for seed in SEEDS)
    return statistics.median(best_time(job, repeats=2) for job in jobs), count


def recorded() -> Iterator[Row]:
    rows = []
    for case in CASES:
        seconds, count = ours(case["equations"], case["variables"])
        assert count == case["roots"]
        peer = "HOM4PS2" if case["hom4ps2_s"] < case["homotopycontinuation_s"] else "HomotopyContinuation.jl"
        theirs = case["fastest_peer_in_yardsticks"] * yardstick()
        target = 5 if case["id"].startswith("katsura") else 2
        rows.append(Row(case["id"], seconds, f"{peer}, recorded", theirs, target, f"{count:,} roots"))
        yield rows[-1]
    mean, theirs = (
        statistics.geometric_mean(times)
        for times in zip(*((r.seconds, r.baseline_seconds or 0) for r in rows), strict=True)
    )
    yield Row("geometric mean", mean, "fastest peers", theirs, 9, f"yardstick {yardstick():.3f} s")


def measure() -> Iterator[Row]:
    yield from recorded()
    katsura = systems.katsura(10)
    yield Row("katsura-10", ours(katsura)[0], "phc -b", engine_seconds("phcpack", katsura), 5)
    peer, name = ("hom4ps2", "HOM4PS2") if os.environ.get("ALGESTIM_HOM4PS2") else ("phcpack", "phc -b")
    for kind, equations in KINDS.items():
        seconds, count = ours(equations)
        theirs = engine_seconds(peer, equations, 3 if count < 100 else 1)
        yield Row(kind, seconds, name, theirs, 2, f"{count:,} roots")
    # Sparse systems differ widely: some have huge roots, which total degree reaches late.
    for unknowns in (4, 5):
        drawn = [systems.sparse(unknowns, 4, 3, seed) for seed in range(1, 21)]
        seconds = statistics.mean(best_time(partial(ae.solve, each, workers=1)) for each in drawn)
        theirs = statistics.mean(engine_seconds(peer, each, 2) for each in drawn)
        yield Row(f"sparse, {unknowns} unknowns, mean of 20 systems", seconds, name, theirs, 2)
    for case in (case for case in CASES if case["id"].startswith("katsura")):
        job = partial(ae.solve, case["equations"], case["variables"])
        one, two = (best_time(partial(job, workers=k), 5, time.perf_counter) for k in (1, 2))
        yield Row(f"{case['id']}, two threads", two, "one thread", one, 1.7, "wall time")
    began = time.perf_counter()
    roots = ae.solve(systems.katsura(16), workers=2, progress=False)
    note = f"{roots.certified.sum():,} certified roots; wall time"
    yield Row("katsura-16, two threads", time.perf_counter() - began, note=note)
