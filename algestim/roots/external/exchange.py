"""A user's system handed to an engine as it stands: as an input file, or for Macaulay2's exact count."""

import os
from dataclasses import dataclass
from typing import Any

from algestim.algebra.atoms import UNIT
from algestim.algebra.derivatives import derivative
from algestim.algebra.expression import Expression, reciprocal
from algestim.algebra.polynomial import expand, from_flint, to_flint
from algestim.algebra.system import System
from algestim.roots.external.engines import resolve
from algestim.runtime.work import Work
from algestim_bridges import forms
from algestim_bridges.engine import Engine, Job
from algestim_bridges.errors import InputError
from algestim_bridges.macaulay2 import ExactCount, Macaulay2
from algestim_bridges.process import scratch_folder
from algestim_bridges.writing import Polynomial, names


@dataclass(frozen=True)
class Export:
    """The `text` of an input file. `names` says what each of its unknowns stands for."""

    text: str
    names: dict[str, str]
    is_square: bool

    def __str__(self) -> str:
        return self.text


def export(equations: Any, variables: Any = None, *, backend: str | Engine) -> Export:
    """A system in an engine's format, with the same roots. Each denominator adds an unknown, its inverse.

    >>> print(export(["x^2 + y^2 = 5", "x*y = 2"], backend="hom4ps2").names)
    {'v000': 'x', 'v001': 'y'}
    """
    engine, system = resolve(backend), System.read(equations, variables).approximated()
    lifted = system.lifted()
    meanings = [*system.variables]
    # The equation of an inverse z is z*d - 1, whose derivative in z is the denominator d.
    inverses = zip(lifted.variables[len(meanings) :], lifted.equations[len(system) :], strict=True)
    for name, guard in inverses:
        meanings.append(f"{name} = {reciprocal(derivative(guard, name))}")
    polynomials = list(map(_in_range, lifted.polynomials()))
    if not polynomials:
        raise InputError("Every equation is 0 = 0, so there is nothing to export.")
    if len(polynomials) == len(meanings) == 1:
        polynomials = forms.with_second_unknown(polynomials[0])
        meanings.append("1")
    text = engine.write(polynomials, len(meanings))
    return Export(
        text, dict(zip(names(len(meanings)), meanings, strict=True)), len(polynomials) == len(meanings)
    )


def exact_count(
    equations: Any,
    variables: Any = None,
    *,
    backend: Macaulay2 | None = None,
    timeout: float | None = None,
    keep_files: str | os.PathLike[str] | None = None,
) -> ExactCount:
    """The dimension and degree of the solution set, from Macaulay2's Gröbner basis: no path is tracked.

    Points where a denominator vanishes are left out. The time grows steeply with the size of the system.
    """
    system = System.read(equations, variables)
    generators = [*system.variables, UNIT]

    def numerator(expression: Expression) -> Polynomial:
        return expand(from_flint(to_flint(expression, generators)[0], generators), system.variables)

    engine = backend or Macaulay2()
    with Work(timeout=timeout) as work, scratch_folder(engine.name, keep_files) as folder:
        polynomials, denominators = list(map(numerator, system)), list(map(numerator, system.denominators))
        return engine.count(
            polynomials, denominators, len(system.variables), Job(folder, check=work.remaining)
        )


def _in_range(polynomial: Polynomial) -> Polynomial:
    """Coefficients stay as the user wrote them, unless doubles could not hold them."""
    if forms.fits_doubles([polynomial]):
        return polynomial
    if not forms.fits_doubles([scaled := forms.normalised(polynomial)]):
        raise InputError(
            "An equation's coefficients span over 300 orders of magnitude. Rescale the unknowns."
        )
    return scaled
