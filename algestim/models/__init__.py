"""Likelihood models whose `fit` returns the global estimate with its evidence.

Names are imported on first use, so that a fit loads only what its model needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from algestim.data.covariance import Covariance
    from algestim.inference.bootstrap import Bootstrap
    from algestim.inference.fit import Fit, Fits
    from algestim.inference.model import Model, fit_models
    from algestim.models.discrete.low_rank.model import LowRankTable
    from algestim.models.discrete.multinomial import Multinomial
    from algestim.models.discrete.polychoric.model import Polychoric
    from algestim.models.gaussian.correlation import Correlation
    from algestim.models.gaussian.factor import FactorModel
    from algestim.models.gaussian.graph import GaussianGraph
    from algestim.models.gaussian.linear_covariance import LinearCovariance, Toeplitz
    from algestim.models.likelihood.model import Likelihood
    from algestim.models.location.behrens_fisher import BehrensFisher
    from algestim.models.location.cauchy import CauchyLocation
    from algestim.models.regression.logit.model import Logit
    from algestim.models.regression.sur.model import SUR
    from algestim.models.regression.variance_components.model import VarianceComponents
    from algestim.search.statuses import Kind, Optimality, Outcome

__all__ = [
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
    "Likelihood",
    "LinearCovariance",
    "Logit",
    "LowRankTable",
    "Model",
    "Multinomial",
    "Optimality",
    "Outcome",
    "Polychoric",
    "Toeplitz",
    "VarianceComponents",
    "fit_models",
]

_HOMES = {
    "BehrensFisher": "models.location.behrens_fisher",
    "Bootstrap": "inference.bootstrap",
    "CauchyLocation": "models.location.cauchy",
    "Correlation": "models.gaussian.correlation",
    "Covariance": "data.covariance",
    "FactorModel": "models.gaussian.factor",
    "Fit": "inference.fit",
    "Fits": "inference.fit",
    "GaussianGraph": "models.gaussian.graph",
    "Kind": "search.statuses",
    "Likelihood": "models.likelihood.model",
    "LinearCovariance": "models.gaussian.linear_covariance",
    "Logit": "models.regression.logit.model",
    "LowRankTable": "models.discrete.low_rank.model",
    "Model": "inference.model",
    "Multinomial": "models.discrete.multinomial",
    "Optimality": "search.statuses",
    "Outcome": "search.statuses",
    "Polychoric": "models.discrete.polychoric.model",
    "SUR": "models.regression.sur.model",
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
