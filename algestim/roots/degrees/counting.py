"""Count the roots of a system whose data were drawn at random."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
from flint import fmpq

from algestim.algebra.expression import Expression, constant, symbols, total
from algestim.algebra.system import System
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.roots.options import Settings
from algestim.runtime.deadline import checked
from algestim.runtime.schedule import LAST_BUDGET
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.elimination.root_count import ModularRootCount
    from algestim.roots.options import SolverOptions

ALGEBRA_BUDGET = LAST_BUDGET / 2  # for each step
_FEW_DENOMINATORS = 16  # each is one more unknown to a Gröbner basis, but costs a path little
_BESIDE_LOOPS = 1 / 30  # the share of that budget, where monodromy can count instead
_ROUNDING = 1e-11  # of a polynomial's value at a certified root, relative to the sizes of its terms
_CHOICES = 2**30


def random_numbers(count: int, rng: np.random.Generator) -> list[fmpq]:
    """Between 1 and 2. They are roots of a given polynomial of degree d by a chance of at most d in 10⁹."""
    return [1 + fmpq(whole, _CHOICES) for whole in rng.integers(_CHOICES, size=count).tolist()]


def count_roots(
    system: System, what: str, options: SolverOptions, surplus: Sequence[Expression] = ()
) -> Degree:
    """By a Gröbner basis modulo a prime; by tracking paths if that is too large, or an engine is named.

    Parameters stand for generic data, which lets monodromy count the roots. These must solve the `surplus`
    equations too, which are polynomials that hold no parameters.
    """
    from algestim.roots.solve import solve

    settings = Settings.read(options)
    data = random_numbers(len(system.parameters), np.random.default_rng(settings.seed))
    whole = replace(system, equations=(*surplus, *system))
    whole = whole.substitute(dict(zip(system.parameters, data, strict=True))) if data else whole
    by_loops = bool(data) and settings.native
    budget = settings.effort * ALGEBRA_BUDGET * (_BESIDE_LOOPS if by_loops and _suits_loops(system) else 1)
    if settings.native and len(whole.denominators) <= _FEW_DENOMINATORS:
        with settings.work() as work:
            count = _modular_count(whole, settings).find_total(budget, work)
        if count is not None:
            return Degree(
                count, [Remark(f"A Gröbner basis modulo a random prime counts the {what}: {count:,}.")]
            )
    degree = _by_monodromy(system, surplus, options) if by_loops else Degree.of_roots(solve(whole, **options))
    return Degree(degree, [Remark(f"Path tracking counts the {what}: {degree:,}."), *degree.evidence])


def _suits_loops(system: System) -> bool:
    from algestim.homotopy.parameter.routes import Routes
    from algestim.roots.family.form import is_delicate

    return not is_delicate(Routes(system))


def _by_monodromy(system: System, surplus: Sequence[Expression], options: SolverOptions) -> Degree:
    from algestim.roots.family import Family

    family = Family(system, **options)
    count, evidence = family.degree, family.evidence
    if not surplus:
        return Degree(count, evidence)
    points = family.solutions[1]
    values, sizes = (dict(zip(system.variables, table.T, strict=True)) for table in (points, np.abs(points)))
    kept = np.ones(count, bool)
    for equation in checked(surplus):
        bound = Expression({monomial: abs(c) for monomial, c in equation.terms.items()}).evaluate(sizes)
        kept &= np.abs(equation.evaluate(values)) <= _ROUNDING * bound
    sentence = f"They are those of {count:,} roots that solve the other equations too, to within rounding."
    return Degree(int(kept.sum()), [Remark(sentence), *evidence])


def dimension_and_degree(system: System, **options: Unpack[SolverOptions]) -> tuple[int, Degree]:
    """Of a system's solutions: the dimension, −1 if there are none, and the degree of the largest components.

    Random planes are added until finitely many points are left, which are counted with multiplicity.

    >>> dimension_and_degree(System.read(["y = x^2", "z = x^3"]))
    (1, 3)
    """
    settings, unknowns = Settings.read(options), [*symbols(system.variables), constant(1)]
    rng, dimension, budget = np.random.default_rng(settings.seed), 0, settings.effort * ALGEBRA_BUDGET
    with settings.work() as work:
        while not any(system.equations) or (count := _modular_count(system, settings)).find_curves(
            budget, work
        ):
            plane = total(a * x for a, x in zip(random_numbers(len(unknowns), rng), unknowns, strict=True))
            system, dimension = replace(system, equations=(*system.equations, plane)), dimension + 1
        if (degree := count.find_total(budget, work)) is None:
            raise too_hard()
    finding = Remark(
        "It was counted by a Gröbner basis modulo a random prime, which is evidence and no proof."
    )
    return dimension if degree else -1, Degree(degree, [finding])


def too_hard() -> InputError:
    return InputError("The algebra on these equations takes too long. Raise `effort`, or simplify them.")


def _modular_count(system: System, settings: Settings) -> ModularRootCount:
    from algestim.algebra.elimination.root_count import ModularRootCount  # late, since it loads numba

    return ModularRootCount(system.polynomials(settings.max_terms), settings.seed)
