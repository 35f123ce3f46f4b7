"""Count the roots of a system whose data were drawn at random."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
from flint import fmpq

from algestim.algebra.expression import constant, symbols, total
from algestim.algebra.polynomial import expand
from algestim.algebra.system import System
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.roots.options import Settings
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.elimination.root_count import ModularRootCount
    from algestim.roots.options import SolverOptions

ALGEBRA_SECONDS = 60.0  # times the option `effort`
_FEW_DENOMINATORS = 16  # each is one more unknown to a Gröbner basis, but costs a path little
_BESIDE_LOOPS = 1 / 30  # the share of that time, where monodromy can count instead
_CHOICES = 2**30


def random_numbers(count: int, rng: np.random.Generator) -> list[fmpq]:
    """Between 1 and 2. They are roots of a given polynomial of degree d by a chance of at most d in 10⁹."""
    return [1 + fmpq(whole, _CHOICES) for whole in rng.integers(_CHOICES, size=count).tolist()]


def count_roots(system: System, what: str, options: SolverOptions) -> Degree:
    """By a Gröbner basis modulo a prime; by tracking paths if that is too large, or an engine is named.

    Parameters stand for generic data, which lets monodromy count the roots.
    """
    from algestim.roots.solve import solve

    settings = Settings.read(options)
    family, data = system, random_numbers(len(system.parameters), np.random.default_rng(settings.seed))
    system = family.substitute(dict(zip(family.parameters, data, strict=True))) if data else family
    by_loops = bool(data) and settings.native
    brief = replace(settings, effort=settings.effort * _BESIDE_LOOPS) if by_loops else settings
    suits_algebra = settings.native and len(system.denominators) <= _FEW_DENOMINATORS
    if suits_algebra and (count := _modular_count(system, brief, lambda c: c.has_total)).has_total:
        sentence = f"A Gröbner basis modulo a random prime counts the {what}: {count.total:,}."
        return Degree(int(count.total), [Remark(sentence)])
    if by_loops:
        from algestim.roots.family import Family

        generic = Family(family, **options)
        degree = Degree(generic.degree, generic.evidence)
    else:
        degree = Degree.of_roots(solve(system, **options))
    return Degree(degree, [Remark(f"Path tracking counts the {what}: {degree:,}."), *degree.evidence])


def dimension_and_degree(system: System, **options: Unpack[SolverOptions]) -> tuple[int, Degree]:
    """Of a system's solutions: the dimension, −1 if there are none, and the degree of the largest components.

    Random planes are added until finitely many points are left, which are counted with multiplicity.

    >>> dimension_and_degree(System.read(["y = x^2", "z = x^3"]))
    (1, 3)
    """
    settings, unknowns = Settings.read(options), [*symbols(system.variables), constant(1)]
    rng, dimension = np.random.default_rng(settings.seed), 0
    with settings.work():
        while True:
            if any(system.equations):
                count = _modular_count(system, settings, lambda c: c.has_total or bool(c.curves))
                if count.has_total and not count.curves:
                    break
                if not count.curves:
                    raise too_hard()
            plane = total(a * x for a, x in zip(random_numbers(len(unknowns), rng), unknowns, strict=True))
            system, dimension = replace(system, equations=(*system.equations, plane)), dimension + 1
    finding = Remark(
        "It was counted by a Gröbner basis modulo a random prime, which is evidence and no proof."
    )
    return dimension if count.total else -1, Degree(int(count.total), [finding])


def too_hard() -> InputError:
    return InputError("The algebra on these equations takes too long. Raise `effort`, or simplify them.")


def _modular_count(
    system: System, settings: Settings, is_enough: Callable[[ModularRootCount], bool]
) -> ModularRootCount:
    from algestim.algebra.elimination.root_count import ModularRootCount

    lifted = system.lifted()
    polynomials = (expand(equation, lifted.variables, settings.max_terms) for equation in lifted)
    count = ModularRootCount(list(filter(None, polynomials)), settings.seed)
    with settings.work() as work:
        while not is_enough(count) and count.step(ALGEBRA_SECONDS * settings.effort, work):
            pass
    return count
