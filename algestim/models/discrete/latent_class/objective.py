"""The latent class likelihood for the search and for inference."""

from __future__ import annotations

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.discrete.latent_class import derivatives, em
from algestim.models.discrete.latent_class.patterns import Patterns
from algestim.models.discrete.table_fit import zero_face
from algestim.search.objective import Derivatives, Objective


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
        self.approach_cost = em_cost(patterns, classes)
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
        return em.climb_by_em(self.patterns, self._models(points)).reshape(points.shape)

    def face(self, point: Floats) -> str:
        zeros = [self.names[k] for k in np.flatnonzero(self.params(point[None])[0] == 0)]
        return zero_face(zeros)
