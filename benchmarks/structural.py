"""Structural equations beside one fit by lavaan, and large factor models and systems of regressions."""

import json
import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from algestim import models
from benchmarks.check_sem import by_lavaan, reference_model
from benchmarks.harness import SHARED, Row, best_time, yardstick


def _answer(build):
    """From the data to the estimate with its standard errors and its evidence."""
    fit = build().fit(workers=1)
    return fit.params, fit.bse, fit.optimality


def _row(task, build, *baseline, repeats=5):
    optimality = _answer(build)[-1]
    return Row(task, best_time(partial(_answer, build), repeats), *baseline, note=optimality.name)


def _references() -> Iterator[Row]:
    for case in json.loads((SHARED / "reference" / "applied.json").read_text()):
        if case["model"] not in ("SEM", "FactorModel", "SUR"):
            continue
        data = pd.read_csv(SHARED / "data" / f"{case['data']}.csv")
        if case["model"] == "SEM" and shutil.which("Rscript"):
            seconds = by_lavaan([(case["args"]["model"], data)], repeats=8)[0]["seconds"]
        else:
            seconds = case["peer_in_yardsticks"] * yardstick()
        target = 1 if case["id"] == "holzinger-cfa" else None
        yield _row(
            case["id"], partial(reference_model, case, data), f"{case['peer']}, one start", seconds, target
        )


def measure() -> Iterator[Row]:
    yield from _references()
    rng = np.random.default_rng(0)
    factors, errors = (
        rng.standard_normal((1000, 10)) + rng.standard_normal((1000, 1)),
        rng.normal(0, 2, (1000, 100)),
    )
    rows = factors @ np.kron(np.eye(10), np.ones(10)) + errors
    text = ";".join(f"f{k} =~ " + "+".join(f"x{10 * k + j + 1}" for j in range(10)) for k in range(10))
    yield _row("FactorModel, 100 variables, 10 factors", partial(models.FactorModel, rows, 10), repeats=1)
    yield _row("SEM, 100 variables, 10 factors", partial(models.SEM, text, rows), repeats=1)
    for size in (10, 40):
        scores = factors[:, :1] + errors[:, :size]
        yield _row(
            f"FactorModel, {size} variables, one factor", partial(models.FactorModel, scores), repeats=2
        )
    designs = rng.standard_normal((50, 1000, 10))
    build = partial(models.SUR, list(designs.sum(axis=2) + rows[:, :50].T), list(designs))
    yield _row("SUR, 50 equations of 10 regressors", build, repeats=1)
