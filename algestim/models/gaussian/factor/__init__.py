"""Factor analysis: Σ = ΛΛᵀ + diag ψ."""

from algestim.models.gaussian.factor.model import FactorModel

__all__ = ["FactorModel"]
