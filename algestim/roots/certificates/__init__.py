"""Roots in a file that a stranger can check: `save`, `load`, `verify`, and `certify` for others' points."""
