"""Large mixed models and meta-analyses, from the data to the estimate with its proof."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from algestim.models import MetaAnalysis, MixedLM
from benchmarks.harness import Row, best_time

FORMULAS = [
    "y ~ x + (1 | pupil)",
    "y ~ x + (x || pupil)",
    "y ~ x + (x | pupil)",
    "y ~ x + (1 | school/pupil)",
    "y ~ x + (1 | pupil) + (1 | rater)",
]
# A formula, the rows, and the levels of each factor.
CROSSED = [
    ("y ~ x + (x | pupil) + (x | rater)", 4000, 100, 40),
    ("y ~ x + (1 | pupil) + (1 | rater)", 30_000, 1500, 500),
    ("y ~ x + (1 | pupil) + (1 | rater)", 75_000, 3000, 1200),
]


def simulated(rows: int, groups: int) -> Any:
    rng = np.random.default_rng(0)
    pupil, rater, x = rng.integers(groups, size=rows), rng.integers(20, size=rows), rng.standard_normal(rows)
    level, slope, school = rng.standard_normal((3, groups))
    y = x + level[pupil] + (0.3 * level + 0.4 * slope)[pupil] * x + 0.5 * school[pupil // 50]
    y += 0.3 * rng.standard_normal(20)[rater] + rng.standard_normal(rows)
    return pd.DataFrame({"y": y, "x": x, "pupil": pupil, "school": pupil // 50, "rater": rater})


def _row(task: str, build: Any) -> Row:
    fits = []
    seconds = best_time(lambda: fits.append(build().fit(workers=1)), 1)
    return Row(task, seconds, note=fits[0].optimality.name)


def measure() -> Iterator[Row]:
    MixedLM(FORMULAS[2], simulated(100, 10)).fit()
    for count in (10_000, 100_000):
        data = simulated(count, count // 20)
        for formula in FORMULAS:
            yield _row(
                f"{formula}, {count:,} rows in {count // 20:,} groups", partial(MixedLM, formula, data)
            )
    rng = np.random.default_rng(0)
    for formula, rows, pupils, raters in CROSSED:
        pupil, rater, x = rng.integers(pupils, size=rows), rng.integers(raters, size=rows), rng.random(rows)
        y = rng.normal(np.sin(pupil) + np.cos(rater) + x * (np.sin(2 * pupil) + np.cos(3 * rater)))
        data = {"y": y, "x": x, "pupil": pupil, "rater": rater}
        yield _row(f"{formula}, {rows:,} rows, {pupils:,} by {raters:,}", partial(MixedLM, formula, data))
    for count in (2000, 20_000):
        variances, moderators = rng.uniform(0.01, 1, count), rng.standard_normal((count, 2))
        effects = rng.normal(moderators[:, 0], np.sqrt(variances + 0.2))
        yield _row(f"MetaAnalysis, {count:,} studies", partial(MetaAnalysis, effects, variances, moderators))
