"""Taylor coefficients of polynomials at many points, in doubles or in flint's numbers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import acb, ctx
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
from algestim.kernels.monomials import Monomials
from algestim.kernels.precision import DOUBLE


class Expansion:
    """Up to a given order. `monomials`, the rows of exponents, are closed under division and start with 1."""

    def __init__(self, polynomials: Sequence[Polynomial], order: int) -> None:
        self._coefficients = [parts for polynomial in polynomials for parts in polynomial.values()]
        self._doubles = DOUBLE.exact(self._coefficients)[:, 0]
        exponents = np.array([key for polynomial in polynomials for key in polynomial])
        owners = np.repeat(np.arange(len(polynomials)), list(map(len, polynomials)))
        self._leading = np.lexsort((exponents.sum(axis=1), owners))[np.cumsum(np.bincount(owners)) - 1]
        # Each term contributes once to each monomial that divides it.
        terms, divisors = np.arange(len(exponents)), np.zeros_like(exponents)
        for k in range(exponents.shape[1]):
            counts = np.minimum(exponents[terms, k], order - divisors.sum(axis=1)) + 1
            terms, divisors = np.repeat(terms, counts), np.repeat(divisors, counts, axis=0)
            divisors[:, k] = np.arange(len(terms)) - np.repeat(np.cumsum(counts) - counts, counts)
        self.monomials, columns = np.unique(divisors, axis=0, return_inverse=True)
        self._factors = np.frompyfunc(math.comb, 2, 1)(exponents[terms], divisors).prod(axis=1)
        self._terms, self._places = terms, owners[terms] * len(self.monomials) + columns
        # What is left of a term is one of few monomials, each of which is computed once.
        rests, self._rests = np.unique(exponents[terms] - divisors, axis=0, return_inverse=True)
        self._rest_values, self._monomial_values = Monomials(rests), Monomials(self.monomials)
        self._weights: dict[int, NDArray[Any]] = {0: self._factors.astype(complex) * self._doubles[terms]}

    def at(self, point: NDArray[Any]) -> NDArray[Any]:
        """A row for each polynomial, of size one, for steps relative to the coordinates that exceed one."""
        bits = ctx.prec if point.dtype == object else 0
        if bits not in self._weights:
            self._weights[bits] = self._factors * np.array([acb(*c) for c in self._coefficients])[self._terms]

        def adopted(reals: NDArray[np.float64]) -> NDArray[Any]:
            return np.array(list(map(acb, reals))) if bits else reals

        rows = np.zeros((len(self._leading), len(self.monomials)), point.dtype)
        np.add.at(
            rows.reshape(-1), self._places, self._rest_values.at(point)[self._rests] * self._weights[bits]
        )
        rows *= self._monomial_values.at(adopted(np.maximum(1, np.abs(point.astype(complex)))))
        # The size of the highest terms counts too, or a row that is all rounding error would be blown up.
        largest = np.maximum(np.abs(rows.astype(complex)).max(axis=1), np.abs(self._doubles[self._leading]))
        return np.asarray(rows * adopted(1 / largest)[:, None])
