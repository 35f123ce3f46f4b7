"""Equality constraints in a form that a local search can follow."""

from collections.abc import Sequence

from algestim.algebra.ideals.components import components
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import from_flint, to_flint
from algestim.algebra.text.reading import Condition
from algestim.runtime.schedule import SHORT_BUDGET, Budget, OverBudgetError
from algestim_bridges.errors import InputError

_MAX_TERMS = 2000


def with_plain_equations(conditions: list[Condition], names: Sequence[str]) -> list[Condition]:
    """The same region, with polynomial equations replaced if they are tangent or hide a linear one.

    A point can miss such equations by very little and yet be far from their zeros.
    """
    equations = [c for c in conditions if c.relation == "=" and c.expression.names <= set(names)]
    budget = Budget(SHORT_BUDGET / 2)
    try:
        written = [to_flint(equation.expression, names, _MAX_TERMS)[0] for equation in equations]
        if all(polynomial.total_degree() < 2 for polynomial in written):
            return conditions
        ideal = Ideal.of(written, len(names), budget)
        parts = [part.ideal for part in components(ideal, [], budget)]
        plain = parts[0] if parts else ideal
        for part in parts[1:]:
            plain = plain.intersection(part, budget)
    except (InputError, OverBudgetError):  # they are not polynomial, or too large
        return conditions
    planes = [sum(p.total_degree() == 1 for p in polynomials) for polynomials in (written, plain.basis)]
    if plain == ideal and planes[0] >= planes[1]:
        return conditions
    others = [condition for condition in conditions if condition not in equations]
    return others + [Condition(from_flint(polynomial, names), "=") for polynomial in plain.basis]
