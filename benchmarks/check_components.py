"""Compare `components()` with Macaulay2 on small random reducible systems, and with known answers.

    python benchmarks/check_components.py [SYSTEMS [SEEDS [SEEDS_OF_CYCLIC_9 [ITS_FIRST_SEED]]]]

Macaulay2 gives the minimal primes over the rationals. One of these may split into conjugate components, and
their number is the most into which it splits modulo several primes.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import algestim as ae

NAMES = ["x", "y", "z", "w"]
MACAULAY2 = """
pieces = P -> if dim P == 0 or degree P == 1 then degree P else (
    p := 30000; most := 1;
    for i to 15 do (
        p = nextPrime(p + 1); S := (ZZ/p)(monoid [gens ring P]);
        most = max(most, #minimalPrimes sub(P, S)));
    most);
report = I -> print concatenate("= ", between(" ", apply(if I == 1 then {} else minimalPrimes I,
    P -> toString dim P | "," | toString degree P | "," | toString pieces P)));
"""


def cyclic(n):
    def run(start, length):
        return "*".join(f"x{(start + j) % n}" for j in range(length))

    return [*(" + ".join(run(start, k) for start in range(n)) for k in range(1, n)), f"{run(0, n)} - 1"]


KNOWN = {
    "cyclic-4": (cyclic(4), {(1, 2): 2}),
    "adjacent minors of a 2 by 5 matrix": (
        [f"a{j}*b{j + 1} - a{j + 1}*b{j}" for j in range(4)],
        {(6, 1): 1, (6, 3): 2, (6, 4): 1, (6, 5): 1},
    ),
}


def random_system(rng):
    """Products of factors from a small pool, so that equations share some, and some come twice."""
    names = NAMES[: rng.integers(2, 5)]

    def factor():
        terms = ["*".join(rng.choice(names, rng.integers(1, 3))) for _ in range(rng.integers(1, 4))]
        terms += ["1"] * (rng.random() < 0.6)
        return "(" + " + ".join(f"({rng.choice([-3, -2, -1, 1, 2, 3])})*{term}" for term in terms) + ")"

    pool = [factor() for _ in range(rng.integers(3, 7))]
    equations = ["*".join(rng.choice(pool, rng.integers(1, 4))) for _ in range(rng.integers(2, 4))]
    if rng.random() < 0.4:  # the same ideal, with its factors hidden
        equations[0] += f" + {rng.choice(names)}*{equations[1]}"
    return equations, names


def by_macaulay2(systems):
    lines = [
        f"R = QQ[{','.join(names)}]; report ideal({', '.join(equations)});" for equations, names in systems
    ]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "components.m2")
        script.write_text(MACAULAY2 + "\n".join(lines) + "\n")
        printed = subprocess.run(
            ["M2", "--script", script], stdout=subprocess.PIPE, text=True, check=True
        ).stdout
    for line in printed.splitlines():
        tally = Counter()
        for prime in line.split()[1:]:
            dimension, degree, pieces = map(int, prime.split(","))
            tally[dimension, degree // pieces] += pieces
        yield dict(tally)


def disagreement(equations, names, expected, seed):
    parts = ae.solve(equations, names, seed=seed, workers=1).components(workers=1)
    if parts.tally != expected or parts.completeness is ae.Completeness.INCOMPLETE:
        return f"{parts}, but expected {expected}"
    curves = [part for part in parts if part.dimension]
    for part in curves:
        (point,) = part.sample()
        if [other for other in curves if other.contains(point)] != [part]:
            return f"a sample of {part} is not on it alone"
    return None


def main(count=200, seeds=20, cyclic_seeds=1, first=0):
    systems = [random_system(np.random.default_rng(seed)) for seed in range(count)]
    cases = [
        (*system, tally, k)
        for k, (system, tally) in enumerate(zip(systems, by_macaulay2(systems), strict=True))
    ]
    cases += [(equations, None, tally, seed) for equations, tally in KNOWN.values() for seed in range(seeds)]
    cases += [
        (cyclic(9), None, {(2, 3): 6, (0, 1): 6156}, seed) for seed in range(first, first + cyclic_seeds)
    ]
    wrong, began = 0, time.process_time()
    for case in cases:
        if problem := disagreement(*case):
            wrong += 1
            print(f"{case[0]}, seed {case[3]}: {problem}", flush=True)
    print(f"{len(cases) - wrong} of {len(cases)} agree, in {time.process_time() - began:.1f} CPU-seconds.")
    return wrong > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
