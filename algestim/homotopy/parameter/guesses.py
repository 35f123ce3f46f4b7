"""Two ways to a few roots of a parametrised system, from which monodromy can start."""

from __future__ import annotations

import numpy as np

from algestim.algebra.system import System
from algestim.homotopy.parameter.routes import Complexes, Routes, random_values
from algestim.runtime.work import Work

_GUESSES = 16
_GUESSING_SECONDS = 1e-3  # where paths are cheap, more guesses save rounds of monodromy
_MOST_STEPS = 30
_NUDGE = 1e-7  # for difference quotients


def by_fading_sides(routes: Routes, values: Complexes, rng: np.random.Generator, work: Work) -> Complexes:
    """A random x solves f = f(x), and the right side then fades. It fails where f vanishes at infinity."""
    count = min(max(_GUESSES, int(_GUESSING_SECONDS / routes.seconds)), 4 * _GUESSES)
    points, ends = random_values(rng, count, len(routes.system)), np.tile(values, (count, 1))
    sides = _evaluate(routes.system, np.hstack([points, ends]))
    return routes.track(points, values, ends, np.arange(count), work, sides=sides)


def by_other_data(routes: Routes, values: Complexes, rng: np.random.Generator, work: Work) -> Complexes:
    """Newton's method in unknowns and parameters together finds roots for some data, to carry here."""
    n = len(routes.system)
    pairs = random_values(rng, _GUESSES, n + len(values))
    nudges = _NUDGE * np.eye(pairs.shape[1] + 1, pairs.shape[1], -1)
    for _ in range(_MOST_STEPS):
        work.remaining()
        table = _evaluate(routes.system, pairs[:, None] + nudges).swapaxes(1, 2)
        table[~np.isfinite(table).all(axis=(1, 2))] = 0
        steps = (np.linalg.pinv(table[:, :, 1:] - table[:, :, :1]) @ table[:, :, :1])[:, :, 0] * _NUDGE
        lengths = np.abs(steps).max(axis=1, keepdims=True)
        pairs = pairs - steps / np.maximum(lengths, 1)
        if np.median(lengths) < 1e-10:
            break
    return routes.track(pairs[:, :n], pairs[:, n:], np.tile(values, (_GUESSES, 1)), np.arange(_GUESSES), work)


def _evaluate(system: System, pairs: Complexes) -> Complexes:
    """The last axis holds the unknowns and then the parameters; in the result, the equations."""
    named = dict(zip((*system.variables, *system.parameters), np.moveaxis(pairs, -1, 0), strict=True))
    with np.errstate(all="ignore"):
        return np.stack([f.evaluate(named) + np.zeros(pairs.shape[:-1], complex) for f in system], axis=-1)
