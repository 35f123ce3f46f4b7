"""The `LatentClass` model."""
