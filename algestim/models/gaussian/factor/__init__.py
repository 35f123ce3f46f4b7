"""Factor analysis: Σ = ΛΛᵀ + diag ψ."""
