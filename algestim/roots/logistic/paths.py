"""Follow every root of the logistic equations from its vertex to the observed statistic.

In z = β − vertex the homotopy is (1 − t + δ)·(Σ w·a·σ(a·β) − statistic) = t·phase·direction. Roots leave the
vertices in a straight line as t falls from 1, and each path has a δ small enough to start it there.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.expression import exp, symbol, symbols, total
from algestim.data.arrays import Floats
from algestim.homotopy.tracking import Tracked, step_control, track_paths
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, Precision, leading
from algestim.kernels.program import TIME, Program, compile_program
from algestim.roots.logistic.arrangement import Flags, Integers, Starts
from algestim.roots.univariate.partial_fractions import Complexes
from algestim.runtime.work import Work

_AT_ONCE = 20_000  # paths whose phases are held in memory
_NEAR = 0.02  # of the distance to the next pole: how far from its vertex a path starts
_LATE = 1e-18  # the t at which a path that will not arrive is judged
_ESCAPING = 0.01  # change in a linear predictor for each e-fold of t; it tends to zero on other paths
_FAR = 100  # a linear predictor whose real part passes it may overflow before its path is judged
_SAME = 1e-7  # distance in β at which two ends are retracked
_RETRIES = ((1, DOUBLE), (1, DOUBLE_DOUBLE), (2, DOUBLE_DOUBLE), (3, DOUBLE_DOUBLE))


@dataclass(frozen=True)
class Ends:
    """The β at which each path ended. One that neither arrived nor diverged is lost."""

    points: Complexes
    arrived: Flags
    diverged: Flags

    @property
    def doubtful(self) -> Flags:
        return ~(self.arrived | self.diverged) | _shared(self)


@dataclass(frozen=True)
class _Homotopy:
    rows: Integers
    weights: Floats
    statistic: Integers
    starts: Starts
    phase: complex
    program: Program
    separated: bool

    def follow(self, paths: Integers, level: int, precision: Precision, work: Work) -> Ends:
        starts = self.starts
        turns = starts.turns[paths]
        phases = np.where(starts.through[paths], -1, np.exp(2j * np.pi * (turns @ self.rows.T % 1)))
        points, delta = self._start(paths, phases, _NEAR / 4**level)
        data = np.column_stack([phases, delta])

        def track(
            points: Complexes, begin: float, end: float, precision: Precision, data: Complexes
        ) -> Tracked:
            # Near a vertex the roots are as close together as they are to it, so no floor may hide them.
            floor = 1e-3 * float(np.abs(points).max(axis=(1, *range(2, points.ndim))).min())
            steering = step_control(level, precision, floor=min(floor, 1e-6), most_steps=3000 * 3**level)
            return track_paths(
                self.program, points, begin, end, steering, work, precision=precision, data=data
            )

        careful = precision != DOUBLE or (self.separated and level > 0)
        tracked = track(points, 1.0, _LATE if careful else 0.0, DOUBLE_DOUBLE if careful else precision, data)
        ends, arrived = leading(tracked.points), tracked.arrived
        diverged = np.zeros(len(paths), bool)
        if self.separated:  # otherwise the statistic lets no root go to infinity
            rates = np.abs(leading(tracked.tangents) @ self.rows.T).max(axis=1)
            far = (np.abs(ends.real @ self.rows.T).max(axis=1) > _FAR) & (tracked.s < _LATE**0.25)
            diverged = (arrived | far) & careful & (rates * tracked.s > _ESCAPING)
            arrived = arrived & ~diverged & (careful | (rates < 1e8))
        return Ends(ends + 2j * np.pi * turns, arrived, diverged)

    def _start(self, paths: Integers, phases: Complexes, near: float) -> tuple[Complexes, Floats]:
        """The points at t = 1, and the δ at which the other rows barely disturb them."""
        rows, through, offsets = self.rows, self.starts.through[paths], self.starts.offsets[paths]
        gaps = np.where(through, 1, 1 + phases)
        predictors = offsets @ rows.T
        rest = (np.where(through, 0.5, phases / gaps) * self.weights) @ rows - self.statistic
        curvature = self._gram(through / np.where(through, predictors, 1) ** 2)
        shifts = np.linalg.solve(curvature, rest[:, :, None])[:, :, 0] @ rows.T
        disturbance = np.abs(through * shifts / np.where(through, predictors, 1)).max(axis=1)
        delta = near / np.maximum(disturbance, np.abs(predictors / gaps).max(axis=1))
        points = offsets * (delta / self.phase)[:, None]
        target = self.statistic + self.phase * self.starts.direction / delta[:, None]
        for _ in range(4):
            failures = 1 / (1 + phases + phases * np.expm1(points @ rows.T))
            excess = ((1 - failures) * self.weights) @ rows - target
            points = (
                points - np.linalg.solve(self._gram(failures * (1 - failures)), excess[:, :, None])[:, :, 0]
            )
        return points, delta

    def _gram(self, factors: Complexes | Floats) -> Complexes:
        width = self.rows.shape[1]
        squares = (self.rows[:, :, None] * self.rows[:, None, :]).reshape(len(self.rows), -1)
        return np.reshape((factors * self.weights) @ squares, (-1, width, width))


def follow_all(
    rows: Integers,
    weights: Floats,
    statistic: Integers,
    starts: Starts,
    separated: bool,
    rng: np.random.Generator,
    work: Work,
) -> Ends:
    """Track each start, then again with more care while it is lost or shares its end with another."""
    # The real line holds branch points, so the phase keeps away from it.
    phase = complex(np.exp(1j * rng.uniform(0.3, 0.7) * np.pi))
    program = _compile(rows, weights, statistic, phase * starts.direction)
    homotopy = _Homotopy(rows, weights, statistic, starts, phase, program, separated)
    count = len(starts.turns)
    ends = Ends(np.zeros(starts.turns.shape, complex), np.zeros(count, bool), np.zeros(count, bool))
    pending = np.arange(count)
    for level, precision in ((0, DOUBLE), *_RETRIES):
        for first in range(0, len(pending), _AT_ONCE):
            paths = pending[first : first + _AT_ONCE]
            part = homotopy.follow(paths, level, precision, work)
            ends.points[paths] = part.points
            ends.arrived[paths], ends.diverged[paths] = part.arrived, part.diverged
        pending = np.flatnonzero(ends.doubtful)
    return ends


def _compile(rows: Integers, weights: Floats, statistic: Integers, pull: NDArray[Any]) -> Program:
    unknowns, phases = [f"z{j}" for j in range(rows.shape[1])], [f"c{i}" for i in range(len(rows))]
    z, t = symbols(unknowns), symbol(TIME)
    failures = [
        1 / (1 + symbol(phase) * exp(total(a * part for a, part in zip(row, z, strict=True))))
        for phase, row in zip(phases, rows.tolist(), strict=True)
    ]
    equations = []
    for column, observed, far in zip(
        rows.T * weights.astype(int), statistic.tolist(), pull.tolist(), strict=True
    ):
        failed = total(
            multiple * failure for multiple, failure in zip(column.tolist(), failures, strict=True)
        )
        equations.append((1 - t + symbol("delta")) * (int(column.sum()) - observed - failed) - t * far)
    return compile_program(equations, unknowns, [*phases, "delta"])


def _shared(ends: Ends) -> Flags:
    """The paths that arrived where another did, modulo 2πi."""
    found = np.flatnonzero(ends.arrived)
    points = ends.points[found]
    places = np.hstack([points.real, np.cos(points.imag), np.sin(points.imag)])
    order = np.argsort(places @ np.sqrt(np.arange(2, places.shape[1] + 2)))
    shared = np.zeros(len(ends.points), bool)
    for lag in (1, 2, 3):
        left, right = order[:-lag], order[lag:]
        close = np.abs(places[left] - places[right]).max(axis=1, initial=0) < _SAME
        shared[found[left[close]]] = shared[found[right[close]]] = True
    return shared
