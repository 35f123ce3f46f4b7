"""Stationary and invertible ARMA models as the points of a cube of angles, each from 0 to π/2.

An AR angle b gives the partial autocorrelation cos 2b. An MA angle a gives the reflection coefficient
tan(a - π/4), except that the first is -cos(a + b) / cos(a - b), with the first AR angle b. That coupling is
for an AR and an MA root that meet at 1 or -1. The likelihood there depends on the ratio in which the two
approach, and the coupling spreads those limits along a side of the cube, where the likelihood is smooth.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.compiled import lean_kernel

RIGHT_ANGLE = math.pi / 2


def ar_margin(p: int) -> float:
    """An AR root on the circle has no stationary law, so the AR angles stop this far from their ends.

    The coefficients must still tell the root's distance. A single one does so exactly, for a power of two.
    """
    return math.asin(2.0 ** (-24 if p == 1 else -20))


class Filters(NamedTuple):
    """ARMA models, one in each row."""

    partials: Floats  # of the AR part alone
    # The standard deviation of the AR part given none, one, ... p - 1 earlier values; given p it is 1.
    deviations: Floats
    ar: Floats
    ma: Floats


def filters_at(angles: Floats, p: int) -> Filters:
    partials, deviations, ar = np.empty((3, len(angles), p))
    ma = np.empty((len(angles), angles.shape[1] - p))
    _fill(np.ascontiguousarray(angles), partials, deviations, ar, ma)
    return Filters(partials, deviations, ar, ma)


@lean_kernel
def _fill(angles: Any, partials: Any, deviations: Any, ar: Any, ma: Any) -> None:
    p, q = ar.shape[1], ma.shape[1]
    for row in range(len(angles)):
        deviation = 1.0
        for j in range(p - 1, -1, -1):
            deviation /= math.sin(2 * angles[row, j])
            partials[row, j], deviations[row, j] = math.cos(2 * angles[row, j]), deviation
        for j in range(p + q):
            a = angles[row, j]
            if j < p:
                reflection = -partials[row, j]
            elif a in (0.0, RIGHT_ANGLE):
                reflection = 1.0 if a else -1.0
            elif j == p > 0:
                reflection = -math.cos(a + angles[row, 0]) / math.cos(a - angles[row, 0])
            else:
                reflection = math.tan(a - RIGHT_ANGLE / 2)
            # Levinson's step, on the signs that each part has.
            terms, order = (ar, j) if j < p else (ma, j - p)
            for i in range((order + 1) // 2):
                early, late = terms[row, i], terms[row, order - 1 - i]
                terms[row, i] = early + reflection * late
                terms[row, order - 1 - i] = late + reflection * early
            terms[row, order] = -reflection if j < p else reflection


def reflections(terms: Floats) -> Floats:
    """Those of the polynomials 1 + Σ terms·zᵏ. All are below 1 in size if no root is in the unit disc."""
    terms = terms.copy()
    with np.errstate(all="ignore"):
        for order in range(terms.shape[1] - 1, 0, -1):
            last, rest = terms[:, order, None], terms[:, :order]
            terms[:, :order] = (rest - last * rest[:, ::-1]) / ((1 - last) * (1 + last))
    return terms


def filters_of(ar: Floats, ma: Floats) -> Filters | None:
    """One model, or None if it is not stationary."""
    partials = -reflections(-ar[None])
    if not (np.abs(partials) < 1).all():
        return None
    deviations = np.cumprod(((1 - partials) * (1 + partials))[:, ::-1], axis=1)[:, ::-1] ** -0.5
    return Filters(partials, np.ascontiguousarray(deviations), ar[None].copy(), ma[None].copy())


def angles_of(ar: Floats, ma: Floats) -> Floats:
    """The inverse of `filters_at`. A model outside the region gives some point of the cube."""
    partials = np.clip(np.nan_to_num(-reflections(-ar)), -1, 1)
    margin = ar_margin(ar.shape[1])
    ar_angles = np.clip(np.arccos(partials) / 2, margin, RIGHT_ANGLE - margin)
    # Roots on the circle are moved just off it, where the reflection coefficients are defined.
    steps = np.clip(np.nan_to_num(reflections(ma * (1 - 1e-11) ** np.arange(1, ma.shape[1] + 1))), -1, 1)
    steps = np.where(np.abs(steps) > 1 - 1e-9, np.sign(steps), steps)
    slopes = np.ones_like(steps)
    if ar.shape[1]:
        slopes[:, :1] = np.tan(ar_angles[:, :1])
    return np.column_stack([ar_angles, np.arctan2(1 + steps, (1 - steps) * slopes)])


def inverse_roots(terms: Floats) -> Any:
    """The reciprocals of the roots of 1 + Σ terms·zᵏ."""
    return np.roots(np.r_[1, terms]).astype(complex)
