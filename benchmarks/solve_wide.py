"""`ae.solve` on systems of other kinds than the tuned ones, beside recorded peers."""

import json
from collections.abc import Iterator
from functools import partial

import algestim as ae
from benchmarks.harness import SHARED, Row, best_time, yardstick

CASES = json.loads((SHARED / "reference" / "speed-wide.json").read_text())


def _solve(case: dict[str, list[str]], seed: int = 0) -> None:
    roots = ae.solve(case["equations"], case["variables"], seed=seed, workers=1)
    assert len(roots) == case["roots"] and roots.completeness is not ae.Completeness.INCOMPLETE
    assert roots.positive_dimensional or not case.get("positive_dimensional")


def measure() -> Iterator[Row]:
    ae.solve(["x^200 - 3*x + 1"])
    for case in (case for case in CASES if "parameters" not in case):
        earlier = case["version_0_2_0_in_yardsticks"]
        seconds, note = best_time(partial(_solve, case), 1 if earlier > 5 else 5), f"{case['roots']:,} roots"
        if peer := case.get("fastest_peer"):
            theirs, target = case["fastest_peer_in_yardsticks"], 1 if case["kind"] == "small" else 2
            yield Row(case["id"], seconds, f"{peer}, recorded", theirs * yardstick(), target, note)
        else:
            yield Row(case["id"], seconds, "0.2.0, recorded", earlier * yardstick(), note=note)
