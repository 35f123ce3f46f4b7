"""Hold one factor's bounds against its certified roots: python -m benchmarks.check_one_factor [DATASETS]

No box may lose a critical point, or bound it too low. Bounds that close must do so at the roots' maximum.
"""

import sys
from collections import Counter

import numpy as np

from algestim.models import FactorModel


def lost_points(model, rng, count=300):
    """How many random boxes, wide and narrow, fail a critical point or Heywood case that they hold."""
    bounder, lost = model.bounder(), 0
    for point, _ in model.fit(workers=1).listing:
        loadings = model.standardised(point.params)[0][:, 0]
        pivot = np.abs(loadings).argmax()
        if not point.admissible or point.mirror or abs(loadings[pivot]) < 1e-6:
            continue
        others = np.delete(loadings * np.sign(loadings[pivot]), pivot)
        target = np.array([abs(loadings[pivot]), *others, (others**2 / (1 - others**2)).sum()])
        cells = bounder.cover(point.loglik)[[pivot + model.size * bool(point.face)] * count]
        if not point.face:
            widths = 10 ** rng.uniform(-7, 0.5, (count, 1)) * rng.uniform(0, 1, (2, count, len(target))) ** 3
            low, high = np.split(cells[:, 2:], 2, axis=1)
            low[:], high[:] = (
                np.maximum(low, target - widths[0] - 1e-12),
                np.minimum(high, target + widths[1] + 1e-12),
            )
        cells, upper, *_ = bounder.bound(cells, point.loglik - 1e-11, [])
        low, high = np.split(cells[:, 2:], 2, axis=1)
        holds = ((low <= target + 1e-13) & (target <= high + 1e-13)).all(axis=1)
        lost += int((~(holds & (upper >= point.loglik - 1e-11))).sum())
    return lost


def main(datasets=300):
    rng, tally = np.random.default_rng(0), Counter()
    for _ in range(datasets):
        size, factors, n = rng.integers(3, 7), rng.integers(1, 4), rng.choice([8, 30, 1000])
        common = rng.standard_normal((n, factors)) @ rng.standard_normal((factors, size))
        model = FactorModel(common * 10 ** rng.uniform(-1, 0.7) + rng.standard_normal((n, size)))
        tally["LOST BOXES"] += lost_points(model, rng)
        best, bounds = model.fit(workers=1).llf, model.search_real({"workers": 1, "effort": 0.1}).ceiling()
        if bounds.bound < best - 1e-11:
            tally["TOO LOW"] += 1
        else:
            tally["closed at the maximum" if bounds.bound < best + 2e-6 else "left open"] += 1
    print(dict(tally))
    return any(count for found, count in tally.items() if found.isupper())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
