"""The `Likelihood` model."""
