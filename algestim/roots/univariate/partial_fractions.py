"""All complex roots of a score with hundreds of poles, by Aberth's iteration on the sum as it stands.

Over one denominator its coefficients would have thousands of digits, and isolating its roots takes minutes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.work import Work

Complexes = NDArray[np.complex128]

_EPS = float(np.finfo(float).eps)
_BLOCK = 1 << 13  # differences at a time, to stay in the cache
_MOST_SWEEPS = 300
_SETTLED = 1e-9  # a step, relative to the distance from the nearest pole


class Discs(NamedTuple):
    """Each holds one root, and there is no other root."""

    centers: Complexes
    radii: Floats
    is_real: NDArray[np.bool_]


def iterate(
    points: Complexes, poles: Complexes, log_slope: Callable[[Complexes], Complexes], work: Work
) -> Complexes:
    """Move one point to each root of f. `log_slope` is f′/f, and `poles` repeats each by its order."""
    points, moving = points.copy(), np.arange(len(points))
    for _ in range(_MOST_SWEEPS):
        work.report("Finding roots", len(points) - len(moving), len(points))
        here = points[moving]
        pull, room = neighbours(here, poles)
        with np.errstate(all="ignore"):
            steps = np.nan_to_num(1 / (log_slope(here) + pull - neighbours(here, points)[0]))
        points[moving] -= steps
        if not len(moving := moving[np.abs(steps) > _SETTLED * room + 1e-14 * np.abs(here)]):
            break
    return points


def neighbours(points: Complexes, others: Complexes, masses: Any = 1) -> tuple[Complexes, Floats]:
    """For each point, Σ mass/(point − other) and the least distance, over the others that differ from it."""
    masses = np.ones(len(others)) * masses

    def block(z: Complexes) -> Complexes:
        across, up = z.real - others.real, z.imag - others.imag
        squares = across * across + up * up
        squares[squares == 0] = np.inf
        return np.array([(across / squares) @ masses - 1j * ((up / squares) @ masses), squares.min(axis=1)])

    sums, nearest = _by_blocks(block, len(others), points)
    return sums, np.sqrt(nearest.real)


def isolate(poles: Complexes, masses: Floats, work: Work) -> Discs | None:
    """The roots of the real function Σ mass/(z − pole), with proof; None if some are too close to separate.

    Poles and masses may each be off by a rounding. There is at most one root fewer than there are poles.
    """

    def log_slope(z: Complexes) -> Complexes:
        terms = 1 / (z - poles)
        return np.asarray(-((terms * terms) @ masses) / (terms @ masses))

    with np.errstate(all="ignore"):
        # Each pole has a root close by, where its term balances the rest; the one that moves most has none.
        offsets = -masses / neighbours(poles, poles, masses)[0]
        turns = np.exp(0.1j * np.sin(np.arange(len(poles))))  # conjugate starts could never become real
        starts = np.delete(poles + offsets * turns, np.abs(offsets).argmax())
        points = iterate(starts, poles, lambda z: _by_blocks(log_slope, len(poles), z), work)
        # A disc centred on the axis mirrors itself, so its one root is real.
        radii = _radii(points, poles, masses)
        if (is_real := np.abs(points.imag) <= radii).any():
            points[is_real] = points[is_real].real
            radii[is_real] = _radii(points[is_real], poles, masses)
        overlaps = _by_blocks(
            lambda z, r: (abs(z - points) <= 1.01 * (r + radii)).sum(axis=1), len(poles), points, radii
        )
    apart = np.isfinite(radii) & (overlaps == 1) & (is_real | (abs(points.imag) > radii))
    return Discs(points, radii, is_real) if apart.all() else None


def _radii(points: Complexes, poles: Complexes, masses: Floats) -> Floats:
    """Of discs with one root each, allowing for rounding; infinite where the test fails.

    At twice the Newton step the linear term outweighs the value and the remainder (Rouché's theorem).
    """

    def radius(z: Complexes) -> Floats:
        across, up = z.real - poles.real, z.imag - poles.imag
        squares = 1 / (across * across + up * up)
        sizes, real, imaginary = np.sqrt(squares), across * squares, up * squares
        errors = _EPS * (len(poles) + 16 + 4 * abs(poles) * sizes)
        value = np.hypot(real @ masses, imaginary @ masses) + (sizes * errors) @ abs(masses)
        slope = np.hypot((real * real - imaginary * imaginary) @ masses, 2 * (real * imaginary) @ masses)
        slope -= 3 * (squares * errors) @ abs(masses)
        reach = 2 * value / slope
        remainder = 3 * reach**2 * ((squares * sizes) @ abs(masses))  # while the poles are twice as far
        holds = (slope > 0) & (remainder < value) & (reach * sizes.max(axis=1) < 0.49)
        return np.where(holds & (errors.max(axis=1) < 0.01), reach, np.inf)

    return np.asarray(_by_blocks(radius, len(poles), points))


def _by_blocks(function: Callable[..., Any], width: int, *columns: Any) -> Any:
    """Call `function` on a few rows at a time, each of which it spreads to `width` entries."""
    step = max(_BLOCK // width, 1)
    blocks = range(0, len(columns[0]), step)
    return np.hstack([function(*(column[k : k + step, None] for column in columns)) for k in blocks])
