"""Upper bounds on the number of isolated roots that can be computed again from the equations alone."""

from __future__ import annotations

import contextlib

import numpy as np
from flint import fmpq

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.algebra.evaluation import numbered_names
from algestim.algebra.expression import symbols
from algestim.algebra.polynomial import Polynomial, degree_bound, expand
from algestim.algebra.system import System, check_unknowns
from algestim.homotopy.monomial_bound import MonomialBound
from algestim.roots.certificates.prover import Prover
from algestim.roots.inexact.radicals import Radicals
from algestim.roots.options import Settings
from algestim.roots.preparation import check_degrees
from algestim.roots.univariate.isolation import as_one_polynomial
from algestim.runtime.schedule import Method
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

SOURCES = {
    "one-unknown": "exact factoring of the polynomial in one unknown",
    "bezout": "Bézout's theorem",
    "mixed-volume": "the mixed volume",
    "groebner": "a Gröbner basis over the rationals",
}


def bound_by(method: str, prover: Prover, budget: float, settings: Settings, work: Work) -> int | None:
    """None if the method does not apply, or costs more than `budget`."""
    with contextlib.suppress(InputError):  # a limit on size
        check_degrees(prover.system, settings.max_degree)
        if method == "one-unknown":
            return _by_factoring(prover, settings)
        if method == "groebner":
            return _by_basis(prover, budget, settings.effort, work)
        if not (supports := _supports(prover.system, settings)):
            return 0
        monomials = MonomialBound(supports, np.random.default_rng(0))
        if method == "bezout":
            return monomials.bezout
        monomials.advance(budget, work)
        return None if monomials.cells is None else monomials.count
    return None


def first_bound_met(
    prover: Prover, count: int, budget: float, settings: Settings, work: Work
) -> tuple[str, int] | None:
    """A method that shows `count` roots to be all, with that count. Short tries of each come first."""
    tries = [("one-unknown", 0.0), ("bezout", 0.0)]
    tries += [(method, share * budget) for share in (0.01, 1) for method in ("mixed-volume", "groebner")]
    settled = set[str]()
    for method, allowance in tries:
        if (
            method not in settled
            and (bound := bound_by(method, prover, allowance, settings, work)) is not None
        ):
            settled.add(method)
            if bound == count:
                return method, count
    return None


def _by_factoring(prover: Prover, settings: Settings) -> int | None:
    system = prover.system
    if len(system.variables) > 1 or system.constants:
        return None
    if not system.is_real:
        return None if prover.isolated is None else len(prover.isolated)
    polynomial = as_one_polynomial(system, settings)
    return 0 if polynomial is system else degree_bound(polynomial[0], system.variables)


def _by_basis(prover: Prover, budget: float, effort: float, work: Work) -> int | None:
    """Radicals as unknowns multiply the count by their degree. The modular basis only foretells the cost."""
    if not (polynomials := list(filter(None, prover.polynomials))):
        return None
    count = ModularRootCount(polynomials, 0)
    count.find_curves(budget, work)
    Method(count.prove(effort)).advance(budget, work)
    return None if count.proved_total is None else count.proved_total // Radicals(prover.system).degree


def _supports(system: System, settings: Settings) -> list[Polynomial]:
    """The monomials of a square system in which every isolated root is isolated too; none if none can be.

    Constants count as arbitrary numbers. Generic multiples of the surplus equations are added to the others
    (Sommese and Wampler 2005, theorem 13.5.1).
    """
    names = numbered_names("number", len(system.constants), system.variables)
    values = dict(zip(system.constants, symbols(names), strict=True))
    named = system.with_values(values) if values else system
    lifted = System(named.equations, system.variables, tuple(names), named.nonzero).lifted()
    check_unknowns(n := len(lifted.variables))
    expanded = (expand(equation, [*lifted.variables, *names], settings.max_terms) for equation in lifted)
    supports = [{key[:n] for key in polynomial} for polynomial in expanded if polynomial]
    supports.sort(key=lambda support: -max(map(sum, support)))
    if len(supports) < n or any(not any(map(any, p)) for p in supports[: n if names else len(supports)]):
        return []
    spare = set[tuple[int, ...]]().union(*supports[n:])
    return [dict.fromkeys(sorted(support | spare), (fmpq(1), fmpq(0))) for support in supports[:n]]
