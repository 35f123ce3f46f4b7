"""The likelihood equations of seemingly unrelated regressions, for one pattern of shared regressors."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from flint import fmpz_poly

from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import constant, symbol, symbols, total
from algestim.algebra.matrices import cramer, determinant, symmetric, triangle
from algestim.algebra.system import System
from algestim.data.arrays import indexed
from algestim.models.regression.sur.regression import Owners


@dataclass(frozen=True)
class Layout:
    """Equation j's residual is eⱼ + Σ tⱼᵢxᵢ over the regressors xᵢ whose `owners` include j.

    The statistics are the inner products of the x and e, all of length one, that are not known in advance.
    """

    size: int
    owners: Owners

    @cached_property
    def columns(self) -> list[list[int]]:
        """Each equation's regressors."""
        return [[i for i, users in enumerate(self.owners) if j in users] for j in range(self.size)]

    @cached_property
    def widths(self) -> list[int]:
        return list(map(len, self.columns))

    @cached_property
    def solves_for_errors(self) -> bool:
        """Where no bound is met, only the trace test can end monodromy, and it needs `_graph`."""
        return self.size > 2 and (sum(self.widths) > 3 or sum(self.widths) > len(self.owners))

    @cached_property
    def free(self) -> tuple[Any, Any]:
        """The statistics' places in the matrix of inner products."""
        count = len(self.owners)
        known = np.eye(count + self.size, dtype=bool)
        for (i, mine), (k, theirs) in product(enumerate(map(set, self.owners)), repeat=2):
            known[i, k] = mine <= theirs or theirs <= mine
        if self.size == 2 and not self.solves_for_errors:  # in canonical pairs
            known[np.ix_(*self.columns)] = np.eye(self.widths[0], self.widths[1]) == 0
        for j, own in enumerate(self.columns):
            known[[*own, count + j], count + j] = not self.solves_for_errors
        rows, columns = np.nonzero(np.triu(~known))
        return rows, columns

    @property
    def path_count(self) -> int:
        """For two equations, 4r + 1, where r is the lesser number of unknowns; otherwise Bézout's bound.

        With three of one unknown each, that includes 8 points where Σ has rank one. docs/root-counts.md
        has the proofs.
        """
        if self.size == 2:
            return 4 * min(self.widths) + 1
        return _bezout(self.widths) - 8 * (self.widths == [1, 1, 1])

    def _gram(self, statistics: Any, one: Any) -> Any:
        count = len(self.owners) + self.size
        gram = np.broadcast_to(one * 0, (count, count, *statistics.shape[1:])).copy()
        gram[range(count), range(count)] = one
        gram[self.free] = gram[self.free[::-1]] = statistics
        return gram

    def _steps(self, points: Any) -> list[Any]:
        return np.split(points[: sum(self.widths)], np.cumsum(self.widths)[:-1])

    def _with_residuals(self, gram: Any, steps: list[Any]) -> Any:
        """Each row's inner product with each residual."""
        parts = zip(range(-self.size, 0), self.columns, steps, strict=True)
        return np.stack([gram[:, j] + (gram[:, own] * step).sum(axis=1) for j, own, step in parts], axis=1)

    def products(self, points: Any, statistics: Any) -> Any:
        """The residuals' inner products: of floats, balls or expressions, with any trailing axes."""
        gram, steps = self._gram(statistics, points[0] * 0 + 1), self._steps(points)
        products = self._with_residuals(self._with_residuals(gram, steps).swapaxes(0, 1), steps)
        return symmetric(products[triangle(self.size)], self.size)

    def system(self, stem: str) -> System:
        unknowns = tuple(f"{stem}{k + 1}" for k in range(sum(self.widths)))
        names = tuple(f"c{k + 1}" for k in range(len(self.free[0])))
        if not unknowns:  # all equations have the same regressors, and least squares is the answer
            return System((symbol("t1"),), ("t1",), names)
        if self.solves_for_errors:
            return self._graph(unknowns, names)
        volume = determinant(self.products(np.array(symbols(unknowns)), np.array(symbols(names), object)))
        slopes = Derivatives(unknowns).gradient(volume)
        return System(tuple(slopes[unknown] / volume for unknown in unknowns), unknowns, names)

    def _graph(self, unknowns: tuple[str, ...], names: tuple[str, ...]) -> System:
        """With the residuals' products g as further unknowns, each equation has a statistic as a summand.

        The score says that a regressor's products with its owners' residuals are those that its products
        with the other residuals predict. Using the predictions in g keeps each summand in one equation.
        """
        pairs = list(zip(*triangle(self.size), strict=True))
        entries = tuple(indexed("g", None, self.size, *pair) for pair in pairs)
        g, steps = symmetric(symbols(entries), self.size), self._steps(np.array(symbols(unknowns)))
        gram = self._gram(np.array(symbols(names)), constant(1))
        crossed, equations = self._with_residuals(gram, steps), []
        for j, own in enumerate(self.columns):
            for i in own:
                others = [k for k in range(self.size) if k not in self.owners[i]]
                predicted = total(cramer(g[np.ix_(others, others)], g[others, j]) * crossed[i, others])
                equations.append(crossed[i, j] - predicted)
                crossed[i, j] = predicted
        for j, k in pairs:
            mine, theirs = self.columns[j], self.columns[k]
            linear = total(steps[j] * crossed[mine, k]) + total(steps[k] * crossed[theirs, j])
            twice = total(steps[j] * (gram[np.ix_(mine, theirs)] * steps[k]).sum(axis=1))
            equations.append(gram[j - self.size, k - self.size] + linear - twice - g[j, k])
        return System(tuple(equations), unknowns + entries, names)


def _bezout(widths: list[int]) -> int:
    """Each equation's score has degree one in its own kⱼ unknowns and two in the others'.

    So this is the coefficient of Π zⱼ^kⱼ in Π (2Σz - zⱼ)^kⱼ, expanded by how many factors give their -zⱼ.
    """
    product = fmpz_poly([1])
    for k in widths:
        product *= fmpz_poly([(-1) ** (k - i) * math.comb(k, i) * math.perm(k, k - i) for i in range(k + 1)])
    total = sum(int(c) * int(2**i) * math.factorial(i) for i, c in enumerate(product.coeffs()))
    return total // math.prod(map(math.factorial, widths))
