"""The `LowRankTable` model."""
