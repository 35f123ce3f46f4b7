"""The maximum likelihood degree and the Euclidean distance degree of a model that a user writes."""

from __future__ import annotations

import math
from typing import Any, Unpack

import numpy as np
from flint import fmpq_mpoly

from algestim.algebra.expression import total
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import ring, to_flint
from algestim.algebra.system import System
from algestim.algebra.text.reading import as_list
from algestim.roots.degrees.counting import ALGEBRA_BUDGET, too_hard
from algestim.roots.degrees.degree import Degree
from algestim.roots.degrees.images import RANDOM_DATA, image_degree
from algestim.roots.degrees.varieties import Criterion, variety_degree
from algestim.roots.options import Settings, SolverOptions
from algestim.runtime.schedule import Budget, OverBudgetError
from algestim_bridges.errors import InputError


def ml_degree(
    equations: Any = (), variables: Any = None, *, image: Any = None, **options: Unpack[SolverOptions]
) -> Degree:
    """The number of complex critical points of Σ u·log(p) on a model, for generic counts u.

    Only points at which the model is smooth and no probability is zero count, so any equations with the same
    zeros give the same number. A model with several components has the sum of their degrees.

    Args:
        equations: text or sympy expressions with rational coefficients. That the probabilities add up to 1 is
            implied.
        variables: the probabilities. By default they are the names in the equations.
        image: rational expressions that parametrise the model, once divided by their sum. `equations` and
            `variables` then speak of their parameters.
        **options: the solver options. Each step of algebra gets about a minute times `effort`. An exact
            count that takes over two seconds times `effort` gives way to monodromy, as in `Family`.

    Returns:
        An int that also has `evidence`.

    >>> ml_degree(["a*d = b*c"], "a b c d")
    1
    >>> ml_degree(image=["2 + t", "1 - t", "1 - t", "t"])
    2
    """
    return _degree(equations, variables, image, Criterion.LIKELIHOOD, options)


def ed_degree(
    equations: Any = (), variables: Any = None, *, image: Any = None, **options: Unpack[SolverOptions]
) -> Degree:
    """The number of complex critical points of the squared distance from a generic point to a variety.

    Args:
        equations: text or sympy expressions with rational coefficients. Only their smooth zeros count.
        variables: the coordinates. By default they are the names in the equations.
        image: rational expressions that parametrise the variety. `equations` and `variables` then speak of
            their parameters.

    Returns:
        An int that also has `evidence`.

    >>> ed_degree(["x^2 + 4*y^2 = 4"])
    4
    >>> ed_degree(image=["t", "t^2"])
    3
    """
    return _degree(equations, variables, image, Criterion.DISTANCE, options)


def _degree(
    equations: Any, variables: Any, image: Any, criterion: Criterion, options: SolverOptions
) -> Degree:
    settings = Settings.read(options)
    with settings.work():
        cells = _cells(image)
        is_empty = not isinstance(equations, str | System) and not as_list(equations)
        if is_empty and variables is None and image is None:
            raise InputError("Give the model's equations, or a parametrisation as `image`.")
        if variables is None and image is not None:
            variables = System.read([*cells, *([] if is_empty else System.read(equations))]).variables
        system = System.read(["0"] if is_empty else equations, variables)
        mapping = System.read(cells, system.variables) if cells else system
        if system.marked is not None or mapping.marked is not None:
            raise InputError(
                "A float in these formulas is known only to within its rounding, which can change the count. "
                "Write it as a fraction, or as a decimal in text."
            )
        names, size = system.variables, len(system.variables)
        polynomials = [to_flint(equation, names, settings.max_terms)[0] for equation in system]
        polynomials = [polynomial for polynomial in polynomials if not polynomial.is_zero()]
        poles = math.prod(
            (to_flint(pole, names)[0] for pole in system.denominators), start=ring(size).constant(1)
        )
        budget = Budget(settings.effort * ALGEBRA_BUDGET)
        try:
            if not poles.is_constant():
                polynomials = Ideal.of(polynomials, size, budget).saturated(poles, budget).basis
            if image is None:
                return _of_ideal(polynomials, size, criterion, budget, options)
        except OverBudgetError:
            raise too_hard() from None
        coordinates = list(mapping)
        if criterion is Criterion.LIKELIHOOD:
            if to_flint(mass := total(coordinates), names)[0].is_zero():
                raise InputError("The expressions in `image` add up to 0, so they give no probabilities.")
            coordinates = [coordinate / mass for coordinate in coordinates]
        ratios = [to_flint(coordinate, names, settings.max_terms) for coordinate in coordinates]
        return image_degree(ratios, polynomials, size, criterion, options)


def _cells(image: Any) -> list[Any]:
    cells = [] if image is None else np.array(as_list(image), object).ravel().tolist()
    if image is not None and (not cells or any("=" in cell for cell in cells if isinstance(cell, str))):
        raise InputError("image must list expressions in the parameters, such as ['t', 't^2'].")
    return cells


def _of_ideal(
    polynomials: list[fmpq_mpoly], size: int, criterion: Criterion, budget: Budget, options: SolverOptions
) -> Degree:
    section: list[fmpq_mpoly] = []
    if criterion is Criterion.LIKELIHOOD:
        plane = sum(ring(size).gens()) - 1
        polynomials = [p for p in polynomials if p != plane * p.leading_coefficient()]
        # A cone crosses the plane transversally, and its equations are far sparser without it.
        is_cone = all(len({sum(powers) for powers in p.monoms()}) == 1 for p in polynomials)
        polynomials, section = (polynomials, [plane]) if is_cone else ([*polynomials, plane], [])
    degree = variety_degree(Ideal.of(polynomials, size, budget), criterion, budget, options, section)
    return Degree(degree, [*degree.evidence, RANDOM_DATA])
