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
from algestim.homotopy.endgame.endings import Paths
from algestim.homotopy.endgame.tolerances import TOLERANCES
from algestim.homotopy.start.systems import Start
from algestim.homotopy.tracking import Tracked, step_control, track_paths
from algestim.kernels.precision import Precision, Table, leading, mean
from algestim.kernels.program import TIME, Program, compile_program
from algestim.runtime.work import Work

DECADE = math.log(10)


def logarithmic_program(system: System, start: Start) -> Program:
    """t = exp(base + turn * s): a ray for turn = 1, a circle for turn = 2πi."""
    t = exp(symbol("\0base") + symbol("\0turn") * symbol(TIME))
    equations = [f + g for f, g in zip(system, start.addition(t), strict=True)]
    return compile_program(equations, system.variables, ["\0pace", "\0base", "\0turn"], numbers=start.numbers)


@dataclass(frozen=True)
class Checkpoint:
    """The place t = 10**-depth, and the precision and level of care with which paths get there."""

    program: Program
    depth: int
    precision: Precision
    level: int
    work: Work

    @property
    def s(self) -> float:
        return -self.depth * DECADE

    def reach(self, points: Table, begin: Any, paces: NDArray[np.float64], **control: float) -> Tracked:
        """`paces` are guesses at 1/c, for paths that are series in t**(1/c), or zero."""
        rays = np.column_stack([paces, np.zeros_like(paces), np.ones_like(paces)]) + 0j
        return self._track(
            points, begin, self.s, rays, longest=6 / 2**self.level, extra_step=self.level, **control
        )

    def _track(self, points: Table, begin: Any, end: float, data: Table, **changes: float) -> Tracked:
        precision, owner = self.precision, np.arange(len(points)) % len(data)
        noise = 10 ** (3 - precision.digits)
        control = step_control(
            self.level, precision, exponential=1, floor=10.0**-self.depth, noise=noise, **changes
        )
        return track_paths(
            self.program, points, begin, end, control, self.work, precision=precision, data=data, owner=owner
        )

    def mean_round_zero(self, paths: Paths) -> tuple[Table, NDArray[np.int64], NDArray[np.float64]]:
        """The mean of each path's points until it closes, the turns that took, and the mean's error.

        The turns are zero for a path that got stuck, and negative for one that went on without closing.
        """
        with Precision(self.precision.bits + 64).active():
            circle = self.precision.adopt(
                np.array([[[acb(0)], [acb(self.s)], [acb(0, 2) * acb.pi()]]], object)
            )
        noise, going = np.zeros(paths.speeds.shape), np.arange(len(paths))

        def polished(points: Table, s: float) -> Table:
            """A track of no length is two Newton steps. What a second one changes is rounding error."""
            once = self._track(points, s, s, circle).points
            twice = self._track(once, s, s, circle).points
            noise[going] = np.maximum(noise[going], self._distance(once, twice))
            return twice

        origin = polished(paths.points, 0.0)
        floor = (np.abs(leading(origin)) + paths.speeds) * 10.0 ** (self.depth + 3 - self.precision.digits)
        means, turns, samples = origin.copy(), np.zeros(len(paths), np.int64), origin[None]
        for turn in range(1, TOLERANCES.most_turns + 1):
            for begin, end in pairwise(np.linspace(0, -1, TOLERANCES.loop_samples + 1)):
                moved = self._track(samples[-1], begin, end, circle, longest=2.0)
                samples, going = samples[:, moved.arrived], going[moved.arrived]
                samples = np.concatenate([samples, polished(moved.points[moved.arrived], end)[None]])
            allowed = floor + np.clip(10 * noise, 1e-8 * paths.speeds, 1e-3 * paths.speeds)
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

    def _distance(self, a: Table, b: Table) -> NDArray[np.float64]:
        """Accurate also where the two agree in their leading doubles."""
        with self.precision.active():
            return np.asarray(np.abs((a - b).sum(axis=-1).astype(complex)))
