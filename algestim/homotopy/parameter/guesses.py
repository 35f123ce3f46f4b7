"""Ways to roots of a parametrised system that need no known one."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.derivatives import Derivatives
from algestim.algebra.evaluation import complex_values
from algestim.algebra.expression import symbols, total
from algestim.algebra.system import System
from algestim.homotopy.least_squares import damped_steps
from algestim.homotopy.parameter.routes import Complexes, Routes, random_values
from algestim.runtime.schedule import FIRST_BUDGET
from algestim.runtime.work import Work

_GUESSES = 16
_MOST_STEPS = 30
_SOLVED = 1e-7  # distance from where each equation vanishes
_NUDGE = 1e-7  # for difference quotients


def by_fading_sides(routes: Routes, values: Complexes, rng: np.random.Generator, work: Work) -> Complexes:
    """A random x solves f = f(x), and the right side then fades.

    It can reach any root, but mostly fails where f vanishes at infinity.
    """
    # Where paths are cheap, more guesses save rounds of monodromy.
    count = min(max(_GUESSES, int(FIRST_BUDGET / 8 / routes.price)), 4 * _GUESSES)
    points, ends = random_values(rng, count, len(routes.system)), np.tile(values, (count, 1))
    sides = _evaluate(routes.system, np.hstack([points, ends]))
    return routes.track(points, values, ends, np.arange(count), work, sides=sides)


def by_other_data(
    routes: Routes, values: Complexes, rng: np.random.Generator, work: Work, count: int = _GUESSES
) -> Complexes:
    """Roots for some other data, carried here. They often lie on a component that has few of the roots."""
    n = len(routes.system)
    pairs, _ = solve_jointly(routes.system, random_values(rng, count, n + len(values)), work)
    return routes.track(pairs[:, :n], pairs[:, n:], np.tile(values, (count, 1)), np.arange(count), work)


def by_falling_rank(routes: Routes, values: Complexes, rng: np.random.Generator, work: Work) -> Complexes:
    """Roots at which the parameters act with less than full rank, carried here: a row for each.

    If the parameters enter linearly, then these are the roots that loops may be unable to reach.
    """
    system, derivatives = routes.system, Derivatives(routes.system.parameters)
    slopes = list(filter(None, map(derivatives.gradient, system)))
    names = [f"\0weight {row}" for row in range(len(slopes))]
    rows = list(zip(symbols(names), slopes, strict=True))
    dependent = [total(w * row[name] for w, row in rows if name in row) for name in system.parameters]
    scale = total(w * a for (w, _), a in zip(rows, random_values(rng, len(rows)).tolist(), strict=True)) - 1
    equations = (*system, *filter(None, dependent), scale)
    n, m, count = len(system), len(values), 2 * _GUESSES
    starts = random_values(rng, count, n + m + len(names))
    joint = System(equations, system.variables, (*system.parameters, *names))
    pairs, converged = solve_jointly(joint, starts, work)
    ends, paths = np.tile(values, (count, 1)), np.flatnonzero(converged)
    return routes.track(pairs[paths, :n], pairs[:, n : n + m], ends, paths, work)


def solve_jointly(system: System, starts: Complexes, work: Work) -> tuple[Complexes, NDArray[np.bool_]]:
    """Newton's method in unknowns and parameters together: where it ends, and whether at a solution."""
    pairs, going, converged = starts.copy(), np.arange(len(starts)), np.zeros(len(starts), bool)
    sizes = np.abs(starts).max(axis=1, keepdims=True)  # no step is longer
    for _ in range(_MOST_STEPS):
        work.remaining()
        values, slopes = linearise(system, pairs[going])
        steps = damped_steps(slopes, values, 1e-3 * np.abs(values / sizes[going]).max(axis=1) ** 2 + 1e-14)
        lengths = np.abs(steps).max(axis=1, keepdims=True)
        pairs[going] -= steps / np.maximum(lengths / sizes[going], 1)
        converged[going] = (np.abs(values).max(axis=1) < _SOLVED) & slopes.any(axis=(1, 2))
        if not len(going := going[lengths[:, 0] > 1e-10]):
            break
    return pairs, converged


def linearise(system: System, pairs: Complexes) -> tuple[Complexes, Complexes]:
    """Values, and slopes in unknowns and parameters. Each equation is scaled to slopes of length one."""
    nudges = _NUDGE * np.eye(pairs.shape[1] + 1, pairs.shape[1], -1)
    table = _evaluate(system, pairs[:, None] + nudges).swapaxes(1, 2)
    table[~(np.abs(table) < 1e100).all(axis=(1, 2))] = 0
    slopes = (table[:, :, 1:] - table[:, :, :1]) / _NUDGE
    lengths = np.linalg.norm(slopes, axis=2) + 1e-100
    return table[:, :, 0] / lengths, slopes / lengths[..., None]


def _evaluate(system: System, pairs: Complexes) -> Complexes:
    """The last axis holds the unknowns and then the parameters; in the result, the equations."""
    names = (*system.variables, *system.parameters)
    return complex_values(system, dict(zip(names, np.moveaxis(pairs, -1, 0).copy(), strict=True)))
