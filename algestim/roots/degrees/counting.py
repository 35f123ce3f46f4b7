"""Count the roots of a system whose data were drawn at random."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from flint import fmpq

from algestim.algebra.polynomial import expand
from algestim.algebra.system import System
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.roots.options import Settings

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

ALGEBRA_SECONDS = 60.0  # times the option `effort`
_CHOICES = 2**30


def random_numbers(count: int, rng: np.random.Generator) -> list[fmpq]:
    """Between 1 and 2. They are roots of a given polynomial of degree d by a chance of at most d in 10⁹."""
    return [1 + fmpq(whole, _CHOICES) for whole in rng.integers(_CHOICES, size=count).tolist()]


def count_roots(system: System, what: str, options: SolverOptions) -> Degree:
    """By a Gröbner basis modulo a prime; by tracking paths if that is too large, or an engine is named."""
    from algestim.algebra.elimination.root_count import ModularRootCount
    from algestim.roots.solve import solve

    settings = Settings.read(options)
    if settings.native:
        lifted = system.lifted()
        polynomials = (expand(equation, lifted.variables, settings.max_terms) for equation in lifted)
        count = ModularRootCount(list(filter(None, polynomials)), settings.seed)
        with settings.work() as work:
            while not count.has_total and count.step(ALGEBRA_SECONDS * settings.effort, work):
                pass
        if count.has_total:
            sentence = f"A Gröbner basis modulo a random prime counts the {what}: {count.total:,}."
            return Degree(int(count.total), [Remark(sentence)])
    degree = Degree.of_roots(solve(system, **options))
    return Degree(degree, [Remark(f"Path tracking counts the {what}: {degree:,}."), *degree.evidence])
