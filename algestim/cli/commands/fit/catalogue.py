"""The models that `algestim fit` offers, each under its function's name."""

from algestim.cli.commands.fit import counts, covariances, estimators, likelihood, regressions, samples
from algestim.cli.flags import Builder

# `algestim compare` offers these too.
LIKELIHOODS: list[Builder] = [
    samples.cauchy_location,
    samples.behrens_fisher,
    samples.variance_components,
    regressions.logit,
    regressions.sur,
    covariances.correlation,
    covariances.toeplitz,
    covariances.linear_covariance,
    covariances.gaussian_graph,
    covariances.factor_model,
    counts.multinomial,
    counts.low_rank_table,
    counts.polychoric,
    likelihood.likelihood,
]
ESTIMATORS: list[Builder] = [
    estimators.periodic_gaussian,
    estimators.log_marginal,
    estimators.gaussian_mixture,
]
