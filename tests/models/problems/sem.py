"""Structural equations and several factors, on small samples that they fit badly."""

import numpy as np

from algestim import models
from tests.models.catalogue import Problem, moments, normal, scattered


class StructuralProblem(Problem):
    @property
    def model(self):
        return self.kind(data=self.data, **self.settings)


def _rows(rng, size):
    common = rng.standard_normal((40, 3)) @ rng.uniform(-0.5, 1, (3, size))
    return common + rng.standard_normal((40, size))


def _gram(columns):
    return columns @ columns.swapaxes(1, 2)


def structural(rng):
    rows = _rows(rng, 6)
    model = "f =~ x1 + x2 + x3; g =~ x4 + x5 + x6; g ~ f; x1 ~~ x4"

    def loglik(free):
        """Each column holds the effects of one independent standard normal."""
        effects = np.zeros((len(free), 6, 8))
        effects[:, :3, 0] = free[:, :3]
        effects[:, 3:, :2] = free[:, 3:6, None] * free[:, None, 6:8]
        effects[:, range(6), range(2, 8)], effects[:, 3, 2] = free[:, 8:14], free[:, 14]
        return normal(_gram(effects), *moments(rows))

    settings = {"model": model, "information": "observed"}
    return StructuralProblem(models.SEM, rows, loglik, scattered(1, 15), settings)


def two_factors(rng):
    rows = _rows(rng, 7)

    def loglik(free):
        return normal(
            _gram(free[:, :14].reshape(-1, 7, 2)) + free[:, 14:, None] ** 2 * np.eye(7), *moments(rows)
        )

    return Problem(models.FactorModel, rows, loglik, scattered(1, 21), {"factors": 2})


PROBLEMS = {"sem": structural, "factor-2": two_factors}
