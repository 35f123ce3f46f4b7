"""`ae.solve` on systems of other kinds than the tuned ones, beside recorded peers and installed ones."""

import json
import secrets
import statistics
from collections.abc import Iterator
from functools import partial

import algestim as ae
from benchmarks import systems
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
    "many diverging paths": (partial(systems.kuramoto, 5), 70, False),
    "two cubics": (partial(systems.dense, 2, 3), 9, False),
    "three quadrics": (partial(systems.dense, 3, 2), 8, False),
}
_PATIENCE = 10  # a peer is stopped after this many times our time, and 2 s more


def _ours(equations: list[str], count: int, curves: bool, variables: list[str] | None = None) -> float:
    def job() -> None:
        roots = ae.solve(equations, variables, workers=1)
        assert roots.completeness is not ae.Completeness.INCOMPLETE, equations
        assert (len(roots), roots.positive_dimensional) == (count, curves), equations

    first = best_time(job, 1)
    return first if first > 1 else min(first, best_time(job, 3 if first > 0.1 else 10))


def recorded() -> Iterator[Row]:
    """The fastest peer counts, whether it was recorded or runs now."""
    rows = []
    for case in (case for case in CASES if "parameters" not in case):
        curves, note = (
            case.get("positive_dimensional", case["id"] == "tritangents"),
            f"{case['roots']:,} roots",
        )
        seconds = _ours(case["equations"], case["roots"], curves, case["variables"])
        peers = [] if curves else [installed_peer(case["equations"], 2 + _PATIENCE * seconds)]
        # The peers miss roots of fourbar.
        if "fastest_peer" in case and case["id"] != "fourbar":
            peers.append(
                (f"{case['fastest_peer']}, recorded", case["fastest_peer_in_yardsticks"] * yardstick())
            )
        if fastest := min(filter(None, peers), key=lambda peer: peer[1], default=None):
            rows.append(Row(case["id"], seconds, *fastest, 1 if case["kind"] == "small" else 2, note))
            yield rows[-1]
        else:
            earlier = case["version_0_2_0_in_yardsticks"] * yardstick()
            yield Row(case["id"], seconds, "0.2.0, recorded", earlier, note=note)
    ours = statistics.geometric_mean(row.seconds for row in rows)
    theirs = statistics.geometric_mean(row.baseline_seconds or 0 for row in rows)
    yield Row("geometric mean", ours, "fastest peers", theirs, 5, f"yardstick {yardstick():.3f} s")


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
    ae.solve(["x^200 - 3*x + 1"])
    ae.solve(systems.cyclic(4))
    yield from recorded()
    yield from fresh()
