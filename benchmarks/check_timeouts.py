"""How long public calls on large inputs go without looking at their time limit. It should be under a second.

    python -m benchmarks.check_timeouts [part of a name ...]

Each call runs in a process of its own for two seconds. The longest stretch of processor time between two
looks is printed, with the place where it ended; so a busy machine does not change the result.
"""

import multiprocessing
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from itertools import combinations
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

import algestim as ae
from algestim.runtime import deadline, work
from benchmarks.systems import cyclic, katsura

SECONDS, PATIENCE = 2, 20

M, P, rng = ae.models, ae.parametric, np.random.default_rng(0)
normal = rng.standard_normal


def likelihood(formula: str, parameters: str, rows: int, **settings: Any) -> Any:
    return M.Likelihood(formula, parameters, {"x": normal(rows), "y": normal(rows)}, **settings)


def table(rows: int, groups: int) -> pd.DataFrame:
    g, h = rng.integers(groups, size=(2, rows))
    return pd.DataFrame({"x": normal(rows), "y": normal(rows), "g": g, "h": h})


def letters(count: int) -> str:
    return "".join(rng.choice(list("ACGT"), count))


def linear(size: int) -> list[str]:
    return ["+".join(f"{c}*x{k}" for k, c in enumerate(row)) + "=1" for row in rng.random((size, size))]


CAUCHY = "log(s) - log(s^2 + (x - m)^2)"
CALLS: dict[str, Callable[[], Callable[..., Any]]] = {  # each prepares a call that takes the options
    "solve, a high power": lambda: partial(ae.solve, ["(x + 1.2345)^5000 - 1"]),
    "solve, complex power": lambda: partial(ae.solve, ["(x + 1.5j + 1)^300 - 1"]),
    "solve, many terms": lambda: partial(ae.solve, ["(x + y + z + 1.5)^120 - 1", "x^3 - y", "z^2 - x"]),
    "solve, fractions": lambda: partial(ae.solve, ["+".join(f"1/(x - {c})" for c in rng.random(900))]),
    "solve, linear": lambda: partial(ae.solve, linear(400)),
    "solve, long numbers": lambda: partial(ae.solve, ["x^9 - 3^90000*y + 1", "y^9 - x*7^50000 - 2"]),
    "solve, cyclic": lambda: partial(ae.solve, cyclic(11)),
    "solve, constants": lambda: partial(ae.solve, [*katsura(10)[1:], "pi*" + katsura(10)[0]]),
    "root_bounds": lambda: partial(ae.root_bounds, cyclic(14)),
    "family": lambda: partial(
        ae.Family(["x^3 + y = a", "x*y^2 = b"], "x y", "a b").solve_many, normal((10**6, 2))
    ),
    "likelihood, Cauchy": lambda: likelihood(CAUCHY, "m s", 100_000, where="s > 0").fit,
    "likelihood, Cauchy roots": lambda: likelihood(CAUCHY, "m s", 16, where="s > 0").solve,
    "likelihood, Cauchy degree": lambda: likelihood(CAUCHY, "m s", 40, where="s > 0").ml_degree,
    "likelihood, rows": lambda: likelihood("-(y - a - b*x)^2", "a b", 2_000_000).fit,
    "likelihood, degree 18": lambda: (
        M.Likelihood("-(a^9+b^7-a*b-1.2345)^2 - (a^4*b^5-b+3.21)^2 - a^2", "a b").fit
    ),
    "CauchyLocation": lambda: M.CauchyLocation(rng.standard_cauchy(10**6)).fit,
    "CauchyLocation roots": lambda: M.CauchyLocation(rng.standard_cauchy(3000)).solve,
    "BehrensFisher": lambda: M.BehrensFisher(list(normal((20_000, 5)))).fit,
    "VarianceComponents": lambda: M.VarianceComponents([normal(k) + normal(1) for k in range(2, 900)]).fit,
    "VarianceComponents roots": lambda: M.VarianceComponents([normal(k) for k in range(2, 400)]).solve,
    "SUR": lambda: M.SUR(list(normal((12, 200))), list(normal((12, 200, 8)))).fit,
    "Toeplitz": lambda: M.Toeplitz(normal((300, 40))).fit,
    "Toeplitz degree": lambda: M.Toeplitz(normal((300, 12))).ml_degree,
    "Correlation": lambda: M.Correlation(normal((3000, 12))).fit,
    "FactorModel": lambda: M.FactorModel(normal((900, 150)), 8).fit,
    "GaussianGraph": lambda: (
        M.GaussianGraph(normal((900, 600)), [(k, (k + 1) % 600) for k in range(600)]).fit
    ),
    "Logit": lambda: M.Logit(rng.integers(2, size=300_000), normal((300_000, 100))).fit,
    "Logit, separated": lambda: M.Logit((X := normal((30_000, 60))).sum(axis=1) > 0, X).fit,
    "Logit degree": lambda: M.Logit(rng.integers(2, size=300), rng.integers(5, size=(300, 6))).ml_degree,
    "LowRankTable": lambda: M.LowRankTable(rng.integers(1, 99, (40, 40)), 4).fit,
    "Polychoric": lambda: M.Polychoric(rng.integers(1, 99, (50, 50))).fit,
    "MixedLM": lambda: M.MixedLM("y ~ x + (1 | g) + (1 | h)", table(100_000, 1500)).fit,
    "MixedLM, slopes": lambda: M.MixedLM("y ~ x + (x | g)", table(500_000, 50_000)).fit,
    "MetaAnalysis": lambda: M.MetaAnalysis(normal(10**6), 1 + rng.random(10**6)).fit,
    "StudentRegression": lambda: M.StudentRegression("y ~ x + C(g)", table(300_000, 30)).fit,
    "NonlinearRegression": lambda: M.NonlinearRegression("y ~ a*exp(b*x)", "a b", table(10**6, 2)).fit,
    "SEM": lambda: (
        M.SEM(
            "\n".join(f"f{j} =~ " + "+".join(f"x{10 * j + k}" for k in range(10)) for j in range(12)),
            pd.DataFrame(normal((2000, 120))).add_prefix("x"),
        ).fit
    ),
    "ARMA": lambda: M.ARMA(normal(10**6), (4, 4)).fit,
    "LatentClass": lambda: M.LatentClass(rng.integers(3, size=(200_000, 25)), 8).fit,
    "LogLinear": lambda: M.LogLinear(rng.integers(3, size=(6,) * 6), list(combinations(range(6), 2))).fit,
    "ed_degree": lambda: partial(ae.ed_degree, cyclic(9)[:5]),
    "GaussianMixture": lambda: ae.moments.GaussianMixture(normal(3 * 10**6), 3).fit,
    "MomentMap": lambda: partial(
        ae.moments.MomentMap({"y": "k", "y^2": "k^2 + s"}, "k s").fit, normal(10**7)
    ),
    "efficient": lambda: partial(
        ae.efficient.ParametricFamily(
            "a b c",
            natural={"s": "a", "t": "b", "u": "c", "v": "a^3*b + c^4/(1 + a^2)", "w": "b^3*c - a^2*c^2"},
            potential="(s^2 + t^2 + u^2 + v^2 + w^2)/2",
        ).estimate,
        normal(5),
        n=50,
        method="second-order",
        form="algebraic",
    ),
    "incomplete_u_test": lambda: partial(
        ae.constraints.incomplete_u_test, normal((100_000, 4)), ae.constraints.one_factor(4), budget=5 * 10**7
    ),
    "incomplete_u_test, wide": lambda: partial(
        ae.constraints.incomplete_u_test, normal((2000, 60)), ae.constraints.one_factor(60)
    ),
    "Alignment": lambda: P.Alignment(letters(5000), letters(5000)).newton_polytope,
    "Alignment, k sets": lambda: partial(P.Alignment(letters(2000), letters(2000)).k_set_polytope, 3),
    "HiddenMarkov": lambda: P.HiddenMarkov(letters(1_000_000), 3).newton_polytope,
    "convex_hull": lambda: partial(P.convex_hull, rng.integers(10**6, size=(10**6, 3))),
    "convex_hull, wide": lambda: partial(P.convex_hull, rng.integers(100, size=(200, 12))),
}


def measure(name: str) -> None:
    call, remaining = CALLS[name](), deadline.Limit.remaining
    last, longest = [time.process_time()], [(0.0, "")]

    def look(limit: deadline.Limit | None = None) -> float | None:
        if threading.current_thread() is threading.main_thread():
            gap, last[0] = time.process_time() - last[0], time.process_time()
            if gap > longest[0][0]:
                frames = [
                    f
                    for f in traceback.extract_stack()
                    if "algestim" in f.filename and "runtime" not in f.filename
                ]
                longest[0] = gap, " < ".join(f"{f.name}:{f.lineno}" for f in frames[:-4:-1])
        return limit and remaining(limit)

    deadline.Limit.remaining = look
    deadline.time = work.time = SimpleNamespace(monotonic=lambda: time.process_time() + time.monotonic() / 10)
    try:
        outcome = type(call(timeout=SECONDS, workers=1, progress=False)).__name__
    except ae.AlgestimError as error:
        outcome = type(error).__name__
    look()
    print(f"{name:28} {outcome:15} {longest[0][0]:5.2f} s  {longest[0][1]}", flush=True)


if __name__ == "__main__":
    ae.solve(["x^2 + y^2 = 5", "x*y = 2"])
    for name in CALLS:
        if any(part in name for part in sys.argv[1:] or [""]):
            process = multiprocessing.Process(target=measure, args=(name,))
            process.start()
            process.join(PATIENCE)
            if process.is_alive():
                process.kill()
                print(f"{name:28} still running after {PATIENCE} s", flush=True)
