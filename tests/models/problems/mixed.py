"""Small mixed models and meta-analyses, with their likelihoods written from the full covariance matrix."""

import numpy as np
import pandas as pd

from algestim import models
from tests.models.catalogue import Problem, scattered

FORMULAS = [
    "y ~ x + (1 | a)",
    "y ~ x + (x | a)",
    "y ~ 1 + (x || a)",
    "y ~ x + (1 | a) + (1 | b)",
    "y ~ 1 + (1 | a/b)",
    "y ~ 1 + (x || a) + (1 | b)",
]


def dense_loglik(covariances, design, response, reml, profiled):
    """For a stack of covariance matrices, at the best coefficients and, if `profiled`, the best scale."""
    is_regular = covariances.max(axis=(1, 2)) < 1e10
    factors = np.linalg.cholesky(np.where(is_regular[:, None, None], covariances, np.eye(len(response))))
    white = np.linalg.solve(factors, np.column_stack([design, response]))
    squares = np.linalg.qr(white, mode="r").diagonal(0, 1, 2) ** 2
    freedom = len(response) - reml * design.shape[1]
    misfit = freedom * (np.log(squares[:, -1] / freedom) + 1) if profiled else squares[:, -1]
    misfit = (
        misfit
        + 2 * np.log(factors.diagonal(0, 1, 2)).sum(axis=1)
        + reml * np.log(squares[:, :-1]).sum(axis=1)
    )
    return np.where(is_regular, -(misfit + freedom * np.log(2 * np.pi)) / 2, np.nan)


def mixed_loglik(model):
    """As a function of rows that hold the lower triangle of each term's Cholesky factor; and their length."""
    terms = model.design.random
    ends = np.cumsum([len(term.names) * (len(term.names) + 1) // 2 for term in terms])

    def loglik(free):
        covariances = np.tile(np.eye(model.nobs), (len(free), 1, 1))
        for term, entries in zip(terms, np.split(free, ends[:-1], axis=1), strict=True):
            factor = np.zeros((len(free), len(term.names), len(term.names)))
            factor[:, *np.tril_indices(len(term.names))] = entries
            loadings = term.matrix @ factor
            covariances += loadings @ loadings.swapaxes(1, 2) * (term.codes == term.codes[:, None])
        return dense_loglik(covariances, model.design.matrix, model.response, model.reml, True)

    return loglik, ends[-1]


def unbalanced(rng, rows, levels=4):
    a = np.r_[
        np.arange(levels).repeat(2), rng.choice(levels, rows - 2 * levels, p=rng.dirichlet(np.ones(levels)))
    ]
    b, x = rng.permutation(np.arange(rows) % 3), rng.standard_normal(rows)
    level, slope, other = rng.standard_normal((3, levels)) * np.exp(rng.standard_normal((3, 1)))
    return pd.DataFrame(
        {"y": level[a] + slope[a] * x + other[b] + rng.standard_normal(rows), "x": x, "a": a, "b": b}
    )


def mixed(rng):
    formula, settings = (
        str(rng.choice(FORMULAS)),
        {"data": unbalanced(rng, 15), "reml": bool(rng.integers(2))},
    )
    loglik, size = mixed_loglik(models.MixedLM(formula, **settings))
    return Problem(models.MixedLM, formula, loglik, scattered(1.5, size), settings)


def meta_analysis(rng):
    count, reml = rng.integers(4, 9), bool(rng.integers(2))
    variances, moderators = (
        np.exp(3 * rng.standard_normal(count)),
        rng.standard_normal((count, rng.integers(2))),
    )
    effects = np.sqrt(variances + 0.3) * rng.standard_t(2, count)
    design = np.column_stack([np.ones(count), moderators])

    def loglik(tau):
        return dense_loglik(
            np.diag(variances) + tau[..., None] ** 2 * np.eye(count), design, effects, reml, False
        )

    def starts(rng, number):
        return np.exp(2 * rng.standard_normal((number, 1)))

    settings = {"variances": variances, "moderators": moderators, "reml": reml}
    return Problem(models.MetaAnalysis, effects, loglik, starts, settings)


PROBLEMS = {"mixed": mixed, "meta_analysis": meta_analysis}
