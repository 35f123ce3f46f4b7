"""A system's solutions as the zeros of polynomials, and the points in which random planes cut them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import acb, fmpq
from numpy.typing import NDArray

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression, constant, substitute, symbol, symbols, total
from algestim.algebra.polynomial import degree_bound, expand, from_flint, to_flint
from algestim.algebra.scaling import balance, longest_ratio_bits, rescale
from algestim.algebra.system import System
from algestim.certification.enclosures import Point
from algestim.homotopy.monomial_bound import MonomialBound
from algestim.roots.inexact.radicals import MAX_DEGREE, Radicals
from algestim.roots.listing import RootList
from algestim.roots.options import Settings
from algestim.roots.preparation import check_degrees, prepare
from algestim.roots.routes import find_roots
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

_FEW_PATHS = 1000
_PATH_PRICE = 1e-4  # what the paths would cost is spent on looking for a form with fewer
_DRAWS = 2**16  # distinct sizes of a random coefficient; longer ones would slow the solver down


def random_rationals(rng: np.random.Generator, *shape: int) -> NDArray[np.float64]:
    """Of size about one, and exact as floats."""
    return np.asarray(rng.integers(_DRAWS // 2, 3 * _DRAWS // 2, shape) * rng.choice([-1, 1], shape) / _DRAWS)


def combination(weights: Sequence[float], parts: Sequence[Expression]) -> Expression:
    return total(part * fmpq(*float(w).as_integer_ratio()) for w, part in zip(weights, parts, strict=True))


class Variety:
    """`equations` are polynomials without repeated factors, in the user's unknowns divided by `units`.

    After those `size` unknowns comes one for each radical, such as sqrt(2). No plane involves these.
    """

    def __init__(self, system: System, settings: Settings) -> None:
        check_degrees(system, settings.max_degree)
        extended = Radicals(system).extended
        self.approximations = extended.constants
        self.is_exact = system.marked is None and not self.approximations
        exact = extended.approximated()
        self.size, self.variables = len(system.variables), exact.variables
        numerators = (_squarefree(equation, self.variables, settings.max_terms) for equation in exact)
        equations = list(dict.fromkeys(filter(None, numerators)))
        polynomials = [expand(equation, self.variables) for equation in equations]
        exponents, shifts = [0] * len(self.variables), list[int]()
        if polynomials:
            exponents, shifts = (part.tolist() for part in balance(polynomials))
        doublings = dict(zip(self.variables, exponents, strict=True))
        self.equations = rescale(equations, doublings, shifts)
        self._nonzero = rescale(exact.denominators, doublings, [0] * len(exact.denominators))
        self.units = np.ldexp(1.0, exponents[: self.size])
        self.coefficient_bits = max(map(longest_ratio_bits, polynomials), default=0)

    @property
    def least_dimension(self) -> int:
        return max(0, len(self.variables) - len(self.equations))

    def random_planes(self, dimension: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """Rows of coefficients, with the constant last. Each gives one unknown in terms of the last few."""
        rest = random_rationals(rng, dimension, self.size - dimension + 1)
        return np.hstack([-np.eye(dimension), rest])

    def section(self, planes: NDArray[np.float64], settings: Settings, work: Work) -> Section:
        """Isolated points of a section lie on the components with as many dimensions as there are planes."""
        system = self._cheaper_form(planes, settings, work)
        if not system.variables:  # the section is one point
            return Section(planes, None, 0 if any(system) else 1, len(planes))
        roots, given = find_roots(system, None, settings, work), len(self.variables) - len(system.variables)
        # The other roots of a radical's equation are turned by at least 2π/MAX_DEGREE.
        turns = np.abs(np.angle(roots.points[:, self.size - given :]))
        roots = roots.select((turns < math.pi / MAX_DEGREE).all(axis=1))
        return Section(planes, roots, len(roots), given)

    def _cheaper_form(self, planes: NDArray[np.float64], settings: Settings, work: Work) -> System:
        """Substituting the planes leaves fewer unknowns. As further equations they keep a system sparse."""
        d = len(planes)
        free = [*symbols(self.variables[d : self.size]), constant(1)]
        values = {name: combination(row[d:], free) for name, row in zip(self.variables, planes, strict=False)}
        degrees = sorted(
            (degree_bound(equation, self.variables) for equation in self.equations), reverse=True
        )
        if (paths := math.prod(degrees[: len(self.variables) - d])) > _FEW_PATHS:
            equations = (*self.equations, *(symbol(name) - value for name, value in values.items()))
            sparse = System(equations, self.variables, nonzero=tuple(self._nonzero))
            if (prepared := prepare(sparse, settings)) is not None:
                bound = MonomialBound(prepared.polynomials, np.random.default_rng(settings.seed))
                bound.advance(paths * _PATH_PRICE, work)
                if bound.count < paths:
                    return sparse
        equations, nonzero = (tuple(substitute(parts, values)) for parts in (self.equations, self._nonzero))
        return System(equations or (constant(0),), self.variables[d:], nonzero=nonzero)

    def mixed(self, equations: Sequence[Expression], dimension: int, rng: np.random.Generator) -> System:
        """As many random combinations as the codimension. A component that was reduced stays so."""
        ordered = sorted(equations, key=lambda equation: -degree_bound(equation, self.variables))
        count = len(self.variables) - dimension
        spare = ordered[count:]
        mixed = (e + combination(random_rationals(rng, len(spare)).tolist(), spare) for e in ordered[:count])
        return System(tuple(mixed), self.variables)


@dataclass(frozen=True)
class Section:
    """Isolated solutions on planes. These give the first `given` unknowns, and `roots` has the rest."""

    planes: NDArray[np.float64]
    roots: RootList | None
    count: int
    given: int

    def is_simple(self, row: int) -> bool:
        return self.roots is None or bool(self.roots.multiplicities[row] == 1)

    def point(self, row: int, digits: int) -> Point:
        """With the unknowns that the planes give."""
        rest, d = () if self.roots is None else self.roots.enclosure(row, digits), len(self.planes)
        with working_bits(4 * digits + 64):
            given = (
                sum((x * a for a, x in zip(plane[d:-1], rest, strict=False)), acb(plane[-1]))
                for plane in self.planes[: self.given].tolist()
            )
            return (*given, *rest)


def _squarefree(equation: Expression, variables: Sequence[str], max_terms: int) -> Expression:
    """A polynomial with the same zeros, where the equation is defined."""
    names = [*variables, UNIT]
    numerator, _ = to_flint(equation, names, max_terms)
    if numerator.is_zero():
        return constant(0)
    factors = numerator.factor_squarefree()[1]
    radical = from_flint(math.prod((factor for factor, _ in factors), start=numerator**0), names)
    is_plain = all(power == 1 for _, power in factors) and not System((equation,), ()).denominators
    # The form that the user wrote is often quicker to evaluate, and more accurate.
    keeps_form = (
        is_plain and radical and degree_bound(equation, variables) == degree_bound(radical, variables)
    )
    return equation if keeps_form else radical
