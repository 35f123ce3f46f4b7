"""Paths that do not end at a simple root."""
