"""Far loops: each root goes round a triangle of its own, through values of very different sizes.

A root that is huge, or close to a pole, only trades places with others where the parameters are huge or tiny.
Along an edge, the logarithm of each parameter moves on a straight line. The roots then mostly grow or fade at
steady rates, which the tracker divides out, so that forty powers of ten take few more steps than one.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from algestim.algebra.atoms import Function
from algestim.algebra.expression import call, symbol, symbols
from algestim.algebra.system import System
from algestim.homotopy.parameter.routes import Complexes, between, random_values
from algestim.homotopy.tracking import step_control, track_paths
from algestim.kernels.pieces import path_seconds
from algestim.kernels.precision import leading
from algestim.kernels.program import TIME, compile_program
from algestim.runtime.work import Work

DIGITS = 40  # the largest value is 10 to this power
_SMALL_SHARE = 0.3  # tiny values reach this share of as many digits
_PATHS_FOR_A_LOOP = 3  # in cost


class Spirals:
    """Loops that move the last `count` parameters of a square system, and keep the others."""

    def __init__(self, system: System, count: int) -> None:
        self._count, s = count, symbol(TIME)
        kept, moving = system.parameters[:-count], system.parameters[-count:]
        starts, rates = ([f"\0{role} {name}" for name in moving] for role in ("from", "rate"))
        # The first factor is constant, except on the way to or from zero.
        paths = {
            name: between(start, symbol(name), s) * call(Function.EXP, rate * s)
            for name, start, rate in zip(moving, symbols(starts), symbols(rates), strict=True)
        }
        data = ["\0pace", *kept, *moving, *starts, *rates]  # the tracker reads the first, which stays zero
        self._program = compile_program(system.substitute(paths).equations, system.variables, data)

    @classmethod
    def of_sides(cls, system: System) -> Spirals:
        """Loops of the right sides c in f(x) = c. At home these are zero, and come after the parameters.

        Every x solves this for some c, so the loops can lead from any simple root to any other.
        """
        sides = [f"\0side {row}" for row in range(len(system))]
        equations = tuple(f - side for f, side in zip(system, symbols(sides), strict=True))
        return cls(replace(system, equations=equations, parameters=(*system.parameters, *sides)), len(sides))

    @property
    def seconds(self) -> float:
        """A rough cost of one loop."""
        return _PATHS_FOR_A_LOOP * path_seconds(self._program)

    def ends(self, points: Complexes, values: Complexes, rng: np.random.Generator, work: Work) -> Complexes:
        """Where each of these roots for `values` comes back. Lost ones are not a number."""
        shape = len(points), self._count
        fixed = np.tile(np.append(0, values[: -self._count]), (len(points), 1))
        home = np.broadcast_to(values[-self._count :], shape)
        away = np.where(home == 0, random_values(rng, *shape), home)
        reach = np.log(10) * DIGITS * rng.random((len(points), 1))
        first, second = reach * rng.uniform(-_SMALL_SHARE, 1, (2, *shape))
        turn = 1j * np.pi * rng.uniform(-1, 1, shape)
        # Each corner is a factor and a logarithm. Between the far ones, a value turns by up to a full circle.
        corners = [(home, 0), (away, first + turn), (away, second - turn), (home, 0)]
        control = step_control(0, exponential=1, floor=10.0 ** (-1.5 * DIGITS), noise=1e-10, most_steps=400)
        for (start, start_log), (end, end_log) in pairwise(corners):
            scale = np.exp(end_log)
            data = np.hstack([fixed, end * scale, start * scale, start_log - end_log])
            tracked = track_paths(self._program, points, 1.0, 0.0, control, work, data=data)
            points = np.where(tracked.arrived[:, None], leading(tracked.points), np.nan)
        return points
