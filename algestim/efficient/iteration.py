"""Explicit approximations to a root of estimating equations, as numbers and as formulas."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from algestim.algebra.evaluation import Array, Formulas
from algestim.algebra.system import System
from algestim.efficient.geometry import contract
from algestim.efficient.rational import composed, derivative, inverse, numeric, symbolic
from algestim.efficient.submodel import Submodel
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

APPROXIMATIONS = ("newton", "scoring", "taylor", "continued-fraction", "laguerre")
_LINEAR = ("newton", "scoring")
MAX_STEPS = 100


def approximation_order(method: str, steps: int) -> int:
    return 1 if method in _LINEAR and steps == 1 else 2


def most_formula_steps(method: str) -> int:
    """Each step multiplies the length of a formula, and sympy expands the cases of nested square roots."""
    return 2 if method in ("taylor", "laguerre") else 3


def check_steps(steps: Any, most: int) -> None:
    if not isinstance(steps, int | np.integer) or not 1 <= steps <= most:
        raise InputError(f"`steps` must be a whole number from 1 to {most}, not {steps!r}.")


def _curved_step(method: str, f: Any, f1: Any, f2: Any, degree: int, root: Callable[[Any, Any], Any]) -> Any:
    """The step from a polynomial and two derivatives. `root(radicand, step)` is given the square root."""
    if method == "continued-fraction":
        return -f / (f1 - f * f2 / (2 * f1))
    if method == "taylor":
        return root(f1**2 - 2 * f * f2, lambda signed: -2 * f / (f1 + signed))
    radicand = (degree - 1) * ((degree - 1) * f1**2 - degree * f * f2)
    return root(radicand, lambda signed: -degree * f / (f1 + signed))


class Iteration:
    """Steps towards a root of `system`. Any unknowns beyond the model's are normal coordinates."""

    def __init__(self, model: Submodel, system: System) -> None:
        self._model, self._system = model, system
        self._names = (*system.variables, *system.parameters)
        self._values = model.field.array([model.field.read(equation) for equation in system])
        self._slopes = derivative(self._values, system.variables)
        self._compiled: dict[str, list[Formulas]] = {}

    @cached_property
    def _expected_slopes(self) -> Array:
        """Fisher scoring is Newton's method with the Jacobian that data on the model would give."""
        model = self._model
        zeros = model.field.array([0] * len(model.offsets))
        return composed(self._slopes, (*model.data, *model.offsets), (*model.mean, *zeros))

    @cached_property
    def _degree(self) -> int:
        return int(max(powers[0] for powers in self._values[0].by_monomial(self._system.variables)))

    def _parts(self, method: str) -> list[Array]:
        if method in _LINEAR:
            return [self._values, self._slopes if method == "newton" else self._expected_slopes]
        if len(self._system.variables) > 1:
            raise InputError(
                f"Method {method!r} is for one parameter. Use 'newton' or 'scoring' with steps=2."
            )
        return [self._values, self._slopes[0], derivative(self._slopes[0], self._system.variables)[0]]

    def run(self, method: str, starts: Array, parameters: Array, steps: int) -> Array:
        """The model's unknowns after some steps. A negative radicand falls back on Newton's step."""
        if method not in self._compiled:
            self._compiled[method] = [numeric(part, self._names) for part in self._parts(method)]
        points = np.zeros((len(starts), len(self._system.variables)))
        points[:, : starts.shape[1]] = starts
        with np.errstate(all="ignore"):
            for _ in checked(range(steps)):
                parts = [part(np.hstack([points, parameters])) for part in self._compiled[method]]
                points += self._numeric_step(method, parts)
        return points[:, : starts.shape[1]]

    def _numeric_step(self, method: str, parts: list[Array]) -> Any:
        if method in _LINEAR:
            return -contract("ij,j->i", inverse(parts[1]), parts[0])
        f, f1, f2 = parts

        def root(radicand: Array, step: Callable[[Array], Array]) -> Array:
            return np.where(radicand >= 0, step(np.sign(f1) * np.sqrt(radicand)), -f / f1)

        return _curved_step(method, f, f1, f2, self._degree, root)

    def formula(self, method: str, start: Array, steps: int) -> Any:
        """The same as a sympy column in the data. The first step is in lowest terms."""
        import sympy

        variables = self._system.variables
        first = self._model.field.array([*start, *[0] * (len(variables) - len(start))])
        parts = self._parts(method)
        at_start = [composed(part, variables, first) for part in parts]
        if method in _LINEAR:
            point = symbolic(first - inverse(at_start[1]) @ at_start[0])
        else:
            point = symbolic(first) + self._symbolic_step(method, [symbolic(part) for part in at_start])
        for _ in range(steps - 1):
            step = self._symbolic_step(method, [symbolic(part) for part in parts])
            point += step.xreplace(dict(zip(map(sympy.Symbol, variables), point, strict=True)))
        return point[: len(start), :]

    def _symbolic_step(self, method: str, parts: list[Any]) -> Any:
        import sympy

        if method in _LINEAR:
            return -parts[1].LUsolve(parts[0])
        f, f1, f2 = (part[0] for part in parts)

        def root(radicand: Any, step: Callable[[Any], Any]) -> Any:
            signed = sympy.sign(f1, evaluate=False) * sympy.sqrt(radicand)
            return sympy.Piecewise((step(signed), radicand >= 0), (-f / f1, True), evaluate=False)

        return sympy.ImmutableMatrix([_curved_step(method, f, f1, f2, self._degree, root)])
