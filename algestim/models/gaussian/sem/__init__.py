"""The `SEM` model."""
