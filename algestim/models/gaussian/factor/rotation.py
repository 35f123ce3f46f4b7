"""Kaiser's varimax rotation."""

from itertools import combinations

import numpy as np

from algestim.data.arrays import Floats

_STARTS = 16  # with three factors or more, the criterion can have several maxima
_MOST_SWEEPS = 500


def varimax(loadings: Floats) -> Floats:
    """The rotation whose squared loadings vary most, once each row has length one.

    The strongest factor comes first, and each factor's loadings have a positive sum.
    """
    factors = loadings.shape[1]
    lengths = np.linalg.norm(loadings, axis=1)
    lengths[lengths == 0] = 1
    turns = np.linalg.qr(np.random.default_rng(0).standard_normal((_STARTS, factors, factors))).Q
    columns = (turns @ loadings.T / lengths).swapaxes(0, 1).copy()  # factors, starts, variables
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for i, j in combinations(range(factors), 2):
            # In the plane of two factors, the best angle has a closed form.
            plane = columns[i] + 1j * columns[j]
            squares = plane * plane
            pull = (squares * squares).mean(axis=1) - squares.mean(axis=1) ** 2
            plane *= np.exp(-0.25j * np.angle(pull))[:, None]
            columns[i], columns[j], largest = (
                plane.real,
                plane.imag,
                max(largest, np.abs(pull - np.abs(pull)).max()),
            )
        if largest < 1e-13:
            break
    best = (columns[:, (columns**2).var(axis=2).sum(axis=0).argmax()] * lengths).T
    best = best[:, np.argsort(-(best**2).sum(axis=0), kind="stable")]
    return np.asarray(best * np.where(best.sum(axis=0) < 0, -1, 1))
