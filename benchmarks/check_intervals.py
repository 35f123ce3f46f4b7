"""How often default 95% intervals hold the true variance: python -m benchmarks.check_intervals [COUNT]."""

import sys

import numpy as np
import pandas as pd

from algestim import models


def batches(rng: np.random.Generator) -> tuple[models.Model, int, float]:
    """Six batches of five, with variances like those of the dyestuff data."""
    batch = np.repeat(np.arange(6), 5)
    y = rng.normal(0, 1764**0.5, 6)[batch] + rng.normal(1500, 2451**0.5, 30)
    return models.MixedLM("y ~ 1 + (1 | batch)", pd.DataFrame({"y": y, "batch": batch})), 1, 1764


def studies(rng: np.random.Generator) -> tuple[models.Model, int, float]:
    variances = np.geomspace(0.004, 0.53, 13)
    return models.MetaAnalysis(rng.normal(-0.7, np.sqrt(0.31 + variances)), variances), 1, 0.31


def coverage(design, count: int) -> tuple[float, float]:
    """Of the default intervals, and of Wald's among the fits that have one."""
    rng, default, wald = np.random.default_rng(0), [], []
    for _ in range(count):
        model, index, truth = design(rng)
        fit = model.fit(workers=1)
        for covered, method in (default, None), (wald, "wald"):
            low, high = fit.intervals(0.05, method).limits[index]
            covered += [low <= truth <= high] if method is None or low == low else []
    return float(np.mean(default)), float(np.mean(wald))


if __name__ == "__main__":
    results = {
        design.__name__: coverage(design, int([*sys.argv[1:], 1000][0])) for design in (batches, studies)
    }
    for name, (default, wald) in results.items():
        print(f"{name}: the default intervals cover {default:.1%}, and Wald's {wald:.1%}")
    sys.exit(any(default < 0.92 for default, _ in results.values()))
