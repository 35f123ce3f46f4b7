"""Random small tables for the latent class and log-linear models."""

import numpy as np
from scipy.special import gammaln, logsumexp

from algestim import models
from tests.models.catalogue import Problem, scattered


def latent_class(rng):
    chances = np.array([0.25, 0.75])[rng.integers(0, 2, (200, 1))]
    rows = np.column_stack([rng.random((200, 3)) < chances, rng.binomial(2, chances)]).astype(int)
    patterns, counts = np.unique(rows, axis=0, return_counts=True)

    def loglik(points):
        logits = points[:, 1:].reshape(-1, 2, 5)
        joint = np.column_stack([points[:, 0], 0 * points[:, 0]])[:, :, None]
        joint = joint - logsumexp(joint, axis=1, keepdims=True)
        for item, columns in enumerate([[0], [1], [2], [3, 4]]):
            scores = np.concatenate([0 * logits[:, :, :1], logits[:, :, columns]], axis=2)
            joint = joint + (scores - np.logaddexp.reduce(scores, axis=2)[..., None])[:, :, patterns[:, item]]
        return np.logaddexp.reduce(joint, axis=1) @ counts

    return Problem(models.LatentClass, rows, loglik, scattered(1, 11), {"classes": 2})


def log_linear(rng):
    counts = rng.poisson(4 * rng.exponential(size=(2, 2, 3)))

    def loglik(points):
        logs = points[:, :4].reshape(-1, 2, 2, 1) + points[:, 4:10].reshape(-1, 2, 1, 3)
        logs = (logs + points[:, 10:].reshape(-1, 1, 2, 3)).reshape(len(points), -1)
        coefficient = gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()
        return coefficient + (logs - np.logaddexp.reduce(logs, axis=1)[:, None]) @ counts.ravel()

    return Problem(models.LogLinear, counts, loglik, scattered(1, 16), {"margins": [(0, 1), (0, 2), (1, 2)]})


PROBLEMS = {"latent-class": latent_class, "log-linear": log_linear}
