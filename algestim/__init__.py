"""Algebraic statistics: every root of the estimating equations, and the global estimate.

Names are imported on first use, so that `import algestim` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from algestim_bridges.errors import (
    AlgestimError,
    BackendError,
    BackendUnavailable,
    IncompleteWarning,
    InputError,
    NoEstimate,
    SolverTimeout,
    UndecidedWarning,
)

if TYPE_CHECKING:
    from algestim import constraints, efficient, models, moments, parametric
    from algestim.algebra.system import System
    from algestim.models import Covariance, Fit, Optimality, Outcome
    from algestim.reports.comparison import compare
    from algestim.roots.bounds import root_bounds
    from algestim.roots.certificates.loading import load, verify
    from algestim.roots.certificates.points import certify
    from algestim.roots.degrees.models import ed_degree, ml_degree
    from algestim.roots.external.engines import backends
    from algestim.roots.family import Family
    from algestim.roots.result import Completeness, Roots
    from algestim.roots.solve import solve

__version__ = "0.3.0"

__all__ = [
    "AlgestimError",
    "BackendError",
    "BackendUnavailable",
    "Completeness",
    "Covariance",
    "Family",
    "Fit",
    "IncompleteWarning",
    "InputError",
    "NoEstimate",
    "Optimality",
    "Outcome",
    "Roots",
    "SolverTimeout",
    "System",
    "UndecidedWarning",
    "backends",
    "certify",
    "compare",
    "constraints",
    "ed_degree",
    "efficient",
    "load",
    "ml_degree",
    "models",
    "moments",
    "parametric",
    "root_bounds",
    "solve",
    "verify",
]

_FIELDS = {"constraints", "efficient", "models", "moments", "parametric"}
_HOMES = {
    "Completeness": "roots.result",
    "Covariance": "models",
    "Family": "roots.family",
    "Fit": "models",
    "Optimality": "models",
    "Outcome": "models",
    "Roots": "roots.result",
    "System": "algebra.system",
    "backends": "roots.external.engines",
    "certify": "roots.certificates.points",
    "load": "roots.certificates.loading",
    "verify": "roots.certificates.loading",
    "compare": "reports.comparison",
    "ed_degree": "roots.degrees.models",
    "ml_degree": "roots.degrees.models",
    "root_bounds": "roots.bounds",
    "solve": "roots.solve",
}


def __getattr__(name: str) -> object:
    if name in _FIELDS:
        return import_module(f"algestim.{name}")
    if name in _HOMES:
        globals()[name] = getattr(import_module(f"algestim.{_HOMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module 'algestim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
