"""Gauss–Newton steps, towards real zeros of rational equations or least squares. They prove nothing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from flint import acb, acb_mat
from numpy.typing import NDArray

from algestim.algebra.derivatives import jacobian
from algestim.algebra.expression import Expression, fold
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.numbers.values import in_balls, in_floats
from algestim.certification.newton import Point, has_converged, newton
from algestim.data.arrays import Floats
from algestim.homotopy.least_squares import damped_steps
from algestim.runtime.precision import working_bits

_POLISHING_STEPS, _REFINEMENTS = 40, 4
_POLISHING_BITS, _CORRECT_BITS = 256, 133
_FAR = 1e30  # beyond this, a point has run off to infinity
_DAMPING = 1e-14  # keeps a step from running along a curve of zeros


class Equations:
    """Rational equations, for Gauss–Newton steps that converge on curves of zeros too."""

    def __init__(self, equations: Sequence[Expression], names: Sequence[str]) -> None:
        self._names = names
        rows = zip(equations, jacobian(equations, names), strict=True)
        self._entries = [entry for equation, slopes in rows for entry in (equation, *slopes)]

    def linearise(self, points: Floats, known: Mapping[str, Any] | None = None) -> tuple[Floats, Floats]:
        """The values and the Jacobians, each equation scaled to a gradient of length one."""
        columns = dict(zip(self._names, points.T, strict=True)) | dict(known or {})
        entries = fold(
            self._entries, columns.__getitem__, lambda c: np.full(len(points), to_float(c)), in_floats
        )
        table = np.transpose(entries).reshape(len(points), -1, len(self._names) + 1)
        lengths = np.linalg.norm(table[:, :, 1:], axis=2, keepdims=True)
        table = np.nan_to_num(
            table / np.maximum(lengths, 1e-7 * lengths.max(axis=1, keepdims=True) + 1e-300), nan=1e100
        )
        return table[:, :, 0].clip(-1e100, 1e100), table[:, :, 1:].clip(-1, 1)

    def settle(
        self, points: Floats, steps: int, known: Mapping[str, Any] | None = None
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The points after the steps, and whether each has converged. `known` gives other names values."""
        settled = np.zeros(len(points), bool)
        with np.errstate(all="ignore"):
            for _ in range(steps if len(points) else 0):
                values, slopes = self.linearise(points, known)
                settled = np.abs(values).max(axis=1) <= 1e-12 * np.abs(points).max(axis=1)
                if settled.all():
                    break
                system: tuple[Any, Any] = slopes, values  # real, and so is the step
                points = points - damped_steps(*system, np.full(len(points), _DAMPING)).real
        return points, settled & (np.abs(points).max(axis=1, initial=0) < _FAR)

    def polish(self, point: Floats, known: Mapping[str, float]) -> Floats:
        """Newton's method in long numbers, which gets even tiny unknowns right; `point` if it fails."""

        def linearise(here: Point) -> tuple[acb_mat, acb_mat]:
            values = {name: acb(x) for name, x in known.items()} | dict(zip(self._names, here, strict=True))
            table = np.reshape(fold(self._entries, values.__getitem__, acb, in_balls), (len(here), -1))
            return acb_mat(table[:, 1:].tolist()), acb_mat(table[:, :1].tolist())

        with working_bits(_POLISHING_BITS):
            found, lengths = newton(linearise, point.tolist(), _CORRECT_BITS, _POLISHING_STEPS)
        return np.array([float(x.real) for x in found]) if has_converged(lengths, _CORRECT_BITS) else point


def refine_least_squares(
    residuals: Callable[[Floats], Floats],
    slopes: Callable[[Floats], Floats],
    point: Floats,
    directions: Floats,
) -> Floats:
    """A few steps along `directions`, while the sum of squares falls. `slopes` is minus the Jacobian.

    Newton's ascent and `Equations.settle` solve normal equations, which lose half the digits of a badly
    conditioned fit. These steps factor the Jacobian itself. Outside the region, residuals are NaN.
    """
    misses = residuals(point)
    for _ in range(_REFINEMENTS if directions.size else 0):
        if not np.isfinite(columns := slopes(point) @ directions).all():
            break
        sizes = np.linalg.norm(columns, axis=0) + 1e-300
        trial = point + directions @ (np.linalg.lstsq(columns / sizes, misses, 1e-10)[0] / sizes)
        if not (left := residuals(trial)) @ left < (1 - 1e-10) * (misses @ misses):
            break
        point, misses = trial, left
    return point
