"""Mixed cells: cyclic systems, and the supports of the systems on which the solver is timed."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.polynomial import expand
from algestim.algebra.text.reading import read_equation
from algestim.homotopy.start.cells import mixed_cells
from benchmarks.harness import SHARED, Row, best_time, yardstick


def cyclic(n: int) -> list[NDArray[np.int64]]:
    windows = [np.array([np.roll(np.arange(n) < k, s) for s in range(n)], np.int64) for k in range(1, n)]
    return [*windows, np.array([[1] * n, [0] * n])]


def timed(name: str, supports: list[NDArray[np.int64]], peer_yardsticks: float | None = None) -> Row:
    subdivision = mixed_cells(supports, np.random.default_rng(0))
    assert subdivision is not None
    seconds = best_time(partial(mixed_cells, supports, np.random.default_rng(1)), repeats=5)
    task, note = f"mixed cells of {name}", f"mixed volume {subdivision.mixed_volume:,}"
    if peer_yardsticks is None:
        return Row(task, seconds, note=note)
    return Row(task, seconds, "HomotopyContinuation.jl", peer_yardsticks * yardstick(), 1, note)


def measure() -> Iterator[Row]:
    yield timed("cyclic-4", cyclic(4))
    yield timed("cyclic-10", cyclic(10), peer_yardsticks=0.1)
    yield timed("cyclic-12", cyclic(12))
    for system in json.loads((SHARED / "reference" / "speed.json").read_text())["systems"]:
        variables = system["variables"]
        polynomials = [expand(read_equation(equation), variables) for equation in system["equations"]]
        supports = [np.array(sorted({*polynomial, (0,) * len(variables)})) for polynomial in polynomials]
        yield timed(f"{system['id']}, origin added", supports)
