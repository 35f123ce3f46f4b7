"""The `Polychoric` model."""
