"""Far loops: each root goes round a triangle of its own, through values of very different sizes.

A root that is huge, or close to a pole, only trades places with others where the parameters are huge or tiny.
Along an edge, the logarithm of each parameter moves on a straight line. The roots then mostly grow or fade at
steady rates, which the tracker divides out, so that a hundred powers of ten take few more steps than ten.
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

_SMALL_SHARE = 0.6  # tiny values reach this share of as many digits as huge ones
_FLOOR, _FLOOR_WITH_ZEROS = 1e-120, 1e-8  # errors are relative to each coordinate, down to this size
_PATHS_FOR_A_LOOP = 3  # in cost


class Spirals:
    """Loops in the parameters of a square system."""

    def __init__(self, system: System) -> None:
        names, s = system.parameters, symbol(TIME)
        starts, rates = ([f"\0{role} {name}" for name in names] for role in ("from", "rate"))
        # The first factor is constant, except on the way to or from zero.
        paths = {
            name: between(start, symbol(name), s) * call(Function.EXP, rate * s)
            for name, start, rate in zip(names, symbols(starts), symbols(rates), strict=True)
        }
        data = ["\0pace", *names, *starts, *rates]  # the tracker reads the first, which stays zero
        self._program = compile_program(system.substitute(paths).equations, system.variables, data)

    @classmethod
    def with_sides(cls, system: System) -> Spirals:
        """Loops that also move the right sides c in f(x) = c. These are zero at home, and come last.

        Every x solves this for some c, so the loops can lead from any simple root to any other.
        """
        sides = [f"\0side {row}" for row in range(len(system))]
        equations = tuple(f - side for f, side in zip(system, symbols(sides), strict=True))
        return cls(replace(system, equations=equations, parameters=(*system.parameters, *sides)))

    @property
    def seconds(self) -> float:
        """A rough cost of one loop."""
        return _PATHS_FOR_A_LOOP * path_seconds(self._program)

    def ends(
        self, points: Complexes, values: Complexes, digits: float, rng: np.random.Generator, work: Work
    ) -> Complexes:
        """Where each root for `values` comes back, from sizes up to 10**`digits`. Lost ones are NaN."""
        home = np.broadcast_to(values, shape := (len(points), len(values)))
        away = np.where(home == 0, random_values(rng, *shape), home)
        reach = np.log(10) * digits * rng.random((len(points), 1))
        first, second = reach * rng.uniform(-_SMALL_SHARE, 1, (2, *shape))
        turn = 1j * np.pi * rng.uniform(-1, 1, shape)
        # Each corner is a factor and a logarithm. Between the far ones, a value turns by up to a full circle.
        corners = [(home, 0), (away, first + turn), (away, second - turn), (home, 0)]
        floor = _FLOOR if points.all() else _FLOOR_WITH_ZEROS
        control = step_control(0, exponential=1, floor=floor, noise=1e-10, most_steps=400)
        for (start, start_log), (end, end_log) in pairwise(corners):
            scale = np.exp(end_log)
            data = np.hstack([0 * reach, end * scale, start * scale, start_log - end_log])
            tracked = track_paths(self._program, points, 1.0, 0.0, control, work, data=data)
            points = np.where(tracked.arrived[:, None], leading(tracked.points), np.nan)
        return points
