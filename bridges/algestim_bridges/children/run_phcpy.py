"""Solve input.phc with phcpy, into solutions.phc, and print the bounds on the roots. Argument: the seed."""

import sys
from importlib.util import find_spec
from pathlib import Path

from phcpy import solver


def solve_before_1_1_3(system: list[str], seed: int) -> list[str]:
    from phcpy.phcpy2c3 import py2c_set_seed

    py2c_set_seed(seed)
    # With verbose=False, version 1.1.2 usually returns no solutions at all.
    return list(solver.solve(system))


def solve(system: list[str], seed: int) -> list[str]:
    """The steps of `solver.solve`, which would not give the bounds."""
    from phcpy import dimension, polynomials, solutions

    dimension.set_seed(seed)
    polynomials.set_double_laurent_system(len(system), system)
    _, bounds = solver.solve_double_laurent_system()
    print(bounds)
    return list(solutions.get_double_solutions())


def main() -> None:
    system = [line.strip() for line in Path("input.phc").read_text().splitlines()[1:]]
    found = (solve if find_spec("phcpy.dimension") else solve_before_1_1_3)(system, int(sys.argv[1]))
    entries = "".join(f"{solution}\n" for solution in found)
    Path("solutions.phc").write_text(f"THE SOLUTIONS :\n{len(found)} {len(system)}\n{entries}")


if __name__ == "__main__":
    main()
