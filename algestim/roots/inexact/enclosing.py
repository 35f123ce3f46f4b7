"""Balls about the roots for the true values of constants, by Krawczyk's test with the constants in balls."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from flint import acb
from numpy.typing import NDArray

from algestim.algebra.numbers.constants import APPROXIMATION_BITS, enclose
from algestim.algebra.polynomial import Polynomial
from algestim.certification.newton import about_zero, enclose_root, newton
from algestim.roots.inexact.template import Template
from algestim.roots.listing import RootList
from algestim.runtime.deadline import checked
from algestim.runtime.precision import working_bits

_GUARD_BITS = 128
_CLOSE = 1e-9  # relative to their size: roots that are further apart cannot share a ball


class InexactSource:
    """The roots of `Template.approximated`, moved to the true constants.

    Each is widened by its `drifts`, which say how far the error of the floats could move its coordinates.
    """

    polynomials: Sequence[Polynomial] = ()  # there is no proof that a value is exactly zero

    def __init__(self, template: Template, roots: RootList, drifts: NDArray[np.float64]) -> None:
        self._template, self._roots, self._drifts = template, roots, drifts
        self._rows = {number: row for row, number in enumerate(roots._numbers.tolist())}

    def is_exact(self, root: int) -> bool:
        return False

    def enclose(self, root: int, bits: int) -> tuple[acb, ...]:
        row = self._rows[root]
        ball = self.proved_ball(row, bits) if self._template.constants else None
        with working_bits(bits + _GUARD_BITS):
            if ball is None:
                # For a multiple root, the effect of the constants is an estimate.
                error = 2.0 ** (20 - self._template.bits) * bool(self._template.constants)
                ball = [x + about_zero(abs(x) * error) for x in self._approximate(row, bits)]
            return tuple(
                x + about_zero(2 * drift) for x, drift in zip(ball, self._drifts[row].tolist(), strict=True)
            )

    def _approximate(self, row: int, bits: int) -> tuple[acb, ...]:
        return self._roots.enclosure(row, 1 + bits // 3)

    def proved_ball(self, row: int, bits: int) -> list[acb] | None:
        """Balls that hold just one root for the true constants."""
        if self._roots.multiplicities[row] > 1 or not np.isfinite(self._roots.radii[row]).all():
            return None
        template, start = self._template, self._approximate(row, 2 * self._template.bits)
        guard = _GUARD_BITS + 2 * (template.bits - APPROXIMATION_BITS)  # such roots are ill-conditioned
        zeros = [x.is_zero() for x in start]
        zeros = zeros if template.forces_zeros(zeros) else [False] * len(zeros)
        for precision in (bits + guard, 2 * bits + 4 * guard):
            constants = {name: enclose(atom, precision) for name, atom in template.constants.items()}
            with working_bits(precision):
                linearise = partial(template.linearise, numbers=template.middle_balls() | constants)
                centre, _ = newton(linearise, start, precision, precision.bit_length() - 5)
                centre = tuple(acb(0) if is_zero else x for x, is_zero in zip(centre, zeros, strict=True))
                ball = enclose_root(linearise, centre, precision)
            if ball and all(x.contains(0) or x.rel_accuracy_bits() >= bits for x in ball):
                # Newton's method keeps these coordinates at zero, so the root has them there.
                return [acb(0) if is_zero else x for x, is_zero in zip(ball, zeros, strict=True)]
        return None

    def is_reality_proved(self, row: int, ball: list[acb]) -> bool:
        """A real system's only root in a ball that is its own mirror image is real."""
        if not self._roots.is_real[row]:
            return not all(x.imag.contains(0) for x in ball)
        constants = (enclose(atom, _GUARD_BITS) for atom in self._template.constants.values())
        is_mirrored = all(x.imag.mid().is_zero() for x in ball)
        return is_mirrored and self._template.system.is_real and all(c.imag.is_zero() for c in constants)


def certified_balls(
    source: InexactSource,
    points: NDArray[np.complex128],
    radii: NDArray[np.float64],
    wanted: NDArray[np.bool_],
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Which of the `wanted` roots are proved and distinct for the true constants, and their radii."""
    balls = {
        row: ball for row in checked(np.flatnonzero(wanted).tolist()) if (ball := source.proved_ball(row, 64))
    }
    certified, radii = np.zeros(len(points), bool), radii.copy()
    radii[wanted] = np.where(np.isin(np.flatnonzero(wanted), list(balls))[:, None], radii[wanted], np.inf)
    with working_bits(_GUARD_BITS):
        for row, ball in balls.items():
            gaps = [float((x - acb(p)).abs_upper()) for x, p in zip(ball, points[row].tolist(), strict=True)]
            radii[row] = np.maximum(radii[row], np.multiply(gaps, 1 + 2.0**-50))
            near = (np.abs(points - points[row]) <= _CLOSE * np.abs(points[row]).max()).all(axis=1)
            rivals = (
                balls[other] for other in np.flatnonzero(near).tolist() if other != row and other in balls
            )
            is_distinct = not any(all(map(acb.overlaps, ball, rival)) for rival in rivals)
            certified[row] = is_distinct and source.is_reality_proved(row, ball)
    return certified, radii
