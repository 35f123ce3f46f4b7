"""Check that no multi-start local search beats `fit`, on seeded random data for every model.

python -m benchmarks.check_global_maximum [--datasets 200] [--starts 200] [MODEL ...]
"""

import argparse
import sys
from collections import Counter

import numpy as np

from tests.models.catalogue import local_maxima
from tests.models.problems import PROBLEMS

_SLACK = 1e-7  # of a log-likelihood: rounding in the local search's own formulas


def tally(name: str, datasets: int, starts: int) -> Counter[str]:
    """`beaten` must be zero; `matched` shows that the local search is a real rival."""
    counts: Counter[str] = Counter(beaten=0, matched=0)
    for seed in range(datasets):
        rng = np.random.default_rng(seed)
        problem = PROBLEMS[name](rng)
        fit = problem.model.fit()
        rival = local_maxima(problem.loglik, problem.starts(rng, starts)).max()
        counts["beaten"] += not rival <= fit.llf + _SLACK
        counts["matched"] += bool(abs(rival - fit.llf) < 1e-3)
        counts["several modes"] += fit.modes > 1
        counts.update([fit.outcome.name, fit.optimality.name])
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"any of: {', '.join(PROBLEMS)}")
    parser.add_argument("--datasets", type=int, default=200)
    parser.add_argument("--starts", type=int, default=200)
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(PROBLEMS):
        parser.error(f"no model is called {min(unknown)}")
    beaten = 0
    for name in arguments.models or PROBLEMS:
        counts = tally(name, arguments.datasets, arguments.starts)
        beaten += counts["beaten"]
        print(f"{name:26}", ", ".join(f"{what} {count}" for what, count in counts.items()), flush=True)
    return 1 if beaten else 0


if __name__ == "__main__":
    sys.exit(main())
