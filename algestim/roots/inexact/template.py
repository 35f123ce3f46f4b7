"""A system whose inexact numbers are atoms that can be given other values, and the square part of it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import methodcaller
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, fmpq, fmpq_mat

from algestim.algebra.atoms import UNIT
from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import numbered_names
from algestim.algebra.expression import (
    Call,
    Expression,
    atoms,
    constant,
    fold,
    substitute,
    symbol,
    term,
    total,
)
from algestim.algebra.numbers.constants import APPROXIMATION_BITS, approximation, span_bits
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.numbers.rounding import Rounded
from algestim.algebra.numbers.values import in_balls
from algestim.algebra.polynomial import degree_bound, expand, terms_of, to_flint
from algestim.algebra.system import System
from algestim.certification.newton import about_zero
from algestim.runtime.child import stoppable
from algestim.runtime.deadline import checked
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits
from algestim_bridges.errors import InputError

PRECISIONS = (APPROXIMATION_BITS, 200, 400, 900)  # of constants, in bits; the last error is still a double
FIRM = 0.25  # a quantity is trusted if the error of the numbers changes it by less than this share

_LEFTOVER = fmpq(1, 2**40)  # of the largest number of its equation
_PLAINLY_INDEPENDENT = 1e-8  # the least singular value of scaled coefficients, relative to the largest
_DRAWS = 2**24
_MARGIN_BITS = 40

Terms = dict[tuple[int, ...], fmpq]


class RoundingError(InputError):
    """The error of the inexact numbers leaves the answer open."""


class Template:
    """`system` has a name for each of the `numbers`, which lies within its radius of its middle.

    `square` has as many equations as unknowns, if there are enough. Its roots must satisfy `surplus` too.
    Constants are taken to `bits`.
    """

    def __init__(
        self, system: System, rng: np.random.Generator, max_terms: int, bits: int = APPROXIMATION_BITS
    ) -> None:
        floats = [atom for atom in atoms([*system, *system.nonzero]) if isinstance(atom, Rounded)]
        names = numbered_names("number", len(system.constants), system.variables)
        self.constants = dict(zip(names, system.constants, strict=True))
        self.has_floats, self.variables, self.rng = bool(floats), system.variables, rng
        self.max_terms, self.bits = max_terms, bits
        self.numbers = [*floats, *self.constants]
        self.system = (
            system.with_values(dict(zip(system.constants, map(symbol, names), strict=True)))
            if names
            else system
        )
        self.middles: dict[str, Expression] = {atom: constant(atom.value) for atom in floats}
        self.radii: dict[str, fmpq] = {atom: atom.radius for atom in floats}
        self.leftovers = [atom for equation in self.system for atom in _leftovers(equation)] if floats else []
        self.radii |= {atom: 2 * atom.value for atom in self.leftovers}
        for name, atom in self.constants.items():
            self.middles[name], self.radii[name] = approximation(atom, bits)
        self.square, self.surplus = self._squared() if self.numbers else (system.equations, ())

    @property
    def description(self) -> str:
        floats = ["each float as it prints"] * self.has_floats
        digits = int(self.bits * DIGITS_PER_BIT)
        return " and ".join(floats + [f"{symbol(c)} to {digits} digits" for c in self.constants.values()])

    @property
    def convincing_bits(self) -> int:
        """A relation among the constants that holds to so many bits is very likely exact.

        A span counts twice, since cos(t) differs from 1 by t**2/2. A short one counts eight times, since
        sin(tan(t)) differs from tan(sin(t)) by t**7/30.
        """
        span = max(map(span_bits, self.constants.values()), default=0)
        brackets = (atom.argument for atom in atoms(self.system) if isinstance(atom, Call))
        heights = (c.height_bits() for part in (*self.system, *brackets) for c in part.terms.values())
        return max(min(8 * span, PRECISIONS[-2]), _MARGIN_BITS + max([2 * span, *heights]))

    def refusal(self, symptom: str) -> RoundingError:
        if not self.has_floats:
            return RoundingError(
                f"With {self.description}, {symptom}. An exact relation between the constants may be "
                "the cause: simplify the equations, or add an unknown for each algebraic number."
            )
        suspect = self.leftovers[0] if self.leftovers else self.numbers[0]
        which = f"{to_float(suspect.value)!r}" + ", which may stand for zero" * bool(self.leftovers)  # type: ignore[attr-defined]
        return RoundingError(
            f"The answer depends on the rounding of floats such as {which}: {symptom}. Compute the "
            "coefficients with exact numbers (sympy.Rational), or give the equations as text to take every "
            "digit as exact."
        )

    @cached_property
    def approximated(self) -> System:
        """The square part, with each number at its middle, less the terms that are convincingly zero."""
        drops_terms = self.may_lose_terms and self.bits >= self.convincing_bits
        equations = self._without_vanishing_terms if drops_terms else self.square
        nonzero = self.system.denominators if self.surplus or drops_terms else self.system.nonzero
        return System(equations, self.variables, nonzero=nonzero).with_values(self.middles)

    @property
    def may_lose_terms(self) -> bool:
        """Whether the error of the constants could explain a whole coefficient, as log(8) - 3*log(2)."""
        return bool(self.constants) and self._without_vanishing_terms != self.square

    @cached_property
    def _without_vanishing_terms(self) -> tuple[Expression, ...]:
        n, names, equations = len(self.variables), (*self.variables, *self.numbers, UNIT), []
        with working_bits(2 * self.bits):
            numbers = self.middle_balls()
            numbers |= {name: numbers[name] + about_zero(arb(self.radii[name])) for name in self.constants}
            balls = [*(numbers[name] for name in self.numbers), acb(0, 1)]
            for equation in checked(self.square):
                terms, coefficients = self._terms(equation, self.numbers), defaultdict[Any, acb](acb)
                for key, c in terms.items():
                    coefficients[key[:n]] += c * math.prod(
                        x**k for x, k in zip(balls, key[n:], strict=True) if k
                    )
                kept = {key: c for key, c in terms.items() if not coefficients[key[:n]].contains(0)}
                parts = (
                    term(c, {x: k for x, k in zip(names, key, strict=True) if k}) for key, c in kept.items()
                )
                equations.append(equation if len(kept) == len(terms) else total(parts))
        return tuple(equations)

    @cached_property
    def expressions(self) -> list[Expression]:
        """The square part, its Jacobian by rows, and the surplus."""
        return [
            *self.square,
            *(e for row in jacobian(self.square, self.variables) for e in row),
            *self.surplus,
        ]

    def in_balls(
        self, point: Sequence[acb], numbers: Mapping[str, acb]
    ) -> tuple[acb_mat, acb_mat, list[acb]]:
        """The square part's Jacobian and values, and the surplus, at the working precision."""
        leaves = {**numbers, **dict(zip(self.variables, point, strict=True)), UNIT: acb(0, 1)}
        values, n = fold(self.expressions, leaves.__getitem__, acb, in_balls), len(point)
        return acb_mat(n, n, values[n : n + n * n]), acb_mat(n, 1, values[:n]), values[n + n * n :]

    def linearise(self, point: Sequence[acb], numbers: Mapping[str, acb]) -> tuple[acb_mat, acb_mat]:
        return self.in_balls(point, numbers)[:2]

    def middle_balls(self) -> dict[str, acb]:
        return {name: acb(*(middle.as_number() or ())) for name, middle in self.middles.items()}

    def forces_zeros(self, zeros: Sequence[bool]) -> bool:
        """Whether setting k of the coordinates to zero makes k equations vanish identically."""
        values = {name: 0 for name, is_zero in zip(self.variables, zeros, strict=True) if is_zero}
        return not values or sum(not equation for equation in substitute(self.square, values)) >= len(values)

    @property
    def is_square_polynomial(self) -> bool:
        divides = any(part.names & set(self.variables) for part in self.system.denominators)
        return len(self.square) == len(self.variables) and not self.surplus and not divides

    def has_the_same_monomials(self, change: Mapping[str, Expression]) -> bool:
        """Whether the true equations and their approximations do, after this change of coordinates."""
        pairs = zip(substitute(self.square, change), substitute(self.approximated, change), strict=True)
        return all(
            {key[: len(self.variables)] for key in self._terms(true, self.numbers)}
            == set(expand(approximated, self.variables, self.max_terms))
            for true, approximated in pairs
        )

    def _terms(self, equation: Expression, numbers: Sequence[str] = ()) -> Terms:
        numerator, _ = to_flint(equation, [*self.variables, *numbers, UNIT], self.max_terms)
        numerator %= numerator.context().gens()[-1] ** 2 + 1
        return {tuple(key): coefficient for key, coefficient in terms_of(numerator)}

    def _squared(self) -> tuple[tuple[Expression, ...], tuple[Expression, ...]]:
        n = len(self.variables)
        equations = sorted(
            dict.fromkeys(filter(None, self.system)), key=lambda e: degree_bound(e, self.variables)
        )
        independent, repeating = self._independent(equations)
        if repeating and len(independent) < n:
            raise self.refusal("an equation may or may not be a combination of the others")
        if len(independent) == len(self.system) <= n or not independent:
            return self.system.equations, ()
        # Mixing in the equations of lowest degree raises no degree.
        square, spare = independent[::-1][:n], independent[::-1][n:]
        weights = self.rng.integers(_DRAWS // 4, _DRAWS, (n, len(spare))) * self.rng.choice(
            [-1, 1], (n, len(spare))
        )
        mixed = (
            total([equation, *(part * fmpq(weight, _DRAWS) for part, weight in zip(spare, row, strict=True))])
            for equation, row in zip(square, weights.tolist(), strict=False)
        )
        return tuple(mixed), (*spare, *repeating)

    def _independent(self, equations: list[Expression]) -> tuple[list[Expression], list[Expression]]:
        """The equations that are no combination of earlier ones, and those that may be one only roughly."""
        if len(equations) < 2:
            return equations, []
        rows = [self._terms(equation) for equation in substitute(equations, self.middles)]
        if not self.leftovers and _plainly_independent(rows):
            return equations, []
        signs = self.rng.choice([-1, 1], len(self.numbers)) * self.rng.integers(
            _DRAWS // 2, _DRAWS, len(self.numbers)
        )
        moved = {
            name: self.middles[name] + self.radii[name] * fmpq(sign, _DRAWS)
            for name, sign in zip(self.numbers, signs.tolist(), strict=True)
        }
        others = [self._terms(equation) for equation in substitute(equations, moved)]
        kept, repeating = list[int](), []
        for row in checked(range(len(rows))):
            volume, other = (_squared_volume([table[k] for k in (*kept, row)]) for table in (rows, others))
            if abs(other - volume) < volume * fmpq(*FIRM.as_integer_ratio()):
                kept.append(row)
            elif volume or self.constants:  # a relation between approximations proves none between constants
                repeating.append(equations[row])
        return [equations[row] for row in kept], repeating


def _leftovers(equation: Expression) -> list[Rounded]:
    """The floats that look like what rounding leaves of zero, and are tiny beside the other coefficients."""
    floats = [atom for atom in atoms([equation]) if isinstance(atom, Rounded)]
    if not any(atom.may_be_zero for atom in floats):
        return []
    sizes = (abs(c) for m, c in equation.terms.items() if not any(isinstance(atom, Rounded) for atom, _ in m))
    # A lone term is all that is left of its equation, whose size is not known.
    largest = max([*sizes, *(atom.value for atom in floats)]) if len(equation.terms) > 1 else 1
    return [atom for atom in floats if atom.may_be_zero and atom.value < _LEFTOVER * largest]


def _table(rows: list[Terms]) -> list[list[Any]]:
    monomials = list(dict.fromkeys(key for row in rows for key in row))
    return [[row.get(key, 0) for key in monomials] for row in rows]


def _plainly_independent(rows: list[Terms]) -> bool:
    table = np.array([list(map(to_float, row)) for row in _table(rows)])
    with np.errstate(all="ignore"):
        table /= np.abs(table).max(axis=1, keepdims=True, initial=0)
        table /= np.abs(table).max(axis=0)
    if table.shape[1] < len(rows) or not np.isfinite(table).all():
        return False
    values = np.linalg.svd(table, compute_uv=False)
    return bool(values[-1] > _PLAINLY_INDEPENDENT * values[0])


def _squared_volume(rows: list[Terms]) -> fmpq:
    """Of the rows of coefficients; zero if they are dependent."""
    matrix = fmpq_mat(_table(rows))
    return stoppable(methodcaller("det"), matrix * matrix.transpose())
