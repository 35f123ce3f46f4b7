"""The `SUR` model."""
