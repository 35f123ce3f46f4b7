"""Estimating equations as exact systems, after Kobayashi and Wynn."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import factorial, prod
from typing import Any

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.algebra.expression import Expression, constant, symbol, total
from algestim.algebra.system import System
from algestim.algebra.text.reading import as_list, read_expression
from algestim.efficient.implicit import Implicit
from algestim.efficient.rational import Rational, composed, inverse, primitive
from algestim.efficient.submodel import Submodel
from algestim_bridges.errors import InputError

# The forms of each method, and the least degree in the normal coordinates of what it adds to the score.
_PERTURBED = ("reduced", "reduced-all", "algebraic", "vector")
FORMS = {
    "mle": ("score", "vector", "algebraic"),
    "second-order": _PERTURBED,
    "first-order": _PERTURBED,
    "adjusted-score": ("score",),
}
_LEAST_DEGREE = {"second-order": 3, "first-order": 2}
MAX_PERTURBATION_DEGREE = 12


@dataclass(frozen=True)
class Recipe:
    """One set of estimating equations of a model. The perturbation includes its constant."""

    method: str
    form: str
    coordinates: tuple[str, ...]
    perturbation: tuple[Expression, ...] = ()
    mean_zero: bool = False

    @property
    def needs_coordinates(self) -> bool:
        return self.form in ("score", "reduced", "reduced-all")

    def in_coordinates(self, coordinates: tuple[str, ...]) -> "Recipe":
        return replace(self, coordinates=coordinates)


def read_recipe(
    model: Submodel,
    method: str,
    usual_form: str | None,
    form: str | None = None,
    perturbation: Any = None,
    c: Any = None,
    mean_zero: bool = False,
) -> Recipe:
    """Check the user's choices and fill in the rest. `usual_form` is a named family's published one."""
    if not isinstance(method, str) or method not in FORMS:
        raise InputError(f"There are no equations for method {method!r}; choose from {', '.join(FORMS)}.")
    implicit, perturbed = isinstance(model, Implicit), perturbation is not None or c is not None
    if implicit and method == "adjusted-score":
        raise InputError("The adjusted score needs a family with parameters. Use bias_correct=True instead.")
    if form is None and method not in _LEAST_DEGREE:
        form = "vector" if implicit else "score"
    elif form is None:
        reducible = not perturbed and model.starting_formula() is not None
        form = usual_form or ("reduced" if reducible else "vector" if implicit else "algebraic")
    if form not in FORMS[method]:
        raise InputError(f"Method {method!r} has no form {form!r}; choose from {', '.join(FORMS[method])}.")
    if form == "reduced-all" and not implicit:
        raise InputError("Form 'reduced-all' truncates the constraints, so it needs an ImplicitFamily.")
    if method in _LEAST_DEGREE and form in ("algebraic", "vector"):
        terms = _read_perturbation(model, method, perturbation, 1 if c is None else c)
        return Recipe(method, form, model.coordinates, terms, bool(mean_zero))
    if perturbed:
        raise InputError(
            "A perturbation and its constant belong to the first- and second-order algebraic or vector form. "
            "Choose such a `method` and `form`, or leave them out."
        )
    return Recipe(method, form, model.coordinates, (), bool(mean_zero) and method in _LEAST_DEGREE)


def _read_perturbation(model: Submodel, method: str, perturbation: Any, c: Any) -> tuple[Expression, ...]:
    least = _LEAST_DEGREE[method]
    if perturbation is None:
        perturbation = [symbol(name) ** least for name in model.offsets[:1]]
    terms = [read_expression(source, (*model.unknowns, *model.offsets)) for source in as_list(perturbation)]
    if len(terms) > model.dimension:
        raise InputError(
            f"`perturbation` has {len(terms)} entries, but there are {model.dimension} tangents."
        )
    for term in terms:
        function = model.field.read(term)
        if model.field.polynomial(function.below).names.intersection(model.offsets):
            raise InputError(f"The perturbation {term} must be a polynomial in {', '.join(model.offsets)}.")
        degrees = [sum(powers) for powers in function.by_monomial(model.offsets)]
        if not all(least <= degree <= MAX_PERTURBATION_DEGREE for degree in degrees):
            raise InputError(
                f"For {method} efficiency, each term of the perturbation {term} needs a degree from {least} "
                f"to {MAX_PERTURBATION_DEGREE} in {', '.join(model.offsets)}."
            )
    scale = read_expression(c, [model.constant])
    return tuple(scale * term for term in terms) + (constant(0),) * (model.dimension - len(terms))


def derive(model: Submodel, recipe: Recipe) -> System:
    """The system in the model's unknowns; the vector form has the normal coordinates as unknowns too."""
    residual = model.field.symbols(model.data) - model.mean
    constraints = [constraint.expression() for constraint in model.constraints]
    variables = model.unknowns
    if recipe.form == "vector":
        equations = _vector_form(model, recipe, residual)
        variables += model.offsets
    elif recipe.form == "algebraic":
        along, perturbation = _split(model, recipe, residual)
        equations = [_cleared(model, recipe, z, -f) for z, f in zip(along, perturbation, strict=True)]
    elif recipe.form == "score":
        equations = [_cleared(model, recipe, *parts) for parts in _scores(model, recipe, residual)]
    else:
        degree = _LEAST_DEGREE[recipe.method] - 1
        weights = model.extended_weights(recipe.coordinates)
        truncated = _taylor(model, weights, -residual, degree - 1)
        equations = [_cleared(model, recipe, score) for score in residual @ truncated]
        if recipe.form == "reduced-all":
            at_data = composed(model.constraints, model.unknowns, model.field.symbols(model.data))
            constraints = [m.expression() for m in _taylor(model, at_data, -residual, degree)]
    used = frozenset().union(*(equation.names for equation in equations))
    extras = [name for name in (model.sample_size, model.constant) if name in used]
    return System((*equations, *constraints), variables, (*model.data, *extras))


def _scores(model: Submodel, recipe: Recipe, residual: Array) -> list[tuple[Rational, ...]]:
    if recipe.method == "mle":
        return [(score,) for score in residual @ model.score_weights(recipe.coordinates)]
    geometry = model.exact_geometry(recipe.coordinates)
    (size,) = model.field.symbols([model.sample_size])
    adjustments = geometry.fisher @ geometry.coordinate_bias * (-1 / size)
    return list(zip(residual @ geometry.natural.first, adjustments, strict=True))


def _perturbation(model: Submodel, recipe: Recipe) -> Array:
    return model.field.array([model.field.read(f) for f in recipe.perturbation] or [0] * model.dimension)


def _split(model: Submodel, recipe: Recipe, residual: Array) -> tuple[Array, Array]:
    """The tangent coordinates of the residual, and the perturbation at its normal coordinates."""
    try:
        coordinates = inverse(np.hstack([model.normals, model.tangents])) @ residual
    except ZeroDivisionError:
        raise InputError("The normals and tangents do not span the space of the statistics.") from None
    offsets, along = np.split(coordinates, [len(model.offsets)])
    return along, composed(_perturbation(model, recipe), model.offsets, offsets)


def _vector_form(model: Submodel, recipe: Recipe, residual: Array) -> list[Expression]:
    perturbation = _perturbation(model, recipe)
    if recipe.mean_zero:
        perturbation = perturbation - [model.expectation(f) for f in _split(model, recipe, residual)[1]]
    parts = [residual[:, None], -model.normals * model.field.symbols(model.offsets)]
    if any(perturbation):
        parts.append(-model.tangents * perturbation)
    return [total(part.expression() for part in row) for row in np.hstack(parts)]


def _cleared(model: Submodel, recipe: Recipe, *parts: Rational) -> Expression:
    """A sum as a polynomial, less its factors that hold no data or no unknown. The parts stay apart."""
    if recipe.mean_zero:
        parts = (*parts, -model.expectation(model.field.number(sum(parts))))
    return total(part.expression() for part in primitive(parts, keeping=[model.data, model.unknowns]))


def _taylor(model: Submodel, polynomials: Array, step: Array, degree: int) -> Array:
    """Taylor polynomials about the data. They are the normal forms modulo a power of the ideal of `step`."""
    result = polynomials.copy()
    for order in range(1, degree + 1):
        for places in combinations_with_replacement(range(len(step)), order):
            weight = prod(step[list(places)]) / prod(factorial(places.count(place)) for place in set(places))
            for index, slope in np.ndenumerate(polynomials):
                for place in places:
                    slope = slope.diff(model.data[place])
                result[index] += slope * weight
    return result
