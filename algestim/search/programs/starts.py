"""Random starts for parameters whose sizes nobody has told us."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from algestim.data.arrays import Floats

_SAMPLED = 200  # values of each column
_ROUNDS = 12  # and as many again for each parameter
_MOST_TRIES = 200  # for a start inside the region


class Sampler:
    """Draws from a box, in the sizes that the data have: their values, spreads, powers and ratios."""

    def __init__(self, box: Floats, columns: Iterable[Floats]) -> None:
        self._low, self._high = box.T
        rng = np.random.default_rng(0)
        self._values = np.array([*(rng.choice(x, _SAMPLED) for x in columns), rng.normal(0, 2, _SAMPLED)])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        shape, low, high = (count, len(self._low)), self._low, self._high

        def value() -> Floats:
            return self._values[column, rng.integers(_SAMPLED, size=shape)]

        def size() -> Floats:
            first = value()
            found = np.abs(np.where(rng.random(shape) < 0.5, first, first - value()))
            return np.where(found > 0, found, 1.0)

        with np.errstate(all="ignore"):
            column = rng.integers(len(self._values), size=shape)
            place, scale = value(), size() ** rng.choice([1, 1, 1, -1, -1, -1, 2, -2, -3], shape)
            column = rng.integers(len(self._values), size=shape)
            kind = rng.random(shape)
            scale = np.where(kind < 0.15, scale * size(), scale) * rng.lognormal(0, 1, shape)
            scale = np.where(kind > 0.9, 10 ** rng.uniform(-8, 8, shape), scale)
            scale = np.where(scale < 1e100, scale, 1.0)
            free = np.where(rng.random(shape) < 0.3, place, scale * rng.choice([-1, 1, 1], shape))
            from_side = np.where(np.isfinite(low), low + scale, high - scale)
            drawn = np.where((low < free) & (free < high), free, from_side)
            evenly = np.isfinite(high - low) & ((rng.random(shape) < 0.6) | (drawn >= high))
            return np.where(evenly, low + rng.random(shape) * (high - low), drawn)

    def screened(self, count: int, rng: np.random.Generator, heights: Callable[[Floats], Floats]) -> Floats:
        """Independent starts. Each redraws some coordinates, a random number of times, if that rises."""
        size, rounds = len(self._low), _ROUNDS * (1 + min(len(self._low), 8))
        patience = rng.integers(rounds, size=count) * (rng.random(count) < 0.8)
        points, reached = self.draw(count, rng), np.full(count, -np.inf)
        # Eight proposals a call keep the number of calls small.
        for done in range(0, _MOST_TRIES + rounds, 8):
            going = np.flatnonzero((done < patience) | (reached == -np.inf))
            if not len(going):
                break
            trials = self.draw(8 * len(going), rng).reshape(-1, 8, size)
            kept = (rng.random(trials.shape) > max(0.3, 1 / (size + 1))) & (
                reached[going, None, None] > -np.inf
            )
            trials = np.where(kept, points[going, None], trials)
            found = heights(trials.reshape(-1, size)).reshape(-1, 8)
            found = np.where(np.isfinite(found), found, -np.inf)
            best = np.where(done < patience[going], found.argmax(axis=1), np.isfinite(found).argmax(axis=1))
            trials, found = trials[np.arange(len(going)), best], found[np.arange(len(going)), best]
            rises = found > reached[going]
            points[going[rises]], reached[going[rises]] = trials[rises], found[rises]
        return points
