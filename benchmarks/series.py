"""ARMA fits with their proofs, beside one local fit by statsmodels."""

import json
import statistics
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA

from algestim.models import ARMA
from benchmarks.harness import SHARED, Row, best_time


def _compare(task: str, x: Any, order: tuple[int, int], repeats: int, target: float | None = None) -> Row:
    found: dict[str, Any] = {}

    def ours() -> None:
        fit = ARMA(x, order).fit(workers=1)
        found.update(params=fit.params, llf=fit.llf, optimality=fit.optimality.name)

    def theirs() -> None:
        with warnings.catch_warnings(action="ignore"):
            found.update(peer=ARIMA(x, order=(order[0], 0, order[1])).fit().llf)

    seconds, peer = best_time(ours, repeats), best_time(theirs, repeats)
    gap = found["llf"] - found["peer"]
    note = found["optimality"] + (f"; statsmodels is {gap:.2f} lower" if gap > 0.005 else "")
    return Row(f"ARMA{order}, {task}", seconds, "statsmodels, one start", peer, target, note)


def _reference() -> Iterator[Row]:
    if not (path := SHARED / "reference" / "applied.json").exists():
        return
    proved = []
    for case in json.loads(path.read_text()):
        if case["model"] == "ARMA":
            x, (p, q) = case["data"], case["args"]["order"]
            x = np.array(x) if isinstance(x, list) else pd.read_csv(SHARED / "data" / f"{x}.csv").x.to_numpy()
            row = _compare(case["id"].rpartition("-")[0], x, (p, q), 5, 0.5 if p + q <= 2 else None)
            proved += [(row.seconds, row.baseline_seconds)] * (p + q <= 2)
            yield row
    ours, theirs = map(statistics.geometric_mean, zip(*proved, strict=True))
    yield Row("ARMA, geometric mean of the proved fits", ours, "statsmodels, one start", theirs, 2)


def measure() -> Iterator[Row]:
    yield from _reference()
    noise = np.random.default_rng(0).standard_normal(10_000)
    x = lfilter([1, 0.4], [1, -0.6], noise)
    for length, order in ((1000, (1, 1)), *((10_000, order) for order in [(1, 1), (2, 0), (0, 2), (2, 2)])):
        yield _compare(f"{length:,} values", x[:length], order, 1)
    yield _compare("10,000 values of white noise", noise, (1, 1), 1)
    yield _compare("10,000 values of a random walk", noise.cumsum(), (1, 1), 1)
    yield _compare("10,000 differences of white noise", np.diff(noise, prepend=0), (0, 2), 1)
