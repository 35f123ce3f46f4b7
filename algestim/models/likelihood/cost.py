"""What it would cost to find every critical point, estimated without solving anything."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from algestim.algebra.polynomial import spell_count
from algestim.models.likelihood.problem import Problem
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

MAX_PATHS = 20_000
_MAX_EFFORT = 10**9  # paths times the cube of the unknowns, each denominator being one; some minutes
_MAX_DEGREE = 5000  # in one unknown


def suits_substitution(problem: Problem) -> bool:
    """Whether the score is short enough over one denominator."""
    degree = problem.barrier_degree
    return degree < 150 and (len(problem.barriers) < 25 or math.comb(degree + problem.size, degree) < 20_000)


def check_size(problem: Problem, options: SolverOptions) -> None:
    """Refuse by the ML degree of generic factors (Catanese, Hoşten, Khetan and Sturmfels, 2006).

    It is the coefficient of z^size in (1 − z)^size over the product of each 1 − degree·z.
    """
    size = problem.size
    series = [(-1) ** k * math.comb(size, k) for k in range(size + 1)]
    for factor in problem.barriers:
        degree = int(problem.factors[factor].total_degree())
        for k in range(1, size + 1):
            series[k] += degree * series[k - 1]
    affordable = (
        _MAX_DEGREE if size == 1 else min(MAX_PATHS, _MAX_EFFORT // (size + len(problem.barriers)) ** 3)
    )
    if series[size] > (limit := options.get("max_paths") or affordable):
        raise InputError(
            f"This likelihood is too large to solve: its {len(problem.barriers):,} different logarithms and "
            f"denominators could take {spell_count(series[size])} paths, and the limit is {limit:,}. "
            "Round or bin the data, fix a parameter, or raise max_paths."
        )
