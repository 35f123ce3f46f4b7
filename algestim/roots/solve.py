"""All isolated roots of a system of polynomial or rational equations."""

from typing import Any, Unpack

from algestim.algebra.system import System
from algestim.roots.evidence import RootBound
from algestim.roots.options import Settings, SolverOptions, read_bound
from algestim.roots.result import Roots, warn_if_incomplete
from algestim.roots.routes import find_roots
from algestim.runtime.work import Work


def solve(
    equations: Any,
    variables: Any = None,
    *,
    bound: int | RootBound | None = None,
    **options: Unpack[SolverOptions],
) -> Roots:
    """Find every isolated complex root, and certify those that are simple.

    `equations` are text or sympy objects; `variables` default to the names found, sorted naturally. `bound`
    is an upper bound on the number of isolated roots that you have proved. If the roots meet it and the
    search finds no further one, the result is `PROVED`, and its evidence names your bound as an assumption.

    >>> solve(["x**2 + y**2 - 5", "x*y = 2"]).positive().points.real.tolist()
    [[1.0, 2.0], [2.0, 1.0]]
    """
    settings = Settings.read(options)
    with settings.work() as work:
        return warn_if_incomplete(
            solve_system(System.read(equations, variables), read_bound(bound), settings, work)
        )


def solve_system(system: System, bound: RootBound | None, settings: Settings, work: Work) -> Roots:
    """`solve` within a larger job, which is left to warn if the roots are incomplete."""
    return Roots.of(find_roots(system, bound, settings, work))
