"""Degrees of models: how many complex critical points they have for generic data."""
