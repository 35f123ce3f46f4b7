"""Systems and families of other kinds than the tuned ones, beside recorded peers and installed ones."""

import json
import secrets
import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

import algestim as ae
from benchmarks import systems
from benchmarks.families import no_stored_solutions
from benchmarks.harness import SHARED, Row, best_time, yardstick
from benchmarks.peers import engine_seconds, installed_peer

CASES = json.loads((SHARED / "reference" / "speed-wide.json").read_text())
# Each is drawn anew in every run. With it come its number of isolated roots, and whether it has curves.
KINDS = {
    "surplus equations": (systems.minors, 80, False),
    "one unknown, degree 1,000": (partial(systems.one_unknown, 1000), 1000, False),
    "all roots real, degree 300": (partial(systems.real_roots, 300), 300, False),
    "multiple roots": (systems.double_roots, 27, False),
    "a curve beside points": (systems.curve_beside_points, 12, True),
    "oscillators": (partial(systems.kuramoto, 5), 70, False),
    "many diverging paths": (systems.shared_leading_form, 54, False),
    "two cubics": (partial(systems.dense, 2, 3), 9, False),
    "three quadrics": (partial(systems.dense, 3, 2), 8, False),
}
# These have no peer that finds all roots, so they are held against a time in seconds.
LIMITS = {"fourbar": 0.7, "tritangents": 5.0, "chebyshev-500": 2.0}
_PATIENCE = 10  # a peer is stopped after this many times our time, and 2 s more


def _ours(equations: list[str], count: int, curves: bool, variables: list[str] | None = None) -> float:
    def job() -> None:
        roots = ae.solve(equations, variables, workers=1)
        assert roots.completeness is not ae.Completeness.INCOMPLETE, equations
        assert (len(roots), roots.positive_dimensional) == (count, curves), equations

    first = best_time(job, 1)
    return first if first > 1 else min(first, best_time(job, 3 if first > 0.1 else 10))


def family_seconds(case: dict[str, Any], bound: int | None) -> float:
    """Of the generic solve. It is the median over seeds, since monodromy's luck varies."""
    orders = case.get("symmetries")
    symmetries = (lambda points: [points[:, order] for order in orders]) if orders else None

    def job(seed: int) -> None:
        system = ae.System.read(case["equations"], case["variables"], case["parameters"])
        family = ae.Family(system, bound=bound, symmetries=symmetries, seed=seed, workers=1)
        assert family.degree == case["roots"], case["id"]

    with no_stored_solutions():
        return statistics.median(best_time(partial(job, seed), repeats=1) for seed in range(3))


def _row(case: dict[str, Any]) -> Row:
    """The fastest peer counts, whether it was recorded or runs now."""
    name, note, installed = case["id"], f"{case['roots']:,} roots", None
    if "parameters" in case:
        seconds = family_seconds(case, case.get("bound"))
    else:
        curves = case.get("positive_dimensional", name == "tritangents")
        seconds = _ours(case["equations"], case["roots"], curves, case["variables"])
        installed = None if curves else installed_peer(case["equations"], 2 + _PATIENCE * seconds)
    note += f"; {installed[0]} takes {installed[1]:.3g} s here" if installed else ""
    if name in LIMITS:
        return Row(name, seconds, "the limit", LIMITS[name], 1, note)
    peer = f"{case['fastest_peer']}, recorded", case["fastest_peer_in_yardsticks"] * yardstick()
    fastest = min(peer, installed or peer, key=lambda each: each[1])
    return Row(name, seconds, *fastest, 1 if case["kind"] == "small" else 2, note)


def recorded() -> Iterator[Row]:
    rows = []
    for row in map(_row, CASES):
        rows += [] if row.task in LIMITS else [row]
        yield row
    ours = statistics.geometric_mean(row.seconds for row in rows)
    theirs = statistics.geometric_mean(row.baseline_seconds or 0 for row in rows)
    note = f"of the {len(rows)} with a peer; yardstick {yardstick():.3f} s"
    yield Row("geometric mean", ours, "fastest peers", theirs, 5, note)


def fresh() -> Iterator[Row]:
    seed = secrets.randbelow(10**6)
    for kind, (draw, count, curves) in KINDS.items():
        equations = draw(seed)
        seconds, note = _ours(equations, count, curves), f"{count:,} roots; drawn with seed {seed}"
        peer = (
            ("phc -b", engine_seconds("phcpack", equations))
            if curves
            else installed_peer(equations, 2 + _PATIENCE * seconds)
        )
        yield Row(kind, seconds, *peer, 2, note) if peer else Row(kind, seconds, note=note)


def measure() -> Iterator[Row]:
    for equations in (["x^200 - 3*x + 1"], systems.cyclic(4), systems.nearly_products(4)):  # to load kernels
        ae.solve(equations)
    yield from recorded()
    yield from fresh()
