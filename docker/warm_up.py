"""Compile every kernel into the cache, by small jobs that need them. Fails if a kernel is left out."""

import pkgutil
import sys
from importlib import import_module
from unittest import mock

import numpy as np
from numba.core.dispatcher import Dispatcher

import algestim as ae
from algestim.algebra.elimination.root_count import ModularRootCount


def solve_systems() -> None:
    for start in ("total-degree", "polyhedral"):
        ae.solve(["x^2 + y^2 - 5", "x*y - 2"], start=start)
        ae.solve(["(x - 1)^3*(x - 2)", "x*y^2 - x^2*y - 3"], start=start)
        ae.solve(["(x - 1)*(x - 1 - 1/10^11)*(x - 3)", "x*y - 2"], start=start)
    ae.solve(["x^200 - 3*x + 1"])
    # Without the exact count, as in a large system, a multiple root needs the endgame in double-doubles.
    with mock.patch.object(ModularRootCount, "step", return_value=False):
        ae.solve(["(x - 1)^3*(x - 2)", "x*y^2 - x^2*y - 3"], start="total-degree")
        ae.solve(["((x - 1)*(x - 1 - 1/10^12))^2", "y - x"], start="total-degree")  # and a cluster needs more


def use_data() -> None:
    rng = np.random.default_rng(0)
    data = rng.normal(size=(200, 1)) + rng.normal(size=(200, 5))
    ae.models.Correlation(data[:, :3] / data[:, :3].std(axis=0)).fit().bootstrap(20)
    tests = ae.constraints
    for test in (tests.incomplete_u_test, tests.plug_in_test, tests.independent_blocks_test):
        test(data, tests.one_factor(5, inequalities=True), draws=20)


def fit_models() -> None:
    models, rng = ae.models, np.random.default_rng(0)
    rows = rng.normal(size=(24, 1)) + rng.normal(size=(24, 5))
    frame = {
        "y": rows[:, 0],
        "x": rows[:, 1],
        "a": np.arange(24) % 4,
        "b": np.arange(24) % 3,
        "c": np.arange(24) % 8,
    }
    for model in (
        models.Likelihood("a*x - exp(a)", "a", {"x": [1, 2]}),
        models.StudentRegression("y ~ x", frame),
        models.NonlinearRegression("y ~ p*exp(q*x)", "p q", frame),
        models.MixedLM("y ~ (1 | a) + (1 | b)", frame),
        models.MixedLM("y ~ (x | c)", frame),
        models.MixedLM("y ~ (1 | c)", frame),
        models.MetaAnalysis(rows[:, 0], np.ones(24) / 4),
        models.ARMA(rows[:, 0], (2, 0)),
        models.ARMA(rows[:, 0], (1, 1)),
        models.FactorModel(rows, 2),
        models.SEM("f =~ x1 + x2 + x3; g =~ x4 + x5", rows),
        models.Toeplitz(rows[:, :4] * [1, 5, 1, 0.2]),
        models.LatentClass(np.array([[[40, 9], [8, 7]], [[10, 6], [7, 33]]]), 2),
    ):
        model.fit().summary()


def build_polytopes() -> None:
    alignment = ae.parametric.Alignment("ACGTTGCA", "AGTTCGA", features=["mismatches", "spaces", "gaps"])
    alignment.newton_polytope()
    alignment.k_set_polytope(2)
    alignment.viterbi([-1, -1, -1])
    alignment.log_sum_product([0.0, 0.0, 0.0])


def left_out() -> list[str]:
    names = (each.name for each in pkgutil.walk_packages(ae.__path__, "algestim."))
    return [
        f"{name}.{attribute}"
        for name in names
        if not name.endswith("__main__")
        for attribute, value in vars(import_module(name)).items()
        if isinstance(value, Dispatcher) and not value.signatures
    ]


if __name__ == "__main__":
    solve_systems()
    use_data()
    fit_models()
    build_polytopes()
    if missing := left_out():
        sys.exit(f"No job in {__file__} compiles {', '.join(missing)}. Add one.")
