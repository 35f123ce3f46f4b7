"""Latent class, log-linear and large low-rank models. StepMix is timed if it is installed."""

import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm

from algestim import models
from benchmarks.harness import SHARED, Row, best_time

_PEER_STARTS = 10  # StepMix runs its starts one after another, so their time is scaled up


def _timed(kind: Any, *arguments: Any, repeats: int = 2) -> tuple[float, Any]:
    fits = []
    return best_time(lambda: fits.append(kind(*arguments).fit(workers=1)), repeats), fits[0]


def _starts(fit: Any) -> int:
    return int(fit.search.findings[-1].count)


def _stepmix_seconds(data: Any, classes: int) -> float:
    """For one start, at its default tolerance."""
    from stepmix import StepMix

    model = StepMix(classes, measurement="binary", n_init=_PEER_STARTS, random_state=0, progress_bar=0)
    with warnings.catch_warnings(action="ignore"):
        return best_time(lambda: model.fit(data), 1) / _PEER_STARTS


def _latent_classes(rng: np.random.Generator) -> Iterator[Row]:
    for name, classes in (("values", 2), ("carcinoma", 3), ("carcinoma", 4)):
        if (path := SHARED / "data" / f"{name}.csv").exists():
            seconds, fit = _timed(models.LatentClass, data := pd.read_csv(path), classes)
            peer = _starts(fit) * _stepmix_seconds(data - 1, classes) if find_spec("stepmix") else None
            task = f"LatentClass, {name}, {classes} classes"
            yield Row(task, seconds, "StepMix, as many starts", peer, 10, f"{_starts(fit)} starts")
    chances = rng.uniform(0.1, 0.9, (5, 20))[rng.choice(5, 100_000, p=[0.35, 0.25, 0.2, 0.12, 0.08])]
    seconds, fit = _timed(models.LatentClass, rng.random(chances.shape) < chances, 5, repeats=1)
    task = "LatentClass, 20 items, 5 classes, 100,000 rows"
    yield Row(task, seconds, "the aim", 60, 1, f"{_starts(fit)} starts; one core")


def measure() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    yield from _latent_classes(rng)
    for shape, mean in (((3, 3, 3), 20), ((4,) * 5, 20), ((8, 8, 8), 0.15)):
        counts, margins = rng.poisson(mean, shape), list(combinations(range(len(shape)), 2))
        seconds, fit = _timed(models.LogLinear, counts, margins)
        with warnings.catch_warnings(action="ignore"):
            peer = best_time(sm.GLM(counts.ravel(), fit.model.design.values, sm.families.Poisson()).fit, 1)
        task = f"LogLinear, all pairs on {'×'.join(map(str, shape))}, {(counts == 0).sum()} zeros"
        yield Row(task, seconds, "statsmodels GLM", peer, 2, f"{fit.outcome.name}, {fit.optimality.name}")
    for shape in ((8, 8), (20, 30)):
        seconds, fit = _timed(
            models.LowRankTable, rng.poisson(20 * rng.exponential(size=shape)), 3, repeats=1
        )
        yield Row(f"LowRankTable, {shape[0]}×{shape[1]} of rank 3", seconds, note=f"{_starts(fit)} starts")
