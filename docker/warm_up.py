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
    # Without the exact count, as in a large system, a multiple root needs the endgame in double-doubles.
    with mock.patch.object(ModularRootCount, "step", return_value=False):
        ae.solve(["(x - 1)^3*(x - 2)", "x*y^2 - x^2*y - 3"])


def use_data() -> None:
    rng = np.random.default_rng(0)
    data = rng.normal(size=(200, 1)) + rng.normal(size=(200, 5))
    ae.models.Correlation(data[:, :3] / data[:, :3].std(axis=0)).fit().bootstrap(20)
    tests = ae.constraints
    for test in (tests.incomplete_u_test, tests.plug_in_test, tests.independent_blocks_test):
        test(data, tests.one_factor(5, inequalities=True), draws=20)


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
    build_polytopes()
    if missing := left_out():
        sys.exit(f"No job in {__file__} compiles {', '.join(missing)}. Add one.")
