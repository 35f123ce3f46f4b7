"""The latent class likelihood for the search and for inference."""

from __future__ import annotations

import math

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.discrete.latent_class import derivatives, em
from algestim.models.discrete.latent_class.patterns import Patterns
from algestim.models.discrete.tables import zero_face
from algestim.search.objective import Derivatives, Objective

_MOST_HOPS = 32
_HOP_GAIN = 1e-3  # in log-likelihood; less may only be further progress towards the same mode


def normalised(patterns: Patterns, models: Floats) -> Floats:
    """The probabilities that weights stand for. `models` has the shape (points, classes, columns)."""
    sums = np.add.reduceat(models, np.flatnonzero(np.diff(patterns.items, prepend=-1)), axis=2)
    masses = sums.prod(axis=2)
    sums[:, :, 0] = 1
    models = models / sums[:, :, patterns.items]
    models[:, :, 0] = masses / masses.sum(axis=1, keepdims=True)
    return models


def random_models(patterns: Patterns, classes: int, count: int, rng: np.random.Generator) -> Floats:
    """Equal shares, and uniform response probabilities."""
    models = normalised(patterns, rng.exponential(size=(count, classes, len(patterns.items))))
    models[:, :, 0] = 1 / classes
    return models


def em_cost(patterns: Patterns, classes: int) -> float:
    """Nanoseconds for one start, which takes about half the most steps."""
    return em.MOST_STEPS / 2 * classes * (patterns.combinations.size + 2 * len(patterns.members)) / 4


def logliks(patterns: Patterns, models: Floats) -> Floats:
    table = np.add.reduceat(np.log(models)[:, :, patterns.members], patterns.offsets[:-1], axis=2)
    joint = sum(table[:, :, block] for block in patterns.combinations.T)
    return np.asarray((np.logaddexp.reduce(joint, axis=1) * patterns.counts).sum(axis=1))


def climb_with_hops(patterns: Patterns, models: Floats, most: int) -> Floats:
    """EM; then, up to `most` times, EM again from a blend of the best end so far with a random model.

    A sparse table has a mode for nearly every choice of zeros, and fresh starts seldom reach the highest. A
    blend reopens the zeros and keeps most of the classes. A third of the starts do not hop, so that the modes
    at which plain EM stops are seen too.
    """
    # Each start seeds its own hops, so that its end does not depend on the starts that it is climbed with.
    streams = [np.random.default_rng(model[:, 1].view(np.uint64)) for model in models]
    hops = np.array([math.ceil(most * rng.uniform(-0.5, 1)) for rng in streams])
    models, classes = em.climb_by_em(patterns, models), models.shape[1]
    values = logliks(patterns, models) if most else np.zeros(0)
    for hop in range(hops.max()):
        rows = np.flatnonzero(hops > hop)
        draws = np.array([streams[row].random((classes, 1 + models.shape[2])) for row in rows])
        shares, others = 0.35 + 0.35 * draws[:, :, :1], normalised(patterns, -np.log1p(-draws[:, :, 1:]))
        shares[:, hop // 2 % classes] += hop % 2 * (1 - shares[:, hop // 2 % classes])  # a class begins anew
        others[:, :, 0] = 1 / classes
        ends = em.climb_by_em(patterns, (1 - shares) * models[rows] + shares * others)
        is_higher = (heights := logliks(patterns, ends)) > values[rows] + _HOP_GAIN
        models[rows[is_higher]], values[rows[is_higher]] = ends[is_higher], heights[is_higher]
    return models


class Weights(Objective):
    """A point is a model's array of weights, flattened. With `by_size`, `params` sorts the classes."""

    def __init__(self, patterns: Patterns, classes: int, names: tuple[str, ...], *, by_size: bool) -> None:
        self.patterns, self.classes, self.names, self.by_size = patterns, classes, names, by_size
        size, (rows, blocks) = classes * len(patterns.items), patterns.combinations.shape
        self.lower, self.upper = np.zeros(size), np.full(size, 2.0)
        self.cost = (
            rows * (30 + 3 * classes * (classes + blocks) + (classes * blocks) ** 2 / 8)
            + (classes * len(patterns.members)) ** 2
            + size**3 / 10
        )
        # On average the hops cost as much as three Newton steps, or less.
        self._hops = min(int(10 * self.cost / em_cost(patterns, classes)), _MOST_HOPS)
        self.approach_cost = (1 + self._hops / 3) * em_cost(patterns, classes)
        self.noise = 1e-11 + 1e-15 * patterns.counts.sum() * patterns.items[-1]

    def _models(self, points: Floats) -> Floats:
        return points.reshape(len(points), self.classes, -1)

    def derivatives(self, points: Floats) -> Derivatives:
        return derivatives.derivatives(self.patterns, self._models(points))

    def params(self, points: Floats) -> Floats:
        models = normalised(self.patterns, self._models(points))
        if self.by_size:  # and classes of one size by their probabilities
            order = np.lexsort(-models.round(7).transpose(2, 0, 1)[::-1])
            models = np.take_along_axis(models, order[:, :, None], axis=1)
        return np.column_stack([models[:, :, 0], models[:, :, 1:].reshape(len(points), -1)])

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return random_models(self.patterns, self.classes, count, rng).reshape(count, -1)

    def approach(self, points: Floats) -> Floats:
        models = climb_with_hops(self.patterns, self._models(points), self._hops)
        # EM only nears a zero, and Newton's method would meet those sides one by one. Each row keeps a
        # class, since it gives 1/classes of an observation or more to its likeliest.
        models[:, :, 1:] *= models[:, :, 1:] > 0.1 / (self.classes * self.patterns.counts.sum())
        return models.reshape(points.shape)

    def face(self, point: Floats) -> str:
        return zero_face(self.names, self.params(point[None])[0] == 0)
