"""Proven upper bounds on a formula over boxes."""
