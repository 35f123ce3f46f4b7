"""Curved exponential families as users state them, with their estimating equations and estimates."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.algebra.system import System
from algestim.data.arrays import numbers
from algestim.data.labels import is_frame, match_rows
from algestim.efficient import estimation
from algestim.efficient.equations import FORMS, read_recipe
from algestim.efficient.estimators import Estimator, ExplicitEstimator, Library, RootEstimator
from algestim.efficient.implicit import Implicit
from algestim.efficient.iteration import APPROXIMATIONS, MAX_STEPS, check_steps, most_formula_steps
from algestim.efficient.parametrised import Parametrised
from algestim.efficient.rational import symbolic
from algestim.efficient.selection import Status
from algestim.efficient.submodel import Submodel
from algestim.efficient.tensors import Tensors, read_rows
from algestim.roots.options import work_of
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

METHODS = (*FORMS, *APPROXIMATIONS)


class NoEstimateWarning(UserWarning):
    """Some data sets of a batch have no estimate."""


class CurvedFamily(Tensors):
    """What parametric and implicit families can do."""

    title = "Curved exponential family"
    usual_form: str | None = None  # of the first- and second-order equations; by default, chosen by the model
    _ml_degree: int | None = None  # a proved bound on the roots of the MLE's vector form

    def __init__(self, model: Submodel, normals: Any, tangents: Any) -> None:
        model.state_frame(normals, tangents)
        self._model, self._library = model, Library(model, self._ml_degree)

    @property
    def names(self) -> tuple[str, ...]:
        """What an estimate reports: the parameters, or all the variables of an implicit family."""
        return self._model.unknowns

    @property
    def coordinates(self) -> tuple[str, ...]:
        return self._model.coordinates

    @property
    def normals(self) -> Any:
        """The columns along which v1, v2, ... measure the data's offset from the model, as a sympy matrix."""
        return symbolic(self._model.normals)

    @property
    def tangents(self) -> Any:
        """The columns that the entries of a perturbation multiply, as a sympy matrix."""
        return symbolic(self._model.tangents)

    def __repr__(self) -> str:
        model = self._model
        return f"<{self.title} in {', '.join(self.names)}: dimension {model.dimension} of {len(model.data)}>"

    def equations(
        self,
        method: str = "mle",
        x: Any = None,
        *,
        n: Any = None,
        form: str | None = None,
        perturbation: Any = None,
        c: Any = None,
        mean_zero: bool = False,
        coordinates: Any = None,
    ) -> System:
        """The estimating equations. The mean statistic x1, x2, ... and n stay symbols unless given.

        `method` is "mle", "second-order", "first-order" or "adjusted-score". `form` is "score", "vector",
        "algebraic", "reduced" or "reduced-all". `perturbation` has a polynomial in v1, v2, ... for each
        tangent, by default v1³ or v1² for the first alone; `c` multiplies it, and may be the symbol "c".
        `mean_zero` subtracts from each equation its expectation.
        """
        model = self._model
        recipe = read_recipe(model, method, self.usual_form, form, perturbation, c, mean_zero)
        system = self._library[recipe.in_coordinates(self._coordinates(coordinates))].system
        values = {}
        if x is not None:
            rows, several = read_rows(x, model.data, "The mean statistic x", model.ambient)
            if several:
                raise InputError(
                    "`equations` takes one data set. Leave x out, and pass the system to Family."
                )
            given = x if isinstance(x, list | tuple) and not any(isinstance(v, str) for v in x) else rows[0]
            values = dict(zip(model.data, given, strict=True))
        if n is not None and model.sample_size in system.parameters:
            values[model.sample_size] = read_sizes(n, 1)[0]
        return system.substitute(values) if values else system

    def approximation(self, method: str = "newton", *, steps: int = 1) -> Any:
        """An explicit approximation to the MLE, as a sympy column of formulas in x1, x2, ..."""
        check_steps(steps, most_formula_steps(method))
        return self._explicit(method, steps, None).formula()

    def _explicit(self, method: str, steps: int, initial: Array | None) -> ExplicitEstimator:
        if method not in APPROXIMATIONS:
            raise InputError(
                f"There is no approximation {method!r}; choose from {', '.join(APPROXIMATIONS)}."
            )
        return ExplicitEstimator(self._library, read_recipe(self._model, "mle", None), method, steps, initial)

    def estimate(
        self,
        x: Any,
        *,
        n: Any = None,
        method: str = "mle",
        bias_correct: bool = False,
        on_model: bool = False,
        form: str | None = None,
        perturbation: Any = None,
        c: Any = None,
        mean_zero: bool = False,
        coordinates: Any = None,
        steps: int | None = None,
        initial: Any = None,
        **options: Unpack[SolverOptions],
    ) -> Any:
        """An `Estimate` from the mean statistic `x` of `n` observations, or `Estimates` from a table of them.

        `method` is one of those of `equations`, with the same options, or an approximation: "newton",
        "scoring", "taylor", "continued-fraction" or "laguerre", taking `steps` steps from `initial` (by
        default, one step from the family's starting formula). `bias_correct` subtracts the estimator's
        leading bias. `on_model` then re-solves an implicit family's constraints.
        """
        model = self._model
        if is_frame(x):
            n = match_rows([x, n], "x and n")[1]
            initial = match_rows([x, initial], "x and initial")[1] if is_frame(initial) else initial
        data, several = read_rows(x, model.data, "The mean statistic x", model.ambient)
        sizes = read_sizes(n, len(data))
        estimator: Estimator
        if method not in METHODS:
            raise InputError(f"There is no method {method!r}; choose from {', '.join(METHODS)}.")
        if method in APPROXIMATIONS:
            if mean_zero or any(option is not None for option in (form, perturbation, c, coordinates)):
                raise InputError(
                    f"Method {method!r} approximates the MLE, so it has no form, perturbation or "
                    "coordinates. Leave them out."
                )
            check_steps(steps := 1 if steps is None else steps, MAX_STEPS)
            estimator = self._explicit(method, steps, self._read_initial(initial, len(data)))
            if bias_correct and initial is not None and estimator.order == 1:
                raise InputError("The bias of one step from your own start is unknown. Pass steps=2.")
        elif steps is not None or initial is not None:
            raise InputError(
                "`steps` and a start belong to an approximation. Choose a `method` from "
                f"{', '.join(APPROXIMATIONS)}."
            )
        else:
            recipe = read_recipe(model, method, self.usual_form, form, perturbation, c, mean_zero)
            recipe = recipe.in_coordinates(self._coordinates(coordinates))
            estimator = RootEstimator(self._library, recipe, may_pivot=coordinates is None)
        with work_of(options):
            results = estimation.run(
                estimator,
                data,
                sizes,
                self.title,
                bias_correct=bias_correct,
                on_model=on_model,
                options=options,
            )
        if not several:
            return results[0]
        for cause, count in Counter(results.status).items():
            if cause is not Status.FOUND:
                message = f"{count:,} of {len(data):,} data sets have no estimate (NaN): {cause.value}."
                warnings.warn(message, NoEstimateWarning, stacklevel=2)
        return replace(results, index=x.index if hasattr(x, "columns") else None)

    def _read_initial(self, initial: Any, count: int) -> Array | None:
        if initial is None:
            return None
        rows = read_rows(initial, self.names, "`initial`")[0]
        if len(rows) not in (1, count):
            raise InputError(f"`initial` has {len(rows)} rows for {count} data sets.")
        return np.broadcast_to(rows, (count, rows.shape[1]))


def read_sizes(n: Any, count: int) -> Array:
    if n is None:
        return np.full(count, np.nan)
    sizes = numbers(n, "n")
    if sizes.shape not in ((), (count,)) or sizes.min() <= 0:
        raise InputError("n must be a positive sample size, or one for each data set.")
    return np.broadcast_to(sizes, count)


class ParametricFamily(CurvedFamily):
    """A model whose natural or mean coordinates are rational functions of parameters.

    Give `natural` with `potential`, the cumulant function ψ(θ); or `mean` with `dual_potential`, its
    Legendre transform φ(η). Each maps the potential's names to formulas. `where` holds inequalities, and
    `start` formulas for the parameters in the mean statistic x1, x2, ..., which are found if they are
    ratios of affine functions. `normals` and `tangents` are vectors in mean coordinates.

    >>> normal = "-t1^2/(4*t2) - log(-2*t2)/2"
    >>> ParametricFamily("mu", natural={"t1": "1/mu", "t2": "-1/(2*mu^2)"}, potential=normal).fisher()
    Matrix([[3/mu**2]])
    """

    def __init__(
        self,
        parameters: Any,
        *,
        natural: Mapping[Any, Any] | None = None,
        potential: Any = None,
        mean: Mapping[Any, Any] | None = None,
        dual_potential: Any = None,
        where: Any = (),
        start: Any = None,
        normals: Any = None,
        tangents: Any = None,
    ) -> None:
        position, unused = (natural, mean) if dual_potential is None else (mean, natural)
        if not isinstance(position, Mapping) or unused is not None:
            raise InputError(
                "Give `natural` with `potential`, or `mean` with `dual_potential`, "
                "as a dict from the potential's names to formulas in the parameters."
            )
        model = Parametrised(parameters, position, potential, dual_potential, where, start)
        super().__init__(model, normals, tangents)


class ImplicitFamily(CurvedFamily):
    """A model cut out by polynomial constraints on `variables`.

    The variables are the mean coordinates if `dual_potential` is given, and the natural ones with
    `potential`. `coordinates` are those that tensors and reduced equations are written in; by default, the
    first ones that can serve.

    >>> poisson = "a*log(a) - a + b*log(b) - b"
    >>> ImplicitFamily("a b", ["b = a^2"], dual_potential=poisson).fisher([2, 4])
    array([[4.5]])
    """

    def __init__(
        self,
        variables: Any,
        constraints: Any,
        *,
        dual_potential: Any = None,
        potential: Any = None,
        where: Any = (),
        coordinates: Any = None,
        normals: Any = None,
        tangents: Any = None,
    ) -> None:
        model = Implicit(variables, constraints, potential, dual_potential, where, coordinates)
        super().__init__(model, normals, tangents)
