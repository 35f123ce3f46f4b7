"""Start systems g, whose roots are known, for the homotopy f + t/(1 - t) g as t falls from 1 to 0."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Protocol

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from algestim.algebra.expression import ONE, Expression, distribute, symbol, term, total
from algestim.homotopy.tracking import step_control, track_paths
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, Exact, Precision, leading
from algestim.kernels.program import Program, compile_fading_terms
from algestim.runtime.deadline import checked
from algestim.runtime.work import Work

if TYPE_CHECKING:
    from algestim.homotopy.start.cells import Subdivision

_FADED = 30.0  # a term of relative size exp(-30) leaves a binomial system's roots within Newton's reach


class Start(Protocol):
    count: int  # of paths
    name: str
    numbers: dict[str, Exact]  # the random constants that its expressions name

    def addition(self, t: Expression) -> list[Expression]:
        """What the homotopy adds to each equation at time t."""

    def roots(
        self, paths: NDArray[np.int64], level: int, precision: Precision, work: Work
    ) -> NDArray[np.complex128]:
        """The start points of these paths; not a number where one could not be found."""


@lru_cache(8)
def _odds(t: Expression) -> Expression:
    return t / (1 - t)


def _random_units(count: int, rng: np.random.Generator) -> NDArray[np.complex128]:
    return np.asarray(np.exp(2j * np.pi * rng.random(count)))


def _named(prefix: str, values: NDArray[np.complex128]) -> dict[str, Exact]:
    return {
        f"\0{prefix}{k}": (fmpq(*z.real.as_integer_ratio()), fmpq(*z.imag.as_integer_ratio()))
        for k, z in enumerate(values.tolist())
    }


class TotalDegree:
    """g = a x**d - b for each unknown, with as many roots as Bézout's bound.

    `mixing` adds a term in every unknown. Without one, all paths can miss a curve along which some unknowns
    stand still.
    """

    name = "a total-degree start system"

    def __init__(
        self, degrees: Sequence[int], variables: Sequence[str], rng: np.random.Generator, *, mixing: bool
    ) -> None:
        self.count = math.prod(degrees)
        self._degrees, self._variables = list(degrees), variables
        a, b, rows, columns = _random_units(4 * len(degrees), rng).reshape(4, -1)
        self._angles = np.angle(b / a)
        self.numbers, self._mixing = _named("a", a) | _named("b", b), mixing
        if mixing:
            self.numbers |= _named("r", rows / 64) | _named("c", columns)

    def addition(self, t: Expression) -> list[Expression]:
        parts = [
            distribute(_odds(t), term(ONE, {f"\0a{i}": 1, name: degree}) - symbol(f"\0b{i}"))
            for i, (name, degree) in enumerate(zip(self._variables, self._degrees, strict=True))
        ]
        if not self._mixing:
            return parts
        line = t * total(term(ONE, {f"\0c{j}": 1, name: 1}) for j, name in enumerate(self._variables))
        return [part + distribute(line, symbol(f"\0r{i}")) for i, part in enumerate(parts)]

    def roots(
        self, paths: NDArray[np.int64], level: int, precision: Precision, work: Work
    ) -> NDArray[np.complex128]:
        roots = np.empty((len(paths), len(self._degrees)), complex)
        for i, degree in enumerate(self._degrees):
            paths, turns = np.divmod(paths, degree)
            roots[:, i] = np.exp(1j * (self._angles[i] + 2 * np.pi * np.arange(degree)) / degree)[turns]
        return roots


class Polyhedral:
    """g has f's monomials, a constant term, and random coefficients; its roots come from mixed cells."""

    name = "a polyhedral start system"

    def __init__(
        self,
        supports: Sequence[NDArray[np.int64]],
        subdivision: Subdivision,
        variables: Sequence[str],
        rng: np.random.Generator,
    ) -> None:
        self.count = int(subdivision.mixed_volume)
        self._subdivision, self._variables = subdivision, variables
        self._coefficients = _random_units(sum(map(len, supports)), rng)
        self.numbers = _named("a", self._coefficients)
        self._monomials = [
            [tuple(sorted((x, p) for x, p in zip(variables, row, strict=True) if p)) for row in rows]
            for rows in (support.tolist() for support in supports)
        ]

    def addition(self, t: Expression) -> list[Expression]:
        ((odds, scale),), names = _odds(t).terms.items(), iter(self.numbers)
        return [
            Expression({tuple(sorted((*monomial, *odds, (next(names), 1)))): scale for monomial in monomials})
            for monomials in checked(self._monomials)
        ]

    @cached_property
    def _program(self) -> Program:
        """Each term fades at its own rate, on a clock that gives every scale of rates its share of time."""
        return compile_fading_terms(self._monomials, list(self.numbers.values()), self._variables)

    def roots(
        self, paths: NDArray[np.int64], level: int, precision: Precision, work: Work
    ) -> NDArray[np.complex128]:
        from algestim.homotopy.start.cells import binomial_roots, powers

        cells, points = binomial_roots(self._subdivision, self._coefficients, paths)
        used, owner = np.unique(cells, return_inverse=True)
        weights = powers(self._subdivision, used)
        weights = weights / np.maximum(weights.max(axis=1, keepdims=True), 1e-300)
        begin = np.log1p(_FADED / np.where(weights > 0, weights, 1.0).min(axis=1))[owner]
        # The start system is well conditioned, so more than double-doubles is never of use.
        precision = DOUBLE if precision == DOUBLE else DOUBLE_DOUBLE
        control = step_control(level, precision, longest=1.5 / 2**level)
        tracked = track_paths(
            self._program,
            points,
            begin,
            0.0,
            control,
            work,
            precision=precision,
            data=weights + 0j,
            owner=owner,
        )
        return np.where(tracked.arrived[:, None], leading(tracked.points), np.nan)
