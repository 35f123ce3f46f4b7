"""Check monodromy without a count: on published counts, and how often it misses a root of a small family.

python -m benchmarks.check_monodromy [RUNS [SEEDS [FIRST_FAMILY]]]

The small families are sparse and random: two in three set rational functions equal to data, and the others
are score equations. Half of each kind have coefficients from 1/100 to 1,000, which gives huge roots and roots
beside poles. A Gröbner basis gives the true count. `Family` would use that itself at this size, so the
stopping rule is also run alone. A run in which the rule is never met gives no count, and may happen at most
once in 20. Without a third argument, every call draws new families.
"""

import secrets
import sys
import time
import warnings
from collections import Counter

import numpy as np

import algestim as ae
from algestim.homotopy.parameter import stopping
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Routes, random_values
from algestim.roots.family.loops import exact_count
from algestim.runtime.work import Work
from benchmarks.counts import FAMILIES, scores
from benchmarks.families import no_stored_solutions

RULE, HUGE, WHOLE = "the stopping rule alone", "  with a root beyond 10,000", "Family.degree"
SECONDS_FOR_A_SEED = 5


def random_family(rng: np.random.Generator) -> ae.System:
    is_score = rng.random() < 1 / 3
    names = list("wxyz"[: rng.integers(2, 4 if is_score else 5)])
    numbers = ["1", "2", "3", "-1", "-2", "5", *["300", "1000", "1/100", "1/7"] * int(rng.integers(2))]

    def terms(*degrees: int) -> str:
        return " + ".join("*".join([f"({rng.choice(numbers)})", *rng.choice(names, d)]) for d in degrees)

    if is_score:
        factors = [terms(0, *rng.integers(1, 3, rng.integers(1, 4))) for _ in range(rng.integers(2, 5))]
        return scores(ae.System.read([*names, *factors], names), names).system
    equations = []
    for name in names:
        left = terms(*rng.integers(1, 4, rng.integers(2, 4)))
        left += f" + 1/({rng.choice(names)} + {terms(1)} + 1)" * (rng.random() < 0.15)
        equations.append(f"{left} = a{name}" + f"/{name}" * (rng.random() < 0.2))
    return ae.System.read(equations, names, [f"a{name}" for name in names])


def miss_rates(runs: int, first: int) -> bool:
    work = Work(workers=1, progress=False)
    tried, missed, open_ended = Counter[str](), Counter[str](), Counter[str]()
    for seed in range(first, first + runs):
        routes = Routes(system := random_family(rng := np.random.default_rng(seed)))
        if not (count := exact_count(routes, 1, rng, work)):
            continue
        family = ae.Family(system, seed=seed, workers=1)
        monodromy = Monodromy(routes, random_values(rng, len(system.parameters)), rng, work)
        claims = {
            WHOLE: None if family.completeness is ae.Completeness.INCOMPLETE else family.degree,
            RULE: monodromy.count if stopping.settle(monodromy, np.inf) else None,
        }
        if np.abs(family._solved().start.points).max(initial=0) > 10_000:
            claims[HUGE] = claims[RULE]
        for name, found in claims.items():
            (open_ended if found is None else tried)[name] += 1
            if found not in (None, count):
                missed[name] += 1
                print(f"seed {seed}, {name.strip()}: {found} of {count} roots", flush=True)
    print(f"Seeds {first:,} to {first + runs - 1:,}:")
    for name in (WHOLE, RULE, HUGE):
        print(
            f"{name}: {missed[name]:,} misses in {tried[name]:,} counts; {open_ended[name]:,} runs gave none"
        )
    return all(1000 * missed[name] < tried[name] > 20 * open_ended[name] for name in (WHOLE, RULE))


def published_counts(seeds: int) -> bool:
    passed = True
    for name, (make, count) in FAMILIES.items():
        began, found = time.process_time(), list[tuple[int, ae.Completeness]]()
        while len(found) < seeds and time.process_time() - began <= SECONDS_FOR_A_SEED * max(len(found), 1):
            family = make(seed=len(found), workers=1)
            found.append((family.degree, family.completeness))
        right = sum(degree == count and claim is not ae.Completeness.INCOMPLETE for degree, claim in found)
        each = (time.process_time() - began) / len(found)
        print(f"{name}: {count:,} on {right} of {len(found)} seeds, {each:.2f} s each", flush=True)
        passed &= right == len(found)
    return passed


def main(runs: int = 4000, seeds: int = 20, first: int | None = None) -> int:
    first = secrets.randbelow(10**9) if first is None else first
    warnings.simplefilter("ignore", ae.IncompleteWarning)
    ae.Family(["x^2 + y = a", "y^2 + x = b"], "x y", "a b", workers=1).solve([1, 2])
    with no_stored_solutions():
        return int(not all([not runs or miss_rates(runs, first), not seeds or published_counts(seeds)]))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
