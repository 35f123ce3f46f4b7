"""The models that `algestim fit` offers, each under its function's name."""

from algestim.cli.commands.fit import (
    categorical,
    counts,
    covariances,
    curves,
    estimators,
    likelihood,
    mixed,
    regressions,
    samples,
    series,
    structural,
)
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
    mixed.mixed_lm,
    mixed.meta_analysis,
    curves.student_regression,
    curves.nonlinear_regression,
    series.arma,
    structural.sem,
    categorical.latent_class,
    categorical.log_linear,
    likelihood.likelihood,
]
ESTIMATORS: list[Builder] = [
    estimators.periodic_gaussian,
    estimators.log_marginal,
    estimators.gaussian_mixture,
]
