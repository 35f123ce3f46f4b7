"""Far loops: each root goes round a triangle of its own, through values of very different sizes.

A root that is huge, or close to a pole, only trades places with others where the parameters are huge or tiny.
Along an edge, the logarithm of each parameter moves on a straight line. The roots then mostly grow or fade at
steady rates, which the tracker divides out, so that a hundred powers of ten take few more steps than ten.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from algestim.algebra.atoms import Function
from algestim.algebra.expression import call, symbol
from algestim.homotopy.parameter.routes import Complexes, Routes, between, random_values
from algestim.homotopy.tracking import step_control, track_paths
from algestim.kernels.pieces import tracking_price
from algestim.kernels.precision import leading
from algestim.kernels.program import TIME, compile_program
from algestim.runtime.work import Work

_SMALL_SHARE = 0.6  # tiny values reach this share of as many digits as huge ones
_FLOOR, _FLOOR_WITH_ZEROS = 1e-120, 1e-8  # errors are relative to each coordinate, down to this size
_PATHS_FOR_A_LOOP = 3  # in cost


class Spirals:
    """Loops in the parameters of a square system f(x) = 0, and in right sides c that replace its zeros.

    Every x solves f(x) = c for some c, so loops that move c can lead from any simple root to any other.
    """

    def __init__(self, routes: Routes) -> None:
        system = routes.system
        sides, s = [f"\0side {row}" for row in range(len(system))], symbol(TIME)
        rates = {name: f"\0rate {name}" for name in (*system.parameters, *sides)}
        growth = {name: call(Function.EXP, symbol(rate) * s) for name, rate in rates.items()}
        moving = routes.at({name: symbol(name) * growth[name] for name in system.parameters})
        # No exponential is zero, so a second factor switches the sides on and off.
        switch = between(symbol("\0on before"), symbol("\0on after"), s)
        equations = [f - switch * symbol(side) * growth[side] for f, side in zip(moving, sides, strict=True)]
        # The tracker reads the first column as a pace, which is zero here.
        data = ["\0pace", "\0on before", "\0on after", *rates, *rates.values()]
        self._program = compile_program(equations, system.variables, data)

    @property
    def price(self) -> float:
        """Of one loop, roughly."""
        return _PATHS_FOR_A_LOOP * tracking_price(self._program)

    def ends(
        self,
        points: Complexes,
        values: Complexes,
        sides: bool,
        digits: float,
        rng: np.random.Generator,
        work: Work,
    ) -> Complexes:
        """Where each root for `values` comes back, from sizes up to 10**`digits`. Lost ones are NaN."""
        count = len(points)
        home = np.hstack([np.tile(values, (count, 1)), random_values(rng, *points.shape) * sides])
        reach = np.log(10) * digits * rng.random((count, 1))
        first, second = reach * rng.uniform(-_SMALL_SHARE, 1, (2, *home.shape))
        turn = 1j * np.pi * rng.uniform(-1, 1, home.shape)  # twice this, between the two far corners
        corners = [(0, 0), (1, first + turn), (1, second - turn), (0, 0)]  # the switch, and the logarithms
        floor = _FLOOR if points.all() else _FLOOR_WITH_ZEROS
        control = step_control(0, exponential=1, floor=floor, noise=1e-10, most_steps=400)
        for (before, start), (after, end) in pairwise(corners):
            data = np.hstack([np.tile([0, before, after], (count, 1)), home * np.exp(end), start - end])
            tracked = track_paths(self._program, points, 1.0, 0.0, control, work, data=data)
            points = np.where(tracked.arrived[:, None], leading(tracked.points), np.nan)
        return points
