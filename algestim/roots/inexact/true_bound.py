"""Bound the roots for the true values of constants such as pi.

A bound that was computed from the approximations does not serve. They can agree where the constants do not,
as exp(1e-40) and 1 do, and then have fewer roots. But no values give a square polynomial system more isolated
roots than generic values do (Morgan and Sommese 1989), so a bound for arbitrary constants serves.
"""

import math

import numpy as np

from algestim.algebra.atoms import UNIT
from algestim.algebra.ideals.ideal import most_generic_zeros
from algestim.algebra.polynomial import degree_bound, ring, to_flint
from algestim.roots.evidence import RootBound
from algestim.roots.inexact.template import Template
from algestim.roots.listing import RootList
from algestim.runtime.schedule import BRIEF_BUDGET, FIRST_BUDGET, LONG_BUDGET, Budget, OverBudgetError
from algestim.runtime.work import Work

_BASIS = "a Gröbner basis with the constants as symbols"


def true_bound(template: Template, roots: RootList, effort: float) -> RootBound | None:
    """One that `roots`, those of the approximations, meet; None if none is found."""
    if not template.is_square_polynomial:
        return None
    count = len(roots)
    if count == math.prod(degree_bound(equation, template.variables) for equation in template.square):
        return RootBound.proved(count, "Bézout's theorem")
    # Where no path was tracked, a quick basis can spare the time that numba takes to load.
    if not roots.paths and count == _generic_count(template, effort * FIRST_BUDGET / 8):
        return RootBound.proved(count, _BASIS)
    if source := _mixed_volume_met(template, roots, effort):
        return RootBound.proved(count, source)
    if count == _generic_count(template, effort * BRIEF_BUDGET):
        return RootBound.proved(count, _BASIS)
    return None


def _mixed_volume_met(template: Template, roots: RootList, effort: float) -> str | None:
    """Its name, if the roots meet it and the true equations have the monomials that it was taken of."""
    from algestim.homotopy.monomial_bound import BOUND_NAMES, MonomialBound
    from algestim.homotopy.start.isotropic import substitution

    if RootBound.proved(len(roots), BOUND_NAMES[1]) in roots.evidence:
        return BOUND_NAMES[1] if template.has_the_same_monomials({}) else None
    polynomials, work = template.approximated.polynomials(template.max_terms), Work(workers=1, progress=False)
    volume = MonomialBound(polynomials, np.random.default_rng(0), any_coordinates=True)
    while volume.count > len(roots) and volume.step(effort * LONG_BUDGET, work):
        pass
    change = substitution(volume.isotropic.circles, template.variables) if volume.isotropic else {}
    return volume.name if volume.count == len(roots) and template.has_the_same_monomials(change) else None


def _generic_count(template: Template, allowance: float) -> float:
    """The imaginary unit is an unknown that is i or -i, which doubles the count."""
    names, n = [*template.variables, UNIT, *template.numbers], len(template.variables)
    polynomials = [to_flint(equation, names, template.max_terms)[0] for equation in template.square]
    polynomials.append(ring(len(names)).gen(n) ** 2 + 1)
    try:
        return most_generic_zeros(polynomials, n + 1, Budget(allowance)) / 2
    except OverBudgetError:
        return math.inf
