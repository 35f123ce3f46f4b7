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
    """What `ParametricFamily` and `ImplicitFamily` can both do: geometry, equations and estimates.

    The domain is where every logarithm has a positive argument, Cov T is positive definite, and `where`
    holds. Each method of the geometry takes a point or a table of points, and returns a sympy formula without
    one. A singular point, or one outside the model, raises `InputError`.

    A point of an implicit family has all its variables, and so have its `bias` and `covariance`. The other
    tensors are written in `coordinates`; where those fail, the error names others to pass. Formulas are not
    simplified modulo the constraints, and can be long.

    >>> from algestim.efficient import PeriodicGaussian
    >>> PeriodicGaussian().bias([0.5]).round(4).tolist()
    [0.0521]
    """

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
        """The estimating equations, as an exact `System`.

        Args:
            method: "mle", "second-order", "first-order" or "adjusted-score".
            x: the mean statistic. It stays the symbols x1, x2, ... unless given.
            n: the sample size, likewise.
            form: one of those below. First- and second-order estimates depend on the form, the frame and the
                coordinates, though their order does not.
            perturbation: f, a polynomial in v1, v2, ... for each tangent, of degree at most 12. It has no
                term below degree 3 for second order, or 2 for first. The default is v1³ or v1² along the
                first tangent.
            c: multiplies the perturbation, and may be the symbol "c".
            mean_zero: whether to subtract from each equation its exact expectation. For second order that
                moves the estimate by O(1/n²), so it does not replace the correction of the bias.
            coordinates: the variables of an implicit family in which reduced equations are written.

        The forms are:

        - "score": the likelihood equations, cleared of denominators. It is the default for the MLE of a
          parametric family.
        - "vector": x = η + Σ vₖ·normalₖ + c·Σ fⱼ·tangentⱼ, with the vₖ as further unknowns. It is the default
          for the MLE of an implicit family, where c = 0, and for its perturbations. It is quick to derive,
          since nothing is expanded.
        - "algebraic": the same with v eliminated. It is the default for perturbations of a parametric family,
          and for `PeriodicGaussian`.
        - "reduced": the score, cut to degree 2 (second order) or 1 (first order) in η − x. It is the default
          for those orders if the family has a starting formula.
        - "reduced-all": the constraints are cut too, so the estimate lies slightly off the model.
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
        """An explicit approximation to the MLE, as a sympy column of formulas in x1, x2, ...

        `method` is one of the approximations of `estimate`. It takes up to three `steps`, or two of Taylor's
        or Laguerre's. After two steps, Newton's method is within 1/n² of the MLE, and scoring within
        n^(−3/2).
        """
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
        """Estimate the parameters from the mean statistic.

        Args:
            x: the mean of T, or a table with a row for each data set. Labels are matched if they are x1, x2,
                ... or the potential's variables.
            n: the sample size. Without it, standard errors are NaN.
            method: one of those of `equations`, which also explains `form` and its companions. Or an
                approximation: "newton", "scoring", "taylor", "continued-fraction" or "laguerre". Taylor's and
                Laguerre's steps fall back on Newton's where their radicand is negative.
            bias_correct: whether to subtract the estimator's own bias of order 1/n. That moves an implicit
                family's estimate off the model by as much.
            on_model: whether to correct the coordinates instead, and solve the constraints again.
            steps: the number of steps of an approximation; 1 by default.
            initial: where they start; by default at the family's starting formula.

        Returns:
            An `Estimate`, or `Estimates` for a table.

        The MLE and the adjusted score take the admissible root of highest likelihood. The others take the
        nearest to `x` in the metric of Cov T; or the most likely, if the family is stated in natural
        coordinates or `x` is on the edge of the possible means. Without such a root, `NoEstimate` is raised.
        Unless you pass `coordinates`, others are used where the family's nearly fail at `x`.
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
    """A curved exponential family whose natural or mean coordinates are rational functions of parameters.

    Give `natural` with `potential`, or `mean` with `dual_potential`. The methods are those of `CurvedFamily`.

    Args:
        parameters: their names, in order.
        natural: maps each variable of `potential` to a formula in the parameters.
        potential: the cumulant function ψ(θ).
        mean: maps each variable of `dual_potential` to a formula in the parameters.
        dual_potential: the Legendre transform φ(η) of ψ. Only this can show that an `x` is no possible mean,
            as when counts are passed for proportions.
        where: inequalities on the parameters.
        start: the starting formula, which gives the parameters from x1, x2, ... when those lie on the model.
            It is found by itself if each parameter is a ratio of affine functions of η.
        normals: your own frame, as vectors in mean coordinates. It is checked.
        tangents: likewise.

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
    """A curved exponential family that is cut out by polynomial constraints.

    Give one of the two potentials. The methods are those of `CurvedFamily`.

    Args:
        variables: the mean coordinates with `dual_potential`, and the natural ones with `potential`.
        constraints: equations in them.
        dual_potential: φ(η), the Legendre transform of the cumulant function.
        potential: the cumulant function ψ(θ).
        where: inequalities on the variables.
        coordinates: those that tensors and reduced equations are written in; by default, the first that can
            serve.
        normals: your own frame, as vectors in mean coordinates. It is checked.
        tangents: likewise.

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
