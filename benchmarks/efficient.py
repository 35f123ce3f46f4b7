"""The log-marginal table of Kobayashi and Wynn on each installed engine, and the moment estimators.

A bare run is charged only the engine's own CPU time. `ae.solve`, on any engine, also checks the roots.
`python -m benchmarks.efficient [SECONDS]` prints the table alone, and waits that long for an engine (600).
"""

import math
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, partial
from itertools import product

import numpy as np

import algestim as ae
from algestim.algebra.polynomial import expand
from algestim.efficient import LogMarginal
from algestim.moments import GaussianMixture
from algestim.moments.mixture_system import normal_moments
from algestim.roots.external.engines import NAMES, NATIVE, try_engine
from algestim.roots.external.run import propose
from algestim.runtime.work import Work
from algestim_bridges.engine import Engine
from algestim_bridges.hom4ps2 import HOM4PS2
from benchmarks.__main__ import duration
from benchmarks.check_efficient import LOG_MARGINAL, PERIODIC
from benchmarks.harness import Row, best_time

DATA = {"constant": (1,) * 6, "generic": (0.12, 0.21, 0.15, 0.19, 0.09, 0.24)}
FORMS = {"mle": "score", "second-order": "reduced"}
HOMOTOPIES = {"linear": "total-degree", "polyhedral": "polyhedral"}
PATIENCE = 2  # seconds for one run of an external engine, among the other benchmarks
THREE = [("0.2", "-3", "0.5"), ("0.5", "0.5", "1"), ("0.3", "4", "1.5")]


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@cache
def published(method: str, data: str) -> ae.System:
    return LogMarginal().equations(method, DATA[data], form=FORMS[method])


def timed(job: Callable[[], object], clock: Callable[[], float]) -> tuple[float, str, bool]:
    """The best time, what to print, and whether the job ended. One that is stopped gives a lower bound."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.5:
        began = clock()
        try:
            with warnings.catch_warnings(action="ignore", category=ae.IncompleteWarning):
                outcome = job()
        except ae.SolverTimeout:
            return (used := clock() - began), f"stopped after {duration(used)}", False
        except ae.BackendError:
            return math.inf, "failed", False
        times.append(clock() - began)
    return min(times), f"{duration(min(times))} ({outcome})", True


@cache
def installed(name: str) -> bool:
    return try_engine(name).available


@cache
def engine_run(engine: str | Engine, method: str, data: str, patience: float) -> tuple[float, str]:
    """The time of one bare run, and a note that has the time through `ae.solve` too."""
    system = published(method, data)
    polynomials = [expand(equation, system.variables) for equation in system]

    def bare() -> str:
        with Work(workers=1, timeout=patience, progress=False) as work:
            return f"{propose(engine, polynomials, seed=0, work=work).paths} paths"

    def checked() -> str:
        return found(ae.solve(system, backend=engine, workers=1, timeout=patience, progress=False))

    # Macaulay2 stays alive between runs, so its CPU time is not reported to us. Its start is not charged.
    resident = engine == "macaulay2" and try_engine(engine).available
    seconds, note, ended = timed(bare, time.perf_counter if resident else children_time)
    if not ended:
        return seconds, note
    whole = timed(checked, time.perf_counter if resident else lambda: time.process_time() + children_time())
    return seconds, f"bare {note}, through solve {whole[1]}"


def found(roots: ae.Roots) -> str:
    return f"{len(roots)} isolated roots, {roots.completeness.name}"


def table(patience: float = PATIENCE) -> Iterator[Row]:
    """Each row is held against the fastest bare run of another engine, and its note has the times of all."""
    for data, method, homotopy in product(DATA, FORMS, HOMOTOPIES):
        job = partial(
            ae.solve, published(method, data), start=HOMOTOPIES[homotopy], workers=1, progress=False
        )
        roots = job()
        task = f"Log-marginal {method}, {homotopy}, {data} data: {sum(roots.paths.values())} paths"
        # Only HOM4PS2 lets its start system be chosen.
        engines = {name: HOM4PS2(homotopy=homotopy) if name == "hom4ps2" else name for name in NAMES}
        runs = {
            name: engine_run(engine, method, data, patience)
            for name, engine in engines.items()
            if name != NATIVE and installed(name)
        }
        notes = [found(roots)]
        notes += [f"{name} {text}" for name, (_, text) in runs.items()]
        seconds, rival = min(((seconds, name) for name, (seconds, _) in runs.items()), default=(math.inf, ""))
        baseline = (f"{rival}, bare", seconds, 2) if seconds < math.inf else ("", None, None)
        yield Row(task, best_time(job), *baseline, "; ".join(notes))


def derive_all() -> None:
    family = LogMarginal()
    for form in ("score", "vector"):
        family.equations(form=form)
    for method in ("first-order", "second-order"):
        for form in ("reduced", "reduced-all", "vector", "algebraic"):
            family.equations(method, form=form)


def estimators() -> Iterator[Row]:
    yield Row("Derive all 10 log-marginal systems", best_time(derive_all), "limit", 1, 1)
    for case, method in ((PERIODIC, "mle"), (LOG_MARGINAL, "mle"), (LOG_MARGINAL, "second-order")):
        for count in (1, 2000):
            estimate = partial(case.family.estimate, n=1000, method=method, bias_correct=True, workers=1)
            # Fresh data for each run, so that nothing remembered from the last one helps.
            runs = np.split(case.statistics(1000, 3 * count), 3)
            seconds = min(best_time(partial(estimate, x), 1) for x in runs)
            yield Row(f"Corrected {method} estimate, {case.name}, each of {count:,}", seconds / count)


def mixtures() -> Iterator[Row]:
    parts = [[Fraction(value) for value in part] for part in THREE]
    moments = [sum(w * normal_moments(mean, sd**2, 9)[r] for w, mean, sd in parts) for r in range(1, 10)]

    def exact() -> float:
        fit = GaussianMixture.from_moments(moments, 3).fit(workers=1)
        return float(abs(fit.values - np.array(parts, float).ravel()).max())

    note = f"largest error {exact():.1g}"
    yield Row("Three normals from exact moments", best_time(exact), "limit", 0.05, 1, note)
    rng = np.random.default_rng(0)
    weights, means, sds = np.array(parts, float).T
    labels = rng.choice(3, (20, 2000), p=weights)
    samples = rng.normal(means[labels], sds[labels])
    for components, limit in ((2, None), (3, 0.05)):
        job = partial(GaussianMixture.fit_many, samples, components, workers=1)
        note = f"{sum(fit.has_estimate for fit in job())} of 20 have an admissible solution"
        task = f"{components} normals, each of 20 samples of 2,000"
        yield Row(task, best_time(job, 2) / 20, "limit" if limit else "", limit, 1, note)


def measure() -> Iterator[Row]:
    yield from table()
    yield from estimators()
    yield from mixtures()


if __name__ == "__main__":
    for row in table(float(sys.argv[1]) if sys.argv[1:] else 600):
        print(
            f"{row.task}\n    algestim {duration(row.seconds)}: " + row.note.replace("; ", "\n    "),
            flush=True,
        )
