"""Computed floats in a likelihood or its conditions, which stand for numbers known only to their rounding."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from algestim.algebra.expression import Expression, atoms
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.numbers.rounding import Rounded
from algestim.algebra.polynomial import terms_of, to_flint
from algestim.algebra.system import System
from algestim.algebra.text.functions import ANALYTIC
from algestim.algebra.text.reading import Condition, as_list, entries, read_relation
from algestim.models.likelihood.reading import read_formula, read_region
from algestim.roots.options import SolverOptions
from algestim.runtime.deadline import checked
from algestim.search.algebraic.verdict import EmptyRegionError
from algestim.search.candidates import Search
from algestim.search.strategy import Searchable, maximise
from algestim_bridges.errors import InputError

_DRAWS = 2**24
_REPEAT = 1e-14  # a singular value of the scaled coefficients
_FIRM = 1e-4  # of the size of the estimate: ten orders of magnitude above the floats' rounding
_SAME = 1e-12
_ADVICE = (
    "Compute the coefficients with exact numbers (sympy.Rational), or give the formulas as text to take "
    "every digit as exact."
)


Formulas = tuple[Expression, list[Condition]]


def read_with_twin(
    loglik: Any, where: Any, subject_to: Any, names: Collection[str]
) -> tuple[Formulas, Formulas | None]:
    """A likelihood and its conditions, and the same with computed floats moved, if there are any."""
    inequalities = as_list(where)

    def read(loglik: Any, *rest: Any) -> Formulas:
        expression, needs = read_formula(loglik, names, ANALYTIC)
        return expression, needs + read_region(
            rest[: len(inequalities)], rest[len(inequalities) :], names, ANALYTIC
        )

    sources = [loglik, *inequalities, *without_rounded_repeats(subject_to, names)]
    return read(*sources), read(*moved) if (moved := shaken(sources)) else None


def shaken(sources: Sequence[Any]) -> list[Any] | None:
    """The formulas with each computed float moved at random within its rounding; None if there is none."""
    floats = {
        n for source in sources if hasattr(source, "free_symbols") for n in source.atoms() if n.is_Float
    }
    if not floats:
        return None
    import sympy

    moves, shares, rng = {}, dict[str, int](), np.random.default_rng(0)
    for number in sorted(floats):
        for atom in atoms([read_relation(number, None, marked=True).difference]):
            if isinstance(atom, Rounded):
                share = shares.setdefault(atom, int(rng.integers(-_DRAWS, _DRAWS)))
                moved = atom.value + atom.radius * share / _DRAWS
                moves[number] = sympy.Rational(int(moved.p), int(moved.q)) * (1 if number > 0 else -1)
    return [s.xreplace(moves) if hasattr(s, "free_symbols") else s for s in sources] if moves else None


def without_rounded_repeats(subject_to: Any, names: Collection[str]) -> list[Any]:
    """The equations, less those that are a linear combination of the others but for rounding."""
    equations = entries(subject_to)
    if len(equations) < 2 or shaken(equations) is None:
        return equations
    try:
        system = System.read(equations, list(names))
    except InputError:  # they are not rational, and `firm_search` will tell whether rounding matters
        return equations
    if system.denominators or system.constants or not system.is_real:
        return equations
    rows = [{tuple(m): c for m, c in terms_of(to_flint(equation, list(names))[0])} for equation in system]
    monomials = list(dict.fromkeys(powers for row in rows for powers in row))
    table = np.array([[to_float(row[m]) if m in row else 0 for m in monomials] for row in rows])
    for axis in (1, 0):
        table /= np.abs(table).max(axis=axis, keepdims=True).clip(1e-300)
    kept: list[int] = []
    for place in checked(range(len(rows))):
        kept += [place] * bool(np.linalg.matrix_rank(table[[*kept, place]], _REPEAT) > len(kept))
    return [equations[place] for place in kept]


def firm_search(model: Searchable, twin: Searchable, options: SolverOptions) -> Search:
    """The search of a model, unless that of its shaken twin shows that rounding has decided it."""
    try:
        found, other = (maximise([each], options)[0] for each in (model, twin))
    except EmptyRegionError as error:
        raise EmptyRegionError(f"{error} Rounding may be the cause. {_ADVICE}") from None
    first, second = _estimates(found), _estimates(other)
    if found.failure is other.failure and first.size == second.size == 0:
        return found
    if first.size and second.size and not _wins_by_rounding(found):
        # Rounding may break a tie, so the one's best point need only be among the other's. Two points of one
        # search that are so close are a multiple one that rounding has split.
        reach = _FIRM * max(np.abs(first[0]).max(), _FIRM)
        own, others = (np.abs(points - first[0]).max(axis=1) <= reach for points in (first, second))
        if others.any() and np.allclose(first[own], first[0], _SAME, _SAME * reach):
            return found
    raise InputError(
        "The estimate depends on the rounding of the floats in the formulas: constraints may repeat or touch "
        f"each other, or the likelihood may be level along a curve. {_ADVICE}"
    )


def _wins_by_rounding(search: Search) -> bool:
    """Whether a point that exact arithmetic puts lower is level with the best to within rounding."""
    heights = np.array([point.loglik for point in search.candidates if point.admissible])
    return bool(0 < len(search.leaders) < np.isclose(heights, heights.max(), _SAME, 0).sum())


def _estimates(search: Search) -> Any:
    """The admissible points, highest first."""
    points = [] if search.failure else [point for point in search.candidates if point.admissible]
    return np.array([point.params for point in sorted(points, key=lambda point: -point.loglik)])
