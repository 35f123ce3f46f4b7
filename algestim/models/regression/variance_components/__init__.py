"""The `VarianceComponents` model."""
