"""Proved fits of written likelihoods beside SCIP, a general global solver, if `pyscipopt` is installed.

Both get the same box and must close the gap to 1e-6. SCIP is stopped after `SCIP_SECONDS`.
"""

import importlib.util
import math
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from algestim.algebra.atoms import Function
from algestim.algebra.expression import fold
from algestim.algebra.text.functions import ANALYTIC
from algestim.algebra.text.reading import read_expression
from algestim.models import Likelihood, Optimality, StudentRegression
from benchmarks.harness import Row, best_time

SCIP_SECONDS = 5
CAUCHY = "log(s) - log(s^2 + (x - m)^2)"
Box = dict[str, tuple[float, float]]


def _proved(kind: Any, *arguments: Any, effort: float = 1) -> None:
    assert kind(*arguments).fit(workers=1, effort=effort).optimality is Optimality.PROVED


def _scip(text: str, box: Box, data: dict[str, Any]) -> tuple[float, str]:
    """The time of its search alone, without that of building its model."""
    import pyscipopt

    model, expression = pyscipopt.Model(), read_expression(text, None, ANALYTIC)
    model.hideOutput()
    model.setParams({"limits/time": SCIP_SECONDS, "timing/clocktype": 1, "limits/absgap": 1e-6})
    variables = {name: model.addVar(name, lb=low, ub=high) for name, (low, high) in box.items()}

    def apply(function: Function, value: Any) -> Any:
        if function is Function.INVERSE:
            return 1 / value
        return getattr(math if isinstance(value, float) else pyscipopt, function.value)(value)

    rows = (dict(zip(data, map(float, row), strict=True)) for row in zip(*data.values(), strict=True))
    terms = [fold([expression], (variables | row).__getitem__, float, apply)[0] for row in rows]
    height = model.addVar("height", lb=None)
    model.addCons(height <= pyscipopt.quicksum(terms))
    model.setObjective(height, "maximize")
    began = time.process_time()
    model.optimize()
    gap = model.getDualbound() - model.getPrimalbound()
    stopped = f"SCIP was stopped with a gap of {gap:.3g}" if model.getStatus() == "timelimit" else ""
    return time.process_time() - began, stopped


def _problems(rng: np.random.Generator) -> Iterator[tuple[str, str, Box, dict[str, Any]]]:
    place = {"m": (-100, 100), "s": (0.01, 100)}
    yield "Cauchy location and scale", CAUCHY, place, {"x": 5 + 2 * rng.standard_cauchy(1000)}
    student = "-log(s) - 5/2*log(1 + ((x - m)/s)^2/4)"
    yield "t location and scale", student, place, {"x": 5 + 2 * rng.standard_t(4, 1000)}
    weibull, box = "log(k) - k*log(s) + (k - 1)*log(x) - (x/s)^k", {"k": (0.1, 10), "s": (0.1, 100)}
    yield "Weibull sample", weibull, box, {"x": 4 * rng.weibull(1.7, 1000)}
    t = rng.uniform(0, 10, 1000)
    decay, box = {"t": t, "y": 5 * np.exp(-0.4 * t) + rng.normal(0, 0.3, 1000)}, {"a": (0, 100), "b": (0, 10)}
    yield "Exponential decay", "-(y - a*exp(-b*t))^2", box, decay
    short = {name: values[:100] for name, values in decay.items()}
    yield "Decay to a level", "-(y - c - a*exp(-b*t))^2", box | {"c": (-10, 10)}, short
    line = {"x": t[:100], "y": 1 + 2 * t[:100] + rng.standard_cauchy(100)}
    box = {"a": (-50, 50), "b": (-50, 50), "s": (0.01, 100)}
    yield "Cauchy regression", "log(s) - log(s^2 + (y - a - b*x)^2)", box, line


def measure() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for title, text, box, data in _problems(rng):
        where = [f"{low} <= {name} <= {high}" for name, (low, high) in box.items()]
        seconds = best_time(partial(_proved, Likelihood, text, list(box), data, where))
        task = f"{title}, {len(box)} parameters, {len(next(iter(data.values()))):,} rows"
        if importlib.util.find_spec("pyscipopt"):
            theirs, note = _scip(text, box, data)
            yield Row(task, seconds, "SCIP", theirs, 10, note)
        else:
            yield Row(task, seconds, note="pyscipopt is not installed")
    for rows in (10**3, 10**4, 10**5, 10**6):
        job = partial(
            _proved, Likelihood, CAUCHY, "m s", {"x": rng.standard_cauchy(rows)}, effort=1 + rows / 10**5
        )
        yield Row(f"Cauchy location and scale, no box, {rows:,} rows", best_time(job, 1))
    for rows in (100, 1000, 10_000):
        x = rng.normal(size=rows)
        job = partial(_proved, StudentRegression, "y ~ x", {"x": x, "y": x + rng.standard_t(4, rows)})
        yield Row(f"StudentRegression, one predictor, {rows:,} rows", best_time(job, 1))
