"""Size and power of the constraint tests, against an independent implementation's rejection rates.

    python -m benchmarks.check_constraints [--replications 1000] [--skewed] [--save pvalues.npz]

The full run takes about a quarter of an hour of CPU. `examples/draw_constraints.py` draws the saved file.

With --skewed it tests 15 true hypotheses about skewed estimates, which are rejected at rates from 0.000 to
0.048. Power: with 20 normal columns and 200 rows, var(x)^2 = 1.3 is rejected in 24% of data sets (93% without
the correction), and var(x) = 1.3 in 85%. Among 10 lognormal columns with 500 rows, one pair whose logarithms
have the correlation 0.33 is found in about 70%.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from itertools import combinations
from math import exp, sqrt

import numpy as np

from algestim import constraints

LEVEL = 0.05
LARGEST_SIZE = 0.065
METHODS = [method.value for method in constraints.Method]
# Rejection rates at effect 10 in the regular set-up, over 200 replications, in the order of METHODS.
REFERENCE_POWER, REFERENCE_REPLICATIONS = (0.415, 0.09, 0.97, 0.92), 200
RUNS = {  # name: set-up, effects, share of the replications
    "regular": (constraints.regular, [0.0], 1.0),
    "near-singular": (constraints.near_singular, [0.0], 1.0),
    "singular": (constraints.singular, [0.0], 1.0),
    "power": (constraints.regular, [10.0], 1.0),
    "curve": (constraints.regular, [2.5, 5.0, 15.0, 20.0], 0.1),
}
LAWS: dict[str, Callable[[np.random.Generator, tuple[int, int]], np.ndarray]] = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "Bernoulli(0.1)": lambda rng, shape: rng.random(shape) < 0.1,
    "Bernoulli(0.05)": lambda rng, shape: rng.random(shape) < 0.05,
    "Poisson(0.2)": lambda rng, shape: rng.poisson(0.2, shape),
    "multivariate t(5)": lambda rng, shape: (
        rng.standard_normal(shape) / rng.chisquare(5, (shape[0], 1)) ** 0.5
    ),
    "lognormal, one pair correlated": lambda rng, shape: np.exp(
        rng.standard_normal(shape) + 0.7 * rng.standard_normal((shape[0], 1)) * (np.arange(shape[1]) < 2)
    ),
    "Pareto(5)": lambda rng, shape: rng.pareto(5, shape),
}
# True constraints, on each of 20 independent columns X or on each pair X, Y of 10, with the number of rows.
SKEWED = [
    ("var(X)^2 = 1", "normal", 200),
    ("var(X)^2 = 1", "normal", 1000),
    ("moment(X^2) = 1", "normal", 200),
    ("var(X)^3 = 1", "normal", 200),
    ("var(X)^2 >= 1", "normal", 200),
    ("var(X)^4 >= 1", "normal", 200),
    ("moment(X^4) = 3", "normal", 200),
    ("cov(X,Y) = 0", "normal", 200),
    ("cov(X,Y) = 0", "Bernoulli(0.1)", 500),
    ("cov(X,Y) = 0", "Bernoulli(0.05)", 300),
    ("moment(X*Y) = 0", "Bernoulli(0.1)", 500),
    ("cov(X,Y) = 0", "lognormal", 500),
    ("cov(X,Y) >= 0", "Poisson(0.2)", 200),
    ("cov(X,Y) <= 0", "lognormal", 100),
    ("cov(X,Y) = 0", "multivariate t(5)", 200),
    ("mean(X) >= 0.1", "Bernoulli(0.1)", 500),
    (f"mean(X) >= {exp(0.5)}", "lognormal", 500),
    (f"mean(X) >= {exp(0.5)}", "lognormal", 100),
    (f"mean(X) <= {exp(0.5)}", "lognormal", 500),
    ("mean(X) >= 0.25", "Pareto(5)", 200),
    (f"var(X) = {exp(2) - exp(1)}", "lognormal", 500),
]
# False ones, for the power that the correction leaves.
FALSE = [
    ("var(X)^2 = 1.3", "normal", 200),
    ("var(X) = 1.3", "normal", 200),
    ("mean(X) >= 2", "lognormal", 500),
    ("cov(X,Y) = 0", "lognormal, one pair correlated", 500),
]


def draw(law: str, width: int, rng: np.random.Generator, n: int, effect: float) -> np.ndarray:
    return LAWS[law](rng, (n, width))


def skewed_rate(text: str, law: str, n: int, replications: int, workers: int | None) -> float:
    width = 10 if "Y" in text else 20
    columns = combinations([f"x{k + 1}" for k in range(width)], 1 + ("Y" in text))
    simulation = constraints.simulate(
        partial(draw, law, width),
        constraints.polynomials([text.replace("X", some[0]).replace("Y", some[-1]) for some in columns]),
        n=n,
        methods="incomplete",
        replications=replications,
        workers=workers,
    )
    return float(simulation.rejection_rates(LEVEL).iloc[0, 0])


def faults(name: str, rates: np.ndarray, replications: int) -> list[str]:
    if name == "curve":
        return []
    if name != "power":
        return [f"{name}: size {rates[0]:.3f} is above {LARGEST_SIZE}"] if rates[0] > LARGEST_SIZE else []
    return [
        f"{method}: power {rate:.3f} differs from {expected}"
        for method, rate, expected in zip(METHODS, rates, REFERENCE_POWER, strict=True)
        if abs(rate - expected)
        > 3 * sqrt(expected * (1 - expected) * (1 / replications + 1 / REFERENCE_REPLICATIONS))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replications", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--save", help="an .npz file for the p-values")
    parser.add_argument("--skewed", action="store_true", help="only the skewed estimates")
    arguments = parser.parse_args()
    saved, found = {}, []
    for text, law, n in SKEWED + FALSE:
        rate = skewed_rate(text, law, n, arguments.replications, arguments.workers)
        print(f"{text}, {law}, n = {n}: rejected in {rate:.3f}", flush=True)
        if (text, law, n) in SKEWED and rate > LARGEST_SIZE:
            found.append(f"{text}, {law}: size {rate:.3f} is above {LARGEST_SIZE}")
    for seed, (name, (setup, effects, share)) in enumerate({}.items() if arguments.skewed else RUNS.items()):
        replications = max(1, round(share * arguments.replications))
        simulation = constraints.simulate(
            setup(15),
            constraints.one_factor(15),
            n=500,
            effects=effects,
            methods=METHODS,
            replications=replications,
            seed=seed,
            workers=arguments.workers,
        )
        rates = simulation.rejection_rates(LEVEL)
        print(f"{name}, {replications} replications\n{rates}\n", flush=True)
        found += faults(name, rates.to_numpy()[0], replications)
        saved |= {name: simulation.pvalues, f"{name} effects": np.array(effects)}
        if arguments.save:
            np.savez(arguments.save, **saved)
    print("\n".join(found) or "Size and power are as required.")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
