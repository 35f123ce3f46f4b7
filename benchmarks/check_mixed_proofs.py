"""Small, unbalanced and badly scaled mixed models: is each proved, and does any point exceed its bound?

The rival is the likelihood from the full covariance matrix, at random points and near the estimate.
Run `python -m benchmarks.check_mixed_proofs [count [scale]]`.
"""

import sys
import time
from collections import Counter

import numpy as np
import pandas as pd

from algestim import InputError
from algestim.models import MixedLM
from tests.models.problems.mixed import mixed_loglik

FORMULAS = [
    "y ~ x + (1 | a)",
    "y ~ x + w + (x | a)",
    "y ~ 1 + (x | a)",
    "y ~ x + (x || a)",
    "y ~ x + w + (1 | a) + (1 | b)",
    "y ~ 1 + (1 | a/b)",
    "y ~ x + (x || a) + (1 | b)",
    "y ~ x + (1 | a) + (1 | b) + (1 | a:b)",
    "y ~ w + (0 + x | b) + (1 | a)",
]


def random_model(seed: int, scale: float = 1) -> MixedLM:
    """With a `scale` of 100 the variances are about 10⁴ times the residual's, and slopes follow levels."""
    rng = np.random.default_rng(seed)
    levels, others = rng.integers(2, 10), rng.integers(2, 5)
    rows = levels + rng.integers(12, 32)
    a = np.r_[np.arange(levels), rng.choice(levels, rows - levels, p=rng.dirichlet(np.ones(levels)))]
    b = rng.permutation(np.arange(rows) % others)
    x = rng.standard_normal(rows) if rng.integers(2) else rng.integers(3, size=rows) + rng.choice([0, 5])
    level, slope, other = rng.standard_normal((3, 10)) * np.exp(1.5 * rng.standard_normal((3, 1)))
    formula = FORMULAS[seed % len(FORMULAS)]
    if scale > 1:
        level, other = scale * level, scale * other * ("b" in formula)
        slope = (level + slope * scale ** rng.choice([0, 0.5, 1])) * ("(x" in formula)
    y = level[a] + slope[a] * x + other[b] + rng.standard_t(3, rows)
    data = pd.DataFrame({"y": y, "x": x, "w": rng.standard_normal(levels)[a], "a": a, "b": b})
    return MixedLM(formula, data, reml=bool(rng.integers(2)))


def main(count: int = 1000, scale: int = 1) -> int:
    counts: Counter[str] = Counter()
    for seed in range(count):
        began = time.process_time()
        try:
            fit = (model := random_model(seed, scale)).fit(workers=1)
        except InputError:
            counts["refused"] += 1
            continue
        seconds = time.process_time() - began
        counts.update([fit.outcome.name, fit.optimality.name])
        if not fit.has_estimate:
            continue
        (loglik, size), rng = mixed_loglik(model), np.random.default_rng(seed)
        points = rng.standard_normal((200, size)) * np.exp(2 * rng.standard_normal((200, size)))
        for step in 0.5 ** np.arange(1, 7):
            best = points[np.argsort(-loglik(points))[:3]].repeat(12, axis=0)
            points = np.vstack(
                [best[::12], best + step * (0.1 + np.abs(best)) * rng.standard_normal(best.shape)]
            )
        rival = np.nanmax(loglik(points))
        counts["beaten"] += rival > fit.llf + 1e-6
        counts["matched"] += rival > fit.llf - 1e-2
        if rival > fit.llf + 1e-6 or fit.optimality.name != "PROVED" or seconds > 0.3:
            print(
                seed,
                model.title,
                fit.optimality.name,
                f"rival {rival - fit.llf:.2g}, {seconds:.2f} s",
                flush=True,
            )
    print(dict(counts))
    return int(counts["beaten"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
