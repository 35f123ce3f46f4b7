"""Bring a system of any shape into the one that engines solve: polynomial, square and scaled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from algestim.algebra.expression import Expression, symbols, total
from algestim.algebra.numbers.rationals import independent_columns
from algestim.algebra.polynomial import Polynomial, degree_bound, expand, from_polynomial, spell_count
from algestim.algebra.scaling import balance, longest_ratio_bits, rescale, rescale_polynomial
from algestim.algebra.system import System, check_unknowns
from algestim.roots.options import Settings
from algestim.runtime.deadline import check
from algestim.runtime.precision import DIGITS_PER_BIT
from algestim_bridges.errors import InputError

_DRAWS = 2**24  # distinct values of a random multiplier


@dataclass(frozen=True)
class Prepared:
    """`square` has the unknowns of `source`, then one for each denominator, each divided by 2**`exponents`.

    With too many equations, `square` mixes them at random, and its roots must still satisfy `surplus`. With
    too few, it is `sliced` by random planes, and any root of it lies on a curve or surface.
    """

    source: System
    square: System
    polynomials: list[Polynomial]
    exponents: list[int]
    surplus: list[Polynomial]
    sliced: bool
    unscaled: list[Polynomial]

    @cached_property
    def digits(self) -> float:
        """The length of the user's longest coefficient, as a fraction of its equation's largest."""
        return DIGITS_PER_BIT * max(map(longest_ratio_bits, self.unscaled), default=0)

    @property
    def degree(self) -> int:
        return max(sum(key) for polynomial in self.polynomials for key in polynomial)

    def in_users_unknowns(self, points: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """Points of `square`, scaled back and without the denominators' unknowns."""
        n = len(self.source.variables)
        parts = np.ascontiguousarray(points[:, :n]).view(float)
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(parts, np.repeat(self.exponents[:n], 2)).view(complex))


def check_degrees(system: System, max_degree: int) -> None:
    if system.parameters:
        raise InputError(
            f"The parameters {list(system.parameters)} have no values. Use Family, or substitute."
        )
    degree = max(degree_bound(part, system.variables) for part in (*system.equations, *system.nonzero))
    if degree > max_degree:
        raise InputError(
            f"An equation has degree {spell_count(degree)}; the limit is {max_degree:,}. "
            "Raise it with the option max_degree, and max_paths if need be."
        )


def prepare(system: System, settings: Settings | None = None) -> Prepared | None:
    """The square form, or None if the equations plainly contradict each other."""
    settings = settings or Settings()
    check_degrees(system, settings.max_degree)
    lifted = system.lifted()
    variables, n = lifted.variables, len(lifted.variables)
    check_unknowns(n)
    rows = []
    for equation in lifted:
        rows += [(equation, p)] if (p := expand(equation, variables, settings.max_terms)) else []
        check()
    if any(not any(map(any, polynomial)) for _, polynomial in rows):
        return None
    if len(rows) > n:
        rows = _independent(sorted(rows, key=lambda row: max(map(sum, row[1]))))[::-1]
    unscaled = [polynomial for _, polynomial in rows]
    exponents, shifts = (part.tolist() for part in balance(unscaled)) if rows else ([0] * n, [])
    polynomials = [rescale_polynomial(p, exponents, shift) for p, shift in zip(unscaled, shifts, strict=True)]
    check()
    # A factored form is kept unless terms cancel in it, which would leave rounding error of a higher degree.
    plain = lifted.is_multiplied_out
    written = [
        e if plain or degree_bound(e, variables) == max(map(sum, p)) else from_polynomial(p, variables)
        for e, p in rows
    ]
    equations = rescale(written, dict(zip(variables, exponents, strict=True)), shifts)
    surplus = polynomials[n:]
    if len(rows) != n:
        rng = np.random.default_rng([settings.seed, 1])
        spare, planes = equations[n:], [_mixture([1, *symbols(variables)], rng) for _ in range(n - len(rows))]
        equations = [equation + _mixture(spare, rng) for equation in equations[:n]] + planes
        polynomials = [expand(equation, variables, settings.max_terms) for equation in equations]
    square = System(tuple(equations), variables)
    return Prepared(system, square, polynomials, exponents, surplus, len(rows) < n, unscaled)


def _mixture(parts: Sequence[Expression | int], rng: np.random.Generator) -> Expression:
    """Real multipliers keep a real system real."""
    draws = rng.integers(_DRAWS // 4, _DRAWS, len(parts)) * rng.choice([-1, 1], len(parts))
    return total(part * fmpq(draw, _DRAWS) for part, draw in zip(parts, draws.tolist(), strict=True))


def _independent(rows: list[tuple[Expression, Polynomial]]) -> list[tuple[Expression, Polynomial]]:
    """Without the equations that are rational combinations of earlier ones."""
    monomials = list(dict.fromkeys(key for _, polynomial in rows for key in polynomial))
    zero = (fmpq(0), fmpq(0))
    entries = ([p.get(key, zero)[part] for _, p in rows] for key in monomials for part in (0, 1))
    return [rows[j] for j in independent_columns(fmpq_mat(list(filter(any, entries))))]
