"""Isotropic coordinates: x + iy and x - iy in place of the x and y of a circle.

A circle is then a single product, and a rotation a multiplication. Equations in sines and cosines, as of
oscillators, power grids and linkages, get a far smaller mixed volume, which often is their number of roots.
The change is exact and linear, so that volume bounds the isolated roots in x and y too.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression, substitute, symbol, symbols
from algestim.algebra.polynomial import Polynomial, expand, from_polynomial
from algestim.homotopy.start.systems import Start
from algestim.kernels.precision import Precision
from algestim.runtime.work import Work

_MOST_DEGREE = 6  # a higher power of x or y would become too many terms to be worth trying

Circle = tuple[int, int, fmpq]  # the places of x and y, and the k of a leading form x² + (ky)²


@dataclass(frozen=True)
class Isotropic:
    """`polynomials` have x + iky in the place of each circle's x, and x - iky in that of its y."""

    circles: list[Circle]
    polynomials: list[Polynomial]

    @classmethod
    def of(cls, polynomials: Sequence[Polynomial]) -> Isotropic | None:
        """None unless there are circles, and no equation gains a term of its highest degree."""
        circles, used = list[Circle](), set[int]()
        for circle in filter(None, map(_circle, polynomials)):
            if used.isdisjoint(circle[:2]):
                circles.append(circle)
                used.update(circle[:2])
        if not circles or any(key[i] > _MOST_DEGREE for each in polynomials for key in each for i in used):
            return None
        names = [f"x{i}" for i in range(len(polynomials))]
        values, changed = substitution(circles, names), []
        for polynomial in polynomials:
            changed.append(expand(substitute([from_polynomial(polynomial, names)], values)[0], names))
            if max(map(sum, polynomial)) > 1 and len(_leading(changed[-1])) > len(_leading(polynomial)):
                return None
        return cls(circles, changed)


def substitution(circles: Sequence[Circle], names: Sequence[str]) -> dict[str, Expression]:
    """Each circle's x and y in terms of the new coordinates, which take over their names."""
    unknowns, values = symbols(names), {}
    for i, j, k in circles:
        values[names[i]] = (unknowns[i] + unknowns[j]) / 2
        values[names[j]] = (unknowns[j] - unknowns[i]) * symbol(UNIT) / (2 * k)
    return values


def _leading(polynomial: Polynomial) -> list[tuple[int, ...]]:
    degree = max(map(sum, polynomial))
    return [key for key in polynomial if sum(key) == degree]


def _circle(polynomial: Polynomial) -> Circle | None:
    keys = _leading(polynomial)
    if len(keys) != 2 or any(sum(key) != 2 or 2 not in key or polynomial[key][1] for key in keys):
        return None
    ratio = polynomial[keys[1]][0] / polynomial[keys[0]][0]
    k = fmpq(abs(ratio.p).isqrt(), ratio.q.isqrt())
    return (keys[0].index(2), keys[1].index(2), k) if k * k == ratio else None


class IsotropicStart:
    """A start system that was made for isotropic coordinates, in the system's own."""

    def __init__(self, start: Start, circles: list[Circle], variables: Sequence[str]) -> None:
        self.count, self.numbers = start.count, start.numbers
        self.name = f"{start.name} in isotropic coordinates"
        self._start, self._circles, self._variables = start, circles, variables

    def addition(self, t: Expression) -> list[Expression]:
        values: dict[str, Expression] = {}
        for i, j, k in self._circles:
            x, turned = symbol(self._variables[i]), symbol(self._variables[j]) * symbol(UNIT) * k
            values |= {self._variables[i]: x + turned, self._variables[j]: x - turned}
        return substitute(self._start.addition(t), values)

    def roots(
        self, paths: NDArray[np.int64], level: int, precision: Precision, work: Work
    ) -> NDArray[np.complex128]:
        roots = self._start.roots(paths, level, precision, work)
        for i, j, k in self._circles:
            u, v = roots[:, i], roots[:, j]
            roots[:, i], roots[:, j] = (u + v) / 2, (u - v) / (2j * float(k))
        return roots
