"""Likelihood models whose `fit` returns the global estimate with its evidence.

Names are imported on first use, so that a fit loads only what its model needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from algestim.data.covariance import Covariance
    from algestim.inference.bootstrap import Bootstrap
    from algestim.inference.fit import Fit
    from algestim.inference.model import Fits, Model, fit_models
    from algestim.models.discrete.latent_class.model import LatentClass
    from algestim.models.discrete.log_linear.model import LogLinear
    from algestim.models.discrete.low_rank.model import LowRankTable
    from algestim.models.discrete.multinomial import Multinomial
    from algestim.models.discrete.polychoric.model import Polychoric
    from algestim.models.gaussian.correlation import Correlation
    from algestim.models.gaussian.factor.model import FactorModel
    from algestim.models.gaussian.graph import GaussianGraph
    from algestim.models.gaussian.linear_covariance import LinearCovariance, Toeplitz
    from algestim.models.gaussian.sem.model import SEM
    from algestim.models.likelihood.model import Likelihood
    from algestim.models.location.behrens_fisher import BehrensFisher
    from algestim.models.location.cauchy import CauchyLocation
    from algestim.models.regression.logit.model import Logit
    from algestim.models.regression.meta_analysis import MetaAnalysis
    from algestim.models.regression.mixed.model import MixedLM
    from algestim.models.regression.nonlinear import NonlinearRegression
    from algestim.models.regression.student import StudentRegression
    from algestim.models.regression.sur.model import SUR
    from algestim.models.regression.variance_components.model import VarianceComponents
    from algestim.models.series.arma import ARMA
    from algestim.search.statuses import Kind, Optimality, Outcome

__all__ = [
    "ARMA",
    "SEM",
    "SUR",
    "BehrensFisher",
    "Bootstrap",
    "CauchyLocation",
    "Correlation",
    "Covariance",
    "FactorModel",
    "Fit",
    "Fits",
    "GaussianGraph",
    "Kind",
    "LatentClass",
    "Likelihood",
    "LinearCovariance",
    "LogLinear",
    "Logit",
    "LowRankTable",
    "MetaAnalysis",
    "MixedLM",
    "Model",
    "Multinomial",
    "NonlinearRegression",
    "Optimality",
    "Outcome",
    "Polychoric",
    "StudentRegression",
    "Toeplitz",
    "VarianceComponents",
    "fit_models",
]

_HOMES = {
    "ARMA": "models.series.arma",
    "BehrensFisher": "models.location.behrens_fisher",
    "Bootstrap": "inference.bootstrap",
    "CauchyLocation": "models.location.cauchy",
    "Correlation": "models.gaussian.correlation",
    "Covariance": "data.covariance",
    "FactorModel": "models.gaussian.factor.model",
    "Fit": "inference.fit",
    "Fits": "inference.model",
    "GaussianGraph": "models.gaussian.graph",
    "Kind": "search.statuses",
    "LatentClass": "models.discrete.latent_class.model",
    "Likelihood": "models.likelihood.model",
    "LinearCovariance": "models.gaussian.linear_covariance",
    "LogLinear": "models.discrete.log_linear.model",
    "Logit": "models.regression.logit.model",
    "LowRankTable": "models.discrete.low_rank.model",
    "MetaAnalysis": "models.regression.meta_analysis",
    "MixedLM": "models.regression.mixed.model",
    "Model": "inference.model",
    "Multinomial": "models.discrete.multinomial",
    "NonlinearRegression": "models.regression.nonlinear",
    "Optimality": "search.statuses",
    "Outcome": "search.statuses",
    "Polychoric": "models.discrete.polychoric.model",
    "SEM": "models.gaussian.sem.model",
    "SUR": "models.regression.sur.model",
    "StudentRegression": "models.regression.student",
    "Toeplitz": "models.gaussian.linear_covariance",
    "VarianceComponents": "models.regression.variance_components.model",
    "fit_models": "inference.model",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'algestim.models' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"algestim.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
