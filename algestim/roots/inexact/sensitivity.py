"""Which roots belong to the numbers that were meant, and which to the error in them.

The numbers are moved by their radii, in random directions. A true simple root follows by a small step, and
its Jacobian hardly changes. Where the Jacobian changes by as much as its size, the root is an artefact: a
piece of a multiple root, a point of a curve, or a root at infinity that the error has made finite.
"""

from __future__ import annotations

from enum import Enum
from typing import Any

import numpy as np
from flint import acb, acb_mat
from numpy.typing import NDArray

from algestim.algebra.evaluation import complex_values, inverses
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.scaling import balance
from algestim.roots.inexact.multiple import may_lie_on_a_curve
from algestim.roots.inexact.template import FIRM, Template
from algestim.roots.listing import RootList
from algestim.runtime.deadline import check, checked
from algestim.runtime.precision import working_bits

_DIRECTIONS = 2  # in one alone, the effects of two numbers may cancel
_SCREEN = 2.0**-36  # the least relative move in the screen, which must stand out from the rounding of doubles
_BATCH = 2**18  # entries of Jacobians
_FAR = 1e4  # times an unknown's natural size
_DOUBTFUL = 1e4  # a surplus equation that misses by up to this many times the error neither holds nor fails


class Fate(Enum):
    FIRM = "firm"
    BLURRED = "kept, but a coordinate or an equation is zero only to within the error"
    AT_INFINITY = "at infinity to within that error"
    EXTRANEOUS = "failing a surplus equation"


def examine(template: Template, roots: RootList) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Each root's fate, and how far the error moves each coordinate. Raises where the fate cannot be told."""
    fates, drifts = np.full(len(roots), Fate.FIRM), np.zeros(roots.points.shape)
    if not len(roots):
        return fates, drifts
    turns = _directions(template)
    simple = (roots.multiplicities == 1) & np.isfinite(roots.radii).all(axis=1)
    doubtful = np.ones(len(roots), bool)
    if not template.surplus:
        points, (firm, steps) = roots.points, screen(template, roots.points)
        firm &= ((steps < np.abs(points)) | (points == 0)).all(axis=1)
        firm &= roots.is_real | (steps < np.abs(points.imag)).any(axis=1)
        doubtful = simple & ~firm
    for row in checked(np.flatnonzero(doubtful).tolist()):
        point = roots.enclosure(row, template.bits)  # as digits, so over three times as many as the constants
        with working_bits(4 * template.bits):
            fates[row], drifts[row] = _look_closely(template, point, turns, simple[row], roots.is_real[row])
    _check_multiple_roots(template, roots, (roots.multiplicities > 1) & (fates != Fate.EXTRANEOUS))
    if (fates == Fate.AT_INFINITY).all():
        raise template.refusal("every root may be at infinity")
    return fates, drifts


def _check_multiple_roots(template: Template, roots: RootList, chosen: NDArray[np.bool_]) -> None:
    if len(template.variables) < 2 or not chosen.any():
        return
    sizes = _sizes(template)
    for row in np.flatnonzero(chosen).tolist():
        root = np.array(
            [0 if part.contains(0) else complex(part) for part in roots.enclosure(row, 20)], complex
        )
        if may_lie_on_a_curve(template, root, int(roots.multiplicities[row]), sizes):
            raise template.refusal("a multiple root could as well be a point of a curve")


def _directions(template: Template) -> NDArray[Any]:
    return np.asarray(np.exp(2j * np.pi * template.rng.random((_DIRECTIONS, len(template.numbers)))))


def screen(
    template: Template, roots: NDArray[np.complex128]
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Which roots keep their Jacobian, and how far they move: all at once, in doubles, for a larger error."""
    middles = np.array([complex(template.middles[name].evaluate({})) for name in template.numbers])
    radii = np.maximum([to_float(template.radii[name]) for name in template.numbers], _SCREEN * abs(middles))
    n, firm = len(template.variables), np.ones(len(roots), bool)
    steps, turns = np.zeros(roots.shape), _directions(template)

    def at(points: NDArray[Any], numbers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        columns = dict(zip([*template.variables, *template.numbers], [*points.T, *numbers], strict=True))
        table = complex_values(template.expressions[: n + n * n], columns)
        return table[:, :n, None], table[:, n:].reshape(-1, n, n)

    for rows in np.array_split(np.arange(len(roots)), min(len(roots), 1 + len(roots) * n * n // _BATCH)):
        points = roots[rows]
        with np.errstate(all="ignore"):
            inverse = inverses(at(points, middles)[1])
            sizes = np.where(points == 0, np.abs(points).max(axis=1, keepdims=True) + 1e-300, np.abs(points))
            for numbers in middles + radii * turns:
                check()
                step = (inverse @ at(points, numbers)[0])[..., 0]
                change = np.abs(inverse @ at(points - step, numbers)[1] - np.eye(n))
                firm[rows] &= ((change @ sizes[..., None])[..., 0] < FIRM * sizes).all(axis=1)
                steps[rows] = np.maximum(steps[rows], np.abs(step))
    return firm, steps


def _look_closely(
    template: Template, point: tuple[acb, ...], turns: NDArray[Any], is_simple: bool, is_real: bool
) -> tuple[Fate, NDArray[np.float64]]:
    n, middles, centre = len(point), template.middle_balls(), [x.mid() for x in point]
    slopes, _, surplus = template.in_balls(centre, middles)
    # A root that is exactly multiple is so by the form of the equations, so Newton's step is left out.
    inverse = (
        slopes.mid().solve(acb_mat(n, n, 1), algorithm="approx", nonstop=True) if is_simple else acb_mat(n, n)
    )
    drift, change, runs_away = np.zeros(n), 0.0, np.zeros(n, bool)
    slack = [value.rad() for value in template.in_balls(point, middles)[2]]
    for row in turns.tolist():
        numbers = {
            k: middles[k] + acb(turn) * template.radii[k]
            for k, turn in zip(template.numbers, row, strict=True)
        }
        step = (inverse * template.in_balls(centre, numbers)[1]).mid().entries()
        new_slopes, _, new_surplus = template.in_balls(
            [x - d for x, d in zip(centre, step, strict=True)], numbers
        )
        drift = np.maximum(drift, [abs(complex(d)) for d in step])
        # Compared in balls, since such a root can be too large for doubles.
        runs_away |= [abs(d) > FIRM * abs(x) for x, d in zip(centre, step, strict=True)]
        change = max(change, _spectral_radius(inverse * new_slopes - acb_mat(n, n, 1)) if is_simple else 0)
        slack = [s + abs(new - old) for s, new, old in zip(slack, new_surplus, surplus, strict=True)]
    x = np.array([0 if part.contains(0) else complex(part) for part in point], complex)
    if not change < FIRM:
        if not template.leftovers and (runs_away & (np.abs(x) > _FAR * _sizes(template))).any():
            return Fate.AT_INFINITY, drift
        where = ", ".join(
            f"{name} = {v.real if is_real else v:.6g}"
            for name, v in zip(template.variables[:6], x, strict=False)
        )
        raise template.refusal(
            f"the root at {where} could as well be multiple, lie on a curve, or be no root"
        )
    if any(abs(value) > _DOUBTFUL * error for value, error in zip(surplus, slack, strict=True)):
        return Fate.EXTRANEOUS, drift
    if any(abs(value) > 2 * error for value, error in zip(surplus, slack, strict=True)):
        raise template.refusal(
            "there are more equations than unknowns, and they miss each other by little more"
        )
    if template.forces_zeros(x == 0):
        drift[x == 0] = 0
    is_near_zero = ((x != 0) & (np.abs(x) <= drift)).any() or (
        not is_real and (np.abs(x.imag) <= drift).all()
    )
    return Fate.BLURRED if template.surplus or is_near_zero else Fate.FIRM, drift


def _spectral_radius(matrix: acb_mat) -> float:
    """Unlike a norm, it does not depend on the units of the unknowns."""
    table = np.array([list(map(complex, row)) for row in matrix.tolist()])
    return float(np.abs(np.linalg.eigvals(table)).max()) if np.isfinite(table).all() else np.inf


def _sizes(template: Template) -> NDArray[np.float64]:
    """The size of each unknown at which the terms of the equations are most alike."""
    exponents, _ = balance(template.approximated.polynomials(template.max_terms))
    return np.asarray(2.0 ** exponents[: len(template.variables)].clip(-1000, 1000))
