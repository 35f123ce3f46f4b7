"""Derive the symmetric unbiased kernel of any polynomial.

With every monomial padded to the order m by the constant 1, its kernel on m rows is a permanent divided by
m!. The permanent is built row by row. A state is a divisor of the monomial, and holds the sum over all ways
to hand its factors to the rows so far; the steps depend only on which factors are repeated.
"""

from functools import cache
from math import factorial, prod

import numpy as np

from algestim.constraints.kernels.tiles import Array, Program


def symmetrise(starts: Array, coefficients: Array, factors: Array, size: int) -> Program:
    """`factors` has one row of parameters, numbered below `size`, for each term; at least two columns."""
    order = factors.shape[1]
    factors = np.sort(factors, axis=1).astype(np.int64)
    repeats = (factors[:, 1:] == factors[:, :-1]) @ (1 << np.arange(order - 1))
    patterns, shapes = np.unique(repeats, return_inverse=True)
    steps, closing, weights = zip(*(_steps(int(pattern), order) for pattern in patterns), strict=True)
    lengths = np.array([len(part) for part in steps])
    ends = lengths.cumsum()
    joined = np.concatenate(steps)
    return Program(
        starts=starts.astype(np.int64),
        weights=coefficients * np.array(weights)[shapes],
        factors=factors,
        shapes=shapes,
        bounds=np.column_stack([ends - lengths, ends - np.array(closing), ends]),
        steps=joined,
        size=size,
        states=int(joined[:, 0].max()) + 1,
    )


@cache
def _steps(repeats: int, order: int) -> tuple[Array, int, float]:
    """The steps for one shape, how many of them take in the last row, and the share of each assignment."""
    positions = [0, *(t for t in range(1, order) if not repeats >> (t - 1) & 1)]
    powers = np.diff([*positions, order]).tolist()
    level = {tuple(int(t == position) for t in positions): -1 - position for position in positions}
    steps, states = [], 0
    for slot in range(1, order):
        following: dict[tuple[int, ...], int] = {}
        for divisor, source in level.items():
            for index, position in enumerate(positions):
                if divisor[index] < powers[index]:
                    grown = (*divisor[:index], divisor[index] + 1, *divisor[index + 1 :])
                    is_new = grown not in following
                    target = following.setdefault(grown, states + len(following))
                    steps.append((target, source, slot, position, is_new))
        level, states = following, states + len(following)
    return np.array(steps, np.int64), len(positions), prod(map(factorial, powers)) / factorial(order)
