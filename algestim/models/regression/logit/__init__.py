"""The `Logit` model."""
