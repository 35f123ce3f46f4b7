"""Counting roots by monodromy: told the count and not, beside recorded peers; and two large counts."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import algestim as ae
from benchmarks.counts import FAMILIES, moments, scattering
from benchmarks.families import no_stored_solutions
from benchmarks.harness import SHARED, Row, best_time, yardstick
from benchmarks.solve_wide import family_seconds

CASES = {case["id"]: case for case in json.loads((SHARED / "reference" / "speed-wide.json").read_text())}
LARGE = {"moments of 4 normals": (partial(moments, 4), 10_350 * 24)}
LARGE["scattering of 8 points in a plane"] = partial(scattering, 3, 8), 188_112
LIMIT_SECONDS = 900


def beside_peers() -> Iterator[Row]:
    for name in ("scattering, 9 points", "cycle of 5"):  # loads the kernels
        family = FAMILIES[name][0](workers=1)
        family.solve(range(1, len(family.parameters) + 1))
    for name in ("chy-9", "moments-3", "steiner"):
        case = CASES[name]
        told, untold, peer = (
            family_seconds(case, case["bound"]),
            family_seconds(case, None),
            case["fastest_peer"],
        )
        yield Row(
            f"{name}, told", told, f"{peer}, recorded", case["fastest_peer_in_yardsticks"] * yardstick(), 2
        )
        if recorded := CASES.get(f"{name}-untold"):
            theirs = recorded["fastest_peer_in_yardsticks"] * yardstick()
            yield Row(f"{name}, not told", untold, f"{peer}, recorded", theirs, 3)
        yield Row(f"{name}, not told", untold, "five times as long as told", 5 * told, 1)


def beside_told() -> Iterator[Row]:
    def seconds(make: Callable[..., ae.Family], bound: int | None) -> float:
        families = (make(bound=bound, seed=seed, workers=1) for seed in range(3))
        with no_stored_solutions():
            return median(best_time(family.prepare, repeats=1) for family in families)

    for name, (make, count) in FAMILIES.items():
        yield Row(name, seconds(make, None), "five times as long as told", 5 * seconds(make, count), 1)


def measure() -> Iterator[Row]:
    yield from beside_peers()
    yield from beside_told()
    for name, (make, count) in LARGE.items():
        family, began = make(workers=2), time.process_time()
        with no_stored_solutions():
            seconds = best_time(family.prepare, 1, time.monotonic)
        assert family.degree == count and family.completeness is ae.Completeness.NUMERICAL
        note = f"{count:,} roots; two threads by the clock, {time.process_time() - began:.0f} s of CPU"
        yield Row(name, seconds, "the limit", LIMIT_SECONDS, 1, note)
