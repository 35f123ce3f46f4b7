"""Proven bounds on the likelihood of an ARMA model with p + q ≤ 2."""
