"""Taylor coefficients of polynomials at many points, in doubles or in flint's numbers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import acb
from numpy.typing import NDArray

from algestim.algebra.polynomial import Polynomial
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
        self._terms, self._divisors, self._rest = terms, divisors, exponents[terms] - divisors
        self._binomials = np.frompyfunc(math.comb, 2, 1)(exponents[terms], divisors).prod(axis=1)
        self._places = owners[terms], columns

    def at(self, point: NDArray[Any]) -> NDArray[Any]:
        """A row for each polynomial, of size one, for steps relative to the coordinates that exceed one."""
        exact = point.dtype == object
        coefficients = np.array([acb(*c) for c in self._coefficients]) if exact else self._doubles
        scales = np.maximum(1, np.abs(point.astype(complex)))
        scales = np.array(list(map(acb, scales))) if exact else scales
        binomials = self._binomials.astype(point.dtype)
        parts = (
            (point**self._rest * scales**self._divisors).prod(axis=1) * binomials * coefficients[self._terms]
        )
        rows = np.zeros((len(self._leading), len(self.monomials)), point.dtype)
        np.add.at(rows, self._places, parts)
        # The size of the highest terms counts too, or a row that is all rounding error would be blown up.
        largest = np.maximum(np.abs(rows.astype(complex)).max(axis=1), np.abs(self._doubles[self._leading]))
        return np.asarray(rows / np.array(list(map(acb, largest)) if exact else largest)[:, None])
