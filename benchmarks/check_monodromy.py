"""Check monodromy without a count: on published counts, and how often it misses a root of a small family.

python -m benchmarks.check_monodromy [RUNS] [SEEDS]

The small families are sparse and random, half of them with coefficients from 1/100 to 1,000, which gives huge
roots and roots beside poles. A Gröbner basis gives the true count. `Family` would use that itself at this
size, so the stopping rule is also run alone. `Family` relies on it alone only in the first of these cases.
"""

import sys
import time
import warnings
from collections import Counter

import numpy as np

import algestim as ae
from algestim.homotopy.parameter import stopping
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Routes, random_values
from algestim.roots.family.form import is_plain
from algestim.roots.family.loops import exact_count
from algestim.runtime.work import Work
from benchmarks.counts import FAMILIES
from benchmarks.families import no_stored_solutions

TRUSTED = "the rule alone, with plain coefficients and no late root"
HUGE = "  of these, with a root beyond 1,000"
DOUBTED = "the rule alone, where Family prefers a stronger check"
WHOLE = "Family.degree"
SECONDS_FOR_SEEDS = 20


def random_family(rng: np.random.Generator) -> ae.System:
    names = list("wxyz"[: rng.integers(2, 5)])
    numbers = ["1", "2", "3", "-1", "-2", "5", *["300", "1000", "1/100", "1/7"] * int(rng.integers(2))]

    def term(degree: int) -> str:
        return "*".join([f"({rng.choice(numbers)})", *rng.choice(names, degree)])

    equations = []
    for name in names:
        terms = [term(int(degree)) for degree in rng.integers(1, 4, rng.integers(2, 4))]
        terms += [f"1/({rng.choice(names)} + {term(1)} + 1)"] * (rng.random() < 0.15)
        equations.append(f"{' + '.join(terms)} = a{name}" + f"/{name}" * (rng.random() < 0.2))
    return ae.System.read(equations, names, [f"a{name}" for name in names])


def miss_rates(runs: int) -> bool:
    rng, work = np.random.default_rng(2027), Work(workers=1, progress=False)
    tried, missed = Counter[str](), Counter[str]()
    for seed in range(runs):
        routes = Routes(system := random_family(rng))
        if not (count := exact_count(routes, 1, rng, work)):
            continue
        monodromy = Monodromy(routes, random_values(rng, len(system)), rng, work)
        family = ae.Family(system, seed=seed, workers=1)
        claims = {} if family.completeness is ae.Completeness.INCOMPLETE else {WHOLE: family.degree}
        if stopping.settle(monodromy, np.inf, not (plain := is_plain(system))):
            trusted, found = plain and not stopping.came_late(monodromy), int(monodromy.counts.max())
            claims[TRUSTED if trusted else DOUBTED] = found
            if trusted and np.abs(family._solved().start.points).max(initial=0) > 1000:
                claims[HUGE] = found
        tried.update(claims.keys())
        missed.update(name for name, found in claims.items() if found != count)
    for name in (WHOLE, TRUSTED, HUGE, DOUBTED):
        print(f"{name}: {missed[name]:,} misses in {tried[name]:,} runs", flush=True)
    return all(1000 * missed[name] < tried[name] for name in (WHOLE, TRUSTED))


def published_counts(seeds: int) -> bool:
    passed = True
    for name, (make, count) in FAMILIES.items():
        began, found = time.process_time(), list[tuple[int, ae.Completeness]]()
        while len(found) < seeds and time.process_time() - began < SECONDS_FOR_SEEDS:
            family = make(seed=len(found), workers=1)
            found.append((family.degree, family.completeness))
        right = sum(degree == count and claim is not ae.Completeness.INCOMPLETE for degree, claim in found)
        each = (time.process_time() - began) / len(found)
        print(f"{name}: {count:,} on {right} of {len(found)} seeds, {each:.2f} s each", flush=True)
        passed &= right == len(found)
    return passed


def main(runs: int = 4000, seeds: int = 20) -> int:
    warnings.simplefilter("ignore", ae.IncompleteWarning)
    ae.Family(["x^2 + y = a", "y^2 + x = b"], "x y", "a b", workers=1).solve([1, 2])
    with no_stored_solutions():
        return int(not all([not runs or miss_rates(runs), not seeds or published_counts(seeds)]))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
