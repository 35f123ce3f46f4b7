"""Local steps towards the real zeros of rational equations. They prove nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

from algestim.algebra.atoms import Function
from algestim.algebra.derivatives import jacobian
from algestim.algebra.expression import Expression, fold
from algestim.algebra.numbers.rationals import to_float
from algestim.data.arrays import Floats
from algestim.runtime.precision import working_bits

_POLISHING_STEPS = 40
_POLISHING_BITS = 256


class Equations:
    """Rational equations, for Gauss–Newton steps that converge on curves of zeros too."""

    def __init__(self, equations: Sequence[Expression], names: Sequence[str]) -> None:
        self._names = names
        rows = zip(equations, jacobian(equations, names), strict=True)
        self._entries = [entry for equation, slopes in rows for entry in (equation, *slopes)]

    def linearise(self, points: Floats, known: Mapping[str, Any] | None = None) -> tuple[Floats, Floats]:
        """The values and the Jacobians, each equation scaled to a gradient of length one."""
        columns = dict(zip(self._names, points.T, strict=True)) | dict(known or {})

        def invert(_: Function, value: Floats) -> Floats:
            return 1 / value

        entries = fold(
            self._entries, columns.__getitem__, lambda c: np.full(len(points), to_float(c)), invert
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
                points = points - (np.linalg.pinv(slopes, rcond=1e-8) @ values[:, :, None])[:, :, 0]
        return points, settled

    def polish(self, point: Floats, known: Mapping[str, float]) -> Floats:
        """Newton's method in long numbers, which gets even tiny unknowns right; `point` if it fails."""
        with working_bits(_POLISHING_BITS):
            here = np.array([arb(value) for value in point.tolist()])
            for _ in range(_POLISHING_STEPS):
                values = dict(zip(self._names, here, strict=True)) | {n: arb(v) for n, v in known.items()}
                entries = fold(self._entries, values.__getitem__, arb, lambda _, value: 1 / value)
                table = np.reshape(entries, (len(here), -1))
                left, right = arb_mat(table[:, 1:].tolist()), arb_mat(table[:, :1].tolist())
                step = np.array(left.solve(right, nonstop=True, algorithm="approx").entries())
                here = np.array([value.mid() for value in here - step])
                if not np.isfinite(here.astype(float)).all():
                    break
                if np.abs(step.astype(float)).max() < 1e-40:
                    return here.astype(float)
        return point
