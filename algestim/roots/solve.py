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
    """Find every isolated complex root of a polynomial or rational system, and certify the simple ones.

    Args:
        equations: text or sympy objects, alone or in nested lists, matrices or arrays. `Eq` of two matrices
            works too.
        variables: the unknowns in order, as a list, a sympy matrix or text such as "x y". By default they are
            the names found, with x2 before x10. A name that is listed here may hold spaces or dots.
        bound: an upper bound on the number of isolated roots, which you have proved. If the roots meet it and
            the search finds no further one, the result is `PROVED`, and its evidence names your bound as an
            assumption. More roots raise `InputError`.
        **options: the solver options, such as `effort`, `timeout`, `seed` and `backend`.

    Returns:
        `Roots`.

    A sympy float that prints with at most 12 digits, or is very close to a short decimal or a simple
    fraction, stands for that number. Any other may be off by 1.4e-14 of its size, and `InputError` is raised
    if that decides the nature of a root. So it is if a root depends on a float that may stand for zero, such
    as 0.1 + 0.2 - 0.3.

    A root or logarithm of a negative constant is the principal one. With constants other than roots of
    rationals, `PROVED` needs a square system that divides by no unknown, and a filter cannot prove that a
    value is zero. One unknown is always `PROVED`; with complex coefficients, up to degree 100.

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
