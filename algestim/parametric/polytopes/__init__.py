"""Exact polytopes and cones, and their pictures."""
