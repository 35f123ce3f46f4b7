"""The `LogLinear` model."""
