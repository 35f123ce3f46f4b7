"""Move points of a homotopy in log t: along the ray towards t = 0, or round it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from flint import acb
from numpy.typing import NDArray

from algestim.algebra.expression import exp, symbol
from algestim.algebra.system import System
from algestim.certification.enclosures import first_overlap
from algestim.homotopy.endgame.endings import Paths
from algestim.homotopy.endgame.tolerances import TOLERANCES
from algestim.homotopy.start.systems import Start
from algestim.homotopy.tracking import Tracked, step_control, track_paths
from algestim.kernels.pieces import STEPS_PER_PATH, tracking_price
from algestim.kernels.precision import Precision, Table, distance, leading, mean
from algestim.kernels.program import TIME, Program, compile_program
from algestim.runtime.work import Work

DECADE = math.log(10)
_LOG_ZERO = -650.0  # a log t near the end of the doubles' range
_CALL_PRICE = 2e-4  # of the Python round each call of the tracker


def logarithmic_program(system: System, start: Start) -> Program:
    """t = exp(base + turn * s): a ray for turn = 1, a circle for turn = 2πi."""
    t = exp(symbol("\0base") + symbol("\0turn") * symbol(TIME))
    equations = [f + g for f, g in zip(system, start.addition(t), strict=True)]
    return compile_program(equations, system.variables, ["\0pace", "\0base", "\0turn"], numbers=start.numbers)


@dataclass
class Checkpoint:
    """The place t = 10**-depth, and the precision and level of care with which paths get there."""

    program: Program
    depth: int
    precision: Precision
    level: int
    work: Work
    price: float = 0.0  # of the steps taken so far

    @property
    def step_price(self) -> float:
        return tracking_price(self.program, self.precision) / STEPS_PER_PATH

    @property
    def s(self) -> float:
        return -self.depth * DECADE

    def reach(self, points: Table, begin: Any, paces: NDArray[np.float64], **control: float) -> Tracked:
        """`paces` are guesses at 1/c, for paths that are series in t**(1/c), or zero."""
        rays = np.column_stack([paces, np.zeros_like(paces), np.ones_like(paces)]) + 0j
        return self._track(points, begin, self.s, rays, longest=10 / 3**self.level, **control)

    def keeps_rank(self, paths: Paths, ends: Table) -> NDArray[np.bool_]:
        """Whether the determinant at each end is about as large as on its path, as at a simple root."""
        rays = np.tile([1 + 0j, 0, 1], (len(ends), 1))
        pivots = np.abs(leading(self._track(ends, _LOG_ZERO, _LOG_ZERO, rays).pivots))
        with np.errstate(all="ignore"):
            return np.asarray(np.abs(np.log10(pivots / paths.pivots).sum(axis=1)) < 1)

    def _track(self, points: Table, begin: Any, end: float, data: Table, **changes: float) -> Tracked:
        precision, noise = self.precision, 10 ** (3 - self.precision.digits)
        control = step_control(
            self.level,
            precision,
            exponential=1,
            floor=10.0**-self.depth,
            noise=noise,
            first_step=math.inf,
            extra_step=1,
            contraction=0.002 / 3**self.level,
            **changes,
        )
        tracked = track_paths(
            self.program, points, begin, end, control, self.work, precision=precision, data=data
        )
        self.price += _CALL_PRICE + int(tracked.steps.sum()) * self.step_price
        return tracked

    def mean_round_zero(self, paths: Paths) -> tuple[Table, NDArray[np.int64], NDArray[np.float64]]:
        """The mean of each path's points until it closes, the turns that took, and the mean's error.

        The turns are zero for a path that got stuck, and negative for one that went on without closing.
        """
        count = len(paths)
        circles = self._circles(paths.paces)
        origin, noise = self._polished(paths.points, 0.0, circles)
        floor = (np.abs(leading(origin)) + paths.speeds) * 10.0 ** (self.depth + 3 - self.precision.digits)
        first_turn, first_noise, turned = self._turn(origin, circles, noise + floor)
        # The paths of one loop take each other's places, so a path can copy the first turn of the one at
        # whose place it stands. `place` is that path, or -1 for one that must be tracked.
        going, place = np.flatnonzero(turned), np.arange(count)
        means, turns, samples = origin.copy(), np.zeros(count, np.int64), origin[None, going]
        rounding = floor + np.minimum(10 * np.maximum(noise, first_noise), 1e-3 * paths.speeds)
        successor = self._matching(first_turn[-1], origin, rounding)
        for turn in range(1, TOLERANCES.most_turns + 1):
            more, errors, moved = first_turn[:, place[going]], first_noise[place[going]], turned[place[going]]
            if (alone := place[going] < 0).any():
                rows = going[alone]
                more[:, alone], errors[alone], moved[alone] = self._turn(
                    samples[-1, alone], circles[rows], rounding[rows]
                )
            samples, going = np.concatenate([samples, more])[:, moved], going[moved]
            noise[going] = np.maximum(noise[going], errors[moved])
            allowed = floor + np.clip(10 * noise, 1e-8 * paths.speeds, 1e-3 * paths.speeds)
            place = np.where(place < 0, -1, successor[place])
            closed = (self._distance(samples[-1], samples[0]) <= allowed[going]).all(axis=1)
            ended = going[closed]
            with self.precision.active():
                means[ended], turns[ended], rough = (
                    mean(samples[1:, closed]),
                    turn,
                    mean(samples[1::2, closed]),
                )
            # Twice the samples square the error, relative to the size of the loop.
            change = self._distance(means[ended], rough)
            noise[ended] += change * np.minimum(1, change / (paths.speeds[ended] + 1e-300))
            samples, going = samples[:, ~closed], going[~closed]
            if not len(going):
                break
        turns[going] = -1
        return means, turns, noise

    def _circles(self, paces: NDArray[np.float64]) -> Table:
        """Each path's data for going round t = 0."""
        distinct, place = np.unique(paces, return_inverse=True)
        with Precision(self.precision.bits + 64).active():
            turn = acb(0, 2) * acb.pi()
            rows = [[[turn * pace], [acb(self.s)], [turn]] for pace in distinct.tolist()]
            return self.precision.adopt(np.array(rows, object))[place]

    def _polished(self, points: Table, s: float, circles: Table) -> tuple[Table, NDArray[np.float64]]:
        """The points after a track of no length, and their rounding error, which its last Newton step is."""
        tracked = self._track(points, s, s, circles)
        return tracked.points, np.abs(leading(tracked.corrections))

    def _turn(
        self, points: Table, circles: Table, rounding: NDArray[np.float64]
    ) -> tuple[Table, NDArray[np.float64], NDArray[np.bool_]]:
        """The samples of one turn round t = 0, their rounding error, and which paths got round."""
        samples = np.stack([points] * (TOLERANCES.loop_samples + 1))
        noise, going = np.zeros(points.shape[:2]), np.ones(len(points), bool)
        most_steps = TOLERANCES.loop_steps * 3**self.level
        for k, (begin, end) in enumerate(pairwise(np.linspace(0, -1, len(samples))), 1):
            moved = self._track(
                samples[k - 1, going], begin, end, circles[going], longest=2.0, most_steps=most_steps
            )
            going[going] = moved.arrived
            error = np.zeros_like(noise)
            samples[k, going] = moved.points[moved.arrived]
            error[going] = np.abs(leading(moved.corrections[moved.arrived]))
            # Where the last Newton step was far above the expected `rounding`, more are needed.
            if (again := (error > 10 * rounding).any(axis=1)).any():
                samples[k, again], error[again] = self._polished(samples[k, again], end, circles[again])
            noise = np.maximum(noise, error)
        return samples[1:], noise, going

    def _matching(self, points: Table, places: Table, allowed: NDArray[np.float64]) -> NDArray[np.int64]:
        """For each point, a row of `places` that is as close as that row allows, or -1."""
        rounded = leading(np.concatenate([places, points]))
        rows = first_overlap(rounded, np.tile(allowed, (2, 1)) + 1e-15 * np.abs(rounded))[len(places) :]
        rows = np.minimum(rows, len(places) - 1)
        return np.where((self._distance(points, places[rows]) <= allowed[rows]).all(axis=1), rows, -1)

    def _distance(self, a: Table, b: Table) -> NDArray[np.float64]:
        with self.precision.active():
            return distance(a, b)
