"""The values of many monomials at points, in doubles or in flint's numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Monomials:
    """Each is a row of `exponents`. Only the powers that are not one are multiplied in."""

    def __init__(self, exponents: NDArray[np.int64]) -> None:
        self._count = len(exponents)
        self._uses = [
            (np.flatnonzero(powers), powers[powers > 0] - 1, powers.max(initial=0)) for powers in exponents.T
        ]

    def at(self, points: NDArray[Any]) -> NDArray[Any]:
        """The first axis holds the unknowns; in the result, the monomials."""
        table = np.ones((self._count, *points.shape[1:]), points.dtype)
        for unknown, (rows, places, degree) in enumerate(self._uses):
            table[rows] *= points[[unknown] * degree].cumprod(axis=0).take(places, axis=0)
        return table
